"""Counting into bins, by `ops`."""

from __future__ import annotations

from typing import Any

import numpy as np

from glkernel import ops
from glkernel._api.array import Array

from . import _elementwise as ew
from . import _graph as graph
from ._array import array_of, lacking, ndarray, read
from ._conversion import asarray
from ._cumulative import diff
from ._dtypes import BOOL, FLOAT32, INT32, floating, promoted
from ._fusion import evaluate
from ._indexing import on_device_of
from ._nodes import LazyNode, load
from ._operands import cast, common, for_operations, node_of
from ._searching import searchsorted

__all__ = ["bincount", "histogram", "histogram2d"]


def bincount(x: Any, /, weights: Any = None, minlength: int = 0) -> ndarray:
    """How often each int from 0 occurs, or the sum of its weights. It reads back the extremes."""
    keys = node_of(x)
    if weights is None:
        return array_of(load(on_device_of(keys, ops.bincount, evaluate(keys), None, minlength)))
    amounts = node_of(weights)
    dtype = promoted(FLOAT32, floating(amounts.dtype))
    totals = on_device_of(keys, ops.bincount, evaluate(keys), evaluate(cast(amounts, dtype)), minlength)
    return array_of(cast(load(totals), dtype))


def _counted(values: LazyNode, bins: Any, range: Any, weights: Any) -> tuple[ndarray, LazyNode]:
    """The counts, and the edges that `ops` gives."""
    amounts = None if weights is None else node_of(weights)
    terms = None if amounts is None else evaluate(for_operations(amounts))
    data = evaluate(for_operations(values))
    counts, edges = map(load, on_device_of(values, ops.histogram, data, bins, range, None, terms))
    return array_of(cast(counts, INT32 if amounts is None else amounts.dtype)), edges


def _rising(low: Any, high: Any) -> Any:
    if not low <= high:
        raise ValueError("`bins` must increase monotonically, when an array")
    return True


def _bin_numbers(values: Any, edges: ndarray) -> Any:
    """From 0, and negative for a value that is in no bin."""
    if edges.ndim != 1 or edges.size < 2:
        raise ValueError("`bins` must be 1d and have two edges or more, when an array")
    graph.checked(graph.apply(_rising, BOOL, [read(edges[:-1]), read(edges[1:])]))
    return ew.where(ew.less_equal(values, edges[-1]), searchsorted(edges[:-1], values, "right") - 1, -1)


def _count_numbers(numbers: Any, size: int, weights: Any) -> ndarray:
    return _counted(read(numbers), int(size), (0, int(size)), weights)[0]


def _density(counts: ndarray, sizes: Any) -> Any:
    shares = counts.astype(promoted(floating(counts.dtype), floating(sizes.dtype)))
    return shares / sizes.astype(shares.dtype) / shares.sum()


def histogram(
    x: Any, /, bins: Any = 10, range: Any = None, density: bool | None = None, weights: Any = None
) -> tuple[ndarray, ndarray]:
    """Counts and edges. Given neither edges nor `range`, it reads back the extremes."""
    values = node_of(x)
    if isinstance(bins, str):
        lacking(f"histogram with bins={bins!r}")
    if isinstance(bins, Array) and bins.ndim:
        edges = asarray(bins)
        counts = _count_numbers(_bin_numbers(values, edges), edges.size - 1, weights)
    else:
        ends = range if range is None else [end.item() if isinstance(end, Array) else end for end in range]
        counts, made = _counted(values, bins, ends, weights)
        edges = asarray(bins if np.ndim(bins) else cast(made, floating(values.dtype)), device=values.device)
    return _density(counts, diff(edges)) if density else counts, edges


def _edges(values: ndarray, bins: Any, ends: Any) -> ndarray:
    """In the dtype that numpy compares with, since a value may lie right on one."""
    if np.ndim(bins):
        return asarray(bins)
    if ends is None:
        ends = (values.min().numpy()[()], values.max().numpy()[()]) if values.size else (0, 1)
    low, high = (end.numpy()[()] if isinstance(end, Array) else end for end in ends)
    if bins < 1 or not -np.inf < low <= high < np.inf:
        raise ValueError(f"cannot make {bins} bins from {low} to {high}")
    margin = 0.5 if low == high else 0
    return asarray(np.linspace(low - margin, high + margin, bins + 1), device=values.device)


def histogram2d(
    x: Any, y: Any, bins: Any = 10, range: Any = None, density: bool | None = None, weights: Any = None
) -> tuple[ndarray, ndarray, ndarray]:
    """The counts of points in a grid, as floats, and its edges along `x` and along `y`."""
    points = [asarray(node) for node in common(x, y)]
    if points[0].ndim != 1 or points[0].shape != points[1].shape:
        raise ValueError("x and y must be vectors of the same length.")
    each = bins if hasattr(bins, "__len__") and len(bins) == 2 else (bins, bins)
    edges = [_edges(*one) for one in zip(points, each, (None, None) if range is None else range, strict=True)]
    rows, columns = map(_bin_numbers, points, edges)
    height, width = (one.size - 1 for one in edges)
    numbers = ew.where((rows < 0) | (columns < 0), -1, rows * width + columns)
    amounts = None if weights is None else asarray(weights)
    dtype = promoted(FLOAT32, *[floating(one.dtype) for one in (points[0], amounts) if one is not None])
    counts = _count_numbers(numbers, height * width, None if amounts is None else amounts.astype(dtype))
    counts = counts.reshape(height, width).astype(dtype)
    if density:
        counts = _density(counts, ew.multiply.outer(*map(diff, edges))).astype(dtype)
    along_x, along_y = (
        one if np.ndim(given) else one.astype(floating(points[0].dtype))
        for one, given in zip(edges, each, strict=True)
    )
    return counts, along_x, along_y
