"""Streams and the rest of numba's host calls. All work runs in the order in which it is asked for."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from glkernel._api.device import cuda_device
from glkernel._common.errors import DeviceError

from ._types import numpy_dtype


def is_available() -> bool:
    """Whether there is a device to run kernels on."""
    try:
        cuda_device()
    except DeviceError:
        return False
    return True


def synchronize() -> None:
    """Wait for every launch so far."""
    cuda_device().synchronize()


class Stream:
    """Accepted wherever numba takes a stream."""

    def synchronize(self) -> None:
        """Wait for every launch so far."""
        synchronize()

    @contextmanager
    def auto_synchronize(self) -> Iterator[Stream]:
        """Wait at the end of the `with` block."""
        yield self
        self.synchronize()


def stream() -> Stream:
    """A new stream."""
    return Stream()


def default_stream() -> Stream:
    """The stream that is used where none is given."""
    return Stream()


def pinned_array(
    shape: Any, dtype: Any = np.float64, strides: None = None, order: Literal["C", "F"] = "C"
) -> NDArray[Any]:
    """An ordinary numpy array of zeros."""
    return np.zeros(shape, numpy_dtype(dtype), order)


def pinned_array_like(ary: Any) -> NDArray[Any]:
    """An ordinary numpy array of zeros, with the shape and dtype of `ary`."""
    return pinned_array(ary.shape, ary.dtype)


@contextmanager
def pinned(*arylist: Any) -> Iterator[None]:
    """Does nothing: any numpy array is as quick to copy as another."""
    yield
