"""Arrays that behave in CPython as they do in a kernel. numpy itself does the work on whole ones."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import widths
from .numbers import Number, argument, from_numpy
from .rules import rules

_IN_32_BITS = {"b": np.bool_, "i": np.int32, "u": np.int32, "f": np.float32, "c": np.complex64}
#: At single precision a byte is an int32 in arithmetic: in these functions, and in all ufuncs but a few.
_ARITHMETIC, _KEEPING_BYTES = ("cross", "diff", "dot", "outer", "vdot"), ("maximum", "minimum", "positive")
_GIVING_INDICES = ("argmax", "argmin", "argsort", "count_nonzero", "searchsorted")


def narrowed(data: Any) -> Any:
    """An array or a numpy scalar as single precision has it."""
    return data if data.dtype == np.uint8 else data.astype(_IN_32_BITS[data.dtype.kind], copy=False)


def is_array_like(value: Any) -> bool:
    return isinstance(value, CheckedArray | Sequence) and not isinstance(value, str)


def _operator(ufunc: np.ufunc) -> tuple[Any, Any, Any]:
    """The method, its reflection, and its form in place."""

    def in_place(self: CheckedArray, other: Any) -> CheckedArray:
        self[...] = call(ufunc, self, other)
        return self

    return (
        lambda self, other: call(ufunc, self, other),
        lambda self, other: call(ufunc, other, self),
        in_place,
    )


class CheckedArray:
    """An array whose elements are `Number`s. Without `checks`, stray indices clamp.

    A captured one shows the `dtype` that it has outside the kernel.
    """

    __array_ufunc__ = None  # so that a numpy scalar leaves arithmetic to the methods below

    def __init__(self, data: NDArray[Any], checks: bool = True, dtype: np.dtype[Any] | None = None) -> None:
        self.data, self._checks, self.dtype = data, checks, data.dtype if dtype is None else dtype

    __add__, __radd__, __iadd__ = _operator(np.add)
    __sub__, __rsub__, __isub__ = _operator(np.subtract)
    __mul__, __rmul__, __imul__ = _operator(np.multiply)
    __truediv__, __rtruediv__, __itruediv__ = _operator(np.true_divide)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operator(np.floor_divide)
    __mod__, __rmod__, __imod__ = _operator(np.remainder)
    __pow__, __rpow__, __ipow__ = _operator(np.power)
    __matmul__, __rmatmul__, __imatmul__ = _operator(np.matmul)
    __and__, __rand__, __iand__ = _operator(np.bitwise_and)
    __or__, __ror__, __ior__ = _operator(np.bitwise_or)
    __xor__, __rxor__, __ixor__ = _operator(np.bitwise_xor)
    __lshift__, __rlshift__, __ilshift__ = _operator(np.left_shift)
    __rshift__, __rrshift__, __irshift__ = _operator(np.right_shift)
    __divmod__, __rdivmod__ = _operator(np.divmod)[:2]
    __lt__, __gt__ = _operator(np.less)[:2]
    __le__, __ge__ = _operator(np.less_equal)[:2]
    __eq__, __ne__ = _operator(np.equal)[0], _operator(np.not_equal)[0]

    def __neg__(self) -> Any:
        return call(np.negative, self)

    def __pos__(self) -> Any:
        return call(np.positive, self)

    def __abs__(self) -> Any:
        return call(np.absolute, self)

    def __invert__(self) -> Any:
        return call(np.invert, self)

    def __bool__(self) -> bool:
        return bool(self.data)

    @property
    def shape(self) -> tuple[Number, ...]:
        return tuple(map(Number, self.data.shape))

    @property
    def size(self) -> Number:
        return Number(self.data.size)

    @property
    def ndim(self) -> Number:
        return Number(self.data.ndim, constant=True)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        member = getattr(np.ndarray, name)
        return partial(call, member, self) if callable(member) else self._wrapped(getattr(self.data, name))

    def __len__(self) -> int:
        return len(self.data)

    def __iter__(self) -> Iterator[Any]:
        return map(self._wrapped, self.data)

    def __reversed__(self) -> Iterator[Any]:
        return map(self._wrapped, self.data[::-1])

    def __getitem__(self, key: Any) -> Any:
        return self._wrapped(self.data[self._index(key)])

    def __setitem__(self, key: Any, value: Any) -> None:
        given = _unwrapped(value)
        wraps = self.data.dtype == np.uint8 and not rules.get().precision.full
        self.data[self._index(key)] = np.asarray(given).astype(np.int32) if wraps else given

    def _index(self, key: Any) -> tuple[Any, ...]:
        parts = key if isinstance(key, tuple) else (key,)
        indices = [operator.index(part) if isinstance(part, Number) else _unwrapped(part) for part in parts]
        if not self._checks:
            places = [place for place, index in enumerate(indices) if index is not None]
            for place, extent in zip(places, self.data.shape, strict=False):
                if isinstance(indices[place], int):
                    indices[place] = min(max(indices[place], -extent), extent - 1)
        return tuple(indices)

    def _wrapped(self, part: Any) -> Any:
        if part.ndim:
            return CheckedArray(part, self._checks)
        return from_numpy(part)

    def __repr__(self) -> str:
        return repr(self.data)


def given_array(data: NDArray[Any], checks: bool, dtype: np.dtype[Any] | None = None) -> CheckedArray:
    """An argument or a captured array, which the thread cannot change."""
    view = data.view(np.ndarray)
    view.flags.writeable = False
    return CheckedArray(view, checks, dtype)


def _unwrapped(value: Any) -> Any:
    """`value` with numpy's arrays and scalars in it, but for the weak numbers. A class is itself again."""
    if isinstance(value, CheckedArray):
        return value.data
    if isinstance(value, Number):
        return value.value if value.width.weak else value.numpy()
    if is_array_like(value):
        return (tuple if isinstance(value, tuple) else list)(map(_unwrapped, value))
    return getattr(value, "__wrapped__", value)


