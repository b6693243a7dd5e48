"""Measures how far rounding alone can move a thread's results.

Conforming devices differ in their last bits: they fuse a multiply with an add, and approximate
division and the transcendental functions. A thread that cancels large terms, or iterates near the
edge of a fractal, magnifies that. So the thread is run many times with each inexact operation nudged
up or down by as much as a device may be off, and the spread of its results is the answer.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from glkernel import _ir as ir
from glkernel._ir.ops import COMPUTE, OPS

from . import fastmath
from .call import Call, Deadline
from .masked import Batch, Machine, Mask

_TRIALS = 32
_MOST_ITERATIONS = 1 << 17
#: The last place of an emulated float64, as a part of the number.
_FLOAT64_ULP = 2.0**-46


def spread(call: Call, threads: NDArray[Any], deadline: Deadline | None = None) -> list[NDArray[np.float64]]:
    """For each result, how far rounding moved it: one row for each of `threads`, a column per value.

    The distance is infinite where rounding decides whether a value is finite, or whether the thread
    fails. It is zero for threads that loop too long to be measured.
    """
    machine = _Nudged(call, deadline)
    size = max(1, machine.batch_size() // (_TRIALS + 1))
    parts = [machine.spread(threads[first : first + size]) for first in range(0, len(threads), size)]
    return [np.concatenate(tables) for tables in zip(*parts, strict=True)]


def distance(first: NDArray[Any], second: NDArray[Any]) -> NDArray[np.float64]:
    """The absolute difference. NaN is at no distance from NaN, and infinitely far from all else.

    Between complex numbers it is the larger of those between their parts.
    """
    if "c" in (first.dtype.kind, second.dtype.kind):
        return np.maximum(distance(first.real, second.real), distance(first.imag, second.imag))
    with np.errstate(all="ignore"):
        gap = np.abs(first.astype(np.float64) - second)
        if first.dtype.kind in "iu" and second.dtype.kind in "iu":  # Large ones may round to one float64.
            gap = np.maximum(gap, 1)
        same = (first == second) | ((first != first) & (second != second))
    return np.where(same, 0.0, np.where(np.isnan(gap), np.inf, gap))


def magnitude(values: NDArray[Any]) -> NDArray[np.float64]:
    """The absolute value, or zero where that is not finite. A complex number's finite part still counts."""
    if values.dtype.kind == "c":
        values = np.nan_to_num(values, posinf=0, neginf=0)
    with np.errstate(all="ignore"):
        size = np.abs(values.astype(np.result_type(values, np.float64)))
    return np.where(np.isfinite(size), size, 0.0)


