"""Python's operators on numbers."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from glkernel import _ir as ir
from glkernel._common.intrinsics import thread
from glkernel._ir.ops import OPS

from . import constants, lengths, limits, shortcuts
from .context import Context
from .promotion import UINT64, promote_types
from .values import (
    Choice,
    Closure,
    Foreign,
    Kind,
    ListValue,
    Maybe,
    Method,
    Value,
    View,
    describe,
    is_complex,
    is_constant,
    is_integral,
    is_number,
    known,
    type_of,
)

#: For each of Python's binary operators, the operation and Python's own function.
OPERATORS = {op.symbol: (op.name, op.operator) for op in OPS.values() if op.operator}
_ON_BOOLS = {"&": "and", "|": "or", "^": "ne", "+": "or", "*": "and"}
_BITWISE = ("&", "|", "^", "<<", ">>")
_NEARBY = 2**12  # What one step may add to a position. `limits.STEPS` of them stay below 2**30.


def is_array(obj: object) -> bool:
    """Whether a captured object is an array, on the host or on a device."""
    return hasattr(type(obj), "__array__") and not isinstance(obj, np.generic)


def refuse_captured_array(t: Context) -> NoReturn:
    t.fail(
        "a kernel can read an array from outside itself only if it is a plain numpy array of numbers",
        "pass the array as an argument of the kernel.",
    )


def require_number(t: Context, value: Value, what: str) -> None:
    if is_number(value):
        return
    sample = value.options[0] if isinstance(value, Choice) else value
    if isinstance(sample, Foreign) and is_array(sample.obj):
        refuse_captured_array(t)
    if isinstance(sample, View):
        example = ", ".join(
            ["..."] * (len(sample.axes) > 3) + ["thread.z", "thread.y", "thread.x"][-len(sample.axes) :]
        )
        if what == "a condition" and not t.dialect.writes_arrays:
            fix = "use .any() or .all(), or np.where() to choose element by element."
        elif what.startswith("math.") and not t.dialect.writes_arrays:
            fix = "use numpy's function, which takes arrays, or index the array."
        elif not isinstance(sample.storage, ir.Buffer | ir.LocalList):
            fix = "index it, or reduce it with a method such as .sum()."
        elif len(sample.axes) < len(sample.origin):
            fix = "a thread works on one element at a time: give an index for every axis, or loop over it."
        else:
            fix = f"a thread works on one element at a time: index it, as in {sample.name}[{example}]."
    elif isinstance(sample, tuple | ListValue):
        fix = "work on one item at a time: index it, unpack it or loop over it."
    elif isinstance(sample, Closure | Method) or (isinstance(sample, Foreign) and callable(sample.obj)):
        fix = "call it, with brackets."
    elif isinstance(sample, Foreign) and sample.obj is thread:
        fix = "name an axis, as in thread.x, or use thread.index for all of them."
    elif sample is None:
        fix = "give it a number; if it comes from a helper, make the helper return one."
    else:
        fix = "use a float, an int or a bool."
    t.fail(f"{what} needs a number, not {describe(value)}", fix)


def require_real(t: Context, value: Value, what: str) -> None:
    require_number(t, value, what)
    if is_complex(value):
        t.fail(f"{what} needs a real number, not a complex one", "take its .real or .imag, or its abs().")


def require_int(t: Context, value: Value, what: str) -> None:
    require_number(t, value, what)
    if not is_integral(value):
        require_real(t, value, what)
        t.fail(f"{what} needs an int, not a float", "divide with // rather than /, or convert it with int().")


def static_int(t: Context, value: Value, what: str) -> int:
    require_int(t, value, what)
    if not is_constant(known(value)):
        lengths.specialise(t, value)
        t.fail(
            f"{what} must be known when the kernel is compiled",
            "use a literal or a global constant, not an argument or an array's shape."
            if t.dialect.writes_arrays
            else lengths.USE_A_CONSTANT,
        )
    return int(known(value))


def apply(t: Context, op: str, kind: Kind, *numbers: Value) -> ir.Value:
    """Emit `op` on numbers that are brought to this kind, which the result has too unless it is a bool."""
    result = t.promotion.boolean(kind) if OPS[op].result is ir.BOOL else kind
    value = t.compute(op, result, *[t.operand(number, kind.type) for number in numbers])
    if t.float32s:
        shortcuts.note_result(t, op, result, numbers, value)
    return value


def kind_for(t: Context, op: str, *numbers: Value) -> Kind:
    return t.promotion.arithmetic(op, *map(t.kind, numbers))


def _require_operands(t: Context, symbol: str, left: Value, right: Value) -> None:
    require = require_number if symbol in ("+", "-", "*", "/", "**", "==", "!=") else require_real
    require(t, left, f"'{symbol}'")
    require(t, right, f"'{symbol}'")
    if symbol in _BITWISE and not (is_integral(left) and is_integral(right)):
        fixes = {
            "^": "for a power, write **.",
            "&": "to combine comparisons write 'and', or put each in brackets.",
            "|": "to combine comparisons write 'or', or put each in brackets.",
        }
        t.fail(f"'{symbol}' needs ints, not a float", fixes.get(symbol, "convert it with int()."))


def binary(t: Context, symbol: str, left: Value, right: Value) -> Value:
    _require_operands(t, symbol, left, right)
    if (special := t.dialect.operator(t, symbol, left, right)) is not NotImplemented:
        return special
    op, function = OPERATORS[symbol]
    if is_constant(left) and is_constant(right):
        folded = _fold(t, symbol, function, left, right)
        if folded is not None:
            return folded
    kind = kind_for(t, op, left, right)
    if kind.type is ir.BOOL:
        if symbol not in _ON_BOOLS:
            t.fail(f"numpy has no '{symbol}' on bools", "write '^' or '!=', or convert them with int().")
        return apply(t, _ON_BOOLS[symbol], kind, left, right)
    if symbol == "**" and is_constant(right) and kind.type.kind in "iu" and right < 0:
        kind = kind if t.promotion.is_numpys(kind) else kind_for(t, "div", left, right)
    if kind.type.kind in "iu":
        return _on_ints(t, symbol, kind, left, right)
    if symbol in _BITWISE:
        t.fail(f"'{symbol}' has no type for a uint64 and a signed int", "convert one, as in np.uint64(x).")
    return apply(t, op, kind, left, right)


def _on_ints(t: Context, symbol: str, kind: Kind, left: Value, right: Value) -> Value:
    op = OPERATORS[symbol][0]
    if symbol == "%" and kind.type is ir.INT and is_constant(right) and right == 2**31:
        return binary(t, "&", left, right - 1)
    is_nearby = op in ("add", "sub", "floordiv") and is_constant(known(right))
    is_nearby = is_nearby and is_position(t, left) and is_position(t, right)
    if is_nearby and kind.weak and type_of(left) is ir.INT:
        kind = t.promotion.index
    is_huge = kind.weak and kind.type is UINT64
    if is_huge and symbol == "&":  # The result has no sign, so only the low bits of the other matter.
        left, right = (_low_bits(t, number, kind) for number in (left, right))
    first, second = t.operand(left, kind.type), t.operand(right, kind.type)
    if t.checks:
        if symbol in ("//", "%"):
            t.check(compare(t, "!=", known(second), 0), "zero_division", "integer division or modulo by zero")
        elif symbol in ("<<", ">>") and kind.type.kind == "i":
            t.check(compare(t, ">=", known(second), 0), "value", "negative shift count {0}", second)
        elif symbol == "**" and kind.type.kind == "i":
            message = "an int cannot be raised to the negative power {0}; make the base a float"
            t.check(compare(t, ">=", known(second), 0), "value", message, second)
        elif symbol == "-" and is_huge:
            message = "this difference is negative, but an int beyond int64 makes it a uint64"
            t.check(t.op("ge", first, second), "overflow", message)
    result = t.compute(op, kind, first, second)
    if is_nearby:
        note_position(t, result)
    if is_huge and is_constant(right) and 0 < right <= ir.INT64.high and symbol in ("%", "&", ">>"):
        return t.compute("to_int64", Kind(ir.INT64, weak=True), result)
    return result


def _low_bits(t: Context, number: Value, kind: Kind) -> Value:
    if is_constant(number):
        return number % 2**64 if number < 0 else number
    return number if number.type is kind.type else t.compute("to_uint64", kind, number)


def is_position(t: Context, value: Value) -> bool:
    """Whether this is an index or a length plus small constants, and so cannot be near -2**31."""
    value = known(value)
    if is_constant(value):
        return isinstance(value, int) and abs(value) <= _NEARBY
    return isinstance(value, ir.Extent | ir.ThreadIndex) or value in t.positions


def note_position(t: Context, value: Value) -> None:
    if isinstance(value, ir.Var):
        t.positions.add(value)


def _fold(t: Context, symbol: str, function: Callable[[Any, Any], Any], left: Any, right: Any) -> Value:
    """The result in Python, or None where Python raises and the kernel's own rules decide."""
    if isinstance(left, int) and isinstance(right, int):
        size = left.bit_length()
        bits = {"**": (size - 1) * right, "<<": size and size + right, "*": size + right.bit_length()}
        if bits.get(symbol, 0) > limits.CONSTANT_BITS:
            t.fail("this constant does not fit in an int of any width", "use a float.")
    try:
        result = function(left, right)
    except (ArithmeticError, ValueError):
        return None
    is_new = type(result) is complex and complex not in (type(left), type(right))
    return result if is_constant(result) and not is_new else None


