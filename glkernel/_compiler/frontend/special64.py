"""The functions of `special` that float64 needs other forms of, written in the kernel language.

A device's float64 arithmetic may have only 46 bits. Bit casts, comparisons, `rint` and products with a power
of two are exact, and a function sees all 53 bits of its argument, so arguments go to those unrounded.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .special import polynomial

_EXPONENT_UNIT, _INFINITY, _MAGNITUDE = 1 << 52, 2047 << 52, (1 << 63) - 1
#: From here on, Stirling's series is used.
_LARGE = 10.0
#: Each as a head and a tail. The head of e has 21 bits, so that its product with a short number is exact.
_E = 2.718282699584961, -8.711259157021397e-07
_ROOT_OF_TAU = 2.5066282746310007, -1.8328579980459167e-16


def to_bits(x: float) -> int:
    """Compiles to one operation, as does `from_bits`."""
    return int(np.float64(x).view(np.int64))


def from_bits(bits: int) -> float:
    return float(np.int64(bits).view(np.float64))


def frexp(x: float) -> Any:
    """This and the next two go by the bits, since a device's arithmetic may take a subnormal for zero."""
    size = to_bits(x) & _MAGNITUDE
    if size == 0 or size >= _INFINITY:
        return x, 0
    # A subnormal's bits count multiples of 2**-1074.
    is_subnormal = size < _EXPONENT_UNIT
    bits = to_bits(float(size)) if is_subnormal else size
    exponent = (bits >> 52) - 1022
    return _signed(bits - exponent * _EXPONENT_UNIT, x), exponent - (1074 if is_subnormal else 0)


def ldexp(x: float, exponent: int) -> float:
    fraction, own = frexp(x)
    size, exponent = to_bits(fraction) & _MAGNITUDE, exponent + own
    if size == 0 or size >= _INFINITY:
        return x
    is_subnormal = exponent < -1021
    size += (max(exponent + 1074, -2) if is_subnormal else exponent) * _EXPONENT_UNIT
    return _signed(_INFINITY if exponent > 1024 else round(from_bits(size)) if is_subnormal else size, x)


def nextafter(x: float, y: float) -> float:
    place, goal = _place(x), _place(y)
    if place == goal or math.isnan(x) or math.isnan(y):
        return x if math.isnan(x) else y
    return _signed(abs(place + (1 if goal > place else -1)), x if place else y)


def _signed(size: int, model: float) -> float:
    return from_bits(size | to_bits(model) & ~_MAGNITUDE)


def _place(x: float) -> int:
    """How many floats it is above zero."""
    bits = to_bits(x)
    return -(bits & _MAGNITUDE) if bits < 0 else bits


def remainder(x: float, y: float) -> float:
    """At most one difference is rounded, so a small remainder keeps its accuracy."""
    size, twice = abs(y), 2.0 * abs(y)
    left = math.fmod(abs(x), twice)
    if 2.0 * left > size:
        if 2.0 * (left - size) < size:
            left -= size
        else:
            left = 2.0 * (0.5 * left - size) if math.isinf(twice) else left - twice
    return -left if np.signbit(x) else left


def _sin_pi(x: float) -> Any:
    whole = np.rint(x)
    sine = math.sin(math.pi * (x - whole))
    return sine if np.floor(0.5 * whole) == 0.5 * whole else -sine


def sinc(x: float) -> Any:
    return 1.0 if abs(x) < 1e-9 else _sin_pi(x) / (math.pi * x)


