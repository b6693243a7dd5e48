"""Finds the results of a call that every correct device must give, and how closely."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glkernel import _ir as ir
from glkernel._ir import walk
from glkernel._ir.ops import COMPUTE, OPS
from glkernel._ir.target.profile import FLOAT_INTEGER_LIMIT
from glkernel._reference.call import Call
from glkernel._reference.masked import Batch, Machine, Mask
from glkernel._reference.rounding import spread

from .samples import constants

#: _js/answers.js allows a loop twice as many.
_MOST_ITERATIONS = 2048
_MOST_STEPS = 25_000
#: A false alarm would keep a module from a good device, so this is stricter about rounding than `check`.
_REPEATS, _SPREAD_FACTOR, _RELATIVE = 3, 4, 1e-5
#: The same for a kernel that rounds only to float64, of which an emulation has 46 bits.
_RELATIVE_FLOAT64 = 2.0**-38
#: Near the ends of a float's range, results flush to zero, and a fused product does not overflow.
_SAFE_SIZES = {32: (1e-27, 1e34), 64: (1e-290, 1e300)}
#: A thread is chaotic if rounding moves the operand of a step function by more than this part of its size.
_CHAOS = 1e-3


class ReferenceRun(Machine):
    """Runs some threads of a call to their ends, past the faults of others.

    A thread is `excluded` if it fails, runs too long, or does something on which correct devices differ.
    It `needs_int32` if float integers cannot hold its ints. Each of `tables` is a result, by thread,
    with two columns for a complex number. `in_float64` says that the kernel computes no narrower float.
    """

    def __init__(self, call: Call, threads: NDArray[Any]) -> None:
        super().__init__(call)
        self.threads, self.steps, self.cut_short = threads, 0, False
        self.excluded, self.needs_int32 = np.zeros(len(threads), bool), np.zeros(len(threads), bool)
        self._last: tuple[str, list[Any]] = "copy", []
        self._peaks = {
            value: np.zeros(len(threads))
            for statement in walk.statements(call.kernel.body)
            if isinstance(statement, ir.Assign) and OPS[statement.op].accuracy in ("step", "quotient")
            for value in statement.args
            if isinstance(value, ir.Var) and value.type.kind == "f"
        }
        batch = Batch(threads)
        tables = [np.stack([batch.spread(v) for v in values], axis=-1) for values in self.run(batch)]
        self.tables = [table.view(table.real.dtype) for table in tables]
        self.in_float64 = not any(
            s.target.type.kind in "fc" and s.target.type.part.bits < 64 and s.op not in ("copy", "select")
            for s in walk.statements(call.kernel.body)
            if isinstance(s, ir.Assign)
        )
        uniforms: list[ir.Const | ir.Scalar] = [*constants(call.kernel), *call.kernel.scalars]
        for value in uniforms:
            size = abs(call.uniform(value).item())
            self.needs_int32 |= value.type is ir.INT and size > FLOAT_INTEGER_LIMIT
            self.excluded |= value.type.part.bits == 32 and 0 < size < np.finfo(np.float32).tiny

    def tolerances(self, rows: NDArray[Any]) -> list[NDArray[np.float64]]:
        """How far a device may be from these rows of each table. Infinite where anything goes.

        A chaotic thread can give one result under most roundings, such as False for `x > 0.99`. So the
        runs with random rounding also watch what is compared or rounded on the way.
        """
        kernel = self.call.kernel
        watched = ir.Result("float32", (ir.Const(0.0, ir.FLOAT), *self._peaks), trailing=True)
        call = replace(self.call, kernel=replace(kernel, results=(*kernel.results, watched)))
        *moved, inside = (
            table.reshape(len(rows), _REPEATS, -1).max(axis=1)
            for table in spread(call, np.repeat(self.threads[rows], _REPEATS))
        )
        peaks = np.stack([np.zeros(len(rows)), *(peak[rows] for peak in self._peaks.values())], axis=-1)
        chaotic = (inside > _CHAOS * peaks).any(axis=1, keepdims=True)
        sizes = (np.nan_to_num(np.abs(table[rows].astype(np.float64)), posinf=0) for table in self.tables)
        return [
            np.where(chaotic, np.inf, _SPREAD_FACTOR * gap + self._relative(table) * size * (gap > 0))
            for table, found, size in zip(self.tables, moved, sizes, strict=True)
            for gap in [np.repeat(found, table.shape[1] // found.shape[1], axis=1)]
        ]

    def is_float64(self, table: NDArray[Any]) -> bool:
        """Whether it must be right to nearly all the bits of one."""
        return self.in_float64 and table.dtype == np.float64

    def _relative(self, table: NDArray[Any]) -> float:
        return _RELATIVE_FLOAT64 if self.is_float64(table) else _RELATIVE

    def fail(self, batch: Batch, lanes: Mask, cause: ir.Check | ir.Loop | ir.For) -> None:
        self.excluded[batch.slots] |= lanes

    def still_wanted(self, batch: Batch, active: Mask, spent: int) -> Mask:
        if spent <= _MOST_ITERATIONS and self.steps <= _MOST_STEPS:
            return active
        self.excluded[batch.slots] |= active
        self.cut_short = True
        return None

    def loop(
        self, loop: ir.Loop | ir.For, batch: Batch, active: Mask, bounds: Sequence[Any], done: int, began: int
    ) -> Mask:
        if bounds:
            start, step, trips = bounds
            self.excluded[batch.slots] |= active & (step == 0)
            reach = np.abs(start) + np.abs(step) * (np.abs(trips) + 1)
            self.needs_int32[batch.slots] |= active & (reach > FLOAT_INTEGER_LIMIT)
        return super().loop(loop, batch, active, bounds, done, began)

    def apply(self, batch: Batch, op: str, operands: list[Any]) -> Any:
        self._last = op, operands
        return super().apply(batch, op, operands)

    def load(self, batch: Batch, load: ir.Load) -> Any:
        source = load.source
        extents = (source.length,) if isinstance(source, ir.LocalList) else self.call.array(source).shape
        stray = np.False_
        for index, extent in zip(load.indices, extents, strict=True):
            stray = stray | (self.read(batch, index) != self.clamped(batch, index, extent))
        self._last = "load", [stray]
        return super().load(batch, load)

    def write(self, batch: Batch, active: Mask, var: ir.Var, value: Any) -> None:
        (op, operands), self._last = self._last, ("copy", [])
        self.steps += 1
        if (open_to_devices := _left_open(op, operands, value)) is not None:
            self.excluded[batch.slots] |= active & open_to_devices
        if self.call.kernel.fastmath and var.type.kind in "fc" and op != "copy":
            self.excluded[batch.slots] |= active & ~np.isfinite(value)
        if var.type is ir.INT:
            self.needs_int32[batch.slots] |= active & (
                np.abs(_unwrapped(op, operands, value)) > FLOAT_INTEGER_LIMIT
            )
        elif var in self._peaks:
            peak = self._peaks[var]
            peak[batch.slots] = np.maximum(
                peak[batch.slots], np.where(active & np.isfinite(value), np.abs(value), 0)
            )
        super().write(batch, active, var, value)


def _left_open(op: str, operands: list[Any], value: Any) -> Any:
    """Where correct devices may differ by more than rounding, or None if they never do."""
    if op == "load":
        return operands[0]
    if op == "wrap_index":  # The compiler counts on a check, which a CUDA launch has in another draw.
        return (value < 0) | (value >= operands[1])
    if op in ("signbit", "copysign", "atan2"):
        signed = operands[0] if op == "atan2" else operands[-1]
        return ~(np.abs(signed) > 0)
    if value.dtype.kind in "fc":
        narrows = OPS[op].converts_to and operands[0].dtype.char in "dD"
        if OPS[op].accuracy in ("exact", "step") and not narrows:
            return None
        (least, most), size = _SAFE_SIZES[max(8 * value.real.dtype.itemsize, 32)], np.abs(value).astype("f8")
        finite = np.isfinite(operands[0]) & np.isfinite(operands[-1])
        near_ends = ((size > 0) & (size < least)) | ((size > most) & finite)
        if value.dtype.kind != "c":
            return near_ends
        # The sign of a zero part chooses the side of a branch cut.
        on_axis = (operands[0].real == 0) | (operands[0].imag == 0)
        return near_ends | ~np.isfinite(value) | ~finite | (on_axis & (OPS[op].ulps > 1 and op != "div"))
    # The rest fail a check, in a kernel that has checks.
    undefined = OPS[op].undefined
    return undefined(*operands) if undefined else None


def _unwrapped(op: str, operands: list[Any], value: Any) -> Any:
    """An int operation's result as a float, before it wrapped."""
    if not OPS[op].wraps:
        return value.astype(np.float64)
    floats = [operand.astype(np.float64) for operand in operands]
    a, b = floats[0], floats[-1]
    return a**b if op == "pow" else a * 2.0**b if op == "shl" else COMPUTE[op](*floats)
