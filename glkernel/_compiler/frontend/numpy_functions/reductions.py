"""Sums, extremes and statistics, of a whole array or along some axes. Elements are taken in C order."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from glkernel import _ir as ir
from glkernel._compiler.frontend import arithmetic, conversions, dtypes, folds, lazy, ufuncs
from glkernel._compiler.frontend.arithmetic import binary, both, compare, either, negate, select
from glkernel._compiler.frontend.context import Context
from glkernel._compiler.frontend.folds import State
from glkernel._compiler.frontend.lazy import Index
from glkernel._compiler.frontend.values import LazyArray, Value, is_complex, is_constant, type_of

from . import parameters, shapes
from .parameters import Handler

add, multiply = ufuncs.keeping_bools("+", "|"), ufuncs.keeping_bools("*", "&")


def along(
    t: Context,
    array: LazyArray,
    axis: Value,
    keepdims: Value,
    dtype: ir.DType,
    reduce: Callable[[LazyArray], Value],
) -> Value:
    """`reduce` of each part of the array that runs along these axes."""
    rank, keeps = len(array.shape), parameters.flag(t, keepdims, "keepdims")
    gone = sorted(parameters.axes(t, axis, rank))
    kept = [one for one in range(rank) if keeps or one not in gone]

    def at(outer: Index) -> Value:
        def element(inner: Index) -> Value:
            place = dict(zip(kept, outer, strict=True)) | dict(zip(gone, inner, strict=True))
            return array.at(tuple(place[one] for one in range(rank)))

        return reduce(replace(array, shape=tuple(array.shape[one] for one in gone), at=element))

    shape = [1 if one in gone else array.shape[one] for one in kept]
    result = replace(lazy.computed(t, shape, dtype, at, array.listed), reduces=True)
    if keeps and shape and len(gone) == rank:
        number = result.at((0,) * rank)
        result = replace(result, at=lambda _: number)
    return lazy.publish(t, result)


def accumulator(dtype: ir.DType) -> ir.DType:
    """numpy sums float16 in float32."""
    return "float32" if dtype == "float16" else dtype


def combined(t: Context, array: LazyArray, combine: Handler, start: Value) -> Value:
    """Where the first step is written out, it skips `start`, which must change nothing."""
    start = t.note(t.op("copy", start), t.kind(start))

    def step(state: State, index: Index) -> State:
        element = array.at(index)
        return (
            element if state[0] is start else dtypes.convert(t, combine(t, *state, element), array.dtype),
        )

    t.spare.add(start)
    return folds.fold(t, array, (start,), step)[0]


def total(t: Context, array: LazyArray) -> Value:
    array = lazy.converted(t, array, accumulator(array.dtype))
    return combined(t, array, add, dtypes.convert(t, 0, array.dtype))


def _product(t: Context, array: LazyArray) -> Value:
    array = lazy.converted(t, array, accumulator(array.dtype))
    return combined(t, array, multiply, dtypes.convert(t, 1, array.dtype))


def _in_own_dtype(t: Context, function: Any, a: Value, dtype: Value) -> LazyArray:
    array = lazy.operand(t, a)
    return lazy.converted(t, array, parameters.dtype(t, dtype) or dtypes.result(t, function, array.dtype))


def _arithmetic(function: Any, reduce: Callable[[Context, LazyArray], Value]) -> Handler:
    def handler(
        t: Context, a: Value, axis: Value = None, dtype: Value = None, *, keepdims: Value = False
    ) -> Value:
        array = _in_own_dtype(t, function, a, dtype)
        return along(t, array, axis, keepdims, array.dtype, functools.partial(reduce, t))

    return handler


def _size(t: Context, array: LazyArray) -> Value:
    return conversions.to_int(t, functools.reduce(functools.partial(arithmetic.scale, t), array.shape, 1))


def _mean(t: Context, array: LazyArray) -> Value:
    return binary(t, "/", total(t, array), _size(t, array))


def _var(
    t: Context, a: Value, axis: Value = None, dtype: Value = None, *, ddof: Value = 0, keepdims: Value = False
) -> Value:
    array = _in_own_dtype(t, np.mean, a, dtype)
    arithmetic.require_real(t, ddof, "ddof")
    if ir.ELEMENTS[array.dtype].kind not in "fc":
        t.fail(f"a variance cannot be worked out in {array.dtype}", "name a float dtype, or none.")
    real = ir.ELEMENTS[array.dtype].exact.part.dtype

    def reduce(part: LazyArray) -> Value:
        mean = _mean(t, part)

        def at(index: Index) -> Value:
            return squared_modulus(t, binary(t, "-", part.at(index), mean))

        squares = lazy.computed(t, part.shape, accumulator(real), at, part.listed)
        freedom = arithmetic.extreme(t, "max", binary(t, "-", _size(t, part), ddof), 0)
        return binary(t, "/", total(t, squares), freedom)

    return along(t, array, axis, keepdims, real, reduce)


def squared_modulus(t: Context, x: Value) -> Value:
    parts = [conversions.part(t, x, which) for which in ("real", "imag")] if is_complex(x) else [x]
    return functools.reduce(functools.partial(add, t), [multiply(t, part, part) for part in parts])


def _truth(combine: Handler, start: bool) -> Handler:
    def handler(t: Context, a: Value, axis: Value = None, *, keepdims: Value = False) -> Value:
        def reduce(part: LazyArray) -> Value:
            return combined(t, part, combine, dtypes.convert(t, start, "bool"))

        return along(t, lazy.operand(t, a, "bool"), axis, keepdims, "bool", reduce)

    return handler


def ordered(t: Context, a: Value, name: str) -> LazyArray:
    array = lazy.operand(t, a)
    if array.dtype.startswith("complex"):
        t.fail(f"np.{name}() needs real numbers, not complex ones", "take .real, .imag or abs().")
    return array


def _first(t: Context, array: LazyArray, name: str) -> Value:
    for length in array.shape:
        t.check(compare(t, ">", length, 0), "value", f"np.{name}() of an array with no elements")
    return array.at((0,) * len(array.shape))


def _extreme(name: str, pairwise: np.ufunc) -> Handler:
    def handler(t: Context, a: Value, axis: Value = None, *, keepdims: Value = False) -> Value:
        def reduce(part: LazyArray) -> Value:
            return combined(t, part, ufuncs.named(pairwise), _first(t, part, name))

        array = ordered(t, a, name)
        return along(t, array, axis, keepdims, array.dtype, reduce)

    return handler


def is_nan(t: Context, x: Value) -> Value:
    return type_of(x).kind == "f" and ufuncs.on_floats("isnan")(t, x)


def _position_of_extreme(name: str, symbol: str) -> Handler:
    """The first NaN counts as the extreme."""

    def handler(t: Context, a: Value, axis: Value = None, *, keepdims: Value = False) -> Value:
        def reduce(part: LazyArray) -> Value:
            def step(state: State, index: Index) -> State:
                if all(is_constant(i) and i == 0 for i in index):
                    return state
                (best, place), x = state, part.at(index)
                wins = either(
                    t, compare(t, symbol, x, best), both(t, is_nan(t, x), negate(t, is_nan(t, best)))
                )
                here = t.index(shapes.flat_index(t, index, part.shape))
                return select(t, wins, x, best), t.promote(select(t, wins, here, place), t.promotion.index)

            return folds.fold(t, part, (_first(t, part, name), t.promote(0, t.promotion.index)), step)[1]

        if axis is not None:
            arithmetic.require_int(t, axis, "an axis")
        return along(t, ordered(t, a, name), axis, keepdims, dtypes.default(t, int), reduce)

    return handler


def _cumulative(function: Any, combine: Handler) -> Handler:
    def handler(t: Context, a: Value, axis: Value = None, dtype: Value = None) -> Value:
        array = _in_own_dtype(t, function, a, dtype)
        array = lazy.with_constant_shape(t, shapes.flattened(t, array) if axis is None else array)
        lazy.require_small(t, array.shape)
        one, found = parameters.axis(t, axis or 0, len(array.shape)), dict[Index, Value]()
        for index in lazy.indices(array.shape):
            before, x = found.get((*index[:one], index[one] - 1, *index[one + 1 :])), array.at(index)
            found[index] = x if before is None else dtypes.convert(t, combine(t, before, x), array.dtype)
        return lazy.publish(t, lazy.of_items(t, list(found.values()), array.shape, array.dtype))

    return handler


HANDLERS: dict[Any, Handler] = {
    np.all: _truth(both, True),
    np.amax: _extreme("max", np.maximum),
    np.amin: _extreme("min", np.minimum),
    np.any: _truth(either, False),
    np.argmax: _position_of_extreme("argmax", ">"),
    np.argmin: _position_of_extreme("argmin", "<"),
    np.cumprod: _cumulative(np.cumprod, multiply),
    np.cumsum: _cumulative(np.cumsum, add),
    np.max: _extreme("max", np.maximum),
    np.mean: _arithmetic(np.mean, _mean),
    np.min: _extreme("min", np.minimum),
    np.nanmax: _extreme("nanmax", np.fmax),
    np.nanmin: _extreme("nanmin", np.fmin),
    np.prod: _arithmetic(np.prod, _product),
    np.size: lambda t, a: _size(t, lazy.operand(t, a)),
    np.sum: _arithmetic(np.sum, total),
    np.var: _var,
}
