"""numba's devices and contexts. There is one of each, for the device that a launch would take."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, NoReturn

from glkernel._api.device import Device, cuda_device, unwrap_device
from glkernel._common.errors import DeviceError

from ._errors import CudaSupportError
from ._grid import MOST_THREADS


def _opened() -> Device:
    try:
        return cuda_device()
    except DeviceError as error:
        raise CudaSupportError(str(error)) from None


def is_available() -> bool:
    """Whether there is a device to run kernels on."""
    try:
        cuda_device()
    except DeviceError:
        return False
    return True


class Gpu:
    """Its limits are CUDA's usual ones, which launches can use here too. They describe no hardware."""

    id = 0
    #: The first with both float16 arithmetic and float64 atomics.
    compute_capability = COMPUTE_CAPABILITY = (6, 0)
    COMPUTE_CAPABILITY_MAJOR, COMPUTE_CAPABILITY_MINOR = compute_capability
    MAX_THREADS_PER_BLOCK = MAX_THREADS_PER_MULTI_PROCESSOR = MOST_THREADS
    MAX_BLOCK_DIM_X, MAX_BLOCK_DIM_Y, MAX_BLOCK_DIM_Z = MOST_THREADS, MOST_THREADS, 64
    MAX_GRID_DIM_X, MAX_GRID_DIM_Y, MAX_GRID_DIM_Z = 2**31 - 1, 65_535, 65_535
    MAX_SHARED_MEMORY_PER_BLOCK = 49_152
    WARP_SIZE = 32
    #: GL does not say how many there are, and has one queue.
    MULTIPROCESSOR_COUNT = 1

    @property
    def name(self) -> bytes:
        """The driver's name for the GPU or software renderer."""
        return _opened().renderer.encode()

    def reset(self) -> None:
        """As `cuda.close()`."""
        close()

    def __enter__(self) -> None:
        _opened()

    def __exit__(self, *_: object) -> None:
        """It is current outside the `with` as well."""

    def __getattr__(self, name: str) -> NoReturn:
        known = ", ".join(sorted(known for known in vars(Gpu) if not known.startswith("_")))
        raise AttributeError(
            f"the device has no attribute {name!r}, since GL tells little of it. It has {known}."
        )

    def __repr__(self) -> str:
        return f"<glkernel.cuda device 0, {self.name.decode()}>"


_GPU = Gpu()


class GpuList(Sequence[Gpu]):
    """The one device, or none if GL cannot be opened."""

    @property
    def current(self) -> Gpu | None:
        """The device, if there is one."""
        return _GPU if self else None

    @property
    def lst(self) -> list[Gpu]:
        """As a list."""
        return [_GPU] * len(self)

    def __len__(self) -> int:
        return int(is_available())

    def __iter__(self) -> Iterator[Gpu]:
        return iter(self.lst)

    def __getitem__(self, index: Any) -> Any:
        _opened()
        try:
            return [_GPU][index]
        except IndexError:
            raise IndexError(
                f"there is no device {index}, only 0. To use another GPU, set GLKERNEL_ADAPTER or enter "
                "`with gk.Device(adapter=...)`."
            ) from None

    def __repr__(self) -> str:
        return repr(self.lst)


gpus = GpuList()


class MemoryInfo(NamedTuple):
    """In bytes."""

    free: int
    total: int


class Deallocations:
    """The memory of dropped arrays, which is kept for new ones."""

    def clear(self) -> None:
        """Free it, as `cuda.close()` does."""
        close()


class CudaContext:
    """What `cuda.current_context()` gives."""

    device, deallocations = _GPU, Deallocations()

    def get_memory_info(self) -> MemoryInfo:
        """`total` is the host's memory, since GL does not tell a GPU's. `free` is that less our textures."""
        device = _opened()
        if hasattr(os, "sysconf"):
            total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        else:  # Windows has only the size of the largest texture to go by.
            total = device.limits.max_texture_size**2 * (16 if device.limits.float_textures else 4)
        return MemoryInfo(max(total - device.memory_used, 0), total)

    def synchronize(self) -> None:
        """Wait for every launch so far."""
        _opened().synchronize()

    def reset(self) -> None:
        """As `cuda.close()`."""
        close()


_CONTEXT = CudaContext()


def list_devices() -> GpuList:
    """As `cuda.gpus`."""
    return gpus


def get_current_device() -> Gpu:
    """The device that kernels run on."""
    return select_device(0)


def select_device(device_id: int) -> Gpu:
    """The device, if `device_id` is 0. There is no other."""
    device: Gpu = gpus[device_id]
    return device


def current_context(devnum: int | None = None) -> CudaContext:
    """The device's context."""
    select_device(devnum or 0)
    return _CONTEXT


def detect() -> bool:
    """Print what kernels run on, and return whether there is anything."""
    try:
        device = cuda_device()
    except DeviceError as error:
        print(f"Found 0 devices: {error}")
        return False
    print(f"Found 1 device\nid 0: {device.renderer}, with CUDA emulated by glkernel on {device.profile}")
    return True


def close() -> None:
    """Wait for every launch, and free the textures that no array has. Arrays stay valid, unlike numba's."""
    if is_available():
        device = unwrap_device(cuda_device())
        device.synchronize()
        with device.hold():
            device.pool.trim(everything=True)


@contextmanager
def defer_cleanup() -> Iterator[None]:
    """Does nothing: dropping an array never makes a launch wait, as it can in CUDA."""
    yield
