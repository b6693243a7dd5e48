"""The states of xoroshiro128+ generators: their step and their seeding.

This is Blackman and Vigna's generator of 2016, with the shifts 55, 14 and 36, seeded by SplitMix64.
"""

from __future__ import annotations

import functools
import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

STATE = np.dtype([("s0", np.uint64), ("s1", np.uint64)], align=True)
_MASK = 2**64 - 1

#: A state in each row. A step is linear in the bits, so a matrix is what it makes of the 128 single bits.
_Rows = NDArray[np.uint64]


def _rotated(x: Any, count: int) -> Any:
    return (x << count) | (x >> (64 - count))


def _step(s0: Any, s1: Any) -> Any:
    """Runs on the host and in kernels."""
    mixed = s0 ^ s1
    return _rotated(s0, 55) ^ mixed ^ (mixed << 14), _rotated(mixed, 36)


def advance(states: Any, index: Any) -> Any:
    state = states[index]
    s0, s1 = state.s0, state.s1
    state.s0, state.s1 = _step(s0, s1)
    return s0 + s1


def _times(matrix: _Rows, rows: _Rows) -> _Rows:
    result = np.zeros_like(rows)
    for place, byte in enumerate(rows.astype("<u8").view(np.uint8).T):
        table = np.zeros((1, 2), np.uint64)
        for image in matrix[8 * place : 8 * place + 8]:
            table = np.concatenate([table, table ^ image])
        result ^= table[byte]
    return result


@functools.cache
def _leap(power: int) -> _Rows:
    """The matrix for `2 ** power` steps."""
    if power:
        return _times(_leap(power - 1), _leap(power - 1))
    single = np.array([[(1 << bit) & _MASK, (1 << bit) >> 64] for bit in range(128)], np.uint64)
    return np.stack(_step(*single.T), axis=1)


def seeded(count: int, seed: int, first: int) -> NDArray[Any]:
    """The states of so many subsequences, which are 2**64 steps apart, from number `first`."""
    if not 0 <= (first := operator.index(first)) <= _MASK:
        raise ValueError(f"subsequence_start must be from 0 to 2**64 - 1, not {first}")
    z = (int(seed) + 0x9E3779B97F4A7C15) & _MASK
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        z = (z ^ (z >> shift)) * factor & _MASK
    rows = np.full((1, 2), z, np.uint64)
    for bit in range(first.bit_length()):
        rows = _times(_leap(64 + bit), rows) if first >> bit & 1 else rows
    while len(rows) < count:
        rows = np.concatenate([rows, _times(_leap(63 + len(rows).bit_length()), rows[: count - len(rows)])])
    return rows[:count].view(STATE)[:, 0]
