"""Products of vectors and matrices, norms, and small linear systems."""

from __future__ import annotations

import functools
import math
from dataclasses import replace
from typing import Any

import numpy as np

from glkernel import _ir as ir
from glkernel._compiler.frontend import broadcasting, builtins, dtypes, lazy, lengths, ufuncs
from glkernel._compiler.frontend.arithmetic import binary, compare, select
from glkernel._compiler.frontend.context import Context
from glkernel._compiler.frontend.lazy import Index
from glkernel._compiler.frontend.values import Foreign, LazyArray, Value, is_constant, known

from . import parameters, reductions
from .parameters import Handler
from .reductions import multiply, squared_modulus

_LARGEST_SYSTEM = 4


def _factors(t: Context, a: Value, b: Value) -> list[LazyArray]:
    dtype = dtypes.result(t, np.multiply, lazy.dtype_of(t, a), lazy.dtype_of(t, b))
    return [lazy.operand(t, one, dtype) for one in (a, b)]


def _batches(t: Context, arrays: list[LazyArray], ranks: list[int]) -> list[LazyArray]:
    """Broadcast all but the last few axes of each. An element of the result is the index of those."""
    return broadcasting.broadcast(
        t,
        [
            replace(array, shape=array.shape[: len(array.shape) - rank], at=lambda index: index)
            for array, rank in zip(arrays, ranks, strict=True)
        ],
    )


def _matmul(t: Context, x1: Value, x2: Value) -> Value:
    a, b = _factors(t, x1, x2)
    if not (a.shape and b.shape):
        t.fail("a matrix product needs two arrays, not a number", "multiply by a number with '*'.")
    rows, columns = a.shape[-2:-1], b.shape[1:][-1:]
    problem = f"the shapes {lazy.shown(a.shape)} and {lazy.shown(b.shape)} do not fit a matrix product"
    length = lazy.same_length(t, a.shape[-1], b.shape[-1 - len(columns)], problem)
    first, second = _batches(t, [a, b], [1 + len(rows), 1 + len(columns)])
    rank, listed = len(first.shape), max(a.listed, b.listed)

    def at(index: Index) -> Value:
        batch, row, column = index[:rank], index[rank : rank + len(rows)], index[rank + len(rows) :]

        def product(k: Index) -> Value:
            return multiply(t, a.at((*first.at(batch), *row, *k)), b.at((*second.at(batch), *k, *column)))

        return reductions.total(t, lazy.computed(t, (length,), a.dtype, product, listed))

    for array, uses in ((a, columns), (b, rows)):
        if uses:
            lazy.note_reuse(t, array)
    result = lazy.computed(t, (*first.shape, *rows, *columns), a.dtype, at, listed)
    return lazy.publish(t, replace(result, reduces=True))


def _dot(t: Context, a: Value, b: Value) -> Value:
    first, second = (lazy.operand(t, one) for one in (a, b))
    if not (first.shape and second.shape):
        sides = [one if array.shape else array.at(()) for one, array in ((a, first), (b, second))]
        return t.invoke(Foreign(np.multiply), sides, {})
    if len(first.shape) > 1 and len(second.shape) > 2:
        t.fail(
            "np.dot() takes a second array with up to 2 axes", "use '@', which multiplies stacks of matrices."
        )
    return _matmul(t, a, b)


def _cross(t: Context, a: Value, b: Value) -> Value:
    first, second = _factors(t, a, b)
    for array in (first, second):
        if not array.shape or lengths.constant(t, array.shape[-1]) != 3:
            t.fail(
                f"np.cross() needs vectors of 3 elements, not shape {lazy.shown(array.shape)}",
                "for two dimensions, write a[0] * b[1] - a[1] * b[0].",
            )
    u, v = broadcasting.broadcast(t, [replace(one, shape=(*one.shape[:-1], 3)) for one in (first, second)])

    def at(index: Index) -> Value:
        i, j = ((*index[:-1], binary(t, "%", binary(t, "+", index[-1], step), 3)) for step in (1, 2))
        return binary(t, "-", binary(t, "*", u.at(i), v.at(j)), binary(t, "*", u.at(j), v.at(i)))

    return lazy.publish(t, lazy.computed(t, u.shape, u.dtype, at, max(u.listed, v.listed, 3)))


def _norm(t: Context, x: Value, ord: Value = None, axis: Value = None, keepdims: Value = False) -> Value:
    array, order = lazy.operand(t, x), known(ord)
    dtype = dtypes.result(t, np.linalg.norm, array.dtype)
    array = lazy.converted(t, array, array.dtype if array.dtype.startswith("complex") else dtype)
    rank = len(parameters.axes(t, axis, len(array.shape)))
    is_euclidean = (order is None and (axis is None or rank <= 2)) or (rank, order) in ((1, 2), (2, "fro"))
    if not (is_euclidean or (rank == 1 and is_constant(order) and (order > 0))):
        t.fail(
            "np.linalg.norm() has the norms of vectors with a constant ord above 0, and the Frobenius norm",
            "write any other with abs(), .sum() and .max().",
        )

    def term(x: Value) -> Value:
        if is_euclidean:
            return squared_modulus(t, x)
        size = builtins.absolute(t, x)
        return size if order in (1, math.inf) else binary(t, "**", size, order)

    def reduce(part: LazyArray) -> Value:
        terms = lazy.computed(t, part.shape, dtype, lambda index: term(part.at(index)), part.listed)
        if order == math.inf:
            return reductions.combined(t, terms, ufuncs.extreme("max"), dtypes.convert(t, 0, dtype))
        found = reductions.total(t, terms)
        if is_euclidean:
            return ufuncs.on_floats("sqrt")(t, found)
        return found if order == 1 else binary(t, "**", found, 1 / order)

    return reductions.along(t, array, axis, keepdims, dtype, reduce)


