"""Programs at the edge of what the optimiser's reasoning covers."""

import math
import re

import numpy as np
import pytest
from support.oracle import assert_like_python, assert_same

import glkernel as gk
from glkernel import thread
from glkernel._common.files import GLSL

PLAIN = r"(-?[\d.]+(e-?\d+)?|[\w.]+|vec\d\([-\d.e, ]+\))"
BRANCHING = re.compile(rf"\?(?! {PLAIN} : {PLAIN}[,;)])")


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


def test_literal_factors_keep_their_place_in_a_product(device):
    @gk.kernel
    def products(a, b):
        x, y = a[thread.x], b[thread.x]
        return [x * y * 1e30, x * 1e20 * 1e20, -(x * 1e20) * 1e-20, (x * y if y > 0 else x * x) * -1e30]

    x, y, big, small = np.float32([0, 1e20, 1e-25]), np.float32([1, 1e-20, 3]), *np.float32([1e20, 1e-20])
    with np.errstate(over="ignore"):
        scaled = x * y * np.float32(1e30)
        expected = np.stack([scaled, x * big * big, -(x * big) * small, -scaled], axis=1)
    np.testing.assert_allclose(products(x, y, shape=3), expected, rtol=1e-6)


def test_choices_in_a_loop_do_not_become_branches(any_device):
    """With these as branches, SwiftShader never finishes compiling."""

    @gk.kernel
    def has_factor(n):
        i = 2
        while i * i <= thread.x:
            if thread.x % (i if n > 0 else -i) == 0:
                return True
            i += 1
        return False

    assert_like_python(has_factor, 1, shape=101)
    assert not BRANCHING.search(has_factor.explain(1, shape=101).shaders[0].partition("for (")[2])


def test_the_shader_library_chooses_only_between_names_and_literals():
    lines = [line for path in GLSL.glob("*.glsl") for line in path.read_text().splitlines()]
    assert any("?" in line for line in lines)
    assert not [line for line in lines if BRANCHING.search(line.partition("//")[0])]


@pytest.mark.parametrize("trips", [33, 64])
def test_a_loop_that_the_driver_unrolls_rounds_at_every_step(device, trips):
    @gk.kernel
    def drift(a):
        total = a[thread.x]
        for _ in range(trips):
            total -= 2.5
        return total + 3.0

    a = total = np.float32([1e8, 3e8, 0.1, 7, 1e-20])
    for _ in range(trips):
        total = total - np.float32(2.5)
    assert_same(drift(a, shape=5), total + np.float32(3))


@pytest.mark.parametrize("limit", [5, 70_001])
def test_a_while_loop_may_take_exactly_max_iterations(default_device, limit):
    @gk.kernel(max_iterations=limit)
    def count(n):
        i = 0
        while i < n:
            i += 1
        return i

    for run in (count, count.reference):
        assert run(limit, shape=2).tolist() == [limit] * 2
        with pytest.raises(gk.LoopLimitError):
            run(limit + 1, shape=2)


def test_an_inverse_square_whose_square_is_subnormal(any_device):
    @gk.kernel
    def inverse_square(a):
        return a[thread.x] ** -2

    a = np.float32([8e-20, -6e-20, 1e-19, 10, -3])
    expected = (a.astype(float) ** -2).astype(np.float32)
    np.testing.assert_array_max_ulp(inverse_square(a, shape=len(a)), expected, 8)


def test_a_kernel_too_large_for_any_driver_is_refused_before_one_sees_it(default_device):
    lines = "".join(f"    x = (x + {n}.5) ** x\n" for n in range(1000))
    towers = gk.from_source(
        f"from glkernel import thread\ndef towers(a):\n    x = a[thread.x]\n{lines}    return x"
    )
    with pytest.raises(gk.LimitError, match=r"towers comes to about \d+ instructions.*split the kernel"):
        towers(np.ones(7), shape=7)
    assert gk.asarray([3.0]).numpy() == 3


def test_unrolling_never_takes_a_kernel_over_the_limit_on_size(default_device):
    @gk.kernel
    def powers(a, index):
        table = [0.0] * 997
        for i in range(997):
            table[i] = a[thread.x] ** (i / 1024)
        return table[index[thread.x]]

    a, index = np.float32([0.5, 2, 7]), np.int32([996, 0, 401])
    np.testing.assert_allclose(powers(a, index, shape=3), np.float64(a) ** (index / 1024), rtol=1e-6)
