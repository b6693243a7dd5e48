"""An array as a view of a whole one, for `glkernel.cuda`, whose kernels store through views."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from glkernel._api.array import Array

from ._array import ndarray, taken_apart, view_of
from ._steps import ComplexPart, Reshape, ViewStep


def base_of(array: Array) -> tuple[ndarray, object, bool, Callable[[Any], Any] | None]:
    """As `taken_apart`, but a view's steps are a function that takes the same view of another array."""
    whole, identity, is_writable, steps = taken_apart(array)
    return whole, identity, is_writable, partial(_same_view, steps) if steps else None


def _same_view(steps: Sequence[ViewStep], array: Any) -> Any:
    for step in steps:
        if isinstance(array, Array):
            array = view_of(array, step)
        elif isinstance(step, Reshape):
            array = array.reshape(step.shape)
        elif isinstance(step, ComplexPart):
            array = step.function(array)
        else:
            first = array[(*[slice(start, None) for _, start, _ in step.strides], ...)]
            array = np.lib.stride_tricks.as_strided(first, step.shape, step.flat_strides(array.strides))
    return array
