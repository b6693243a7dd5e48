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
    """The function computed in float64 or complex128, and rounded once."""

    def computed(*args: Any) -> Any:
        widest = np.complex128 if args[0].dtype.kind == "c" else np.float64
        return function(*(arg.astype(widest) for arg in args)).astype(args[0].dtype)

    return computed


_float_power = rounded(np.power)


def power(base: Any, exponent: Any) -> Any:
    if base.dtype.kind in "fc":
        return _float_power(base, exponent)
    negative, whole = exponent < 0, base.dtype.type
    power = np.power(base, np.where(negative, exponent & whole(1), exponent))
    return np.where(negative & (np.abs(base) != 1), whole(0), power)


def shift_left(value: Any, count: Any) -> Any:
    bits, whole = 8 * value.dtype.itemsize, value.dtype.type
    return np.where((count >= 0) & (count < bits), value << (count & whole(bits - 1)), whole(0))


def shift_right(value: Any, count: Any) -> Any:
    bits, whole = 8 * value.dtype.itemsize, value.dtype.type
    inside = (count >= 0) & (count < bits)
    return np.where(inside, value >> (count & whole(bits - 1)), value >> whole(bits - 1) >> whole(1))


def conversion(type: Type) -> Operation:
    """As `astype`, but a float saturates in an int. So does any int in `INT`, which is for indices."""
    wanted = NUMPY_TYPE[type]

    def convert(value: Any) -> Any:
        if type.kind not in "iu" or not (
            value.dtype.kind == "f" or (type is INT and value.dtype.kind != "b")
        ):
            return value.astype(wanted)
        size = np.where(np.isnan(value), 0.0, value.astype(np.float64))
        # The largest int64 is no float64, so the upper end is not clipped to.
        beyond = size >= float(type.high + 1)
        whole = np.where(beyond, 0.0, np.maximum(size, float(type.low))).astype(wanted)
        return np.where(beyond, wanted(type.high), whole)

    return convert


def complex_of(real: Any, imaginary: Any) -> Any:
    """Arithmetic would turn an infinite part into NaN."""
    made = np.empty(np.broadcast(real, imaginary).shape, np.result_type(real, np.complex64))
    made.real, made.imag = real, imaginary
    return made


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


def error_function(for_float32: Operation, exact: Callable[[float], float]) -> Operation:
    quick, slow = rounded(for_float32), np.vectorize(exact, [np.float64])
    return lambda x: slow(x) if x.dtype == np.float64 else quick(x)


def erf(x: Any) -> Any:
    node, growth = _erf_from_nearest_node(x)
    return np.copysign(_ERF_TABLE[node] + growth, x)


def erfc(x: Any) -> Any:
    node, growth = _erf_from_nearest_node(x)
    tail = _ERFC_TABLE[node] - growth
    return np.where(x < 0, 2 - tail, tail)
