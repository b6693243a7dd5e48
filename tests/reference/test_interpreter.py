"""`Kernel.reference`, on launches large enough for blocks, shrinking frames and stragglers."""

import tracemalloc

import numpy as np
import pytest
from support.oracle import assert_same, in_python, line_of, quarters
from support.scripts import run_python

import glkernel as gk
from glkernel import thread
from glkernel._reference import interpreter, masked


@pytest.mark.parametrize("shape", [(1_000_003,), (3, 40_009), (101, 5, 173), (70_001, 1), (0, 3)], ids=str)
def test_every_block_lands_in_its_place(shape):
    @gk.kernel
    def saxpy(s, a):
        return [s * a[thread.index] + 1, sum(thread.index)]

    a = quarters(*shape)
    assert_same(
        saxpy.reference(2.5, a, shape=shape), np.stack([2.5 * a + 1, np.indices(shape).sum(axis=0)], -1)
    )


def test_matrix_product():
    @gk.kernel
    def matmul(a, b):
        total = 0.0
        for k in range(a.shape[1]):
            total += a[thread.y, k] * b[k, thread.x]
        return total

    a, b = quarters(67, 601), quarters(601, 53)
    assert_same(matmul.reference(a, b, shape=(67, 53)), a @ b)


def test_divergent_loops_with_lists_and_early_exits():
    @gk.kernel
    def collatz():
        n, seen = thread.y * 41 + thread.x + 1, [0] * 3
        for steps in range(150):
            if n == 1:
                break
            while n % 2 == 0:
                n //= 2
                seen[n % 3] += 1
            if n > 20_000:
                return -steps
            n = n if n == 1 else 3 * n + 1
        return seen[0] + 100 * seen[1] + 10_000 * seen[2]

    assert_same(collatz.reference(shape=(29, 41)), in_python(collatz, shape=(29, 41)))


def test_one_slow_thread_does_not_hold_up_the_rest(monkeypatch):
    @gk.kernel
    def count(limits):
        k = 0
        while k < limits[thread.x]:
            k += 1
        return k

    work = []
    apply = masked.Machine.apply
    monkeypatch.setattr(
        masked.Machine,
        "apply",
        lambda m, frame, *rest: work.append(frame.threads.size) or apply(m, frame, *rest),
    )
    limits = np.full(30_011, 3)
    limits[::1000], limits[12_345] = 300, 100_000
    assert_same(count.reference(limits, shape=len(limits)), limits)
    assert len(work) < 5000 and sum(work) < 100 * len(limits)


def test_a_thread_alone_computes_as_it_does_among_many(monkeypatch):
    @gk.kernel
    def mix(a):
        x, k = a[thread.x], thread.x
        for n in range(300):
            k = (k * 1103515245 + 12345) ^ (k >> 7) ^ min(k // 3, -k % 5) ^ (n << 29)
            x = (
                np.sin(x) * 3.1 + np.sqrt(abs(x)) / (k % 3) % 2.5
                if k % 3
                else np.maximum(-x, np.log(x + 1)) + 1
            )
            x = 0.1 * k % 1 if x != x else x
        return x, k

    a = np.float32([0.3, -7, np.inf, 3e38, 0])
    alone = mix.reference(a, shape=5)
    monkeypatch.setattr(interpreter, "_PATIENCE", 10**9)
    assert_same(alone, mix.reference(a, shape=5))


def test_the_first_thread_to_fail_is_reported_even_if_it_fails_last():
    @gk.kernel
    def late(a, slow):
        total = 0.0
        for k in range(400 if thread.x == slow else 1):
            total += k
        return total + a[thread.x if thread.x < slow else -thread.x - 10**6]

    with pytest.raises(IndexError, match="-1040000") as caught:
        late.reference(quarters(70_001), 40_000, shape=70_001)
    assert caught.value.thread == (40_000,)


@pytest.mark.parametrize("stride", [0, 2])
def test_endless_loop_over_a_million_threads(stride):
    @gk.kernel(max_iterations=1 << 24 if stride == 0 else 1 << 20)
    def endless(stride):
        k, total = int(thread.y >= 300), 0.0
        while k != 0:
            total += 1.0
            k += stride
        return total

    with pytest.raises(gk.LoopLimitError) as caught:
        endless.reference(stride, shape=(1000, 1000))
    assert (caught.value.thread, caught.value.lineno) == ((300, 0), line_of(endless, "while"))


def test_max_iterations_holds_a_range_only_if_data_sets_its_length():
    @gk.kernel(max_iterations=10)
    def count(n, q):
        total = 0
        for _ in range(n):
            for _ in range(q[0]):
                total += 1
        return total

    assert_same(count.reference(50, [10], shape=1), [500])
    with pytest.raises(gk.LoopLimitError):
        count.reference(1, [11], shape=1)


def test_memory_is_bounded_with_large_local_lists():
    @gk.kernel
    def hoard():
        items = [0.0] * 1024
        items[thread.x % 1024] = 1.0
        return items[5]

    tracemalloc.start()
    result = hoard.reference(shape=60_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_same(result, np.arange(60_000) % 1024 == 5)
    assert peak < 100e6  # a list for every thread would take 245 MB


def test_reference_and_debug_need_no_gl():
    script = (
        "import sys; sys.modules['moderngl'] = sys.modules['glcontext'] = None\n"
        "import glkernel as gk\n"
        "k = gk.from_source('from glkernel import thread\\ndef k(): return thread.x * 2')\n"
        "print(k.reference(shape=3), k.debug(shape=3, at=2))"
    )
    assert run_python("-c", script).stdout.strip() == "[0 2 4] 4"
