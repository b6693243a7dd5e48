"""Sums, products, quotients and whole powers, by the steps that numpy takes."""

from __future__ import annotations

from glkernel import _ir as ir

from .terms import Complex, Term, Zero, call, choose, where

#: numpy multiplies out the whole powers below this one.
WHOLE_POWERS = 100


def add(z: Complex, w: Complex) -> Complex:
    return Complex(z.real + w.real, z.imag + w.imag)


def subtract(z: Complex, w: Complex) -> Complex:
    return Complex(z.real - w.real, z.imag - w.imag)


def negative(z: Complex) -> Complex:
    return Complex(-z.real, -z.imag)


def equal(z: Complex, w: Complex) -> Term:
    return z.real.equals(w.real) & z.imag.equals(w.imag)


def multiply(z: Complex, w: Complex) -> Complex:
    (a, b), (c, d) = z, w
    return Complex(a * c - b * d, 2 * (a * b) if z is w else a * d + b * c)


def divide(z: Complex, w: Complex) -> Complex:
    """Smith's method. It divides where numpy multiplies by a reciprocal, which a device may flush to zero."""
    (a, b), (c, d) = z, w
    if d.constant == 0:
        ratio: Term = Zero(call("ne", call("signbit", c), call("signbit", d)), c.floats.term(False))
        by_zero, scale = c.equals(0), c
        top = Complex(a + b * ratio, b - a * ratio)
    else:
        flat = abs(c) >= abs(d)
        larger, smaller = where(flat, c, d), where(flat, d, c)
        ratio = smaller / larger
        by_zero, scale = flat & c.equals(0), larger + smaller * ratio
        first, second = where(flat, a, b), where(flat, b, a)
        turned = first * ratio
        top = Complex(first + second * ratio, where(flat, second, turned) - where(flat, turned, second))
    top, scale = choose(by_zero, z, top), where(by_zero, 0.0, scale)
    return Complex(top.real / scale, top.imag / scale)


def one_like(z: Complex) -> Complex:
    return Complex(z.real.floats.term(1.0), z.real.floats.term(0.0))


def constant_power(z: Complex, exponent: int) -> Complex:
    if exponent in (1, 2, 3):
        return z if exponent == 1 else multiply(z, constant_power(z, exponent - 1))
    product = one_like(z)
    for place in range(abs(exponent).bit_length()):
        z = multiply(z, z) if place else z
        if abs(exponent) >> place & 1:
            product = multiply(product, z)
    return divide(one_like(z), product) if exponent < 0 else product


def whole_power(z: Complex, exponent: Term, wanted: Term) -> Complex:
    """Where `wanted`, the exponent is a whole number within `WHOLE_POWERS`."""
    floats, out = exponent.floats, exponent.floats.out

    def assign(variables: list[Term], terms: list[Term]) -> None:
        for variable, term in zip(variables, terms, strict=True):
            assert isinstance(variable.value, ir.Var)
            out.assign(variable.value, "copy", term.value)

    short = (exponent > 0) & (exponent < 4)  # numpy does not start these from 1.
    count = where(short, exponent - 1, abs(exponent))
    start = [
        *choose(short, z, one_like(z)),
        *z,
        count if floats.type is ir.FLOAT else call("to_float", count),
    ]
    state = [Term(floats, out.op("copy", term.value)) for term in start]
    product, square, left = Complex(*state[:2]), Complex(*state[2:4]), state[4]
    half = Term(floats, ir.Const(0.5, ir.FLOAT))
    with out.when(wanted.value), out.repeat(WHOLE_POWERS.bit_length()):
        halved = call("mul", left, half)
        rest = call("floor", halved)
        assign(
            state,
            [*choose(halved > rest, multiply(product, square), product), *multiply(square, square), rest],
        )
    return choose(exponent < 0, divide(one_like(z), product), product)
