"""Looks at one typical iteration of a loop with stores, to choose how to run it. Draws nothing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import chain

from .. import ir
from ..ir import walk
from ..passes.resumable.dependence import Access, independent
from ..passes.resumable.graph import Node, Table, axes_of, ordered
from ..passes.resumable.regions import AnyLoop
from ..passes.resumable.writer import DTYPE
from ._lockstep import Lockstep, Meeting, Range, State, elements
from ._memory import Memory

#: Stands for a number of iterations that is not known.
_MANY = 1 << 20


class Survey(Lockstep):
    """Whatever one iteration takes from earlier ones depends on a made-up axis, `carried`."""

    def __init__(
        self,
        owner: Lockstep,
        memories: Mapping[ir.Buffer, Memory],
        outer: Iterable[Node],
        state: State,
        loop: AnyLoop,
    ) -> None:
        super().__init__(owner.program, owner.graph, owner.uniforms)
        self.memories, self.outer = memories, frozenset(outer)
        outline = self.program.outline((loop,))
        self.stored = dict.fromkeys(memories[buffer] for buffer in outline.stored)
        self.accesses: dict[Memory, list[Access]] = defaultdict(list)
        self.labels = {label: Meeting(state.scope, (), counted=False) for label in outline.exits}
        self.carried = self.graph.axis(2, "loop")
        self.depth = 0
        self.iteration = self.iterate(State(state.scope, dict(state.values)), loop, [self.carried])

    def unknown(self, kind: ir.Type, sources: Iterable[Node]) -> Node:
        axes = ordered(axes_of(sources))
        return self.graph.node("load", kind, tuple(axes), tables=(Table(DTYPE[kind], ()),))

    def forget(self, state: State, names: Iterable[ir.Var | ir.LocalList], sources: list[Node]) -> None:
        for name in names:
            value = self.unknown(name.type, sources)
            if isinstance(name, ir.LocalList):
                state.values[name] = (
                    value,
                    *(self.unknown(name.type, sources) for _ in range(1, name.length)),
                )
            else:
                state.values[name] = value

    def iterate(self, state: State, loop: AnyLoop, sources: list[Node]) -> Node:
        span = Range(self, state, loop) if isinstance(loop, ir.For) else None
        most = state.scope.bounds(span.last)[1] + 1 if span else _MANY
        iteration = self.graph.axis(max(most if span and span.regular else min(most, 1 << 30), 2), "loop")
        head = self.program.liveness.head[loop]
        self.forget(state, (name for name in walk.written(loop.body) if name in head), sources)
        running = state.where(span.includes(state.scope, iteration) if span else self.graph.true)
        if running and span and isinstance(loop, ir.For):
            running.values[loop.counter] = span.at(running.scope, iteration)
        self.body(running, loop.body)
        return iteration

    def loop(self, state: State, loop: AnyLoop) -> State | None:
        used = {v for s in walk.statements((loop,)) for v in walk.operands(s) if isinstance(v, ir.Var)}
        inputs = [v for name, v in state.values.items() if name in used or isinstance(name, ir.LocalList)]
        inputs += [state.values[name] for name in walk.written(loop.body) if name in state.values]
        sources = [self.graph.axis(2, "loop"), *chain.from_iterable(map(elements, inputs))]
        self.depth += 1
        self.iterate(state, loop, sources)
        self.depth -= 1
        self.forget(state, walk.written(loop.body), sources)
        # Any thread may have left for any of the loop's exits, in any iteration.
        for label in self.program.outline((loop,)).exits:
            left = self.unknown(ir.BOOL, sources)
            self.labels[label].arrive(state.where(left))
            state = state.where(state.scope.negate(left)) or state
        return state

    def note(self, state: State, buffer: ir.Buffer, kind: str, s: ir.Load | ir.Store | ir.Atomic) -> Node:
        """Returns what the access reads."""
        memory, indices = self.memories[buffer], tuple(self.read(state, index) for index in s.indices)
        if memory not in self.stored:
            return state.scope.load(Table(buffer.dtype, (0,) * buffer.rank, serial=-id(memory)), indices)
        value = None if isinstance(s, ir.Load) else self.read(state, s.value)
        self.accesses[memory].append(Access(kind, state.scope, indices, value, self.depth > 0))
        return self.unknown(buffer.type, [self.graph.axis(2, "loop"), *indices])

    def load(self, state: State, statement: ir.Load, buffer: ir.Buffer) -> Node:
        return self.note(state, buffer, "load", statement)

    def effect(self, state: State, statement: ir.Store | ir.Atomic | ir.Barrier | ir.Check) -> None:
        if isinstance(statement, ir.Atomic):
            kind = "add" if statement.op == "sub" else statement.op
            fetch = statement.target in self.program.liveness.after[statement]
            old = self.note(state, statement.destination, "fetch" if fetch else kind, statement)
            state.values[statement.target] = old
        elif isinstance(statement, ir.Store) and isinstance(statement.destination, ir.Buffer):
            self.note(state, statement.destination, "store", statement)

    def registers(self) -> dict[Memory, tuple[Node, ...]] | None:
        """If each thread stores to only one element of each array, and reads no other: their indices."""
        found = {}
        for memory, accesses in self.accesses.items():
            indices = found[memory] = accesses[0].indices
            plain = all(a.kind in ("load", "store") and a.indices == indices for a in accesses)
            if not (plain and memory.limits is None and axes_of(indices) <= self.outer):
                return None
        return found

    def stores_in_parallel(self) -> bool:
        for memory, accesses in self.accesses.items():
            parts = [n for a in accesses if a.value for n in (a.scope.mask, *a.indices, a.value)]
            shape = memory.shape[-len(accesses[0].indices) :]  # Less a shared array's axis of blocks.
            if self.carried in axes_of(parts) or not independent(accesses, shape, self.iteration, self.outer):
                return False
        return True

    def reads_own_stores(self) -> bool:
        """Whether an iteration may use what it has itself stored."""
        for accesses in self.accesses.values():
            kinds = [access.kind for access in accesses]
            first = next((n for n, kind in enumerate(kinds) if kind != "load"), len(kinds))
            repeated = "load" in kinds and any(a.in_inner_loop and a.value for a in accesses)
            if repeated or "fetch" in kinds or "load" in kinds[first:]:
                return True
        return False
