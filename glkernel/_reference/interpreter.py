"""Computes a whole launch from the IR, a block of threads at a time."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glkernel import _ir as ir
from glkernel._common.errors import kernel_error

from .call import Call, Deadline, Fault
from .masked import Batch, Machine, Mask, narrow
from .scalar import ThreadFailed, scalar_function

#: So few threads, still in a loop after so many iterations, finish sooner one by one.
_STRAGGLERS, _PATIENCE = 8, 256


def interpret(
    kernel: ir.Kernel,
    arrays: Sequence[NDArray[Any]],
    scalars: Sequence[complex],
    shape: tuple[int, ...],
) -> tuple[NDArray[Any], ...]:
    """The kernel's result arrays. Raises the KernelError of the first thread that fails."""
    return Interpreter(Call(kernel, arrays, scalars, tuple(shape))).launch()


def _blocks(shape: tuple[int, ...], size: int) -> Iterator[NDArray[Any]]:
    """The launch's flat thread numbers, in order, as whole rows or as parts of one row."""
    rows, columns = math.prod(shape[:-1]), shape[-1] if shape else 1
    height = max(1, size // max(columns, 1))
    for row in range(0, rows if columns else 0, height):
        starts = np.arange(row, min(row + height, rows), dtype=np.int64)[:, None] * columns
        for column in range(0, columns, size):
            yield starts + np.arange(column, min(column + size, columns))


class Interpreter(Machine):
    """Stops at the first thread that fails, and hands slow threads to `scalar_function`."""

    def __init__(self, call: Call, deadline: Deadline | None = None) -> None:
        super().__init__(call, deadline)
        self.fault: tuple[int, Fault] | None = None
        self.finished_alone: dict[int, list[list[Any]]] = {}
        self.next_scout = 0

    def launch(self) -> tuple[NDArray[Any], ...]:
        results, shape = self.call.kernel.results, self.call.shape
        outputs = [np.empty((*shape, *r.shape), r.dtype) for r in results]
        tables = [o.reshape(math.prod(shape), len(r.values)) for o, r in zip(outputs, results, strict=True)]
        for threads in _blocks(shape, self.batch_size()):
            self.fill([table[threads[0, 0] :][: threads.size] for table in tables], threads)
        return tuple(outputs)

    def tables(self, threads: NDArray[Any]) -> list[NDArray[Any]]:
        """Each result, with a row for each of these flat thread numbers, which must be in order."""
        tables = [np.empty((len(threads), len(r.values)), r.dtype) for r in self.call.kernel.results]
        size = self.batch_size()
        for first in range(0, len(threads), size):
            self.fill([table[first : first + size] for table in tables], threads[first : first + size])
        return tables

    def fill(self, tables: Sequence[NDArray[Any]], threads: NDArray[Any]) -> None:
        self.finished_alone, self.next_scout = {}, 2 * _PATIENCE
        computed = self.run(Batch(threads))
        if self.fault is not None:
            thread, fault = self.fault
            span, position = fault.span, self.call.position(thread)
            raise kernel_error(fault.kind, fault.message, span.file, span.line, span.text, position)
        for table, values in zip(tables, computed, strict=True):
            block = table.reshape(*threads.shape, len(values))
            for channel, value in enumerate(values):
                block[..., channel] = value
        for thread, alone in self.finished_alone.items():
            row = np.searchsorted(threads.ravel(), thread)
            for table, result, values in zip(tables, self.call.kernel.results, alone, strict=True):
                table[row] = np.array(values, result.values[0].type.dtype)

    def fail(self, batch: Batch, lanes: Mask, cause: ir.Check | ir.Loop | ir.For) -> None:
        lane = np.unravel_index(np.argmax(batch.spread(lanes)), batch.shape)
        if isinstance(cause, ir.Check):
            fault = Fault.of_check(cause, [batch.spread(self.read(batch, v))[lane] for v in cause.values])
        else:
            fault = Fault.of_loop(cause, self.call.kernel.max_iterations)
        self.record(int(batch.threads[lane]), fault)

    def record(self, thread: int, fault: Fault) -> None:
        if self.fault is None or thread < self.fault[0]:
            self.fault = thread, fault

    def still_wanted(self, batch: Batch, active: Mask, spent: int) -> Mask:
        if spent >= _PATIENCE and self.scalar is not None:
            if batch.count(active) <= _STRAGGLERS:
                for thread in batch.threads[batch.spread(active)]:
                    self.run_alone(self.scalar, int(thread))
                return None
            if self.iterations >= self.next_scout:
                # One thread goes ahead. If it never ends, no later thread has to find that out too.
                self.next_scout = 2 * self.iterations
                waiting = map(int, batch.threads[batch.spread(active)])
                scout = next((thread for thread in waiting if thread not in self.finished_alone), None)
                if scout is not None:
                    self.run_alone(self.scalar, scout)
        return active if self.fault is None else narrow(active, batch.threads < self.fault[0])

    @cached_property
    def scalar(self) -> Callable[..., list[list[Any]]] | None:
        return scalar_function(self.call, self.deadline)

    def run_alone(self, scalar: Callable[..., list[list[Any]]], thread: int) -> None:
        if thread not in self.finished_alone and (self.fault is None or thread < self.fault[0]):
            try:
                self.finished_alone[thread] = scalar(*self.call.position(thread))
            except ThreadFailed as failure:
                self.record(thread, failure.fault)
