"""float16 arrays, which the device holds as float32 values that have been rounded to 11 bits."""

from __future__ import annotations

import math
from collections.abc import Callable, Container
from dataclasses import replace
from typing import Any

from glkernel import _ir as ir
from glkernel._compiler.passes.builder import Builder
from glkernel._ir import walk

_SMALLEST_NORMAL = 2.0**-14
#: Halfway from the largest float16 to the next power of two.
_OVERFLOWS = 65520.0


def to_float16(op: Callable[..., Any], x: Any) -> Any:
    """The nearest float16, ties to even. `op` emits an operation, and takes Python floats too.

    Every product is by a power of two, so no driver can round it otherwise.
    """
    size = op("abs", x)
    power, inverse = _SMALLEST_NORMAL, 1 / _SMALLEST_NORMAL
    for bits in (16, 8, 4, 2, 1):
        higher = op("mul", power, 2.0**bits)
        reached = op("ge", size, higher)
        power = op("select", reached, higher, power)
        inverse = op("select", reached, op("mul", inverse, 2.0**-bits), inverse)
    steps = op("rint", op("mul", x, op("mul", inverse, 1024.0)))
    nearest = op("mul", steps, op("mul", power, 1 / 1024))
    return op("select", op("ge", size, _OVERFLOWS), op("copysign", math.inf, x), nearest)


def round_stores(kernel: ir.Kernel, arrays: Container[ir.Buffer | ir.LocalList]) -> ir.Kernel:
    """The kernel with every value rounded that it stores to one of these."""

    def rewrite(body: ir.Body) -> ir.Body:
        return tuple(new for statement in body for new in rewritten(statement))

    def rewritten(s: ir.Statement) -> ir.Body:
        if not isinstance(s, ir.Store) or s.destination not in arrays:
            return (walk.map_children(s, rewrite),)
        out = Builder(s.span)

        def op(name: str, *args: Any) -> ir.Var:
            return out.op(name, *[ir.Const(a, ir.FLOAT) if isinstance(a, float) else a for a in args])

        out.add(replace(s, value=to_float16(op, s.value)))
        return out.body

    return replace(kernel, body=rewrite(kernel.body))
