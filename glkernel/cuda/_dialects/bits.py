"""The bits of ints and floats, in the kernel language with numba's types."""

from __future__ import annotations

from typing import Any

import numpy as np

from glkernel._compiler.frontend.special64 import from_bits, to_bits

#: By a narrow float's bytes: the bits of its fraction, the bias of its exponent, and the bits of infinity.
_FORMATS = {2: (10, 15, 0x7C00), 4: (23, 127, 0x7F800000)}
#: By an int's bytes, where its pieces start. Those of 16 bits need no emulated arithmetic.
_PIECES = {1: (0,), 2: (0,), 4: (0, 16), 8: (0, 16, 32, 48)}


def _pieces(x: Any) -> Any:
    mask = 0xFF if x.dtype.itemsize == 1 else 0xFFFF
    return [np.int32((x >> start) & mask) for start in _PIECES[x.dtype.itemsize]]


def count(x: Any) -> Any:
    total = 0
    for piece in _pieces(x):
        pairs = piece - ((piece >> 1) & 0x5555)
        fours = (pairs & 0x3333) + ((pairs >> 2) & 0x3333)
        eights = (fours + (fours >> 4)) & 0x0F0F
        total += (eights & 0xFF) + (eights >> 8)
    return total


def length(x: Any) -> Any:
    """The place of the highest bit that is set, from 1. A sign bit counts as any other."""
    top, place = 0, 0
    for number, piece in enumerate(_pieces(x)):
        if piece:
            top, place = piece, 16 * number
    for step in (8, 4, 2, 1):
        if top >> step:
            top, place = top >> step, place + step
    return place + top


def leading_zeros(x: Any) -> Any:
    return 8 * x.dtype.itemsize - length(x)


def first_set(x: Any) -> Any:
    return length(np.int64(x) & -np.int64(x))


def reverse(x: Any) -> Any:
    result = 0
    for piece in _pieces(x):
        turned = piece
        for step, mask in ((1, 0x5555), (2, 0x3333), (4, 0x0F0F), (8, 0x00FF)):
            turned = ((turned >> step) & mask) + ((turned & mask) << step)
        result = (result << 16) + turned
    return result


def of_float(x: Any) -> Any:
    """Shaders have no bit casts, so a narrow float's bits are cut from those of its float64."""
    if x.dtype.itemsize == 8:
        return np.int64(to_bits(x))
    digits, bias, infinity = _FORMATS[x.dtype.itemsize]
    size = abs(np.float64(x))
    if np.isnan(x):
        return infinity + (1 << (digits - 1))
    if np.isinf(x):
        bits = infinity
    elif size < 2.0 ** (1 - bias):
        bits = int(size * 2.0 ** (bias - 1 + digits))
    else:
        bits = (to_bits(size) >> (52 - digits)) - ((1023 - bias) << digits)
    return bits + (int(np.signbit(x)) << (8 * x.dtype.itemsize - 1))


def survives(n: Any) -> Any:
    """Whether `of_float` gives these bits back on every device."""
    digits, _, infinity = _FORMATS[n.dtype.itemsize]
    size = n & ((1 << (8 * n.dtype.itemsize - 1)) - 1)
    is_flushed = n.dtype.itemsize == 4 and 0 < size < 1 << digits
    return (size <= infinity and not is_flushed) or n == infinity + (1 << (digits - 1))


def as_float(n: Any) -> Any:
    """A float64 with the value of the float that has these bits."""
    if n.dtype.itemsize == 8:
        return from_bits(np.int64(n))  # type: ignore[arg-type]
    digits, bias, infinity = _FORMATS[n.dtype.itemsize]
    bits = n & ((1 << (8 * n.dtype.itemsize - 1)) - 1)
    if bits >= infinity:
        size = np.inf if bits == infinity else np.nan
    elif bits < 1 << digits:
        size = bits * 2.0 ** (1 - bias - digits)
    else:
        size = from_bits((bits + ((1023 - bias) << digits)) << (52 - digits))
    return size if bits == n else -size
