"""Operations on arrays start and end here. Each takes its operands as `LazyArray`s, and publishes one.

An operand is a snapshot, which later writes do not change. A small result is worked out at once into a list,
so vector code becomes the scalar code that one would write by hand. Any other stays lazy, until a reduction
reads it in a loop. If a lazy array turns out to need storage, the next attempt makes it a list.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from typing import NoReturn

from glkernel import _ir as ir

from . import arithmetic, arrays, dtypes, lengths, limits, lists
from .context import Context, StartOver
from .values import (
    Choice,
    Foreign,
    LazyArray,
    ListValue,
    RangeValue,
    Value,
    View,
    describe,
    is_constant,
    is_number,
    known,
)

Index = tuple[Value, ...]

#: A result of up to so many elements is worked out at once.
SMALL = 64
_MOST_REUSED = 16


def is_array_like(value: Value) -> bool:
    return isinstance(value, View | Choice | ListValue | tuple | RangeValue)


def size_of(shape: Sequence[Value]) -> int | None:
    """None unless it is a constant."""
    return math.prod(shape) if all(map(is_constant, shape)) else None


def indices(shape: Sequence[int]) -> Iterator[Index]:
    return itertools.product(*map(range, shape))


def elements(array: LazyArray) -> list[Value]:
    """In C order. The shape is constant."""
    return [array.at(index) for index in indices(array.shape)]


def shown(shape: Sequence[Value]) -> str:
    return str(tuple(length if is_constant(length) else "n" for length in shape)).replace("'", "")


def operand(t: Context, value: Value, dtype: ir.DType | None = None) -> LazyArray:
    """What `np.array(value, dtype)` holds now. A number has no axes."""
    dtype = dtype or dtype_of(t, value)
    match value:
        case View():
            return converted(t, _snapshot(t, arrays.with_windows(t, value)), dtype)
        case tuple() | ListValue():
            items = value if isinstance(value, tuple) else lists.contents(t, value)
            t.spend(len(items))
            return stacked(t, [operand(t, item, dtype) for item in items], dtype)
        case Choice():
            return _chosen(t, [operand(t, option, dtype) for option in value.options], value.index)
        case RangeValue():
            return _counted(t, value, dtype)
    if not is_number(value):
        _refuse(t, value)
    return LazyArray((), dtype, lambda _: dtypes.convert(t, value, dtype), 1)


def _refuse(t: Context, value: Value) -> NoReturn:
    if isinstance(value, Foreign) and arithmetic.is_array(value.obj):
        arithmetic.refuse_captured_array(t)
    t.fail(f"cannot make an array of {describe(value)}", "use numbers, or a list, tuple or array of them.")


def dtype_of(t: Context, value: Value) -> ir.DType:
    match value:
        case View():
            return value.dtype
        case ListValue(storage=ir.LocalList()):
            return dtypes.holding(t, value.kind)
        case tuple(items) | ListValue(items=items) | Choice(options=items):
            found = dict.fromkeys(dtype_of(t, item) for item in items)
            return dtypes.common(t, *found) if found else dtypes.default(t, float)
        case RangeValue():
            return dtypes.default(t, int)
    return dtypes.holding(t, t.kind(value)) if is_number(value) else _refuse(t, value)


def _snapshot(t: Context, view: View) -> LazyArray:
    storage, shape = view.storage, tuple(map(known, view.shape))
    listed = storage.listed if isinstance(storage, LazyArray) else 0
    if isinstance(storage, LazyArray):
        view = replace(view, storage=replace(storage))
    elif isinstance(storage, ListValue):
        if size_of(shape) is not None:
            items = [arrays.read(t, arrays.locate(t, view, index)) for index in indices(shape)]
            view = arrays.view_of(view.name, storage, view.dtype, shape)
        else:
            items = lists.contents(t, storage)
        view, listed = replace(view, storage=ListValue(None, items, None, 0)), len(items)

    def at(index: Index) -> Value:
        return dtypes.convert(t, arrays.read(t, arrays.locate(t, view, index)), view.dtype)

    return LazyArray(shape, view.dtype, at, listed, isinstance(storage, LazyArray) and storage.reduces)


def of_items(t: Context, items: list[Value], shape: tuple[int, ...], dtype: ir.DType) -> LazyArray:
    """From its elements in C order."""
    return _snapshot(t, arrays.view_of("array", ListValue(None, items, None, 0), dtype, shape))


def _counted(t: Context, numbers: RangeValue, dtype: ir.DType) -> LazyArray:
    start, stop, step = (known(bound) for bound in (numbers.start, numbers.stop, numbers.step))
    terms = lengths.difference(t, stop, start) if is_constant(step) else None
    span = None if terms is None else lengths.as_constant(terms)
    length = arrays.range_length(t, start, stop, step) if span is None else len(range(0, span, step))

    def at(index: Index) -> Value:
        return dtypes.convert(t, arithmetic.add(t, start, arithmetic.scale(t, index[0], step)), dtype)

    return LazyArray((length,), dtype, at)


def _chosen(t: Context, options: Sequence[LazyArray], index: Value) -> LazyArray:
    if len({option.shape for option in options}) > 1:
        options = [with_constant_shape(t, option) for option in options]
    if len(shapes := dict.fromkeys(option.shape for option in options)) > 1:
        t.fail(
            f"this array has shape {' or '.join(map(shown, shapes))}, depending on the thread",
            "give it one shape on every path.",
        )
    every = stacked(t, options, options[0].dtype)
    return replace(every, shape=every.shape[1:], at=lambda rest: every.at((known(index), *rest)))


def stacked(t: Context, parts: Sequence[LazyArray], dtype: ir.DType) -> LazyArray:
    """Along a new first axis. They have this dtype."""
    shape = parts[0].shape if parts else ()
    for part in parts[1:]:
        problem = f"arrays of shapes {shown(shape)} and {shown(part.shape)} cannot be the rows of one array"
        if len(part.shape) != len(shape):
            t.fail(problem, "give them all one shape.")
        shape = tuple(same_length(t, *pair, problem) for pair in zip(shape, part.shape, strict=True))

    def at(index: Index) -> Value:
        first, rest = index[0], index[1:]
        if not parts:
            return dtypes.convert(t, 0, dtype)
        if is_constant(first):
            return parts[min(max(first, 0), len(parts) - 1)].at(rest)
        return lists.pick(t, [part.at(rest) for part in parts], first)

    return LazyArray((len(parts), *shape), dtype, at, sum(max(part.listed, 1) for part in parts))


def same_length(t: Context, first: Value, second: Value, problem: str) -> Value:
    """The length of two axes that must agree: a constant, if either is. `problem` says that they do not."""
    if first == second:
        return first
    if is_constant(second):
        first, second = second, first
    if is_constant(second):
        t.fail(problem, "give the axes that meet the same length.")
    usual = t.usual.get(second, second)
    if is_constant(first):
        lengths.specialise(t, usual)
    note = "; a window is cut short at the edge of its array" * (first in t.usual or second in t.usual)
    message = f"{problem}: an axis has {{0}} elements in one and {{1}} in the other{note}"
    t.check(arithmetic.compare(t, "==", first, second), "value", message, first, second)
    # The more that is known of it, the better.
    return max(first, second, key=lambda n: (is_constant(n), isinstance(n, ir.Extent), n in t.usual))


def converted(t: Context, array: LazyArray, dtype: ir.DType) -> LazyArray:
    if dtype == array.dtype:
        return array
    if array.dtype.startswith("complex") and not dtype.startswith(("complex", "bool")):
        t.fail(f"converting complex numbers to {dtype} would lose a part", "take .real, .imag or abs().")
    return replace(computed(t, array.shape, dtype, array.at, array.listed), reduces=array.reduces)


def computed(
    t: Context, shape: Sequence[Value], dtype: ir.DType, at: Callable[[Index], Value], listed: int = 0
) -> LazyArray:
    """Wherever an element is read, its faults belong to this line. Read twice in a row, it is made once."""
    node, frame = t.node, t.frame
    last: tuple[object, Index, Value] | None = None

    def element(index: Index) -> Value:
        nonlocal last
        if last is None or last[0] is not t.draft or last[1] != index:
            t.spend()
            with t.at(node, frame):
                last = t.draft, index, dtypes.convert(t, at(index), dtype)
        return last[2]

    return LazyArray(tuple(shape), dtype, element, listed)


def note_reuse(t: Context, array: LazyArray) -> None:
    """Each element is about to be read many times. A few costly ones are better worked out once."""
    if array.reduces and (lengths.in_this_call(t, array.shape) or _MOST_REUSED + 1) <= _MOST_REUSED:
        lengths.specialise(t, *array.shape)


def with_constant_shape(t: Context, array: LazyArray) -> LazyArray:
    return replace(array, shape=tuple(lengths.constant(t, length) for length in array.shape))


def require_small(t: Context, shape: tuple[int, ...]) -> None:
    if math.prod(shape) > limits.LIST_LENGTH:
        t.exceed(
            f"this holds an array of shape {shape} in a thread's variables, and the limit is "
            f"{limits.LIST_LENGTH:,} elements",
            "reduce it where it is made, or give each thread a smaller part.",
        )


def _new_key(t: Context, dtype: ir.DType) -> Hashable:
    """One place may make several arrays."""
    place = "array", t.site, dtype
    t.cache[place] = t.cache.get(place, 0) + 1
    return *place, t.cache[place]


def publish(t: Context, array: LazyArray) -> Value:
    """A new array of the kernel's own, or a number if it has no axes."""
    if not array.shape:
        return array.at(())
    if len(array.shape) > limits.AXES:
        t.exceed(f"an array has more than {limits.AXES} axes, the limit", "merge some of them.")
    key, size, name = _new_key(t, array.dtype), size_of(array.shape), t.hint or "array"
    is_small = size is not None and size <= min(max(SMALL, array.listed), limits.LIST_LENGTH)
    if not (is_small or key in t.facts.materialised):
        storage = replace(array, key=key, region=t.region)
        return arrays.view_of(name, storage, array.dtype, array.shape)
    array = with_constant_shape(t, array)
    require_small(t, array.shape)
    made = lists.make(t, elements(array), key)
    made.holds_array = True
    return arrays.view_of(name, made, array.dtype, array.shape)


