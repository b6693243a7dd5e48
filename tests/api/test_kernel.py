"""The methods of a Kernel."""

import inspect
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import glkernel as gk
from glkernel import thread
from glkernel._runtime.gl import GLExecutor

GAIN = 2.0


@gk.kernel
def amplify(a, offset=0.0):
    """Scale and shift."""
    return GAIN * a[thread.index] + offset


@gk.kernel
def several(a):
    v = a[thread.x]
    return v / 2, v > 2, int(v) - 9, np.uint8(int(v)), [v, -v, 1.0]


def test_it_looks_like_its_function():
    assert (amplify.__name__, amplify.__doc__) == ("amplify", "Scale and shift.")
    assert list(inspect.signature(amplify).parameters) == ["a", "offset"]
    assert repr(amplify) == "<glkernel.Kernel amplify(a, offset=0.0)>"


def test_bad_options_are_refused():
    with pytest.raises(TypeError, match="Python function"):
        gk.kernel(np.sin)
    with pytest.raises(ValueError, match="max_iterations"):
        gk.kernel(max_iterations=0)(amplify)


@pytest.mark.parametrize("length", [0, 7])
def test_a_tuple_gives_one_array_for_each_item(any_device, length):
    a = np.arange(length, dtype=np.float32)
    expected = a / 2, a > 2, a.astype(np.int32) - 9, a.astype(np.uint8), np.stack([a, -a, a * 0 + 1], -1)
    for method in (several, several.launch, several.reference, several.check):
        results = method(a, shape=length)
        assert isinstance(results, tuple)
        for found, wanted in zip(results, expected, strict=True):
            assert_array_equal(np.asarray(found), wanted, strict=True)


def test_debug_runs_one_thread(default_device):
    a = np.arange(6.0).reshape(2, 3)
    assert amplify.debug(gk.asarray(a), offset=0.5, shape=(2, 3), at=(1, 2)) == 10.5


def test_a_changed_capture_is_never_stale(default_device, monkeypatch):
    for gain in (2.0, 3.0, 2.0, 5, 7.0, 11.0, 13.0, 2.0):
        monkeypatch.setitem(globals(), "GAIN", gain)
        assert amplify([1.0], shape=1) == [gain]


def test_a_pickle_holds_the_captures_of_its_moment_and_compiles_once(default_device, monkeypatch):
    sent = pickle.dumps(amplify)
    monkeypatch.setitem(globals(), "GAIN", 3.0)
    assert pickle.loads(sent)([1.0], shape=1) == [2]
    assert pickle.loads(pickle.dumps(amplify))([1.0], shape=1) == [3]
    assert pickle.loads(sent) is pickle.loads(sent)


def test_explain_shows_the_shader_that_runs(monkeypatch):
    with gk.Device(max_texture_size=64) as device:
        a = np.ones(1000)
        report = amplify.explain(a, shape=1000)
        assert device.memory_used == 0
        compiled, create = [], GLExecutor.create_shader
        monkeypatch.setattr(
            GLExecutor, "create_shader", lambda *args: compiled.append(args[2]) or create(*args)
        )
        amplify(a, shape=1000)
    assert list(report.shaders) == compiled
    assert (report.texture_size, report.threads_per_fragment) == ((16, 16), 4)
    assert "16 x 16" in str(report) and "gl_FragCoord" in str(report)


def test_a_compile_error_shows_none_of_the_compilers_frames(default_device):
    broken = gk.from_source("def broken(a):\n    return a[0] + missing")
    with pytest.raises(gk.CompileError) as caught:
        broken([1.0], shape=1)
    assert len(caught.traceback) <= 2
