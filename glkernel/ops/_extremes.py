"""`min`, `max`, `argmin` and `argmax`. NaN beats every number, and the first of equals wins."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from glkernel import Array, kernel
from glkernel._algorithms.elements import as_dtype, full
from glkernel._algorithms.operators import beats, operator
from glkernel._algorithms.reduce import FAN_IN, finish, reduce
from glkernel._algorithms.views import blocks_of, element, position

from ._arguments import operation, refuse_out
from ._axes import Axes, along, check_as_numpy, normalised, reduced_shape
from ._dtypes import ordered


@kernel
def _block_winner(view: Any, largest: bool) -> int:
    start = FAN_IN * position()
    best, where = element(view, start), start
    for offset in range(1, FAN_IN):
        if start + offset < view.shape[1]:
            value = element(view, start + offset)
            if beats(value, best, largest):
                best, where = value, start + offset
    return where


@kernel(checks=False)  # _block_winner has checked every value, and `winners` are its indices
def _next_winner(view: Any, winners: Any, largest: bool) -> Any:
    start = FAN_IN * position()
    where = element(winners, start)
    best = element(view, where)
    for offset in range(1, FAN_IN):
        if start + offset < winners.shape[1]:
            candidate = element(winners, start + offset)
            value = element(view, candidate)
            if beats(value, best, largest):
                best, where = value, candidate
    return where


def _extreme(array: Array, axis: Axes, keepdims: bool, name: str) -> Array:
    axes = normalised(axis, array.ndim)
    shape = reduced_shape(array.shape, axes, keepdims)
    if array.size == 0:
        return full(shape, 0, array.dtype)
    best = reduce(operator(name, array.dtype), array, axes)
    return as_dtype(best, array.dtype).reshape(shape)


def _extreme_index(array: Array, axis: int | None, keepdims: bool, largest: bool) -> Array:
    shape = reduced_shape(array.shape, normalised(axis, array.ndim), keepdims)
    if array.size == 0:
        return full(shape, 0, np.int32)
    view = along(array, axis)
    winners: Array = _block_winner.launch(view, largest, shape=blocks_of(view, FAN_IN))
    return finish(_next_winner, (winners,), (view,), (largest,))[0].reshape(shape)


@operation
def min(a: ArrayLike, axis: Axes = None, out: None = None, keepdims: bool = False) -> Array:
    """The smallest value over `axis`, or NaN if there is one, like `numpy.min`."""
    refuse_out(out)
    array = ordered(a, "min")
    check_as_numpy(np.min, array.shape, axis)
    return _extreme(array, axis, keepdims, "min")


@operation
def max(a: ArrayLike, axis: Axes = None, out: None = None, keepdims: bool = False) -> Array:
    """The largest value over `axis`, or NaN if there is one, like `numpy.max`."""
    refuse_out(out)
    array = ordered(a, "max")
    check_as_numpy(np.max, array.shape, axis)
    return _extreme(array, axis, keepdims, "max")


@operation
def argmin(a: ArrayLike, axis: int | None = None, out: None = None, *, keepdims: bool = False) -> Array:
    """The int32 index of the first NaN, or else of the first smallest value, like `numpy.argmin`."""
    refuse_out(out)
    array = ordered(a, "argmin")
    check_as_numpy(np.argmin, array.shape, axis)
    return _extreme_index(array, axis, keepdims, largest=False)


@operation
def argmax(a: ArrayLike, axis: int | None = None, out: None = None, *, keepdims: bool = False) -> Array:
    """The int32 index of the first NaN, or else of the first largest value, like `numpy.argmax`."""
    refuse_out(out)
    array = ordered(a, "argmax")
    check_as_numpy(np.argmax, array.shape, axis)
    return _extreme_index(array, axis, keepdims, largest=True)