def _names_width(value: Any) -> bool:
    """Whether it has or names a type that single precision lacks."""
    if isinstance(value, Number):
        return value.width.named
    if isinstance(value, CheckedArray):
        dtype = value.data.dtype
    elif is_array_like(value):
        return any(map(_names_width, value))
    elif isinstance(value := _unwrapped(value), np.dtype) or (
        isinstance(value, str) and value in np.sctypeDict
    ):
        dtype = np.dtype(value)
    elif isinstance(value, type) and issubclass(value, np.generic):
        dtype = np.dtype(value)
    else:
        return False
    return dtype.kind != "b" and widths.of_numpy(np.dtype(dtype.name).type, False).named


def _for_arithmetic(function: Any, operand: Any) -> Any:
    """Bytes, and bools where numpy has no loop for them, as int32s."""
    is_ufunc, name = isinstance(function, np.ufunc), function.__name__
    if not (name in _ARITHMETIC or (is_ufunc and name not in _KEEPING_BYTES)):
        return operand
    array = np.asarray(operand) if isinstance(operand, list | tuple) else operand
    takes_bools = not is_ufunc or any(signature.startswith("?") for signature in function.types)
    is_small = getattr(array, "dtype", "") in ("uint8", *["bool"] * (not takes_bools))
    return array.astype(np.int32) if is_small else array


def call(function: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
    """A function of numpy. At single precision its result has 32 bits, unless an operand names a width."""
    full, name = rules.get().precision.full, function.__name__
    is_exact = full or _names_width([*args, *keywords.values()])
    operands = [_unwrapped(arg) for arg in args]
    operands = operands if is_exact else [_for_arithmetic(function, operand) for operand in operands]
    if name == "power" and not is_exact and getattr(args[1], "constant", False) and operands[1].real < 0:
        operands[1] *= 1.0  # An int to a negative literal power is a float.
    result = function(*operands, **{key: _unwrapped(value) for key, value in keywords.items()})
    if name in ("floor_divide", "remainder", "fmod", "divmod") and np.asarray(result).dtype.kind in "iu":
        if not np.all(operands[1]):
            raise ZeroDivisionError("integer division or modulo by zero")
    return _result(result, keeps_width=is_exact and (full or name not in _GIVING_INDICES))


def _result(value: Any, keeps_width: bool) -> Any:
    if isinstance(value, tuple | list):
        return (tuple if isinstance(value, tuple) else list)(_result(item, keeps_width) for item in value)
    if not isinstance(value, np.ndarray | np.generic):
        return argument(value)
    value = value if keeps_width else narrowed(value)
    if not value.ndim:
        return from_numpy(value)
    from_numpy(value.dtype.type())  # The call's precision takes note of the dtype.
    return CheckedArray(value)
