"""The steps that lead from an array to a view of it. Each takes numpy's arrays as well as a device's."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glkernel._api.methods import namespace


class Subscript(NamedTuple):
    key: Any

    def take(self, array: Any) -> Any:
        return array[self.key]

    def put(self, old: Any, part: Any) -> Any:
        new = old.copy()
        new[self.key] = part
        return new


class Transposition(NamedTuple):
    axes: tuple[int, ...]

    def take(self, array: Any) -> Any:
        return array.transpose(self.axes)

    def put(self, old: Any, part: Any) -> Any:
        return part.transpose(np.argsort(self.axes).tolist())


class Reshaping(NamedTuple):
    shape: tuple[int, ...]

    def take(self, array: Any) -> Any:
        return array.reshape(self.shape)

    def put(self, old: Any, part: Any) -> Any:
        return part.reshape(old.shape)


class NumpyView(NamedTuple):
    """`take` gives the view that an array of `glkernel.numpy` is of its base."""

    take: Callable[[Any], Any]

    def put(self, old: Any, part: Any) -> Any:
        new = old.copy()
        self.take(new)[...] = part
        return new


class Reinterpretation(NamedTuple):
    """It takes only numpy's arrays."""

    dtype: np.dtype[Any]

    def take(self, array: Any) -> Any:
        try:
            return array.view(self.dtype)
        except ValueError:  # A download is in C order, whatever strides the array stands for.
            return np.ascontiguousarray(array).view(self.dtype)

    def put(self, old: Any, part: Any) -> Any:
        return np.array(part, order="C").view(old.dtype)


Step = Subscript | Transposition | Reshaping | NumpyView | Reinterpretation


def reinterprets(steps: Sequence[Step]) -> bool:
    return any(isinstance(step, Reinterpretation) for step in steps)


def repeats_elements(steps: Sequence[Step], shape: tuple[int, ...]) -> bool:
    """Whether arrays of indices make the view show an element twice."""
    keys = (item for step in steps if isinstance(step, Subscript) for item in step.key)
    if not any(isinstance(item, np.ndarray) for item in keys):
        return False
    places = numbering(steps, shape)
    return np.unique(places).size < places.size


def numbering(steps: Sequence[Step], shape: tuple[int, ...]) -> NDArray[Any]:
    """The flat index of each of the view's elements. One of another dtype has all that it was made from."""
    plain = takewhile(lambda step: not isinstance(step, Reinterpretation), steps)
    return np.asarray(take([*plain], np.arange(math.prod(shape)).reshape(shape)))


def extended(step: Step, added: tuple[int, ...]) -> Step:
    """The same step for an array that has more axes at its end, as a record's field may."""
    if isinstance(step, Subscript):
        return Subscript((*step.key, *[slice(None)] * len(added)))
    if isinstance(step, Transposition):
        return Transposition((*step.axes, *range(len(step.axes), len(step.axes) + len(added))))
    assert isinstance(step, Reshaping)
    return Reshaping(step.shape + added)


def subscript(key: Any) -> Subscript:
    """It gives an array even for one element, and keeps its own copy of any array in the key."""
    items = [
        item if item is None or item is ... or type(item) is slice else _index(item)
        for item in (key if isinstance(key, tuple) else (key,))
    ]
    return Subscript((*items, *[...] * all(item is not ... for item in items)))


def _index(item: Any) -> Any:
    indices = np.array(item)
    if isinstance(item, Sequence) and not indices.size:
        return indices.astype(int)
    return indices if indices.ndim else indices.item()


def take(steps: Sequence[Step], array: Any) -> Any:
    for step in steps:
        array = step.take(array)
    return array


def put(steps: Sequence[Step], old: Any, part: Any) -> Any:
    """`old` with `part` broadcast over the elements that the view shows. `old` itself is not changed."""
    if not steps:
        return (np if isinstance(part, np.ndarray) else namespace()).broadcast_to(part, old.shape)
    return steps[0].put(old, put(steps[1:], steps[0].take(old), part))
