"""A scalar that changes between launches becomes an input of the recording."""

from types import FunctionType, SimpleNamespace

import numpy as np
import pytest

import glkernel as gk
from glkernel import cuda
from glkernel.cuda._call import Runner
from tests.cuda import random_kernels

THREADS = 96


@pytest.fixture
def traces(monkeypatch):
    """The recording of each trace that finishes."""
    made, trace = [], Runner._trace

    def counted(*args, **kwargs):
        result = trace(*args, **kwargs)
        made.append(result[0])
        return result

    monkeypatch.setattr(Runner, "_trace", counted)
    return made


def step(a, k):
    i = cuda.grid(1)
    a[i] += k * (i % 3)


def bound(a, n):
    i = cuda.grid(1)
    if i < n:
        a[i + 5] += 1


def offset(a, k):
    a[cuda.grid(1) + k] -= 7


def exchange(a, j):
    i = cuda.grid(1)
    if i ^ j > i and a[i] > a[i ^ j]:
        a[i], a[i ^ j] = a[i ^ j], a[i]


def sweep(a, level):
    i = cuda.grid(1) * 2 * (1 << level)
    if i + (1 << level) < a.size:
        a[i] += a[i + (1 << level)]


def butterfly(a, half):
    i = cuda.grid(1)
    p = i // half * 2 * half + i % half
    a[p], a[p + half] = a[p] + a[p + half], a[p] - a[p + half]


def strided(a, n):
    for i in range(cuda.grid(1), n, THREADS):
        a[i] += i


def halving(a, stride):
    i = cuda.grid(1)
    while stride > 0:
        a[i] += stride
        cuda.syncthreads()
        stride //= 2


def compare(function, values, size=1531):
    """Launches it for each value, beside CPython running one thread after another."""
    found = np.random.default_rng(0).integers(0, 99, size)
    wanted, kernel, here = found.copy(), cuda.jit(function), SimpleNamespace(syncthreads=lambda: None)
    plain = FunctionType(function.__code__, {**globals(), "cuda": here})
    for value in values:
        kernel[3, THREADS // 3](found, value)
        for thread in range(THREADS):
            here.grid = lambda _, thread=thread: thread
            plain(wanted, value)
        np.testing.assert_array_equal(found, wanted, f"with {value}")


@pytest.mark.parametrize("function", [step, bound, offset, exchange, sweep, butterfly])
def test_new_values_are_replayed_in_as_few_draws(default_device, traces, function):
    compare(function, range(1, 13))
    assert len(traces) == 2
    assert len(traces[1].commands) <= len(traces[0].commands) + (function is butterfly)


def test_a_value_of_any_size_is_exact(device, traces):
    compare(step, [0, 1, 40_000, -3, 2**24 + 1, -(2**29), 2**31 + 5, 2**60 + 1, -(2**61) - 3, 12, 2**22 - 1])
    assert len(traces) <= 6


def test_a_loop_is_traced_once_for_each_doubling_of_its_length(default_device, traces):
    compare(strided, [*range(100, 1531, 37), 5, 0, 800])
    assert len(traces) <= 5


def test_a_scalar_that_decides_the_draws_stays_a_constant(default_device, traces):
    compare(halving, [4, 9, 4, 9, 1, 4])
    assert len(traces) == 3


def test_a_new_value_that_strays_still_raises(default_device):
    kernel, a = cuda.jit(offset)[1, 7], np.zeros(11, np.int64)
    for k in (0, 1, 4, -2):
        kernel(a, k)
    before = a.copy()
    with pytest.raises(IndexError, match="index 11 is out of bounds") as caught:
        kernel(a, 5)
    assert isinstance(caught.value, gk.KernelError) and caught.value.thread == (6, 0, 0)
    np.testing.assert_array_equal(a, before)


@pytest.mark.parametrize("seed", [3, 8])
def test_random_kernels_with_changing_scalars(default_device, seed):
    random_kernels.compare(seed, scalars=(4, 2, 5, 0))


@pytest.mark.parametrize("width", [1, 3])
def test_a_loop_from_data_is_bounded_by_the_axis_that_it_indexes(default_device, traces, width):
    @cuda.jit
    def fill(a, ends):
        i = cuda.grid(1)
        for k in range(a.shape[1] - 1, ends[i], -1):
            a[i, k] += k

    for ends in ([0, width, -1], [-width - 1, -2, 0]):
        fill[1, 3](a := np.ones((3, width)), np.array(ends))
        expected = np.ones((3, width))
        for row, end in zip(expected, ends, strict=True):
            np.add.at(row, steps := np.arange(width - 1, end, -1), steps)
        np.testing.assert_array_equal(a, expected)
    assert width > 1 or len(traces) == 1
    with pytest.raises(IndexError, match=f"index {-width - 1} "):
        fill[1, 3](a, np.array([0, -(10**9), 0]))
