"""Arithmetic over a call's sizes and scalars, kept as data so that Python and JS both run it.

A `Formula` is a list of steps, each of which appends one number to a list that starts as the inputs.
The compiler builds `Expr` values with ordinary operators, which `FormulaBuilder` flattens into steps.
A *slot* is a position in that list.
"""

from __future__ import annotations

import math
import weakref
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import count
from typing import Any

from .arithmetic import OPERATIONS

Number = Any  # an int, a bool or a float
#: `(op, a, b)` applies one of `OPERATIONS` to slots a and b. `("const", value, 0)` is a literal.
Step = tuple[str, Number, int]


class Expr:
    """A sum of whole multiples of atoms, plus a constant.

    Equal sums are one object and like terms cancel, so `n - 1 < n` is decided while compiling.
    An atom is an input or an operation that is not linear. `low` and `high` bound every value.
    """

    __slots__ = ("__weakref__", "args", "constant", "high", "is_constant", "low", "op", "serial", "terms")
    op: str
    args: tuple[Any, ...]
    terms: tuple[tuple[Expr, int], ...]
    constant: int
    low: float
    high: float
    serial: int
    is_constant: bool

    def linear(self) -> tuple[tuple[Expr, int], ...]:
        return self.terms if self.op == "sum" else ((self, 1),)

    def __add__(self, other: Expr | int) -> Expr:
        return self._plus(other, 1)

    def _plus(self, other: Expr | int, sign: int) -> Expr:
        if isinstance(other, Expr):
            if not other.is_constant:
                terms = dict(self.linear())
                for atom, factor in other.linear():
                    terms[atom] = terms.get(atom, 0) + sign * factor
                kept = sorted([term for term in terms.items() if term[1]], key=_serial_of)
                return _sum(tuple(kept), self.constant + sign * other.constant)
            other = other.constant
        return _sum(self.linear(), self.constant + sign * other) if other else self

    def __mul__(self, other: Expr | int) -> Expr:
        other = lift(other)
        if self.is_constant and not other.is_constant:
            return other * self
        if other.is_constant:
            scale = other.constant
            if scale in (0, 1):
                return self if scale else other
            return _sum(tuple([(a, factor * scale) for a, factor in self.linear()]), self.constant * scale)
        corners = [a * b if a and b else 0 for a in (self.low, self.high) for b in (other.low, other.high)]
        return _atom("mul", _ordered(self, other), min(corners), max(corners))

    def __floordiv__(self, other: Expr | int) -> Expr:
        other = lift(other)
        if other is ONE:
            return self
        if other.is_constant and other.constant > 0 and math.isfinite(self.high - self.low):
            return _apply(
                "floordiv_or_zero", self, other, self.low // other.constant, self.high // other.constant
            )
        if self.low >= 0 and other.low >= 0:
            return _apply("floordiv_or_zero", self, other, 0, self.high)
        size = max(-self.low, self.high)
        return _apply("floordiv_or_zero", self, other, -size, size)

    def __neg__(self) -> Expr:
        return self * -1

    def __sub__(self, other: Expr | int) -> Expr:
        return self._plus(other, -1)

    def __rsub__(self, other: int) -> Expr:
        return lift(other) - self

    __radd__ = __add__
    __rmul__ = __mul__


#: A WeakValueDictionary would forget entries in Python code, where the collector drops a KeyboardInterrupt.
_interned: dict[tuple[Any, ...], weakref.ref[Expr]] = {}
_serials = count()


def _make(op: str, args: tuple[Any, ...], terms: Any, constant: int, low: float, high: float) -> Expr:
    key = (op, args, terms, constant, low, high)
    known = _interned.get(key)
    expr = None if known is None else known()
    if expr is None:
        expr = Expr()
        expr.op, expr.args, expr.terms, expr.constant, expr.low, expr.high = key
        expr.serial, expr.is_constant = next(_serials), op == "sum" and not terms
        _interned[key] = weakref.ref(expr, partial(_interned.pop, key))
    return expr


def _atom(op: str, args: tuple[Any, ...], low: float, high: float) -> Expr:
    return _make(op, args, (), 0, low, high)


def _serial_of(term: tuple[Expr, int]) -> int:
    return term[0].serial


def _sum(terms: tuple[tuple[Expr, int], ...], constant: int) -> Expr:
    """The terms are in the order of their serials, and no factor is 0."""
    if not terms:
        return _constant(constant)
    if len(terms) == 1 and terms[0][1] == 1 and not constant:
        return terms[0][0]
    low: float = constant
    high: float = constant
    for atom, factor in terms:
        low += factor * (atom.low if factor > 0 else atom.high)
        high += factor * (atom.high if factor > 0 else atom.low)
    return _make("sum", (), terms, constant, low, high)


@lru_cache(maxsize=1024)
def _constant(value: int) -> Expr:
    """Most are dropped at once, and would be interned anew at each use."""
    return _make("sum", (), (), value, value, value)


def _ordered(a: Expr, b: Expr) -> tuple[Expr, Expr]:
    """A constant goes last, as its serial depends on what was compiled before."""
    return (a, b) if (a.is_constant, a.serial) <= (b.is_constant, b.serial) else (b, a)


def _apply(op: str, a: Expr, b: Expr, low: float, high: float) -> Expr:
    if a.is_constant and b.is_constant:
        return lift(OPERATIONS[op](a.constant, b.constant))
    return _atom(op, (a, b), low, high)


def lift(value: Expr | int) -> Expr:
    return value if isinstance(value, Expr) else _constant(value)


ZERO, ONE = lift(0), lift(1)


