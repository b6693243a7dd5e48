"""Stores and atomics whose indices depend on data, drawn as points."""

from __future__ import annotations

from contextlib import suppress
from functools import cache, partial
from typing import Any

import numpy as np

from glkernel import _ir as ir
from glkernel._api.array import unwrap, wrap
from glkernel._common.errors import DriverError
from glkernel._common.files import GLSL
from glkernel._compiler.passes.resumable.graph import Table
from glkernel._launch.verification import examine_points, records_of
from glkernel._runtime.array import Array
from glkernel._runtime.device import Device
from glkernel._runtime.executor import Draw

from . import _combining
from ._passes import Passes

#: Points in one draw: few enough for a float to number them, and for Ctrl-C to get a turn.
_BATCH = 1 << 20


def last_writers(passes: Passes, targets: Table, size: int) -> Table:
    """For each of `size` elements, the last thread that has it as its target, or -1."""
    if _can_draw(passes.device, None):
        nobody = passes.constant(passes.graph.const(-1), (size,))
        with suppress(DriverError):
            return passes.call(partial(_draw_points, None, 0.0), nobody, targets)
    threads = _combining.Sorted(passes, targets, size)
    return threads.at_ends(threads.order, -1)


def can_blend(device: Device, op: str) -> bool:
    found = device.executor.capabilities
    blends = found.float_blend and (op == "add" or found.blend_minmax)
    return device.limits.float_textures and blends and _can_draw(device, op)


def blend(passes: Passes, op: str, targets: Table, values: Table, size: int) -> Table:
    """For each of `size` elements, the float values of the threads that target it, combined."""
    nothing = _combining.identity(passes.graph, op, ir.FLOAT)
    if _can_draw(passes.device, op):
        totals = passes.constant(nothing, (size,))
        with suppress(DriverError):
            return passes.call(partial(_draw_points, op, nothing.detail), totals, targets, values)
    threads = _combining.Sorted(passes, targets, size)
    return threads.at_ends(threads.running(op, values), nothing.detail)


def _can_draw(device: Device, op: str | None) -> bool:
    """Sorting the threads is the plain form, for a device that has no points or gets them wrong."""
    wrong = device.verify and records_of(device).difference(_sources(op))
    return device.limits.vertex_textures and not wrong


@cache
def _sources(op: str | None) -> tuple[str, str, str]:
    """The two shaders, and the blending, which drivers may compile into them."""
    names = "scatter.vert", "scatter_blend.frag" if op else "scatter_owner.frag"
    vertex, fragment = ((GLSL / name).read_text(encoding="utf-8") for name in names)
    return vertex, fragment, op or ""


def _draw_points(op: Any, nothing: float, *arrays: Any) -> Any:
    return wrap(_points(op, nothing, *map(unwrap, arrays)))


def _points(op: Any, nothing: float, fresh: Array, targets: Array, values: Array | None = None) -> Array:
    """Draws into `fresh`, which nothing else may have read."""
    device, sources = fresh.device, _sources(op)
    shader = device.shaders.get(*sources[:2]).handle
    samplers = [("targets", targets.texture.handle)]
    if values is not None:
        samplers.append(("values", values.texture.handle))
    own, to, source = (
        array.placement.layout for array in (targets, fresh, targets if values is None else values)
    )

    def draw(points: range) -> None:
        for first in points[::_BATCH]:
            uniforms = [
                (own.width, own.height, first % 65536, first // 65536),
                (to.width, to.height, to.encoding.lanes, nothing),
                (source.width, source.height, 0, 0),
                tuple(fresh.size.to_bytes(4, "little")),
            ]
            floats, count = np.array(uniforms, np.float32).tobytes(), min(_BATCH, points.stop - first)
            device.executor.draw(
                Draw(shader, samplers, [fresh.texture.handle], floats, points=count, blend=op)
            )
            if targets.size > _BATCH:
                device.executor.finish()

    records = records_of(device)
    if device.verify and records.get(sources) is None:
        records.add(sources, examine_points(draw, op, fresh, targets, values))
    else:
        draw(range(targets.size))
    if not _can_draw(device, op):
        raise records.error("a scatter", sources)
    return fresh
