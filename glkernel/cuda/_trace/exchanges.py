"""The atomics that no associative operator describes: exchanges, wrapping counters, `nanmin` and `nanmax`.

They too act as if the threads took turns in the order of their numbers. The associative atomics, on a
scratch array, tell each thread its place in the queue for its element. The rest is loads and stores.
"""

from __future__ import annotations

from collections.abc import Sequence

from glkernel import _ir as ir
from glkernel._compiler.passes.wide.float16 import to_float16
from glkernel._ir.target.profile import FLOAT_INTEGER_LIMIT
from glkernel.cuda._grid import extent, position
from glkernel.cuda._symbolic import widths
from glkernel.cuda._symbolic.expressions import GridExpr, sorted_axes
from glkernel.cuda._symbolic.inversion import invert
from glkernel.cuda._symbolic.mask import Mask

from .atomics import atomic
from .memory import Memory


class Queues:
    """The threads of `mask`, each in the queue for the element at `indices`. `axes` all run in parallel.

    Each operation returns the threads' old values, if `fetch` asks for them.
    """

    def __init__(
        self, memory: Memory, mask: Mask, indices: Sequence[GridExpr], axes: Sequence[GridExpr], fetch: bool
    ) -> None:
        self.memory, self.mask, self.indices, self.axes, self.fetch = memory, mask, indices, axes, fetch
        self.passes, self.threads = memory.passes, extent(axes)
        self.number = position(self.passes.unmasked, sorted_axes(axes))
        self.is_alone = not memory.size or invert(mask, indices, memory.element).keys() >= set(axes)

    def apply(self, op: str, value: GridExpr, expected: GridExpr | None) -> GridExpr:
        if expected is not None:
            return self._compare_and_swap(*(self.memory.narrowed(self.mask, x) for x in (expected, value)))
        if op == "exch":
            return self._exchange(self.memory.narrowed(self.mask, value))
        if op in ("inc", "dec"):
            return self._count(op, value)
        return self._replacing_nan(op.removeprefix("nan"), value)

    def _load(self) -> GridExpr:
        return self.memory.load(self.mask, self.indices)

    def _store(self, mask: Mask | None, value: GridExpr) -> None:
        if mask is not None:
            self.memory.store(mask, self.indices, value, self.axes)

    def _tally(self, mask: Mask, op: str, value: GridExpr, fetch: bool) -> tuple[GridExpr, GridExpr]:
        """Ints from 1 up, combined over a thread's whole queue and, with `fetch`, over those ahead of it."""
        if self.is_alone:
            return self.mask.op("select", mask.active, value, 0), mask.graph.const(0)
        kind = ir.FLOAT if self.threads < FLOAT_INTEGER_LIMIT else ir.INT  # Floats can be blended.
        scratch = Memory(self.passes, kind.dtype, kind, self.memory.shape)
        ahead = atomic(scratch, mask, op, self.indices, widths.convert(mask, value, kind), self.axes, fetch)
        whole = scratch.load(self.mask, self.indices)
        return widths.convert(self.mask, whole, ir.INT), widths.convert(mask, ahead, ir.INT)

    def _first(self, candidates: Mask | None) -> GridExpr:
        """The number of the first candidate in each thread's queue, or else the number of threads."""
        if candidates is None:
            return self.mask.graph.const(self.threads)
        from_end = self.mask.op("sub", self.threads, self.number)
        return self.mask.op("sub", self.threads, self._tally(candidates, "max", from_end, False)[0])

    def _exchange(self, value: GridExpr) -> GridExpr:
        mask, old = self.mask, value
        if self.fetch:
            old = self._load()
        if self.fetch and not self.is_alone:
            previous = mask.op("sub", self._tally(mask, "max", mask.op("add", self.number, 1), True)[1], 1)
            offered = self.passes.unmasked.op("select", mask.active, value, mask.graph.zero(value.type))
            (values,) = self.passes.materialise([offered], [sorted_axes(self.axes)])
            left = mask.load(values, [mask.op("max", previous, 0)])
            old = mask.op("select", mask.op("ge", previous, 0), left, old)
        self._store(mask, value)
        return old

    def _compare_and_swap(self, expected: GridExpr, value: GridExpr) -> GridExpr:
        """Each round serves a queue as far as the first thread that changes the element."""
        mask, old = self.mask, self._load()
        changes = mask.op("ne", value, expected)
        if self.is_alone:
            self._store(mask.where(mask.op("eq", old, expected)), value)
            return old
        current, waiting = old, mask.graph.true
        while True:
            first = self._first(mask.where(mask.all([waiting, changes, mask.op("eq", current, expected)])))
            self._store(mask.where(mask.op("eq", self.number, first)), value)
            current, waiting = self._load(), mask.op("gt", self.number, first)
            old = mask.op("select", waiting, current, old)
            if not expected.axes:  # All expect one value, which a changed element no longer has.
                return old
            self.passes.spill([node for node in (widths.core(old), waiting) if node.args])
            more = mask.all([mask.active, waiting, changes, mask.op("eq", current, expected)])
            if not self.passes.read(more).any():
                return old

    def _count(self, op: str, limit: GridExpr) -> GridExpr:
        mask, start = self.mask, self._load()
        one = mask.graph.const(1)
        if self.is_alone:
            self._store(mask, self._advanced(op, start, limit, one))
            return start
        length, place = self._tally(mask, "add", one, self.fetch or bool(limit.axes))
        if not limit.axes:
            self._store(mask, self._advanced(op, start, limit, length))
            return mask.op("select", mask.op("gt", place, 0), self._advanced(op, start, limit, place), start)
        old = start  # With limits that may differ there is no closed form, so each turn takes a round.
        for turn in range(
            int(self.passes.read(self.passes.unmasked.op("select", mask.active, length, 0)).max())
        ):
            current, is_due = self._load(), mask.op("eq", place, turn)
            self._store(mask.where(is_due), self._advanced(op, current, limit, one))
            old = mask.op("select", is_due, current, old)
            self.passes.spill([node for node in [widths.core(old)] if node.args])
        return old

    def _advanced(self, op: str, start: GridExpr, limit: GridExpr, steps: GridExpr) -> GridExpr:
        """A counter after one step or more. A start beyond the limit wraps at the first."""
        mask, kind = self.mask, start.type
        room = mask.op("sub", limit, start) if op == "inc" else start
        room = mask.op("select", mask.op("gt", start, limit), mask.graph.zero(kind), room)
        wide_steps = widths.convert(mask, steps, kind)
        # No queue is longer than the grid, so the steps after a wrap are counted in the device's ints.
        few, period = (mask.op("to_int", mask.op("min", x, self.threads - 1)) for x in (room, limit))
        beyond = mask.op("mod", mask.op("sub", mask.op("sub", steps, few), 1), mask.op("add", period, 1))
        wrapped = widths.convert(mask, beyond, kind)
        return mask.op(
            "select",
            mask.op("le", wide_steps, room),
            mask.op("add" if op == "inc" else "sub", start, wide_steps),
            wrapped if op == "inc" else mask.op("sub", limit, wrapped),
        )

    def _replacing_nan(self, op: str, value: GridExpr) -> GridExpr:
        """The first number in a queue replaces a NaN, and then it is `min` or `max`."""
        mask, start = self.mask, self._load()
        replaces = mask.op("and", mask.op("isnan", start), mask.negate(mask.op("isnan", value)))
        first = self._first(mask.where(replaces))
        held = to_float16(mask.op, value) if self.memory.is_float16 else value
        self._store(mask.where(mask.op("eq", self.number, first)), held)
        old = atomic(self.memory, mask, op, self.indices, value, self.axes, self.fetch)
        finds_nan = mask.op("and", mask.op("isnan", start), mask.op("le", self.number, first))
        return mask.op("select", finds_nan, start, old)
