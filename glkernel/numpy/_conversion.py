"""`asarray`, `astype` and copies: from other data, dtypes and devices."""

from __future__ import annotations

from typing import Any

from numpy.typing import DTypeLike

from glkernel._api.array import Array, recorder
from glkernel._api.device import Device, context_on

from . import _graph as graph
from ._array import alias, array_of, ndarray, view_of
from ._dtypes import as_dtype
from ._nodes import LazyNode
from ._operands import node_of
from ._views import permuted

__all__ = ["array", "asarray", "astype", "copy"]


def asarray(
    obj: Any, /, dtype: DTypeLike | None = None, order: str | None = None, *, device: Device | None = None,
    copy: bool | None = None,
) -> ndarray:  # fmt: skip
    """`obj` as an array on a device. One that is there already is shared, unless `copy` is true.

    An array keeps its dtype. Python's own numbers become float32, int32 or complex64.
    """
    if type(obj) is ndarray and dtype is None and device is None and not copy:
        return obj
    wanted = None if dtype is None else as_dtype(dtype)
    recording = recorder.get()
    if isinstance(obj, Array) and not (recording and id(obj) in recording.copies):
        same = alias(obj)
        if (
            not copy
            and (wanted is None or wanted == same.dtype)
            and (recording or device in (None, same.device))
        ):
            return same
    if copy is False:
        raise ValueError("Unable to avoid copy while creating an array as requested.")
    return laid_out(on(device, node_of, obj, wanted), order)


def laid_out(node: LazyNode, order: str | None) -> ndarray:
    """A new array. In Fortran's order it is a transposed view, which decides what reshapes without a copy."""
    if order != "F":
        return array_of(node)
    backwards = range(len(node.shape))[::-1]
    base = array_of(graph.view(node, permuted(node.shape, backwards)))
    return view_of(base, permuted(base.shape, backwards))


def shared(x: Any, dtype: DTypeLike | None = None) -> ndarray:
    """`asarray` for a function that gives a view: it does not copy a pipeline's numpy argument either."""
    return asarray(alias(x) if isinstance(x, Array) else x, dtype)


def on(device: Device | None, make: Any, *args: Any) -> LazyNode:
    """The node that `make(*args)` gives, on the device that a function's `device` argument names."""
    if device is None or recorder.get() is not None:
        node: LazyNode = make(*args)
        return node
    if not isinstance(device, Device):
        raise ValueError(f"device must be a gk.Device, not {device!r:.80}")
    return graph.moved(context_on(device).run(make, *args), device)


def array(
    obj: Any, /, dtype: DTypeLike | None = None, *, copy: bool | None = True, order: str = "K", ndmin: int = 0
) -> ndarray:
    """As `asarray`, but a copy by default."""
    made = asarray(obj, dtype, order, copy=copy)
    return made[(None,) * (ndmin - made.ndim)] if ndmin > made.ndim else made


def copy(x: Any, /, order: str = "K") -> ndarray:
    """An array with the same elements, which costs nothing until one of the two is written to."""
    return laid_out(node_of(x), order)


def astype(x: Any, dtype: DTypeLike, /, *, copy: bool = True, device: Device | None = None) -> ndarray:
    """Converted as by numpy: ints wrap, and floats are cut towards zero."""
    return asarray(alias(x) if isinstance(x, Array) else x, dtype, device=device, copy=copy or None)
