"""A scatter drawn as points: each value lands on the element that its target names."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from glkernel import _ir as ir
from glkernel._common.files import GLSL
from glkernel._ir.target.formula import Number
from glkernel._ir.target.program import Options
from glkernel._runtime.array import Array
from glkernel._runtime.contexts import is_software
from glkernel._runtime.device import Device
from glkernel._runtime.executor import Draw

from .launcher import Launcher, Operand
from .verification import examine_points, records_of

#: Points in one draw: few enough for a float to number them, and for Ctrl-C to get a turn.
_BATCH = 1 << 20
#: What an element holds if nothing lands on it, for each way to combine what does.
_NOTHING = {None: -1, "add": 0.0, "min": math.inf, "max": -math.inf}


class Scatter(Launcher):
    """Its arrays are int32 targets and float32 values, and its shape is that of the result. All are 1-D.

    `op` combines the values that have one target. With None there are no values, and an element gets the
    last position that has it as its target. A target past the end is dropped. The kernel only fills the
    result beforehand, so a recording that holds a scatter cannot be exported.
    """

    def __init__(self, op: str | None) -> None:
        self.op, span = op, ir.Span("<scatter>", 1)
        nothing = ir.Const(_NOTHING[op], ir.FLOAT if op else ir.INT)
        results = (ir.Result("float32" if op else "int32", (nothing,)),)
        super().__init__(ir.Kernel("scatter", 1, (), (), (), results, span))

    def launch(
        self,
        device: Device,
        arrays: Sequence[Operand],
        scalars: Sequence[Number],
        shape: tuple[int, ...],
        options: Options | None = None,
    ) -> tuple[Array, ...]:
        """Raises a fault that the arrays carry, and DriverError if the driver gets points wrong."""
        given = [array for array in arrays if isinstance(array, Array)]
        assert len(given) == len(arrays), "the arrays of a scatter are on the device"
        with device.hold():
            for array in given:
                array.settle()
            return (_draw_points(self.op, *super().launch(device, [], [], shape), *given),)


scatter = cache(Scatter)


def can_draw(device: Device, op: str | None) -> bool:
    """Whether the device has points and this blending, and has not got them wrong."""
    if not device.limits.vertex_textures:
        return False
    found = device.executor.capabilities
    if op and not (
        device.limits.float_textures and found.float_blend and (op == "add" or found.blend_minmax)
    ):
        return False
    return not (device.verify and records_of(device).difference(_sources(op)))


@cache
def _sources(op: str | None) -> tuple[str, str, str]:
    """The two shaders, and the blending, which drivers may compile into them."""
    names = "scatter.vert", "scatter_blend.frag" if op else "scatter_owner.frag"
    vertex, fragment = ((GLSL / name).read_text(encoding="utf-8") for name in names)
    return vertex, fragment, op or ""


def _draw_points(op: Any, fresh: Array, targets: Array, values: Array | None = None) -> Array:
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
                (to.width, to.height, to.encoding.lanes, _NOTHING[op] if op else 0),
                (source.width, source.height, 0, 0),
                tuple(fresh.size.to_bytes(4, "little")),
            ]
            floats, count = np.array(uniforms, np.float32).tobytes(), min(_BATCH, points.stop - first)
            device.executor.draw(
                Draw(shader, samplers, [fresh.texture.handle], floats, points=count, blend=op)
            )
            if targets.size > _BATCH:
                device.executor.finish()

    if is_software(device.executor.capabilities.renderer):
        # Mesa 22's llvmpipe may run a vertex shader while its textures are still being drawn, if the
        # last points had the same ones, as the pool of textures makes likely in a loop.
        device.executor.finish()
    records = records_of(device)
    if device.verify and records.get(sources) is None:
        records.add(sources, examine_points(draw, op, fresh, targets, values))
    else:
        draw(range(targets.size))
    if not can_draw(device, op):
        raise records.error("a scatter", sources)
    return fresh
