"""Every atomic against threads that take turns in CPython, and the locks that are built on them."""

import numpy as np
import pytest

import glkernel as gk
from glkernel import cuda

BLOCKS, THREADS, BINS = 3, 7, 5
COUNT = BLOCKS * THREADS

RULES = {
    "and_": lambda old, x: old & x,
    "or_": lambda old, x: old | x,
    "xor": lambda old, x: old ^ x,
    "exch": lambda old, x: x,
    "inc": lambda old, x: 0 if old >= x else old + 1,
    "dec": lambda old, x: x if old == 0 or old > x else old - 1,
    "nanmin": np.fmin,
    "nanmax": np.fmax,
}


def in_turns(rule, start, where, *operands):
    """The array afterwards, and each thread's old value. A thread whose place is negative stays out."""
    array, olds = start.tolist(), [0] * len(where)
    for i, place in enumerate(where):
        if place >= 0:
            olds[i], array[place] = array[place], rule(array[place], *(x[i].item() for x in operands))
    return np.array(array, start.dtype), np.array(olds, start.dtype)


def numbers(rng, dtype, count):
    if np.dtype(dtype).kind == "f":
        return rng.choice([np.nan, np.nan, np.nan, -np.inf, np.inf, -2.5, 0.75, 3], count).astype(dtype)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, count, dtype, endpoint=True)


def check_scattered(name, dtype):
    operation, rng = getattr(cuda.atomic, name), np.random.default_rng(3)

    @cuda.jit
    def kernel(a, where, values, olds):
        i = cuda.grid(1)
        if where[i] >= 0:
            olds[i] = operation(a, where[i], values[i])

    a, values = numbers(rng, dtype, BINS), numbers(rng, dtype, COUNT)
    where, olds = rng.integers(-1, BINS - 1, COUNT, np.int32), np.zeros(COUNT, dtype)
    if name in ("inc", "dec"):
        values[::2] %= 3
    elif a.dtype.kind == "f":
        a[::2] = np.nan
    expected = in_turns(RULES[name], a, where, values)
    kernel[BLOCKS, THREADS](a, where, values, olds)
    np.testing.assert_array_equal(a, expected[0])
    np.testing.assert_array_equal(olds, expected[1])


@pytest.mark.parametrize(("name", "dtype"), [("xor", "int32"), ("exch", "int64")])
def test_old_values_follow_the_threads_order_on_every_profile(device, name, dtype):
    check_scattered(name, dtype)


@pytest.mark.parametrize(
    "case", ["and_ uint64", "or_ uint32", "inc uint64", "nanmax float32", "nanmin float64", "nanmin int32"]
)
def test_the_other_operations_and_dtypes(case):
    check_scattered(*case.split())


