"""A loop is never cut short.

Mesa 22 gives a shader 65,535 iterations in all, shared by nested loops, by loops in a row, by untaken
branches and by neighbouring pixels, even discarded ones. Then it just stops looping.
"""

import pytest
from support.oracle import assert_same

import glkernel as gk
from glkernel import thread


def churn(x, turns):
    """No optimiser can skip to the end of this."""
    for _ in range(turns):
        x = x + 3.0 if x < 1000.0 else x - 1000.0
    return x


@pytest.mark.parametrize("checks", [True, False])
def test_one_loop_past_the_budget(device, checks):
    @gk.kernel(checks=checks)
    def count(limits):
        k = 0
        while k < limits[thread.x]:
            k += 1
        return k

    for limits in ([65_533, 1, 65_534], [65_535, 65_536, 0], [5, 200_003, 70_000]):
        assert_same(count(limits, shape=3), limits)


def test_nested_loops_past_the_budget(device):
    @gk.kernel
    def nested(outer, inner):
        x = float(thread.x)
        for _ in range(outer):
            x = churn(x, inner)
        return x

    assert_same(nested(311, 1013, shape=3), [churn(x, 311 * 1013) for x in range(3)])


def test_loops_in_a_row_and_in_both_branches(device):
    @gk.kernel
    def twice(turns):
        x = churn(float(thread.x), turns)
        return churn(x, turns + 1) if thread.x % 2 else churn(x + 1.0, turns + 2)

    expected = [churn(churn(x, 30_011) + (x + 1) % 2, 30_013 - x % 2) for x in range(5)]
    assert_same(twice(30_011, shape=5), expected)


def test_neighbours_that_are_slow_at_different_times(device):
    @gk.kernel
    def take_turns(turns):
        x = 0.0
        for phase in range(thread.shape[0]):
            x = churn(x, turns if phase == thread.x else 1)
        return x

    assert_same(take_turns(9_001, shape=13), [churn(0, 9_001 + 12)] * 13)


@pytest.mark.parametrize("threads", [1, 5, 9])
def test_padding_threads_spend_nothing(any_device, threads):
    """A thread past the end would never leave the first loop."""

    @gk.kernel
    def live_only(n):
        k = thread.x
        while k != n - 1:
            k += 1
        return churn(float(k), 1000)

    assert_same(live_only(threads, shape=threads), [churn(threads - 1, 1000)] * threads)
