"""Numbers that behave in CPython as they do in a kernel."""

from __future__ import annotations

import array
import math
import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np

from . import operators, widths
from .rules import Interpretation, rules
from .widths import INT32, INT64, PLAIN, PYTHON, UINT64, Width

#: Whose function it is. Python's take any number as their own, and numpy's do the opposite.
Owner = Literal["operator", "python", "numpy"]

_CLASSES = (int, float, complex)
#: An int that is left to grow is wrapped all the same once it has this many bits.
_MOST_BITS = 4096


def float32(value: float) -> float:
    return array.array("f", (value,))[0]


def variable(value: Any, width: Width = PYTHON) -> Any:
    """A Python or numpy number in 32 bits, as a value that is known only when the kernel runs."""
    if isinstance(value, tuple | list):
        return (tuple if isinstance(value, tuple) else list)(variable(item, width) for item in value)
    if isinstance(value, np.generic | np.ndarray):
        value = value.item()
    if isinstance(value, float):
        return Number(float32(value), width=width)
    if isinstance(value, complex):
        return Number(complex(float32(value.real), float32(value.imag)), width=width)
    if not isinstance(value, int) or isinstance(value, bool):
        return value
    if value in INT32 or rules.get().interpretation is not Interpretation.NO_WRAPPING:
        return Number(value if value in INT32 else widths.wrapped(value, INT32), width=width)
    return wide(value) if rules.get().precision.named else Number(float32(value), width=width)


def wide(value: Any, unsigned: bool = False) -> Any:
    """The same with 64 bits, as one of Python's numbers."""
    if isinstance(value, tuple | list):
        return (tuple if isinstance(value, tuple) else list)(wide(item, unsigned) for item in value)
    value = value.item() if isinstance(value, np.generic | np.ndarray) else value
    if type(value) not in _CLASSES:
        return value
    if type(value) is int and (
        rules.get().interpretation is not Interpretation.NO_WRAPPING or value.bit_length() > _MOST_BITS
    ):
        value = widths.wrapped(value, UINT64 if unsigned else INT64)
    return Number(value, width=widths.weak(value, unsigned))


