"""Keeps comparisons of native doubles exact on llvmpipe, which takes a subnormal for zero.

That misleads a comparison only where neither side is a normal number, so there both are magnified. Such a
driver computes no subnormals, so only numbers that were loaded or passed in need the care.
"""

from __future__ import annotations

import sys
from collections import defaultdict
from dataclasses import replace

from glkernel import _ir as ir
from glkernel._ir import FLOAT64, walk
from glkernel._ir.ops import COMPARISONS
from glkernel._ir.target.profile import Target

from .wide.writer import Writer

_LEAST_NORMAL = sys.float_info.min
_MOVES = frozenset({"copy", "select", "neg", "abs", "copysign", "min", "max"})
_ORDERING = COMPARISONS | {"min", "max", "sign"}


def lower(kernel: ir.Kernel, target: Target) -> ir.Kernel:
    """NVIDIA, whose doubles are not trusted, keeps subnormals by itself."""
    if "float64" not in target.native or "doubles" not in target.trusted:
        return kernel
    return replace(kernel, body=_Magnifier(kernel).body(kernel.body))


def _is_subnormal(value: ir.Value) -> bool:
    return isinstance(value, ir.Const) and value.type is FLOAT64 and 0 < abs(value.value) < _LEAST_NORMAL


def _possibly_subnormal(kernel: ir.Kernel) -> set[ir.Value]:
    moves: dict[ir.Value, list[ir.Value]] = defaultdict(list)
    pending: list[ir.Value] = []
    for s in walk.statements(kernel.body):
        pending += filter(_is_subnormal, walk.operands(s))
        if isinstance(s, ir.Load | ir.Assign) and s.target.type is FLOAT64:
            if isinstance(s, ir.Load) or s.op == "from_bits":
                pending.append(s.target)
            elif s.op in _MOVES:
                for arg in s.args:
                    moves[arg].append(s.target)
    found = set()
    while pending:
        found.add(value := pending.pop())
        pending += moves.pop(value, ())
    return found


class _Magnifier:
    def __init__(self, kernel: ir.Kernel) -> None:
        self._out, self._suspects = Writer(kernel.span), _possibly_subnormal(kernel)

    def body(self, body: ir.Body) -> ir.Body:
        out = self._out
        outer, out.statements = out.statements, []
        for s in body:
            if isinstance(s, ir.Assign) and s.op in _ORDERING and not self._suspects.isdisjoint(s.args):
                out.span = s.span
                self._ordering(s)
            else:
                out.add(walk.map_children(s, self.body))
        inner, out.statements = out.body, outer
        return inner

    def _ordering(self, s: ir.Assign) -> None:
        out, a, b = self._out, s.args[0], s.args[-1]
        if s.op == "sign":
            return out.assign(s.target, "sign", out("magnify", a))
        left, right = self._beside(a, b), self._beside(b, a)
        if s.op in COMPARISONS or (left is a and right is b):
            return out.assign(s.target, s.op, left, right)
        is_first = out("or", out("lt" if s.op == "min" else "gt", left, right), out("isnan", a))
        out.assign(s.target, "select", is_first, a, b)

    def _beside(self, value: ir.Value, other: ir.Value) -> ir.Value:
        """What stands for `value` in a comparison with `other`."""
        out = self._out
        if value not in self._suspects:
            return value
        if isinstance(other, ir.Const):
            return out("magnify", value) if abs(other.value) < _LEAST_NORMAL else value
        is_tiny = (
            out("lt", out("abs", other), _LEAST_NORMAL) if other in self._suspects else out("eq", other, 0)
        )
        return out("select", is_tiny, out("magnify", value), value)
