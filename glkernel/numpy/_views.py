"""Views as index maps: slices, transposes, broadcasts and diagonals."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from glkernel._api.array import recorder
from glkernel._api.symbols import Symbol, example_of

from ._nodes import Shape, size_of

#: An axis of the base: the axis of the view that runs along it (or None), its first index, and its step.
Stride = tuple[int | None, int, int]
_Found = TypeVar("_Found")


def cached_by_shape(function: Callable[..., _Found]) -> Callable[..., _Found]:
    """Not while a pipeline is recorded, where a length may be a `Symbol`."""
    cached = functools.lru_cache(maxsize=1024)(function)
    return lambda *args: (cached if recorder.get() is None else function)(*args)


@dataclass(frozen=True)
class IndexMap:
    """An array of `shape`, whose elements are those of a base with one of the `strides` for each axis."""

    shape: Shape
    strides: tuple[Stride, ...]

    def after(self, inner: IndexMap) -> IndexMap:
        """This view of the view `inner`, as a view of that one's base."""
        strides: list[Stride] = []
        for axis, start, step in inner.strides:
            outer, first, factor = (None, 0, 1) if axis is None else self.strides[axis]
            strides.append((outer, start + first * step, step * factor if outer is not None else 1))
        return IndexMap(self.shape, tuple(strides))

    def is_whole(self, base: Shape) -> bool:
        """Whether it is sure to show the base as it is."""
        return self._is_aligned and all(map(_is, self.shape, base))

    @functools.cached_property
    def _is_aligned(self) -> bool:
        return self.encoded[0] == tuple((axis, False, 1) for axis in range(len(self.shape)))

    @functools.cached_property
    def size(self) -> int:
        return size_of(self.shape)

    @functools.cached_property
    def encoded(self) -> tuple[tuple[tuple[int | None, bool, int], ...], tuple[int, ...]]:
        """Its structure, and its numbers.

        For each axis of the base the structure has the view's axis, whether a start is among the numbers, and
        the step if that is ±1. Any other step follows the start.
        """
        pattern, numbers = [], []
        for axis, start, step in self.strides:
            has_start = axis is None or not _is(start, 0)
            stride = step if _is(step, 1) or _is(step, -1) else 0
            numbers += [start] * has_start + [step] * (not stride)
            pattern.append((axis, has_start, stride))
        return tuple(pattern), tuple(numbers)

    def flat_strides(self, base: Sequence[int]) -> list[int]:
        """Its strides in numpy's sense, given those of the base."""
        found = [0] * len(self.shape)
        for (axis, _, step), stride in zip(self.strides, base, strict=True):
            if axis is not None:
                found[axis] += example_of(step) * stride
        return found


