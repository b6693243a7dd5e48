"""numpy's ints, in the device's own int or in an int64.

Most keep their value in the type that carries them. One that is unsigned and as wide as its carrier keeps
only its bits, so the upper half of its range looks negative.
"""

from __future__ import annotations

from glkernel import _ir as ir
from glkernel._ir.ops import OPS

from .writer import Writer

_SWAPPED = {"gt": "lt", "ge": "le"}


class Sized:
    """Without `native_ints`, an int holds only 25 bits."""

    def __init__(self, out: Writer, native_ints: bool) -> None:
        self._out, self._native_ints = out, native_ints

    def carrier(self, type: ir.Type) -> ir.Type:
        return ir.INT if type is ir.INT or type.bits <= (32 if self._native_ints else 16) else ir.INT64

    def const(self, value: int, type: ir.Type) -> ir.Const:
        carrier = self.carrier(type)
        return ir.Const(value if carrier.holds(value) else value - (1 << carrier.bits), carrier)

    def is_bits(self, type: ir.Type) -> bool:
        return type.kind == "u" and type.bits == self.carrier(type).bits

    def wrap(self, value: ir.Value, type: ir.Type) -> ir.Value:
        """The low bits of an int or an int64, as `type`."""
        out, carrier = self._out, self.carrier(type)
        if type.bits == 64:
            return out.convert(value, carrier)
        if type.bits == 32:
            if value.type is carrier is ir.INT:
                return value
            signed = type.kind == "i" or carrier is ir.INT
            return out.convert(
                out("wrap_int32" if signed else "wrap_uint32", out.convert(value, ir.INT64)), carrier
            )
        low = out("mod", out("digit0", value) if value.type is ir.INT64 else value, 1 << type.bits)
        if type.kind == "u":
            return low
        return out("select", out("gt", low, type.high), out("sub", low, 1 << type.bits), low)

    def apply(self, op: str, type: ir.Type, args: list[ir.Value]) -> ir.Value:
        """`op` on operands of `type`."""
        out = self._out
        if self.is_bits(type) and (unsigned := self._unsigned(op, type, args[0], args[-1])):
            return unsigned
        if not OPS[op].wraps:
            return out(op, *args)
        if not self._native_ints and (op in ("shl", "pow") or (op == "mul" and type.bits > 8)):
            args = [out.convert(arg, ir.INT64) for arg in args]
        return self.wrap(out(op, *args), type)

    def _unsigned(self, op: str, type: ir.Type, a: ir.Value, b: ir.Value) -> ir.Value | None:
        """The operations for which it matters that the top bit is no sign."""
        out = self._out
        match op:
            case "abs":
                return a
            case "lt" | "le":
                return out("ne", out(op, a, b), out("ne", out("lt", a, 0), out("lt", b, 0)))
            case "gt" | "ge":
                return self.apply(_SWAPPED[op], type, [b, a])
            case "min" | "max":
                return out("select", self.apply("lt" if op == "min" else "gt", type, [a, b]), a, b)
            case "shr":
                return self._shift_right(type, a, b)
            case "floordiv" | "mod":
                return self._divide(op, type, a, b)
            case "pow":
                # An odd base repeats with a period that divides 2**(bits - 2), and an even one is gone.
                period = 1 << type.bits - 2
                return out(
                    op, a, out("select", out("lt", b, 0), out("add", out("mod", b, period), period), b)
                )
        return None

    def _shift_right(self, type: ir.Type, a: ir.Value, count: ir.Value) -> ir.Value:
        out, bits = self._out, type.bits
        if isinstance(count, ir.Const):
            if not 0 < count.value < bits:
                return ir.Const(0, a.type) if count.value else a
            return out("bitand", out("shr", a, count), (1 << bits - count.value) - 1)
        halved = self._shift_right(type, a, ir.Const(1, a.type))
        return out("select", out("eq", count, 0), a, out("shr", halved, out("sub", count, 1)))

    def _divide(self, op: str, type: ir.Type, a: ir.Value, b: ir.Value) -> ir.Value:
        """Half of the dividend has no sign. Twice its quotient is at most one too small."""
        out = self._out
        if isinstance(b, ir.Const) and b.value > 0 and b.value.bit_count() == 1:
            count = ir.Const(b.value.bit_length() - 1, b.type)
            return out(op, a, b) if op == "mod" else self._shift_right(type, a, count)
        half, huge = out(op, self._shift_right(type, a, ir.Const(1, a.type)), b), out("lt", b, 0)
        if op == "mod":
            rest = out("select", huge, a, out("add", out("add", half, half), out("mod", a, 2)))
            result = out("select", self.apply("ge", type, [rest, b]), out("sub", rest, b), rest)
            if isinstance(b, ir.Const) and b.value > 0:
                return out("min", out("max", result, 0), b.value - 1)  # for the range analysis
        else:
            quotient = out("select", huge, 0, out("add", half, half))
            short = self.apply("ge", type, [out("sub", a, out("mul", quotient, b)), b])
            result = out("select", short, out("add", quotient, 1), quotient)
        return out("select", out("eq", b, 0), 0, result)

    def widened(self, value: ir.Value, type: ir.Type) -> ir.Value:
        """An int or an int64 with the same value, unless that is a uint64."""
        if type is ir.Type.UINT32 and self.is_bits(type):
            return self._out("wrap_uint32", self._out("to_int64", value))
        return value

    def convert(self, value: ir.Value, source: ir.Type, wanted: ir.Type) -> ir.Value:
        """From an int, a bool, a float or a float64, to any int."""
        out = self._out
        if source.kind == "f":
            return self._from_float(value, wanted)
        if source is ir.BOOL:
            return out.convert(value, self.carrier(wanted))
        if wanted is ir.INT:
            if self.is_bits(source):
                value = out("select", out("lt", value, 0), wanted.high, value)
            return out.convert(value, ir.INT)
        if wanted.bits > source.bits:
            value = self.widened(value, source)
        if wanted.low <= source.low and source.high <= wanted.high:
            return out.convert(value, self.carrier(wanted))
        return self.wrap(value, wanted)

    def _from_float(self, value: ir.Value, wanted: ir.Type) -> ir.Value:
        out = self._out
        if wanted in (ir.INT, ir.INT64):
            return out.convert(value, wanted)
        if wanted is ir.Type.UINT64:
            upper = out("ge", value, 2.0**63)
            whole = out("to_int64", out("select", upper, out("sub", value, 2.0**63), value))
            return out("select", upper, out("add", whole, ir.INT64.low), out("max", whole, 0))
        if wanted.bits <= 16:
            inside = out("min", out("max", value, wanted.low), wanted.high)
            whole = out("to_int", out("select", out("isnan", value), 0.0, inside))
            return out("min", out("max", whole, wanted.low), wanted.high)  # for the range analysis
        return self.wrap(out("min", out("max", out("to_int64", value), wanted.low), wanted.high), wanted)

    def to_float(self, value: ir.Value, source: ir.Type, wanted: ir.Type) -> ir.Value:
        out = self._out
        if source is not ir.Type.UINT64:
            return out.convert(self.widened(value, source), wanted)
        # Half of it, with the bit that is lost kept in the lowest, rounds as the whole does.
        upper = out("lt", value, 0)
        half = out("bitor", self._shift_right(source, value, ir.Const(1, ir.INT64)), out("mod", value, 2))
        real = out.convert(out("select", upper, half, value), wanted)
        return out("select", upper, out("mul", real, 2.0), real)
