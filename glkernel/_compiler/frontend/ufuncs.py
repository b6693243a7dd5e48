"""How the functions in the table of `maths` are compiled, for each type of number."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from glkernel import _ir as ir
from glkernel._ir.ops import COMPARISONS

from . import arithmetic, composed, conversions, library, operators, shortcuts, special
from .arithmetic import apply, require_number
from .context import Context
from .promotion import promote_types
from .values import Foreign, Kind, Value, is_complex, is_constant, is_integral, type_of

Handler = Callable[..., Value]


def for_numpy(t: Context, *numbers: Value) -> tuple[Value, ...]:
    if not t.promotion.keeps_scalars or not all(t.kind(number).weak for number in numbers):
        return numbers
    return tuple(t.promote(number, t.promotion.numpy(t.kind(number))) for number in numbers)


def for_maths(t: Context, *numbers: Value) -> tuple[Value, ...]:
    if not t.promotion.has_widths:
        return numbers
    kind = t.promotion.python(float, *map(t.kind, numbers))
    promoted = tuple(t.promote(number, kind) for number in numbers)
    for narrow, wide in zip(numbers, promoted, strict=True):
        shortcuts.note_widening(t, narrow, wide)
    return promoted


def _floating(t: Context, *numbers: Value) -> Kind:
    return t.promotion.floating(*map(t.kind, numbers))


def _promoted(t: Context, *numbers: Value) -> Kind:
    """The kind in which a ufunc such as `np.maximum` computes."""
    kinds = [t.kind(number) for number in numbers]
    return t.promotion.arithmetic("bitand" if all(map(is_integral, numbers)) else "add", *kinds)


def on_floats(op: str) -> Handler:
    return lambda t, *numbers: apply(t, op, _floating(t, *numbers), *numbers)


def float_power(t: Context, x: Value, y: Value) -> Value:
    kind = _floating(t, x, y)
    if t.promotion.is_numpys(kind):
        kind = Kind(promote_types(kind.type, ir.FLOAT64))
    return apply(t, "pow", kind, x, y)


def on_parts(op: str, combine: str) -> Handler:
    """A function that takes a complex number part by part."""

    def handler(t: Context, x: Value) -> Value:
        if not is_complex(x):
            return on_floats(op)(t, x)
        parts = [on_floats(op)(t, conversions.part(t, x, which)) for which in ("real", "imag")]
        return t.compute(combine, t.kind(x if combine == "complex" else parts[0]), *parts)

    return handler


def classifying(op: str) -> Handler:
    """`math.isnan` and its like, which need no float64 to tell."""
    return lambda t, x: conversions.to_bool(t, on_floats(op)(t, x))


def from_special(function: Any) -> Handler:
    return lambda t, *numbers: composed.on_floats(t, function, _floating(t, *numbers), numbers)


def as_ufunc(function: Any) -> Handler:
    return lambda t, *numbers: composed.as_ufunc(t, function, *numbers)


def rounding(op: str, *, to_int: bool) -> Handler:
    def handler(t: Context, x: Value) -> Value:
        whole = x if is_integral(x) else apply(t, op, t.kind(x), x)
        return conversions.to_int(t, whole) if to_int else whole

    return handler


def extreme(op: str) -> Handler:
    def handler(t: Context, x: Value, y: Value) -> Value:
        kind = _promoted(t, x, y)
        if kind.type.kind == "f" or (kind.type is not ir.BOOL and t.promotion.is_numpys(kind)):
            return apply(t, op, kind, x, y)
        return arithmetic.extreme(t, op, x, y)

    return handler


def infix(symbol: str) -> Handler:
    apply_to = operators.compare if arithmetic.OPERATORS[symbol][0] in COMPARISONS else operators.binary
    return lambda t, x, y: apply_to(t, symbol, x, y)


def keeping_bools(symbol: str, on_bools: str) -> Handler:
    return lambda t, x, y: arithmetic.binary(
        t, on_bools if type_of(x) is type_of(y) is ir.BOOL else symbol, x, y
    )


def _as_numpys_bool(t: Context, value: Value) -> Value:
    return t.promote(value, t.promotion.element("bool")) if t.promotion.keeps_scalars else value


def logical(combine: Handler) -> Handler:
    return lambda t, *values: _as_numpys_bool(
        t, combine(t, *[arithmetic.truth(t, value) for value in values])
    )


def at_least_int8(t: Context, x: Value) -> Value:
    """For the ufuncs that have no loop for bools."""
    return (
        t.promote(x, arithmetic.kind_for(t, "mod", x))
        if type_of(x) is ir.BOOL and t.promotion.has_widths
        else x
    )


def square(t: Context, x: Value) -> Value:
    x = at_least_int8(t, x)
    return arithmetic.binary(t, "*", x, x)


def sign(t: Context, x: Value) -> Value:
    if is_complex(x):
        return composed.direction(t, x)
    kind = arithmetic.kind_for(t, "mod", x)
    if not is_integral(x):
        return apply(t, "sign", kind, x)
    return apply(t, "min", kind, x if kind.type.kind == "u" else apply(t, "max", kind, x, -1), 1)


def invert(t: Context, x: Value) -> Value:
    return logical(arithmetic.negate)(t, x) if type_of(x) is ir.BOOL else arithmetic.unary(t, "~", x)


def reciprocal(t: Context, x: Value) -> Value:
    if is_complex(x):
        return arithmetic.binary(t, "/", 1, x)
    return composed.as_ufunc(t, special.reciprocal, x)


def fmod(t: Context, x: Value, y: Value) -> Value:
    kind = arithmetic.kind_for(t, "mod", x, y)
    if kind.type.kind == "f":
        return apply(t, "fmod", kind, x, y)
    return composed.as_ufunc(t, library.truncated_remainder, x, y)


def exact_on_ints(on_ints: Callable[[int, int], float], on_floats: Handler) -> Handler:
    """Python makes float64s of two ints, which loses nothing. float32s would lose their remainder."""

    def handler(t: Context, x: Value, y: Value) -> Value:
        fit = all(not is_constant(number) or ir.INT.holds(number) for number in (x, y))
        if fit and type_of(x) is type_of(y) is ir.INT and t.promotion.python(float).type is ir.FLOAT:
            return conversions.to_float(t, composed.use(t, on_ints, x, y))
        return on_floats(t, *for_maths(t, x, y))

    return handler


def ignoring_nan(function: Any, op: str) -> Handler:
    def handler(t: Context, x: Value, y: Value) -> Value:
        if t.promotion.has_widths and is_integral(x) and is_integral(y):
            return extreme(op)(t, x, y)
        return composed.as_ufunc(t, function, x, y)

    return handler


def sinc(t: Context, x: Value) -> Value:
    return composed.on_floats(t, special.sinc, arithmetic.kind_for(t, "mul", x, 1.0), [x])


def bitwise_count(t: Context, x: Value) -> Value:
    count = composed.on_ints(t, library.bit_count, x)
    return conversions.cast(t, count, "uint8") if t.promotion.is_numpys(t.kind(x)) else count


def nan_to_num(t: Context, x: Value, *args: Value, **kwargs: Value) -> Value:
    require_number(t, x, "np.nan_to_num()")
    (x,) = for_numpy(t, x)
    kind = t.kind(x)
    with composed.in_width_of(t, kind):
        result = named(special.nan_to_num)(t, x, *args, **kwargs)
    return t.promote(result, kind) if t.promotion.is_numpys(kind) or is_complex(x) else result


def around(t: Context, a: Value, decimals: Value = 0) -> Value:
    require_number(t, a, "np.round()")
    (a,) = for_numpy(t, a)
    if is_complex(a):
        a = t.promote(a, t.kind(a))
        parts = [composed.round_to(t, conversions.part(t, a, which), decimals) for which in ("real", "imag")]
        return t.compute("complex", t.kind(a), *parts)
    if type_of(a) is ir.BOOL and t.promotion.is_numpys(t.kind(a)):
        return t.promote(a, _floating(t, a))
    return composed.round_to(t, t.operand(a) if is_constant(a) and decimals != 0 else a, decimals)


def where(t: Context, condition: Value, x: Value, y: Value) -> Value:
    for number in (condition, x, y):
        require_number(t, number, "np.where()")
    x, y = for_numpy(t, x, y)
    kind = _promoted(t, x, y)
    if is_constant(truth := arithmetic.truth(t, condition)):
        return (
            t.promote(x if truth else y, kind)
            if t.promotion.has_widths
            else t.operand(x if truth else y, kind.type)
        )
    chosen = arithmetic.select(t, truth, x, y)
    return t.promote(chosen, kind) if t.promotion.is_numpys(kind) else chosen


def numpy_part(which: str) -> Handler:
    def handler(t: Context, val: Value) -> Value:
        require_number(t, val, f"np.{which}()")
        return conversions.part(t, val, which)

    return handler


def numpy_isclose(t: Context, *args: Value, **kwargs: Value) -> Value:
    return _as_numpys_bool(t, named(special.numpy_isclose)(t, *args, **kwargs))


def named(function: Callable[..., Any]) -> Handler:
    """A function of `library` that takes its arguments just as they are written."""
    return lambda t, *args, **kwargs: t.invoke(Foreign(function), list(args), kwargs)
