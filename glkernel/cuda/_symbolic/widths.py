"""Operations on numpy's number types, done on the device's own ints and floats wherever that is exact.

An int that is known to be small is the conversion of an `INT`, such as `to_int64(32 * block + thread)`. An
operation on those is made inside the conversion if the result's bounds fit, and an index takes the conversion
off again. So affine analysis sees just what it would in 32 bits.
"""

from __future__ import annotations

from typing import Protocol

import numpy as np

from glkernel import _ir as ir
from glkernel._ir.ops import COMPARISONS, OPS, fold
from glkernel._ir.target.profile import FLOAT_INTEGER_LIMIT
from glkernel._ir.types import NARROW

from .expressions import ExprGraph, GridExpr
from .linear import Bounds, operation_bounds

#: The low bits of their results follow from the low bits of their operands.
_MODULAR = frozenset("add sub mul neg bitand bitor bitxor".split())
#: The highest `cost` of an expression that is searched.
_SEARCHED = 200


class Simplifier(Protocol):
    """What this module needs of a `Mask`."""

    graph: ExprGraph

    def op(self, op: str, *operands: GridExpr | int | float) -> GridExpr: ...

    def reach(self, node: GridExpr) -> Bounds: ...

    def integer(self, op: str, args: tuple[GridExpr, ...], limits: Bounds | None) -> GridExpr: ...


def convert(mask: Simplifier, node: GridExpr, kind: ir.Type) -> GridExpr:
    return node if node.type is kind else mask.op(f"to_{kind.value}", node)


def core(node: GridExpr) -> GridExpr:
    """The cheapest node to keep in a texture, from which this one follows by a conversion."""
    inner = _converted(node, ir.INT if node.type.kind in "iu" else ir.FLOAT)
    return inner if inner and node.type not in NARROW else node


def narrow(mask: Simplifier, node: GridExpr) -> GridExpr | None:
    """An `INT` with this int's value, if there is sure to be one."""
    graph = mask.graph
    if node.type is ir.INT:
        return node
    if (inner := _converted(node, ir.INT)) and _holds(node.type, mask.reach(inner)):
        return inner
    if graph.holds(node.low, node.high):
        return _nearest(mask, node)
    if graph.wraps and node.op != "const":  # An enclosing test may have bounded it.
        low, high = mask.reach(nearest := _nearest(mask, node))
        if (low > graph.low or node.low >= graph.low) and (high < graph.high or node.high <= graph.high):
            return nearest
    return None


def single(mask: Simplifier, node: GridExpr) -> GridExpr | None:
    """A float32 with this float64's value, if there is sure to be one."""
    if node.op == "const":
        rounded = fold("to_float", [(node.detail, node.type)])
        is_normal = not 0 < abs(rounded) < np.finfo(np.float32).smallest_normal
        return mask.graph.const(rounded) if rounded == node.detail and is_normal else None
    if (inner := _converted(node, ir.INT)) and max(map(abs, mask.reach(inner))) <= FLOAT_INTEGER_LIMIT:
        return mask.op("to_float", inner)
    return _converted(node, ir.FLOAT)


def whole(mask: Simplifier, node: GridExpr) -> GridExpr | None:
    """An `INT` with this float64's value, if there is sure to be one."""
    if node.op == "const" and node.detail.is_integer() and mask.graph.holds(node.detail, node.detail):
        return mask.graph.const(int(node.detail))
    return _converted(node, ir.INT)


def apply(mask: Simplifier, op: str, kind: ir.Type, args: tuple[GridExpr, ...]) -> GridExpr:
    """`op`, which gives `kind`, where that or an operand is not a type of 32 bits."""
    graph, last = mask.graph, args[-1]
    if kind is ir.INT and last.type.kind in "iu":
        return narrow(mask, last) or _nearest(mask, last)
    if all(arg.op == "const" for arg in args):
        value = fold(op, [(arg.detail, arg.type) for arg in args])
        if kind is not ir.INT or graph.holds(value, value):
            return graph.const(value, kind)
    if kind is ir.INT:
        return mask.integer(op, args, None)
    if OPS[op].converts_to:
        return _conversion(mask, op, kind, last)
    if last.type.kind in "iu":
        return _on_ints(mask, op, kind, args)
    return graph.node(op, kind, args)


def _converted(node: GridExpr, source: ir.Type) -> GridExpr | None:
    """What the node is a conversion of, if that has this type."""
    return node.args[0] if node.op == f"to_{node.type.value}" and node.args[0].type is source else None


def _holds(kind: ir.Type, limits: Bounds) -> bool:
    return kind.low <= limits[0] and limits[1] <= kind.high


def _node(
    graph: ExprGraph, op: str, kind: ir.Type, args: tuple[GridExpr, ...], exact: Bounds | None
) -> GridExpr:
    """`exact` bounds the result before it wraps."""
    is_bounded = exact is not None and kind.kind in "iu" and _holds(kind, exact)
    return graph.node(op, kind, args, None, exact if is_bounded else None)


