"""Where paths meet: one value for each variable, and the copies that put it there."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

from glkernel import _ir as ir

from . import array_joins, arrays, enums, lists
from .captures import same
from .constants import may_overflow
from .context import Context, Unreachable
from .draft import Draft
from .frames import Edge
from .values import (
    Axis,
    Choice,
    Foreign,
    Guarded,
    ListValue,
    Maybe,
    Unusable,
    Value,
    View,
    describe,
    is_constant,
    is_number,
    is_view,
    like,
)

UNASSIGNED = Unusable(
    "{} may not have a value here: some paths to this line do not assign it",
    "give {} a value before the branch or loop, or on every path through it.",
)
# Stands for the value on a path where the guard is false.
_ABSENT = object()


def conflict(first: Value, second: Value) -> Unusable:
    fix = "give it the same form on every path; only numbers can differ from thread to thread."
    names = [describe(value) for value in (first, second)]
    other = "another" if names[0] == names[1] else names[1]
    return Unusable(f"{{}} is {names[0]} on one path and {other} on another", fix)


def as_guarded(cls: type[Guarded], value: Value, filler: Value) -> Guarded:
    if cls is Maybe and value is None:
        return Maybe(filler, False)
    return value if type(value) is cls else cls(value, True)


def identical(a: Value, b: Value) -> bool:
    if isinstance(a, Foreign) and isinstance(b, Foreign):
        return same(a.obj, b.obj)
    return a is b or (isinstance(a, ir.Extent | ir.ThreadIndex) and a == b) or same(a, b)


def join(t: Context, edges: Sequence[Edge], names: Iterable[str], fork: Edge | None = None) -> Value:
    """Carry on from where `edges` meet, and return the value that they bring.

    `names` are the variables that may differ. `fork` is a place that all the paths came through.
    """
    if not edges:
        raise Unreachable
    t.frame.variables = edges[0].variables.copy()
    if len(edges) == 1:
        return edges[0].value
    joiner, tails = _Joiner(t), [edge.tail for edge in edges]
    for name in dict.fromkeys(names):
        values = [edge.variables.get(name, UNASSIGNED) for edge in edges]
        if t.dialect.allows_unassigned and any(value is not UNASSIGNED for value in values):
            values = [Guarded(_ABSENT, False) if value is UNASSIGNED else value for value in values]
        places = tails
        before = fork.variables.get(name) if fork else None
        if fork and is_number(before) and sum(value is before for value in values) > 2:
            # One copy at the fork serves every path that leaves the variable alone.
            changed = [path for path in zip(values, tails, strict=True) if path[0] is not before]
            if changed and all(is_number(value) for value, _ in changed) and _always_fits(t, values):
                values = [before, *(value for value, _ in changed)]
                places = [fork.tail, *(tail for _, tail in changed)]
        t.frame.variables[name] = joiner.merge(values, places, name, (name,))
    value = joiner.merge([edge.value for edge in edges], tails, "", ("",))
    for pair in lists.find_aliases(joiner.copies):
        lists.link(*pair)
    return value


def _always_fits(t: Context, numbers: Sequence[Value]) -> bool:
    """Whether they come to one type with no check, which only the paths that bring a number should make."""
    wanted = t.common(*numbers).type
    return not any(may_overflow(number.type, wanted) for number in numbers if not is_constant(number))


def guard_missing(before: Edge, after: Edge, names: Iterable[str]) -> None:
    """Let variables that only `after` assigns be read later, with a check when the kernel runs."""
    for name in names:
        if isinstance(before.variables.get(name, UNASSIGNED), Unusable):
            if not isinstance(after.variables.get(name, UNASSIGNED), Unusable):
                before.variables[name] = Guarded(_ABSENT, False)


class _Joiner:
    def __init__(self, t: Context) -> None:
        self.t = t
        self.copies: lists.Copies = []

    def merge(self, values: list[Value], tails: list[Draft], name: str, key: tuple[Hashable, ...]) -> Value:
        first = values[0]
        if all(value is first or identical(value, first) for value in values):
            return first
        for value in values:
            if isinstance(value, Unusable):
                return value
        if any(type(value) is Guarded for value in values):
            return self._guarded(Guarded, values, tails, name, key)
        if any(value is None or type(value) is Maybe for value in values):
            return self._guarded(Maybe, values, tails, name, key)
        if all(map(is_number, values)):
            target = self.t.variable(name, self.t.common(*values))
            for value, tail in zip(values, tails, strict=True):
                with self.t.into(tail):
                    self.t.copy(target, value)
            return target
        if enums.are_of_one(*values):
            return enums.member(first, self.merge([*map(enums.position, values)], tails, name, key))
        if all(map(is_view, values)):
            return self._arrays(values, tails, name, key)
        for value in values:
            if _form(value) != _form(first):
                return conflict(first, value)
        if isinstance(first, tuple):
            items = self._items(values, tails, name, key)
            return items if isinstance(items, Unusable) else like(first, items)
        if isinstance(first, ListValue):
            return self._lists(values, tails, name, key)
        return conflict(first, next(value for value in values if not identical(value, first)))

    def _items(
        self, rows: Sequence[Sequence[Value]], tails: list[Draft], name: str, key: tuple[Hashable, ...]
    ) -> list[Value] | Unusable:
        columns = enumerate(zip(*rows, strict=True))
        items = [self.merge(list(column), tails, name, (*key, position)) for position, column in columns]
        return next((item for item in items if isinstance(item, Unusable)), items)

    def _guarded(
        self,
        cls: type[Guarded],
        values: list[Value],
        tails: list[Draft],
        name: str,
        key: tuple[Hashable, ...],
    ) -> Value:
        guarded = [as_guarded(cls, value, _ABSENT) for value in values]
        held = [(g.value, tail) for g, tail in zip(guarded, tails, strict=True) if g.value is not _ABSENT]
        value = self.merge([value for value, _ in held], [tail for _, tail in held], name, key)
        if isinstance(value, Unusable):
            return value
        return cls(value, self.merge([g.present for g in guarded], tails, "", key))

    def _lists(
        self, values: list[ListValue], tails: list[Draft], name: str, key: tuple[Hashable, ...]
    ) -> Value:
        stale = any(value.stale for value in values)
        rows = []
        for value, tail in zip(values, tails, strict=True):
            with self.t.into(tail):
                rows.append([0] * len(value) if stale else lists.contents(self.t, value))
        items = self._items(rows, tails, name, key)
        if isinstance(items, Unusable):
            return items
        made = lists.make(self.t, items, (self.t.site, key))
        made.stale, made.captured = stale, any(value.captured for value in values)
        self.copies.append((made, dict(zip(map(id, tails), values, strict=True))))
        return made

    def _arrays(self, values: list[Value], tails: list[Draft], name: str, key: tuple[Hashable, ...]) -> Value:
        if all(isinstance(value, View) and same_form(value, values[0]) for value in values):
            items = self._items([view_parts(view) for view in values], tails, name, key)
            assert isinstance(items, list)
            return view_from(self.t, values[0], items)
        if any(map(array_joins.is_local, values)) and all(map(array_joins.can_copy, values)):
            return self._copied(values, tails, name, key)
        index = self.merge(list(range(len(values))), tails, "", key)
        return Choice(index, tuple(values))

    def _copied(self, values: list[Value], tails: list[Draft], name: str, key: tuple[Hashable, ...]) -> Value:
        """Arrays that the kernel made meet as lists do."""
        t, place = self.t, (self.t.site, key)
        if key[0] and (deferred := array_joins.deferred(t, values, place)):
            return deferred
        forms = []
        for value, tail in zip(values, tails, strict=True):
            with t.into(tail):
                forms.append(array_joins.form_of(t, value))
        form = array_joins.common_form(t, forms)
        if isinstance(form, Unusable):
            return form
        sources = [array_joins.list_behind(value) for value in values]
        stale, rows = any(source.stale for source in sources), []
        for value, tail in zip(values, tails, strict=True):
            with t.into(tail):
                rows.append(array_joins.contents(t, 0 if stale else value, form))
        items = self._items(rows, tails, name, key)
        assert isinstance(items, list)
        made = lists.make(t, items, (*place, form))
        made.stale = stale
        self.copies.append((made, dict(zip(map(id, tails), sources, strict=True))))
        return array_joins.view(name, made, form)


def _form(value: Value) -> object:
    return is_number(value) or (type(value), isinstance(value, tuple | ListValue) and len(value))


def same_form(a: View, b: View) -> bool:
    return a.storage is b.storage and [(x.along, x.step) for x in a.axes] == [
        (x.along, x.step) for x in b.axes
    ]


def view_parts(view: View) -> list[Value]:
    return [*view.origin, *view.shape]


def view_from(t: Context, model: View, parts: list[Value]) -> View:
    rank = len(model.origin)
    axes = tuple(
        Axis(axis.along, length, axis.step) for axis, length in zip(model.axes, parts[rank:], strict=True)
    )
    for old, new in zip(model.axes, axes, strict=True):
        if isinstance(new.length, ir.Var) and new.length is not old.length:
            t.usual[new.length] = arrays.usual_length(old)
    return replace(model, origin=tuple(parts[:rank]), axes=axes)
