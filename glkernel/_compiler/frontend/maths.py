"""The scalar functions of `math`, `operator` and numpy."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from glkernel import _ir as ir
from glkernel._ir.ops import COMPARISONS, OPS

from . import arithmetic, builtins, composed, conversions, library, operators, special
from .arithmetic import apply, require_int, require_number, require_real
from .context import Context
from .promotion import promote_types
from .values import Foreign, Kind, Value, is_complex, is_constant, is_integral, type_of

Handler = Callable[..., Value]

_HANDLERS: dict[int, Handler] = {}
_ABSTRACT_TYPES = (
    np.number,
    np.integer,
    np.signedinteger,
    np.unsignedinteger,
    np.inexact,
    np.floating,
    np.complexfloating,
)
_LARGEST_FOLDED = 1000


def handler_for(obj: object) -> Handler | None:
    if isinstance(obj, type) and issubclass(obj, np.number | np.bool_):
        return _cast(np.dtype(obj).name) if obj not in _ABSTRACT_TYPES else None
    return _HANDLERS.get(id(obj))


@functools.cache
def _cast(dtype: str) -> Handler:
    def handler(t: Context, x: Value = 0) -> Value:
        parse = conversions.to_complex if dtype.startswith("complex") else conversions.to_float
        return conversions.cast(t, parse(t, x) if isinstance(x, str) else x, dtype)

    return handler


def _define(
    names: str,
    arity: int,
    handler: Handler,
    *,
    fold: bool = True,
    require: Handler = require_real,
    floats: bool = True,
) -> None:
    """Compile the functions `names` with `handler`, which takes `arity` numbers.

    It is given no weak numbers alone for one of numpy's, and only weak ones for one of `math`'s. The latter
    takes them as `floats`, unless it needs ints or has a use for them.
    """
    for name in names.split():
        module, _, attribute = name.partition(".")
        function = getattr({"math": math, "np": np, "operator": operator}[module], attribute, None)
        if function is None:  # Not in this version of Python or numpy.
            continue

        def checked(t: Context, *numbers: Value, function: Any = function, name: str = name) -> Value:
            is_maths = name.startswith("math.")
            for number in numbers:
                (require_real if is_maths and require is require_number else require)(t, number, f"{name}()")
            if name.startswith("np."):
                numbers = _for_numpy(t, *numbers)
            folded = _fold(function, numbers) if fold and all(map(is_constant, numbers)) else None
            if folded is not None:
                return folded
            return handler(t, *(_for_maths(t, *numbers) if is_maths and floats else numbers))

        _HANDLERS.setdefault(id(function), _with_arity(checked, arity))


def _for_numpy(t: Context, *numbers: Value) -> tuple[Value, ...]:
    if not t.promotion.keeps_scalars or not all(t.kind(number).weak for number in numbers):
        return numbers
    return tuple(t.promote(number, t.promotion.numpy(t.kind(number))) for number in numbers)


def _for_maths(t: Context, *numbers: Value) -> tuple[Value, ...]:
    if not t.promotion.has_widths:
        return numbers
    kind = t.promotion.python(float, *map(t.kind, numbers))
    return tuple(t.promote(number, kind) for number in numbers)


def _with_arity(handler: Handler, arity: int) -> Handler:
    """The same handler, with a signature that a call can be checked against."""
    forms: list[Handler] = [
        lambda t, x: handler(t, x),
        lambda t, x, y: handler(t, x, y),
        lambda t, x, y, z: handler(t, x, y, z),
    ]
    return forms[arity - 1]


def _fold(function: Callable[..., Any], numbers: tuple[Value, ...]) -> Value:
    """The result in Python, or None where Python raises and the kernel's own rules decide."""
    try:
        with np.errstate(all="ignore"):
            result = function(*[int(number) if isinstance(number, bool) else number for number in numbers])
    except (ArithmeticError, TypeError, ValueError):
        return None
    result = result.item() if isinstance(result, np.generic | np.ndarray) else result
    return result if is_constant(result) else None


def _floating(t: Context, *numbers: Value) -> Kind:
    return t.promotion.floating(*map(t.kind, numbers))


