"""numba's CUDA kernels as fragment shaders: write `from glkernel import cuda` for `from numba import cuda`.

Kernels compute in numba's types, or in 32 bits with `@cuda.jit(precision="single")`.
"""

import typing as _typing

from . import cg, cudadrv, libdevice, random
from ._arrays.hints import In, InOut, Out
from ._arrays.host_arrays import (
    as_cuda_array,
    is_cuda_array,
    managed_array,
    mapped,
    mapped_array,
    mapped_array_like,
    pinned,
    pinned_array,
    pinned_array_like,
)
from ._arrays.ndarray import device_array, device_array_like, to_device
from ._devices import (
    close,
    current_context,
    defer_cleanup,
    detect,
    get_current_device,
    gpus,
    is_available,
    list_devices,
    select_device,
)
from ._dispatcher import jit
from ._errors import CudaSupportError
from ._host import default_stream, event, event_elapsed_time, stream, synchronize
from ._intrinsics import brev, cbrt, clz, ffs, fma, fp16, popc, selp
from ._names import (
    activemask,
    all_sync,
    any_sync,
    atomic,
    ballot_sync,
    blockDim,
    blockIdx,
    const,
    eq_sync,
    grid,
    gridDim,
    gridsize,
    laneid,
    lanemask_lt,
    local,
    match_all_sync,
    match_any_sync,
    shared,
    shfl_down_sync,
    shfl_sync,
    shfl_up_sync,
    shfl_xor_sync,
    syncthreads,
    syncthreads_and,
    syncthreads_count,
    syncthreads_or,
    syncwarp,
    threadfence,
    threadfence_block,
    threadfence_system,
    threadIdx,
    warpsize,
)
from ._reduction import Reduce
from ._replacement import replace_numba
from ._unsupported import missing as _missing
from .cudadrv import devicearray

reduce = Reduce
legacy_default_stream = per_thread_default_stream = default_stream

if not _typing.TYPE_CHECKING:  # A type checker would take any name for one that is here.

    def __getattr__(name):
        raise _missing(f"module {__name__!r}", name)


__all__ = [
    "CudaSupportError", "In", "InOut", "Out", "Reduce", "activemask", "all_sync", "any_sync", "as_cuda_array",
    "atomic", "ballot_sync", "blockDim", "blockIdx", "brev", "cbrt", "cg", "close", "clz", "const", "cudadrv",
    "current_context", "default_stream", "defer_cleanup", "detect", "device_array", "device_array_like",
    "devicearray", "eq_sync", "event", "event_elapsed_time", "ffs", "fma", "fp16", "get_current_device",
    "gpus", "grid", "gridDim", "gridsize", "is_available", "is_cuda_array", "jit", "laneid", "lanemask_lt",
    "legacy_default_stream", "libdevice", "list_devices", "local", "managed_array", "mapped", "mapped_array",
    "mapped_array_like", "match_all_sync", "match_any_sync", "per_thread_default_stream", "pinned",
    "pinned_array", "pinned_array_like", "popc", "random", "reduce", "replace_numba", "select_device", "selp",
    "shared", "shfl_down_sync", "shfl_sync", "shfl_up_sync", "shfl_xor_sync", "stream", "synchronize",
    "syncthreads", "syncthreads_and", "syncthreads_count", "syncthreads_or", "syncwarp", "threadIdx",
    "threadfence", "threadfence_block", "threadfence_system", "to_device", "warpsize",
]  # fmt: skip
