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

from . import arithmetic, builtins, library, operators, special
from .arithmetic import apply, require_int, require_number
from .context import Context
from .values import Foreign, Value, is_constant, type_of

Handler = Callable[..., Value]

_HANDLERS: dict[int, Handler] = {}
_ABSTRACT_TYPES = (np.number, np.integer, np.signedinteger, np.unsignedinteger, np.inexact, np.floating)


def handler_for(obj: object) -> Handler | None:
    if isinstance(obj, type) and issubclass(obj, np.number | np.bool_):
        return _cast(np.dtype(obj).name) if obj not in _ABSTRACT_TYPES else None
    return _HANDLERS.get(id(obj))


@functools.cache
def _cast(dtype: str) -> Handler:
    def handler(t: Context, x: Value = 0) -> Value:
        number = builtins.to_float(t, x) if isinstance(x, str) else x
        return arithmetic.cast(t, number, dtype)

    return handler


def _define(names: str, arity: int, handler: Handler, *, fold: bool = True, ints: bool = False) -> None:
    """Compile the functions `names` with `handler`, which takes `arity` numbers."""
    for name in names.split():
        module, _, attribute = name.partition(".")
        function = getattr({"math": math, "np": np, "operator": operator}[module], attribute, None)
        if function is None:  # Not in this version of Python or numpy.
            continue

        def checked(t: Context, *numbers: Value, function: Any = function, name: str = name) -> Value:
            for number in numbers:
                (require_int if ints else require_number)(t, number, f"{name}()")
            folded = _fold(function, numbers) if fold and all(map(is_constant, numbers)) else None
            return handler(t, *numbers) if folded is None else folded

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


def _on_floats(op: str) -> Handler:
    return lambda t, *numbers: apply(t, op, *numbers, least=ir.FLOAT)


def _from_library(function: Any, *, floats: bool = False) -> Handler:
    def handler(t: Context, *numbers: Value) -> Value:
        return builtins.use(t, function, *[t.operand(n, ir.FLOAT) if floats else n for n in numbers])

    return handler


def _rounding(op: str, *, to_int: bool) -> Handler:
    def handler(t: Context, x: Value) -> Value:
        whole = t.op(op, x) if type_of(x) is ir.FLOAT else x
        return builtins.to_int(t, whole) if to_int else whole

    return handler


def _extreme(op: str) -> Handler:
    def handler(t: Context, x: Value, y: Value) -> Value:
        if arithmetic.widest(x, y) is ir.FLOAT:
            return apply(t, op, x, y)
        return arithmetic.extreme(t, op, x, y)

    return handler


def _operator(symbol: str) -> Handler:
    apply_to = operators.compare if arithmetic.OPERATORS[symbol][0] in COMPARISONS else operators.binary
    return lambda t, x, y: apply_to(t, symbol, x, y)


def _keeping_bools(symbol: str, on_bools: str) -> Handler:
    return lambda t, x, y: arithmetic.binary(
        t, on_bools if type_of(x) is type_of(y) is ir.BOOL else symbol, x, y
    )


def _logical(combine: Handler) -> Handler:
    return lambda t, *values: combine(t, *[arithmetic.truth(t, value) for value in values])


def _sign(t: Context, x: Value) -> Value:
    if type_of(x) is ir.FLOAT:
        return t.op("sign", x)
    return apply(t, "min", apply(t, "max", x, -1), 1)


def _invert(t: Context, x: Value) -> Value:
    return arithmetic.negate(t, x) if type_of(x) is ir.BOOL else arithmetic.unary(t, "~", x)


def _fmod(t: Context, x: Value, y: Value) -> Value:
    if arithmetic.widest(x, y) is ir.FLOAT:
        return apply(t, "fmod", x, y)
    return builtins.use(t, library.truncated_remainder, x, y)


def _exact_on_ints(on_ints: Callable[[int, int], float], on_floats: Handler) -> Handler:
    """Python makes float64s of two ints, which loses nothing. float32s would lose their remainder."""

    def handler(t: Context, x: Value, y: Value) -> Value:
        fit = all(not is_constant(number) or ir.INT.holds(number) for number in (x, y))
        if fit and type_of(x) is type_of(y) is ir.INT:
            return builtins.use(t, on_ints, x, y)
        return on_floats(t, x, y)

    return handler


def _call(t: Context, function: object, *args: Value) -> Value:
    return _HANDLERS[id(function)](t, *args)


def _log(t: Context, x: Value, base: Value = None) -> Value:
    if base is None:
        return _call(t, np.log, x)
    if is_constant(base) and base in (2, 10):
        return _call(t, np.log2 if base == 2 else np.log10, x)
    return arithmetic.binary(t, "/", _call(t, np.log, x), _call(t, np.log, base))


def _permutations(t: Context, n: Value, k: Value = None) -> Value:
    for number in (n, n if k is None else k):
        require_int(t, number, "math.perm()")
    return builtins.use(t, library.perm, n, n if k is None else k)


def _variadic(function: object, start: Value) -> Handler:
    def handler(t: Context, *numbers: Value) -> Value:
        numbers = numbers if len(numbers) > 1 else (start, *numbers)
        return functools.reduce(functools.partial(_call, t, function), numbers)

    return handler


