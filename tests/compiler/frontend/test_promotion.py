"""The type and value of every operation on every type, against numpy's own scalars. This needs no GL."""

import numpy as np
import pytest
from support.scalars import (
    DTYPES,
    PYTHON_NUMBERS,
    assert_alike,
    assert_like_numpy,
    in_numpy,
    kernel_of,
    pairs,
    samples,
)

import glkernel as gk

pytestmark = pytest.mark.skipif(np.__version__ < "2", reason="the standard is numpy 2's promotion")

ALL = [*map(samples, DTYPES), *PYTHON_NUMBERS]
REAL = [x for x in ALL if not np.iscomplexobj(x)]
INTS = [x for x in REAL if np.asarray(x).dtype.kind in "iu"]
#: One or two of each kind, for the functions that share their rule with another.
SOME = [*map(samples, ["bool", "int8", "uint8", "int32", "uint64", "float16", "float32", "float64"]), 3, 0.1]


def agree_or_both_refuse(expression, operands, ulps=0):
    kernel, compared = kernel_of(f"return {expression}"), 0
    for a, b in operands:
        try:
            expected = in_numpy(kernel, a, b, shape=7)
        except (TypeError, OverflowError):
            with pytest.raises((gk.CompileError, OverflowError)):
                kernel.reference(a, b, shape=7)
        else:
            assert_alike(kernel.reference(a, b, shape=7), expected, ulps)
            compared += 1
    assert compared


@pytest.mark.parametrize("expression", ["x + y, x * y", "x - y", "x & y", "x == y"])
def test_operators_on_every_pair_of_types(expression):
    agree_or_both_refuse(expression, pairs(ALL), ulps=2)


def test_quotients_and_order_on_every_pair_of_real_types():
    agree_or_both_refuse("x < y, x >= y, np.minimum(x, y)", pairs(REAL))
    nonzero = [np.where(x == 0, np.ones_like(x), x) if np.ndim(x) else x for x in REAL]
    agree_or_both_refuse("x / y, x // y, x % y", pairs(nonzero))


def test_shifts_and_powers_on_every_pair_of_int_types():
    counts = [np.array([0, 1, 7, 8, 31, 40, 64], x.dtype) for x in INTS if np.ndim(x)]
    operands = [(x, count) for x in INTS for count in (*counts, 3)]
    agree_or_both_refuse("x << y, x >> y, x ** y", operands)


@pytest.mark.parametrize(
    "function", "arctan2 copysign float_power fmax heaviside logaddexp logical_xor nextafter isclose".split()
)
def test_functions_of_two_numbers(function):
    agree_or_both_refuse(f"np.{function}(x, y)", pairs(SOME), ulps=4)


def test_gcd_and_lcm_wrap_as_numpys_do():
    agree_or_both_refuse("np.gcd(x, y), np.lcm(x, y)", pairs(INTS[:-2]))


@pytest.mark.parametrize(
    "expression",
    [
        "-x",
        "abs(x), x.real, x.imag, x.conjugate(), complex(x), bool(x), not x",
        "np.sqrt(x), np.exp(x), np.rint(x), np.square(x), np.conjugate(x), np.angle(x), np.nan_to_num(x)",
        "np.isnan(x), np.isinf(x), np.isfinite(x), np.logical_not(x), np.complex64(x)",
        "isinstance(x, float), isinstance(x, int), isinstance(x, np.integer), isinstance(x, np.complex64)",
        "np.signbit(x), np.fabs(x), np.degrees(x), *np.frexp(x), *np.modf(x), np.ldexp(x * 1.0, 3)",
    ],
)
def test_functions_of_one_number(expression):
    agree_or_both_refuse(expression, [(x, 0) for x in ALL], ulps=4)


def test_pythons_functions_give_pythons_numbers():
    expression = (
        "math.atan(x) * y, float(x) * y, math.isnan(x) + True, math.fsum((x, y)), math.hypot(x, 1, y)"
    )
    agree_or_both_refuse(expression, [(x, np.float32(2)) for x in REAL], ulps=2)
    agree_or_both_refuse("np.clip(x, 0, 255), np.clip(x, 0.5, 2)", [(x, 0) for x in REAL])


@pytest.mark.parametrize("dtype", DTYPES)
def test_casts(dtype):
    sources = [x for x in REAL if np.asarray(x).dtype.kind != "f"] + [
        np.float32([0.5, 1, 99.9, 127, 3, 4, 0])
    ]
    agree_or_both_refuse(f"np.{'bool_' if dtype == 'bool' else dtype}(x)", [(x, 0) for x in sources])