class _Nudged(Machine):
    """Runs each thread once as it is, in the slot that is a multiple of `_TRIALS + 1`, then nudged."""

    def __init__(self, call: Call, deadline: Deadline | None) -> None:
        super().__init__(call, deadline)
        self.random = np.random.default_rng(0)
        self.failed: NDArray[np.bool_] = np.zeros(0, bool)
        self.iterations_unnudged = 0

    def spread(self, threads: NDArray[Any]) -> list[NDArray[np.float64]]:
        batch = Batch(np.repeat(threads, _TRIALS + 1))
        self.failed, self.iterations_unnudged = np.zeros(batch.shape, bool), 0
        tables = []
        for values in self.run(batch):
            runs = np.stack([batch.spread(v) for v in values], axis=-1).reshape(len(threads), _TRIALS + 1, -1)
            moved = distance(runs[:, 1:], runs[:, :1]).max(axis=1)
            moved[self.failed.reshape(len(threads), -1).any(axis=1)] = np.inf
            tables.append(moved if self.iterations < _MOST_ITERATIONS else np.zeros_like(moved))
        return tables

    def fail(self, batch: Batch, lanes: Mask, cause: ir.Check | ir.Loop | ir.For) -> None:
        self.failed[batch.slots[batch.spread(lanes)]] = True

    def still_wanted(self, batch: Batch, active: Mask, spent: int) -> Mask:
        """A nudge can keep a loop from ever converging. Such a run counts as failed."""
        if self.iterations >= _MOST_ITERATIONS:
            return None
        if (active & (batch.slots % (_TRIALS + 1) == 0)).any():
            self.iterations_unnudged = self.iterations
        elif self.iterations > 4 * self.iterations_unnudged + 256:
            self.failed[batch.slots[batch.spread(active)]] = True
            return None
        return active

    def apply(self, batch: Batch, op: str, operands: list[Any]) -> Any:
        result, entry = COMPUTE[op](*operands), OPS[op]
        if op == "to_float64" and operands[0].dtype == np.float32:  # A subnormal may have been flushed.
            return np.where((batch.slots % (_TRIALS + 1) != 0) & (np.abs(result) < 2.0**-126), 0.0, result)
        if not entry.ulps or result.dtype.kind not in "fc":
            return result
        nudged = (batch.slots % (_TRIALS + 1) != 0) & np.isfinite(result)
        if result.dtype == np.float16:
            moved = self.apply(batch, op, [operand.astype(np.float32) for operand in operands])
            return np.where(nudged, moved.astype(np.float16), result)
        nudged &= (result != 0) | (self.call.kernel.fastmath or (op == "log1p" and result.dtype.kind == "c"))
        error = self.error(op, result, operands)
        if result.dtype.kind == "c":
            moved = result + error * (self.signs(batch) + 1j * self.signs(batch)).astype(np.complex64)
        else:
            moved = result + self.signs(batch) * np.copysign(error, result)
            if entry.within_one:
                moved = np.clip(moved, np.float32(-1), np.float32(1))
        return np.where(nudged & np.isfinite(moved), moved, result)

    def signs(self, batch: Batch) -> Any:
        return self.random.integers(0, 2, batch.shape, np.int8) * 2 - 1

    def error(self, op: str, result: Any, operands: list[Any]) -> Any:
        """How far a device may be from the result. Either part of a complex one may be off by that."""
        entry, size = OPS[op], np.abs(result)
        error = entry.ulps * (np.spacing(size) if size.dtype == np.float32 else _FLOAT64_ULP * size)
        if result.dtype.kind == "c":
            return self.complex_error(op, 2 * error, result, operands)
        if result.dtype == np.float32 and self.call.kernel.fastmath and op in fastmath.ERROR:
            return np.float32(error + fastmath.ERROR[op](result, *operands))
        if entry.accuracy != "rounded":
            return error
        if result.dtype == np.float32:
            return error * (COMPUTE[op](*(operand.astype(np.float64) for operand in operands)) != result)
        is_long = result.astype(np.float32) != result
        for operand in operands:
            is_long = is_long | (operand.astype(np.float32) != operand)
        return error * is_long

    def complex_error(self, op: str, error: Any, result: Any, operands: list[Any]) -> Any:
        """`error`, with what comes of the steps within the operation."""
        z, is_fast = operands[0], self.call.kernel.fastmath and result.dtype == np.complex64
        if is_fast and OPS[op].accuracy == "approximate" and op not in ("div", "sqrt"):
            angle = np.abs(z) if op.startswith(("exp", "sin", "cos", "tan")) else 1
            gain = 1 + np.abs(result) ** (2 if op.startswith("tan") else 1)
            error = error + np.float32(fastmath.ERROR["sin"](result, angle) * gain)
        if op == "pow":  # The exponent of exp(w * log(z)) is rounded, and so is each factor of a whole power.
            return error * (1 + np.nan_to_num(np.abs(operands[1]) * (1 + np.abs(np.log(z))), posinf=0) / 8)
        if op == "exp2":
            return error * (1 + np.abs(z) / 8)
        return error + np.float32(2.0**-52) if op == "log1p" else error  # numpy rounds 1 + z.