@pytest.mark.parametrize(("name", "dtype"), [("inc", "uint32"), ("dec", "uint64")])
def test_counters_with_one_limit_wrap_in_shared_memory(name, dtype):
    operation, kind, top = getattr(cuda.atomic, name), np.dtype(dtype).type, np.iinfo(dtype).max

    @cuda.jit
    def kernel(a, limit, olds):
        counter = cuda.shared.array(1, kind)
        counter[0] = a[cuda.blockIdx.x]
        cuda.syncthreads()
        olds[cuda.grid(1)] = operation(counter, 0, limit[0])
        cuda.syncthreads()
        a[cuda.blockIdx.x] = counter[0]

    for limit in (0, 2, THREADS - 1, THREADS, top):
        a, olds = np.array([0, 2, top - 1], dtype), np.zeros(COUNT, dtype)
        limits = np.full(COUNT, limit, dtype)
        expected = in_turns(RULES[name], a, np.arange(COUNT) // THREADS, limits)
        kernel[BLOCKS, THREADS](a, limits, olds)
        assert (a.tolist(), olds.tolist()) == (expected[0].tolist(), expected[1].tolist())


@cuda.jit
def swap(a, where, expected, values, olds):
    i = cuda.grid(1)
    if where[i] >= 0:
        olds[i] = cuda.atomic.cas(a, where[i], expected[i], values[i])


def test_a_swap_sees_the_swaps_of_earlier_threads(device):
    rng = np.random.default_rng(5)
    where, olds = rng.integers(-1, 2, COUNT, np.int32), np.zeros(COUNT, np.int32)
    a, expected, values = (rng.integers(0, 2, n, np.int32) for n in (BINS, COUNT, COUNT))
    wanted = in_turns(lambda old, e, x: x if old == e else old, a, where, expected, values)
    assert np.count_nonzero((wanted[1] == expected) & (values != expected) & (where >= 0)) > 2
    swap[BLOCKS, THREADS](a, where, expected, values, olds)
    assert (a.tolist(), olds.tolist()) == (wanted[0].tolist(), wanted[1].tolist())


def test_a_loop_of_swaps_makes_a_new_atomic():
    @cuda.jit
    def multiply(product, factors):
        old = product[0]
        while (found := cuda.atomic.compare_and_swap(product, old, old * factors[cuda.grid(1)])) != old:
            old = found

    product, factors = np.ones(1, np.int64), np.arange(COUNT) % 7 + 1
    multiply[BLOCKS, THREADS](product, factors)
    assert product[0] == factors.prod()


@cuda.jit
def fold_under_locks(locks, where, digits):
    i = cuda.grid(1)
    p = where[i]
    while cuda.atomic.cas(locks, p, 0, 1):
        pass
    digits[p] = digits[p] * 3 % 1009 + i
    cuda.threadfence()
    cuda.atomic.exch(locks, p, 0)


def check_locks(blocks, threads, bins):
    where = np.random.default_rng(7).integers(0, bins, blocks * threads, np.int32)
    locks, digits = np.zeros((2, bins), np.int32)
    expected, _ = in_turns(lambda old, i: old * 3 % 1009 + i, digits, where, np.arange(len(where)))
    fold_under_locks[blocks, threads](locks, where, digits)
    np.testing.assert_array_equal(digits, expected)
    assert not locks.any()


def test_a_lock_for_each_element(device):
    check_locks(BLOCKS, THREADS, BINS)


def test_points_wait_for_the_draw_of_their_targets():
    """Each round scatters from recycled textures, which are large enough to be still in the making."""
    check_locks(1031, 127, 262_147)


@cuda.jit(device=True)
def acquire(locks, p):
    while cuda.atomic.exch(locks, p, 1) != 0:
        continue
    cuda.threadfence_block()


@cuda.jit(device=True)
def release(locks, p):
    cuda.threadfence_system()
    locks[p] = 0


def test_two_locks_at_once_in_device_functions_and_a_loop():
    @cuda.jit
    def transfer(locks, accounts, pairs):
        for i in range(cuda.grid(1), len(pairs), cuda.gridsize(1)):
            low, high = pairs[i, 0], pairs[i, 1]
            acquire(locks, low)
            acquire(locks, high)
            accounts[low] -= i
            accounts[high] += i
            release(locks, high)
            release(locks, low)

    rng = np.random.default_rng(11)
    pairs = np.sort([rng.choice(BINS, 2, replace=False) for _ in range(7)]).astype(np.int32)
    locks, accounts = np.zeros((2, BINS), np.int32)
    transfer[1, 4](locks, accounts, pairs)
    out, into = (np.bincount(side, np.arange(7), BINS) for side in pairs.T)
    assert (accounts.tolist(), locks.any()) == ((into - out).tolist(), False)


def test_a_ticket_lock_in_shared_memory():
    @cuda.jit
    def kernel(totals):
        state = cuda.shared.array(2, np.int32)
        state[0] = state[1] = 0
        cuda.syncthreads()
        ticket = cuda.atomic.add(state, 0, 1)
        if ticket > 0:
            while cuda.atomic.add(state, 1, 0) != ticket:
                pass
        for k in range(19):
            totals[cuda.blockIdx.x] += k * cuda.grid(1)
        cuda.atomic.add(state, 1, 1)

    totals = np.zeros(BLOCKS, np.int32)
    kernel[BLOCKS, THREADS](totals)
    np.testing.assert_array_equal(totals, np.arange(COUNT).reshape(BLOCKS, -1).sum(1) * sum(range(19)))


def test_a_deadlock_raises_and_changes_nothing():
    @cuda.jit
    def kernel(lock, total):
        while cuda.atomic.compare_and_swap(lock, 0, 1):
            pass
        total[0] += 1
        if cuda.grid(1) != 2:
            cuda.atomic.exch(lock, 0, 0)

    lock, total = cuda.to_device(np.zeros(1, np.int32)), np.zeros(1, np.int32)
    with pytest.raises(gk.LoopLimitError, match="deadlock") as caught:
        kernel[BLOCKS, THREADS](lock, total)
    assert (caught.value.thread, lock[0], total[0]) == ((3, 0, 0), 0, 0)


def test_a_spin_that_counts_its_tries_is_no_deadlock():
    @cuda.jit
    def kernel(lock, polls, out):
        tries = 0
        while cuda.atomic.cas(lock, 0, 0, 1) and tries < 19:
            tries += 1
        while cuda.atomic.cas(lock, 0, 0, 1) and polls[0] < 23:
            polls[0] += 1
        out[0] = tries

    polls, out = np.zeros((2, 1), np.int32)
    kernel[1, 1](np.ones(1, np.int32), polls, out)
    assert (out[0], polls[0]) == (19, 23)


def test_a_fence_keeps_a_loops_stores_in_order():
    @cuda.jit
    def kernel(progress, seen):
        i = cuda.grid(1)
        for k in range(17):
            progress[i, k + 1] = 1
            cuda.threadfence()
            seen[i, k] = progress[1 - i, k + 2]

    progress, seen = np.zeros((2, 19), np.int32), np.zeros((2, 17), np.int32)
    kernel[1, 2](progress, seen)
    assert not (seen[0] & seen[1]).any()  # Each would have seen a store that the other makes after its load.


@pytest.mark.parametrize(
    ("name", "dtype", "precision", "message"),
    [
        ("exch", "float32", "full", "exch.*float32.*int32 or int64"),
        ("inc", "int32", "full", "inc.*int32.*uint32 or uint64"),
        ("dec", "uint32", "single", 'dec.*precision="single"'),
        ("compare_and_swap", "int32", "full", "one axis.*atomic.cas"),
    ],
)
def test_arrays_that_an_atomic_does_not_take(name, dtype, precision, message):
    operation = getattr(cuda.atomic, name)

    @cuda.jit(precision=precision)
    def kernel(a):
        operation(a, (0, 0), 1)

    with pytest.raises(gk.CompileError, match=f"(?s){message}"):
        kernel[1, 1](np.zeros((2, 3), dtype))


def test_many_threads_add_to_few_elements(default_device):
    @cuda.jit
    def kernel(places, weights, totals):
        i = cuda.grid(1)
        if i < places.size:
            cuda.atomic.add(totals, (places[i] % 3, places[i] // 3), weights[i])

    rng = np.random.default_rng(3)
    places, weights = rng.integers(0, 39, 33_013, np.int32), rng.integers(-9, 99, 33_013).astype(np.float32)
    weights[7] = np.inf
    kernel[259, 128](places, weights, totals := np.ones((3, 13), np.float32))
    np.testing.assert_array_equal(totals, 1 + np.bincount(places, weights).reshape(13, 3).T)
