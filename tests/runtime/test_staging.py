"""Transfers through a mapped pixel buffer, which these tests turn on for software renderers too."""

import itertools
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import moderngl
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from support.scripts import linux_only, run_script

import glkernel as gk
from glkernel import thread
from glkernel._runtime import gl, native, staging, transfer, workers
from glkernel._runtime.contexts import is_software

DTYPES = ["float32", "int32", "uint8", "bool"]


@gk.kernel
def double(a):
    return a[thread.index] * 2


def sample(shape, dtype="float32", seed=0):
    return np.random.default_rng(seed).integers(0, 2 if dtype == "bool" else 251, shape).astype(dtype)


def open_staged(profile="webgl1"):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gl, "is_software", lambda _: False)
        return gk.Device(profile, backend="gl")


def use_small_slots(patch, size=1024):
    for name in ("_SMALL", "_LARGE_BYTES"):
        patch.setattr(transfer, name, 0)
    for name in ("_SMALLEST_SLOT", "_LARGEST_SLOT"):
        patch.setattr(staging, name, size)


@pytest.fixture(scope="module", params=["webgl1", "webgl1-minimal"])
def staged(request):
    device = open_staged(request.param)
    with device._runtime.hold():
        if "GL_ARB_buffer_storage" not in device._runtime.executor._gl.extensions:
            pytest.skip("the driver has no buffer storage")
        assert device._runtime.executor.staging()
    yield device
    device.close()


@pytest.fixture
def copies(monkeypatch):
    """The size of each band that has passed through a buffer."""
    sizes, copy = [], staging._copy
    monkeypatch.setattr(
        staging, "_copy", lambda band, address: (copy(band, address), sizes.append(band.size))
    )
    return sizes


def directly(action):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gl.GLExecutor, "staging", lambda _: None)
        return action()


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(st.integers(1, 23), min_size=1, max_size=3),
    st.sampled_from([*DTYPES, "float64", "int16", ">f4"]),
    st.booleans(),
    st.sampled_from([64, 208, 1024]),
)
def test_each_way_agrees_with_direct_calls_wherever_the_bands_end(staged, shape, dtype, transposed, slot):
    data = sample(shape, dtype).T if transposed else sample(shape, dtype)
    with staged, pytest.MonkeyPatch.context() as patch:
        use_small_slots(patch, slot)
        assert_array_equal(directly(gk.asarray(data).numpy), data)
        array = directly(lambda: gk.asarray(data[::-1]))
        out = np.empty(data.shape, array.dtype, "F" if transposed else "C")
        assert_array_equal(array.numpy(out=out), data[::-1])


@pytest.mark.parametrize("shape", [(2_100_001,), (1009, 2111), (701, 1013, 3), (3, 700_001)])
@pytest.mark.parametrize("dtype", DTYPES)
def test_large_arrays_take_this_way(staged, copies, shape, dtype):
    data = sample((shape[0] * 4 // np.dtype(dtype).itemsize, *shape[1:]), dtype)
    with staged:
        assert_array_equal(gk.asarray(data).numpy(), data, strict=True)
    assert sum(copies) >= 2 * data.nbytes


def test_every_bit_pattern_survives(staged):
    bits = np.random.default_rng(0).integers(0, 2**32, 2_100_001, np.uint32)
    with staged:
        assert_array_equal(gk.asarray(bits.view(np.float32)).numpy().view(np.uint32), bits)


def test_the_buffer_is_bounded_and_reused_between_sizes(staged):
    with staged:
        sizes = [2_100_001, 15_000_017, 4_200_007, 2_100_001]
        arrays = [gk.asarray(np.arange(size, dtype=np.float32)) for size in sizes]
        for size, array in zip(sizes, arrays, strict=True):
            doubled = double(array, shape=size)
            assert np.array_equal(doubled, np.arange(0, 2 * size, 2, dtype=np.float32))
    assert 0 < staged._runtime.executor._pixel_buffer._size <= 48 << 20


def test_an_overflow_is_handled_as_the_caller_asks(staged):
    data = np.ones(2_100_001)
    data[-1] = 1e300
    with staged:
        with np.errstate(over="ignore"):
            assert gk.asarray(data).numpy()[-1] == np.inf
        with np.errstate(over="raise"), pytest.raises(FloatingPointError):
            gk.asarray(data)
        assert_array_equal(gk.asarray(data[:-1]).numpy(), 1)


def test_a_software_renderer_does_without(default_device, copies):
    gk.asarray(np.zeros(2_100_001, np.float32))
    has_storage = "GL_ARB_buffer_storage" in default_device._runtime.executor._gl.extensions
    assert bool(copies) == (has_storage and not is_software(default_device.renderer))


@pytest.mark.parametrize("fault", ["no extension", "no function", "no mapping", "an error", "wrong bytes"])
def test_a_driver_that_cannot_falls_back(monkeypatch, fault):
    real = native.Functions.__getattr__

    def function(functions, name):
        if name == "BufferStorage" and fault == "no function":
            return real(native.Functions(lambda _: 0, None), name)
        if name == "BufferStorage" and fault == "an error":
            return lambda target, size, *rest: real(functions, name)(target, -size, *rest)
        if (name, fault) in [("MapBufferRange", "no mapping"), ("TexSubImage2D", "wrong bytes")]:
            return lambda *_: None
        return real(functions, name)

    monkeypatch.setattr(native.Functions, "__getattr__", function)
    if fault == "no extension":
        monkeypatch.setattr(moderngl.Context, "extensions", set())
    data = sample(2_100_001)
    with open_staged() as device:
        assert_array_equal(double(data, shape=data.shape), data * 2)
    assert device._runtime.executor._pixel_buffer is None


def test_a_buffer_that_cannot_grow_falls_back(staged, monkeypatch):
    data = sample(2_100_001)
    with open_staged() as device:
        with device._runtime.hold():
            assert device._runtime.executor.staging()
        with monkeypatch.context() as patch:
            patch.setattr(device._runtime.executor._native.short, "BufferStorage", lambda *_: None)
            assert_array_equal(gk.asarray(data).numpy(), data)
        assert_array_equal(gk.asarray(data + 1).numpy(), data + 1)


def test_it_works_when_no_thread_can_start(staged, monkeypatch, copies):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(workers, "_threads", [])
    monkeypatch.setattr(threading.Thread, "start", refuse)
    data = sample(2_100_001)
    with staged:
        assert_array_equal(gk.asarray(data).numpy(), data)
    assert copies


def test_threads_share_a_device_and_the_workers(staged, monkeypatch):
    use_small_slots(monkeypatch)
    devices = [staged, open_staged()]

    def work(seed):
        data = sample((97, 101 + seed), seed=seed)
        with devices[seed % 2]:
            assert_array_equal(gk.asarray(data).numpy(), data)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(40)))


