"""Python's numbers as constants of the IR, and ints that do not fit."""

from __future__ import annotations

import math
from typing import Any

from glkernel import _ir as ir
from glkernel._ir.semantics import NUMPY_TYPE

#: Halfway from each type's largest number to the next power of two.
_OVERFLOWS = {ir.Type.FLOAT16: 2**16 - 2**4, ir.FLOAT: 2**128 - 2**103, ir.FLOAT64: 2**1024 - 2**970}


def rounded(number: Any, type: ir.Type) -> ir.Const:
    """The nearest constant of this type. An int is known to fit."""
    if type.kind == "c":
        return ir.Const(complex(_nearest(number.real, type.part), _nearest(number.imag, type.part)), type)
    return ir.Const(_nearest(number.real, type) if type.kind == "f" else type.python(number.real), type)


def _nearest(number: float, type: ir.Type) -> float:
    if abs(number) >= _OVERFLOWS[type]:
        return math.inf if number > 0 else -math.inf
    nearest: Any = NUMPY_TYPE[type](float(number))
    return float(nearest)


def may_overflow(found: ir.Type, wanted: ir.Type) -> bool:
    return found.kind in "iu" and wanted.kind in "iu" and (found.low < wanted.low or found.high > wanted.high)


def overflow(number: int, type: ir.Type) -> tuple[str, str]:
    """The message and the fix for a constant that `type` does not hold."""
    shown = number if abs(number) < 10**30 else "this constant"
    first = ir.Type.UINT32 if type is ir.INT else ir.INT64
    roomy = [t.dtype for t in (first, ir.INT64, ir.Type.UINT64) if t.holds(number)]
    fix = (
        f"name a width that holds it, as in np.{roomy[0]}({number}), or use a float."
        if roomy
        else "use a float."
    )
    if type is not ir.INT:
        return f"{shown} is out of bounds for {type.dtype}", fix
    if roomy:
        fix += ' With precision="full", ints have 64 bits.'
    return f"{shown} does not fit in a 32-bit int", fix
