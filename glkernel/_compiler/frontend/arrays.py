"""Indexing and slicing arrays. Operations on whole ones start from `lazy`."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from glkernel import _ir as ir

from . import arithmetic, conversions, lengths, lists
from .arithmetic import add, binary, compare, extreme, scale, select
from .context import Context
from .diagnostics import count
from .values import (
    Axis,
    Indirect,
    Kind,
    LazyArray,
    ListValue,
    SliceWindow,
    Value,
    View,
    describe,
    is_constant,
    is_number,
    known,
    type_of,
)

_WIDEST_WINDOW = 1 << 20


def whole(buffer: ir.Buffer) -> View:
    constant: dict[int, Value] = dict(buffer.lengths)
    shape = buffer.shape or tuple(constant.get(axis, ir.Extent(buffer, axis)) for axis in range(buffer.rank))
    return view_of(buffer.name, buffer, buffer.dtype, shape)


def view_of(name: str, storage: Any, dtype: ir.DType, shape: tuple[Value, ...]) -> View:
    """All of the storage. A list is in C order."""
    axes = tuple(Axis(axis, length) for axis, length in enumerate(shape))
    is_flat = isinstance(storage, ir.LocalList | ListValue)
    strides = tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape) * is_flat))
    return View(name, storage, dtype, (0,) * len(shape), axes, strides)


def local(t: Context, name: str, dtype: Any, shape: tuple[int, ...]) -> View:
    """A thread's own array, in C order."""
    dtype = np.dtype(dtype)
    lists.require_length(t, math.prod(shape))
    element_type = {"f": ir.FLOAT, "b": ir.BOOL}.get(dtype.kind, ir.INT)
    if t.promotion.is_named(dtype.name):
        element_type = ir.ELEMENTS[dtype.name].exact
    storage = ir.LocalList(name, element_type, max(math.prod(shape), 1))
    return view_of(name, storage, dtype.name, shape)


def checked_index(t: Context, index: Value, length: Value, where: str) -> Value:
    """`index` with a negative one wrapped, once it is known to be within `length`."""
    index, length = known(index), known(length)
    if is_constant(index) and is_constant(length) and -length <= index < length:
        return index % length
    if not t.checks:
        return t.op("clamp_index", t.index(index), t.index(length))
    message = f"index {{0}} is out of bounds for {where} with size {{1}}"
    if type_of(index) is ir.INT or type_of(index).bits <= 16:
        operands = t.index(index), t.index(length)
        t.check(t.op("in_bounds", *operands), "index", message, *operands)
    else:
        size = t.index(length)
        inside = t.op("in_bounds", t.operand(_signed(t, index), ir.INT64), t.operand(size, ir.INT64))
        t.check(inside, "index", message, index, size)
        operands = t.index(index), size
    return operands[0] if is_constant(index) and index >= 0 else t.op("wrap_index", *operands)


def _signed(t: Context, number: Value) -> Value:
    """A uint64 is cut down to an int64, which is still beyond any array."""
    if type_of(number) is not ir.Type.UINT64:
        return number
    lowered = t.op("min", number, ir.Const(ir.INT64.high, number.type))
    return t.compute("to_int64", Kind(ir.INT64, weak=True), lowered)


def narrow(t: Context, view: View, index: Value) -> View:
    """`view[index]`, as a view even if no axis is left."""
    origin, axes, remaining = list(view.origin), [], iter(view.axes)
    for item in spell_out(t, view, index):
        if _is_new_axis(t, item):
            axes.append(Axis(0, 1, 0))
            continue
        axis = next(remaining)
        if isinstance(item, slice):
            start, length, step = _slice(t, item, axis.length)
            window = axis.window if item == slice(None) else _window(t, item, axis, origin[axis.along])
            axes.append(Axis(axis.along, length, axis.step * step, _longest(item), window))
        else:
            _require_index(t, item)
            start = checked_index(t, item, axis.length, f"axis {axis.along} of '{view.name}'")
        if axis.step:
            origin[axis.along] = add(t, origin[axis.along], scale(t, start, axis.step))
    return replace(view, origin=tuple(origin), axes=(*axes, *remaining))


def _is_new_axis(t: Context, item: Value) -> bool:
    return item is None and not t.dialect.writes_arrays


