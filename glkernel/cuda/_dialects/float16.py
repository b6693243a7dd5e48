"""float16 arrays, which the device holds as float32 values that have been rounded to 11 bits."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import replace
from typing import Any

from glkernel import _ir as ir
from glkernel._compiler.passes.builder import Builder
from glkernel._compiler.passes.wide.float16 import to_float16
from glkernel._ir import walk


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
