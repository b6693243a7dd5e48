"""Stand-ins for the builtins and for `math`, `cmath` and numpy functions, which take and give `Number`s."""

from __future__ import annotations

import builtins
import cmath
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import repeat
from typing import Any

import numpy as np

from glkernel._common import random as _random

from . import arrays, widths
from .arrays import CheckedArray
from .numbers import Number, Owner, cast, compute, from_numpy, literal, variable, wide
from .operators import ON_INTS
from .rules import Interpretation, rules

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
        running = rules.get(None)
        is_unrolled = running is not None and running.interpretation is Interpretation.UNROLLED
        self._constant = is_unrolled and all(getattr(bound, "constant", True) for bound in bounds)

    def __len__(self) -> int:
        return len(self._range)

    def __getitem__(self, index: Any) -> Any:
        return Number(self._range[index], self._constant)

    def __iter__(self) -> Iterator[Number]:
        return map(Number, self._range, repeat(self._constant))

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
            np.dtype(original)
            if original in (int, float, complex) or original in np.sctypeDict.values()
            else None
        )

    def __call__(self, value: Any = 0, *imaginary: Any) -> Any:
        if isinstance(value, str):
            value = literal(complex(value) if "complex" in self.__wrapped__.__name__ else float(value))
        if arrays.is_array_like(value):
            return arrays.call(np.asarray, value, self)
        if self.__wrapped__ in (float, complex):
            return compute(self.__wrapped__, value, *imaginary, floats=True, owner="python")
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
    """At single precision, a variable of 32 bits counts both as Python's kind of number and as numpy's."""
    forms = [value]
    if _is_numpys(value):
        forms = [value.numpy()]
    elif isinstance(value, Number):
        forms = [value.value] + [value.numpy()] * (not value.constant and not rules.get().precision.full)
    elif isinstance(value, CheckedArray):
        forms = [np.empty(0)]
    return any(isinstance(form, original(classes)) for form in forms)


def _is_numpys(value: Any) -> bool:
    return isinstance(value, Number) and value.width.named and not value.width.weak


def _type(value: Any) -> Any:
    if _is_numpys(value):
        return _Conversion(value.width.type)
    return BUILTINS[type(value.value).__name__] if isinstance(value, Number) else type(value)


def _log(value: complex, base: complex | None = None) -> Any:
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
    if name in ("factorial", "comb", "perm", "isqrt", "gcd", "lcm"):
        return lambda *args: compute(function, *args, owner="python")
    if name == "log" or name in _NUMPY_NAMES:
        replacement = _log if name == "log" else getattr(np, _NUMPY_NAMES[name])
        return lambda *args: compute(replacement, *args, floats=True, owner="python")
    return _foreign(
        function if name in ("isclose", "dist") else partial(_without_raising, function), "python"
    )


def _cmath(function: Function) -> Function:
    def call(*args: Any, **keywords: Any) -> Any:
        name = function.__name__
        if name in _NUMPY_NAMES and not cmath.isfinite(*args):  # Some of these depend on Python's version.
            return complex(getattr(np, _NUMPY_NAMES[name])(complex(*args)))
        try:
            return function(*args, **keywords)
        except (ValueError, OverflowError):
            if function is cmath.rect:
                return complex(args[0] * np.cos(args[1]), args[0] * np.sin(args[1]))
            if function is cmath.phase:
                return np.angle(args[0])
            if function is cmath.polar:
                return np.abs(args[0]), np.angle(args[0])
            return (_log if name == "log" else getattr(np, _NUMPY_NAMES[name]))(*map(complex, args))

    return _foreign(call, "python")


def _ufunc(ufunc: np.ufunc) -> Function:
    def on_values(*values: Any) -> Any:
        kinds = {type(value) for value in values}
        if kinds == {bool} and any(signature.startswith("?") for signature in ufunc.types):
            return ufunc(*values)
        if any(issubclass(kind, float | complex | np.inexact) for kind in kinds):
            return ufunc(*values)
        if ufunc in (np.floor, np.ceil, np.trunc):
            return values[0]
        if kinds <= {int, bool}:
            values = tuple(map(np.uint64 if max(values) >= widths.INT64.stop else np.int64, values))
        return ON_INTS.get(ufunc, ufunc)(*values)

    return lambda *args: compute(on_values, *args, owner="numpy")


