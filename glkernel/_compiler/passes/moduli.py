"""Compares a modulus with a constant by their squares, so that `abs(z) < 2` takes no root."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from glkernel import _ir as ir
from glkernel._ir import FLOAT, walk
from glkernel._ir.graph import Graph, Node

Apply = Callable[[str, tuple[Node, ...]], Node]

_SWAPPED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
#: Beside a constant of this size, it does not matter whether a part's square overflows or vanishes.
_SMALLEST, _LARGEST = 2.0**-40, 2.0**40


def compare_squares(g: Graph, apply: Apply, op: str, args: tuple[Node, ...], fastmath: bool) -> Node | None:
    """`op`, if it is such a comparison. `apply` makes an operation as if the user had written it."""
    if op not in _SWAPPED:
        return None
    modulus, bound = args
    if bound.op == "hypot":
        modulus, bound, op = bound, modulus, _SWAPPED[op]
    if modulus.op != "hypot" or bound.op != "const" or not can_square(bound.data, bound.type):
        return None
    squares = apply("add", tuple(apply("mul", (part, part)) for part in modulus.args))
    answer = apply(op, (squares, g.const(_last_square(bound, op in ("le", "gt")), bound.type)))
    if op in ("gt", "ge") and not fastmath:  # An infinite part outweighs a NaN.
        for part in modulus.args:
            answer = g("or", answer, apply("isinf", (part,)))
    return answer


def can_square(bound: float, type: ir.Type) -> bool:
    """A float64's square must be a float32, or an emulated product would round it otherwise."""
    return _SMALLEST < bound < _LARGEST and (type is FLOAT or float(np.float32(bound**2)) == bound**2)


def only_compared(body: ir.Body) -> set[ir.Value]:
    """The values that are read only to be compared with a literal. A modulus among them costs no root."""
    compared: set[ir.Value] = set()
    used: set[ir.Value] = set()
    for s in reversed(list(walk.statements(body))):
        is_test = isinstance(s, ir.Assign) and (
            (s.op in _SWAPPED and any(isinstance(arg, ir.Const) for arg in s.args))
            or (s.op == "copy" and s.target in compared and s.target not in used)
        )
        (compared if is_test else used).update(walk.operands(s))
    return compared - used


def _last_square(root: Node, upwards: bool) -> float:
    """The largest or the smallest float whose square root rounds to `root`."""
    value = np.dtype(root.type.dtype).type(root.data)
    square, towards = value * value, value * (np.inf if upwards else 0)
    while np.sqrt(following := np.nextafter(square, towards)) == value:
        square = following
    return float(square)
