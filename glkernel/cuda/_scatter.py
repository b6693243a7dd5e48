"""Stores and atomics whose indices depend on data, drawn as points."""

from __future__ import annotations

from contextlib import suppress
from functools import partial

from glkernel import _ir as ir
from glkernel._api.array import Array, launch
from glkernel._common.errors import DriverError
from glkernel._launch.scatter import can_draw, scatter
from glkernel._runtime.device import Device

from . import _combining
from ._passes import Passes
from ._symbolic.expressions import Tensor


def last_writers(passes: Passes, targets: Tensor, size: int) -> Tensor:
    """For each of `size` elements, the last thread that has it as its target, or -1."""
    if can_draw(passes.device, None):
        with suppress(DriverError):
            return passes.call(partial(_draw_points, None, size), targets)
    threads = _combining.Sorted(passes, targets, size)
    return threads.at_ends(threads.order, -1)


def can_blend(device: Device, op: str) -> bool:
    return can_draw(device, op)


def blend(passes: Passes, op: str, targets: Tensor, values: Tensor, size: int) -> Tensor:
    """For each of `size` elements, the float values of the threads that target it, combined."""
    if can_draw(passes.device, op):
        with suppress(DriverError):
            return passes.call(partial(_draw_points, op, size), targets, values)
    threads = _combining.Sorted(passes, targets, size)
    return threads.at_ends(
        threads.running(op, values), _combining.identity(passes.graph, op, ir.FLOAT).detail
    )


def _draw_points(op: str | None, size: int, *arrays: Array) -> Array:
    return launch(scatter(op), lambda: arrays[0].device, arrays, [], (size,))[0]
