"""Stand-ins for the builtins and for `math` and numpy functions, which take and give `Number`s."""

from __future__ import annotations

import builtins
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from glkernel._common import random as _random

from .numbers import CheckedArray, Number, cast, compute, literal, variable

Function = Callable[..., Any]

# `math` raises where numpy gives NaN or an infinity, so numpy's functions take their place.
_NUMPY_NAMES = {
    "asin": "arcsin", "acos": "arccos", "atan": "arctan", "atan2": "arctan2",
    "asinh": "arcsinh", "acosh": "arccosh", "atanh": "arctanh", "pow": "power",
    **{name: name for name in "sqrt cbrt exp exp2 expm1 log2 log10 log1p fmod".split()},
    **{name: name for name in "sin cos tan sinh cosh tanh".split()},
}  # fmt: skip


class _Range(Sequence[Any]):
    def __init__(self, *bounds: Any) -> None:
        self._range = range(*bounds)

    def __len__(self) -> int:
        return len(self._range)

    def __getitem__(self, index: Any) -> Any:
        return Number(self._range[index])

    def __iter__(self) -> Iterator[Number]:
        return map(Number, self._range)

    def __contains__(self, value: Any) -> bool:
        return plain(value) in self._range


def _enumerate(iterable: Iterable[Any], start: Any = 0) -> Iterator[tuple[Number, Any]]:
    return ((Number(n), item) for n, item in enumerate(iterable, start))


def _len(sized: Any) -> Number:
    return Number(len(sized), constant=not isinstance(sized, CheckedArray | _Range))


class _Conversion:
    """Takes the place of a class of numbers, such as `float` or `np.uint8`."""

    def __init__(self, original: type) -> None:
        self.__wrapped__ = original
        self.dtype = (
            np.dtype(original) if original in (int, float) or original in np.sctypeDict.values() else None
        )

    def __call__(self, value: Any = 0) -> Any:
        value = literal(float(value)) if isinstance(value, str) else value
        if self.__wrapped__ is float:
            return compute(float, value, floats=True)
        if self.__wrapped__ is int:
            return math.trunc(value) if isinstance(value, Number) else Number(int(value))
        return cast(value, self.__wrapped__)

    def __eq__(self, other: object) -> bool:
        return bool(self.__wrapped__ == original(other))

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __or__(self, other: Any) -> tuple[Any, Any]:
        return self, other

    __ror__ = __or__


def original(thing: Any) -> Any:
    """What a stand-in for a class stands for."""
    return tuple(map(original, thing)) if type(thing) is tuple else getattr(thing, "__wrapped__", thing)


def _isinstance(value: Any, classes: Any) -> bool:
    """A variable counts both as Python's kind of number and as numpy's."""
    forms = [value]
    if isinstance(value, Number):
        forms = [value.value] if value.constant else [value.value, value.numpy()]
    elif isinstance(value, CheckedArray):
        forms = [np.empty(0)]
    return any(isinstance(form, original(classes)) for form in forms)


def _type(value: Any) -> Any:
    return BUILTINS[type(value.value).__name__] if isinstance(value, Number) else type(value)


def _log(value: float, base: float | None = None) -> Any:
    return np.log(value) if base is None else np.log(value) / np.log(base)


def _without_raising(function: Function, *args: Any) -> Any:
    """The infinity or NaN that IEEE 754 gives where `math` raises."""
    try:
        return function(*args)
    except OverflowError:
        return math.copysign(math.inf, args[0]) if function is math.ldexp else math.inf
    except ValueError:
        if function is math.gamma and args[0] == 0:
            return math.copysign(math.inf, args[0])
        return math.inf if function is math.lgamma else math.nan


def _math(function: Function) -> Function:
    name = function.__name__
    if name in ("floor", "ceil", "trunc", "prod"):
        return function
    if name in ("factorial", "comb", "perm", "isqrt"):
        return lambda *args: compute(function, *args)
    if name == "log" or name in _NUMPY_NAMES:
        replacement = _log if name == "log" else getattr(np, _NUMPY_NAMES[name])
        return lambda *args: compute(replacement, *args, floats=True)
    return _foreign(function if name in ("isclose", "dist") else partial(_without_raising, function))


def _ufunc(ufunc: np.ufunc) -> Function:
    def on_values(*values: Any) -> Any:
        kinds = {type(value) for value in values}
        if kinds == {bool} and any(signature.startswith("?") for signature in ufunc.types):
            return ufunc(*values)
        if float in kinds:
            return ufunc(*values)
        if ufunc in (np.floor_divide, np.remainder, np.fmod, np.divmod) and not values[1]:
            raise ZeroDivisionError("integer division or modulo by zero")
        if ufunc in (np.floor, np.ceil, np.trunc):
            return values[0]
        return ufunc(*map(np.int64, values))

    return lambda *args: compute(on_values, *args)


def _foreign(function: Function) -> Function:
    def call(*args: Any, **keywords: Any) -> Any:
        options = {name: plain(value) for name, value in keywords.items()}
        if args and not options and all(isinstance(arg, Number) and arg.constant for arg in args):
            return compute(lambda *_: function(*plain(args)), *args)
        return variable(function(*plain(args, rounded=True), **options))

    return call


def plain(value: Any, rounded: bool = False) -> Any:
    """`value` with Python's own numbers in it."""
    if isinstance(value, Number):
        return (variable(value.value) if rounded else value).value
    if isinstance(value, tuple | list | CheckedArray):
        return (tuple if isinstance(value, tuple) else list)(plain(item, rounded) for item in value)
    return value.__wrapped__ if isinstance(value, _Conversion) else value


BUILTINS: dict[str, Any] = {
    **vars(builtins), "range": _Range, "enumerate": _enumerate, "len": _len,
    "int": _Conversion(int), "float": _Conversion(float), "isinstance": _isinstance, "type": _type,
}  # fmt: skip


def _nextafter(x: float, y: float) -> Any:
    return np.nextafter(np.float32(x), np.float32(y))


#: Functions for which the float64 result, rounded, would not do.
_ON_FLOAT32: dict[int, Function] = {
    id(math.nextafter): _nextafter,
    id(np.nextafter): _nextafter,
    id(np.ldexp): lambda x, exponent: np.ldexp(np.float32(x), np.int32(exponent)),
    id(np.nan_to_num): lambda x, *rest, **named: np.nan_to_num(Number(x).numpy(), *rest, **named),
    id(np.sinc): lambda x: 0.0 if x and x % 1 == 0 else np.sinc(x),
}


def stand_in(function: Any) -> Function | None:
    """What takes the place of a builtin, `math` or numpy function. None for anything else."""
    name, module = getattr(function, "__name__", ""), getattr(function, "__module__", None) or ""
    if id(function) in _ON_FLOAT32:
        return _foreign(_ON_FLOAT32[id(function)])
    if isinstance(function, np.ufunc):
        return _ufunc(function)
    if isinstance(function, type) and issubclass(function, np.generic):
        return _Conversion(function)
    if getattr(builtins, name, None) is function:
        builtin: Function = BUILTINS[name]
        return builtin
    if module == "math":
        return _math(function)
    if module in ("operator", "_operator", "_functools", "itertools"):
        unchanged: Function = function
        return unchanged
    if module.partition(".")[0] == "numpy" or function is _random.random:
        return _foreign(function)
    return None
