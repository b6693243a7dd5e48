"""The walk over a kernel, which splits each complex operand, applies a formula and joins the result."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from glkernel import _ir as ir
from glkernel._compiler.passes.builder import Builder
from glkernel._ir import walk
from glkernel._ir.ops import OPS

from . import arithmetic, exponentials, trigonometry
from .terms import Complex, Floats, Term, call

_FORMULAS: dict[str, Callable[..., Complex | Term]] = {
    "eq": arithmetic.equal,
    "ne": lambda z, w: ~arithmetic.equal(z, w),
    "add": arithmetic.add,
    "sub": arithmetic.subtract,
    "mul": arithmetic.multiply,
    "div": arithmetic.divide,
    "neg": arithmetic.negative,
    "pow": exponentials.power,
    **{op: getattr(exponentials, op) for op in "sqrt exp exp2 expm1 log log2 log10 log1p".split()},
    **{op: getattr(trigonometry, op) for op in "sin cos tan asin acos atan".split()},
    **{op: getattr(trigonometry, op) for op in "sinh cosh tanh asinh acosh atanh".split()},
}


def expand_complex(kernel: ir.Kernel) -> ir.Kernel:
    """Leave complex numbers only where they are moved, selected, converted, joined or split."""
    if not any(map(_has_formula, walk.statements(kernel.body))):
        return kernel
    return replace(kernel, body=_Expansion(kernel).body(kernel.body))


def _has_formula(s: ir.Statement) -> bool:
    return isinstance(s, ir.Assign) and s.args[0].type.kind == "c" and s.op in _FORMULAS


class _Expansion:
    def __init__(self, kernel: ir.Kernel) -> None:
        self._out, self._fast = Builder(kernel.span), kernel.fastmath
        self._mutable = walk.mutable_variables(kernel)
        #: The parts of complex variables that are constants, such as the zero of a real operand.
        self._constants: dict[ir.Value, list[ir.Const | None]] = {}

    def body(self, body: ir.Body) -> ir.Body:
        out = self._out
        outer, out.statements = out.statements, []
        for statement in body:
            parts: list[ir.Value | None] = [None, None]
            if isinstance(statement, ir.Assign):
                out.span = statement.span
                parts = self._assign(statement)
            else:
                rewritten = walk.map_children(statement, self.body)
                out.add(rewritten)
            target = walk.target(statement)
            if target and target.type.kind == "c" and target not in self._mutable:
                self._constants[target] = [part if isinstance(part, ir.Const) else None for part in parts]
        inner, out.statements = out.body, outer
        return inner

    def _assign(self, s: ir.Assign) -> list[ir.Value | None]:
        """Write the statement, and return what is known of the parts of a complex result."""
        out, first = self._out, s.args[0]
        if _has_formula(s):
            operands = {arg: self._split(arg) for arg in s.args}
            result = _FORMULAS[s.op](*(operands[arg] for arg in s.args))
            if isinstance(result, Complex):
                out.assign(s.target, "complex", result.real.value, result.imag.value)
                return [part.value for part in result]
            out.assign(s.target, "copy", result.value)
            return [None, None]
        out.add(s)
        if s.op == "complex":
            return list(s.args)
        if OPS[s.op].converts_to and s.target.type.kind == "c" != first.type.kind:
            return [None, ir.Const(0.0, s.target.type.part)]
        return list(self._constants.get(first, [None, None])) if s.op == "copy" else [None, None]

    def _split(self, z: ir.Value) -> Complex:
        floats = Floats(self._out, z.type.part, self._fast)
        known = self._constants.get(z, [None, None])
        return Complex(
            *(
                Term(floats, part) if part else call(op, Term(floats, z))
                for op, part in zip(("real", "imag"), known, strict=True)
            )
        )
