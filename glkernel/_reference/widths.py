"""The types of CPython's numbers in a kernel, beyond float32 and int32.

numpy itself does the arithmetic, on its own scalars. This module says only which of them each number is.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

INT32, INT64, UINT64 = range(-(1 << 31), 1 << 31), range(-(1 << 63), 1 << 63), range(1 << 64)
#: numpy's kinds, in the order in which a weak number lifts another.
_ORDER = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 3}
_NARROW = {bool: np.bool_, int: np.int32, float: np.float32, complex: np.complex64}
_WIDE = {bool: np.bool_, int: np.int64, float: np.float64, complex: np.complex128}


class Width(NamedTuple):
    """`type` is the numpy type that holds a number, or None for Python's at the kernel's own precision.

    A `weak` number is Python's, and yields to numpy's. Unless one is `named`, numbers compute in 32 bits.
    """

    type: Any
    weak: bool
    named: bool

    @property
    def is_wide(self) -> bool:
        """Whether it makes 64 bits of the result of `float()`, `int()` or a function of `math`."""
        return self.named and np.dtype(self.type).itemsize >= 4


PYTHON = Width(None, True, False)
#: Any float32, int32 or complex64 that is not weak, at single precision.
PLAIN = Width(None, False, False)


def is_named(type: Any) -> bool:
    """Whether a cast to it is honoured at single precision."""
    dtype = np.dtype(type)
    return dtype.name in ("float16", "uint32") or dtype.itemsize > 4 + 4 * (dtype.kind == "c")


def of_numpy(type: Any, full: bool) -> Width:
    """That of an array's element, or of the result of arithmetic, of this type."""
    if not full and type in _NARROW.values():
        return PLAIN
    return Width(type, False, full or type is not np.uint8)


def weak(value: Any, unsigned: bool = False) -> Width:
    """That of a Python number with 64 bits."""
    return Width(np.uint64 if unsigned and type(value) is int else _WIDE[type(value)], True, True)


def holder(value: Any, width: Width, full: bool) -> Any:
    """The numpy type of a number."""
    return width.type or (_WIDE if full else _NARROW)[type(value)]


def as_numpy(value: Any, type: Any) -> Any:
    """Older numpy wraps an int that is out of range."""
    if issubclass(type, np.integer) and not np.iinfo(type).min <= value <= np.iinfo(type).max:
        raise OverflowError(f"Python integer {value} out of bounds for {np.dtype(type)}")
    return type(value)


def operands(values: Sequence[Any], widths: Sequence[Width], full: bool) -> list[Any]:
    """As numpy's scalars, where at least one is not weak. A weak int that does not fit is left as it is.

    The weak ones are converted as NEP 50 says, so that the version of numpy does not matter.
    """
    if not (full or any(width.named for width in widths)):
        return [np.complex64(value) for value in values]
    keeps_bytes = full or any(width.named and not width.weak for width in widths)
    given = [
        value if width.weak else holder(value, width if keeps_bytes else PLAIN, False)(value)
        for value, width in zip(values, widths, strict=True)
    ]
    common = np.result_type(*(x.dtype for x in given if isinstance(x, np.generic)))
    for value in given:
        if not isinstance(value, np.generic):
            own = np.dtype(_WIDE[type(value)])
            if _ORDER[own.kind] > _ORDER[common.kind]:
                common = np.result_type(common, np.complex64) if common.kind == "f" else own
    limits = np.iinfo(common) if common.kind in "iu" else None
    return [
        x if isinstance(x, np.generic) or (limits and not limits.min <= x <= limits.max) else common.type(x)
        for x in given
    ]


def wrapped(value: int, inside: range) -> int:
    return (value - inside.start) % (inside.stop - inside.start) + inside.start
