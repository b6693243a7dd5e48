"""Arrays seen as lines along one axis, so that one kernel serves every rank and axis.

A *view* is `(outer, length)` where the lines are rows, else `(outer, length, inner)`. Either way a
line runs along axis 1. Rows get their own form because a last axis of 1 would waste three lanes.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from glkernel import Array, Kernel, thread

from ._values import FLOAT_EXACT

Shape = tuple[int, ...]
Axes = int | tuple[int, ...] | None

#: Elements that one thread of a reduction combines.
FAN_IN = 16

#: Joining an axis to a run this long saves no pass, and may cost a copy.
_LONG_RUN = 256


def position() -> int:
    """In a kernel: the thread's place along its line."""
    return thread.index[1]


def element(view: Any, i: int) -> Any:
    """In a kernel: element `i` of the thread's line."""
    if view.ndim == 2:
        return view[thread.y, i]
    return view[thread.z, i, thread.x]


def view_shape(shape: Shape, start: int, stop: int) -> Shape:
    """The view whose lines run along axes `start` to `stop - 1` together."""
    outer, length, inner = math.prod(shape[:start]), math.prod(shape[start:stop]), math.prod(shape[stop:])
    return (outer, length) if inner == 1 else (outer, length, inner)


def along(a: Array, axis: int | None) -> Array:
    """The view along one axis, or along the flattened array. Raises numpy's AxisError."""
    if axis is None:
        return a.reshape((1, a.size))
    shape = a.shape or (1,)
    (axis,) = normalised(operator.index(axis), len(shape))
    return a.reshape(view_shape(shape, axis, axis + 1))


def resized(view: Array, length: int) -> Shape:
    return (view.shape[0], length, *view.shape[2:])


def blocks_of(view: Array, size: int) -> Shape:
    """The launch that has one thread for every `size` elements of a line."""
    return resized(view, -(-view.shape[1] // size))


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


def _runs(shape: Shape, axes: Shape) -> Iterator[tuple[int, int]]:
    """Ranges of neighbouring axes to reduce together, last first."""
    remaining = list(axes)
    if not remaining:
        yield 0, 0
    while remaining:
        start = remaining.pop()
        stop = start + 1
        while remaining and remaining[-1] == start - 1:
            length = math.prod(shape[start:stop])
            if length >= _LONG_RUN or length * shape[start - 1] > FLOAT_EXACT:
                break
            start = remaining.pop()
        yield start, stop


def reduce(a: Array, axes: Shape, first: Kernel, then: Kernel) -> tuple[Array, ...]:
    """Shrink `axes` to one element, `FAN_IN` times a pass. `a` is not empty.

    `first` is launched on `a`, and `then` on the results of the pass before.
    """
    state: tuple[Array, ...] = (a,)
    shape, started = a.shape, False
    for start, stop in _runs(shape, axes):
        state = tuple(part.reshape(view_shape(shape, start, stop)) for part in state)
        while not started or state[0].shape[1] > 1:
            result = (then if started else first).launch(*state, shape=blocks_of(state[0], FAN_IN))
            state, started = result if isinstance(result, tuple) else (result,), True
        shape = reduced_shape(shape, tuple(range(start, stop)), keepdims=True)
    return state
