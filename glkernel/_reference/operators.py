"""The operators for which a kernel raises as Python does on ints, and is silent as numpy is on floats.

They take Python's numbers or numpy's scalars.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from . import widths


def _are_whole(*values: Any) -> bool:
    if not any(isinstance(value, np.generic) for value in values):
        return all(isinstance(value, int) for value in values)
    return np.result_type(*(value.dtype for value in values if isinstance(value, np.generic))).kind in "iub"


def _dividing(python: Callable[[Any, Any], Any], ufunc: np.ufunc) -> Callable[[Any, Any], Any]:
    def divide(a: Any, b: Any) -> Any:
        if not _are_whole(a, b):
            return ufunc(a, b)
        return python(a, b) if b else python(0, 0)

    return divide


def _shifting(python: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def shift(value: Any, count: Any) -> Any:
        if count < 0:
            raise ValueError("negative shift count")
        return python(value, min(count, 256) if python is operator.lshift and type(value) is int else count)

    return shift


def comparing(holds: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Older numpy compares a uint64 with a signed int as floats."""
    return lambda a, b: (
        np.bool_(holds(int(a), int(b)))
        if isinstance(a, np.integer) and isinstance(b, np.integer)
        else holds(a, b)
    )


def power(base: Any, exponent: Any) -> Any:
    if not _are_whole(base, exponent):
        return np.power(base, exponent)
    if exponent < 0:
        raise ValueError(f"an int cannot be raised to the negative power {exponent}")
    if exponent < 256 or isinstance(base, np.generic) or isinstance(exponent, np.generic):
        return base**exponent
    return widths.wrapped(pow(base, exponent, 1 << 64), widths.INT64)


floor_divide, remainder = _dividing(operator.floordiv, np.floor_divide), _dividing(operator.mod, np.remainder)
shift_left, shift_right = _shifting(operator.lshift), _shifting(operator.rshift)
#: What takes the place of these ufuncs, since they do not raise.
ON_INTS: dict[np.ufunc, Callable[..., Any]] = {
    np.floor_divide: floor_divide,
    np.remainder: remainder,
    np.fmod: lambda a, b: np.fmod(a, b) if b else remainder(a, b),
    np.divmod: lambda a, b: (floor_divide(a, b), remainder(a, b)),
    np.left_shift: shift_left,
    np.right_shift: shift_right,
}
