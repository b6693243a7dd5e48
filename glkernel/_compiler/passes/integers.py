"""Each int operation in the cheapest form that is exact for its operands' ranges.

Where a result may leave the target's range, float integers get a check. Native ones get a
`_wrapping` operation, which later passes leave alone because ordinary algebra does not hold for it.
"""

from __future__ import annotations

from typing import Protocol

from glkernel import _ir as ir
from glkernel._ir.ops import OPS
from glkernel._ir.target import formula as f
from glkernel._ir.target.profile import FLOAT_INTEGER_LIMIT

from .facts import Interval, Known
from .host import BEYOND_FLOAT_INTEGERS, Host

_SMALL = (1 << 20) - 1
_LARGEST_BOUND, _MOST_TERMS = 1 << 200, 16


class Emitter(Protocol):
    def const(self, value: float, type: ir.Type = ir.INT) -> Known: ...

    def apply(self, op: str, *args: Known) -> Known:
        """Analyse and emit an operation of the frontend's IR."""

    def emit(self, op: str, type: ir.Type, args: tuple[Known, ...], bounds: Interval | None = None) -> Known:
        """Emit an operation as it stands."""

    def check_range(self, ok: Known, message: str, *values: Known) -> None: ...


def _is_power_of_two(n: int | None) -> bool:
    return n is not None and n > 0 and n & (n - 1) == 0


