"""Calls to the functions of `library`, `special` and `special64`: which form suits the numbers' types."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from glkernel import _ir as ir

from . import arithmetic, conversions, library, special, special64
from .context import Context
from .promotion import FULL, SINGLE
from .values import Foreign, Kind, Value, is_complex, is_constant, is_integral, type_of

Function = Callable[..., Any]

#: It takes the smallest float64 beyond the largest.
_ANY_EXPONENT = 2200
#: The most decimal digits that a power of ten can have in each type, less one.
_DIGITS = {ir.Type.FLOAT16: 4, ir.FLOAT: 38, ir.FLOAT64: 308, ir.INT: 9, ir.INT64: 18, ir.Type.UINT64: 19}


def use(t: Context, function: Function, *args: Value) -> Value:
    """Compile a function that is written in the kernel language."""
    return t.invoke(Foreign(function), list(args), {})


@contextmanager
def in_width_of(t: Context, *kinds: Kind) -> Iterator[bool]:
    """Give Python's numbers 64 bits if one of these has them, and else 32. Yields whether it has."""
    is_wide = any(kind.type.part.bits == 64 for kind in kinds)
    with t.promoting(t.promotion if not t.promotion.has_widths else FULL if is_wide else SINGLE):
        yield is_wide


def on_floats(t: Context, function: Function, kind: Kind, numbers: Sequence[Value], *others: Value) -> Value:
    """A function of `special`, or its namesake in `special64`, on floats of this kind."""
    if not t.promotion.has_widths:
        return use(t, function, *[t.operand(number, ir.FLOAT) for number in numbers], *others)
    working = Kind(ir.FLOAT64 if kind.type is ir.FLOAT64 else ir.FLOAT)
    given = [t.promote(t.operand(number, kind.type), working) for number in numbers]
    checks = t.checks
    with in_width_of(t, kind) as is_wide:
        try:
            t.checks = checks and not is_wide  # They convert to ints only what fits.
            function = getattr(special64, function.__name__, function) if is_wide else function
            result = use(t, function, *given, *others)
        finally:
            t.checks = checks

    def finished(value: Value) -> Value:
        if type_of(value) is ir.BOOL:
            return t.promote(value, t.promotion.boolean(kind))
        if is_integral(value):
            return t.promote(t.index(value), t.promotion.index if kind.weak else t.promotion.element("int32"))
        return t.promote(value, kind)

    return tuple(map(finished, result)) if isinstance(result, tuple) else finished(result)


def as_ufunc(t: Context, function: Function, *numbers: Value) -> Value:
    """A function whose operands and result have the type that `%` would."""
    if not t.promotion.has_widths:
        return use(t, function, *numbers)
    kind = arithmetic.kind_for(t, "mod", *numbers)
    if kind.type.kind == "f":
        if function in (library.gcd, library.lcm):
            t.fail(
                f"np.{function.__name__}() has no type for a uint64 and a signed int",
                "convert one, as in np.uint64(x).",
            )
        return on_floats(t, function, kind, numbers)
    if function is library.lcm and t.promotion.is_numpys(kind):
        function = library.wrapping_lcm
    return t.promote(use(t, function, *[t.promote(number, kind) for number in numbers]), kind)


def on_ints(t: Context, function: Function, *numbers: Value) -> Value:
    """A function of Python's ints, which takes them by value whatever their types."""
    if not t.promotion.has_widths:
        return use(t, function, *numbers)
    numbers = tuple(conversions.to_int(t, number) for number in numbers)
    kind = arithmetic.kind_for(t, "mul", *numbers)
    with in_width_of(t, kind):
        if kind.type is ir.Type.UINT64 and function in library.ON_UINT64:
            function = library.ON_UINT64[function]
        return use(t, function, *numbers)


def round_to(t: Context, number: Value, digits: Value) -> Value:
    arithmetic.require_int(t, digits, "the number of digits")
    if is_constant(number) and is_constant(digits) and abs(digits) < 400:
        return round(number, digits)
    function = library.round_int if is_integral(number) else library.round_float
    if not t.promotion.has_widths:
        return use(t, function, number, digits, _DIGITS[ir.INT if is_integral(number) else ir.FLOAT])
    kind, digits = t.kind(number), conversions.to_int(t, digits)
    if is_integral(number):
        number = conversions.to_int(t, number)
    working = arithmetic.kind_for(t, "mul", number)
    with in_width_of(t, working):
        rounded = use(t, function, t.promote(number, working), digits, _DIGITS[working.type])
    if not is_integral(number):
        return t.promote(rounded, kind)
    return (
        conversions.wrap(t, rounded, kind)
        if t.promotion.is_numpys(kind) and kind.type is not ir.BOOL
        else rounded
    )


def ldexp(t: Context, x: Value, exponent: Value) -> Value:
    if not t.promotion.has_widths:
        return use(t, special.ldexp, x, exponent)
    arithmetic.require_int(t, exponent, "the exponent of ldexp()")
    exponent = arithmetic.extreme(t, "min", conversions.to_int(t, exponent), _ANY_EXPONENT)
    exponent = arithmetic.extreme(t, "max", exponent, 0 if type_of(exponent).kind == "u" else -_ANY_EXPONENT)
    exponent = t.promote(t.index(exponent), t.promotion.index)
    return on_floats(t, special.ldexp, t.promotion.floating(t.kind(x)), [x], exponent)


def nextafter(t: Context, x: Value, y: Value) -> Value:
    kind = t.promotion.floating(t.kind(x), t.kind(y))
    return on_floats(
        t, special.next_float16 if kind.type is ir.Type.FLOAT16 else special.nextafter, kind, [x, y]
    )


def direction(t: Context, z: Value) -> Value:
    kind = t.kind(z)
    with in_width_of(t, kind):
        return t.promote(use(t, special.direction, z), kind)


def _largest(t: Context, x: Value) -> Value:
    return float(np.finfo(t.kind(x).type.dtype).max)


def _in_32_bits(t: Context, *numbers: Value) -> Value:
    is_narrow = t.promotion.python(float, *map(t.kind, numbers)).type is ir.FLOAT
    return is_narrow and not any(map(is_complex, numbers))


#: The functions that the others call, and which are not themselves compiled.
PRIMITIVES: dict[Function, Function] = {
    special.largest: _largest,
    library.in_32_bits: _in_32_bits,
    special64.to_bits: lambda t, x: t.compute("to_bits", Kind(ir.INT64, True), t.operand(x, ir.FLOAT64)),
    special64.from_bits: lambda t, n: t.compute("from_bits", Kind(ir.FLOAT64, True), t.operand(n, ir.INT64)),
}
