"""Holds some threads of a finished launch against the reference, for as long as that is cheap."""

from __future__ import annotations

import math
import random
from collections.abc import Iterator, Sequence
from itertools import chain
from time import perf_counter
from typing import Any

import numpy as np

from glkernel import _ir as ir
from glkernel._common.clocks import thread_time
from glkernel._common.errors import Error, KernelError, LoopLimitError
from glkernel._compiler.passes.wide import expand_complex
from glkernel._ir.semantics import NUMPY_TYPE
from glkernel._ir.target.formula import Number
from glkernel._reference import bounds
from glkernel._reference.bounded import BoundedInterpreter, Inconclusive
from glkernel._reference.call import Call, Fault
from glkernel._reference.typed_bounds import BoundedComplex
from glkernel._runtime.array import Array

from .elements import Elements
from .records import Finding, Records, records_of

#: Besides the edges, so many runs of four neighbours are drawn at random: a fragment's four lanes.
_RUNS = 12
#: The share of a first call's own time that verifying may add.
_SHARE = 0.15
#: A device may also take this long now and then, and it earns that back at this share of the clock.
_SPARE_SECONDS, _SPARE_SHARE = 0.025, 0.05
#: Whatever is left of those, the first few threads get up to this long on the processor.
_FEWEST_THREADS, _LEAST_SECONDS = 6, 0.035
_MOST_SECONDS = 1.0
#: A float that rounding may move by more than this much of itself says too little to pass a shader.
_TELLING = 0.01


def examine(
    kernel: ir.Kernel,
    arrays: Sequence[Array],
    scalars: Sequence[Number],
    shape: tuple[int, ...],
    results: Sequence[Array],
    began: float,
    also: Sequence[tuple[int, ...]] = (),
) -> Finding | None:
    """What the launch shows of its shaders, or None if it shows nothing because it rightly failed.

    `began` is when work on the launch began, by `perf_counter`. The threads in `also` are looked at first.
    The caller holds the device.
    """
    device = results[0].device
    *inherited, error = map(_error_of, (*arrays, results[0]))
    if any(inherited) or isinstance(error, LoopLimitError):
        return None
    if error is not None and not isinstance(error, KernelError):
        return Finding(str(error), conclusive=False)
    tables = [Elements(result) for result in results]
    if error is None:
        tables[-1].item(*[0] * len(results[-1].shape))  # Waiting for the draw is part of the call's own time.
    allowance = _Allowance(records_of(device), began)
    inputs: list[Any] = [Elements(array) for array in arrays]
    largest = device.target.integer_range[1] if device.target.integers == "float" else None
    call = Call(expand_complex(kernel), inputs, scalars, shape, trust_ranges=True)
    reference = BoundedInterpreter(call, largest, "float64" in device.target.native)
    if error is not None:
        return _contest(reference, kernel, error, shape, allowance.processor_seconds())
    compared = 0
    for count, position in enumerate(chain(also, _sample(shape))):
        if count >= _FEWEST_THREADS and allowance.is_spent():
            break
        predicted = reference.of_thread(position, allowance.processor_seconds())
        if predicted is Inconclusive.TOO_SLOW:
            break
        if isinstance(predicted, Fault):
            fault = f"fails at line {predicted.span.line} ({predicted.kind.replace('_', ' ')})"
            first = kernel.results[0]
            value = _shown(tables[0].item(*position, *[0] * len(first.shape)), first)
            return Finding(f"thread {position} gives {value}, where the reference {fault}")
        if predicted is not Inconclusive.UNDECIDED:
            for place, result, value, expected in _pairs(kernel, position, tables, predicted):
                compared += type(value) is not float or expected[1] <= _TELLING * abs(expected[0])
                if not (bounds.contains(expected, value) if type(value) is float else value == expected):
                    given, wanted = _shown(value, result), _shown(expected, result)
                    return Finding(f"{place} gives {given}, and the reference {wanted}")
    allowance.close()
    return Finding(conclusive=compared > 0)


