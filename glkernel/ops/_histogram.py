"""`histogram`. numpy chooses the edges; the device compares each value with them exactly.

Each edge becomes a *threshold*: the least value of the data's own type that reaches it. Types too
wide for one float32 are compared as several words, most significant first.
"""

from __future__ import annotations

from collections.abc import Sized
from functools import cache
from operator import index
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from glkernel import Array, Kernel, asarray, kernel, thread
from glkernel._algorithms.elements import FLOAT_EXACT, as_dtype

from ._arguments import operation, require_room
from ._counting import count_keys
from ._extremes import max as largest
from ._extremes import min as smallest
from ._sums import sum as add_up

_WORD = 1 << 22


def _words(values: Any) -> Any:
    if len(values) == 3:
        return values[0][thread.x], values[1][thread.x], values[2][thread.x]
    value = values[0][thread.x]
    if isinstance(value, float):
        return (value,)
    return float(value // _WORD), float(value % _WORD)


def _reaches(words: Any, thresholds: Any, edge: int) -> Any:
    last = len(words) - 1
    reaches = words[last] >= thresholds[edge, last]
    for word in range(last - 1, -1, -1):
        threshold = thresholds[edge, word]
        reaches = words[word] > threshold or (words[word] == threshold and reaches)
    return reaches


@cache
def _search(steps: int) -> Kernel:
    """With a constant number of steps, the usual single one needs no loop."""

    @kernel
    def bin_numbers(values: Any, thresholds: Any, bracket: tuple[float, float, float, int]) -> float:
        """-1 below the first edge and for NaN; the number of bins above the last."""
        words, (origin, scale, margin, width) = _words(values), bracket
        estimate = np.ceil((values[0][thread.x] - origin) * scale - margin)
        low = int(min(estimate, thresholds.shape[0])) if estimate > 0 else 0
        high = min(low + width, thresholds.shape[0])
        for _ in range(steps):
            if low < high:
                middle = low + (high - low) // 2
                if _reaches(words, thresholds, middle):
                    low = middle + 1
                else:
                    high = middle
        return float(low - 1)

    return bin_numbers


@kernel
def _density(counts: Any, widths: Any, total: Any) -> Any:
    return counts[thread.x] / widths[thread.x] / total[0]


def _bracket(edges: NDArray[np.float64], exact: bool) -> tuple[float, float, float, int]:
    """`(origin, scale, margin, width)`, which narrow the search to one step where edges are evenly spaced.

    A value `x` reaches at least `ceil((x - origin) * scale - margin)` edges, and at most `width` more. With
    `exact` values, which no one float holds, or edges near float32's limits, they leave every edge to search.
    """
    largest = float(np.abs(edges).max())
    if not exact and largest < 1e20 and edges[-1] - edges[0] > 1e-20:
        origin, scale = float(edges[0]), (edges.size - 1) / float(edges[-1] - edges[0])
        rounding = 2.0**-20 * (largest * scale + edges.size)
        margin = float(np.abs((edges - origin) * scale - np.arange(edges.size)).max()) + rounding
        if 2 * margin < edges.size:
            return origin, scale, margin, int(2 * margin) + 1
    return 0.0, 0.0, 0.0, edges.size


def _float32_thresholds(edges: NDArray[np.float64]) -> NDArray[np.float32]:
    with np.errstate(over="ignore"):
        nearest = edges.astype(np.float32)
        too_low = nearest < edges
        too_low[-1] = nearest[-1] <= edges[-1]  # the last bin includes its upper edge
        thresholds = np.where(too_low, np.nextafter(nearest, np.float32(np.inf)), nearest)
    # A subnormal threshold may flush to zero, which zero itself would then reach.
    tiny = np.finfo(np.float32).tiny
    thresholds[(thresholds > 0) & (thresholds < tiny)] = tiny
    if edges[-1] == np.inf:
        thresholds[-1] = np.nan
    return thresholds[:, None]


def _integer_thresholds(edges: NDArray[np.float64]) -> NDArray[np.float32]:
    whole = np.append(np.ceil(edges[:-1]), np.floor(edges[-1]) + 1).clip(-(2.0**32), 2.0**32)
    return np.stack(np.divmod(whole, _WORD), axis=1).astype(np.float32)


def _ordinals(values: NDArray[np.float64]) -> NDArray[np.int64]:
    """Integers in the order of the floats, with both zeros equal and NaN beyond the infinities."""
    bits = values.view(np.int64)
    return np.where(bits < 0, np.iinfo(np.int64).min - bits, bits)


def _ordinal_words(ordinals: NDArray[np.int64]) -> NDArray[np.float32]:
    return np.array([ordinals >> 44, (ordinals >> 22) % _WORD, ordinals % _WORD], dtype=np.float32)


def _float64_thresholds(edges: NDArray[np.float64]) -> NDArray[np.float32]:
    ordinals = _ordinals(edges)
    ordinals[-1] += 1
    return _ordinal_words(ordinals).T


def _as_float64(a: ArrayLike) -> NDArray[np.float64] | None:
    """Host data that float32 would round, possibly across an edge."""
    if isinstance(a, Array | np.ma.MaskedArray):
        return None
    host = np.asarray(a)
    wide = host.dtype.kind == "f" and host.dtype.itemsize > 4
    return host.astype(np.float64, copy=False) if wide else None


def _bin_count(bins: Any) -> int:
    """Without making the edges. It is 0 for what numpy will refuse."""
    if isinstance(bins, Sized) and getattr(bins, "shape", None) != ():
        return len(bins) - 1
    try:
        return index(bins)
    except TypeError:
        return 0


def _edges(data: Array | NDArray[np.float64], bins: Any, range: Any) -> NDArray[Any]:
    if isinstance(bins, str):
        raise TypeError(f"bins={bins!r} is not supported: pass numpy.histogram_bin_edges(a, {bins!r})")
    bins = np.asarray(bins) if isinstance(bins, Array) else bins
    if (count := _bin_count(bins)) >= FLOAT_EXACT:
        raise ValueError(f"histogram takes fewer than {FLOAT_EXACT} bins, not {count}")
    extremes: Any = []
    if range is None and np.ndim(bins) == 0 and data.size:
        if isinstance(data, Array):
            extremes = [smallest(data).numpy(), largest(data).numpy()]
        else:
            extremes = [data.min(), data.max()]
    dtype = np.uint8 if data.dtype == np.bool_ else data.dtype
    edges = np.histogram_bin_edges(np.array(extremes, dtype), bins, range)
    if edges.size == 0 or np.isnan(edges).any():
        raise ValueError("`bins` must hold at least one edge, and no NaN")
    return edges


@operation
def histogram(
    a: ArrayLike,
    bins: int | ArrayLike = 10,
    range: tuple[float, float] | None = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, Array]:
    """Counts and float32 edges, like `numpy.histogram`. `bins` is a number of bins, or their edges.

    The counts equal numpy's, also for float64 input and for values on an edge. Without edges or a
    `range`, the extremes are read back from the device, so that form cannot be recorded in a pipeline.
    """
    wide = _as_float64(a)
    data = asarray(a) if wide is None else wide
    amounts = None if weights is None else asarray(weights)
    if amounts is not None and amounts.shape != data.shape:
        raise ValueError(f"weights have shape {amounts.shape}, but the values have shape {data.shape}")
    edges = _edges(data, bins, range).astype(np.float64)
    rounded_edges = asarray(edges)
    require_room(rounded_edges, (data.size,))

    values: tuple[Any, ...]
    if wide is None:
        values = (data.reshape((data.size,)),)
        thresholds = (_float32_thresholds if data.dtype == np.float32 else _integer_thresholds)(edges)
    else:
        values, thresholds = tuple(_ordinal_words(_ordinals(wide.ravel()))), _float64_thresholds(edges)
    bracket = _bracket(edges, exact=wide is not None)
    keys = _search(bracket[-1].bit_length()).launch(values, thresholds, bracket, shape=data.size)
    counts = count_keys(keys, edges.size - 1, None if amounts is None else amounts.reshape((data.size,)))
    if density:
        counts = as_dtype(counts, np.float32)
        counts = _density.launch(counts, np.diff(edges), add_up(counts, keepdims=True), shape=counts.shape)
    return counts, rounded_edges
