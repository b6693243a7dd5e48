"""Stores and atomics whose indices depend on data, drawn as points."""

from __future__ import annotations

from functools import cache, partial
from typing import Any

import numpy as np

from .. import ir
from .._shaders import FOLDER
from ..passes.resumable.graph import Table
from ..runtime.array import Array
from ..runtime.device import Device
from ..runtime.executor import Draw
from . import _combining
from ._passes import Passes

#: Points in one draw: few enough for a float to number them, and for Ctrl-C to get a turn.
_BATCH = 1 << 20


def last_writers(passes: Passes, targets: Table, size: int) -> Table:
    """For each of `size` elements, the last thread that has it as its target, or -1."""
    if not passes.device.limits.vertex_textures:
        threads = _combining.Sorted(passes, targets, size)
        return threads.at_ends(threads.order, -1)
    nobody = passes.constant(passes.graph.const(-1), (size,))
    return passes.call(partial(_draw_points, None, 0.0), nobody, targets)


def can_blend(device: Device, op: str) -> bool:
    limits, found = device.limits, device._executor.capabilities
    blends = found.float_blend and (op == "add" or found.blend_minmax)
    return limits.vertex_textures and limits.float_textures and blends


def blend(passes: Passes, op: str, targets: Table, values: Table, size: int) -> Table:
    """For each of `size` elements, the float values of the threads that target it, combined."""
    nothing = _combining.identity(passes.graph, op, ir.FLOAT)
    totals = passes.constant(nothing, (size,))
    return passes.call(partial(_draw_points, op, nothing.detail), totals, targets, values)


@cache
def _source(name: str) -> str:
    return (FOLDER / name).read_text(encoding="utf-8")


def _draw_points(op: Any, nothing: float, fresh: Array, targets: Array, values: Array | None = None) -> Array:
    """Draws into `fresh`, which nothing else may have read."""
    device = fresh._device
    fragment = _source("scatter_owner.frag" if values is None else "scatter_blend.frag")
    shader = device._shaders.get(_source("scatter.vert"), fragment).handle
    samplers = [("targets", targets._texture.handle)]
    if values is not None:
        samplers.append(("values", values._texture.handle))
    own, to, source = (
        array._placement.layout for array in (targets, fresh, targets if values is None else values)
    )
    for first in range(0, targets.size, _BATCH):
        uniforms = [
            (own.width, own.height, first % 65536, first // 65536),
            (to.width, to.height, to.encoding.lanes, nothing),
            (source.width, source.height, 0, 0),
            tuple(fresh.size.to_bytes(4, "little")),
        ]
        floats, count = np.array(uniforms, np.float32).tobytes(), min(_BATCH, targets.size - first)
        device._executor.draw(Draw(shader, samplers, [fresh._texture.handle], floats, points=count, blend=op))
        if targets.size > _BATCH:
            device._executor.finish()
    return fresh
