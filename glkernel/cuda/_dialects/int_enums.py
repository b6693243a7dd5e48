"""The members of an `IntEnum` are int64s. Only `is`, `.value` and `.name` ask which enum one came from."""

from __future__ import annotations

from collections.abc import Iterator
from enum import IntEnum

from glkernel import _ir as ir
from glkernel._compiler.frontend import conversions
from glkernel._compiler.frontend.context import Context
from glkernel._compiler.frontend.draft import Draft, Nested, flatten
from glkernel._compiler.frontend.values import Value


class IntEnums:
    """For one attempt at a translation, from its start."""

    def __init__(self, t: Context) -> None:
        self._t, self._draft = t, t.draft
        self.members: dict[ir.Value, IntEnum] = {}

    def constant(self, member: IntEnum) -> ir.Value:
        value = conversions.cast(self._t, int(member), "int64" if member <= ir.INT64.high else "uint64")
        self.members[value] = member
        return value

    def class_of(self, number: Value) -> type[IntEnum] | None:
        """The one enum whose members are all that has been copied to this number so far."""
        sources: dict[Value, list[ir.Value]] = {}
        for s in _assignments(self._draft):
            if s.op in ("copy", "select"):
                sources.setdefault(s.target, []).extend(s.args[s.op == "select" :])
        seen, pending = {number}, [number]
        while pending:
            new = set(sources.get(pending.pop(), ())) - seen
            seen |= new
            pending += new
        classes = [*{type(self.members.get(value)) for value in seen - sources.keys()}]
        return classes[0] if len(classes) == 1 and issubclass(classes[0], IntEnum) else None


def _assignments(draft: Draft) -> Iterator[ir.Assign]:
    for entry in flatten(draft):
        if isinstance(entry, ir.Assign):
            yield entry
        for body in entry.bodies if isinstance(entry, Nested) else ():
            yield from _assignments(body)
