"""float64 and int64 constants, in whichever form the shader library holds them."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Container
from typing import Any

import numpy as np

from glkernel import _ir as ir

#: The exponent that marks an infinity or a NaN, and negated a zero: see glsl/double_format.glsl.
_EDGE = 64
_SUFFIXED = re.compile(r"(?<![\w.])(\d[\d.]*(?:e[+-]?\d+)?)(LF|lf)")


def spell(value: Any, type: ir.Type, native: Container[str], spell_float: Callable[[float], str]) -> str:
    if type is ir.FLOAT64:
        return _native_double(value, spell_float) if "float64" in native else _emulated(value, spell_float)
    if "int64" in native:
        return f"int64_t({value % 2**64}UL)"
    return f"vec4({', '.join(f'{value >> shift & 0xFFFF}.0' for shift in range(0, 64, 16))})"


def as_floats(source: str) -> str:
    """The library's source for a driver without doubles."""

    def replaced(literal: re.Match[str]) -> str:
        high, low = (str(np.float32(part)) for part in _floats_of(float(literal[1]), 2))
        return f"vec2({high}, {low})" if literal[2] == "LF" else high

    return _SUFFIXED.sub(replaced, source)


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
