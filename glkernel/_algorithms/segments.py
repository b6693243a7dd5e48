"""Scans and totals within segments, which are the runs of equal keys in a sorted view.

Keys are whole numbers, of either type. Views have shape `(1, length)`, or `(1, length, columns)` for
several independent sequences. A result for each key of `range(bins)` is `(bins,)` or `(bins, columns)`.
"""

from __future__ import annotations

from functools import cache, lru_cache
from typing import Any

from glkernel import Array, Kernel, kernel, thread

from .operators import Combine, Operator
from .views import first_where, position


def segmented_scan(op: Operator, keys: Array, values: Array, checked: bool = False) -> Array:
    """The inclusive scan of each segment, by Hillis and Steele's doubling.

    Ints wrap. With `checked` the device's own raise, also in a partial result.
    """
    extend = _extend(op.checked if checked else op.combine)
    for step in range((keys.shape[1] - 1).bit_length()):
        values = extend.launch(keys, values, 1 << step, shape=keys.shape)
    return values


def segment_ends(keys: Array, values: Array, bins: int, missing: float) -> Array:
    """The last value in each key's segment, or `missing` where the key does not occur."""
    return _for_each_key(_last_value(missing), bins, keys, values)


def segment_lengths(keys: Array, bins: int) -> Array:
    """How often each key occurs."""
    return _for_each_key(_length, bins, keys)


def _for_each_key(find: Kernel, bins: int, keys: Array, *values: Array) -> Array:
    found: Array = find.launch(keys, *values, keys.shape[1].bit_length(), shape=(bins, *keys.shape[2:]))
    return found


def _at(view: Any, i: int) -> Any:
    return view[0, i] if view.ndim == 2 else view[0, i, thread.x]


def _count_up_to(columns: Any, key: int, steps: int) -> int:
    """How many keys in the thread's column are at most `key`."""
    return first_where(lambda i: _at(columns, i) > key, columns.shape[1], steps)


@cache
def _extend(combine: Combine) -> Kernel:
    @kernel
    def extend(columns: Any, weights: Any, distance: int) -> Any:
        weight = _at(weights, position())
        earlier = position() - distance
        if earlier >= 0 and _at(columns, earlier) == _at(columns, position()):
            return combine(weight, _at(weights, earlier))
        return weight

    return extend


@kernel(checks=False)  # the search stays in bounds, and the sort has checked the keys' range
def _length(columns: Any, steps: int) -> int:
    return _count_up_to(columns, thread.index[0], steps) - _count_up_to(columns, thread.index[0] - 1, steps)


@lru_cache(maxsize=32, typed=True)
def _last_value(missing: float) -> Kernel:
    @kernel(checks=False)
    def last_value(columns: Any, weights: Any, steps: int) -> Any:
        last = _count_up_to(columns, thread.index[0], steps) - 1
        return _at(weights, last) if last >= 0 and _at(columns, last) == thread.index[0] else missing

    return last_value
