"""Sums, products, extremes and their kin. The first pass of each fuses with whatever is pending."""

from __future__ import annotations

import builtins
import math
import warnings
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from glkernel import ops
from glkernel._algorithms.operators import operator
from glkernel._algorithms.reduce import FAN_IN, reduce
from glkernel._algorithms.scan import scan
from glkernel._algorithms.views import view_shape
from glkernel._api.symbols import Symbol, example_of

from . import _elementwise as ew
from . import _graph as graph
from ._array import array_of, lacking
from ._dtypes import BOOL, FLOAT32, INT32, INT64, as_dtype, floating, is_wide, real_dtype
from ._fusion import evaluate
from ._indexing import on_device_of
from ._nodes import LOAD, DType, LazyNode, load, size_of
from ._operands import cast, for_operations, node_of, truth
from ._ufuncs import deliver
from ._views import axis_number, axis_numbers

__all__ = [
    "all", "amax", "amin", "any", "argmax", "argmin", "count_nonzero", "cumprod", "cumsum", "max", "mean",
    "min", "prod", "std", "sum", "var",
    "allclose", "array_equal",
]  # fmt: skip

Axes = int | tuple[int, ...] | None

_UFUNCS = {"add": ew.add, "mul": ew.multiply, "min": ew.minimum, "max": ew.maximum}
_ELEMENTS = {"add": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum}
_UINT32, _UINT64 = as_dtype(np.uint32), as_dtype(np.uint64)


def _identity(name: str, dtype: DType) -> Any:
    if name in ("add", "mul"):
        return int(name == "mul")
    if dtype.kind in "bf":
        return (name == "min") if dtype.kind == "b" else math.inf if name == "min" else -math.inf
    return int(np.iinfo(dtype).max if name == "min" else np.iinfo(dtype).min)


def _combined(name: str, node: LazyNode, axes: tuple[int, ...], dtype: DType) -> LazyNode:
    """The node reduced over the ascending `axes` in `dtype`, without those axes."""
    shape = tuple(length for axis, length in enumerate(node.shape) if axis not in axes)
    if 0 in node.shape:
        return graph.broadcast(graph.moved(node_of(_identity(name, dtype), dtype), node.device), shape)
    # Sums of so few small ints are exact in float32, which packs four to a texel.
    is_small = name == "add" and node.dtype.kind in "biu" and node.dtype.itemsize <= 2 and dtype.kind in "iu"
    node = for_operations(cast(node, FLOAT32 if is_small else dtype))
    if axes and node.form[0] != LOAD:
        node, axes = _first_pass(name, node, axes)
    if axes:
        combine = operator(name, dtype if is_small else node.dtype)
        node = load(on_device_of(node, reduce, combine, evaluate(node), axes).reshape(shape))
    return cast(node, dtype)


