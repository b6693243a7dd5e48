"""Operators on any values. Those on numbers are in `arithmetic`."""

from __future__ import annotations

import functools
from types import FunctionType

import numpy as np

from glkernel._ir.ops import OPS

from . import arithmetic, assignment, conversions, enums, library, lists, ranges, sequences
from .arithmetic import both, either, negate
from .context import Context
from .joins import identical
from .values import (
    Choice,
    Foreign,
    Generator,
    ListValue,
    Maybe,
    Method,
    RangeValue,
    Value,
    View,
    describe,
    is_constant,
    is_integral,
    is_number,
    is_view,
    known,
)

_SPECIAL_METHODS = {
    "+": "add", "-": "sub", "*": "mul", "/": "truediv", "//": "floordiv", "%": "mod", "**": "pow",
    "&": "and", "|": "or", "^": "xor", "<<": "lshift", ">>": "rshift", "@": "matmul",
    "==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge",
}  # fmt: skip
_UFUNCS = {op.symbol: getattr(np, op.ufunc) for op in OPS.values() if op.operator} | {"@": np.matmul}
_UNARY = {"-": ("neg", np.negative), "+": ("pos", np.positive), "~": ("invert", np.invert)}


def overload(value: Value, name: str) -> Foreign | None:
    """A special method that a named tuple's class defines for itself."""
    method = getattr(type(value), f"__{name}__", None) if isinstance(value, tuple) else None
    return Foreign(method) if isinstance(method, FunctionType) else None


def on_arrays(t: Context, *operands: Value) -> bool:
    """Whether an operator on these is numpy's."""
    return not t.dialect.writes_arrays and any(map(is_view, operands))


def unary(t: Context, symbol: str, value: Value) -> Value:
    name, ufunc = _UNARY[symbol]
    if method := overload(value, name):
        return t.invoke(method, [value], {})
    return (
        t.invoke(Foreign(ufunc), [value], {}) if on_arrays(t, value) else arithmetic.unary(t, symbol, value)
    )


def binary(t: Context, symbol: str, left: Value, right: Value) -> Value:
    if not (is_number(left) and is_number(right)):
        name = _SPECIAL_METHODS[symbol]
        if method := overload(left, name):
            return t.invoke(method, [left, right], {})
        if method := overload(right, "r" + name):
            return t.invoke(method, [right, left], {})
        if on_arrays(t, left, right):
            return t.invoke(Foreign(_UFUNCS[symbol]), [left, right], {})
        if symbol == "+" and any(isinstance(left, k) and isinstance(right, k) for k in (tuple, str)):
            t.spend(len(left) + len(right))
            return left + right
        if symbol == "+" and isinstance(left, ListValue) and isinstance(right, ListValue):
            return lists.make(t, lists.contents(t, left) + lists.contents(t, right))
        if symbol == "*":
            for sequence, times in ((left, right), (right, left)):
                if isinstance(sequence, tuple | ListValue) and is_number(times):
                    return _repeat(t, sequence, times)
    if symbol == "@" and not t.dialect.writes_arrays:
        t.fail(
            f"'@' needs arrays, not {describe(left)} and {describe(right)}",
            "make a list into one with np.array(), or multiply numbers with '*'.",
        )
    if symbol == "@":
        t.fail(
            "'@' works on whole arrays, but a thread works on single numbers",
            "sum the products in a loop, or use glkernel.ops.matmul outside the kernel.",
        )
    return arithmetic.binary(t, symbol, left, right)


def _repeat(t: Context, sequence: Value, times: Value) -> Value:
    if not is_integral(times):
        arithmetic.require_number(t, sequence, "'*' with a float")
    times = arithmetic.static_int(t, times, "the length of a list")
    lists.require_length(t, len(sequence) * times)
    times = max(times, 0) if len(sequence) else 0
    if isinstance(sequence, tuple):
        return tuple(sequence) * times
    return lists.make(t, lists.contents(t, sequence) * times)


def in_place(t: Context, symbol: str, left: Value, right: Value) -> Value:
    """`left op= right`, which changes a list or an array rather than making another."""
    if on_arrays(t, left):
        assignment.update(t, symbol, left, lambda: binary(t, symbol, left, right))
        return left
    if isinstance(left, ListValue) and on_arrays(t, right):  # Python lets the array's operator go first.
        return binary(t, symbol, left, right)
    if isinstance(left, ListValue) and symbol == "+":
        t.invoke(Method(left, "extend"), [right], {})
        return left
    if isinstance(left, ListValue | Choice):
        arithmetic.require_number(t, left, f"'{symbol}='")
    if method := overload(left, "i" + _SPECIAL_METHODS[symbol]):
        return t.invoke(method, [left, right], {})
    return binary(t, symbol, left, right)


