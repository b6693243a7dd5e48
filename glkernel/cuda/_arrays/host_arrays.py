"""Pinned, mapped and managed arrays. They are numpy's, which a launch uploads and brings up to date."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from glkernel.cuda._types import numpy_dtype

from .allocations import empty_in_order, memory_order
from .ndarray import as_device_array, as_shape, is_on_device, strides_of

Order = Literal["C", "F"]


class MappedNDArray(np.ndarray[Any, np.dtype[Any]]):
    """A numpy array that also has the methods with which a device array is copied."""

    def copy_to_host(self, ary: NDArray[Any] | None = None, stream: object = 0) -> NDArray[Any]:
        """Copy into `ary`, which has this shape and dtype, or else into a new array."""
        if ary is None:
            return np.array(self)
        _copy(ary, self)
        return ary

    def copy_to_device(self, ary: Any, stream: object = 0) -> None:
        """Replace the contents with those of a host or device array of this shape and dtype."""
        _copy(self, np.asarray(ary))

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        # numpy would make a sum a 0-d array of this class.
        return array[()] if not array.shape and array is not self else array


def _copy(target: NDArray[Any], source: NDArray[Any]) -> None:
    if source.dtype != target.dtype:
        raise TypeError(f"incompatible dtype: cannot copy {source.dtype} to {target.dtype}")
    if source.squeeze().shape != target.squeeze().shape:
        raise ValueError(f"incompatible shape: cannot copy {source.shape} to {target.shape}")
    target[...] = source.reshape(target.shape)


def pinned_array(
    shape: Any, dtype: Any = np.float64, strides: Sequence[int] | None = None, order: Order = "C"
) -> NDArray[Any]:
    """An ordinary numpy array of zeros."""
    lengths = as_shape(shape)
    array = empty_in_order(lengths, numpy_dtype(dtype), memory_order(len(lengths), strides, order))
    array[...] = 0
    return array


def pinned_array_like(ary: Any) -> NDArray[Any]:
    """An ordinary numpy array of zeros, with the shape, dtype and order of `ary`."""
    return pinned_array(ary.shape, ary.dtype, strides_of(ary))


@contextmanager
def pinned(*arylist: Any) -> Iterator[None]:
    """Does nothing: any numpy array is as quick to copy as another."""
    yield


def mapped_array(
    shape: Any, dtype: Any = np.float64, strides: Sequence[int] | None = None, order: Order = "C",
    stream: object = 0, portable: bool = False, wc: bool = False,
) -> MappedNDArray:  # fmt: skip
    """An array of zeros that both the host and kernels use."""
    return pinned_array(shape, dtype, strides, order).view(MappedNDArray)


def mapped_array_like(
    ary: Any, stream: object = 0, portable: bool = False, wc: bool = False
) -> MappedNDArray:
    """As `mapped_array`, with the shape, dtype and order of `ary`."""
    return pinned_array_like(ary).view(MappedNDArray)


def managed_array(
    shape: Any, dtype: Any = np.float64, strides: Sequence[int] | None = None, order: Order = "C",
    stream: object = 0, attach_global: bool = True,
) -> MappedNDArray:  # fmt: skip
    """As `mapped_array`."""
    return mapped_array(shape, dtype, strides, order)


@contextmanager
def mapped(*arylist: NDArray[Any], stream: object = 0) -> Iterator[Any]:
    """Gives a mapped array that shares the memory of a numpy array, or a list of them for several."""
    if not arylist or not all(isinstance(array, np.ndarray) for array in arylist):
        raise TypeError("cuda.mapped() takes one or more numpy arrays")
    arrays = [array.view(MappedNDArray) for array in arylist]
    yield arrays if len(arrays) > 1 else arrays[0]


def is_cuda_array(obj: object) -> bool:
    """Whether it is a device array, a mapped or managed one, a `gk.Array`, or an array in CUDA's memory."""
    return is_on_device(obj) or isinstance(obj, MappedNDArray) or hasattr(obj, "__cuda_array_interface__")


def as_cuda_array(obj: Any, sync: bool = True) -> Any:
    """A device array that shares the elements of one of glkernel's arrays."""
    if isinstance(obj, MappedNDArray):
        return obj
    if is_on_device(obj):
        return as_device_array(obj)
    if is_cuda_array(obj):
        raise TypeError(
            f"this {type(obj).__name__} is in CUDA's memory, which GL cannot use. "
            "Copy it to a numpy array, and pass that to cuda.to_device()."
        )
    raise TypeError(f"a {type(obj).__name__} is not on the device: upload it with cuda.to_device()")
