"""The numpy forms of the operations for which no one function of numpy will do. `ops` lists them all."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from glkernel._common import random as _random

from .types import INT, Type

#: The numpy scalar type that holds each IR type.
NUMPY_TYPE: dict[Type, type[np.generic]] = {type: np.dtype(type.dtype).type for type in Type}

Operation = Callable[..., Any]


def rounded(function: Operation) -> Operation:
    """The function computed in float64, and rounded once."""
    return lambda *args: function(*(arg.astype(np.float64) for arg in args)).astype(np.float32)


_float_power = rounded(np.power)


def power(base: Any, exponent: Any) -> Any:
    if base.dtype.kind == "f":
        return _float_power(base, exponent)
    negative = exponent < 0
    power = np.power(base, np.where(negative, exponent & np.int32(1), exponent))
    return np.where(negative & (np.abs(base) != 1), np.int32(0), power)


def shift_left(value: Any, count: Any) -> Any:
    return np.where((count >= 0) & (count < 32), value << (count & np.int32(31)), np.int32(0))


def shift_right(value: Any, count: Any) -> Any:
    return value >> np.where((count >= 0) & (count < 32), count, np.int32(31))


def to_int(value: Any) -> Any:
    if value.dtype.kind == "f":
        value = np.clip(np.where(np.isnan(value), 0.0, value.astype(np.float64)), INT.low, INT.high)
    return value.astype(np.int32)


def beyond_ints(value: Any) -> Any:
    return ~(np.abs(value.astype(np.float64)) < -INT.low)


def random(seed: Any, counter: Any) -> Any:
    draw: Operation = _random.random
    return np.asarray(draw(seed, counter), np.float32)


def wrap_index(index: Any, extent: Any) -> Any:
    negative = index < 0
    return np.where(negative, index + extent, index) if negative.any() else index + np.zeros_like(extent)


def clamp_index(index: Any, extent: Any) -> Any:
    return np.maximum(np.minimum(wrap_index(index, extent), extent - np.int32(1)), np.int32(0))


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


def erf(x: Any) -> Any:
    node, growth = _erf_from_nearest_node(x)
    return np.copysign(_ERF_TABLE[node] + growth, x)


def erfc(x: Any) -> Any:
    node, growth = _erf_from_nearest_node(x)
    tail = _ERFC_TABLE[node] - growth
    return np.where(x < 0, 2 - tail, tail)
