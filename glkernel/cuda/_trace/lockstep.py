"""Symbolic execution of a kernel for all threads at once, under an execution mask, as on a SIMT machine.

Every thread finishes one statement before any starts the next, which is one of the orders that CUDA
allows. Subclasses say what memory, barriers, checks and loops do.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from glkernel import _ir as ir
from glkernel._compiler.passes.liveness import WORK, Name
from glkernel._ir import walk
from glkernel.cuda._rewrites.regions import AnyLoop, escapes
from glkernel.cuda._symbolic.expressions import ExprGraph, GridExpr
from glkernel.cuda._symbolic.mask import Mask

from .program import CudaProgram

#: A node for each variable, and a tuple of nodes for each local array. What is missing is zero.
Values = dict[Name, Any]


@dataclass
class ThreadState:
    """Some threads that are at the same statement."""

    mask: Mask
    values: Values

    def where(self, condition: GridExpr) -> ThreadState | None:
        mask = self.mask.where(condition)
        return ThreadState(mask, dict(self.values)) if mask else None

    def get(self, name: Name) -> Any:
        if name in self.values:
            return self.values[name]
        zero = self.mask.graph.zero(name.type)
        return (zero,) * name.length if isinstance(name, ir.LocalList) else zero


class JoinPoint:
    """Where the threads of `entry` reconverge, and their `live` variables are merged by selects.

    Only if it is `tracked` does `arrived` say which threads are there.
    """

    def __init__(self, entry: Mask, live: Collection[Name], tracked: bool) -> None:
        self.entry, self.live, self.tracked = entry, live, tracked
        self.state: ThreadState | None = None
        self.arrived = entry.graph.false
        self.arrivals = 0

    def arrive(self, state: ThreadState | None, marked_by: GridExpr | None = None) -> None:
        """`marked_by` tells these threads from the earlier ones, more simply than their mask does."""
        if state is None:
            return
        entry, earlier = self.entry, self.state
        arriving = state.mask.beyond(len(entry.conditions))
        values = {name: value for name, value in state.values.items() if name in self.live}
        if earlier is not None:
            for name in {**earlier.values, **values}:
                pairs = zip(elements(state.get(name)), elements(earlier.get(name)), strict=True)
                merged = tuple(entry.op("select", marked_by or arriving, new, old) for new, old in pairs)
                values[name] = merged if isinstance(name, ir.LocalList) else merged[0]
        self.state, self.arrivals = ThreadState(state.mask, values), self.arrivals + 1
        if self.tracked:
            self.arrived = entry.op("or", self.arrived, arriving)

    def leave(self, everyone: bool) -> ThreadState | None:
        """The merged state. `everyone` says that no thread of `entry` has jumped past this point."""
        if self.state is None or (self.arrivals == 1 and not everyone):
            return self.state
        mask = self.entry if everyone else self.entry.where(self.arrived)
        return ThreadState(mask, self.state.values) if mask else None

    @property
    def waiting(self) -> GridExpr:
        """The threads here that still have a store, an atomic or a barrier ahead."""
        entry = self.entry
        return entry.op("and", entry.active, self.arrived) if WORK in self.live else entry.graph.false


def elements(value: GridExpr | tuple[GridExpr, ...]) -> tuple[GridExpr, ...]:
    return value if isinstance(value, tuple) else (value,)


class Lockstep(ABC):
    """`uniforms` has a node for each scalar and extent. `join_points` are those that are open."""

    def __init__(self, program: CudaProgram, graph: ExprGraph, uniforms: dict[ir.Value, GridExpr]) -> None:
        self.program, self.graph, self.uniforms = program, graph, uniforms
        self.join_points: list[JoinPoint] = []
        self.labels: dict[ir.Label, JoinPoint] = {}

    @abstractmethod
    def load(self, state: ThreadState, statement: ir.Load, buffer: ir.Buffer) -> GridExpr: ...

    @abstractmethod
    def effect(self, state: ThreadState, statement: ir.Store | ir.Atomic | ir.Barrier | ir.Check) -> None: ...

    @abstractmethod
    def loop(self, state: ThreadState, loop: AnyLoop) -> ThreadState | None: ...

    def compute(self, state: ThreadState, statement: ir.Assign) -> GridExpr:
        return state.mask.op(statement.op, *(self.read(state, arg) for arg in statement.args))

    def read(self, state: ThreadState, value: ir.Value) -> GridExpr:
        if isinstance(value, ir.Var):
            node: GridExpr = state.get(value)
            return node
        if isinstance(value, ir.Const):
            return self.graph.const(value.value, value.type)
        return self.uniforms[value]

    def body(self, state: ThreadState | None, body: ir.Body) -> ThreadState | None:
        """Run `body`, and return the threads that reach its end."""
        for s in body:
            if state is None:
                break
            self.graph.span = getattr(s, "span", self.graph.span)
            match s:
                case ir.Assign():
                    state.values[s.target] = self.compute(state, s)
                case ir.Load(source=ir.Buffer() as buffer):
                    state.values[s.target] = self.load(state, s, buffer)
                case ir.Load(source=ir.LocalList() as items):
                    index = self.read(state, s.indices[0])
                    state.values[s.target] = _extract(state.mask, state.get(items), index)
                case ir.Store(destination=ir.LocalList() as items):
                    index, value = self.read(state, s.indices[0]), self.read(state, s.value)
                    state.values[items] = _insert(state.mask, state.get(items), index, value)
                case ir.Store() | ir.Atomic() | ir.Barrier() | ir.Check():
                    self.effect(state, s)
                case ir.Exit():
                    self.labels[s.label].arrive(state)
                    state = None
                case ir.If():
                    state = self.branch(state, s)
                case ir.Block():
                    with Join(self, state.mask, s) as join:
                        self.labels[s.label] = join.point
                        join.point.arrive(self.body(state, s.body))
                    state = join.state
                case ir.Loop() | ir.For():
                    state = self.loop(state, s)
        return state

    def branch(self, state: ThreadState, statement: ir.If) -> ThreadState | None:
        condition = self.read(state, statement.condition)
        sides = [(condition, statement.then), (state.mask.negate(condition), statement.otherwise)]
        # Threads that return without a barrier do so first, so that the other side's need not wait.
        sides.sort(key=lambda side: self.program.summary(side[1]).has_barrier)
        first, second = (state.where(test) for test, _ in sides)
        if first is None or second is None:
            return self.body(state, sides[first is None][1])
        with Join(self, state.mask, statement) as join:
            # A barrier on the first side must see the second side's threads as waiting elsewhere.
            suspended = JoinPoint(second.mask, {WORK}, tracked=True)
            suspended.arrived = self.graph.true
            self.join_points.append(suspended)
            first = self.body(first, sides[0][1])
            self.join_points.pop()
            join.point.arrive(first)
            join.point.arrive(self.body(second, sides[1][1]), sides[1][0])
        return join.state


class Join:
    """A context in which the join point after a statement is open. Afterwards, `state` is its result."""

    def __init__(self, owner: Lockstep, entry: Mask, statement: ir.Statement) -> None:
        summary = owner.program.summary((statement,))
        live = owner.program.liveness.after[statement]
        tracked = bool(summary.exits) or (summary.has_barrier and WORK in live)
        self.owner, self.point = owner, JoinPoint(entry, live, tracked)
        self.elsewhere = [owner.labels[label] for label in summary.exits]
        self.state: ThreadState | None = None

    def _departures(self) -> int:
        return sum(point.arrivals for point in self.elsewhere)

    def __enter__(self) -> Join:
        self.owner.join_points.append(self.point)
        self.before = self._departures()
        return self

    def __exit__(self, *_: object) -> None:
        self.state = self.owner.join_points.pop().leave(everyone=self._departures() == self.before)
        self.point.state = None


def _reach(mask: Mask, index: GridExpr, length: int) -> range:
    low, high = mask.bounds(index)
    return range(max(low, 0), min(high + 1, length))


def _extract(mask: Mask, items: tuple[GridExpr, ...], index: GridExpr) -> GridExpr:
    first, *others = _reach(mask, index, len(items)) or [0]
    value = items[first]
    for place in others:
        value = mask.op("select", mask.op("eq", index, place), items[place], value)
    return value


def _insert(
    mask: Mask, items: tuple[GridExpr, ...], index: GridExpr, value: GridExpr
) -> tuple[GridExpr, ...]:
    changed = list(items)
    for place in _reach(mask, index, len(items)):
        changed[place] = mask.op("select", mask.op("eq", index, place), value, items[place])
    return tuple(changed)


class LoopRange:
    """The range of a `for` loop, as each thread has it."""

    def __init__(self, owner: Lockstep, state: ThreadState, loop: ir.For) -> None:
        op = state.mask.op
        self.start, self.stop, self.step = (owner.read(state, v) for v in (loop.start, loop.stop, loop.step))
        rising = op("gt", self.step, 0)
        low, high = op("select", rising, self.start, self.stop), op("select", rising, self.stop, self.start)
        self.nonempty, self.distance = op("lt", low, high), op("sub", high, low)
        graph = owner.graph
        self.may_wrap = graph.wraps and not graph.holds(high.low - low.high - 1, high.high - low.low)
        last = op("floordiv", op("sub", self.distance, 1), op("abs", self.step))
        #: The number of the last iteration, which is negative if there is none.
        self.last = op("select", self.nonempty, last, -1) if self.may_wrap else last
        form = state.mask.exact(self.distance)
        #: Whether the trip count is affine in the axes, so that its upper bound is likely to be tight.
        self.regular = self.step.op == "const" and all(atom.op == "axis" for atom, _ in form.terms)
        if self.step.op == "const" and not self.distance.static and (length := _indexed_length(loop)):
            # The iteration that leaves the array faults, so none follows it.
            size, step = owner.read(state, length).high, self.step.detail
            room = (
                size - 1 - max(self.start.low, -size) if step > 0 else min(self.start.high, size - 1) + size
            )
            if step and (most := max(room // abs(step) + 1, 0)) < self.last.high:
                self.last = op("min", self.last, most)

    def includes(self, mask: Mask, iteration: GridExpr) -> GridExpr:
        """Whether a thread has this iteration."""
        if self.step.op == "const" and self.start.static:
            ends = [self.start.low, self.start.high]
            if mask.graph.holds(*sorted(n + iteration.high * self.step.detail for n in ends)):
                return mask.op("lt" if self.step.detail > 0 else "gt", self.at(mask, iteration), self.stop)
        return mask.op("le", iteration, self.last)

    def at(self, mask: Mask, iteration: GridExpr) -> GridExpr:
        return mask.op("add", self.start, mask.op("mul", iteration, self.step))


def _indexed_length(loop: ir.For) -> ir.Extent | None:
    """The length of an axis that every iteration checks its counter against."""
    tests: dict[ir.Value, ir.Extent] = {}
    for s in loop.body:
        match s:
            case ir.Assign(op="in_bounds", args=(index, ir.Extent() as length)) if index is loop.counter:
                tests[s.target] = length
            case ir.Check() if s.ok in tests:
                return tests[s.ok]
        if escapes((s,)) or loop.counter in walk.written((s,)):
            break
    return None
