"""What each operation computes, on numpy float32, int32 and bool arrays or scalars.

Every operation is total and silent. Integers wrap as int32. Arithmetic is numpy's in float32, and
other functions are computed in float64 and rounded once. Where Python would raise, the result is
the one below, though a checked kernel never uses it:

    x // 0, x % 0               0
    x ** n, with n < 0          the true value, truncated (0 for 0 ** n)
    a shift outside 0 to 31     every bit shifted out
    to_int                      saturates, and NaN gives 0
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from glkernel._common.random import random

from .nodes import BOOL, FLOAT, INT, Type

#: The numpy scalar type that holds each IR type.
NUMPY_TYPE: dict[Type, type[np.generic]] = {FLOAT: np.float32, INT: np.int32, BOOL: np.bool_}

Operation = Callable[..., Any]


def evaluate(op: str, *args: Any) -> Any:
    """`op` applied to `args`, which broadcast. Scalars give a numpy scalar.

    Python numbers count as float32, int32 or bool. The result may be one of the arguments.
    """
    with np.errstate(all="ignore"):
        return OPERATIONS[op](*map(_typed, args))[()]


def _typed(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value
    if isinstance(value, bool):
        return np.bool_(value)
    return np.int32(value) if isinstance(value, int) else np.float32(value)


def _rounded(function: Operation) -> Operation:
    return lambda *args: function(*(arg.astype(np.float64) for arg in args)).astype(np.float32)


_float_power = _rounded(np.power)


def _power(base: Any, exponent: Any) -> Any:
    if base.dtype.kind == "f":
        return _float_power(base, exponent)
    negative = exponent < 0
    power = np.power(base, np.where(negative, exponent & np.int32(1), exponent))
    return np.where(negative & (np.abs(base) != 1), np.int32(0), power)


def _shift_left(value: Any, count: Any) -> Any:
    return np.where((count >= 0) & (count < 32), value << (count & np.int32(31)), np.int32(0))


def _shift_right(value: Any, count: Any) -> Any:
    return value >> np.where((count >= 0) & (count < 32), count, np.int32(31))


def _to_int(value: Any) -> Any:
    if value.dtype.kind == "f":
        value = np.clip(np.where(np.isnan(value), 0.0, value.astype(np.float64)), -(2.0**31), 2.0**31 - 1)
    return value.astype(np.int32)


def _random(seed: Any, counter: Any) -> Any:
    draw: Operation = random
    return np.asarray(draw(seed, counter), np.float32)


def _wrap_index(index: Any, extent: Any) -> Any:
    negative = index < 0
    return np.where(negative, index + extent, index) if negative.any() else index + np.zeros_like(extent)


def _clamp_index(index: Any, extent: Any) -> Any:
    return np.maximum(np.minimum(_wrap_index(index, extent), extent - np.int32(1)), np.int32(0))


# numpy has no erf. It is tabulated, and the short way from the nearest entry is integrated with
# three-point Gauss-Legendre quadrature, which is good to about 1e-11 of the result.
_ERF_STEP, _ERF_END = 1 / 64, 11
_ERF_NODES = [k * _ERF_STEP for k in range(round(_ERF_END / _ERF_STEP) + 1)]
_ERF_TABLE = np.array([math.erf(x) for x in _ERF_NODES])
_ERFC_TABLE = np.array([math.erfc(x) for x in _ERF_NODES])


def _erf_from_nearest_node(x: Any) -> tuple[Any, Any]:
    """The table entry nearest to `|x|`, and how much erf grows from there."""
    size = np.minimum(np.abs(x), _ERF_END)
    node = np.rint(np.fmin(size, _ERF_END) / _ERF_STEP)
    half = (size - node * _ERF_STEP) / 2
    middle, offset = size - half, half * math.sqrt(0.6)
    sides = np.exp(-((middle - offset) ** 2)) + np.exp(-((middle + offset) ** 2))
    return node.astype(np.intp), half * (5 * sides + 8 * np.exp(-(middle**2))) * (2 / 9 / math.sqrt(math.pi))


def _erf(x: Any) -> Any:
    node, growth = _erf_from_nearest_node(x)
    return np.copysign(_ERF_TABLE[node] + growth, x)


def _erfc(x: Any) -> Any:
    node, growth = _erf_from_nearest_node(x)
    tail = _ERFC_TABLE[node] - growth
    return np.where(x < 0, 2 - tail, tail)


_THROUGH_FLOAT64: dict[str, Operation] = {
    "cbrt": np.cbrt, "hypot": np.hypot, "erf": _erf, "erfc": _erfc,
    "exp": np.exp, "exp2": np.exp2, "expm1": np.expm1,
    "log": np.log, "log2": np.log2, "log10": np.log10, "log1p": np.log1p,
    "sin": np.sin, "cos": np.cos, "tan": np.tan,
    "asin": np.arcsin, "acos": np.arccos, "atan": np.arctan, "atan2": np.arctan2,
    "sinh": np.sinh, "cosh": np.cosh, "tanh": np.tanh,
    "asinh": np.arcsinh, "acosh": np.arccosh, "atanh": np.arctanh,
}  # fmt: skip

#: Operations whose result a device only approximates, whatever its rounding.
APPROXIMATE = frozenset({*_THROUGH_FLOAT64, "sqrt", "div", "pow"})

#: Each operation, for numpy operands only. The caller silences numpy's floating-point warnings.
OPERATIONS: dict[str, Operation] = {
    "copy": lambda value: value, "select": np.where,
    "eq": np.equal, "ne": np.not_equal,
    "lt": np.less, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal,
    "and": np.logical_and, "or": np.logical_or, "not": np.logical_not,
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide,
    "floordiv": np.floor_divide, "mod": np.remainder, "fmod": np.fmod, "pow": _power, "sqrt": np.sqrt,
    "min": np.minimum, "max": np.maximum, "neg": np.negative, "abs": np.abs,
    "bitand": np.bitwise_and, "bitor": np.bitwise_or, "bitxor": np.bitwise_xor,
    "shl": _shift_left, "shr": _shift_right,
    "floor": np.floor, "ceil": np.ceil, "trunc": np.trunc, "rint": np.rint,
    "sign": np.sign, "copysign": np.copysign, "signbit": np.signbit,
    "isnan": np.isnan, "isinf": np.isinf, "isfinite": np.isfinite,
    "to_float": lambda value: value.astype(np.float32), "to_int": _to_int, "random": _random,
    "in_bounds": lambda index, extent: (index >= -extent) & (index < extent),
    "wrap_index": _wrap_index, "clamp_index": _clamp_index,
    **{name: _rounded(function) for name, function in _THROUGH_FLOAT64.items()},
}  # fmt: skip
