"""Indexing by arrays of ints."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from glkernel import _ir as ir

from . import arrays, assignment, broadcasting, lazy
from .context import Context
from .lazy import Index
from .values import LazyArray, Value, View, is_number, known


def applies(t: Context, index: Value) -> bool:
    items = index if isinstance(index, tuple) else (index,)
    return not t.dialect.writes_arrays and any(map(lazy.is_array_like, items))


def _positions(t: Context, view: View, index: Value) -> tuple[View, LazyArray, Callable[[Index], Index]]:
    """The view after the slices alone; the shape of the result; and where each of its elements lies there."""
    written = index if isinstance(index, tuple) else (index,)
    items = arrays.spell_out(t, view, index)
    chosen = [axis for axis, item in enumerate(items) if is_number(item) or lazy.is_array_like(item)]
    found = [lazy.operand(t, items[axis]) for axis in chosen]
    for array in found:
        if array.dtype == "bool":
            t.fail("a mask must be the only index", "index in two steps, as in a[mask][:, 0] or a.T[mask].")
        if ir.ELEMENTS[array.dtype].kind not in "iu":
            t.fail(f"an array of indices must hold ints, not {array.dtype}", "convert it with .astype(int).")
    found = broadcasting.broadcast(t, found)
    base = arrays.narrow(t, view, tuple(slice(None) if i in chosen else item for i, item in enumerate(items)))
    base = arrays.with_windows(t, base)
    others = [axis for axis in range(len(base.axes)) if axis not in chosen]
    # The axes of the indices take their place if they stand side by side, and otherwise come first.
    places = [place for place, item in enumerate(written) if is_number(item) or lazy.is_array_like(item)]
    first = chosen[0] if places[-1] - places[0] < len(places) else 0
    last, kept = first + len(found[0].shape), [known(base.shape[axis]) for axis in others]

    def position(index: Index) -> Index:
        place = dict(zip(others, index[:first] + index[last:], strict=True))
        for axis, array in zip(chosen, found, strict=True):
            where = f"axis {base.axes[axis].along} of '{view.name}'"
            place[axis] = known(arrays.checked_index(t, array.at(index[first:last]), base.shape[axis], where))
        return tuple(place[axis] for axis in range(len(place)))

    shape = (*kept[:first], *found[0].shape, *kept[first:])
    return base, replace(found[0], shape=shape, listed=max(array.listed for array in found)), position


def gather(t: Context, view: View, index: Value) -> Value:
    """`view[index]`, which is a new array."""
    base, result, position = _positions(t, view, index)
    source = lazy.operand(t, base)
    return lazy.publish(
        t, lazy.computed(t, result.shape, view.dtype, lambda index: source.at(position(index)), result.listed)
    )


def scatter(t: Context, view: View, index: Value, value: Value) -> None:
    """`view[index] = value`. Of several writes to one place, the last stands."""
    base, result, position = _positions(t, view, index)
    source = broadcasting.broadcast_to(t, lazy.operand(t, value, view.dtype), result.shape)
    assignment.store_each(t, base, replace(source, listed=max(source.listed, result.listed)), position)
