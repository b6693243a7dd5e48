"""Where Python's result fits in an int, no step on the way to it may wrap or round."""

import itertools
import math

import numpy as np
import pytest
from support.oracle import assert_like_python, assert_same, in_python

import glkernel as gk
from glkernel import thread


def extremes(device):
    low, high = (-(2**31), 2**31 - 1) if device.integers == "int" else (-(2**24), 2**24)
    return [low, low + 1, low // 15 * 14, -7, -1, 0, 1, 2, 1000, high // 15 * 14, high - 1, high]


def ranges(device, longest=None, steps=None):
    values = extremes(device)
    triples = itertools.product(values, values, steps or filter(None, values))
    return np.int32([row for row in triples if len(range(*row)) <= (longest or values[-1])])


@gk.kernel
def length(a):
    start, stop, step = a[thread.x]
    return len(range(start, stop, step))


def test_the_length_of_a_range(any_device):
    rows = ranges(any_device)
    assert_like_python(length, rows, shape=len(rows))


@pytest.mark.parametrize("step", [1, -1, 1000, -7])
def test_the_length_of_a_range_with_a_constant_step(device, step):
    @gk.kernel
    def lengths(a):
        return len(range(a[thread.x, 0], a[thread.x, 1], step))

    rows = ranges(device, steps=[step])
    assert_like_python(lengths, rows, shape=len(rows))


@pytest.mark.parametrize("step", [1, -1])
def test_a_length_that_does_not_fit_raises(device, step):
    values = extremes(device)[::step]
    with pytest.raises(OverflowError):
        length(np.int32([[values[0], values[-1], step]]), shape=1)


def test_membership_of_a_range(any_device):
    @gk.kernel
    def member(a, values):
        start, stop, step = a[thread.y]
        value = int(values[thread.x])  # Python would search the whole range for a numpy int.
        return value in range(start, stop, step), value in range(-7, stop, 3)

    rows, values = ranges(any_device)[::5], np.int32(extremes(any_device))
    assert_like_python(member, rows, values, shape=(len(rows), len(values)))


def test_going_through_a_range(device):
    @gk.kernel
    def walk(a):
        start, stop, step = a[thread.x]
        numbers, plain, last, first, count = range(start, stop, step), 0, 0, 0, 0
        for number in numbers:
            plain = number
        for position, number in enumerate(numbers, 1):
            count, last = position, number
        for number in reversed(numbers):
            first = number
        return plain, last, first, count, numbers[-1] if count else 0

    rows = ranges(device, longest=9)
    if device.integers == "float":  # There, a distance beyond 2**24 raises.
        rows = rows[abs(rows[:, 1] - rows[:, 0]) <= 2**24]
    assert_like_python(walk, rows, shape=len(rows))


def test_counting_down_to_the_least_int(device):
    @gk.kernel
    def down(a):
        start, stop = a[thread.x, :2]
        return next((i for i in reversed(range(start, stop))), 5), sum(
            1 for _ in reversed(range(start, stop))
        )

    rows = ranges(device, longest=9, steps=[1])
    assert_like_python(down, rows, shape=len(rows))


def test_slices_with_far_bounds(device):
    @gk.kernel
    def cut(a, bounds):
        start, stop = bounds[thread.y], bounds[thread.x]
        return sum(a[start:stop]), sum(a[start:stop:-3]), len(a[start:stop:1000])

    bounds = np.int32(extremes(device))
    assert_like_python(cut, np.arange(13, dtype=np.int32), bounds, shape=(len(bounds),) * 2)


def test_float_functions_of_two_ints(any_device):
    @gk.kernel
    def pairs(a):
        x, y = a[thread.y], a[thread.x]
        remainders = [
            math.fmod(x, y or 3),
            math.remainder(x, y or 3),
            math.fmod(x, 2),
            math.remainder(7, y or 3),
        ]
        close = [math.isclose(x, y), math.isclose(x, y, rel_tol=0.01), np.isclose(x, y)]
        return remainders, math.dist((x,), (y,)), close

    a = np.int32(extremes(any_device))
    remainders, distances, close = pairs(a, shape=(len(a),) * 2)
    expected = in_python(pairs, a, shape=(len(a),) * 2)
    assert_same((remainders, close), (np.float32(expected[0]), expected[2]))
    np.testing.assert_allclose(distances, expected[1], rtol=3e-7)


def test_the_remainder_of_ints_by_zero_is_nan(device):
    kernel = gk.kernel(lambda x, y: [math.fmod(x, y), math.remainder(x, y)])
    assert np.isnan(kernel(7, 0, shape=1)).all()


def test_functions_of_ints(device):
    @gk.kernel
    def functions(a):
        x, y = a[thread.y], a[thread.x] or 3
        return pow(x, 5, y), math.gcd(x, y, 6), math.isqrt(max(x, 0)), np.reciprocal(y), round(x // 2, -3)

    a = np.int32(extremes(device))
    assert_same(functions(a, shape=(len(a),) * 2), in_python(functions, a.tolist(), shape=(len(a),) * 2))


def test_rounding_to_more_digits_than_a_float_has(device):
    kernel = gk.kernel(lambda a, digits: round(float(a[thread.x]), int(digits[thread.y])))
    a, digits = np.float32([0, 1.5, -3e38, np.inf]), np.int32([-300, -39, 39, 300])
    assert_same(kernel(a, digits, shape=(4, 4)), in_python(kernel, a, digits, shape=(4, 4)))
