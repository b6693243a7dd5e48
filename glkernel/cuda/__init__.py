"""numba's CUDA kernels as fragment shaders: write `from glkernel import cuda` for `from numba import cuda`.

Kernels compute in numba's types, or in 32 bits with `@cuda.jit(precision="single")`.
"""

from ._arrays import device_array, device_array_like, to_device
from ._dispatcher import jit
from ._host import default_stream, is_available, pinned, pinned_array, pinned_array_like, stream, synchronize
from ._names import (
    atomic,
    blockDim,
    blockIdx,
    const,
    grid,
    gridDim,
    gridsize,
    local,
    shared,
    syncthreads,
    syncthreads_and,
    syncthreads_count,
    syncthreads_or,
    threadIdx,
)

__all__ = [
    "atomic", "blockDim", "blockIdx", "const", "default_stream", "device_array", "device_array_like", "grid",
    "gridDim", "gridsize", "is_available", "jit", "local", "pinned", "pinned_array", "pinned_array_like",
    "shared", "stream", "synchronize", "syncthreads", "syncthreads_and", "syncthreads_count",
    "syncthreads_or", "threadIdx", "to_device",
]  # fmt: skip
