"""Scatter: each value goes to the element that its target names.

A fragment cannot choose where it writes, but a point can, so where the device allows, each value is drawn
as a point. Otherwise the values are sorted by target, and each element gathers from its own segment.

All arrays are 1-d. Targets are int32 from 0 to `size`, and a target of `size` drops its value.
"""

from __future__ import annotations

from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from glkernel import Array, Device, DriverError, Kernel, kernel, thread
from glkernel._api.array import launch
from glkernel._api.device import unwrap_device
from glkernel._launch import scatter as points

from .elements import as_dtype, take
from .operators import Operator, identity_reader, operator
from .reduce import reduce
from .segments import segment_ends, segmented_scan
from .sort import stable_sort
from .views import first_where, flat

_CHUNK = 256


def scatter(op: Operator, targets: Array, values: Array, size: int) -> Array:
    """For each of `size` elements, the values that target it combined, or else the identity.

    Only float32 can be drawn as points, which blending combines. It may lose a NaN in "min" and "max".
    """
    if values.dtype == np.float32 and (drawn := _as_points(op.name, size, targets, values)) is not None:
        return drawn
    keys, _, running = _sort_and_scan(op, targets, values)
    return segment_ends(keys, running, size, op.identity)


def scatter_fetch(op: Operator, targets: Array, values: Array, size: int) -> tuple[Array, Array]:
    """What `scatter` gives, and for each value, the earlier ones that have its target combined."""
    keys, order, running = _sort_and_scan(op, targets, values)
    steps = targets.size.bit_length()
    before = _preceding(op).launch(keys, order, running, targets, op.argument, steps, shape=targets.shape)
    return segment_ends(keys, running, size, op.identity), before


def totals_by_chunks(targets: Array, values: Array, size: int) -> Array:
    """As `scatter` adds float32s, for few elements: each searches the targets, which are float32s here."""
    chunks = _chunk_total.launch(targets, values, shape=(-(-targets.size // _CHUNK), size))
    return reduce(operator("add", np.float32), chunks, (0,)).reshape(size)


@kernel(checks=False)
def _chunk_total(targets: Any, values: Any) -> Any:
    total, start, own = 0.0, _CHUNK * thread.y, float(thread.x)
    for offset in range(min(_CHUNK, targets.shape[0] - start)):
        total += values[start + offset] if targets[start + offset] == own else 0.0
    return total


def last_writers(targets: Array, size: int) -> Array:
    """For each of `size` elements, the last index at which `targets` names it, or -1."""
    if (drawn := _as_points(None, size, targets)) is not None:
        return drawn
    return as_dtype(segment_ends(*stable_sort(flat(targets)), size, -1), np.int32)


def _as_points(blend: str | None, size: int, *arrays: Array) -> Array | None:
    """None if the device cannot draw them, or turns out to draw them wrongly."""
    device = arrays[0].device  # While a pipeline is exported there is none, and points are not exported.
    if isinstance(device, Device) and points.can_draw(unwrap_device(device), blend):
        with suppress(DriverError):
            return launch(points.scatter(blend), lambda: device, arrays, [], (size,))[0]
    return None


def _sort_and_scan(op: Operator, targets: Array, values: Array) -> tuple[Array, Array, Array]:
    """As views: the sorted targets, the index that each came from, and the segmented scan of their values."""
    keys, order = stable_sort(flat(targets))
    return keys, order, segmented_scan(op, keys, take(flat(values), order.reshape(targets.shape)))


@cache
def _preceding(op: Operator) -> Kernel:
    read = identity_reader(op)

    @kernel
    def preceding(keys: Any, order: Any, running: Any, targets: Any, identity: Any, steps: int) -> Any:
        """The sort is stable, so a value finds its own place by its target and then by its index."""
        target = targets[thread.x]

        def reached(i: int) -> Any:
            return keys[0, i] > target or (keys[0, i] == target and int(order[0, i]) >= thread.x)

        previous = first_where(reached, keys.shape[1], steps) - 1
        return running[0, previous] if previous >= 0 and keys[0, previous] == target else read(identity)

    return preceding
