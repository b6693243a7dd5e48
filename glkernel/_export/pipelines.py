"""A pipeline's recording in the form that _js/replay.js runs."""

from __future__ import annotations

import heapq
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from glkernel import _ir as ir
from glkernel._api.arguments import Arguments
from glkernel._common.errors import CompileError
from glkernel._compiler.frontend import ArrayType
from glkernel._ir.target.arithmetic import WIDE_OPERATIONS
from glkernel._ir.types import EXACT_TYPES
from glkernel._launch.conversion import converter
from glkernel._launch.launcher import Launcher, result_shape
from glkernel._launch.recording import Command, Recording
from glkernel._launch.scatter import Scatter
from glkernel._runtime import host

from .formulas import RecordedFormula
from .plan import Json, UniqueList, array_json
from .tiers import Shape, Usage, is_wide

#: The `WIDE_OPERATIONS` that _js/wide_formula.js has.
_IN_JAVASCRIPT = {"float16", "complex", "real", "imag"} | {
    f"{op}_{type}"
    for op in "add sub mul truediv neg abs eq ne exp".split()
    for type in ("complex", "complex128")
}


class ExportedPipeline:
    """Arrays live in registers: the arguments, the constants, and then as few more as the steps need.

    The steps of a loop then repeat exactly, and are written once.
    """

    def __init__(self, name: str, recording: Recording, arguments: Arguments) -> None:
        operations = {op for op, _, _ in recording.formula.steps} & {*WIDE_OPERATIONS}
        if lacking := sorted(operations - _IN_JAVASCRIPT):
            op, _, dtype = lacking[0].partition("_")
            raise CompileError(
                f"cannot export pipeline {name!r}: its own arithmetic has {op} of a {dtype} scalar, which "
                "a module lacks. Compute that in a kernel, or pass the result as an argument."
            )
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
        self.is_wide = bool(operations) or any(is_wide(usage.kernel) for usage in self.usages)
        self.is_wide |= any(dtype not in host.SINGLE_DTYPES for dtype in dtypes.values())
        self.types = arguments.nested(arrays, list(map(self._scalar_type, arguments.scalars)))
        self.results = tuple(ArrayType(dtypes[number], len(shapes[number])) for number in recording.results)
        self.result_shapes = tuple(shapes[number] for number in recording.results)

    def _scalar_type(self, example: Any) -> ir.Type:
        """An int has 32 bits unless the example or a kernel has more."""
        if isinstance(example, complex | np.complexfloating):
            return ir.Type.COMPLEX64 if isinstance(example, np.complex64) else ir.Type.COMPLEX128
        if isinstance(example, bool | np.bool_) or not isinstance(example, int | np.integer):
            return ir.BOOL if isinstance(example, bool | np.bool_) else ir.FLOAT
        if not self.is_wide and ir.INT.holds(int(example)):
            return ir.INT
        if isinstance(example, np.integer):
            return EXACT_TYPES[example.dtype.name]
        return host.int_type(example, example, "an example")

    def to_json(self) -> Json:
        recording = self._recording
        kernels = {launcher: index for index, launcher in enumerate(self._usages)}
        registers = {number: register for register, number in enumerate(self._given)}
        formula = recording.formula
        merged = RecordedFormula(formula)
        slot = merged.expressions_of(formula)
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
                "optional": command.optional,
            }
            order.append(commands.position(described))
            for register in frees:
                heapq.heappush(free, register)
        return {
            "formula": merged.to_json(),
            "constants": list(map(array_json, self._constants.values())),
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
