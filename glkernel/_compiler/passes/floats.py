"""Float operations: cheaper equivalents, and protection from drivers' optimisers.

GLSL compilers treat floats as real numbers. Mesa folds `(x + 1e8) - 1e8` to x, removes Kahan
summation, and rewrites `x * 0.0`, `!(x < y)` and `x < y ? x : y` in ways that lose NaN. A `pin` is an
optimisation barrier: it multiplies by a uniform 1.0, or compares with a uniform truth.
"""

from __future__ import annotations

import math

from glkernel._ir import BOOL, FLOAT
from glkernel._ir.graph import Graph, Node
from glkernel._ir.ops import COMPARISONS, OPS

_SUMS = ("add", "sub")
_ORDERINGS = COMPARISONS - {"eq", "ne"}
#: Once a driver has unrolled the loop, these are whatever its last step computed.
_FROM_LOOPS = ("phi", "result")
#: Operations that may be printed as they stand. The library's functions guard their own arguments.
_EXPOSED = {"div", *(name for name, op in OPS.items() if op.glsl)}


def apply(g: Graph, op: str, args: tuple[Node, ...]) -> Node:
    """The user's `op`, which takes or gives a float."""
    if all(arg.op == "const" for arg in args):
        return g(op, *args)
    a, b = args[0], args[-1]
    if op == "pow" and b.op == "const" and (power := _power(g, a, b.data)):
        return power
    if op == "div" and a.equals(1) and b.op == "sqrt":
        return g("rsqrt", b.args[0])
    if op == "div" and b.op == "const" and math.frexp(abs(b.data))[0] == 0.5 and 1e-30 < abs(b.data) < 1e30:
        return apply(g, "mul", (a, g.const(1 / b.data, FLOAT)))
    # Drivers drop a factor of one and a double negation, which would hide a sum from `_needs_pin`.
    if op == "mul":
        for factor, other in ((a, b), (b, a)):
            if factor.op == "const" and abs(factor.data) == 1:
                return other if factor.data == 1 else apply(g, "neg", (other,))
            literal = factor.op == "const" and 0 < abs(factor.data) < math.inf
            if literal and _unsigned(other).op in ("mul", "select"):
                # Mesa moves a literal factor to the front of a product, past any pin, and may overflow.
                return g("mul", other, g("pin_literal", factor))
    if op == "neg" == a.op:
        return a.args[0]
    pinned = [g("pin", arg) if _needs_pin(op, args, i) else arg for i, arg in enumerate(args)]
    if op in (*_SUMS, "div") and _cancels(op, a, b):
        # NVIDIA takes a common factor out of pinned terms too, so this one passes through a select.
        pinned[1] = g("select", g("pin", g.true), b, g("pin", g.const(1, FLOAT)))
    elif op in _SUMS and all(_unsigned(arg).op == "pin" for arg in pinned):
        # Mesa factors a common 1.0 out of a sum, which would undo both pins.
        second = g("pin_apart", _unsigned(pinned[1]).args[0])
        pinned[1] = g("neg", second) if pinned[1].op == "neg" else second
    node = g(op, *pinned)
    if op == "to_float" and a.type is BOOL:
        # A driver that works the bool out would have a literal zero, and fold its product with infinity.
        return g("pin", g("add", node, 0.0))
    return g("pin", node) if op in _ORDERINGS else node


def apply_fast(g: Graph, op: str, args: tuple[Node, ...]) -> Node:
    """The same under `fastmath`: the driver's own function, and no barrier."""
    a, b = args[0], args[-1]
    if all(arg.op == "const" for arg in args):
        return g(op, *args)
    if op == "pow" and b.op == "const":
        if b.data in range(1, 17):
            half = apply_fast(g, op, (a, g.const(b.data // 2, FLOAT))) if b.data > 1 else None
            even = half and g("mul", half, half)
            return a if not even else g("mul", even, a) if b.data % 2 else even
        if b.data in (-1, 0.5, -0.5):
            return g("div_fast", 1, a) if b.data == -1 else g("sqrt_fast" if b.data > 0 else "rsqrt_fast", a)
    if op == "div" and a.equals(1) and b.op == "sqrt_fast":
        return g("rsqrt_fast", b.args[0])
    return g(f"{op}_fast" if f"{op}_fast" in OPS else op, *args)


def _unsigned(node: Node) -> Node:
    return node.args[0] if node.op == "neg" else node


def _core(node: Node) -> Node:
    """The node without what a driver may see through.

    Two terms that are pinned alike are still alike. `abs` and rounding vanish from a value that the driver
    knows to be positive or whole.
    """
    while node.op in ("neg", "pin", "abs", "floor", "ceil", "trunc", "rint"):
        node = node.args[0]
    return node


def _cancels(op: str, a: Node, b: Node) -> bool:
    """Whether algebra would cancel or factor out a term, which is wrong where it is inf or NaN."""
    a, b = _core(a), _core(b)
    if a.op == "const" or b.op == "const" or op == "div":
        return a is b
    left, right = ({node, *map(_core, node.args)} if node.op == "mul" else {node} for node in (a, b))
    return bool(left & right)


def _has_constant(node: Node) -> bool:
    return any(arg.op == "const" for arg in node.args)


def _needs_pin(op: str, args: tuple[Node, ...], position: int) -> bool:
    arg, other = args[position], args[position - 1]
    if op not in _EXPOSED:
        return False
    if arg.op == "const":
        # Division by a literal becomes multiplication by a rounded reciprocal, and NVIDIA takes
        # `-abs(x) < 1.0` to be true of NaN.
        return (op == "div" and position == 1) or (
            op in _ORDERINGS and math.isfinite(arg.data) and arg.data != 0
        )
    arg = _unsigned(arg)
    if arg.op in _FROM_LOOPS:
        return op in _SUMS and other.op == "const"
    if arg.op == "select":  # Mesa adds a constant, or a choice of them, to each arm, and regroups that.
        regrouped = any(_unsigned(arm).op in (*_SUMS, *_FROM_LOOPS, "select") for arm in arg.args[1:])
        return op in _SUMS and _unsigned(other).op in ("const", "select") and regrouped
    if arg.op in _SUMS:
        return op in _SUMS or _has_constant(arg) or other in arg.args or other.op in _SUMS and op != "mul"
    if arg.op in ("mul", "div") and op in ("mul", "div"):
        return op == "div" or arg.op == "div"
    return False


def _power(g: Graph, x: Node, exponent: float) -> Node | None:
    def product(*factors: Node) -> Node:
        return factors[0] if len(factors) == 1 else apply(g, "mul", (product(*factors[:-1]), factors[-1]))

    if exponent in (1, 2, 3, 4):
        return product(*[x] * int(exponent))
    if exponent == -1:  # but not -2: x * x can flush to zero where its reciprocal is finite
        return apply(g, "div", (g.const(1, FLOAT), x))
    if exponent == 0.5:
        return apply(g, "sqrt", (x,))
    if exponent in (1.5, -0.5, -1.5):
        # pow takes -0.0 and -inf as their opposites here, where a square root would not.
        base = g("select", g("or", g("eq", x, 0), g("eq", x, -math.inf)), g("abs", x), x)
        if exponent == 1.5:
            return product(base, apply(g, "sqrt", (base,)))
        return product(*[apply(g, "rsqrt", (base,))] * int(-2 * exponent))
    return None
