"""Random 1-d arrays. Element i is a hash of i and of a key, which is two ints in `KEY_RANGE`.

Where ints are floats, a seed of `gk.random` has only 25 bits, and a few thousand keys would repeat one. So
each uniform number is the difference of two, modulo 1.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from glkernel import Array, kernel, random, thread
from glkernel._api.array import uploaded
from glkernel._common.intrinsics import normal_quantile

from .elements import FLOAT_EXACT

Key = tuple[int, int]

#: More than half of the attempts succeed, so all of these fail less than once in 2**64.
_ATTEMPTS = 64
#: An element's further numbers take the seeds that follow its key's.
KEY_RANGE = -FLOAT_EXACT, FLOAT_EXACT - 3 * _ATTEMPTS


def uniform(key: Key, count: int, dtype: np.dtype[Any]) -> Array:
    drawn: Array = (_uniform32 if dtype == np.float32 else _uniform64).launch(key, shape=count)
    return drawn


def normal(key: Key, count: int, dtype: np.dtype[Any]) -> Array:
    drawn: Array = (_normal32 if dtype == np.float32 else _normal64).launch(key, shape=count)
    return drawn


def up_to(key: Key, count: int, largest: int | Array) -> Array:
    """Ints from 0 to `largest`, which may be a uint64 for each. Rejection makes all equally likely."""
    if isinstance(largest, Array):
        drawn: Array = _up_to_64.launch(key, largest, shape=count)
    elif largest < FLOAT_EXACT:
        drawn = _below.launch(key, largest + 1, shape=count)
    else:
        drawn = _up_to_64.launch(key, uploaded(np.array([largest], np.uint64), np.uint64), shape=count)
    return drawn


def _fraction(key: Key, number: int = 0) -> Any:
    """The thread's multiple of 2**-24 with that number."""
    difference = random(key[0] + number, thread.x) - random(key[1] + number, thread.x)
    return difference + 1 if difference < 0 else difference


def _word(key: Key, number: int) -> int:
    return int(_fraction(key, number) * FLOAT_EXACT)


def _long_fraction(key: Key, number: int) -> Any:
    """With the 46 bits that every device's float64 has."""
    low = np.floor(_fraction(key, number + 1) * 2.0**22)
    return np.float64(_fraction(key, number)) + np.float64(low * 2.0**-46)


@kernel
def _uniform32(key: Key) -> Any:
    return _fraction(key)


@kernel
def _uniform64(key: Key) -> Any:
    return _long_fraction(key, 0)


@kernel
def _normal32(key: Key) -> Any:
    return normal_quantile(_fraction(key))


@kernel
def _normal64(key: Key) -> Any:
    """By Box and Muller's method, as the quantile's polynomials have only float32's digits."""
    return np.sqrt(-2 * np.log(1 - _long_fraction(key, 0))) * np.cos(math.tau * _long_fraction(key, 2))


@kernel
def _below(key: Key, span: int) -> int:
    word = 0
    for attempt in range(_ATTEMPTS):
        word = _word(key, attempt)
        if word < FLOAT_EXACT - FLOAT_EXACT % span:
            break
    return word % span


@kernel
def _up_to_64(key: Key, largest: Any) -> Any:
    top = largest[min(thread.x, len(largest) - 1)]
    offset = np.uint64(0)
    for attempt in range(_ATTEMPTS):
        bits = np.uint64(0)
        for number in range(3):
            bits = (bits << 24) + np.uint64(_word(key, 3 * attempt + number))
        offset = bits if top == 2**64 - 1 else bits % np.maximum(top + 1, 1)
        if bits - offset <= (2**64 - 1) - top:  # so that its run of top + 1 numbers is whole
            break
    return offset