def from_numpy(value: Any) -> Any:
    """A numpy scalar that keeps its type."""
    if isinstance(value, tuple | list):
        return (tuple if isinstance(value, tuple) else list)(map(from_numpy, value))
    if not isinstance(value, np.generic | np.ndarray):
        return wide(value)
    precision, dtype = rules.get().precision, value.dtype
    if dtype.kind == "b" and not precision.full:
        return bool(value)
    width = widths.of_numpy(np.dtype(dtype.name).type, precision.full)
    if width.named:
        precision.named = True
        if dtype.kind in "fc":
            precision.narrowest = min(precision.narrowest, dtype.itemsize // (1 + (dtype.kind == "c")))
    return Number(value.item(), width=width)


def argument(value: Any) -> Any:
    """A number that the kernel is passed."""
    if not rules.get().precision.full:
        return variable(value)
    if isinstance(value, np.generic):
        return from_numpy(value)
    return wide(value, isinstance(value, int) and value >= INT64.stop)


def literal(value: Any) -> Any:
    """A literal or a captured number. It keeps Python's precision until it meets a variable."""
    if type(value) in (tuple, frozenset):
        return type(value)(map(literal, value))
    if isinstance(value, np.number | np.bool_):
        if rules.get().precision.full or isinstance(value, np.uint8):
            return from_numpy(value)
        return variable(value, PLAIN) if isinstance(value, np.float32 | np.float16) else literal(value.item())
    return Number(value, constant=True) if type(value) in _CLASSES else value


def width_of(number: Any) -> Width:
    """A literal that int32 cannot hold has 64 bits."""
    if not isinstance(number, Number):
        return PYTHON
    if number.constant and type(number.value) is int and number.value not in INT32:
        return widths.weak(0, number.value >= INT64.stop)
    return number.width


def compute(
    function: Callable[..., Any], *operands: Any, floats: bool = False, owner: Owner = "operator"
) -> Any:
    """`function` of the operands' plain values, which are all floats if one is or if `floats` is set.

    Beside a width that is named, or at full precision, it may be given numpy's scalars instead.
    """
    running, values = rules.get(), []
    is_constant = is_weak = True
    is_narrow = not running.precision.full
    for x in operands:
        if isinstance(x, Number):
            is_constant &= x.constant
            is_weak &= x.width.weak
            is_narrow &= not x.width.named
            x = x.value
        elif isinstance(x, np.generic):
            return compute(function, *map(literal, operands), floats=floats, owner=owner)
        else:
            is_constant &= type(x) in _CLASSES
        values.append(x)
    kinds = set(map(type, values))
    floats = floats or float in kinds
    if is_constant and not (owner == "numpy" and running.precision.full) and running.folds(tuple(values)):
        result = function(*map(complex if complex in kinds else float, values) if floats else values)
        return literal(result.item() if isinstance(result, np.generic | np.ndarray) else result)
    if is_narrow and complex not in kinds:
        width = PYTHON if is_weak or owner == "python" else PLAIN
        if floats:
            return variable(function(*map(float32, values)), width)
        # Only a kernel that names a width can use a large literal, but in `% 2**31`.
        if all(value in INT32 for value in values if type(value) is int) or (
            values[-1] == INT32.stop and not running.precision.named
        ):
            return variable(function(*values), width)
    return _in_widths(function, operands, values, floats, owner)


def _in_widths(
    function: Callable[..., Any], operands: Sequence[Any], values: list[Any], floats: bool, owner: Owner
) -> Any:
    full, is_complex = rules.get().precision.full, complex in map(type, values)
    given = [getattr(x, "width", PYTHON) if floats or is_complex else width_of(x) for x in operands]
    if owner == "numpy" and full and all(width.weak for width in given):
        highest = max(map(type, values), key=(bool, *_CLASSES).index)
        given = [
            Width(widths.holder(x, width, True), False, True) if type(x) is highest else width
            for x, width in zip(values, given, strict=True)
        ]
    if owner != "python" and not all(width.weak for width in given):
        return from_numpy(function(*widths.operands(values, given, full)))
    is_wide = full or any(width.is_wide for width in given)
    if floats or is_complex:
        holder = np.dtype(f"{'c' if is_complex else 'f'}{4 << is_wide + is_complex}").type
        values = [holder(value).item() for value in values]
    result = function(*values)
    if not is_wide or (isinstance(result, float) and not full and not any(map(_is_wide, operands))):
        return variable(result)
    unsigned = any(width.type is np.uint64 for width in given)
    if unsigned and type(result) is int and function not in (operator.and_, operator.neg, operator.invert):
        is_negative = min(values) < 0 or (function is operator.sub and result < 0)
        if is_negative and rules.get().interpretation is not Interpretation.NO_WRAPPING:
            raise OverflowError("an int beyond int64 is a uint64, which cannot meet a negative one")
    # A literal bounds these, so that they fit an int64 again.
    if function in (operators.remainder, operator.and_, operators.shift_right) and getattr(
        operands[-1], "constant", False
    ):
        unsigned = unsigned and not 0 < values[-1] < INT64.stop
    return wide(result, unsigned and function is not operator.neg)


def _is_wide(number: Any) -> bool:
    return isinstance(number, Number) and number.width.is_wide


def _whole(rounding: Callable[[float], int]) -> Callable[[Number], Any]:
    def convert(number: Number, value: float) -> int:
        whole, is_wide = rounding(value), rules.get().precision.full or number.width.is_wide
        if not number.constant and type(value) is float and whole not in (INT64 if is_wide else INT32):
            raise OverflowError(f"{value} does not fit in int{64 if is_wide else 32}")
        return whole

    return lambda number: compute(partial(convert, number), number, owner="python")


def _binary(function: Callable[[Any, Any], Any], floats: bool = False) -> tuple[Any, Any]:
    def forward(left: Any, right: Any) -> Any:
        if type(left) is not Number or type(right) is not Number:
            if not isinstance(left, _OPERANDS) or not isinstance(right, _OPERANDS):
                return NotImplemented
        return compute(function, left, right, floats=floats)

    return forward, lambda right, left: forward(left, right)


class Number:
    """A Python number that its `width` holds, or a `constant` of Python's own precision."""

    __slots__ = ("value", "constant", "width")
    __array_ufunc__ = None  # so that a numpy scalar leaves arithmetic to the methods below

    def __init__(self, value: Any, constant: bool = False, width: Width = PYTHON) -> None:
        self.value, self.constant, self.width = value, constant, width

    __add__, __radd__ = _binary(operator.add)
    __sub__, __rsub__ = _binary(operator.sub)
    __mul__, __rmul__ = _binary(operator.mul)
    __truediv__, __rtruediv__ = _binary(lambda a, b: a / b if b else np.divide(a, b), floats=True)
    __floordiv__, __rfloordiv__ = _binary(operators.floor_divide)
    __mod__, __rmod__ = _binary(operators.remainder)
    __and__, __rand__ = _binary(operator.and_)
    __or__, __ror__ = _binary(operator.or_)
    __xor__, __rxor__ = _binary(operator.xor)
    __lshift__, __rlshift__ = _binary(operators.shift_left)
    __rshift__, __rrshift__ = _binary(operators.shift_right)
    __lt__, __gt__ = _binary(operators.comparing(operator.lt))
    __le__, __ge__ = _binary(operators.comparing(operator.le))
    __eq__, __ne__ = (
        _binary(operators.comparing(operator.eq))[0],
        _binary(operators.comparing(operator.ne))[0],
    )
    __floor__, __ceil__, __trunc__ = _whole(math.floor), _whole(math.ceil), _whole(math.trunc)

    def __pow__(self, exponent: Any, modulus: Any = None) -> Any:
        if not isinstance(exponent, _OPERANDS):
            return NotImplemented
        if modulus is not None:
            return compute(pow, self, exponent, modulus, owner="python")
        negative_literal = isinstance(exponent, Number) and exponent.constant and exponent.value.real < 0
        return compute(operators.power, self, exponent, floats=negative_literal)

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
            return compute(lambda _: np.round(self.numpy(), operator.index(digits)), self)
        return compute(lambda value: round(value, operator.index(digits)), self)

    def __bool__(self) -> bool:
        return bool(self.value)

    def __index__(self) -> int:
        return operator.index(self.value)

    def __int__(self) -> int:
        return int(self.value)

    def __float__(self) -> float:
        return float(self.value)

    def __complex__(self) -> complex:
        return complex(self.value)

    def __hash__(self) -> int:
        return hash(self.value)

    def __repr__(self) -> str:
        return str(self.value if self.constant or not rules.get(None) else self.numpy())

    def __format__(self, specification: str) -> str:
        return format(self.value, specification) if specification else repr(self)

    @property
    def dtype(self) -> Any:
        return self.numpy().dtype

    @property
    def real(self) -> Any:
        return compute(lambda z: z.real, self) if type(self.value) is complex else self

    @property
    def imag(self) -> Any:
        return compute(lambda z: z.imag, self)

    def conjugate(self) -> Any:
        return compute(lambda z: z.conjugate(), self) if type(self.value) is complex else self

    conj = conjugate

    def item(self) -> Any:
        return compute(lambda value: value, self, owner="python")

    def astype(self, dtype: Any) -> Any:
        return cast(self, np.dtype(getattr(dtype, "__wrapped__", dtype)).type)

    def clip(self, min: Any = None, max: Any = None) -> Any:
        low = self if min is None else compute(np.maximum, self, min, owner="numpy")
        return low if max is None else compute(np.minimum, low, max, owner="numpy")

    def round(self, decimals: Any = 0) -> Any:
        return compute(lambda value: np.round(value, operator.index(decimals)), self, owner="numpy")

    def is_integer(self) -> bool:
        return float(self).is_integer()

    def bit_length(self) -> Any:
        return compute(int.bit_length, self, owner="python")

    def bit_count(self) -> Any:
        return compute(int.bit_count, self, owner="python")

    def numpy(self) -> Any:
        precision, value, width = rules.get().precision, self.value, width_of(self)
        if type(value) is int and width.weak and value not in INT32:
            if not precision.named or not INT64.start <= value < UINT64.stop:
                return np.float64(value) if precision.named else np.float32(float32(value))
            return np.int64(value) if value in INT64 and width.type is not np.uint64 else np.uint64(value)
        if (
            not width.named
            and width.type is not np.uint8
            or (width.weak and type(value) is int and value < 0)
        ):
            width = widths.weak(value) if width.named else PYTHON
        return widths.holder(value, width, precision.full)(value)


_OPERANDS = (Number, np.number, np.bool_, *_CLASSES)


def cast(value: Any, kind: type[np.generic]) -> Any:
    """`kind(value)`. numpy's ints wrap, and so do Python's in a type that single precision has."""
    dtype, value = np.dtype(kind), literal(value)
    value = Number(int(value)) if type(value) is bool else value
    if dtype.kind == "b":
        return from_numpy(np.bool_(bool(value)))
    is_exact = rules.get().precision.full or widths.is_named(kind)
    if dtype.kind in "fc":
        source = value.value if value.width.weak and value.constant else value.numpy()
        return from_numpy(dtype.type(source))
    if type(value.value) is not float:
        whole, must_fit = int(value.value), value.width.weak
    else:
        whole, must_fit = math.trunc(value.value), dtype.itemsize >= 4 or value.width.weak
        if not (is_exact and must_fit):
            widths.as_numpy(whole, np.int32)
    if is_exact and must_fit:
        return from_numpy(widths.as_numpy(whole, kind))
    if not is_exact and dtype.itemsize == 4:
        return variable(whole, PLAIN)
    low = np.uint64(whole % UINT64.stop).astype(kind)
    return from_numpy(low) if is_exact else Number(low.item(), width=Width(dtype.type, False, False))
