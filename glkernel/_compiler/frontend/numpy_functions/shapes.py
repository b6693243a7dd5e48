"""The functions that rearrange and join arrays."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from glkernel._compiler.frontend import (
    arithmetic,
    broadcasting,
    conversions,
    dtypes,
    iteration,
    lazy,
    lengths,
)
from glkernel._compiler.frontend.arithmetic import add, binary, compare, scale
from glkernel._compiler.frontend.context import Context
from glkernel._compiler.frontend.lazy import Index
from glkernel._compiler.frontend.values import Axis, Foreign, LazyArray, RangeValue, Value, View, is_constant

from . import parameters
from .parameters import Handler


def _with_axes(t: Context, a: Value, arrange: Callable[[Sequence[Axis]], Sequence[Axis]]) -> Value:
    """A view of `a` with other axes."""
    view = a if isinstance(a, View) else lazy.publish_view(t, a, lazy.operand(t, a))
    if not isinstance(view, View):
        t.fail("this needs an array, not a number", "make one, as in np.array([x]).")
    return replace(view, axes=tuple(arrange(view.axes)))


def _transpose(t: Context, a: Value, axes: Value = None) -> Value:
    def arrange(own: Sequence[Axis]) -> Sequence[Axis]:
        order = parameters.axes(t, axes, len(own))
        if len(order) != len(own):
            t.fail(
                f"an array with {len(own)} axes cannot be transposed by {len(order)}", "name each axis once."
            )
        return own[::-1] if axes is None else [own[axis] for axis in order]

    return _with_axes(t, a, arrange)


def _swapaxes(t: Context, a: Value, axis1: Value, axis2: Value) -> Value:
    def arrange(own: Sequence[Axis]) -> Sequence[Axis]:
        first, second = (parameters.axis(t, axis, len(own)) for axis in (axis1, axis2))
        return [own[{first: second, second: first}.get(axis, axis)] for axis in range(len(own))]

    return _with_axes(t, a, arrange)


def _expand_dims(t: Context, a: Value, axis: Value) -> Value:
    def arrange(own: Sequence[Axis]) -> Sequence[Axis]:
        place = parameters.axis(t, axis, len(own) + 1)
        return [*own[:place], Axis(0, 1, 0), *own[place:]]

    return _with_axes(t, a, arrange)


def _open_mesh(t: Context, *args: Value) -> Value:
    """`np.ix_`."""

    def arrange(place: int, own: Sequence[Axis]) -> Sequence[Axis]:
        if len(own) != 1 or lazy.dtype_of(t, args[place]) == "bool":
            t.fail("np.ix_() takes sequences of ints", "give it one for each axis.")
        return [own[0] if axis == place else Axis(0, 1, 0) for axis in range(len(args))]

    return tuple(_with_axes(t, one, functools.partial(arrange, place)) for place, one in enumerate(args))


def _ndindex(t: Context, *shape: Value) -> Value:
    extents = parameters.several(t, shape[0]) if len(shape) == 1 else shape
    return t.invoke(
        Foreign(itertools.product), [RangeValue(0, n, 1) for n in parameters.shape(t, tuple(extents))], {}
    )


def _squeeze(t: Context, a: Value, axis: Value = None) -> Value:
    array = lazy.with_constant_shape(t, lazy.operand(t, a))
    named = parameters.axes(t, axis, len(array.shape))
    if axis is not None and any(array.shape[one] != 1 for one in named):
        t.fail(f"cannot squeeze axis {axis} of shape {array.shape}", "name axes that have one element.")
    kept = [length for one, length in enumerate(array.shape) if length != 1 or one not in named]
    return lazy.publish_view(t, a, reshaped(t, array, kept))


def flat_index(t: Context, index: Index, shape: Sequence[Value]) -> Value:
    flat: Value = 0
    for position, length in zip(index, shape, strict=True):
        flat = position if flat == 0 else add(t, scale(t, flat, length), position)
    return flat


def reshaped(t: Context, array: LazyArray, shape: Sequence[int]) -> LazyArray:
    """Both shapes are constant."""

    def at(index: Index) -> Value:
        flat, own = flat_index(t, index, shape), list[Value]()
        for length in array.shape[:0:-1]:
            own.insert(0, binary(t, "%", flat, max(length, 1)))
            flat = binary(t, "//", flat, max(length, 1))
        return array.at((flat, *own)[: len(array.shape)])

    return lazy.computed(t, shape, array.dtype, at, array.listed)


def flattened(t: Context, array: LazyArray) -> LazyArray:
    if len(array.shape) == 1:
        return array
    array = lazy.with_constant_shape(t, array)
    return reshaped(t, array, [math.prod(array.shape)])


def _reshape(t: Context, a: Value, shape: Value) -> Value:
    array = lazy.with_constant_shape(t, lazy.operand(t, a))
    wanted = [arithmetic.static_int(t, length, "a shape") for length in parameters.several(t, shape)]
    size, others = math.prod(array.shape), math.prod(length for length in wanted if length != -1)
    new = [size // others if length == -1 and others else length for length in wanted]
    if wanted.count(-1) > 1 or min(new, default=0) < 0 or math.prod(new) != size:
        t.fail(
            f"cannot reshape an array of shape {array.shape} into {tuple(wanted)}",
            f"give a shape of {size} elements.",
        )
    return lazy.publish_view(t, a, reshaped(t, array, new))


def part(function: Any, t: Context, val: Value) -> Value:
    """`np.real` or `np.imag`."""
    (array,) = broadcasting.elementwise(t, lambda z: conversions.part(t, z, function.__name__), [val])
    own = lazy.dtype_of(t, val)
    return lazy.publish_view(t, val, array if own.startswith("complex") else lazy.converted(t, array, own))


def _diagonal(t: Context, a: Value) -> Value:
    array = lazy.operand(t, a)
    if len(array.shape) != 2:
        t.fail(
            f"a diagonal needs an array with 2 axes, not {len(array.shape)}", "index the other axes first."
        )
    length = array.shape[0] if len(set(array.shape)) == 1 else arithmetic.extreme(t, "min", *array.shape)
    return lazy.publish_view(t, a, replace(array, shape=(length,), at=lambda index: array.at(index * 2)))


def _diag(t: Context, v: Value) -> Value:
    array = lazy.operand(t, v)
    if len(array.shape) != 1:
        return _diagonal(t, v)

    def at(index: Index) -> Value:
        zero = dtypes.convert(t, 0, array.dtype)
        return arithmetic.select(t, compare(t, "==", *index), array.at(index[:1]), zero)

    return lazy.publish(t, lazy.computed(t, array.shape * 2, array.dtype, at, array.listed))


def _flip(t: Context, m: Value, axis: Value = None) -> Value:
    array = lazy.operand(t, m)
    named = parameters.axes(t, axis, len(array.shape))

    def at(index: Index) -> Value:
        ends = enumerate(zip(index, array.shape, strict=True))
        return array.at(
            tuple(binary(t, "-", binary(t, "-", n, 1), i) if one in named else i for one, (i, n) in ends)
        )

    return lazy.publish_view(t, m, replace(array, at=at))


def _roll(t: Context, a: Value, shift: Value, axis: Value = None) -> Value:
    arithmetic.require_int(t, shift, "np.roll()")
    whole = lazy.operand(t, a)
    whole = lazy.with_constant_shape(t, whole) if axis is None and len(whole.shape) != 1 else whole
    array = flattened(t, whole) if axis is None else whole
    along = parameters.axis(t, axis or 0, len(array.shape))
    length, shift = arithmetic.extreme(t, "max", array.shape[along], 1), conversions.to_int(t, shift)

    def at(index: Index) -> Value:
        moved = binary(t, "%", binary(t, "-", index[along], shift), length)
        return array.at((*index[:along], moved, *index[along + 1 :]))

    rolled = lazy.computed(t, array.shape, array.dtype, at, array.listed)
    return lazy.publish(t, rolled if array is whole else reshaped(t, rolled, whole.shape))


def _parts(t: Context, arrays: Value) -> list[LazyArray]:
    """In the dtype that holds them all."""
    items = iteration.items(t, arrays, "join")
    if not items:
        t.fail("there are no arrays to join", "give at least one.")
    dtype = dtypes.common(t, *(lazy.dtype_of(t, item) for item in items))
    return [lazy.operand(t, item, dtype) for item in items]


def _stack(t: Context, arrays: Value, axis: Value = 0) -> Value:
    parts = _parts(t, arrays)
    array = lazy.stacked(t, parts, parts[0].dtype)
    place, (count, *rest) = parameters.axis(t, axis, len(array.shape)), array.shape

    def at(index: Index) -> Value:
        return array.at((index[place], *index[:place], *index[place + 1 :]))

    return lazy.publish(t, replace(array, shape=(*rest[:place], count, *rest[place:]), at=at))


def _concatenate(t: Context, arrays: Value, axis: Value = 0) -> Value:
    parts = [flattened(t, part) if axis is None else part for part in _parts(t, arrays)]
    along = parameters.axis(t, axis or 0, len(parts[0].shape))
    problem = f"cannot concatenate arrays of shapes {' '.join(lazy.shown(part.shape) for part in parts)}"
    shape = list(parts[0].shape)
    for part in parts:
        if len(part.shape) != len(shape):
            t.fail(problem, "give them the same number of axes, or use np.hstack() for numbers.")
        for one, length in enumerate(part.shape):
            shape[one] = shape[one] if one == along else lazy.same_length(t, shape[one], length, problem)
    ends = list(itertools.accumulate(lengths.constant(t, part.shape[along]) for part in parts))
    shape[along] = ends[-1]

    def at(index: Index) -> Value:
        found, position = None, index[along]
        for part, start, end in zip(parts, [0, *ends], ends, strict=False):
            if start < end and not (is_constant(position) and not start <= position < end):
                own = arithmetic.extreme(t, "max", binary(t, "-", position, start), 0)
                own = arithmetic.extreme(t, "min", own, end - start - 1)
                value = part.at((*index[:along], own, *index[along + 1 :]))
                inside = compare(t, ">=", position, start)
                found = value if found is None else arithmetic.select(t, inside, value, found)
        return 0 if found is None else found

    return lazy.publish(t, lazy.computed(t, shape, parts[0].dtype, at, sum(part.listed for part in parts)))


HANDLERS: dict[Any, Handler] = {
    np.concatenate: _concatenate,
    np.diag: _diag,
    np.diagonal: _diagonal,
    np.expand_dims: _expand_dims,
    np.flip: _flip,
    np.ix_: _open_mesh,
    np.ndindex: _ndindex,
    np.ndim: lambda t, a: len(lazy.operand(t, a).shape),
    np.ravel: lambda t, a: lazy.publish_view(t, a, flattened(t, lazy.operand(t, a))),
    np.reshape: _reshape,
    np.roll: _roll,
    np.shape: lambda t, a: lazy.operand(t, a).shape,
    np.squeeze: _squeeze,
    np.stack: _stack,
    np.swapaxes: _swapaxes,
    np.transpose: _transpose,
}
