"""Finding elements: those that are not zero, and places in a sorted array."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from glkernel._algorithms.views import first_where
from glkernel._api.symbols import Symbol

from . import _elementwise as ew
from . import _graph as graph
from . import _indexing as indexing
from . import _views as views
from ._array import array_of, lacking, ndarray, read, result
from ._conversion import asarray
from ._creation import new_shape
from ._dtypes import BOOL, INT32, INT64, promoted
from ._fusion import evaluate
from ._joining import stack
from ._nodes import LazyNode
from ._operands import cast, classify, converted, node_of, on_one_device, truth
from ._reductions import all
from ._shapes import reshape
from ._taking import take

__all__ = [
    "argwhere", "digitize", "flatnonzero", "nonzero", "ravel_multi_index", "searchsorted", "unravel_index",
]  # fmt: skip


def nonzero(x: Any, /) -> tuple[ndarray, ...]:
    """For each axis, the indices of the elements that are not zero. It reads back their number."""
    flags = truth(x)
    if not flags.shape:
        raise ValueError("Calling nonzero on 0d arrays is not allowed. Use atleast_1d(x).nonzero() instead.")
    return tuple(map(array_of, indexing.nonzero(flags)))


def flatnonzero(x: Any, /) -> ndarray:
    """`nonzero` of the flattened array."""
    return nonzero(reshape(truth(x), -1))[0]


def argwhere(x: Any, /) -> ndarray:
    """A row for each element that is not zero, with its index."""
    flags = truth(x)
    found: ndarray = stack(nonzero(flags), 1) if flags.shape else flatnonzero(flags)[:, None][:, :0]
    return found


def comparable(*values: Any) -> list[LazyNode]:
    """In one dtype, which is wide enough that no int is rounded or out of its range."""
    operands, kinds = zip(*map(classify, values), strict=True)
    dtype = promoted(*kinds)
    for operand, kind in zip(operands, kinds, strict=True):
        if isinstance(kind, np.dtype):
            dtype = promoted(dtype, kind)
        elif kind is int and dtype.kind in "iu" and type(operand) is not Symbol and np.size(operand):
            limits = np.iinfo(dtype)
            fits = limits.min <= int(np.min(operand)) and int(np.max(operand)) <= limits.max
            dtype = dtype if fits else promoted(dtype, INT64)
    return on_one_device(converted(operands, kinds, [dtype] * len(kinds)))


def _is_before(a: Any, b: Any) -> Any:
    """In the order of `sort`, which has NaN last."""
    return a < b or (b != b and a == a)


def _is_before_complex(a: Any, b: Any) -> Any:
    nans = [(2 if z.real != z.real else 0) + (1 if z.imag != z.imag else 0) for z in (a, b)]
    by_parts = _is_before(a.real, b.real) or (not _is_before(b.real, a.real) and _is_before(a.imag, b.imag))
    return by_parts if nans[0] == nans[1] else nans[0] < nans[1]


def _place(
    index: Any, is_right: bool, before: Any, ordered: Any, values: Any, length: int, steps: int
) -> Any:
    value = values(index)

    def is_past(i: int) -> Any:
        return before(value, ordered((i,))) if is_right else not before(ordered((i,)), value)

    return first_where(is_past, length, steps)


def places_in(ordered: LazyNode, values: LazyNode, is_right: bool) -> LazyNode:
    """A binary search of a sorted vector, for values of its dtype."""
    length = ordered.shape[0]
    if length == 0 or 0 in values.shape:
        return graph.scalar(0, INT32, values.shape, ordered.device)
    evaluate(ordered)
    ints = length, length.bit_length()
    before = _is_before_complex if ordered.dtype.kind == "c" else _is_before
    found = graph.gather(_place, values.shape, INT32, [ordered, values], ints, (is_right, before))
    evaluate(found)
    return found


def searchsorted(x1: Any, x2: Any, /, side: str = "left", sorter: Any = None) -> ndarray:
    """Where each of `x2` would go in the sorted vector `x1`: before its equals, or after them."""
    if side not in ("left", "right"):
        raise ValueError(f"search side must be 'left' or 'right' (got {side!r})")
    ordered, values = comparable(x1, x2)
    if len(ordered.shape) != 1:
        raise ValueError(f"searchsorted needs a 1-d array, not one of shape {views.show(ordered.shape)}")
    if sorter is not None:
        if np.shape(sorter) != ordered.shape:
            raise ValueError("sorter.size must equal a.size")
        ordered = read(take(ordered, sorter))
    return result(places_in(ordered, values, side == "right"))


def digitize(x: Any, /, bins: Any, right: bool = False) -> ndarray:
    """The number of the bin that each element falls in. The edges may rise or fall."""
    edges, values = map(array_of, comparable(bins, x))
    if values.dtype.kind == "c":
        raise TypeError("x may not be complex")
    if edges.ndim != 1:
        raise ValueError(f"bins must be a 1-d array, not one of shape {views.show(edges.shape)}")
    rises, falls = ~all(edges[1:] <= edges[:-1]), ~all(edges[1:] >= edges[:-1])
    falls = read(falls & ~ew.isnan(edges[-1])) if edges.size else read(falls)
    is_falling = graph.checked(graph.apply(_is_falling, BOOL, [read(rises), falls]))
    found = searchsorted(ew.where(is_falling, edges[::-1], edges), values, "left" if right else "right")
    return result(read(ew.where(is_falling, edges.size - found, found)))


def _is_falling(rises: Any, falls: Any) -> Any:
    if rises and falls:
        raise ValueError("bins must be monotonically increasing or decreasing")
    return falls


def _within(index: Any, length: int) -> Any:
    if not 0 <= index < length:
        raise ValueError(f"index {index} is out of bounds for size {length}")
    return index


def _checked(indices: Any, length: int) -> ndarray:
    node = node_of(indices)
    if node.dtype.kind not in "biu":
        raise TypeError("only int indices permitted")
    return asarray(graph.checked(graph.apply(_within, INT32, [cast(node, INT64)], 2, length)))


def _axes_in_order(ndim: int, order: str) -> range:
    """From the one that changes fastest."""
    if order not in ("C", "F"):
        raise ValueError("only 'C' or 'F' order is permitted")
    return range(ndim) if order == "F" else range(ndim)[::-1]


def unravel_index(indices: Any, shape: Any, order: str = "C") -> tuple[ndarray, ...]:
    """For each axis of `shape`, the index that goes with each of these flat ones."""
    lengths = new_shape(shape)
    rest, found = _checked(indices, math.prod(lengths)), {}
    for axis in _axes_in_order(len(lengths), order):
        rest, found[axis] = ew.divmod(rest, lengths[axis])
    return tuple(found[axis] for axis in range(len(lengths)))


def ravel_multi_index(multi_index: Any, dims: Any, mode: Any = "raise", order: str = "C") -> ndarray:
    """The flat index that goes with these, one for each axis of `dims`."""
    lengths = new_shape(dims)
    if len(multi_index) != len(lengths):
        raise ValueError(f"parameter multi_index must be a sequence of length {len(lengths)}")
    if mode != "raise" or not views.holds(math.prod(lengths) < 2**31):
        lacking("ravel_multi_index with another mode than 'raise', or of 2³¹ elements")
    flat: Any = 0
    for axis in _axes_in_order(len(lengths), order)[::-1]:
        flat = flat * lengths[axis] + _checked(multi_index[axis], lengths[axis])
    return asarray(flat)
