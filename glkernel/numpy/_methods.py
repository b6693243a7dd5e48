"""What `gk.Array`'s methods and numpy's protocols do, beyond calling the function of their name."""

from __future__ import annotations

import inspect
from collections.abc import Collection
from typing import Any

import numpy as np

from glkernel._api.array import Array, extents
from glkernel._api.methods import namespace
from glkernel._runtime.host import QUERIES

from ._array import adopt, alias, alias_like, is_scalar, lacking, share_storage
from ._indexing import getitem, is_whole_scalar, setitem, store
from ._operands import node_of
from ._sharing import base_of
from ._ufuncs import deliver

__all__ = [
    "adopt", "alias", "alias_like", "array_function", "array_ufunc", "base_of", "compress", "fill", "flatten",
    "getitem", "in_place", "is_scalar", "is_whole_scalar", "setitem", "share_storage", "sort", "transpose",
]  # fmt: skip

_MODULES = {"numpy": "", "numpy.fft": "fft", "numpy.linalg": "linalg"}


def in_place(function: Any, array: Array, other: Any) -> Any:
    """`array += other` and its like."""
    made = function(array, other)
    if is_scalar(array):
        return made
    return deliver(node_of(made), alias(array), function.__name__)


def transpose(array: Array, *axes: Any) -> Any:
    return namespace().transpose(array, extents(axes) if axes and axes[0] is not None else None)


def flatten(array: Array, order: str = "C") -> Any:
    return namespace().ravel(array, order).copy()


def fill(array: Array, value: Any) -> None:
    store(alias(array), value)


def sort(array: Array, axis: int = -1, kind: str | None = None, *, stable: bool | None = None) -> None:
    store(alias(array), namespace().sort(array, axis, kind, stable=stable))


def compress(array: Array, condition: Any, axis: int | None = None) -> Any:
    return namespace().compress(condition, array, axis)


def array_ufunc(_: Array, function: np.ufunc, method: str, *args: Any, **options: Any) -> Any:
    if any(_is_foreign(type(value), "__array_ufunc__") for value in args):
        return NotImplemented
    name = function.__name__
    ours = vars(namespace()).get(name) if getattr(np, name, None) is function else None
    if ours is not None and method != "__call__":
        ours, name = getattr(ours, method, None), f"{name}.{method}"
    if len(options.get("out", ())) == 1:
        options["out"] = options["out"][0]
    return _call(ours, name, args, options)


def array_function(
    _: Array, function: Any, types: Collection[type], args: tuple[Any, ...], options: dict[str, Any]
) -> Any:
    if any(_is_foreign(kind, "__array_function__") for kind in types):
        return NotImplemented
    if function in QUERIES:
        return function._implementation(*args, **options)  # noqa: SLF001 (numpy's name for it)
    part = _MODULES.get(function.__module__)
    module = getattr(namespace(), part, None) if part else None if part is None else namespace()
    name = f"{part}.{function.__name__}" if part else function.__name__
    return _call(vars(module).get(function.__name__) if module else None, name, args, options)


def _is_foreign(kind: type, protocol: str) -> bool:
    """Whether it is another library's array, which may know what to do with ours."""
    own = getattr(kind, protocol, None)
    return own not in (None, getattr(np.ndarray, protocol)) and not kind.__module__.startswith("glkernel.")


def _call(function: Any, name: str, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    if function is None:
        lacking(name)
    try:
        return function(*args, **options)
    except TypeError:
        try:
            inspect.signature(function).bind(*args, **options)
        except TypeError as error:
            lacking(f"{name} with these arguments ({error})")
        raise