def publish_view(t: Context, base: Value, array: LazyArray) -> Value:
    """What in numpy may be a view of `base`. It is a copy, and a write that would show that is refused."""
    views = _leaves(base)
    if not (array.shape and views):
        return publish(t, array)
    for view in views:
        if isinstance(view.storage, LazyArray) and not view.read_only:
            view.storage.region = None  # A write to either makes a list of the base.
            if view is not base:
                materialise(t, view.storage)
            return arrays.view_of(view.name, replace(array, key=view.storage.key), array.dtype, array.shape)
    is_own = all(isinstance(view.storage, ListValue) and not view.read_only for view in views)
    made = replace(publish(t, array), read_only=not is_own)
    for source in lists_behind(base):
        if not isinstance(made.storage, ListValue):
            materialise(t, made.storage)
        for relative in (source, *source.aliases):
            lists.link(made.storage, relative)
    return made


def _leaves(value: Value) -> list[View]:
    if isinstance(value, Choice):
        return [view for option in value.options for view in _leaves(option)]
    return [value] if isinstance(value, View) else []


def lists_behind(value: Value) -> list[ListValue]:
    """Those that a view or a choice of views may show."""
    return [view.storage for view in _leaves(value) if isinstance(view.storage, ListValue)]


def materialise(t: Context, storage: LazyArray) -> NoReturn:
    """Start over, and make this array a list."""
    assert storage.key is not None and storage.key not in t.facts.materialised
    t.facts.materialised.add(storage.key)
    raise StartOver


def to_lists(t: Context, array: LazyArray, index: Index = ()) -> Value:
    """As `tolist`, but the numbers keep their kind. The shape is constant."""
    if len(index) == len(array.shape):
        return array.at(index)
    items = [to_lists(t, array, (*index, position)) for position in range(array.shape[len(index)])]
    return lists.make(t, items, _new_key(t, array.dtype))
