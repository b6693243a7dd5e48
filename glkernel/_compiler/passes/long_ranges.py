"""Bounds on the results of int64 operations."""

from __future__ import annotations

from glkernel import _ir as ir
from glkernel._ir.target import formula as f

from .facts import Interval, Known

ANY_LONG = Interval.of(ir.INT64.low, ir.INT64.high)


def exact_range(op: str, a: Known, b: Known) -> Interval | None:
    """Bounds on the true result, before it wraps, if there are any. `a` and `b` are the last operands."""
    low, high = a.range
    naturals = [k.range.high for k in (a, b) if k.range.low.low >= 0]
    match op:
        case "add":
            return a.range.plus(b.range)
        case "sub":
            return Interval(low - b.range.high, high - b.range.low)
        case "mul":
            return a.range.times(b.range)
        case "neg":
            return Interval(-high, -low)
        case "abs":
            return Interval(f.ZERO, f.maximum(-low, high))
        case "min" | "max":
            return Interval(*map(f.minimum if op == "min" else f.maximum, a.range, b.range))
        case "select":
            return a.range.widen(b.range)
        case "floordiv" if b.range.low.low >= 0:
            return _shrunk(a.range, max(int(b.range.low.low), 1))
        case "floordiv":
            size = f.maximum(-low, high)
            return Interval(-size, size)
        case "mod":
            return Interval(f.minimum(b.range.low + 1, 0), f.maximum(b.range.high - 1, 0))
        case "shl" if 0 <= b.range.high.high < 64:
            least = 1 << int(b.range.low.low) if 0 <= b.range.low.low < 64 else 0
            return a.range.times(Interval.of(least, 1 << int(b.range.high.high)))
        case "shr":
            return _shrunk(a.range, 1 << int(min(max(b.range.low.low, 0), 63)))
        case "bitand" if naturals:
            return Interval(f.ZERO, f.minimum(naturals[0], naturals[-1]))
        case "bitor" | "bitxor" if len(naturals) == 2 and (top := f.maximum(*naturals).high) <= ir.INT64.high:
            return Interval.of(0, (1 << int(top).bit_length()) - 1)
    return None


def _shrunk(bounds: Interval, divisor: int) -> Interval:
    """After division by at least so much."""
    return Interval(*(end // divisor for end in bounds.widen(Interval.of(0, 0))))


def wrapped_range(op: str, a: Known, b: Known) -> Interval:
    exact = exact_range(op, a, b)
    return exact if exact and exact.within(*ANY_LONG) is f.ONE else ANY_LONG
