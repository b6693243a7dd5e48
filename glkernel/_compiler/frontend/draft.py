"""Statements under construction, and turning them into the finished IR.

A draft stays open to insertions: the copies that carry a variable along a path can only be written once
every path to the same place is known.
"""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Union

from glkernel import _ir as ir
from glkernel._ir import walk


@dataclass(eq=False)
class Nested:
    """A compound statement: `head` with its bodies still empty, and their drafts."""

    head: ir.If | ir.Block | ir.Loop | ir.For
    bodies: tuple[Draft, ...]


Draft = list[Union[ir.Statement, Nested, "Draft"]]

# The operations that the frontend emits in case a variable is read later.
_BOOKKEEPING = ("copy", "to_float", "to_int", "and", "lt", "gt")


def flatten(draft: Draft) -> Iterator[ir.Statement | Nested]:
    for entry in draft:
        if isinstance(entry, list):
            yield from flatten(entry)
        else:
            yield entry


def finish(
    draft: Draft, results: Sequence[ir.Value], spare: Container[ir.Value], guards: Mapping[ir.Check, ir.Var]
) -> ir.Body:
    """The IR for `draft`, without the copies, jumps and blocks that turned out to be needless."""
    return _Finisher(draft, results, spare, guards).body(draft, frozenset())


class _Finisher:
    def __init__(
        self,
        draft: Draft,
        results: Sequence[ir.Value],
        spare: Container[ir.Value],
        guards: Mapping[ir.Check, ir.Var],
    ) -> None:
        self.spare, self.guards = spare, guards
        self.copies: dict[ir.Value, list[ir.Value]] = {}
        self.open_counters: set[ir.Value] = set()
        self.exited: set[ir.Label] = set()
        reads = list(results)
        self._find_reads(draft, reads)
        self.live: set[ir.Value] = set()
        while reads:
            value = reads.pop()
            self.live.add(value)
            reads.extend(self.copies.pop(value, ()))
        self.read_outside = set(results)
        self._find_escapes(draft)

    def _find_reads(self, draft: Draft, reads: list[ir.Value]) -> None:
        for entry in flatten(draft):
            if isinstance(entry, Nested):
                reads.extend(walk.operands(entry.head))
                for body in entry.bodies:
                    self._find_reads(body, reads)
            elif isinstance(entry, ir.Assign) and self._is_optional(entry):
                self.copies.setdefault(entry.target, []).extend(entry.args)
            elif isinstance(entry, ir.Check) and entry in self.guards:
                self.copies.setdefault(self.guards[entry], []).extend(walk.operands(entry))
            else:
                reads.extend(walk.operands(entry))

    def _is_optional(self, statement: ir.Assign) -> bool:
        return statement.op in _BOOKKEEPING or statement.target in self.spare

    def _is_dead(self, entry: object) -> bool:
        if isinstance(entry, ir.Check):
            return entry in self.guards and self.guards[entry] not in self.live
        return isinstance(entry, ir.Assign) and self._is_optional(entry) and entry.target not in self.live

    def _find_escapes(self, draft: Draft) -> None:
        """Collect what is read anywhere but inside a loop that it is the counter of."""
        for entry in flatten(draft):
            if self._is_dead(entry):
                continue
            head = entry.head if isinstance(entry, Nested) else entry
            self.read_outside.update(set(walk.operands(head)) - self.open_counters)
            if isinstance(entry, Nested):
                counters = {head.counter} if isinstance(head, ir.For) else set()
                self.open_counters |= counters
                for body in entry.bodies:
                    self._find_escapes(body)
                self.open_counters -= counters

    def body(self, draft: Draft, ending: frozenset[ir.Label]) -> ir.Body:
        """`ending` has the labels of the blocks that end where `draft` does."""
        backwards: list[ir.Statement] = []
        for entry in reversed(list(flatten(draft))):
            here = frozenset() if backwards else ending
            if isinstance(entry, Nested):
                backwards.extend(reversed(self._compound(entry, here)))
            elif isinstance(entry, ir.Exit):
                if entry.label not in here:
                    self.exited.add(entry.label)
                    backwards.append(entry)
            elif not self._is_dead(entry):
                backwards.append(entry)
        return tuple(reversed(backwards))

    def _compound(self, nested: Nested, ending: frozenset[ir.Label]) -> ir.Body:
        head = nested.head
        if isinstance(head, ir.If):
            then, otherwise = (self.body(body, ending) for body in nested.bodies)
            return (ir.If(head.condition, then, otherwise, head.likely),) if then or otherwise else ()
        if isinstance(head, ir.Block):
            body = self.body(nested.bodies[0], ending | {head.label})
            return (ir.Block(head.label, body),) if head.label in self.exited else body
        body = self.body(nested.bodies[0], frozenset())
        if isinstance(head, ir.For) and head.counter in self.read_outside:
            counter = ir.Var(head.counter.name, ir.INT)
            body = (ir.Assign(head.counter, "copy", (counter,), head.span), *body)
            head = replace(head, counter=counter)
        return (replace(head, body=body),)
