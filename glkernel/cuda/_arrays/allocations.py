"""What a device array and its views share: a storage of their own, or the elements of a `gk.Array`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glkernel._api.array import Array, assign, contents, unwrap, wrap
from glkernel._api.device import cuda_device, unwrap_device
from glkernel._launch.planes import split_for

from .storage import Storage, own_dtype


class Allocation:
    """`axes` is the order that numba's memory would have, the slowest first. A texture is in C order."""

    #: Whether two arrays that are no views may both stand for it.
    has_aliases = False

    def __init__(self, storage: Storage, axes: Sequence[int] | None = None) -> None:
        self._storage, self.shape, self.dtype = storage, storage.shape, storage.dtype
        self.axes = [*range(len(self.shape))] if axes is None else [*axes]
        self.identity = id(storage)

    @property
    def storage(self) -> Storage:
        return self._storage

    def empty(self) -> NDArray[Any]:
        """A numpy array with its strides. That takes no memory until it is written to."""
        return empty_in_order(self.shape, self.dtype, self.axes)

    def require_writable(self, name: str) -> None:
        """Raises ValueError if `commit` would."""

    def prepared(self, storage: Storage) -> Storage:
        """New contents in the form that `commit` takes, which then cannot fail."""
        return storage

    def commit(self, storage: Storage) -> None:
        self._storage.become(storage)


class SharedAllocation(Allocation):
    """That of a `gk.Array`, or of the base of an array of `glkernel.numpy`."""

    has_aliases = True

    def __init__(self, array: Array, identity: object, is_writable: bool) -> None:
        self.array, self.shape, self.dtype, self.axes = array, array.shape, array.dtype, [*range(array.ndim)]
        self.identity, self._is_writable = id(identity), is_writable

    @property
    def storage(self) -> Storage:
        return Storage.holding(unwrap(self.array))

    def require_writable(self, name: str) -> None:
        if not self._is_writable:
            raise ValueError(f"{name} is a read-only view, so it cannot be stored to. Use a .copy() of it.")
        assign(self.array, contents(self.array))

    def prepared(self, storage: Storage) -> Storage:
        return storage.whole_on(unwrap_device(self.array.device))

    def commit(self, storage: Storage) -> None:
        assign(self.array, wrap(storage.planes[0]))


class RecordAllocation(Allocation):
    """It has no storage, but `parts`: one for each field, with the field's own axes last."""

    def __init__(
        self, shape: tuple[int, ...], dtype: np.dtype[Any], axes: Sequence[int], parts: dict[str, Allocation]
    ) -> None:
        self.shape, self.dtype, self.axes, self.parts, self.identity = shape, dtype, [*axes], parts, id(self)
        for part in parts.values():
            part.has_aliases = True


def zeros(shape: tuple[int, ...], dtype: np.dtype[Any], axes: Sequence[int]) -> Allocation:
    if not dtype.names:
        storage = Storage(shape, dtype, own_dtype(dtype))
        split_for(unwrap_device(cuda_device()), shape, storage.stored)  # Refuses what no texture holds.
        return Allocation(storage, axes)
    parts = {}
    for name in dtype.names:
        whole = shape + dtype[name].shape
        parts[name] = zeros(whole, dtype[name].base, [*axes, *range(len(shape), len(whole))])
    return RecordAllocation(shape, dtype, axes, parts)


def empty_in_order(shape: Sequence[int], dtype: np.dtype[Any], axes: Sequence[int]) -> NDArray[Any]:
    """A numpy array whose memory has the axes in this order, the slowest first."""
    if [*axes] == sorted(axes):
        return np.empty(shape, dtype)
    return np.empty([shape[axis] for axis in axes], dtype).transpose(np.argsort(axes))


def memory_order(ndim: int, strides: Sequence[int] | None, order: str = "C") -> list[int]:
    """The axes, the slowest first."""
    if order not in ("C", "F"):
        raise ValueError(f"order must be 'C' or 'F', not {order!r}")
    if strides is None:
        return sorted(range(ndim), reverse=order == "F")
    steps = np.abs(np.atleast_1d(strides)).tolist()
    if len(steps) != ndim:
        raise ValueError(f"strides must have one number for each of the {ndim} axes, but is {strides}")
    return sorted(range(ndim), key=lambda axis: -steps[axis]) if all(steps) else [*range(ndim)]
