"""float64 and int64 constants, in whichever form the shader library holds them."""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from glkernel import _ir as ir
from glkernel._ir.target.profile import Target

#: The exponent that marks an infinity or a NaN, and negated a zero: see glsl/double_format.glsl.
_EDGE = 64
_SUFFIXED = re.compile(r"(?<![\w.])(\d[\d.]*(?:e[+-]?\d+)?)(LF|lf)")


def spell(value: Any, type: ir.Type, target: Target, spell_float: Callable[[float], str]) -> str:
    if type is ir.FLOAT64 and "float64" not in target.native:
        return _emulated(value, spell_float)
    if type is ir.FLOAT64:
        return _native_double(value, spell_float) if "doubles" in target.trusted else _from_bits(value)
    if "int64" in target.native:
        return f"int64_t({value % 2**64}UL)"
    return f"vec4({', '.join(f'{value >> shift & 0xFFFF}.0' for shift in range(0, 64, 16))})"


def as_floats(source: str) -> str:
    """The library's source for a driver without doubles."""

    def replaced(literal: re.Match[str]) -> str:
        high, low = (str(np.float32(part)) for part in _floats_of(float(literal[1]), 2))
        return f"vec2({high}, {low})" if literal[2] == "LF" else high

    return _SUFFIXED.sub(replaced, source)


def as_bits(source: str) -> str:
    """The library's source for a driver that is not trusted with long literals."""

    def replaced(literal: re.Match[str]) -> str:
        value = float(literal[1])
        return literal[0] if value < 1e12 and (value * 2).is_integer() else _from_bits(value)

    return _SUFFIXED.sub(replaced, source)


def _from_bits(value: float) -> str:
    """NVIDIA keeps 16 digits of a constant, where a double needs 17. With a uniform, this is none."""
    low, high = struct.unpack("<2I", struct.pack("<d", value))
    return f"packDouble2x32(uvec2({low:#x}u, {high:#x}u) | floatBitsToUint(gk_special.y))"


def _floats_of(value: float, count: int) -> list[float]:
    """The float32 nearest to `value`, then the one nearest to the rest, and so on."""
    parts = []
    for _ in range(count):
        parts.append(float(np.float32(value)))
        value -= parts[-1]
    return parts


def _emulated_parts(value: float) -> list[float]:
    if value == 0 or not math.isfinite(value):
        return [value, 0.0, 0.0, _EDGE if value else -_EDGE]
    mantissa, exponent = math.frexp(value)
    rounds_up = abs(np.float32(mantissa)) == 1
    coarse = (exponent + int(rounds_up) + 31) // 64
    return [*_floats_of(math.ldexp(value, -64 * coarse), 3), coarse]


def _native_double(value: float, spell_float: Callable[[float], str]) -> str:
    if value == 0 or not math.isfinite(value):
        return f"double({spell_float(value)})"
    return f"({value!r}LF)" if value < 0 else f"{value!r}LF"


def _emulated(value: float, spell_float: Callable[[float], str]) -> str:
    first, *rest = _emulated_parts(value)
    return f"vec4({spell_float(first)}, {', '.join(spell_float(part) if part else '0.0' for part in rest)})"
