"""Local lists.

A list is a Python list of values for as long as the frontend can follow every change to it. One that is
changed in a branch, in a loop or at a run-time index gets an `ir.LocalList`, from the next attempt on.

Where paths bring different lists to one variable, it gets a copy. That differs from Python only if one of
the lists is then changed and another read, so the others are marked stale and reading them is refused.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from glkernel import _ir as ir

from . import limits
from .arithmetic import compare, require_number, select
from .context import Context, StartOver
from .values import Kind, ListValue, Value, describe, is_constant, is_number

_LONGEST_FILL = LONGEST_SELECTION = 16

_SHARED_LIST = (
    "on some paths this list is shared with another variable, and is changed through one of the two",
    "copy it with list() where it is assigned, or change it through one name only.",
)
_SHARED_ARRAY = (
    "this array may share its elements with another, and they are changed through one of the two",
    "give it its own with .copy() where it is assigned, or change it through one name only.",
)


def shared(source: ListValue) -> tuple[str, str]:
    """The message and the fix for reading a stale list."""
    return _SHARED_ARRAY if source.holds_array else _SHARED_LIST


def require_length(t: Context, length: int) -> None:
    if length > limits.LIST_LENGTH:
        t.exceed(
            f"a list of {length:,} items is over the limit of {limits.LIST_LENGTH:,}",
            "keep long data in an array argument, and split the work into several kernels.",
        )


def make(t: Context, items: Sequence[Value], key: Hashable = None) -> ListValue:
    require_length(t, len(items))
    key = key or t.site
    made = ListValue(key, list(items), t.region, len(t.loops))
    t.lists.setdefault(key, []).append(made)
    if key in t.facts.stored and items and all(map(is_number, items)):
        _give_storage(t, made, t.facts.stored[key])
    return made


def _give_storage(t: Context, target: ListValue, kind: Kind) -> None:
    items, target.items = target.items, []
    target.kind = t.common(*items, least=kind)
    target.storage = ir.LocalList("", target.kind.type, len(items))
    first = items[0]
    if is_constant(first) and all(repr(item) == repr(first) for item in items):
        if repr(first) in ("0", "0.0", "False") and not t.loops:
            return
        if len(items) > _LONGEST_FILL:
            counter = ir.Var("", ir.INT)
            (body,) = t.nest(ir.For(counter, t.operand(0), t.operand(len(items)), t.operand(1), (), t.span))
            with t.into(body):
                put(t, target, counter, first)
            return
    for index, item in enumerate(items):
        put(t, target, index, item)


def table(t: Context, constants: Sequence[Value]) -> ir.LocalList:
    """Storage for constants, filled once at the start of the kernel."""
    key = "table", repr(constants), t.promotion
    if key not in t.cache:
        require_length(t, len(constants))
        storage = t.cache[key] = ir.LocalList("table", t.common(*constants).type, len(constants))
        with t.into(t.prologue):
            for index, constant in enumerate(constants):
                t.emit(ir.Store(storage, (t.operand(index),), t.operand(constant, storage.type), t.span))
    return t.cache[key]  # type: ignore[no-any-return]


def look_up(t: Context, constants: Sequence[Value], index: Value) -> ir.Var:
    storage = table(t, constants)
    target = t.variable("", t.common(*constants)._replace(mark=""))
    t.emit(ir.Load(target, storage, (t.index(index),), t.span))
    return target


def pick(t: Context, numbers: Sequence[Value], index: Value) -> Value:
    """`numbers[index]`, for an index that is known only when the kernel runs."""
    if len(numbers) > LONGEST_SELECTION and all(map(is_constant, numbers)):
        return look_up(t, numbers, index)
    result = numbers[0]
    for position, number in enumerate(numbers[1:], 1):
        result = select(t, compare(t, "==", index, position), number, result)
    return result


def note_read(t: Context, source: ListValue) -> None:
    if source.stale:
        t.fail(*shared(source))
    source.read_in.update(loop for loop in t.loops[source.loops :] if loop is not source.renewed_by)


def contents(t: Context, source: ListValue) -> list[Value]:
    """Every item, as it is now."""
    note_read(t, source)
    if source.storage is None:
        return list(source.items)
    return [load(t, source, index) for index in range(len(source))]


def load(t: Context, source: ListValue, index: Value) -> ir.Var:
    assert source.storage
    target = t.variable("", source.kind)
    t.emit(ir.Load(target, source.storage, (t.index(index),), t.span))
    return target


def put(t: Context, target: ListValue, index: Value, value: Value) -> None:
    """Store a number in a list that has storage."""
    assert target.storage
    if (kind := t.common(value, least=target.kind)) != target.kind:
        t.widened(target.kind, kind)
        t.facts.stored[target.key] = target.kind = kind
    t.emit(ir.Store(target.storage, (t.index(index),), t.operand(value, target.kind.type), t.span))


def store(t: Context, target: ListValue, index: Value, value: Value) -> None:
    """`target[index] = value`, for an index that is known to be in range."""
    _note_change(t, target)
    if target.storage is None:
        if is_constant(index) and target.region == t.region:
            target.items[index] = value
            return
        if not target.items:
            return
        for item in [value, *target.items]:
            if not is_number(item):
                t.fail(
                    f"a list that changes in a loop or a branch holds only numbers, not {describe(item)}",
                    "change the numbers inside it one at a time, or keep a separate list for each part.",
                )
        kind = t.facts.stored[target.key] = t.common(value, *target.items)
        t.outdated = True
        _give_storage(t, target, kind)
    require_number(t, value, "an item of this list")
    put(t, target, index, value)


def extend(t: Context, target: ListValue, items: Sequence[Value]) -> None:
    _note_change(t, target)
    if target.storage or target.region != t.region:
        t.fail(
            "the length of a list must be known when the kernel is compiled",
            "make the list at its full size, as in [0.0] * 16, and keep a count of the items in use.",
        )
    require_length(t, len(target) + len(items))
    target.items.extend(items)


def _note_change(t: Context, target: ListValue) -> None:
    if target.captured:
        t.fail(
            "a kernel cannot change a list from outside itself",
            "make a copy inside the kernel with list(), or return the value.",
        )
    note_read(t, target)
    for alias in target.aliases:
        alias.stale = True
        if not alias.read_in.isdisjoint(t.loops):  # The next iteration would read it.
            if uncopied := alias.carried_as.keys() - t.facts.copied.keys():  # Unless the loop replaces it.
                t.facts.copied |= {key: alias.carried_as[key] for key in uncopied}
                raise StartOver
            t.fail(*shared(target))


def link(first: ListValue, second: ListValue) -> None:
    if first is not second:
        first.aliases.add(second)
        second.aliases.add(first)


Copies = list[tuple[ListValue, dict[int, ListValue]]]


def find_aliases(copies: Copies) -> list[tuple[ListValue, ListValue]]:
    """The pairs that may be one list in Python, given each new list's source on each path."""
    pairs = []
    for position, (copy, sources) in enumerate(copies):
        for path, source in sources.items():
            family = {source} | source.aliases
            pairs += [(copy, relative) for relative in family]
            pairs += [(copy, other) for other, theirs in copies[:position] if theirs.get(path) in family]
    return pairs