def _promoted(t: Context, *numbers: Value) -> Kind:
    """The kind in which a ufunc such as `np.maximum` computes."""
    kinds = [t.kind(number) for number in numbers]
    return t.promotion.arithmetic("bitand" if all(map(is_integral, numbers)) else "add", *kinds)


def _on_floats(op: str) -> Handler:
    return lambda t, *numbers: apply(t, op, _floating(t, *numbers), *numbers)


def _float_power(t: Context, x: Value, y: Value) -> Value:
    kind = _floating(t, x, y)
    if t.promotion.is_numpys(kind):
        kind = Kind(promote_types(kind.type, ir.FLOAT64))
    return apply(t, "pow", kind, x, y)


def _on_parts(op: str, combine: str) -> Handler:
    """A function that takes a complex number part by part."""

    def handler(t: Context, x: Value) -> Value:
        if not is_complex(x):
            return _on_floats(op)(t, x)
        parts = [_on_floats(op)(t, conversions.part(t, x, which)) for which in ("real", "imag")]
        return t.compute(combine, t.kind(x if combine == "complex" else parts[0]), *parts)

    return handler


def _classifying(op: str) -> Handler:
    """`math.isnan` and its like, which need no float64 to tell."""
    return lambda t, x: conversions.to_bool(t, _on_floats(op)(t, x))


def _from_special(function: Any) -> Handler:
    return lambda t, *numbers: composed.on_floats(t, function, _floating(t, *numbers), numbers)


def _as_ufunc(function: Any) -> Handler:
    return lambda t, *numbers: composed.as_ufunc(t, function, *numbers)


def _on_ints(function: Any) -> Handler:
    """Small constants are folded, so that `x / math.factorial(25)` needs no int to hold it."""

    def handler(t: Context, *numbers: Value) -> Value:
        folds = t.promotion.has_widths and all(is_constant(n) and abs(n) <= _LARGEST_FOLDED for n in numbers)
        folded = _fold(getattr(math, function.__name__), numbers) if folds else None
        return composed.on_ints(t, function, *numbers) if folded is None else folded

    return handler


def _rounding(op: str, *, to_int: bool) -> Handler:
    def handler(t: Context, x: Value) -> Value:
        whole = x if is_integral(x) else apply(t, op, t.kind(x), x)
        return conversions.to_int(t, whole) if to_int else whole

    return handler


def _extreme(op: str) -> Handler:
    def handler(t: Context, x: Value, y: Value) -> Value:
        kind = _promoted(t, x, y)
        if kind.type.kind == "f" or (kind.type is not ir.BOOL and t.promotion.is_numpys(kind)):
            return apply(t, op, kind, x, y)
        return arithmetic.extreme(t, op, x, y)

    return handler


def _operator(symbol: str) -> Handler:
    apply_to = operators.compare if arithmetic.OPERATORS[symbol][0] in COMPARISONS else operators.binary
    return lambda t, x, y: apply_to(t, symbol, x, y)


def _keeping_bools(symbol: str, on_bools: str) -> Handler:
    return lambda t, x, y: arithmetic.binary(
        t, on_bools if type_of(x) is type_of(y) is ir.BOOL else symbol, x, y
    )


def _as_numpys_bool(t: Context, value: Value) -> Value:
    return t.promote(value, t.promotion.element("bool")) if t.promotion.keeps_scalars else value


def _logical(combine: Handler) -> Handler:
    return lambda t, *values: _as_numpys_bool(
        t, combine(t, *[arithmetic.truth(t, value) for value in values])
    )


def _at_least_int8(t: Context, x: Value) -> Value:
    """For the ufuncs that have no loop for bools."""
    return (
        t.promote(x, arithmetic.kind_for(t, "mod", x))
        if type_of(x) is ir.BOOL and t.promotion.has_widths
        else x
    )


def _square(t: Context, x: Value) -> Value:
    x = _at_least_int8(t, x)
    return arithmetic.binary(t, "*", x, x)


