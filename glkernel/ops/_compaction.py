"""`flatnonzero` and `compress`, by prefix sum and gather.

A fragment cannot choose where it writes, so each output looks for its input. Blocks of the input
become a bit mask and a count. Output j searches the counts' running totals for its block, then
picks a bit of the mask. Every `_STRIDE`-th output is searched for first, which leaves the others a
step or two unless the input is sparse.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from glkernel import Array, asarray, kernel, thread

from ._lines import along, blocks_of, element, position, replaced_axis, resized
from ._scan import scan
from ._values import as_dtype, counting_zero, full, operation, refuse_out

_BLOCK = 16
_STRIDE = 16


@kernel
def _pack(flags: Any, zero: Any) -> tuple[float, Any]:
    mask, count = 0.0, zero
    for offset in range(_BLOCK):
        i = _BLOCK * thread.x + offset
        mask *= 2.0
        if i < flags.shape[1] and flags[0, i] != 0:
            mask += 1.0
            count += 1
    return mask, count


@kernel
def _last(line: Any) -> int:
    return int(line[0, line.shape[1] - 1])


def _block_of(rank: int, ends: Any, low: int, high: int, steps: int) -> int:
    """The first block from `low` to `high` whose running total is above `rank`, else `high`."""
    for _ in range(steps):
        if low >= high:
            break
        middle = (low + high) // 2
        if ends[0, middle] > rank:
            high = middle
        else:
            low = middle + 1
    return low


@kernel(checks=False)  # it reads only our own counts
def _milestones(ends: Any, steps: int) -> float:
    return float(_block_of(_STRIDE * thread.x, ends, 0, ends.shape[1] - 1, steps))


@kernel(checks=False)
def _locate(masks: Any, ends: Any, milestones: Any, steps: int, zero: Any) -> Any:
    milestone = thread.x // _STRIDE
    block = _block_of(thread.x, ends, int(milestones[milestone]), int(milestones[milestone + 1]), steps)
    # The wanted bit and those after it in the block, which are the mask's lower bits.
    wanted = float(ends[0, block] - thread.x)
    mask, offset = masks[0, block], float(_BLOCK)
    for _ in range(_BLOCK):
        half = np.floor(mask * 0.5)
        if wanted > 0.0:
            offset -= 1.0
        wanted -= mask - 2.0 * half
        mask = half
    return zero + (_BLOCK * block + int(offset))


@kernel
def _take(view: Any, indices: Any) -> Any:
    return element(view, int(indices[position()]))


@kernel
def _take_bytes(view: Any, indices: Any) -> Any:
    return np.uint8(element(view, int(indices[position()])))


class Nonzeros:
    """The nonzero elements of a flattened array: counted at once, and located on demand."""

    def __init__(self, a: Array) -> None:
        flags = along(a, None)
        self.count = 0
        if flags.size:
            self._zero = counting_zero(flags.size)
            self._masks, counts = _pack.launch(flags, self._zero, shape=blocks_of(flags, _BLOCK))
            self._ends = scan(counts)
            self.count = int(_last.launch(self._ends, shape=()))

    def indices(self) -> Array:
        """In ascending order; as float32 where that is exact, since it is twice as fast."""
        if not self.count:
            return full((0,), 0, np.int32)
        zero = self._zero if self._ends.device.limits.float_textures else 0
        steps = self._ends.size.bit_length()
        milestones = _milestones.launch(self._ends, steps, shape=-(-self.count // _STRIDE) + 1)
        found: Array = _locate.launch(self._masks, self._ends, milestones, steps, zero, shape=self.count)
        return found


@operation
def flatnonzero(a: ArrayLike) -> Array:
    """The ascending int32 indices of the nonzero elements of the flattened array, like numpy's.

    It reads their count back from the device, so it cannot be recorded in a pipeline.
    """
    return as_dtype(Nonzeros(asarray(a)).indices(), np.int32)


@operation
def compress(condition: ArrayLike, a: ArrayLike, axis: int | None = None, out: None = None) -> Array:
    """The slices of `a` along `axis` where `condition` is true, in order, like `numpy.compress`.

    It reads their count back from the device, so it cannot be recorded in a pipeline.
    """
    refuse_out(out)
    flags, array = asarray(condition), asarray(a)
    if flags.ndim != 1:
        raise ValueError(f"condition must be a 1-d array, not one of shape {flags.shape}")
    view = along(array, axis)
    length = view.shape[1]
    indices = Nonzeros(flags).indices()
    if flags.size > length and indices.size:
        last = int(_last.launch(along(indices, None), shape=()))
        if last >= length:
            raise IndexError(f"condition is true at index {last}, but the axis has only {length} elements")
    shape = replaced_axis(array.shape, axis, indices.size)
    if 0 in shape:
        return full(shape, 0, array.dtype)
    take = _take_bytes if array.dtype == np.uint8 else _take
    taken: Array = take.launch(view, indices, shape=resized(view, indices.size))
    return taken.reshape(shape)
