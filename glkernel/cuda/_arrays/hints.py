"""numba's hints on which way a host array is copied around a launch."""

from __future__ import annotations

from typing import Any

from .host_arrays import is_cuda_array
from .ndarray import to_device


class ArgHint:
    """Wraps an array that is an argument of a launch."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def _argument(self) -> Any:
        return self.value


class In(ArgHint):
    """The kernel gets a copy of a host array, so its stores do not come back."""

    def _argument(self) -> Any:
        return self.value if is_cuda_array(self.value) else to_device(self.value)


class Out(ArgHint):
    """The same as the bare array: a launch uploads none that the kernel does not load from."""


class InOut(ArgHint):
    """The same as the bare array."""
