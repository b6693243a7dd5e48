"""numpy's `axis` argument: its errors, and the shapes that follow from it."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from glkernel import Array
from glkernel._algorithms.views import Shape, flat, view_shape

Axes = int | tuple[int, ...] | None


def along(a: Array, axis: int | None) -> Array:
    """The view whose axis 1 is `axis`, or is the flattened array. Raises numpy's AxisError."""
    if axis is None:
        return flat(a)
    shape = a.shape or (1,)
    (axis,) = normalised(operator.index(axis), len(shape))
    return a.reshape(view_shape(shape, axis, axis + 1))


def check_as_numpy(function: Callable[..., Any], shape: Shape, axis: Axes) -> None:
    """Raise what `function` raises for a bad axis, or an empty one, by calling it on a tiny array."""
    function(np.zeros([int(extent > 0) for extent in shape]), axis=axis)


def normalised(axis: Axes, ndim: int) -> Shape:
    """Ascending axis numbers. A bad `axis` raises what numpy raises."""
    check_as_numpy(np.sum, (1,) * ndim, axis)
    if axis is None or ndim == 0:
        return tuple(range(ndim))
    return tuple(sorted(operator.index(one) % ndim for one in (axis if isinstance(axis, tuple) else (axis,))))


def reduced_shape(shape: Shape, axes: Shape, keepdims: bool) -> Shape:
    return tuple(1 if i in axes else extent for i, extent in enumerate(shape) if keepdims or i not in axes)


def replaced_axis(shape: Shape, axis: int | None, length: int) -> Shape:
    """The shape of a result that has `length` elements along `axis`, as `along` understands it."""
    if axis is None or not shape:
        return (length,)
    axis %= len(shape)
    return (*shape[:axis], length, *shape[axis + 1 :])
