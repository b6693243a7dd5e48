"""The contents of an array that kernels change, in whatever dtype the host gave it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glkernel._api.device import current_device, unwrap_device, wrap_device
from glkernel._ir import DType
from glkernel._runtime import host, interrupts
from glkernel._runtime.array import Array, upload
from glkernel._runtime.device import Device


@dataclass(eq=False)
class Storage:
    """`array` is None while all is zero.

    float32 cannot hold every float64, and an array that a kernel only writes is not uploaded at all.
    Then `original` has the true value of each element that `dirty` does not show as stored to.
    """

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    array: Array | None = None
    original: NDArray[Any] | None = None
    dirty: Array | None = None

    def __post_init__(self) -> None:
        # Like a `gk.Array`, it keeps the user's `Device` alive.
        self._device = None if self.array is None else wrap_device(self.array.device)

    @property
    def stored(self) -> DType:
        return host.device_dtype(self.dtype)

    @staticmethod
    def of(device: Device, values: NDArray[Any], what: str, keep: bool = True) -> Storage:
        """Uploads `values`. With `keep`, they are copied if the device has to round them."""
        with interrupts.deferred, np.errstate(over="ignore"):
            wide = keep and values.dtype.kind == "f" and values.dtype.itemsize > 4
            original = values.copy() if wide and (values.astype(np.float32) != values).any() else None
            return Storage(values.shape, values.dtype, upload(device, values, what), original)

    def updated(self, array: Array, dirty: Array | bool | None) -> Storage:
        """The contents after a launch. `dirty` is True if it stored to every element."""
        original = None if dirty is True else self.original
        return Storage(self.shape, self.dtype, array, original, dirty if isinstance(dirty, Array) else None)

    def assigned(self, places: NDArray[Any] | None, values: Any) -> Storage:
        """The contents with `values` at these flat indices, or everywhere."""
        if places is not None:
            whole = self.numpy()
            whole.ravel()[places] = values
            values = whole
        device = current_device(None if self.array is None else wrap_device(self.array.device))
        return Storage.of(unwrap_device(device), values, "the data")

    def become(self, other: Storage) -> None:
        """Take over the contents of `other`, in one step that Ctrl-C cannot divide."""
        vars(self).update(vars(other))

    def download(self, out: NDArray[Any]) -> None:
        array = self.array
        if self.original is not None:
            stored = None if array is None or self.dirty is None else (array.numpy(), self.dirty.numpy())
            if out is not self.original:
                out[...] = self.original
            if stored:
                with interrupts.deferred, np.errstate(over="ignore"):
                    np.copyto(out, stored[0], "unsafe", stored[1])
        elif array is None:
            out[...] = 0
        elif out.dtype == array.dtype and out.flags.c_contiguous and out.flags.aligned:
            with array.device.hold():
                array.download(out)
        else:
            with interrupts.deferred, np.errstate(over="ignore"):
                np.copyto(out, array.numpy(), "unsafe")

    def numpy(self) -> NDArray[Any]:
        self.download(out := np.empty(self.shape, self.dtype))
        return out
