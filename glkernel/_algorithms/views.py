"""Arrays reshaped so that one kernel serves every rank and axis.

A *view* has shape `(outer, length, inner)`, and an algorithm works along its axis 1, on each 1-d slice
apart. Where `inner` would be 1 it is left out, because a last axis of 1 wastes three of a texel's lanes.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from glkernel import Array, Kernel, thread
from glkernel._api.array import recorder
from glkernel._api.symbols import Symbol

Shape = tuple[int, ...]


def position() -> int:
    """In a kernel: the thread's index along axis 1."""
    return thread.index[1]


def element(view: Any, i: int) -> Any:
    """In a kernel: element `i` of the thread's slice."""
    if view.ndim == 2:
        return view[thread.y, i]
    return view[thread.z, i, thread.x]


def first_where(holds: Callable[[int], Any], length: int, steps: int) -> int:
    """In a kernel: binary search for the first index from which `holds` is true, or else `length`.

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


def view_shape(shape: Shape, start: int, stop: int) -> Shape:
    """The view whose axis 1 is axes `start` to `stop - 1` of `shape`, flattened."""
    outer, length, inner = math.prod(shape[:start]), math.prod(shape[start:stop]), math.prod(shape[stop:])
    return (outer, length) if not isinstance(inner, Symbol) and inner == 1 else (outer, length, inner)


def flat(a: Array) -> Array:
    """The view with all the elements in one slice."""
    return a.reshape((1, a.size))


def resized(view: Array, length: int) -> Shape:
    return (view.shape[0], length, *view.shape[2:])


def blocks_of(view: Array, size: int) -> Shape:
    """The launch shape with one thread for every `size` elements of a slice."""
    return resized(view, -(-view.shape[1] // size))


def may_exceed(length: int, most: int, shortened: int) -> bool:
    """Whether another pass is needed for a `length` that earlier ones have `shortened` so many times over.

    An exported pipeline takes any length, so it has the passes of the longest.
    """
    return most * shortened < 2**31 if isinstance(length, Symbol) else length > most


def further_pass(kernel: Kernel, *arguments: Any, shape: Shape) -> tuple[Array, ...]:
    """Launch a kernel that only copies its last arrays if they have `shape` already. A module skips that."""
    made = kernel.launch(*arguments, shape=shape)
    if isinstance(shape[1], Symbol):
        recorder.get().make_optional()
    return made if isinstance(made, tuple) else (made,)
