"""With numbers of any type, a pipeline gives what its function gives when it is called as it is."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import glkernel as gk
from glkernel import _ir as ir
from glkernel import ops, thread


def copy(a):
    return a[thread.index]


def given(value):
    return value


copy_single, copy_full = gk.kernel(copy), gk.kernel(copy, precision="full")
given_single, given_full = gk.kernel(given), gk.kernel(given, precision="full")


def numbers(dtype, *shape):
    """They need all the bits of the dtype, but for ints of 64, which single precision must take too."""
    rng, dtype = np.random.default_rng(0), np.dtype(dtype)
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return rng.integers(max(limits.min, -(2**31)), min(limits.max, 2**31 - 1), shape).astype(dtype)
    values = rng.normal(size=shape) + 1j * rng.normal(size=shape)
    return (
        values.real > 0 if dtype.kind == "b" else (values if dtype.kind == "c" else values.real).astype(dtype)
    )


def assert_as_without(function, *calls):
    """Each call is made twice, since a replay of verified shaders goes another way."""
    run = gk.pipeline(function)
    for call in calls * 2:
        for found, expected in zip(run(*call), function(*call), strict=True):
            assert_array_equal(found, expected.numpy(), strict=True)


@pytest.mark.parametrize("dtype", ir.ELEMENTS)
def test_each_kernel_takes_an_array_as_in_a_direct_call(default_device, dtype):
    captured = numbers(dtype, 5, 7)[::-1]
    resident = gk.asarray(captured, dtype=dtype)

    def function(a):
        arrays = a, captured, resident, a.reshape(7, 5), gk.asarray(a), gk.asarray(a, dtype=a.dtype)
        results = [k.launch(one, shape=one.shape) for one in arrays for k in (copy_full, copy_single)]
        return *results, results[0].reshape(7, 5)

    a = numbers(dtype, 5, 7)
    assert_as_without(
        function, (a,), (gk.asarray(a, dtype=dtype),), (a[::-1].astype(a.dtype.newbyteorder()),)
    )


def test_through_another_pipeline_and_from_another_device(default_device, open_device):
    a = numbers("float64", 11)
    inner = gk.pipeline(lambda x: [k.launch(x, shape=11) for k in (copy_full, copy_single)])
    with open_device("minimal"):
        far = gk.asarray(a, dtype=np.float64)

    def function(x):
        return *inner.launch(x), *inner.launch(a), *inner.launch(far)

    assert_as_without(function, (-a,), (far,), (list(a),))


def test_an_operation_takes_a_numpy_argument_as_in_a_direct_call(default_device):
    a = numbers("float64", 101)
    assert_as_without(lambda x: (ops.max(x), ops.sum(x, dtype=np.float64)), (a,))
    assert_as_without(lambda x: ops.histogram(x, 7, (0, 1)), (np.arange(8) / 7 - 1e-12,))


def test_an_argument_that_is_returned_is_narrowed_unless_a_kernel_took_it_whole(default_device):
    a = numbers("float64", 11)
    assert_array_equal(gk.pipeline(lambda x: x)(a), np.float32(a), strict=True)
    assert_array_equal(gk.pipeline(lambda x: (x, copy_full.launch(x, shape=11)))(a)[0], a, strict=True)


CONVERSIONS = [
    ("float64", "float32"), ("float64", "float16"), ("float64", "int64"), ("float64", "int8"),
    ("float64", "bool"), ("float32", "float64"), ("float32", "complex128"), ("float16", "int32"),
    ("int64", "float64"), ("int64", "int16"), ("int32", "int64"), ("uint8", "int8"),
    ("bool", "uint64"), ("complex128", "complex64"),
]  # fmt: skip


@pytest.mark.parametrize(("old", "new"), CONVERSIONS)
def test_asarray_converts_arguments_and_results(default_device, old, new):
    def function(a):
        return gk.asarray(a, dtype=new), gk.asarray(copy_full.launch(a, shape=a.shape), dtype=new)

    a = numbers(old, 37)
    assert_as_without(function, (a % 127 if a.dtype.kind in "iu" else a * a.dtype.type(30),))


@pytest.mark.parametrize(
    ("values", "dtype", "error"),
    [
        (np.float64([1, 128]), np.int8, OverflowError),
        (np.float64([1, np.nan]), np.int8, ValueError),
        (np.int64([-1, 1]), np.uint64, OverflowError),
        (np.uint64([1, 2**63]), np.int64, OverflowError),
        (np.complex128([1, 2]), np.float64, TypeError),
    ],
)
def test_asarray_wraps_nothing(default_device, values, dtype, error):
    for function in (
        lambda a: gk.asarray(a, dtype=dtype),
        lambda a: gk.asarray(copy_full.launch(a, shape=2), dtype=dtype),
    ):
        with pytest.raises(error, match=np.dtype(dtype).name):
            gk.pipeline(function)(values)


def test_single_precision_still_objects_on_a_replay(default_device):
    run = gk.pipeline(lambda a, x: (copy_single.launch(a, shape=1), given_single.launch(x, shape=())))
    run(np.ones(1), 1.0), run(np.int64([1]), 1)
    for call in ((np.float64([1e300]), 1.0), (np.ones(1), 1e-300)):
        with pytest.warns(gk.PrecisionWarning):
            run(*call)
    for call in ((np.int64([2**40]), 1), (np.int64([1]), 2**40)):
        with pytest.raises(OverflowError, match='precision="full"'):
            run(*call)


def test_scalars_keep_their_types(default_device):
    scalars = [0.1, 1e-300, 5, -(2**62) - 1, 2**63 + 1, 7, 0.1 + 1e200j, True, np.True_, np.uint64(2**64 - 1)]
    scalars += [np.dtype(dtype).type(numbers(dtype, 1)[0]) for dtype in ir.ELEMENTS]
    assert_as_without(lambda x: [given_full.launch(x, shape=())], *[(x,) for x in scalars])
    assert_as_without(
        lambda x: [given_single.launch(x, shape=())], (np.float64(0.1),), (0.1j,), (np.int8(3),)
    )
    with pytest.raises(OverflowError, match="int64 or uint64"):
        gk.pipeline(lambda n: given_full.launch(n * n, shape=()))(2**40)


def test_a_long_double_is_not_narrowed_for_full_precision(default_device):
    for value in (np.longdouble(1) / 3, np.ones((), np.longdouble)):
        if value.itemsize > 8:
            with pytest.raises(TypeError, match="no device has"):
                gk.pipeline(lambda x: (copy_full if x.ndim else given_full).launch(x, shape=()))(value)
        assert gk.pipeline(lambda x: ops.sum(x))(np.ones(3, value.dtype)) == 3


ARITHMETIC = {
    "floats": (lambda a, b: (a / 3 + b, a * b, a < b, np.sqrt(abs(a))), [(0.1, 1e-40), (-1e200, 0.3)]),
    "long ints": (lambda a, b: (a * 3 + b, a / b, a % b, a >> 7), [(2**60 + 1, 2**53 + 1), (5, -3)]),
    "numpy's ints": (
        lambda a, b: (a // 3, a / b, a + b, a == b, a == 2.0**60, ~b, round(a), a.item() // 7),
        [(np.int64(2**60 + 1), np.uint64(2**60 + 127)), (np.int64(-7), np.uint64(3))],
    ),
    "numpy's floats": (
        lambda a, b: (a * 0.1, a + b, b / 3, b * b, b < 0.1, a.real),
        [(np.float32(0.1), np.float16(0.1)), (np.float32(1e7), np.float16(-3.3))],
    ),
    "complex": (
        lambda z, x: (z * z + x, x / z, abs(z), z.conjugate(), z.imag, -z, z**2, np.exp(1j * x), z == x),
        [(0.1 - 0.7j, 0.3), (3 + 0j, 3.0)],
    ),
    "numpy's complex": (
        lambda z, x: (z * x + 1j, z / 3, z.real, z.conj(), np.sqrt(z)),
        [(np.complex64(0.1 - 0.7j), 0.3), (np.complex64(-3), 1e-3)],
    ),
}


@pytest.mark.parametrize("name", ARITHMETIC)
def test_arithmetic_on_wide_scalars(default_device, name):
    formulas, calls = ARITHMETIC[name]
    assert_as_without(lambda a, b: [given_full.launch(x, shape=()) for x in formulas(a, b)], *calls)


def test_wide_scalars_stay_uniforms(default_device):
    runs = []
    run = gk.pipeline(lambda *xs: runs.append(None) or [given_full.launch(x * 3, shape=()) for x in xs])
    for call in ((0.1, 2**60, 0.1j), (1e300, -5, 2 - 1j)):
        assert [result.item() for result in run(*call)] == [x * 3 for x in call]
    assert len(runs) == 1


def test_a_pipeline_that_names_a_width_late_has_its_types_from_the_start(default_device):
    def function(a, x):
        zeros, third = np.zeros(3, a.dtype), x / 3
        return copy_full.launch(zeros, shape=3), given_full.launch(third, shape=())

    call = numbers("float64", 3), np.float32(1)
    assert_as_without(function, call)
    assert_as_without(lambda a, x: [gk.asarray(a, dtype=a.dtype)], call)
