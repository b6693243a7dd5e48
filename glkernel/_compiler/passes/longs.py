"""Each int64 operation as one on ints, where ranges prove that exact, and otherwise on 64 bits.

So the `Known` of an int64 holds a value of either type. That is what keeps indices and counters cheap.
A wide value is compared with a narrow one through the int nearest to it, so that a test can narrow it too.
"""

from __future__ import annotations

import math
from dataclasses import replace

from glkernel import _ir as ir
from glkernel._ir.ops import COMPARISONS, COMPUTE, fold
from glkernel._ir.target import formula as f

from .facts import Interval, Known, decide_order
from .host import BEYOND_FLOAT_INTEGERS, Host
from .integers import Emitter
from .long_ranges import exact_range, wrapped_range

_BASE = 1 << 16
_DIGIT = Interval.of(0, _BASE - 1)
_BIT_OPERATORS = ("bitand", "bitor", "bitxor")
#: About as many as the library's power takes.
_MOST_PRODUCTS = 20


def concerns_longs(statement: ir.Assign) -> bool:
    return ir.INT64 in (statement.target.type, statement.args[-1].type) or statement.op == "as_digit"


def _is_narrow(known: Known) -> bool:
    return known.value.type is not ir.INT64


def _literal(known: Known) -> int | None:
    return int(known.value.value) if isinstance(known.value, ir.Const) else None


def _within(known: Known, bounds: Interval) -> Known:
    return known if _is_narrow(known) else replace(known, range=known.range.narrow(bounds))


