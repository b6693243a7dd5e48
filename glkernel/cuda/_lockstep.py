"""Follows a kernel's statements for all threads at once, on expressions rather than on values.

Every thread finishes one statement before any starts the next, which is one of the orders that CUDA
allows. Subclasses say what memory, barriers, checks and loops do.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from glkernel import _ir as ir
from glkernel._compiler.passes.resumable.graph import Graph, Node
from glkernel._compiler.passes.resumable.liveness import WORK, Name
from glkernel._compiler.passes.resumable.regions import AnyLoop
from glkernel._compiler.passes.resumable.scope import Scope

from ._program import Program

#: A node for each variable, and a tuple of nodes for each local array. What is missing is zero.
Values = dict[Name, Any]


@dataclass
class State:
    """Some threads that are at the same statement."""

    scope: Scope
    values: Values

    def where(self, condition: Node) -> State | None:
        scope = self.scope.where(condition)
        return State(scope, dict(self.values)) if scope else None

    def get(self, name: Name) -> Any:
        if name in self.values:
            return self.values[name]
        zero = self.scope.graph.zero(name.type)
        return (zero,) * name.length if isinstance(name, ir.LocalList) else zero


class Meeting:
    """A place where threads of `entry` wait for the rest. If `counted`, `mask` says who is there."""

    def __init__(self, entry: Scope, live: Collection[Name], counted: bool) -> None:
        self.entry, self.live, self.counted = entry, live, counted
        self.state: State | None = None
        self.mask = entry.graph.false
        self.arrivals = 0

    def arrive(self, state: State | None, marked_by: Node | None = None) -> None:
        """`marked_by` tells these threads from the earlier ones more simply than their scope does."""
        if state is None:
            return
        entry, earlier = self.entry, self.state
        arriving = state.scope.beyond(len(entry.conditions))
        values = {name: value for name, value in state.values.items() if name in self.live}
        if earlier is not None:
            for name in {**earlier.values, **values}:
                pairs = zip(elements(state.get(name)), elements(earlier.get(name)), strict=True)
                merged = tuple(entry.op("select", marked_by or arriving, new, old) for new, old in pairs)
                values[name] = merged if isinstance(name, ir.LocalList) else merged[0]
        self.state, self.arrivals = State(state.scope, values), self.arrivals + 1
        if self.counted:
            self.mask = entry.op("or", self.mask, arriving)

    def leave(self, everyone: bool) -> State | None:
        if self.state is None or (self.arrivals == 1 and not everyone):
            return self.state
        scope = self.entry if everyone else self.entry.where(self.mask)
        return State(scope, self.state.values) if scope else None

    @property
    def waiting(self) -> Node:
        """The threads here that have more to do."""
        return (
            self.entry.op("and", self.entry.mask, self.mask) if WORK in self.live else self.entry.graph.false
        )


def elements(value: Node | tuple[Node, ...]) -> tuple[Node, ...]:
    return value if isinstance(value, tuple) else (value,)


class Lockstep(ABC):
    """`uniforms` has a node for each scalar and extent. `meetings` are those that are open."""

    def __init__(self, program: Program, graph: Graph, uniforms: dict[ir.Value, Node]) -> None:
        self.program, self.graph, self.uniforms = program, graph, uniforms
        self.meetings: list[Meeting] = []
        self.labels: dict[ir.Label, Meeting] = {}

    @abstractmethod
    def load(self, state: State, statement: ir.Load, buffer: ir.Buffer) -> Node: ...

    @abstractmethod
    def effect(self, state: State, statement: ir.Store | ir.Atomic | ir.Barrier | ir.Check) -> None: ...

    @abstractmethod
    def loop(self, state: State, loop: AnyLoop) -> State | None: ...

    def compute(self, state: State, statement: ir.Assign) -> Node:
        return state.scope.op(statement.op, *(self.read(state, arg) for arg in statement.args))

    def read(self, state: State, value: ir.Value) -> Node:
        if isinstance(value, ir.Var):
            node: Node = state.get(value)
            return node
        return self.graph.const(value.value) if isinstance(value, ir.Const) else self.uniforms[value]

    def body(self, state: State | None, body: ir.Body) -> State | None:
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
                    state.values[s.target] = _pick(
                        state.scope, state.get(items), self.read(state, s.indices[0])
                    )
                case ir.Store(destination=ir.LocalList() as items):
                    index, value = self.read(state, s.indices[0]), self.read(state, s.value)
                    state.values[items] = _put(state.scope, state.get(items), index, value)
                case ir.Store() | ir.Atomic() | ir.Barrier() | ir.Check():
                    self.effect(state, s)
                case ir.Exit():
                    self.labels[s.label].arrive(state)
                    state = None
                case ir.If():
                    state = self.branch(state, s)
                case ir.Block():
                    with self.meeting(state, s) as join:
                        self.labels[s.label] = join.meeting
                        join.meeting.arrive(self.body(state, s.body))
                    state = join.state
                case ir.Loop() | ir.For():
                    state = self.loop(state, s)
        return state

    def meeting(self, state: State, statement: ir.Statement) -> Join:
        return Join(self, state.scope, statement)

    def branch(self, state: State, statement: ir.If) -> State | None:
        condition = self.read(state, statement.condition)
        sides = [(condition, statement.then), (state.scope.negate(condition), statement.otherwise)]
        # Threads that return without a barrier do so first, so that the other side's need not wait.
        sides.sort(key=lambda side: self.program.outline(side[1]).has_barrier)
        first, second = (state.where(test) for test, _ in sides)
        if first is None or second is None:
            return self.body(state, sides[first is None][1])
        with self.meeting(state, statement) as join:
            held = Meeting(second.scope, {WORK}, counted=True)
            held.mask = self.graph.true
            self.meetings.append(held)
            first = self.body(first, sides[0][1])
            self.meetings.pop()
            join.meeting.arrive(first)
            join.meeting.arrive(self.body(second, sides[1][1]), sides[1][0])
        return join.state


class Join:
    """Keeps a meeting open at the end of a statement. Afterwards, `state` is those who came."""

    def __init__(self, owner: Lockstep, entry: Scope, statement: ir.Statement) -> None:
        outline = owner.program.outline((statement,))
        live = owner.program.liveness.after[statement]
        counted = bool(outline.exits) or (outline.has_barrier and WORK in live)
        self.owner, self.meeting = owner, Meeting(entry, live, counted)
        self.elsewhere = [owner.labels[label] for label in outline.exits]
        self.state: State | None = None

    def _departures(self) -> int:
        return sum(meeting.arrivals for meeting in self.elsewhere)

    def __enter__(self) -> Join:
        self.owner.meetings.append(self.meeting)
        self.before = self._departures()
        return self

    def __exit__(self, *_: object) -> None:
        self.state = self.owner.meetings.pop().leave(everyone=self._departures() == self.before)
        self.meeting.state = None


def _reach(scope: Scope, index: Node, length: int) -> range:
    low, high = scope.bounds(index)
    return range(max(low, 0), min(high + 1, length))


def _pick(scope: Scope, items: tuple[Node, ...], index: Node) -> Node:
    first, *others = _reach(scope, index, len(items)) or [0]
    value = items[first]
    for place in others:
        value = scope.op("select", scope.op("eq", index, place), items[place], value)
    return value


def _put(scope: Scope, items: tuple[Node, ...], index: Node, value: Node) -> tuple[Node, ...]:
    changed = list(items)
    for place in _reach(scope, index, len(items)):
        changed[place] = scope.op("select", scope.op("eq", index, place), value, items[place])
    return tuple(changed)


class Range:
    """The range of a `for` loop, as each thread has it."""

    def __init__(self, owner: Lockstep, state: State, loop: ir.For) -> None:
        op = state.scope.op
        self.start, self.stop, self.step = (owner.read(state, v) for v in (loop.start, loop.stop, loop.step))
        rising = op("gt", self.step, 0)
        low, high = op("select", rising, self.start, self.stop), op("select", rising, self.stop, self.start)
        self.nonempty, self.distance = op("lt", low, high), op("sub", high, low)
        graph = owner.graph
        self.may_wrap = graph.wraps and not graph.holds(high.low - low.high - 1, high.high - low.low)
        last = op("floordiv", op("sub", self.distance, 1), op("abs", self.step))
        #: The number of the last iteration, which is negative if there is none.
        self.last = op("select", self.nonempty, last, -1) if self.may_wrap else last
        #: Whether bounds are likely to give the most iterations of any thread exactly.
        form = state.scope.exact(self.distance)
        self.regular = self.step.op == "const" and all(atom.op == "axis" for atom, _ in form.terms)

    def includes(self, scope: Scope, iteration: Node) -> Node:
        """Whether a thread has this iteration."""
        if self.step.op == "const" and self.start.known:
            ends = [self.start.low, self.start.high]
            if scope.graph.holds(*sorted(n + iteration.high * self.step.detail for n in ends)):
                return scope.op("lt" if self.step.detail > 0 else "gt", self.at(scope, iteration), self.stop)
        return scope.op("le", iteration, self.last)

    def at(self, scope: Scope, iteration: Node) -> Node:
        return scope.op("add", self.start, scope.op("mul", iteration, self.step))
