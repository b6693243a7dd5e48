"""Indexing by an array of bools.

What a mask selects is a lazy array, whose length is a count. A fold along that length goes through the mask
instead, and knows where each element lies. Anything else has to search for it.
"""

from __future__ import annotations

from dataclasses import replace

from . import arithmetic, arrays, assignment, broadcasting, folds, lazy
from .arithmetic import both, compare, select
from .context import Context
from .folds import State
from .lazy import Index
from .values import LazyArray, ListValue, Value, View, is_number, is_view


def is_mask(t: Context, index: Value) -> bool:
    is_array = is_view(index) or isinstance(index, ListValue)
    return is_array and not t.dialect.writes_arrays and lazy.dtype_of(t, index) == "bool"


def _contents(index: Value) -> object:
    """Equal for as long as the array stays as it is."""
    storage = getattr(index, "storage", None)
    if isinstance(storage, ListValue):
        return tuple(storage.items) if storage.storage is None else object()
    return storage.at if isinstance(storage, LazyArray) else storage if isinstance(index, View) else object()


def _count(t: Context, view: View, index: Value) -> Value:
    """How many elements it selects. One mask has one count, so that in `a[m] * b[m]` neither is searched."""
    key = "mask", index, _contents(index), t.region
    if key not in t.cache:
        mask = lazy.operand(t, index)

        def step(state: State, place: Index) -> State:
            return (t.op("add", *state, t.promote(mask.at(place), t.promotion.index)),)

        t.cache[key] = t.op("copy", *folds.fold(t, mask, (t.promote(0, t.promotion.index),), step))
        t.masks[t.cache[key]] = mask
    shape = t.masks[t.cache[key]].shape
    problem = f"a mask of shape {lazy.shown(shape)} does not fit an array of shape {lazy.shown(view.shape)}"
    if len(shape) > len(view.axes):
        t.fail(problem, "give it the shape of the array's first axes.")
    for pair in zip(shape, view.shape, strict=False):
        lazy.same_length(t, *pair, problem)
    return t.cache[key]


def _place(t: Context, mask: LazyArray, number: Value) -> Index:
    """Where the mask is true for this time, counted from 0."""
    visited, place = t.selected.get(number, (None, ()))
    if visited is mask:
        return place

    def step(state: State, place: Index) -> State:
        (seen, *found), is_set = state, mask.at(place)
        is_it = both(t, is_set, compare(t, "==", seen, number))
        found = [
            t.promote(select(t, is_it, *pair), t.promotion.index) for pair in zip(place, found, strict=True)
        ]
        return t.op("add", seen, t.promote(is_set, t.promotion.index)), *found

    return folds.fold(t, mask, (t.promote(0, t.promotion.index),) * (1 + len(mask.shape)), step)[1:]


def gather(t: Context, view: View, index: Value) -> Value:
    """`view[mask]`."""
    count, source = _count(t, view, index), lazy.operand(t, view)
    mask = t.masks[count]

    def at(index: Index) -> Value:
        return source.at((*_place(t, mask, index[0]), *index[1:]))

    shape = count, *source.shape[len(mask.shape) :]
    return lazy.publish(t, lazy.computed(t, shape, view.dtype, at, source.listed))


def scatter(t: Context, view: View, index: Value, value: Value) -> None:
    """`view[mask] = value`."""
    count = _count(t, view, index)
    mask = t.masks[count]
    rank = len(mask.shape)
    if is_number(value):  # A lazy array can stay lazy.
        old, number = lazy.operand(t, view), lazy.operand(t, value, view.dtype).at(())

        def at(place: Index) -> Value:
            return arithmetic.select(t, mask.at(place[:rank]), number, old.at(place))

        new = lazy.computed(t, old.shape, view.dtype, at, max(old.listed, mask.listed))
        assignment.assign(t, view, arrays.view_of(view.name, new, view.dtype, new.shape))
        return
    source = broadcasting.broadcast_to(t, lazy.operand(t, value, view.dtype), (count, *view.shape[rank:]))
    assignment.store_each(
        t,
        view,
        replace(source, shape=(count, *source.shape[1:])),
        lambda index: (*_place(t, mask, index[0]), *index[1:]),
    )
