"""`bincount`, and the counting under `histogram`, without scatter or atomics.

With few bins, a thread counts one bin in one chunk of the input. With many, or with weights, the
input is split into columns a little longer than the number of bins. Each column is sorted, and a
thread finds one bin's segment in one column. Both ways end with a sum, and are linear in the input.
"""

from __future__ import annotations

from operator import index
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from glkernel import Array, asarray, kernel, thread
from glkernel._algorithms.elements import as_dtype, counting_zero, full
from glkernel._algorithms.operators import operator
from glkernel._algorithms.segments import segment_ends, segment_lengths, segmented_scan
from glkernel._algorithms.sort import sort, sort_pairs

from ._arguments import operation
from ._extremes import max as largest
from ._extremes import min as smallest
from ._sums import sum as add_up

_FEW_BINS = 1000  # so that the counts take no more texels than the input has elements
_CHUNK = 252  # its count fits in a byte


@kernel
def _count_chunk(keys: Any) -> Any:
    count, start = 0, _CHUNK * thread.y
    for offset in range(min(_CHUNK, keys.shape[0] - start)):
        if keys[start + offset] == thread.x:
            count += 1
    return np.uint8(count)


@kernel
def _as_columns(values: Any, zero: Any, filler: int) -> Any:
    i = thread.y * thread.shape[2] + thread.x
    return zero + (values[i] if i < values.shape[0] else filler)


def count_keys(keys: Array, bins: int, weights: Array | None) -> Array:
    """How many of the 1-d `keys` equal each of `range(bins)`, or the sum of their weights."""
    floating = weights is not None and weights.dtype == np.float32
    if keys.size == 0 or bins == 0:
        return full((bins,), 0, np.float32 if floating else np.int32)
    if weights is None and bins <= _FEW_BINS:
        return add_up(_count_chunk.launch(keys, shape=(-(-keys.size // _CHUNK), bins)), axis=0)

    height = min(2 << (bins - 1).bit_length(), keys.size)
    width = -(-keys.size // height)
    columns = _as_columns.launch(keys, counting_zero(bins), -1, shape=(1, height, width))
    if weights is None:
        return add_up(segment_lengths(sort(columns), bins), axis=1)
    add = operator("add", weights.dtype)
    columns, weights = sort_pairs(columns, _as_columns.launch(weights, add.identity, 0, shape=columns.shape))
    running = segmented_scan(add, columns, weights, checked=True)
    return add_up(segment_ends(columns, running, bins, add.identity), axis=1)


@operation
def bincount(x: ArrayLike, /, weights: ArrayLike | None = None, minlength: int = 0) -> Array:
    """How often each non-negative integer occurs, as int32, like `numpy.bincount`.

    With `weights` it gives their float32 sums. The largest value sets the result's size and is read
    back from the device, so it cannot be recorded in a pipeline; `histogram` with a `range` can.
    """
    keys, bins = asarray(x), index(minlength)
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
    return count_keys(keys, bins, amounts)
