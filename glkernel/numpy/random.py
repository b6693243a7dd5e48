"""Random arrays that are made on the device, with the interface of numpy's `default_rng`.

A seed gives the same numbers on every device, up to rounding. They are not the ones that numpy gives.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from glkernel._algorithms import random as algorithm
from glkernel._api.array import Array, recorder
from glkernel._api.device import Device
from glkernel._api.symbols import Symbol

from . import _elementwise as ew
from . import _graph as graph
from ._array import absent, array_of, ndarray, result
from ._conversion import asarray
from ._dtypes import BOOL, FLOAT32, FLOAT64, as_dtype, floating, promoted
from ._fusion import evaluate
from ._indexing import on_device_of
from ._nodes import DType, LazyNode, Shape, load
from ._operands import cast, classify, convert, node_of
from ._ufuncs import deliver
from ._views import as_shape, broadcast_shapes, holds

__all__ = ["default_rng"]

__getattr__ = absent(np.random, "random.")

_UINT64 = as_dtype(np.uint64)


def default_rng(seed: Any = None) -> RandomGenerator:
    """A generator, from whatever `numpy.random.default_rng` takes."""
    return seed if isinstance(seed, RandomGenerator) else RandomGenerator(seed)


class RandomGenerator:
    """Each call takes a new key from a stream on the host, and hashes it with each element's position.

    A pipeline that calls one is recorded again for every call, and cannot be exported.
    """

    def __init__(self, seed: Any = None) -> None:
        self._keys = np.random.default_rng(int(seed) if type(seed) is Symbol else seed)

    def random(self, size: Any = None, dtype: DTypeLike = np.float32, out: Any = None) -> Any:
        """Uniform in [0, 1), with 24 random bits for float32 and 46 for float64."""
        return self._floats(algorithm.uniform, "random", size, dtype, out)

    def standard_normal(self, size: Any = None, dtype: DTypeLike = np.float32, out: Any = None) -> Any:
        """Normal, with mean 0 and deviation 1. A float32 lies within ±5.42, and a float64 within ±7.99."""
        return self._floats(algorithm.normal, "standard_normal", size, dtype, out)

    def normal(
        self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None, *, dtype: DTypeLike | None = None
    ) -> Any:
        """Normal, with mean `loc` and deviation `scale`. It is float64 if they are, or if `dtype` says so."""
        if _is_known(scale) and np.any(np.less(scale, 0)):
            raise ValueError("scale < 0")
        (mean, deviation), shape = _parameters(loc, scale, size, dtype, "normal")
        if not _is_known(scale):
            deviation = _checked(_deviation, deviation)
        noise = self._draw(algorithm.normal, shape, mean.dtype, beside=(mean, deviation))
        return ew.add(mean, ew.multiply(deviation, noise))

    def uniform(
        self, low: Any = 0.0, high: Any = 1.0, size: Any = None, *, dtype: DTypeLike | None = None
    ) -> Any:
        """Uniform in [low, high). It is float64 if they are, or if `dtype` says so."""
        (start, stop), shape = _parameters(low, high, size, dtype, "uniform")
        width = ew.subtract.node(stop, start)
        if _is_known(low) and _is_known(high):
            with np.errstate(all="ignore"):
                known = np.subtract(high, low, dtype=start.dtype)
            _width(known.max(initial=0))
            _width(known.min(initial=0))
        else:
            width = _checked(_width, width)
        drawn = ew.add(
            start, ew.multiply(width, self._draw(algorithm.uniform, shape, start.dtype, beside=(width,)))
        )
        return result(
            node_of(ew.where(ew.less(drawn, stop), drawn, start))
        )  # The sum may round up to `high`.

    def integers(
        self,
        low: Any,
        high: Any = None,
        size: Any = None,
        dtype: DTypeLike = np.int32,
        endpoint: bool = False,
    ) -> ndarray:
        """Ints from `low` up to `high`, or from 0 up to a single bound. All are equally likely."""
        wanted = np.dtype(dtype)
        if wanted.kind not in "biu":
            raise TypeError(f"Unsupported dtype {wanted!r} for integers")
        wanted = as_dtype(wanted)
        bounds = [_whole(bound) for bound in ((0, low) if high is None else (low, high))]
        shape = _shape(size, *(() if isinstance(bound, int) else bound.shape for bound in bounds))
        if 0 in shape:
            return array_of(graph.broadcast(node_of(0, wanted), shape))
        working = as_dtype(np.uint8) if wanted == BOOL else wanted
        first, last = _ends(bounds[0], bounds[1], wanted, working, endpoint)
        if isinstance(first, int) and isinstance(last, int):
            offsets = self._draw(algorithm.up_to, shape, last - first)
        else:
            spans = ew.subtract.node(*(cast(node_of(end, working), _UINT64) for end in (last, first)))
            flat = graph.reshape(graph.broadcast(spans, shape), (math.prod(shape),))
            offsets = self._draw(algorithm.up_to, shape, evaluate(flat), beside=(spans,))
        return result(cast(ew.add.node(cast(offsets, working), first), wanted))

    def _floats(self, draw: Callable[..., Array], name: str, size: Any, dtype: DTypeLike, out: Any) -> Any:
        wanted = _float_dtype(dtype, name)
        if out is not None:
            if out.dtype != wanted:
                raise TypeError(
                    f"Supplied output array has the wrong type. Expected {wanted}, got {out.dtype}"
                )
            if size is not None and as_shape(size) != out.shape:
                raise ValueError("size must match out.shape when used together")
        return deliver(self._draw(draw, _shape(size) if out is None else out.shape, wanted), out)

    def _draw(
        self, draw: Callable[..., Array], shape: Shape, argument: Any, beside: tuple[LazyNode, ...] = ()
    ) -> LazyNode:
        if (recording := recorder.get()) is not None:
            if not isinstance(recording.device, Device):
                recording.refuse(
                    "draw from a random generator",
                    "An exported module would give the same numbers for every call. Pass a seed as an "
                    "argument, and use gk.random or gk.normal in a kernel.",
                )
            recording.repeatable = False
        key = tuple(self._keys.integers(*algorithm.KEY_RANGE, size=2).tolist())
        place = graph.scalar(0.0, FLOAT32, (), graph.device_for(beside))
        return graph.reshape(load(on_device_of(place, draw, key, math.prod(shape), argument)), shape)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.random.Generator, name):
            raise AttributeError(f"'RandomGenerator' object has no attribute {name!r}")
        raise AttributeError(
            f"glkernel.numpy's generator has no {name}. Use numpy's, and upload its result with asarray."
        )


def _float_dtype(dtype: DTypeLike, name: str) -> DType:
    if np.dtype(dtype) not in (FLOAT32, FLOAT64):
        raise TypeError(f"Unsupported dtype {np.dtype(dtype)!r} for {name}")
    return as_dtype(dtype)


def _shape(size: Any, *parameters: Shape) -> Shape:
    """The result's shape, to which those of the parameters must broadcast."""
    if size is None:
        return broadcast_shapes((), *parameters)
    shape = as_shape(size)
    if any(holds(length < 0) for length in shape):
        raise ValueError("negative dimensions are not allowed")
    if broadcast_shapes(shape, *parameters) != shape:
        raise ValueError(f"Output size {shape} is not compatible with parameters of shapes {parameters}")
    return shape


