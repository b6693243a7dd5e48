"""Weighted means, ranges and covariances."""

from __future__ import annotations

from typing import Any

from numpy.typing import DTypeLike

from . import _elementwise as ew
from . import _graph as graph
from . import _reductions as reductions
from . import _views as views
from ._array import array_of, ndarray, read
from ._conversion import asarray
from ._creation import dtype_or, full_like
from ._dtypes import FLOAT32, INT64, floating, promoted, real_dtype
from ._joining import concat
from ._operands import classify, node_of
from ._reductions import Axes
from ._shapes import atleast_2d, broadcast_to, expand_dims, moveaxis

__all__ = ["average", "corrcoef", "cov", "ptp"]


def ptp(x: Any, /, axis: Axes = None, out: Any = None, keepdims: bool = False) -> Any:
    """The largest element over `axis`, less the smallest."""
    array = asarray(x)
    return ew.subtract(array.max(axis, None, keepdims), array.min(axis, None, keepdims), out=out)


def _divisor(total: Any) -> Any:
    if total == 0:
        raise ZeroDivisionError("Weights sum to zero, can't be normalized")
    return total


def average(
    x: Any, /, axis: Axes = None, weights: Any = None, returned: bool = False, *, keepdims: bool = False
) -> Any:
    """The weighted mean over `axis`, and if `returned` also the sum of the weights."""
    array = asarray(x)
    if weights is None:
        mean = reductions.mean(array, axis, keepdims=keepdims)
        return (mean, full_like(mean, array.size / (mean.size or 1))) if returned else mean
    dtype = floating(promoted(array.dtype, classify(weights)[1]))
    shares = asarray(weights, dtype)
    if shares.shape != array.shape:
        if axis is None:
            raise TypeError("Axis must be specified when shapes of a and weights differ.")
        axes = views.axis_numbers(axis, array.ndim)
        if shares.shape != tuple(array.shape[one] for one in axes):
            raise ValueError("Shape of weights must be consistent with shape of a along specified axis.")
        shares = moveaxis(expand_dims(shares, range(len(axes), array.ndim)), range(len(axes)), axes)
    total = graph.checked(graph.apply(_divisor, dtype, [read(shares.sum(axis, keepdims=keepdims))]))
    mean = ew.divide((array.astype(dtype) * shares).sum(axis, keepdims=keepdims), total)
    return (mean, broadcast_to(total, mean.shape).copy()) if returned else mean


def _variables(x: Any, rowvar: bool, is_second: bool) -> ndarray:
    """One in each row."""
    array = asarray(x)
    if array.ndim > 2:
        raise ValueError(f"{'y' if is_second else 'm'} has more than 2 dimensions")
    rows: ndarray = atleast_2d(array)
    return rows if rowvar or array.ndim < 2 or (is_second and rows.shape[0] == 1) else rows.T


def _weight(weight: Any, is_count: int) -> Any:
    if weight < 0 or (is_count != 0 and weight % 1 != 0):
        raise ValueError("weights cannot be negative, and fweights must be whole numbers")
    return weight


def _weights(given: Any, is_count: bool, rows: ndarray) -> Any:
    if given is None:
        return 1.0
    node = node_of(given, real_dtype(rows.dtype))
    if node.shape != rows.shape[1:]:
        raise RuntimeError("there must be one weight for each sample, in a 1-d array")
    return array_of(graph.checked(graph.apply(_weight, node.dtype, [node], 2, int(is_count))))


def cov(
    m: Any, y: Any = None, rowvar: bool = True, bias: bool = False, ddof: int | None = None,
    fweights: Any = None, aweights: Any = None, *, dtype: DTypeLike | None = None,
) -> Any:  # fmt: skip
    """The covariance matrix of the variables in the rows, or else the columns, of `m` and `y`."""
    if ddof is not None and ddof != int(ddof):
        raise ValueError("ddof must be integer")
    less = int(not bias) if ddof is None else ddof
    parts = [_variables(m, rowvar, False), *([] if y is None else [_variables(y, rowvar, True)])]
    wanted = dtype_or(dtype, promoted(FLOAT32, *[floating(part.dtype) for part in parts]))
    rows = concat([_from_first(part).astype(wanted) for part in parts])
    if fweights is None and aweights is None:
        weighted = deviations = rows - rows.mean(1, keepdims=True)
        freedom = rows.shape[1] - less
    else:
        reliability = _weights(aweights, False, rows)
        shares = _weights(fweights, True, rows) * reliability
        deviations = rows - average(rows, 1, shares, keepdims=True)
        weighted, total = deviations * shares, shares.sum()
        freedom = total - less * (1 if aweights is None else (shares * reliability).sum() / total)
    scale = ew.maximum(node_of(freedom, real_dtype(wanted)), 0)
    return (deviations @ weighted.T.conj() / scale).squeeze()


def _from_first(rows: ndarray) -> Any:
    """float32 would round away the differences between large ints."""
    return rows.astype(INT64) - rows[:, :1] if rows.dtype.kind in "iu" and rows.itemsize == 4 else rows


def corrcoef(x: Any, y: Any = None, rowvar: bool = True, *, dtype: DTypeLike | None = None) -> Any:
    """Pearson's correlations between the variables that `cov` takes."""
    covariances = cov(x, y, rowvar, dtype=dtype)
    if not covariances.ndim:
        return covariances / covariances
    spreads = ew.sqrt(covariances.diagonal().real)
    found = covariances / spreads[:, None] / spreads
    for part in (found.real, found.imag) if found.dtype.kind == "c" else (found,):
        ew.clip(part, -1, 1, out=part)
    return found
