"""The int nearest to an int64, without making the int64 where it only comes from narrower numbers.

That keeps `int(x)` of a float32 narrow, as long as it is only compared, clamped or used as an index.
"""

from __future__ import annotations

from glkernel import _ir as ir
from glkernel._ir.graph import Graph, Node
from glkernel._ir.target.profile import Target

from . import floats

_DEEPEST = 8
_CHOICES = ("select", "min", "max")


def saturate(g: Graph, long: Node, target: Target) -> Node:
    found: dict[Node, Node] = {}

    def nearest(node: Node, depth: int) -> Node:
        if node not in found:
            found[node] = shortcut(node, depth) or g.node("to_int", ir.INT, 1, (node,))
        return found[node]

    def shortcut(node: Node, depth: int) -> Node | None:
        least, most = target.integer_range
        if node.op == "const":
            return g.const(min(max(node.data, least), most))
        if node.op in _CHOICES and depth:
            return g(node.op, *node.args[:-2], *(nearest(arg, depth - 1) for arg in node.args[-2:]))
        if node.op != "to_int64":
            return None
        source = node.args[0].args[0] if node.args[0].op == "to_float64" else node.args[0]
        if source.type is ir.FLOAT:
            return _of_float(g, source, least, most)
        return source if source.type is ir.INT else None

    return nearest(long, _DEEPEST)


def _of_float(g: Graph, x: Node, least: int, most: int) -> Node:
    """NaN fails every test, and gives 0."""
    end = g.const(-least, ir.FLOAT)
    inside = floats.apply(g, "lt", (g("abs", x), end))
    above, below = floats.apply(g, "ge", (x, end)), floats.apply(g, "le", (x, g("neg", end)))
    whole = g("to_int", g("select", inside, x, 0.0))
    return g("select", above, most, g("select", below, least, whole))
