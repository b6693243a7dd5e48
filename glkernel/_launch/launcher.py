"""Plans, draws and verifies the launches of one IR kernel. Kernels, operations and CUDA all come here."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice, zip_longest
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glkernel import _ir as ir
from glkernel._common.caches import remember
from glkernel._common.errors import LimitError
from glkernel._ir.target import scalars as scalar_inputs
from glkernel._ir.target.formula import Number
from glkernel._ir.target.launch import Launch, Placement
from glkernel._ir.target.profile import Target
from glkernel._ir.target.program import Options, Program
from glkernel._ir.target.scalars import FloatScalars
from glkernel._runtime import host
from glkernel._runtime.array import Array, empty, unsettled, upload_to
from glkernel._runtime.device import Device

from . import drawing, planes, tuning_cache
from .round_trip import RoundTrip, is_small
from .variants import Variants
from .verification import examine, records_of

Operand = Array | NDArray[Any]
_Form = tuple[Target, Options, bool]  # as `Variants` takes them

_MOST_LAUNCHES = 64
_MOST_TARGETS = 16
#: The compiler shares tables between kernels. It never holds a device, so this cannot deadlock with one.
_compiling = threading.RLock()


class CutShortError(Exception):
    """The driver ended a loop early."""


class Launcher:
    """Caches a kernel's programs for each target, and its launches for each set of sizes.

    `is_current` says whether the values that the kernel captured are still the same. It raises
    `CutShortError` if the driver ends a loop early, so a user's kernel needs a `ResumingLauncher`.
    """

    def __init__(self, kernel: ir.Kernel, is_current: Callable[[], bool] = lambda: True) -> None:
        self.kernel, self.is_current = kernel, is_current
        self.generation = 0  # how often `forget` has been called, for those who keep launches of their own
        self._whole = [index for index, scalar in enumerate(kernel.scalars) if scalar.type.kind not in "fc"]
        #: Where the kernel takes a dtype that single precision lacks, a numpy array is not narrowed.
        self.dtypes = [None if b.dtype in host.SINGLE_DTYPES else b.dtype for b in kernel.buffers]
        self._names = [f"argument {buffer.name!r}" for buffer in kernel.buffers]
        self._variants: dict[_Form, Variants] = {}
        self._launches: dict[tuple[object, ...], Launch] = {}
        self._round_trip: RoundTrip | None = None
        self._complete_on: set[int] = set()  # the devices on which a thread has needed a rare path
        self._has_wide_result = any(result.dtype in planes.WIDE for result in kernel.results)
        self._in_planes: dict[tuple[planes.Split, ...], Launcher] = {}

    def launch(
        self,
        device: Device,
        arrays: Sequence[Operand],
        scalars: Sequence[Number],
        shape: tuple[int, ...],
        options: Options | None = None,
    ) -> tuple[Array, ...]:
        """Start the kernel. Numpy arrays are copied to `device`."""
        with device.hold():
            return self._launch(device, arrays, scalars, shape, options)

    def compute(
        self, device: Device, arrays: Sequence[Operand], scalars: Sequence[Number], shape: tuple[int, ...]
    ) -> list[NDArray[Any]]:
        """Launch and download, binding the context only once. A result may be too large for one texture."""
        if self._has_wide_result and (splits := planes.result_splits(device, self.kernel, shape)):
            made = iter(self.fitted(device, shape).launch(device, arrays, scalars, shape))
            return [
                planes.download([*islice(made, len(split))], result.dtype)
                for result, split in zip(self.kernel.results, splits, strict=True)
            ]
        with device.hold():
            if 0 not in shape and Array not in map(type, arrays):
                placed = self.placements(device, arrays)
                launch = self.plan(device, placed, scalars, shape)
                # It is taken away while in use, since a signal's handler may call the kernel too.
                trip, self._round_trip = self._round_trip, None
                if trip is None or trip.launch is not launch:
                    is_ready = is_verified(device, launch) and is_small(launch, placed)
                    trip = RoundTrip(device, launch, placed, self._names, scalars) if is_ready else None
                if trip is not None and (results := trip.run(device, arrays, scalars)):
                    self._round_trip = trip
                    return results
            return [array.download() for array in self._launch(device, arrays, scalars, shape, None)]

    def fitted(self, device: Device, shape: tuple[int, ...]) -> Launcher:
        """Itself, or if no texture holds a 64-bit result of this launch, one that draws its planes."""
        if not (self._has_wide_result and (splits := planes.result_splits(device, self.kernel, shape))):
            return self
        if splits not in self._in_planes:
            whole = [(buffer.dtype,) for buffer in self.kernel.buffers]
            self._in_planes[splits] = type(self)(planes.rewrite(self.kernel, whole, splits))
        return self._in_planes[splits]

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
        placed = self.placements(device, arrays)
        launch = self.plan(device, placed, scalars, shape, options)
        resident = self._upload(device, arrays, placed)
        try:
            if launch.verified or is_verified(device, launch):
                results = drawing.run(device, launch, resident, scalars)
            else:
                results = self._run_verified(device, launch, resident, scalars, shape)
        except drawing.SpeculationError:
            results = ()
        if not results:
            if launch.program.speculative and not (device.verify and _is_wrong(device, launch)):
                return self._launch_complete(device, resident, scalars, shape, options)
            self.forget()
            return self._launch(device, resident, scalars, shape, options)
        status = results[0].status
        if status is not None and status.driver_limit and status not in unsettled(resident):
            return self._resume(device, resident, scalars, shape, results)
        return results

    def _launch_complete(
        self,
        device: Device,
        arrays: Sequence[Array],
        scalars: Sequence[Number],
        shape: tuple[int, ...],
        options: Options | None,
    ) -> tuple[Array, ...]:
        """Stop speculating on this device, unless there is a fault or the complete program is too large."""
        self._set_complete(device, True)
        try:
            results = self._launch(device, arrays, scalars, shape, options)
        except LimitError:
            self._set_complete(device, False)
            raise
        if (status := results[0].status) is not None:
            device.statuses.settle(status)
            if status.error is not None:
                self._set_complete(device, False)
        return results

    def _set_complete(self, device: Device, complete: bool) -> None:
        (self._complete_on.add if complete else self._complete_on.discard)(device.serial)
        self.forget()

    def _resume(
        self,
        device: Device,
        arrays: Sequence[Array],
        scalars: Sequence[Number],
        shape: tuple[int, ...],
        results: tuple[Array, ...],
    ) -> tuple[Array, ...]:
        raise CutShortError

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
        if finding := examine(self.kernel, arrays, scalars, shape, results, began, _in_rects(launch)):
            if len(launch.steps) < len(launch.program.passes) and not finding.difference:
                finding = replace(finding, conclusive=False)  # A shader had an empty rectangle to draw.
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
        key = (device.serial, shape, options, *[a.key for a in arrays], *[scalars[i] for i in self._whole])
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

    def tuning_path(self, device: Device, shape: tuple[int, ...]) -> Path:
        return tuning_cache.path_for(self._fingerprint, device, shape)

    @cached_property
    def _fingerprint(self) -> str:
        return tuning_cache.fingerprint(self.kernel)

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
            tuned = None if tuning_cache.is_empty() else tuning_cache.load(self.tuning_path(device, shape))
            options = tuned.options if tuned else Options()
        inputs: list[Number] = [device.limits.max_texture_size, *shape]
        for buffer, array in zip(self.kernel.buffers, arrays, strict=True):
            if (array.dtype, len(array.shape)) != (buffer.dtype, buffer.rank):
                raise TypeError(
                    f"{buffer.name} must be {buffer.dtype} with {buffer.rank} axes, "
                    f"not {array.dtype} of shape {array.shape}"
                )
            inputs += (*array.shape, array.layout.width, array.layout.height)
        given, floats = scalar_inputs.inputs(self.kernel.scalars, scalars, len(inputs))
        inputs += given
        target = (
            replace(device.target, can_redraw=False) if device.serial in self._complete_on else device.target
        )
        launch = self._compile((target, options, False), inputs, len(shape), floats)
        if device.verify and _is_wrong(device, launch):
            with suppress(LimitError):  # It may need more uniforms.
                launch = self._compile((device.target, options, True), inputs, len(shape), floats)
            launch.plain = True
            if _is_wrong(device, launch):
                raise records_of(device).error(self.kernel.name, launch.program.sources)
        launch.verified, launch.seconds = not device.verify, perf_counter() - began
        return launch

    def _compile(self, form: _Form, inputs: list[Number], rank: int, floats: FloatScalars) -> Launch:
        with _compiling:
            variants = self._variants.get(form)
            if variants is None:
                variants = remember(self._variants, form, Variants(self.kernel, *form), _MOST_TARGETS)
            program, values = variants.select(inputs)
        launch = Launch(program, values, rank, floats, partial(_diagnostic, variants, inputs, rank, floats))
        launch.dump_stages = partial(_dump_stages, variants, program)
        return launch

    def placements(self, device: Device, arrays: Sequence[Operand]) -> list[Placement]:
        return placements(device, arrays, self.dtypes)

    def upload(self, device: Device, arrays: Sequence[Operand]) -> list[Array]:
        """`arrays`, with the numpy ones copied to the device."""
        with device.hold():
            return self._upload(device, arrays, self.placements(device, arrays))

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
        status = device.statuses.inherit(unsettled([a for a in arrays if isinstance(a, Array)]))
        return tuple(
            empty(device, result_shape(result, shape), result.dtype, status) for result in self.kernel.results
        )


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


def _in_rects(launch: Launch) -> list[tuple[int, ...]]:
    """A thread from the middle of each draw that covers too little for random ones to be sure to hit it."""
    found = []
    for step in launch.steps:
        if step.rect:
            (left, top, width, height), at = step.rect, step.target
            texel = min((top + height // 2) * at.width + left + width // 2, at.texels - 1)
            row, column = divmod(texel, at.row_texels)
            *leading, columns = launch.surfaces[step.source.targets[0]].shape
            index = [int(i) for i in np.unravel_index(row, leading)] if leading else []
            found.append((*index, column * columns // at.row_texels)[: launch.rank])
    return found


def result_shape(result: ir.Result, shape: tuple[Any, ...]) -> tuple[Any, ...]:
    return (*shape, *result.shape)


def placements(
    device: Device, arrays: Sequence[Operand], dtypes: Sequence[ir.DType | None] = ()
) -> list[Placement]:
    """Where each array lies on the device, or will once it is uploaded, as its dtype or else narrowed."""
    return [
        array.placement
        if isinstance(array, Array)
        else device.place(array.shape, dtype or host.device_dtype(array.dtype))
        for array, dtype in zip_longest(arrays, dtypes)
    ]


def _dump_stages(variants: Variants, program: Program) -> dict[str, str]:
    with _compiling:
        return variants.dump_stages(program)


def _diagnostic(variants: Variants, inputs: list[Number], rank: int, floats: FloatScalars) -> Launch:
    with _compiling:
        program, values = variants.diagnostic(inputs)
    return Launch(program, values, rank, floats, partial(_diagnostic, variants, inputs, rank, floats))
