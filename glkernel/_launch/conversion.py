"""The kernel that gives an array another dtype, for a recording, which cannot do that on the host."""

from __future__ import annotations

from functools import cache

from glkernel import _ir as ir
from glkernel._ir.ops import result_type

from .launcher import Launcher


@cache
def converter(old: ir.DType, new: ir.DType, rank: int) -> Launcher:
    """It converts as `host.converted` does: floats round or are cut to ints, and nothing wraps."""
    span = ir.Span("<asarray>", 1, text=f"gk.asarray(array, dtype=np.{new})", function="asarray")
    source, wanted = ir.Buffer("array", old, rank), ir.ELEMENTS[new].exact
    value = ir.Var("element", ir.ELEMENTS[old].exact)
    body: list[ir.Statement] = [ir.Load(value, source, tuple(map(ir.ThreadIndex, range(rank))), span)]

    def compute(op: str, *args: ir.Value) -> ir.Var:
        body.append(ir.Assign(target := ir.Var("", result_type(op, *(a.type for a in args))), op, args, span))
        return target

    def compare(op: str, bound: int) -> ir.Var:
        return compute(op, value, ir.Const(value.type.python(bound), value.type))

    if wanted.kind in "iu" and value.type.kind != "b":
        if value.type.kind == "f":
            value = compute("trunc", compute("to_float", value) if old == "float16" else value)
            message = f"the data holds NaN or an infinity, which {new} does not. Replace them first."
            body.append(ir.Check(compute("isfinite", value), "value", message, (), span))
        message = f"the data holds {{0}}, but {new} only values from {wanted.low} to {wanted.high}"
        for op, bound in (("ge", wanted.low), ("lt", wanted.high + 1)):
            if value.type.holds(bound):
                body.append(ir.Check(compare(op, bound), "overflow", message, (value,), span))
    result = compare("ne", 0) if wanted is ir.BOOL else compute(f"to_{wanted.value}", value)
    return Launcher(
        ir.Kernel("asarray", rank, (source,), (), tuple(body), (ir.Result(new, (result,)),), span)
    )
