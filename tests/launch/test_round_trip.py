"""Small calls from numpy to numpy, which reuse their textures and draws."""

import gc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import glkernel as gk
from glkernel import thread
from glkernel._launch import drawing
from glkernel._runtime import pool

VALUES = np.arange(7, dtype=np.float32)


@gk.kernel
def gather(a, where, scale):
    return a[where[thread.x]] * scale, where[thread.x] + 1


def check(a, where, scale=1.0):
    results = gather(a, where, scale, shape=len(where))
    assert_array_equal(results[0], a[where] * np.float32(scale))
    assert_array_equal(results[1], where + 1)
    return results


@pytest.fixture
def ordinary(monkeypatch):
    """The launches that took the ordinary way."""
    launches, run = [], drawing.run
    monkeypatch.setattr(drawing, "run", lambda *args: launches.append(args[1]) or run(*args))
    return launches


def test_each_call_has_its_own_data_scalars_and_results(any_device, ordinary):
    rng = np.random.default_rng(0)
    for length in (7, 64, 7):
        first = check(VALUES, np.zeros(length, int), 0.0)
        ordinary.clear()
        for scale in (0.5, 3.0, -2.0):
            check(rng.permutation(VALUES), rng.integers(0, 7, length), scale)
        assert not ordinary
        assert not first[0].any()


def test_errors_are_those_of_an_ordinary_launch(any_device):
    for wrong, error, message in [(7, IndexError, "index 7"), (2**40, OverflowError, "argument 'where'")]:
        for _ in range(3):
            check(VALUES, np.array([3, 1, 2]))
        with pytest.raises(error, match=message):
            gather(VALUES, np.array([0, wrong, 1]), 1.0, shape=3)
    check(VALUES, np.array([3, 1, 2]))


def test_its_shader_may_leave_the_cache(monkeypatch):
    monkeypatch.setattr(pool, "MOST_SHADERS", 1)
    other = gk.kernel(lambda a: a[thread.x] - 1)
    with gk.Device(backend="gl"):
        for scale in (1.0, 2.0, 3.0, 4.0):
            check(VALUES, np.array([3, 1, 2]), scale)
            assert_array_equal(other(VALUES, shape=7), VALUES - 1)


def test_a_call_in_the_middle_of_another(default_device):
    for _ in range(2):
        check(VALUES, np.array([3, 1, 2]))
    pacer = default_device._runtime.pacer

    def as_a_signals_handler(_):
        del pacer.queue
        check(VALUES + 10, np.array([6, 5, 4]))

    pacer.queue = as_a_signals_handler
    check(VALUES, np.array([3, 1, 2]))
    assert "queue" not in vars(pacer)


def test_a_large_call_keeps_no_textures():
    with gk.Device(backend="gl") as device:
        for _ in range(3):
            check(VALUES, np.arange(100_003) % 7)
        gc.collect()
        with device._runtime.hold():
            device._runtime.pool.trim(everything=True)
        assert device.memory_used == 0
