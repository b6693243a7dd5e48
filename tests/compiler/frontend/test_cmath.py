"""`cmath` in kernels, against CPython's own. This needs no GL."""

import cmath

import numpy as np
import pytest
from support.complexes import assert_close, grid

import glkernel as gk
from glkernel import thread

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

FUNCTIONS = [name for name, value in vars(cmath).items() if callable(value) and not name.startswith("_")]
Z = grid("complex128")


def results(function, *arrays, precision="full"):
    if len(arrays) == 1:
        kernel = gk.kernel(lambda a: function(a[thread.x]), precision=precision)
    else:
        kernel = gk.kernel(lambda a, b: function(a[thread.x], b[thread.x]), precision=precision)
    return np.array(kernel.reference(*arrays, shape=len(arrays[0]))).T


def agrees_where_python_answers(function, *arrays):
    compared = 0
    for found, *numbers in zip(results(function, *arrays), *(a.tolist() for a in arrays), strict=True):
        try:
            expected = np.array(function(*numbers))
        except (ValueError, OverflowError):
            continue
        assert found.dtype == expected.dtype
        found, expected = (np.array(x, complex, ndmin=1) for x in (found, expected))
        if np.isnan(expected).any():  # C leaves the sign of an infinity beside a NaN open.
            found, expected = (abs(x.view(float)).view(complex) for x in (found, expected))
        assert_close(found, expected, 2.0**-52, 4, *numbers)
        compared += 1
    assert compared > len(arrays[0]) // 2


@pytest.mark.parametrize("name", sorted(set(FUNCTIONS) - {"rect", "isclose"}))
def test_functions_of_one_number(name):
    # At an angle of inf or NaN, a few of CPython's results depend on its version. Kernels give numpy's.
    angle = {"acosh": Z.imag, "exp": Z.imag, "tanh": Z.imag, "tan": Z.real}.get(name, np.zeros(len(Z)))
    agrees_where_python_answers(getattr(cmath, name), Z[np.isfinite(angle)])
    agrees_where_python_answers(getattr(cmath, name), np.arange(-3, 4))


def test_functions_of_two_numbers():
    agrees_where_python_answers(cmath.rect, Z.real, Z.imag)
    finite = Z[np.isfinite(Z) & (Z.imag != 0)]
    agrees_where_python_answers(cmath.log, finite, finite[::-1] * 1.5)
    for other in (Z, Z[::-1], Z + 1e-10, Z + 1e-8j, Z + 0.1):
        agrees_where_python_answers(cmath.isclose, Z, other)
        agrees_where_python_answers(lambda a, b: cmath.isclose(a, b, rel_tol=0.04, abs_tol=1e-9), Z, other)


def test_numpy_answers_where_python_raises():
    z = np.array([0, 1, 1000, complex(1, np.inf)])
    for ours, numpys in ((cmath.log, np.log), (cmath.atanh, np.arctanh), (cmath.exp, np.exp)):
        np.testing.assert_array_equal(results(ours, z), numpys(z))
    assert results(lambda z: z + cmath.log(0), z)[0] == -np.inf


def test_constants():
    def constants(z):
        return [
            z + cmath.pi,
            cmath.e,
            cmath.tau,
            cmath.inf,
            cmath.infj,
            cmath.nan,
            cmath.nanj,
            cmath.sqrt(-4),
        ]

    np.testing.assert_array_equal(results(constants, np.array([1j])).ravel(), constants(1j))


@pytest.mark.parametrize("dtype", ["float32", "int32", "complex64"])
def test_at_single_precision_results_have_32_bits(dtype):
    z = np.array([-4, 9, 0], dtype)
    for function in (
        cmath.sqrt,
        cmath.phase,
        lambda z: cmath.rect(2, z.real),
        lambda z: cmath.log(z + 5, 3j),
    ):
        found, expected = results(function, z, precision="single"), np.array(list(map(function, z.tolist())))
        assert found.dtype == ("complex64" if expected.dtype == complex else "float32")
        np.testing.assert_allclose(found, expected, rtol=3e-7)


@pytest.mark.parametrize("function", [np.iscomplex, np.isreal, np.angle, np.conj, np.abs, np.reciprocal])
def test_numpys_functions_of_parts(function):
    for z in (Z[np.isfinite(Z) & (Z != 0)], np.float32([1, -2])):
        found = results(function, z)
        assert found.dtype == function(z).dtype
        np.testing.assert_allclose(found, function(z), rtol=1e-15)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda z: cmath.rect(z, 1), r"cmath.rect\(\) needs a real number"),
        (lambda z: cmath.exp((z, z)), r"cmath.exp\(\) needs a number"),
        (lambda z: cmath.isclose(z, z, rel_tol=z), "a tolerance of cmath.isclose"),
        (lambda z: cmath.log(z, 2, 3), "too many"),
    ],
)
def test_mistakes(function, message):
    with pytest.raises(gk.CompileError, match=message):
        results(function, Z)
