"""The classes that numba has from CUDA's driver."""

from glkernel.cuda._errors import CudaAPIError, CudaDriverError, CudaSupportError
from glkernel.cuda._host import Event, Stream

__all__ = ["CudaAPIError", "CudaDriverError", "CudaSupportError", "Event", "Stream"]
