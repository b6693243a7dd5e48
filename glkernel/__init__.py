"""Python functions as WebGL 1 fragment shaders, checked against numpy."""

import importlib as _importlib
import typing as _typing

from ._errors import (
    CompileError,
    DeviceError,
    DriverError,
    Error,
    KernelError,
    LimitError,
    LoopLimitError,
    MismatchError,
)
from ._version import __version__

__all__ = [
    "Array", "CompileError", "Device", "DeviceError", "DriverError", "Error", "Kernel", "KernelError",
    "LimitError", "LoopLimitError", "MismatchError", "Pipeline", "__version__", "adapters", "asarray",
    "export", "from_source", "kernel", "pipeline", "random", "sample", "thread",
]  # fmt: skip

if _typing.TYPE_CHECKING:
    from ._export import export
    from ._intrinsics import random, sample, thread
    from ._kernel import Kernel, from_source, kernel
    from ._pipeline import Pipeline, pipeline
    from .runtime.array import Array, asarray
    from .runtime.contexts import adapters
    from .runtime.device import Device
else:
    # Loaded on first use, because pytest imports this package, for its plugin, in every project.
    _HOMES = {
        "._export": ("export",),
        "._intrinsics": ("random", "sample", "thread"),
        "._kernel": ("Kernel", "from_source", "kernel"),
        "._pipeline": ("Pipeline", "pipeline"),
        ".runtime.array": ("Array", "asarray"),
        ".runtime.contexts": ("adapters",),
        ".runtime.device": ("Device",),
    }

    def __getattr__(name):
        if name in ("cuda", "geometry", "ops"):
            return _importlib.import_module(f".{name}", __name__)
        for home, names in _HOMES.items():
            if name in names:
                globals()[name] = value = getattr(_importlib.import_module(home, __name__), name)
                return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return [*__all__, "cuda", "geometry", "ops"]
