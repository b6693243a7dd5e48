"""What tuples, lists, arrays, ranges and their iterators have in common: a length and items."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from enum import EnumMeta
from typing import NoReturn

from . import arithmetic, arrays, assignment, control, enums, gathering, lengths, lists, masks, names, ranges
from .arithmetic import add, binary, compare, scale
from .captures import MISSING
from .context import Context
from .diagnostics import closest, count
from .joins import identical
from .values import (
    Choice,
    Foreign,
    Generator,
    Iterator,
    ListValue,
    RangeValue,
    Value,
    View,
    describe,
    is_constant,
    is_number,
    known,
    like,
)


def refuse(t: Context, value: Value, action: str) -> NoReturn:
    if isinstance(value, Foreign) and arithmetic.is_array(value.obj):
        arithmetic.refuse_captured_array(t)
    if is_number(value):
        fixes = {
            "loop over": "to count up to it, use range().",
            "index": "remove an index, or pass an array with more axes.",
        }
        fix = fixes.get(action, "use an array, a tuple or a list.")
    elif isinstance(value, Generator):
        fix = "make it a list, with square brackets."
    elif isinstance(value, Foreign) and callable(value.obj):
        fix = "call it, with round brackets."
    else:
        fix = "use an array, a tuple or a list."
    t.fail(f"cannot {action} {describe(value)}", fix)


def length(t: Context, value: Value, action: str = "take the length of") -> Value:
    match value:
        case tuple() | ListValue() | str() | dict():
            return len(value)
        case View() if value.axes:
            return value.axes[0].length
        case Choice():
            return pick(t, [length(t, option) for option in value.options], value.index)
        case RangeValue():
            return ranges.length(t, value)
        case Iterator():
            lengths = [length(t, source, action) for source in value.sources] or [0]
            return functools.reduce(functools.partial(arithmetic.extreme, t, "min"), lengths)
    refuse(t, value, action)


def item(t: Context, value: Value, index: Value) -> Value:
    """`value[index]`, for an index from 0 up to the length."""
    match value:
        case tuple() | str() | dict():
            return pick(t, value if isinstance(value, tuple) else tuple(value), index)
        case ListValue():
            lists.note_read(t, value)
            return lists.load(t, value, index) if value.storage else pick(t, value.items, index)
        case View():
            return arrays.row(t, value, index)
        case Choice():
            return pick(t, [item(t, option, index) for option in value.options], value.index)
        case RangeValue():
            return add(t, value.start, scale(t, index, value.step))
        case Iterator(function="enumerate"):
            return add(t, value.start, index), item(t, value.sources[0], index)
        case Iterator(function="reversed"):
            last = binary(t, "-", length(t, value), 1)
            return item(t, value.sources[0], binary(t, "-", last, index))
    return tuple(item(t, source, index) for source in value.sources)


def pick(t: Context, options: Sequence[Value], index: Value) -> Value:
    """`options[index]`, where the index may be known only when the kernel runs."""
    if is_constant(index) and 0 <= index < len(options):
        return options[index]
    if all(identical(option, options[0]) for option in options):
        return options[0] if options else 0
    t.spend(len(options))
    if all(map(is_number, options)):
        return lists.pick(t, options, index)
    first = options[0]
    if enums.are_of_one(*options):
        return enums.member(first, lists.pick(t, [*map(enums.position, options)], index))
    if all(type(option) is type(first) and isinstance(option, tuple) for option in options):
        if len({len(option) for option in options}) == 1:
            return like(first, [pick(t, column, index) for column in zip(*options, strict=True)])
    if all(isinstance(option, tuple | ListValue | View | Choice) for option in options):
        return Choice(index, tuple(options))
    other = next(option for option in options if not is_number(option))
    t.fail(
        f"an index that is known only when the kernel runs cannot choose {describe(other)}",
        "loop over the items themselves, or choose with if and elif.",
    )


def consume(t: Context, value: Value) -> None:
    """Note that `value` is being gone through, which an iterator allows only once."""
    if isinstance(value, Iterator | Generator):
        if value.used or value.loops < len(t.loops):
            t.fail(
                f"{describe(value)} can be gone through only once",
                "make it again each time, right where it is used.",
            )
        value.used = True
    if isinstance(value, Iterator):
        for source in value.sources:
            consume(t, source)


def static_length(t: Context, value: Value, action: str) -> int:
    size = known(length(t, value, action))
    if not is_constant(size):
        lengths.specialise(t, size)
        t.fail(
            f"cannot {action} {describe(value)} whose length is known only when the kernel runs",
            "slice it with constant bounds, as in row[:3], or loop over it.",
        )
    return int(size)


def subscript(t: Context, value: Value, index: Value) -> Value:
    if isinstance(value, View):
        if (field := t.dialect.field(t, value, index)) is not NotImplemented:
            return arrays.read(t, field)
        if gathering.applies(t, index):
            return (masks if masks.is_mask(t, index) else gathering).gather(t, value, index)
        return arrays.read(t, arrays.narrow(t, value, index))
    if isinstance(value, Choice) and not _are_alike(value.options):
        return each_option(t, value, lambda option: subscript(t, option, index))
    if isinstance(value, dict) or (isinstance(value, Foreign) and isinstance(value.obj, Mapping)):
        return _entry(t, value, index)
    if isinstance(value, Foreign) and isinstance(value.obj, EnumMeta):
        return _entry(t, Foreign(value.obj.__members__), index)
    if is_number(value) and index in ((), Ellipsis):
        return value
    if not isinstance(value, tuple | ListValue | Choice | RangeValue | str):
        refuse(t, value, "index")
    if isinstance(index, slice):
        return _slice(t, value, index)
    return item(t, value, _position(t, value, index))


def _are_alike(options: Sequence[Value]) -> bool:
    """Whether all are lists or tuples of one length, so that one check of an index serves them all."""
    options = [leaf for option in options for leaf in _leaves(option)]
    return all(isinstance(option, tuple | ListValue) and len(option) == len(options[0]) for option in options)


def _leaves(value: Value) -> list[Value]:
    return (
        [leaf for option in value.options for leaf in _leaves(option)]
        if isinstance(value, Choice)
        else [value]
    )


def each_option(t: Context, choice: Choice, action: Callable[[Value], Value]) -> Value:
    arms = [
        (functools.partial(compare, t, "==", choice.index, position), functools.partial(action, option))
        for position, option in enumerate(choice.options)
    ]
    return names.usable(t, control.choose(t, arms[:-1], arms[-1][1]), "the item")


def _position(t: Context, value: Value, index: Value) -> Value:
    sort = describe(value).split()[1]
    if isinstance(index, tuple):
        t.fail(
            f"a {sort} takes one index, not {len(index)}", "index it one step at a time, as in rows[i][j]."
        )
    arithmetic.require_int(t, index, "an index")
    size = length(t, value)
    index = known(index)
    if is_constant(index) and is_constant(size) and not -size <= index < size and t.region == t.start:
        t.fail(
            f"index {index} is out of range for a {sort} of {count(size, 'item')}",
            "use a smaller index. If this is a shape, the argument has fewer axes than the kernel expects.",
        )
    return arrays.checked_index(t, index, size, f"a {sort}")


def _slice(t: Context, value: Value, bounds: slice) -> Value:
    parts = (bounds.start, bounds.stop, bounds.step)
    what = f"a slice of {describe(value)}"
    bounds = slice(*[None if part is None else arithmetic.static_int(t, part, what) for part in parts])
    if bounds.step == 0:
        t.fail("the step of a slice cannot be zero", "use a step of 1 or more, or a negative one.")
    if isinstance(value, tuple | str):
        return value[bounds]
    positions = range(static_length(t, value, "slice"))[bounds]
    if isinstance(value, RangeValue):
        step = scale(t, positions.step, value.step)
        return RangeValue(item(t, value, positions.start), item(t, value, positions.stop), step)
    items = [item(t, value, position) for position in positions]
    return tuple(items) if isinstance(_leaves(value)[0], tuple) else lists.make(t, items)


def static_key(t: Context, key: Value) -> Value:
    key = known(key)
    if isinstance(key, tuple):
        return tuple(static_key(t, part) for part in key)
    if not (is_constant(key) or key is None or isinstance(key, str | Foreign)):
        t.fail(
            "the key of a dict must be known when the kernel is compiled",
            "for a table that each thread looks up, use a tuple or an array argument.",
        )
    return key.obj if isinstance(key, Foreign) else key


def _entry(t: Context, mapping: Value, key: Value) -> Value:
    key = static_key(t, key)
    entry = mapping.get(key, MISSING) if isinstance(mapping, dict) else t.captures.item(mapping.obj, key)
    if entry is MISSING:
        keys = mapping if isinstance(mapping, dict) else mapping.obj
        guess = closest(str(key), [other for other in keys if isinstance(other, str)])
        t.fail(f"the dict has no key {key!r}", f"did you mean {guess!r}?" if guess else "add it to the dict.")
    return entry if isinstance(mapping, dict) else names.lift(t, entry)


def require_mutable(t: Context, value: Value) -> None:
    if isinstance(value, View):
        arrays.require_writable(t, value)
    elif isinstance(value, Choice):
        for option in value.options:
            require_mutable(t, option)
    elif isinstance(value, Foreign) and arithmetic.is_array(value.obj):
        t.fail(
            "a kernel cannot write to an array from outside itself",
            "return the value: each thread's result becomes one element of the output.",
        )
    elif not isinstance(value, ListValue):
        t.fail(f"cannot assign to an item of {describe(value)}", "use a list, as in [0.0] * 3.")


def store(t: Context, target: Value, index: Value, value: Value) -> None:
    """`target[index] = value`."""
    require_mutable(t, target)
    if isinstance(target, View) and t.dialect.writes_arrays:
        arrays.store(t, target, index, value)
    elif isinstance(target, View) and gathering.applies(t, index):
        (masks if masks.is_mask(t, index) else gathering).scatter(t, target, index, value)
    elif isinstance(target, View):
        assignment.assign(t, arrays.narrow(t, target, index), value)
    elif isinstance(target, Choice):
        each_option(t, target, lambda option: store(t, option, index, value))
    elif isinstance(index, slice):
        t.fail("cannot assign to a slice of a list", "assign the items one at a time.")
    else:
        lists.store(t, target, _position(t, target, index), value)
