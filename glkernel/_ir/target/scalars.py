"""How a scalar argument reaches a shader, whose uniforms are only float32 and int32.

Each is an input of the program's formula. A float64, or an int of 32 or 64 bits, is followed by the four
digits of its bytes in base 65,536, the lowest first. A complex one is its real and imaginary parts.
"""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import Any

from glkernel._ir import FLOAT64, Scalar, Type

from .arithmetic import OPERATIONS
from .formula import Formula, Number

#: By an input's slot: the number of a float or complex argument, its type, and which of its inputs that is.
FloatScalars = dict[int, tuple[int, Type, int]]

_DOUBLE, _DIGITS = struct.Struct("<d"), struct.Struct("<4H")


def has_digits(type: Type) -> bool:
    """int32 and uint32 have them too, for devices whose ints are floats."""
    return type in (FLOAT64, Type.INT32, Type.UINT32, Type.INT64, Type.UINT64)


def split(type: Type, value: Any) -> list[Number]:
    if type.kind == "c":
        return split(type.part, value.real) + split(type.part, value.imag)
    if type.kind == "f":
        return [value, *(_DIGITS.unpack(_DOUBLE.pack(value)) if has_digits(type) else ())]
    whole = int(value)
    return [whole, *(whole >> shift & 0xFFFF for shift in range(0, 64 * has_digits(type), 16))]


class Derived:
    """The values that a program's formula works out from float64 arguments, which change with each call."""

    def __init__(self, formula: Formula, values: Sequence[Number], scalars: FloatScalars) -> None:
        self._inputs = {slot: n for slot, (n, type, part) in scalars.items() if (type, part) == (FLOAT64, 0)}
        self._values, self.steps = values, formula.depending_on(self._inputs) if self._inputs else {}

    def values(self, scalars: Sequence[Number]) -> list[Number]:
        values = list(self._values)
        for slot, number in self._inputs.items():
            values[slot] = float(scalars[number])
        for slot, (op, a, b) in self.steps.items():
            values[slot] = OPERATIONS[op](values[a], values[b])
        return values


def inputs(scalars: Sequence[Scalar], values: Sequence[Any], first: int) -> tuple[list[Number], FloatScalars]:
    """The inputs from slot `first` on. Floats play no part in planning, so zeros stand for them."""
    found: list[Number] = []
    floats: FloatScalars = {}
    for number, (scalar, value) in enumerate(zip(scalars, values, strict=True)):
        if scalar.type.kind in "fc":
            for part in range(len(split(scalar.type, 0.0))):
                floats[first + len(found)] = number, scalar.type, part
                found.append(0.0)
        else:
            found += split(scalar.type, value)
    return found, floats
