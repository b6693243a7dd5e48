"""Traces one launch: what memory, barriers and checks mean in its symbolic execution."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property

from glkernel import _ir as ir
from glkernel._common.errors import KernelError
from glkernel._ir.ops import OPS
from glkernel.cuda._statements import GridBarrier, PartAtomic, Print, WarpOp
from glkernel.cuda._symbolic import widths
from glkernel.cuda._symbolic.expressions import GridExpr
from glkernel.cuda._symbolic.mask import Mask

from . import collectives
from .atomics import ASSOCIATIVE, atomic
from .exchanges import Queues
from .lanes import Warps
from .lockstep import Lockstep, ThreadState
from .memory import Memory, Update
from .passes import Passes
from .printing import Printout
from .program import CudaProgram
from .races import Races

_DIVERGENT = (
    "only some threads of {} reach this barrier: this thread skips it, but has not returned. "
    "Move the barrier out of the branch or loop, so that every thread reaches it"
)
_UNNAMED = "this thread's own lane is not in the mask that it gives. Let only the lanes of the mask call it"
_NEVER_ARRIVES = (
    "the mask names a lane that skips this call, but has not returned. Move the call out of the branch or "
    "loop, or take the mask from cuda.ballot_sync() before that"
)


class Tracer(Lockstep):
    """Draws are issued only when a later statement needs their result. `_loops` adds the loops.

    `axes` are the grid's, and those of the loops now running in parallel.
    """

    def __init__(
        self,
        program: CudaProgram,
        passes: Passes,
        memories: Mapping[ir.Buffer, Memory],
        uniforms: dict[ir.Value, GridExpr],
        races: Races | None,
        most_rounds: int,
    ) -> None:
        super().__init__(program, passes.graph, uniforms)
        self.passes, self.memories, self.races, self.most_rounds = passes, memories, races, most_rounds
        self.axes = list(passes.grid.axes)
        self.checking, self.finished = True, set[Memory]()
        self.printout = Printout(passes)
        if races:
            races.note_locks(program)

    @cached_property
    def warps(self) -> Warps:
        return Warps(self.passes)

    def run(self) -> None:
        """What was printed before a fault is shown too. After any other error, it may be traced again."""
        try:
            self._run()
        except KernelError:
            self.printout.write()
            raise
        self.printout.write()

    def _run(self) -> None:
        self.body(ThreadState(self.passes.unmasked, {}), self.program.kernel.body)
        stored = dict.fromkeys(self.memories[buffer] for buffer in self.program.kernel.buffers)
        pending = [memory for memory in stored if memory.pending]
        if len(pending) != 1 or not pending[0].commit_with_checks():
            self.passes.spill([])
            for memory in pending:
                memory.commit()

    def address(self, buffer: ir.Buffer, indices: tuple[GridExpr, ...]) -> tuple[GridExpr, ...]:
        """A shared array is one tensor for all blocks, with the block as its first index."""
        return (self.passes.grid.block_number, *indices) if buffer.space == "shared" else indices

    def _access(
        self, state: ThreadState, s: ir.Load | ir.Store | ir.Atomic, buffer: ir.Buffer
    ) -> tuple[GridExpr, ...]:
        indices = self.address(buffer, tuple(self.read(state, index) for index in s.indices))
        if self.races and self.races.watches(buffer):
            value = self.read(state, s.value) if isinstance(s, ir.Store) else None
            self.races.access(s, buffer, state.mask, indices, value)
        return indices

    def load(self, state: ThreadState, statement: ir.Load, buffer: ir.Buffer) -> GridExpr:
        value = self.memories[buffer].load(state.mask, self._access(state, statement, buffer))
        if value.op == "load" and value.tensors[0].external:
            self._require_in_range(state.mask, value, statement.span)
        return value

    def compute(self, state: ThreadState, statement: ir.Assign) -> GridExpr:
        value = super().compute(state, statement)
        if OPS[statement.op].grows:
            self._require_in_range(state.mask, value, statement.span)
        return value

    def _require_in_range(self, mask: Mask, value: GridExpr, span: ir.Span) -> None:
        """Keep alive an int whose computation may fault, on a device that keeps ints in floats.

        The simplifier assumes that it is in range, and may fold away every use of it for that reason.
        """
        graph = self.graph
        if self.checking and not graph.wraps and value.type is ir.INT:
            if (value.low, value.high) == (graph.low, graph.high):
                check = ir.Check(ir.Const(True, ir.BOOL), "overflow", "", (), span)
                self.passes.pending_checks[graph.node("check", ir.BOOL, (graph.true, value), check)] = mask

    def effect(self, state: ThreadState, statement: ir.Store | ir.Atomic | ir.Barrier | ir.Check) -> None:
        s, mask = statement, state.mask
        if isinstance(s, ir.Check):
            self.check(mask, s, self.read(state, s.ok), *(self.read(state, value) for value in s.values))
        elif isinstance(s, Print):
            self.printout.add(s, mask, [self.read(state, value) for value in s.args])
        elif isinstance(s, WarpOp):
            self.warp_op(state, s)
        elif isinstance(s, ir.Barrier):
            if not s.is_fence:
                self.barrier(state, s)
            elif self.races:
                self.races.fence(mask.active)
        elif isinstance(s.destination, ir.Buffer):
            memory, indices = self.memories[s.destination], self._access(state, s, s.destination)
            if isinstance(s, ir.Store):
                self.store(memory, mask, indices, self.read(state, s.value))
            else:
                apply = self._atomic_on_part if isinstance(s, PartAtomic) else self._atomic
                state.values[s.target] = apply(state, s, memory, indices)

    def _atomic(
        self, state: ThreadState, s: ir.Atomic, memory: Memory, indices: tuple[GridExpr, ...]
    ) -> GridExpr:
        mask, value, fetch = state.mask, self.read(state, s.value), s.target in self.program.liveness.after[s]
        if s.op in ASSOCIATIVE:
            return atomic(memory, mask, s.op, indices, value, self.axes, fetch)
        expected = None if s.expected is None else self.read(state, s.expected)
        return Queues(memory, mask, indices, self.axes, fetch).apply(s.op, value, expected)

    def _atomic_on_part(
        self, state: ThreadState, s: ir.Atomic, memory: Memory, indices: tuple[GridExpr, ...]
    ) -> GridExpr:
        """The part is an array of its own for this one statement."""
        assert isinstance(s, PartAtomic)
        unmasked, kind = self.passes.unmasked, s.target.type
        memory.commit()
        parts = {w: unmasked.op(w, memory.drawn_value(unmasked, memory.element)) for w in ("real", "imag")}
        part = Memory(self.passes, kind.dtype, kind, memory.shape)
        if not memory.size:
            return self._atomic(state, s, part, indices)
        part.apply([Update(unmasked, unmasked.op(s.part, memory.drawn_value(unmasked, part.element)))])
        old = self._atomic(state, s, part, indices)
        parts[s.part] = unmasked.load(part.current(), memory.element)
        memory.apply([Update(unmasked, unmasked.op("complex", *parts.values()))])
        return old

    def store(
        self, memory: Memory, mask: Mask | None, indices: tuple[GridExpr, ...], value: GridExpr
    ) -> None:
        if mask is not None and memory not in self.finished:
            memory.store(mask, indices, value, self.axes)

    @contextmanager
    def repeating(self, finished: Iterable[Memory]) -> Iterator[None]:
        """Trace statements a second time, without their checks or their stores to `finished`."""
        before = self.checking, self.finished
        self.checking, self.finished = False, self.finished.union(finished)
        yield
        self.checking, self.finished = before

    def check(
        self, mask: Mask, check: ir.Check, ok: GridExpr, *values: GridExpr, always: bool = False
    ) -> None:
        if (self.checking or always) and mask.where(mask.negate(ok)) is not None:
            passed = mask.op("or", mask.negate(mask.active), ok)
            shown = [(value.type.kind in "iu" and widths.narrow(mask, value)) or value for value in values]
            self.passes.pending_checks[self.graph.node("check", ir.BOOL, (passed, *shown), check)] = mask

    def require(self, mask: Mask, ok: GridExpr, kind: ir.FaultKind, message: str, span: ir.Span) -> None:
        """A check that the kernel itself does not have."""
        self.check(mask, ir.Check(ir.Const(True, ir.BOOL), kind, message, (), span), ok, always=True)

    def _count(self, condition: GridExpr, across: Sequence[GridExpr]) -> GridExpr:
        """For how many of the threads that differ only along these axes it holds."""
        rows = [axis for axis in self.passes.grid.axes if axis not in across]
        return collectives.reduce(
            self.passes, "add", self.passes.unmasked.op("to_int", condition), rows, across
        )

    def _elsewhere(self, mask: Mask, across: Sequence[GridExpr]) -> GridExpr:
        """The threads that took another path than their neighbours along these axes, and have work ahead."""
        missing = self.graph.false
        for point in self.join_points:
            shared = set(point.entry.conditions)
            if any(c not in shared and not c.axes.isdisjoint(across) for c in mask.conditions):
                missing = self.passes.unmasked.op("or", missing, point.waiting)
        return missing

    def barrier(self, state: ThreadState, barrier: ir.Barrier) -> None:
        """Lockstep execution already orders memory, so this only checks for divergence and counts votes."""
        mask, unmasked, grid = state.mask, self.passes.unmasked, self.passes.grid
        is_grids = isinstance(barrier, GridBarrier)
        across = grid.axes if is_grids else grid.thread_axes
        if (absent := unmasked.where(self._elsewhere(mask, across))) is not None:
            nobody_here = absent.op("eq", self._count(mask.active, across), 0)
            message = _DIVERGENT.format("the grid" if is_grids else "a block")
            self.require(absent, nobody_here, "other", message, barrier.span)
            self.passes.spill([])
        if barrier.vote is not None and barrier.target is not None:
            vote = unmasked.op("and", mask.active, self.read(state, barrier.vote))
            state.values[barrier.target] = self._count(vote, across)
        if self.races:
            self.races.barrier(mask.active, "grid" if is_grids else "block")

    def warp_op(self, state: ThreadState, s: WarpOp) -> None:
        mask, warps = state.mask, self.warps
        low, high, *operands = (self.read(state, value) for value in s.args)
        named = low, high
        if s.op not in ("active", "undefined"):
            self.require(mask, warps.includes(named, warps.lane), "other", _UNNAMED, s.span)
            if (missing := self._elsewhere(mask, self.passes.grid.thread_axes)) is not self.graph.false:
                stuck = warps.has_any(warps.common(warps.ballot(missing), named))
                self.require(mask, mask.negate(stuck), "other", _NEVER_ARRIVES, s.span)
        if s.target is not None:
            state.values[s.target] = warps.result(s, mask, named, operands)
        elif self.races:
            self.races.barrier(mask.active, "warp")