# Chebyshev fits, highest power first: of (1 / gamma(2 + z) - 1) / z for z from -1/2 to 1/2; of
# lgamma(2 + z) / z for z from -3/4 to 1/2; and of x times what lgamma(x) has beyond Stirling's formula,
# in 1 / x**2.
_RECIPROCAL_NEAR_2 = (
    -1.2682581353935384e-09, -1.9994104549517798e-07, 1.3388820307344644e-06, -2.5909017662760386e-06,
    -1.7545924554264767e-05, 0.00014559646753133229, -0.00036083781058715277, -0.0008043298040942826,
    0.008023273022031254, -0.017645244548956805, -0.02455249000539633, 0.19109110138767293,
    -0.23309373642178674, -0.4227843350984671,
)  # fmt: skip
_LGAMMA_NEAR_2 = (
    -1.4427747303509595e-07, -7.727327530285385e-08, -1.736660316326268e-08, 3.66529171043464e-07,
    -4.5172517222650804e-07, 8.781963368636073e-07, -2.0532766649484134e-06, 4.395623759794621e-06,
    -9.433730911910839e-06, 2.0503882702645786e-05, -4.4927323253898135e-05, 9.945783913330653e-05,
    -0.00022315464669130103, 0.0005096695054915424, -0.0011927539179523957, 0.002890510331383695,
    -0.007385551028502159, 0.02058080842777418, -0.06735230105319989, 0.32246703342411326,
    0.42278433509846713,
)  # fmt: skip
_LOG_STIRLING = (
    -0.0017404560390011845, 0.0008398119452648516, -0.0005952281678273074, 0.0007936507705360397,
    -0.002777777777758028, 0.08333333333333333,
)  # fmt: skip
_EXPM1_OVER_X = tuple(1 / math.factorial(n) for n in range(6, 0, -1))


def gamma(x: float) -> Any:
    whole = np.rint(x)
    if x > 172.0:
        return math.inf
    if math.isnan(x) or (x < 0.0 and x == whole):
        return math.nan
    if abs(x) < _LARGE or (x == whole and x < 24.0):
        return _gamma_by_steps(x, whole)
    return _gamma_by_stirling(x)


def _gamma_by_steps(x: float, whole: float) -> Any:
    """From the nearest point around 2. The product has a head of short factors, which seldom rounds."""
    z = x - whole
    short = np.rint(16.0 * z) / 16.0
    rest, head, tail = z - short, 1.0, 0.0
    for step in range(min(int(whole), 2), max(int(whole), 2)):
        if step != 0:
            head, tail = head * (short + step), tail * (z + step) + head * rest
    product, excess = head + tail, z * polynomial(z, _RECIPROCAL_NEAR_2)
    if whole >= 2.0:
        return product / (1.0 + excess)
    inverse = 1.0 / (head + (tail + product * excess))
    return inverse if whole == 1.0 else inverse / (x if whole == 0.0 else z)


def _gamma_by_stirling(x: float) -> Any:
    """(x / e) ** x is the power of a short base. What that leaves out joins the small series."""
    size = min(abs(x), 200.0)
    base = np.rint(size * (65536.0 / math.e)) / 65536.0
    gap, inverse = size - base * _E[0] - base * _E[1], 1.0 / size
    share = gap * inverse
    small = gap + gap * share * (0.5 + share * (1.0 / 3.0)) + _beyond_stirling(inverse)
    small = small if x > 0.0 else -small
    factor = _ROOT_OF_TAU[0] + (_ROOT_OF_TAU[1] + _ROOT_OF_TAU[0] * small * polynomial(small, _EXPM1_OVER_X))
    is_halved = size > 171.0  # The whole power would overflow before gamma does.
    power = base ** (0.5 * size if is_halved else size)
    other, root = power if is_halved else 1.0, math.sqrt(size)
    if x > 0.0:
        return factor / root * power * other
    return 0.5 * factor / (_sin_pi(x) * root) / power / other


def _beyond_stirling(inverse: float) -> Any:
    return inverse * polynomial(inverse * inverse, _LOG_STIRLING)


def lgamma(x: float) -> Any:
    size = abs(x)
    z = size if size < 0.5 else size - (1.0 if size < 1.25 else max(np.rint(size), 2.0))
    product = size * (1.0 + size) if size < 0.5 else size if size < 1.25 or size >= _LARGE else 1.0
    for step in range(2, int(np.rint(size)) if size < _LARGE else 2):
        product *= z + step
    logarithm = math.log(product)
    if size >= _LARGE:
        series = _beyond_stirling(1.0 / size)
        result = (size - 0.5) * (logarithm - 1.0) + (series + (0.5 * math.log(2.0 * math.pi) - 0.5))
    else:
        result = z * polynomial(z, _LGAMMA_NEAR_2) + (-logarithm if size < 1.25 else logarithm)
    if math.isinf(x):
        return math.inf
    if x >= 0.0 or size < 1e-18:
        return result
    return -math.log(abs(_sin_pi(x)) / math.pi * size) - result
