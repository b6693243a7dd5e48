"""The conversions that a kernel asks for: Python's `int`, `float` and `complex`, and numpy's casts."""

from __future__ import annotations

import numpy as np

from glkernel import _ir as ir
from glkernel._ir.types import EXACT_TYPES

from .arithmetic import binary, compare, require_number, require_real, truth
from .context import Context
from .promotion import BYTE, FULL, SINGLE
from .values import Kind, Value, is_complex, is_constant, is_integral, known, type_of


def to_float(t: Context, x: Value = 0.0) -> Value:
    if isinstance(x, str):
        try:
            return float(x)
        except ValueError:
            t.fail(f"{x!r} is not a number", 'write a number, "inf" or "nan".')
    require_real(t, x, "float()")
    x = _as_literal(t, x)
    if is_constant(x) and (abs(x) < 1e308 or (t.promotion.has_widths and type(x) is float)):
        return float(x)
    return t.promote(x, t.promotion.python(float, t.kind(x)))


def to_int(t: Context, x: Value = 0) -> Value:
    require_real(t, x, "int()")
    x = _as_literal(t, x)
    if is_constant(x) and abs(x) < 1e308:
        return int(x)
    kind = t.promotion.python(int, t.kind(x))
    return t.promote(x if is_integral(x) else truncate(t, x, kind.type), kind)


def to_bool(t: Context, x: Value = False) -> Value:
    value = _as_literal(t, truth(t, x))
    return value if is_constant(value) else t.promote(value, t.promotion.python(bool))


def to_complex(t: Context, real: Value = 0, imag: Value = None) -> Value:
    if isinstance(real, str) and imag is None:
        try:
            return complex(real)
        except ValueError:
            t.fail(f"{real!r} is not a number", "write a number, as in 1 + 2j.")
    given = [real] if imag is None else [real, imag]
    for part in given:
        (require_number if imag is None else require_real)(t, part, "complex()")
    if all(is_constant(part) and abs(part) < 1e308 for part in given):
        return complex(*given)
    t.require_complex()
    kind = t.promotion.python(complex, *map(t.kind, given))
    if imag is None:
        return t.promote(real, kind)
    return t.compute("complex", kind, *[t.operand(part, kind.type.part) for part in given])


def _as_literal(t: Context, value: Value) -> Value:
    """A typed constant as Python's number, where that loses no width."""
    return known(value) if t.promotion.has_widths else value


def part(t: Context, number: Value, which: str) -> Value:
    """`number.real` or `number.imag`."""
    if is_constant(number):
        return getattr(number, which)
    kind = t.kind(number)
    if is_complex(number):
        return t.compute(which, Kind(kind.type.part, kind.weak), number)
    if kind.type is ir.BOOL and not t.promotion.is_numpys(kind):
        return to_int(t, number) if which == "real" else 0
    return number if which == "real" else t.promote(0, kind)


def conjugate(t: Context, number: Value) -> Value:
    if is_constant(number):
        return number.conjugate()
    real = part(t, number, "real")
    if not is_complex(number):
        return real
    return t.compute("complex", t.kind(number), real, t.compute("neg", t.kind(real), part(t, number, "imag")))


def truncate(t: Context, value: Value, wanted: ir.Type) -> ir.Value:
    """A float as an int, with a check that it is one of that type."""
    if (special := t.dialect.truncate(t, value, wanted)) is not NotImplemented:
        return t.operand(special, wanted)
    if is_constant(known(value)) and wanted.low < known(value) < wanted.high + 1:
        return t.operand(int(known(value)), wanted)
    real = t.operand(value, ir.FLOAT if type_of(value) is ir.Type.FLOAT16 else t.kind(value).type)
    if t.checks:
        t.check(t.op("not", t.op("isnan", real)), "value", "cannot convert float NaN to an int")
        # The lowest int of 64 bits, or of 32 in a float32, has no float between it and the int below.
        is_sparse = wanted.kind == "i" and wanted.bits >= real.type.bits
        above = t.op("ge" if is_sparse else "gt", real, t.operand(wanted.low - (not is_sparse), real.type))
        fits = t.op("and", above, t.op("lt", real, t.operand(wanted.high + 1, real.type)))
        name = "a 32-bit int" if wanted is ir.INT else wanted.dtype
        t.check(fits, "overflow", f"cannot convert {{0}} to {name}", real)
    return t.op(f"to_{wanted.value}", real)


