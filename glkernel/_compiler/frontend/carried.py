"""Loop-carried variables."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence

from glkernel import _ir as ir

from . import array_joins, enums, lists
from .context import Context
from .joins import UNASSIGNED, as_guarded, conflict, identical, same_form, view_from, view_parts
from .values import (
    Choice,
    Guarded,
    Kind,
    ListValue,
    Maybe,
    Unusable,
    Value,
    View,
    is_constant,
    is_number,
    is_view,
    like,
    type_of,
)


class Carried:
    """The variables that a run-time loop assigns, each held in IR variables from one iteration to the next.

    Make it just before the loop, call `repeat` at the end of the body, and `leave` for the way out.
    """

    def __init__(self, t: Context, names: Iterable[str]) -> None:
        self.t, self.site, self.names = t, t.site, list(names)
        self.copies: lists.Copies = []
        self.moves: list[tuple[ir.Var, Value]] = []
        self.keys: dict[ir.Var, Hashable] = {}
        self.stores: list[tuple[ListValue, list[Value]]] = []
        self.last: dict[str, Value] = {}
        self.heads: dict[str, Value] = {}
        self.zeros: set[Hashable] = set()  # Numbers that start at 0, which may turn out to be arrays.
        self.arrays = {v: None for name in self.names for v in _views(t.frame.variables.get(name))}
        self.repeated = t.variable("", t.kind(False))
        t.copy(self.repeated, False)
        for name in self.names:
            if (self.site, name) in t.facts.unset:
                t.frame.variables.setdefault(name, Guarded(t.facts.unset[self.site, name], False))
            value = t.facts.conflicts.get((self.site, name)) or t.frame.variables.get(name)
            if name in t.frame.variables:
                self.heads[name] = self._enter(value, name, (self.site, name))
                t.bind(name, self.heads[name])
        for pair in lists.find_aliases(self.copies):
            lists.link(*pair)
        for copy, _ in self.copies:
            for key in t.facts.aliases.get(copy.key, ()):
                for other in t.lists.get(key, ()):
                    lists.link(copy, other)
        self.own_lists = {copy for copy, _ in self.copies}
        self.copies = []
        self.variables = t.frame.variables.copy()

    def _enter(self, value: Value, name: str, key: tuple[Hashable, ...]) -> Value:
        t = self.t
        if key in t.facts.optional:
            value = as_guarded(Maybe, value, t.facts.optional[key]) if type(value) is not Guarded else value
        if key in t.facts.copied and (is_view(value) or is_number(value)):
            return self._enter_array(value, name, key)
        if is_number(value):
            self.zeros |= {key} if is_constant(value) and value == 0 else set()
            target = t.variable(name, t.common(value, least=t.facts.kinds.get(key)))
            t.copy(target, value)
            return target
        if isinstance(value, Guarded):
            inner = self._enter(value.value, name, (*key, "value"))
            return type(value)(inner, self._enter(value.present, "", (*key, "present")))
        if key in t.facts.swapped and (views := _views(value)):
            alike = [v for v in self.arrays if (v.dtype, len(v.axes)) == (views[0].dtype, len(views[0].axes))]
            if (index := _position(t, value, alike)) is not None:
                return Choice(self._enter(index, "", (*key, "array")), tuple(alike))
        if enums.members(value):
            return enums.member(value, self._enter(enums.position(value), name, (*key, "member")))
        if isinstance(value, tuple):
            return like(value, self._enter_items(value, name, key))
        if isinstance(value, View) and not array_joins.is_local(value):
            parts = self._enter_items(view_parts(value), name, key)
            if not (t.dialect.writes_arrays or key in t.facts.resized):
                for position, length in enumerate(value.shape, len(value.origin)):
                    parts[position] = length if is_constant(length) else parts[position]
            return view_from(t, value, parts)
        if (
            isinstance(value, View)
            and isinstance(value.storage, ListValue)
            and all(map(is_constant, value.shape))
        ):
            value.storage.carried_as[key] = array_joins.form_of(t, value)
        if isinstance(value, ListValue) and not value.stale:
            items = lists.contents(t, value)
            made = lists.make(t, items if key in t.facts.stored else self._enter_items(items, name, key), key)
            self.copies.append((made, {0: value}))
            return made
        return value

    def _enter_array(self, value: Value, name: str, key: tuple[Hashable, ...]) -> Value:
        """An array that the loop replaces is carried as a list is. One that it only changes needs nothing."""
        t, form = self.t, self.t.facts.copied[key]
        source, own = array_joins.list_behind(value), (*key, form)
        if source.stale:
            return Unusable(*lists.shared(source))
        items = array_joins.contents(t, value, form)
        made = lists.make(t, items if own in t.facts.stored else self._enter_items(items, name, own), own)
        made.renewed_by = self
        self.copies.append((made, {0: source}))
        return array_joins.view(name, made, form)

    def _enter_items(self, items: Iterable[Value], name: str, key: tuple[Hashable, ...]) -> list[Value]:
        return [self._enter(item, name, (*key, position)) for position, item in enumerate(items)]

    def repeat(self) -> None:
        """Emit the copies that start the next iteration."""
        t = self.t
        for name in self.names:
            value, head = t.frame.variables.get(name, UNASSIGNED), self.heads.get(name, UNASSIGNED)
            if isinstance(head, Unusable) and (head.demand or (is_view(value) and head is not UNASSIGNED)):
                continue  # It has a value if the loop never runs, so the last one alone will not do.
            if isinstance(head, Unusable):
                self.last[name] = self._snapshot(value, name, (self.site, name, "last"))
                is_new = name not in self.heads and self.last[name] is not UNASSIGNED
                if t.dialect.allows_unassigned and is_new:
                    t.facts.unset[self.site, name] = _blank(value)
                    t.outdated = True
            elif problem := self._pass_on(head, value, (self.site, name)):
                t.facts.conflicts[self.site, name] = self.variables[name] = problem
                t.outdated = True
        for storage, items in self.stores:
            for index, item in enumerate(items):
                lists.put(t, storage, index, item)
        self._spread_widening()
        # The copies happen all at once, as in `a, b = b, a`.
        targets = {target for target, _ in self.moves}
        moves = [(target, t.op("copy", v) if v in targets else v) for target, v in self.moves]
        for target, value in moves:
            t.copy(target, value)
        t.copy(self.repeated, True)
        self._record_aliases()

    def _snapshot(self, value: Value, name: str, key: tuple[Hashable, ...]) -> Value:
        if is_number(value):
            target = self.t.variable(name, self.t.kind(value))
            self.t.copy(target, value)
            return target
        if isinstance(value, Guarded):
            inner = self._snapshot(value.value, name, key)
            if isinstance(inner, Unusable):
                return inner
            return type(value)(inner, self._snapshot(value.present, "", key))
        if enums.members(value):
            return enums.member(value, self._snapshot(enums.position(value), name, key))
        if isinstance(value, tuple):
            items = [self._snapshot(item, name, (*key, position)) for position, item in enumerate(value)]
            return next((item for item in items if isinstance(item, Unusable)), like(value, items))
        if isinstance(value, View) and not self.t.dialect.writes_arrays:
            return array_joins.snapshot(self.t, value, key)
        return value if isinstance(value, Unusable) and value.demand else UNASSIGNED

    def _pass_on(self, head: Value, value: Value, key: tuple[Hashable, ...]) -> Unusable | None:
        """Plan the copies from `value` to `head`. Returns what is wrong if they differ in form."""
        t = self.t
        if head is value:
            kept = array_joins.list_behind(head)
            return Unusable(*lists.shared(kept)) if kept.stale and kept.renewed_by is self else None
        if isinstance(value, Unusable):
            return value
        if isinstance(head, Guarded):
            value = as_guarded(type(head), value, head.value)
            self._pass_on(head.present, value.present, (*key, "present"))
            return self._pass_on(head.value, value.value, (*key, "value"))
        if (head is None or value is None or type(value) is Maybe) and key not in t.facts.optional:
            if head is None and (problem := self._expect_arrays(value, (*key, "value"))):
                return problem
            t.facts.optional[key] = _blank(value if head is None else head)
            t.outdated = True
            return None
        if isinstance(head, ir.Var) and is_number(value):
            self.keys[head] = key
            self.moves.append((head, value))
            return None
        if enums.are_of_one(head, value):
            return self._pass_on(head.index, enums.position(value), (*key, "member"))
        if is_view(value) and (is_view(head) or key in self.zeros) and not t.dialect.writes_arrays:
            return self._pass_on_array(head, value, key)
        if isinstance(head, View) and isinstance(value, View) and same_form(head, value):
            return self._pass_on_items(view_parts(head), view_parts(value), key)
        if is_view(head) and is_view(value) and key not in t.facts.swapped:
            t.facts.swapped.add(key)
            t.outdated = True
            return None
        if (
            isinstance(head, Choice)
            and is_view(head)
            and (index := _position(t, value, head.options)) is not None
        ):
            return self._pass_on(head.index, index, (*key, "array"))
        if type(head) is type(value) and isinstance(head, tuple | ListValue) and len(head) == len(value):
            if isinstance(head, tuple):
                return self._pass_on_items(head, value, key)
            if head.stale and head not in self.own_lists:
                return Unusable(*lists.shared(head))
            items = lists.contents(t, value)
            if head.storage is None or all(map(is_number, items)):
                return self._pass_on_list(head, value, items, key)
        return None if identical(head, value) else conflict(head, value)

    def _expect_arrays(self, value: Value, key: tuple[Hashable, ...]) -> Unusable | None:
        """Have the arrays in `value` take the places that numbers have in its blank."""
        if isinstance(value, Guarded):
            return self._expect_arrays(value.value, key)
        if isinstance(value, tuple):
            problems = [self._expect_arrays(item, (*key, position)) for position, item in enumerate(value)]
            return next(filter(None, problems), None)
        is_new = is_view(value) and key not in self.t.facts.copied and not self.t.dialect.writes_arrays
        return self._pass_on_array(False, value, key) if is_new else None

    def _pass_on_list(
        self, head: ListValue, source: ListValue, items: list[Value], key: tuple[Hashable, ...]
    ) -> Unusable | None:
        self.copies.append((head, {0: source}))
        if head.storage is None:
            return self._pass_on_items(head.items, items, key)
        self.stores.append((head, items))
        return None

    def _pass_on_array(self, head: Value, value: Value, key: tuple[Hashable, ...]) -> Unusable | None:
        t = self.t
        is_outer = isinstance(head, View) and not array_joins.is_local(head) and key not in t.facts.copied
        if is_outer and isinstance(value, View) and same_form(head, value):
            if any(is_constant(a) and a != b for a, b in zip(head.shape, value.shape, strict=True)):
                t.facts.resized.add(key)
                t.outdated = True
                return None
            return self._pass_on_items(view_parts(head), view_parts(value), key)
        arrays = [array for array in (head, value) if is_view(array)]
        if not all(map(array_joins.can_copy, arrays)):
            return conflict(head, value)
        if deferred := array_joins.deferred(t, arrays, key):
            return deferred
        form = array_joins.common_form(t, [array_joins.form_of(t, array) for array in arrays])
        if isinstance(form, Unusable):
            return form
        if form != t.facts.copied.get(key):
            t.facts.copied[key] = form
            t.outdated = True
            return None
        source = array_joins.list_behind(value)
        if source.stale:
            return Unusable(*lists.shared(source))
        return self._pass_on_list(head.storage, source, array_joins.contents(t, value, form), (*key, form))

    def _pass_on_items(
        self, heads: Sequence[Value], values: Sequence[Value], key: tuple[Hashable, ...]
    ) -> Unusable | None:
        pairs = enumerate(zip(heads, values, strict=True))
        problems = [self._pass_on(head, value, (*key, position)) for position, (head, value) in pairs]
        return next(filter(None, problems), None)

    def _spread_widening(self) -> None:
        """Widen each variable that is given a wider number, and then those that are given it."""
        receivers: dict[int, list[ir.Var]] = {}
        for head, value in self.moves:
            receivers.setdefault(id(value), []).append(head)
        pending = list(self.moves)
        while pending:
            head, value = pending.pop()
            if (kind := self.t.common(head, value)) != self.t.kind(head):
                self._widen(head, kind)
                pending += [(receiver, head) for receiver in receivers.get(id(head), ())]

    def _widen(self, head: ir.Var, kind: Kind) -> None:
        t = self.t
        t.facts.kinds[self.keys[head]] = kind
        t.widened(t.kind(head), kind)
        # If the type changes, the rest of this attempt only gathers facts, and this way it gathers more.
        object.__setattr__(head, "type", kind.type)
        t.note(head, kind)

    def _record_aliases(self) -> None:
        """Lists that the next iteration starts with may be ones from before the loop, or each other."""
        t = self.t
        shared = [
            (a, b) for i, (a, x) in enumerate(self.copies) for b, y in self.copies[:i] if _akin(x[0], y[0])
        ]
        outer = [
            (copy, other)
            for copy, other in lists.find_aliases(self.copies)
            if other.key is not None and other.loops < len(t.loops) and other not in self.own_lists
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
                if type(value) is Guarded:
                    value = Guarded(value.value, self.t.op("and", value.present, repeated))
                elif repeated is not True and not isinstance(value, Unusable):
                    value = Guarded(value, repeated)
                variables[name] = variables.get(name, value) if value is UNASSIGNED else value
        return variables


def _blank(value: Value) -> Value:
    """Something of the same form as `value`, to hold its place while the variable is None or unassigned."""
    if isinstance(value, Guarded):
        return _blank(value.value)
    if isinstance(value, tuple):
        return like(value, map(_blank, value))
    if enums.members(value):
        return enums.member(value, 0)
    return type_of(value).python(0) if is_number(value) else False


def _views(value: Value) -> list[View]:
    if isinstance(value, Choice) and is_view(value):
        return [view for option in value.options for view in _views(option)]
    return [value] if isinstance(value, View) else []


def _position(t: Context, value: Value, options: Sequence[Value]) -> Value:
    """Which of these arrays the value is, or None if it may be anything else."""
    if not isinstance(value, Choice):
        return next((n for n, option in enumerate(options) if option is value), None)
    positions = [_position(t, option, options) for option in value.options]
    return None if None in positions else lists.pick(t, positions, value.index)


def _akin(a: ListValue, b: ListValue) -> bool:
    return a is b or b in a.aliases
