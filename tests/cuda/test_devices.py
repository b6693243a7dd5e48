"""Devices, contexts, events and the errors that numba's programs catch."""

import pickle
import time

import numpy as np
import pytest

import glkernel as gk
from glkernel import cuda
from glkernel.cuda.cudadrv.driver import CudaAPIError


@cuda.jit
def count(total):
    cuda.atomic.add(total, 0, 1)


def test_there_is_one_device(default_device, capsys):
    device = cuda.get_current_device()
    assert [*cuda.gpus] == [*cuda.list_devices()] == [device] == [cuda.select_device(0)]
    with cuda.gpus[0]:
        assert cuda.gpus.current is cuda.current_context().device is device
    assert cuda.detect() and device.name.decode() == default_device.renderer in capsys.readouterr().out
    with pytest.raises(IndexError, match="GLKERNEL_ADAPTER"):
        cuda.select_device(1)
    with pytest.raises(AttributeError, match="CLOCK_RATE.*WARP_SIZE"):
        _ = device.CLOCK_RATE
    count[1, device.MAX_THREADS_PER_BLOCK](total := np.zeros(1, np.int32))
    assert total[0] == 1024


def test_without_a_device(monkeypatch, capsys):
    def fail():
        raise gk.DeviceError("no driver")

    monkeypatch.setattr("glkernel.cuda._devices.cuda_device", fail)
    assert not cuda.detect() and "no driver" in capsys.readouterr().out
    assert [*cuda.gpus] == [] and cuda.gpus.current is None
    with pytest.raises(cuda.CudaSupportError, match="no driver"):
        cuda.get_current_device()


def test_free_memory_follows_the_arrays():
    device = gk.Device(backend="gl")
    with device, cuda.defer_cleanup():
        kept = cuda.to_device(np.arange(5))
        before = cuda.current_context().get_memory_info()
        d = cuda.to_device(np.ones(100_003, np.float32))
        assert cuda.current_context().get_memory_info().free <= before.free - d.nbytes
        del d
        cuda.close()
        assert cuda.current_context().get_memory_info() == before
        cuda.to_device(np.ones(100_003, np.float32))
        cuda.current_context().deallocations.clear()
        assert cuda.current_context().get_memory_info() == before
        assert kept.copy_to_host().tolist() == [0, 1, 2, 3, 4]
    device.close()


def test_events_measure_milliseconds(default_device):
    start, end, untimed = cuda.event(), cuda.event(), cuda.event(timing=False)
    began = time.perf_counter()
    start.record()
    with pytest.raises(CudaAPIError, match="record"):
        start.elapsed_time(end)
    time.sleep(0.02)
    end.record(cuda.stream())
    end.synchronize()
    assert 19 < cuda.event_elapsed_time(start, end) <= 1000 * (time.perf_counter() - began)
    untimed.record()
    with pytest.raises(CudaAPIError, match="timing=False"):
        start.elapsed_time(untimed)


@pytest.mark.parametrize(
    ("configuration", "released"),
    [((0, 1), ValueError), ((1, (33, 32)), gk.LimitError), ((1, 1, 0, -4), ValueError)],
)
def test_a_bad_launch_raises_numbas_error_and_ours(configuration, released):
    with pytest.raises(CudaAPIError) as caught:
        count[configuration](np.zeros(1))
    copy = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(copy, released) and (copy.code, str(copy)) == (1, caught.value.msg)
