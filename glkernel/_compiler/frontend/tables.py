"""Constant arrays. An element is a literal if its index is known, and otherwise may come from a texture."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray

from glkernel import _ir as ir
from glkernel._common.subclasses import loss
from glkernel._ir.types import EXACT_TYPES

from . import arrays, dtypes, lengths, limits, lists
from .arithmetic import add, scale
from .context import Context
from .values import LazyArray, Value, View, is_constant

#: Indexed by loop counters alone, so many elements stay literals, which cost nothing once the loops unroll.
_MOST_FOR_COUNTERS = 128


def is_readable(obj: object) -> TypeGuard[NDArray[Any]]:
    return (
        isinstance(obj, np.ndarray)
        and obj.dtype.kind in "biufc"
        and obj.ndim <= limits.AXES
        and not isinstance(obj, np.ma.MaskedArray | np.matrix)
        and not loss(obj)
    )


def captured(t: Context, obj: NDArray[Any]) -> View:
    """A numpy array from outside the kernel, in the dtype that it would have as an argument."""
    if ("captured", id(obj)) not in t.cache:
        t.captures.watch(lambda: (obj.shape, obj.dtype.str))
        is_exact = t.promotion.keeps_scalars and obj.dtype.name in ir.ELEMENTS
        dtype = EXACT_TYPES[obj.dtype.name].dtype if is_exact else dtypes.narrowed(obj.dtype)
        name = t.node.id if isinstance(t.node, ast.Name) else getattr(t.node, "attr", "table")

        def contents() -> NDArray[Any]:
            if obj.dtype.char in "gG" and t.promotion.keeps_scalars:
                t.fail(f"'{name}' is of {obj.dtype.name}, which no device has", "convert it with .astype().")
            t.captures.watch(obj.tobytes)
            return _converted(t, name, obj, dtype)

        storage = replace(_table(t, name, obj.shape, dtype, functools.cache(contents)), captured=obj)
        t.cache["captured", id(obj)] = replace(
            arrays.view_of(name, storage, dtype, obj.shape), read_only=True
        )
    view: View = t.cache["captured", id(obj)]
    return view


def constant(t: Context, values: NDArray[Any], dtype: ir.DType) -> LazyArray:
    """An array that was worked out while compiling."""
    name = t.hint or "table"
    held = _converted(t, name, values, dtype)
    return _table(t, name, held.shape, dtype, lambda: held)


def _converted(t: Context, name: str, values: NDArray[Any], dtype: ir.DType) -> NDArray[Any]:
    if values.size and values.dtype.kind in "iu" and ir.ELEMENTS[dtype].kind in "iu":
        for end in (int(values.min()), int(values.max())):
            if not ir.ELEMENTS[dtype].holds(end):
                t.fail(f"'{name}' holds {end}, which does not fit in {dtype}", 'use precision="full".')
    with np.errstate(all="ignore"):
        return np.array(values, dtype, order="C")


def _table(
    t: Context, name: str, shape: tuple[int, ...], dtype: ir.DType, contents: Callable[[], NDArray[Any]]
) -> LazyArray:
    buffer = ir.Buffer(name, dtype, len(shape), lengths=tuple(enumerate(shape)))

    def literal(number: Any) -> Value:
        kind = dtypes.kind_of(t, dtype)
        return t.note(ir.Const(number, kind.type), kind)

    def at(index: tuple[Value, ...]) -> Value:
        values = contents()
        if not values.size:
            return literal(values.dtype.type().item())
        ends = zip(index, shape, strict=True)
        options = values[tuple(min(max(i, 0), n - 1) if is_constant(i) else slice(None) for i, n in ends)]
        varying = [i for i in index if not is_constant(i)]
        if not varying:
            return literal(options.item())
        by_counters = lengths.sources(t, *varying) <= t.counters
        if options.size > (_MOST_FOR_COUNTERS if by_counters else lists.LONGEST_SELECTION):
            t.tables[buffer] = values
            element = arrays.read(t, replace(arrays.whole(buffer), origin=index, axes=()))
            return dtypes.convert(t, element, dtype)
        flat: Value = 0
        for position, length in zip(varying, options.shape, strict=True):
            flat = position if flat == 0 else add(t, scale(t, flat, length), position)
        return dtypes.convert(
            t, lists.look_up(t, [literal(x) for x in options.ravel().tolist()], flat), dtype
        )

    return LazyArray(shape, dtype, at)
