"""numba's device arrays."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from glkernel._api.device import cuda_device, unwrap_device
from glkernel._launch.planes import split_for
from glkernel._runtime import host

from ._storage import Storage, own_dtype
from ._types import numpy_dtype


class DeviceNDArray:
    """An array on the device, which kernels change in place.

    Slicing or reshaping gives a view. A view's elements travel through the host on each use.
    """

    def __init__(self, storage: Storage, places: NDArray[Any] | None = None) -> None:
        """`places` makes a view: for each of its elements, a flat index into `storage`."""
        self._storage, self._places = storage, places

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return self._storage.shape if self._places is None else self._places.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of its elements."""
        return self._storage.dtype

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The size of a copy on the host."""
        return self.size * self.dtype.itemsize

    def copy_to_host(self, ary: NDArray[Any] | None = None, stream: object = 0) -> NDArray[Any]:
        """Download into `ary`, which has this shape and dtype, or else into a new array."""
        if ary is None:
            ary = np.empty(self.shape, self.dtype)
        elif not isinstance(ary, np.ndarray):
            raise TypeError(f"copy_to_host() copies into a numpy array, not {type(ary).__name__}")
        self._require_like(ary)
        if not ary.flags.writeable:
            raise ValueError("copy_to_host() cannot copy into a read-only array")
        if self._places is None:
            self._storage.download(ary.reshape(self.shape))
        else:
            ary[...] = self._storage.numpy().ravel()[self._places].reshape(ary.shape)
        return ary

    def copy_to_device(self, ary: Any, stream: object = 0) -> None:
        """Replace the contents with those of a host or device array of this shape and dtype."""
        whole = isinstance(ary, DeviceNDArray) and ary._places is None and self._places is None
        if whole and (ary.shape, ary.dtype) == (self.shape, self.dtype):
            self._storage.become(ary._storage)
            return
        values = host.as_host(ary, "the data")
        self._require_like(values)
        self._assign(values.reshape(self.shape))

    def _assign(self, values: Any) -> None:
        self._storage.become(self._storage.assigned(self._places, values))

    def _require_like(self, other: NDArray[Any]) -> None:
        if other.dtype != self.dtype:
            raise TypeError(f"incompatible dtype: the device array is {self.dtype}, the other {other.dtype}")
        if [n for n in other.shape if n != 1] != [n for n in self.shape if n != 1]:
            raise ValueError(f"incompatible shape: the device array is {self.shape}, the other {other.shape}")

    def _numbering(self) -> NDArray[Any]:
        return np.arange(self.size).reshape(self.shape) if self._places is None else self._places

    def reshape(self, *shape: Any) -> DeviceNDArray:
        """A view with another shape."""
        places = self._numbering().reshape(*shape)
        return self if places.shape == self.shape else DeviceNDArray(self._storage, places)

    def ravel(self) -> DeviceNDArray:
        """A view with one axis."""
        return self.reshape(-1)

    def __getitem__(self, key: Any) -> Any:
        places = self._numbering()[key]
        view = DeviceNDArray(self._storage, np.asarray(places))
        return view if isinstance(places, np.ndarray) else view.copy_to_host()[()]

    def __setitem__(self, key: Any, value: Any) -> None:
        DeviceNDArray(self._storage, np.asarray(self._numbering()[key]))._assign(value)

    def __iter__(self) -> Iterator[Any]:
        """Numbers, from one download, or else the views that indexing gives."""
        return iter(self.copy_to_host()) if self.ndim < 2 else map(self.__getitem__, range(len(self)))

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of a 0-d array")
        return self.shape[0]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a device array cannot become a numpy array without a copy")
        return self.copy_to_host().astype(self.dtype if dtype is None else dtype, copy=False)

    def __repr__(self) -> str:
        return f"<glkernel.cuda device array, shape {self.shape}, {self.dtype}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return to_device, (self.copy_to_host(),)


def to_device(
    obj: Any, stream: object = 0, copy: bool = True, to: DeviceNDArray | None = None
) -> DeviceNDArray:
    """Upload an array, into `to` if that is given. Without `copy`, only its shape and dtype are used."""
    if to is not None:
        if copy:
            to.copy_to_device(obj)
        return to
    if isinstance(obj, DeviceNDArray):
        return obj
    values = host.as_host(obj, "the data")
    if not copy:
        return device_array_like(values)
    return DeviceNDArray(
        Storage.of(unwrap_device(cuda_device()), values, "the data", own_dtype(values.dtype))
    )


def device_array(
    shape: Any, dtype: Any = np.float64, strides: object = None, order: str = "C", stream: object = 0
) -> DeviceNDArray:
    """A new array on the device. It starts as zeros, which CUDA does not promise."""
    if order not in ("C", "F"):
        raise ValueError(f"order must be 'C' or 'F', not {order!r}")
    extents = tuple(map(operator.index, shape if np.ndim(shape) else (shape,)))
    if min(extents, default=0) < 0:
        raise ValueError(f"shape cannot have a negative length, but is {shape}")
    element = numpy_dtype(dtype)
    storage = Storage(extents, element, own_dtype(element))
    split_for(unwrap_device(cuda_device()), extents, storage.stored)  # Refuses what no texture holds.
    return DeviceNDArray(storage)


def device_array_like(ary: Any, stream: object = 0) -> DeviceNDArray:
    """A new array on the device, with the shape and dtype of `ary`."""
    return device_array(ary.shape, ary.dtype)