def spell_out(t: Context, view: View, index: Value) -> list[Value]:
    """The items of an index, with slices in place of `...`."""
    indices = list(index) if isinstance(index, tuple) else [index]
    dots = [position for position, item in enumerate(indices) if item is Ellipsis]
    added = sum(_is_new_axis(t, item) for item in indices)
    if dots:
        indices[dots[0] : dots[0] + 1] = [slice(None)] * (len(view.axes) + added - len(indices) + 1)
    if len(indices) - added > len(view.axes):
        subject = f"'{view.name}'" if len(view.axes) == len(view.origin) else f"this part of '{view.name}'"
        t.fail(
            f"too many indices: {subject} has {count(len(view.axes), 'axis', 'axes')}, "
            f"but got {count(len(indices) - added, 'index', 'indices')}",
            f"give it {count(len(view.axes), 'index', 'indices')}, or pass an array with more axes.",
        )
    return indices


def _require_index(t: Context, index: Value) -> None:
    if isinstance(index, View | ListValue | tuple) or index is None:
        t.fail(
            f"an index must be an int, not {describe(index)}",
            "a thread reads one element at a time: give one int for each axis, as in a[i, j].",
        )
    if is_number(index) and type_of(index) is ir.BOOL:
        t.fail("an index must be an int, not a bool", "convert it with int(), or test it with 'if'.")
    arithmetic.require_int(t, index, "an index")


def _slice(t: Context, bounds: slice, length: Value) -> tuple[Value, Value, int]:
    """The first index, the length and the step of a slice, clipped as Python clips it."""
    step = 1 if bounds.step is None else arithmetic.static_int(t, bounds.step, "the step of a slice")
    if step == 0:
        t.fail("the step of a slice cannot be zero", "use a step of 1 or more, or a negative one.")
    low, high = (0, length) if step > 0 else (-1, binary(t, "-", length, 1))

    def clip(bound: Value, default: Value) -> Value:
        if bound is None:
            return default
        arithmetic.require_int(t, bound, "a slice")
        if t.promotion.has_widths:
            bound = conversions.to_int(t, _signed(t, bound))
        if is_constant(bound) and bound >= 0:
            return 0 if bound == 0 and step > 0 else extreme(t, "min", bound, high)
        wrapped = add(t, bound, select(t, compare(t, "<", bound, 0), length, 0))
        return extreme(t, "min", extreme(t, "max", wrapped, low), high)

    start, stop = clip(bounds.start, low if step > 0 else high), clip(bounds.stop, high if step > 0 else low)
    if bounds.start is None and bounds.stop is None and abs(step) == 1:
        return start, length, step
    size = range_length(t, start, stop, step)
    arithmetic.note_position(t, size)
    return start, size, step


def _longest(bounds: slice) -> int | None:
    start, stop, step = (known(part) for part in (bounds.start or 0, bounds.stop, bounds.step or 1))
    if all(is_constant(part) and part >= 0 for part in (start, stop, step)):
        return len(range(start, stop, step))
    return None


def _window(t: Context, bounds: slice, axis: Axis, origin: Value) -> SliceWindow | None:
    start, stride = known(bounds.start or 0), known(bounds.step or 1)
    if bounds.stop is None or stride < 0 or not axis.step or (is_constant(start) and start < 0):
        return None
    span = lengths.difference(t, bounds.stop, start)
    if span is None or any(abs(factor) > _WIDEST_WINDOW for _, factor in span):
        return None
    constant = lengths.as_constant(span)
    is_usable = (stride == 1 and not is_constant(start)) if constant is None else constant > 0
    return SliceWindow(start, span, stride, axis.length, origin) if is_usable else None


def usual_length(axis: Axis) -> Value:
    """That of a window of constant size where no edge cuts it short. Any other axis has only its own."""
    span = lengths.as_constant(axis.window.span) if axis.window else None
    return len(range(0, span, axis.window.stride)) if axis.window and span else axis.length