def _sign(t: Context, x: Value) -> Value:
    if is_complex(x):
        return composed.direction(t, x)
    kind = arithmetic.kind_for(t, "mod", x)
    if not is_integral(x):
        return apply(t, "sign", kind, x)
    return apply(t, "min", kind, x if kind.type.kind == "u" else apply(t, "max", kind, x, -1), 1)


def _invert(t: Context, x: Value) -> Value:
    return _logical(arithmetic.negate)(t, x) if type_of(x) is ir.BOOL else arithmetic.unary(t, "~", x)


def _reciprocal(t: Context, x: Value) -> Value:
    if is_complex(x):
        return arithmetic.binary(t, "/", 1, x)
    return composed.as_ufunc(t, special.reciprocal, x)


def _fmod(t: Context, x: Value, y: Value) -> Value:
    kind = arithmetic.kind_for(t, "mod", x, y)
    if kind.type.kind == "f":
        return apply(t, "fmod", kind, x, y)
    return composed.as_ufunc(t, library.truncated_remainder, x, y)


def _exact_on_ints(on_ints: Callable[[int, int], float], on_floats: Handler) -> Handler:
    """Python makes float64s of two ints, which loses nothing. float32s would lose their remainder."""

    def handler(t: Context, x: Value, y: Value) -> Value:
        fit = all(not is_constant(number) or ir.INT.holds(number) for number in (x, y))
        if fit and type_of(x) is type_of(y) is ir.INT and t.promotion.python(float).type is ir.FLOAT:
            return conversions.to_float(t, composed.use(t, on_ints, x, y))
        return on_floats(t, *_for_maths(t, x, y))

    return handler


def _ignoring_nan(function: Any, op: str) -> Handler:
    def handler(t: Context, x: Value, y: Value) -> Value:
        if t.promotion.has_widths and is_integral(x) and is_integral(y):
            return _extreme(op)(t, x, y)
        return composed.as_ufunc(t, function, x, y)

    return handler


def _sinc(t: Context, x: Value) -> Value:
    return composed.on_floats(t, special.sinc, arithmetic.kind_for(t, "mul", x, 1.0), [x])


def _bitwise_count(t: Context, x: Value) -> Value:
    count = composed.on_ints(t, library.bit_count, x)
    return conversions.cast(t, count, "uint8") if t.promotion.is_numpys(t.kind(x)) else count


def _nan_to_num(t: Context, x: Value, *args: Value, **kwargs: Value) -> Value:
    require_number(t, x, "np.nan_to_num()")
    (x,) = _for_numpy(t, x)
    kind = t.kind(x)
    with composed.in_width_of(t, kind):
        result = _named(special.nan_to_num)(t, x, *args, **kwargs)
    return t.promote(result, kind) if t.promotion.is_numpys(kind) or is_complex(x) else result


def _call(t: Context, function: object, *args: Value) -> Value:
    return _HANDLERS[id(function)](t, *args)


def _log(t: Context, x: Value, base: Value = None) -> Value:
    if base is None:
        return _natural_log(t, x)
    if is_constant(base) and base in (2, 10):
        return _call(t, math.log2 if base == 2 else math.log10, x)
    return arithmetic.binary(t, "/", _natural_log(t, x), _natural_log(t, base))


def _permutations(t: Context, n: Value, k: Value = None) -> Value:
    for number in (n, n if k is None else k):
        require_int(t, number, "math.perm()")
    return _on_ints(library.perm)(t, n, n if k is None else k)


def _variadic(pairwise: Handler, start: Value) -> Handler:
    def handler(t: Context, *numbers: Value) -> Value:
        numbers = numbers if len(numbers) > 1 else (start, *numbers)
        return functools.reduce(functools.partial(pairwise, t), numbers)

    return handler


def _clip(
    t: Context, a: Value, a_min: Value = None, a_max: Value = None, *, min: Value = None, max: Value = None
) -> Value:
    require_real(t, a, "np.clip()")
    (a,) = _for_numpy(t, a)
    for function, bound in ((np.maximum, a_min), (np.maximum, min), (np.minimum, a_max), (np.minimum, max)):
        if bound is None:
            continue
        require_real(t, bound, "np.clip()")
        if type_of(a).kind in "iu" and type_of(bound).kind in "iu" and t.kind(bound).weak:
            a = arithmetic.extreme(t, function.__name__[:3], a, bound)  # It may be beyond the type's range.
        else:
            a = _call(t, function, a, bound)
    return a


