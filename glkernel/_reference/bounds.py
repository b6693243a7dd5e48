"""Running error bounds: each float comes with the furthest that a correct device may be from it.

Devices fuse a multiply with an add, approximate division and functions, and flush subnormals. Unlike the
random trials of `rounding`, these bounds allow for the worst case, so a value outside them is wrong.

A float is a pair (value, radius), and ints and bools are Python's own. Whatever may differ between correct
devices by an amount that has no bound, such as a comparison of two floats that overlap, is `UNKNOWN`.
An operation raises TypeError where its result is unknown, as it does by itself on an unknown operand.
"""

from __future__ import annotations

import itertools
import math
import operator
import struct
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

import numpy as np

from glkernel._ir.ops import COMPARISONS, COMPUTE, OPS

from . import fastmath

Bounded = tuple[float, float]
Rule = Callable[..., Any]

#: The library's functions are within 8 ULP, and a power may become a product of three of them.
_FUNCTION_ULPS, _DIVISION_ULPS = 32, 8
_SINGLE = struct.Struct("f")


class Undecided(TypeError):
    """What happens next depends on an unknown value."""


class _Unknown:
    def _refuse(self, *_: object) -> NoReturn:
        raise Undecided

    __bool__ = __index__ = __iter__ = __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse


UNKNOWN: Any = _Unknown()


def contains(bounded: Bounded, value: float) -> bool:
    centre, radius = bounded
    return value == centre or abs(value - centre) <= radius or (value != value and centre != centre)


def neg(a: Bounded) -> Bounded:
    x, dx = a
    return -x, dx


def absolute(a: Bounded) -> Bounded:
    x, dx = a
    return abs(x), dx


def truncated(limit: float, a: Bounded) -> int:
    x, dx = a
    if not abs(x) + dx < limit or int(x - dx) != int(x + dx):
        raise Undecided
    return int(x)


def _compare(holds: Callable[[float, float], bool], a: Bounded, b: Bounded) -> bool:
    (x, dx), (y, dy) = a, b
    if (dx or dy) and abs(x - y) <= dx + dy:
        raise Undecided
    return holds(x, y)


def _extreme(choose: Callable[[float, float], float], a: Bounded, b: Bounded) -> Bounded:
    (x, dx), (y, dy) = a, b
    if x != x or y != y:
        return math.nan, 0.0
    if abs(x - y) <= dx + dy:
        return choose(x, y), max(dx, dy)
    return a if choose(x, y) == x else b


def _classify(test: Callable[[float], bool], a: Bounded) -> bool:
    x, _ = a
    return test(x)


def _sign_of(a: Bounded) -> float:
    x, dx = a
    if not abs(x) > dx:  # zero, or NaN
        raise Undecided
    return math.copysign(1.0, x)


def _at_corners(op: str, *operands: Bounded) -> tuple[float, float]:
    """The value of `op`, and the furthest from it at the ends of its operands' ranges.

    That is a bound wherever `op` rises or falls throughout, or turns only gently.
    """
    ends = [(x, x - dx, x + dx) if dx else (x,) for x, dx in operands]
    columns = np.array(list(itertools.product(*ends)), np.float64).T
    centre, *others = map(float, COMPUTE[op](*columns))
    if any(math.isfinite(other) != math.isfinite(centre) for other in others):
        raise Undecided
    if math.isfinite(centre):
        return centre, max((abs(other - centre) for other in others), default=0.0)
    # A device may overflow a little earlier or later than float32 does.
    if any(dx for _, dx in operands) or (centre == centre and all(math.isfinite(x) for x, _ in operands)):
        raise Undecided
    return centre, 0.0


