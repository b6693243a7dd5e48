"""Stream compaction: the indices of an array's nonzero elements, by prefix sum and gather.

A fragment cannot choose where it writes, so each output looks for its input. Blocks of the input
become a bit mask and a count. Output j searches the counts' running totals for its block, then
picks a bit of the mask. Every `_STRIDE`-th output is searched for first. Those *milestones* bracket the
others, whose searches then take a step or two unless the input is sparse.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from glkernel import Array, kernel, thread

from .elements import counting_zero, full
from .operators import operator
from .scan import scan
from .views import blocks_of, flat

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


def last_element(a: Array) -> int:
    """Read back only the last of an array of whole numbers."""
    return int(_last.launch(flat(a), shape=()))


def _block_of(rank: int, ends: Any, low: int, high: int, steps: int) -> int:
    """The first block from `low` to `high` whose running total is above `rank`, else `high`.

    Most searches here are short, so unlike `views.first_where` it leaves its loop early.
    """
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


class Nonzeros:
    """The nonzero elements of a flattened array: counted at once, and located on demand."""

    def __init__(self, a: Array) -> None:
        flags = flat(a)
        self.count = 0
        if flags.size:
            self._zero = counting_zero(flags.size)
            self._masks, counts = _pack.launch(flags, self._zero, shape=blocks_of(flags, _BLOCK))
            self._ends = scan(operator("add", counts.dtype), counts, checked=True)
            self.count = last_element(self._ends)

    def indices(self) -> Array:
        """In ascending order; as float32 where that is exact, since it is twice as fast."""
        if not self.count:
            return full((0,), 0, np.int32)
        zero = self._zero if self._ends.device.limits.float_textures else 0
        steps = self._ends.size.bit_length()
        milestones = _milestones.launch(self._ends, steps, shape=-(-self.count // _STRIDE) + 1)
        found: Array = _locate.launch(self._masks, self._ends, milestones, steps, zero, shape=self.count)
        return found
