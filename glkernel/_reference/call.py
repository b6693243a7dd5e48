"""One launch as the interpreter sees it, and the ways in which a thread can fail."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glkernel import _ir as ir
from glkernel._common.clocks import thread_time
from glkernel._ir import messages, walk
from glkernel._ir.semantics import NUMPY_TYPE


@dataclass(frozen=True)
class Call:
    """A kernel with its arguments and launch shape. With `trust_ranges`, no counted loop is too long."""

    kernel: ir.Kernel
    arrays: Sequence[NDArray[Any]]
    scalars: Sequence[complex]
    shape: tuple[int, ...]
    trust_ranges: bool = False

    def array(self, buffer: ir.Buffer) -> NDArray[Any]:
        return self.arrays[self.kernel.buffers.index(buffer)]

    def uniform(self, value: ir.Const | ir.Scalar | ir.Extent) -> Any:
        if isinstance(value, ir.Extent):
            return np.int32((self.array(value.buffer).shape if value.buffer else self.shape)[value.axis])
        number = (
            value.value if isinstance(value, ir.Const) else self.scalars[self.kernel.scalars.index(value)]
        )
        with np.errstate(over="ignore"):  # The call has given a PrecisionWarning.
            return NUMPY_TYPE[value.type](number)

    def iteration_limit(self, loop: ir.Loop | ir.For) -> int:
        """As on a device, `max_iterations` spares a range whose length follows from shapes and scalars."""
        if isinstance(loop, ir.For) and (self.trust_ranges or self._data.isdisjoint(walk.operands(loop))):
            return 1 << 32
        return self.kernel.max_iterations

    @cached_property
    def _data(self) -> set[ir.Value | None]:
        """The variables that may hold something loaded, or something that a while loop arrived at."""
        statements = list(walk.statements(self.kernel.body))
        found: set[ir.Value | None] = {s.target for s in statements if isinstance(s, ir.Load)}
        for loop in statements:
            if isinstance(loop, ir.Loop):
                found.update(item for item in walk.written(loop.body) if isinstance(item, ir.Var))
        size = 0
        while size < len(found):
            size = len(found)
            for statement in statements:
                if not found.isdisjoint(walk.operands(statement)):
                    found.add(walk.target(statement))
        return found

    def position(self, thread: int) -> tuple[int, ...]:
        return tuple(int(n) for n in np.unravel_index(thread, self.shape))

    def place(self, number: int, thread: int, column: int) -> str:
        """Names one value of result `number`."""
        text = f"thread {self.position(thread)}"
        text += f", result {number}" if self.kernel.returns_tuple else ""
        return text + (f", item {column}" if self.kernel.results[number].trailing else "")


class OutOfTime(Exception):
    pass


class Deadline:
    """A limit on this thread's own time on the processor."""

    def __init__(self, seconds: float = 0.0) -> None:
        self.restart(seconds)

    def restart(self, seconds: float) -> None:
        self._end = thread_time() + seconds

    def check(self) -> None:
        if thread_time() > self._end:
            raise OutOfTime


@dataclass(frozen=True)
class Fault:
    kind: ir.FaultKind
    message: str
    span: ir.Span

    @staticmethod
    def of_check(check: ir.Check, values: Sequence[Any]) -> Fault:
        message = messages.fill(check.message, {str(n): value for n, value in enumerate(values)})
        return Fault(check.kind, message, check.span)

    @staticmethod
    def of_loop(loop: ir.Loop | ir.For, limit: int) -> Fault:
        message = (
            f"the loop did not finish within {limit} iterations. "
            "If it is not endless, raise max_iterations in @gk.kernel(...)"
        )
        return Fault("loop", message, loop.span)
