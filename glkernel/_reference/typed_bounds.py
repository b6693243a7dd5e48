"""Which rule bounds an operation, by its types: `bounds` extended from float32 to every other float."""

from __future__ import annotations

import math
import operator
import struct
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from glkernel._ir import FLOAT64, Type
from glkernel._ir.ops import COMPUTE, OPS

from .bounds import Bounded, Rule, Singles, Undecided, truncated

_DOUBLE, _BITS = struct.Struct("d"), struct.Struct("q")


class BoundedComplex(NamedTuple):
    """Either part may be unknown."""

    real: Bounded
    imag: Bounded


def _has_bits(x: float, bits: int) -> bool:
    return (math.frexp(x)[0] * 2.0**bits).is_integer()


class Doubles(Singles):
    """The rules for a float64 whose sums are exact if they need no more than `bits`.

    The host computes in the same width, so its own rounding is part of `ulp`, and its overflow is not true.
    """

    def __init__(self, bits: int, ulp: float) -> None:
        super().__init__()
        self.bits, self.ulp = bits, ulp
        self.smallest_normal, self.largest = 2.0**-1022, float(np.finfo(np.float64).max) * (1 - 64 * ulp)
        self.fast_errors = dict.fromkeys(("add", "sub"), lambda _, x, y: ulp * abs(x) + ulp * abs(y))
        for op in ("add", "sub", "mul", "div"):
            self.rules[op] = partial(_unless_overflowing, self.rules[op])

    def rounded(self, true: float, radius: float, ulps: int = 1, exact: bool = True) -> Bounded:
        size = abs(true)
        if not size + radius < self.largest:
            return super().rounded(true, radius)
        if exact and not radius and (size >= self.smallest_normal or not size) and _has_bits(true, self.bits):
            return true, 0.0
        return true, radius + ulps * self.ulp * (size + radius) + self.smallest_normal

    def mul(self, a: Bounded, b: Bounded) -> Bounded:
        return self._inexact(super().mul(a, b), a[0] and b[0])

    def div(self, a: Bounded, b: Bounded) -> Bounded:
        return self._inexact(super().div(a, b), a[0])

    def _inexact(self, result: Bounded, is_nonzero: float) -> Bounded:
        value, radius = result
        return self.rounded(value, 0.0, 8, exact=False) if is_nonzero and not radius else result

    def add(self, a: Bounded, b: Bounded) -> Bounded:
        (x, _), (y, _) = a, b
        is_close = abs(x + y) <= min(abs(x), abs(y))
        is_short = _has_bits(x, self.bits) and _has_bits(y, self.bits)
        return self._inexact(super().add(a, b), not (is_close or is_short))

    def remainder(self, op: str, a: Bounded, b: Bounded) -> Bounded:
        if abs(a[0]) > 2.0**1000 * abs(b[0]):  # The quotient may overflow.
            raise Undecided
        return super().remainder(op, a, b)


def _unless_overflowing(rule: Rule, a: Bounded, b: Bounded) -> Bounded:
    result: Bounded = rule(a, b)
    if not math.isfinite(result[0]) and math.isfinite(a[0]) and math.isfinite(b[0]):
        raise Undecided
    return result


SINGLES, EMULATED, NATIVE = Singles(), Doubles(46, 2.0**-45), Doubles(53, 2.0**-50)


def _in_float16(rule: Rule, *operands: Any) -> Bounded:
    """A float32 rule's result, rounded. That keeps the order of numbers, so the ends remain the ends."""
    x, dx = rule(*operands)
    low, value, high = np.array([x - dx, x, x + dx]).astype(np.float16).tolist()
    if not dx or low == high:
        return value, 0.0
    if not math.isfinite(high - low):
        raise Undecided
    return value, max(high - value, value - low)


def _to_bits(a: Bounded) -> Any:
    x, dx = a
    if dx or not abs(x) > 0:  # Zero and NaN have more than one form.
        raise Undecided
    return _BITS.unpack(_DOUBLE.pack(x))[0]


def _unknown(*_: Any) -> Any:
    raise Undecided


class BoundRules:
    """The rules for one kernel on one device."""

    def __init__(self, native_float64: bool, fastmath: bool) -> None:
        self._doubles, self._fastmath = NATIVE if native_float64 else EMULATED, fastmath

    def _floats(self, type: Type) -> Singles:
        return self._doubles if type.part is FLOAT64 else SINGLES

    def given(self, type: Type) -> Rule:
        """From a float or a complex number that the device is handed."""
        real = self._floats(type).given
        return (lambda z: BoundedComplex(real(z.real), real(z.imag))) if type.kind == "c" else real

    def of(self, op: str, operand: Type, result: Type) -> Rule:
        """For an operation that takes or gives a float or a complex number, but `copy` and `select`."""
        floats = self._floats(operand)
        match op:
            case "real" | "imag":
                return operator.itemgetter(op == "imag")
            case "complex":
                return BoundedComplex
            case "to_bits":
                return _to_bits
            case "from_bits":
                return lambda n: self._doubles.given(_DOUBLE.unpack(_BITS.pack(n))[0])
            case "random":
                return lambda *ints: floats.given(
                    float(COMPUTE[op](*map(np.int32, map(operator.index, ints))))
                )
        if OPS[op].converts_to:
            return self._conversion(operand, result)
        if operand.kind == "c":
            return _unknown
        rule = (floats.fast if self._fastmath else floats.rules)[op]
        return partial(_in_float16, rule) if result is Type.FLOAT16 else rule

    def _conversion(self, source: Type, wanted: Type) -> Rule:
        if wanted.kind in "iu":
            return partial(_to_int, wanted)
        if wanted.kind == "c":
            part = self._conversion(source.part, wanted.part)
            if source.kind == "c":
                return lambda z: BoundedComplex(*map(part, z))
            return lambda x: BoundedComplex(part(x), (0.0, 0.0))
        floats = self._floats(wanted)
        rule: Rule = floats.from_float if source.kind == "f" else floats.from_int
        if source.kind == "f" and source.bits <= wanted.bits:
            rule = tuple
        return partial(_in_float16, rule) if wanted is Type.FLOAT16 else rule


def _to_int(type: Type, a: Bounded) -> int:
    whole = truncated(type.high + 1, a)
    if whole < type.low:
        raise Undecided
    return whole
