"""float16, which a shader holds as a float that has been rounded to 11 bits."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

_SMALLEST_NORMAL = 2.0**-14
#: Halfway from the largest float16 to the next power of two.
_OVERFLOWS = 65520.0


def to_float16(op: Callable[..., Any], x: Any) -> Any:
    """The nearest float16, ties to even. `op` emits an operation, and takes Python floats too.

    Every product is by a power of two, so no driver can round it otherwise.
    """
    size = op("abs", x)
    power, inverse = _SMALLEST_NORMAL, 1 / _SMALLEST_NORMAL
    for bits in (16, 8, 4, 2, 1):
        higher = op("mul", power, 2.0**bits)
        reached = op("ge", size, higher)
        power = op("select", reached, higher, power)
        inverse = op("select", reached, op("mul", inverse, 2.0**-bits), inverse)
    steps = op("rint", op("mul", x, op("mul", inverse, 1024.0)))
    nearest = op("mul", steps, op("mul", power, 1 / 1024))
    return op("select", op("ge", size, _OVERFLOWS), op("copysign", math.inf, x), nearest)
