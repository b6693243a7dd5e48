"""A launch as a step of a pipeline: its draws join the pipeline's recording, and its stores are writes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from glkernel import _ir as ir
from glkernel._api.array import Array, assign
from glkernel._api.device import Device, unwrap_device
from glkernel._api.methods import implementation
from glkernel._api.pipeline.recorder import Recorder
from glkernel._api.pipeline.stand_ins import HostArray, Placeholder
from glkernel._api.symbols import Symbol, example_of
from glkernel._common.caches import remember
from glkernel._launch.recording import Recording
from glkernel._runtime import device as runtime

from ._arrays.ndarray import DeviceNDArray
from ._arrays.storage import Storage, own_dtype
from ._call import Change, Runner, Settings
from ._trace.deferred import DeferredArray, DeferredRecorder, NeedsDataError, VisitorsDevice
from ._trace.scalars import History

_MOST_SIZES = 64
_MOST_RECORDINGS = 32
#: An int that a module's caller passes may be anything up to this, or more if the example is.
_EXPORTED_INTS = 0, (1 << 22) - 1
_runners: WeakKeyDictionary[Runner, StepRunner] = WeakKeyDictionary()


class StepRunner(Runner):
    """Records the launches of one translation of a kernel, and draws none."""

    recorder = DeferredRecorder

    def __init__(self, runner: Runner) -> None:
        super().__init__(runner.program, runner.dynamic_itemsize, runner.declared)
        self._steps: dict[object, tuple[History, list[tuple[Recording, list[Change]]]]] = {}

    def add_to(
        self, pipeline: Recorder, settings: Settings, arrays: Sequence[Any], scalars: Sequence[Any]
    ) -> None:
        program, kernel = self.program, self.program.kernel
        pipeline.names_width |= kernel.precision == "full"
        pipeline.depend_on(program.is_current)
        buffers, given = (*kernel.buffers, *program.constants), (*arrays, *program.constants.values())
        distinct: list[Any] = [*{id(array): array for array in given}.values()]
        numbers = [[*map(id, distinct)].index(id(array)) for array in given]
        for array, buffer in zip(given, buffers, strict=True):
            if buffer in program.stored:
                pipeline.names_width |= isinstance(array, HostArray)  # It keeps its own dtype.
                _require_writable(pipeline, array, buffer, distinct)
        dtypes = {number: buffer.dtype for number, buffer in zip(numbers, buffers, strict=True)}
        inputs = [_input(pipeline, array, dtypes[number]) for number, array in enumerate(distinct)]
        device = unwrap_device(pipeline.device) if isinstance(pipeline.device, Device) else VisitorsDevice()
        storages = [_storage(device, held, array) for held, array in zip(inputs, distinct, strict=True)]
        try:
            recording, changes = self._find(device, settings, storages, numbers, scalars)
        except NeedsDataError:
            pipeline.refuse(
                f"launch {kernel.name}, whose draws depend on data or are too many,",
                "Launch it outside the pipeline. That goes for a kernel that prints, checks for races or "
                "spins on a lock, and for one with a loop of stores or barriers whose end depends on data.",
            )
        made = pipeline.include(recording, inputs, scalars)
        for change in changes:
            array, (result,) = distinct[change.storage], made[change.planes]
            assign(array, pipeline.convert(result, own_dtype(array.dtype)))

    def _find(
        self,
        device: runtime.Device,
        settings: Settings,
        storages: Sequence[Storage],
        numbers: Sequence[int],
        scalars: Sequence[Any],
    ) -> tuple[Recording, list[Change]]:
        parameters = self.program.kernel.scalars
        values = [s.type.python(example_of(x)) for x, s in zip(scalars, parameters, strict=True)]
        free = [type(x) is Symbol and x.type in (int, bool) for x in scalars]
        key = device.serial, settings, *numbers, *free, *[(s.shape, s.dtype) for s in storages]
        history, known = self._steps.get(key) or (History(parameters, values, free_bools=True), [])
        remember(self._steps, key, (history, known), _MOST_SIZES)
        history.note(values)
        for end in _EXPORTED_INTS if isinstance(device, VisitorsDevice) else (0, 1):
            history.note([end if is_free else x for x, is_free in zip(values, free, strict=True)])
        for found in known:
            if found[0].values((), values) is not None:
                return found
        recording, changes, _ = self._record(device, settings, storages, numbers, values, history)
        assert recording is not None
        known[:] = [(recording, changes), *known[: _MOST_RECORDINGS - 1]]
        return recording, changes


def steps_of(runner: Runner) -> StepRunner:
    if runner not in _runners:
        _runners[runner] = StepRunner(runner)
    return _runners[runner]


def _require_writable(pipeline: Recorder, array: Any, buffer: ir.Buffer, arrays: Sequence[Any]) -> None:
    action = f"store to argument {buffer.name!r}"
    if not isinstance(array, Array):
        pipeline.refuse(
            f"{action}, an array from outside,",
            "Pass it to the pipeline, or make it there with cuda.to_device or cuda.device_array.",
        )
    if sum(implementation("share_storage")(array, other) for other in arrays) > 1:
        pipeline.refuse(f"{action} beside another view of its array", "Pass the whole array, or a .copy().")
    if array.dtype.itemsize > np.dtype(buffer.dtype).itemsize:
        pipeline.refuse(
            f'{action}, of {array.dtype}, with precision="single"', f"Convert it to {buffer.dtype} first."
        )


def _input(pipeline: Recorder, array: Any, dtype: ir.DType) -> Placeholder:
    return pipeline.convert(array.copy_to_host() if isinstance(array, DeviceNDArray) else array, dtype)


def _storage(device: runtime.Device, held: Placeholder, given: Any) -> Storage:
    """A trace is for one set of sizes, so the pipeline's recording is tied to these."""
    shape, stored = tuple(map(int, held.shape)), held.held
    return Storage(shape, given.dtype, stored, (DeferredArray(device, shape, stored),))
