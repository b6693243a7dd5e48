"""The table of types: those that threads compute in, and those that arrays hold.

Each is a kind and a width, from which its dtype and its range follow. The pytest plugin loads this
module, so it does not import numpy.
"""

from __future__ import annotations

import enum
from typing import Any, Literal, cast

DType = Literal[
    "float32", "int32", "uint8", "bool",
    "float16", "float64", "complex64", "complex128",
    "int8", "int16", "int64", "uint16", "uint32", "uint64",
]  # fmt: skip
#: A texture format.
Format = Literal["rgba32f", "rgba8"]

#: For each of numpy's kinds, the stem of its dtypes' names, and Python's class for it.
_KINDS = {
    "f": ("float", float),
    "i": ("int", int),
    "u": ("uint", int),
    "b": ("bool", bool),
    "c": ("complex", complex),
}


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
        return self.kind in "fc" or self.low <= number <= self.high


class Type(_Numbers, enum.Enum):
    """The type of a value: (name in dumps, kind, bits, GLSL type, prefix of GLSL vectors and functions).

    The first of each kind is the one that Python's own numbers take in single precision. `INT` has what
    the device's own ints hold, so it is `INT32` but for a fault beyond 2**24 where those are floats.
    Types with no GLSL name are gone after the pass in `passes/wide/`.
    """

    _value_: str
    FLOAT = "float", "f", 32, "float", ""
    INT = "int", "i", 32, "int", "i"
    BOOL = "bool", "b", 1, "bool", "b"
    # The shader library says what these two are in GLSL.
    FLOAT64 = "float64", "f", 64, "Double", "d"
    INT64 = "int64", "i", 64, "Long", "l"
    FLOAT16 = "float16", "f", 16
    INT8 = "int8", "i", 8
    INT16 = "int16", "i", 16
    INT32 = "int32", "i", 32
    UINT8 = "uint8", "u", 8
    UINT16 = "uint16", "u", 16
    UINT32 = "uint32", "u", 32
    UINT64 = "uint64", "u", 64
    COMPLEX64 = "complex64", "c", 64
    COMPLEX128 = "complex128", "c", 128

    def __new__(cls, name: str, *_: object) -> Type:
        member = object.__new__(cls)
        member._value_ = name
        return member

    def __init__(self, _: str, kind: str, bits: int, glsl: str = "", prefix: str = "") -> None:
        super().__init__(kind, bits)
        self.glsl, self.prefix = glsl, prefix

    __hash__ = object.__hash__  # Enum's own is slow, and types are part of most of the compiler's keys.

    @property
    def part(self) -> Type:
        """The type of a complex number's real part. Any other type is its own."""
        return EXACT_TYPES[f"float{self.bits // 2}"] if self.kind == "c" else self

    def spelled(self, width: int) -> str:
        """The GLSL type of so many lanes."""
        return self.glsl if width == 1 else f"{self.prefix}vec{width}"


FLOAT, INT, BOOL, FLOAT64, INT64 = Type.FLOAT, Type.INT, Type.BOOL, Type.FLOAT64, Type.INT64
#: Those that GLSL ES has, and those that the shader library adds.
NARROW, WIDE = frozenset({FLOAT, INT, BOOL}), frozenset({FLOAT64, INT64})

PYTHON_TYPES: dict[object, Type] = {type.python: type for type in (FLOAT, INT, BOOL, Type.COMPLEX64)}
#: By the name of a dtype, the type that computes as numpy does in it.
EXACT_TYPES: dict[str, Type] = {type.dtype: type for type in Type}


class Element(_Numbers):
    """An array's element, which is loaded as `type`, or as `exact` at full precision.

    A texture holds it as `words` elements of the dtype `stored`. One is converted as by `astype`, and
    several are its bytes. In a texture of the format `channel`, each channel holds one of those.
    Otherwise each fills a texel with its bytes.
    """

    def __init__(
        self, exact: Type, channel: Format | None, stored: DType | None = None, type: Type | None = None
    ) -> None:
        super().__init__(exact.kind, exact.bits)
        self.exact, self.type, self.channel = exact, type or exact, channel
        self.stored, self.words = stored or self.dtype, max(self.bits // 32, 1)
        #: Its range, if that is narrower than an int's.
        self.limits = (self.low, self.high) if self.kind in "iu" and self.bits < INT.bits else None


ELEMENTS: dict[DType, Element] = {
    element.dtype: element
    for element in (
        Element(FLOAT, "rgba32f"),
        # No float channel holds 32 bits of an int, and GLSL ES 1.00 has no bit casts.
        Element(Type.INT32, None, type=INT),
        Element(Type.UINT8, "rgba8", type=INT),
        Element(BOOL, "rgba8"),
        *(Element(type, "rgba32f", "float32") for type in (Type.FLOAT16, Type.INT8, Type.INT16, Type.UINT16)),
        *(Element(type, None, "int32") for type in (Type.UINT32, INT64, Type.UINT64, FLOAT64)),
        *(Element(type, None, "int32") for type in (Type.COMPLEX64, Type.COMPLEX128)),
    )
}
