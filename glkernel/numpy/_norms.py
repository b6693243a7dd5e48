"""The norms of `linalg`, as element-wise steps that fuse into reductions."""

from __future__ import annotations

import math
from typing import Any

from . import _elementwise as ew
from . import _reductions as reductions
from ._array import lacking, ndarray
from ._conversion import asarray
from ._dtypes import floating
from ._reductions import Axes
from ._views import axis_numbers

Order = float | str | None


def _inexact(x: Any) -> ndarray:
    array = asarray(x)
    return asarray(array, floating(array.dtype))


def norm(x: Any, ord: Order = None, axis: Axes = None, keepdims: bool = False) -> Any:
    """The norm of vectors along one axis, or of matrices along two. By default, that of all the elements."""
    array = _inexact(x)
    axes = axis_numbers(axis, array.ndim)
    if len(axes) == 1 or (axis is None and ord is None):
        return vector_norm(array, axis=axes, keepdims=keepdims, ord=2 if ord is None else ord)
    if len(axes) != 2:
        raise ValueError("Improper number of dimensions to norm.")
    if ord in (None, "fro", "f"):
        return vector_norm(array, axis=axes, keepdims=keepdims)
    if ord in (2, -2, "nuc"):
        lacking(f"matrix norm of order {ord!r}, which needs singular values")
    if ord not in (1, -1, math.inf, -math.inf):
        raise ValueError("Invalid norm order for matrices.")
    assert not isinstance(ord, str | None)
    sums = reductions.sum(ew.abs(array), axes[0] if abs(ord) == 1 else axes[1], keepdims=True)
    return vector_norm(sums, axis=axes, keepdims=keepdims, ord=math.copysign(math.inf, ord))


def vector_norm(x: Any, /, *, axis: Axes = None, keepdims: bool = False, ord: Order = 2) -> Any:
    """The `ord`-norm of the elements along `axis`, by default all of them."""
    array = _inexact(x)
    if isinstance(ord, str):
        raise ValueError(f"Invalid norm order '{ord}' for vectors")
    if ord is None or ord == 2:
        squares = (
            ew.square(array.real) + ew.square(array.imag) if array.dtype.kind == "c" else ew.square(array)
        )
        return ew.sqrt(reductions.sum(squares, axis, keepdims=keepdims))
    sizes = ew.abs(array)
    if ord == math.inf:
        return reductions.max(sizes, axis, keepdims=keepdims, initial=0)
    if ord == -math.inf:
        return reductions.min(sizes, axis, keepdims=keepdims)
    if ord in (0, 1):
        return reductions.sum(sizes if ord else sizes != 0, axis, sizes.dtype, keepdims=keepdims)
    return reductions.sum(sizes ** float(ord), axis, keepdims=keepdims) ** (1 / float(ord))


def matrix_norm(x: Any, /, *, keepdims: bool = False, ord: Order = "fro") -> Any:
    """The norm of each matrix. `ord` is "fro", 1, -1, inf or -inf."""
    return norm(x, ord, (-2, -1), keepdims)
