"""float64 operations: cheaper equivalents. The shader library guards its own arithmetic from optimisers."""

from __future__ import annotations

import math

from glkernel._ir import FLOAT
from glkernel._ir.graph import Graph, Node


def apply(g: Graph, op: str, args: tuple[Node, ...]) -> Node:
    """The user's `op`, which takes or gives a float64."""
    a, b = args[0], args[-1]
    if op == "to_float" and a.op == "to_float64":
        [narrow] = a.args
        return narrow if narrow.type is FLOAT else g(op, narrow)
    if op == "to_bits" and a.op == "from_bits":
        return a.args[0]
    if op == "pow" and a.op != "const" and b.equals(2):
        return g("mul", a, a)
    if op == "mul" and (a.op == "const") != (b.op == "const"):
        factor, other = (a, b) if a.op == "const" else (b, a)
        if abs(math.frexp(factor.data)[0]) == 0.5:
            return g("scale_up" if abs(factor.data) >= 1 else "scale_down", other, factor)
    return g(op, *args)
