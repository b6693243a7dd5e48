"""`sum` and `mean`: pairwise for floats, exact for integers."""

from __future__ import annotations

import math
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from glkernel import Array, LimitError, kernel, thread
from glkernel._algorithms.elements import as_dtype, full, is_wide
from glkernel._algorithms.operators import operator, require_fit
from glkernel._algorithms.reduce import FAN_IN, reduce, reduce_with, term
from glkernel._algorithms.views import position
from glkernel._api.array import as_passed, named_dtype

from ._arguments import operation, refuse_out
from ._axes import Axes, check_as_numpy, normalised, reduced_shape
from ._dtypes import accumulator, summands, upload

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


@kernel(precision="full")
def _add_totals(a: Any, b: Any) -> Any:
    return a[thread.index] + b[thread.index]


def _sum_of_halves(a: ArrayLike, axis: Axes, dtype: DTypeLike | None, keepdims: bool) -> Array | None:
    """For host data that no texture holds at its own width. None if it cannot be added up in parts."""
    values = as_passed(a)
    if dtype is None or isinstance(values, Array) or accumulator(named_dtype(dtype)) != dtype:
        return None
    longest = max(normalised(axis, values.ndim), key=values.shape.__getitem__, default=None)
    if not is_wide(dtype) or longest is None or values.shape[longest] < 2:
        return None
    halves = [sum(half, axis, dtype, keepdims=keepdims) for half in np.array_split(values, 2, longest)]
    total: Array = _add_totals.launch(*halves, shape=halves[0].shape)
    return total


@operation
def sum(
    a: ArrayLike, axis: Axes = None, dtype: DTypeLike | None = None, out: None = None, keepdims: bool = False
) -> Array:
    """The sum over `axis` (an int, a tuple, or None for all), like `numpy.sum`.

    Floats are added as a tree. Integers and bools are added exactly and give int32; a total that does
    not fit raises OverflowError, at the latest when it is read. With a wider `dtype`, or a `gk.Array`
    of one, the result has numpy's dtype, and integers wrap as numpy's do.
    """
    refuse_out(out)
    try:
        array, accumulator, result = summands(a, dtype)
    except LimitError:
        if (total := _sum_of_halves(a, axis, dtype, keepdims)) is None:
            raise
        return total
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
    try:
        array = upload(a, keep_dtype=dtype is not None and is_wide(dtype))
    except LimitError:
        if (total := _sum_of_halves(a, axis, dtype, keepdims)) is None:
            raise
        return as_dtype(_divide_wide.launch(total, np.size(a) // total.size, shape=total.shape), total.dtype)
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
