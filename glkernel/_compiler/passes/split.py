"""Splits a draw in two where thread ids confine costly work to a box, for drivers that skip no branch.

The first draw leaves that work out. The second is whole, and covers only a rectangle around the box.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from glkernel import _ir as ir
from glkernel._ir.graph import Node
from glkernel._ir.guards import Guard, Test, find_guards
from glkernel._ir.ops import OPS
from glkernel._ir.schedule import Schedule
from glkernel._ir.target import formula as f

from . import cost
from .host import Host, SymbolicLayout

#: Instructions for each thread, below which a second draw is not worth it.
_LEAST_SIZE = 100
_NEGATED = {"lt": "ge", "le": "gt", "gt": "le", "ge": "lt", "ne": "eq", "eq": "ne"}
_SWAPPED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}

#: Left, top, width and height, in texels.
Rect = tuple[f.Expr, f.Expr, f.Expr, f.Expr]


class Split(NamedTuple):
    """No thread outside `rect` needs the nodes in `inside`."""

    rect: Rect
    inside: frozenset[Node]


class _Bound(NamedTuple):
    axis: int
    low: f.Expr | None
    high: f.Expr | None


def find(roots: Sequence[Node], place: SymbolicLayout, host: Host) -> Split | None:
    """`roots` are the values and the failure of a thread, whose results lie in `place`."""
    if host.target.skips_branches or host.target.integers != "int":
        return None
    schedule = Schedule(roots)
    nodes = [item for item in schedule.users if isinstance(item, Node) and item.scope is None]
    nodes.sort(key=lambda node: node.serial)
    guards = find_guards(nodes, schedule, roots)
    bounds = {test: bound for test in frozenset().union(*guards.values()) if (bound := _bound(test))}
    boxes = {node: guards[node].intersection(bounds) for node in nodes}
    sizes: dict[Guard, int] = {}
    for node, box in boxes.items():
        if box:
            size = _LEAST_SIZE if node.op == "result" else cost.node_size(node, host.target)
            sizes[box] = sizes.get(box, 0) + size
    chosen = max(sizes, key=sizes.__getitem__, default=None)
    if chosen is None or sizes[chosen] < _LEAST_SIZE:
        return None
    tests = sorted(chosen, key=lambda test: (test.condition.serial, test.value))
    rect = _rectangle([bounds[test] for test in tests], place)
    if not host.prefer(f.at_most(2 * rect[2] * rect[3], place.texels)):
        return None
    return Split(rect, frozenset(node for node, box in boxes.items() if box >= chosen))


def _bound(test: Test) -> _Bound | None:
    """What the test says of a thread's index, if the host can know."""
    op, args = test.condition.op, test.condition.args
    if op not in _NEGATED or args[0].type is not ir.INT:
        return None
    op = op if test.value else _NEGATED[op]
    index, other = args
    if index.op != "thread":
        op, index, other = _SWAPPED[op], other, index
    if index.op != "thread" or op == "ne" or (limit := _on_host(other)) is None:
        return None
    low, high = {"gt": limit + 1, "ge": limit, "eq": limit}, {"lt": limit - 1, "le": limit, "eq": limit}
    return _Bound(index.data, low.get(op), high.get(op))


def _on_host(node: Node, depth: int = 6) -> f.Expr | None:
    """The value of an int that does not wrap."""
    if node.op in ("const", "uniform"):
        return f.lift(node.data)
    divides = (OPS[node.op].form_of or node.op) == "floordiv" and node.args[1].op == "const"
    if not depth or not (node.op in ("add", "sub", "mul") or (divides and node.args[1].data > 0)):
        return None
    a, b = (_on_host(arg, depth - 1) for arg in node.args)
    if a is None or b is None:
        return None
    return a // b if divides else a + b if node.op == "add" else a - b if node.op == "sub" else a * b


def _rectangle(bounds: Sequence[_Bound], place: SymbolicLayout) -> Rect:
    """The texture's lines from the box's first texel to its last, and its columns if lines are rows."""
    first, last = [f.ZERO] * len(place.shape), [extent - 1 for extent in place.shape]
    for axis, low, high in bounds:
        first[axis] = first[axis] if low is None else f.maximum(first[axis], low)
        last[axis] = last[axis] if high is None else f.minimum(last[axis], high)
    filled, start, end = f.ONE, f.ZERO, f.ZERO
    for a, b in zip(first, last, strict=True):
        filled *= f.at_most(a, b)
    lanes, words = place.encoding.lanes, place.encoding.words
    first[-1], last[-1] = first[-1] // lanes * words, last[-1] // lanes * words + (words - 1)
    for a, b, extent in zip(first, last, (*place.shape[:-1], place.row_texels), strict=True):
        start, end = start * extent + a, end * extent + b
    grid = f.equal(place.width, place.row_texels)
    left, width = first[-1] * grid, f.choose(grid, last[-1] - first[-1] + 1, place.width)
    top = start // place.width
    return left * filled, top * filled, width * filled, (end // place.width - top + 1) * filled
