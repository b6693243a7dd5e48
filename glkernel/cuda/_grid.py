"""The axes of one launch."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Sequence

from ._symbolic.expressions import ExprGraph, GridExpr, sorted_axes
from ._symbolic.mask import Mask

Dim3 = tuple[int, int, int]
#: In one block.
MOST_THREADS = 1024
WARP_SIZE = 32


def extent(axes: Iterable[GridExpr]) -> int:
    return math.prod(axis.high + 1 for axis in axes)


def position(mask: Mask, axes: Sequence[GridExpr], only: Collection[GridExpr] | None = None) -> GridExpr:
    """The flat index over `axes`, with zero for those that are not in `only`."""
    indices = [axis if only is None or axis in only else mask.graph.const(0) for axis in axes]
    return mask.flatten(indices, [axis.high + 1 for axis in axes])


class Grid:
    """`block` and `thread` are the indices along x, y and z: each an axis, or zero."""

    def __init__(self, graph: ExprGraph, blocks: Dim3, threads: Dim3, shares_memory: bool) -> None:
        self.blocks, self.threads, self.shares_memory = blocks, threads, shares_memory
        self.block = [graph.axis(length, "block") for length in reversed(blocks)][::-1]
        self.thread = [graph.axis(length, "thread") for length in reversed(threads)][::-1]
        self.block_axes = sorted_axes(axis for axis in self.block if axis.axes)
        self.thread_axes = sorted_axes(axis for axis in self.thread if axis.axes)
        self.axes = [*self.block_axes, *self.thread_axes]
        self.block_number = position(Mask(graph), self.block_axes)

    def arrange(self, axes: Collection[GridExpr]) -> list[list[GridExpr]]:
        """Groups of the axes, each one axis of a tensor, such that common indices need no division."""
        loops = sorted_axes(axis for axis in axes if axis.detail == "loop")
        if self.shares_memory:
            groups = [loops + self.block_axes, *([axis] for axis in self.thread_axes)]
        else:
            groups = [loops, *([b, t] for b, t in zip(self.block[::-1], self.thread[::-1], strict=True))]
        return [kept for group in groups if (kept := [axis for axis in group if axis in axes])] or [[]]
