"""Medians and quantiles, which are read from the sorted elements."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from glkernel._api.symbols import Symbol

from . import _elementwise as ew
from . import _graph as graph
from . import _views as views
from ._array import array_of, lacking, ndarray, read
from ._creation import full_like
from ._dtypes import FLOAT32, FLOAT64, INT32, floating, promoted
from ._nodes import LazyNode
from ._operands import cast, classify, node_of
from ._reductions import Axes, count_nonzero
from ._shapes import moveaxis, reshape
from ._sorting import sorted_along
from ._taking import taken_along
from ._ufuncs import deliver

__all__ = ["median", "nanmedian", "nanpercentile", "nanquantile", "percentile", "quantile"]

#: Where between two elements each method looks.
_ROUNDINGS: dict[str, Callable[[Any], Any]] = {
    "linear": lambda place: place,
    "lower": np.floor,
    "higher": np.ceil,
    "nearest": np.rint,
    "midpoint": lambda place: (np.floor(place) + np.ceil(place)) / 2,
}


class _Ranked:
    """The elements over `axis`, sorted along one last axis. `count` of them are used in each slice."""

    def __init__(self, x: Any, axis: Axes, keepdims: bool, skips_nan: bool) -> None:
        node = node_of(x)
        if node.dtype.kind == "c":
            lacking("median or quantile of complex numbers")
        axes = views.axis_numbers(axis, len(node.shape))
        others = [length for one, length in enumerate(node.shape) if one not in axes]
        self.count: Any = math.prod(node.shape[one] for one in axes)
        self._shape = [1 if one in axes else n for one, n in enumerate(node.shape)] if keepdims else others
        slices = reshape(moveaxis(node, axes, range(-len(axes), 0)), (*others, self.count))
        if self.count == 0:
            slices, self.count = full_like(slices, math.nan, floating(node.dtype), shape=(*others, 1)), 1
        self.ordered = array_of(sorted_along(read(slices), len(others)))
        self._spreads_nan = node.dtype.kind == "f" and not skips_nan
        if node.dtype.kind == "f" and skips_nan:
            self.count = ew.maximum(count_nonzero(~ew.isnan(self.ordered), -1, keepdims=True), 1)

    def at(self, places: Any) -> ndarray:
        """The elements at whole numbers, which are along a last axis."""
        indices, ndim = graph.moved(node_of(places, INT32), self.ordered.device), self.ordered.ndim
        indices = graph.reshape(indices, (*[1] * (ndim - len(indices.shape)), *indices.shape))
        return array_of(taken_along(read(self.ordered), indices, ndim - 1))

    def finished(self, found: Any, first_axes: tuple[int, ...], out: Any) -> Any:
        if self._spreads_nan:
            found = ew.where(ew.isnan(self.ordered[..., -1:]), math.nan, found)
        return deliver(read(reshape(moveaxis(found, -1, 0), (*first_axes, *self._shape))), out)


def _median(ranked: _Ranked, out: Any) -> Any:
    dtype = floating(ranked.ordered.dtype)
    low, high = (read(ranked.at(place)) for place in ((ranked.count - 1) // 2, ranked.count // 2))
    working = FLOAT64 if low.dtype.kind in "iu" and low.dtype.itemsize >= 4 else promoted(dtype, FLOAT32)
    middle = graph.apply(_middle, working, [cast(low, working), cast(high, working)], 3)
    return ranked.finished(cast(middle, dtype), (), out)


def _middle(low: Any, high: Any) -> Any:
    return low if low == high else (low + high) / 2


def median(
    x: Any, /, axis: Axes = None, out: Any = None, overwrite_input: bool = False, keepdims: bool = False
) -> Any:
    """The middle element over `axis`, or the mean of the middle two."""
    return _median(_Ranked(x, axis, keepdims, False), out)


def nanmedian(
    x: Any, /, axis: Axes = None, out: Any = None, overwrite_input: bool = False, keepdims: bool = False
) -> Any:
    """`median` of the elements that are not NaN."""
    return _median(_Ranked(x, axis, keepdims, True), out)


def _fraction(q: Any, whole: int) -> Any:
    if not 0 <= q <= whole:
        raise ValueError(f"quantiles must be in the range [0, {whole}]")
    return q / whole


def _quantile(ranked: _Ranked, q: Any, whole: int, method: str, out: Any) -> Any:
    """The places are worked out by numpy where the host knows enough, and else on the device."""
    given, kind = classify(q)
    if type(given) in (LazyNode, Symbol):
        shape = (node := node_of(given, FLOAT64)).shape
        fractions: Any = reshape(graph.checked(graph.apply(_fraction, FLOAT64, [node], 8, whole)), -1)
    else:
        shape = np.shape(given)
        fractions = np.array([_fraction(one, whole) for one in np.ravel(given).tolist()], FLOAT64)
    count = array_of(node_of(ranked.count)) if type(ranked.count) is Symbol else ranked.count
    places = fractions * (count - 1)
    if method not in _ROUNDINGS:
        lacking(f"quantile with method={method!r}")
    if method != "linear" and isinstance(places, ndarray):  # whose last bits decide, and a device lacks them
        lacking(f"method={method!r} beside NaN, an export's sizes, or quantiles on the device")
    places = _ROUNDINGS[method](places)
    below = np.floor(places)
    found = ranked.at(below)
    if method in ("linear", "midpoint"):
        dtype = promoted(floating(found.dtype), kind)
        working = FLOAT64 if found.dtype.kind in "iu" and found.itemsize >= 4 else dtype
        ends = found, ranked.at(np.minimum(below + 1, count - 1))
        terms = [node_of(term, working) for term in (*ends, places - below)]
        found = array_of(cast(graph.apply(_interpolated, working, terms, 4), dtype))
    return ranked.finished(found, shape, out)


def _interpolated(low: Any, high: Any, share: Any) -> Any:
    """From the nearer end, which makes it exact at both."""
    return low + (high - low) * share if share < 0.5 else high - (high - low) * (1 - share)


def quantile(
    x: Any, /, q: Any, axis: Axes = None, out: Any = None, overwrite_input: bool = False,
    method: str = "linear", keepdims: bool = False,
) -> Any:  # fmt: skip
    """The values below which the fractions `q` of the elements over `axis` lie. The axes of `q` are first.

    `method` is "linear", "lower", "higher", "nearest" or "midpoint".
    """
    return _quantile(_Ranked(x, axis, keepdims, False), q, 1, method, out)


def percentile(
    x: Any, /, q: Any, axis: Axes = None, out: Any = None, overwrite_input: bool = False,
    method: str = "linear", keepdims: bool = False,
) -> Any:  # fmt: skip
    """`quantile`, with `q` in hundredths."""
    return _quantile(_Ranked(x, axis, keepdims, False), q, 100, method, out)


def nanquantile(
    x: Any, /, q: Any, axis: Axes = None, out: Any = None, overwrite_input: bool = False,
    method: str = "linear", keepdims: bool = False,
) -> Any:  # fmt: skip
    """`quantile` of the elements that are not NaN."""
    return _quantile(_Ranked(x, axis, keepdims, True), q, 1, method, out)


def nanpercentile(
    x: Any, /, q: Any, axis: Axes = None, out: Any = None, overwrite_input: bool = False,
    method: str = "linear", keepdims: bool = False,
) -> Any:  # fmt: skip
    """`percentile` of the elements that are not NaN."""
    return _quantile(_Ranked(x, axis, keepdims, True), q, 100, method, out)
