"""Complex arithmetic and functions on devices."""

import cmath
import math

import numpy as np
import pytest
from support.complexes import FUNCTIONS, assert_close, expected_of, grid, scattered
from support.ir_kernels import Sketch

import glkernel as gk
from glkernel import thread
from glkernel._runtime.gl import GLExecutor

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def unit(dtype, device):
    """With it, 8 is half of the 2**-44 that is promised where float64 is emulated."""
    return 2.0**-23 if dtype == "complex64" else 2.0**-52 if device.profile == "opengl" else 2.0**-48


def functions_agree(device, dtype, ops):
    z = np.concatenate([grid(dtype, 1e-10, 1e30), scattered(dtype, 211)])
    for op in ops:
        sketch, given = Sketch(), z[abs(z) < 4] if op == "exp2" else z
        [found] = sketch.run(device, len(given), sketch.op(op, sketch.element(given)))
        assert_close(found, expected_of(op, given), unit(dtype, device), 8, given)


def test_every_function_of_a_complex64(default_device):
    functions_agree(default_device, "complex64", FUNCTIONS)


@pytest.mark.parametrize("name", ["webgl1", "opengl"])
def test_functions_of_a_complex128(open_device, name):
    functions_agree(open_device(name), "complex128", ["sqrt", "log", "cosh", "acos", "atanh"])


def arithmetic(a, b):
    z, w = a[thread.x], b[thread.x]
    return z * w - z, z / w, np.sqrt(-1 * z), np.sqrt(w.real - z), z**3, z != w


def arithmetic_agrees(device, dtype):
    a, b = (np.ravel(side) for side in np.meshgrid(grid(dtype), grid(dtype)[::3]))
    *found, unequal = gk.kernel(arithmetic, precision="full")(a, b, shape=len(a))
    expected = [a * b - a, a / b, np.sqrt(-1 * a), np.sqrt(b.real - a), np.power(a, np.full_like(a, 3))]
    for root in (*found[2:4], *expected[2:4]):  # The sign of a NaN is open, and a root passes it on.
        root.imag[np.isnan(root)] = abs(root.imag[np.isnan(root)])
    for ours, numpys in zip(found, expected, strict=True):
        assert_close(ours, numpys, unit(dtype, device), 4, a, b)
    np.testing.assert_array_equal(unequal, a != b)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_arithmetic_keeps_the_zeros_that_choose_a_side_of_a_cut(wide_device, dtype):
    arithmetic_agrees(wide_device, dtype)


def test_in_a_browser(open_device):
    with open_device("browser-webgl1") as device:
        arithmetic_agrees(device, "complex64")
        functions_agree(device, "complex64", ["exp", "asin", "tanh"])
        functions_agree(device, "complex128", ["sqrt"])


def test_powers_with_exponents_known_only_at_run_time(device):
    @gk.kernel
    def powers(a, n, w):
        return a[thread.x] ** n, a[thread.x] ** w

    a = np.complex64([1j, 1 + 1j, -2 + 1j, 0, -1, 3, 0.5 - 0.25j])
    for n, w in ((2, 0.5), (11, 1 - 2j), (0, -3)):
        whole, general = powers(a, n, complex(w), shape=7)
        np.testing.assert_array_equal(whole, [complex(z) ** n for z in a])
        assert_close(general, np.power(a.astype(complex), np.full(7, complex(w))), 2.0**-23, 8, a)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_modulus_is_compared_as_its_root_would_be(default_device, dtype):
    @gk.kernel(precision="full")
    def compared(a):
        z = a[thread.x]
        return [abs(z) < 5, abs(z) <= 5, abs(z) > 5, 5 <= abs(z), abs(z) > 0.1, abs(z) < 0.1]

    z = grid(np.result_type(dtype, 1j), 0.1, 4, 5, 1e-30, 1e30, 5 - 2.0**-21, 5 + 2.0**-21)
    size = abs(z)
    expected = [
        size < 5,
        size <= 5,
        size > 5,
        size >= 5,
        size > size.dtype.type(0.1),
        size < size.dtype.type(0.1),
    ]
    np.testing.assert_array_equal(compared(z, shape=len(z)), np.transpose(expected))


def test_a_fourier_transform(default_device):
    @gk.kernel
    def transform(a):
        total = 0j
        for n in range(len(a)):
            total += a[n] * cmath.exp(-2j * math.pi * (thread.x * n % len(a)) / len(a))
        return total

    a = scattered("complex64", 37)[:37]
    np.testing.assert_allclose(transform(a, shape=37), np.fft.fft(a.astype(complex)), atol=1e-4, rtol=0)


def with_cmath(a):
    z = a[thread.x]
    size, angle = cmath.polar(z)
    near = cmath.isclose(z, 1j, abs_tol=0.01) or cmath.isnan(z) or np.isreal(z)
    return cmath.rect(2, z.real), size, angle, near, cmath.tanh(z), cmath.acosh(z), cmath.log(z)


def ill_conditioned(a):
    z = a[thread.x]
    return np.exp2(z * 1j + 900j), z**60.5, (z * 1e30) ** (0.1 + 9j), np.log1p(z.real * 1e-20 + 0j), np.tan(z)


def test_check_runs_cmath_in_cpython(default_device):
    z = np.complex64([0, 1j, -2, 1 + 3j, complex(0, np.nan), complex(np.inf, 1), complex(-0.5, -0.0)])
    gk.kernel(with_cmath).check(z, shape=len(z))
    gk.kernel(lambda a: cmath.acosh(a[thread.x]), precision="full").check(z, shape=len(z))


@pytest.mark.filterwarnings("ignore::glkernel.PrecisionWarning")
@pytest.mark.parametrize("fastmath", [False, True])
def test_check_allows_for_the_steps_within_a_function(default_device, fastmath):
    z = np.exp(np.linspace(-0.5 - 3j, 0.5 + 3j, 211)).astype(np.complex64)
    gk.kernel(ill_conditioned, fastmath=fastmath).check(z, shape=len(z))


def test_verification_sees_a_wrong_complex_shader(alarms, monkeypatch):
    create = GLExecutor.create_shader

    def miscompiling(executor, vertex, fragment):
        return create(executor, vertex, fragment.replace("0.3125", "0.4125"))

    monkeypatch.setattr(GLExecutor, "create_shader", miscompiling)
    kernel = gk.kernel(lambda a: cmath.exp(a[thread.x] * (0.3125 + 1j)) / a[thread.x])
    with gk.Device("webgl1", backend="gl"), pytest.raises(gk.DeviceError, match=r"\.real|\.imag"):
        kernel(np.complex64([1 + 2j, 3 - 1j, 0.5j]), shape=3)
    alarms.clear()