def _round(t: Context, a: Value, decimals: Value = 0) -> Value:
    require_number(t, a, "np.round()")
    (a,) = _for_numpy(t, a)
    if is_complex(a):
        a = t.promote(a, t.kind(a))
        parts = [composed.round_to(t, conversions.part(t, a, which), decimals) for which in ("real", "imag")]
        return t.compute("complex", t.kind(a), *parts)
    if type_of(a) is ir.BOOL and t.promotion.is_numpys(t.kind(a)):
        return t.promote(a, _floating(t, a))
    return composed.round_to(t, t.operand(a) if is_constant(a) and decimals != 0 else a, decimals)


def _where(t: Context, condition: Value, x: Value, y: Value) -> Value:
    for number in (condition, x, y):
        require_number(t, number, "np.where()")
    x, y = _for_numpy(t, x, y)
    kind = _promoted(t, x, y)
    if is_constant(truth := arithmetic.truth(t, condition)):
        return (
            t.promote(x if truth else y, kind)
            if t.promotion.has_widths
            else t.operand(x if truth else y, kind.type)
        )
    chosen = arithmetic.select(t, truth, x, y)
    return t.promote(chosen, kind) if t.promotion.is_numpys(kind) else chosen


def _numpy_part(which: str) -> Handler:
    def handler(t: Context, val: Value) -> Value:
        require_number(t, val, f"np.{which}()")
        return conversions.part(t, val, which)

    return handler


def _angle(t: Context, z: Value, deg: Value = False) -> Value:
    require_number(t, z, "np.angle()")
    parts = [conversions.part(t, z, "imag") if is_complex(z) else 0, conversions.part(t, z, "real")]
    return composed.use(t, special.in_unit, _call(t, np.arctan2, *parts), deg)


def _numpy_isclose(t: Context, *args: Value, **kwargs: Value) -> Value:
    return _as_numpys_bool(t, _named(special.numpy_isclose)(t, *args, **kwargs))


def _named(function: Callable[..., Any]) -> Handler:
    """A function of `library` that takes its arguments just as they are written."""
    return lambda t, *args, **kwargs: t.invoke(Foreign(function), list(args), kwargs)


# The first definition of a function stands.
_any = functools.partial(_define, require=require_number)
_any("np.add", 2, _keeping_bools("+", "|"), fold=False)
_any("np.multiply", 2, _keeping_bools("*", "&"), fold=False)
_any("np.float_power", 2, _float_power)
for _name, _combine in {"isnan": "or", "isinf": "or", "isfinite": "and", "rint": "complex"}.items():
    _any(f"np.{_name}", 1, _on_parts(_name, _combine))
for _name in ("isnan", "isinf", "isfinite"):
    _define(f"math.{_name}", 1, _classifying(_name), floats=False)
for _op in OPS.values():
    if _op.spellings:
        (_any if "z" in _op.types else _define)(_op.spellings, _op.arity, _on_floats(_op.name))
    if _op.operator:
        _any(f"np.{_op.ufunc} operator.{_op.operator.__name__}", 2, _operator(_op.symbol), fold=False)
for _name in ("floor", "ceil", "trunc"):
    _define(f"np.{_name}", 1, _rounding(_name, to_int=False))
    _define(f"math.{_name}", 1, _rounding(_name, to_int=True), floats=False)
