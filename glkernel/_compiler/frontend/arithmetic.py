"""Python's operators and conversions on numbers."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from glkernel import _ir as ir
from glkernel._common.intrinsics import thread
from glkernel._ir.ops import OPS

from . import limits
from .context import Context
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
    is_constant,
    is_number,
    known,
    type_of,
)

#: For each of Python's binary operators, the operation and Python's own function.
OPERATORS = {op.symbol: (op.name, op.operator) for op in OPS.values() if op.operator}
_ON_BOOLS = {"&": "and", "|": "or", "^": "ne"}
_NEARBY = 2**12  # What one step may add to a position. `limits.STEPS` of them stay below 2**30.


def is_array(obj: object) -> bool:
    """Whether a captured object is an array, on the host or on a device."""
    return hasattr(type(obj), "__array__") and not isinstance(obj, np.generic)


def refuse_captured_array(t: Context) -> NoReturn:
    t.fail(
        "a kernel cannot read an array from outside itself",
        "pass the array as an argument of the kernel. A short table of constants may be a tuple.",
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
        if len(sample.axes) < len(sample.origin):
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


def require_int(t: Context, value: Value, what: str) -> None:
    require_number(t, value, what)
    if type_of(value) is ir.FLOAT:
        t.fail(f"{what} needs an int, not a float", "divide with // rather than /, or convert it with int().")


def static_int(t: Context, value: Value, what: str) -> int:
    require_int(t, value, what)
    if not is_constant(known(value)):
        t.fail(
            f"{what} must be known when the kernel is compiled",
            "use a literal or a global constant, not an argument or an array's shape.",
        )
    return int(known(value))


def widest(*numbers: Value, least: ir.Type = ir.INT) -> ir.Type:
    types = {least, *map(type_of, numbers)}
    return ir.FLOAT if ir.FLOAT in types else ir.INT if ir.INT in types else ir.BOOL


def apply(t: Context, op: str, *numbers: Value, least: ir.Type = ir.INT) -> ir.Var:
    """Emit `op` on numbers brought to one type."""
    wanted = widest(*numbers, least=least)
    return t.op(op, *[t.operand(number, wanted) for number in numbers])


def binary(t: Context, symbol: str, left: Value, right: Value) -> Value:
    require_number(t, left, f"'{symbol}'")
    require_number(t, right, f"'{symbol}'")
    op, function = OPERATORS[symbol]
    wanted = widest(left, right)
    if wanted is ir.FLOAT and symbol in ("&", "|", "^", "<<", ">>"):
        fixes = {
            "^": "for a power, write **.",
            "&": "to combine comparisons write 'and', or put each in brackets.",
            "|": "to combine comparisons write 'or', or put each in brackets.",
        }
        t.fail(f"'{symbol}' needs ints, not a float", fixes.get(symbol, "convert it with int()."))
    if is_constant(left) and is_constant(right):
        folded = _fold(t, symbol, function, left, right)
        if folded is not None:
            return folded
    if symbol in _ON_BOOLS and type_of(left) is type_of(right) is ir.BOOL:
        return t.op(_ON_BOOLS[symbol], left, right)
    if symbol == "%" and wanted is ir.INT and is_constant(right) and right == 2**31:
        return binary(t, "&", left, right - 1)
    if symbol == "/" or (symbol == "**" and is_constant(right) and right < 0):
        wanted = ir.FLOAT
    first, second = t.operand(left, wanted), t.operand(right, wanted)
    if wanted is ir.INT and t.checks:
        if symbol in ("//", "%"):
            t.check(compare(t, "!=", known(second), 0), "zero_division", "integer division or modulo by zero")
        elif symbol in ("<<", ">>"):
            t.check(compare(t, ">=", known(second), 0), "value", "negative shift count {0}", second)
        elif symbol == "**":
            message = "an int cannot be raised to the negative power {0}; make the base a float"
            t.check(compare(t, ">=", known(second), 0), "value", message, second)
    result = t.op(op, first, second)
    if op in ("add", "sub", "floordiv") and is_constant(known(second)):
        if is_position(t, first) and is_position(t, second):
            note_position(t, result)
    return result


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
            t.fail("this constant does not fit in a 32-bit int", "use a float.")
    try:
        result = function(left, right)
    except (ArithmeticError, ValueError):
        return None
    return result if is_constant(result) else None


def add(t: Context, left: Value, right: Value) -> Value:
    """The sum of two ints that the frontend made up, with no operation where one is zero."""
    if type(left) is int and left == 0:
        return right
    return left if type(right) is int and right == 0 else binary(t, "+", left, right)


def scale(t: Context, value: Value, factor: Value) -> Value:
    return value if type(factor) is int and factor == 1 else binary(t, "*", value, factor)


def unary(t: Context, symbol: str, value: Value) -> Value:
    (require_int if symbol == "~" else require_number)(t, value, f"'{symbol}'")
    if symbol == "~":
        if type_of(value) is ir.BOOL:
            t.fail(
                "'~' on a bool means one thing in Python and another in numpy",
                "write 'not' to negate it, or ~int(...) to flip its bits.",
            )
        return ~value if is_constant(value) else t.op("bitxor", value, -1)
    if is_constant(value):
        return -value if symbol == "-" else +value
    return apply(t, "neg", value) if symbol == "-" else t.operand(value, widest(value))


def compare(t: Context, symbol: str, left: Value, right: Value) -> Value:
    require_number(t, left, f"'{symbol}'")
    require_number(t, right, f"'{symbol}'")
    op, function = OPERATORS[symbol]
    if is_constant(left) and is_constant(right):
        return function(left, right)
    if widest(left, right) is ir.INT and any(type(v) is int and not ir.INT.holds(v) for v in (left, right)):
        # Every int32 is on the same side of a constant that is out of its range.
        return function(*(v if is_constant(v) else 0 for v in (left, right)))
    return apply(t, op, left, right, least=ir.BOOL if op in ("eq", "ne") else ir.INT)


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
    return value if value.type is ir.BOOL else apply(t, "ne", value, 0)


def negate(t: Context, condition: Value) -> Value:
    return not condition if is_constant(condition) else t.op("not", condition)


def both(t: Context, left: Value, right: Value) -> Value:
    if is_constant(left) or is_constant(right):
        constant, other = (left, right) if is_constant(left) else (right, left)
        return other if constant else False
    return t.op("and", left, right)


def either(t: Context, left: Value, right: Value) -> Value:
    if is_constant(left) or is_constant(right):
        constant, other = (left, right) if is_constant(left) else (right, left)
        return True if constant else other
    return t.op("or", left, right)


def select(t: Context, condition: Value, chosen: Value, other: Value) -> Value:
    """One of two numbers that are both worked out already."""
    if is_constant(condition):
        return chosen if condition else other
    kind = max(t.kind(chosen), t.kind(other))
    target = t.variable("", kind)
    operands = condition, t.operand(chosen, kind.type), t.operand(other, kind.type)
    t.emit(ir.Assign(target, "select", operands, t.span))
    return target


def extreme(t: Context, which: str, best: Value, other: Value) -> Value:
    """Python's `min` or `max`, which keep the first unless the second beats it, as NaN never does."""
    if widest(best, other, least=ir.BOOL) is ir.INT and not (is_constant(best) and is_constant(other)):
        result = apply(t, which, best, other)
        if max(t.kind(best), t.kind(other)) is Kind.BYTE:
            t.narrow[result] = Kind.BYTE
        return result
    return select(t, compare(t, "<" if which == "min" else ">", other, best), other, best)


