"""Element-wise steps: fills, conversions and gathers."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from glkernel import Array, Kernel, kernel, thread
from glkernel._runtime.host import SINGLE_DTYPES

from .views import element, position, resized

#: Float32 holds every whole number up to this.
FLOAT_EXACT = 1 << 24


def is_wide(dtype: DTypeLike) -> bool:
    """Whether single precision lacks it, as it does int8 and float16 too. Such ints wrap on every device."""
    return np.dtype(dtype).name not in SINGLE_DTYPES


def zero_for(view: Any, zero: Any) -> Any:
    """In a kernel: the zero of the view's dtype if that is wide, and else `zero`, a scalar argument."""
    return zero if view.dtype.name in SINGLE_DTYPES else view.dtype.type(0)


def counting_zero(largest: int) -> float:
    """The zero to count up to `largest` in: a float where that is exact, as floats pack four to a texel.

    A kernel that takes it as its `zero` argument computes in that type.
    """
    return 0.0 if largest <= FLOAT_EXACT else 0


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


@cache
def _conversion(dtype: str) -> Kernel:
    cast = np.dtype(dtype).type

    @kernel(precision="full")
    def convert(a: Any) -> Any:
        return cast(a[thread.index])

    return convert


def copy_as(a: Array, dtype: DTypeLike) -> Array:
    name = np.dtype(dtype).name
    convert = _conversion(name) if is_wide(a.dtype) or is_wide(name) else _CONVERSIONS[name]
    result: Array = convert.launch(a, shape=a.shape)
    return result


def as_dtype(a: Array, dtype: DTypeLike) -> Array:
    return a if a.dtype == dtype else copy_as(a, dtype)


@kernel
def _fill(value: Any) -> Any:
    return value


_fill_wide = kernel(_fill, precision="full")


def full(shape: tuple[int, ...], value: float, dtype: DTypeLike) -> Array:
    if is_wide(dtype):
        filled: Array = _fill_wide.launch(np.array(value, dtype)[()], shape=shape)
        return filled
    return as_dtype(_fill.launch(float(value), shape=shape), dtype)


@kernel
def _take(view: Any, indices: Any) -> Any:
    return element(view, int(indices[position()]))


@kernel
def _take_bytes(view: Any, indices: Any) -> Any:
    return np.uint8(element(view, int(indices[position()])))


def take(view: Array, indices: Array) -> Array:
    """`view[:, indices]`. The 1-d `indices` may be whole floats."""
    gather = _take_bytes if view.dtype == np.uint8 else _take
    taken: Array = gather.launch(view, indices, shape=resized(view, indices.size))
    return taken
