"""Arrays of one value, which take no memory until they are written to in part."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from glkernel._api.device import Device
from glkernel._api.symbols import example_of
from glkernel._common.errors import LimitError
from glkernel._runtime.host import MAX_ARRAY_RANK

from . import _graph as graph
from . import _views as views
from ._array import ndarray
from ._conversion import asarray, laid_out, on
from ._dtypes import FLOAT32, as_dtype, promoted
from ._nodes import DType, LazyNode, Shape
from ._operands import classify, node_of

__all__ = [
    "asanyarray", "ascontiguousarray", "empty", "empty_like", "from_dlpack", "full", "full_like", "ones",
    "ones_like", "zeros", "zeros_like",
]  # fmt: skip


def new_shape(shape: Any) -> Shape:
    """What the `shape` argument of a function that makes an array means."""
    lengths = views.as_shape(shape)
    if any(example_of(length) < 0 for length in lengths):
        raise ValueError("negative dimensions are not allowed")
    if len(lengths) > MAX_ARRAY_RANK:
        raise LimitError(f"the new shape has {len(lengths)} axes, and the limit is {MAX_ARRAY_RANK}")
    return lengths


def dtype_or(dtype: DTypeLike | None, default: DType = FLOAT32) -> DType:
    return default if dtype is None else as_dtype(dtype)


def filled(shape: Shape, value: Any, dtype: DType | None, device: Any = None) -> LazyNode:
    return graph.broadcast(on(device, node_of, value, dtype), shape)


def full(
    shape: Any, fill_value: Any, dtype: DTypeLike | None = None, order: str = "C", *,
    device: Device | None = None,
) -> ndarray:  # fmt: skip
    """An array with `fill_value` everywhere, which may itself be an array that broadcasts."""
    wanted = None if dtype is None else as_dtype(dtype)
    return laid_out(filled(new_shape(shape), fill_value, wanted, device), order)


def zeros(
    shape: Any, dtype: DTypeLike | None = None, order: str = "C", *, device: Device | None = None
) -> ndarray:
    """An array of zeros. `empty` gives the same."""
    return full(shape, 0, dtype_or(dtype), order, device=device)


def ones(
    shape: Any, dtype: DTypeLike | None = None, order: str = "C", *, device: Device | None = None
) -> ndarray:
    """An array of ones."""
    return full(shape, 1, dtype_or(dtype), order, device=device)


def full_like(
    x: Any, /, fill_value: Any, dtype: DTypeLike | None = None, order: str = "K", subok: bool = True,
    shape: Any = None, *, device: Device | None = None,
) -> ndarray:  # fmt: skip
    """As `full`, with the shape, dtype and device of `x` unless they are given."""
    model, kind = classify(x)
    if type(model) is LazyNode and device is None:
        device = graph.device_for([model])
    shape = getattr(model, "shape", ()) if shape is None else shape
    return full(shape, fill_value, dtype_or(dtype, promoted(kind)), order, device=device)


def zeros_like(
    x: Any, /, dtype: DTypeLike | None = None, order: str = "K", subok: bool = True, shape: Any = None, *,
    device: Device | None = None,
) -> ndarray:  # fmt: skip
    """As `full_like`, with zeros. `empty_like` gives the same."""
    return full_like(x, 0, dtype, order, shape=shape, device=device)


def ones_like(
    x: Any, /, dtype: DTypeLike | None = None, order: str = "K", subok: bool = True, shape: Any = None, *,
    device: Device | None = None,
) -> ndarray:  # fmt: skip
    """As `full_like`, with ones."""
    return full_like(x, 1, dtype, order, shape=shape, device=device)


def from_dlpack(x: Any, /, *, device: Device | None = None, copy: bool | None = None) -> ndarray:
    """Another library's array, which must be in the host's memory, uploaded."""
    if isinstance(x, ndarray):
        return asarray(x, device=device, copy=copy)
    if copy is False:
        raise BufferError("the host's memory cannot be shared with a texture, only copied to it")
    return asarray(np.from_dlpack(x), device=device)


def ascontiguousarray(x: Any, /, dtype: DTypeLike | None = None) -> ndarray:
    """With at least one axis: the same elements if they lie in order, and else a copy."""
    array = asarray(x, dtype)
    flat: ndarray = array.ravel()
    return flat.reshape(array.shape) if array.ndim else flat


empty, empty_like, asanyarray = zeros, zeros_like, asarray
