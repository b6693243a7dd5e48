"""numba's errors. Each is also the one that glkernel raises for the same mistake."""

from __future__ import annotations

from glkernel._common.errors import DeviceError, Error, LimitError

#: The numbers of CUDA's driver for these faults.
INVALID_VALUE, INVALID_HANDLE = 1, 400


class CudaDriverError(Error):
    """Base of the errors that numba has from CUDA's driver."""


class CudaSupportError(DeviceError):
    """There is no device to run kernels on."""


class CudaAPIError(CudaDriverError):
    """A call that CUDA's driver would refuse. `code` is the number that it would give."""

    def __init__(self, code: int, msg: str) -> None:
        super().__init__(code, msg)
        self.code, self.msg = code, msg

    def __str__(self) -> str:
        return self.msg


class _LaunchError(CudaAPIError):
    def __init__(self, msg: str) -> None:
        super().__init__(INVALID_VALUE, msg)
        self.args = (msg,)


class LaunchValueError(_LaunchError, ValueError):
    """A launch has no threads, or less than no shared memory."""


class LaunchLimitError(_LaunchError, LimitError):
    """A launch has too many threads."""
