"""Running totals, and differences between neighbours: discrete integrals and derivatives."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _elementwise as ew
from . import _views as views
from ._array import lacking, ndarray, read
from ._conversion import asarray
from ._creation import full_like
from ._dtypes import INT64, floating
from ._joining import concat
from ._operands import classify, common, on_one_device
from ._reductions import cumprod, cumsum, sum
from ._shapes import atleast_1d, broadcast_to, sliced
from ._ufuncs import deliver

__all__ = ["cumulative_prod", "cumulative_sum", "diff", "gradient", "trapezoid", "unwrap"]


def _running(function: Any, x: Any, axis: int | None, dtype: Any, out: Any, initial: int | None) -> Any:
    array = atleast_1d(x)
    if axis is None and array.ndim > 1:
        raise ValueError("For arrays which have more than one dimension ``axis`` argument is required.")
    axis = views.axis_number(axis or 0, array.ndim)
    totals = function(array, axis, dtype)
    if initial is not None:
        totals = concat(
            [full_like(totals, initial, shape=views.replaced(totals.shape, axis, 1)), totals], axis
        )
    return deliver(read(totals), out, casting="unsafe")


def cumulative_sum(
    x: Any, /, *, axis: int | None = None, dtype: DTypeLike | None = None, out: Any = None,
    include_initial: bool = False,
) -> Any:  # fmt: skip
    """As `cumsum` along one axis, after a 0 if `include_initial`."""
    return _running(cumsum, x, axis, dtype, out, 0 if include_initial else None)


def cumulative_prod(
    x: Any, /, *, axis: int | None = None, dtype: DTypeLike | None = None, out: Any = None,
    include_initial: bool = False,
) -> Any:  # fmt: skip
    """As `cumprod` along one axis, after a 1 if `include_initial`."""
    return _running(cumprod, x, axis, dtype, out, 1 if include_initial else None)


def _part(array: ndarray, axis: int, start: int | None, stop: int | None) -> ndarray:
    return sliced(array, axis, slice(start, stop))


def diff(x: Any, /, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> ndarray:
    """Each element less the one before it, `n` times over, after `prepend` and `append` are joined on."""
    array = asarray(x)
    if n < 0:
        raise ValueError(f"order must be non-negative but got {n!r}")
    if n and not array.ndim:
        raise ValueError("diff requires input that is at least one dimensional")
    if n and (prepend is not None or append is not None):
        edge = views.replaced(array.shape, views.axis_number(axis, array.ndim), 1)
        parts = common(*[part for part in (prepend, x, append) if part is not None], as_arrays=True)
        array = concat([one if one.shape else broadcast_to(one, edge) for one in on_one_device(parts)], axis)
    subtract = ew.not_equal if array.dtype.kind == "b" else ew.subtract
    for _ in range(n):
        axis = views.axis_number(axis, array.ndim)
        array = subtract(_part(array, axis, 1, None), _part(array, axis, None, -1))
    return array


def _along_axis(vector: ndarray, axis: int, ndim: int) -> ndarray:
    return vector.reshape(views.replaced((1,) * ndim, axis, vector.size))


def gradient(f: Any, /, *varargs: Any, axis: int | Sequence[int] | None = None, edge_order: int = 1) -> Any:
    """The derivative along each axis: central inside, and one-sided at the ends.

    `varargs` has one spacing for all the axes, or for each its spacing or its coordinates.
    """
    array = asarray(f)
    axes = views.axis_numbers(axis, array.ndim)
    is_shared = len(varargs) < 2 and not any(getattr(classify(one)[0], "shape", ()) for one in varargs)
    spacings = (varargs or (1.0,)) * len(axes) if is_shared else varargs
    if len(spacings) != len(axes):
        raise TypeError("invalid number of arguments")
    if edge_order > 2:
        raise ValueError("'edge_order' greater than 2 not supported")
    found = [_derivative(array, *pair, edge_order) for pair in zip(axes, spacings, strict=True)]
    return found[0] if len(found) == 1 else tuple(found)


def _derivative(f: ndarray, axis: int, spacing: Any, edge_order: int) -> Any:
    if f.shape[axis] <= edge_order:
        raise ValueError(f"a gradient needs at least {edge_order + 1} elements along axis {axis}")
    dtype = floating(f.dtype)

    def rise(step: int) -> Any:
        """Ints are subtracted before they are rounded."""
        exact = f.astype(INT64 if f.itemsize == 4 and f.dtype.kind in "iu" else dtype, copy=False)
        return (_part(exact, axis, step, None) - _part(exact, axis, None, -step)).astype(dtype)

    def end(values: Any, start: int, stop: int | None) -> Any:
        return _part(values, axis, start, stop) if getattr(values, "shape", ()) else values

    if not (shape := getattr(classify(spacing)[0], "shape", ())):
        run = before = after = spacing
        inside = rise(2) / (2.0 * spacing)
    elif shape != f.shape[axis : axis + 1]:
        raise ValueError("distances must be scalars, or match the length of the corresponding dimension")
    else:
        points = asarray(spacing)
        points = points.astype(INT64) if points.dtype.kind in "iu" else points
        run = _along_axis(diff(points).astype(ew.real(rise(1)).dtype), axis, f.ndim)
        before, after = end(run, 0, -1), end(run, 1, None)
        inside = (end(rise(1) / run, 0, -1) * after + end(rise(1) / run, 1, None) * before) / (before + after)
    first, last = end(rise(1) / run, 0, 1), end(rise(1) / run, -1, None)
    if edge_order == 2:
        # A parabola's slope halfway between two points is that of its chord.
        first, last = 2 * first - end(inside, 0, 1), 2 * last - end(inside, -1, None)
    return concat([part.astype(dtype) for part in (first, inside, last)], axis)


def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Any:
    """The integral along `axis` by the trapezoidal rule, over the points `x` or in steps of `dx`."""
    values = asarray(y)
    axis = views.axis_number(axis, values.ndim)
    if x is not None:
        points = asarray(x)
        dx = (
            _along_axis(diff(points), axis, values.ndim)
            if points.ndim == 1
            else diff(points, 1, axis - values.ndim)
        )
    heights = _part(values, axis, 1, None) + _part(values, axis, None, -1)
    return sum(dx * (heights / 2.0), axis - values.ndim)


def unwrap(p: Any, discont: float | None = None, axis: int = -1, *, period: float = 2 * math.pi) -> Any:
    """With multiples of `period` added, so that no step is larger than half of that or than `discont`."""
    array = asarray(p)
    axis = views.axis_number(axis, array.ndim)
    if array.dtype.kind in "iu" and isinstance(period, int | np.integer):
        lacking("unwrap of ints by an int")
    steps = diff(array, 1, axis)
    turns = ew.ceil(abs(steps) / period - 0.5) * ew.sign(steps)
    turns = ew.where(abs(steps) < (period / 2 if discont is None else discont), 0, turns)
    totals = cumulative_sum(turns, axis=axis, include_initial=True)
    return array - period * _part(totals, axis, None, array.shape[axis])
