"""`Kernel.check` catches a broken shader and a broken frontend, and is quiet about rounding."""

import dataclasses
import math

import numpy as np
import pytest
from support.oracle import quarters

import glkernel as gk
from glkernel import _ir as ir
from glkernel import thread
from glkernel._compiler import frontend
from glkernel._ir import walk
from glkernel._reference import compare


def compare_with(kernel, result, *args, **tolerances):
    """Run the comparison as if a device had given `result`."""
    shape = result.shape
    launcher, given, _ = kernel._prepare(args, {}, shape)
    function = kernel.__wrapped__
    compare(
        launcher.kernel,
        given.arrays,
        given.scalars,
        shape,
        [result],
        function=function,
        arguments=args,
        **tolerances,
    )


def test_broken_shader_is_caught(monkeypatch):
    @gk.kernel
    def clipped(a):
        return a[thread.y, thread.x] * 0.8125

    device = gk.Device(verify=False)
    create_shader = device._runtime.executor.create_shader

    def sabotage(vertex, fragment):
        assert "0.8125" in fragment
        return create_shader(vertex, fragment.replace("0.8125", "0.8126"))

    monkeypatch.setattr(device._runtime.executor, "create_shader", sabotage)
    a = np.zeros((7, 13), np.float32)
    a[2, 3], a[5, 11], a[6, 0] = 1, 16, -2
    with device, pytest.raises(gk.MismatchError) as caught:
        clipped.check(a, shape=a.shape)
    assert isinstance(caught.value, AssertionError)
    for part in ("3 of 91", "thread (5, 11)", "device gives 13.0016", "reference 13.0"):
        assert part in str(caught.value)
    with device:
        np.testing.assert_allclose(clipped.check(a, shape=a.shape, rtol=1e-3), a * 0.8126, rtol=1e-6)


def plant(monkeypatch, change):
    """Make the frontend pass each statement through `change`."""
    translate = frontend.translate

    def rewrite(body):
        return tuple(change(walk.map_children(statement, rewrite)) for statement in body)

    def mistranslate(*args, **options):
        right = translate(*args, **options)
        return dataclasses.replace(
            right, kernel=dataclasses.replace(right.kernel, body=rewrite(right.kernel.body))
        )

    monkeypatch.setattr(frontend, "translate", mistranslate)


@pytest.mark.parametrize(("right", "wrong"), [("mod", "fmod"), ("lt", "le"), ("floor", "trunc")])
def test_frontend_bug_is_caught_although_device_and_interpreter_agree(
    default_device, monkeypatch, right, wrong
):
    @gk.kernel
    def sawtooth(a):
        x = a[thread.x]
        return x % 1.5 + math.floor(x) + (1.0 if thread.x + 1 < len(a) else 0.0)

    plant(monkeypatch, lambda s: dataclasses.replace(s, op=wrong) if getattr(s, "op", "") == right else s)
    a = quarters(100_003)
    np.testing.assert_array_equal(sawtooth(a, shape=len(a)), sawtooth.reference(a, shape=len(a)))
    with pytest.raises(gk.MismatchError, match="differ from CPython"):
        sawtooth.check(a, shape=len(a))


def test_dropped_check_is_caught(default_device, monkeypatch):
    @gk.kernel
    def right_neighbour(a):
        return a[thread.y, thread.x + 1] > 9

    plant(monkeypatch, lambda s: ir.If(s.ok, ()) if isinstance(s, ir.Check) else s)
    with pytest.raises(gk.MismatchError, match="CPython fails.*out of bounds"):
        right_neighbour.check(quarters(301, 307), shape=(301, 307))


def test_fault_that_the_device_missed_is_caught():
    @gk.kernel
    def inverse(q):
        return 8 // q[thread.x]

    with pytest.raises(gk.MismatchError, match="reference fails"):
        compare_with(inverse, np.int32([4, 0]), np.int32([2, 0]))


@gk.kernel
def copy(a):
    return a[thread.x]


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        (np.int32(2**30), 2**30 + 1),
        (np.True_, False),
        (np.float32(np.nan), 0),
        (np.float32(1), np.nan),
        (np.float32(np.inf), 3e38),
        (np.float32(np.inf), -np.inf),
        (np.float32(1e-12), 0),
        (np.float32(1.2345678), 1.234375),
    ],
)
def test_one_wrong_value_among_many_is_caught(right, wrong):
    a = np.ones(5003, right.dtype)
    a[4001] = right
    result = a.copy()
    compare_with(copy, result, a)
    result[4001] = wrong
    with pytest.raises(gk.MismatchError, match=r"(?s)1 of 5003.*thread \(4001,\)"):
        compare_with(copy, result, a)


