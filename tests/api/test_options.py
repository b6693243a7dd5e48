"""The options `static` and `shape`, and the shape of a call that gives none."""

import math
import pickle
from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import glkernel as gk
from glkernel import thread
from glkernel._compiler import frontend

pytestmark = pytest.mark.usefixtures("default_device")

A = np.random.default_rng(0).random(37, dtype=np.float32)
B = np.arange(5, dtype=np.float32)
STRIDE = 2


@gk.kernel(static=("radius", "pick"))
def window(a, radius, gain=1.0, *, pick=max):
    near = [a[(thread.x + offset) % len(a)] for offset in range(-radius, radius + 1)]
    return gain * pick(near)


@gk.kernel(shape=lambda a, b: (len(a), len(b)))
def outer(a, b):
    return a[thread.y] * b[thread.x]


@gk.kernel(static="value")
def constant(value):
    return value


@gk.kernel(shape=lambda a: len(a) // STRIDE)
def head(a):
    return a[thread.x]


def middle(items):
    return sorted(items)[len(items) // 2]


def maximum(a, radius):
    return ndimage.maximum_filter1d(a, 2 * radius + 1, mode="wrap")


@pytest.fixture
def translations(monkeypatch):
    made, translate = [], frontend.translate
    monkeypatch.setattr(frontend, "translate", lambda *a, **k: made.append(a) or translate(*a, **k))
    return made


def test_every_method_takes_static_arguments_and_no_shape():
    median = ndimage.median_filter(A, 3, mode="wrap")
    for method in (window, window.launch, window.reference, window.check):
        assert_array_equal(method(A, 1, pick=middle), median)
        assert_array_equal(method(A, gain=2.0, radius=2), 2 * maximum(A, 2))
    assert window.debug(A, 1, pick=middle, at=-1) == median[-1]
    assert "shape (37,)" in repr(window.explain(A, 2))
    assert_array_equal(window(A, 2, out=np.empty_like(A)), maximum(A, 2))


def test_every_method_takes_its_shape_from_the_option():
    for method in (outer, outer.launch, outer.reference, outer.check):
        assert_array_equal(method(b=B.tolist(), a=A), np.outer(A, B))
    assert outer.debug(A, B, at=(-1, -2)) == A[-1] * B[-2]
    assert "shape (37, 5)" in repr(outer.explain(A, B))
    assert "<- best" in str(head.tune(A))
    assert_array_equal(outer(A, B, shape=(2, 3)), np.outer(A[:2], B[:3]))


def test_strings_and_from_source():
    text = "def read(a, edge, n):\n    return gk.sample(a, 0.0, thread.x - 2.0, edge=edge)"
    read = gk.from_source(text, static=["edge"], shape=lambda a, edge, n: n * len(edge))
    for edge, mode in (("wrap", "wrap"), ("zero", "constant")):
        assert_array_equal(read.check(B[None], edge, 2), np.pad(B, (2, 1), mode))


def test_values_that_python_calls_equal_compile_apart():
    for value in (1, 1.0, True, 0.0, -0.0, (1, 2.0), (1.0, 2), [1, 2], math.nan, np.uint8(1)):
        found, plain = constant.reference(value, shape=()), gk.kernel(lambda: value).reference(shape=())  # noqa: B023
        assert repr(found) == repr(plain)


def test_equal_values_compile_once(translations):
    @gk.kernel(static=("weights", "finish"))
    def weigh(a, weights, finish):
        return finish(sum(w * a[thread.x] for w in weights["taps"]))

    for _ in range(3):
        assert_array_equal(weigh.reference(B, {"taps": [float("2"), 1]}, lambda x: -x), -3 * B)
    assert len(translations) == 1


def test_a_change_to_what_a_static_argument_holds_is_seen():
    @dataclass
    class Settings:
        gain: float

    apply = gk.kernel(lambda a, f: f(a[thread.x]), static="f")
    scale = gk.kernel(
        lambda a, settings, more: a[thread.x] * settings.gain * more[0], static=("settings", "more")
    )
    settings, more = Settings(0.0), [0.0]
    for gain in (2.0, 3.0):
        settings.gain = more[0] = gain
        assert_array_equal(scale.reference(B, settings, more), B * gain * gain)
        assert_array_equal(apply.reference(B, lambda x: x * gain), B * gain)  # noqa: B023
        assert_array_equal(apply.reference(B, lambda x, gain=gain: x + gain), B + gain)


def test_check_warns_of_precision_beside_a_static_argument():
    @gk.kernel(static="step", shape=lambda t, step: len(t) - step[0])
    def gap(t, step):
        return t[thread.x + step[0]] - t[thread.x]

    with pytest.warns(gk.PrecisionWarning):
        gap.check(1.7e9 + np.arange(5.0), (1,))


class Resampler:
    def __init__(self, step):
        self.step = step

    @gk.kernel(static="f", shape=lambda self, a, f: len(a) // self.step)
    def thin(self, a, f):
        return f(a[thread.x * self.step])

    @gk.kernel(shape=lambda a: len(a) - 1)
    def rest(self, a):
        return a[thread.x + 1] * self.step


def test_methods():
    assert_array_equal(Resampler(3).thin.check(-A, abs), A[:36:3])
    assert_array_equal(Resampler.thin.reference(Resampler(5), -A, abs), A[:35:5])
    assert_array_equal(Resampler(2).rest.reference(A), 2 * A[1:])


def test_pickles_keep_the_options():
    again = pickle.loads(pickle.dumps([window, head, Resampler(3).thin]))
    assert_array_equal(again[0].reference(A, 2), maximum(A, 2))
    assert_array_equal(again[1].reference(A), A[:18])
    assert_array_equal(again[2].reference(-A, abs), A[:36:3])


def test_a_pipeline_records_again_for_another_static_value():
    runs = []

    @gk.pipeline
    def spread(a, size, gain):
        runs.append(None)
        return window.launch(a, size // 2, gain), constant.launch([size, (gain > 0) * 1], shape=())

    for size, gain in ((3, 1.0), (5, 1.0), (3, 2.0), (5, 3.0)):
        found, echo = spread(A, size, gain)
        assert_allclose(found, gain * maximum(A, size // 2), rtol=1e-6)
        assert echo.tolist() == [size, 1]
    assert len(runs) == 2


def test_a_pipeline_sees_what_the_shape_option_reads(monkeypatch):
    resampler = Resampler(3)
    thin = resampler.thin
    both = gk.pipeline(lambda a: (head.launch(a), thin.launch(a, abs)))
    assert [len(result) for result in both(A)] == [18, 12]
    monkeypatch.setitem(globals(), "STRIDE", 4)
    assert [len(result) for result in both(A)] == [9, 12]
    resampler.step = 5
    assert [len(result) for result in both(A)] == [9, 7]


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (
            lambda: gk.kernel(outer)(A, B),
            r"argument 'a' is \(37,\), argument 'b' is \(5,\).*shape=lambda a, b",
        ),
        (lambda: gk.kernel(outer).debug(A, (A, np.zeros(2)), at=0), r"argument 'b' is \(2,\)"),
        (lambda: constant(1), "no array"),
        (lambda: constant(gk.asarray(A), shape=1), "'value' is static, so it cannot be an array on a device"),
        (lambda: gk.kernel(outer, static=("c",)), r"'c', which is not a parameter of outer\(a, b\)"),
        (lambda: gk.kernel(static=(1,)), "names of parameters"),
        (lambda: gk.kernel(outer, shape=(3, 5)), "function of the kernel's arguments"),
        (lambda: gk.kernel(outer, shape=lambda a: a.shape)(A, B), r"shape option of outer\(a, b\)"),
        (lambda: gk.kernel(outer, shape=lambda a, b: len(a) / 2)(A, B), "shape option.*must be an int"),
    ],
)
def test_mistakes(mistake, words):
    with pytest.raises(TypeError, match=words):
        mistake()
