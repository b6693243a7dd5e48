"""The associative, commutative functions that reductions, scans and scatters combine values with."""

from __future__ import annotations

import math
from collections.abc import Callable
from operator import add, and_, mul, or_, xor
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from .elements import is_wide

#: A function of two values, which kernels inline.
Combine = Callable[[Any, Any], Any]


class Operator(NamedTuple):
    """`combine` for values of `dtype`, and its `identity` as a Python float or int.

    `checked` is the same function, but fails where `combine` would let the device's own int wrap.
    """

    name: str
    combine: Combine
    checked: Combine
    identity: float
    dtype: np.dtype[Any]

    @property
    def argument(self) -> float:
        """What to pass to a kernel, in which `identity_reader` makes the identity of it."""
        return 0 if is_wide(self.dtype) else self.identity


def identity_reader(op: Operator) -> Callable[[Any], Any]:
    """A kernel's scalar arguments have 32 bits, so a wide identity is a literal in its source."""
    cast, literal, wide = op.dtype.type, op.identity, is_wide(op.dtype)

    def identity(argument: Any) -> Any:
        return cast(literal) if wide else argument

    return identity


def require_fit(fits: bool) -> None:
    """In a kernel: fail unless `fits`."""
    if not fits:
        raise OverflowError("the result does not fit in int32; convert the input to int64 or float32")


def checked_add(a: Any, b: Any) -> Any:
    """In a kernel: `a + b`, failing where the device's own ints would wrap."""
    total = a + b
    if isinstance(total, int):
        require_fit(abs(float(a) + float(b) - float(total)) < 2.0**31)
    return total


def beats(value: Any, best: Any, largest: bool) -> Any:
    """In a kernel: whether `value` replaces `best` as the extreme. NaN beats every number."""
    better = value > best if largest else value < best
    return better or (value != value and best == best)


def _smaller(best: Any, value: Any) -> Any:
    return value if beats(value, best, False) else best


def _larger(best: Any, value: Any) -> Any:
    return value if beats(value, best, True) else best


def operator(name: str, dtype: DTypeLike, integers: tuple[int, int] = (-(2**31), 2**31 - 1)) -> Operator:
    """Look up "add", "mul", "min", "max", "bitand", "bitor" or "bitxor" for an array of `dtype`.

    `integers` is the device's range of ints. It plays no part for a wide dtype, which has its own.
    """
    dtype = np.dtype(dtype)
    if dtype.kind in "iu" and is_wide(dtype):
        integers = np.iinfo(dtype.name).min, np.iinfo(dtype.name).max
    zero, low, high = (0.0, -math.inf, math.inf) if dtype.kind in "fc" else (0, *integers)
    rows: dict[str, tuple[Combine, Combine, float]] = {
        "add": (add, checked_add, zero),
        "mul": (mul, mul, zero + 1),
        "min": (_smaller, _smaller, high),
        "max": (_larger, _larger, low),
        "bitand": (and_, and_, high if dtype.kind == "u" else -1),
        "bitor": (or_, or_, 0),
        "bitxor": (xor, xor, 0),
    }
    return Operator(name, *rows[name], dtype)
