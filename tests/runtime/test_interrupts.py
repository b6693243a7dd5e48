"""Ctrl-C at every point where Python can raise it, and as real signals at random moments."""

import gc
import inspect
import itertools
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.scripts import ROOT, linux_only, run_python

import glkernel as gk
from glkernel import cuda, ops, thread
from glkernel._api.pipeline.decorator import record_for_any_size
from glkernel._compiler import compilation
from glkernel._runtime import interrupts

VALUES, BACKWARDS = np.arange(7, dtype=np.float32), np.arange(7)[::-1]
BOTH_BACKENDS = pytest.mark.parametrize("name", ["webgl1", "browser-webgl1"])


@gk.kernel
def gather(a, where):
    return a[where[thread.x]]


@gk.pipeline
def there_and_back(a, where):
    return gather.launch(gather.launch(a, where, shape=7), where, shape=7)


@cuda.jit
def count(first, second, on_device, view):
    i = cuda.grid(1)
    first[i] += 1
    second[i] += 1
    on_device[i] += 1
    view[i] += 1


def counters():
    on_host = np.zeros(7, np.float32), np.zeros(7, np.int64)
    return *on_host, cuda.to_device(np.zeros(7)), cuda.to_device(np.zeros(14))[::2]


@pytest.fixture(autouse=True)
def usual_handler():
    """A process that was started in the background ignores SIGINT."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    after = signal.signal(signal.SIGINT, before)
    assert after is signal.default_int_handler


def ctrl_c():
    signal.raise_signal(signal.SIGINT)


def interrupt_at(point, action):
    """Python looks for signals as a function starts and after a call of C. False past the last point."""
    left = point

    def profile(frame, event, _):
        nonlocal left
        # A generator that is being closed is reported as a call, but looks for no signal.
        if event == "c_return" or (event == "call" and not frame.f_code.co_flags & inspect.CO_GENERATOR):
            left -= 1
            if left == -1:
                ctrl_c()

    gc.disable()  # or the finalizers of other tests' garbage would be among the points
    try:
        sys.setprofile(profile)
        action()
    except KeyboardInterrupt:
        return True
    finally:
        sys.setprofile(None)
        gc.enable()
    assert left >= 0, f"the interrupt at point {point} was swallowed"
    return False


def everywhere(device, action, check, before=lambda: None):
    """Interrupts `action` at each point in turn, and then runs `check` on another thread."""

    def checked():
        with device:
            check()

    step = 1 if device.backend == "gl" else 29
    before()
    action()
    for point in itertools.count(0, step):
        before()
        if not interrupt_at(point, action):
            break
        assert device._runtime._turn._entered == []
        with ThreadPoolExecutor(1) as other:
            other.submit(checked).result()
    assert point > 20


@BOTH_BACKENDS
@pytest.mark.parametrize("call", ["kernel", "pipeline", "operation"])
def test_a_call_can_be_interrupted_anywhere(open_device, name, call):
    function, expected = {
        "kernel": (lambda a: gather(a, BACKWARDS, shape=7), lambda a: a[::-1]),
        "pipeline": (lambda a: there_and_back(a, BACKWARDS), lambda a: a),
        "operation": (lambda a: ops.sum(gk.asarray(a)).numpy(), np.sum),
    }[call]
    offsets = itertools.count(1)

    def check():
        fresh = VALUES + next(offsets)
        assert_array_equal(function(fresh), expected(fresh))

    with open_device(name) as device:
        everywhere(device, lambda: function(VALUES), check)


@BOTH_BACKENDS
def test_an_interrupted_read_neither_loses_a_fault_nor_invents_one(open_device, name):
    arrays = []

    def launch():
        arrays[:] = [gather.launch(VALUES, BACKWARDS + stray, shape=7) for stray in (0, 1)]

    def read():
        assert_array_equal(arrays[0].numpy(), VALUES[::-1])
        with pytest.raises(IndexError, match="index 7"):
            arrays[1].numpy()

    with open_device(name) as device:
        everywhere(device, device.synchronize, read, launch)


@BOTH_BACKENDS
def test_a_cuda_launch_is_whole_or_not_applied(open_device, name):
    def check():
        assert len(np.unique([np.asarray(array) for array in arrays])) == 1

    with open_device(name) as device:
        arrays = counters()
        everywhere(device, lambda: count[1, 7](*arrays), check)
        assert arrays[0][0] > 2


@pytest.mark.parametrize("method", ["draw_all", "read", "write"])
def test_a_cuda_launch_that_the_device_fails_is_not_applied(default_device, monkeypatch, method):
    executor, arrays = default_device._runtime.executor, counters()
    monkeypatch.setattr("glkernel._launch.replay._MOST_DRAWS", 0)  # so that a replay can fail between draws
    for _ in range(2):
        count[1, 7](*arrays)
    real = getattr(executor, method)
    for allowed in itertools.count():
        calls = itertools.count()

        def failing(*args, calls=calls, allowed=allowed):
            if next(calls) == allowed:
                raise gk.DriverError("planted")
            return real(*args)

        with monkeypatch.context() as patch:
            patch.setattr(executor, method, failing)
            try:
                count[1, 7](*arrays)
                break
            except gk.DeviceError:
                pass
        assert_array_equal([np.asarray(array) for array in arrays], 2)
    assert allowed > 1
    assert_array_equal([np.asarray(array) for array in arrays], 3)


def test_dropping_arrays_runs_no_python(default_device):
    arrays = [gk.asarray(VALUES), gather.launch(VALUES, BACKWARDS, shape=7)]
    default_device.synchronize()
    calls = []
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code.co_name))
    arrays.clear()
    sys.setprofile(None)
    assert calls == []


def test_an_interrupt_while_a_dropped_device_closes_arrives(monkeypatch):
    device = gk.Device(backend="gl")
    close = device._runtime.executor.close
    monkeypatch.setattr(device._runtime.executor, "close", lambda: (ctrl_c(), close()))
    with pytest.raises(KeyboardInterrupt):
        del device
        for _ in range(6000):
            time.sleep(0.01)


def test_the_compiler_is_interrupted_at_once(default_device, monkeypatch):
    reached = []

    def compiling(*_):
        ctrl_c()
        reached.append(True)

    kernel = gk.kernel(lambda a: a[thread.x] + 1)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(compilation, "flatten", compiling)
        kernel(VALUES, shape=7)
    assert not reached
    assert_array_equal(kernel(VALUES, shape=7), VALUES + 1)


def test_the_reference_is_interrupted_at_once(monkeypatch):
    reached = []

    def running(*_):
        ctrl_c()
        reached.append(True)

    monkeypatch.setattr("glkernel._reference.masked.Machine.__init__", running)
    with pytest.raises(KeyboardInterrupt), interrupts.deferred:
        gather.reference(VALUES, BACKWARDS, shape=7)
    assert not reached


@BOTH_BACKENDS
def test_a_long_launch_stops_at_the_next_slice(open_device, name, monkeypatch):
    where, draws = np.arange(10_007) % 7, []
    with open_device(name) as device:
        draw = device._runtime.executor.draw
        gather(VALUES, where, shape=10_007)
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(device._runtime.pacer, "seconds", lambda *_: 100.0)
            patch.setattr(device._runtime.pacer, "_area", lambda *_: 64)
            patch.setattr(
                device._runtime.executor, "draw", lambda one: (draw(one), draws.append(one), ctrl_c())[0]
            )
            gather(VALUES, where, shape=10_007)
        assert len(draws) == 1
        assert_array_equal(gather(VALUES, where, shape=10_007), where)


def test_waiting_for_another_thread_can_be_interrupted(default_device):
    holding, finished = threading.Event(), threading.Event()

    def hog():
        with default_device._runtime.hold():
            holding.set()
            while not interrupts._depth:
                time.sleep(0.001)
            ctrl_c()
            return finished.wait(60)

    with ThreadPoolExecutor(1) as other:
        released = other.submit(hog)
        holding.wait()
        with pytest.raises(KeyboardInterrupt):
            gk.asarray(VALUES)
        finished.set()
        assert released.result()


def test_the_programs_own_handler_runs_once_and_may_replace_itself(default_device):
    seen = []

    def handler(number, _):
        seen.append(number)
        signal.signal(signal.SIGINT, signal.SIG_IGN)

    signal.signal(signal.SIGINT, handler)
    with default_device._runtime.hold():
        ctrl_c()
        assert seen == []
        assert_array_equal(gather(VALUES, BACKWARDS, shape=7), VALUES[::-1])
    assert seen == [signal.SIGINT]
    assert signal.signal(signal.SIGINT, signal.default_int_handler) is signal.SIG_IGN


@pytest.mark.parametrize(("backend", "number"), [("gl", 200), ("browser", 12)])
@linux_only
def test_real_signals_at_random_moments(backend, number):
    printed = run_python(ROOT / "benchmarks" / "interrupts.py", number, backend, timeout=600).stdout
    assert "swallowed 0, device unusable 0, half applied 0, wrong values 0" in printed


def test_recording_a_pipeline_can_be_interrupted(default_device):
    def body(a):
        return gather.launch(a, BACKWARDS, shape=7)

    def check():
        assert_array_equal(gather(VALUES, BACKWARDS, shape=7), VALUES[::-1])

    gk.pipeline(body)(VALUES)
    for point in itertools.count():
        if not interrupt_at(point, lambda: record_for_any_size(gk.pipeline(body), (VALUES,))):
            break
        check()


def test_the_compilers_garbage_runs_no_python(default_device):
    gc.collect()
    gc.disable()
    calls = []
    try:
        kernel = gk.kernel(lambda a: a[thread.x // 2] + 5)
        kernel(VALUES, shape=7)
        sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code.co_name))
        gc.collect()
    finally:
        sys.setprofile(None)
        gc.enable()
    assert "remove" not in calls