class Integers:
    def __init__(self, out: Emitter, host: Host) -> None:
        self._out = out
        self._assume, self._prefer = host.assume, host.prefer
        self._floats = host.target.integers == "float"
        self._has_bit_operators = host.target.has_bit_operators
        self._least, self._most = host.target.integer_range
        self.anything = Interval.of(self._least, self._most)

    def lower(self, op: str, args: tuple[Known, ...]) -> Known:
        """Emit `op`, whose result is an int."""
        a, b = args[0], args[-1]
        match op:
            case "add":
                return self._bounded(op, a, b, a.range.plus(b.range))
            case "sub":
                return self._bounded(
                    op, a, b, Interval(a.range.low - b.range.high, a.range.high - b.range.low)
                )
            case "mul":
                return self._bounded(op, a, b, a.range.times(b.range))
            case "neg":
                return self._out.apply("sub", self._out.const(0), a)
            case "abs":
                return self._abs(a)
            case "min" | "max":
                return self._extreme(op, a, b)
            case "floordiv" | "mod":
                return self._divide(op, a, b)
            case "pow":
                return self._power(a, b)
            case "shl" | "shr":
                return self._shift(op, a, b)
            case "bitand":
                return self._bit_and(a, b)
            case "bitor" | "bitxor":
                return self._bit_or(op, a, b)
            case "wrap_index" | "clamp_index":
                return self._index(op, a, b)
            case "to_int":
                return self._to_int(a)
        raise AssertionError(f"no int operation {op}")

    def _emit(self, op: str, *args: Known, bounds: Interval | None = None) -> Known:
        return self._out.emit(op, ir.INT, args, bounds)

    def _bounded(self, op: str, a: Known, b: Known, exact: Interval | None) -> Known:
        """Emit an operation whose true result lies in `exact`, and perhaps outside the target's range."""
        if exact is not None and self._assume(exact.within(self._least, self._most)):
            return self._emit(op, a, b, bounds=Interval(*map(self._tamed, exact)))
        if not self._floats:
            return self._emit(f"{op}_wrapping" if f"{op}_wrapping" in OPS else op, a, b)
        test = ("add", (a, self._emit("neg", b))) if op == "sub" else (op, (a, b))
        fits = self._out.emit(f"{test[0]}_fits", ir.BOOL, test[1])
        self._out.check_range(fits, f"{{0}} {OPS[op].symbol} {{1}} is {BEYOND_FLOAT_INTEGERS}", a, b)
        natural = exact is not None and exact.low.low >= 0
        return self._emit(op, a, b, bounds=Interval.of(0, self._most) if natural else None)

    def _tamed(self, bound: f.Expr) -> f.Expr:
        """Keep a bound cheap to work with: repeated squaring makes it huge, and a long sum long."""
        if max(-bound.low, bound.high) <= _LARGEST_BOUND and len(bound.terms) <= _MOST_TERMS:
            return bound
        return f.minimum(f.maximum(bound, self._least), self._most)

    def _natural(self, a: Known) -> bool:
        return self._assume(f.at_most(0, a.range.low))

    def _abs(self, a: Known) -> Known:
        if a.range.low.low >= 0:
            return a
        size = f.maximum(-a.range.low, a.range.high)
        fits = self._assume(f.at_most(size, self._most))
        return self._emit("abs", a, bounds=Interval(f.ZERO, size) if fits else None)

    def _extreme(self, op: str, a: Known, b: Known) -> Known:
        for lesser, greater in ((a, b), (b, a)):
            if f.at_most(lesser.range.high, greater.range.low) is f.ONE:
                return lesser if op == "min" else greater
        choose = f.minimum if op == "min" else f.maximum
        return self._emit(op, a, b, bounds=Interval(*map(choose, a.range, b.range)))

    def _divide(self, op: str, a: Known, b: Known) -> Known:
        if not self._assume(f.at_most(1, b.range.low)):
            return self._emit(op, a, b)
        low, high = a.range
        if op == "mod":
            bounds = Interval(f.ZERO, b.range.high - 1)
            if b.constant is None and self._prefer(a.range.within(-b.range.low, 2 * b.range.low - 1)):
                return self._wrap_once(a, b, bounds)
        else:
            bounds = Interval(
                f.minimum(low // b.range.low, low // b.range.high),
                f.maximum(high // b.range.low, high // b.range.high),
            )
        if not _is_power_of_two(b.constant):  # for which the library has its own form
            if a.range.within(-_SMALL, _SMALL) is f.ONE and b.range.high.high <= _SMALL:
                op += "_small"
            elif self._assume(
                a.range.within(0, FLOAT_INTEGER_LIMIT) * b.range.within(1, FLOAT_INTEGER_LIMIT)
            ):
                op += "_narrow"
            elif b.constant is not None and not self._floats:
                op += "_literal"
        return self._emit(op, a, b, bounds=bounds)

    def _wrap_once(self, a: Known, b: Known, bounds: Interval) -> Known:
        """`a % b` where a is less than a period out of range, as at a periodic boundary."""
        out, result = self._out, a
        if not self._assume(f.at_most(a.range.high + 1, b.range.low)):
            just_b = self._assume(f.at_most(a.range.high, b.range.low))
            lowered = out.const(0) if just_b else self._emit("sub", a, b)
            result = self._emit(
                "select", out.apply("ge", a, b), lowered, a, bounds=bounds if a.range.low.low >= 0 else None
            )
        return result if a.range.low.low >= 0 else self._raise_negative(a, result, b, bounds)

    def _raise_negative(self, a: Known, otherwise: Known, period: Known, bounds: Interval | None) -> Known:
        out = self._out
        raised = self._emit("add", out.const(-1) if a.range.low.low >= -1 else a, period)
        return self._emit("select", out.apply("lt", a, out.const(0)), raised, otherwise, bounds=bounds)

    def _power(self, a: Known, b: Known) -> Known:
        if b.constant is None or not 0 <= b.constant <= 4:
            return self._bounded("pow", a, b, None)
        result = a if b.constant else self._out.const(1)
        for _ in range(b.constant - 1):
            result = self._out.apply("mul", result, a)
        return result

    def _shift(self, op: str, a: Known, b: Known) -> Known:
        if b.constant is not None and 0 <= b.constant < self._most.bit_length():
            return self._out.apply("mul" if op == "shl" else "floordiv", a, self._out.const(1 << b.constant))
        if op == "shr":
            return self._emit(op, a, b, bounds=a.range.widen(Interval.of(0, 0)))
        if not 0 <= b.range.high.high < 31:
            return self._bounded(op, a, b, None)
        # A count that looks negative may be a large uint32, which shifts every bit out.
        factors = Interval.of(int(b.range.low.low >= 0), 1 << int(b.range.high.high))
        return self._bounded(op, a, b, a.range.times(factors))

    def _bit_and(self, a: Known, b: Known) -> Known:
        if a.constant is not None:
            a, b = b, a
        out, mask = self._out, b.constant
        if mask is not None and not self._has_bit_operators:
            step = mask & -mask
            if 0 < mask < self._most and _is_power_of_two(mask // step + 1) and mask // step < self._most:
                field = a if step == 1 else out.apply("floordiv", a, out.const(step))
                return out.apply("mul", out.apply("mod", field, out.const(mask // step + 1)), out.const(step))
            if _is_power_of_two(-mask) and -mask <= self._most:
                return out.apply("mul", out.apply("floordiv", a, out.const(-mask)), out.const(-mask))
        tops = [k.range.high for k in (a, b) if self._natural(k)]
        bounds = Interval(f.ZERO, f.minimum(tops[0], tops[-1])) if tops else None
        return self._emit("bitand", self._with_length(a), self._with_length(b), bounds=bounds)

    def _bit_or(self, op: str, a: Known, b: Known) -> Known:
        top = f.power_of_two(f.maximum(a.range.high, b.range.high) + 1) - 1
        bounds = Interval(f.ZERO, top) if self._natural(a) and self._natural(b) else None
        return self._bounded(op, self._with_length(a), self._with_length(b), bounds)

    def _with_length(self, a: Known) -> Known:
        """Tells bit slicing how many bits a natural number has."""
        if self._has_bit_operators or a.constant is not None or not self._natural(a):
            return a
        # Static bounds choose among the lengths, so that a sweep over sizes keeps one variant.
        most = int(min(max(a.range.high.high, 0), self._most))
        if most >= FLOAT_INTEGER_LIMIT and self._assume(f.at_most(a.range.high, FLOAT_INTEGER_LIMIT - 1)):
            most = FLOAT_INTEGER_LIMIT - 1
        return self._emit("natural", a, self._out.const(most.bit_length()), bounds=a.range)

    def _index(self, op: str, index: Known, extent: Known) -> Known:
        out = self._out
        inside = Interval(f.ZERO, extent.range.high - 1)
        if not self._natural(index):
            index = self._raise_negative(index, index, extent, inside if op == "wrap_index" else None)
        if op == "wrap_index" or self._assume(index.range.within(0, extent.range.low - 1)):
            return index
        last = self._emit("sub", extent, out.const(1), bounds=Interval(extent.range.low - 1, inside.high))
        return out.apply("max", out.apply("min", index, last), out.const(0))

    def _to_int(self, a: Known) -> Known:
        if a.value.type is ir.BOOL:
            return self._emit("to_int", a, bounds=Interval.of(0, 1))
        if self._floats:
            out = self._out
            too_large = out.apply("gt", out.apply("abs", a), out.const(self._most, a.value.type))
            shown = a if a.value.type is ir.FLOAT else out.apply("to_float", a)
            out.check_range(out.apply("not", too_large), f"{{0}} as an int is {BEYOND_FLOAT_INTEGERS}", shown)
        return self._emit("to_int", a)