def _square(t: Context, a: Value, dtype: ir.DType, name: str) -> list[list[Value]]:
    array = lazy.with_constant_shape(t, lazy.operand(t, a, dtype))
    if len(array.shape) != 2 or len(set(array.shape)) > 1 or not 0 < array.shape[0] <= _LARGEST_SYSTEM:
        t.fail(
            f"np.linalg.{name}() needs one square matrix of up to {_LARGEST_SYSTEM} x {_LARGEST_SYSTEM}, "
            f"not shape {array.shape}",
            "give each thread one small matrix.",
        )
    return [[array.at((i, j)) for j in range(array.shape[1])] for i in range(array.shape[0])]


def _det(t: Context, a: Value) -> Value:
    dtype = dtypes.result(t, np.linalg.det, lazy.dtype_of(t, a))
    rows = _square(t, a, dtype, "det")

    @functools.cache
    def minor(columns: tuple[int, ...]) -> Value:
        """Of the last rows."""
        row = rows[-len(columns)]
        if len(columns) == 1:
            return row[columns[0]]
        found: Value = None
        for place, column in enumerate(columns):
            term = binary(t, "*", row[column], minor(columns[:place] + columns[place + 1 :]))
            found = term if found is None else binary(t, "+-"[place % 2], found, term)
        return found

    return minor(tuple(range(len(rows))))


def _eliminate(t: Context, rows: list[list[Value]]) -> list[Value]:
    """Gaussian elimination with partial pivoting, of rows that end in their right sides. In C order."""
    size = len(rows)
    for k in range(size):
        for i in range(k + 1, size):
            swap = compare(t, ">", builtins.absolute(t, rows[i][k]), builtins.absolute(t, rows[k][k]))
            pairs = list(zip(rows[k][k:], rows[i][k:], strict=True))
            rows[k][k:] = [select(t, swap, y, x) for x, y in pairs]
            rows[i][k:] = [select(t, swap, x, y) for x, y in pairs]
        t.check(compare(t, "!=", rows[k][k], 0), "value", "the matrix is singular")
        for row in rows[k + 1 :]:
            factor = binary(t, "/", row[k], rows[k][k])
            pairs = list(zip(row[k + 1 :], rows[k][k + 1 :], strict=True))
            row[k + 1 :] = [binary(t, "-", x, binary(t, "*", factor, y)) for x, y in pairs]
    for k in reversed(range(size)):
        for column in range(size, len(rows[k])):
            x = rows[k][column]
            for j in range(k + 1, size):
                x = binary(t, "-", x, binary(t, "*", rows[k][j], rows[j][column]))
            rows[k][column] = binary(t, "/", x, rows[k][k])
    return [x for row in rows for x in row[size:]]


def _inv(t: Context, a: Value) -> Value:
    dtype = dtypes.result(t, np.linalg.inv, lazy.dtype_of(t, a))
    rows = _square(t, a, dtype, "inv")
    for i, row in enumerate(rows):
        row += [dtypes.convert(t, int(i == j), dtype) for j in range(len(rows))]
    return lazy.publish(t, lazy.of_items(t, _eliminate(t, rows), (len(rows),) * 2, dtype))


def _solve(t: Context, a: Value, b: Value) -> Value:
    dtype = dtypes.result(t, np.linalg.solve, lazy.dtype_of(t, a), lazy.dtype_of(t, b))
    rows, sides = _square(t, a, dtype, "solve"), lazy.with_constant_shape(t, lazy.operand(t, b, dtype))
    if len(sides.shape) not in (1, 2) or sides.shape[0] != len(rows):
        t.fail(
            f"a system of {len(rows)} equations cannot have a right side of shape {sides.shape}",
            f"give a vector of {len(rows)}, or a matrix of {len(rows)} rows.",
        )
    lazy.require_small(t, sides.shape)
    for i, row in enumerate(rows):
        row += [sides.at((i, *column)) for column in lazy.indices(sides.shape[1:])]
    return lazy.publish(t, lazy.of_items(t, _eliminate(t, rows), sides.shape, dtype))


HANDLERS: dict[Any, Handler] = {
    np.cross: _cross,
    np.dot: _dot,
    np.linalg.det: _det,
    np.linalg.inv: _inv,
    np.linalg.norm: _norm,
    np.linalg.solve: _solve,
    np.matmul: _matmul,
}
