"""In the kernel language: what numpy does with single elements, where a kernel would raise or lacks it."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np


def _zero_beside_zero(function: Any) -> Callable[[Any, Any], Any]:
    def divide(a: Any, b: Any) -> Any:
        return np.where(b == 0, 0, function(a, np.where(b == 0, 1, b)))

    return divide


def _saturating(function: Any) -> Callable[[Any, Any], Any]:
    def shift(a: Any, count: Any) -> Any:
        return function(a, np.where(count < 0, 127, count))

    return shift


#: For ints, in place of the ufunc.
ON_INTS: dict[Any, Callable[[Any, Any], Any]] = {
    **{function: _zero_beside_zero(function) for function in (np.floor_divide, np.remainder, np.fmod)},
    **{function: _saturating(function) for function in (np.left_shift, np.right_shift)},
}


def _less(a: Any, b: Any) -> Any:
    """numpy orders complex numbers by their real parts first. A NaN anywhere makes it false."""
    is_ordered = a.imag == a.imag and b.imag == b.imag
    return (a.real < b.real and is_ordered) or (a.real == b.real and a.imag < b.imag)


ON_COMPLEX: dict[Any, Callable[[Any, Any], Any]] = {
    np.less: _less,
    np.greater: lambda a, b: _less(b, a),
    np.less_equal: lambda a, b: _less(a, b) or a == b,
    np.greater_equal: lambda a, b: _less(b, a) or a == b,
}


@functools.cache
def to_int(dtype: str) -> Callable[[Any], Any]:
    """A float cut towards zero. Out of range it gives what x86 does: the lowest int32 or int64, wrapped."""
    cast = np.dtype(dtype).type
    through = np.int64 if dtype in ("int64", "uint32", "uint64") else np.int32
    bound = -float(np.iinfo(through).min)

    def convert(x: Any) -> Any:
        return cast(through(np.where(np.abs(x) < bound, x, -bound)))

    def convert_unsigned(x: Any) -> Any:
        is_high = x >= bound and x < 2 * bound
        return convert(np.where(is_high, x - 2 * bound, x))

    return convert_unsigned if dtype == "uint64" else convert
