"""Ufuncs, conversions and reductions: their dtypes, and their values at the edges."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glkernel as gk
import glkernel.numpy as xp

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
RNG = np.random.default_rng(16)
DTYPES = "bool int8 uint16 int32 uint32 int64 uint64 float16 float32 float64 complex64 complex128".split()


def test_arrays_promote_as_in_numpy(default_device):
    for first, second in itertools.combinations_with_replacement(DTYPES, 2):
        a, b = np.ones(3, first), np.ones(3, second)
        assert (xp.asarray(a) * xp.asarray(b)).dtype == (a * b).dtype
        assert xp.where(xp.asarray(a), xp.asarray(a), b[0]).dtype == np.where(a, a, b[0]).dtype


@pytest.mark.parametrize(
    ("expression", "dtype"),
    [
        ("xp.asarray([1.5])", "float32"), ("xp.asarray(1)", "int32"), ("xp.asarray([2**40])", "int64"),
        ("xp.asarray([np.float64(1)])", "float64"), ("xp.asarray([1j])", "complex64"),
        ("f32 * 0.1", "float32"), ("i32 * 0.5", "float32"), ("i32 / i32", "float32"),
        ("xp.sqrt(i32)", "float32"), ("i32.mean()", "float32"), ("i64 * 0.5", "float64"),
        ("i64 / 2", "float64"), ("i64.mean()", "float64"), ("f32 * 1j", "complex64"),
        ("(i32 > 0) + 1", "int32"), ("(i32 > 0).sum()", "int32"), ("i64.sum()", "int64"),
        ("i32 + f32", "float64"), ("f32 * np.float64(2)", "float64"), ("i64 + [0.1]", "float64"),
        ("xp.add(1, 2)", "int32"),
    ],
)  # fmt: skip
def test_only_the_defaults_have_32_bits(default_device, expression, dtype):
    arrays = {
        name: xp.asarray(np.ones(3, name[0] + str(int(name[1:]) // 8))) for name in ("f32", "i32", "i64")
    }
    assert eval(expression, {"xp": xp, "np": np, **arrays}).dtype == dtype


@pytest.mark.parametrize("dtype", ["int32", "uint64"])
def test_ints_give_numpys_values_where_a_kernel_would_raise(device, dtype):
    a = np.array([7, -7, 0, 2**31 - 1, -(2**31), 123_456_789, 5]).astype(dtype)
    b = np.array([0, 0, 0, -1, -1, 40, 3]).astype(dtype)

    def mixed(a, b):
        return (a // b) ^ (a % b) * 3 ^ (a << b) * 5 ^ (a >> b) * 7

    assert_array_equal(mixed(xp.asarray(a), xp.asarray(b)), mixed(a, b), strict=True)
    assert_array_equal((xp.asarray(a) < 2**65) & (xp.asarray(a) > -(2**40)), True)


def test_a_guarded_conversion_does_not_fail(device):
    a = np.float32([1.9, -1.9, np.nan, np.inf, 3e9, 2e9, 300])
    x, fits = xp.asarray(a), np.abs(a) < 2**31
    assert_array_equal(xp.where(abs(x) < 2**31, x.astype(np.int32), 0), np.where(fits, a, 0).astype(np.int32))


def test_a_function_of_pythons_numbers_yields_as_they_do(default_device):
    factor = 2 * xp.sqrt(2) / xp.log(3.0)
    assert (xp.ones(3) * factor).dtype == factor.dtype == np.float32
    assert_allclose(xp.ones(3, np.float64) * factor, 2 * np.sqrt(2) / np.log(3), rtol=1e-13)


@pytest.mark.parametrize("data", [[1e-300], [1.0, 1e300], 1e-300])
def test_a_default_dtype_that_ruins_the_data_warns(default_device, data):
    with pytest.warns(gk.PrecisionWarning):
        xp.asarray(data)


def test_a_list_beside_doubles_keeps_its_digits(default_device):
    a = xp.asarray(np.zeros(2))
    a[:] = [0.1, 1e300]
    assert_array_equal(a + [0.0, 0.0], [0.1, 1e300])
    assert_array_equal(a == [0.1, 1e300], True)


@pytest.mark.parametrize(("axis", "keepdims"), [(None, False), ((0, 2), True), (1, False)])
def test_reductions_of_a_pending_array(default_device, axis, keepdims):
    a = RNG.normal(size=(3, 41, 2053)).astype(np.float32)
    a[1, 7, 5] = np.nan if axis else 0
    x = xp.asarray(a)
    for name in ("sum", "max", "std"):
        got = getattr(x * 2 + 1, name)(axis=axis, keepdims=keepdims)
        expected = getattr(a.astype(float) * 2 + 1, name)(axis=axis, keepdims=keepdims)
        assert_allclose(got, expected, rtol=1e-5, atol=2e-5)
        assert got.shape == expected.shape


def test_integer_totals_are_exact_or_raise(device):
    a = np.int32([2**31 - 1, 2**30, -(2**31), 16_777_217, -5] * 7)
    x = xp.asarray(a)
    assert [int(x.sum(dtype=np.int64)), int(x.max()), int(x.argmin())] == [
        a.sum(dtype=np.int64),
        2**31 - 1,
        2,
    ]
    assert int(x[:5].sum()) == a[:5].sum()
    with pytest.raises(OverflowError, match="int64"):
        x.sum()


def test_the_other_reductions(default_device):
    a = RNG.integers(1, 4, (5, 7)).astype(np.int32)
    for expression in (
        "a.prod(axis=1)", "a.cumprod(axis=0)", "a.cumsum()", "(a > 2).any(axis=0)", "(a > 1).all()",
        "a.min(axis=0, initial=2)", "a.mean(axis=1, where=a > 0)", "(a + 2**30).var(axis=0, ddof=1)",
        "a[:0].sum(axis=0)", "a[:0].prod()", "(a * 1j + 1).std()", "np.count_nonzero(a - 1, axis=1)",
    ):  # fmt: skip
        got, expected = (eval(expression, {"a": one, "np": np}) for one in (xp.asarray(a), a))
        assert_allclose(np.asarray(got, complex), expected, rtol=1e-6, err_msg=expression)
