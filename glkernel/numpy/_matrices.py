"""Diagonals and triangles."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from glkernel._api.array import Array
from glkernel._api.device import Device

from . import _elementwise as ew
from . import _graph as graph
from . import _views as views
from ._array import array_of, lacking, ndarray, read, view_of
from ._conversion import laid_out, on, shared
from ._creation import dtype_or, filled, new_shape
from ._dtypes import BOOL
from ._indexing import store
from ._nodes import LazyNode, Shape
from ._operands import cast, node_of
from ._ranges import arange
from ._rearranging import resize
from ._reductions import sum
from ._shapes import ravel
from ._views import IndexMap

__all__ = [
    "diag", "diag_indices", "diagflat", "diagonal", "eye", "fill_diagonal", "identity", "trace", "tri",
    "tril", "tril_indices", "triu", "triu_indices",
]  # fmt: skip


def _on_diagonal(index: Any, k: int) -> Any:
    return index[-1] - index[-2] == k


def _up_to_diagonal(index: Any, k: int) -> Any:
    return index[-1] - index[-2] <= k


def _mask(test: Any, shape: Shape, k: Any, device: Any = None) -> LazyNode:
    k = views.as_length(k)
    k = -shape[-2] if k < -shape[-2] else shape[-1] if k > shape[-1] else k
    return on(device, graph.gather, test, shape, BOOL, (), (k,))


def eye(
    N: int, M: int | None = None, k: int = 0, dtype: DTypeLike | None = None, order: str = "C", *,
    device: Device | None = None,
) -> ndarray:  # fmt: skip
    """Ones on the diagonal that is `k` above the main one, and zeros elsewhere."""
    shape = new_shape((N, N if M is None else M))
    return laid_out(on(device, lambda: cast(_mask(_on_diagonal, shape, k), dtype_or(dtype))), order)


def identity(n: int, dtype: DTypeLike | None = None) -> ndarray:
    """The square `eye`."""
    return eye(n, dtype=dtype)


def tri(N: int, M: int | None = None, k: int = 0, dtype: DTypeLike | None = None) -> ndarray:
    """Ones on and below the diagonal `k`, and zeros elsewhere."""
    return array_of(cast(_mask(_up_to_diagonal, new_shape((N, N if M is None else M)), k), dtype_or(dtype)))


def _triangle(x: Any, k: int, is_lower: bool) -> ndarray:
    node = node_of(x)
    if not node.shape:
        raise TypeError("a triangle needs an array with at least one axis")
    shape = node.shape * 2 if len(node.shape) == 1 else node.shape
    choices = [node, graph.scalar(0, node.dtype)][:: 1 if is_lower else -1]
    below = _mask(_up_to_diagonal, shape, k, graph.device_for([node]))
    return array_of(graph.apply(np.where, node.dtype, [below, *choices]))


def tril(x: Any, /, k: int = 0) -> ndarray:
    """With zeros above the diagonal `k` of each matrix."""
    return _triangle(x, k, True)


def triu(x: Any, /, k: int = 0) -> ndarray:
    """With zeros below the diagonal `k` of each matrix."""
    return _triangle(x, k - 1, False)


def tril_indices(n: int, k: int = 0, m: int | None = None) -> Any:
    """The rows and the columns of the elements that `tril` keeps. It reads back their number."""
    return ew.where(tri(n, m, k, BOOL))


def triu_indices(n: int, k: int = 0, m: int | None = None) -> Any:
    """The rows and the columns of the elements that `triu` keeps. It reads back their number."""
    return ew.where(~tri(n, m, k - 1, BOOL))


def diag_indices(n: int, ndim: int = 2) -> tuple[ndarray, ...]:
    """The indices of the main diagonal."""
    return (arange(n),) * ndim


def diagonal(x: Any, /, offset: int = 0, axis1: int = 0, axis2: int = 1) -> ndarray:
    """A read-only view without those two axes, and with their diagonal as its last."""
    array, offset = shared(x), views.as_length(offset)
    if array.ndim < 2:
        raise ValueError("diag requires an array of at least two dimensions")
    rows, columns = views.axis_numbers((axis1, axis2), array.ndim)
    starts = {rows: max(-offset, 0), columns: max(offset, 0)}
    length = max(min(array.shape[axis] - start for axis, start in starts.items()), 0)
    others = [axis for axis in range(array.ndim) if axis not in starts]
    strides = tuple(
        (len(others), starts[axis] if length else 0, 1) if axis in starts else (others.index(axis), 0, 1)
        for axis in range(array.ndim)
    )
    shape = (*[array.shape[axis] for axis in others], length)
    return view_of(array, IndexMap(shape, strides), is_writable=False)


def diag(v: Any, /, k: int = 0) -> ndarray:
    """The diagonal `k` of a matrix, or the matrix that has a vector there."""
    array = shared(v)
    if array.ndim == 2:
        return diagonal(array, k)
    if array.ndim != 1:
        raise ValueError("Input must be 1- or 2-d.")
    k = views.as_length(k)
    blank = filled((array.size + abs(k),) * 2, 0, array.dtype, graph.device_for([read(array)]))
    line = IndexMap(array.shape, ((0, max(-k, 0), 1), (0, max(k, 0), 1)))
    return array_of(graph.update(blank, line, read(array)))


def diagflat(v: Any, /, k: int = 0) -> ndarray:
    """The matrix that has all the elements on its diagonal `k`."""
    return diag(ravel(v), k)


def fill_diagonal(x: Any, /, val: Any, wrap: bool = False) -> None:
    """Write to the main diagonal, repeating the values as often as it takes."""
    if not isinstance(x, Array):
        raise TypeError(f"fill_diagonal writes to an array on a device, not to {type(x).__name__}")
    if x.ndim < 2:
        raise ValueError("array must be at least 2-d")
    if x.ndim > 2 and any(length != x.shape[0] for length in x.shape):
        raise ValueError("All dimensions of input must be of equal length")
    if wrap and x.shape[0] > x.shape[1] + 1:
        lacking("fill_diagonal with wrap=True")
    values, shape = node_of(val, x.dtype), (min(x.shape),)
    if 0 not in values.shape:
        line = view_of(x, IndexMap(shape, ((0, 0, 1),) * x.ndim))
        store(line, resize(values, shape) if values.shape else values)


def trace(
    x: Any,
    /,
    offset: int = 0,
    axis1: int = 0,
    axis2: int = 1,
    dtype: DTypeLike | None = None,
    out: Any = None,
) -> Any:
    """The sum of `diagonal`."""
    return sum(diagonal(x, offset, axis1, axis2), -1, dtype, out)
