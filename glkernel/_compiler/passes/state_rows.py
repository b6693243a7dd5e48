"""How a paused thread's numbers are kept, exactly, in rows of float32s.

A number that no float32 holds takes a row for each 16 bits of its bytes, the highest first. A complex one
takes the rows of its real part, and then those of its imaginary part.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glkernel import _ir as ir
from glkernel._ir.semantics import complex_of

from .builder import Builder


def count(type: ir.Type, small: bool = False) -> int:
    """A `small` int is within +-2**24."""
    if type.kind == "c":
        return 2 * count(type.part)
    return 1 if type is ir.FLOAT or (type is ir.INT and small) else max(type.bits // 16, 1)


def _as(out: Builder, value: ir.Var, type: ir.Type) -> ir.Var:
    return value if value.type is type else out.op(f"to_{type.value}", value)


def split(out: Builder, value: ir.Var, rows: int) -> list[ir.Var]:
    if value.type.kind == "c":
        return [row for part in ("real", "imag") for row in split(out, out.op(part, value), rows // 2)]
    digits = [value]
    if value.type is ir.INT and rows == 2:
        digits = [out.op("shr", value, 16), out.op("bitand", value, 0xFFFF)]
    elif rows > 1:
        bits = out.op("to_bits", value) if value.type is ir.FLOAT64 else value
        shifted = (out.op("shr", bits, ir.Const(16 * place, bits.type)) for place in reversed(range(rows)))
        digits = [out.op("to_uint16", digit) for digit in shifted]
    return [_as(out, digit, ir.FLOAT) for digit in digits]


def join(out: Builder, type: ir.Type, rows: Sequence[ir.Var]) -> ir.Var:
    if type.kind == "c":
        half = len(rows) // 2
        return out.op("complex", join(out, type.part, rows[:half]), join(out, type.part, rows[half:]))
    if type is ir.FLOAT64:
        return out.op("from_bits", join(out, ir.INT64, rows))
    if type.kind == "f":
        return _as(out, rows[0], type)
    if type is ir.BOOL:
        return out.op("ne", out.op("to_int", rows[0]), 0)
    value, *digits = (_as(out, out.op("to_int", row), type) for row in rows)
    for digit in digits:
        raised = out.op("mul", value, 1 << 16) if type is ir.INT else out.op("shl", value, ir.Const(16, type))
        value = out.op("add", raised, digit)
    return value


def decode(type: ir.Type, rows: NDArray[Any]) -> Any:
    """As `join`, on the host."""
    if type.kind == "c":
        return complex_of(*(decode(type.part, half) for half in np.split(rows, 2)))
    if len(rows) == 1:
        return rows[0]
    bits = np.zeros(rows.shape[1], np.int64)
    for row in rows:
        bits = (bits << 16) + row.astype(np.int64)
    return bits.view(np.float64) if type is ir.FLOAT64 else bits.astype(type.dtype)
