"""A fault travels with whatever is computed from the launch that had it, and with nothing else."""

import gc
import inspect
import pickle
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import glkernel as gk
from glkernel import thread
from glkernel._launch import drawing
from glkernel._runtime import status


@gk.kernel
def gather(a, where):
    return a[where[thread.index]]


@gk.kernel
def add(a, b):
    return a[thread.index] + b[thread.index]


TABLE = np.arange(10.0)
GOOD = np.arange(7)
BAD = np.array([0, 1, 2, 3, 4, 77, 6])


def test_one_thread_in_millions_is_found_in_the_middle_of_a_chain(device):
    where = np.zeros((1021, 2053), np.int32)
    where[997, 2050] = -11
    x = gather.launch(TABLE, where, shape=where.shape)
    for _ in range(2):
        x = add.launch(x, x, shape=where.shape)
    with pytest.raises(IndexError, match="-11") as caught:
        x.numpy()
    error = caught.value
    assert isinstance(error, gk.KernelError)
    line = inspect.getsourcelines(gather.__wrapped__)[1] + 2
    assert (error.filename, error.lineno, error.thread) == (__file__, line, (997, 2050))


def test_every_read_raises_and_other_arrays_do_not(any_device):
    before = gather.launch(TABLE, GOOD, shape=7)
    bad = gather.launch(TABLE, BAD, shape=7)
    after = gather.launch(TABLE, GOOD, shape=7)
    joined = add.launch(after, bad, shape=7)
    any_device.synchronize()
    later = add.launch(bad, before, shape=7)
    for array in (joined, bad, bad, later, bad.reshape(7, 1), add.launch(bad, bad, shape=0)):
        with pytest.raises(IndexError, match=r"(?s)77.*thread \(5,\)"):
            np.asarray(array)
    assert_array_equal(add(before, after, shape=7), 2 * GOOD)


def test_a_fault_outlasts_a_long_chain_which_stays_small(default_device):
    where = gk.asarray(GOOD)
    x = gather.launch(TABLE, BAD, shape=7)
    for step in range(500):
        x = gather.launch(x, where, shape=7)
        if step == 100:
            early = default_device.memory_used
    assert default_device.memory_used <= early
    with pytest.raises(IndexError, match="77"):
        x.numpy()


def test_checked_launches_do_not_pile_up(default_device):
    where, x = gk.asarray(GOOD), gk.asarray(TABLE[:7])
    for step in range(2000):
        x = gather.launch(x, where, shape=7)
        if step == 100:
            early = default_device.memory_used
    gc.collect()
    assert sum(isinstance(o, status.Status) and o.is_open for o in gc.get_objects()) < 100
    assert default_device.memory_used <= early
    assert_array_equal(x, GOOD)


def test_a_short_launch_is_one_draw_and_no_wait(default_device, monkeypatch):
    table, where = gk.asarray(TABLE), gk.asarray(GOOD)
    gather(table, where, shape=7)
    executor, draws = default_device._runtime.executor, []
    draw = executor.draw
    with monkeypatch.context() as patch:
        patch.setattr(executor, "draw", lambda one: draws.append(one) or draw(one))
        for waits in ("finish", "complete", "read"):
            patch.setattr(executor, waits, None)
        result = gather.launch(table, where, shape=7)
    assert len(draws) == 1
    assert_array_equal(result, GOOD)


def test_writing_an_input_does_not_disturb_a_pending_check(any_device):
    where = gk.asarray(BAD)
    bad = gather.launch(TABLE, where, shape=7)
    where.write(GOOD)
    good = gather.launch(TABLE, where, shape=7)
    where.write(BAD)
    assert_array_equal(good, GOOD)
    with pytest.raises(IndexError, match="77"):
        bad.numpy()
    bad.write(GOOD)
    assert_array_equal(bad, GOOD)


def test_a_raised_fault_keeps_no_array_alive_and_pickles(default_device):
    bad = gather.launch(TABLE, BAD, shape=7)
    descendant = add.launch(bad, bad, shape=7)
    try:
        descendant.numpy()
    except IndexError as error:
        sent = pickle.dumps(error)
    watched = weakref.ref(descendant)
    del descendant
    assert watched() is None
    received = pickle.loads(sent)
    assert isinstance(received, IndexError) and received.thread == (5,)


def test_a_dropped_draw_raises_although_no_thread_failed(default_device, monkeypatch):
    gather(TABLE, GOOD, shape=7)  # so that the shader is verified before the driver misbehaves
    complete = default_device._runtime.executor.complete
    default_device.synchronize()
    monkeypatch.setattr(default_device._runtime.executor, "complete", lambda query: complete(query) and False)
    with pytest.raises(gk.DeviceError, match="unwritten"):
        gather(TABLE, GOOD, shape=7)


def test_an_interrupted_diagnosis_is_taken_up_again(default_device, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    gather(TABLE, GOOD, shape=7)  # or verifying the shader would diagnose the next launch
    bad = gather.launch(TABLE, BAD, shape=7)
    with monkeypatch.context() as patch:
        patch.setattr(drawing, "diagnose", interrupted)
        with pytest.raises(KeyboardInterrupt):
            bad.numpy()
    with pytest.raises(IndexError, match="77"):
        bad.numpy()