def with_windows(t: Context, view: View) -> View:
    """The same view, whose windows are not clipped in any variant that proves them inside the array."""
    origin, axes = list(view.origin), list(view.axes)
    for position, axis in enumerate(axes):
        window = axis.window
        if window is None or is_constant(axis.length):
            continue
        span: Value = 0
        for term, factor in window.span:
            span = add(t, span, scale(t, conversions.to_int(t, term), factor))
        usual = usual_length(axis) if is_constant(span) else span
        inside = compare(t, "<=", window.start, binary(t, "-", window.within, span))
        for number in (window.start, span):
            inside = arithmetic.both(t, compare(t, ">=", number, 0), inside)
        first, length = (t.variable("", t.promotion.index) for _ in range(2))
        then, otherwise = t.nest(ir.If(t.operand(inside), (), likely=True))
        with t.into(then):
            offset = scale(t, t.index(window.start), axis.step // window.stride)
            t.copy(first, t.index(add(t, window.origin, offset)))
            t.copy(length, t.index(usual))
        with t.into(otherwise):
            t.copy(first, t.index(origin[axis.along]))
            t.copy(length, t.index(axis.length))
        t.usual[length] = usual
        origin[axis.along] = origin[axis.along] if is_constant(origin[axis.along]) else first
        axes[position] = Axis(axis.along, length, axis.step)
    return replace(view, origin=tuple(origin), axes=tuple(axes))


def with_constant_length(t: Context, value: Value) -> Value:
    """As `with_fixed_length`, where nothing else will do: also for a window, or by specialising."""
    value = with_fixed_length(t, value)
    if not isinstance(value, View) or t.dialect.writes_arrays or is_constant(value.axes[0].length):
        return value
    value = with_windows(t, value)
    axis = replace(value.axes[0], length=lengths.settle(t, value.axes[0].length))
    return replace(value, axes=(axis, *value.axes[1:]))


def with_fixed_length(t: Context, value: Value) -> Value:
    """Lets a slice such as `row[:3]` stand where a constant length is needed, by checking that it is full."""
    if not isinstance(value, View) or value.axes[0].longest is None or is_constant(value.axes[0].length):
        return value
    axis = value.axes[0]
    message = f"this slice of '{value.name}' must have {axis.longest} items, but has {{0}}"
    t.check(compare(t, "==", axis.length, axis.longest), "index", message, axis.length)
    return replace(value, axes=(replace(axis, length=axis.longest), *value.axes[1:]))


def range_length(t: Context, start: Value, stop: Value, step: Value) -> Value:
    """For bounds whose difference fits in an int."""
    if type(step) is int and step == 1:
        return extreme(
            t, "max", stop if type(start) is int and start == 0 else binary(t, "-", stop, start), 0
        )
    return extreme(t, "max", arithmetic.unary(t, "-", binary(t, "//", binary(t, "-", start, stop), step)), 0)


def row(t: Context, view: View, index: Value) -> Value:
    """`view[index]`, for an index that is known to be in range."""
    return read(t, _part(t, view, index))


def _part(t: Context, view: View, index: Value) -> View:
    axis, origin = view.axes[0], list(view.origin)
    if axis.step:
        origin[axis.along] = add(t, origin[axis.along], scale(t, index, axis.step))
    return replace(view, origin=tuple(origin), axes=view.axes[1:])


def locate(t: Context, view: View, index: tuple[Value, ...]) -> View:
    """`view[index]` as a view, for indices that are known to be in range."""
    for item in index:
        view = _part(t, view, item)
    return view


def read(t: Context, view: View) -> Value:
    """The element, if the view has no axis left; otherwise the view."""
    if view.axes:
        return view
    storage = view.storage
    if isinstance(storage, Indirect):
        return t.dialect.load(t, view)
    if isinstance(storage, LazyArray):
        return storage.at(tuple(map(known, view.origin)))
    if isinstance(storage, ListValue):
        return _item(t, storage, flat_index(t, view))
    target = t.variable(
        "", t.promotion.element(storage.dtype if isinstance(storage, ir.Buffer) else storage.type.dtype)
    )
    t.define(ir.Load(target, storage, _indices(t, view), t.span))
    return target


def _item(t: Context, source: ListValue, index: Value) -> Value:
    """A stray index, which a check has failed or `checks=False` allows, reads any value."""
    lists.note_read(t, source)
    if not len(source):
        return False
    if is_constant(index):
        index = min(max(index, 0), len(source) - 1)
    if source.storage:
        return lists.load(t, source, index)
    return source.items[index] if is_constant(index) else lists.pick(t, source.items, index)


def flat_index(t: Context, view: View) -> Value:
    """Where a view of a list begins."""
    flat = 0
    for index, stride in zip(view.origin, view.strides, strict=True):
        flat = add(t, flat, scale(t, index, stride))
    return known(flat)


def _indices(t: Context, view: View) -> tuple[ir.Value, ...]:
    if isinstance(view.storage, ir.Buffer):
        return tuple(t.index(index) for index in view.origin)
    return (t.index(flat_index(t, view)),)


def require_writable(t: Context, view: View) -> None:
    if view.read_only and not t.dialect.writes_arrays:
        t.fail(
            "a kernel cannot write to an array from outside itself, or to one that may be a view of another",
            "change a .copy() of it, or return the value: each thread's result becomes part of the output.",
        )
    if view.read_only:
        t.fail(f"'{view.name}' is a constant array, and cannot be changed", "pass it as an argument instead.")
    if isinstance(view.storage, ir.Buffer) and not t.dialect.writes_arrays:
        t.fail(
            f"a kernel cannot write to its input '{view.name}'",
            "return the value: each thread's result becomes one element of the output.",
        )


def address(t: Context, view: View, index: Value) -> tuple[ir.Buffer | ir.LocalList, tuple[ir.Value, ...]]:
    """Where the element `view[index]` is stored."""
    view = narrow(t, view, index)
    if view.axes:
        t.fail(
            f"this names {describe(view)} within '{view.name}', not one element",
            "give an index for every axis, and loop to set several elements.",
        )
    assert isinstance(view.storage, ir.Buffer | ir.LocalList)
    return view.storage, _indices(t, view)


def element(t: Context, view: View, value: Value) -> ir.Value:
    """`value` as it is stored in the array."""
    arithmetic.require_number(t, value, f"an element of '{view.name}'")
    return conversions.cast(t, value, view.dtype)


def store(t: Context, view: View, index: Value, value: Value) -> None:
    require_writable(t, view)
    field = t.dialect.field(t, view, index) if index != () else NotImplemented
    _fill(t, narrow(t, view, index) if field is NotImplemented else field, value)


def _fill(t: Context, view: View, value: Value) -> None:
    """Store a number to every element, or a tuple's items along the last axis, as numpy does."""
    if not view.axes and isinstance(view.storage, Indirect):
        t.dialect.store(t, view, value)
        return
    if not view.axes:
        assert isinstance(view.storage, ir.Buffer | ir.LocalList)
        t.emit(ir.Store(view.storage, _indices(t, view), element(t, view, value), t.span))
        return
    axis = view.axes[0]
    if isinstance(value, tuple) and len(view.axes) == 1:
        message = f"cannot assign {len(value)} items to {{0}} elements of '{view.name}'"
        t.check(compare(t, "==", axis.length, len(value)), "value", message, axis.length)
        for position, item in enumerate(value):
            _fill(t, _part(t, view, position), item)
    elif isinstance(value, tuple) or is_number(value) or (isinstance(value, View) and not value.axes):
        counter = ir.Var("", ir.INT)
        (body,) = t.nest(ir.For(counter, t.operand(0), t.index(axis.length), t.operand(1), (), t.span))
        with t.into(body):
            _fill(t, _part(t, view, counter), value)
    elif isinstance(value, View) and len(value.axes) == len(view.axes) and all(map(is_constant, view.shape)):
        _copy(t, view, value)
    else:
        t.fail(f"cannot assign {describe(value)} to several elements at once", "copy them in a loop.")


def _copy(t: Context, view: View, source: View) -> None:
    """To a view of constant shape. All is loaded before anything is stored, since they may overlap."""
    lists.require_length(t, math.prod(view.shape))
    for given, length in zip(source.shape, view.shape, strict=True):
        message = f"cannot assign an axis of {{0}} to one of {length} in '{view.name}'"
        t.check(compare(t, "==", given, length), "value", message, given)
    places = list(np.ndindex(view.shape))
    for place, item in [(place, read(t, locate(t, source, place))) for place in places]:
        _fill(t, locate(t, view, place), item)
