"""The errors of a device."""

from glkernel.cuda._errors import CudaDriverError, CudaSupportError

__all__ = ["CudaDriverError", "CudaSupportError"]