class Longs:
    def __init__(self, out: Emitter, host: Host) -> None:
        self._out, self._assume = out, host.assume
        self._native = "int64" in host.target.native
        self._floats = host.target.integers == "float"
        self._least, self._most = host.target.integer_range

    def const(self, value: int) -> Known:
        return self._out.const(value, ir.INT if self._least <= value <= self._most else ir.INT64)

    def widen(self, a: Known) -> Known:
        if a.value.type is not ir.INT:
            return a
        if a.constant is not None:
            return self._out.const(a.constant, ir.INT64)
        return self._out.emit("to_int64", ir.INT64, (a,), a.range)

    def bounded_by(self, a: Known, nearest: Interval | None) -> Known:
        """A wide value, given bounds on the int nearest to it."""
        if nearest is None:
            return a
        low, high = a.range
        if self._assume(f.at_most(self._least + 1, nearest.low)):
            low = f.maximum(low, nearest.low)
        if self._assume(f.at_most(nearest.high, self._most - 1)):
            high = f.minimum(high, nearest.high)
        return replace(a, range=Interval(low, high))

    def _nearest(self, a: Known) -> Known:
        if _is_narrow(a):
            return a
        bounds = Interval(*(f.minimum(f.maximum(end, self._least), self._most) for end in a.range))
        return self._out.emit("to_int", ir.INT, (a,), bounds)

    def _narrowed(self, a: Known) -> Known:
        fits = not _is_narrow(a) and self._assume(a.range.within(self._least, self._most))
        return self._out.emit("to_int", ir.INT, (a,), a.range) if fits else a

    def lower(self, op: str, type: ir.Type, args: tuple[Known, ...]) -> Known:
        """Emit `op`, which takes or gives an int64, and gives `type`."""
        if not op.startswith("digit"):
            args = tuple(map(self._narrowed, args))
        out, a, b = self._out, args[0], args[-1]
        if op == "copy" or (op in ("to_int64", "to_int") and a.value.type is ir.INT):
            return a
        if op not in COMPUTE:
            return self._low_level(op, args)
        if op == "select" and isinstance(a.value, ir.Const):
            return args[1] if a.value.value else b
        if op != "to_int" and all(isinstance(arg.value, ir.Const) for arg in args):
            wide = [self.widen(arg).value for arg in args]
            value = fold(op, [(c.value, c.type) for c in wide if isinstance(c, ir.Const)])
            return self.const(value) if type is ir.INT64 else out.const(value, type)
        if op == "pow" and (power := self._power(a, b)):
            return power
        if b.value.type is ir.INT and all(map(_is_narrow, args)) and self._stays_narrow(op, type, a, b):
            return out.apply(op, *args)
        return self._narrowed(self._wide(op, type, args))

    def _power(self, a: Known, b: Known) -> Known | None:
        if _literal(a) == 2:
            return self.lower("shl", ir.INT64, (self.const(1), b))
        exponent = _literal(b)
        if exponent is None or exponent < 0 or exponent.bit_length() + exponent.bit_count() > _MOST_PRODUCTS:
            return None
        power = a if exponent else self.const(1)
        for bit in f"{exponent:b}"[1:]:
            power = self.lower("mul", ir.INT64, (power, power))
            power = self.lower("mul", ir.INT64, (power, a)) if bit == "1" else power
        return power

    def _stays_narrow(self, op: str, type: ir.Type, a: Known, b: Known) -> bool:
        if op == "from_bits":
            return False
        if type is not ir.INT64 or op in ("select", "min", "max", "mod", "shr", "bitand"):
            return True
        if op in _BIT_OPERATORS:  # Float integers hold 2**24, but not what it makes with another bit.
            return not self._floats or self._assume(
                f.at_most(f.maximum(a.range.high, b.range.high) + 1, self._most)
            )
        exact = exact_range(op, a, b)
        return exact is not None and self._assume(exact.within(self._least, self._most))

    def _emit(self, op: str, *args: Known, type: ir.Type = ir.INT64) -> Known:
        bounds = wrapped_range(op, args[op == "select"], args[-1]) if type is ir.INT64 else None
        return self._out.emit(op, type, tuple(map(self.widen, args)), bounds)

    def _wide(self, op: str, type: ir.Type, args: tuple[Known, ...]) -> Known:
        out, a, b = self._out, args[0], args[-1]
        count = _literal(b) if b.value.type.kind == "i" else None
        if op == "to_int":
            return self._to_int(a)
        if (op in COMPARISONS or op == "in_bounds") and (test := self._compared(op, a, b)):
            return test
        if op == "to_float" and a.range.within(0, (1 << 40) - 1) is f.ONE:
            return self._to_float(a)
        if op == "in_bounds":
            below = self.lower("lt", ir.BOOL, args)
            return out.apply("and", below, self.lower("ge", ir.BOOL, (a, self.lower("neg", ir.INT64, (b,)))))
        if count is not None and count > 0 and count.bit_count() == 1:
            if op == "floordiv":
                return self.lower("shr", type, (a, out.const(count.bit_length() - 1)))
            if op == "mod":
                return self.lower("bitand", type, (a, self.const(count - 1)))
        if op in ("floordiv", "mod") and self._is_short_divisor(b):
            return out.emit(
                f"{op}_int", ir.INT if op == "mod" else type, (self.widen(a), b), wrapped_range(op, a, b)
            )
        if op in ("shl", "shr") and count is not None and 0 <= count < 64 and not self._native:
            return _within(self._shifted(a, count if op == "shl" else -count), wrapped_range(op, a, b))
        if op in _BIT_OPERATORS and not self._native:
            digits = [out.apply(op, self._digit(a, place), self._digit(b, place)) for place in range(4)]
            return _within(self._from_digits(digits), wrapped_range(op, a, b))
        return self._emit(op, *args, type=type)

    def _is_short_divisor(self, b: Known) -> bool:
        return (
            not (self._native or self._floats) and _is_narrow(b) and self._assume(f.at_most(1, b.range.low))
        )

    def _compared(self, op: str, a: Known, b: Known) -> Known | None:
        if op in ("lt", "le", "gt", "ge"):
            surely, possibly = decide_order(op, a, b)[0]
            if surely is f.ONE or possibly is f.ZERO:
                return self._out.const(surely is f.ONE, ir.BOOL)
        for other in (b,) if op == "in_bounds" else (a, b):
            if _is_narrow(other) and self._assume(other.range.within(self._least + 1, self._most - 1)):
                return self._out.apply(op, self._nearest(a), self._nearest(b))
        return None

    def _to_float(self, a: Known) -> Known:
        """Of up to 40 bits. The lowest digit and the rest are exact floats, so only their sum rounds."""
        out, base = self._out, self._out.const(_BASE, ir.FLOAT)
        low, middle, top = (self._digit(a, place) for place in range(3))
        high = out.apply("to_float", out.apply("add", out.apply("mul", top, out.const(_BASE)), middle))
        return out.apply("add", out.apply("mul", high, base), out.apply("to_float", low))

    def _to_int(self, a: Known) -> Known:
        out = self._out
        if self._floats:
            above = self.lower("ge", ir.BOOL, (a, out.const(self._least)))
            fits = out.apply("and", above, self.lower("le", ir.BOOL, (a, out.const(self._most))))
            out.check_range(fits, f"{{0}} is {BEYOND_FLOAT_INTEGERS}", self.lower("to_float", ir.FLOAT, (a,)))
        if (value := _literal(a)) is not None:
            return out.const(min(max(value, self._least), self._most))
        return self._nearest(a)

    def _low_level(self, op: str, args: tuple[Known, ...]) -> Known:
        out, a = self._out, args[0]
        if op == "from_digits":
            return self._from_digits(list(args))
        if op == "as_digit":
            return out.emit("as_int", ir.INT, args, _DIGIT)
        if op.startswith("digit"):
            return self._digit(a, int(op[-1]))
        signed = op == "wrap_int32"
        wrapped = ir.Type.INT32 if signed else ir.Type.UINT32
        if a.range.within(wrapped.low, wrapped.high) is f.ONE or (
            _is_narrow(a) and (signed or self._assume(f.at_most(0, a.range.low)))
        ):
            return a
        low, high = self._digit(a, 0), self._digit(a, 1)
        sign = out.apply("ge", high, out.const(_BASE // 2)) if signed else out.const(False, ir.BOOL)
        if signed and not self._floats:
            return out.apply("add", out.apply("mul", high, out.const(_BASE)), low)
        fill = out.apply("select", sign, out.const(_BASE - 1), out.const(0))
        long = self._from_digits([low, high, fill, fill])
        return _within(long, Interval.of(wrapped.low, wrapped.high))

    def _digit(self, a: Known, place: int) -> Known:
        out = self._out
        if (value := _literal(a)) is not None:
            return out.const(value >> 16 * place & _BASE - 1)
        if not _is_narrow(a):
            most = a.range.high.high if a.range.low.low >= 0 else math.inf
            top = int(min(max(most, 0), (1 << 64) - 1)) >> 16 * place
            return out.emit(f"digit{place}", ir.INT, (a,), Interval.of(0, min(top, _BASE - 1)))
        if place < 2:
            return out.apply(
                "mod", out.apply("floordiv", a, out.const(_BASE)) if place else a, out.const(_BASE)
            )
        if self._assume(f.at_most(0, a.range.low)):
            return out.const(0)
        return out.apply("select", out.apply("lt", a, out.const(0)), out.const(_BASE - 1), out.const(0))

    def _from_digits(self, digits: list[Known]) -> Known:
        out, (low, high, *_) = self._out, digits
        if all(digit.constant is not None for digit in digits):
            value = sum((digit.constant or 0) << 16 * place for place, digit in enumerate(digits))
            return self.const(value - (value >> 63 << 64))
        most = sum(int(min(max(d.range.high.high, 0), _BASE - 1)) << 16 * n for n, d in enumerate(digits))
        if most <= self._most:
            return out.apply("add", out.apply("mul", high, out.const(_BASE)), low)
        return out.emit(
            "from_digits", ir.INT64, tuple(digits), Interval.of(0, most) if most < 1 << 63 else None
        )

    def _shifted(self, a: Known, left: int) -> Known:
        """Digit by digit, so that bit slicing sees through it."""
        out, (places, bits) = self._out, divmod(left, 16)
        digits = [self._digit(a, place) for place in range(4)]
        negative = out.apply("ge", digits[3], out.const(_BASE // 2))
        sign = out.apply("select", negative, out.const(_BASE - 1), out.const(0))

        def source(place: int) -> Known:
            return out.const(0) if place < 0 else digits[place] if place < 4 else sign

        def digit(place: int) -> Known:
            if not bits:
                return source(place)
            cut = out.const(_BASE >> bits)
            kept = out.apply("mul", out.apply("mod", source(place), cut), out.const(1 << bits))
            return out.apply("add", kept, out.apply("floordiv", source(place - 1), cut))

        return self._from_digits([digit(place - places) for place in range(4)])
