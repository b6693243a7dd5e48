"""Writing to the arrays that a kernel has made."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from glkernel import _ir as ir

from . import arrays, broadcasting, dtypes, folds, lazy, lists
from .arithmetic import require_number
from .context import Context
from .lazy import Index
from .values import LazyArray, ListValue, Value, View, is_constant, known

#: An operator's result may be stored in place in an array of its own kind or a later one.
_ORDER = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 3}


def assign(t: Context, target: View, value: Value) -> None:
    """`target[...] = value`, for a view that may be written to. It may have no axes left."""
    if not target.axes:
        require_number(t, value, f"an element of '{target.name}'")
        store(t, target, value)
        return
    source = lazy.operand(t, value, target.dtype)
    source = broadcasting.broadcast_to(t, source, tuple(map(known, target.shape)))
    storage = target.storage
    if isinstance(storage, LazyArray) and storage.region == t.region and _is_whole(target, storage):
        storage.at, storage.listed, storage.reduces = source.at, source.listed, source.reduces
        return
    store_each(t, target, replace(source, listed=len(_list(t, target))), lambda index: index)


def store_each(t: Context, target: View, source: LazyArray, place: Callable[[Index], Index]) -> None:
    """`target[place(index)] = source[index]` for every index."""

    def step(state: folds.State, index: Index) -> folds.State:
        store(t, arrays.locate(t, target, place(index)), source.at(index))
        return state

    folds.fold(t, source, (), step)


def _is_whole(view: View, storage: LazyArray) -> bool:
    axes = [(axis.along, axis.length, axis.step) for axis in view.axes]
    return not any(view.origin) and axes == [(along, n, 1) for along, n in enumerate(storage.shape)]


def _list(t: Context, view: View) -> ListValue:
    if isinstance(view.storage, LazyArray):
        lazy.materialise(t, view.storage)
    assert isinstance(view.storage, ListValue)
    return view.storage


def store(t: Context, element: View, number: Value) -> None:
    """A stray index, which a check has failed, writes to any place."""
    storage, index = _list(t, element), arrays.flat_index(t, element)
    if len(storage):
        index = min(max(index, 0), len(storage) - 1) if is_constant(index) else index
        lists.store(t, storage, index, dtypes.convert(t, number, element.dtype))


def update(t: Context, symbol: str, target: Value, result: Callable[[], Value]) -> None:
    """`target op= other`, given a function for `target op other`."""
    if not isinstance(target, View) or isinstance(target.storage, ir.Buffer) or target.read_only:
        t.fail(
            f"'{symbol}=' changes an array in place, and this one may be an input or a view of another",
            f"take a copy first with .copy(), or write x = x {symbol} y.",
        )
    value = result()
    if not isinstance(value, View) or len(value.axes) != len(target.axes):
        t.fail(f"the result of '{symbol}=' has other axes than its target", f"write x = x {symbol} y.")
    if _ORDER[ir.ELEMENTS[value.dtype].kind] > _ORDER[ir.ELEMENTS[target.dtype].kind]:
        t.fail(
            f"'{symbol}=' cannot store its {value.dtype} result in an array of {target.dtype}",
            f"make the array of {value.dtype} from the start, or write x = x {symbol} y.",
        )
    assign(t, target, value)