_define("np.fix", 1, _rounding("trunc", to_int=False))
_any("np.absolute operator.abs", 1, lambda t, x: builtins.absolute(t, x))
_any("np.negative operator.neg", 1, lambda t, x: arithmetic.unary(t, "-", x))
_any("np.positive operator.pos", 1, lambda t, x: arithmetic.unary(t, "+", x))
_any("np.conjugate", 1, lambda t, x: conversions.conjugate(t, _at_least_int8(t, x)))
_any("np.square", 1, _square)
_any("np.sign", 1, _sign)
_any("np.reciprocal", 1, _reciprocal)
_define("np.invert", 1, _invert, fold=False)
_any("np.logical_not", 1, _logical(arithmetic.negate))
_any("operator.not_", 1, lambda t, x: arithmetic.negate(t, arithmetic.truth(t, x)))
_any("np.logical_and", 2, _logical(arithmetic.both))
_any("np.logical_or", 2, _logical(arithmetic.either))
_any("np.logical_xor", 2, _logical(_operator("!=")))
_define("np.minimum", 2, _extreme("min"), fold=False)
_define("np.maximum", 2, _extreme("max"), fold=False)
_define("np.fmod", 2, _fmod, fold=False)
_define("math.fmod", 2, _exact_on_ints(special.fmod_of_ints, _on_floats("fmod")), floats=False)
_define(
    "math.remainder",
    2,
    _exact_on_ints(special.remainder_of_ints, _from_special(special.remainder)),
    floats=False,
)
_define("np.divmod", 2, lambda t, x, y: builtins.divide_with_remainder(t, x, y), fold=False)
_define("np.nextafter math.nextafter", 2, composed.nextafter, fold=False)
_define("np.ldexp", 2, lambda t, x, n: composed.ldexp(t, _for_numpy(t, x)[0], n))
_define("math.ldexp", 2, lambda t, x, n: composed.ldexp(t, _for_maths(t, x)[0], n), floats=False)
_define("np.sinc", 1, _sinc)
_define("np.bitwise_count", 1, _bitwise_count, fold=False, require=require_int)

for _names, _function in {
    "np.degrees np.rad2deg math.degrees": special.degrees,
    "np.radians np.deg2rad math.radians": special.radians,
    "np.isposinf": special.isposinf,
    "np.isneginf": special.isneginf,
    "np.modf math.modf": special.modf,
    "np.frexp math.frexp": special.frexp,
    "math.gamma": special.gamma,
    "math.lgamma": special.lgamma,
    "np.logaddexp": special.logaddexp,
    "np.logaddexp2": special.logaddexp2,
    "np.heaviside": special.heaviside,
}.items():
    _define(_names, _function.__code__.co_argcount, _from_special(_function))
_define("np.fmin", 2, _ignoring_nan(special.fmin, "min"))
_define("np.fmax", 2, _ignoring_nan(special.fmax, "max"))
for _names, _function in {"np.gcd": library.gcd, "np.lcm": library.lcm}.items():
    _define(_names, 2, _as_ufunc(_function), fold=False, require=require_int)
for _names, _function in {
    "math.isqrt": library.isqrt,
    "math.factorial": library.factorial,
    "math.comb": library.comb,
    "math.gcd": library.gcd,
    "math.lcm": library.lcm,
}.items():
    _define(
        _names,
        _function.__code__.co_argcount,
        _on_ints(_function),
        fold=False,
        floats=False,
        require=require_int,
    )
# These are the cases of one or two arguments, which the handlers below build on.
_define("math.log", 1, _on_floats("log"))
_define("math.hypot", 2, _on_floats("hypot"))
_natural_log = _HANDLERS[id(math.log)]

_HANDLERS.update(
    {
        id(math.log): _log,
        id(math.perm): _permutations,
        id(math.hypot): _variadic(_HANDLERS[id(math.hypot)], 0.0),
        id(math.gcd): _variadic(_HANDLERS[id(math.gcd)], 0),
        id(math.lcm): _variadic(_HANDLERS[id(math.lcm)], 1),
        id(np.angle): _angle,
        id(np.clip): _clip,
        id(np.imag): _numpy_part("imag"),
        id(np.real): _numpy_part("real"),
        id(np.round): _round,
        id(np.around): _round,
        id(np.where): _where,
        id(math.isclose): _named(special.isclose),
        id(np.isclose): _numpy_isclose,
        id(np.nan_to_num): _nan_to_num,
        id(math.fsum): _named(special.fsum),
        id(math.prod): _named(library.prod),
        id(math.dist): _named(special.dist),
        id(functools.reduce): _named(library.reduce),
        **{id(function): handler for function, handler in composed.PRIMITIVES.items()},
    }
)
