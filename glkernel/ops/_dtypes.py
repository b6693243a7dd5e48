"""Which dtype an operand is uploaded in, a sum is added up in, and a result has.

Numpy input is narrowed, and results have 32 bits, until the user names a width: by `dtype=`, or by passing
a `gk.Array` of a wide dtype. From there on every dtype is numpy's.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from glkernel import Array, asarray
from glkernel._algorithms.elements import as_dtype, is_wide
from glkernel._api.array import as_passed, is_uploaded, named_dtype, passed_dtype, uploaded

_FLOAT32, _INT32 = np.dtype(np.float32), np.dtype(np.int32)


def names_width(*operands: object) -> bool:
    return any(is_uploaded(operand) and is_wide(operand.dtype) for operand in operands)


def upload(a: ArrayLike, keep_dtype: bool) -> Array:
    if not keep_dtype:
        return asarray(a)
    values = as_passed(a)
    return uploaded(values, _nearest(passed_dtype(values)))


def _nearest(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """No device has a long double."""
    return np.dtype({"g": np.float64, "G": np.complex128}.get(dtype.char, dtype))


def ordered(a: ArrayLike, function: str) -> Array:
    """`a` on the device, for a function that compares its elements."""
    array = asarray(a)
    require_real(array, function)
    return array


def require_real(array: Array, function: str) -> None:
    if array.dtype.kind == "c":
        raise TypeError(
            f"{function} needs real numbers, not {array.dtype}: take their .real or abs() in a kernel first"
        )


def accumulator(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """What to add up in, so that one conversion at the end gives numpy's total in `dtype`."""
    if dtype.kind in "iub" and dtype != np.uint64:
        return np.dtype(np.int64)
    return _FLOAT32 if dtype == np.float16 else dtype


class Summands(NamedTuple):
    """`array` is to be added up in `accumulator`, and the totals converted to `result`.

    It has still to be converted if that is wide. An int32 accumulator takes bytes and bools, and never wraps.
    """

    array: Array
    accumulator: np.dtype[Any]
    result: np.dtype[Any]


def summands(a: ArrayLike, dtype: DTypeLike | None) -> Summands:
    """For the arguments of a sum."""
    if dtype is None:
        array = asarray(a)
        if is_wide(array.dtype):
            result = np.dtype({"i": np.int64, "u": np.uint64}.get(array.dtype.kind, array.dtype))
        else:
            result = _FLOAT32 if array.dtype == np.float32 else _INT32
    else:
        result = named_dtype(dtype)
        array = _upload_for(a, result)
    if result.kind not in "cb":
        require_real(array, f"a sum in {result}")
    if result in (np.float16, np.float32):
        return Summands(as_dtype(as_dtype(array, result), np.float32), _FLOAT32, result)
    if result == np.bool_:
        return Summands(as_dtype(array, result), _INT32, result)
    if result == np.int32 and not is_wide(array.dtype):
        return Summands(as_dtype(array, result) if array.dtype == np.float32 else array, _INT32, result)
    return Summands(array, accumulator(result), result)


def _upload_for(a: ArrayLike, dtype: np.dtype[Any]) -> Array:
    """No number is rounded on its way to `dtype`."""
    if is_uploaded(a) or dtype not in (np.float32, np.int32):
        return upload(a, keep_dtype=True)
    values = as_passed(a)
    is_kept = not is_wide(own := passed_dtype(values)) or own.kind in (dtype.kind, "c")
    return uploaded(values, None if is_kept else dtype)
