"""Standing in for `numba.cuda`."""

from __future__ import annotations

import importlib
import importlib.util
import sys
import warnings
from functools import cache
from importlib.machinery import ModuleSpec

from glkernel._common.errors import CompileError
from glkernel._compiler import frontend

_PACKAGE = "glkernel.cuda"
#: The modules below `numba.cuda` that have a counterpart. numba's own `vectorize` imports the first.
_MODULES = {
    "vectorizers": "_ufuncs",
    "args": "_arrays.hints",
    "cg": "cg",
    "cudadrv": "cudadrv",
    "libdevice": "libdevice",
    "random": "random",
    **{f"cudadrv.{name}": f"cudadrv.{name}" for name in ("devicearray", "devices", "driver", "error")},
}


def replace_numba() -> None:
    """Make `from numba import cuda` give this package, and `target="cuda"` use it.

    Call it before other imports. The rest of numba is untouched. If numba is not installed, `numba` becomes
    a module that has only `cuda`.
    """
    ours = sys.modules[_PACKAGE]
    if sys.modules.get("numba.cuda") is ours:
        return
    if "numba" not in sys.modules and importlib.util.find_spec("numba") is None:
        sys.modules["numba"] = importlib.util.module_from_spec(ModuleSpec("numba", None, is_package=True))
    elif "numba.cuda" in sys.modules:
        warnings.warn(
            "numba.cuda was imported before replace_numba(), and whatever imported it still has numba's. "
            "Call replace_numba() before other imports.",
            RuntimeWarning,
            stacklevel=2,
        )
    numba = importlib.import_module("numba")
    frontend.record_compiled_strings()  # numba needs no source, so packages make kernels with `exec`.
    for name in [name for name in sys.modules if name.startswith("numba.cuda.")]:
        del sys.modules[name]
    for theirs, own in _MODULES.items():
        sys.modules[f"numba.cuda.{theirs}"] = importlib.import_module(f"{_PACKAGE}.{own}")
    sys.modules["numba.cuda"] = vars(numba)["cuda"] = ours


def as_numba_raises(error: Exception) -> Exception:
    """In numba's place, a `CompileError` is its `TypingError` too."""
    errors = sys.modules.get("numba.core.errors")
    if not (
        errors and type(error) is CompileError and sys.modules.get("numba.cuda") is sys.modules[_PACKAGE]
    ):
        return error
    return _joined(errors.TypingError)(str(error))


@cache
def _joined(typing_error: type[Exception]) -> type[Exception]:
    class Both(CompileError, typing_error):  # type: ignore[misc, valid-type]
        def __init__(self, msg: str) -> None:
            self.args, self.msg, self.loc = (msg,), msg, None

        def __reduce__(self) -> tuple[object, ...]:
            return as_numba_raises, (CompileError(self.msg),)

    Both.__name__, Both.__qualname__, Both.__module__ = "CompileError", "CompileError", "glkernel"
    return Both
