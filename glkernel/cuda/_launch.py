"""Runs one launch: memory, barriers and checks for `Lockstep`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from glkernel import _ir as ir
from glkernel._compiler.passes.resumable.graph import Node
from glkernel._compiler.passes.resumable.regions import AnyLoop
from glkernel._compiler.passes.resumable.scope import Scope

from . import _combining, _loops
from ._atomics import atomic
from ._lockstep import Lockstep, State
from ._memory import Memory
from ._passes import Passes
from ._program import Program
from ._races import Races

_DIVERGENT = (
    "only some threads of a block reach this barrier: this thread skips it, but has not returned. "
    "Move the barrier out of the branch or loop, so that every thread reaches it"
)

_MAY_OVERFLOW = frozenset("add sub mul pow shl bitand bitor bitxor to_int".split())


class Launch(Lockstep):
    """`axes` are the grid's, and those of the loops now running in parallel."""

    def __init__(
        self,
        program: Program,
        passes: Passes,
        memories: Mapping[ir.Buffer, Memory],
        uniforms: dict[ir.Value, Node],
        races: Races | None,
        most_rounds: int,
    ) -> None:
        super().__init__(program, passes.graph, uniforms)
        self.passes, self.memories, self.races, self.most_rounds = passes, memories, races, most_rounds
        self.axes = list(passes.grid.axes)
        self.checking, self.finished = True, set[Memory]()

    def run(self) -> None:
        self.body(State(self.passes.anywhere, {}), self.program.kernel.body)
        stored = dict.fromkeys(self.memories[buffer] for buffer in self.program.kernel.buffers)
        waiting = [memory for memory in stored if memory.waiting]
        if len(waiting) != 1 or not waiting[0].commit_with_checks():
            self.passes.save([])
            for memory in waiting:
                memory.commit()

    def address(self, buffer: ir.Buffer, indices: tuple[Node, ...]) -> tuple[Node, ...]:
        return (self.passes.grid.block_number, *indices) if buffer.space == "shared" else indices

    def _access(self, state: State, s: ir.Load | ir.Store | ir.Atomic, buffer: ir.Buffer) -> tuple[Node, ...]:
        indices = self.address(buffer, tuple(self.read(state, index) for index in s.indices))
        if self.races and self.races.watches(buffer):
            value = self.read(state, s.value) if isinstance(s, ir.Store) else None
            self.races.access(s, buffer, state.scope, indices, value)
        return indices

    def load(self, state: State, statement: ir.Load, buffer: ir.Buffer) -> Node:
        value = self.memories[buffer].load(state.scope, self._access(state, statement, buffer))
        if value.op == "load" and value.tables[0].foreign:
            self._require_in_range(state.scope, value, statement.span)
        return value

    def compute(self, state: State, statement: ir.Assign) -> Node:
        value = super().compute(state, statement)
        if statement.op in _MAY_OVERFLOW:
            self._require_in_range(state.scope, value, statement.span)
        return value

    def _require_in_range(self, scope: Scope, value: Node, span: ir.Span) -> None:
        """With float integers, an int is taken to be in range because computing it fails otherwise.

        So it must be computed, even if that assumption settles all that it is used for.
        """
        graph = self.graph
        if self.checking and not graph.wraps and value.type is ir.INT:
            if (value.low, value.high) == (graph.low, graph.high):
                check = ir.Check(ir.Const(True, ir.BOOL), "overflow", "", (), span)
                self.passes.owed[graph.node("check", ir.BOOL, (graph.true, value), check)] = scope

    def effect(self, state: State, statement: ir.Store | ir.Atomic | ir.Barrier | ir.Check) -> None:
        s, scope = statement, state.scope
        if isinstance(s, ir.Check):
            self.check(scope, s, self.read(state, s.ok), *(self.read(state, value) for value in s.values))
        elif isinstance(s, ir.Barrier):
            self.barrier(state, s)
        elif isinstance(s.destination, ir.Buffer):
            memory, value = self.memories[s.destination], self.read(state, s.value)
            indices = self._access(state, s, s.destination)
            if isinstance(s, ir.Store):
                self.store(memory, scope, indices, value)
            else:
                fetch = s.target in self.program.liveness.after[s]
                state.values[s.target] = atomic(memory, scope, s.op, indices, value, self.axes, fetch)

    def store(self, memory: Memory, scope: Scope | None, indices: tuple[Node, ...], value: Node) -> None:
        if scope is not None and memory not in self.finished:
            memory.store(scope, indices, value, self.axes)

    @contextmanager
    def repeating(self, finished: Iterable[Memory]) -> Iterator[None]:
        """Go through statements again whose checks, and whose stores to some memories, are done."""
        before = self.checking, self.finished
        self.checking, self.finished = False, self.finished.union(finished)
        yield
        self.checking, self.finished = before

    def check(self, scope: Scope, check: ir.Check, ok: Node, *values: Node, always: bool = False) -> None:
        if (self.checking or always) and scope.where(scope.negate(ok)) is not None:
            passed = scope.op("or", scope.negate(scope.mask), ok)
            self.passes.owed[self.graph.node("check", ir.BOOL, (passed, *values), check)] = scope

    def require(self, scope: Scope, ok: Node, kind: ir.FaultKind, message: str, span: ir.Span) -> None:
        """A check that the kernel itself does not have."""
        self.check(scope, ir.Check(ir.Const(True, ir.BOOL), kind, message, (), span), ok, always=True)

    def loop(self, state: State, loop: AnyLoop) -> State | None:
        return _loops.run(self, state, loop)

    def count_in_block(self, condition: Node) -> Node:
        grid, anywhere = self.passes.grid, self.passes.anywhere
        share = anywhere.op("to_int", condition)
        return _combining.reduce(self.passes, "add", share, grid.block_axes, grid.thread_axes)

    def barrier(self, state: State, barrier: ir.Barrier) -> None:
        """Lockstep already orders memory, which leaves checking that nobody is missing, and votes."""
        scope, anywhere = state.scope, self.passes.anywhere
        missing = self.graph.false
        for meeting in self.meetings:
            shared = set(meeting.entry.conditions)
            choices = [condition for condition in scope.conditions if condition not in shared]
            if any(axis.detail == "thread" for condition in choices for axis in condition.axes):
                missing = anywhere.op("or", missing, meeting.waiting)
        if (absent := anywhere.where(missing)) is not None:
            nobody_here = absent.op("eq", self.count_in_block(scope.mask), 0)
            self.require(absent, nobody_here, "other", _DIVERGENT, barrier.span)
            self.passes.save([])
        if barrier.vote is not None and barrier.target is not None:
            vote = anywhere.op("and", scope.mask, self.read(state, barrier.vote))
            state.values[barrier.target] = self.count_in_block(vote)
        if self.races:
            self.races.barrier(scope.mask)
