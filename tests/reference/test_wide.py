"""`debug` and `check` on every type."""

import cmath
import math

import numpy as np
import pytest
from support.oracle import each_thread

import glkernel as gk
from glkernel import _ir as ir
from glkernel import thread
from glkernel._reference import compare

full = gk.kernel(precision="full")


def compare_with(kernel, result, *args, **tolerances):
    """Run the comparison as if a device had given `result`."""
    launcher, given, shape = kernel._prepare(args, {}, result.shape)
    held = given.arrays, given.scalars, shape, [result]
    compare(launcher.kernel, *held, function=kernel.__wrapped__, arguments=args, **tolerances)


@full
def mixture(a, b, n):
    x, y = a[thread.x], b[thread.x]
    return x * y + 1, x * 0.1, (x > 2) + (y > 2), np.sqrt(x), n * n, math.sqrt(x.real), thread.x * 1j + x


@pytest.mark.parametrize("dtype", [name for name in ir.ELEMENTS if not name.startswith("complex")])
def test_debug_gives_what_the_plain_function_does(dtype):
    arguments = np.array([1, 4, 100]).astype(dtype), np.uint8([3, 0, 255]), 3_000_000_000
    with np.errstate(all="ignore"):
        expected = each_thread(mixture.__wrapped__, arguments, 3)
    for at in range(3):
        found = mixture.debug(*arguments, shape=3, at=at)
        assert [(type(x), x) for x in found] == [(type(column[at]), column[at]) for column in expected]


def test_pythons_ints_wrap_at_64_bits():
    square = full(lambda n: n * n)
    assert square.debug(2**32 + 3, shape=1, at=0) == 6 * 2**32 + 9


def test_debug_honours_a_named_width_at_single_precision():
    @gk.kernel
    def named(a, k):
        x, n = a[thread.x], k[thread.x]
        wide = np.float64(x) * 0.1
        return x * 0.1, wide, math.sin(wide), n * n, np.int64(n) * n, np.uint32(n) * 99991, cmath.exp(x * 1j)

    x, wide = np.float32(0.7), np.float64(np.float32(0.7)) * 0.1
    expected = [x * np.float32(0.1), wide, np.float64(math.sin(wide)), np.int32(3_600_000_000 - 2**32)]
    expected += [np.int64(3_600_000_000), np.uint32(60_000 * 99991 % 2**32), np.complex64(cmath.exp(x * 1j))]
    found = named.debug([0.7], [60_000], shape=1, at=0)
    assert [(type(value), value) for value in found] == [(type(value), value) for value in expected]


@full
def copy(a):
    return a[thread.x]


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        (np.int64(2**62), 2**62 + 1),
        (np.uint64(2**64 - 1), 2**64 - 2),
        (np.int8(-128), 127),
        (np.float64(0.1), np.float32(0.1)),
        (np.float64(1e-300), 0),
        (np.float16(1), 1.004),
        (np.complex64(1 + 1j), 1 + 1.001j),
        (np.complex128(0.1j), np.complex64(0.1j)),
        (np.complex128(1), complex(1, np.nan)),
    ],
)
def test_one_wrong_value_among_many_is_caught(right, wrong):
    a = np.ones(503, right.dtype)
    a[401] = right
    result = a.copy()
    compare_with(copy, result, a)
    result[401] = wrong
    with pytest.raises(gk.MismatchError, match=r"(?s)1 of 503.*thread \(401,\)"):
        compare_with(copy, result, a)


def test_float64_may_be_emulated_but_not_float32():
    @full
    def bump(a):
        return (1 - math.cos(a[thread.x])) / a[thread.x] ** 2

    a = np.geomspace(1e-4, 2, 307)
    compare_with(bump, (1 - np.cos(a) * (1 + 2.0**-44)) / a**2, a)
    narrow = ((1 - np.cos(a)) / a**2).astype(np.float32).astype(float)
    with pytest.raises(gk.MismatchError, match="rtol=1e-11"):
        compare_with(bump, narrow, a)
    compare_with(bump, narrow, a, rtol=1e-6)


def test_a_complex_number_is_measured_by_its_modulus():
    z = np.full(3, 1e-20 + 1j)
    compare_with(copy, z + 1e-14, z)


def test_cpython_compares_every_bit_of_an_int():
    a = np.full(5, 2**62)
    launcher, given, shape = copy._prepare((a,), {}, 5)
    with pytest.raises(gk.MismatchError, match=f"CPython {2**62 + 1}"):
        compare(launcher.kernel, given.arrays, [], shape, [a], function=lambda a: a[0] + 1, arguments=[a])


def test_check_passes_on_a_device(wide_device):
    @full
    def assorted(a, k, h, z):
        i = thread.x
        return (a[i] + 1e-3) * a[i] - a[i] * a[i], k[i] * 0x9E3779B97F4A7C15 >> 7, h[i] / 3, z[i] * z[i] + 1j

    random = np.random.default_rng(0)
    a, k = random.normal(size=101) * 1e3, random.integers(0, 2**64, 101, np.uint64)
    z = np.complex64(a + 1j * a[::-1])
    found = assorted.check(a, k, np.float16(a), z, shape=101)
    assert [x.dtype.name for x in found] == ["float64", "uint64", "float16", "complex64"]
    np.testing.assert_array_equal(found[1], k * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(7))