def _foreign(function: Function, owner: Owner = "numpy", narrow: Function | None = None) -> Function:
    """`narrow` takes the function's place on float32s, if its float64 result, rounded, would not do."""

    def call(*args: Any, **keywords: Any) -> Any:
        given, full = list(_widths((args, tuple(keywords.values())))), rules.get().precision.full
        is_weak = owner == "python" or all(width.weak for width in given)
        if (owner == "numpy" and full) or (not is_weak and any(width.named for width in given)):
            return from_numpy(function(*_typed(args), **{name: _typed(x) for name, x in keywords.items()}))
        options = {name: plain(value) for name, value in keywords.items()}
        on_values = function if full else narrow or function
        if args and not options and all(isinstance(arg, Number) and arg.constant for arg in args):
            return compute(lambda *_: on_values(*plain(args)), *args, owner=owner)
        if full or any(width.is_wide for width in given):
            return wide(function(*plain(args), **options))
        result = on_values(*plain(args, rounded=True), **options)
        return variable(result, widths.PYTHON if is_weak else widths.PLAIN)

    return call


def _widths(value: Any) -> Iterator[widths.Width]:
    if isinstance(value, Number):
        yield value.width
    elif isinstance(value, tuple | list):
        for item in value:
            yield from _widths(item)
    elif isinstance(value, CheckedArray):
        yield widths.of_numpy(value.dtype.type, rules.get().precision.full)


def _typed(value: Any) -> Any:
    """`value` with numpy's scalars in it, but for the weak numbers."""
    if isinstance(value, tuple | list | CheckedArray):
        return (tuple if isinstance(value, tuple) else list)(map(_typed, value))
    return value.numpy() if isinstance(value, Number) and not value.width.weak else plain(value)


def _random_number(seed: Any, counter: Any) -> Any:
    return from_numpy(_random.random(plain(seed), plain(counter)))


def plain(value: Any, rounded: bool = False) -> Any:
    """`value` with Python's own numbers in it."""
    if isinstance(value, Number):
        return variable(value.value).value if rounded and type(value.value) is not bool else value.value
    if isinstance(value, tuple | list | CheckedArray):
        return (tuple if isinstance(value, tuple) else list)(plain(item, rounded) for item in value)
    return value.__wrapped__ if isinstance(value, _Conversion) else value


BUILTINS: dict[str, Any] = {
    **vars(builtins), "range": _Range, "enumerate": _enumerate, "len": _len,
    "int": _Conversion(int), "float": _Conversion(float), "complex": _Conversion(complex),
    "isinstance": _isinstance, "type": _type,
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
#: Besides the ufuncs, numpy's functions that a kernel has for single numbers.
_ON_NUMBERS = """
    angle around clip fix imag isclose iscomplex isneginf isposinf isreal nan_to_num real round sinc where
""".split()


def stand_in(function: Any) -> Function | None:
    """What takes the place of a builtin, `math` or numpy function. None for anything else."""
    on_numbers, is_ufunc = _for_numbers(function), isinstance(function, np.ufunc)
    package = str(getattr(function, "__module__", "")).partition(".")[0]
    if on_numbers is None or isinstance(function, type) or not (is_ufunc or package == "numpy"):
        return on_numbers
    name = getattr(function, "__name__", "")
    on_arrays = partial(
        arrays.call, getattr(np, name.replace("empty", "zeros")) if "empty" in name else function
    )

    def call(*args: Any, **keywords: Any) -> Any:
        has_arrays = any(map(arrays.is_array_like, (*args, *keywords.values())))
        return (on_arrays if has_arrays else on_numbers)(*args, **keywords)

    return call if is_ufunc or name in _ON_NUMBERS else on_arrays


def _for_numbers(function: Any) -> Function | None:
    name, module = getattr(function, "__name__", ""), getattr(function, "__module__", None) or ""
    if id(function) in _ON_FLOAT32:
        return _foreign(function, "python" if module == "math" else "numpy", _ON_FLOAT32[id(function)])
    if function is np.ndindex:
        return lambda *shape: (tuple(map(Number, index)) for index in np.ndindex(*plain(shape)))
    if function is np.ndarray:
        return np.ndarray
    if function is np.where:  # The condition's type plays no part.
        return lambda condition, *sides: _foreign(function)(bool(condition), *sides)
    if isinstance(function, np.ufunc):
        return _ufunc(function)
    if isinstance(function, type) and issubclass(function, np.generic):
        return _Conversion(function)
    if getattr(builtins, name, None) is function:
        builtin: Function = BUILTINS[name]
        return builtin
    if module == "math":
        return _math(function)
    if module == "cmath":
        return _cmath(function)
    if function is _random.random:
        return _random_number
    if module in ("operator", "_operator", "_functools", "itertools"):
        unchanged: Function = function
        return unchanged
    if module.partition(".")[0] == "numpy":
        return _foreign(function)
    return None
