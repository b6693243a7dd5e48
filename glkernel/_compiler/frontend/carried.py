"""Loop-carried variables."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence

from glkernel import _ir as ir

from . import lists
from .context import Context
from .joins import UNASSIGNED, as_guarded, conflict, identical, same_form, view_from, view_parts
from .values import Guarded, Kind, ListValue, Maybe, Unusable, Value, View, is_number, like, type_of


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
                lists.link(copy, t.lists.get(key, copy))
        self.own_lists = {copy for copy, _ in self.copies}
        self.copies = []
        self.variables = t.frame.variables.copy()

    def _enter(self, value: Value, name: str, key: tuple[Hashable, ...]) -> Value:
        t = self.t
        if key in t.facts.optional:
            value = as_guarded(Maybe, value, t.facts.optional[key]) if type(value) is not Guarded else value
        if is_number(value):
            target = t.variable(name, t.common(value, least=t.facts.kinds.get(key)))
            t.copy(target, value)
            return target
        if isinstance(value, Guarded):
            inner = self._enter(value.value, name, (*key, "value"))
            return type(value)(inner, self._enter(value.present, "", (*key, "present")))
        if isinstance(value, tuple):
            return like(value, self._enter_items(value, name, key))
        if isinstance(value, View):
            return view_from(value, self._enter_items(view_parts(value), name, key))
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

    def _snapshot(self, value: Value, name: str) -> Value:
        if is_number(value):
            target = self.t.variable(name, self.t.kind(value))
            self.t.copy(target, value)
            return target
        if isinstance(value, Guarded):
            inner = self._snapshot(value.value, name)
            return inner if inner is UNASSIGNED else type(value)(inner, self._snapshot(value.present, ""))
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
            value = as_guarded(type(head), value, head.value)
            self._pass_on(head.present, value.present, (*key, "present"))
            return self._pass_on(head.value, value.value, (*key, "value"))
        if (head is None or value is None or type(value) is Maybe) and key not in t.facts.optional:
            t.facts.optional[key] = _blank(value if head is None else head)
            t.outdated = True
            return None
        if isinstance(head, ir.Var) and is_number(value):
            self.keys[head] = key
            self.moves.append((head, value))
            return None
        if isinstance(head, View) and isinstance(value, View) and same_form(head, value):
            return self._pass_on_items(view_parts(head), view_parts(value), key)
        if type(head) is type(value) and isinstance(head, tuple | ListValue) and len(head) == len(value):
            if isinstance(head, tuple):
                return self._pass_on_items(head, value, key)
            if head.stale and head not in self.own_lists:
                return Unusable(*lists.SHARED)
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
                if type(value) is Guarded:
                    value = Guarded(value.value, self.t.op("and", value.present, repeated))
                elif repeated is not True and value is not UNASSIGNED:
                    value = Guarded(value, repeated)
                variables[name] = variables.get(name, value) if value is UNASSIGNED else value
        return variables


def _blank(value: Value) -> Value:
    """Something of the same form as `value`, to hold its place while the variable is None or unassigned."""
    if isinstance(value, Guarded):
        return _blank(value.value)
    if isinstance(value, tuple):
        return like(value, map(_blank, value))
    return type_of(value).python(0) if is_number(value) else False


def _akin(a: ListValue, b: ListValue) -> bool:
    return a is b or b in a.aliases
