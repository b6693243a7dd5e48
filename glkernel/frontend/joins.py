"""Where paths meet: one value for each variable, and the copies that put it there."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

from .. import ir
from . import lists
from .captures import same
from .context import Context, Edge, Unreachable
from .draft import Draft
from .values import (
    Choice,
    Foreign,
    Guarded,
    Kind,
    ListValue,
    Unusable,
    Value,
    View,
    describe,
    is_number,
    like,
)

UNASSIGNED = Unusable(
    "'{}' may not have a value here: some paths to this line do not assign it",
    "give '{}' a value before the branch or loop, or on every path through it.",
)
# Stands for the value on a path where the guard is false.
_ABSENT = object()


def conflict(first: Value, second: Value) -> Unusable:
    if first is None or second is None:
        fix = "use a number to mean 'nothing yet', such as math.inf or -1, or keep a separate bool."
    else:
        fix = "give it the same form on every path; only numbers can differ from thread to thread."
    names = [describe(value).replace("{}", "{ }") for value in (first, second)]
    other = "another" if names[0] == names[1] else names[1]
    return Unusable(f"'{{}}' is {names[0]} on one path and {other} on another", fix)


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
        before = fork.variables.get(name) if fork else None
        if fork and is_number(before) and sum(value is before for value in values) > 2:
            # One copy at the fork serves every path that leaves the variable alone.
            changed = [path for path in zip(values, tails, strict=True) if path[0] is not before]
            if changed and all(is_number(value) for value, _ in changed):
                paths = [(before, fork.tail), *changed]
                t.frame.variables[name] = joiner.merge(*map(list, zip(*paths, strict=True)), name, (name,))
                continue
        t.frame.variables[name] = joiner.merge(values, tails, name, (name,))
    value = joiner.merge([edge.value for edge in edges], tails, "", ("",))
    for pair in lists.find_aliases(joiner.copies):
        lists.link(*pair)
    return value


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
        if any(isinstance(value, Guarded) for value in values):
            return self._guarded(values, tails, name, key)
        if all(map(is_number, values)):
            target = self.t.variable(name, max(map(self.t.kind, values)))
            for value, tail in zip(values, tails, strict=True):
                with self.t.into(tail):
                    self.t.copy(target, value)
            return target
        if all(_is_array(value) for value in values):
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
        self, values: list[Value], tails: list[Draft], name: str, key: tuple[Hashable, ...]
    ) -> Value:
        guarded = [value if isinstance(value, Guarded) else Guarded(value, True) for value in values]
        present = [(g.value, tail) for g, tail in zip(guarded, tails, strict=True) if g.value is not _ABSENT]
        value = self.merge([value for value, _ in present], [tail for _, tail in present], name, key)
        if isinstance(value, Unusable):
            return value
        return Guarded(value, self.merge([g.assigned for g in guarded], tails, "", key))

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
        if all(isinstance(value, View) and _same_form(value, values[0]) for value in values):
            items = self._items([_parts(view) for view in values], tails, name, key)
            assert isinstance(items, list)
            return _from_parts(values[0], items)
        index = self.merge(list(range(len(values))), tails, "", key)
        return Choice(index, tuple(values))


def _form(value: Value) -> object:
    return is_number(value) or (type(value), isinstance(value, tuple | ListValue) and len(value))


def _is_array(value: Value) -> bool:
    return isinstance(value, View) or (isinstance(value, Choice) and all(map(_is_array, value.options)))


def _same_form(a: View, b: View) -> bool:
    return a.storage is b.storage and [(x.along, x.step) for x in a.axes] == [
        (x.along, x.step) for x in b.axes
    ]


def _parts(view: View) -> list[Value]:
    return [*view.origin, *view.shape]


def _from_parts(model: View, parts: list[Value]) -> View:
    rank = len(model.origin)
    axes = tuple(replace(axis, length=length) for axis, length in zip(model.axes, parts[rank:], strict=True))
    return replace(model, origin=tuple(parts[:rank]), axes=axes)


class Carried:
    """The variables that a run-time loop assigns, each held in IR variables from one iteration to the next.

    Make it just before the loop, call `repeat` at the end of the body, and `leave` for the way out.
    """

    def __init__(self, t: Context, names: Iterable[str]) -> None:
        self.t, self.site, self.names = t, t.site, list(names)
        self.copies: lists.Copies = []
        self.moves: list[tuple[ir.Var, Value]] = []
        self.stores: list[tuple[ListValue, list[Value]]] = []
        self.last: dict[str, Value] = {}
        self.heads: dict[str, Value] = {}
        self.repeated = t.variable("", Kind.BOOL)
        t.copy(self.repeated, False)
        for name in self.names:
            value = t.facts.conflicts.get((self.site, name)) or t.frame.variables.get(name)
            if name in t.frame.variables:
                self.heads[name] = self._enter(value, name, (self.site, name))
                t.bind(name, self.heads[name])
        for pair in lists.find_aliases(self.copies):
            lists.link(*pair)
        for copy, _ in self.copies:
            for key in t.facts.aliases.get(copy.key, ()):
                lists.link(copy, t.lists.get(key, copy))
        self.own_lists = {copy for copy, _ in self.copies}
        self.copies = []
        self.variables = t.frame.variables.copy()

    def _enter(self, value: Value, name: str, key: tuple[Hashable, ...]) -> Value:
        t = self.t
        if is_number(value):
            target = t.variable(name, max(t.kind(value), t.facts.kinds.get(key, Kind.BOOL)))
            t.copy(target, value)
            return target
        if isinstance(value, Guarded):
            return Guarded(
                self._enter(value.value, name, key), self._enter(value.assigned, "", (*key, "set"))
            )
        if isinstance(value, tuple):
            return like(value, self._enter_items(value, name, key))
        if isinstance(value, View):
            return _from_parts(value, self._enter_items(_parts(value), name, key))
        if isinstance(value, ListValue) and not value.stale:
            items = lists.contents(t, value)
            made = lists.make(t, items if key in t.facts.stored else self._enter_items(items, name, key), key)
            self.copies.append((made, {0: value}))
            return made
        return value

    def _enter_items(self, items: Iterable[Value], name: str, key: tuple[Hashable, ...]) -> list[Value]:
        return [self._enter(item, name, (*key, position)) for position, item in enumerate(items)]

    def repeat(self) -> None:
        """Emit the copies that start the next iteration."""
        t = self.t
        for name in self.names:
            value, head = t.frame.variables.get(name, UNASSIGNED), self.heads.get(name, UNASSIGNED)
            if isinstance(head, Unusable):
                self.last[name] = self._snapshot(value, name)
            elif problem := self._pass_on(head, value, (self.site, name)):
                t.facts.conflicts[self.site, name] = self.variables[name] = problem
                t.outdated = True
        for target, items in self.stores:
            for index, item in enumerate(items):
                lists.put(t, target, index, item)
        # The copies happen all at once, as in `a, b = b, a`.
        targets = {target for target, _ in self.moves}
        moves = [(target, t.op("copy", v) if v in targets else v) for target, v in self.moves]
        for target, value in moves:
            t.copy(target, value)
        t.copy(self.repeated, True)
        self._record_aliases()

    def _snapshot(self, value: Value, name: str) -> Value:
        if is_number(value):
            target = self.t.variable(name, self.t.kind(value))
            self.t.copy(target, value)
            return target
        if isinstance(value, Guarded):
            inner = self._snapshot(value.value, name)
            return inner if inner is UNASSIGNED else Guarded(inner, self._snapshot(value.assigned, ""))
        if isinstance(value, tuple):
            items = [self._snapshot(item, name) for item in value]
            return UNASSIGNED if any(item is UNASSIGNED for item in items) else like(value, items)
        return UNASSIGNED

    def _pass_on(self, head: Value, value: Value, key: tuple[Hashable, ...]) -> Unusable | None:
        """Plan the copies from `value` to `head`. Returns what is wrong if they differ in form."""
        t = self.t
        if head is value:
            return None
        if isinstance(value, Unusable):
            return value
        if isinstance(head, Guarded):
            value = value if isinstance(value, Guarded) else Guarded(value, True)
            self._pass_on(head.assigned, value.assigned, (*key, "set"))
            return self._pass_on(head.value, value.value, key)
        if isinstance(head, ir.Var) and is_number(value):
            if t.kind(value) > t.kind(head):
                self._widen(head, t.kind(value), key)
            self.moves.append((head, value))
            return None
        if isinstance(head, View) and isinstance(value, View) and _same_form(head, value):
            return self._pass_on_items(_parts(head), _parts(value), key)
        if type(head) is type(value) and isinstance(head, tuple | ListValue) and len(head) == len(value):
            if isinstance(head, tuple):
                return self._pass_on_items(head, value, key)
            if head.stale and head not in self.own_lists:
                return conflict(head, value)
            items = lists.contents(t, value)
            self.copies.append((head, {0: value}))
            if head.storage is None:
                return self._pass_on_items(head.items, items, key)
            if all(map(is_number, items)):
                self.stores.append((head, items))
                return None
        return None if identical(head, value) else conflict(head, value)

    def _pass_on_items(
        self, heads: Sequence[Value], values: Sequence[Value], key: tuple[Hashable, ...]
    ) -> Unusable | None:
        pairs = enumerate(zip(heads, values, strict=True))
        problems = [self._pass_on(head, value, (*key, position)) for position, (head, value) in pairs]
        return next(filter(None, problems), None)

    def _widen(self, head: ir.Var, kind: Kind, key: Hashable) -> None:
        t = self.t
        t.facts.kinds[key] = kind
        t.widened(t.kind(head), kind)
        # If the type changes, the rest of this pass only gathers facts, and this way it gathers more.
        object.__setattr__(head, "type", kind.type)
        t.narrow.pop(head, None)
        if kind in (Kind.SMALL, Kind.BYTE):
            t.narrow[head] = kind

    def _record_aliases(self) -> None:
        """Lists that the next iteration starts with may be ones from before the loop, or each other."""
        t = self.t
        shared = [
            (a, b) for i, (a, x) in enumerate(self.copies) for b, y in self.copies[:i] if _akin(x[0], y[0])
        ]
        outer = [
            (copy, other)
            for copy, other in lists.find_aliases(self.copies)
            if other.loops < len(t.loops) and other not in self.own_lists
        ]
        passed_on = {copy for copy, _ in self.copies}
        kept = [(a, b) for a, x in self.copies for b in self.own_lists - passed_on if _akin(x[0], b)]
        for copy, other in shared + outer + kept:
            if other is not copy and other not in copy.aliases:
                t.facts.aliases.setdefault(copy.key, set()).add(other.key)
                t.outdated = True
        for copy in passed_on:
            copy.stale = False

    def leave(self, variables: dict[str, Value], repeated: Value) -> dict[str, Value]:
        """The variables after the loop, given those at its test and whether the body has run."""
        variables = variables.copy()
        for name, value in self.last.items():
            if isinstance(variables.get(name, UNASSIGNED), Unusable):
                if isinstance(value, Guarded):
                    value = Guarded(value.value, self.t.op("and", value.assigned, repeated))
                elif repeated is not True and value is not UNASSIGNED:
                    value = Guarded(value, repeated)
                variables[name] = value
        return variables


def _akin(a: ListValue, b: ListValue) -> bool:
    return a is b or b in a.aliases
