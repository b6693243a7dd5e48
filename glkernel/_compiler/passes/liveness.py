"""Which variables may still be read, at each point where control flow meets."""

from __future__ import annotations

from collections.abc import Iterable

from glkernel import _ir as ir
from glkernel._ir import walk

Name = ir.Var | ir.LocalList

#: A dummy that every store, atomic and barrier reads, but no fence. Where it is dead, none of those is ahead.
WORK = ir.Var("work", ir.BOOL)


def is_effect(statement: ir.Statement) -> bool:
    """Whether other threads can notice the statement."""
    if isinstance(statement, ir.Store):
        return isinstance(statement.destination, ir.Buffer)
    return isinstance(statement, ir.Atomic | ir.Barrier)


class Liveness:
    """What is live `after` each compound statement and atomic, at each loop's `head`, and at each `label`."""

    def __init__(self, body: ir.Body, results: Iterable[ir.Value] = ()) -> None:
        self.after: dict[ir.Statement, frozenset[Name]] = {}
        self.head: dict[ir.Loop | ir.For, frozenset[Name]] = {}
        self.label: dict[ir.Label, frozenset[Name]] = {}
        self.analyse(body, {value for value in results if isinstance(value, ir.Var)})

    def analyse(self, body: ir.Body, needed: set[Name]) -> None:
        """Add a body with labels of its own, after which `needed` are read."""
        self._grew = True
        while self._grew:
            self._grew = False
            self._body(body, needed)

    def include(self, loop: ir.For, head: frozenset[Name], after: frozenset[Name]) -> None:
        """Add a loop that was made from another's statements."""
        self.head[loop], self.after[loop] = head, after

    def _body(self, body: ir.Body, after: Iterable[Name]) -> set[Name]:
        live = set(after)
        for statement in reversed(body):
            if isinstance(statement, ir.If | ir.Block | ir.Loop | ir.For | ir.Atomic):
                self.after[statement] = frozenset(live)
            match statement:
                case ir.If():
                    live = self._body(statement.then, live) | self._body(statement.otherwise, live)
                case ir.Block():
                    self.label[statement.label] = self.after[statement]
                    live = self._body(statement.body, live)
                case ir.Exit():
                    live = set(self.label[statement.label])
                case ir.Loop() | ir.For():
                    live = self._loop(statement, live)
                case _:
                    live.discard(walk.target(statement))
            live.update(value for value in walk.operands(statement) if isinstance(value, ir.Var))
            if isinstance(statement, ir.Load) and isinstance(statement.source, ir.LocalList):
                live.add(statement.source)
            if is_effect(statement) and not (isinstance(statement, ir.Barrier) and statement.is_fence):
                live.add(WORK)
        return live

    def _loop(self, loop: ir.Loop | ir.For, after: set[Name]) -> set[Name]:
        known = self.head.get(loop, frozenset())
        live = self._body(loop.body, known) | known
        if isinstance(loop, ir.For):
            live = (live | after) - {loop.counter}
        self._grew |= len(live) > len(known)
        self.head[loop] = frozenset(live)
        return live
