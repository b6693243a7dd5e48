"""`a * b + c` with one rounding, in the kernel language with numba's types.

GLSL need not fuse, and an emulated float64 has too few bits, so this computes in ints. A shift to the right
is *sticky*: it sets the lowest bit if it drops any, which is all that rounding needs to know.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from .bits import length

#: A number of two words is `(high << _WORD) + low`, where `low` is not negative.
_WORD = 62
_LOW = (1 << _WORD) - 1
#: By a float's bytes, the last arguments of `_rounded`.
_FORMATS = {2: (11, -24, np.float16), 4: (24, -149, np.float32), 8: (53, -1074, np.float64)}


def fma(a: Any, b: Any, c: Any) -> Any:
    is_wide = a.dtype.itemsize == 8
    (x, x_place), (y, y_place), (z, z_place) = _split(a), _split(b), _split(c)
    if not (np.isfinite(a) and np.isfinite(b)):
        return a * b + c
    if not np.isfinite(c):
        return c
    is_negative = np.signbit(a) != np.signbit(b)
    if x == 0 or y == 0:
        return c if z != 0 or is_negative else abs(c)
    sign = 1 if is_negative == np.signbit(c) else -1
    add = _add_in_two_words if is_wide else _add_in_one_word
    total, place = add(x, y, x_place + y_place, z, z_place if z else -4000, sign)
    size = _rounded(abs(total), place, *_FORMATS[a.dtype.itemsize])
    return -size if total != 0 and is_negative != (total < 0) else size


def _split(x: Any) -> Any:
    """The size of a finite `x`, as an int of 24 or 53 bits and the power of two that scales it."""
    digits = 53 if x.dtype.itemsize == 8 else 24
    fraction, exponent = np.frexp(x)
    return np.int64(abs(fraction) * 2.0**digits), exponent - digits


def _sticky(n: Any, count: Any) -> Any:
    count = min(count, _WORD)
    return (n >> count) | int(n & ((1 << count) - 1) != 0)


def _add_in_one_word(x: Any, y: Any, xy_place: Any, z: Any, z_place: Any, sign: Any) -> Any:
    xy_place, z_place = xy_place - 13, z_place - 37  # Both then have up to 61 bits.
    place = max(xy_place, z_place)
    return _sticky(x * y << 13, place - xy_place) + sign * _sticky(z << 37, place - z_place), place


def _sticky_in_two_words(high: Any, low: Any, count: Any) -> Any:
    if count >= _WORD:
        high, low, count = 0, high | int(low != 0), min(count - _WORD, _WORD)
    return high >> count, _sticky(low, count) | ((high << (_WORD - count)) & _LOW)


def _add_in_two_words(x: Any, y: Any, xy_place: Any, z: Any, z_place: Any, sign: Any) -> Any:
    xy_place, z_place = xy_place - 16, z_place - 69  # Both then have up to 122 bits.
    place = max(xy_place, z_place)
    (x1, x0), (y1, y0) = (x >> 27, x & 0x7FFFFFF), (y >> 27, y & 0x7FFFFFF)
    middle, bottom = x1 * y0 + x0 * y1, x0 * y0
    low = ((middle << 43) & _LOW) + ((bottom << 16) & _LOW)
    high = (x1 * y1 << 8) + (middle >> 19) + (bottom >> 46) + (low >> _WORD)
    high, low = _sticky_in_two_words(high, low & _LOW, place - xy_place)
    z_high, z_low = _sticky_in_two_words(z << 7, 0, place - z_place)
    high, low = high + sign * z_high, low + sign * z_low
    turn = -1 if high + (low >> _WORD) < 0 else 1
    high, low = turn * high + (turn * low >> _WORD), turn * low & _LOW
    excess = length(high)
    return turn * _sticky_in_two_words(high, low, excess)[1], place + excess


def _rounded(n: Any, place: Any, digits: int, least: int, cast: Any) -> Any:
    """`n * 2 ** place` to so many bits, of which none is below `2 ** least`. Ties go to even."""
    dropped = max(length(n) - digits, least - place, 0)
    quarters = _sticky(n, max(dropped - 2, 0)) << max(2 - dropped, 0)
    return np.ldexp(cast((quarters + 1 + ((quarters >> 2) & 1)) >> 2), place + dropped)
