"""numba's device arrays."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator, Sequence
from typing import Any, Literal, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

from glkernel._api.array import Array, extents, recorder, unwrap
from glkernel._api.device import cuda_device, unwrap_device
from glkernel._api.methods import implementation, namespace
from glkernel.cuda._records import as_host
from glkernel.cuda._types import numpy_dtype

from . import views
from .allocations import Allocation, RecordAllocation, SharedAllocation, memory_order, zeros
from .storage import Storage, own_dtype

#: Downloading so many elements is quicker than drawing a view of them.
_SMALL = 4096


class DeviceNDArray:
    """An array on the device, which kernels change in place. Indexing and reshaping give views of it."""

    def __init__(self, base: Allocation, steps: tuple[views.Step, ...] = ()) -> None:
        self._base, self._steps = base, steps
        like = self._layout() if steps else base
        self._shape, self._dtype = like.shape, like.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of its elements."""
        return self._dtype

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

    @property
    def strides(self) -> tuple[int, ...]:
        """The bytes from one element to the next along each axis, as numpy would have them."""
        return self._layout().strides

    @property
    def flags(self) -> dict[str, bool]:
        """Has "C_CONTIGUOUS" and "F_CONTIGUOUS"."""
        return {"C_CONTIGUOUS": self.is_c_contiguous(), "F_CONTIGUOUS": self.is_f_contiguous()}

    def is_c_contiguous(self) -> bool:
        """Whether its strides are those of an array in C order."""
        return self._layout().flags.c_contiguous

    def is_f_contiguous(self) -> bool:
        """Whether its strides are those of an array in Fortran order."""
        return self._layout().flags.f_contiguous

    @property
    def _storage(self) -> Storage:
        """That of the whole array, also for a view."""
        return self._base.storage

    def _layout(self) -> NDArray[Any]:
        layout: NDArray[Any] = views.take(self._steps, self._base.empty())
        return layout

    def _view(self, *steps: views.Step) -> DeviceNDArray:
        return DeviceNDArray(self._base, (*self._steps, *steps))

    def _field(self, name: str) -> DeviceNDArray:
        if not isinstance(self._base, RecordAllocation) or name not in self._base.parts:
            raise ValueError(f"an array of {self.dtype} has no field {name!r}")
        steps = (views.extended(step, self.dtype[name].shape) for step in self._steps)
        return DeviceNDArray(self._base.parts[name], (*steps,))

    def _read(self) -> Storage:
        return self._storage.take(self._steps, self.shape, self.dtype)

    def _write(self, part: Storage) -> None:
        self._base.require_writable("the array")
        if self.size:
            self._base.commit(self._base.prepared(self._storage.put(self._steps, part)))

    def copy_to_host(self, ary: NDArray[Any] | None = None, stream: object = 0) -> NDArray[Any]:
        """Download into `ary`, which has this shape and dtype, or else into a new array."""
        if ary is None:
            ary = np.empty_like(self._layout()) if self._steps else self._base.empty()
        elif not isinstance(ary, np.ndarray):
            raise TypeError(f"copy_to_host() copies into a numpy array, not {type(ary).__name__}")
        self._require_like(ary)
        if not ary.flags.writeable:
            raise ValueError("copy_to_host() cannot copy into a read-only array")
        if self.dtype.names:
            for name in self.dtype.names:
                self._field(name).copy_to_host(ary[name])
        elif self._steps and math.prod(self._base.shape) <= _SMALL:
            ary.reshape(self.shape)[...] = views.take(self._steps, self._storage.numpy())
        else:
            self._read().download(ary.reshape(self.shape))
        return ary

    def copy_to_device(self, ary: Any, stream: object = 0) -> None:
        """Replace the contents with those of a host or device array of this shape and dtype."""
        values = as_device_array(ary) if is_on_device(ary) else as_host(ary, "the data")
        self._require_like(values)
        self._assign(values.reshape(self.shape))

    def _assign(self, values: DeviceNDArray | NDArray[Any]) -> None:
        """They have its dtype, and broadcast to its shape."""
        if self.dtype.names:
            for name in self.dtype.names:
                self._field(name)._assign(
                    values[name] if isinstance(values, np.ndarray) else values._field(name)
                )
            return None
        if isinstance(values, DeviceNDArray):
            return self._write(values._read())
        device = unwrap_device(cuda_device(self._storage.homes))
        return self._write(Storage.of(device, values, "the data", own_dtype(self.dtype)))

    def _require_like(self, other: DeviceNDArray | NDArray[Any]) -> None:
        if other.dtype != self.dtype:
            raise TypeError(f"incompatible dtype: the device array is {self.dtype}, the other {other.dtype}")
        if [n for n in other.shape if n != 1] != [n for n in self.shape if n != 1]:
            raise ValueError(f"incompatible shape: the device array is {self.shape}, the other {other.shape}")

    def reshape(self, *shape: Any, order: str = "C") -> DeviceNDArray:
        """A view with another shape. `order` is "C", "F" or "A", as in numpy."""
        if order not in ("C", "F", "A"):
            raise ValueError(f"order must be 'C', 'F' or 'A', not {order!r}")
        new = np.broadcast_to(False, self.shape).reshape(extents(shape)).shape
        if new == self.shape:
            return self
        if order == "F" or (order == "A" and self._layout().flags.fnc):
            return self._view(_reversal(self.ndim), views.Reshaping(new[::-1]), _reversal(len(new)))
        return self._view(views.Reshaping(new))

    def ravel(self, order: str = "C", stream: object = 0) -> DeviceNDArray:
        """A view with one axis."""
        return self.reshape(self.size, order=order)

    def squeeze(self, axis: int | tuple[int, ...] | None = None, stream: object = 0) -> DeviceNDArray:
        """A view without these axes of length one, or without all such axes."""
        return self.reshape(self._layout().squeeze(axis).shape)

    def split(self, section: int, stream: object = 0) -> Iterator[DeviceNDArray]:
        """Views of `section` elements each, of an array with one axis. The last may be shorter."""
        if self.ndim != 1 or section < 1:
            raise ValueError(f"split() takes one axis and a length above 0, not {self.shape} and {section}")
        return (self[start : start + section] for start in range(0, self.size, section))

    def transpose(self, axes: Sequence[int] | None = None) -> DeviceNDArray:
        """A copy in C order with the axes permuted, by default reversed. As in numba, it is no view."""
        if axes is not None and [*axes] == [*range(self.ndim)]:
            return self
        if axes is not None and sorted(axes) != [*range(self.ndim)]:
            raise ValueError(f"invalid axes {axes!r}: name each of the array's {self.ndim} axes once")
        step = _reversal(self.ndim) if axes is None else views.Transposition((*axes,))
        view = self._view(step)
        if not self.dtype.names:
            return DeviceNDArray(Allocation(view._read()))
        (copy := device_array(view.shape, self.dtype))._assign(view)
        return copy

    def view(self, dtype: Any) -> DeviceNDArray:
        """A view of the same bytes as another dtype. Each use of it goes by way of the host."""
        wanted = numpy_dtype(dtype)
        if wanted == self.dtype:
            return self
        if wanted.names or self.dtype.names:
            raise TypeError("records have no view as another dtype: take a field, as in array['x']")
        self._layout().view(wanted)  # Refuses what numpy does.
        return self._view(views.Reinterpretation(wanted))

    @property
    def T(self) -> DeviceNDArray:
        """As `transpose()`."""
        return self.transpose()

    def _part(self, key: Any) -> DeviceNDArray:
        return self._field(key) if isinstance(key, str) else self._view(views.subscript(key))

    def __getitem__(self, key: Any) -> Any:
        view = self._part(key)
        if (
            view.shape
            or view.dtype.names
            or any(item is ... for item in (key if isinstance(key, tuple) else (key,)))
        ):
            return view
        return view.copy_to_host()[()]

    def __setitem__(self, key: Any, value: Any) -> None:
        view = self._part(key)._part(...) if isinstance(key, str) else self._part(key)
        values: DeviceNDArray | NDArray[Any]
        if is_on_device(value) and value.dtype == view.dtype:
            values = as_device_array(value)
        elif view.dtype.names:
            values = np.array(value, view.dtype)
        else:
            values = np.empty(np.shape(value), view.dtype)
            values[...] = value
        while values.ndim > view.ndim and values.shape[0] == 1:
            values = values.reshape(values.shape[1:])
        pairs = zip(values.shape[::-1], view.shape[::-1], strict=False)
        if values.ndim > view.ndim or any(given not in (1, length) for given, length in pairs):
            raise ValueError(f"could not broadcast values of shape {values.shape} into shape {view.shape}")
        view._assign(values)

    def __iter__(self) -> Iterator[Any]:
        """Numbers, from one download, or else the views that indexing gives."""
        are_numbers = self.ndim < 2 and not self.dtype.names
        return iter(self.copy_to_host()) if are_numbers else map(self.__getitem__, range(len(self)))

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


