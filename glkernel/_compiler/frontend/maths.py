"""The table of the scalar functions of `math`, `cmath`, `operator` and numpy."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from glkernel._ir.ops import OPS

from . import arithmetic, builtins, complex_maths, composed, conversions, library, special, ufuncs
from .arithmetic import require_int, require_number, require_real
from .context import Context
from .values import Value, is_complex, is_constant, is_number, type_of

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
                numbers = ufuncs.for_numpy(t, *numbers)
            folded = _fold(function, numbers) if fold and all(map(is_constant, numbers)) else None
            if folded is not None:
                return folded
            return handler(t, *(ufuncs.for_maths(t, *numbers) if is_maths and floats else numbers))

        _HANDLERS.setdefault(id(function), _with_arity(checked, arity))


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


def _on_ints(function: Any) -> Handler:
    """Small constants are folded, so that `x / math.factorial(25)` needs no int to hold it."""

    def handler(t: Context, *numbers: Value) -> Value:
        folds = t.promotion.has_widths and all(is_constant(n) and abs(n) <= _LARGEST_FOLDED for n in numbers)
        folded = _fold(getattr(math, function.__name__), numbers) if folds else None
        return composed.on_ints(t, function, *numbers) if folded is None else folded

    return handler


def _call(t: Context, function: object, *args: Value) -> Value:
    return _HANDLERS[id(function)](t, *args)


def _log(t: Context, x: Value, base: Value = None) -> Value:
    if base is None:
        return _natural_log(t, x)
    if is_constant(base) and base in (2, 10):
        return _call(t, math.log2 if base == 2 else math.log10, x)
    if is_number(x) and is_number(base) and not any(is_constant(n) or is_complex(n) for n in (x, base)):
        x, base = ufuncs.for_maths(t, x, base)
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
    (a,) = ufuncs.for_numpy(t, a)
    for function, bound in ((np.maximum, a_min), (np.maximum, min), (np.minimum, a_max), (np.minimum, max)):
        if bound is None:
            continue
        require_real(t, bound, "np.clip()")
        if type_of(a).kind in "iu" and type_of(bound).kind in "iu" and t.kind(bound).weak:
            a = arithmetic.extreme(t, function.__name__[:3], a, bound)  # It may be beyond the type's range.
        else:
            a = _call(t, function, a, bound)
    return a


def _angle(t: Context, z: Value, deg: Value = False) -> Value:
    require_number(t, z, "np.angle()")
    parts = [conversions.part(t, z, "imag") if is_complex(z) else 0, conversions.part(t, z, "real")]
    return composed.use(t, special.in_unit, _call(t, np.arctan2, *parts), deg)


def _compare_imaginary(t: Context, symbol: str, x: Value) -> Value:
    require_number(t, x, "np.isreal()" if symbol == "==" else "np.iscomplex()")
    (x,) = ufuncs.for_numpy(t, x)
    return arithmetic.compare(t, symbol, conversions.part(t, x, "imag"), 0)


# The first definition of a function stands.
_any = functools.partial(_define, require=require_number)
_any("np.add", 2, ufuncs.keeping_bools("+", "|"), fold=False)
_any("np.multiply", 2, ufuncs.keeping_bools("*", "&"), fold=False)
_any("np.float_power", 2, ufuncs.float_power)
for _name, _combine in {"isnan": "or", "isinf": "or", "isfinite": "and", "rint": "complex"}.items():
    _any(f"np.{_name}", 1, ufuncs.on_parts(_name, _combine))
for _name in ("isnan", "isinf", "isfinite"):
    _define(f"math.{_name}", 1, ufuncs.classifying(_name), floats=False)
for _op in OPS.values():
    if _op.spellings:
        (_any if "z" in _op.types else _define)(_op.spellings, _op.arity, ufuncs.on_floats(_op.name))
    if _op.operator:
        _any(f"np.{_op.ufunc} operator.{_op.operator.__name__}", 2, ufuncs.infix(_op.symbol), fold=False)
for _name in ("floor", "ceil", "trunc"):
    _define(f"np.{_name}", 1, ufuncs.rounding(_name, to_int=False))
    _define(f"math.{_name}", 1, ufuncs.rounding(_name, to_int=True), floats=False)
_define("np.fix", 1, ufuncs.rounding("trunc", to_int=False))
_any("np.absolute operator.abs", 1, lambda t, x: builtins.absolute(t, x))
_any("np.negative operator.neg", 1, lambda t, x: arithmetic.unary(t, "-", x))
_any("np.positive operator.pos", 1, lambda t, x: arithmetic.unary(t, "+", x))
_any("np.conjugate", 1, lambda t, x: conversions.conjugate(t, ufuncs.at_least_int8(t, x)))
_any("np.square", 1, ufuncs.square)
_any("np.sign", 1, ufuncs.sign)
_any("np.reciprocal", 1, ufuncs.reciprocal)
_define("np.invert", 1, ufuncs.invert, fold=False)
_any("np.logical_not", 1, ufuncs.logical(arithmetic.negate))
_any("operator.not_", 1, lambda t, x: arithmetic.negate(t, arithmetic.truth(t, x)))
_any("np.logical_and", 2, ufuncs.logical(arithmetic.both))
_any("np.logical_or", 2, ufuncs.logical(arithmetic.either))
_any("np.logical_xor", 2, ufuncs.logical(ufuncs.infix("!=")))
_define("np.minimum", 2, ufuncs.extreme("min"), fold=False)
_define("np.maximum", 2, ufuncs.extreme("max"), fold=False)
_define("np.fmod", 2, ufuncs.fmod, fold=False)
_define("math.fmod", 2, ufuncs.exact_on_ints(special.fmod_of_ints, ufuncs.on_floats("fmod")), floats=False)
_define(
    "math.remainder",
    2,
    ufuncs.exact_on_ints(special.remainder_of_ints, ufuncs.from_special(special.remainder)),
    floats=False,
)
_define("np.divmod", 2, lambda t, x, y: builtins.divide_with_remainder(t, x, y), fold=False)
_define("np.nextafter math.nextafter", 2, composed.nextafter, fold=False)
_define("np.ldexp", 2, lambda t, x, n: composed.ldexp(t, ufuncs.for_numpy(t, x)[0], n))
_define("math.ldexp", 2, lambda t, x, n: composed.ldexp(t, ufuncs.for_maths(t, x)[0], n), floats=False)
_define("np.sinc", 1, ufuncs.sinc)
_define("np.bitwise_count", 1, ufuncs.bitwise_count, fold=False, require=require_int)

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
    _define(_names, _function.__code__.co_argcount, ufuncs.from_special(_function))
_define("np.fmin", 2, ufuncs.ignoring_nan(special.fmin, "min"))
_define("np.fmax", 2, ufuncs.ignoring_nan(special.fmax, "max"))
for _names, _function in {"np.gcd": library.gcd, "np.lcm": library.lcm}.items():
    _define(_names, 2, ufuncs.as_ufunc(_function), fold=False, require=require_int)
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
_define("math.log", 1, ufuncs.on_floats("log"))
_define("math.hypot", 2, ufuncs.on_floats("hypot"))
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
        id(np.imag): ufuncs.numpy_part("imag"),
        id(np.iscomplex): lambda t, x: _compare_imaginary(t, "!=", x),
        id(np.isreal): lambda t, x: _compare_imaginary(t, "==", x),
        id(np.real): ufuncs.numpy_part("real"),
        id(np.round): ufuncs.around,
        id(np.around): ufuncs.around,
        id(np.where): ufuncs.where,
        id(math.isclose): ufuncs.named(special.isclose),
        id(np.isclose): ufuncs.numpy_isclose,
        id(np.nan_to_num): ufuncs.nan_to_num,
        id(math.fsum): ufuncs.named(special.fsum),
        id(math.prod): ufuncs.named(library.prod),
        id(math.dist): ufuncs.named(special.dist),
        id(functools.reduce): ufuncs.named(library.reduce),
        **{id(function): handler for function, handler in complex_maths.HANDLERS.items()},
        **{id(function): handler for function, handler in composed.PRIMITIVES.items()},
    }
)
