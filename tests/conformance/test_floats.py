"""Floats keep all their bits, infinities and NaN, whatever a driver would rather do."""

import math

import numpy as np
import pytest
from support.oracle import assert_same

import glkernel as gk
from glkernel import thread

NAN, INF = np.nan, np.inf
SPECIAL = np.float32([NAN, INF, -INF, 0.0, 1.0, -1.0, 0.5, 2.5, -3.0, 2.0**127, 2.0**-100])


def test_copy_changes_no_bit(any_device):
    """With RGBA8 only, floats just below a power of two are the ones that packing gets wrong."""

    @gk.kernel
    def copy(a):
        return a[thread.x]

    powers = np.float32(2) ** np.arange(-125, 128, dtype=np.float32)
    drawn = np.random.default_rng(0).integers(0, 2**32, 20011, np.uint32).view(np.float32)
    drawn = drawn[np.abs(drawn) >= 2.0**-126]
    a = np.concatenate([powers, np.nextafter(powers, np.float32(0)), -powers, drawn, SPECIAL])
    a[-2:] = np.finfo(np.float32).max, 1.2345678
    assert_same(copy(a, shape=len(a)), a)


def test_nothing_is_computed_in_half_precision(any_device):
    """Mesa lowers whatever touches gl_FragCoord, gl_FragColor or a sampler to 16 bits if it may."""

    def fetch(row, k):
        return row[k]

    @gk.kernel
    def variety(a, scale):
        x = fetch(a[thread.y], thread.x)
        return x, x + thread.x, -x if thread.x & 1 else abs(x) * scale, max(x, 0.3), thread.x + 0.5

    a = np.random.default_rng(0).normal(size=(17, 8209)).astype(np.float32)
    column = np.arange(8209, dtype=np.float32) + np.zeros_like(a)
    expected = (
        a,
        a + column,
        np.where(column % 2, -a, abs(a) * 2),
        np.maximum(a, np.float32(0.3)),
        column + 0.5,
    )
    assert_same(variety(a, 2.0, shape=a.shape), expected)


def test_arithmetic_on_special_values(any_device):
    @gk.kernel
    def arithmetic(a):
        x, y = a[thread.y], a[thread.x]
        return [
            x + y,
            x - y,
            x * y,
            x * 0.0,
            x - x,
            x / 0.0,
            0.0 * y + x,
            np.minimum(x, y),
            np.maximum(x, y),
            np.clip(x, -1.0, 2.0),
        ]

    x, y = np.broadcast_arrays(SPECIAL[:, None], SPECIAL)
    with np.errstate(all="ignore"):
        expected = [x + y, x - y, x * y, x * 0, x - x, x / 0, 0 * y + x, np.minimum(x, y), np.maximum(x, y)]
    assert_same(arithmetic(SPECIAL, shape=x.shape), np.stack([*expected, np.clip(x, -1, 2)], -1))


def test_comparisons_with_nan(any_device):
    """Optimisers turn `not (x < 1)` into `x >= 1`, and a conditional into `min`."""

    @gk.kernel
    def compare(a):
        x, y = a[thread.y], a[thread.x]
        tests = [x < y, x <= y, x == y, x != y, not (x < 1.0), not (x >= y), x == x, bool(x)]
        tests2 = [math.isnan(x), math.isinf(x), math.isfinite(x), not (x < y or x > y)]
        picks = [min(x, y), max(x, y), x if x < y else y, 0.0 if x < 0.0 else x, 1.0 if not x > y else 2.0]
        return tests[thread.z % 8], tests2[thread.z % 4], picks[thread.z % 5]

    x, y = np.broadcast_arrays(SPECIAL[:, None], SPECIAL)
    tests = [x < y, x <= y, x == y, x != y, ~(x < 1), ~(x >= y), x == x, x != 0]
    kinds = [np.isnan(x), np.isinf(x), np.isfinite(x), ~((x < y) | (x > y))]
    picks = [
        np.where(y < x, y, x),
        np.where(y > x, y, x),
        np.where(x < y, x, y),
        np.where(x < 0, 0, x),
        1 + (x > y),
    ]
    assert_same(
        compare(SPECIAL, shape=(8, *x.shape)), (np.array(tests), np.array(kinds * 2), np.array(picks * 2)[:8])
    )


