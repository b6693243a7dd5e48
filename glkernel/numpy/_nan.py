"""The reductions that leave NaN out. Each takes the arguments of the one that it is named after."""

from __future__ import annotations

import math
from typing import Any

from numpy.typing import DTypeLike

from . import _elementwise as ew
from . import _graph as graph
from . import _reductions as reductions
from ._array import ndarray, read
from ._conversion import asarray
from ._dtypes import BOOL
from ._reductions import Axes
from ._ufuncs import deliver

__all__ = [
    "nanargmax", "nanargmin", "nancumprod", "nancumsum", "nanmax", "nanmean", "nanmin", "nanprod", "nanstd",
    "nansum", "nanvar",
]  # fmt: skip


def _replaced(x: Any, value: float) -> ndarray:
    array = asarray(x)
    return asarray(ew.where(ew.isnan(array), value, array)) if array.dtype.kind in "fc" else array


def _numbers(array: ndarray, where: Any = True) -> Any:
    """The `where` argument that also leaves NaN out."""
    return ew.logical_and(~ew.isnan(array), where) if array.dtype.kind in "fc" else where


def nansum(x: Any, /, *args: Any, **options: Any) -> Any:
    """`sum`, with NaN as 0."""
    return reductions.sum(_replaced(x, 0), *args, **options)


def nanprod(x: Any, /, *args: Any, **options: Any) -> Any:
    """`prod`, with NaN as 1."""
    return reductions.prod(_replaced(x, 1), *args, **options)


def nancumsum(x: Any, /, *args: Any, **options: Any) -> Any:
    """`cumsum`, with NaN as 0."""
    return reductions.cumsum(_replaced(x, 0), *args, **options)


def nancumprod(x: Any, /, *args: Any, **options: Any) -> Any:
    """`cumprod`, with NaN as 1."""
    return reductions.cumprod(_replaced(x, 1), *args, **options)


def nanmean(x: Any, /, *args: Any, where: Any = True, **options: Any) -> Any:
    """`mean` of the numbers, or NaN where there is none."""
    array = asarray(x)
    return reductions.mean(array, *args, where=_numbers(array, where), **options)


def nanvar(
    x: Any, /, axis: Axes = None, dtype: DTypeLike | None = None, out: Any = None, ddof: float = 0,
    keepdims: bool = False, *, where: Any = True, correction: float | None = None,
) -> Any:  # fmt: skip
    """`var` of the numbers, or NaN where there are no more than `ddof`."""
    array = asarray(x)
    used = _numbers(array, where)
    found = reductions.var(array, axis, dtype, None, ddof, keepdims, where=used, correction=correction)
    if array.dtype.kind in "fc" and (correction or ddof):
        counts = reductions.count_nonzero(used, axis, keepdims=keepdims)
        found = ew.where(counts > (correction or ddof), found, math.nan)
    return deliver(read(found), out, casting="unsafe")


def nanstd(
    x: Any, /, axis: Axes = None, dtype: DTypeLike | None = None, out: Any = None, ddof: float = 0,
    keepdims: bool = False, *, where: Any = True, correction: float | None = None,
) -> Any:  # fmt: skip
    """The square root of `nanvar`."""
    return ew.sqrt(nanvar(x, axis, dtype, None, ddof, keepdims, where=where, correction=correction), out=out)


def _extreme(
    function: Any, blank: float, x: Any, axis: Axes = None, out: Any = None, keepdims: bool = False,
    initial: Any = None, where: Any = True,
) -> Any:  # fmt: skip
    array = asarray(x)
    found = function(_replaced(array, blank), axis, None, keepdims, initial, where)
    if array.dtype.kind == "f" and initial is None:
        found = ew.where(reductions.any(_numbers(array), axis, None, keepdims), found, math.nan)
    return deliver(read(found), out, casting="unsafe")


def nanmin(x: Any, /, *args: Any, **options: Any) -> Any:
    """`min` of the numbers, or NaN where there is none."""
    return _extreme(reductions.min, math.inf, x, *args, **options)


def nanmax(x: Any, /, *args: Any, **options: Any) -> Any:
    """`max` of the numbers, or NaN where there is none."""
    return _extreme(reductions.max, -math.inf, x, *args, **options)


def _require_number(has_number: Any) -> Any:
    if not has_number:
        raise ValueError("All-NaN slice encountered")
    return has_number


def _position(function: Any, blank: float, x: Any, axis: int | None, out: Any, keepdims: bool) -> Any:
    array = asarray(x)
    found = function(_replaced(array, blank), axis, keepdims=keepdims)
    if array.dtype.kind == "f":
        has_number = read(reductions.any(_numbers(array), axis, None, keepdims))
        found = ew.where(graph.checked(graph.apply(_require_number, BOOL, [has_number])), found, 0)
    return deliver(read(found), out)


def nanargmin(x: Any, /, axis: int | None = None, out: Any = None, *, keepdims: bool = False) -> Any:
    """`argmin`, with NaN as inf. A slice that has nothing else is a ValueError."""
    return _position(reductions.argmin, math.inf, x, axis, out, keepdims)


def nanargmax(x: Any, /, axis: int | None = None, out: Any = None, *, keepdims: bool = False) -> Any:
    """`argmax`, with NaN as -inf. A slice that has nothing else is a ValueError."""
    return _position(reductions.argmax, -math.inf, x, axis, out, keepdims)