def _nearest(mask: Simplifier, node: GridExpr) -> GridExpr:
    """`to_int`, which saturates, or faults on a device that keeps ints in floats."""
    graph = mask.graph
    if not graph.wraps and not graph.holds(node.low, node.high):
        return mask.integer("to_int", (node,), None)
    low, high = (min(max(end, graph.low), graph.high) for end in (node.low, node.high))
    if low == high:
        return graph.const(low)
    if graph.wraps and node.op in ("min", "max") and node.cost < _SEARCHED:
        return mask.op(node.op, *(mask.op("to_int", side) for side in node.args))
    if graph.wraps and node.type is ir.INT64 and (real := _converted(node, ir.FLOAT)):
        return _saturated(mask, real)
    return mask.integer("to_int", (node,), (low, high))


def _saturated(mask: Simplifier, real: GridExpr) -> GridExpr:
    """A float32 as an int of 32 bits. A device's own conversion gives anything beyond their range."""
    low, high = mask.graph.low, mask.graph.high
    beyond = mask.op(
        "select", mask.op("gt", real, 0.0), high, mask.op("select", mask.op("lt", real, 0.0), low, 0)
    )
    return mask.op(
        "select", mask.op("lt", mask.op("abs", real), -float(low)), mask.op("to_int", real), beyond
    )


def _conversion(mask: Simplifier, op: str, kind: ir.Type, node: GridExpr) -> GridExpr:
    graph, source = mask.graph, node.type
    if source is ir.BOOL:
        return mask.op(op, mask.op("to_int", node))
    if source.kind not in "iu":
        if (source, kind) == (ir.FLOAT64, ir.FLOAT) and (rounded := _rounded(mask, node)):
            return rounded
        if (source, kind) == (ir.FLOAT, ir.Type.INT32) and graph.wraps:
            return mask.op(op, _saturated(mask, node))
        return graph.node(op, kind, (node,))
    if source is ir.INT:
        if (original := _converted(node, kind)) and kind.kind in "iu":
            if graph.holds(original.low, original.high):
                return original
    elif inner := narrow(mask, node):
        return mask.op(op, inner)
    elif graph.wraps and kind.kind in "iu" and kind.bits <= 32 < source.bits:
        if low := _low_bits(mask, node):
            return mask.op(op, low)
    return _node(graph, op, kind, (node,), (node.low, node.high))


def _rounded(mask: Simplifier, node: GridExpr) -> GridExpr | None:
    """A float64 as a float32. One sum or product of float32s comes to the same if it is rounded only once."""
    if node.op not in ("add", "sub", "mul"):
        return single(mask, node)
    first, second = (single(mask, side) for side in node.args)
    return mask.op(node.op, first, second) if first and second else None


def _low_bits(mask: Simplifier, node: GridExpr) -> GridExpr | None:
    """An `INT` with the same lowest 32 bits, if it takes no wider arithmetic."""
    if small := narrow(mask, node):
        return small
    if node.op == "const" or node.type.bits == 32:
        return mask.op("to_int", convert(mask, node, ir.Type.INT32))
    if node.cost >= _SEARCHED:
        return None
    if node.op == f"to_{node.type.value}":
        return _low_bits(mask, node.args[0]) if node.args[0].type.kind in "iu" else None
    is_shift = node.op == "shl" and node.args[1].low >= 0 and node.args[1].high < 32
    if node.op not in _MODULAR and not is_shift:
        return None
    parts = [part for arg in node.args if (part := _low_bits(mask, arg))]
    return mask.op(node.op, *parts) if len(parts) == len(node.args) else None


def _on_ints(mask: Simplifier, op: str, kind: ir.Type, args: tuple[GridExpr, ...]) -> GridExpr:
    graph, is_test = mask.graph, op in COMPARISONS or op == "in_bounds"
    conditions, numbers = (args[:1], args[1:]) if op == "select" else ((), args)
    small = [part for number in numbers if (part := narrow(mask, number))]
    if len(small) == len(numbers):
        if is_test:
            return mask.op(op, *small)
        exact = operation_bounds(op, [*map(mask.reach, small)])
        if exact and graph.holds(*exact) and _holds(kind, exact):
            return convert(mask, mask.op(op, *conditions, *small), kind)
    elif is_test and small and graph.wraps:
        # Beside a small int, the nearest `INT` stands for a large one, and the test can then bound it.
        low, high = mask.reach(small[0])
        if graph.low + 1 < low and high < graph.high and (op != "in_bounds" or narrow(mask, args[1])):
            return mask.op(op, *(mask.op("to_int", number) for number in numbers))
    return _node(graph, op, kind, args, operation_bounds(op, [(n.low, n.high) for n in numbers]))