def given(slot: int, low: float = -math.inf, high: float = math.inf) -> Expr:
    """The input in `slot`, which the caller keeps between `low` and `high`."""
    return _atom("input", (slot,), low, high)


def at_most(a: Expr | int, b: Expr | int) -> Expr:
    """1 if a <= b, else 0."""
    excess = lift(a) - b
    if excess.high <= 0:
        return ONE
    return ZERO if excess.low > 0 else _atom("le", (excess, ZERO), 0, 1)


def equal(a: Expr | int, b: Expr | int) -> Expr:
    return at_most(a, b) * at_most(b, a)


def minimum(a: Expr | int, b: Expr | int) -> Expr:
    a, b = lift(a), lift(b)
    excess = a - b
    if excess.high <= 0 or excess.low >= 0:
        return a if excess.high <= 0 else b
    return _atom("min", _ordered(a, b), min(a.low, b.low), min(a.high, b.high))


def maximum(a: Expr | int, b: Expr | int) -> Expr:
    a, b = lift(a), lift(b)
    excess = a - b
    if excess.high <= 0 or excess.low >= 0:
        return b if excess.high <= 0 else a
    return _atom("max", _ordered(a, b), max(a.low, b.low), max(a.high, b.high))


def choose(flag: Expr, a: Expr | int, b: Expr | int) -> Expr:
    """a where `flag` is 1, b where it is 0."""
    return flag * a + (1 - flag) * b


def ceil_div(a: Expr, b: Expr | int) -> Expr:
    return (a + b - 1) // b


def power_of_two(a: Expr, root: int = 1) -> Expr:
    """The least power of two whose `root`-th power is at least a."""
    high = OPERATIONS["root2"](int(a.high), root) if math.isfinite(a.high) else math.inf
    return _apply("root2", a, lift(root), 1, high)


def ratio(a: Expr | int, b: Expr | int) -> Expr:
    """True division, for a float uniform. The result takes no further arithmetic."""
    return _atom("truediv_or_zero", (lift(a), lift(b)), -math.inf, math.inf)


def real(op: str, a: Expr, b: Expr | None = None) -> Expr:
    """One of `OPERATIONS` on floats, for a float uniform. Only another of these may take the result."""
    return _atom(op, (a, b or a), -math.inf, math.inf)


def real_constant(value: float) -> Expr:
    return _atom("real", (repr(value),), -math.inf, math.inf)


@dataclass(frozen=True)
class Formula:
    inputs: int
    steps: tuple[Step, ...]

    def evaluate(self, inputs: Sequence[Number]) -> list[Number]:
        """The value of every slot."""
        return _run(self.steps, list(inputs))

    def depending_on(self, inputs: Iterable[int]) -> dict[int, Step]:
        """The steps that must run again when these inputs change, by slot."""
        changed, steps = set(inputs), {}
        for slot, (op, a, b) in enumerate(self.steps, self.inputs):
            if op != "const" and (a in changed or b in changed):
                changed.add(slot)
                steps[slot] = op, a, b
        return steps

    def is_constant(self, slot: int) -> bool:
        return slot >= self.inputs and self.steps[slot - self.inputs][0] == "const"


def _run(steps: Sequence[Step], values: list[Number]) -> list[Number]:
    for op, a, b in steps:
        values.append(a if op == "const" else OPERATIONS[op](values[a], values[b]))
    return values


class FormulaBuilder:
    """Gives each expression a slot, sharing what they have in common."""

    def __init__(self, inputs: int) -> None:
        self._inputs = inputs
        self._steps: list[Step] = []
        self._shared: dict[object, int] = {}
        self._slots: dict[Expr, int] = {}

    def slot(self, expr: Expr | int) -> int:
        root = lift(expr)
        pending = [root]
        while pending:
            top = pending[-1]
            parts = () if top.op in ("input", "real") else top.args or [atom for atom, _ in top.terms]
            missing = [part for part in parts if part not in self._slots]
            if missing:
                pending += missing
            elif pending.pop() not in self._slots:
                self._slots[top] = self._emit(top)
        return self._slots[root]

    def _emit(self, expr: Expr) -> int:
        if expr.op == "input":
            return int(expr.args[0])
        if expr.op == "real":
            return self.const(float(expr.args[0]))
        if expr.op != "sum":
            return self.step(expr.op, *(self._slots[arg] for arg in expr.args))
        total = None
        for atom, factor in sorted(expr.terms, key=lambda term: term[1] < 0):
            op, factor = ("add", factor) if total is None or factor > 0 else ("sub", -factor)
            part = self._slots[atom]
            part = part if factor == 1 else self.step("mul", part, self.const(factor))
            total = part if total is None else self.step(op, total, part)
        if total is None:
            return self.const(expr.constant)
        return self.step("add", total, self.const(expr.constant)) if expr.constant else total

    def const(self, value: Number) -> int:
        # 1, 1.0 and True are equal, as are 0.0 and -0.0.
        return self._append(value if type(value) is int else repr(value), ("const", value, 0))

    def step(self, op: str, a: int, b: int) -> int:
        return self._append((op, a, b), (op, a, b))

    def _append(self, key: object, step: Step) -> int:
        if key not in self._shared:
            self._shared[key] = self._inputs + len(self._steps)
            self._steps.append(step)
        return self._shared[key]

    def value(self, expr: Expr, values: list[Number]) -> Number:
        """The value of `expr`. `values` starts as the inputs, and keeps the work for next time."""
        slot = self.slot(expr)
        return _run(self._steps[len(values) - self._inputs :], values)[slot]

    def build(self) -> Formula:
        return Formula(self._inputs, tuple(self._steps))
