"""The contents of an array that kernels change, in whatever dtype the host gave it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glkernel import _ir as ir
from glkernel._api.device import cuda_device, unwrap_device, wrap_device
from glkernel._launch.planes import download, upload
from glkernel._runtime import host, interrupts
from glkernel._runtime.array import Array
from glkernel._runtime.device import Device


def own_dtype(dtype: np.dtype[Any]) -> ir.DType:
    """What a device array is held as. For a long double that is the nearest."""
    if dtype.char in "gG":
        return "float64" if dtype.kind == "f" else "complex128"
    return host.exact_dtype(dtype, "the array")


@dataclass(eq=False)
class Storage:
    """The device holds it as `stored`, in `planes`. There are none while all is zero.

    A kernel of single precision has a float64 array as float32, and an array that a kernel only writes is not
    uploaded. Then `original` has the true value of each element that `dirty` does not show as stored to.
    """

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    stored: ir.DType
    planes: tuple[Array, ...] = ()
    original: NDArray[Any] | None = None
    dirty: Array | None = None

    def __post_init__(self) -> None:
        # Like a `gk.Array`, it keeps the user's `Device` alive.
        self.homes = [wrap_device(plane.device) for plane in self.planes[:1]]

    @staticmethod
    def of(device: Device, values: NDArray[Any], what: str, stored: ir.DType, keep: bool = True) -> Storage:
        """Uploads `values`. With `keep`, they are copied if the device has to round them."""
        with interrupts.deferred, np.errstate(over="ignore"):
            rounds = keep and values.dtype.kind in "fc" and values.itemsize * 8 > ir.ELEMENTS[stored].bits
            original = values.copy() if rounds and (values.astype(stored) != values).any() else None
            planes = upload(device, values, what, stored)
            return Storage(values.shape, values.dtype, stored, planes, original)

    def is_held(self, device: Device, stored: ir.DType) -> bool:
        return self.stored == stored and (not self.planes or self.planes[0].device is device)

    def moved(self, device: Device, what: str, stored: ir.DType) -> Storage:
        """The same contents, held as `stored` on this device."""
        if not self.planes and self.original is None:
            return Storage(self.shape, self.dtype, stored)
        return Storage.of(device, self.numpy(), what, stored)

    def updated(self, planes: tuple[Array, ...], dirty: Array | bool | None) -> Storage:
        """The contents after a launch. `dirty` is True if it stored to every element."""
        original, flags = (
            None if dirty is True else self.original,
            dirty if isinstance(dirty, Array) else None,
        )
        return Storage(self.shape, self.dtype, self.stored, planes, original, flags)

    def assigned(self, places: NDArray[Any] | None, values: Any) -> Storage:
        """The contents with `values` at these flat indices, or everywhere."""
        if places is not None:
            whole = self.numpy()
            whole.ravel()[places] = values
            values = whole
        return Storage.of(unwrap_device(cuda_device(self.homes)), values, "the data", own_dtype(self.dtype))

    def become(self, other: Storage) -> None:
        """Take over the contents of `other`, in one step that Ctrl-C cannot divide."""
        vars(self).update(vars(other))

    def download(self, out: NDArray[Any]) -> None:
        planes = self.planes
        if self.original is not None:
            changes = None
            if planes and self.dirty is not None:
                changes = download(planes, self.stored), self.dirty.numpy()
            if out is not self.original:
                out[...] = self.original
            if changes:
                with interrupts.deferred, np.errstate(over="ignore"):
                    np.copyto(out, changes[0], "unsafe", changes[1])
        elif not planes:
            out[...] = 0
        elif (
            len(planes) == 1 and out.dtype == planes[0].dtype and out.flags.c_contiguous and out.flags.aligned
        ):
            with planes[0].device.hold():
                planes[0].download(out)
        else:
            with interrupts.deferred, np.errstate(over="ignore"):
                np.copyto(out, download(planes, self.stored), "unsafe")

    def numpy(self) -> NDArray[Any]:
        self.download(out := np.empty(self.shape, self.dtype))
        return out
