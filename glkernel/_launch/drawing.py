"""Running a launch: at once where it is short, else in slices."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from glkernel._ir.target.formula import Number
from glkernel._ir.target.launch import Launch, Step
from glkernel._runtime.array import Array, unsettled
from glkernel._runtime.device import Device
from glkernel._runtime.executor import Draw, Handle, Rect
from glkernel._runtime.pacing import SLICE_SECONDS
from glkernel._runtime.pool import Shader, Texture, size_in_bytes
from glkernel._runtime.status import Status

from .diagnosis import diagnose

#: The diagnostic program may run a texel's threads in turn, out of the same loop budget.
_BUDGET_MARGIN = 4


class SpeculationError(Exception):
    """A thread of a speculative program failed, so the complete one has to be drawn."""


def run(
    device: Device, launch: Launch, arrays: Sequence[Array], scalars: Sequence[Number]
) -> tuple[Array, ...]:
    """Draw a launch on the device, which the caller holds. A fault travels with the results."""
    inputs = [array.texture for array in arrays]
    parents = unsettled(arrays)
    surfaces = [device.texture(surface.size) for surface in launch.surfaces]
    status = draw_launch(device, launch, inputs, surfaces, scalars, parents)
    return tuple(
        [Array(device, launch.surfaces[index], surfaces[index], status) for index in launch.program.results]
    )


def quick_seconds(device: Device, launch: Launch, step: Step, shader: Shader) -> float | None:
    """How long the pass may take, if it is safe to draw it whole and not wait."""
    source = step.source
    allowance = launch.program.max_iterations if source.open_ended else 1
    budget = device.quirks.loop_budget
    if budget and source.can_fail and (source.open_ended or step.iterations * _BUDGET_MARGIN > budget):
        return None
    seconds = device.pacer.seconds(step, shader, allowance)
    return seconds if seconds <= SLICE_SECONDS else None


def make_draw(
    launch: Launch,
    step: Step,
    shader: Shader,
    textures: Sequence[Texture],
    surfaces: Sequence[Texture],
    scalars: Sequence[Number],
) -> Draw:
    """`textures` are the inputs, then `surfaces`."""
    source = step.source
    return Draw(
        shader.handle,
        [(name, textures[index].handle) for name, index in source.samplers],
        [surfaces[index].handle for index in source.targets],
        step.floats(scalars),
        step.ints,
        (launch.program.max_iterations, 0),
        step.rect,
        step.target.texels if source.can_fail else None,
    )


def draw_launch(
    device: Device,
    launch: Launch,
    inputs: Sequence[Texture],
    surfaces: Sequence[Texture],
    scalars: Sequence[Number],
    parents: Sequence[Status],
) -> Status | None:
    """Draw every pass into `surfaces`. `parents` are the statuses that the inputs carry.

    A speculative launch is waited for, since nothing may read its results until they are known to be good.
    """
    textures = [*inputs, *surfaces]
    queries: list[Handle] = []
    for parent in parents:
        if parent.error is not None:
            return parent
    for step in launch.steps:
        shader = device.shaders.get(launch.program.vertex, step.source.fragment, launch.program.name)
        draw = make_draw(launch, step, shader, textures, surfaces, scalars)
        seconds = quick_seconds(device, launch, step, shader)
        if seconds is not None:
            device.pacer.queue(seconds)
            query = device.executor.draw(draw)
            if query is not None and launch.program.speculative:
                if not device.executor.complete(query):
                    raise SpeculationError
                device.pacer.idle()
            elif query is not None:
                queries.append(query)
            continue
        # What a failed launch left behind could keep this one busy for no purpose.
        so_far = _defer(device, launch, textures, len(inputs), scalars, parents, queries)
        if so_far is not None:
            device.statuses.settle(so_far)
            if so_far.error is not None:
                return so_far
        parents, queries = (), []
        attempt = partial(_attempt, device, draw)
        failed = device.pacer.sweep(step, shader, launch.program.max_iterations, attempt)
        if failed is not None and launch.program.speculative:
            raise SpeculationError
        if failed is not None:
            # The other half of a split draw may hold an earlier thread that fails.
            suspect = None if launch.steps[-1].rect else (step, failed)
            return diagnose(device, launch, inputs, scalars, suspect)
    return _defer(device, launch, textures, len(inputs), scalars, parents, queries)


def _defer(
    device: Device,
    launch: Launch,
    textures: Sequence[Texture],
    inputs: int,
    scalars: Sequence[Number],
    parents: Sequence[Status],
    queries: list[Handle],
) -> Status | None:
    if not queries:
        return device.statuses.inherit(parents)
    # The closure keeps the targets out of the pool too, since a query may have to look at them.
    held = sum([size_in_bytes(texture.size) for texture in textures])
    return device.statuses.open(
        parents, queries, lambda: diagnose(device, launch, textures[:inputs], scalars), held
    )


def _attempt(device: Device, draw: Draw, rect: Rect, allowance: int) -> bool:
    draw.rect, draw.control = rect, (allowance, 0)
    query = device.executor.draw(draw)
    if query is None:
        device.executor.finish()
        return True
    return device.executor.complete(query)
