"""The arguments that a kernel's `static=` names. They are compiled in, as captured values are."""

from __future__ import annotations

import struct
from types import FunctionType, MethodType
from typing import Any

import numpy as np


class Static:
    """An argument's `value`. Two are equal if one translation serves both.

    A translation watches what it reads of an object, so anything but plain data goes by identity.
    """

    __slots__ = ("_key", "value")

    def __init__(self, value: Any) -> None:
        self.value, self._key = value, _key(value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Static) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)


def _key(value: Any) -> object:
    """1, 1.0 and True differ, as do 0.0 and -0.0. An id is that of something which `value` keeps alive."""
    kind = type(value)
    if kind in (int, bool, str, bytes) or isinstance(value, np.dtype):
        return kind, value
    if kind in (float, complex):
        return kind, struct.pack("dd", value.real, value.imag)
    if kind is np.ndarray or isinstance(value, np.generic):
        return kind, value.dtype, value.shape, value.tobytes()
    if kind is list or (isinstance(value, tuple) and not getattr(value, "__dict__", None)):
        return kind, *map(_key, value)
    if kind is dict:
        return kind, *map(_key, value.items())
    if kind in (range, slice):
        return kind, _key((value.start, value.stop, value.step))
    if kind is MethodType:
        return kind, id(value.__self__), id(value.__func__)
    if kind is FunctionType and not (vars(value) or value.__defaults__ or value.__kwdefaults__):
        # A lambda that is written in the call is a new object each time round a loop.
        cells = value.__closure__ or ()
        return kind, *map(id, (value.__code__, value.__globals__, *cells))
    return id(value)
