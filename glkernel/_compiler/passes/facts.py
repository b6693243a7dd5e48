"""What the range analysis knows about values: bounds on ints, and what each condition implies."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from glkernel import _ir as ir
from glkernel._ir.target import formula as f
from glkernel._ir.target.profile import FLOAT_INTEGER_LIMIT


class Interval(NamedTuple):
    """Inclusive bounds that the host can compute. A bool counts as 0 or 1."""

    low: f.Expr
    high: f.Expr

    @staticmethod
    def of(low: f.Expr | int, high: f.Expr | int) -> Interval:
        return Interval(f.lift(low), f.lift(high))

    @property
    def is_vague(self) -> bool:
        """Whether an end is only that of the integers, as for a value that was loaded."""
        ends = [end.constant for end in self if end.is_constant]
        return (
            any(abs(end) >= FLOAT_INTEGER_LIMIT - 4 for end in ends)
            and (self.high - self.low).high >= 1 << 22
        )

    def narrow(self, other: Interval) -> Interval:
        return (
            self
            if self == other
            else Interval(f.maximum(self.low, other.low), f.minimum(self.high, other.high))
        )

    def widen(self, other: Interval) -> Interval:
        return (
            self
            if self == other
            else Interval(f.minimum(self.low, other.low), f.maximum(self.high, other.high))
        )

    def within(self, low: f.Expr | int, high: f.Expr | int) -> f.Expr:
        return f.at_most(low, self.low) * f.at_most(self.high, high)

    def plus(self, other: Interval) -> Interval:
        return Interval(self.low + other.low, self.high + other.high)

    def times(self, other: Interval) -> Interval:
        if self.low.low >= 0 and other.low.low >= 0:
            return Interval(self.low * other.low, self.high * other.high)
        corners = [Interval(a * b, a * b) for a in self for b in other]
        return corners[0].widen(corners[1]).widen(corners[2].widen(corners[3]))


class Course(NamedTuple):
    """A value is what a variable held at the head of a loop plus `step`, or else it lies in `restart`."""

    step: Interval
    restart: Interval | None


#: By the number of the value at the head. See `invariants`.
Courses = dict[int, Course]
#: Bounds that hold on the current path, by value number.
Facts = dict[int, Interval]

EITHER = Interval.of(0, 1)
_FAR = 1 << 40


def both(a: Facts, b: Facts) -> Facts:
    return {
        **a,
        **{number: a[number].narrow(bounds) if number in a else bounds for number, bounds in b.items()},
    }


def either(a: Facts, b: Facts) -> Facts:
    return {number: bounds.widen(b[number]) for number, bounds in a.items() if number in b}


@dataclass(frozen=True, slots=True)
class Known:
    """An operand with what is known of it. Values with the same `number` are equal.

    An int equals the value numbered `base`, plus `offset`. For a bool, `implies[truth]` holds
    wherever it has that truth.
    """

    value: ir.Value
    number: int
    range: Interval = EITHER
    base: int = -1
    offset: f.Expr = f.ZERO
    implies: tuple[Facts, Facts] = ({}, {})
    courses: Courses = field(default_factory=dict)

    @property
    def constant(self) -> int | None:
        return (
            int(self.value.value) if isinstance(self.value, ir.Const) and self.value.type is ir.INT else None
        )

    @property
    def origin(self) -> int:
        return self.number if self.base < 0 else self.base

    def under(self, facts: Facts) -> Known:
        bounds = self.range
        if self.number in facts:
            bounds = bounds.narrow(facts[self.number])
        if self.base in facts:
            low, high = facts[self.base]
            bounds = bounds.narrow(Interval(low + self.offset, high + self.offset))
        return (
            self if bounds is self.range or isinstance(self.value, ir.Const) else replace(self, range=bounds)
        )

    def given(self, truth: bool) -> Facts:
        return {**self.implies[truth], self.number: Interval.of(int(truth), int(truth))}


#: A condition's bounds, and the facts that hold where it is false and where it is true.
Implications = tuple[Interval, tuple[Facts, Facts]]


def _ordered(a: Known, b: Known, gap: int) -> Facts:
    """What `a + gap <= b` says."""
    found = {a.number: Interval.of(-_FAR, b.range.high - gap), b.number: Interval.of(a.range.low + gap, _FAR)}
    return {k.number: found[k.number] for k in (a, b) if k.constant is None and a.number != b.number}


def _unequal(a: Known, b: Known) -> Facts:
    """`a != b` trims a's range where b is at its end, as in a stencil's test for the border."""
    (low, high), point = a.range, b.range.low
    if point is not b.range.high or a.constant is not None:
        return {}
    if low is point:
        low += 1
    if high is point or not point.is_constant:
        high -= f.equal(high, point)
    return {a.number: Interval(low, high)}


def _negated(condition: Implications) -> Implications:
    (low, high), (if_false, if_true) = condition
    return Interval(1 - high, 1 - low), (if_true, if_false)


def _compare(a: Known, b: Known, gap: int) -> Implications:
    surely, possibly = f.at_most(a.range.high + gap, b.range.low), f.at_most(a.range.low + gap, b.range.high)
    return Interval(surely, possibly), (_ordered(b, a, 1 - gap), _ordered(a, b, gap))


def decide_order(op: str, a: Known, b: Known) -> Implications:
    return _compare(*((a, b) if op[0] == "l" else (b, a)), gap=int(op[1] == "t"))


def decide(op: str, args: tuple[Known, ...]) -> Implications:
    """The bounds of a condition, and what it implies when false and when true."""
    a, b = args[0], args[-1]
    if op == "not":
        return _negated((a.range, (a.given(False), a.given(True))))
    if op == "and":
        bounds = Interval(a.range.low * b.range.low, a.range.high * b.range.high)
        return bounds, (either(a.given(False), b.given(False)), both(a.given(True), b.given(True)))
    if op == "or":
        bounds = Interval(f.maximum(a.range.low, b.range.low), f.maximum(a.range.high, b.range.high))
        return bounds, (both(a.given(False), b.given(False)), either(a.given(True), b.given(True)))
    if a.value.type is ir.INT:
        if op in ("lt", "le", "gt", "ge"):
            return decide_order(op, a, b)
        if op in ("eq", "ne"):
            (below, (_, at_most)), (above, (_, at_least)) = _compare(a, b, 0), _compare(b, a, 0)
            bounds = Interval(below.low * above.low, below.high * above.high)
            equal = bounds, (both(_unequal(a, b), _unequal(b, a)), both(at_most, at_least))
            return equal if op == "eq" else _negated(equal)
        if op == "in_bounds":
            surely = a.range.within(-b.range.low, b.range.low - 1)
            return Interval(surely, f.ONE), ({}, {a.number: Interval(-b.range.high, b.range.high - 1)})
    return EITHER, ({}, {})
