"""64-bit numbers in forms that are cheap to compare: a float64 as an int64, and that as three floats."""

from __future__ import annotations

from typing import Any

import numpy as np

from glkernel import Array, kernel, thread
from glkernel._api.array import launch
from glkernel._launch.reinterpret import reinterpreter

WORD_BITS = 22
_WORD_MASK = (1 << WORD_BITS) - 1

#: Of a float64's bits: all but the sign, and those of infinity, above which are the NaNs.
_MAGNITUDE, _INFINITY = (1 << 63) - 1, 0x7FF << 52


def split_words(number: Any) -> Any:
    """In a kernel, or of a numpy array: three floats in the order of a 64-bit int, highest first."""
    middle = (number >> WORD_BITS) & _WORD_MASK
    return np.float32(number >> 2 * WORD_BITS), np.float32(middle), np.float32(number & _WORD_MASK)


def join_words(words: Any, cast: Any) -> Any:
    """In a kernel: the int of the type `cast` that was split."""
    top, middle, low = cast(int(words[0])), cast(int(words[1])), cast(int(words[2]))
    return (top << 2 * WORD_BITS) + (middle << WORD_BITS) + low


def _reinterpreted(a: Array) -> Array:
    return launch(reinterpreter(a.dtype.name, a.ndim), lambda: a.device, [a], [], a.shape)[0]


@kernel
def _ordinal(floats: Any) -> Any:
    bits = floats[thread.index]
    size = bits & _MAGNITUDE
    if size > _INFINITY:
        return np.int64(_MAGNITUDE)
    return -size if bits < 0 else size


@kernel
def _distinct_ordinal(floats: Any) -> Any:
    bits = floats[thread.index]
    size = bits & _MAGNITUDE
    return ~size if bits < 0 and size <= _INFINITY else size


@kernel
def _bits_of(ordinals: Any) -> Any:
    ordinal = ordinals[thread.index]
    return ordinal ^ _MAGNITUDE if ordinal < 0 else ordinal


def ordinals(a: Array, distinct: bool = False) -> Array:
    """Ints in the order of float64s, with NaN last. The zeros are equal, as are NaNs, unless `distinct`."""
    found: Array = (_distinct_ordinal if distinct else _ordinal).launch(_reinterpreted(a), shape=a.shape)
    return found


def from_distinct_ordinals(a: Array) -> Array:
    """The float64s again. A NaN has lost its sign."""
    return _reinterpreted(_bits_of.launch(a, shape=a.shape))
