"""`sum` and `mean`: pairwise for floats, exact for integers."""

from __future__ import annotations

import math
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from glkernel import Array, kernel, thread
from glkernel._algorithms.elements import as_dtype, full, is_wide
from glkernel._algorithms.operators import operator, require_fit
from glkernel._algorithms.reduce import FAN_IN, reduce, reduce_with, term
from glkernel._algorithms.views import position
from glkernel._api.array import named_dtype

from ._arguments import operation, refuse_out
from ._axes import Axes, check_as_numpy, normalised, reduced_shape
from ._dtypes import summands, upload

# An int32 total is three digits, `(top * _BASE + middle) * _BASE + low`. FAN_IN digits add up to
# less than 2**24, so no partial sum overflows, even with float integers.
_BASE = 1 << 19


@kernel
def _add_integers(view: Any) -> tuple[int, int, int]:
    low = middle = 0
    for offset in range(FAN_IN):
        value = int(term(view, FAN_IN * position() + offset))
        low += value % _BASE
        middle += value // _BASE
    return low % _BASE, middle + low // _BASE, 0


@kernel
def _add_digits(lows: Any, middles: Any, tops: Any) -> tuple[int, int, int]:
    low = middle = top = 0
    for offset in range(FAN_IN):
        i = FAN_IN * position() + offset
        low += term(lows, i)
        middle += term(middles, i)
        top += term(tops, i)
    return low % _BASE, middle % _BASE + low // _BASE, top + middle // _BASE


def _upper_digits(middles: Any, tops: Any) -> float:
    return float(tops[thread.index]) * _BASE + float(middles[thread.index])


@kernel
def _join_digits(lows: Any, middles: Any, tops: Any) -> Any:
    upper = _upper_digits(middles, tops)
    require_fit(-(2.0**31) <= upper * _BASE < 2.0**31)
    return int(upper) * _BASE + lows[thread.index]


@kernel
def _divide_digits(lows: Any, middles: Any, tops: Any, count: float) -> float:
    return (_upper_digits(middles, tops) * _BASE + float(lows[thread.index])) / count


@kernel
def _divide(totals: Any, count: float) -> Any:
    return totals[thread.index] / count


_divide_wide = kernel(_divide, precision="full")


@operation
def sum(
    a: ArrayLike, axis: Axes = None, dtype: DTypeLike | None = None, out: None = None, keepdims: bool = False
) -> Array:
    """The sum over `axis` (an int, a tuple, or None for all), like `numpy.sum`.

    Floats are added pairwise. Integers and bools are added exactly and give int32; a total that does
    not fit raises OverflowError, at the latest when it is read. With a wider `dtype`, or a `gk.Array`
    of one, the result has numpy's dtype, and integers wrap as numpy's do.
    """
    refuse_out(out)
    array, accumulator, result = summands(a, dtype)
    axes = normalised(axis, array.ndim)
    shape = reduced_shape(array.shape, axes, keepdims)
    if array.size == 0:
        return full(shape, 0, result)
    if accumulator == np.int32:
        digits = reduce_with(_add_integers, _add_digits, array, axes)
        totals = _join_digits.launch(*digits, shape=digits[0].shape)
    else:
        totals = reduce(operator("add", accumulator), array, axes)
    return as_dtype(totals, result).reshape(shape)


@operation
def mean(
    a: ArrayLike, axis: Axes = None, dtype: DTypeLike | None = None, out: None = None, keepdims: bool = False
) -> Array:
    """The mean over `axis`, like `numpy.mean`. Integers never overflow.

    It is float32, unless `dtype` or a `gk.Array` names another width.
    """
    refuse_out(out)
    if dtype is not None and np.dtype(dtype).kind not in "fc":
        raise TypeError(f"a mean is a fraction, so dtype must be a float type, not {np.dtype(dtype)}")
    dtype = None if dtype is None else named_dtype(dtype)
    array = upload(a, keep_dtype=dtype is not None and is_wide(dtype))
    if dtype is None:
        dtype = np.result_type(array.dtype, 1.0) if is_wide(array.dtype) else np.float32
    check_as_numpy(np.mean, (1,) * array.ndim, axis)
    axes = normalised(axis, array.ndim)
    shape = reduced_shape(array.shape, axes, keepdims)
    count = 1.0 * math.prod(array.shape[one] for one in axes)  # float() would fix an exported pipeline's size
    if count == 0:
        warnings.warn("Mean of empty slice.", RuntimeWarning, stacklevel=3)
    if array.size == 0:
        return full(shape, math.nan, dtype)
    totals: tuple[Array, ...]
    if array.dtype.kind != "f" and not (is_wide(array.dtype) or is_wide(dtype)):
        totals, divide = reduce_with(_add_integers, _add_digits, array, axes), _divide_digits
    else:
        array, accumulator, _ = summands(array, dtype)
        totals = (reduce(operator("add", accumulator), array, axes),)
        divide = _divide_wide if is_wide(accumulator) else _divide
    return as_dtype(divide.launch(*totals, count, shape=totals[0].shape), dtype).reshape(shape)
