"""Evenly spaced numbers and grids of them, which each thread computes from its index."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from glkernel._algorithms.elements import FLOAT_EXACT
from glkernel._api.array import Array
from glkernel._api.device import Device
from glkernel._api.methods import Stateless
from glkernel._api.symbols import Symbol, example_of
from glkernel._runtime.host import INT_MAX, INT_MIN

from . import _elementwise as ew
from . import _graph as graph
from . import _views as views
from ._array import array_of, lacking, ndarray, read, result, view_of
from ._conversion import asarray, on
from ._creation import dtype_or, filled, new_shape
from ._dtypes import COMPLEX128, FLOAT32, FLOAT64, INT32, INT64, as_dtype, floating, promoted, real_dtype
from ._joining import concat, stack
from ._nodes import DType, LazyNode, Shape
from ._operands import cast, classify, common, convert, node_of, on_one_device
from ._shapes import atleast_1d, moveaxis, reshape
from ._views import IndexMap

__all__ = [
    "arange", "c_", "fromfunction", "geomspace", "indices", "ix_", "linspace", "logspace", "meshgrid",
    "mgrid", "ogrid", "r_",
]  # fmt: skip

#: Of a few operations on float64, in simple ones.
_WIDE_COST = 16


def positions(shape: Shape, axis: int = 0, device: Any = None) -> LazyNode:
    """Each element's index along `axis`."""
    node = on(device, graph.gather, _position, shape, INT32, (), (), (axis,))
    node.cost = node.work = node.weight = 0
    return node


def _position(index: Any, axis: int) -> Any:
    return index[axis]


