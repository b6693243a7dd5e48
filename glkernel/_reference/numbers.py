"""Numbers and arrays that behave in CPython as they do in a kernel."""

from __future__ import annotations

import array
import enum
import math
import operator
import sys
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from types import FrameType
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Interpretation(enum.Enum):
    """Guesses at which values a kernel takes as constant, or as float. Running it does not show that.

    USUAL takes an expression for a constant until its operands change, and wraps ints. NO_CONSTANTS
    suits `(0.1 if c else 0.2) * 3`, and ALL_CONSTANTS a loop over a tuple of literals. NO_WRAPPING turns
    an int that outgrows int32 into a float, which suits a variable that is given both.
    """

    USUAL = enum.auto()
    NO_CONSTANTS = enum.auto()
    ALL_CONSTANTS = enum.auto()
    NO_WRAPPING = enum.auto()


@dataclass
class Rules:
    """How the running thread computes. `seen` holds the operands of its constant expressions."""

    caller: FrameType
    interpretation: Interpretation
    seen: dict[object, tuple[float, ...]] = field(default_factory=dict)


rules: ContextVar[Rules] = ContextVar("rules")


def float32(value: float) -> float:
    return array.array("f", (value,))[0]


def _int32(value: int) -> Any:
    if -(1 << 31) <= value < 1 << 31:
        return value
    if rules.get().interpretation is Interpretation.NO_WRAPPING:
        return float32(value)
    return (value + (1 << 31)) % (1 << 32) - (1 << 31)


def variable(value: Any) -> Any:
    """A Python or numpy number, as a value that is known only when the kernel runs."""
    if isinstance(value, tuple | list):
        return (tuple if isinstance(value, tuple) else list)(map(variable, value))
    if isinstance(value, np.generic | np.ndarray):
        value = value.item()
    if isinstance(value, float):
        return Number(float32(value))
    return Number(_int32(value)) if isinstance(value, int) and not isinstance(value, bool) else value


def literal(value: Any) -> Any:
    """A constant from the source. It keeps Python's precision until it meets a variable."""
    if type(value) in (tuple, frozenset):
        return type(value)(map(literal, value))
    return Number(value, constant=True) if type(value) in (int, float) else value


def _is_constant(operands: Sequence[Any]) -> bool:
    """Whether the operands are literal, and the only ones that this place in this chain of calls has had.

    That tells `1.0 - DECAY`, which a kernel works out once in Python, from `t = t + 0.1` in a loop.
    """
    if not all(x.constant if isinstance(x, Number) else type(x) in (int, float) for x in operands):
        return False
    values = tuple(getattr(x, "value", x) for x in operands)
    if rules.get().interpretation is Interpretation.NO_CONSTANTS:
        return False
    if rules.get().interpretation is Interpretation.ALL_CONSTANTS:
        return all(isinstance(value, float) or value.bit_length() <= 256 for value in values)
    chain = []
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame is not rules.get().caller:
        chain.append((id(frame.f_code), frame.f_lasti))
        frame = frame.f_back
    seen, place = rules.get().seen, tuple(chain)
    if seen.setdefault(place, values) != values:
        seen[place] = ()
    return seen[place] == values


def compute(function: Callable[..., Any], *operands: Any, floats: bool = False) -> Any:
    """`function` of the operands' plain values, which are all floats if one is or if `floats` is set."""
    values = [x.value if isinstance(x, Number) else x for x in operands]
    floats = floats or any(isinstance(x, float) for x in values)
    if _is_constant(operands):
        result = function(*map(float, values)) if floats else function(*values)
        return literal(result.item() if isinstance(result, np.generic | np.ndarray) else result)
    return variable(function(*map(float32, values)) if floats else function(*values))


def _or_numpy(python: Callable[[Any, Any], Any], ufunc: np.ufunc) -> Callable[[Any, Any], Any]:
    return lambda a, b: ufunc(a, b) if isinstance(a, float) else python(a, b)


def _power(base: Any, exponent: Any) -> Any:
    if isinstance(base, float):
        return np.power(base, exponent)
    if exponent < 0:
        raise ValueError(f"an int cannot be raised to the negative power {exponent}")
    return base**exponent if exponent < 256 else _int32(pow(base, exponent, 1 << 32))


def _shift_left(value: int, count: int) -> int:
    return value << min(count, 256)


def _whole(rounding: Callable[[float], int]) -> Callable[[Number], Any]:
    def convert(number: Number, value: float) -> int:
        whole = rounding(value)
        if not number.constant and not -(1 << 31) <= whole < 1 << 31:
            raise OverflowError(f"{value} does not fit in int32")
        return whole

    return lambda number: compute(partial(convert, number), number)


def _binary(function: Callable[[Any, Any], Any], floats: bool = False) -> tuple[Any, Any]:
    def forward(left: Any, right: Any) -> Any:
        if type(left) is not Number or type(right) is not Number:
            left, right = (variable(x) if isinstance(x, np.generic) else x for x in (left, right))
            if not isinstance(left, Number | int | float) or not isinstance(right, Number | int | float):
                return NotImplemented
        return compute(function, left, right, floats=floats)

    return forward, lambda right, left: forward(left, right)