def _reversal(ndim: int) -> views.Transposition:
    return views.Transposition((*reversed(range(ndim)),))


def is_on_device(obj: object) -> bool:
    return isinstance(obj, DeviceNDArray | Array)


def as_device_array(array: DeviceNDArray | Array) -> DeviceNDArray:
    """It shares the elements of `array`."""
    if isinstance(array, DeviceNDArray):
        return array
    if (pipeline := recorder.get()) is not None:
        pipeline.refuse(
            "use a CUDA ufunc, cuda.reduce or as_cuda_array", "Launch a kernel, or use glkernel.numpy."
        )
    whole, identity, is_writable, take = implementation("base_of")(array)
    return DeviceNDArray(
        SharedAllocation(whole, identity, is_writable), (views.NumpyView(take),) if take else ()
    )


def strides_of(ary: Any) -> Sequence[int] | None:
    """None for C order, and for an array that has no strides."""
    if isinstance(ary, DeviceNDArray):
        return None if ary.is_c_contiguous() else ary.strides
    return ary.strides if isinstance(ary, np.ndarray) and not ary.flags.c_contiguous else None


def as_shape(shape: Any) -> tuple[int, ...]:
    lengths = tuple(map(operator.index, shape if np.ndim(shape) else (shape,)))
    if min(lengths, default=0) < 0:
        raise ValueError(f"shape cannot have a negative length, but is {shape}")
    return lengths


