"""Roots, exponentials, logarithms and powers.

A formula selects the argument of a real function rather than call it twice, since a driver takes about
a second to compile each call on float64.
"""

from __future__ import annotations

import math

from . import arithmetic
from .terms import Complex, Term, call, choose, where


def largest_exponent(x: Term) -> float:
    """A number whose exponential is a little short of overflow."""
    return math.floor(math.log(x.floats.limits.max)) - 1.0


def larger_part(z: Complex) -> Term:
    return call("max", abs(z.real), abs(z.imag))


def has_infinity(z: Complex) -> Term:
    return call("isinf", z.real) | call("isinf", z.imag)


def scaled_if(condition: Term, factor: float, z: Complex) -> Complex:
    """Otherwise `z` keeps every bit, which an emulated product with 1 would not."""
    return choose(condition, (z.real * factor, z.imag * factor), z)


def _rescaling(z: Complex) -> tuple[Complex, Term, Term]:
    """`z` with a modulus that is neither subnormal nor near overflow, and whether it was huge or tiny.

    A huge one is multiplied by 2**-4, and a tiny one by 2**64.
    """
    size, limits = larger_part(z), z.real.floats.limits
    huge, tiny = size > 2.0 ** (limits.maxexp - 4), size < 2.0 ** (limits.minexp + 32)
    return choose(tiny, (z.real * 2.0**64, z.imag * 2.0**64), scaled_if(huge, 2.0**-4, z)), huge, tiny


def larger_root(z: Complex) -> Term:
    """The size of the larger part of the square root, if the modulus is well short of overflow."""
    return call("sqrt", 0.5 * (abs(z.real) + call("hypot", *z)))


def root_from(z: Complex, larger: Term) -> Complex:
    """The sizes of both parts of the square root."""
    smaller = where(larger.equals(0), 0.0, abs(z.imag) / (2 * larger))
    return choose(z.real < 0, (smaller, larger), Complex(larger, smaller))


def sqrt(z: Complex) -> Complex:
    scaled, huge, tiny = _rescaling(z)
    root = root_from(z, larger_root(scaled) * where(huge, 4.0, where(tiny, 2.0**-32, 1.0)))
    real, imag = choose(call("isinf", z.imag), (math.inf, math.inf), root)
    return Complex(real, imag.signed_as(z.imag))


def direction(z: Complex) -> Complex:
    """The cosine and sine of `z.imag`. Beside an infinite `z.real`, the cosine is never NaN."""
    lost = call("isinf", z.real) & ~call("isfinite", z.imag)
    return Complex(where(lost, 1.0, call("cos", z.imag)), call("sin", z.imag))


def _exponential(z: Complex, op: str, limit: float) -> Complex:
    """Beyond `limit` the modulus is applied in two halves, since it may overflow where a part does not."""
    (x, y), (cosine, sine) = z, direction(z)
    large = x > limit
    size = call(op, where(large, 0.5 * x, x))
    again = where(large, size, 1.0)
    vanishes = y.equals(0) | (call("isinf", x) & (x < 0) & ~call("isfinite", y))
    return Complex(
        size * cosine * again, where(vanishes, y.floats.term(0.0).signed_as(y), size * sine * again)
    )


def exp(z: Complex) -> Complex:
    return _exponential(z, "exp", largest_exponent(z.real))


def exp2(z: Complex) -> Complex:
    return _exponential(Complex(z.real, z.imag * math.log(2)), "exp2", z.real.floats.limits.maxexp - 1)


def expm1(z: Complex) -> Complex:
    """C has no such function, and numpy's makes no special case of infinities."""
    x, y = z
    cosine, sine = call("cos", y), call("sin", y)
    versine = where(cosine > 0.5, sine * sine / (1 + cosine), 1 - cosine)
    large = x > largest_exponent(x)
    size = call("exp", where(large, 0.5 * x, x))
    again = where(large, size, 1.0)
    return Complex(where(large, size, call("expm1", x)) * cosine * again - versine, size * sine * again)


def _logarithm(z: Complex, excess: Term) -> Complex:
    """`excess` is the squared modulus less 1. Near 1, it restores what rounding took from the modulus."""
    scaled, huge, tiny = _rescaling(z)
    size = call("hypot", *scaled)
    rounded = (size - 1) * (size + 1)
    restored = where(abs(excess) < 0.5, 0.5 * (excess - rounded) * (1 - rounded), 0.0)
    shift = where(huge, 4 * math.log(2), where(tiny, -64 * math.log(2), restored))
    return Complex(call("log", size) + shift, call("atan2", z.imag, z.real))


def log(z: Complex) -> Complex:
    larger, smaller = larger_part(z), call("min", abs(z.real), abs(z.imag))
    return _logarithm(z, (larger - 1) * (larger + 1) + smaller * smaller)


def log1p(z: Complex) -> Complex:
    x, y = z
    return _logarithm(Complex(x + 1, y), x * (x + 2) + y * y)


def log2(z: Complex) -> Complex:
    return Complex(*(part * math.log2(math.e) for part in log(z)))


def log10(z: Complex) -> Complex:
    return Complex(*(part * math.log10(math.e) for part in log(z)))


def power(z: Complex, w: Complex) -> Complex:
    exponent = w.real.constant if w.imag.constant == 0 else None
    if exponent == 0:
        return arithmetic.one_like(z)
    if exponent == 2:  # as for an array, of which numpy takes the square
        return arithmetic.multiply(z, z)
    is_whole = (
        w.imag.equals(0) & w.real.equals(call("floor", w.real)) & (abs(w.real) < arithmetic.WHOLE_POWERS)
    )
    if exponent is not None and is_whole.constant:
        result = arithmetic.constant_power(z, int(exponent))
    else:
        result = sqrt(z) if exponent == 0.5 else exp(_infinite_product(w, log(z)))
        if exponent is None and not w.imag.constant:
            result = choose(is_whole, arithmetic.whole_power(z, w.real, is_whole), result)
    of_zero = where(w.real > 0, 0.0, math.nan)
    result = choose(z.real.equals(0) & z.imag.equals(0), (of_zero, of_zero), result)
    return choose(w.real.equals(0) & w.imag.equals(0), (1.0, 0.0), result)


def _infinite_product(z: Complex, w: Complex) -> Complex:
    """C's product, which is infinite if a factor is, even where the plain one has NaN in both parts."""

    def heading(factor: Complex) -> Complex:
        infinite = has_infinity(factor)
        sizes = (
            where(call("isinf", x), 1.0, where(infinite | call("isnan", x), 0.0, abs(x))) for x in factor
        )
        return Complex(*map(Term.signed_as, sizes, factor))

    plain = arithmetic.multiply(z, w)
    lost = call("isnan", plain.real) & call("isnan", plain.imag) & (has_infinity(z) | has_infinity(w))
    real, imag = arithmetic.multiply(heading(z), heading(w))
    return choose(lost, (real * math.inf, imag * math.inf), plain)
