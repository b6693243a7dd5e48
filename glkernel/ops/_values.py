"""Dtypes, conversions and overflow checks that the operations share.

Kernels that serve both floats and integers take a `zero` argument, 0.0 or 0, and compute in its type.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import DTypeLike

from glkernel import Array, asarray, kernel, thread

#: Float32 holds every whole number up to this.
FLOAT_EXACT = 1 << 24

Function = TypeVar("Function", bound=Callable[..., Any])


def operation(function: Function) -> Function:
    """Run all of `function`'s launches and uploads on the device that a launch on its operands would use."""

    @wraps(function)
    def on_one_device(*args: Any, **kwargs: Any) -> Any:
        held = next((value for value in (*args, *kwargs.values()) if isinstance(value, Array)), None)
        if held is None:
            return function(*args, **kwargs)
        moved = asarray(held)
        with moved.device:
            return function(*(moved if value is held else value for value in args), **kwargs)

    return cast(Function, on_one_device)


def counting_zero(largest: int) -> float:
    """The zero to count up to `largest` in: a float where that is exact, as floats pack four to a texel."""
    return 0.0 if largest <= FLOAT_EXACT else 0


def require_fit(fits: bool) -> None:
    """In a kernel: fail unless `fits`."""
    if not fits:
        raise OverflowError("the result does not fit in int32; convert the input to float32")


def checked_add(a: Any, b: Any) -> Any:
    """In a kernel: `a + b`, failing where integers would wrap."""
    total = a + b
    if isinstance(total, int):
        require_fit(abs(float(a) + float(b) - float(total)) < 2.0**31)
    return total


@kernel
def _to_float32(a: Any) -> float:
    return float(a[thread.index])


@kernel
def _to_int32(a: Any) -> int:
    return int(a[thread.index])


@kernel
def _to_uint8(a: Any) -> Any:
    return np.uint8(int(a[thread.index]) % 256)


@kernel
def _to_bool(a: Any) -> bool:
    return bool(a[thread.index])


_CONVERSIONS = {"float32": _to_float32, "int32": _to_int32, "uint8": _to_uint8, "bool": _to_bool}


def copy_as(a: Array, dtype: DTypeLike) -> Array:
    result: Array = _CONVERSIONS[np.dtype(dtype).name].launch(a, shape=a.shape)
    return result


def as_dtype(a: Array, dtype: DTypeLike) -> Array:
    return a if a.dtype == dtype else copy_as(a, dtype)


@kernel
def _fill(value: Any) -> Any:
    return value


def full(shape: tuple[int, ...], value: float, dtype: DTypeLike) -> Array:
    return as_dtype(_fill.launch(float(value), shape=shape), dtype)


def summands(a: Array, dtype: DTypeLike | None) -> Array:
    """`a`, converted if the `dtype` argument of a sum asks for the other kind of number."""
    if dtype is None:
        return a
    wanted = np.dtype(dtype)
    if wanted.kind == "f":
        return as_dtype(a, np.float32)
    if wanted.kind == "i" and wanted.itemsize >= 4:
        return as_dtype(a, np.int32) if a.dtype == np.float32 else a
    raise TypeError(f"cannot add up in {wanted}: use a float dtype, int32 or int64")


def refuse_out(out: object) -> None:
    if out is not None:
        raise TypeError("out= is not supported, as no launch overwrites an array: use the returned one")
