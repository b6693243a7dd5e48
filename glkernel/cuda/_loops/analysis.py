"""Executes one generic iteration of a loop with stores symbolically, and answers what depends on what."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from itertools import chain

from glkernel import _ir as ir
from glkernel._compiler.passes.builder import width
from glkernel._ir import walk
from glkernel.cuda._rewrites.forwarding import Forwarding, Reuse
from glkernel.cuda._rewrites.regions import AnyLoop
from glkernel.cuda._symbolic.dependence import (
    Access,
    Window,
    fixed_distance,
    independent,
    reuse_depth,
    window_of,
)
from glkernel.cuda._symbolic.expressions import GridExpr, Tensor, axes_of, sorted_axes
from glkernel.cuda._trace.atomics import ASSOCIATIVE
from glkernel.cuda._trace.lockstep import JoinPoint, Lockstep, LoopRange, ThreadState, elements
from glkernel.cuda._trace.memory import Memory
from glkernel.cuda._trace.tracer import Tracer

#: Stands for a number of iterations that is not known.
_MANY = 1 << 20
#: Elements kept in variables. An access at a run-time index selects among all of them.
_LARGEST_WINDOW = 32
#: The stores to one array that are kept for forwarding. Each load compares its indices with all of theirs.
_DEEPEST = 16
#: So many rounds are replayed in the time that store buffers take to trace.
_FEW_ROUNDS = 128
#: A round costs about as much as so many stores through a buffer.
_LONG_INNER_LOOP = 32


class LoopAnalysis(Lockstep):
    """Dummy axes serve as taint marks, since every expression lists the axes that it depends on.

    A loop-carried value depends on the axis `carried`. A value loaded from a memory that the loop stores
    to depends on that memory's axis in `stored`. The `outer` axes are loop-invariant.
    """

    def __init__(self, tracer: Tracer, state: ThreadState, loop: AnyLoop) -> None:
        super().__init__(tracer.program, tracer.graph, tracer.uniforms)
        self.tracer, self.outer, memories = tracer, frozenset(tracer.axes), tracer.memories
        summary = self.program.summary((loop,))
        self.stored = {memories[buffer]: self.graph.axis(2, "loop") for buffer in summary.stored}
        self.accesses: dict[Memory, list[Access]] = defaultdict(list)
        self.labels = {label: JoinPoint(state.mask, (), tracked=False) for label in summary.exits}
        self.carried = self.graph.axis(2, "loop")
        self.subject, self.depth, self.mask = loop, 0, state.mask
        #: Bounds on how often the present statement runs in one iteration, and on its inner iterations.
        self.repeats, self.inner_work = 1, 0
        #: The most iterations of any nest of loops with stores: the rounds of draws if the host ran it.
        self.rounds = 0
        #: Whether the iterations of all those follow from the launch's sizes and scalars, or are constant.
        self.is_regular = self.is_rectangular = True
        self.iterate(ThreadState(state.mask, dict(state.values)), loop, [self.carried])

    def unknown(self, kind: ir.Type, sources: Iterable[GridExpr]) -> GridExpr:
        """A new opaque value, which depends on all that the sources do."""
        axes = sorted_axes(axes_of(sources))
        return self.graph.node("load", kind, tuple(axes), tensors=(Tensor(kind.dtype, kind, ()),))

    def havoc(
        self, state: ThreadState, names: Iterable[ir.Var | ir.LocalList], sources: list[GridExpr]
    ) -> None:
        """Give the variables arbitrary values, which depend on the sources."""
        for name in names:
            values = tuple(self.unknown(name.type, sources) for _ in range(width(name)))
            state.values[name] = values if isinstance(name, ir.LocalList) else values[0]

    def iterate(self, state: ThreadState, loop: AnyLoop, sources: list[GridExpr]) -> None:
        space = LoopRange(self, state, loop) if isinstance(loop, ir.For) else None
        most = state.mask.bounds(space.last)[1] + 1 if space else _MANY
        iteration = self.graph.axis(max(most if space and space.regular else min(most, 1 << 30), 2), "loop")
        head = self.program.liveness.head[loop]
        self.havoc(state, (name for name in walk.written(loop.body) if name in head), sources)
        running = state.where(space.includes(state.mask, iteration) if space else self.graph.true)
        if running and self.program.summary((loop,)).exits:
            running = running.where(self.unknown(ir.BOOL, sources))  # The threads still in the loop.
        if running and space and isinstance(loop, ir.For):
            running.values[loop.counter] = space.at(running.mask, iteration)
        repeats = self.repeats
        if self.depth:
            self.repeats *= iteration.high + 1
            self.inner_work += self.repeats
        else:
            self.iteration, self.each_iteration = iteration, running and running.mask.conditions
        if self.program.summary((loop,)).has_effects:
            self.is_rectangular &= space is not None and space.last.op == "const"
            self.is_regular &= space is not None and space.distance.static
            self.rounds = max(self.rounds, self.repeats * (self.iteration.high + 1))
        self.body(running, loop.body)
        self.repeats = repeats

    def loop(self, state: ThreadState, loop: AnyLoop) -> ThreadState | None:
        used = {v for s in walk.statements((loop,)) for v in walk.operands(s) if isinstance(v, ir.Var)}
        inputs = [v for name, v in state.values.items() if name in used or isinstance(name, ir.LocalList)]
        inputs += [state.values[name] for name in walk.written(loop.body) if name in state.values]
        inputs += [self.stored.get(self.tracer.memories[b], ()) for b in self.program.summary((loop,)).loaded]
        sources = [self.graph.axis(2, "loop"), *chain.from_iterable(map(elements, inputs))]
        self.depth += 1
        self.iterate(state, loop, sources)
        self.depth -= 1
        self.havoc(state, walk.written(loop.body), sources)
        # Any thread may have left for any of the loop's exits, in any iteration.
        for label in self.program.summary((loop,)).exits:
            left = self.unknown(ir.BOOL, sources)
            self.labels[label].arrive(state.where(left))
            state = state.where(state.mask.negate(left)) or state
        return state

    def record(
        self, state: ThreadState, buffer: ir.Buffer, kind: str, s: ir.Load | ir.Store | ir.Atomic
    ) -> GridExpr:
        """Record an access to a memory that the loop stores to. Returns the value that is read."""
        memory, indices = self.tracer.memories[buffer], tuple(self.read(state, index) for index in s.indices)
        if memory not in self.stored:
            return memory.load(state.mask, self.tracer.address(buffer, indices))
        value = None if isinstance(s, ir.Load) else self.read(state, s.value)
        if isinstance(s, ir.Atomic) and value and s.expected is not None:
            value = self.unknown(memory.kind, [value, self.read(state, s.expected)])
        self.accesses[memory].append(Access(kind, state.mask, indices, value, self.depth > 0, s))
        return self.unknown(memory.kind, [self.stored[memory], *indices])

    def load(self, state: ThreadState, statement: ir.Load, buffer: ir.Buffer) -> GridExpr:
        return self.record(state, buffer, "load", statement)

    def effect(self, state: ThreadState, statement: ir.Store | ir.Atomic | ir.Barrier | ir.Check) -> None:
        if isinstance(statement, ir.Atomic):
            kind = "add" if statement.op == "sub" else statement.op
            fetch = (
                statement.target in self.program.liveness.after[statement] or statement.op not in ASSOCIATIVE
            )
            old = self.record(state, statement.destination, "fetch" if fetch else kind, statement)
            state.values[statement.target] = old
        elif isinstance(statement, ir.Store) and isinstance(statement.destination, ir.Buffer):
            self.record(state, statement.destination, "store", statement)
        elif isinstance(statement, ir.Barrier) and statement.target is not None:
            self.havoc(state, [statement.target], [self.carried])

    def registers(self) -> dict[Memory, tuple[GridExpr, ...]]:
        """The stored memories in which each thread uses only one element, and that element's indices."""
        summary = self.program.summary((self.subject,))
        names = Counter(self.tracer.memories[buffer] for buffer in summary.loaded | summary.stored)
        return {
            memory: accesses[0].indices
            for memory, accesses in self.accesses.items()
            if all(a.kind in ("load", "store") and a.indices == accesses[0].indices for a in accesses)
            and axes_of(accesses[0].indices) <= self.outer
            and names[memory] == 1
            and memory.limits is None
        }

    def windows(self) -> dict[Memory, Window]:
        """The stored memories of which each thread uses few enough elements to keep them in variables."""
        found = {
            memory: window_of(self.mask, accesses, _own_shape(memory, accesses), self.outer)
            for memory, accesses in self.accesses.items()
            if all(a.kind in ("load", "store") for a in accesses) and memory.limits is None
        }
        # A window is slow to compile, which only a loop of several times its size repays.
        largest = min(_LARGEST_WINDOW, self.rounds // 4)
        return {memory: w for memory, w in found.items() if 0 < math.prod(w.shape) <= largest}

    def forwarding(self, memory: Memory) -> Forwarding | None:
        """How the loads may get the thread's own stores from a few variables, if they can."""
        accesses = self.accesses[memory]
        stores = [access for access in accesses if access.kind != "load"]
        if (
            len(stores) == len(accesses)
            or memory.limits is not None
            or any(store.kind != "store" or store.in_inner_loop for store in stores)
            or not (self.has_one_target(memory) or self.in_any_order(memory, stores))
        ):
            return None
        depths = [(s.statement, reuse_depth(s, accesses, self.iteration, self.outer)) for s in stores]
        sides = zip(*(access.indices for access in accesses), strict=True)
        axes = [n for n, side in enumerate(sides) if len({*side}) > 1 or not side[0].axes <= self.outer]
        if sum(depth for _, depth in depths) > _DEEPEST:
            return None
        return Forwarding(tuple(axes), tuple(depths), self._reuses(accesses, *stores))

    def _reuses(self, accesses: list[Access], store: Access, *others: Access) -> tuple[Reuse, ...] | None:
        """If every iteration makes the one store, which of them each load needs may be known beforehand."""
        if others or store.mask.conditions != self.each_iteration:
            return None
        found, place = [], accesses.index(store)
        for number, load in enumerate(accesses):
            pair = [store, load] if number > place else [load, store]
            if load is not store and reuse_depth(store, pair, self.iteration, self.outer):
                if (distance := fixed_distance(store, load, self.iteration, self.outer)) is None:
                    return None
                found.append(Reuse(load.statement, distance, distance + (number > place)))
        return tuple(found)

    def suits_the_host(self) -> bool:
        """Whether the nest has few rounds, or few of inner loops that need no store buffers themselves."""
        if not self.is_regular:
            return False
        is_short = self.rounds <= _FEW_ROUNDS and self.tracer.passes.recorder.is_recording
        for accesses in self.accesses.values():
            stores = {access.indices for access in accesses if access.in_inner_loop and access.kind != "load"}
            if len(stores) > 1 or not all(index.static for access in accesses for index in access.indices):
                return is_short
        return is_short or self.rounds >= _LONG_INNER_LOOP * (self.iteration.high + 1)

    def has_one_target(self, memory: Memory) -> bool:
        """Whether all of a thread's stores to the memory are to one element."""
        first, *others = (access.indices for access in self.accesses[memory] if access.kind != "load")
        return axes_of(first) <= self.outer and all(indices == first for indices in others)

    def stores_in_parallel(self, leaving_out: Collection[Memory] = ()) -> bool:
        """Whether all iterations' stores can be made at once, but for those to some memories."""
        unavailable = {self.carried, *(self.stored[memory] for memory in leaving_out)}
        for memory, accesses in self.accesses.items():
            parts = [n for a in accesses if a.value for n in (a.mask.active, *a.indices, a.value)]
            if memory not in leaving_out and (unavailable & axes_of(parts) or not self.in_any_order(memory)):
                return False
        return True

    def in_any_order(self, memory: Memory, only: list[Access] | None = None) -> bool:
        """Whether no iteration's accesses to the memory have to wait for another's."""
        accesses = only or self.accesses[memory]
        return independent(accesses, _own_shape(memory, accesses), self.iteration, self.outer)

    def reads_own_stores(self, memory: Memory) -> bool:
        """Whether an iteration may use what it has itself stored."""
        accesses = self.accesses[memory]
        kinds = [access.kind for access in accesses]
        first = next((n for n, kind in enumerate(kinds) if kind != "load"), len(kinds))
        repeated = "load" in kinds and any(a.in_inner_loop and a.value for a in accesses)
        return repeated or "fetch" in kinds or "load" in kinds[first:]


def _own_shape(memory: Memory, accesses: list[Access]) -> tuple[int, ...]:
    """The shape that the kernel sees, without the axis of blocks that a shared array has."""
    return memory.shape[len(memory.shape) - len(accesses[0].indices) :]
