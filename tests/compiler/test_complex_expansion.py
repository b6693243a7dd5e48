"""The real operations that complex ones become, interpreted and held against numpy and mpmath."""

import operator
import re

import mpmath
import numpy as np
import pytest
from support.complexes import FUNCTIONS, assert_close, errors, expected_of, extremes, grid, scattered
from support.ir_kernels import Sketch

import glkernel as gk
from glkernel import _ir as ir
from glkernel import thread
from glkernel._compiler.passes.wide import expand_complex
from glkernel._ir import walk
from glkernel._reference import interpret

pytestmark = [
    pytest.mark.parametrize("dtype", ["complex64", "complex128"]),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]


def expanded(op, *operands, fastmath=False):
    """The result and the kernel. A scalar is a constant, and a real array is converted in the kernel."""
    sketch = Sketch()
    values = [sketch.element(x) if np.ndim(x) else sketch.constant(x) for x in operands]
    [type] = {value.type for value in values if value.type.kind == "c"}
    result = sketch.op(op, *(sketch.to(type, value) for value in values))
    results = (ir.Result(result.type.dtype, (result,)),)
    kernel = ir.Kernel(op, 1, (*sketch.arrays,), (), sketch.body, results, sketch.span, fastmath=fastmath)
    kernel, arrays = expand_complex(kernel), [*sketch.arrays.values()]
    return interpret(kernel, arrays, (), arrays[0].shape)[0], kernel


def all_pairs(first, second):
    return np.repeat(first, len(second)), np.tile(second, len(first))


def ulp(dtype):
    return np.finfo(dtype).eps


@pytest.mark.parametrize("op", ["add", "sub", "mul", "div", "eq", "ne"])
def test_arithmetic_has_numpys_zeros_infinities_and_nans(op, dtype):
    z, function = grid(dtype), getattr(operator, op.replace("div", "truediv"))
    real, constants = z.imag[:13], np.array([2, -1, 1, 0, 1j, complex(-0.0, -3), 0.5 - 2j], dtype)
    cases = [all_pairs(z, z), all_pairs(z, real), all_pairs(real, z)]
    for a, b in (*cases, *((z, c) for c in constants), *((c, z) for c in constants)):
        found, _ = expanded(op, a, b)
        if op in ("eq", "ne"):
            np.testing.assert_array_equal(found, function(a, b))
        else:
            assert_close(found, function(a, b), ulp(dtype), 2 * (op == "div"), a, b)


def test_division_does_not_overflow_on_the_way(dtype):
    z, top = np.array([3 + 4j, 1 - 2j, 7j], dtype), np.finfo(dtype).maxexp - 8
    for scale in (2.0**top, 2.0**-top):
        assert_close(expanded("div", z * scale, z[::-1] * scale)[0], z / z[::-1], ulp(dtype), 2, z)


def test_powers_of_special_numbers(dtype):
    z = grid(dtype)
    a, b = all_pairs(z, z)
    assert_close(expanded("pow", a, b)[0], np.power(a, b), ulp(dtype), 16, a, b)
    for exponent in np.array([0, 1, 3, 4, 7, -1, -2, -5, 2.5, 1j, 100], dtype):
        expected = np.power(z, np.full_like(z, exponent))
        assert_close(expanded("pow", z, exponent)[0], expected, ulp(dtype), 8 + 2 * abs(exponent), z)


def test_whole_powers_of_gaussian_integers_are_exact(dtype):
    z, n = all_pairs(np.array([1j, -1, 1 + 1j, -1 + 1j], dtype), np.arange(-99, 100).astype(dtype))
    expected = [complex(base) ** int(count.real) for base, count in zip(z, n, strict=True)]
    np.testing.assert_array_equal(expanded("pow", z, n)[0], expected)


@pytest.mark.parametrize("op", FUNCTIONS)
def test_functions_have_numpys_cuts_and_limits(op, dtype):
    z = extremes(dtype)
    if op == "exp2":  # numpy rounds the product with log(2) in both parts.
        z = z[~np.any([np.isfinite(part) & (abs(part) > 3) for part in (z.real, z.imag)], axis=0)]
    if op in ("expm1", "log1p"):  # numpy's own overflow early.
        z = z[
            ~np.isin(abs(z.real), [np.finfo(dtype).max, z.real.dtype.type(np.log(np.finfo(dtype).max) + 0.2)])
        ]
    found, expected = expanded(op, z)[0], expected_of(op, z)
    assert_close(found, expected, ulp(dtype), 4, z)


@pytest.mark.parametrize("op", FUNCTIONS)
def test_functions_are_accurate(op, dtype):
    exact = {"exp2": lambda z: 2**z, "log2": lambda z: mpmath.log(z, 2)}.get(op) or getattr(mpmath, op)
    z = scattered(dtype, 13)
    if not op.startswith(("a", "log", "sqrt")):
        z = z[abs(z) < (4 if op == "exp2" else 80)]
    with mpmath.workprec(2200 if op.startswith("a") else 120):
        expected = np.array([complex(exact(mpmath.mpc(complex(number)))) for number in z])
    assert errors(expanded(op, z)[0], expected, ulp(dtype)).max() <= 4


def arithmetic_in(kernel):
    ops = [s.op for s in walk.statements(kernel.body) if isinstance(s, ir.Assign)]
    return sorted(op for op in ops if op in ("add", "sub", "mul", "div"))


def test_a_real_operand_costs_two_operations_where_they_are_dear_or_zeros_have_no_sign(dtype):
    z = scattered(dtype, 3)[:6]
    for op in ("mul", "div"):
        found, kernel = expanded(op, z, z.imag, fastmath=dtype == "complex64")
        assert arithmetic_in(kernel) == [op, op]
        np.testing.assert_array_equal(found.real, (np.multiply if op == "mul" else np.divide)(z.real, z.imag))


def test_mandelbrot_takes_no_more_products_than_with_pairs(dtype, default_device):
    def with_complex(a):
        z = c = a[thread.x]
        for _ in range(1000):
            z = z * z + c if abs(z) < 2 else z
        return z

    def with_pairs(a):
        c = a[thread.x]
        x, y = c.real, c.imag
        for _ in range(1000):
            x, y = (x * x - y * y + c.real, 2 * x * y + c.imag) if x * x + y * y < 4 else (x, y)
        return complex(x, y)

    a = gk.asarray(np.zeros(7), dtype=dtype)
    ours, theirs = (gk.kernel(f).explain(a, shape=7).stages["flatten"] for f in (with_complex, with_pairs))
    assert "hypot" not in ours
    form = "_unscaled(" if dtype == "complex128" else "("
    for op in (f"(add|sub)(_rounded)?{form}", f"mul{form}"):
        found, allowed = (len(re.findall(op.removesuffix("(") + r"\(", text)) for text in (ours, theirs))
        assert 0 < found <= allowed
