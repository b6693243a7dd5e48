"""A small call from numpy to numpy. Most of its time would go into finding textures and describing draws."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glkernel._ir.target.formula import Number
from glkernel._ir.target.launch import Launch, Placement
from glkernel._runtime import host
from glkernel._runtime.array import read, write
from glkernel._runtime.device import Device
from glkernel._runtime.pool import size_in_bytes

from . import drawing

#: The most that one kernel keeps out of the pool between its calls.
_MOST_BYTES = 256 << 10


def is_small(launch: Launch, inputs: Sequence[Placement]) -> bool:
    return sum(size_in_bytes(place.size) for place in (*inputs, *launch.surfaces)) <= _MOST_BYTES


class RoundTrip:
    """A verified launch with textures of its own. No array shares them, so every call can reuse them.

    Both methods are called with the device held.
    """

    def __init__(
        self,
        device: Device,
        launch: Launch,
        inputs: Sequence[Placement],
        names: Sequence[str],
        scalars: Sequence[Number],
    ) -> None:
        self.launch, program = launch, launch.program
        self._textures = textures = [device.texture(place.size) for place in (*inputs, *launch.surfaces)]
        surfaces = textures[len(inputs) :]
        self._inputs = list(zip(textures, inputs, names, strict=False))
        self._results = [(surfaces[index].handle, launch.surfaces[index]) for index in program.results]
        self._draws = []
        for step in launch.steps:
            shader = device.shaders.get(program.vertex, step.source.fragment, program.name)
            self._draws.append((step, drawing.make_draw(launch, step, shader, textures, surfaces, scalars)))

    def run(self, device: Device, arrays: Sequence[Any], scalars: Sequence[Number]) -> list[NDArray[Any]]:
        """There are no results if a draw is long or a thread fails. An ordinary launch deals with both."""
        executor, launch, program = device.executor, self.launch, self.launch.program
        for index, (texture, place, name) in enumerate(self._inputs):
            write(executor, texture, place, arrays[index], name)
        for step, draw in self._draws:
            # The cache may have deleted the shader since the last call.
            shader = device.shaders.get(program.vertex, step.source.fragment, program.name)
            if (seconds := drawing.quick_seconds(device, launch, step, shader)) is None:
                return []
            device.pacer.queue(seconds)
            draw.shader, draw.floats = shader.handle, step.floats(scalars)
            query = executor.draw(draw)
            if query is not None and not executor.complete(query):
                return []
        results = []
        for handle, place in self._results:
            results.append(out := np.empty(place.shape, host.NUMPY_DTYPES[place.dtype]))
            read(executor, handle, place, out)
        device.pacer.idle()
        return results
