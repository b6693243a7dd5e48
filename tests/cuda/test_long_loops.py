"""Ordinary kernels with loops beyond Mesa 22's budget of 65,535 iterations, on any driver."""

import copyreg
import inspect

import numpy as np
import pytest
from fuzz.generator import generate

import glkernel as gk
from glkernel import thread
from glkernel._common.errors import KernelIndexError
from glkernel._compiler.passes.resumable import FINISHED, slice_loops
from glkernel._ir.verify import verify
from glkernel._launch import long_loops
from glkernel._reference import interpret


@gk.kernel
def checksum(n):
    total = 0
    for i in range(n):
        total = (total + i + thread.x) % 1009
    return total


def test_five_million_iterations(default_device):
    n = 5_000_000
    assert checksum(n, shape=3).tolist() == [(n * (n - 1) // 2 + n * x) % 1009 for x in range(3)]


def count_down(n):
    steps = 0
    while n > 0:
        n -= 1
        steps += 1
    return steps


@gk.kernel
def nested(lengths):
    total, seen = 0, [0.0] * 3
    for lap in range(6, 0, -2):
        if thread.x % 2:
            total += count_down(lengths[thread.y, thread.x])
        else:
            for i in range(lengths[thread.y, thread.x]):
                if i % 2:
                    continue
                total -= 1
        seen[lap % 3] = total / 4
    return total, total < 0, seen[0] + seen[1]


def test_nested_loops_of_different_lengths_in_helpers(device):
    lengths = np.random.default_rng(0).integers(0, 100, (5, 7))
    lengths[1:4, 2:] += 30_000
    lap = np.where(np.arange(7) % 2, lengths, -((lengths + 1) // 2))
    total, negative, seen = nested(lengths, shape=lengths.shape)
    np.testing.assert_array_equal(total, 3 * lap)
    np.testing.assert_array_equal(negative, lap < 0)
    np.testing.assert_array_equal(seen, 3 * lap / 4)


def test_large_ints_survive_a_pause(default_device):
    @gk.kernel
    def scramble(n):
        x = thread.x
        for _ in range(n):
            x = x * 1664525 + 1013904223
        return [x, -x]

    x = 1
    for _ in range(300_000):
        x = (x * 1664525 + 1013904223 + 2**31) % 2**32 - 2**31
    assert scramble(300_000, shape=2)[1].tolist() == [x, -x]


@pytest.mark.parametrize("with_dask", [False, True])
def test_a_late_fault_names_its_thread(default_device, monkeypatch, with_dask):
    if with_dask:
        from tblib.pickling_support import pickle_exception

        monkeypatch.setitem(copyreg.dispatch_table, KernelIndexError, pickle_exception)

    @gk.kernel
    def walk(a, lengths):
        total = 0.0
        for i in range(lengths[thread.y, thread.x]):
            total += a[i // 100_000]
        return total

    lengths = np.full((3, 11), 290_000)
    lengths[2, 5] = 310_000
    with pytest.raises(IndexError, match=r"index 3 is out of bounds(.|\n)*thread \(2, 5\)") as caught:
        walk(np.ones(3), lengths, shape=lengths.shape)
    assert caught.value.thread == (2, 5)


def test_max_iterations_is_exact(default_device):
    def count(lengths):
        steps = 0
        for _ in range(lengths[0]):
            steps += 1
        return steps

    limited = gk.kernel(count, max_iterations=300_000)
    assert limited(np.array([300_000]), shape=1) == 300_000
    with pytest.raises(gk.LoopLimitError, match="300000 iterations"):
        limited(np.array([300_001]), shape=1)


@pytest.mark.parametrize("endless", [slice(None), slice(999_995, 999_996)], ids=["all", "one"])
def test_endless_threads_among_a_million(default_device, endless):
    @gk.kernel(max_iterations=1 << 20)
    def climb(a):
        x = a[thread.x]
        while x > 0:
            x += 1.0
        return x

    a = np.zeros(10**6, np.float32)
    a[endless] = 1
    with pytest.raises(gk.LoopLimitError, match="1048576 iterations") as caught:
        climb(a, shape=a.size)
    assert a[caught.value.thread] == 1


def test_resuming_works_on_a_driver_that_needs_none(any_device):
    launcher, _, _ = checksum._prepare((0,), {}, 19)
    device = any_device._runtime
    with device.hold():
        (result,) = long_loops.Resumable(launcher.kernel, device).run(device, [], [20_011], (19,))
    np.testing.assert_array_equal(result.numpy(), (20_011 * 10_005 + 20_011 * np.arange(19)) % 1009)


def test_random_kernels_give_the_same_results_when_paused_at_every_other_iteration():
    paused = 0
    for seed in range(150):
        case = generate(seed)
        kernel, (shape, data) = gk.from_source(case.source, max_iterations=1000), case.calls[0]
        offered = case.arguments(shape, data)
        values = tuple(offered[name] for name in inspect.signature(kernel.__wrapped__).parameters)
        launcher, given, _ = kernel._prepare(values, {}, shape)
        try:
            expected = interpret(launcher.kernel, given.arrays, given.scalars, shape)
        except gk.KernelError:
            continue
        sliced = slice_loops(launcher.kernel, (-(2**31), 2**31 - 1))
        verify(sliced.advance)
        chosen = np.indices(shape or (1,), np.int32).reshape(len(shape) or 1, -1)[:, :40]
        state, slices = np.zeros((len(sliced.advance.results), chosen.shape[1]), np.float32), 0
        while (state[0] != FINISHED).any():
            arrays, scalars = [*given.arrays, chosen, state], [*given.scalars, *shape, 2]
            state, slices = np.stack(interpret(sliced.advance, arrays, scalars, state.shape[1:])), slices + 1
        paused += slices > 1
        for result, answer in zip(expected, sliced.answers, strict=True):
            got = [[65536.0, 1.0][-len(rows) :] @ state[rows].astype(float) for rows in answer]
            np.testing.assert_array_equal(
                np.transpose(got), result.reshape(-1, len(answer))[:40], case.source
            )
    assert paused > 30
