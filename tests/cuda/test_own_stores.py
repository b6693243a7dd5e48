"""Loops in which a thread reads back its own stores, and locks with long queues, take few draws."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal

import glkernel as gk
from glkernel import cuda
from glkernel.cuda._loops import bands as _bands
from glkernel.cuda._trace import fitting
from glkernel.cuda._trace.passes import Passes
from tests.cuda import random_recurrences

rng = np.random.default_rng(0)


@pytest.fixture
def draws(monkeypatch):
    """The shape of each draw that is traced."""
    shapes, draw = [], Passes.draw

    def counted(self, domain, *args):
        shapes.append(domain.shape)
        return draw(self, domain, *args)

    monkeypatch.setattr(Passes, "draw", counted)
    return shapes


def test_the_first_thread_sums_a_shared_array_in_place(default_device, draws):
    @cuda.jit
    def kernel(values, sums):
        staged = cuda.shared.array(211, np.int32)
        staged[cuda.threadIdx.x] = values[cuda.grid(1)]
        cuda.syncthreads()
        if cuda.threadIdx.x == 0:
            for i in range(211):  # The first iteration loads the element that it stores to.
                staged[0] += staged[i]
        cuda.syncthreads()
        sums[cuda.grid(1)] = staged[0]

    values = rng.integers(0, 99, (3, 211), np.int32)
    kernel[3, 211](values.ravel(), sums := np.zeros(values.size, np.int32))
    assert_array_equal(sums, np.repeat(values.sum(1) + values[:, 0], 211))
    assert len(draws) <= 5


def test_a_recurrence_along_rows(default_device, draws):
    @cuda.jit(precision="single")
    def kernel(a):
        row = cuda.grid(1)
        for i in range(2, a.shape[1]):
            a[row, i] += 0.5 * a[row, i - 1] - 0.25 * a[row, i - 2]

    a = rng.random((3, 2053), np.float32)
    a[:, :2] = 0
    wanted = signal.lfilter([1], [1, -0.5, 0.25], a)
    kernel[1, 3](a)
    assert_allclose(a, wanted, atol=1e-5)
    assert len(draws) <= 8


@cuda.jit
def insertion_sort(a, first):
    row = cuda.grid(1)
    for i in range(1, a.shape[1]):
        value, j = a[row, i], i
        while j > first[row] and a[row, j - 1] > value:
            a[row, j] = a[row, j - 1]
            j -= 1
        a[row, j] = value


def test_a_sort_in_each_threads_row_and_a_fault_late_in_it(draws):
    a = rng.random((5, 53), np.float32)
    insertion_sort[1, 5](found := a.copy(), np.zeros(5, np.int32))
    assert_array_equal(found, np.sort(a))
    assert len(draws) < 40

    @cuda.jit
    def count(values, counts):
        for i in range(values.shape[1]):
            counts[cuda.grid(1), values[cuda.grid(1), i]] += 1

    values, counts = rng.integers(0, 101, (3, 307), np.int32), np.zeros((3, 101), np.int32)
    values[2, 300] = 101
    with pytest.raises(IndexError, match="index 101 is out of bounds") as caught:
        count[1, 3](values, counts)
    assert caught.value.thread == (2, 0, 0) and not counts.any()


def test_a_wavefront_draws_bands_of_its_table(draws, monkeypatch):
    monkeypatch.setattr(_bands, "_SMALLEST_ARRAY", 1)

    @cuda.jit
    def kernel(costs, table):
        i = cuda.threadIdx.x + 1
        for diagonal in range(2, table.shape[0] + table.shape[1] - 1):
            j = diagonal - i
            if 1 <= j < table.shape[1]:
                table[i, j] = costs[i, j] + min(table[i - 1, j - 1], table[i - 1, j], table[i, j - 1])
            cuda.syncthreads()

    costs, table = rng.integers(0, 9, (2, 43, 7)).astype(np.float32)
    wanted = table.copy()
    for i, j in np.ndindex(42, 6):
        wanted[i + 1, j + 1] = costs[i + 1, j + 1] + min(wanted[i, j], wanted[i, j + 1], wanted[i + 1, j])
    for _ in range(2):
        kernel[1, 42](costs, found := table.copy())
        assert_array_equal(found, wanted)
    assert draws.count(table.shape) <= 3 and len(draws) < 47  # Fewer than its diagonals.


def test_a_warp_may_still_halve_a_stride_without_barriers():
    @cuda.jit
    def kernel(a):
        t, offset = cuda.threadIdx.x, 32
        while offset > 0:
            if t < offset:
                a[t] += a[t + offset]
            offset //= 2

    kernel[1, 32](a := np.arange(64))
    assert a[0] == 2016


def test_a_long_queue_for_a_lock_takes_turns_in_order(draws):
    @cuda.jit
    def kernel(lock, digits, seen):
        i = cuda.grid(1)
        if i % 5:
            while cuda.atomic.cas(lock, 0, 0, 1):
                pass
            before = digits[0]
            digits[0] = (before * 3 + cuda.grid(1)) % 1009
            cuda.threadfence()
            cuda.atomic.exch(lock, 0, 0)
            seen[i] = before

    (lock, digits), seen = np.zeros((2, 1), np.int32), np.zeros(7 * 31, np.int32)
    wanted, total = seen.copy(), 0
    for i in np.flatnonzero(np.arange(seen.size) % 5):
        wanted[i], total = total, (total * 3 + i) % 1009
    kernel[7, 31](lock, digits, seen)
    assert (digits[0], lock[0], seen.tolist()) == (total, 0, wanted.tolist())
    assert len(draws) < 100


def test_threads_that_retry_a_cas_on_shared_memory_take_turns(draws):
    @cuda.jit
    def kernel(totals):
        total = cuda.shared.array(1, np.int32)
        total[0] = old = np.int32(0)
        cuda.syncthreads()
        while (seen := cuda.atomic.cas(total, 0, old, old + cuda.grid(1) + 1)) != old:
            old = seen
        cuda.syncthreads()
        totals[cuda.grid(1)] = total[0]

    kernel[2, 61](totals := np.zeros(122, np.int32))
    assert_array_equal(totals, np.repeat([1891, 7503 - 1891], 61))
    assert len(draws) < 100


def test_an_endless_loop_that_64_bits_keep_on_the_host_is_replayed_to_its_limit(monkeypatch, draws):
    monkeypatch.setattr(fitting, "_LARGEST_LOOP", 1)

    @cuda.jit(max_iterations=1024)
    def kernel(a):
        x, steps = a[cuda.grid(1)], 0.0
        while x > 1:
            x, steps = x * 1.0 - 0.5, steps + 1
        a[cuda.grid(1)] = steps

    kernel[1, 3](a := np.array([400.0, 3, 90]))
    assert a.tolist() == [798, 4, 178] and len(draws) < 200
    with pytest.raises(gk.LoopLimitError, match="within 1024 iterations") as caught:
        kernel[1, 3](np.array([400.0, np.inf, 90]))
    assert caught.value.thread == (1, 0, 0)


@pytest.mark.parametrize("seed", [0, 5, 11])
def test_random_recurrences_match_cpython(seed):
    random_recurrences.compare(seed)
