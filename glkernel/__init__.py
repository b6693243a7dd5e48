"""Python functions as WebGL 1 fragment shaders, checked against numpy."""

import importlib
from typing import Any

from ._errors import CompileError, DeviceError, Error, KernelError, LimitError, LoopLimitError, MismatchError
from ._version import __version__

_HOMES = {
    "Adapter": "runtime.contexts",
    "Array": "runtime.array",
    "Device": "runtime.device",
    "Kernel": "_kernel",
    "Pipeline": "_pipeline",
    "adapters": "runtime.contexts",
    "asarray": "runtime.array",
    "export": "_export",
    "from_source": "_kernel",
    "kernel": "_kernel",
    "pipeline": "_pipeline",
    "random": "_intrinsics",
    "sample": "_intrinsics",
    "thread": "_intrinsics",
}

__all__ = [
    "CompileError", "DeviceError", "Error", "KernelError", "LimitError", "LoopLimitError", "MismatchError",
    "__version__",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = value = getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
    return value
