"""Real numbers and conditions with Python's operators, so that a formula writes its own statements."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from glkernel import _ir as ir
from glkernel._compiler.passes.builder import Builder
from glkernel._ir.ops import fold, result_type


@dataclass(frozen=True)
class Floats:
    """Where a formula is written, and the type of its numbers. `fast` is the kernel's `fastmath`."""

    out: Builder
    type: ir.Type
    fast: bool

    @property
    def limits(self) -> np.finfo[np.floating]:
        return np.finfo(np.dtype(self.type.dtype))

    def term(self, number: Term | float) -> Term:
        if isinstance(number, Term):
            return number
        if isinstance(number, bool):
            return Term(self, ir.Const(number, ir.BOOL))
        return Term(self, ir.Const(float(self.limits.dtype.type(number)), self.type))


class Term:
    def __init__(self, floats: Floats, value: ir.Value) -> None:
        self.floats, self.value = floats, value

    @property
    def constant(self) -> float | None:
        return self.value.value if isinstance(self.value, ir.Const) else None

    def __add__(self, other: Term | float) -> Term:
        return _sum("add", self, self.floats.term(other))

    def __sub__(self, other: Term | float) -> Term:
        return _sum("sub", self, self.floats.term(other))

    def __rsub__(self, other: float) -> Term:
        return self.floats.term(other) - self

    def __mul__(self, other: Term | float) -> Term:
        return _product(self, self.floats.term(other))

    def __truediv__(self, other: Term | float) -> Term:
        return call("div", self, other)

    def __rtruediv__(self, other: float) -> Term:
        return call("div", other, self)

    def __neg__(self) -> Term:
        return call("neg", self)

    def __abs__(self) -> Term:
        return call("abs", self)

    def __lt__(self, other: Term | float) -> Term:
        return call("lt", self, other)

    def __gt__(self, other: Term | float) -> Term:
        return call("gt", self, other)

    def __ge__(self, other: Term | float) -> Term:
        return call("ge", self, other)

    def __and__(self, other: Term) -> Term:
        return call("and", self, other)

    def __or__(self, other: Term) -> Term:
        return call("or", self, other)

    def __invert__(self) -> Term:
        return call("not", self)

    def __bool__(self) -> bool:
        raise TypeError("a term has no value until the kernel runs")

    def equals(self, other: Term | float) -> Term:
        return call("eq", self, other)

    def signed_as(self, other: Term) -> Term:
        return call("copysign", self, other)

    __radd__, __rmul__ = __add__, __mul__


class Complex(NamedTuple):
    real: Term
    imag: Term


def call(op: str, *args: Term | float) -> Term:
    """Emit an operation, or fold it. At least one operand is a term."""
    floats = next(arg.floats for arg in args if isinstance(arg, Term))
    values = [floats.term(arg).value for arg in args]
    constants = [(value.value, value.type) for value in values if isinstance(value, ir.Const)]
    if len(constants) < len(values):
        return Term(floats, floats.out.op(op, *values))
    return Term(floats, ir.Const(fold(op, constants), result_type(op, *(value.type for value in values))))


def where(condition: Term, chosen: Term | float, other: Term | float) -> Term:
    if condition.constant is not None:
        return condition.floats.term(chosen if condition.constant else other)
    return call("select", condition, chosen, other)


def choose(condition: Term, chosen: tuple[Term | float, Term | float], other: Complex) -> Complex:
    return Complex(where(condition, chosen[0], other.real), where(condition, chosen[1], other.imag))


class Zero(Term):
    """A zero whose sign is known only at run time, unless it is NaN, as a product of zero and infinity is.

    The sign cannot be dropped: it decides the side of a branch cut, as in `sqrt(-1 * z)`. But a sum or a
    product with a zero needs no arithmetic, which for a float64 costs far more than selects do.
    """

    def __init__(self, negative: Term, nan: Term) -> None:
        super().__init__(negative.floats, where(nan, math.nan, where(negative, -0.0, 0.0)).value)
        self.negative, self.nan = negative, nan

    def __neg__(self) -> Term:
        return Zero(~self.negative, self.nan)


def _as_zero(x: Term) -> Zero | None:
    if x.constant == 0:
        return Zero(call("signbit", x), x.floats.term(False))
    return x if isinstance(x, Zero) else None


def _sum(op: str, a: Term, b: Term) -> Term:
    floats = a.floats
    if (floats.fast or floats.type is ir.FLOAT64) and (_as_zero(a) is not None or _as_zero(b) is not None):
        b = -b if op == "sub" else b
        for x, zero in ((a, _as_zero(b)), (b, _as_zero(a))):
            if zero is not None and floats.fast:
                return x
            if zero is not None:
                return where(zero.nan, math.nan, where(x.equals(0), where(zero.negative, x, 0.0), x))
    return call(op, a, b)


def _product(a: Term, b: Term) -> Term:
    floats = a.floats
    for x, factor in ((a, b), (b, a)):
        if factor.constant == 1:
            return x
        if (zero := _as_zero(factor)) is not None and floats.fast:
            return floats.term(0.0)
        if zero is not None and floats.type is ir.FLOAT64:
            return Zero(call("ne", zero.negative, call("signbit", x)), zero.nan | ~call("isfinite", x))
    return call("mul", a, b)
