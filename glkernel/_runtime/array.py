"""Arrays that live on a device. `gk.Array` is the user's handle on one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glkernel._ir import ELEMENTS, DType
from glkernel._ir.target.launch import Placement

from . import host, narrowing, transfer
from .device import Device
from .executor import Executor, Handle
from .pool import Texture
from .status import Status


class Array:
    """It never changes: its texture is not drawn into again, so arrays and open statuses can share it."""

    __slots__ = ("__weakref__", "device", "placement", "status", "texture")

    def __init__(
        self, device: Device, placement: Placement, texture: Texture, status: Status | None = None
    ) -> None:
        self.device, self.placement = device, placement
        self.texture, self.status = texture, status

    @property
    def shape(self) -> tuple[int, ...]:
        return self.placement.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return host.NUMPY_DTYPES[self.placement.dtype]

    @property
    def size(self) -> int:
        return math.prod(self.placement.shape)

    def numpy(self) -> NDArray[Any]:
        with self.device.hold():
            return self.download()

    def download(self, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """The caller holds the device. `out` has this shape and dtype."""
        device, placement = self.device, self.placement
        if self.status is not None:
            device.statuses.settle(self.status)
            self.status.raise_error()
        if out is None:
            out = np.empty(placement.shape, host.NUMPY_DTYPES[placement.dtype])
        read(device.executor, self.texture.handle, placement, out)
        device.pacer.idle()
        return out

    def settle(self) -> None:
        """Raise the fault that it carries, if any. This waits for the draws, but downloads nothing."""
        status = self.status
        if status is not None:
            if status.is_open:
                with self.device.hold():
                    self.device.statuses.settle(status)
            status.raise_error()


def empty(device: Device, shape: tuple[int, ...], dtype: DType, status: Status | None = None) -> Array:
    """An array that holds anything."""
    placement = device.place(shape, dtype)
    with device.hold():
        return Array(device, placement, device.texture(placement.size), status)


def upload(device: Device, values: NDArray[Any], what: str, dtype: DType | None = None) -> Array:
    """`values` come from `host.as_host`, and `what` names them in errors."""
    placement = device.place(values.shape, dtype or host.device_dtype(values.dtype))
    with device.hold():
        return upload_to(device, placement, values, what)


def upload_to(device: Device, placement: Placement, values: NDArray[Any], what: str) -> Array:
    """As `upload`, for a caller that holds the device and knows the placement."""
    texture = device.texture(placement.size)
    write(device.executor, texture, placement, values, what)
    return Array(device, placement, texture)


def write(
    executor: Executor, texture: Texture, placement: Placement, values: NDArray[Any], what: str
) -> None:
    """Upload into a texture that no array has."""
    if host.is_narrowed(values.dtype, placement.dtype):
        return narrowing.watch(values, what, partial(_write, executor, texture, placement, values))
    if placement.dtype == "int32":
        host.require_range(values, what)
    return _write(executor, texture, placement, values)


def _write(executor: Executor, texture: Texture, placement: Placement, values: NDArray[Any]) -> None:
    element = ELEMENTS[placement.dtype]
    stored = host.NUMPY_DTYPES[element.stored]
    if element.stored != element.dtype:
        values = values.astype(element.dtype, copy=False)
        if element.stored == "int32":
            values = _words(values if _has_whole_words(values) else np.ascontiguousarray(values))
    transfer.upload(executor, texture.handle, placement.layout, host.bools_as_bytes(values), stored)


def read(executor: Executor, texture: Handle, placement: Placement, out: NDArray[Any]) -> None:
    """Download into `out`, which has the placement's shape and dtype."""
    element = ELEMENTS[placement.dtype]
    if element.stored == element.dtype:
        transfer.download(executor, texture, placement.layout, out)
    elif element.stored == "int32" and _has_whole_words(out):
        transfer.download(executor, texture, placement.layout, _words(out))
    else:
        held = np.empty(out.shape, out.dtype if element.stored == "int32" else element.stored)
        transfer.download(
            executor, texture, placement.layout, _words(held) if held.dtype == out.dtype else held
        )
        with np.errstate(all="ignore"):  # An array that is only allocated holds anything.
            out[...] = held


def _has_whole_words(array: NDArray[Any]) -> bool:
    return array.ndim == 0 or array.strides[-1] == array.itemsize


def _words(array: NDArray[Any]) -> NDArray[Any]:
    return np.atleast_1d(array).view(np.int32)


def unsettled(arrays: Sequence[Array]) -> list[Status]:
    """The statuses that these arrays carry, less those known to be good."""
    found = []
    for array in arrays:
        status = array.status
        if status is not None and (status.is_open or status.error is not None) and status not in found:
            found.append(status)
    return found


def reshaped(placement: Placement, shape: tuple[int, ...]) -> Placement | None:
    """The same texels under another shape, unless padding would have to move."""
    old = placement.layout
    lanes, columns = old.encoding.lanes, (shape[-1] if shape else 1) * old.encoding.words
    if not old.texels or (columns != old.columns and (columns % lanes or old.columns % lanes)):
        return None
    layout = replace(old, rows=math.prod(shape[:-1]), columns=columns, row_texels=-(-columns // lanes))
    return Placement.of(shape, placement.dtype, layout)
