"""Functions on floats that are made from the IR's own, written in the kernel language."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .library import in_32_bits

_LARGEST = float(np.finfo(np.float32).max)
_SMALLEST = 2.0**-126


def largest(x: Any) -> float:
    """Compiles to the largest float of this one's type."""
    return float(np.finfo(x).max)


def degrees(x: float) -> float:
    return x * (180.0 / math.pi)


def radians(x: float) -> float:
    return x * (math.pi / 180.0)


def isposinf(x: float) -> bool:
    return math.isinf(x) and x > 0.0


def isneginf(x: float) -> bool:
    return math.isinf(x) and x < 0.0


def reciprocal(x: float) -> float:
    return 1.0 / x if isinstance(x, float) else (1 // x if -1 <= x <= 1 else 0)


def direction(z: Any) -> Any:
    """numpy's sign of a complex number."""
    size = abs(z)
    if math.isinf(z.real) != math.isinf(z.imag):
        across = math.isinf(z.real)
        return complex(np.sign(z.real) if across else 0, 0 if across else np.sign(z.imag))
    return 0 if size == 0 else complex(z.real / size, z.imag / size)


def in_unit(angle: Any, in_degrees: bool) -> Any:
    return angle * (180.0 / math.pi) if in_degrees else angle


def fmin(x: float, y: float) -> float:
    return y if y < x or math.isnan(x) else x


def fmax(x: float, y: float) -> float:
    return y if y > x or math.isnan(x) else x


def heaviside(x: float, at_zero: float) -> float:
    return x if math.isnan(x) else at_zero if x == 0.0 else float(x > 0.0)


def logaddexp(x: float, y: float) -> Any:
    return x + math.log(2.0) if x == y else np.maximum(x, y) + math.log1p(math.exp(-abs(x - y)))


def logaddexp2(x: float, y: float) -> Any:
    return x + 1.0 if x == y else np.maximum(x, y) + math.log1p(np.exp2(-abs(x - y))) / math.log(2.0)


def modf(x: float) -> Any:
    whole = np.trunc(x)
    return math.copysign(0.0 if math.isinf(x) else x - whole, x), whole


def remainder(x: float, y: float) -> float:
    size = abs(y)
    left = abs(x) if size > _LARGEST / 2 else math.fmod(abs(x), 2.0 * size)
    if left > 0.5 * size:
        left -= size
        if left >= 0.5 * size:
            left -= size
    return math.nan if math.isinf(x) else left * math.copysign(1.0, x)


def fmod_of_ints(x: int, y: int) -> float:
    left = x % (y or 1)
    left -= y if left != 0 and (x < 0) != (y < 0) else 0
    return math.copysign(left, x) if y else math.nan


def remainder_of_ints(x: int, y: int) -> float:
    divisor = 1 if y == 0 or y == -1 else y
    quotient, left = divmod(x, divisor)
    rest = divisor - left
    past_half = left > rest if divisor > 0 else left < rest
    left -= divisor if past_half or (left == rest and quotient % 2 == 1) else 0
    return (left or math.copysign(0.0, x)) if y else math.nan


def _power_of_two(exponent: int) -> float:
    """Exact, for an exponent from -126 to 127."""
    result, size = 1.0, abs(exponent)
    for bit in (1, 2, 4, 8, 16, 32, 64):
        if size // bit % 2 == 1:
            result *= 2.0**bit if exponent > 0 else 2.0**-bit
    return result


def ldexp(x: float, exponent: int) -> float:
    x = float(x)
    for _ in range(3):
        part = min(max(exponent, -126), 126)
        x *= _power_of_two(part)
        exponent -= part
    return x


def frexp(x: float) -> Any:
    if abs(x) < _SMALLEST or not math.isfinite(x):
        return x, 0
    exponent = 0
    for bit in (64, 32, 16, 8, 4, 2, 1):
        if abs(x) >= 2.0**bit:
            x, exponent = x * 2.0**-bit, exponent + bit
        elif abs(x) < 2.0**-bit:
            x, exponent = x * 2.0**bit, exponent - bit
    return (x * 0.5, exponent + 1) if abs(x) >= 1.0 else (x, exponent)


def nextafter(x: float, y: float) -> float:
    if x == y or math.isnan(x) or math.isnan(y):
        return x if math.isnan(x) else y
    if math.isinf(x):
        return math.copysign(_LARGEST, x)
    if x == 0.0:
        return math.copysign(2.0**-149, y)
    fraction, exponent = frexp(x)
    step = 2.0**-25 if abs(fraction) == 0.5 and (y < x) == (x > 0.0) else 2.0**-24
    return ldexp(fraction + (step if y > x else -step), exponent)


def next_float16(x: float, y: float) -> float:
    if x == y or math.isnan(x) or math.isnan(y):
        return x if math.isnan(x) else y
    if x == 0.0 or math.isinf(x):
        return math.copysign(2.0**-24, y) if x == 0.0 else math.copysign(65504.0, x)
    fraction, exponent = frexp(x)
    exponent -= abs(fraction) == 0.5 and (y < x) == (x > 0.0)
    step = _power_of_two(max(exponent, -13) - 11)
    return math.copysign(x + (step if y > x else -step), x)


def _sin_pi(x: float) -> Any:
    """sin(pi x), exact at whole numbers and accurate beside them."""
    whole = np.rint(x)
    return math.sin(math.pi * (x - whole)) * (1.0 - 2.0 * (whole % 2.0))


def sinc(x: float) -> Any:
    return 1.0 if abs(x) < 1e-5 else _sin_pi(x) / (math.pi * x)


def polynomial(x: float, coefficients: tuple[float, ...]) -> float:
    result = coefficients[0]
    for coefficient in coefficients[1:]:
        result = result * x + coefficient
    return result


# Chebyshev fits for z from -1/2 to 1/2, highest power first: of (gamma(2 + z) - 1) / z,
# of lgamma(1 + z) / z, and of lgamma(2 + z) / z.
_GAMMA_NEAR_2 = (
    0.00237169995, -0.00335715802, 0.0111110791, -0.000185916256, 0.0742511818, 0.0815728209, 0.411840313,
    0.422784367,
)  # fmt: skip
_LGAMMA_NEAR_1 = (
    0.166292782, -0.177682882, 0.0452779781, -0.0505540164, 0.107086707, -0.118744583, 0.124872636,
    -0.143374466, 0.169584351, -0.207414359, 0.270580379, -0.400685179, 0.822467035, -0.577215666,
)  # fmt: skip
_LGAMMA_NEAR_2 = (
    0.00011347282, -0.000253817096, 0.000506517143, -0.00118586003, 0.00289079532, -0.00738617416,
    0.0205807995, -0.0673522815, 0.322467033, 0.422784335,
)  # fmt: skip


def gamma(x: float) -> float:
    """By steps of gamma(x + 1) = x gamma(x) from the nearest point around 2."""
    whole = np.rint(x)
    if x > 36.0:
        return math.inf
    if math.isnan(x) or (x < 0.0 and x == whole):
        return math.nan
    if x < -40.0:
        return math.copysign(0.0, _sin_pi(x))
    z = x - whole
    result = 1.0 + z * polynomial(z, _GAMMA_NEAR_2)
    product = 1.0
    for step in range(min(int(whole), 2), max(int(whole), 2)):
        product *= x if step == whole else z + step
    return result * product if whole >= 2.0 else result / product  # type: ignore[no-any-return]


def lgamma(x: float) -> float:
    size = abs(x)
    if size >= 7.5:
        inverse = 1.0 / size
        series = inverse * polynomial(inverse * inverse, (1 / 1260, -1 / 360, 1 / 12))
        result = (size - 0.5) * (math.log(size) - 1.0) + (series + 0.5 * math.log(2.0 * math.pi) - 0.5)
    elif size < 1.5:
        z = size if size < 0.5 else size - 1.0
        result = z * polynomial(z, _LGAMMA_NEAR_1) - (math.log(size) if size < 0.5 else 0.0)
    else:
        z, product = size - np.rint(size), 1.0
        for step in (2.0, 3.0, 4.0, 5.0, 6.0):
            product *= z + step if z + step < size else 1.0
        result = z * polynomial(z, _LGAMMA_NEAR_2) + math.log(product)
    if math.isinf(x):
        return math.inf
    if x == 1.0:
        return 0.0
    return math.log(math.pi / abs(_sin_pi(x))) - math.log(size) - result if x < 0.0 else result


def fsum(items: Any) -> float:
    """A sum that keeps each addition's rounding error, and adds them in at the end."""
    total = error = 0.0
    for number in items:
        item = number.item() if in_32_bits(number) else float(number)
        following = total + item
        error += (total - following) + item if abs(total) >= abs(item) else (item - following) + total
        total = following
    return total + error if math.isfinite(total) else total


def _gap(a: float, b: float) -> Any:
    if isinstance(a, int) and isinstance(b, int) and in_32_bits(a, b):
        return _gap_of_ints(a, b)
    return float(a) - float(b)


def _gap_of_ints(a: Any, b: Any) -> Any:
    """`a - b`, with neither rounded beforehand, and the difference not wrapped."""
    a, b = a.item(), b.item()
    unlike = (a < 0) != (b < 0)
    return float(a - (0 if unlike else b)) - (b if unlike else 0)


def isclose(a: float, b: float, *, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> bool:
    if not in_32_bits(a, b):
        a, b, rel_tol, abs_tol = float(a), float(b), float(rel_tol), float(abs_tol)
    gap = abs(_gap(a, b))
    return a == b or (math.isfinite(gap) and gap <= max(rel_tol * max(abs(float(a)), abs(float(b))), abs_tol))


def numpy_isclose(a: float, b: float, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Any:
    if not in_32_bits(a, b):
        b = b + 0.0
        within = np.isfinite(b) and abs(a - b) <= atol + rtol * abs(b)
        return a == b or within or (equal_nan and np.isnan(a) and np.isnan(b))
    ints = isinstance(a, int) and isinstance(b, int)
    close = a == b or (
        math.isfinite(b) and abs(_gap_of_ints(a, b) if ints else float(a) - b) <= atol + rtol * abs(float(b))
    )
    return close or (equal_nan and math.isnan(a) and math.isnan(b))


def nan_to_num(x: Any, copy: bool = True, nan: float = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    if isinstance(x, complex):
        return complex(
            nan_to_num(x.real, copy, nan, posinf, neginf), nan_to_num(x.imag, copy, nan, posinf, neginf)
        )
    if not isinstance(x, float):
        return x
    high, low = largest(x) if posinf is None else posinf, -largest(x) if neginf is None else neginf
    return nan if math.isnan(x) else (high if x > 0.0 else low) if math.isinf(x) else x


def dist(p: Any, q: Any) -> float:
    length = 0.0
    for a, b in zip(p, q, strict=True):
        length = math.hypot(length, _gap(a, b))
    return length
