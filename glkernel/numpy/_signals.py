"""Functions of sampled data: convolution, interpolation, polynomials and windows."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from . import _elementwise as ew
from . import _graph as graph
from . import _views as views
from ._array import array_of, ndarray, read, result
from ._conversion import asarray
from ._creation import ones, zeros_like
from ._dtypes import FLOAT32, FLOAT64, floating, promoted, real_dtype
from ._fusion import evaluate
from ._joining import concat
from ._nodes import LazyNode
from ._operands import cast, classify, node_of
from ._products import conjugated, factors, product_dtype, total_as
from ._ranges import linspace
from ._searching import places_in
from ._shapes import atleast_1d, flip
from ._sorting import order_of
from ._taking import taken

__all__ = ["blackman", "convolve", "correlate", "hamming", "hanning", "interp", "polyval"]

#: A thread adds up at most so many products, which keeps its loop short and its rounding errors small.
_PART = 1024
#: The width of a window up to this is compiled in, so that the loop is unrolled and neighbours share texels.
_NARROW = 32


def _sliding_sum(
    start: int, places: Any, add: Any, multiply: Any, signal: Any, window: Any, zero: Any, length: int
) -> Any:
    total = zero(())
    for k in places:
        term = multiply(signal((start + k,)), window((k,)))
        total = add(total, term) if 0 <= start + k < length else total
    return total


def _narrow_window(index: Any, width: int, lead: int, *given: Any) -> Any:
    return _sliding_sum(index[0] - lead, range(width), *given)


def _window_part(index: Any, *given: Any) -> Any:
    first, (width, lead) = _PART * index[0], given[-2:]
    return _sliding_sum(index[1] - lead, range(first, min(first + _PART, width)), *given[:-2])


def _sliding(signal: LazyNode, window: LazyNode, mode: str) -> LazyNode:
    """The dot product with the window at each place. That is no longer than the signal."""
    (length,), (width,) = signal.shape, window.shape
    leads = {
        "valid": (0, length - width + 1),
        "same": (width // 2, length),
        "full": (width - 1, length + width - 1),
    }
    if mode not in leads:
        raise ValueError(f"mode must be one of 'valid', 'same', or 'full' (got {mode!r})")
    lead, count = leads[mode]
    working = product_dtype(signal.dtype)
    sources = [cast(signal, working), cast(window, working)]
    for source in sources:
        evaluate(source)
    sources.append(node_of(0, working))
    arithmetic = np.add, np.multiply
    if type(width) is int and width <= _NARROW:
        sums = graph.gather(_narrow_window, (count,), working, sources, [length], (width, lead, *arithmetic))
    else:
        shape, ints = (-(-width // _PART), count), (length, width, lead)
        sums = graph.gather(_window_part, shape, working, sources, ints, arithmetic)
    evaluate(sums)
    totals = array_of(sums)
    if totals.ndim > 1:
        totals = totals[0] if totals.shape[0] == 1 else totals.sum(0, working)
    return total_as(totals, signal.dtype)


def _vectors(a: Any, v: Any) -> list[LazyNode]:
    nodes = [read(atleast_1d(node)) for node in factors(a, v)]
    if any(len(node.shape) > 1 or 0 in node.shape for node in nodes):
        raise ValueError("both arrays must be vectors, and neither can be empty")
    return nodes


def convolve(a: Any, v: Any, mode: str = "full") -> ndarray:
    """The convolution of two vectors: "full", as long as the longer ("same"), or where that is "valid"."""
    signal, window = _vectors(a, v)
    signal, window = (window, signal) if window.shape > signal.shape else (signal, window)
    return array_of(_sliding(signal, read(flip(window)), mode))


def correlate(a: Any, v: Any, mode: str = "valid") -> ndarray:
    """The cross-correlation of two vectors, of which `v` is conjugated. The modes are `convolve`'s."""
    first, second = _vectors(a, v)
    if second.shape > first.shape:
        return array_of(read(flip(_sliding(conjugated(second), first, mode))))
    return array_of(_sliding(first, conjugated(second), mode))


