"""Branches and loops mean what they mean in Python, also where neighbouring threads disagree."""

import numpy as np
import pytest
from support.oracle import assert_like_python, assert_same, integers, quarters

import glkernel as gk
from glkernel import thread


@gk.kernel
def walk_range(bounds):
    start, stop, step = bounds[thread.x]
    count, total, last = 0, 0, -99
    for k in range(start, stop, step):
        count += 1
        total = total * 3 % 1009 + k
        last = k
    return count, total, last


def test_range_with_any_start_stop_and_step(any_device):
    bounds = np.int32([(a, b, c) for a in (-7, 0, 3, 11) for b in (-8, 0, 3, 12) for c in (-5, -1, 1, 2, 30)])
    assert_like_python(walk_range, bounds, shape=len(bounds))


def test_range_that_ends_at_the_largest_int(device):
    top = 2**31 - 1 if device.integers == "int" else 2**24

    @gk.kernel
    def count(bounds):
        steps = 0
        for _ in range(bounds[thread.x, 0], bounds[thread.x, 1], bounds[thread.x, 2]):
            steps += 1
        return steps

    bounds = np.int32([(top - 5, top, 3), (top - 1, top, 1), (5 - top, -top, -3), (-top, top, top)])
    assert_like_python(count, bounds, shape=4)


def test_loop_variable_outlives_its_loop_and_cannot_steer_it(any_device):
    @gk.kernel
    def meddle(n):
        total, k = 0, -1
        for k in range(n):
            total += k
            k += 10
            n -= 1
        return [total, k, n]

    for n in (0, 1, 6):
        assert_like_python(meddle, n, shape=3)


def test_break_continue_and_else(any_device):
    @gk.kernel
    def search(rows):
        skipped = 0
        for k in range(rows.shape[1]):
            if rows[thread.x, k] % 3 == 0:
                skipped += 1
                continue
            if rows[thread.x, k] > 15:
                found = k
                break
        else:
            found = -1
        n = thread.x
        while n > 3:
            n -= 3
            if n == 5:
                break
        else:
            n += 100
        return [found, skipped, n]

    assert_like_python(search, integers(23, 7), shape=23)


def test_break_in_the_else_of_an_inner_loop_leaves_the_outer_one(any_device):
    @gk.kernel
    def next_prime():
        n = thread.x + 2
        while True:
            for d in range(2, n):
                if n % d == 0:
                    break
            else:
                break
            n += 1
        return n

    assert_like_python(next_prime, shape=31)


def test_return_from_inside_nested_loops(any_device):
    @gk.kernel
    def locate(grid):
        for y in range(grid.shape[0]):
            for x in range(grid.shape[1]):
                if grid[y, x] == thread.x - 20:
                    return y, x, True
        return -1, -1, False

    assert_like_python(locate, integers(5, 7), shape=41)


def test_threads_of_one_texel_loop_for_different_times(any_device):
    @gk.kernel
    def collatz():
        n, steps = thread.x + 1, 0.0
        while n != 1:
            n = 3 * n + 1 if n & 1 else n // 2
            steps += 1
        return steps

    assert_like_python(collatz, shape=101)


def test_continue_still_takes_the_step(any_device):
    @gk.kernel
    def sum_without_two(n):
        total = 0
        for k in range(n):
            if k == 2:
                continue
            total += k
        return total

    assert_same(sum_without_two(10, shape=1), [43])


def test_while_loop_is_not_cut_short(any_device):
    @gk.kernel
    def count_to(n):
        k = 0
        while k < n:
            k += 1
        return k

    assert_same(count_to(5000, shape=5), [5000] * 5)


def test_loops_over_rows_tuples_enumerate_and_zip(any_device):
    @gk.kernel
    def iterate(a, b, weights):
        plain = indexed = paired = fixed = 0.0
        for value in a[thread.x]:
            plain += value
        for k, value in enumerate(a[thread.x], 1):
            indexed += k * value
        for left, right, weight in zip(a[thread.x], b, weights, strict=False):
            paired += left * right - weight
        for dy, dx in ((0, 1), (-1, 2), (1, -1)):
            fixed += a[(thread.x + dy) % len(a), dx]
        for value in reversed(b):
            fixed = fixed * 0.5 + value
        return [plain, indexed, paired, fixed]

    assert_like_python(iterate, quarters(7, 5), quarters(4, seed=1), (1.0, 2.5, -3.0), shape=7)


