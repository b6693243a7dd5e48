"""A pipeline's recording in the form that _js/replay.js runs."""

from __future__ import annotations

import base64
import heapq
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from glkernel import _ir as ir
from glkernel._api.arguments import Arguments
from glkernel._compiler.frontend import ArrayType
from glkernel._ir.types import PYTHON_TYPES
from glkernel._launch.conversion import converter
from glkernel._launch.launcher import Launcher, result_shape
from glkernel._launch.recording import Command, Recording
from glkernel._launch.scatter import Scatter
from glkernel._runtime import host

from .formulas import MergedFormula
from .plan import Json, UniqueList
from .tiers import Shape, Usage


class ExportedPipeline:
    """Arrays live in registers: the arguments, the constants, and then as few more as the steps need.

    The steps of a loop then repeat exactly, and are written once.
    """

    def __init__(self, recording: Recording, arguments: Arguments) -> None:
        recording, dtypes = _with_one_dtype_each(recording, arguments.arrays)
        self._recording = recording
        self._constants = {number: np.asarray(array) for number, array in recording.constants.items()}
        self._given = dict(zip(dtypes, arguments.arrays, strict=True)) | self._constants
        arrays = [ArrayType(dtype, self._given[number].ndim) for number, dtype in dtypes.items()]
        values = recording.values([array.shape for array in arguments.arrays], arguments.scalars)
        assert values is not None
        shapes: dict[int, Shape] = {number: array.shape for number, array in self._given.items()}
        dtypes |= {number: host.exact_dtype(a.dtype, "a constant") for number, a in self._constants.items()}
        self._usages: dict[Launcher, Usage] = {}
        for command in recording.commands:
            assert not isinstance(command.launcher, Scatter), "_js/replay.js draws no points"
            kernel, shape = command.launcher.kernel, tuple(values[slot] for slot in command.shape)
            scalars = tuple(values[slot] for slot in command.scalars)
            usage = Usage(kernel, shape, tuple(shapes[number] for number in command.arrays), scalars)
            self._usages.setdefault(command.launcher, usage)
            for number, result in zip(command.results, kernel.results, strict=True):
                shapes[number], dtypes[number] = result_shape(result, shape), result.dtype
        self.usages = list(self._usages.values())
        self.types = arguments.nested(arrays, list(map(self._scalar_type, arguments.scalars)))
        self.results = tuple(ArrayType(dtypes[number], len(shapes[number])) for number in recording.results)
        self.result_shapes = tuple(shapes[number] for number in recording.results)

    def _scalar_type(self, example: Any) -> ir.Type:
        return PYTHON_TYPES[type(example.item() if isinstance(example, np.generic) else example)]

    def to_json(self) -> Json:
        recording = self._recording
        kernels = {launcher: index for index, launcher in enumerate(self._usages)}
        registers = {number: register for register, number in enumerate(self._given)}
        formula = recording.formula
        merged = MergedFormula([(formula, range(formula.inputs + len(formula.steps)))])
        slot = merged.slots_of(formula)
        count, free = len(registers), list[int]()
        commands, order = UniqueList(), []
        for command, dead in recording.with_dead_arrays():
            for number in command.results:
                registers[number] = heapq.heappop(free) if free else count
                count = max(count, registers[number] + 1)
            frees = [registers[number] for number in dead]
            described = {
                "kernel": kernels[command.launcher],
                "arrays": [registers[number] for number in command.arrays],
                "scalars": list(map(slot, command.scalars)),
                "shape": list(map(slot, command.shape)),
                "results": [registers[number] for number in command.results],
                "frees": frees,
                "reshape": command.reshape,
            }
            order.append(commands.position(described))
            for register in frees:
                heapq.heappush(free, register)
        return {
            "formula": merged.to_json(),
            "constants": list(map(_constant, self._constants.values())),
            "commands": commands.items,
            "order": order,
            "results": [registers[number] for number in recording.results],
        }


def _with_one_dtype_each(
    recording: Recording, arrays: Sequence[Any]
) -> tuple[Recording, dict[int, ir.DType]]:
    """The recording, and the number and dtype of each argument in turn.

    One that is needed in several dtypes comes in its example's, and is converted on the device.
    """
    dtypes: dict[int, ir.DType] = {}
    conversions, first_slot = [], 0
    for position, array in enumerate(arrays):
        wanted = {n: given.dtype for n, given in recording.inputs.items() if given.argument == position}
        if len(wanted) > 1:
            dtype = host.exact_dtype(array.dtype, "an example")
        else:
            dtype = next(iter(wanted.values()), host.device_dtype(array.dtype))
        number = next((n for n in wanted if wanted[n] == dtype), -1 - position)
        dtypes[number] = dtype
        shape = tuple(range(first_slot, first_slot := first_slot + array.ndim))
        conversions += [
            Command(converter(dtype, other, array.ndim), (number,), (), shape, (n,))
            for n, other in wanted.items()
            if n != number
        ]
    return replace(recording, commands=(*conversions, *recording.commands)), dtypes


def _constant(array: np.ndarray[Any, Any]) -> Json:
    data = base64.b64encode(array.astype(array.dtype.newbyteorder("<")).tobytes()).decode()
    return {"dtype": array.dtype.name, "shape": array.shape, "base64": data}
