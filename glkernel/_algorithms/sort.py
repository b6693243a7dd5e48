"""Sorts of float32 or int32 views along axis 1, with NaN last.

Long slices are turned into records for `merge`, where the device suits it. The rest go to `bitonic`.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import numpy as np

from glkernel import Array, Kernel, kernel, thread

from . import bitonic
from .elements import counting_zero
from .merge import BlockForm, Planes, block_for, record_at, sort_runs
from .reduce import FAN_IN, reduce_with, term
from .views import element, position

#: A slice is padded to whole blocks, which costs one this short more than the network's passes do.
_SHORT = 16
_HALF = 1 << 16


def sort(keys: Array) -> Array:
    """The two zeros are equal, and come in either order."""
    floating = keys.dtype == np.float32
    block = block_for(keys, 1 if floating else 2)
    if block is None or keys.shape[1] <= _SHORT:
        return bitonic.sort(keys)
    planes, unpack = _sort_slices(block, _key_record, keys), _unpackers(block)
    if not floating:
        ints: Array = unpack["ints"].launch(planes, shape=keys.shape)
        return ints
    counts = reduce_with(_count_kinds(counting_zero(keys.shape[1])), _add_counts, keys, (1,))
    floats: Array = unpack["floats"].launch(planes, *counts, shape=keys.shape)
    return floats


def stable_sort(keys: Array) -> tuple[Array, Array]:
    """The sorted keys, and the index that each came from: as float32 where that is exact."""
    zero = counting_zero(keys.shape[1])
    block = block_for(keys, (1 if keys.dtype == np.float32 else 2) + len(_words(zero)))
    if block is None or keys.shape[1] <= _SHORT:
        return bitonic.sort_pairs(keys, _positions.launch(zero, shape=keys.shape))
    planes = _sort_slices(block, _tagged_record, keys, zero)
    ordered, order = _unpackers(block)["pairs"].launch(planes, keys, zero, shape=keys.shape)
    return ordered, order


@kernel
def _positions(zero: Any) -> Any:
    return zero + position()


def _sort_slices(block: BlockForm, record_of: Callable[..., Any], keys: Array, *arguments: Any) -> Planes:
    length = keys.shape[1]
    return sort_runs(block, record_of, (keys, *arguments), (keys.size // length, length), length)


def _words(number: Any) -> Any:
    """Floats in the number's order. NaN becomes infinity."""
    if isinstance(number, float):
        return (number if number == number else math.inf,)
    return float(number // _HALF), float(number % _HALF)


def _number(words: Any, like: Any) -> Any:
    """The number of `like`'s type with which `words` start."""
    return words[0] if isinstance(like, float) else int(words[0]) * _HALF + int(words[1])


def _key(slice: int, i: int, keys: Any) -> Any:
    return keys[slice, i] if keys.ndim == 2 else keys[slice // keys.shape[2], i, slice % keys.shape[2]]


def _key_record(slice: int, i: int, keys: Any) -> Any:
    return _words(_key(slice, i, keys))


def _tagged_record(slice: int, i: int, keys: Any, zero: Any) -> Any:
    """The tag counts from the slice's end for a number and from its start for NaN, which so comes last."""
    key = _key(slice, i, keys)
    return _words(key) + _words(zero + (i - keys.shape[1] if key == key else i))


@lru_cache(typed=True)
def _count_kinds(zero: float) -> Kernel:
    @kernel
    def count_kinds(keys: Any) -> tuple[Any, Any]:
        negatives = numbers = zero
        for offset in range(FAN_IN):
            i = FAN_IN * position() + offset
            if i < keys.shape[1] and (key := element(keys, i)) == key:
                negatives += np.signbit(key)
                numbers += 1
        return negatives, numbers

    return count_kinds


@kernel
def _add_counts(negatives: Any, numbers: Any) -> tuple[Any, ...]:
    start = FAN_IN * position()
    return tuple(sum(term(counts, start + i) for i in range(FAN_IN)) for counts in (negatives, numbers))


@cache
def _unpackers(block: BlockForm) -> dict[str, Kernel]:
    def own_record(planes: Any) -> Any:
        slice = thread.y if len(thread.shape) == 2 else thread.z * thread.shape[2] + thread.x
        return record_at(planes, block, slice, position())

    @kernel(checks=False)  # the first pass has checked the keys' range
    def unpack_ints(planes: Any) -> Any:
        return _number(own_record(planes), 0)

    @kernel(checks=False)
    def unpack_floats(planes: Any, negatives: Any, numbers: Any) -> Any:
        """Records keep neither NaN nor the sign of zero, so counts give those back."""
        size = abs(own_record(planes)[0])
        signed = -size if position() < element(negatives, 0) else size
        return signed if position() < element(numbers, 0) else math.nan

    @kernel(checks=False)
    def unpack_pairs(planes: Any, keys: Any, zero: Any) -> tuple[Any, Any]:
        record, like = own_record(planes), element(keys, 0)
        key, tag = _number(record, like), _number(record[len(_words(like)) :], zero)
        if isinstance(key, float) and tag >= 0:  # NaN, with its own sign and payload
            key = element(keys, int(max(tag, 0)))
        return key, tag + thread.shape[1] if tag < 0 else tag

    return {"ints": unpack_ints, "floats": unpack_floats, "pairs": unpack_pairs}
