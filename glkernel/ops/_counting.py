"""`bincount`, and the counting under `histogram`, without scatter or atomics.

Each of three ways gives partial counts, and ends with their sum. With few bins and no weights, a thread
counts one bin in one chunk of the input. Otherwise `bucket_totals` does it, where it can. Failing that, the
input is split into columns a little longer than the number of bins. Each column is sorted, and a thread finds
one bin's segment in one column.
"""

from __future__ import annotations

from operator import index
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from glkernel import Array, kernel, thread
from glkernel._algorithms.buckets import bucket_totals
from glkernel._algorithms.elements import FLOAT_EXACT, as_dtype, counting_zero, full, is_wide
from glkernel._algorithms.operators import operator
from glkernel._algorithms.segments import segment_ends, segment_lengths, segmented_scan
from glkernel._algorithms.sort import sort, stable_sort

from ._arguments import operation, require_room
from ._dtypes import names_width, require_real, summands, upload
from ._extremes import max as largest
from ._extremes import min as smallest
from ._sums import sum as add_up

_FEW_BINS = 48  # up to which chunks are faster than buckets
_MOST_CHUNK_BINS = 1000  # so that the counts take no more texels than the input has elements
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


@kernel
def _in_order(weights: Any, order: Any) -> Any:
    i = int(order[thread.index]) * thread.shape[2] + thread.x
    return weights[i] if i < weights.shape[0] else 0


def count_keys(keys: Array, bins: int, weights: Array | None) -> Array:
    """How many of the 1-d `keys` equal each of `range(bins)`, or the sum of their weights.

    Keys are of a single-precision dtype. Wide weights are of one that `accumulator` gives.
    """
    floating = weights is not None and weights.dtype == np.float32
    if keys.size == 0 or bins == 0:
        return full((bins,), 0, np.int32 if weights is None else summands(weights, None).result)
    suits_buckets = bins > _FEW_BINS if weights is None else floating
    if suits_buckets and (rows := bucket_totals(keys, bins, weights)) is not None:
        totals = add_up(rows, axis=0, dtype=np.float32 if floating or keys.size <= FLOAT_EXACT else np.int32)
        return totals if floating else as_dtype(totals, np.int32)
    if weights is None and bins <= _MOST_CHUNK_BINS:
        return add_up(_count_chunk.launch(keys, shape=(-(-keys.size // _CHUNK), bins)), axis=0)

    height = min(2 << (bins - 1).bit_length(), keys.size)
    width = -(-keys.size // height)
    columns = _as_columns.launch(keys, counting_zero(bins), -1, shape=(1, height, width))
    if weights is None:
        return add_up(segment_lengths(sort(columns), bins), axis=1)
    add = operator("add", weights.dtype)
    columns, order = stable_sort(columns)
    running = segmented_scan(add, columns, _in_order.launch(weights, order, shape=order.shape), checked=True)
    return add_up(segment_ends(columns, running, bins, add.identity), axis=1)


@operation
def bincount(x: ArrayLike, /, weights: ArrayLike | None = None, minlength: int = 0) -> Array:
    """How often each non-negative integer occurs, as int32, like `numpy.bincount`.

    With `weights` it gives their sums: as float32, or as float64 if either argument is a `gk.Array` of a
    wide dtype. The largest value sets the result's size and is read back from the device, so it cannot be
    recorded in a pipeline; `histogram` with a `range` can.
    """
    wide = names_width(x, weights)
    keys, bins = upload(x, wide), index(minlength)
    if keys.ndim != 1:
        raise ValueError(f"bincount needs a 1-d array, not one of shape {keys.shape}")
    if keys.dtype.kind in "fc" and keys.size:
        raise TypeError(f"bincount needs integers, not {keys.dtype}: convert them, or use histogram")
    if bins < 0:
        raise ValueError("'minlength' must not be negative")
    amounts = None if weights is None else upload(weights, wide)
    if amounts is not None:
        if amounts.shape != keys.shape:
            raise ValueError(f"weights have shape {amounts.shape}, but the values have shape {keys.shape}")
        require_real(amounts, "bincount")
        amounts = as_dtype(amounts, np.float64 if wide else np.float32)
    if keys.size:
        if keys.dtype.kind == "i" and int(smallest(keys)) < 0:
            raise ValueError("bincount needs values that are not negative")
        bins = max(bins, int(largest(keys)) + 1)
        if is_wide(keys.dtype):
            require_room(keys, (bins,))
            keys = as_dtype(keys, np.int32)
    return count_keys(keys, bins, amounts)
