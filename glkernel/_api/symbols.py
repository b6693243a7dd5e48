"""Numbers that stand for a pipeline's arguments while it is recorded."""

from __future__ import annotations

import math
import numbers
import operator
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, cast

import numpy as np

from glkernel._common.subclasses import loss
from glkernel._ir.target.arithmetic import OPERATIONS
from glkernel._ir.target.formula import FormulaBuilder

_FUNCTIONS = "sqrt exp log sin cos tan".split()
_UFUNCS = {
    **{name: name for name in ("add", *_FUNCTIONS)},
    **{"subtract": "sub", "multiply": "mul", "divide": "truediv", "floor_divide": "floordiv"},
    **{"remainder": "mod", "power": "pow", "negative": "neg", "absolute": "abs"},
    **{"minimum": "min", "maximum": "max", "equal": "eq", "not_equal": "ne"},
    **{"less": "lt", "less_equal": "le", "greater": "gt", "greater_equal": "ge"},
    **{"bitwise_and": "and", "bitwise_or": "or", "bitwise_xor": "xor"},
    **{"left_shift": "lshift", "right_shift": "rshift"},
}
_UFUNC_NAMES = {op: name for name, op in _UFUNCS.items()}


class Trace:
    """The arithmetic that one recording did on its `inputs`, with a guard wherever Python looked at a value.

    `refuse(action, fix)` raises the error for something that cannot be recorded. With `real_bools`, a
    comparison of an argument gives True or False and a guard, for code that tests it with `is`.
    """

    def __init__(self, inputs: int, refuse: Callable[[str, str], NoReturn], real_bools: bool) -> None:
        self.formula, self.refuse, self.real_bools = FormulaBuilder(inputs), refuse, real_bools

    def argument(self, slot: int, value: Any, label: str, passed: type) -> Symbol:
        """An exported module is given doubles, so a narrower float is rounded as it comes in."""
        symbol = Symbol(self, slot, value.item() if isinstance(value, np.generic) else value, label)
        if not isinstance(value, np.generic):
            symbol.passed = passed
            return symbol
        rounded = self._python(value.dtype.name, symbol) if value.dtype.char in "ef" else symbol
        return Symbol(self, rounded.slot, symbol.example, label, value.dtype)

    def slot(self, number: Any) -> int:
        if not isinstance(number, Symbol):
            number = number.item() if isinstance(number, np.generic) else number
            if isinstance(number, complex):
                return self.step("complex", number.real, number.imag)
            return self.formula.const(number)
        if number.trace is not self:
            self.refuse("use a number kept from another recording", "Pass it as an argument.")
        return number.slot

    def step(self, op: str, *operands: Any) -> int:
        return self.formula.step(op, self.slot(operands[0]), self.slot(operands[-1]))

    def look(self, op: str, *operands: Any) -> Any:
        """Python's result. The recording then holds only for calls that give the same."""
        return self._python(op, *operands).fix()

    def apply(self, op: str, *given: Any, ufunc: bool = False) -> Any:
        """`op` as Python does it, or as numpy does if it is a `ufunc` or an operand is numpy's."""
        operands = [_plain(operand) for operand in given]
        if any(operand is None for operand in operands):
            return NotImplemented
        if not ufunc and all(_dtype(operand) is None for operand in given):
            if any(type(example_of(operand)) is complex for operand in operands):
                op += "_complex"
            if op not in OPERATIONS:
                return NotImplemented
            result = self._python(op, *operands)
            return result.fix() if self.real_bools and result.argument and result.type is bool else result
        dtype = _numpy_dtype(op, given)
        if dtype.kind == "b":
            op = {"add": "or", "max": "or", "mul": "and", "min": "and"}.get(op, op)
        # numpy computes in the operands' common type, or in the result's where that is a float.
        common = np.result_type(*map(_numpy_example, given))
        working = dtype if dtype.kind == "f" and common.kind != "c" else common
        if working.char in "gG" or (working.kind == "c" and f"{op}_{working}" not in OPERATIONS):
            seen = [x._look(f"in this {working} arithmetic") if isinstance(x, Symbol) else x for x in given]
            return getattr(np, _UFUNC_NAMES[op])(*seen)
        if working.kind == "c":
            op += f"_{working}"
        elif working.char in "ef":
            operands = [self._python(working.name, operand) for operand in operands]
        elif working.kind == "f" and (dtype.kind == "f" or float in map(type, map(example_of, operands))):
            operands = [x if type(example_of(x)) is float else self._python("float", x) for x in operands]
        result = operands[0] if (op, dtype.kind) == ("abs", "b") else self._python(op, *operands)
        for rounding in {"f": ["float32"], "e": ["float32", "float16"]}.get(dtype.char, []):
            result = self._python(rounding, result)
        if dtype.kind == "f" and result.type is not float:
            result = self._python("float", result)
        if dtype.kind in "iu":
            limits = np.iinfo(dtype)
            fits = [self._python("ge", result, limits.min), self._python("le", result, limits.max)]
            if result.type is not int or not all(test.fix() for test in fits):
                raise OverflowError(f"{result.example} does not fit in numpy's {dtype}; use Python's int")
        return Symbol(self, result.slot, result.example, result.argument, dtype)

    def _python(self, op: str, *operands: Any) -> Symbol:
        examples = list(map(example_of, operands))
        whole = not any(isinstance(example, float) for example in examples)
        if whole and op in ("pow", "lshift", "rshift"):
            # Its sign decides whether a power is an int, and whether a shift is an error.
            count = operands[1]
            natural = self._python("ge", count, 0).fix() if isinstance(count, Symbol) else count >= 0
            op = "intpow" if op == "pow" and natural else op
        if op in ("add", "mul") and type(examples[0]) is type(examples[1]) is int:
            for one, other in (operands, operands[::-1]):
                if type(one) is int and one == (op == "mul"):
                    return cast(Symbol, other)
        symbols = [operand for operand in operands if isinstance(operand, Symbol)]
        try:
            example = OPERATIONS[op](examples[0], examples[-1])
        except (ArithmeticError, ValueError):
            for symbol in symbols:  # The function may catch this, and go on as it would for no other values.
                symbol.fix()
            raise
        argument = next((symbol.argument for symbol in symbols if symbol.argument), None)
        result = Symbol(self, self.step(op, *operands), example, argument)
        if op in ("min", "max"):  # whose type must not depend on which side wins
            result.example = int(example) if whole else float(example)
            if not whole:
                return self._python("float", result)
            if bool in map(type, examples):
                return Symbol(self, self.step("add", result, 0), int(example), argument)
        return result