def _on_line(x: Any, x0: Any, x1: Any, y0: Any, y1: Any) -> Any:
    """Beside an infinite value, one of the two ways to the line still gives a number."""
    if x == x0 or x == x1:
        return y1 if x == x1 else y0
    slope = (y1 - y0) / (x1 - x0)
    forwards, backwards = slope * (x - x0) + y0, slope * (x - x1) + y1
    return forwards if forwards == forwards else y0 if y0 == y1 and x == x else backwards


def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None) -> ndarray:
    """The line through the points `(xp, fp)` at `x`. Beyond them it is `left` and `right`, or level."""
    kinds = [classify(one)[1] for one in (x, xp, fp)]
    dtype = promoted(FLOAT32, *[floating(promoted(kind)) for kind in kinds])
    if promoted(*kinds[:2]).kind == "c":
        raise TypeError("x and xp must be real")
    # float32 would round away the differences between large ints.
    has_ints = any(
        isinstance(kind, np.dtype) and kind.kind in "iu" and kind.itemsize > 2 for kind in kinds[:2]
    )
    working = FLOAT64 if has_ints else real_dtype(dtype)
    places, knots, values = node_of(x, working), node_of(xp, working), node_of(fp, promoted(working, dtype))
    if len(knots.shape) != 1 or knots.shape != values.shape or 0 in knots.shape:
        raise ValueError("xp and fp must be vectors of the same length, and not empty")
    if period is not None:
        if period == 0:
            raise ValueError("period must be a non-zero value")
        places, left, right = cast(ew.remainder.node(places, abs(period)), working), None, None
        knots, values = _one_period(knots, values, abs(period))
    last = knots.shape[0] - 1
    after = ew.minimum.node(places_in(knots, places, True), last)
    ends = ew.maximum.node(ew.subtract.node(after, 1), 0), after
    around = [places, *[taken(knots, end, 0) for end in ends]]
    lines = [
        graph.apply(_on_line, working, [*around, *[taken(read(part(values)), end, 0) for end in ends]], 8)
        for part in ((ew.real, ew.imag) if dtype.kind == "c" else (ew.real,))
    ]
    found = graph.apply(complex, values.dtype, lines) if dtype.kind == "c" else lines[0]
    for beyond, end, given in ((ew.less, 0, left), (ew.greater, last, right)):
        level = node_of(asarray(values)[end] if given is None else given, values.dtype)
        found = read(ew.where(beyond(places, asarray(knots)[end]), level, found))
    return result(cast(found, dtype))


def _one_period(knots: LazyNode, values: LazyNode, period: Any) -> tuple[LazyNode, LazyNode]:
    """The points in order, with the last before the first again and the first after the last."""
    reduced = cast(ew.remainder.node(knots, period), knots.dtype)
    order = order_of(reduced, 0)
    x, y = array_of(taken(reduced, order, 0)), array_of(taken(values, order, 0))
    return node_of(concat([x[-1:] - period, x, x[:1] + period]), x.dtype), read(concat([y[-1:], y, y[:1]]))


def polyval(p: Any, x: Any) -> Any:
    """The polynomial with the coefficients `p`, highest power first, at `x`."""
    coefficients, places = map(asarray, factors(p, x))
    total = zeros_like(places)
    for power in range(len(coefficients)):
        total = total * places + coefficients[power]
    return total


def _cosine_window(points: int, *weights: float) -> Any:
    count = views.as_length(points)
    if count < 2:
        return ones(max(count, 0))
    angles = linspace(-math.pi, math.pi, count)
    return sum((weight * ew.cos(k * angles) for k, weight in enumerate(weights) if k), weights[0])


def hanning(M: int) -> Any:
    """The Hann window of `M` points."""
    return _cosine_window(M, 0.5, 0.5)


def hamming(M: int) -> Any:
    """The Hamming window of `M` points."""
    return _cosine_window(M, 0.54, 0.46)


def blackman(M: int) -> Any:
    """The Blackman window of `M` points."""
    return _cosine_window(M, 0.42, 0.5, 0.08)