def restrided(shape: Sequence[int], strides: Sequence[int], wanted: Sequence[int]) -> list[int] | None:
    """Strides that show the same memory in the shape `wanted`, if there are any."""
    if 0 in shape:
        return [0] * len(wanted)
    runs: list[list[int]] = []  # The length and the stride of each stretch that is evenly spaced.
    for length, stride in zip(shape, strides, strict=True):
        if runs and runs[-1][1] == length * stride:
            runs[-1] = [runs[-1][0] * length, stride]
        elif length > 1:
            runs.append([length, stride])
    found = []
    for length in reversed(wanted):
        left, stride = runs.pop() if runs else (1, 0)
        if left % length:
            return None
        found.append(stride)
        if left > length:
            runs.append([left // length, stride * length])
    return found[::-1]


def _is(a: int, b: int) -> bool:
    """Equality that ties no recording to the two."""
    return a is b or (type(a) is int and type(b) is int and a == b)


def is_same(a: Shape, b: Shape) -> bool:
    """Whether two shapes are sure to be equal. It ties no recording to them."""
    return a == b if recorder.get() is None else len(a) == len(b) and all(map(_is, a, b))


def cut_axes(view: IndexMap, base: Shape) -> tuple[bool, ...]:
    """For each axis of the view, whether it may end before the base does."""
    cut = [False] * len(view.shape)
    for (axis, _, _), length in zip(view.strides, base, strict=True):
        if axis is not None and not _is(view.shape[axis], length):
            cut[axis] = True
    return tuple(cut)


def permuted(base: Shape, order: Sequence[int]) -> IndexMap:
    strides = tuple((order.index(axis), 0, 1) for axis in range(len(base)))
    return IndexMap(tuple(base[axis] for axis in order), strides)


@cached_by_shape
def broadcast(base: Shape, shape: Shape) -> IndexMap | None:
    """None if numpy's rules do not allow it."""
    extra = len(shape) - len(base)
    if extra < 0:
        return None
    strides: list[Stride] = []
    for axis, length in enumerate(base, extra):
        if _is(length, 1) or (length is not shape[axis] and length != shape[axis]):
            if length != 1:
                return None
            strides.append((None, 0, 1))
        else:
            strides.append((axis, 0, 1))
    return IndexMap(shape, tuple(strides))


@cached_by_shape
def broadcast_shapes(*shapes: Shape) -> Shape:
    result = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for axis, length in enumerate(shape, len(result) - len(shape)):
            if _is(result[axis], 1):
                result[axis] = length
            elif not (_is(length, 1) or length is result[axis] or length == result[axis]):
                if result[axis] == 1:
                    result[axis] = length
                elif length != 1:
                    shown = " ".join(map(show, shapes))
                    raise ValueError(f"operands could not be broadcast together with shapes {shown} ")
    return tuple(result)


def replaced(shape: Shape, axis: int, length: int) -> Shape:
    return (*shape[:axis], length, *shape[axis + 1 :])


def show(shape: Shape) -> str:
    """As in numpy's messages."""
    return str(tuple(map(example_of, shape))).replace(" ", "")


@cached_by_shape
def squeezed_to(base: Shape, shape: Shape) -> IndexMap | None:
    """The reshape as an index map, if it only adds and drops axes of one element."""
    old, new = ([axis for axis, length in enumerate(one) if not _is(length, 1)] for one in (base, shape))
    if len(old) != len(new) or not all(_is(base[a], shape[b]) for a, b in zip(old, new, strict=True)):
        return None
    moves = dict(zip(old, new, strict=True))
    return IndexMap(shape, tuple((moves.get(axis), 0, 1) for axis in range(len(base))))


def sliced(base: Shape, items: Sequence[Any]) -> IndexMap:
    """Basic indexing. `items` has an int or a slice for each axis, and a None for each new one."""
    shape: list[int] = []
    strides: list[Stride] = []
    for item in items:
        if item is None:
            shape.append(1)
            continue
        length = base[len(strides)]
        if type(item) is slice:
            start, step, count = _slice(item, length)
            strides.append((len(shape), start, step))
            shape.append(count)
        else:
            strides.append((None, wrapped(item, length, len(strides)), 1))
    return IndexMap(tuple(shape), tuple(strides))


def wrapped(index: int, length: int, axis: int) -> int:
    if not (holds(index >= -length) and holds(index < length)):
        raise IndexError(f"index {index} is out of bounds for axis {axis} with size {length}")
    return index + length if holds(index < 0) else index


def holds(condition: Any) -> bool:
    """Its truth. A recording is tied to that, even if it comes of the pipeline's arguments."""
    return bool(condition.fix() if type(condition) is Symbol else condition)


def _slice(bounds: slice, length: int) -> tuple[int, int, int]:
    """Its first index, step and length."""
    if bounds.start is None and bounds.stop is None and bounds.step is None:
        return 0, 1, length
    if Symbol not in (type(length), type(bounds.start), type(bounds.stop)):
        indices = range(length)[bounds]
        return (indices.start, indices.step, len(indices)) if len(indices) > 1 else _short(indices)
    step = range(1)[:: bounds.step].step
    low, high = (0, length) if step > 0 else (-1, length - 1)

    def clipped(bound: Any, default: int) -> int:
        if bound is None:
            return default
        place: Any = bound if type(bound) is Symbol and bound.type is int else operator.index(bound)
        place = place + length if holds(place < 0) else place
        return low if holds(place < low) else high if holds(place > high) else place

    start, stop = (
        clipped(bounds.start, low if step > 0 else high),
        clipped(bounds.stop, high if step > 0 else low),
    )
    count = stop - start if step == 1 else -((start - stop) // step)
    return (start, step, as_length(count)) if holds(count > 0) else (0, 1, 0)


def _short(indices: range) -> tuple[int, int, int]:
    return (indices.start, 1, 1) if indices else (0, 1, 0)


def as_length(length: Any) -> int:
    """An int, unless it is a length in a pipeline that is recorded for any size."""
    found: int = recorder.get().length(length) if type(length) is Symbol else operator.index(length)
    return found


def as_shape(shape: Any) -> Shape:
    """What a function's `shape` argument means. It may have a -1."""
    is_several = isinstance(shape, tuple | list) or (type(shape) is not Symbol and np.ndim(shape) > 0)
    return tuple(map(as_length, shape if is_several else [shape]))


def axis_number(axis: int, ndim: int) -> int:
    """From 0. Raises numpy's AxisError."""
    axis = operator.index(axis)
    if not -ndim <= axis < ndim:
        raise AxisError(axis, ndim)
    return axis % ndim


def axis_numbers(axes: int | Sequence[int] | None, ndim: int) -> tuple[int, ...]:
    """In the order given. None stands for all of them."""
    if axes is None:
        return tuple(range(ndim))
    several: Any = axes if isinstance(axes, Sequence) or getattr(axes, "shape", None) else [axes]
    found = tuple(axis_number(axis, ndim) for axis in several)
    if len(set(found)) < len(found):
        raise ValueError("duplicate value in 'axis'")
    return found


AxisError: Any = getattr(np, "exceptions", np).AxisError