def compare(t: Context, symbol: str, left: Value, right: Value) -> Value:
    if symbol in ("in", "not in"):
        found = conversions.to_bool(t, contains(t, right, left))
        return found if symbol == "in" else negate(t, found)
    for side, value in enumerate((left, right)):
        if isinstance(value, Choice) and enums.members(value):
            pairs = [(left, option) if side else (option, right) for option in value.options]
            return sequences.pick(t, [compare(t, symbol, *pair) for pair in pairs], value.index)
    if symbol in ("is", "is not") or (type(left) is Maybe and right is None):
        found = _is(t, left, right)
        return found if symbol in ("is", "==") else negate(t, found)
    if is_number(left) and is_number(right):
        return arithmetic.compare(t, symbol, left, right)
    if method := overload(left, _SPECIAL_METHODS[symbol]):
        return t.invoke(method, [left, right], {})
    if on_arrays(t, left, right):
        return t.invoke(Foreign(_UFUNCS[symbol]), [left, right], {})
    if any(isinstance(left, kind) and isinstance(right, kind) for kind in (tuple, ListValue)):
        rows = [list(side) if isinstance(side, tuple) else lists.contents(t, side) for side in (left, right)]
        return conversions.to_bool(t, _compare_items(t, symbol, *rows))
    if symbol in ("==", "!=") and all(map(_is_comparable, (left, right))):
        plain = [side.obj if isinstance(side, Foreign) else known(side) for side in (left, right)]
        for side, other in ((left, plain[1]), (right, plain[0])):
            if isinstance(side, Foreign) and is_number(other) and not is_constant(other):
                arithmetic.require_number(t, side, f"'{symbol}'")
        return t.captures.watch(lambda: bool(plain[0] == plain[1])) == (symbol == "==")
    return arithmetic.compare(t, symbol, left, right)


def _is_comparable(value: Value) -> bool:
    if isinstance(value, Foreign):
        return not arithmetic.is_array(value.obj)
    return value is None or is_number(value) or isinstance(value, str)


def _compare_items(t: Context, symbol: str, left: list[Value], right: list[Value]) -> Value:
    if symbol in ("==", "!="):
        equal = len(left) == len(right)
        for pair in zip(left, right, strict=True) if equal else ():
            equal = both(t, equal, compare(t, "==", *pair))
        return equal if symbol == "==" else negate(t, equal)
    result = arithmetic.compare(t, symbol, len(left), len(right))
    for pair in reversed(list(zip(left, right, strict=False))):
        result = arithmetic.select(t, compare(t, "==", *pair), result, compare(t, symbol, *pair))
    return result


def _is(t: Context, left: Value, right: Value) -> Value:
    if left is None or right is None:
        other = right if left is None else left
        return negate(t, other.present) if type(other) is Maybe else other is None
    if isinstance(left, Foreign) or isinstance(right, Foreign):
        return identical(left, right)
    if is_number(left) and is_number(right):
        if (found := t.dialect.operator(t, "is", left, right)) is not NotImplemented:
            return found
    if not (is_constant(left) and is_constant(right) and bool in (type(left), type(right))):
        t.fail(f"'is' cannot compare {describe(left)} with {describe(right)}", "write '==' or '!='.")
    return left is right


def contains(t: Context, container: Value, value: Value) -> Value:
    if isinstance(container, str) and isinstance(value, str):
        return value in container
    if isinstance(container, RangeValue):
        arithmetic.require_int(t, value, "'in range()'")
        value = conversions.to_int(t, value) if t.promotion.has_widths else value
        inside = t.invoke(Foreign(library.in_range), [value, container, ranges.offsets_fit(t, container)], {})
        return arithmetic.truth(t, inside)
    if isinstance(container, View | Choice | Generator):
        return t.invoke(Foreign(library.contains), [container, value], {})
    size = sequences.static_length(t, container, "search")
    sequences.consume(t, container)
    matches = [compare(t, "==", value, sequences.item(t, container, index)) for index in range(size)]
    return functools.reduce(functools.partial(either, t), matches, False)