class Singles:
    """The rules for float32. `rules` has each operation on floats, but for conversions and moves.

    `fast` has the same under `fastmath`, which leaves open whatever comes of NaN and infinity.
    """

    def __init__(self) -> None:
        #: A unit in the last place is at most this much of a number.
        self.ulp = 2.0**-23
        self.smallest_normal, self.largest = 2.0**-126, float(np.finfo(np.float32).max)
        self.fast_errors = fastmath.ERROR
        self.rules: dict[str, Rule] = {
            **{op: partial(self.function, op) for op in COMPUTE if OPS[op].accuracy == "approximate"},
            **{op: partial(_at_corners, op) for op in ("floor", "ceil", "trunc", "rint", "sign")},
            **{op: partial(self.remainder, op) for op in COMPUTE if OPS[op].accuracy == "quotient"},
            **{op: partial(_compare, getattr(operator, op)) for op in COMPARISONS},
            **{op: partial(_classify, getattr(math, op)) for op in ("isnan", "isinf", "isfinite")},
            **{op: getattr(self, op) for op in ("add", "sub", "mul", "div", "sqrt")},
            "neg": neg, "abs": absolute, "min": partial(_extreme, min), "max": partial(_extreme, max),
            "signbit": lambda a: _sign_of(a) < 0,
            "copysign": lambda a, b: absolute(a) if _sign_of(b) > 0 else neg(absolute(a)),
        }  # fmt: skip
        self.fast: dict[str, Rule] = {op: partial(self._fast, op) for op in self.rules}

    def given(self, value: float) -> Bounded:
        """A float that the device is handed."""
        return value, abs(value) if abs(value) < self.smallest_normal else 0.0

    def rounded(self, true: float, radius: float, ulps: int = 1, exact: bool = True) -> Bounded:
        """The result of an operation, given its value in float64 and how far its operands can move it."""
        size = abs(true)
        if not size + radius < self.largest:
            if size < math.inf or not radius < math.inf:
                raise Undecided
            return true, 0.0
        value: float = _SINGLE.unpack(_SINGLE.pack(true))[0]
        if exact and not radius and value == true and (size >= self.smallest_normal or not size):
            return value, 0.0
        return value, radius + ulps * self.ulp * (size + radius) + self.smallest_normal

    def from_int(self, n: int) -> Bounded:
        return self.rounded(float(n), 0.0, 1, float(n) == n)

    def from_float(self, a: Bounded) -> Bounded:
        """From a float of another width."""
        return self.rounded(*a)

    def add(self, a: Bounded, b: Bounded) -> Bounded:
        (x, dx), (y, dy) = a, b
        total = x + y
        return self.rounded(total, dx + dy, 1, total - x == y and total - y == x)

    def sub(self, a: Bounded, b: Bounded) -> Bounded:
        y, dy = b
        return self.add(a, (-y, dy))

    def mul(self, a: Bounded, b: Bounded) -> Bounded:
        (x, dx), (y, dy) = a, b
        return self.rounded(x * y, abs(x) * dy + abs(y) * dx + dx * dy if dx or dy else 0.0, 2)

    def div(self, a: Bounded, b: Bounded) -> Bounded:
        (x, dx), (y, dy) = a, b
        if dy >= abs(y):  # Drivers lose the sign of a zero.
            raise Undecided
        quotient = x / y
        radius = (dx + abs(quotient) * dy) / (abs(y) - dy) if dx or dy else 0.0
        return self.rounded(quotient, radius, _DIVISION_ULPS, not x or abs(math.frexp(y)[0]) == 0.5)

    def sqrt(self, a: Bounded) -> Bounded:
        x, dx = a
        if not dx < x < math.inf:
            return self.function("sqrt", a)
        root = math.sqrt(x)
        return self.rounded(root, dx / root, _DIVISION_ULPS, exact=False)

    def function(self, op: str, *operands: Bounded) -> Bounded:
        (x, dx), (_, dy) = operands[0], operands[-1]
        if (
            (OPS[op].periodic and dx > 0.25)
            or (op in ("pow", "atan2") and abs(x) <= dx)
            or (op == "pow" and (x == -math.inf or (x < 0 and dy)))
        ):
            raise Undecided
        value, radius = _at_corners(op, *operands)
        if op == "tan" and radius > abs(value):  # perhaps across a pole
            raise Undecided
        if op == "hypot":
            radius = dx + dy
        return self.rounded(value, radius, _FUNCTION_ULPS, exact=False)

    def remainder(self, op: str, a: Bounded, b: Bounded) -> Bounded:
        (_, dx), (y, dy) = a, b
        if not abs(y) - dy > 1e-30:
            raise Undecided
        quotient, moved = _at_corners("floordiv", a, b)
        if op == "floordiv":
            return self.rounded(quotient, moved, _DIVISION_ULPS, abs(quotient) < 2.0**22)
        if moved or ((dx or dy) and not abs(quotient) < 2.0**50):
            raise Undecided
        return self.rounded(*_at_corners(op, a, b))

    def _fast(self, op: str, *operands: Any) -> Any:
        result = self.rules[op](*operands)
        floats = [value for value in (result, *operands) if type(value) is tuple]
        if not all(math.isfinite(value) for value, _ in floats):
            raise Undecided
        if op not in self.fast_errors:
            return result
        return result[0], result[1] + self.fast_errors[op](*(value for value, _ in floats))