def test_cancellation_is_allowed_for_but_hides_no_real_error():
    @gk.kernel
    def dot(a, b):
        total = 0.0
        for k in range(len(b)):
            total += a[thread.x, k] * b[k]
        return total

    random = np.random.default_rng(0)
    a, b = random.normal(size=(3001, 67)).astype(np.float32), random.normal(size=67).astype(np.float32)
    reordered = (a.astype(float) @ b).astype(np.float32)
    compare_with(dot, reordered, a, b)
    with pytest.raises(gk.MismatchError, match="sensitive"):
        compare_with(dot, reordered, a, b, rtol=1e-5, atol=0)
    reordered[77] += 1e-3
    with pytest.raises(gk.MismatchError, match="1 of 3001"):
        compare_with(dot, reordered, a, b)


def test_long_loop_excuses_nothing():
    @gk.kernel
    def count(n):
        total = 0.0
        for _ in range(n):
            total += 1.0
        return total

    with pytest.raises(gk.MismatchError):
        compare_with(count, np.float32([4999]), 5000)


def test_rounding_raises_no_alarm(default_device):
    @gk.kernel
    def sensitive(a):
        x = a[thread.x]
        chaos = 0.3
        for _ in range(80):
            chaos = 3.9 * chaos * (1 - chaos)
        large = 100_000 if x > 0 else 0.5
        return [
            math.sin(x) ** 2 + math.cos(x) ** 2 - 1,
            chaos,
            math.floor(math.exp(math.log(thread.x + 1))),
            large * large,
        ]

    a = np.linspace(-3, 3, 1009, dtype=np.float32)
    assert abs(sensitive.check(a, shape=len(a))[:, 0]).max() < 1e-5


@pytest.mark.parametrize(("tolerance", "error"), [(-1, ValueError), (math.nan, ValueError), ("1", TypeError)])
def test_tolerance_must_be_a_size(tolerance, error):
    with pytest.raises(error, match="atol"):
        compare_with(copy, quarters(3), quarters(3), atol=tolerance)


@pytest.mark.parametrize(
    "expression",
    [
        "x + np.finfo(a.dtype).eps if a.dtype == np.float32 else 0.0",
        "np.iinfo(np.int32).max + k",
        "round(x * 1.07, 2)",
        "np.nan_to_num(x / 0)",
        "np.sinc(x)",
        "np.ldexp(x, k) + math.nextafter(x + 9, 99) - x - 9",
        "math.gamma(x) + math.remainder(x, k)",
        "np.add(x > 0, k > 0)",
        "np.square(k * 99999)",
        "np.clip(k, -1, 2) + np.where(x > 0, k, x) + np.sqrt(k)",
        "max(range(5), key=lambda i: a[::-1][i]) + sorted(a[:4])[1]",
        "pow(k, 5, 7) + k**-2 + math.comb(abs(k), 2)",
        "gk.random(k, 3) + math.fsum(a[k:])",
    ],
)
def test_cpython_has_the_same_library(expression):
    source = f"def f(a, q):\n    x, k = a[thread.x], q[thread.x]\n    return {expression}"
    kernel = gk.from_source(source)
    a, q = np.float32([-2.5, -1, 0, 0.25, 1, 2.675, 3.5]), np.int32([3, -4, 0, 1, -1, 7, 2])
    interpreted = kernel.reference(a, q, shape=7)
    np.testing.assert_allclose([kernel.debug(a, q, shape=7, at=n) for n in range(7)], interpreted, rtol=1e-6)
    compare_with(kernel, interpreted, a, q)


def test_an_array_is_an_ndarray_in_cpython_too(default_device):
    @gk.kernel
    def first(a):
        return a[thread.x] if isinstance(a, np.ndarray) else a

    assert first.check(np.float32([2, 3]), shape=2).tolist() == [2, 3]
    assert first.check(5.0, shape=2).tolist() == [5, 5]


def test_a_comprehension_counts_in_constants(default_device):
    @gk.kernel
    def residues(a):
        return [a[thread.x] * (k**7 % 11) for k in range(101)]

    assert residues.check(np.float32([2]), shape=1).tolist() == [[2 * (k**7 % 11) for k in range(101)]]
