"""Finding which thread of an incomplete draw failed, at which line, and on what value."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from glkernel._common.errors import DeviceError, kernel_error
from glkernel._ir.target.formula import Number
from glkernel._ir.target.launch import Launch, Step
from glkernel._ir.target.program import Question, Site
from glkernel._runtime.device import Device
from glkernel._runtime.executor import Draw, Rect
from glkernel._runtime.pool import Texture
from glkernel._runtime.status import Status


def diagnose(
    device: Device,
    launch: Launch,
    inputs: Sequence[Texture],
    scalars: Sequence[Number],
    suspect: tuple[Step, Rect] | None = None,
) -> Status:
    """The status of a launch that left texels unwritten: in `suspect`, if that much is known."""
    diagnostic = launch.diagnostic()
    # A pass that reads an earlier one's surfaces only rearranges them.
    steps = [s for s in diagnostic.steps if all(index < len(inputs) for _, index in s.source.samplers)]
    places: list[tuple[Step, Rect | None]] = [(step, None) for step in steps]
    if suspect is not None:
        places[:0] = [(step, suspect[1]) for step in steps if step.target == suspect[0].target]
    for step, start in places:
        status = _DiagnosticPass(device, diagnostic, step, inputs, scalars).search(start)
        if status is not None:
            return status
    return Status(
        DeviceError(
            f"a draw of kernel {launch.program.name!r} left results unwritten, yet no thread fails when "
            "it is run again. The driver may have dropped the draw, or a check may hang on the last bit "
            "of a float."
        )
    )


class _DiagnosticPass:
    """Questions put to one diagnostic pass."""

    def __init__(
        self, device: Device, launch: Launch, step: Step, inputs: Sequence[Texture], scalars: Sequence[Number]
    ) -> None:
        self._device, self._launch, self._step = device, launch, step
        self._shader = device.shaders.get(launch.program.vertex, step.source.fragment, launch.program.name)
        self._answers = device.texture((step.target.width, step.target.height, "rgba8"))
        samplers = [(name, inputs[index].handle) for name, index in step.source.samplers]
        self._draw = Draw(
            self._shader.handle, samplers, [self._answers.handle], step.floats(scalars), step.ints
        )
        self._status: Status | None = None

    def search(self, start: Rect | None) -> Status | None:
        most = self._launch.program.max_iterations

        def attempt(rect: Rect, allowance: int) -> bool:
            # Once a fault is known, failing every attempt is the quickest way out of the sweep.
            return self._status is None and self._is_clear(rect, allowance)

        if start is None:
            self._device.pacer.sweep(self._step, self._shader, most, attempt)
        else:
            attempt(start, most)
        return self._status

    def _ask(self, question: int, rect: Rect, allowance: int) -> NDArray[np.int32]:
        executor = self._device.executor
        self._draw.rect, self._draw.control = rect, (allowance, int(question))
        executor.draw(self._draw)
        answers = np.empty((rect[3], rect[2]), np.int32)
        executor.read(self._answers.handle, rect, answers.reshape(-1).view(np.uint8))
        return answers

    def _codes(self, rect: Rect, allowance: int) -> NDArray[np.int32]:
        """Each texel's answer to `Question.SITE`, and 0 past the last texel."""
        x, y, _, rows = rect
        codes = self._ask(Question.SITE, rect, allowance)
        last_row, in_last_row = divmod(self._step.target.texels, self._step.target.width)
        if y <= last_row < y + rows:
            codes[last_row - y, max(0, in_last_row - x) :] = 0
        if codes.min() < 0 or codes.max() > len(self._launch.program.sites):
            raise DeviceError("the driver gave nonsense for the shader that finds a failed thread")
        return codes

    def _is_clear(self, rect: Rect, allowance: int) -> bool:
        program, width = self._launch.program, self._step.target.width
        final = np.array([False] + [site.kind != "loop" for site in program.sites])
        x, y, columns, rows = rect
        codes = self._codes(rect, allowance)
        if not codes.any():
            return True
        # Running out of an allowance below the kernel's own limit is no fault.
        faults = codes != 0 if allowance == program.max_iterations else final[codes]
        if not faults.any():
            return False
        while True:
            if faults.any():
                rows, column = divmod(int(faults.argmax()), columns)
                site, texel = program.sites[codes[rows, column] - 1], (x + column, y + rows, 1, 1)
            # A slice may be part of a band, whose upper rows hold earlier threads further right.
            # Those are worth finding, unless that means waiting for more endless loops.
            x += columns
            if not rows or x >= width or not final[codes[codes != 0]].all():
                break
            columns = min(columns, width - x)
            codes = self._codes((x, y, columns, rows), allowance)
            faults = final[codes]
        self._status = self._describe(site, texel, allowance)
        return False

    def _describe(self, site: Site, texel: Rect, allowance: int) -> Status:
        def ask(question: int, *needed_for: str) -> NDArray[np.int32]:
            if not any(field in site.message for field in needed_for):
                return np.zeros((1, 1), np.int32)
            return self._ask(question, texel, allowance)

        first, second = ask(Question.FIRST, "{first}", "{wide}"), ask(Question.SECOND, "{second}", "{wide}")
        real = ask(Question.FLOAT, "{float}").view(np.float32)[0, 0]
        # Running an endless loop to its limit again is slow. A single iteration fails in this texel
        # too, though perhaps in another of its threads, which differ only along the last axis or two.
        rank, threads = self._launch.rank, self._launch.program.threads_per_fragment
        shared = rank - 1 - (threads > 4) if site.kind == "loop" and not site.driver_limit else 0
        thread = tuple(
            self._ask(Question.THREAD + axis, texel, 1 if axis < shared else allowance).item()
            for axis in range(rank)
        )
        message = site.describe(first.item(), second.item(), float(str(real)))
        return Status(
            kernel_error(site.kind, message, site.file, site.line, site.source, thread), site.driver_limit
        )
