"""Trigonometric and hyperbolic functions, and their inverses after Kahan's formulas for branch cuts.

Each function is its twin with the axes exchanged, as in sin(x + iy) = swapped(sinh(y + ix)).
"""

from __future__ import annotations

import math

from .exponentials import (
    direction,
    has_infinity,
    larger_part,
    larger_root,
    largest_exponent,
    root_from,
    scaled_if,
)
from .terms import Complex, Term, call, choose, where


def _swapped(z: Complex) -> Complex:
    return Complex(z.imag, z.real)


def _sinh_and_cosh(grown: Term) -> tuple[Term, Term]:
    """Of the number whose `expm1` is `grown`, which is finite and not negative."""
    shrunk = grown / (grown + 1)
    return 0.5 * (grown + shrunk), 1 + 0.5 * grown * shrunk


def _hyperbolic(z: Complex, is_sine: bool) -> Complex:
    """A factor that is exactly zero gives zero, even beside infinity or NaN."""
    (x, y), (cosine, sine) = z, direction(z)
    large = abs(x) > largest_exponent(x)
    grown = call("expm1", where(large, 0.5 * abs(x), abs(x)))
    odd, even = (where(large, 0.5 * grown, value) for value in _sinh_and_cosh(grown))
    odd, again = odd.signed_as(x), where(large, grown, 1.0)
    if is_sine:
        real = where(x.equals(0) & call("isnan", cosine), x, odd * cosine * again)
        real = where(call("isnan", sine), abs(real), real)
        return Complex(real, where(y.equals(0), y, even * sine * again))
    flat = y.equals(0) | (x.equals(0) & call("isnan", sine))
    zero = where(call("ne", call("signbit", x), call("signbit", y)), -0.0, 0.0)
    return Complex(even * cosine * again, where(flat, zero, odd * sine * again))


def sinh(z: Complex) -> Complex:
    return _hyperbolic(z, is_sine=True)


def cosh(z: Complex) -> Complex:
    return _hyperbolic(z, is_sine=False)


def tanh(z: Complex) -> Complex:
    x, y = z
    tangent = call("tan", where(call("isinf", x) & ~call("isfinite", y), y.floats.term(0.0).signed_as(y), y))
    odd, even = _sinh_and_cosh(call("expm1", call("min", abs(x), largest_exponent(x))))
    squared_cosine = 1 / (1 + tangent * tangent)
    scale = odd * odd + squared_cosine
    real = where((abs(x) > 20) & ~call("isnan", tangent), 1.0, odd * even / scale)
    imag = tangent * squared_cosine / scale
    return Complex(where(x.equals(0), x, real.signed_as(x)), where(y.equals(0), y, imag))


def sin(z: Complex) -> Complex:
    return _swapped(sinh(_swapped(z)))


def cos(z: Complex) -> Complex:
    return cosh(Complex(-z.imag, z.real))


def tan(z: Complex) -> Complex:
    return _swapped(tanh(_swapped(z)))


def _arc(z: Complex) -> tuple[Term, Term, Term]:
    """In proportion, the sine and cosine of the real part of asin(z); and the size of its imaginary part."""
    huge = larger_part(z) > 2.0**100  # Beside that, 1 counts for nothing.
    x, y = scaled_if(huge, 2.0**-4, Complex(z.real, abs(z.imag)))
    (p, q), (u, v) = (root_from(w, larger_root(w)) for w in (Complex(1 + x, y), Complex(1 - x, y)))
    height = call("asinh", u * q + v * p) + where(huge, 4 * math.log(2), 0.0)
    cosine, height = choose(has_infinity(z), (y, math.inf), Complex(p * u + q * v, height))
    return x, where(z.real.equals(0), 1.0, cosine), height


def asin(z: Complex) -> Complex:
    sine, cosine, height = _arc(z)
    return Complex(call("atan2", sine, cosine), height.signed_as(z.imag))


def acos(z: Complex) -> Complex:
    sine, cosine, height = _arc(z)
    return Complex(call("atan2", cosine, sine), -height.signed_as(z.imag))


def asinh(z: Complex) -> Complex:
    return _swapped(asin(_swapped(z)))


def acosh(z: Complex) -> Complex:
    sine, cosine, height = _arc(z)
    return Complex(height, call("atan2", cosine, sine).signed_as(z.imag))


def atanh(z: Complex) -> Complex:
    """Its real part is log1p(4x / |1 - z|**2) / 4. Both ends of the range need squares kept in bounds."""
    limits = z.real.floats.limits
    reach = limits.maxexp // 2 - 4
    huge, factor = larger_part(z) > 2.0**reach, 2.0 ** -(reach + 6)
    one, (x, y) = where(huge, factor, 1.0), scaled_if(huge, factor, Complex(abs(z.real), abs(z.imag)))
    gap = one - x
    # Beside the pole it is log(2 / y) / 2, and that quotient is made smaller by 2**shift.
    at_pole, shift = abs(z.real).equals(1) & (abs(z.imag) < 2.0**-reach), limits.nmant + 2
    ratio = where(at_pole, 2.0 ** (1 - shift), 4 * x * one) / where(at_pole, y, gap * gap + y * y)
    growth = call("log1p", ratio)
    real = where(at_pole, 0.5 * (growth + shift * math.log(2)), 0.25 * growth)
    imag = 0.5 * call("atan2", 2 * y * one, gap * (one + x) - y * y)
    far = where(call("isnan", y), y, math.pi / 2)
    real, imag = choose(has_infinity(z), (0.0, far), Complex(where(z.real.equals(0), 0.0, real), imag))
    return Complex(real.signed_as(z.real), imag.signed_as(z.imag))


def atan(z: Complex) -> Complex:
    return _swapped(atanh(_swapped(z)))