def _in_pipeline(function: str, *args: Any) -> DeviceNDArray:
    """An array of `glkernel.numpy` takes its place, since a pipeline records the writes to those."""
    return cast(DeviceNDArray, getattr(namespace(), function)(*args))


def to_device(
    obj: Any, stream: object = 0, copy: bool = True, to: DeviceNDArray | None = None
) -> DeviceNDArray:
    """Upload an array, into `to` if that is given. Without `copy`, only its shape and dtype are used."""
    if to is not None:
        if recorder.get() is not None:
            recorder.get().refuse("use cuda.to_device(..., to=array)", "Write array[...] = values.")
        if copy:
            to.copy_to_device(obj)
        return to
    if isinstance(obj, DeviceNDArray):
        return obj
    if copy and recorder.get() is not None:
        return _in_pipeline("array", obj)
    if isinstance(obj, Array):
        return DeviceNDArray(Allocation(Storage.holding(unwrap(obj)))) if copy else device_array_like(obj)
    values = as_host(obj, "the data")
    if not copy:
        return device_array_like(values)
    if values.dtype.names:
        return to_device(values, to=device_array_like(values))
    storage = Storage.of(unwrap_device(cuda_device()), values, "the data", own_dtype(values.dtype))
    return DeviceNDArray(Allocation(storage, memory_order(values.ndim, strides_of(values))))


def device_array(
    shape: Any,
    dtype: Any = np.float64,
    strides: Sequence[int] | None = None,
    order: Literal["C", "F"] = "C",
    stream: object = 0,
) -> DeviceNDArray:
    """A new array on the device. It starts as zeros, which CUDA does not promise.

    `strides` only put the axes in order: there are no gaps between elements.
    """
    if recorder.get() is not None:
        if numpy_dtype(dtype).names:
            recorder.get().refuse(
                "make an array of records, such as the states of cuda.random,",
                "Make an array for each field, or use gk.random.",
            )
        return _in_pipeline("zeros", shape, numpy_dtype(dtype))
    lengths = as_shape(shape)
    return DeviceNDArray(zeros(lengths, numpy_dtype(dtype), memory_order(len(lengths), strides, order)))


def device_array_like(ary: Any, stream: object = 0) -> DeviceNDArray:
    """A new array on the device, with the shape, dtype and order of `ary`."""
    return device_array(ary.shape, ary.dtype, strides_of(ary))
