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

from glkernel import Array, Device, Kernel, asarray, kernel, thread
from glkernel._algorithms.elements import FLOAT_EXACT, as_dtype
from glkernel._algorithms.ordinals import ordinals, split_words
from glkernel._api.array import is_uploaded, passed_dtype, uploaded

from ._arguments import operation, require_room
from ._counting import count_keys
from ._dtypes import accumulator, names_width, require_real, upload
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
    if not isinstance(value, int):
        return split_words(value)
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
        value = words[0] if len(words) == 3 else values[0][thread.x]
        estimate = np.ceil((value - origin) * scale - margin)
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


@kernel(precision="full")
def _float64_within(a: Any, low: Any, high: Any) -> Any:
    return np.float64(a[thread.x]) if low <= a[thread.x] <= high else np.float64(np.nan)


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


def _word_thresholds(edges: NDArray[Any]) -> NDArray[np.float32]:
    """For edges that are 64-bit ints."""
    thresholds: NDArray[np.float32] = np.stack(split_words(edges), axis=1)
    thresholds[-1, -1] += 1
    return thresholds


def _comparands(
    data: Array | NDArray[np.float64], edges: NDArray[Any], range: Any
) -> tuple[tuple[Any, ...], NDArray[np.float32]]:
    """The values for `_search`, from 1-d `data`, and its thresholds. `range` is the one that numpy uses."""
    floats = edges.astype(np.float64)
    if not isinstance(data, Array):
        return split_words(_ordinals(data)), _word_thresholds(_ordinals(floats))
    if data.dtype in (np.int32, np.uint8, np.bool_):
        return (data,), _integer_thresholds(floats)
    if data.dtype == np.float32 or data.dtype.itemsize < 4:
        return (as_dtype(data, np.float32),), _float32_thresholds(floats)
    if (promoted := np.result_type(data.dtype, edges.dtype)).kind in "iu":
        common = accumulator(promoted)
        return (as_dtype(data, common),), _word_thresholds(edges.astype(common))
    if data.dtype.kind != "f" and range is not None and range[0] < range[1]:
        # numpy drops the ints outside the range before it rounds them, which may be onto an edge.
        data = _float64_within.launch(data, *(np.asarray(end).item() for end in range), shape=data.shape)
    return (ordinals(as_dtype(data, np.float64)),), _word_thresholds(_ordinals(floats))


def _as_float64(a: ArrayLike) -> Array | NDArray[np.float64] | None:
    """Host data that float32 would round, possibly across an edge.

    A pipeline has to upload it whole. An exported one has no device, and takes the dtype that it sees.
    """
    if is_uploaded(a) or isinstance(a, np.ma.MaskedArray):
        return None
    host = a if isinstance(a, Array) else np.asarray(a)
    dtype = passed_dtype(host) if isinstance(getattr(host, "device", None), Device) else host.dtype
    if dtype.kind != "f" or dtype.itemsize <= 4:
        return None
    return uploaded(host, np.float64) if isinstance(host, Array) else host.astype(np.float64, copy=False)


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
    """Counts and edges, like `numpy.histogram`. `bins` is a number of bins, or their edges.

    The counts equal numpy's, also for float64 input and for values on an edge. Without edges or a
    `range`, the extremes are read back from the device, so that form cannot be recorded in a pipeline.
    Edges, weighted counts and densities have 32 bits, or numpy's dtypes beside a wide `gk.Array`.
    """
    wide = names_width(a, bins, weights)
    doubles = None if wide else _as_float64(a)
    data = upload(a, wide) if doubles is None else doubles
    if isinstance(data, Array):
        require_real(data, "histogram")
    amounts = None if weights is None else upload(weights, wide)
    if amounts is not None and amounts.shape != data.shape:
        raise ValueError(f"weights have shape {amounts.shape}, but the values have shape {data.shape}")
    bins = np.asarray(bins) if isinstance(bins, Array) else bins
    edges = _edges(data, bins, range)
    returned_edges = upload(edges, wide) if wide else asarray(edges.astype(np.float64))
    require_room(returned_edges, (data.size,))

    values, thresholds = _comparands(data.reshape((data.size,)), edges, None if np.ndim(bins) else range)
    bracket = _bracket(edges.astype(np.float64), exact=thresholds.shape[1] == 3)
    keys = _search(bracket[-1].bit_length()).launch(values, thresholds, bracket, shape=data.size)
    if amounts is None or not wide:
        counts = count_keys(keys, edges.size - 1, None if amounts is None else amounts.reshape((data.size,)))
    else:
        terms = as_dtype(amounts, accumulator(amounts.dtype)).reshape((data.size,))
        counts = as_dtype(count_keys(keys, edges.size - 1, terms), amounts.dtype)
    if density:
        widths = np.diff(edges).astype(np.float64) if wide else np.diff(edges.astype(np.float64))
        counts = as_dtype(
            counts, np.result_type(np.float64 if wide else np.float32, 1j if counts.dtype.kind == "c" else 1)
        )
        counts = _density.launch(
            counts, upload(widths, wide), add_up(counts, keepdims=True), shape=counts.shape
        )
    return counts, returned_edges