def add(t: Context, left: Value, right: Value) -> Value:
    """The sum of two ints that the frontend made up, with no operation where one is zero."""
    if type(left) is int and left == 0:
        return right
    return left if type(right) is int and right == 0 else binary(t, "+", left, right)


def scale(t: Context, value: Value, factor: Value) -> Value:
    return value if type(factor) is int and factor == 1 else binary(t, "*", value, factor)


def unary(t: Context, symbol: str, value: Value) -> Value:
    (require_int if symbol == "~" else require_number)(t, value, f"'{symbol}'")
    if (special := t.dialect.operator(t, symbol, value)) is not NotImplemented:
        return special
    if symbol == "~" and type_of(value) is ir.BOOL:
        if t.promotion.is_numpys(t.kind(value)):
            return apply(t, "not", t.kind(value), value)
        t.fail(
            "'~' on a bool means one thing in Python and another in numpy",
            "write 'not' to negate it, or ~int(...) to flip its bits.",
        )
    if is_constant(value):
        return ~value if symbol == "~" else -value if symbol == "-" else +value
    kind = kind_for(t, "neg", value)
    if kind.type is ir.BOOL:
        t.fail(f"numpy has no '{symbol}' on a bool", "write 'not' to negate it, or convert it with int().")
    if symbol == "+":
        return value if value.type is kind.type else t.promote(value, kind)
    if kind.weak and kind.type is UINT64:
        kind = Kind(ir.INT64, weak=True)
    if symbol == "~":
        return apply(t, "bitxor", kind, value, kind.type.high if kind.type.kind == "u" else -1)
    return apply(t, "neg", kind, value)


