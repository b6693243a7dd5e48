"""Reading a float64's bits as an int64 and back, which the IR can do and the kernel language cannot."""

from __future__ import annotations

from functools import cache

from glkernel import _ir as ir

from .launcher import Launcher


@cache
def reinterpreter(dtype: str, rank: int) -> Launcher:
    """It takes an array of `dtype`, which is one of the two, and gives the other."""
    span = ir.Span("<reinterpret>", 1)
    op, old, new = (
        ("to_bits", ir.FLOAT64, ir.INT64) if dtype == "float64" else ("from_bits", ir.INT64, ir.FLOAT64)
    )
    source, element, result = ir.Buffer("array", old.dtype, rank), ir.Var("element", old), ir.Var("", new)
    index = tuple(ir.ThreadIndex(axis) for axis in range(rank))
    body = ir.Load(element, source, index, span), ir.Assign(result, op, (element,), span)
    return Launcher(
        ir.Kernel("reinterpret", rank, (source,), (), body, (ir.Result(new.dtype, (result,)),), span)
    )
