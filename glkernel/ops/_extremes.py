"""`min`, `max`, `argmin` and `argmax`. NaN beats every number, and the first of equals wins."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from glkernel import Array, Kernel, asarray, kernel

from ._lines import (
    FAN_IN,
    Axes,
    along,
    blocks_of,
    check_as_numpy,
    element,
    normalised,
    position,
    reduce,
    reduced_shape,
)
from ._values import as_dtype, full, operation, refuse_out


def _beats(value: Any, best: Any, largest: bool) -> Any:
    better = value > best if largest else value < best
    return better or (value != value and best == best)


def _best_in_block(view: Any, largest: bool) -> tuple[Any, int]:
    start = FAN_IN * position()
    best, where = element(view, start), start
    for offset in range(1, FAN_IN):
        if start + offset < view.shape[1]:
            value = element(view, start + offset)
            if _beats(value, best, largest):
                best, where = value, start + offset
    return best, where


@kernel
def _smallest(view: Any) -> Any:
    return _best_in_block(view, False)[0]


@kernel
def _largest(view: Any) -> Any:
    return _best_in_block(view, True)[0]


@kernel
def _block_winner(view: Any, largest: bool) -> int:
    return _best_in_block(view, largest)[1]


@kernel(checks=False)  # _block_winner has checked every value, and `winners` are its indices
def _next_winner(view: Any, winners: Any, largest: bool) -> Any:
    start = FAN_IN * position()
    where = element(winners, start)
    best = element(view, where)
    for offset in range(1, FAN_IN):
        if start + offset < winners.shape[1]:
            candidate = element(winners, start + offset)
            value = element(view, candidate)
            if _beats(value, best, largest):
                best, where = value, candidate
    return where


def _extreme(array: Array, axis: Axes, keepdims: bool, step: Kernel) -> Array:
    axes = normalised(axis, array.ndim)
    shape = reduced_shape(array.shape, axes, keepdims)
    if array.size == 0:
        return full(shape, 0, array.dtype)
    (best,) = reduce(array, axes, step, step)
    return as_dtype(best, array.dtype).reshape(shape)


def _extreme_index(array: Array, axis: int | None, keepdims: bool, largest: bool) -> Array:
    shape = reduced_shape(array.shape, normalised(axis, array.ndim), keepdims)
    if array.size == 0:
        return full(shape, 0, np.int32)
    view = along(array, axis)
    winners: Array = _block_winner.launch(view, largest, shape=blocks_of(view, FAN_IN))
    while winners.shape[1] > 1:
        winners = _next_winner.launch(view, winners, largest, shape=blocks_of(winners, FAN_IN))
    return winners.reshape(shape)


@operation
def min(a: ArrayLike, axis: Axes = None, out: None = None, keepdims: bool = False) -> Array:
    """The smallest value over `axis`, or NaN if there is one, like `numpy.min`."""
    refuse_out(out)
    array = asarray(a)
    check_as_numpy(np.min, array.shape, axis)
    return _extreme(array, axis, keepdims, _smallest)


@operation
def max(a: ArrayLike, axis: Axes = None, out: None = None, keepdims: bool = False) -> Array:
    """The largest value over `axis`, or NaN if there is one, like `numpy.max`."""
    refuse_out(out)
    array = asarray(a)
    check_as_numpy(np.max, array.shape, axis)
    return _extreme(array, axis, keepdims, _largest)


@operation
def argmin(a: ArrayLike, axis: int | None = None, out: None = None, *, keepdims: bool = False) -> Array:
    """The int32 index of the first NaN, or else of the first smallest value, like `numpy.argmin`."""
    refuse_out(out)
    array = asarray(a)
    check_as_numpy(np.argmin, array.shape, axis)
    return _extreme_index(array, axis, keepdims, largest=False)


@operation
def argmax(a: ArrayLike, axis: int | None = None, out: None = None, *, keepdims: bool = False) -> Array:
    """The int32 index of the first NaN, or else of the first largest value, like `numpy.argmax`."""
    refuse_out(out)
    array = asarray(a)
    check_as_numpy(np.argmax, array.shape, axis)
    return _extreme_index(array, axis, keepdims, largest=True)
