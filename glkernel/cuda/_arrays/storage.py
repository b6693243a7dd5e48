"""The contents of an array that kernels change, in whatever dtype the host gave it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glkernel import _ir as ir
from glkernel._api.array import unwrap, wrap
from glkernel._api.device import context_on, cuda_device, unwrap_device, wrap_device
from glkernel._api.methods import namespace
from glkernel._launch.conversion import resplit
from glkernel._launch.planes import Split, download, split_for, upload
from glkernel._runtime import host, interrupts
from glkernel._runtime.array import Array
from glkernel._runtime.device import Device

from . import views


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

    @staticmethod
    def holding(array: Array) -> Storage:
        return Storage(array.shape, array.dtype, array.placement.dtype, (array,))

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

    def take(self, steps: Sequence[views.Step], shape: tuple[int, ...], dtype: np.dtype[Any]) -> Storage:
        """The contents of a view, which has this shape and dtype."""
        if not steps:
            return self
        stored = own_dtype(dtype)
        if 0 in shape or (not self.planes and self.original is None):
            return Storage(shape, dtype, stored)
        if views.reinterprets(steps):
            return _with_every_bit(self._device, views.take(steps, self.numpy()))
        if not self._is_exact:
            return Storage.of(self._device, views.take(steps, self.numpy()), "the view", stored)
        planes = [_draw(self._device, views.take, steps, _lazy(plane)) for plane in self.planes]
        return Storage(shape, dtype, stored, tuple(planes))

    def put(self, steps: Sequence[views.Step], part: Storage) -> Storage:
        """The contents with `part` broadcast over a view."""
        if not steps:
            return part
        device = (self if self.planes else part)._device
        if views.reinterprets(steps):
            return _with_every_bit(device, views.put(steps, self.numpy(), part.numpy()))
        if not (self._is_exact and part._is_exact):
            values = views.put(steps, self.numpy(), part.numpy())
            return Storage.of(device, values, "the data", own_dtype(self.dtype))
        split = tuple(plane.placement.dtype for plane in self.planes)
        split = split or split_for(device, self.shape, self.stored)
        olds = self._lazy_planes(device, split)
        parts = part._lazy_planes(device, split if len(split) > 1 else (part.stored,))
        planes = [_draw(device, views.put, steps, *pair) for pair in zip(olds, parts, strict=True)]
        return Storage(self.shape, self.dtype, self.stored, tuple(planes))

    def whole_on(self, device: Device) -> Storage:
        """The same contents as a `gk.Array` holds them: in one plane of their own dtype."""
        exact = self if self._is_exact else self.moved(device, "the array", own_dtype(self.dtype))
        return Storage.holding(unwrap(*exact._lazy_planes(device, (exact.stored,))))

    @property
    def _is_exact(self) -> bool:
        """Whether the planes alone have all of its bits."""
        return self.original is None and self.stored == own_dtype(self.dtype)

    @property
    def _device(self) -> Device:
        return self.planes[0].device if self.planes else unwrap_device(cuda_device())

    def _lazy_planes(self, device: Device, split: Split) -> list[Any]:
        """As arrays of `glkernel.numpy`."""
        if not self.planes:
            return [namespace().zeros(self.shape, held, device=wrap_device(device)) for held in split]
        here = self if self.is_held(device, self.stored) else self.moved(device, "the data", self.stored)
        return [*map(_lazy, resplit(here.planes, self.stored, split))]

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


def _with_every_bit(device: Device, values: NDArray[Any]) -> Storage:
    """Ints that are viewed as floats may be subnormals or NaNs, whose bits a draw need not keep."""
    storage = Storage.of(device, values, "the view", own_dtype(values.dtype))
    for part in (values.real, values.imag) if values.dtype.kind in "fc" else ():
        with np.errstate(invalid="ignore"):
            if (~(abs(part) >= np.finfo(part.dtype).smallest_normal) & (part != 0)).any():
                storage.original = values
    return storage


def _lazy(plane: Array) -> Any:
    return namespace().asarray(wrap(plane))


def _draw(device: Device, function: Callable[..., Any], *args: Any) -> Array:
    """Evaluate a function of lazy arrays where they lie, whichever device is current."""
    return context_on(wrap_device(device)).run(lambda: unwrap(function(*args)))
