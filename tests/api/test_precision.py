"""`precision=`, arrays of every dtype, and the warning about what single precision loses."""

import pickle
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.scalars import DTYPES, assert_alike, in_numpy, kernel_of, samples

import glkernel as gk
from glkernel import cuda, thread


def copy(a):
    return a[thread.x]


def fill(value):
    return value


single_copy, full_copy = gk.kernel(copy), gk.kernel(copy, precision="full")
single_fill, full_fill = gk.kernel(fill), gk.kernel(fill, precision="full")


@pytest.mark.parametrize("precision", ["double", 64, None, np.float64, "FULL"])
def test_another_precision_is_refused(precision):
    for make in (gk.kernel, lambda **o: gk.Kernel(copy, **o), lambda **o: gk.from_source("def f(): 1", **o)):
        with pytest.raises(ValueError, match='precision must be "single".*or "full"'):
            make(precision=precision)


class Holder:
    @gk.kernel(precision="full")
    def third(self):
        return 1 / (thread.x + 3)


def test_pickles_and_methods_keep_the_precision():
    assert pickle.loads(pickle.dumps(full_copy)).reference([0.1], shape=1).tolist() == [0.1]
    assert Holder().third.reference(shape=1).tolist() == [1 / 3]


@pytest.mark.parametrize("dtype", DTYPES)
def test_an_array_keeps_its_dtype_wherever_it_goes(dtype, open_device):
    values = samples(dtype)
    with open_device("minimal"):
        elsewhere = gk.asarray(values, dtype=dtype)
    with open_device("webgl1"):
        array = gk.asarray(values.tolist(), dtype=dtype)
        assert gk.asarray(array) is array and gk.asarray(array, dtype) is array
        for same in (array, gk.asarray(elsewhere), pickle.loads(pickle.dumps(array)), array.reshape(7, 1)):
            assert_alike(same.numpy().ravel(), values)
        assert_alike(full_copy(elsewhere, shape=7), values)
        assert_alike(single_copy(array, shape=7), values.astype(np.int32) if dtype == "uint8" else values)
        array.write(values[::-1])
        assert_alike(array.numpy(), values[::-1])


@pytest.mark.parametrize("dtype", DTYPES)
def test_numpy_arguments_keep_their_dtype_at_full_precision(dtype, default_device):
    values = samples(dtype)
    swapped, out = values.astype(values.dtype.newbyteorder()), np.empty(14, dtype)[::2]
    assert full_copy(swapped, shape=7, out=out) is out
    for result in (out, full_copy(values, shape=7), full_copy.reference(swapped, shape=7)):
        assert_alike(result, values)
    for value in values[[0, 3]]:
        assert_alike(full_fill(value, shape=1), np.array([value]))


def test_pythons_numbers_have_numpys_types_at_full_precision(wide_device):
    for value in (True, 7, -(2**63), 2**63 - 1, 2**64 - 1, 0.1, 1e300, -5e-324, 0.1 - 1e200j):
        assert_alike(full_fill(value, shape=1), np.array([value]))
    assert_alike(full_copy([2**63, 1], shape=2), np.array([2**63, 1], np.uint64))


def test_complex_inputs_become_complex64_in_single_precision(default_device):
    assert_alike(single_copy([0.1 + 2j], shape=1), np.complex64([0.1 + 2j]))
    assert_alike(single_fill(0.1 + 2j, shape=1), np.complex64([0.1 + 2j]))
    assert complex(gk.asarray([0.1 + 2j], complex)) == 0.1 + 2j


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: full_fill(2**64, shape=1), OverflowError, "'value'.*int64 or uint64"),
        (lambda: full_fill(-(10**5000), shape=1), OverflowError, "an int of 16610 bits"),
        (lambda: full_copy([2**63, -1], shape=1), OverflowError, "both -1 and 9223372036854775808"),
        (lambda: single_fill(2**31, shape=1), OverflowError, 'int32.*precision="full"'),
        (lambda: single_copy([2**31], shape=1), OverflowError, 'int32.*precision="full"'),
        (lambda: gk.asarray([300], np.uint8), OverflowError, "300.*uint8"),
        (lambda: gk.asarray(np.array([-1]), np.uint64), OverflowError, "uint64"),
        (lambda: gk.asarray([np.nan], np.int64), ValueError, "NaN"),
        (lambda: gk.asarray([1j], float), TypeError, "imaginary"),
        (lambda: gk.asarray([1], "U3"), TypeError, "only numbers"),
        (lambda: gk.asarray([1], np.uint32).write([-1]), OverflowError, "uint32"),
        (lambda: gk.asarray([1], float).write([1j]), TypeError, "complex128"),
    ],
)
def test_what_fits_no_type_is_refused(call, error, words, default_device):
    with pytest.raises(error, match=words):
        call()


def test_a_long_double_is_never_narrowed_at_full_precision():
    third = np.longdouble(1) / 3
    for kernel, value in ((full_fill, third), (full_copy, np.array([third]))):
        if third.itemsize == 8:
            assert kernel.reference(value, shape=1) == third
        else:
            with pytest.raises(TypeError, match=r"np\.float64"):
                kernel.reference(value, shape=1)


