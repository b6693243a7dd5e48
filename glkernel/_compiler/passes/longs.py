"""Each int64 operation as one on ints, where ranges prove that exact, and otherwise on 64 bits.

So the `Known` of an int64 holds a value of either type. That is what keeps indices and counters cheap.
"""

from __future__ import annotations

from glkernel import _ir as ir
from glkernel._ir.ops import COMPUTE, fold
from glkernel._ir.target import formula as f

from .facts import Interval, Known
from .host import BEYOND_FLOAT_INTEGERS, Host
from .integers import Emitter

_BASE = 1 << 16
_DIGIT = Interval.of(0, _BASE - 1)
_BIT_OPERATORS = ("bitand", "bitor", "bitxor")


def concerns_longs(statement: ir.Assign) -> bool:
    return ir.INT64 in (statement.target.type, statement.args[-1].type) or statement.op == "as_digit"


def _is_narrow(known: Known) -> bool:
    return known.value.type is not ir.INT64


def _literal(known: Known) -> int | None:
    return int(known.value.value) if isinstance(known.value, ir.Const) else None


def _exact_range(op: str, a: Known, b: Known) -> Interval | None:
    """Bounds on the true result of an operation that may leave its operands' type, if there are any."""
    (low, high), size = a.range, f.maximum(-a.range.low, a.range.high)
    match op:
        case "add":
            return Interval(low + b.range.low, high + b.range.high)
        case "sub":
            return Interval(low - b.range.high, high - b.range.low)
        case "mul":
            return a.range.times(b.range)
        case "neg":
            return Interval(-high, -low)
        case "floordiv" if b.range.low.low >= 0:
            return a.range
        case "abs" | "floordiv":
            return Interval(-size, size)
        case "shl" if 0 <= b.range.high.high < 64:
            return a.range.times(Interval.of(1, 1 << int(b.range.high.high)))
        case "pow" if b.constant is not None and 0 <= b.constant <= 4:
            power = Interval.of(1, 1)
            for _ in range(b.constant):
                power = power.times(a.range)
            return power
    return None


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
        return self._out.emit("to_int64", ir.INT64, (a,))

    def lower(self, op: str, type: ir.Type, args: tuple[Known, ...]) -> Known:
        """Emit `op`, which takes or gives an int64, and gives `type`."""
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
        if b.value.type is ir.INT and all(map(_is_narrow, args)) and self._stays_narrow(op, type, a, b):
            return out.apply(op, *args)
        return self._wide(op, type, args)

    def _stays_narrow(self, op: str, type: ir.Type, a: Known, b: Known) -> bool:
        if op == "from_bits":
            return False
        if type is not ir.INT64 or op in ("select", "min", "max", "mod", "shr", "bitand"):
            return True
        if op in _BIT_OPERATORS:  # Float integers hold 2**24, but not what it makes with another bit.
            return not self._floats or self._assume(
                f.at_most(f.maximum(a.range.high, b.range.high) + 1, self._most)
            )
        exact = _exact_range(op, a, b)
        return exact is not None and self._assume(exact.within(self._least, self._most))

    def _emit(self, op: str, *args: Known, type: ir.Type = ir.INT64) -> Known:
        return self._out.emit(op, type, tuple(map(self.widen, args)))

    def _wide(self, op: str, type: ir.Type, args: tuple[Known, ...]) -> Known:
        out, a, b = self._out, args[0], args[-1]
        count = _literal(b) if b.value.type.kind == "i" else None
        if op == "to_int":
            return self._to_int(a)
        if op == "in_bounds":
            below = self.lower("lt", ir.BOOL, args)
            return out.apply("and", below, self.lower("ge", ir.BOOL, (a, self.lower("neg", ir.INT64, (b,)))))
        if op == "pow" and count == 2:
            return self._emit("mul", a, a)
        if count is not None and count > 0 and count.bit_count() == 1:
            if op == "floordiv":
                return self.lower("shr", type, (a, out.const(count.bit_length() - 1)))
            if op == "mod":
                return self.lower("bitand", type, (a, self.const(count - 1)))
        if op in ("shl", "shr") and count is not None and 0 <= count < 64 and not self._native:
            return self._shifted(a, count if op == "shl" else -count)
        if op in _BIT_OPERATORS and not self._native:
            digits = [out.apply(op, self._digit(a, place), self._digit(b, place)) for place in range(4)]
            return self._from_digits(digits)
        result = self._emit(op, *args, type=type)
        if op == "mod" and _is_narrow(b):
            bounds = Interval(f.minimum(b.range.low + 1, 0), f.maximum(b.range.high - 1, 0))
            return out.emit("to_int", ir.INT, (result,), bounds)
        if op == "bitand" and (
            tops := [k.range.high for k in args if _is_narrow(k) and k.range.low.low >= 0]
        ):
            return out.emit("to_int", ir.INT, (result,), Interval(f.ZERO, tops[0]))
        return result

    def _to_int(self, a: Known) -> Known:
        out = self._out
        if self._floats:
            above = self.lower("ge", ir.BOOL, (a, out.const(self._least)))
            fits = out.apply("and", above, self.lower("le", ir.BOOL, (a, out.const(self._most))))
            out.check_range(fits, f"{{0}} is {BEYOND_FLOAT_INTEGERS}", self.lower("to_float", ir.FLOAT, (a,)))
        if (value := _literal(a)) is not None:
            return out.const(min(max(value, self._least), self._most))
        return out.emit("to_int", ir.INT, (a,))

    def _low_level(self, op: str, args: tuple[Known, ...]) -> Known:
        out, a = self._out, args[0]
        if op == "from_digits":
            return self._from_digits(list(args))
        if op == "as_digit":
            return out.emit("as_int", ir.INT, args, _DIGIT)
        if op.startswith("digit"):
            return self._digit(a, int(op[-1]))
        signed = op == "wrap_int32"
        if _is_narrow(a) and (signed or self._assume(f.at_most(0, a.range.low))):
            return a
        low, high = self._digit(a, 0), self._digit(a, 1)
        sign = out.apply("ge", high, out.const(_BASE // 2)) if signed else out.const(False, ir.BOOL)
        if signed and not self._floats:
            return out.apply("add", out.apply("mul", high, out.const(_BASE)), low)
        return self._from_digits(
            [low, high, *[out.apply("select", sign, out.const(_BASE - 1), out.const(0))] * 2]
        )

    def _digit(self, a: Known, place: int) -> Known:
        out = self._out
        if (value := _literal(a)) is not None:
            return out.const(value >> 16 * place & _BASE - 1)
        if not _is_narrow(a):
            return out.emit(f"digit{place}", ir.INT, (a,), _DIGIT)
        if place < 2:
            return out.apply(
                "mod", out.apply("floordiv", a, out.const(_BASE)) if place else a, out.const(_BASE)
            )
        if self._assume(f.at_most(0, a.range.low)):
            return out.const(0)
        return out.apply("select", out.apply("lt", a, out.const(0)), out.const(_BASE - 1), out.const(0))

    def _from_digits(self, digits: list[Known]) -> Known:
        out, (low, high, *upper) = self._out, digits
        if all(digit.constant is not None for digit in digits):
            value = sum((digit.constant or 0) << 16 * place for place, digit in enumerate(digits))
            return self.const(value - (value >> 63 << 64))
        if all(digit.constant == 0 for digit in upper) and high.range.high.high < self._most // _BASE + (
            not self._floats
        ):
            return out.apply("add", out.apply("mul", high, out.const(_BASE)), low)
        return out.emit("from_digits", ir.INT64, tuple(digits))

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