def example_of(operand: Any) -> Any:
    """Its value in the call that is being recorded. Unlike Python's own look at it, this adds no guard."""
    return operand.example if isinstance(operand, Symbol) else operand


def _dtype(operand: Any) -> np.dtype[Any] | None:
    return operand.numpy if isinstance(operand, Symbol) else getattr(operand, "dtype", None)


def _numpy_example(operand: Any) -> Any:
    dtype = _dtype(operand)
    return example_of(_plain(operand)) if dtype is None else dtype.type(example_of(operand))


def _numpy_dtype(op: str, operands: Sequence[Any]) -> np.dtype[Any]:
    """That of numpy's result. Raises where numpy does."""
    with np.errstate(all="ignore"):
        return np.asarray(getattr(np, _UFUNC_NAMES[op])(*map(_numpy_example, operands))).dtype


def _plain(operand: Any) -> Any:
    if isinstance(operand, Symbol):
        return operand
    if loss(operand):
        return None
    if isinstance(operand, np.generic | np.ndarray) and operand.ndim == 0:
        operand = operand.item()
    if isinstance(operand, bool):
        return operand
    if isinstance(operand, numbers.Real):
        return int(operand) if isinstance(operand, numbers.Integral) else float(operand)
    return complex(operand) if isinstance(operand, complex) else None


def _operator(op: str, reflected: bool = False) -> Callable[..., Any]:
    def method(self: Symbol, *others: Any) -> Any:
        operands = (*others, self) if reflected else (self, *others)
        result = self.trace.apply(op, *operands) if len(others) < 2 else NotImplemented
        if result is NotImplemented and isinstance(others[0], numbers.Number):
            seen = [x._look("in this arithmetic") if isinstance(x, Symbol) else x for x in operands]
            return (pow if op == "pow" else OPERATIONS[op])(*seen)
        return result

    return method


def _rounding(function: Callable[..., Any]) -> Callable[..., Any]:
    def method(self: Symbol, *digits: Any) -> Any:
        if self.type in (int, bool) and not digits:
            return +self._as_python()
        return function(self._look(f"in {function.__name__}()"), *digits)

    return method


