"""Programs at the edge of what the optimiser's reasoning covers."""

import math

import numpy as np
from support.oracle import assert_like_python

import glkernel as gk
from glkernel import thread


def test_bounds_stay_small_through_repeated_squaring(device):
    @gk.kernel
    def power(base, exponent):
        result = 1
        for _ in range(24):
            if exponent & 1:
                result *= base
            exponent >>= 1
            base *= base
        return (result + thread.x) // 3

    for base in (1, -1, 0):
        assert_like_python(power, base, 5, shape=7)
    if device.integers == "int":
        assert power(3, 5, shape=7).tolist() == [(3**5 + x) // 3 for x in range(7)]


def test_a_short_range_may_span_more_than_the_integers_do(device):
    reach = 2_000_000_000 if device.integers == "int" else 16_000_000

    @gk.kernel
    def total(middle):
        result = 0
        for i in range(-reach, reach, reach // 2):
            result += i // 1000
        for i in range(middle + reach, middle - reach, -(reach // 2)):
            result += i % 1000
        return result

    assert_like_python(total, 3, shape=3)


def test_an_int_made_from_a_small_negative_float_is_positive_zero(device):
    @gk.kernel
    def angles(a):
        x = a[thread.x]
        return [math.copysign(1.0, int(x)), math.copysign(1.0, round(x)), math.copysign(1.0, math.ceil(x))]

    assert_like_python(angles, np.float32([-0.25, -0.0, 0.25, -1.5, 1.5]), shape=5)