def _error_of(array: Array) -> Error | None:
    if array.status is None:
        return None
    array.device.statuses.settle(array.status)
    return array.status.error


def _contest(
    reference: BoundedInterpreter,
    kernel: ir.Kernel,
    error: KernelError,
    shape: tuple[int, ...],
    seconds: float,
) -> Finding | None:
    """A difference, if the thread that the device blames cannot have failed."""
    if not all(0 <= index < extent for index, extent in zip(error.thread, shape, strict=True)):
        return Finding(f"thread {error.thread} fails, and a launch of shape {shape} has no such thread")
    predicted = reference.of_thread(error.thread, seconds)
    if not isinstance(predicted, list) or reference.may_fail:
        return None
    reason, value = str(error).splitlines()[0], _shown(predicted[0][0], kernel.results[0])
    return Finding(f"thread {error.thread} fails ({reason}), and the reference gives {value}")


def _pairs(
    kernel: ir.Kernel, position: tuple[int, ...], tables: Sequence[Elements], predicted: list[list[Any]]
) -> Iterator[tuple[str, ir.Result, Any, Any]]:
    """Each real value that the reference knows: where it is, what the device gave, and what it should be."""
    for number, (result, table, values) in enumerate(zip(kernel.results, tables, predicted, strict=True)):
        for column, (index, expected) in enumerate(zip(np.ndindex(result.shape), values, strict=True)):
            if expected is not bounds.UNKNOWN and ir.ELEMENTS[result.dtype].holds(expected):
                place = f"thread {position}" + f", result {number}," * kernel.returns_tuple
                place += f" item {column}" * result.trailing
                value = table.item(*position, *index)
                if not isinstance(expected, BoundedComplex):
                    yield place, result, value, expected
                    continue
                for name, part in expected._asdict().items():
                    if part is not bounds.UNKNOWN:
                        yield f"the .{name} of {place}", result, getattr(value, name), part


def _shown(value: Any, result: ir.Result) -> str:
    value = value[0] if type(value) is tuple else value
    if value is bounds.UNKNOWN or isinstance(value, BoundedComplex):
        return "a value"
    return str(NUMPY_TYPE[ir.ELEMENTS[result.dtype].exact.part](value) if type(value) is float else value)


def _sample(shape: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    """The last thread, the first and a random run; then the ends of each axis by turns with more runs."""
    total, choose = math.prod(shape), random.Random(0)

    def anywhere() -> tuple[int, ...]:
        return tuple(map(choose.randrange, shape))

    def candidates() -> Iterator[tuple[int, ...]]:
        yield tuple(extent - 1 for extent in shape)
        yield (0,) * len(shape)
        for run in range(_RUNS if shape else 0):
            *leading, column = anywhere()
            yield from ((*leading, (column + lane) % shape[-1]) for lane in range(4))
            axis, inset = -1 - run % len(shape), run // len(shape)
            for end in (inset, -1 - inset):
                edge = list(anywhere())
                edge[axis] = end % shape[axis]
                yield tuple(edge)
        if total <= 8 * _RUNS:
            yield from np.ndindex(shape)

    seen = set()
    for position in candidates():
        if position not in seen:
            seen.add(position)
            yield position


class _Allowance:
    """The time for one examination. A call that brings many shaders shares the spare time among them."""

    def __init__(self, records: Records, began: float) -> None:
        self._records, self._start, self._processor_start = records, perf_counter(), thread_time()
        self._earned = min(_SHARE * (self._start - began), _MOST_SECONDS)
        regained = _SPARE_SHARE * (self._start - records.last_used)
        self._spare = min(records.spare_seconds + regained, _SPARE_SECONDS)

    def is_spent(self) -> bool:
        return perf_counter() - self._start > max(self._earned, self._spare)

    def processor_seconds(self) -> float:
        return max(self._earned, _LEAST_SECONDS) - (thread_time() - self._processor_start)

    def close(self) -> None:
        self._records.last_used = now = perf_counter()
        self._records.spare_seconds = max(0.0, self._spare - max(0.0, now - self._start - self._earned))
