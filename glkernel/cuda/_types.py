"""numba's scalar types and signatures, understood without importing numba."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._records import require_supported

_ALIASES = {"boolean": "bool", "bool_": "bool", "b1": "bool", "float_": "float32", "byte": "uint8"}


def _named(name: str) -> np.dtype[Any] | None:
    name = name.rpartition(".")[2]
    try:
        dtype = np.dtype(_ALIASES.get(name, name))
    except TypeError:
        return None
    return dtype if dtype.kind in "fiubc" else None


def numba_scalar(obj: object) -> np.dtype[Any] | None:
    """The dtype, if `obj` is a type such as `numba.float32`."""
    name = getattr(obj, "name", None) if type(obj).__module__.startswith("numba.") else None
    return _named(name) if isinstance(name, str) and name.isidentifier() else None


def numpy_dtype(obj: Any) -> np.dtype[Any]:
    found = numba_scalar(obj)
    dtype: np.dtype[Any] = np.dtype(obj) if found is None else found
    require_supported(dtype)
    return dtype


@dataclass(frozen=True)
class Signature:
    """The dtype of the result, of each scalar parameter and of each array. Anything else is None."""

    result: np.dtype[Any] | None
    parameters: tuple[np.dtype[Any] | None, ...]
    arrays: tuple[np.dtype[Any] | None, ...] = ()

    @staticmethod
    def read(signature: Any) -> Signature:
        """From text such as "void(float32[:], int32)", numba's object for it, or a tuple of types."""
        if not isinstance(signature, str):
            if not isinstance(signature, tuple) and not hasattr(signature, "args"):
                raise TypeError(f"cuda.jit takes a function or a signature, not {signature!r}")
            types = getattr(signature, "args", signature)
            return Signature(
                numba_scalar(getattr(signature, "return_type", None)),
                (*map(numba_scalar, types),),
                (*(numba_scalar(t.dtype) if hasattr(t, "ndim") else None for t in types),),
            )
        text = re.sub(r"\s+", "", signature)
        nested = r"\[[^][()]*\]|(?<=[(,])\w+\([^()]*\)|^(?:Uni)?Tuple\([^()]*\)"
        while (simpler := re.sub(nested, "?", text)) != text:
            text = simpler
        parts = re.fullmatch(r"([^(),]*)\((.*)\)", text)
        result, parameters = parts.groups() if parts else ("", text)
        dtypes = [
            None if "?" in part else _named(part) for part in (result or "?", *parameters.split(",")) if part
        ]
        arrays = [_named(part[:-1]) if part[1:].endswith("?") else None for part in parameters.split(",")]
        return Signature(dtypes[0], tuple(dtypes[1:]), tuple(arrays[: len(dtypes) - 1]))