def _clip(
    t: Context, a: Value, a_min: Value = None, a_max: Value = None, *, min: Value = None, max: Value = None
) -> Value:
    require_number(t, a, "np.clip()")
    for function, bound in ((np.maximum, a_min), (np.maximum, min), (np.minimum, a_max), (np.minimum, max)):
        a = a if bound is None else _call(t, function, a, bound)
    return a


def _round(t: Context, a: Value, decimals: Value = 0) -> Value:
    require_number(t, a, "np.round()")
    return builtins.round_to(t, t.operand(a) if is_constant(a) and decimals != 0 else a, decimals)


def _where(t: Context, condition: Value, x: Value, y: Value) -> Value:
    wanted = arithmetic.widest(x, y, least=ir.BOOL)
    if is_constant(truth := arithmetic.truth(t, condition)):
        return t.operand(x if truth else y, wanted)
    return arithmetic.select(t, truth, x, y)


def _named(function: Callable[..., Any]) -> Handler:
    """A function of `library` that takes its arguments just as they are written."""
    return lambda t, *args, **kwargs: t.invoke(Foreign(function), list(args), kwargs)


# The first definition of a function stands.
_define("np.add", 2, _keeping_bools("+", "|"), fold=False)
_define("np.multiply", 2, _keeping_bools("*", "&"), fold=False)
for _op in OPS.values():
    if _op.spellings:
        _define(_op.spellings, _op.arity, _on_floats(_op.name))
    if _op.operator:
        _define(f"np.{_op.ufunc} operator.{_op.operator.__name__}", 2, _operator(_op.symbol), fold=False)
for _name in ("floor", "ceil", "trunc"):
    _define(f"np.{_name}", 1, _rounding(_name, to_int=False))
    _define(f"math.{_name}", 1, _rounding(_name, to_int=True))
_define("np.fix", 1, _rounding("trunc", to_int=False))
_define("np.absolute operator.abs", 1, lambda t, x: builtins.absolute(t, x))
_define("np.negative operator.neg", 1, lambda t, x: arithmetic.unary(t, "-", x))
_define("np.positive operator.pos np.real np.conjugate", 1, lambda t, x: arithmetic.unary(t, "+", x))
_define("np.square", 1, lambda t, x: arithmetic.binary(t, "*", x, x))
_define("np.sign", 1, _sign)
_define("np.invert", 1, _invert, fold=False)
_define("np.logical_not operator.not_", 1, _logical(arithmetic.negate))
_define("np.logical_and", 2, _logical(arithmetic.both))
_define("np.logical_or", 2, _logical(arithmetic.either))
_define("np.logical_xor", 2, _logical(_operator("!=")))
_define("np.minimum", 2, _extreme("min"), fold=False)
_define("np.maximum", 2, _extreme("max"), fold=False)
_define("np.fmod", 2, _fmod, fold=False)
_define("math.fmod", 2, _exact_on_ints(special.fmod_of_ints, _on_floats("fmod")))
_define(
    "math.remainder",
    2,
    _exact_on_ints(special.remainder_of_ints, _from_library(special.remainder, floats=True)),
)
_define("np.divmod", 2, lambda t, x, y: builtins.divide_with_remainder(t, x, y), fold=False)
_define("np.nextafter math.nextafter", 2, _from_library(special.nextafter, floats=True), fold=False)
_define("np.where", 3, _where, fold=False)

for _names, _function in {
    "np.degrees np.rad2deg math.degrees": special.degrees,
    "np.radians np.deg2rad math.radians": special.radians,
    "np.isposinf": special.isposinf,
    "np.isneginf": special.isneginf,
    "np.sinc": special.sinc,
    "np.modf math.modf": special.modf,
    "np.frexp math.frexp": special.frexp,
    "math.gamma": special.gamma,
    "math.lgamma": special.lgamma,
    "np.logaddexp": special.logaddexp,
    "np.logaddexp2": special.logaddexp2,
    "np.heaviside": special.heaviside,
}.items():
    _define(_names, _function.__code__.co_argcount, _from_library(_function, floats=True))
for _names, _function in {
    "np.reciprocal": special.reciprocal,
    "np.fmin": special.fmin,
    "np.fmax": special.fmax,
    "np.ldexp math.ldexp": special.ldexp,
}.items():
    _define(_names, _function.__code__.co_argcount, _from_library(_function))
for _names, _function in {
    "np.gcd": library.gcd,
    "np.lcm": library.lcm,
    "math.isqrt": library.isqrt,
    "math.factorial": library.factorial,
    "math.comb": library.comb,
    "np.bitwise_count": library.bit_count,
}.items():
    _define(_names, _function.__code__.co_argcount, _from_library(_function), fold=False, ints=True)

_HANDLERS.update(
    {
        id(math.log): _log,
        id(math.perm): _permutations,
        id(math.hypot): _variadic(np.hypot, 0.0),
        id(math.gcd): _variadic(np.gcd, 0),
        id(math.lcm): _variadic(np.lcm, 1),
        id(np.clip): _clip,
        id(np.round): _round,
        id(np.around): _round,
        id(math.isclose): _named(special.isclose),
        id(np.isclose): _named(special.numpy_isclose),
        id(np.nan_to_num): _named(special.nan_to_num),
        id(math.fsum): _named(special.fsum),
        id(math.prod): _named(library.prod),
        id(math.dist): _named(special.dist),
        id(functools.reduce): _named(library.reduce),
    }
)
