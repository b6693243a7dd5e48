"""Long launches are drawn in slices, and open-ended loops with an allowance."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import glkernel as gk
from glkernel import thread
from glkernel._runtime import pacing
from glkernel._runtime.executor import texels_in


@gk.kernel
def gather(a, where):
    return a[where[thread.index]]


@gk.kernel(max_iterations=10_000)
def count_down(start):
    left, count = start[thread.index], 0.0
    while left != 0:
        left -= 1
        count += 1
    return count


@gk.kernel(max_iterations=10_000)
def count_down_then_read(start, a):
    left, count = start[thread.index], 0
    while left != 0:
        left -= 1
        count += 1
    return a[count]


def spy_on_draws(device, monkeypatch):
    """The (rect, allowance) of each draw from now on."""
    seen, draw = [], device._runtime.executor.draw
    monkeypatch.setattr(
        device._runtime.executor, "draw", lambda one: seen.append((one.rect, one.control[0])) or draw(one)
    )
    return seen


def slow_down(device, monkeypatch, work_per_slice):
    for name in ("peak", "_guess"):
        monkeypatch.setattr(device._runtime.pacer, name, work_per_slice / pacing.SLICE_SECONDS)
    monkeypatch.setattr(device._runtime.pacer, "_learn", lambda *_: None)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.integers(1, 40), st.integers(1, 40), st.lists(st.integers(0, 400), min_size=1), st.data())
def test_slices_cover_a_texture_once(width, height, areas, data):
    texels = data.draw(st.integers(0, width * height))
    wanted = np.arange(width * height).reshape(height, width) < texels
    covered, x, y, count = np.zeros((height, width), int), 0, 0, 0
    while y < height:
        rect, (y, x) = pacing._slice(x, y, width, height, areas[count % len(areas)])
        part = np.s_[rect[1] : rect[1] + rect[3], rect[0] : rect[0] + rect[2]]
        assert covered[part].shape == rect[:1:-1]
        assert texels_in(rect, width, texels) == wanted[part].sum()
        covered[part] += 1
        count += 1
    assert (covered == 1).all()


def test_a_sliced_launch_is_right_and_finds_its_fault(any_device, monkeypatch):
    table = np.random.default_rng(0).random(50, np.float32)
    where = np.random.default_rng(1).integers(0, 50, 10_007)
    slow_down(any_device, monkeypatch, 20_000)
    draws = spy_on_draws(any_device, monkeypatch)
    assert_array_equal(gather(table, where, shape=10_007), table[where])
    assert len(draws) > 2
    where[[9001, 10_006]] = 50
    with pytest.raises(IndexError, match=r"thread \(9001,\)"):
        gather(table, where, shape=10_007)


def test_a_few_long_threads_get_a_larger_allowance(any_device):
    start = np.random.default_rng(2).integers(0, 20, (37, 211)).astype(np.float32)
    start[[0, 20, 36], [5, 100, 210]] = 600, 9000, 4097
    assert_array_equal(count_down(start, shape=start.shape), start)


def test_the_allowance_that_was_enough_is_remembered(default_device, monkeypatch):
    start = np.full((16, 64), 3000.0)
    count_down(start, shape=start.shape)
    draws = spy_on_draws(default_device, monkeypatch)
    assert_array_equal(count_down(start, shape=start.shape), start)
    assert len(draws) == 1


@pytest.mark.parametrize("endless", [np.s_[:, :], np.s_[700:, 3::5], np.s_[1020, 1030]])
def test_endless_threads_are_found_with_little_work(default_device, monkeypatch, endless):
    start = np.ones((1021, 1031), np.float32)
    start[endless] = -1
    slow_down(default_device, monkeypatch, 3e8)
    draws = spy_on_draws(default_device, monkeypatch)
    with pytest.raises(gk.LoopLimitError) as caught:
        count_down(start, shape=start.shape)
    assert start[caught.value.thread] == -1
    at_the_limit = sum(rect[2] * rect[3] for rect, allowance in draws if allowance == 10_000)
    assert 0 < at_the_limit < start.size / 4 / 10


def test_an_endless_kernel_over_a_million_threads_ends_at_the_default_limit(default_device):
    @gk.kernel
    def endless(a):
        x = a[thread.x]
        while x >= 0:
            x = 0.5 * x + 1
        return x

    with pytest.raises(gk.LoopLimitError, match="while x >= 0"):
        endless(np.ones(1_000_000), shape=1_000_000)


def test_a_fault_is_told_from_a_spent_allowance(device):
    start = np.full(301, 2000.0)
    start[250] = 5000
    with pytest.raises(IndexError, match=r"(?s)5000.*thread \(250,\)"):
        count_down_then_read(start, np.arange(4000.0), shape=301)


def test_a_long_loop_finishes_in_a_later_pass_and_in_a_pipeline(device):
    @gk.kernel
    def both(a, n):
        total = a[thread.x]
        for _ in range(n):
            total += 1
        return a[thread.x] > 0, total

    run = gk.pipeline(lambda a, n: both.launch(a, n, shape=a.shape))
    for n in (10, 70_000):
        assert_array_equal(run([0.0, 1.0], n), [[False, True], [n, n + 1]])


def test_ctrl_c_between_slices_leaves_the_device_usable(default_device, monkeypatch):
    where = gk.asarray(np.arange(10_007) % 50)
    draws = []
    draw = default_device._runtime.executor.draw

    def interrupted(one):
        draws.append(one)
        if len(draws) == 3:
            raise KeyboardInterrupt
        return draw(one)

    with monkeypatch.context() as patch:
        slow_down(default_device, patch, 5000)
        patch.setattr(default_device._runtime.executor, "draw", interrupted)
        with pytest.raises(KeyboardInterrupt):
            gather(np.arange(50.0), where, shape=10_007)
    assert_array_equal(gather(np.arange(50.0), where, shape=10_007), where)