def arange(
    start: Any = None, stop: Any = None, step: Any = 1, dtype: DTypeLike | None = None, *,
    device: Device | None = None,
) -> ndarray:  # fmt: skip
    """From `start` in steps of `step`, up to but without `stop`. A lone number is `stop`."""
    if start is None and stop is None:
        raise TypeError("arange() requires stop to be specified.")
    ends = (0, start) if stop is None else (0 if start is None else start, stop)
    given = (*ends, 1 if step is None else step)
    own = promoted(INT32, *[classify(number)[1] for number in given])
    if own.kind == "c":
        lacking("arange of complex numbers")
    start, stop, step = numbers = [x.item() if hasattr(x, "item") else x for x in given]
    if all(isinstance(number, int) for number in numbers):
        count = -((start - stop) // step)
        fits = all(views.holds(INT_MIN <= x) and views.holds(x <= INT_MAX) for x in (start, stop - 1))
        own = own if fits and own == INT32 else INT64
    else:
        count = _ceiling((stop - start) / step)
        own = FLOAT64 if any(classify(number)[1] is FLOAT64 for number in given) else FLOAT32
    count = views.as_length(count) if views.holds(count > 0) else 0
    wanted = dtype_or(dtype, own)
    if wanted.kind == "b" and count > 2:
        raise TypeError("arange() is only supported for booleans when the result has at most length 2.")
    if count == 0:
        return array_of(filled((0,), 0, wanted, device))
    is_rounded_first = dtype is not None and wanted.kind != "b"
    return array_of(on(device, _steps, start, step, count, wanted, is_rounded_first))


def _ceiling(ratio: Any) -> int:
    if not math.isfinite(example_of(ratio)):
        raise ValueError("arange: cannot compute length")
    return int((-(-ratio // 1)).fix()) if type(ratio) is Symbol else math.ceil(ratio)


def _steps(start: Any, step: Any, count: int, dtype: DType, is_rounded_first: bool) -> LazyNode:
    """numpy converts the first two numbers to a dtype that it is given, and goes on by their difference."""
    index = positions((count,))
    is_whole = isinstance(start, int) and isinstance(step, int)
    if type(start) is type(step) is int and (start, step) == (0, 1):
        return cast(index, dtype)
    if is_rounded_first or (is_whole and dtype.kind != "b"):
        working = FLOAT32 if dtype == np.float16 else dtype
        ends = start, start + step if count > 1 else start
        first, second = (cast(node_of(end, dtype), working) for end in ends)
        return cast(graph.apply(_through, working, [cast(index, working), first, second], 3), dtype)
    is_exact = Symbol not in (type(start), type(step)) and start % 1 == step % 1 == 0
    working = FLOAT32 if is_exact and abs(start) + abs(step) * count <= FLOAT_EXACT else FLOAT64
    terms = [cast(index, working), node_of(start, working), node_of((start + step) - start, working)]
    return cast(graph.apply(_stepped, working, terms, 2 if working == FLOAT32 else _WIDE_COST), dtype)


def _through(i: Any, first: Any, second: Any) -> Any:
    return second if i == 1 else _stepped(i, first, second - first)


def _stepped(i: Any, first: Any, step: Any) -> Any:
    return first if i == 0 else first + i * step


def _between(i: Any, start: Any, stop: Any, parts: Any) -> Any:
    """Weights make the middle of a symmetric range zero, which steps of less than 53 bits would miss."""
    scale = 2.0**-32 if max(abs(start), abs(stop)) > 1e290 else 1.0
    mixed = (start * ((parts - i) * scale) + stop * (i * scale)) / (parts * scale)
    return start if i == 0 or start == stop else stop if i == parts else mixed


def _spaced(start: Any, stop: Any, num: int, endpoint: bool) -> tuple[LazyNode, LazyNode]:
    """The numbers along a first axis, and the step, with 64 bits."""
    wide = COMPLEX128 if promoted(classify(start)[1], classify(stop)[1]).kind == "c" else FLOAT64
    first, last = on_one_device([convert(*classify(end), wide) for end in (start, stop)])
    each = views.broadcast_shapes(first.shape, last.shape)
    parts = node_of((num - 1 if endpoint else num) * 1.0, FLOAT64)
    index = cast(positions((num, *[1] * len(each)), 0, first.device), FLOAT64)
    lines = [
        graph.apply(_between, FLOAT64, [index, read(part(first)), read(part(last)), parts], 2 * _WIDE_COST)
        for part in ((ew.real, ew.imag) if wide == COMPLEX128 else (ew.real,))
    ]
    has_step = num > (1 if endpoint else 0)
    step = ew.divide.node(ew.subtract.node(last, first), parts) if has_step else node_of(math.nan, FLOAT64)
    return graph.apply(complex, wide, lines) if wide == COMPLEX128 else lines[0], step


def _count(num: Any) -> int:
    count = views.as_length(num)
    if count < 0:
        raise ValueError(f"Number of samples, {count}, must be non-negative.")
    return count


def _default(*ends: Any) -> DType:
    return floating(promoted(*[classify(end)[1] for end in ends]))


def _finished(node: LazyNode, dtype: DType, axis: int) -> ndarray:
    return array_of(read(moveaxis(cast(node, dtype), 0, axis)))


def linspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, retstep: bool = False,
    dtype: DTypeLike | None = None, axis: int = 0, *, device: Device | None = None,
) -> Any:  # fmt: skip
    """`num` evenly spaced numbers from `start` to `stop`. They are computed with 64 bits, and rounded."""
    own = _default(start, stop)
    wanted, count = dtype_or(dtype, own), _count(num)
    node = on(device, lambda: _spaced(start, stop, count, endpoint)[0])
    if wanted.kind in "iu":
        # Which way a whole number falls hangs on the last bit of a double, and only the host's has that.
        if isinstance(start, Array) or isinstance(stop, Array):
            lacking("linspace of ints between arrays")
        node = on(device, node_of, np.linspace(start, stop, int(count), endpoint, dtype=wanted))
    made = _finished(node, wanted, axis)
    if not retstep:
        return made
    step = on(device, lambda: _spaced(start, stop, count, endpoint)[1])
    return made, result(cast(step, own if step.dtype.kind == "c" else real_dtype(own)))


def logspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, base: Any = 10.0,
    dtype: DTypeLike | None = None, axis: int = 0,
) -> ndarray:  # fmt: skip
    """`base` to the powers that `linspace` gives."""
    wanted = _inexact(dtype, _default(start, stop, base), "logspace")
    first, bases = node_of(start, _wide(start)), node_of(base, _wide(base))
    first = graph.broadcast(first, views.broadcast_shapes(first.shape, bases.shape))
    return _finished(ew.power.node(bases, _spaced(first, stop, _count(num), endpoint)[0]), wanted, axis)


def geomspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, dtype: DTypeLike | None = None, axis: int = 0
) -> ndarray:
    """`num` numbers from `start` to `stop`, each the same multiple of the one before."""
    wanted, count = _inexact(dtype, _default(start, stop), "geomspace"), _count(num)
    if "c" in (wanted.kind, _default(start, stop).kind):
        lacking("geomspace of complex numbers")
    if any(np.any(np.equal(end, 0)) for end in (start, stop) if type(end) is not Symbol):
        raise ValueError("Geometric sequence cannot include zero")
    first, last = node_of(start, FLOAT64), node_of(stop, FLOAT64)
    sign = ew.sign.node(first)
    logarithms = [ew.log.node(ew.multiply.node(end, sign)) for end in (first, last)]
    node = ew.multiply.node(sign, ew.exp.node(_spaced(logarithms[0], logarithms[1], count, endpoint)[0]))
    index = array_of(positions((count, *[1] * (len(node.shape) - 1))))
    inner = ew.where(index == count - 1, last, node) if endpoint else node
    return _finished(read(ew.where(index == 0, first, inner)), wanted, axis)


def _wide(value: Any) -> DType:
    return promoted(FLOAT64, classify(value)[1])


def _inexact(dtype: DTypeLike | None, default: DType, function: str) -> DType:
    if dtype is not None and as_dtype(dtype).kind not in "fc":
        lacking(f"{function} of ints")
    return dtype_or(dtype, default)


def _spread(vector: ndarray, axis: int, shape: Shape) -> ndarray:
    """A view that shows the vector along one axis of `shape`."""
    is_repeated = any(length != 1 for other, length in enumerate(shape) if other != axis)
    return view_of(vector, IndexMap(shape, ((axis, 0, 1),)), is_writable=not is_repeated)


def _alone(length: int, axis: int, ndim: int) -> Shape:
    return tuple(length if other == axis else 1 for other in range(ndim))


def meshgrid(
    *arrays: Any, copy: bool = True, sparse: bool = False, indexing: str = "xy"
) -> tuple[ndarray, ...]:
    """Each vector along an axis of its own. With "xy" the first two change places."""
    if indexing not in ("xy", "ij"):
        raise ValueError("Valid values for `indexing` are 'xy' and 'ij'.")
    vectors = [asarray(array).reshape(-1) for array in arrays]
    axes = list(range(len(vectors)))
    axes[:2] = axes[:2][::-1] if indexing == "xy" else axes[:2]
    shape = new_shape([vectors[axis].size for axis in axes])
    grids = [
        _spread(vector, axis, _alone(vector.size, axis, len(axes)) if sparse else shape)
        for vector, axis in zip(vectors, axes, strict=True)
    ]
    return tuple(grid.copy() if copy else grid for grid in grids)


def ix_(*vectors: Any) -> tuple[ndarray, ...]:
    """Indices, or masks, that together pick every combination of their elements."""
    arrays = [asarray(one, INT32 if isinstance(one, list | tuple) and not one else None) for one in vectors]
    if any(array.ndim != 1 for array in arrays):
        raise ValueError("Cross index must be 1 dimensional")
    arrays = [ew.where(array)[0] if array.dtype.kind == "b" else array for array in arrays]
    return meshgrid(*arrays, copy=False, sparse=True, indexing="ij")


def indices(dimensions: Any, dtype: DTypeLike | None = None, sparse: bool = False) -> Any:
    """For each axis of a shape, every element's index along it."""
    shape, wanted = new_shape(dimensions), dtype_or(dtype, INT32)
    if not sparse:
        return array_of(cast(graph.gather(_coordinate, (len(shape), *shape), INT32), wanted))
    return meshgrid(*[arange(length, dtype=wanted) for length in shape], sparse=True, indexing="ij")


def _coordinate(index: Any) -> Any:
    found = 0
    for axis, position in enumerate(index[1:]):
        found = position if index[0] == axis else found
    return found


def fromfunction(
    function: Callable[..., Any], shape: Any, *, dtype: DTypeLike | None = None, **kwargs: Any
) -> Any:
    """`function` of the arrays that `indices` gives, which are float32 unless `dtype` says otherwise."""
    lengths = new_shape(shape)
    grids = [array_of(cast(positions(lengths, axis), dtype_or(dtype))) for axis in range(len(lengths))]
    return function(*grids, **kwargs)


class _SliceGrid(Stateless):
    """Indexed with slices, it gives their grid. An imaginary step is a number of points, with the end."""

    def __init__(self, is_sparse: bool) -> None:
        self._is_sparse = is_sparse

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, slice):
            return _line(key)
        lines = [_line(one) for one in key]
        floats = [line.dtype for line in lines if line.dtype.kind == "f"]
        dtype = promoted(*(floats or [line.dtype for line in lines]))
        grids = meshgrid(*[line.astype(dtype) for line in lines], sparse=self._is_sparse, indexing="ij")
        return grids if self._is_sparse else stack(grids)


def _line(bounds: slice) -> ndarray:
    start = 0 if bounds.start is None else bounds.start
    if not isinstance(bounds.step, complex | np.complexfloating):
        return arange(start, bounds.stop, bounds.step)
    line: ndarray = linspace(start, bounds.stop, int(abs(complex(bounds.step))))
    return line


class _SliceJoin(Stateless):
    """Indexed with arrays, numbers and slices, it joins them. A slice is a line, as in `mgrid`."""

    def __init__(self, as_columns: bool) -> None:
        self._as_columns = as_columns

    def __getitem__(self, key: Any) -> Any:
        items = key if isinstance(key, tuple) else (key,)
        if any(isinstance(item, str) for item in items):
            lacking("strings in r_ and c_")
        parts = common(*[_line(item) if isinstance(item, slice) else item for item in items])
        if not self._as_columns:
            return concat([atleast_1d(part) for part in parts])
        return concat([part if len(part.shape) > 1 else reshape(part, (-1, 1)) for part in parts], -1)


r_, c_ = _SliceJoin(False), _SliceJoin(True)
mgrid, ogrid = _SliceGrid(False), _SliceGrid(True)
