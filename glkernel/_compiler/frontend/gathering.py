"""numpy's advanced indexing: by arrays of ints, and by a mask in an assignment."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NoReturn

from glkernel import _ir as ir

from . import arithmetic, arrays, assignment, broadcasting, dtypes, folds, lazy
from .context import Context
from .lazy import Index
from .values import LazyArray, Value, View, is_number, is_view, known


def applies(t: Context, index: Value) -> bool:
    items = index if isinstance(index, tuple) else (index,)
    return not t.dialect.writes_arrays and any(map(lazy.is_array_like, items))


def _refuse_mask(t: Context) -> NoReturn:
    t.fail(
        "a mask selects a number of elements that is known only when the kernel runs",
        "use np.where(mask, x, y). A mask may only be assigned one number, as in v[v < 0] = 0.",
    )


def _positions(t: Context, view: View, index: Value) -> tuple[View, LazyArray, Callable[[Index], Index]]:
    """The view after the slices alone; the shape of the result; and where each of its elements lies there."""
    written = index if isinstance(index, tuple) else (index,)
    items = arrays.spell_out(t, view, index)
    chosen = [axis for axis, item in enumerate(items) if is_number(item) or lazy.is_array_like(item)]
    found = [lazy.operand(t, items[axis]) for axis in chosen]
    for array in found:
        if array.dtype == "bool":
            _refuse_mask(t)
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
    if is_view(index) and (mask := lazy.operand(t, index)).dtype == "bool":
        _assign_where(t, view, mask, value)
        return
    base, result, position = _positions(t, view, index)
    source = broadcasting.broadcast_to(t, lazy.operand(t, value, view.dtype), result.shape)

    def step(state: folds.State, index: Index) -> folds.State:
        assignment.store(t, arrays.locate(t, base, position(index)), source.at(index))
        return state

    folds.fold(t, replace(source, listed=max(source.listed, result.listed)), (), step)


def _assign_where(t: Context, view: View, mask: LazyArray, value: Value) -> None:
    if not is_number(value):
        _refuse_mask(t)
    old, number, rank = lazy.operand(t, view), dtypes.convert(t, value, view.dtype), len(mask.shape)
    problem = (
        f"a mask of shape {lazy.shown(mask.shape)} does not fit an array of shape {lazy.shown(old.shape)}"
    )
    if rank > len(old.shape):
        t.fail(problem, "give it the array's shape.")
    for pair in zip(mask.shape, old.shape, strict=False):
        lazy.same_length(t, *pair, problem)

    def at(index: Index) -> Value:
        return arithmetic.select(t, mask.at(index[:rank]), number, old.at(index))

    new = lazy.computed(t, old.shape, view.dtype, at, max(old.listed, mask.listed))
    assignment.assign(t, view, arrays.view_of(view.name, new, view.dtype, new.shape))