def compare(t: Context, symbol: str, left: Value, right: Value) -> Value:
    _require_operands(t, symbol, left, right)
    if (special := t.dialect.operator(t, symbol, left, right)) is not NotImplemented:
        return special
    op, function = OPERATORS[symbol]
    if is_constant(left) and is_constant(right):
        return function(left, right)
    if not (is_integral(left) and is_integral(right)):
        return apply(t, op, kind_for(t, "add", left, right), left, right)
    # Ints are compared by value, whatever their types.
    result, wanted = t.promotion.boolean(t.kind(left), t.kind(right)), _holding_both(left, right)
    if wanted is ir.BOOL and not (op in ("eq", "ne") and type_of(left) is type_of(right)):
        wanted = ir.INT
    if wanted is ir.FLOAT64:
        signed = left if left.type.kind == "i" else right
        beside_negative = function(*(-1 if side is signed else 0 for side in (left, right)))
        sides = [t.op("to_uint64", side) if side is signed else side for side in (left, right)]
        negative = t.op("lt", signed, ir.Const(0, signed.type))
        return t.note(t.op("select", negative, beside_negative, t.op(op, *sides)), result)
    if any(type(side) is int and not wanted.holds(side) for side in (left, right)):
        # Every number of a type is on the same side of a constant that is out of its range.
        answer = function(*(side if is_constant(side) else 0 for side in (left, right)))
        return answer if result.weak else t.promote(answer, result)
    return t.compute(op, result, t.operand(left, wanted), t.operand(right, wanted))