def _first_pass(name: str, node: LazyNode, axes: tuple[int, ...]) -> tuple[LazyNode, tuple[int, ...]]:
    """Shorten the longest of the axes, or reduce it whole if it is short. Gives the axes that are left."""
    axis = builtins.max(axes, key=lambda axis: size_of(node.shape[axis : axis + 1]))
    before, length, after = node.shape[:axis], node.shape[axis], node.shape[axis + 1 :]
    sources = [node, node_of(_identity(name, node.dtype), node.dtype)]
    function: Any
    is_short = example_of(length) <= 2 * FAN_IN
    if is_short and not isinstance(length, Symbol):
        function, shape, ints = _whole, (*before, *after), [length]
        axes = tuple(other - (other > axis) for other in axes if other != axis)
    elif after or is_short:
        function, shape, ints = _block, (*before, -(-length // FAN_IN), *after), [length]
    else:
        texels = -(-length // (4 * FAN_IN))
        function, shape, ints = _interleaved, (*before, 4 * texels), [length, texels]
    part = graph.gather(function, shape, node.dtype, sources, ints, (axis, _ELEMENTS[name]))
    evaluate(part)
    return part, axes


def _whole(index: Any, axis: int, combine: Any, source: Any, identity: Any, length: int) -> Any:
    total = identity(())
    for i in range(length):
        total = combine(total, source((*index[:axis], i, *index[axis:])))
    return total


def _terms(index: Any, axis: int, combine: Any, source: Any, total: Any, length: int, places: Any) -> Any:
    for k in range(FAN_IN):
        if places(k) < length:
            total = combine(total, source((*index[:axis], places(k), *index[axis + 1 :])))
    return total


def _block(index: Any, axis: int, combine: Any, source: Any, identity: Any, length: int) -> Any:
    return _terms(index, axis, combine, source, identity(()), length, lambda k: FAN_IN * index[axis] + k)


def _interleaved(
    index: Any, axis: int, combine: Any, source: Any, identity: Any, length: int, texels: int
) -> Any:
    """A thread's terms are whole texels apart, so that a fragment's four lanes share each fetch."""
    return _terms(index, axis, combine, source, identity(()), length, lambda k: index[axis] + k * texels * 4)


def _axes(axis: Axes, node: LazyNode) -> tuple[int, ...]:
    is_lenient = not node.shape and type(axis) is int and axis in (0, -1)
    return () if is_lenient else tuple(sorted(axis_numbers(axis, len(node.shape))))


def _kept(node: LazyNode, source: LazyNode, axes: tuple[int, ...], keepdims: bool) -> LazyNode:
    if not keepdims:
        return node
    return graph.reshape(
        node, tuple(1 if axis in axes else length for axis, length in enumerate(source.shape))
    )


def _reduced(
    name: str,
    node: LazyNode,
    axis: Axes,
    dtype: DType,
    keepdims: bool,
    initial: Any = None,
    where: Any = True,
) -> LazyNode:
    axes = _axes(axis, node)
    if where is not True:
        mask = graph.broadcast(truth(where), node.shape)
        node = graph.apply(
            np.where, node.dtype, [mask, node, node_of(_identity(name, node.dtype), node.dtype)]
        )
    total = _combined(name, node, axes, dtype)
    if initial is not None:
        total = _UFUNCS[name].node(total, node_of(initial, dtype))
    return _kept(total, node, axes, keepdims)


def _accumulated(x: Any, dtype: DTypeLike | None, accumulate: Any) -> LazyNode:
    """A sum or product in its proper dtype. `accumulate(node, working)` computes it in a wider one."""
    node = node_of(x)
    if dtype is not None:
        wanted = as_dtype(dtype)
        node = node if wanted.kind in "iu" and node.dtype.kind in "biu" else cast(node, wanted)
    elif node.dtype.kind in "biu" and not is_wide(node.dtype):
        wanted = _UINT32 if node.dtype.kind == "u" else INT32
    else:
        wanted = node.dtype
    if wanted.kind in "biu":
        working = _UINT64 if wanted == _UINT64 else INT64
    else:
        working = FLOAT32 if wanted.itemsize < 4 else wanted
    total: LazyNode = accumulate(node, working)
    return fitted(total, wanted) if dtype is None and wanted in (INT32, _UINT32) else cast(total, wanted)


def fitted(total: LazyNode, dtype: DType) -> LazyNode:
    """An int64 in 32 bits. Raises OverflowError if it needs more."""
    return graph.checked(graph.apply(_fit_unsigned if dtype == _UINT32 else _fit, dtype, [total]))


def _fit(total: Any, low: int = -(2**31)) -> Any:
    if not low <= total < low + 2**32:
        raise OverflowError("the total does not fit in 32 bits; ask for more with dtype=int64")
    return total


def _fit_unsigned(total: Any) -> Any:
    return _fit(total, 0)


def sum(
    x: Any, /, axis: Axes = None, dtype: DTypeLike | None = None, out: Any = None, keepdims: bool = False,
    initial: Any = None, where: Any = True,
) -> Any:  # fmt: skip
    """The sum over `axis`. Ints of up to 32 bits give 32, and OverflowError if the total needs more."""
    total = _accumulated(x, dtype, lambda node, to: _reduced("add", node, axis, to, keepdims, initial, where))
    return deliver(total, out, casting="unsafe")


def prod(
    x: Any, /, axis: Axes = None, dtype: DTypeLike | None = None, out: Any = None, keepdims: bool = False,
    initial: Any = None, where: Any = True,
) -> Any:  # fmt: skip
    """The product over `axis`, with the dtypes of `sum`."""
    total = _accumulated(x, dtype, lambda node, to: _reduced("mul", node, axis, to, keepdims, initial, where))
    return deliver(total, out, casting="unsafe")


def _extreme(name: str, x: Any, axis: Axes, out: Any, keepdims: bool, initial: Any, where: Any) -> Any:
    node = node_of(x)
    if node.dtype.kind == "c":
        lacking(f"{name} of complex numbers")
    if initial is None and (where is not True or 0 in [node.shape[one] for one in _axes(axis, node)]):
        _ELEMENTS[name].reduce(np.zeros(0), where=where is True)
    return deliver(_reduced(name, node, axis, node.dtype, keepdims, initial, where), out, casting="unsafe")


def min(
    x: Any,
    /,
    axis: Axes = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    """The smallest element over `axis`, or NaN if there is one."""
    return _extreme("min", x, axis, out, keepdims, initial, where)


def max(
    x: Any,
    /,
    axis: Axes = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    """The largest element over `axis`, or NaN if there is one."""
    return _extreme("max", x, axis, out, keepdims, initial, where)


def any(x: Any, /, axis: Axes = None, out: Any = None, keepdims: bool = False, *, where: Any = True) -> Any:
    """Whether some element over `axis` is true."""
    return deliver(_reduced("max", truth(x), axis, BOOL, keepdims, where=where), out)


def all(x: Any, /, axis: Axes = None, out: Any = None, keepdims: bool = False, *, where: Any = True) -> Any:
    """Whether every element over `axis` is true."""
    return deliver(_reduced("min", truth(x), axis, BOOL, keepdims, where=where), out)


def count_nonzero(x: Any, /, axis: Axes = None, *, keepdims: bool = False) -> Any:
    """The number of elements over `axis` that are not zero."""
    return sum(truth(x), axis, INT32, keepdims=keepdims)


def _averaged(
    node: LazyNode, axis: Axes, dtype: DType, keepdims: bool, where: Any, less: Any = 0
) -> LazyNode:
    """The sum over the number of its terms, `less` some. float16 is left as float32."""
    dtype = FLOAT32 if dtype == np.float16 else dtype
    is_exact = node.dtype.kind in "biu" and not is_wide(node.dtype)
    total = cast(_reduced("add", node, axis, INT64 if is_exact else dtype, keepdims, where=where), dtype)
    if where is not True:
        counts = _reduced("add", graph.broadcast(truth(where), node.shape), axis, INT64, keepdims)
        return ew.divide.node(total, ew.maximum(array_of(cast(counts, real_dtype(dtype))) - less, 0))
    count = math.prod(node.shape[one] for one in _axes(axis, node))
    if count <= less:
        problem = "Degrees of freedom <= 0 for slice" if less else "Mean of empty slice."
        warnings.warn(problem, RuntimeWarning, stacklevel=3)
        count = less
    return ew.divide.node(total, (count - less) * 1.0)


def _mean_dtype(node: LazyNode, dtype: DTypeLike | None) -> DType:
    if dtype is not None and as_dtype(dtype).kind not in "fc":
        lacking(f"mean in {as_dtype(dtype)}")
    return floating(node.dtype) if dtype is None else as_dtype(dtype)


def mean(
    x: Any, /, axis: Axes = None, dtype: DTypeLike | None = None, out: Any = None, keepdims: bool = False,
    *, where: Any = True,
) -> Any:  # fmt: skip
    """The mean over `axis`."""
    node = node_of(x)
    wanted = _mean_dtype(node, dtype)
    return deliver(cast(_averaged(node, axis, wanted, keepdims, where), wanted), out, casting="unsafe")


def var(
    x: Any, /, axis: Axes = None, dtype: DTypeLike | None = None, out: Any = None, ddof: float = 0,
    keepdims: bool = False, *, where: Any = True, correction: float | None = None,
) -> Any:  # fmt: skip
    """The variance over `axis`. `correction` is the standard's name for `ddof`."""
    if correction is not None and ddof:
        raise ValueError("ddof and correction can't be provided simultaneously.")
    node = node_of(x)
    wanted = _mean_dtype(node, dtype)
    if node.dtype.kind in "iu" and node.dtype.itemsize == 4 and not is_wide(wanted) and 0 not in node.shape:
        # float32 would round away the differences between large ints.
        node = cast(ew.subtract.node(cast(node, INT64), min(node, axis, keepdims=True)), wanted)
    centre = _averaged(node, axis, wanted, True, where)
    deviations = array_of(ew.subtract.node(cast(node, centre.dtype), centre))
    squares = deviations.real**2 + deviations.imag**2 if wanted.kind == "c" else deviations**2
    wanted = real_dtype(wanted)
    variance = _averaged(node_of(squares), axis, wanted, keepdims, where, correction or ddof)
    return deliver(cast(variance, wanted), out, casting="unsafe")


def std(
    x: Any, /, axis: Axes = None, dtype: DTypeLike | None = None, out: Any = None, ddof: float = 0,
    keepdims: bool = False, *, where: Any = True, correction: float | None = None,
) -> Any:  # fmt: skip
    """The standard deviation over `axis`. `correction` is the standard's name for `ddof`."""
    return ew.sqrt(var(x, axis, dtype, None, ddof, keepdims, where=where, correction=correction), out=out)


def _position(function: Any, x: Any, axis: int | None, out: Any, keepdims: bool) -> Any:
    node = for_operations(node_of(x))
    if node.dtype.kind == "c":
        lacking(f"{function.__name__} of complex numbers")
    return deliver(load(on_device_of(node, function, evaluate(node), axis, keepdims=keepdims)), out)


def argmin(x: Any, /, axis: int | None = None, out: Any = None, *, keepdims: bool = False) -> Any:
    """The index of the first NaN, or else of the first smallest element."""
    return _position(ops.argmin, x, axis, out, keepdims)


def argmax(x: Any, /, axis: int | None = None, out: Any = None, *, keepdims: bool = False) -> Any:
    """The index of the first NaN, or else of the first largest element."""
    return _position(ops.argmax, x, axis, out, keepdims)


def _running(name: str, x: Any, axis: int | None, dtype: DTypeLike | None, out: Any) -> Any:
    def scanned(node: LazyNode, working: DType) -> LazyNode:
        if axis is None or not node.shape:
            node = graph.reshape(node, (math.prod(node.shape),))
        along = axis_number(axis or 0, len(node.shape))
        node = cast(node, working)
        if 0 in node.shape:
            return node
        view = evaluate(node).reshape(view_shape(node.shape, along, along + 1))
        return load(on_device_of(node, scan, operator(name, working), view).reshape(node.shape))

    return deliver(_accumulated(x, dtype, scanned), out, casting="unsafe")


def cumsum(x: Any, /, axis: int | None = None, dtype: DTypeLike | None = None, out: Any = None) -> Any:
    """Running totals along `axis`, or along the flattened array, with the dtypes of `sum`."""
    return _running("add", x, axis, dtype, out)


def cumprod(x: Any, /, axis: int | None = None, dtype: DTypeLike | None = None, out: Any = None) -> Any:
    """Running products along `axis`, or along the flattened array, with the dtypes of `sum`."""
    return _running("mul", x, axis, dtype, out)


amin, amax = min, max


def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> bool:
    """Whether they have the same shape and elements. It reads the answer back."""
    if np.shape(a1) != np.shape(a2):
        return False
    same = ew.equal(a1, a2)
    return bool(all(same | (ew.isnan(a1) & ew.isnan(a2)) if equal_nan else same))


def allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> bool:
    """Whether `isclose` holds everywhere. It reads the answer back."""
    return bool(all(ew.isclose(a, b, rtol, atol, equal_nan)))
