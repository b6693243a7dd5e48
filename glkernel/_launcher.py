"""Launching one IR kernel: kernels, operations and CUDA all come through here."""

from __future__ import annotations

import copy
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from time import perf_counter
from typing import Any

from numpy.typing import NDArray

from . import ir
from ._caches import remember
from ._compiler import Variants
from ._errors import KernelError, LimitError, LoopLimitError
from ._tuning import stored_options
from ._verification import examine, records_of
from .runtime import drawing, host
from .runtime.array import Array, empty, recorder, unsettled, upload_to
from .runtime.device import Device
from .runtime.launch import Launch, Placement
from .target.formula import Number
from .target.profile import Target
from .target.program import Options

Operand = Array | NDArray[Any]
_Form = tuple[Target, Options, bool]  # as `Variants` takes them

_MOST_LAUNCHES = 64
_MOST_TARGETS = 16
#: The compiler shares tables between kernels. It never holds a device, so this cannot deadlock with one.
_compiling = threading.RLock()


class Launcher:
    """Caches a kernel's programs for each target, and its launches for each set of sizes.

    `is_current` says whether the values that the kernel captured are still the same.
    """

    def __init__(self, kernel: ir.Kernel, is_current: Callable[[], bool] = lambda: True) -> None:
        self.kernel, self.is_current = kernel, is_current
        self.generation = 0  # how often `forget` has been called, for those who keep launches of their own
        self._whole = [index for index, scalar in enumerate(kernel.scalars) if scalar.type is not ir.FLOAT]
        self._names = [f"argument {buffer.name!r}" for buffer in kernel.buffers]
        self._variants: dict[_Form, Variants] = {}
        self._launches: dict[tuple[object, ...], Launch] = {}

    def launch(
        self,
        device: Device,
        arrays: Sequence[Operand],
        scalars: Sequence[Number],
        shape: tuple[int, ...],
        options: Options | None = None,
    ) -> tuple[Array, ...]:
        """Start the kernel. Numpy arrays, and arrays from other devices, are copied to `device`."""
        if (recording := recorder.get()) is not None:
            recorded: tuple[Array, ...] = recording.launch(self, arrays, scalars, shape)
            return recorded
        arrays = localise(device, arrays)
        with device._hold():
            return self._launch(device, arrays, scalars, shape, options)

    def compute(
        self, device: Device, arrays: Sequence[Operand], scalars: Sequence[Number], shape: tuple[int, ...]
    ) -> list[NDArray[Any]]:
        """Launch and download, binding the context only once."""
        arrays = localise(device, arrays)
        with device._hold():
            return [array._download() for array in self._launch(device, arrays, scalars, shape, None)]

    def _launch(
        self,
        device: Device,
        arrays: Sequence[Operand],
        scalars: Sequence[Number],
        shape: tuple[int, ...],
        options: Options | None,
    ) -> tuple[Array, ...]:
        if 0 in shape:
            return self._launch_nothing(device, arrays, shape)
        # Planned first, so that a job beyond a limit is refused before anything is allocated.
        placed = placements(device, arrays)
        launch = self.plan(device, placed, scalars, shape, options)
        resident = self._upload(device, arrays, placed)
        if launch.verified or is_verified(device, launch):
            results = drawing.run(device, launch, resident, scalars)
        elif not (results := self._run_verified(device, launch, resident, scalars, shape)):
            self.forget()
            return self._launch(device, resident, scalars, shape, options)
        verdict = results[0]._verdict
        if verdict is not None and verdict.driver_limit and verdict not in unsettled(resident):
            assert isinstance(verdict.error, LoopLimitError)
            try:
                return self._finish_long_loops(device, resident, scalars, shape, verdict.error)
            except KernelError as error:  # on any other driver it would travel with the results too
                verdict.error, verdict.driver_limit = copy.copy(error), False
        return results

    def _run_verified(
        self,
        device: Device,
        launch: Launch,
        arrays: Sequence[Array],
        scalars: Sequence[Number],
        shape: tuple[int, ...],
    ) -> tuple[Array, ...]:
        """Draw shaders that are new to the driver. There are no results if it computes them wrongly."""
        if _is_wrong(device, launch):
            return ()
        began, launch.seconds = perf_counter() - launch.seconds, 0.0
        results = drawing.run(device, launch, arrays, scalars)
        if finding := examine(self.kernel, arrays, scalars, shape, results, began):
            records_of(device).add(launch.program.sources, finding)
        return () if _is_wrong(device, launch) else results

    def plan(
        self,
        device: Device,
        arrays: Sequence[Placement],
        scalars: Sequence[Number],
        shape: tuple[int, ...],
        options: Options | None = None,
    ) -> Launch:
        """The draws for a call of these sizes. Float scalars play no part in it."""
        key = (device._serial, shape, options, *[a.key for a in arrays], *[scalars[i] for i in self._whole])
        launch = self._launches.get(key)
        if launch is None:
            launch = self._plan(device, arrays, scalars, shape, options)
            with _compiling:
                remember(self._launches, key, launch, _MOST_LAUNCHES)
        return launch

    def forget(self) -> None:
        """Drop the planned launches, so that the next one asks again what is tuned and what is wrong."""
        with _compiling:
            self._launches.clear()
            self.generation += 1

    def _plan(
        self,
        device: Device,
        arrays: Sequence[Placement],
        scalars: Sequence[Number],
        shape: tuple[int, ...],
        options: Options | None,
    ) -> Launch:
        began = perf_counter()
        if options is None:
            options = stored_options(self, device, shape)
        inputs: list[Number] = [device.limits.max_texture_size, *shape]
        for buffer, array in zip(self.kernel.buffers, arrays, strict=True):
            if (array.dtype, len(array.shape)) != (buffer.dtype, buffer.rank):
                raise TypeError(
                    f"{buffer.name} must be {buffer.dtype} with {buffer.rank} axes, "
                    f"not {array.dtype} of shape {array.shape}"
                )
            inputs += (*array.shape, array.layout.width, array.layout.height)
        floats = {}
        for index, (scalar, value) in enumerate(zip(self.kernel.scalars, scalars, strict=True)):
            if scalar.type is ir.FLOAT:
                floats[len(inputs)] = index
            inputs.append(0.0 if scalar.type is ir.FLOAT else int(value))
        launch = self._compile((device._target, options, False), inputs, len(shape), floats)
        if device._verify and _is_wrong(device, launch):
            with suppress(LimitError):  # It may need more uniforms.
                launch = self._compile((device._target, options, True), inputs, len(shape), floats)
            launch.plain = True
            if _is_wrong(device, launch):
                raise records_of(device).error(self.kernel.name, launch.program.sources)
        launch.verified, launch.seconds = not device._verify, perf_counter() - began
        return launch

    def _compile(self, form: _Form, inputs: list[Number], rank: int, floats: dict[int, int]) -> Launch:
        with _compiling:
            variants = self._variants.get(form)
            if variants is None:
                variants = remember(self._variants, form, Variants(self.kernel, *form), _MOST_TARGETS)
            program, values = variants.select(inputs)
        return Launch(program, values, rank, floats, partial(_diagnostic, variants, inputs, rank, floats))

    def upload(self, device: Device, arrays: Sequence[Operand]) -> list[Array]:
        """`arrays`, with the numpy ones copied to the device."""
        with device._hold():
            return self._upload(device, arrays, placements(device, arrays))

    def _upload(self, device: Device, arrays: Sequence[Operand], placed: Sequence[Placement]) -> list[Array]:
        resident: list[Array] = []
        uploaded: dict[int, Array] = {}
        for index, array in enumerate(arrays):
            if not isinstance(array, Array):
                if id(array) not in uploaded:
                    uploaded[id(array)] = upload_to(device, placed[index], array, self._names[index])
                array = uploaded[id(array)]
            resident.append(array)
        return resident

    def _launch_nothing(
        self, device: Device, arrays: Sequence[Operand], shape: tuple[int, ...]
    ) -> tuple[Array, ...]:
        verdict = device._docket.inherit(unsettled([a for a in arrays if isinstance(a, Array)]))
        return tuple(
            empty(device, result_shape(result, shape), result.dtype, verdict)
            for result in self.kernel.results
        )

    def _finish_long_loops(
        self,
        device: Device,
        arrays: Sequence[Array],
        scalars: Sequence[Number],
        shape: tuple[int, ...],
        error: LoopLimitError,
    ) -> tuple[Array, ...]:
        """The driver cut a loop short. The launchers that resume such loops override this."""
        from ._long_loops import finish  # which launches through this module

        return finish(self, device, arrays, scalars, shape, error)