def _holding_both(left: Value, right: Value) -> ir.Type:
    """Of two ints or bools, those that are not constants. A float64 means that no type does."""
    types = {side.type for side in (left, right) if not is_constant(side)}
    if len(types) == 1:
        return types.pop()  # type: ignore[no-any-return]
    found = promote_types(*types)
    return ir.INT if found is ir.Type.INT32 and found not in types else found


def truth(t: Context, value: Value) -> Value:
    """`bool(value)`: a Python bool where that is known already."""
    if isinstance(value, ListValue):
        return len(value) > 0
    if isinstance(value, Maybe):
        return both(t, value.present, truth(t, value.value))
    value = known(value)
    if is_constant(value) or value is None or isinstance(value, str | tuple | dict):
        return bool(value)
    if isinstance(value, Closure) or (isinstance(value, Foreign) and not is_array(value.obj)):
        return isinstance(value, Closure) or t.captures.watch(functools.partial(bool, value.obj))
    require_number(t, value, "a condition")
    return value if value.type is ir.BOOL else compare(t, "!=", value, 0)


def negate(t: Context, condition: Value) -> Value:
    return not condition if is_constant(condition) else t.op("not", condition)


def both(t: Context, left: Value, right: Value) -> Value:
    if is_constant(left) or is_constant(right):
        constant, other = (left, right) if is_constant(left) else (right, left)
        return other if constant else False
    return t.note(t.op("and", left, right), t.common(left, right))


def either(t: Context, left: Value, right: Value) -> Value:
    if is_constant(left) or is_constant(right):
        constant, other = (left, right) if is_constant(left) else (right, left)
        return True if constant else other
    return t.note(t.op("or", left, right), t.common(left, right))


def select(t: Context, condition: Value, chosen: Value, other: Value) -> Value:
    """One of two numbers that are both worked out already."""
    if is_constant(condition) or (t.promotion.has_widths and isinstance(condition, ir.Const)):
        return chosen if known(condition) else other
    kind = t.common(chosen, other)
    # Only the one that is chosen has to fit.
    if _may_overflow(chosen, kind):
        chosen = t.op("select", condition, chosen, ir.Const(0, chosen.type))
    if _may_overflow(other, kind):
        other = t.op("select", condition, ir.Const(0, other.type), other)
    target = t.variable("", kind)
    operands = condition, t.operand(chosen, kind.type), t.operand(other, kind.type)
    t.define(ir.Assign(target, "select", operands, t.span))
    return target


def _may_overflow(number: Value, kind: Kind) -> bool:
    return not is_constant(number) and constants.may_overflow(number.type, kind.type)


def extreme(t: Context, which: str, best: Value, other: Value) -> Value:
    """Python's `min` or `max`, which keep the first unless the second beats it, as NaN never does."""
    if is_integral(best) and is_integral(other) and not (is_constant(best) and is_constant(other)):
        kind = t.common(best, other)
        is_safe = not (_may_overflow(best, kind) or _may_overflow(other, kind) or kind.mark == "roomy")
        if kind.type.kind in "iu" and is_safe:
            return apply(t, which, kind._replace(mark="") if kind.mark == "small" else kind, best, other)
    return select(t, compare(t, "<" if which == "min" else ">", other, best), other, best)
