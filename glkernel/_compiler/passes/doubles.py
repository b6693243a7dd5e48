"""float64 operations: cheaper equivalents. The shader library guards its own arithmetic from optimisers."""

from __future__ import annotations

import math

import numpy as np

from glkernel._ir import FLOAT, FLOAT64
from glkernel._ir.graph import Graph, Node
from glkernel._ir.ops import COMPARISONS

from . import floats

#: Of float32s, these round to the same float32 by way of float64 as directly.
_ROUNDED_ALIKE = {op: op for op in ("add", "sub", "mul", "div", "sqrt")}
_ROUNDED_ALIKE |= {"scale_up": "mul", "scale_down": "mul"}
#: Of float32s, these give a float32.
_EXACT = ("neg", "abs", "min", "max", "floor", "ceil", "trunc", "rint", "sign")
_TESTS = COMPARISONS | {"isnan", "isinf", "isfinite"}
#: How far to look for the float32s that a value was made of.
_DEEPEST = 4
#: float32's normal numbers. Devices flush the smaller ones.
_LEAST, _MOST = float(np.finfo(np.float32).tiny), float(np.finfo(np.float32).max)


def apply(g: Graph, op: str, args: tuple[Node, ...]) -> Node:
    """The user's `op`, which takes or gives a float64."""
    a, b = args[0], args[-1]
    if all(arg.op == "const" for arg in args):
        return g(op, *args)
    if op == "to_float":
        return _to_float(g, a)
    if op in _TESTS and (narrowed := _all_narrowed(g, _with_float_bound(g, op, args), _DEEPEST)):
        return floats.apply(g, op, narrowed)
    if op == "pow" and b.op == "const" and (power := _power(g, a, b.data)):
        return power
    if op == "pow" and a.equals(2):
        return g("exp2", b)
    if op == "mod" and b.equals(1):
        return g("sub", a, g("floor", a))
    if op == "div" and b.op == "const" and is_power_of_two(b.data):
        return _scaled(g, a, 1 / b.data)
    if op == "mul":
        for factor, other in ((a, b), (b, a)):
            if factor.op == "const" and is_power_of_two(factor.data):
                return _scaled(g, other, factor.data)
    if op == "mul_unscaled" and a.op == "scale_up_unscaled":
        # In 2 * x * y, the halves of x are then shared with its other products.
        return g(a.op, g(op, a.args[0], b), a.args[1])
    return g(op, *args)


def is_power_of_two(value: float, limit: float = 1e300) -> bool:
    """Of either sign, and with neither it nor its reciprocal beyond `limit`."""
    return abs(math.frexp(value)[0]) == 0.5 and 1 / limit <= abs(value) <= limit


def _scaled(g: Graph, x: Node, factor: float) -> Node:
    if abs(factor) == 1:
        return x if factor == 1 else g("neg", x)
    return g("scale_up" if abs(factor) > 1 else "scale_down", x, factor)


def _power(g: Graph, x: Node, exponent: float) -> Node | None:
    """No step here overflows or vanishes unless the result does."""
    if exponent in (1, 2, 3, 4):
        square = g("mul", x, x)
        return {1: x, 2: square, 3: g("mul", square, x), 4: g("mul", square, square)}[int(exponent)]
    if exponent in (-1, -2):
        return g("div", 1, x) if exponent == -1 else g("div", g("div", 1, x), x)
    if exponent == 0.5:
        return g("sqrt", x)
    if exponent in (1.5, -0.5, -1.5):
        # pow takes -0.0 and -inf as their opposites here, where a square root would not.
        base = g("select", g("or", g("eq", x, 0), g("eq", x, -math.inf)), g("abs", x), x)
        if exponent == 1.5:
            return g("mul", base, g("sqrt", base))
        return g("div", 1 if exponent == -0.5 else g("div", 1, base), g("sqrt", base))
    return None


def _to_float(g: Graph, x: Node) -> Node:
    if x.op == "to_float64" and x.args[0].type is not FLOAT:
        [whole] = x.args
        # A wider int would be rounded twice.
        return floats.apply(g, "to_float", x.args) if whole.type.bits <= 32 else g("to_float", x)
    if x.op in _ROUNDED_ALIKE and (operands := _all_narrowed(g, x.args, _DEEPEST)):
        return floats.apply(g, _ROUNDED_ALIKE[x.op], operands)
    return _narrowed(g, x, _DEEPEST) or g("to_float", x)


def _narrowed(g: Graph, x: Node, depth: int) -> Node | None:
    """The float32 that is equal to `x`, if there is plainly one."""
    if x.op == "to_float64":
        return x.args[0] if x.args[0].type is FLOAT else None
    if x.op == "const":
        is_edge = x.data == 0 or not math.isfinite(x.data)
        return g.const(x.data, FLOAT) if is_edge or _bound(x.data, upper=True) == x.data else None
    if depth and x.op == "select" and (arms := _all_narrowed(g, x.args[1:], depth - 1)):
        return g("select", x.args[0], *arms)
    if depth and x.op in _EXACT and (operands := _all_narrowed(g, x.args, depth - 1)):
        return floats.apply(g, x.op, operands)
    return None


def _all_narrowed(g: Graph, nodes: tuple[Node, ...], depth: int) -> tuple[Node, ...]:
    found = tuple(filter(None, (_narrowed(g, node, depth) for node in nodes)))
    return found if len(found) == len(nodes) else ()


def _bound(value: float, *, upper: bool) -> float | None:
    """The nearest float32 on one side of a number in float32's normal range."""
    if not _LEAST <= abs(value) <= _MOST:
        return None
    near = np.float32(value)
    if float(near) != value and (float(near) > value) != upper:
        near = np.nextafter(near, np.float32(math.inf if upper else -math.inf))
    return float(near)


def _with_float_bound(g: Graph, op: str, args: tuple[Node, ...]) -> tuple[Node, ...]:
    """A float32 is below a constant just where it is below the next float32 up, and so on."""
    if op not in ("lt", "le", "gt", "ge"):
        return args
    moved = []
    for position, arg in enumerate(args):
        bound = _bound(arg.data, upper=(op in ("lt", "ge")) == bool(position)) if arg.op == "const" else None
        moved.append(arg if bound is None else g.const(bound, FLOAT64))
    return tuple(moved)