def test_ints_of_any_two_types_compare_by_value():
    signed = np.int64([-1, 2**63 - 1, 2**53 + 1, 0, -(2**63)])
    unsigned = np.uint64([2**64 - 1, 2**63, 2**53, 0, 2**63])
    kernel = kernel_of("return x < y, x == y, y <= x, y > -1, x < 2**70, y == 2**64 - 1, i != 2**40")
    assert_like_numpy(kernel, signed, unsigned, shape=5)
    assert_like_numpy(kernel, signed, 2**63, shape=5)


BYTES, FLOATS = np.uint8([200, 100, 3, 255, 0]), np.float32([0.1, 7, -3, 1e-3, 5])
SHORTS, DOUBLES = np.int16([-300, 2, 30000, 4, 1]), np.array([0.1, 1e300, -3, 1e-300, 5])


@pytest.mark.parametrize(
    ("body", "a", "b"),
    [
        ("total = 0.0\nfor v in a: total += v * y\nreturn total", FLOATS, 0.1),
        ("total = 0.0\nfor v in a: total += v * y\nreturn total", FLOATS, np.float64(0.1)),
        ("return sum(a), sum(b), sum(v > 2 for v in a), math.prod(b)", BYTES, SHORTS),
        ("return min(a), max(b), sorted((x, a[0], a[4]))[1], max(y, a[1] * y)", FLOATS, DOUBLES),
        ("t = [0.0] * 3\nfor k in range(5): t[k % 3] += a[k]\nreturn t", FLOATS, 0),
        ("t = [0] * 256\nfor v in a: t[v] += 1\nreturn t[x], b[x % 5], sum(b[x % 4 :])", BYTES, SHORTS),
        ("z = 0\nfor k in range(i + 1): z = z * z + complex(x, y)\nreturn z", BYTES % 3, 0.25),
        ("best = -1\nfor v in a[i + 1 :]:\n    if v > best: best = v\nreturn best", BYTES, 0),
        ("v = i + 1000\ntotal = 0\nfor v in a: total += v\nreturn total", BYTES, 0),
        ("return x.astype(int), x.astype(float), x.astype(complex)", FLOATS, 0),
        ("return x if i % 2 else 300, min(x, y)", BYTES, 1000),
        ("return i * 3_000_000_000, i / 3, a.size * 2**40, 1 << (i + 40), i * x", FLOATS, 0),
        ("return x * np.sqrt(2.0), x * math.sqrt(2.0), x * np.pi, x * np.float32(y)", FLOATS, 0.1),
        ("return (x > 0) + (x > 1), (i > 0) + (i > 1), ~(x > 0), (x > 0) + 1", FLOATS, 0),
        ("return x.astype(b.dtype), y.dtype.type(i), type(x)(2), x.item() * y", FLOATS, SHORTS),
        (
            "return round(x), round(x, 1), round(y, -1), *divmod(y, 7), pow(int(y), 5, 2**61 - 1)",
            FLOATS,
            SHORTS,
        ),
        ("return (y * 0x100000001B3 + i) & 0xFFFFFFFFFFFFFFFF | 2**63", 0, 2**62 + 12345),
        ("return y % 10 - 9, y >> 40, y.bit_length(), y.bit_count(), math.isqrt(y)", 0, 2**64 - 59),
        ("return len(range(x)), x in range(101)", BYTES, 0),
        ("return gk.random(x, i), gk.random(7, i) * y", SHORTS, 0.5),
        ("return gk.sample(b, x * 0.1, 0.3)", FLOATS.astype(float), np.arange(15.0).reshape(5, 3) / 7),
    ],
)
def test_variables_have_the_types_that_they_would_in_python(body, a, b):
    assert_like_numpy(kernel_of(body), a, b, shape=5)


def test_captured_numpy_scalars_keep_their_dtype_only_at_full_precision():
    scale, size, turn = np.float64(0.1), np.int64(2), np.complex64(1j)

    def function(a):
        return sum([a[gk.thread.x] * scale] * (size + 1)), size, turn

    assert_like_numpy(gk.kernel(function, precision="full"), FLOATS, shape=5)
    assert [r.dtype.name for r in gk.kernel(function).reference(FLOATS, shape=5)] == [
        "float32",
        "int32",
        "complex64",
    ]


