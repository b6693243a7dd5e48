"""Writes the statements that wide operations become."""

from __future__ import annotations

from typing import Any

from glkernel import _ir as ir
from glkernel._compiler.passes.builder import Builder
from glkernel._ir.ops import result_type


class Writer(Builder):
    def __call__(self, op: str, *args: Any) -> ir.Value:
        """Emit any operation. A Python number takes the type of the last value that is no condition."""
        typed = [arg.type for arg in args[op == "select" :] if not isinstance(arg, int | float)]
        type = typed[-1] if typed else ir.FLOAT if isinstance(args[-1], float) else ir.INT
        values = tuple(ir.Const(type.python(a), type) if isinstance(a, int | float) else a for a in args)
        target = ir.Var("", result_type(op, *(value.type for value in values), low_level=True))
        self.add(ir.Assign(target, op, values, self.span))
        return target

    def convert(self, value: ir.Value, type: ir.Type) -> ir.Value:
        """Between the types that shaders have. The library takes no bools."""
        if value.type is ir.BOOL and type in (ir.FLOAT64, ir.INT64):
            value = self("to_int", value)
        return value if value.type is type else self(f"to_{type.value}", value)
