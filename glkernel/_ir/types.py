"""The table of types: those that threads compute in, and those that arrays hold.

Each is a kind and a width, from which its dtype and its range follow. The pytest plugin loads this
module, so it does not import numpy.
"""

from __future__ import annotations

import enum
from typing import Any, Literal, cast

DType = Literal["float32", "int32", "uint8", "bool"]
#: A texture format.
Format = Literal["rgba32f", "rgba8"]

#: For each of numpy's kinds, the stem of its dtypes' names, and Python's class for it.
_KINDS = {"f": ("float", float), "i": ("int", int), "u": ("uint", int), "b": ("bool", bool)}


class _Numbers:
    """`low` and `high` are the ends of an integer type's range, and mean nothing for a float."""

    def __init__(self, kind: str, bits: int) -> None:
        stem, python = _KINDS[kind]
        self.kind, self.bits = kind, bits
        self.python: type[Any] = python
        self.dtype = cast(DType, stem if kind == "b" else f"{stem}{bits}")
        self.low = -(1 << bits - 1) if kind == "i" else 0
        self.high = self.low + (1 << bits) - 1

    def holds(self, number: float) -> bool:
        """Whether the whole number is in range."""
        return self.kind == "f" or self.low <= number <= self.high


class Type(_Numbers, enum.Enum):
    """The type of a value: (name in dumps, kind, bits, GLSL type, prefix of GLSL vectors and functions).

    The first of each kind is the one that Python's own numbers take.
    """

    _value_: str
    FLOAT = "float", "f", 32, "float", ""
    INT = "int", "i", 32, "int", "i"
    BOOL = "bool", "b", 1, "bool", "b"

    def __new__(cls, name: str, *_: object) -> Type:
        member = object.__new__(cls)
        member._value_ = name
        return member

    def __init__(self, _: str, kind: str, bits: int, glsl: str, prefix: str) -> None:
        super().__init__(kind, bits)
        self.glsl, self.prefix = glsl, prefix

    __hash__ = object.__hash__  # Enum's own is slow, and types are part of most of the compiler's keys.

    def spelled(self, width: int) -> str:
        """The GLSL type of so many lanes."""
        return self.glsl if width == 1 else f"{self.prefix}vec{width}"


FLOAT, INT, BOOL = Type.FLOAT, Type.INT, Type.BOOL

PYTHON_TYPES: dict[object, Type] = {type.python: type for type in reversed(Type)}


class Element(_Numbers):
    """An array's element, which is loaded as `type`.

    In a texture of the format `channel`, each channel holds one. Otherwise its bytes fill a texel.
    """

    def __init__(self, kind: str, bits: int, type: Type, channel: Format | None) -> None:
        super().__init__(kind, bits)
        self.type, self.channel = type, channel
        #: Its range, if that is narrower than its type's.
        self.limits = (self.low, self.high) if kind != "f" and bits < type.bits else None


ELEMENTS: dict[DType, Element] = {
    element.dtype: element
    for element in (
        Element("f", 32, FLOAT, "rgba32f"),
        # No float channel holds 32 bits of an int, and GLSL ES 1.00 has no bit casts.
        Element("i", 32, INT, None),
        Element("u", 8, INT, "rgba8"),
        Element("b", 1, BOOL, "rgba8"),
    )
}
