"""Leaves out the code for huge arguments of `sin`, `cos`, `tan` and float remainders.

That code is most of each function, and hardly ever needed. A speculative program fails the thread that
does need it, and the launcher draws again with the complete program.
"""

from __future__ import annotations

from glkernel import _ir as ir
from glkernel._ir import walk
from glkernel._ir.graph import Graph, Node
from glkernel._ir.ops import OPS
from glkernel._ir.target.profile import Target

from . import doubles, floats, unscaled

#: What the `_near` functions of `glsl/` can take: an angle, and a quotient.
_LARGEST_ANGLE = {ir.FLOAT: 6400.0, ir.FLOAT64: 2.0**20}
_LARGEST_QUOTIENT = {ir.FLOAT: 2.0**22, ir.FLOAT64: 2.0**50}
#: Where a driver skips the code, it costs only the time to compile it. So many calls are not worth the wait
#: for each draw's outcome.
_FEW_CALLS = 4
#: How many of those one call counts as.
_WEIGHT = {ir.FLOAT: 1, ir.FLOAT64: 4}


def worth_leaving_out(kernel: ir.Kernel, target: Target) -> bool:
    assignments = [s for s in walk.statements(kernel.body) if isinstance(s, ir.Assign)]
    calls = sum(_WEIGHT.get(s.target.type, 0) for s in assignments if f"{s.op}_near" in OPS)
    is_speculative = any(s.op in unscaled.CHECKED for s in assignments)
    return target.can_redraw and (is_speculative or calls > _FEW_CALLS or not target.skips_branches)


def shorten(g: Graph, node: Node) -> tuple[Node, Node]:
    """`node` without its rare path, if it has one, and the condition under which that is wrong."""
    if node.op in unscaled.CHECKED:
        return node, g(
            "not", g.every(g("not", g("is_lost", arg)) for arg in node.args if not _is_constant(arg))
        )
    if node.type not in _WEIGHT or f"{node.op}_near" not in OPS:
        return node, g.false
    first, last = node.args[0], node.args[-1]
    apply = floats.apply if node.type is ir.FLOAT else doubles.apply
    if OPS[node.op].periodic:
        limit = g.const(_LARGEST_ANGLE[node.type], node.type)
    elif (
        node.type is ir.FLOAT
        and last.op == "const"
        and last.data in {2.0**exponent for exponent in range(31)}
    ):
        return node, g.false  # The library has a shorter form still.
    else:
        limit = apply(g, "mul", (g("abs", last), g.const(_LARGEST_QUOTIENT[node.type], node.type)))
    return g(f"{node.op}_near", *node.args), apply(g, "gt", (g("abs", first), limit))


def _is_constant(node: Node) -> bool:
    return node.op == "to_unscaled" and node.args[0].op == "const" and unscaled.has_room(node.args[0].data)
