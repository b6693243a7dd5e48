"""Tree reduction: in each pass, a thread combines `FAN_IN` neighbours."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from glkernel import Array, Kernel, kernel
from glkernel._api.symbols import example_of

from .elements import FLOAT_EXACT, is_wide
from .operators import Combine, Operator
from .views import Shape, blocks_of, element, further_pass, may_exceed, position, resized, view_shape

FAN_IN = 16

#: Flattening one more axis into a slice this long saves no pass, and may cost a copy.
_LONG_SLICE = 256

#: Along a row this long, so many threads take their terms in turn, as a GPU reads neighbours together.
_LONG_ROW, _SIDE_BY_SIDE = FAN_IN**4, 32


def reduce(op: Operator, a: Array, axes: Shape) -> Array:
    """`a` combined over the ascending `axes`. The caller reshapes the result, which is in C order.

    Sums are trees, and ints wrap. Of equal extremes along an axis, the first is kept. A sum in a wide
    dtype takes an array of any other, and converts it as it reads.
    """
    if op.name != "add":
        return reduce_with(_combine_block(op.combine), _combine_block(op.combine), a, axes)[0]
    add_block, add_interleaved = (
        _adders(op.dtype.name) if is_wide(op.dtype) and a.dtype != op.dtype else _adders()
    )
    while a.ndim - 1 in axes and example_of(a.shape[-1]) > _LONG_ROW:
        rows = a.reshape(view_shape(a.shape, a.ndim - 1, a.ndim))
        length = -(-a.shape[-1] // (FAN_IN * _SIDE_BY_SIDE)) * _SIDE_BY_SIDE
        a = add_interleaved.launch(rows, shape=resized(rows, length)).reshape((*a.shape[:-1], length))
        add_block, add_interleaved = _adders()
    return reduce_with(add_block, _adders()[0], a, axes)[0]


def reduce_with(first: Kernel, then: Kernel, a: Array, axes: Shape) -> tuple[Array, ...]:
    """`reduce` by the caller's kernels, for partial results that take several arrays.

    `first` is launched on a view of `a`, and `then` on the results of the pass before.
    """
    state: tuple[Array, ...] = (a,)
    shape, started = a.shape, False
    for start, stop in _adjacent(shape, axes):
        state = tuple(part.reshape(view_shape(shape, start, stop)) for part in state)
        if not started:
            result = first.launch(*state, shape=blocks_of(state[0], FAN_IN))
            state, started = result if isinstance(result, tuple) else (result,), True
        state, shape = finish(then, state), (*shape[:start], *shape[stop:])
    return state


def finish(
    then: Kernel, state: tuple[Array, ...], before: tuple[Array, ...] = (), scalars: tuple[Any, ...] = ()
) -> tuple[Array, ...]:
    """Launch `then(*before, *state, *scalars)` on its own results, until each slice has one element."""
    shortened = 1
    while may_exceed(state[0].shape[1], 1, shortened):
        state = further_pass(then, *before, *state, *scalars, shape=blocks_of(state[0], FAN_IN))
        shortened *= FAN_IN
    return state


def _adjacent(shape: Shape, axes: Shape) -> Iterator[tuple[int, int]]:
    """Ranges of adjacent axes to reduce together, last first."""
    remaining, shape = list(axes), tuple(map(example_of, shape))  # Any ranges are right.
    if not remaining:
        yield 0, 0
    while remaining:
        start = remaining.pop()
        stop = start + 1
        while remaining and remaining[-1] == start - 1:
            length = math.prod(shape[start:stop])
            if length >= _LONG_SLICE or length * shape[start - 1] > FLOAT_EXACT:
                break
            start = remaining.pop()
        yield start, stop


def term(view: Any, i: int) -> Any:
    """In a kernel: element `i` of the thread's slice, or zero past its end."""
    return element(view, i) if i < view.shape[1] else 0


@cache
def _adders(dtype: str | None = None) -> tuple[Kernel, Kernel]:
    """Kernels that add `FAN_IN` neighbours, and as many terms that lie `_SIDE_BY_SIDE` apart.

    With a `dtype` they convert each term, at full precision so that every device reads all of an int32.
    """
    make, cast = kernel(precision="full" if dtype else "single"), np.dtype(dtype).type

    def add_terms(view: Any, start: int, stride: int) -> Any:
        if dtype or view.dtype.itemsize > 4:  # An emulated addition is long, so a loop compiles much sooner.
            total = cast(0) if dtype else view.dtype.type(0)
            for i in range(start, min(start + FAN_IN * stride, view.shape[1]), stride):
                total += cast(element(view, i)) if dtype else element(view, i)
            return total

        def four(i: int) -> Any:
            left = term(view, i) + term(view, i + stride)
            return left + (term(view, i + 2 * stride) + term(view, i + 3 * stride))

        left = four(start) + four(start + 4 * stride)
        return left + (four(start + 8 * stride) + four(start + 12 * stride))

    def add_block(view: Any) -> Any:
        return add_terms(view, FAN_IN * position(), 1)

    def add_interleaved(view: Any) -> Any:
        group, place = divmod(position(), _SIDE_BY_SIDE)
        return add_terms(view, group * (FAN_IN * _SIDE_BY_SIDE) + place, _SIDE_BY_SIDE)

    return make(add_block), make(add_interleaved)


@cache
def _combine_block(combine: Combine) -> Kernel:
    @kernel
    def combine_block(view: Any) -> Any:
        start = FAN_IN * position()
        best = element(view, start)
        for offset in range(1, FAN_IN):
            if start + offset < view.shape[1]:
                best = combine(best, element(view, start + offset))
        return best

    return combine_block