@pytest.mark.parametrize(
    ("body", "b", "words"),
    [
        ("return x + y", 300, "300 is out of bounds for uint8"),
        ("v = y\nif i: v = x\nreturn v", 300, "300 is out of bounds for uint8"),
        ("return x + 256", 0, "256 is out of bounds for uint8"),
        ("return np.uint32(y)", -1, "-1 is out of bounds for uint32"),
        ("return y + 2**64", 1, "out of bounds for uint64"),
        ("return 5 - y", 2**63, "negative"),
        ("return int(y)", 1e19, "to int64"),
        ("return math.factorial(y)", 21, "int64"),
        ("return sum(range(y, y + 2))", 2**31, "range.*32 bits.*while"),
        ("return gk.random(y, i)", 2**31, "int32"),
    ],
)
def test_an_int_that_does_not_fit_is_an_overflow(body, b, words):
    with pytest.raises(OverflowError, match=words):
        kernel_of(body).reference(BYTES, b, shape=5)


@pytest.mark.parametrize(
    "index", [np.int64(2**32 + 1), np.uint64(2**64 - 1), np.uint32(2**32 - 1), -(2**32), np.int8(5)]
)
def test_an_index_is_checked_in_its_own_width(index):
    with pytest.raises(IndexError, match=f"index {index} is out of bounds"):
        kernel_of("return a[y]").reference(BYTES, index, shape=1)
    assert (
        kernel_of("return a[y]", checks=False).reference(BYTES, index, shape=1)
        == BYTES[-1 if index > 0 else 0]
    )
    assert_like_numpy(kernel_of("return len(a[y:]), len(a[:y])"), BYTES, index, shape=1)


@pytest.mark.parametrize(
    "body", ["x < 1", "x // 2", "float(x)", "math.sqrt(x)", "max(x, x)", "a[x]", "np.float32(x)"]
)
def test_what_needs_a_real_number_refuses_a_complex_one(body):
    with pytest.raises(gk.CompileError, match="needs a real number"):
        kernel_of(f"return {body}").reference(np.ones(2, complex), 0, shape=1)


WORDS = np.int32([60000, -7, 2**31 - 1, 0, 12])


@pytest.mark.parametrize(
    ("body", "a", "b"),
    [
        (
            "return np.int64(x) * x, np.uint32(x) * 2654435761 + i, np.uint64(x) >> 3, np.uint32(x) + x",
            WORDS,
            3,
        ),
        ("return np.float64(x) * 0.1, math.sqrt(np.float64(abs(x))), np.float16(x) * y", FLOATS, 0.5),
        ("h = 2166136261\nfor v in a: h = (np.uint32(h) ^ v) * 16777619\nreturn h", BYTES, 0),
        ("total = 0.1\nfor v in a: total += np.float64(v)\nreturn total", FLOATS, 0),
        ("return x * 1j, np.complex128(x) + 0.1j, abs(np.complex64(x))", FLOATS, 0),
        ("return np.uint8(np.int64(x) << 3), np.int32(np.int64(x) * x), int(np.int64(x) * x)", WORDS, 0),
    ],
)
def test_a_named_width_is_honoured_in_single_precision(body, a, b):
    assert_like_numpy(kernel_of(body, "single"), a, b, shape=5)


def test_the_rest_of_a_kernel_that_names_a_width_stays_in_single_precision():
    rest = "x / 3, i / 2**32, x * y, x + a[0], np.uint8(i) if i else 0, (x > 0) + (x > 1), math.sqrt(i)"
    rest += ", x.astype(float), x.astype(int)"
    plain = kernel_of(f"return {rest}", "single").reference(BYTES, 0.1, shape=5)
    *named, z, _ = kernel_of(f"return {rest}, complex(y, i), np.int64(i)", "single").reference(
        BYTES, 0.1, shape=5
    )
    assert_alike(tuple(named), plain)
    assert z.dtype == np.complex64
    assert {result.dtype.name for result in plain} == {"float32", "int32", "uint8"}


@pytest.mark.parametrize("body", ["x * 2654435761", "int(y * 1e10)", "math.factorial(x)"])
def test_an_overflow_of_32_bits_names_full_precision(body):
    with pytest.raises(OverflowError, match='precision="full"'):
        kernel_of(f"return {body}", "single").reference(BYTES, 1.0, shape=1)
