"""`cumsum`: add up blocks, scan the blocks' totals, then let each element finish its own block."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from glkernel import Array, asarray, kernel

from ._lines import along, blocks_of, element, position, replaced_axis
from ._values import checked_add, full, operation, refuse_out, summands

_BLOCK = 8


@kernel
def _block_totals(view: Any, zero: Any) -> Any:
    total = zero
    for offset in range(_BLOCK):
        i = _BLOCK * position() + offset
        if i < view.shape[1]:
            total += element(view, i)
    return total


@kernel
def _finish_blocks(view: Any, block_ends: Any, zero: Any, outermost: bool) -> Any:
    block = position() // _BLOCK
    total = element(block_ends, block - 1) if block > 0 else zero
    for offset in range(_BLOCK):
        i = _BLOCK * block + offset
        if i <= position():
            # A block's total may wrap although every prefix fits, so only true prefixes are checked.
            value = element(view, i)
            total = checked_add(total, value) if outermost else total + value
    return total


def scan(view: Array, outermost: bool = True) -> Array:
    """Running totals along the lines of a view that is not empty."""
    zero = 0.0 if view.dtype == np.float32 else 0
    block_ends = _block_totals.launch(view, zero, shape=blocks_of(view, _BLOCK))
    if block_ends.shape[1] > 2:  # nothing reads the last, and the first is its own running total
        block_ends = scan(block_ends, outermost=False)
    totals: Array = _finish_blocks.launch(view, block_ends, zero, outermost, shape=view.shape)
    return totals


@operation
def cumsum(a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None, out: None = None) -> Array:
    """Running totals along `axis`, or along the flattened array, like `numpy.cumsum`.

    Integers and bools give int32; a total that does not fit raises OverflowError, at the latest when
    the result is read. Floats are added as a tree, so they round differently from numpy's, and less.
    """
    refuse_out(out)
    array = summands(asarray(a), dtype)
    view = along(array, axis)
    shape = replaced_axis(array.shape, axis, view.shape[1])
    if array.size == 0:
        return full(shape, 0, np.float32 if array.dtype == np.float32 else np.int32)
    return scan(view).reshape(shape)
