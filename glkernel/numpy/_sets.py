"""Arrays as sets. All but `isin` read back the size of their result."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from . import _elementwise as ew
from . import _graph as graph
from . import _views as views
from ._array import array_of, ndarray, read
from ._creation import ones_like, zeros_like
from ._cumulative import diff
from ._dtypes import BOOL, INT32
from ._joining import concat
from ._nodes import LazyNode
from ._operands import node_of
from ._reductions import any, cumsum
from ._searching import comparable, flatnonzero, places_in
from ._shapes import moveaxis, reshape
from ._sorting import order_by, order_of, sorted_along
from ._taking import taken

__all__ = [
    "intersect1d", "isin", "setdiff1d", "setxor1d", "union1d", "unique", "unique_all", "unique_counts",
    "unique_inverse", "unique_values",
]  # fmt: skip


class UniqueAllResult(NamedTuple):
    values: ndarray
    indices: ndarray
    inverse_indices: ndarray
    counts: ndarray


class UniqueCountsResult(NamedTuple):
    values: ndarray
    counts: ndarray


class UniqueInverseResult(NamedTuple):
    values: ndarray
    inverse_indices: ndarray


def _run_starts(ordered: ndarray, equal_nan: bool) -> ndarray:
    """Whether each element, or each row of a matrix, differs from the one before."""
    later, earlier = ordered[1:], ordered[:-1]
    differs = later != earlier
    if ordered.ndim > 1:
        differs = any(differs, 1)
    elif equal_nan and ordered.dtype.kind in "fc":
        differs &= ~ew.isnan(earlier)
    starts: ndarray = concat([ones_like(ordered, BOOL, shape=min(ordered.shape[0], 1)), differs])
    return starts


def _row_order(rows: ndarray) -> LazyNode:
    columns = [read(column) for column in rows.T[::-1]]
    return order_by(columns or [read(zeros_like(rows, BOOL, shape=rows.shape[0]))], 0)


def unique(
    x: Any, /, return_index: bool = False, return_inverse: bool = False, return_counts: bool = False,
    axis: int | None = None, *, equal_nan: bool = True, sorted: bool = True,
) -> Any:  # fmt: skip
    """The distinct elements, or slices along `axis`, in order.

    On request also where each first occurs, which of them each of `x` is, and how often each occurs.
    """
    node = node_of(x)
    axis = axis if axis is None else views.axis_number(axis, len(node.shape))
    if axis is None or len(node.shape) == 1:
        axis, items, rest = None, reshape(node, -1), node.shape[:0]
    else:
        length, *others = (moved := moveaxis(node, axis, 0)).shape
        items, rest = reshape(moved, (length, math.prod(others))), tuple(others)
    if rest or return_index or return_inverse:
        order = _row_order(items) if rest else order_of(read(items), 0)
        ordered = taken(read(items), order, 0)
    else:
        ordered = sorted_along(read(items), 0)
    is_start = _run_starts(array_of(ordered), equal_nan)
    starts = flatnonzero(is_start)
    values = array_of(taken(ordered, read(starts), 0))
    found = [values if axis is None else moveaxis(reshape(values, (starts.size, *rest)), 0, axis)]
    if return_index:
        found.append(array_of(taken(order, read(starts), 0)))
    if return_inverse:
        inverse = zeros_like(is_start, INT32)
        inverse[array_of(order)] = cumsum(is_start) - 1
        found.append(inverse if rest else reshape(inverse, node.shape))
    if return_counts:
        found.append(diff(starts, append=items.shape[0]))
    return found[0] if len(found) == 1 else tuple(found)


def unique_all(x: Any, /) -> UniqueAllResult:
    """All that `unique` can give. Here, as in its three kin, no NaN equals another."""
    return UniqueAllResult(*unique(x, True, True, True, equal_nan=False))


def unique_counts(x: Any, /) -> UniqueCountsResult:
    """The distinct elements, and how often each occurs."""
    return UniqueCountsResult(*unique(x, return_counts=True, equal_nan=False))


def unique_inverse(x: Any, /) -> UniqueInverseResult:
    """The distinct elements, and which of them each element is."""
    return UniqueInverseResult(*unique(x, return_inverse=True, equal_nan=False))


def unique_values(x: Any, /) -> Any:
    """The distinct elements."""
    return unique(x, equal_nan=False)


def isin(
    x1: Any, x2: Any, /, assume_unique: bool = False, invert: bool = False, *, kind: str | None = None
) -> ndarray:
    """Whether each element of `x1` equals one of `x2`."""
    values, members = comparable(x1, x2)
    if 0 in members.shape:
        return array_of(graph.scalar(bool(invert), BOOL, values.shape, values.device))
    ordered = sorted_along(read(reshape(members, -1)), 0)
    places = ew.minimum.node(places_in(ordered, values, False), ordered.shape[0] - 1)
    return array_of((ew.not_equal if invert else ew.equal).node(taken(ordered, places, 0), values))


def union1d(x1: Any, x2: Any, /) -> Any:
    """The distinct elements that either has, in order."""
    return unique(concat(comparable(x1, x2), None))


def intersect1d(x1: Any, x2: Any, /, assume_unique: bool = False) -> Any:
    """The distinct elements that both have, in order."""
    first, second = comparable(x1, x2)
    return unique(array_of(first)[isin(first, second)])


def setdiff1d(x1: Any, x2: Any, /, assume_unique: bool = False) -> Any:
    """The distinct elements that only the first has: in order, unless `assume_unique`."""
    first = reshape(x1, -1) if assume_unique else unique(x1)
    return first[isin(first, x2, invert=True)]


def setxor1d(x1: Any, x2: Any, /, assume_unique: bool = False) -> Any:
    """The distinct elements that only one of them has, in order."""
    first, second = comparable(x1, x2)
    return array_of(sorted_along(read(concat([setdiff1d(first, second), setdiff1d(second, first)])), 0))
