"""The kernels that give an array another dtype or other planes, where that cannot be done on the host."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache

from glkernel import _ir as ir
from glkernel._ir.ops import result_type
from glkernel._runtime.array import Array

from . import planes
from .launcher import Launcher
from .reshape import reshape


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


def resplit(held: Sequence[Array], dtype: ir.DType, split: planes.Split) -> Sequence[Array]:
    """The planes of an array of `dtype`, as those of another split."""
    old, shape = tuple(plane.placement.dtype for plane in held), held[0].shape
    if old == split:
        return held
    rows = (math.prod(shape[:-1]), *(shape[-1:] or (1,)))
    given = [reshape(plane, rows) for plane in held]
    return [
        reshape(plane, shape) for plane in _copier(dtype, old, split).launch(held[0].device, given, (), rows)
    ]


@cache
def _copier(dtype: ir.DType, old: planes.Split, new: planes.Split) -> Launcher:
    span, source = ir.Span("<planes>", 1), ir.Buffer("array", dtype, 2)
    value = ir.Var("element", ir.ELEMENTS[dtype].exact)
    body = (ir.Load(value, source, (ir.ThreadIndex(0), ir.ThreadIndex(1)), span),)
    kernel = ir.Kernel("planes", 2, (source,), (), body, (ir.Result(dtype, (value,)),), span)
    return Launcher(planes.rewrite(kernel, [old], [new]))
