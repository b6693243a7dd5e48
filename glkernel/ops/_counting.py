"""`bincount`, and the tally under `histogram`, without scatter or atomics.

With few bins, a thread counts one bin in one stretch of the input. With many, or with weights, the
input is dealt into columns a little longer than the number of bins. Each column is sorted, and a
thread finds one bin's run in one column. Both ways end with a sum, and are linear in the input.
"""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from glkernel import Array, asarray, kernel, thread

from ._extremes import max as largest
from ._extremes import min as smallest
from ._sort import sort_lines, sort_tagged_lines
from ._sums import sum as add_up
from ._values import as_dtype, checked_add, counting_zero, full, operation

_FEW_BINS = 1000  # so that the counts take no more texels than the input has elements
_STRETCH = 252  # its count fits in a byte


@kernel
def _count_stretch(keys: Any) -> Any:
    count, start = 0, _STRETCH * thread.y
    for offset in range(min(_STRETCH, keys.shape[0] - start)):
        if keys[start + offset] == thread.x:
            count += 1
    return np.uint8(count)


@kernel
def _deal(values: Any, zero: Any, filler: int) -> Any:
    i = thread.y * thread.shape[2] + thread.x
    return zero + (values[i] if i < values.shape[0] else filler)


def _count_up_to(columns: Any, key: int, steps: int) -> int:
    """How many keys in the thread's sorted column are at most `key`."""
    low, high = 0, columns.shape[1]
    for _ in range(steps):
        if low < high:
            middle = low + (high - low) // 2
            if columns[0, middle, thread.x] > key:
                high = middle
            else:
                low = middle + 1
    return low


@kernel(checks=False)  # it reads only keys that _deal has checked
def _run_lengths(columns: Any, steps: int) -> int:
    return _count_up_to(columns, thread.y, steps) - _count_up_to(columns, thread.y - 1, steps)


@kernel
def _add_within_runs(columns: Any, weights: Any, distance: int) -> Any:
    """Repeated with doubling distances, this leaves each run's pairwise sum in its last element."""
    weight = weights[0, thread.y, thread.x]
    earlier = thread.y - distance
    if earlier >= 0 and columns[0, earlier, thread.x] == columns[0, thread.y, thread.x]:
        return checked_add(weight, weights[0, earlier, thread.x])
    return weight


@kernel(checks=False)
def _run_totals(columns: Any, weights: Any, steps: int) -> Any:
    last = _count_up_to(columns, thread.y, steps) - 1
    return weights[0, last, thread.x] if last >= 0 and columns[0, last, thread.x] == thread.y else 0


def tally(keys: Array, bins: int, weights: Array | None) -> Array:
    """How many of the 1-d `keys` equal each of `range(bins)`, or the sum of their weights."""
    floating = weights is not None and weights.dtype == np.float32
    if keys.size == 0 or bins == 0:
        return full((bins,), 0, np.float32 if floating else np.int32)
    if weights is None and bins <= _FEW_BINS:
        return add_up(_count_stretch.launch(keys, shape=(-(-keys.size // _STRETCH), bins)), axis=0)

    height = min(2 << (bins - 1).bit_length(), keys.size)
    width, steps = -(-keys.size // height), height.bit_length()
    columns = _deal.launch(keys, counting_zero(bins), -1, shape=(1, height, width))
    if weights is None:
        return add_up(_run_lengths.launch(sort_lines(columns), steps, shape=(bins, width)), axis=1)
    dealt = _deal.launch(weights, 0.0 if floating else 0, 0, shape=columns.shape)
    columns, dealt = sort_tagged_lines(columns, dealt)
    for step in range((height - 1).bit_length()):
        dealt = _add_within_runs.launch(columns, dealt, 1 << step, shape=columns.shape)
    return add_up(_run_totals.launch(columns, dealt, steps, shape=(bins, width)), axis=1)


@operation
def bincount(x: ArrayLike, /, weights: ArrayLike | None = None, minlength: int = 0) -> Array:
    """How often each non-negative integer occurs, as int32, like `numpy.bincount`.

    With `weights` it gives their float32 sums. The largest value sets the result's size and is read
    back from the device, so it cannot be recorded in a pipeline; `histogram` with a `range` can.
    """
    keys, bins = asarray(x), operator.index(minlength)
    if keys.ndim != 1:
        raise ValueError(f"bincount needs a 1-d array, not one of shape {keys.shape}")
    if keys.dtype == np.float32 and keys.size:
        raise TypeError("bincount needs integers, not floats: convert them, or use histogram")
    if bins < 0:
        raise ValueError("'minlength' must not be negative")
    amounts = None if weights is None else as_dtype(asarray(weights), np.float32)
    if amounts is not None and amounts.shape != keys.shape:
        raise ValueError(f"weights have shape {amounts.shape}, but the values have shape {keys.shape}")
    if keys.size:
        if keys.dtype == np.int32 and int(smallest(keys)) < 0:
            raise ValueError("bincount needs values that are not negative")
        bins = max(bins, int(largest(keys)) + 1)
    return tally(keys, bins, amounts)
