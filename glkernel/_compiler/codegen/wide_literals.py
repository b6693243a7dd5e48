"""float64 and int64 constants, in whichever form the shader library holds them."""

from __future__ import annotations

import math
from collections.abc import Callable, Container
from typing import Any

import numpy as np

from glkernel import _ir as ir

#: The exponent that marks an infinity or a NaN, and negated a zero: see glsl/double_format.glsl.
_EDGE = 64


def spell(value: Any, type: ir.Type, native: Container[str], spell_float: Callable[[float], str]) -> str:
    if type is ir.FLOAT64:
        return _native_double(value, spell_float) if "float64" in native else _emulated(value, spell_float)
    if "int64" in native:
        return f"int64_t({value % 2**64}UL)"
    return f"vec4({', '.join(f'{value >> shift & 0xFFFF}.0' for shift in range(0, 64, 16))})"


def floats_of(value: float, count: int) -> list[float]:
    """The float32 nearest to `value`, then the one nearest to the rest, and so on."""
    parts = []
    for _ in range(count):
        parts.append(float(np.float32(value)))
        value -= parts[-1]
    return parts


def emulated_parts(value: float) -> list[float]:
    if value == 0 or not math.isfinite(value):
        return [value, 0.0, 0.0, _EDGE if value else -_EDGE]
    mantissa, exponent = math.frexp(value)
    rounds_up = abs(np.float32(mantissa)) == 1
    coarse = (exponent + int(rounds_up) + 31) // 64
    return [*floats_of(math.ldexp(value, -64 * coarse), 3), coarse]


def _native_double(value: float, spell_float: Callable[[float], str]) -> str:
    if value == 0 or not math.isfinite(value):
        return f"double({spell_float(value)})"
    return f"({value!r}LF)" if value < 0 else f"{value!r}LF"


def _emulated(value: float, spell_float: Callable[[float], str]) -> str:
    first, *rest = emulated_parts(value)
    return f"vec4({spell_float(first)}, {', '.join(spell_float(part) if part else '0.0' for part in rest)})"
