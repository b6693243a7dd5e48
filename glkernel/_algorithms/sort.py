"""Sorts of real views along axis 1, with NaN last.

Long slices are turned into records for `merge`, where the device suits it. The rest go to `bitonic`.
Both take float32 and ints of 32 or 64 bits. Shorter numbers go as float32, and float64s as their ordinals.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import numpy as np

from glkernel import Array, Kernel, kernel, thread

from . import bitonic
from .elements import as_dtype, counting_zero, is_wide
from .merge import BlockForm, Planes, block_for, record_at, sort_runs
from .ordinals import from_distinct_ordinals, join_words, ordinals, split_words
from .reduce import FAN_IN, reduce_with, term
from .views import element, position

#: A slice is padded to whole blocks, which costs one this short more than the network's passes do.
_SHORT = 16
_HALF = 1 << 16


def sort(keys: Array) -> Array:
    """The two zeros are equal, and come in either order."""
    if keys.dtype == np.float64:
        return from_distinct_ordinals(sort(ordinals(keys, distinct=True)))
    if keys.dtype.itemsize < 4:
        return as_dtype(sort(as_dtype(keys, np.float32)), keys.dtype)
    block = block_for(keys, _word_count(keys))
    if block is None or keys.shape[1] <= _SHORT:
        return bitonic.sort(keys)
    planes, unpack = _sort_slices(block, _key_record, keys), _unpackers(block)
    if keys.dtype != np.float32:
        ints: Array = unpack["ints"].launch(planes, (keys,) if is_wide(keys.dtype) else (), shape=keys.shape)
        return ints
    counts = reduce_with(_count_kinds(counting_zero(keys.shape[1])), _add_counts, keys, (1,))
    floats: Array = unpack["floats"].launch(planes, *counts, shape=keys.shape)
    return floats


def stable_sort(keys: Array) -> tuple[Array, Array]:
    """The sorted keys, and the index that each came from: as float32 where that is exact."""
    if keys.dtype == np.float64 or keys.dtype.itemsize < 4:
        order = stable_order(keys)
        return as_dtype(_in_order.launch(keys, order, shape=keys.shape), keys.dtype), order
    zero = counting_zero(keys.shape[1])
    block = block_for(keys, _word_count(keys) + len(_words(zero)))
    if block is None or keys.shape[1] <= _SHORT:
        return bitonic.sort_pairs(keys, _positions.launch(zero, shape=keys.shape))
    planes = _sort_slices(block, _tagged_record, keys, zero)
    ordered, order = _unpackers(block)["pairs"].launch(planes, keys, zero, shape=keys.shape)
    return ordered, order


def stable_order(keys: Array) -> Array:
    """The indices of `stable_sort` alone."""
    if keys.dtype == np.float64:
        keys = ordinals(keys)
    return stable_sort(as_dtype(keys, np.float32) if keys.dtype.itemsize < 4 else keys)[1]


@kernel
def _in_order(keys: Any, order: Any) -> Any:
    return element(keys, int(order[thread.index]))


@kernel
def _positions(zero: Any) -> Any:
    return zero + position()


def _sort_slices(block: BlockForm, record_of: Callable[..., Any], keys: Array, *arguments: Any) -> Planes:
    length = keys.shape[1]
    return sort_runs(block, record_of, (keys, *arguments), (keys.size // length, length), length)


def _word_count(keys: Array) -> int:
    return 1 if keys.dtype == np.float32 else 2 if keys.dtype.itemsize == 4 else 3


def _words(number: Any) -> Any:
    """Floats in the number's order. NaN becomes infinity."""
    if isinstance(number, float):
        return (number if number == number else math.inf,)
    if isinstance(number, np.uint32):
        return np.float32(number >> 16), np.float32(number & _HALF - 1)
    if not isinstance(number, int):
        return split_words(number)
    return float(number // _HALF), float(number % _HALF)


def _number(words: Any, like: Any) -> Any:
    """The number of `like`'s type with which `words` start."""
    if isinstance(like, np.uint32):
        return (np.uint32(int(words[0])) << 16) + np.uint32(int(words[1]))
    if not isinstance(like, (float, int)):
        return join_words(words, type(like))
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
    def unpack_ints(planes: Any, wide: Any) -> Any:
        """`wide` holds the keys, only for their type, unless they are int32."""
        return _number(own_record(planes), element(wide[0], 0) if wide else 0)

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