class Symbol:
    """A scalar argument, an array's length, or arithmetic on them.

    Python may look at a length: the recording then holds only where it would see the same again.
    It may not look at anything computed from a scalar `argument`, which has to stay a uniform.
    `numpy` is the dtype of a number that numpy would have made, and None for one of Python's.
    `passed` is the class of an argument, which may be numpy's though it computes as Python's does.
    """

    __slots__ = ("argument", "example", "numpy", "passed", "slot", "trace")

    def __init__(
        self, trace: Trace, slot: int, example: Any, argument: str | None, numpy: np.dtype[Any] | None = None
    ) -> None:
        self.trace, self.slot, self.example, self.argument, self.numpy = trace, slot, example, argument, numpy
        self.passed: type | None = None

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        """What `isinstance` goes by."""
        return (self.passed or self.type) if self.numpy is None else self.numpy.type

    @property
    def type(self) -> type:
        return type(self.example)

    def _look(self, action: str) -> Any:
        if self.argument:
            self.trace.refuse(
                f"use {self.argument} {action}",
                "A scalar argument may go to kernels, through arithmetic and through numpy's sqrt, exp, log, "
                "sin, cos, tan, minimum and maximum. To steer the pipeline's own Python, make it a global "
                "or a closure variable instead: the pipeline is recorded again whenever those change.",
            )
        return self.fix()

    def fix(self) -> Any:
        """The number. The recording then holds only for calls that give the same."""
        for part in (self._part("real"), self._part("imag")) if self.type is complex else (self,):
            self.trace.step("guard", part, part.example)
        return self.example if self.numpy is None else self.numpy.type(self.example)

    def _part(self, name: str) -> Symbol:
        dtype = None if self.numpy is None else np.finfo(self.numpy).dtype
        return Symbol(
            self.trace, self.trace.step(name, self), getattr(self.example, name), self.argument, dtype
        )

    def _as_python(self) -> Symbol:
        return Symbol(self.trace, self.slot, self.example, self.argument)

    def _conjugate(self) -> Symbol:
        slot = self.trace.step("complex", self._part("real"), -self._part("imag"))
        return Symbol(self.trace, slot, self.example.conjugate(), self.argument, self.numpy)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(self.__class__, name):
            raise AttributeError(f"{self.__class__.__name__!r} object has no attribute {name!r}")
        if self.type is complex and name in ("real", "imag", "conjugate", "conj"):
            return self._part(name) if name in ("real", "imag") else self._conjugate
        if name == "item":
            return self._as_python
        if name in ("real", "numerator"):
            return +self if self.numpy is None else self
        if name in ("imag", "denominator", "shape", "ndim", "size", "dtype"):
            return getattr(self.__class__(0), name)
        if callable(getattr(self.__class__, name)):
            return lambda *args, **kwargs: getattr(self._look(f"in .{name}()"), name)(*args, **kwargs)
        return getattr(self._look(f"for its .{name}"), name)

    def __bool__(self) -> bool:
        if self.type is not bool:
            return bool(self != 0)
        return bool(self._look("in a condition"))

    def __index__(self) -> int:
        return operator.index(self._look("as a count or an index"))

    def __int__(self) -> int:
        return int(self._look("as a Python int"))

    def __float__(self) -> float:
        return float(self._look("as a Python float"))

    def __complex__(self) -> complex:
        return complex(self._look("as a Python complex number"))

    def __hash__(self) -> int:
        return hash(self._look("as a key"))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        return np.array(self._look("in a numpy array"), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method == "__call__" and not options and ufunc.__name__ in _UFUNCS:
            result = self.trace.apply(_UFUNCS[ufunc.__name__], *inputs, ufunc=True)
            if result is not NotImplemented:
                return result
        seen = [x._look(f"in numpy.{ufunc.__name__}") if isinstance(x, Symbol) else x for x in inputs]
        return getattr(ufunc, method)(*seen, **options)

    def bit_length(self) -> int:
        if self.argument or self.type is not int or self.example <= 0:
            return operator.index(self).bit_length()
        length: int = self.example.bit_length()
        bool(self >> (length - 1) == 1)  # a guard that every number of this length passes
        return length

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple[Any, Any]:
        return other // self, other % self

    def __pos__(self) -> Any:
        return self if self.type is complex else self * 1

    def __invert__(self) -> Any:
        if self.type in (float, complex):
            raise TypeError(f"bad operand type for unary ~: {self.type.__name__!r}")
        if self.numpy is not None and self.numpy.kind in "bu":
            return self ^ ~self.numpy.type(0)
        return ~self._look("with ~, which makes -2 of True") if self.type is bool else -1 - self

    def __deepcopy__(self, memo: object = None) -> Symbol:
        return self

    def __repr__(self) -> str:
        return repr(self.fix())

    def __str__(self) -> str:
        return str(self.fix())

    def __format__(self, specification: str) -> str:
        return format(self.fix(), specification)

    __copy__ = __deepcopy__
    __round__, __trunc__ = _rounding(round), _rounding(math.trunc)
    __floor__, __ceil__ = _rounding(math.floor), _rounding(math.ceil)
    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", True)
    __truediv__, __rtruediv__ = _operator("truediv"), _operator("truediv", True)
    __floordiv__, __rfloordiv__ = _operator("floordiv"), _operator("floordiv", True)
    __mod__, __rmod__ = _operator("mod"), _operator("mod", True)
    __pow__, __rpow__ = _operator("pow"), _operator("pow", True)
    __and__, __rand__ = _operator("and"), _operator("and", True)
    __or__, __ror__ = _operator("or"), _operator("or", True)
    __xor__, __rxor__ = _operator("xor"), _operator("xor", True)
    __lshift__, __rlshift__ = _operator("lshift"), _operator("lshift", True)
    __rshift__, __rrshift__ = _operator("rshift"), _operator("rshift", True)
    __neg__, __abs__ = _operator("neg"), _operator("abs")
    __lt__, __le__, __gt__, __ge__ = _operator("lt"), _operator("le"), _operator("gt"), _operator("ge")
    __eq__, __ne__ = _operator("eq"), _operator("ne")