def is_verified(device: Device, launch: Launch) -> bool:
    """Whether the launch may be drawn as it stands. Another one may have verified the same shaders."""
    if not launch.verified:
        finding = records_of(device).get(launch.program.sources)
        launch.verified = finding is not None and finding.difference is None
    return launch.verified


def _is_wrong(device: Device, launch: Launch) -> bool:
    """A doubt, such as a dropped draw, is reason enough to try the plain form, but not to give up."""
    finding = records_of(device).get(launch.program.sources)
    return finding is not None and bool(finding.difference) and (finding.conclusive or not launch.plain)


def result_shape(result: ir.Result, shape: tuple[Any, ...]) -> tuple[Any, ...]:
    return (*shape, len(result.values)) if result.trailing else shape


def localise(device: Device, arrays: Sequence[Operand]) -> Sequence[Operand]:
    """Download the arrays of other devices. Inside a hold on `device`, that could deadlock."""
    for array in arrays:
        if isinstance(array, Array) and array._device is not device:
            return [a.numpy() if isinstance(a, Array) and a._device is not device else a for a in arrays]
    return arrays


def placements(device: Device, arrays: Sequence[Operand]) -> list[Placement]:
    """Where each array lies on the device, or will once it is uploaded."""
    return [
        array._placement
        if isinstance(array, Array)
        else device._place(array.shape, host.device_dtype(array.dtype))
        for array in arrays
    ]


def _diagnostic(variants: Variants, inputs: list[Number], rank: int, floats: dict[int, int]) -> Launch:
    with _compiling:
        program, values = variants.diagnostic(inputs)
    return Launch(program, values, rank, floats, partial(_diagnostic, variants, inputs, rank, floats))