@pytest.mark.parametrize("size", [3, 700_001])
def test_narrowing_that_ruins_an_input_warns_at_the_callers_line(size, default_device):
    huge, tiny = np.ones(size), np.zeros(size)
    huge[-1], tiny[1] = -1e39, 6.6e-50
    for values, words in ((huge, "become inf"), (tiny, "becomes zero"), (tiny * 1j, "becomes zero")):
        for call in (single_copy, single_copy.launch, single_copy.reference, lambda a, shape: gk.asarray(a)):
            with pytest.warns(gk.PrecisionWarning, match=f'{words}.*precision="full"') as caught:
                call(values, shape=2)
            assert [warning.filename for warning in caught] == [__file__]
    for value in (1e300, -1e-60, 1e39j):
        with pytest.warns(gk.PrecisionWarning, match="argument 'value'"):
            single_fill(value, shape=1)


def test_ordinary_narrowing_is_quiet(default_device):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for values in ([0.0, 0.0], [np.inf, np.nan], [1e-60, 1.0], [1e-60, np.nan], [3.4e38, 0.1]):
            single_copy(values, shape=2)
        for value in (0.0, 0j, -np.inf, np.nan, 3.4e38, 1 + 1e-60j):
            single_fill(value, shape=1)
        full_copy([1e300], shape=1), full_fill(1e-300, shape=1), gk.asarray([1e300], float)


def test_every_method_works_at_full_precision(default_device):
    kernel = gk.kernel(lambda a, n: a[thread.x] * n + thread.x, precision="full")
    values = np.array([2**40, -3, 5])
    expected = values * 7 + np.arange(3)
    assert_alike(kernel.check(values, 7, shape=3), expected)
    assert_alike(kernel.debug(values, 7, shape=3, at=0), expected[0])
    assert "int64 (3,)" in repr(kernel.explain(values, 7, shape=3))
    kernel.tune(values, 7, shape=3)
    assert_alike(kernel.launch(values, 7, shape=3).numpy(), expected)


def test_ints_for_which_32_bits_are_not_enough(wide_device):
    assert kernel_of("return np.int64(x) * x", "single")([60000], 0, shape=1) == 3_600_000_000
    collatz = "steps = 0\nwhile x != 1:\n    x = 3 * x + 1 if x % 2 else x // 2\n    steps += 1\nreturn steps"
    assert kernel_of(collatz)(np.int64([113383, 27]), 0, shape=2).tolist() == [247, 111]
    kernel = kernel_of(
        "return (x + y) // 2, np.uint32(x) * np.uint32(2654435761), 1 << i + 40, int(y) * 48271 % 2147483647"
    )
    a, b = np.uint32([2 * 10**9, 5]), np.uint32([10**9, 123456789])
    assert_alike(kernel(a, b, shape=2), in_numpy(kernel, a, b, shape=2))


def test_floats_for_which_32_bits_are_not_enough(wide_device):
    times = 1.7e9 + np.arange(3)
    assert_array_equal(kernel_of("return a[i + 1] - x")(times, 0, shape=2), [1, 1])
    assert_array_equal(
        kernel_of("return a[i + 1] - x", "single")(gk.asarray(times, float), 0, shape=2), [1, 1]
    )
    planck = "h, k, c = 6.62607015e-34, 1.380649e-23, 299792458.0\n"
    kernel = kernel_of(planck + "return 2 * h * c**2 / x**5 / math.expm1(h * c / (x * k * 5778)), y / 3")
    lengths = np.array([4e-7, 5e-7, 2e-6])
    assert_allclose(kernel(lengths, 1e300, shape=3), in_numpy(kernel, lengths, 1e300, shape=3), rtol=2.0**-42)


@gk.kernel(precision="full")
def between_classes(counts):
    """Otsu's measure of a threshold."""
    below = moment_below = total = moment = 0
    for level, count in enumerate(counts):
        total, moment = total + count, moment + level * count
        if level <= thread.x:
            below, moment_below = total, moment
    if below == 0 or below == total:
        return 0.0
    gap = moment_below / below - (moment - moment_below) / (total - below)
    return below * (total - below) * gap**2


def test_otsus_threshold(wide_device):
    levels = np.arange(256)
    counts = (
        9e3 * np.exp(-(((levels - 60) / 25) ** 2)) + 7e3 * np.exp(-(((levels - 170) / 35) ** 2))
    ).astype(int)
    expected = in_numpy(between_classes, counts, shape=256)
    found = between_classes(counts, shape=256)
    assert_allclose(found, expected, rtol=1e-12)
    assert found.argmax() == expected.argmax()


@pytest.mark.parametrize("factor", [1e300, 1e-300])
def test_a_cuda_kernel_of_single_precision_warns_of_a_ruined_scalar(default_device, factor):
    @cuda.jit(precision="single")
    def scale(a, factor):
        a[0] *= factor

    with pytest.warns(gk.PrecisionWarning, match="'factor'"):
        scale[1, 1](np.ones(1, np.float32), factor)
