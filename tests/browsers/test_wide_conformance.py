"""Emulated float64 and int64 survive each browser's shader compiler, on every profile.

These shaders are slow to compile, so each kernel does several operations: one for each row of its result.
"""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import special
from support.doubles import EDGES, all_pairs, assert_close_doubles, is_subnormal, sparse, spread

import glkernel as gk
from glkernel import thread

from .visitor import call

pytestmark = pytest.mark.browser


def by_rows(*formulas):
    """A kernel that gives each formula of x and y in a row, and a function that does the same in numpy."""
    lines = ["import math", "import numpy as np", "from glkernel import thread", "def rows(a, b):"]
    lines += ["    x, y = a[thread.x], b[thread.x]", f"    return ({', '.join(formulas)},)[thread.y]"]
    kernel = gk.from_source("\n".join(lines), precision="full")

    def run(visitor, x, y):
        found = call(visitor, kernel, x, y, shape=(len(formulas), len(x)))
        with np.errstate(all="ignore"):
            expected = [eval(formula, {"np": np, "math": special, "x": x, "y": y}) for formula in formulas]
        assert found.dtype == np.result_type(*expected)
        return zip(formulas, found, expected, strict=True)

    return run


def normal_pairs():
    near = spread(4, 307, -40, 40)
    pairs = [all_pairs(EDGES), [spread(0, 307, -500, 500), spread(1, 307, -500, 500)]]
    pairs += [[sparse(2, 307), sparse(3, 307)], [near, near * (1 + spread(5, 307, -52, -10))]]
    pairs = np.concatenate(pairs, axis=1)
    return pairs[:, ~is_subnormal(pairs).any(axis=0)]


@gk.kernel(precision="full")
def order(a, b, scalar):
    x, y = a[thread.x], b[thread.x]
    return scalar if thread.x == 0 else x, [x < y, x == y, x >= y, np.isnan(x), np.signbit(y)]


def test_float64_is_copied_and_compared_bit_for_bit(visitor):
    drawn = np.random.default_rng(0).integers(0, 2**64, 1009, np.uint64).view(np.float64)
    with np.errstate(all="ignore"):
        x, y = np.concatenate([all_pairs(EDGES), [drawn, np.nextafter(drawn, 0)]], axis=1)
    copied, truths = call(visitor, order, x, y, -np.pi * 1e-200, shape=len(x))
    assert_array_equal(copied.view(np.int64), np.append(-np.pi * 1e-200, x[1:]).view(np.int64))
    assert_array_equal(truths, np.stack([x < y, x == y, x >= y, np.isnan(x), np.signbit(y)], -1))


ARITHMETIC = by_rows(
    "x + y", "x - y", "x * y", "x / y", "x / x", "np.sqrt(x)", "np.floor(x)", "np.float32(x)"
)


def test_float64_arithmetic_with_special_values_and_cancellation(visitor):
    x, y = normal_pairs()
    for formula, found, expected in ARITHMETIC(visitor, x, y):
        kept = ~(abs(expected) < 1.2e-38) if "float32" in formula else slice(None)
        limit = 0 if "floor" in formula or "float32" in formula else 4
        assert_close_doubles(found[kept], np.float64(expected[kept]), False, limit, x[kept], y[kept])


def any_ints(dtype, seed):
    """Of every length, with the ends of the range."""
    limits, rng = np.iinfo(dtype), np.random.default_rng(seed)
    values = rng.integers(limits.min, limits.max, 1009, dtype) >> rng.integers(0, limits.bits, 1009, dtype)
    values[seed : 5 + seed] = limits.min + 1, limits.max, limits.min, limits.max - 1, 1
    return np.where(values == 0, dtype(3), values)


INT64 = by_rows("x + y", "x - y", "x * y", "x // y", "x ^ y", "x >> (y & 63)", "np.int64(x < y)")


def test_int64_arithmetic_and_bits(visitor):
    for formula, found, expected in INT64(visitor, any_ints(np.int64, 0), any_ints(np.int64, 1)):
        assert_array_equal(found, expected, formula)


UNSIGNED = by_rows(
    "x * y + (x >> 33)",
    "np.maximum(x, y) << 7",
    "(np.uint32(x) * np.uint32(y)) ^ (np.uint32(x) >> 5)",
    "np.uint32(x) % 1_000_003 - np.uint32(y)",
)


def test_uint64_and_uint32_wrap(visitor):
    for formula, found, expected in UNSIGNED(visitor, any_ints(np.uint64, 0), any_ints(np.uint64, 1)):
        assert_array_equal(found, expected, formula)


@gk.kernel(precision="full")
def small(a, b, c, d):
    x, y, z, h = a[thread.x], b[thread.x], c[thread.x], d[thread.x]
    return x * x - 100, y * y + x, z * z // 3, h * h + h


def test_small_ints_wrap_and_float16_rounds(visitor):
    x, y, z = (any_ints(dtype, 0) for dtype in (np.int8, np.int16, np.uint16))
    h = np.float16(spread(0, 1009, -14, 6))
    found = call(visitor, small, x, y, z, h, shape=1009)
    for one, expected in zip(found, (x * x - 100, y * y + x, z * z // 3, h * h + h), strict=True):
        assert_array_equal(one, expected)


COMPLEX = {
    "complex64": (by_rows("x * y", "x / y", "np.sqrt(x)", "np.exp(y)"), 2.0**-19),
    "complex128": (by_rows("x * y - 1j", "x / y"), 2.0**-44),
}


# These two are built on the arithmetic above, which runs on every profile.
@pytest.mark.parametrize("visitor", ["webgl1"], indirect=True)
@pytest.mark.parametrize("dtype", COMPLEX)
def test_complex_numbers(visitor, dtype):
    run, tolerance = COMPLEX[dtype]
    x, y = (np.asarray(spread(n, 307, 1, 3) + 1j * spread(n + 1, 307, -9, 3), dtype) for n in (0, 2))
    for formula, found, expected in run(visitor, x, y):
        np.testing.assert_allclose(found, expected, rtol=tolerance, err_msg=formula)


MATHS = {
    "powers": by_rows("np.exp(x)", "np.log(x)", "x ** y"),
    "angles": by_rows("np.sin(x)", "np.arctan2(x, y)"),
    "others": by_rows("np.tanh(x)", "math.erf(x)", "np.fmod(x, y)", "x // x"),
}


@pytest.mark.parametrize("visitor", ["webgl1"], indirect=True)
@pytest.mark.parametrize("group", MATHS)
def test_float64_maths_has_44_bits_and_keeps_special_values(visitor, group):
    x, y = np.concatenate([normal_pairs(), [spread(6, 1009, -8, 5), spread(7, 1009, -3, 3)]], axis=1)
    for _, found, expected in MATHS[group](visitor, x, y):
        assert_close_doubles(found, expected, False, 16, x, y)
