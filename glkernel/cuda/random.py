"""numba's xoroshiro128+ generators: one for each thread, with the same bits for a seed."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ._arrays.ndarray import DeviceNDArray, device_array
from ._dialects.intrinsics import Intrinsic
from ._generators import STATE, advance, seeded

__all__ = [
    "create_xoroshiro128p_states", "init_xoroshiro128p_states", "xoroshiro128p_dtype", "xoroshiro128p_next",
    "xoroshiro128p_normal_float32", "xoroshiro128p_normal_float64", "xoroshiro128p_uniform_float32",
    "xoroshiro128p_uniform_float64",
]  # fmt: skip

xoroshiro128p_dtype = STATE


def create_xoroshiro128p_states(
    n: int, seed: int, subsequence_start: int = 0, stream: object = 0
) -> DeviceNDArray:
    """The states of `n` generators on the device, each 2**64 steps after the one before."""
    states = device_array(n, STATE)
    init_xoroshiro128p_states(states, seed, subsequence_start)
    return states


def init_xoroshiro128p_states(
    states: DeviceNDArray, seed: int, subsequence_start: int = 0, stream: object = 0
) -> None:
    """Seed a device array of `xoroshiro128p_dtype`."""
    if not isinstance(states, DeviceNDArray) or states.dtype != STATE or states.ndim != 1:
        raise TypeError("states must be a device array of xoroshiro128p_dtype, with one axis")
    states.copy_to_device(seeded(len(states), seed, subsequence_start))


def _next(states: Any, index: Any) -> Any:
    return advance(states, np.int64(index))


def _uniform64(states: Any, index: Any) -> Any:
    return np.float64(np.int64(_next(states, index) >> 11)) * 2.0**-53


def _uniform32(states: Any, index: Any) -> Any:
    return np.float32(_uniform64(states, index))


def _normal(states: Any, index: Any, real: Any) -> Any:
    """By the Box-Muller transform, which numba gives float32s whatever the result's type."""
    first, second = _uniform32(states, index), _uniform32(states, index)
    return np.sqrt(real(-2) * np.log(first)) * np.cos(real(math.tau) * second)


def _drawing(name: str, body: Any, result: str) -> Intrinsic:
    name = f"xoroshiro128p_{name}"
    doc = f"`{name}(states, index)`: that generator's next {result}."
    return Intrinsic(f"random.{name}", "", body, doc, takes_states=True)


xoroshiro128p_next = _drawing("next", _next, "uint64")
xoroshiro128p_uniform_float32 = _drawing("uniform_float32", _uniform32, "float32 from 0 to 1")
xoroshiro128p_uniform_float64 = _drawing("uniform_float64", _uniform64, "float64 from 0 to 1")
xoroshiro128p_normal_float32 = _drawing(
    "normal_float32", lambda states, index: _normal(states, index, np.float32), "standard normal float32"
)
xoroshiro128p_normal_float64 = _drawing(
    "normal_float64", lambda states, index: _normal(states, index, np.float64), "standard normal float64"
)
