"""The dtypes of a kernel's own arrays. Each stands for one kind of number, which is never weak."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from glkernel import _ir as ir
from glkernel._ir.types import EXACT_TYPES

from . import conversions
from .context import Context
from .promotion import BYTE
from .values import Kind, Value, is_constant

_IN_32_BITS: dict[str, ir.DType] = {"b": "bool", "i": "int32", "u": "int32", "f": "float32", "c": "complex64"}


def kind_of(t: Context, dtype: ir.DType) -> Kind:
    if dtype.startswith("complex"):
        t.require_complex()
    return BYTE if dtype == "uint8" and not t.promotion.keeps_scalars else t.promotion.element(dtype)


def holding(t: Context, kind: Kind) -> ir.DType:
    """That of an array of such numbers."""
    return "uint8" if kind.mark == "byte" else t.promotion.numpy(kind).type.dtype


def default(t: Context, cls: type) -> ir.DType:
    """What `float`, `int`, `bool` or `complex` means as a dtype."""
    if cls is complex:
        t.require_complex()
    return holding(t, t.promotion.python(cls))


def common(t: Context, *dtypes: ir.DType) -> ir.DType:
    return holding(t, t.promotion.common(*[kind_of(t, dtype) for dtype in dtypes]))


def narrowed(dtype: np.dtype[Any]) -> ir.DType:
    """What single precision makes of an input."""
    return "uint8" if dtype == np.uint8 else _IN_32_BITS[dtype.kind]


def result(t: Context, function: Callable[..., Any], *dtypes: ir.DType) -> ir.DType:
    """That of numpy's function on 1 x 1 arrays of these, in 32 bits unless one of them is a named width."""
    try:
        found = np.asarray(function(*[np.ones((1, 1), dtype) for dtype in dtypes])).dtype
    except TypeError as error:
        t.fail(str(error), "convert the array with .astype().")
    if any(t.promotion.is_numpys(kind_of(t, dtype)) for dtype in dtypes):
        return EXACT_TYPES[found.name].dtype
    return _IN_32_BITS[found.kind]


def convert(t: Context, number: Value, dtype: ir.DType) -> Value:
    """As `astype` does."""
    kind = kind_of(t, dtype)
    if not is_constant(number) and t.kind(number) == kind:
        return number
    value = conversions.cast(t, number, dtype)
    return value if t.kind(value) == kind else conversions.wrap(t, value, kind)
