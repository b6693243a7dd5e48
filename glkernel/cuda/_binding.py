"""The arrays of one launch: which are the same, what the device is given of each, and how they change."""

from __future__ import annotations

import weakref
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glkernel import _ir as ir
from glkernel._runtime import interrupts
from glkernel._runtime.array import Array
from glkernel._runtime.device import Device

from ._arrays import views
from ._arrays.allocations import Allocation, SharedAllocation
from ._arrays.ndarray import DeviceNDArray
from ._arrays.storage import Storage, own_dtype
from ._trace.program import CudaProgram

#: The latest copy of each `gk.Array` that a kernel has needed on another device, or in another dtype.
_copies: weakref.WeakKeyDictionary[Array, Storage] = weakref.WeakKeyDictionary()


class Bound:
    """A storage for each different array among the arguments. `numbers` has one for each argument."""

    def __init__(self, device: Device, program: CudaProgram, arrays: Sequence[Any]) -> None:
        # Arrays that own their memory, as most do, are the same object or have nothing in common.
        aliases = _Aliases(arrays) if any(map(_is_view, arrays)) else None
        identities: dict[object, int] = {}
        self.numbers = [
            identities.setdefault(key, len(identities))
            for key in map(aliases.identity if aliases else id, arrays)
        ]
        self.arrays: list[Any] = [None] * len(identities)
        names, dtypes, loaded, stored = {}, {}, set(), set()
        for number, array, buffer in zip(self.numbers, arrays, program.kernel.buffers, strict=True):
            name, dtypes[number] = f"argument {buffer.name!r}", buffer.dtype
            if number not in stored:
                self.arrays[number], names[number] = array, name
            if buffer in program.loaded:
                loaded.add(number)
            if buffer in program.stored:
                _require_writable(array, name)
                stored.add(number)
        for number in stored if aliases else ():
            for other, array in enumerate(self.arrays):
                if aliases and other != number and aliases.overlap(self.arrays[number], array):
                    raise ValueError(
                        f"{names[number]} and {names[other]} are different views of the same elements, and "
                        "the kernel stores to one. Pass the whole array, and slice it inside the kernel."
                    )
        self.storages = [
            _storage(device, array, names[number], dtypes[number], number in loaded, number in stored)
            for number, array in enumerate(self.arrays)
        ]

    def hand_back(self, results: Mapping[int, Storage]) -> None:
        """Change all of the arrays or none: whatever can fail comes before the first change."""
        on_host: list[tuple[NDArray[Any], Storage]] = []
        on_device: dict[int, tuple[Allocation, Storage]] = {}
        for number, result in results.items():
            array = self.arrays[number]
            if isinstance(array, np.ndarray):
                on_host.append((array, result))
            elif array.size:
                base = array._base
                so_far = on_device[base.identity][1] if base.identity in on_device else base.storage
                on_device[base.identity] = base, base.prepared(so_far.put(array._steps, result))
        # The last is spared a copy. Most kernels have no other.
        staged = [(array, result.numpy()) for array, result in on_host[:-1]]
        with interrupts.undivided:
            for array, result in on_host[-1:]:
                result.download(array)
            for array, values in staged:
                array[...] = values
            for base, result in on_device.values():
                base.commit(result)


class _Aliases:
    """Compares views of device arrays as numpy does its own, on memory that is never touched."""

    def __init__(self, arrays: Sequence[Any]) -> None:
        groups: dict[int, list[DeviceNDArray]] = {}
        for array in arrays:
            if isinstance(array, DeviceNDArray):
                groups.setdefault(array._base.identity, []).append(array)
        self._layouts = {id(array): array for array in arrays if isinstance(array, np.ndarray)}
        #: Where strides cannot describe a view: the flat index of each of its elements.
        self._places: dict[int, NDArray[Any]] = {}
        for group in groups.values():
            if len(group) > 1:
                self._compare(group)

    def _compare(self, group: Sequence[DeviceNDArray]) -> None:
        memory = group[0]._base.empty()
        layouts = {id(array): views.take(array._steps, memory) for array in group}
        if all(np.may_share_memory(layout, memory) or not layout.size for layout in layouts.values()):
            self._layouts |= layouts
        else:
            self._places |= {id(array): views.numbering(array._steps, memory.shape) for array in group}

    def identity(self, array: Any) -> Hashable:
        if (layout := self._layouts.get(id(array))) is not None:
            return layout.__array_interface__["data"][0], layout.shape, layout.strides, layout.dtype
        if (places := self._places.get(id(array))) is not None and not views.reinterprets(array._steps):
            return array._base.identity, places.shape, places.tobytes()
        return id(array)

    def overlap(self, a: Any, b: Any) -> bool:
        if id(a) in self._layouts and id(b) in self._layouts:
            return np.shares_memory(self._layouts[id(a)], self._layouts[id(b)])
        if id(a) in self._places and id(b) in self._places and a._base.identity == b._base.identity:
            return bool(np.isin(self._places[id(a)], self._places[id(b)]).any())
        return False


def _is_view(array: Any) -> bool:
    if isinstance(array, DeviceNDArray):
        return bool(array._steps) or array._base.has_aliases
    return isinstance(array, np.ndarray) and array.base is not None


def _require_writable(array: Any, name: str) -> None:
    if isinstance(array, DeviceNDArray):
        array._base.require_writable(name)
        if array._steps and views.repeats_elements(array._steps, array._base.shape):
            raise ValueError(
                f"the kernel stores to {name}, whose indices select an element twice. "
                "Pass the whole array and the indices."
            )
    elif not array.flags.writeable:
        raise ValueError(
            f"the kernel stores to {name}, so it must be a writable numpy array or a device array"
        )


def _storage(device: Device, array: Any, name: str, dtype: ir.DType, loaded: bool, stored: bool) -> Storage:
    if isinstance(array, Array):
        if (storage := Storage.holding(array)).is_held(device, dtype):
            return storage
        if array not in _copies or not _copies[array].is_held(device, dtype):
            _copies[array] = Storage.of(device, array.numpy(), name, dtype, keep=False)
        return _copies[array]
    if isinstance(array, DeviceNDArray):
        # The whole array moves, so that the next launch finds it here. A `gk.Array` never does.
        whole = array._storage
        wanted = whole.stored if array._steps and dtype != own_dtype(whole.dtype) else dtype
        if not whole.is_held(device, wanted) and not isinstance(array._base, SharedAllocation):
            whole.become(whole.moved(device, name, wanted))
        storage = whole.take(array._steps, array.shape, array.dtype)
        return storage if storage.is_held(device, dtype) else storage.moved(device, name, dtype)
    if loaded:
        return Storage.of(device, array, name, dtype, keep=stored)
    return Storage(array.shape, array.dtype, dtype, original=array)
