"""Arrays that live on a device."""

from __future__ import annotations

import math
import operator
from collections.abc import Collection, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .._errors import LimitError
from ..ir import DType
from . import host, transfer
from .device import Device, current_device
from .launch import Placement
from .pool import Texture
from .verdicts import Verdict

#: The pipeline recorder, while there is one. Launches and uploads go to it and not to a device.
recorder: ContextVar[Any] = ContextVar("glkernel.recorder", default=None)


class Array:
    """An array on a device, made by `asarray` or by a launch. Dropping it frees it.

    Only its own `write` ever changes it. If the launch that made it failed, or any launch that went
    into it, every read raises that `KernelError`.
    """

    __slots__ = ("__weakref__", "_device", "_placement", "_texture", "_verdict")
    _device: Device
    _placement: Placement
    _texture: Texture  # never drawn into again, so arrays and open verdicts can share it
    _verdict: Verdict | None

    def __init__(self) -> None:
        raise TypeError("make an Array with gk.asarray(data) or kernel.launch(...)")

    @staticmethod
    def _make(
        device: Device, placement: Placement, texture: Texture, verdict: Verdict | None = None
    ) -> Array:
        array = Array.__new__(Array)
        array._device, array._placement, array._texture, array._verdict = device, placement, texture, verdict
        return array

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return self._placement.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """One of float32, int32, uint8 and bool."""
        return host.NUMPY_DTYPES[self._placement.dtype]

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def device(self) -> Device:
        """The device that holds it."""
        return self._device

    def numpy(self) -> NDArray[Any]:
        """Download it into a new numpy array, waiting for the launches that make it."""
        if (recording := recorder.get()) is not None:
            recording.refuse("read an array")
        with self._device._hold():
            return self._download()

    def _download(self) -> NDArray[Any]:
        """The caller holds the device."""
        device, placement = self._device, self._placement
        if self._verdict is not None:
            device._docket.settle(self._verdict)
            self._verdict.raise_error()
        out = np.empty(placement.shape, host.NUMPY_DTYPES[placement.dtype])
        transfer.download(device._executor, self._texture.handle, placement.layout, out)
        device._pacer.idle()
        return out

    def write(self, data: ArrayLike) -> None:
        """Replace the contents with `data`, which has this shape and converts to this dtype.

        Earlier launches and reshapes keep the old contents.
        """
        if (recording := recorder.get()) is not None:
            recording.refuse("write to an array")
        values = host.as_host(data, "the data")
        if values.shape != self.shape:
            raise ValueError(f"cannot write data of shape {values.shape} to an array of shape {self.shape}")
        dtype = self._placement.dtype
        if values.size and values.dtype.kind not in {"float32": "fiub", "bool": "b"}.get(dtype, "iub"):
            raise TypeError(
                f"cannot write {values.dtype} data to an array of {dtype}; convert it with .astype"
            )
        if dtype == "uint8" and values.size and not 0 <= values.min() <= values.max() <= 255:
            raise OverflowError(f"cannot write values from {values.min()} to {values.max()} to a uint8 array")
        with self._device._hold():
            fresh = upload(self._device, values, "the data", dtype)
            self._placement, self._texture, self._verdict = fresh._placement, fresh._texture, None

    def reshape(self, *shape: SupportsIndex | Sequence[SupportsIndex]) -> Array:
        """The same elements in another shape, as in numpy. The result is never a view to write through.

        It costs nothing if the last axis keeps its length, or both lengths are multiples of four.
        """
        if (recording := recorder.get()) is not None:
            recorded: Array = recording.reshape(self, shape)
            return recorded
        new = resolve_shape(self.shape, [operator.index(extent) for extent in extents(shape)])
        with self._device._hold():
            placement = reshaped(self._placement, new)
            if placement is not None:
                return Array._make(self._device, placement, self._texture, self._verdict)
            if not self.size:
                return empty(self._device, new, self._placement.dtype, self._verdict)
            # Moving the padding takes a kernel: the one place where the runtime needs the compiler.
            from .._reshape import copy_to_shape

            return copy_to_shape(self, new)

    def _settle(self) -> None:
        """Raise the fault that it carries, if any. This waits for the draws, but downloads nothing."""
        verdict = self._verdict
        if verdict is not None:
            if verdict.is_open:
                with self._device._hold():
                    self._device._docket.settle(verdict)
            verdict.raise_error()

    def _item(self, target: str) -> Any:
        if self.size != 1:
            raise TypeError(
                f"only an array of one element converts to {target}, not one of shape {self.shape}"
            )
        return self.numpy().item()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a glkernel.Array cannot become a numpy array without a copy")
        return self.numpy() if dtype is None else self.numpy().astype(dtype, copy=False)

    def __array_function__(
        self, function: Any, types: Collection[type], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        return host.call_numpy(Array, function, types, args, kwargs)

    def __iter__(self) -> Iterator[Any]:
        # pandas takes whatever cannot be iterated over for a scalar.
        return iter(self.numpy())

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of a 0-d array")
        return self.shape[0]

    def __float__(self) -> float:
        return float(self._item("a float"))

    def __int__(self) -> int:
        return int(self._item("an int"))

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError(f"the truth value of an array of shape {self.shape} is ambiguous")
        return bool(self._item("a bool"))

    def __eq__(self, other: object) -> Any:
        # Comparing by identity would make `ops.sum(a) == 6` false without a word.
        return self.numpy() == other if isinstance(other, _COMPARABLE) else NotImplemented

    def __ne__(self, other: object) -> Any:
        return self.numpy() != other if isinstance(other, _COMPARABLE) else NotImplemented

    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return f"glkernel.Array(shape={self.shape}, dtype={self.dtype})"

    def __reduce__(self) -> tuple[Any, ...]:
        return asarray, (self.numpy(),)


_COMPARABLE = (int, float, list, tuple, np.generic, np.ndarray, Array)


def asarray(data: ArrayLike) -> Array:
    """Upload `data` to the current device. An `Array` that is already there is returned as it is.

    Floats become float32, and integers other than uint8 become int32 or raise OverflowError.
    """
    if (recording := recorder.get()) is not None:
        recorded: Array = recording.array(data)
        return recorded
    if isinstance(data, Array) and current_device(data._device) is data._device:
        return data
    return upload(current_device(), host.as_host(data, "the data"), "the data")


def empty(device: Device, shape: tuple[int, ...], dtype: DType, verdict: Verdict | None = None) -> Array:
    """An array that holds anything."""
    placement = device._place(shape, dtype)
    with device._hold():
        return Array._make(device, placement, device._texture(placement.size), verdict)


def upload(device: Device, values: NDArray[Any], what: str, dtype: DType | None = None) -> Array:
    """`values` come from `host.as_host`, and `what` names them in errors."""
    placement = device._place(values.shape, dtype or host.device_dtype(values.dtype))
    with device._hold():
        return upload_to(device, placement, values, what)


def upload_to(device: Device, placement: Placement, values: NDArray[Any], what: str) -> Array:
    """As `upload`, for a caller that holds the device and knows the placement."""
    if placement.dtype == "int32":
        host.require_range(values, what)
    texture = device._texture(placement.size)
    stored = host.NUMPY_DTYPES[placement.dtype]
    transfer.upload(device._executor, texture.handle, placement.layout, host.bools_as_bytes(values), stored)
    return Array._make(device, placement, texture)


def unsettled(arrays: Sequence[Array]) -> list[Verdict]:
    """The verdicts that these arrays carry, less those known to be good."""
    found = []
    for array in arrays:
        verdict = array._verdict
        if verdict is not None and (verdict.is_open or verdict.error is not None) and verdict not in found:
            found.append(verdict)
    return found


def reshaped(placement: Placement, shape: tuple[int, ...]) -> Placement | None:
    """The same texels under another shape, unless padding would have to move."""
    old, columns = placement.layout, shape[-1] if shape else 1
    lanes = old.encoding.lanes
    if not old.texels or (columns != old.columns and (columns % lanes or old.columns % lanes)):
        return None
    layout = replace(old, rows=math.prod(shape[:-1]), columns=columns, row_texels=-(-columns // lanes))
    return Placement.of(shape, placement.dtype, layout)


def extents(arguments: tuple[Any, ...]) -> list[Any]:
    """The extents in `reshape(2, 3)` or `reshape((2, 3))`."""
    single = len(arguments) == 1 and isinstance(arguments[0], tuple | list | np.ndarray)
    return list(arguments[0] if single else arguments)


def resolve_shape(old: tuple[int, ...], wanted: Sequence[int]) -> tuple[int, ...]:
    """`wanted` with its -1 worked out. Raises ValueError unless it has as many elements as `old`."""
    if len(wanted) > host.MAX_ARRAY_RANK:
        raise LimitError(f"the new shape has {len(wanted)} axes, and the limit is {host.MAX_ARRAY_RANK}")
    size, known = math.prod(old), math.prod(extent for extent in wanted if extent != -1)
    new = tuple(size // known if extent == -1 and known else extent for extent in wanted)
    if wanted.count(-1) > 1 or any(extent < 0 for extent in new) or math.prod(new) != size:
        raise ValueError(f"cannot reshape an array of shape {old} into {tuple(wanted)}")
    return new
