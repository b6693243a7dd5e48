"""Sorting by a network, which needs no index that depends on the data, and searching what is sorted."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from glkernel._common.networks import sorting_network
from glkernel._compiler.frontend import arithmetic, arrays, broadcasting, composed, dtypes, lazy, limits
from glkernel._compiler.frontend.arithmetic import binary, both, compare, either, negate, select
from glkernel._compiler.frontend.context import Context
from glkernel._compiler.frontend.values import LazyArray, Value, View

from . import compositions, parameters, reductions, shapes
from .parameters import Handler
from .reductions import is_nan

Row = tuple[Value, ...]

#: A table of up to so many is searched by counting, with no loop.
_LONGEST_COUNTED = 16


def _network(t: Context, rows: Sequence[Row], precedes: Callable[[Row, Row], Value]) -> list[Row]:
    if len(rows) > limits.SORTED_LENGTH:
        t.exceed(
            f"this sorts {len(rows):,} elements, and the limit is {limits.SORTED_LENGTH}",
            "use Python's sorted(), which is a loop, or glkernel.ops.sort outside the kernel.",
        )
    rows = list(rows)
    for low, high in sorting_network(len(rows)):
        pairs, swap = list(zip(rows[low], rows[high], strict=True)), precedes(rows[high], rows[low])
        rows[low] = tuple(select(t, swap, y, x) for x, y in pairs)
        rows[high] = tuple(select(t, swap, x, y) for x, y in pairs)
    return rows


def _before(t: Context, a: Value, b: Value) -> Value:
    """numpy's order, in which NaN comes last."""
    return either(t, compare(t, "<", a, b), both(t, is_nan(t, b), negate(t, is_nan(t, a))))


def _sorted(t: Context, numbers: list[Value]) -> list[Value]:
    rows = _network(
        t, [(x,) for x in numbers], lambda a, b: either(t, compare(t, "<", *a, *b), is_nan(t, *b))
    )
    return [x for (x,) in rows]


def _order(t: Context, numbers: list[Value]) -> list[Value]:
    """Ties go by position, so it is stable."""

    def precedes(a: Row, b: Row) -> Value:
        is_earlier = both(t, compare(t, "<", a[1], b[1]), negate(t, _before(t, b[0], a[0])))
        return either(t, _before(t, a[0], b[0]), is_earlier)

    return [position for _, position in _network(t, [(x, i) for i, x in enumerate(numbers)], precedes)]


def _sorting(name: str, arrange: Callable[[Context, list[Value]], list[Value]]) -> Handler:
    def handler(t: Context, a: Value, axis: Value = -1, kind: Value = None) -> Value:
        array = reductions.ordered(t, a, name)
        array = lazy.with_constant_shape(t, shapes.flattened(t, array) if axis is None else array)
        lazy.require_small(t, array.shape)
        one = parameters.axis(t, axis or 0, len(array.shape))
        dtype = array.dtype if arrange is _sorted else dtypes.default(t, int)
        found = {}
        for rest in lazy.indices(array.shape[:one] + array.shape[one + 1 :]):
            places = [(*rest[:one], position, *rest[one:]) for position in range(array.shape[one])]
            for place, x in zip(places, arrange(t, list(map(array.at, places))), strict=True):
                found[place] = dtypes.convert(t, x, dtype)
        items = [found[place] for place in lazy.indices(array.shape)]
        return lazy.publish(t, lazy.of_items(t, items, array.shape, dtype))

    return handler


def _median(t: Context, a: Value, axis: Value = None, *, keepdims: Value = False) -> Value:
    array = reductions.ordered(t, a, "median")
    dtype = dtypes.result(t, np.mean, array.dtype)

    def reduce(part: LazyArray) -> Value:
        part = lazy.with_constant_shape(t, part)
        lazy.require_small(t, part.shape)
        numbers = lazy.elements(part)
        if not numbers:
            return math.nan
        rows = _network(t, [(x,) for x in numbers], lambda a, b: compare(t, "<", *a, *b))
        middle = rows[(len(rows) - 1) // 2 : len(rows) // 2 + 1]
        ends = [dtypes.convert(t, x, reductions.accumulator(dtype)) for (x,) in middle]
        median = ends[0] if len(ends) == 1 else binary(t, "*", binary(t, "+", *ends), 0.5)
        has_nan = functools.reduce(functools.partial(either, t), [is_nan(t, x) for x in numbers])
        return select(t, has_nan, math.nan, median)

    return reductions.along(t, array, axis, keepdims, dtype, reduce)


def _table(t: Context, a: Value, name: str) -> LazyArray:
    array = reductions.ordered(t, a, name)
    if len(array.shape) != 1:
        t.fail(f"np.{name}() searches an array with 1 axis, not {len(array.shape)}", "give it one row.")
    return array


def _as_view(name: str, array: LazyArray) -> View:
    return arrays.view_of(name, array, array.dtype, array.shape)


def _search(t: Context, table: LazyArray, x: Value, is_right: bool) -> Value:
    size = lazy.size_of(table.shape)
    if size is None or size > _LONGEST_COUNTED:
        return composed.use(t, compositions.bisect, _as_view("a", table), x, is_right)
    count: Value = 0
    for entry in lazy.elements(table):
        is_passed = negate(t, _before(t, x, entry)) if is_right else _before(t, entry, x)
        count = binary(t, "+", count, t.promote(is_passed, t.promotion.index))
    return count


def _for_each(t: Context, x: Value, function: Callable[[Value], Value]) -> Value:
    if lazy.is_array_like(x):
        return lazy.publish(t, *broadcasting.elementwise(t, function, [x]))
    return function(x)


def _searchsorted(t: Context, a: Value, v: Value, side: Value = "left") -> Value:
    if side not in ("left", "right"):
        t.fail("the side of np.searchsorted() must be 'left' or 'right'", "write one of those.")
    table = _table(t, a, "searchsorted")

    def search(x: Value) -> Value:
        arithmetic.require_real(t, x, "np.searchsorted()")
        x = lazy.operand(t, x).at(())  # It is never weak.
        return dtypes.convert(t, _search(t, table, x, side == "right"), dtypes.default(t, int))

    return _for_each(t, v, search)


def _interp(t: Context, x: Value, xp: Value, fp: Value, left: Value = None, right: Value = None) -> Value:
    given = [reductions.ordered(t, one, "interp").dtype for one in (x, xp, fp)]
    dtype = dtypes.result(t, lambda *ones: np.interp(*[one[0] for one in ones]), *given)
    points, values = (lazy.converted(t, _table(t, one, "interp"), dtype) for one in (xp, fp))
    length = lazy.same_length(t, points.shape[0], values.shape[0], "np.interp() needs a value for each point")
    t.check(compare(t, ">", length, 0), "value", "np.interp() needs at least one point")
    points.shape = values.shape = (length,)
    ends = [
        values.at((place,)) if end is None else dtypes.convert(t, end, dtype)
        for end, place in ((left, 0), (right, binary(t, "-", length, 1)))
    ]

    def interpolate(x: Value) -> Value:
        x = dtypes.convert(t, x, dtype)
        tables = _as_view("xp", points), _as_view("fp", values)
        found = composed.use(t, compositions.interpolate, x, _search(t, points, x, True), *tables, *ends)
        return dtypes.convert(t, found, dtype)

    return _for_each(t, x, interpolate)


HANDLERS: dict[Any, Handler] = {
    np.argsort: _sorting("argsort", _order),
    np.interp: _interp,
    np.median: _median,
    np.searchsorted: _searchsorted,
    np.sort: _sorting("sort", _sorted),
}
