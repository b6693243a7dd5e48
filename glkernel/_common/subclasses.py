"""Which subclasses of numbers, tuples, lists and arrays a kernel may take for the plain thing."""

from __future__ import annotations

import functools
import inspect
from typing import Any

import numpy as np

_OPERATORS = "add sub mul truediv floordiv mod divmod pow and or xor lshift rshift matmul".split()
_OTHERS = """
    neg pos abs invert bool int float complex index round floor ceil trunc lt le gt ge eq ne getitem len iter
    reversed contains getattribute array_ufunc array_function
""".split()
#: What a kernel may do to a value. It does each as the base class would.
_BEHAVIOUR = frozenset([
    *(f"__{side}{name}__" for name in _OPERATORS for side in ("", "r", "i")),
    *(f"__{name}__" for name in _OTHERS),
    *"count index bit_length bit_count is_integer item astype shape ndim size dtype T".split(),
    *"real imag conjugate".split(),
])  # fmt: skip
#: What a named tuple's class may define for itself, since the compiler calls it.
_HONOURED = frozenset([
    *(f"__{side}{name}__" for name in _OPERATORS if name != "divmod" for side in ("", "r", "i")),
    *(f"__{name}__" for name in "neg pos abs invert lt le gt ge eq ne".split()),
    *(name for name in _BEHAVIOUR if not name.startswith("__") and name not in ("count", "index")),
])  # fmt: skip
_FIXES: dict[type, str] = {
    np.ndarray: "np.asarray(x)", tuple: "tuple(x)", list: "list(x)", float: "float(x)", int: "int(x)",
    np.generic: "x.item()", complex: "complex(x)",
}  # fmt: skip


def is_named(cls: type) -> bool:
    return issubclass(cls, tuple) and hasattr(cls, "_fields")


def loss(value: Any) -> tuple[str, str] | None:
    """What a kernel would lose of `value`, as the end of a sentence, and the fix. Else None."""
    cls: type = type(value)
    name = _redefined(cls)
    if name is None and is_named(cls):
        name = next((key for key in getattr(value, "__dict__", ()) if hasattr(cls, key)), None)
    if name is None:
        return None
    fix = next(fix for base, fix in _FIXES.items() if issubclass(cls, base))
    return (
        f"is a {cls.__name__}, whose own {name} a kernel would ignore",
        f"use {fix} in place of x if the plain behaviour is what you mean.",
    )


@functools.lru_cache(maxsize=256)
def _redefined(cls: type) -> str | None:
    if not issubclass(cls, tuple(_FIXES)) or issubclass(cls, np.ma.MaskedArray):  # which has its own error
        return None
    fields = getattr(cls, "_fields", ()) if is_named(cls) else None
    names = _BEHAVIOUR if fields is None else _BEHAVIOUR - _HONOURED | set(fields)
    for base in cls.__mro__:
        if base in _FIXES:
            break
        for name, member in vars(base).items() if base is not np.memmap else ():
            function = member.fget if isinstance(member, property) else member
            # An enum's flags, like a memory map, only wrap what the base class gives.
            if name in names and inspect.isfunction(function) and function.__module__ != "enum":
                return name
    return None
