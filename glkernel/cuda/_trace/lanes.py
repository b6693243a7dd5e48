"""Shuffles, votes and matches, as expressions that read other threads' values."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import reduce

from glkernel import _ir as ir
from glkernel.cuda._grid import WARP_SIZE, position
from glkernel.cuda._statements import WarpOp
from glkernel.cuda._symbolic import widths
from glkernel.cuda._symbolic.expressions import GridExpr
from glkernel.cuda._symbolic.mask import Mask

from .passes import Passes

#: A bit for each lane, in two ints, since a device that keeps ints in floats has no room for 32.
Lanes = Sequence[GridExpr]

_HALF = WARP_SIZE // 2
_ALL = (1 << _HALF) - 1
#: Another thread's value is computed again up to this cost, and beyond it is drawn first.
_RECOMPUTED = 8


class Warps:
    def __init__(self, passes: Passes) -> None:
        self.passes, self.graph, self.grid, self.op = passes, passes.graph, passes.grid, passes.unmasked.op
        self.block_size = math.prod(self.grid.threads)
        self.thread = position(passes.unmasked, self.grid.thread_axes)
        self.lane = self.op("mod", self.thread, WARP_SIZE)
        self.warp = self.op("floordiv", self.thread, WARP_SIZE)

    def result(self, s: WarpOp, mask: Mask, named: Lanes, operands: Sequence[GridExpr]) -> GridExpr:
        op, graph = self.op, self.graph
        assert s.target is not None
        if s.op == "shuffle":
            return self._of_lane(operands[0], self.warp, operands[1])
        here = self._varying(mask)
        if s.op == "undefined":
            flag, lane = operands
            defined = self._holds_in_lane(op("and", here, op("not", flag)), self.warp, lane)
            return op("not", op("and", defined, self.includes(named, lane)))
        if s.op == "match":
            (value,) = operands
            same = self._bits(lambda k: op("eq", self._of_lane(value, self.warp, graph.const(k)), value))
            found = self.common(same, self.ballot(here))
        else:
            found = self.ballot(here if s.op == "active" else op("and", here, operands[0]))
        found = self.common(found, named)
        return self.has_any(found) if s.op == "any" else self._as_int(found, s.target.type)

    def includes(self, lanes: Lanes, lane: GridExpr) -> GridExpr:
        op = self.op
        half = op("select", op("lt", lane, _HALF), *lanes)
        if half.low == _ALL:
            return self.graph.true
        return op("eq", op("mod", op("shr", half, op("mod", lane, _HALF)), 2), 1)

    def common(self, some: Lanes, others: Lanes) -> Lanes:
        return [self.op("bitand", a, b) for a, b in zip(some, others, strict=True)]

    def has_any(self, lanes: Lanes) -> GridExpr:
        return self.op("gt", self.op("add", *lanes), 0)

    def ballot(self, condition: GridExpr) -> Lanes:
        """The lanes of each thread's warp for which it holds. That is worked out once for each warp."""
        passes, graph = self.passes, self.graph
        warp = graph.axis(-(-self.block_size // WARP_SIZE), "thread")
        halves = self._bits(lambda k: self._holds_in_lane(condition, warp, graph.const(k)))
        if all(half.op == "const" for half in halves):
            return halves
        blocks = [axis for axis in self.grid.block_axes if axis in condition.axes]
        tensors = passes.materialise(halves, [blocks, [*warp.axes]])
        indices = position(passes.unmasked, blocks), self.warp
        return [passes.unmasked.load(tensor, indices, (0, _ALL)) for tensor in tensors]

    def _varying(self, mask: Mask) -> GridExpr:
        """Whether a thread is in the mask, given that some thread of its block is."""
        threads = self.grid.thread_axes
        return self.passes.unmasked.all(c for c in mask.conditions if not c.axes.isdisjoint(threads))

    def _bits(self, is_set: Callable[[int], GridExpr]) -> Lanes:
        def half(first: int) -> GridExpr:
            lanes = range(first, min(first + _HALF, self.block_size))
            terms = (self.op("select", is_set(k), 1 << (k - first), 0) for k in lanes)
            return reduce(lambda a, b: self.op("add", a, b), terms, self.graph.const(0))

        return half(0), half(_HALF)

    def _as_int(self, lanes: Lanes, kind: ir.Type) -> GridExpr:
        """Lane 31 is the sign."""
        op, unmasked, (low, high) = self.op, self.passes.unmasked, lanes
        high = op("select", op("gt", high, _ALL // 2), op("sub", high, _ALL + 1), high)
        low, high = (widths.convert(unmasked, n, ir.INT if kind is ir.INT else ir.INT64) for n in (low, high))
        return widths.convert(unmasked, op("add", low, op("mul", high, _ALL + 1)), kind)

    def _number(self, warp: GridExpr, lane: GridExpr) -> GridExpr:
        return self.op("add", self.op("mul", warp, WARP_SIZE), lane)

    def _holds_in_lane(self, condition: GridExpr, warp: GridExpr, lane: GridExpr) -> GridExpr:
        """False for a lane that the block's last warp lacks."""
        exists = self.op("lt", self._number(warp, lane), self.block_size)
        return self.op("and", exists, self._of_lane(condition, warp, lane))

    def _of_lane(self, node: GridExpr, warp: GridExpr, lane: GridExpr) -> GridExpr:
        axes, unmasked = self.grid.thread_axes, self.passes.unmasked
        if node.axes.isdisjoint(axes):
            return node
        if (core := widths.core(node)).cost > _RECOMPUTED:
            self.passes.spill([core])
        thread = self.op("min", self._number(warp, lane), self.block_size - 1)
        digits = unmasked.unflatten(thread, [axis.high + 1 for axis in axes])
        return unmasked.substitute([node], dict(zip(axes, digits, strict=True)))[0]
