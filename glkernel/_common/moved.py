"""Where the things that released pickles name are now. Whoever moves such a thing adds it here."""

from __future__ import annotations

import importlib
import sys
from functools import partial
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_FAULTS = "KernelAssertionError KernelIndexError KernelOverflowError KernelValueError KernelZeroDivisionError"

#: From a released module to the present one, and the names that went there. `old=new` is a new name too.
_MOVES = (
    ("_errors", "_common.errors", _FAULTS),
    ("_explain", "_api.explain", "Explanation"),
    ("_intrinsics", "_common.intrinsics", "_NoThreadError sample thread"),
    ("_kernel", "_api.kernel", "Kernel _unpickle=load_format_1"),
    ("_kernel", "_api.decorator", "from_source kernel"),
    ("_pickling", "_api.pickling.format", "loads"),
    ("_pickling", "_api.pickling.unpickling", "_new_enum=new_enum _new_function=new_function"),
    ("_pickling", "_api.pickling.unpickling", "_read_only=read_only _same=same"),
    ("_pickling", "_api.pickling.unpickling", "_fill_function=format_1_function _new_module=format_1_module"),
    ("_pickling", "_api.pickling.unpickling", "_from_real_module=format_1_attribute"),
    ("_pickling", "_api.pickling.unpickling", "_set_attributes=format_1_attributes"),
    ("_pipeline.decorator", "_api.pipeline.decorator", "Pipeline pipeline"),
    ("_random", "_common.random", "random"),
    ("_tuning.report", "_launch.tuning.report", "TuningReport"),
    ("runtime.array", "_api.array", "Array asarray"),
    ("runtime.contexts", "_runtime.contexts", "Adapter adapters"),
    ("runtime.device", "_api.device", "Device"),
    ("runtime.device", "_runtime.device", "Limits"),
)


def install() -> None:
    """Put a stand-in for each old module where `pickle` looks. It loads nothing until it is asked."""
    for old, _, _ in _MOVES:
        for name in (old.partition(".")[0], old):
            module = sys.modules[f"glkernel.{name}"] = ModuleType(f"glkernel.{name}")
            vars(module).update(__getattr__=partial(_find, name), __spec__=ModuleSpec(module.__name__, None))


def _find(module: str, wanted: str) -> Any:
    for old, new, names in _MOVES:
        for before, _, after in (name.partition("=") for name in names.split()):
            if (old, before) == (module, wanted):
                return getattr(importlib.import_module(f"glkernel.{new}"), after or before)
    raise AttributeError(f"module 'glkernel.{module}' has no attribute {wanted!r}")
