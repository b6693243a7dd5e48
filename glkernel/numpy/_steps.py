"""The steps that lead from a storage to a view of it: reading through them, and writing back."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from glkernel._api.symbols import example_of

from . import _graph as graph
from ._nodes import LazyNode, Shape, size_of
from ._views import IndexMap, restrided


class Reshape(NamedTuple):
    shape: Shape


class ComplexPart(NamedTuple):
    """The real or the imaginary parts, as `function` gives them."""

    function: Any


ViewStep = IndexMap | Reshape | ComplexPart


def through(node: LazyNode, step: ViewStep) -> LazyNode:
    if isinstance(step, IndexMap):
        return graph.view(node, step)
    if isinstance(step, Reshape):
        return graph.reshape(node, step.shape)
    return graph.apply(step.function, np.finfo(node.dtype).dtype, [node])


def written(old: LazyNode, steps: tuple[ViewStep, ...], new: LazyNode) -> LazyNode:
    """`old` with what the steps show of it replaced."""
    if not steps:
        return new
    step = steps[0]
    if len(steps) > 1:
        new = written(through(old, step), steps[1:], new)
    if isinstance(step, IndexMap):
        return graph.update(old, step, new)
    if isinstance(step, Reshape):
        return graph.reshape(new, old.shape)
    parts = [new if step.function is part else through(old, ComplexPart(part)) for part in (np.real, np.imag)]
    return graph.apply(complex, old.dtype, parts)


def strides_after(base: Shape, steps: Sequence[ViewStep]) -> Sequence[int] | None:
    """Those that numpy would have for such a view, in elements. None if it would have to copy."""
    lengths = [example_of(length) for length in base]
    strides: Sequence[int] | None = [size_of(lengths[axis + 1 :]) for axis in range(len(lengths))]
    for step in steps:
        if strides is not None and not isinstance(step, ComplexPart):
            wanted = [example_of(length) for length in step.shape]
            strides = (
                step.flat_strides(strides)
                if isinstance(step, IndexMap)
                else restrided(lengths, strides, wanted)
            )
            lengths = wanted
    return strides