def _parameters(
    first: Any, second: Any, size: Any, dtype: DTypeLike | None, name: str
) -> tuple[list[LazyNode], Shape]:
    """Two parameters in the result's dtype, and its shape."""
    given = [classify(first), classify(second)]
    common = promoted(FLOAT32, *(kind if isinstance(kind, type) else floating(kind) for _, kind in given))
    wanted = _float_dtype(common if dtype is None or common.kind == "c" else dtype, name)
    nodes = [convert(operand, kind, wanted) for operand, kind in given]
    return nodes, _shape(size, *(node.shape for node in nodes))


def _is_known(parameter: Any) -> bool:
    """Whether the host has its values. Others are checked on the device, and raise when a result is read."""
    return not isinstance(parameter, Array | Symbol)


def _checked(check: Callable[[Any], Any], node: LazyNode) -> LazyNode:
    return graph.apply(check, node.dtype, [node])


def _deviation(scale: Any) -> Any:
    if scale < 0:
        raise ValueError("scale < 0")
    return scale


def _width(width: Any) -> Any:
    if not np.isfinite(width):
        raise OverflowError("high - low range exceeds valid bounds")
    if width < 0:
        raise ValueError("high - low < 0")
    return width


def _whole(bound: Any) -> int | ndarray:
    if np.ndim(bound) == 0:
        return int(bound)
    array = asarray(bound)
    return asarray(array, np.int64) if array.dtype.kind in "bf" else array


def _ends(low: Any, high: Any, dtype: DType, working: DType, endpoint: bool) -> tuple[Any, Any]:
    """The first and the last possible value: ints, or arrays of `working`. Their extremes are read back."""
    least, most = (0, 1) if dtype == BOOL else (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))
    lows, highs = ((x, x) if isinstance(x, int) else (int(x.min()), int(x.max())) for x in (low, high))
    past = int(not endpoint)
    if lows[0] < least:
        raise ValueError(f"low is out of bounds for {dtype}")
    if highs[1] - past > most:
        raise ValueError(f"high is out of bounds for {dtype}")
    if lows[1] <= most and highs[0] - past >= least:
        first = low if isinstance(low, int) else asarray(low, working)
        last = high - past if isinstance(high, int) else asarray(high, working) - past
        if not np.any(first > last):
            return first, last
    raise ValueError("low > high" if endpoint else "high <= 0" if lows == (0, 0) else "low >= high")
