"""Binary search, for use inside kernels."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any


def first_where(holds: Callable[[int], Any], length: int, steps: int) -> int:
    """The first index at which `holds` is true, or `length`. From there on it must stay true.

    `steps` is `length.bit_length()`, from the host, so that the compiler knows the loop's trip count.
    """
    low, high = 0, length
    for _ in range(steps):
        if low < high:
            middle = low + (high - low) // 2
            if holds(middle):
                high = middle
            else:
                low = middle + 1
    return low
