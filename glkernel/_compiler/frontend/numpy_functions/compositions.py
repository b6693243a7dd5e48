"""The functions that are made from others, written in the kernel language."""

from __future__ import annotations

from typing import Any

import numpy as np


def std(a: Any, axis: Any = None, dtype: Any = None, *, ddof: Any = 0, keepdims: bool = False) -> Any:
    return np.sqrt(np.var(a, axis, dtype, ddof=ddof, keepdims=keepdims))


def ptp(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return np.max(a, axis, keepdims=keepdims) - np.min(a, axis, keepdims=keepdims)


def count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return np.sum(np.not_equal(a, 0), axis, keepdims=keepdims)


def allclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> bool:
    return bool(np.all(np.isclose(a, b, rtol, atol, equal_nan)))


def nansum(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return np.sum(np.where(np.equal(a, a), a, np.zeros_like(a)), axis, keepdims=keepdims)


def nanmean(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    total = np.nansum(a, axis, keepdims=keepdims) / 1
    return total / np.sum(np.equal(a, a), axis, total.dtype, keepdims=keepdims)


def outer(a: Any, b: Any) -> Any:
    return np.ravel(a)[:, None] * np.ravel(b)


def vdot(a: Any, b: Any) -> Any:
    return np.dot(np.conjugate(np.ravel(a)), np.ravel(b))


def trace(a: Any) -> Any:
    return np.sum(np.diagonal(a))


def diff(a: Any, *, axis: int = -1) -> Any:
    rows = np.swapaxes(a, axis, 0)
    steps = rows[1:] != rows[:-1] if rows.dtype == np.bool_ else rows[1:] - rows[:-1]
    return np.swapaxes(steps, axis, 0)


def append(arr: Any, values: Any, axis: Any = None) -> Any:
    return np.concatenate((arr, values), axis)


def hstack(tup: Any) -> Any:
    parts = [part if np.ndim(part) else [part] for part in tup]
    return np.concatenate(parts, min(np.ndim(parts[0]) - 1, 1))


def vstack(tup: Any) -> Any:
    return np.concatenate([part if np.ndim(part) > 1 else np.reshape(part, (1, -1)) for part in tup])


def column_stack(tup: Any) -> Any:
    return np.concatenate([part if np.ndim(part) > 1 else np.reshape(part, (-1, 1)) for part in tup], 1)


def bisect(a: Any, x: Any, is_right: bool) -> int:
    """NaN comes last."""
    low, high = 0, len(a)
    while low < high:
        middle = (low + high) // 2
        entry = a[middle]
        if (entry <= x or x != x) if is_right else (entry < x or (x != x and entry == entry)):
            low = middle + 1
        else:
            high = middle
    return low


def interpolate(x: Any, passed: int, xp: Any, fp: Any, left: Any, right: Any) -> Any:
    """`passed` of the points are at or before x."""
    last = len(xp) - 1
    below, above = min(max(passed - 1, 0), last), min(max(passed, 0), last)
    x0, x1, y0, y1 = xp[below], xp[above], fp[below], fp[above]
    slope = (y1 - y0) / (x1 - x0)
    y = slope * (x - x0) + y0
    if y != y:  # An infinite value on one side may still leave an answer.
        y = y0 if y0 == y1 else slope * (x - x1) + y1
    if x != x:
        return x if last else y0
    return y0 if x == x0 else left if passed == 0 else right if passed > last else y


FUNCTIONS: dict[Any, Any] = {
    getattr(np, function.__name__): function
    for function in (
        allclose, append, column_stack, count_nonzero, diff, hstack, nanmean, nansum, outer,
        ptp, std, trace, vdot, vstack,
    )
}  # fmt: skip