class Number:
    """A float32 or an int32, or a `constant` of Python's own precision. A `byte` is a uint8 result."""

    __slots__ = ("value", "constant", "byte")
    __array_ufunc__ = None  # so that a numpy scalar leaves arithmetic to the methods below

    def __init__(self, value: Any, constant: bool = False, byte: bool = False) -> None:
        self.value, self.constant, self.byte = value, constant, byte

    __add__, __radd__ = _binary(operator.add)
    __sub__, __rsub__ = _binary(operator.sub)
    __mul__, __rmul__ = _binary(operator.mul)
    __truediv__, __rtruediv__ = _binary(lambda a, b: a / b if b else np.divide(a, b), floats=True)
    __floordiv__, __rfloordiv__ = _binary(_or_numpy(operator.floordiv, np.floor_divide))
    __mod__, __rmod__ = _binary(_or_numpy(operator.mod, np.remainder))
    __and__, __rand__ = _binary(operator.and_)
    __or__, __ror__ = _binary(operator.or_)
    __xor__, __rxor__ = _binary(operator.xor)
    __lshift__, __rlshift__ = _binary(_shift_left)
    __rshift__, __rrshift__ = _binary(operator.rshift)
    __lt__, __gt__ = _binary(operator.lt)
    __le__, __ge__ = _binary(operator.le)
    __eq__ = _binary(operator.eq)[0]
    __floor__, __ceil__, __trunc__ = _whole(math.floor), _whole(math.ceil), _whole(math.trunc)

    def __pow__(self, exponent: Any, modulus: Any = None) -> Any:
        if modulus is not None:
            return compute(pow, self, exponent, modulus)
        negative_literal = isinstance(exponent, Number) and exponent.constant and exponent.value < 0
        return compute(_power, self, exponent, floats=negative_literal)

    def __rpow__(self, base: Any) -> Any:
        return (Number(int(base)) if isinstance(base, bool) else literal(base)) ** self

    def __divmod__(self, other: Any) -> Any:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> Any:
        return other // self, other % self

    def __neg__(self) -> Any:
        return compute(operator.neg, self)

    def __pos__(self) -> Any:
        return self

    def __abs__(self) -> Any:
        return compute(abs, self)

    def __invert__(self) -> Any:
        return compute(operator.invert, self)

    def __round__(self, digits: Any = None) -> Any:
        if digits is None:
            return _whole(round)(self)
        if isinstance(self.value, float) and not self.constant:
            return variable(np.round(np.float32(self.value), operator.index(digits)))
        return compute(lambda value: round(value, operator.index(digits)), self)

    def __bool__(self) -> bool:
        return bool(self.value)

    def __index__(self) -> int:
        return operator.index(self.value)

    def __int__(self) -> int:
        return int(self.value)

    def __float__(self) -> float:
        return float(self.value)

    def __hash__(self) -> int:
        return hash(self.value)

    def __repr__(self) -> str:
        return str(self.value if self.constant else self.numpy())

    def __format__(self, specification: str) -> str:
        return format(self.value, specification) if specification else repr(self)

    @property
    def dtype(self) -> Any:
        return self.numpy().dtype

    def item(self) -> Number:
        return self

    def astype(self, dtype: Any) -> Any:
        return cast(self, np.dtype(getattr(dtype, "__wrapped__", dtype)).type)

    def is_integer(self) -> bool:
        return float(self).is_integer()

    def bit_length(self) -> Any:
        return compute(int.bit_length, self)

    def bit_count(self) -> Any:
        return compute(int.bit_count, self)

    def numpy(self) -> Any:
        if isinstance(self.value, float):
            return np.float32(float32(self.value))
        if -(1 << 31) <= self.value < 1 << 31:
            return np.uint8(self.value) if self.byte else np.int32(self.value)
        return np.float32(float32(self.value))


def cast(value: Any, kind: type[np.generic]) -> Any:
    """`kind(value)`, with 32 bits standing in for 64. Narrower ints wrap."""
    if kind is np.bool_:
        return bool(value)
    if issubclass(kind, np.floating):
        return Number(float32(float(value)))
    whole = operator.index(math.trunc(value))
    if np.dtype(kind).itemsize >= 4:
        return variable(whole)
    return Number(np.array(whole).astype(kind).item(), byte=kind is np.uint8)


class CheckedArray:
    """A read-only view whose elements are `Number`s. Without `checks`, stray indices clamp."""

    def __init__(self, data: NDArray[Any], checks: bool) -> None:
        self._data, self._checks = data, checks

    @property
    def shape(self) -> tuple[Number, ...]:
        return tuple(map(Number, self._data.shape))

    @property
    def size(self) -> Number:
        return Number(self._data.size)

    @property
    def ndim(self) -> Number:
        return Number(self._data.ndim, constant=True)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._data.dtype

    @property
    def T(self) -> CheckedArray:
        return CheckedArray(self._data.T, self._checks)

    def __len__(self) -> int:
        return len(self._data)

    def __iter__(self) -> Iterator[Any]:
        return map(self._wrapped, self._data)

    def __reversed__(self) -> Iterator[Any]:
        return map(self._wrapped, self._data[::-1])

    def __getitem__(self, key: Any) -> Any:
        parts = key if isinstance(key, tuple) else (key,)
        indices = [part if isinstance(part, slice) or part is ... else operator.index(part) for part in parts]
        if not self._checks:
            for axis, (index, extent) in enumerate(zip(indices, self._data.shape, strict=False)):
                if isinstance(index, int):
                    indices[axis] = min(max(index, -extent), extent - 1)
        return self._wrapped(self._data[tuple(indices)])

    def _wrapped(self, part: Any) -> Any:
        if part.ndim:
            return CheckedArray(part, self._checks)
        return bool(part) if part.dtype == np.bool_ else Number(part.item(), byte=part.dtype == np.uint8)

    def __repr__(self) -> str:
        return repr(self._data)
