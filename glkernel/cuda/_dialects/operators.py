"""Where numba's operators and casts differ from the frontend's in more than their types.

Each function gives NotImplemented where they do not.
"""

from __future__ import annotations

import ast

from glkernel import _ir as ir
from glkernel._compiler.frontend import arithmetic, constants, conversions
from glkernel._compiler.frontend.context import Context
from glkernel._compiler.frontend.values import Kind, Value, is_constant, is_integral, known
from glkernel._ir.types import EXACT_TYPES

_LITERAL_PARTS = (ast.Constant, ast.BinOp, ast.UnaryOp, ast.operator, ast.unaryop)
#: A float to a constant power of up to this much is a few products.
_LARGEST_MULTIPLIED = 64


def unary(t: Context, symbol: str, value: Value) -> Value:
    """An int is negated or inverted at its own width, and widened afterwards."""
    own = t.kind(value)
    if symbol == "~" and own.type is ir.BOOL:
        return arithmetic.negate(t, value)
    if symbol == "+" or own.type.kind not in "iu" or own.type in (ir.INT, ir.INT64) or is_constant(value):
        return NotImplemented
    ones = own.type.high if own.type.kind == "u" else -1
    result = arithmetic.apply(t, *(("neg", own, value) if symbol == "-" else ("bitxor", own, value, ones)))
    return t.promote(result, arithmetic.kind_for(t, "neg", value))


def binary(t: Context, symbol: str, left: Value, right: Value) -> Value:
    if is_constant(left) and is_constant(right) and _folds_as_in_python(t, symbol, left, right):
        return NotImplemented
    kind = arithmetic.kind_for(t, arithmetic.OPERATORS[symbol][0], left, right)
    if kind.type.kind not in "iu":
        exponent = known(right)
        is_small = type(exponent) is int and 0 < abs(exponent) <= _LARGEST_MULTIPLIED
        if symbol == "**" and kind.type.kind == "f" and is_small:
            return _multiplied_out(t, t.promote(left, kind), exponent)
        return NotImplemented
    if symbol == "**" and kind.type.kind == "i" and not (is_constant(right) and right >= 0):
        base, power = (conversions.wrap(t, side, kind) for side in (left, right))
        tests = arithmetic.compare(t, "!=", known(base), 0), arithmetic.compare(t, ">=", known(power), 0)
        t.check(arithmetic.either(t, *tests), "zero_division", "0 cannot be raised to a negative power")
        return arithmetic.apply(t, "pow", kind, base, power)
    if not any(_may_wrap(side, kind) for side in (left, right)) and not (
        is_constant(left) and is_constant(right)
    ):
        return NotImplemented
    return arithmetic.binary(t, symbol, *(conversions.wrap(t, side, kind) for side in (left, right)))


def compare(t: Context, symbol: str, left: Value, right: Value) -> Value:
    """A float32 needs no float64 to be compared with a literal that is a float32 too."""
    for number, other in ((left, right), (right, left)):
        if type(other) in (int, float) and not is_constant(number) and number.type is ir.FLOAT:
            if constants.rounded(other, ir.FLOAT).value == other:
                return arithmetic.apply(t, arithmetic.OPERATORS[symbol][0], Kind(ir.FLOAT), left, right)
    return NotImplemented


def truncate(t: Context, value: Value, wanted: ir.Type) -> Value:
    """As a GPU converts: it saturates, at 16 bits or more. A NaN is 0, or the least int64."""
    own, real = t.kind(value), t.operand(value, t.kind(value).type)
    register = EXACT_TYPES[f"{'u' * (wanted.kind == 'u')}int{max(wanted.bits, 16)}"]
    if register is ir.INT64:
        real = t.promote(real, own := Kind(ir.FLOAT) if own.type is ir.Type.FLOAT16 else own)
        real = arithmetic.select(
            t, t.compute("isnan", t.kind(True), real), t.promote(register.low, own), real
        )
    return conversions.wrap(t, t.compute(f"to_{register.value}", Kind(register), real), Kind(wanted))


def _folds_as_in_python(t: Context, symbol: str, left: Value, right: Value) -> bool:
    """Python folds literals before numba sees them. Other constant ints have 64 bits."""
    if not (is_integral(left) and is_integral(right)) or symbol == "/":
        return True
    if all(isinstance(node, _LITERAL_PARTS) for node in ast.walk(t.node)):
        return True
    if symbol in ("**", "<<", ">>") and not 0 <= right < 64:
        return False
    result = arithmetic.OPERATORS[symbol][1](left, right) if right else 0
    return all(map(ir.INT64.holds, (left, right, result)))


def _may_wrap(number: Value, kind: Kind) -> bool:
    if is_constant(number):
        return not kind.type.holds(number)
    return constants.may_overflow(number.type, kind.type)


def _multiplied_out(t: Context, base: Value, exponent: int) -> Value:
    """By squaring, from the lowest bit, so that it rounds as numba's does."""
    kind, result = t.kind(base), None
    for place, bit in enumerate(reversed(f"{abs(exponent):b}")):
        base = arithmetic.apply(t, "mul", kind, base, base) if place else base
        if bit == "1":
            result = base if result is None else arithmetic.apply(t, "mul", kind, result, base)
    return result if exponent > 0 else arithmetic.apply(t, "div", kind, 1, result)
