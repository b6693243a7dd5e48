"""The classes of arrays, for `isinstance` and annotations."""

from glkernel.cuda._arrays.host_arrays import MappedNDArray
from glkernel.cuda._arrays.ndarray import DeviceNDArray

__all__ = ["DeviceNDArray", "MappedNDArray", "is_cuda_ndarray"]


def is_cuda_ndarray(obj: object) -> bool:
    """Whether it is a device array, or a mapped or managed one."""
    return isinstance(obj, DeviceNDArray | MappedNDArray)