def test_conditions(any_device):
    @gk.kernel
    def conditions(a, q):
        x, k = a[thread.x], q[thread.x]
        return [
            -2 < x <= 3 != k,
            not x,
            bool(k),
            (k or 7) > 0,
            (x and k) < 0,
            x > 0 if k % 2 else k > 0,
            (half := k // 2) > 1 and half < 6,
            k in (1, 2, -3),
            (x > 0) == (k > 0),
        ]

    a, q = quarters(47), integers(47, low=-6, high=14, seed=1)
    a[::5] = 0
    assert_like_python(conditions, a, q, shape=47)


def test_a_variable_given_an_int_and_a_float_is_a_float(any_device):
    @gk.kernel
    def mixed(a):
        total = 0
        for k in range(thread.x):
            total += a[k]
        best = 3
        if thread.x % 2:
            best = 0.75
        return total, best / 2

    assert_like_python(mixed, quarters(9), shape=9)
    assert [part.dtype for part in mixed(quarters(9), shape=9)] == [np.float32, np.float32]


@pytest.mark.parametrize("form", ["elif", "return"])
def test_hundreds_of_branches_in_a_row(any_device, form):
    """Mesa gives wrong results past about 80 nested branches, and browsers refuse 130."""
    if form == "elif":
        arms = "".join(f"    elif k == {n}:\n        r = {n * n % 97}.5\n" for n in range(1, 200))
        body = f"    if k == 0:\n        r = 0.5\n{arms}    else:\n        r = -1.0\n    return r"
    else:
        body = (
            "".join(f"    if k == {n}:\n        return {n * n % 97}.5\n" for n in range(200))
            + "    return -1.0"
        )
    chain = gk.from_source(f"from glkernel import thread\ndef chain():\n    k = thread.x\n{body}")
    assert_like_python(chain, shape=211)


def test_branches_nested_ninety_deep(device):
    """That many crash Mesa 25."""
    body = "".join(f"{' ' * (n + 1)}r += 1.0\n{' ' * (n + 1)}if a[thread.x] > {n}:\n" for n in range(90))
    nest = gk.from_source(
        f"from glkernel import thread\ndef nest(a):\n r = 0.0\n{body}{' ' * 91}r = -r\n return r"
    )
    assert_like_python(nest, np.arange(97, dtype=np.float32), shape=97)


@pytest.mark.parametrize(
    "loop",
    [
        "for k in range(n - 1, -1, -1):",
        "for k in range(n - 5, 5, 2):",
        "k = n\n    while k > 0:\n        k -= 1",
    ],
    ids=["down", "up", "while"],
)
def test_loop_from_an_argument_to_a_literal_bound(device, loop):
    """Mesa 25 drops such a loop's `break`, if the launch has no padding to test for as well."""
    body = f"total = 0.0\n    {loop}\n        total += a[thread.y, k] * a[k, thread.x]\n    return total"
    kernel, a = gk.from_source(f"def product(a, n):\n    {body}"), quarters(128, 128)
    taken = slice(0, 5, 2 if "5, 2" in loop else 1)
    assert_same(kernel(a, 5, shape=a.shape), a[:, taken] @ a[taken])


def test_a_long_shared_loop_finishes_where_the_first_lane_does_not_run_it(device):
    """The inner loops outlast a first draw's allowance of iterations, and are alike in every thread."""

    @gk.kernel
    def after_leaving(lengths):
        k, total = 0, 0.0
        while True:
            j = 0.0
            while j < lengths[k]:
                j += 1.0
            total += j
            k += 1
            if k > 3 * thread.x:
                return total

    @gk.kernel
    def without_entering(lengths):
        total = 0.0
        if thread.x > 0:
            for k in range(len(lengths)):
                j = 0.0
                while j < lengths[k]:
                    j += 1.0
                total += j
        return total

    lengths = np.float32([1, 5000, *[1] * 10])
    for kernel in (after_leaving, without_entering):
        assert_like_python(kernel, lengths, shape=4)


@gk.kernel
def toggles(trips, start):
    """A driver may take a variable that is subtracted from a constant for a counter."""
    n = trips[thread.x]
    k, y, z, fixed = 0, 0.0, start, 1
    for _ in range(n):
        k = 1 - k
        y = 1.0 - y
        z = 2.5 - z
    for _ in range(37):
        fixed = 3 - fixed
    return k, y, z, fixed + k


def test_a_variable_that_toggles_in_a_loop(any_device):
    assert_like_python(toggles, integers(211, low=0, high=40), 0.75, shape=211)