@pytest.fixture
def signalled(monkeypatch):
    """Sets a handler for a signal that comes as a given band of a transfer is handed over."""
    use_small_slots(monkeypatch)
    before, start, left = signal.getsignal(signal.SIGINT), workers.Task.start, [-1]

    def starting(task):
        start(task)
        left[0] -= 1
        if left[0] == -1:
            signal.raise_signal(signal.SIGINT)

    def arm(band, handler):
        left[0] = band
        signal.signal(signal.SIGINT, handler)

    monkeypatch.setattr(workers.Task, "start", starting)
    yield arm
    signal.signal(signal.SIGINT, before)


def test_ctrl_c_stops_it_at_any_band(staged, signalled, copies):
    with staged:
        for band in itertools.count():
            data = sample((53, 101), seed=band)
            copies.clear()
            signalled(band, signal.default_int_handler)
            try:
                gk.asarray(data).numpy()
                break
            except KeyboardInterrupt:
                assert len(copies) <= band + 12
            assert_array_equal(gk.asarray(data + 1).numpy(), data + 1)
    assert band > 40


@pytest.mark.parametrize("band", [3, 30])
def test_a_handler_may_transfer_or_close_the_device(staged, signalled, band):
    data, inner = sample((53, 101)), []
    with open_staged() as device:
        gk.asarray(data)
        signalled(band, lambda *_: inner.append(gk.asarray(data + 1).numpy()))
        assert_array_equal(gk.asarray(data).numpy(), data)
        assert_array_equal(inner, [data + 1])
        signalled(band, lambda *_: device.close())
        with pytest.raises(gk.DeviceError, match="closed"):
            gk.asarray(data).numpy()


@linux_only
def test_fork_and_exit(tmp_path):
    script = """
        import atexit, os, sys, threading, time
        import numpy as np

        def round_trip(when):
            print(when, np.array_equal(gk.asarray(data).numpy(), data), flush=True)

        atexit.register(round_trip, "at exit")
        import glkernel as gk
        from glkernel._runtime import gl

        gl.is_software = lambda _: False
        data, parent = np.arange(4_200_007, dtype=np.float32), os.getpid()
        round_trip("first")

        def forever(device):
            with device:
                while True:
                    gk.asarray(data).numpy()

        threading.Thread(target=forever, args=[gk.Device()], daemon=True).start()
        time.sleep(0.2)
        if not os.fork():
            atexit.unregister(round_trip)
            try:
                round_trip("child")
            except gk.DeviceError:
                sys.exit(7)
        print("child", os.waitstatus_to_exitcode(os.wait()[1]))
        threading.Thread(target=lambda: (threading.main_thread().join(), round_trip("after main"))).start()
    """
    printed = run_script(tmp_path, script).stdout
    assert printed.splitlines() == ["first True", "child 7", "after main True", "at exit True"]