def convert(t: Context, value: Value, wanted: ir.Type) -> ir.Value:
    """`float(value)`, `int(value)` or `bool(value)`."""
    require_number(t, value, f"{wanted.value}()")
    if wanted is ir.BOOL:
        return t.operand(truth(t, value))
    if wanted is ir.FLOAT or type_of(value) is not ir.FLOAT:
        return t.operand(value, wanted)
    if is_constant(known(value)) and abs(known(value)) < 2**31:
        return t.operand(int(known(value)))
    if t.checks:
        t.check(t.op("not", t.op("isnan", value)), "value", "cannot convert float NaN to an int")
        fits = t.op("and", t.op("ge", value, -(2.0**31)), t.op("lt", value, 2.0**31))
        t.check(fits, "overflow", "cannot convert {0} to a 32-bit int", value)
    return t.op("to_int", value)


def cast(t: Context, value: Value, dtype_name: str) -> ir.Value:
    """Convert as numpy's `astype` does, with 32 bits standing in for 64."""
    dtype = np.dtype(dtype_name)
    require_number(t, value, f"{dtype.name}()")
    if dtype.kind == "b":
        return convert(t, value, ir.BOOL)
    if dtype.kind == "f" and dtype.itemsize >= 4:
        return convert(t, value, ir.FLOAT)
    if dtype.kind not in "iu":
        t.fail(f"a kernel has no {dtype.name} numbers", "use np.float32, np.int32, np.uint8 or bool.")
    whole: Value = known(convert(t, value, ir.INT))
    if dtype.itemsize >= 4:
        if dtype.kind == "u" and t.checks:
            message = f"{{0}} as a {dtype.name} does not fit in a 32-bit signed int"
            t.check(compare(t, ">=", whole, 0), "overflow", message, whole)
        return t.op("copy", whole) if whole in t.narrow else t.operand(whole)
    mask = 256**dtype.itemsize - 1
    if dtype.kind == "i":
        half = mask // 2 + 1
        return t.operand(binary(t, "-", binary(t, "^", binary(t, "&", whole, mask), half), half))
    result = t.operand(binary(t, "&", whole, mask))
    if dtype.itemsize == 1:
        t.narrow[result] = Kind.BYTE
    return result