def test_constants_that_glsl_cannot_spell(any_device):
    """Drivers differ on dividing by a literal zero, and a browser reads the largest float as inf."""

    @gk.kernel
    def constants(x):
        return [1.0 / 0.0, -1 / 0, 0.0 / 0.0, math.inf, math.nan, 3.4028235e38, 1e39, 1.1754944e-38, x]

    for x in (NAN, -INF, 3.4028235e38):
        expected = np.float32([INF, -INF, NAN, INF, NAN, 3.4028235e38, INF, 1.1754944e-38, x])
        assert_same(constants(x, shape=1)[0], expected)


def test_rounding_is_not_optimised_away(any_device):
    @gk.kernel
    def absorb(a, big):
        x = a[thread.x]
        return [
            (x + 1e8) - 1e8,
            (x + big) - big,
            (x + 12582912.0) - 12582912.0,
            (1e8 - x) - 1e8,
            x + 1e8 + -1e8,
        ]

    a, big, magic = (
        np.float32([0.3, 1.5, 2.5, -3.7, 5.0, 13.0, 100.25]),
        np.float32(1e8),
        np.float32(12582912),
    )
    expected = [(a + big) - big, (a + big) - big, (a + magic) - magic, (big - a) - big, (a + big) - big]
    assert_same(absorb(a, 1e8, shape=7), np.transpose(expected))


def test_kahan_summation_survives(any_device):
    @gk.kernel
    def kahan(rows):
        total = error = 0.0
        for value in rows[thread.x]:
            corrected = value - error
            rough = total + corrected
            error = (rough - total) - corrected
            total = rough
        return total

    rows = np.random.default_rng(0).random((5, 1009), np.float32)
    rows[:, 0] = 2**24
    assert (abs(np.cumsum(rows, axis=1)[:, -1] - rows.sum(axis=1, dtype=float)) > 400).all()
    np.testing.assert_allclose(kahan(rows, shape=5), rows.sum(axis=1, dtype=float), rtol=0, atol=2)


def test_an_infinite_neighbour_does_not_leak(any_device):
    """It would with linear filtering, or if a lane were picked by multiplying with a mask."""

    @gk.kernel
    def gather(a, where):
        return a[where[thread.x]]

    a = np.where(np.arange(4099) % 3 == 0, np.arange(4099), np.resize([INF, NAN, -INF, INF], 4099))
    where = np.arange(0, 4099, 3)[::-1]
    assert_same(gather(a, where, shape=len(where)), where)


def test_functions_where_built_ins_go_wrong(any_device):
    @gk.kernel
    def awkward(a):
        return [
            a[0] ** a[1], a[2] ** a[3], a[4] ** a[4], math.tanh(a[5]), math.log(a[6]), math.log(a[4]),
            math.atan2(a[4], a[4]), math.exp(a[7]), math.log1p(a[8]), math.asinh(a[9]),
        ]  # fmt: skip

    (result,) = awkward(np.float32([-2, 3, 10, 2, 0, 50, -1, NAN, 1e-8, -1e4]), shape=1)
    assert_same(result[:8], [-8, 100, 1, 1, NAN, -INF, 0, NAN])
    np.testing.assert_array_max_ulp(result[8:], np.float32([math.log1p(1e-8), math.asinh(-1e4)]), 8)


@pytest.mark.parametrize(
    "expression",
    ["-x + x", "y * x + y * y", "np.maximum(x, x - y)", "np.minimum(x + y, y)", "np.maximum(x, x) - x"],
)
def test_algebra_that_holds_only_for_finite_numbers(device, expression):
    """Each has a shader to itself: a value that is used twice is rewritten less."""
    kernel = gk.from_source(f"def algebra(a):\n    x, y = a[thread.y], a[thread.x]\n    return {expression}")
    values = SPECIAL[:-2]
    x, y = np.broadcast_arrays(values[:, None], values)
    with np.errstate(all="ignore"):
        assert_same(kernel(values, shape=x.shape), eval(expression, {"np": np, "x": x, "y": y}))


def test_infinity_less_a_function_that_leaves_it_alone_is_nan(device):
    def differences(x):
        size, square, whole = abs(x), x * x, np.floor(x)
        ours = size - abs(size), square - abs(square), -size + abs(-size)
        return [*ours, whole - np.floor(whole), whole - np.ceil(whole), whole - np.trunc(whole)]

    a = np.float32([np.inf, -np.inf, np.nan, 0, 2.5, -1.5, 3e38])
    with np.errstate(all="ignore"):
        expected = np.transpose(differences(a))
    np.testing.assert_array_equal(gk.kernel(lambda a: differences(a[thread.x]))(a, shape=7), expected)
