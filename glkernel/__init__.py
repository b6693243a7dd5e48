"""Python functions as WebGL 1 fragment shaders, checked against numpy."""

from ._errors import CompileError, DeviceError, Error, KernelError, LimitError, LoopLimitError, MismatchError
from ._export import export
from ._intrinsics import random, sample, thread
from ._kernel import Kernel, from_source, kernel
from ._pipeline import Pipeline, pipeline
from ._version import __version__
from .runtime.array import Array, asarray
from .runtime.contexts import adapters
from .runtime.device import Device

__all__ = [
    "Array", "CompileError", "Device", "DeviceError", "Error", "Kernel", "KernelError", "LimitError",
    "LoopLimitError", "MismatchError", "Pipeline", "__version__", "adapters", "asarray", "export",
    "from_source", "kernel", "pipeline", "random", "sample", "thread",
]  # fmt: skip