def cast(t: Context, value: Value, dtype_name: str) -> ir.Value:
    """Convert as numpy's scalar types do. Where the promotion lacks a width, 32 bits stand in for it."""
    dtype = np.dtype(dtype_name)
    (require_number if dtype.kind in "cb" else require_real)(t, value, f"{dtype.name}()")
    if dtype.kind == "f" and dtype.name not in EXACT_TYPES and not t.promotion.keeps_scalars:
        dtype = np.dtype(np.float32)  # No device has a long double, so it names no width.
    if dtype.name not in EXACT_TYPES:
        t.fail(
            f"a kernel has no {dtype.name} numbers", "use a float, an int or a complex type of up to 64 bits."
        )
    if dtype.kind == "c":
        t.require_complex()
    elif SINGLE.is_named(dtype.name):
        t.name_width()
    if dtype.kind == "b":
        return t.promote(truth(t, value), t.promotion.element("bool"))
    if t.promotion.is_named(dtype.name):
        return _exactly(t, value, Kind(EXACT_TYPES[dtype.name]))
    if dtype.kind == "f":
        if dtype.itemsize < 4:
            t.fail(f"this kernel has no {dtype.name} numbers", "use np.float32, np.int32, np.uint8 or bool.")
        return t.promote(value, Kind(ir.FLOAT))
    return _in_32_bits(t, value, EXACT_TYPES[dtype.name])


def _exactly(t: Context, value: Value, kind: Kind) -> ir.Value:
    """One of numpy's ints wraps, and one of Python's must fit."""
    wanted = kind.type
    if wanted.kind not in "iu" or (is_integral(value) and (t.kind(value).weak or t.kind(value) == kind)):
        return t.promote(value, kind)
    if not is_integral(value):
        if wanted.bits >= 32 or (t.promotion is FULL and t.kind(value).weak):
            return t.note(truncate(t, value, wanted), kind)
        if (special := t.dialect.truncate(t, value, wanted)) is not NotImplemented:
            return t.promote(special, kind)
        value = truncate(t, value, ir.Type.INT32)
    return wrap(t, value, kind)


def wrap(t: Context, value: Value, kind: Kind) -> ir.Value:
    """The low bits of an int."""
    operand = t.operand(value, t.kind(value).type)
    return t.compute("copy" if operand.type is kind.type else f"to_{kind.type.value}", kind, operand)


def _in_32_bits(t: Context, value: Value, wanted: ir.Type) -> ir.Value:
    if not is_integral(value):
        value = truncate(t, value, ir.INT)
    elif type_of(value) not in (ir.INT, ir.BOOL) and value.type is not wanted:
        value = t.compute(f"to_{wanted.value}", Kind(wanted), value)
    whole: Value = known(t.operand(value, ir.INT))
    if wanted.bits >= 32:
        if wanted.kind == "u" and t.checks:
            message = f"{{0}} as a {wanted.dtype} does not fit in a 32-bit signed int"
            t.check(compare(t, ">=", whole, 0), "overflow", message, whole)
        return t.promote(whole, Kind(ir.INT))
    mask, half = 2**wanted.bits - 1, -wanted.low
    low = binary(t, "&", whole, mask)
    result = t.operand(binary(t, "-", binary(t, "^", low, half), half) if half else low)
    if wanted is ir.Type.UINT8:
        return t.note(result, BYTE)
    return t.note(result, Kind(ir.INT, origin=wanted if t.promotion.has_widths else None))
