"""Conversions from an int64 that never make it, where it only comes from narrower numbers.

That keeps `int(x)` of a float32 narrow, while it is only compared, clamped, moved by a small constant,
used as an index or made a float again.
"""

from __future__ import annotations

from glkernel import _ir as ir
from glkernel._ir.graph import Graph, Node
from glkernel._ir.target.profile import Target

from . import floats

_DEEPEST = 8
_CHOICES = ("select", "min", "max")
#: Less than the gap between the floats next to 2**31.
_LARGEST_OFFSET = 127


def _source(long: Node) -> Node | None:
    """The number that was converted."""
    if long.op != "to_int64":
        return None
    [source] = long.args
    return source.args[0] if source.op == "to_float64" else source


def to_float(g: Graph, long: Node) -> Node:
    x = _source(long)
    if not x or x.type is not ir.FLOAT:
        return floats.apply(g, "to_float", (long,))
    whole = g("min", g("max", g("trunc", x), -(2.0**63)), 2.0**63)
    return g("select", floats.apply(g, "ge", (g("abs", x), g.const(1, ir.FLOAT))), whole, 0.0)


def to_int(g: Graph, long: Node, target: Target) -> Node:
    """The nearest int."""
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
        base, offset = _without_offset(node)
        source = _source(base)
        if source and source.type is ir.FLOAT and abs(offset) <= _LARGEST_OFFSET:
            return _of_float(g, source, offset, target)
        return source if source and source.type is ir.INT and not offset else None

    return nearest(long, _DEEPEST)


def _without_offset(node: Node) -> tuple[Node, int]:
    offset = 0
    while node.op in ("add", "sub"):
        a, b = node.args
        if b.op == "const":
            node, offset = a, offset + (b.data if node.op == "add" else -b.data)
        elif a.op == "const" and node.op == "add":
            node, offset = b, offset + a.data
        else:
            break
    return node, offset


def _of_float(g: Graph, x: Node, offset: int, target: Target) -> Node:
    """NaN fails every test, and so counts as 0."""
    least, most = target.integer_range
    end = 2.0**31

    def test(op: str, value: Node, bound: float) -> Node:
        return floats.apply(g, op, (value, g.const(bound, ir.FLOAT)))

    whole = g("add", g("to_int", g("select", test("lt", g("abs", x), end), x, 0.0)), offset)
    whole = g("select", test("ge", x, end), most, g("select", test("le", x, -end), least, whole))
    if target.integers == "float":
        whole = g("min", g("max", whole, least), most)
    elif offset:
        edge = -end if offset > 0 else end
        whole = g("select", test("eq", x, edge), int(edge) + offset, whole)
    if offset > 0:  # The int64 itself saturates, and then wraps.
        return g("select", test("ge", x, 2.0**63), least, whole)
    return g("select", test("le", x, -(2.0**63)), most, whole) if offset else whole
