"""Python functions as WebGL 1 fragment shaders, checked against numpy."""

import importlib as _importlib
import typing as _typing

from ._common import moved as _moved
from ._common.errors import (
    CompileError,
    DeviceError,
    DriverError,
    Error,
    KernelError,
    LimitError,
    LoopLimitError,
    MismatchError,
    PrecisionWarning,
)
from ._common.version import __version__

__all__ = [
    "Array", "CompileError", "Device", "DeviceError", "DriverError", "Error", "Kernel", "KernelError",
    "LimitError", "LoopLimitError", "MismatchError", "Module", "Pipeline", "PrecisionWarning",
    "__version__", "adapters", "asarray", "export", "from_source", "kernel", "normal", "pipeline", "random",
    "sample", "sample3d", "thread",
]  # fmt: skip

_moved.install()

if _typing.TYPE_CHECKING:
    from ._api.array import Array, asarray
    from ._api.decorator import from_source, kernel
    from ._api.device import Device
    from ._api.kernel import Kernel
    from ._api.pipeline import Pipeline, pipeline
    from ._common.intrinsics import normal, random, sample, sample3d, thread
    from ._export import Module, export
    from ._runtime.contexts import adapters
else:
    # Loaded on first use, because pytest imports this package, for its plugin, in every project.
    _HOMES = {
        "._api.array": ("Array", "asarray"),
        "._api.decorator": ("from_source", "kernel"),
        "._api.device": ("Device",),
        "._api.kernel": ("Kernel",),
        "._api.pipeline": ("Pipeline", "pipeline"),
        "._common.intrinsics": ("normal", "random", "sample", "sample3d", "thread"),
        "._export": ("Module", "export"),
        "._runtime.contexts": ("adapters",),
    }

    def __getattr__(name):
        if name in ("cuda", "geometry", "live", "numpy", "ops"):
            return _importlib.import_module(f".{name}", __name__)
        for home, names in _HOMES.items():
            if name in names:
                globals()[name] = value = getattr(_importlib.import_module(home, __name__), name)
                return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return [*__all__, "cuda", "geometry", "live", "numpy", "ops"]
