"""Narrow dtypes, the limits of float integers, and the built-ins in which numba departs from Python."""

import math

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from glkernel import cuda

INTS = np.array([0, 1, -1, 127, 128, 255, 256, -129, 32767, 32768, 65535, 65536, -32769, 1_000_003])


def near_every_float16():
    """Each one, each midpoint between two, and the float32 on either side of that."""
    exact = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(np.float32)
    middle = (exact + np.append(exact[1:], np.float32(65536))) / 2
    beside = [np.nextafter(middle, np.float32(end)) for end in (0, np.inf)]
    positive = np.concatenate([exact, middle, *beside, np.float32([0.1, 1e-20, 1e10, 3e38, np.inf, np.nan])])
    return np.concatenate([positive, -positive])


def through_each_space(dtype):
    @cuda.jit
    def kernel(source, argument, out):
        shared, local = cuda.shared.array(64, dtype), cuda.local.array(2, dtype)
        i, t = cuda.grid(1), cuda.threadIdx.x
        if i < len(source):
            argument[i] = shared[t] = local[i % 2] = source[i]
            out[0, i], out[1, i], out[2, i], out[3, i] = (
                argument[i],
                shared[t],
                local[i % 2],
                dtype(source[i]),
            )

    return kernel


@pytest.mark.parametrize("dtype", [np.float16, np.int8, np.uint8, np.int16, np.uint16, np.bool_])
def test_a_load_gives_what_a_narrow_array_holds(device, dtype):
    source = near_every_float16() if dtype is np.float16 else INTS
    argument, out = np.zeros(len(source), dtype), np.zeros((4, len(source)), np.float32)
    through_each_space(dtype)[-(-len(source) // 64), 64](source, argument, out)
    with np.errstate(over="ignore"):
        expected = source.astype(dtype)
    assert_array_equal(argument, expected)
    assert_array_equal(out, [expected] * 4)
    assert_array_equal(np.signbit(out[:, expected == 0]), [np.signbit(expected[expected == 0] * 1.0)] * 4)


@cuda.jit
def accumulate(a, steps):
    for _ in range(steps):
        a[cuda.grid(1)] += 0.125


def test_float16_is_rounded_in_loops_atomics_and_later_launches(any_device):
    for dtype, expected in ((np.float32, [375, 375.5]), (np.float16, [256, 256])):  # 256 + 0.125 is a tie
        a = np.array([0, 0.5], dtype)
        accumulate[1, 2](a, 3000)
        assert a.tolist() == expected

    @cuda.jit
    def fill(a):
        a[0] = 0.1
        cuda.atomic.add(a, 1, 0.1)

    @cuda.jit("void(float16[:], float32[:], float16, int8)")
    def copy(a, out, x, n):
        out[0], out[1], out[2], out[3], out[4] = a[0], a[1], x, numba.types.float16(0.1), n

    a, out = cuda.device_array(2, np.float16), np.zeros(5, np.float32)
    fill[1, 1](a)
    copy[1, 1](a, out, 0.1, 200)
    assert out.tolist() == [np.float16(0.1)] * 4 + [-56]


def cubed(a):
    total = 1
    for _ in range(len(a)):
        total *= a[0]
    return total


@pytest.mark.parametrize(
    "test",
    [
        lambda a: a[0] * a[0] >= 2**31,
        lambda a: a[0] * a[0] > 20_000_000,
        lambda a: a[0] * 1000 > 20_000_000,
        lambda a: a[0] * a[0] // 4 > 5_000_000,
        lambda a: min(a[0] * 1000, 2**24 + 2) > 2**24,
        lambda a: a[0] << 10 != 61_440_000,
        lambda a: int(a[0] * 1000.0) > 20_000_000,
        lambda a: a[1] > 20_000_000,
        lambda a: a[2] + a[2] > 20_000_000,
        lambda a: cubed(a) > 20_000_000,
    ],
)
def test_float_integers_overflow_even_where_a_comparison_seems_settled(open_device, test):
    @cuda.jit(precision="single")
    def kernel(a, out):
        if cuda.grid(1) == 1:
            out[0] = 1 + test(a)

    out = np.zeros(1, np.int32)
    with open_device("minimal"):
        with pytest.raises(OverflowError):
            kernel[1, 2](np.array([60_000, 30_000_000, 16_000_000]), out)
        assert out[0] == 0
        kernel[1, 2](np.array([6, 3, 16]), out)
        assert out[0] == 1 + test([6, 3, 16])


def test_min_and_max_of_two_floats_ignore_nan(device):
    @cuda.jit
    def kernel(a, b, out):
        i = cuda.grid(1)
        out[0, i], out[1, i] = max(a[i], b[i]), min(a[i], b[i])
        out[2, i], out[3, i] = max(math.nan, b[i]), min(math.nan, 1.0)
        out[4, i], out[5, i] = max(a[i], b[i], 0.5), max(a[i], 0)  # numba has only Python's for these

    a, b, out = np.array([np.nan, 2, np.nan, -1, 3]), np.array([1, np.nan, np.nan, 4, 2]), np.zeros((6, 5))
    kernel[1, 5](a, b, out)
    assert_array_equal(out[:4], [np.fmax(a, b), np.fmin(a, b), b, np.ones(5)])
    assert_array_equal(out[4:], [[*map(max, a, b, [0.5] * 5)], [*map(max, a, [0] * 5)]])


@pytest.mark.parametrize("name", ["floor", "ceil", "trunc"])
def test_rounding_functions_give_floats(device, name):
    rounded = getattr(math, name)

    @cuda.jit
    def kernel(a, out, table):
        i = cuda.grid(1)
        whole = rounded(a[i])
        out[0, i], out[1, i], out[2, i], out[3, i] = whole, whole * whole, a[i] - whole, whole % 2
        out[4, i], out[5, i] = isinstance(whole, np.float32), table[rounded(i / 2)]

    a, table = np.float32([2.5, -2.5, 65536.5, 2.0**40, np.inf, np.nan, -0.25]), np.arange(4.0) + 10
    out, whole = np.zeros((6, 7), np.float32), getattr(np, name)(a)
    kernel[1, 7](a, out, table)
    with np.errstate(invalid="ignore"):
        assert_array_equal(out[:5], [whole, whole * whole, a - whole, whole % 2, np.ones(7)])
    assert_array_equal(out[5], [table[rounded(i / 2)] for i in range(7)])


def as_ints(x, big, table, ints, floats):
    cell = math.floor(x[0])
    floats[0] = table[cell] + table[min(cell + 1, 4)] + (x[0] - cell)
    for k in range(math.ceil(x[0])):
        floats[1] += k
    floats[2] = math.trunc(x[0]) << 2
    ints[0] = math.floor(x[1]) * 40_001 + 1
    floats[3] = math.floor(x[1]) * 40_001 % 10
    floats[4] = big[0] - math.floor(x[1]) * 40_001
    floats[5] = table[: math.floor(x[0])].size + (1.0, 2.0, 4.0)[math.floor(x[0])]


def test_rounding_functions_give_ints_where_the_kernel_needs_them(default_device):
    given = np.array([2.5, 30_001.5]), np.array([1_200_070_004]), np.arange(5.0) ** 2
    ours, pythons = ((np.zeros(1, np.int64), np.zeros(6)) for _ in range(2))
    cuda.jit(as_ints)[1, 1](*given, *ours)
    as_ints(*given, *pythons)
    assert_array_equal(np.concatenate(ours), np.concatenate(pythons))


def test_an_array_made_with_an_arguments_dtype_is_as_narrow(device):
    @cuda.jit
    def kernel(like, value, out):
        shared = cuda.shared.array(1, like.dtype)
        local = cuda.local.array(1, shared.dtype)
        shared[0] = local[0] = value
        out[0], out[1], out[2] = shared[0], local[0], like.dtype.type(value)

    for dtype, value in ((np.float16, 0.1), (np.float32, 0.1), (np.int8, 40_000), (np.int16, 40_000)):
        out = np.zeros(3)
        kernel[1, 1](np.zeros(1, dtype), value, out)
        assert_array_equal(out, np.array(value).astype(dtype))


def test_a_float32_is_rounded_to_digits_in_float64(default_device):
    @cuda.jit
    def kernel(a):
        a[cuda.grid(1)] = round(a[cuda.grid(1)], 3)

    a = np.float32([0.3425, -0.3425, 0.0625, 7.1234, np.inf])
    expected = np.float32([round(float(x), 3) for x in a])
    kernel[1, 5](a)
    assert_array_equal(a, expected)
