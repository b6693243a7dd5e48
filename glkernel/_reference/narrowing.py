"""Whether single precision has changed a kernel's answer, for `check`'s `PrecisionWarning`.

The call is computed again at full precision. Nearly any kernel then differs somewhere, so what counts is why:

    a value left the range of 32 bits       one such thread is enough
    rounding is magnified, or adds up       it must be so in a tenth of the threads
    a threshold flips                       it must be so in a quarter of them, and in eight

These are told apart by running a thread many times with its float64s about as inexact as float32s. The
first kind never moves, the second nearly always does, and the third does at times. A thread whose result
at full precision is itself at the mercy of rounding counts for nothing, since "full" would not mend it.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glkernel import _ir as ir
from glkernel._common.errors import KernelError
from glkernel._ir.ops import COMPUTE, OPS

from .call import Call, Deadline, OutOfTime
from .interpreter import Interpreter
from .masked import Batch, Machine, Mask
from .rounding import distance, magnitude, spread

#: Numbers differ if they are further apart than these parts of the number and of the largest of its result.
_OF_ITSELF, _OF_LARGEST = 1e-3, 1e-4
#: A result that is this much smaller at full precision is zero, and both show only their rounding.
_NOISE = 1e-6
_MAGNIFIED_SHARE, _FLIPPED_SHARE, _FEWEST_FLIPS = 0.1, 0.25, 8
#: Every thread is computed if that takes this long, and otherwise at least this share of them.
_SECONDS, _LEAST_SHARE = 0.25, 0.25
#: The time for finding out why threads differ.
_STUDY_SECONDS = 2.0
#: Of the threads that differ, so many are watched for values out of range, and so many are put on trial.
_WATCHED, _TRIED = 2048, 24
#: A trial moves each float64 by up to this much of itself. So many may leave a magnified error unseen.
_TRIALS, _NUDGE, _LUCKY = 31, 2.0**-21, 5

_FLOAT32 = np.finfo(np.float32)


def narrowing_error(full: Call, single: Sequence[NDArray[Any]], seconds: float) -> str | None:
    """How `full` differs from the tables of results that took `seconds` to compute at single precision."""
    total = math.prod(full.shape)
    if not total or [len(r.values) for r in full.kernel.results] != [table.shape[1] for table in single]:
        return None
    machine = Interpreter(full, Deadline(4 * max(seconds, _SECONDS)))
    count = math.ceil(total * max(_SECONDS / max(seconds, _SECONDS), _LEAST_SHARE))
    try:
        if count >= total or total <= _WATCHED:
            threads, tables = np.arange(total), [output.reshape(total, -1) for output in machine.launch()]
        else:
            threads = np.union1d(np.random.default_rng(0).integers(0, total, count), [0, total - 1])
            tables = machine.tables(threads)
    except (KernelError, OutOfTime):
        return None
    with np.errstate(all="ignore"):
        for number, (wide, narrow) in enumerate(zip(tables, single, strict=True)):
            if found := _Result(full, number, threads, wide, narrow).explain(max(seconds, _STUDY_SECONDS)):
                return found
    return None


@dataclass
class _Verdicts:
    """For each thread that was tried: whether its result is stable, magnifies rounding, or flips."""

    stable: Any
    magnified: Any
    flipped: Any


class _Result:
    """One result at both precisions. `rows` are the places in `threads` at which it differs."""

    def __init__(
        self, call: Call, number: int, threads: NDArray[Any], wide: NDArray[Any], narrow: NDArray[Any]
    ) -> None:
        self.call, self.number, self.threads, self.wide = call, number, threads, wide
        self.narrow = narrow if len(narrow) == len(threads) else narrow[threads]
        self.is_whole = wide.dtype.kind not in "fc"
        self._whole_launch = narrow
        is_near = wide == self.narrow if self.is_whole else abs(wide - self.narrow) < _OF_ITSELF * abs(wide)
        rows = np.flatnonzero(~is_near.all(axis=1))
        if len(rows) and not self.is_whole:
            rows = rows[self.is_far(rows, self.narrow[rows]).any(axis=1)]
        self.rows = rows

    @cached_property
    def floor(self) -> Any:
        """For each item, the difference that is too small to matter in any thread."""
        largest, shown = _largest(self.wide), _largest(self._whole_launch)
        is_noise = (largest < _NOISE * shown) & (not self.is_whole)
        return np.where(is_noise, 2 * shown, _OF_LARGEST * np.maximum(largest, shown))

    def is_far(self, rows: NDArray[Any], values: NDArray[Any]) -> Any:
        """Which of the values, a row for each of `rows`, are not those of full precision."""
        return distance(values, self.wide[rows]) > _OF_ITSELF * magnitude(self.wide[rows]) + self.floor

    def explain(self, seconds: float) -> str | None:
        if not len(self.rows):
            return None
        far = self.rows[self.is_far(self.rows, self.narrow[self.rows]).any(axis=1)]
        share, deadline = len(far) / len(self.threads), Deadline(seconds)
        try:
            found = self.out_of_range(deadline)
            if found or share < _MAGNIFIED_SHARE:
                return found
            rows = _some(far, _TRIED)
            verdicts = self.trial(rows, deadline)
        except OutOfTime:  # Its loops are too long to study, and in those errors add up.
            return (
                self.worded(far[0], f"{share:.0%} of threads differ") if share >= _MAGNIFIED_SHARE else None
            )
        if share * verdicts.magnified.mean() >= _MAGNIFIED_SHARE:
            return self.worded(rows[verdicts.magnified][0], "the kernel magnifies float32's rounding")
        flipped = verdicts.magnified | verdicts.flipped
        if share * flipped.mean() >= _FLIPPED_SHARE and len(far) * flipped.mean() >= _FEWEST_FLIPS:
            return self.worded(rows[flipped][0], f"float32's rounding decides {share:.0%} of the results")
        return None

    def out_of_range(self, deadline: Deadline) -> str | None:
        rows, watch = _some(self.rows, _WATCHED), _RangeWatch(self.call, deadline)
        for first in range(0, len(rows), size := watch.batch_size()):
            watch.run(Batch(self.threads[rows[first : first + size]]))
        rows = _some(rows[np.isin(self.threads[rows], list(watch.found))], _TRIED)
        if not len(rows) or not len(rows := rows[self.trial(rows, deadline).stable]):
            return None
        value, span = watch.found[int(self.threads[rows[0]])]
        held = "an int32" if value.dtype.kind in "iu" else "a float32"
        return self.worded(rows[0], f"{held} cannot hold {value!s}", span)

    def trial(self, rows: NDArray[Any], deadline: Deadline) -> _Verdicts:
        threads, wide, narrow = self.threads[rows], self.wide[rows], self.narrow[rows]
        gap, moved = distance(narrow, wide), spread(self.call, threads, deadline)[self.number]
        is_certain = (moved <= 0.1 * gap) & (moved <= 0.1 * magnitude(wide)) & np.isfinite(moved)
        differs = (gap > 0) if self.is_whole else self.is_far(rows, narrow)
        counts = differs & is_certain
        runs = _AsFloat32(self.call, deadline).trials(threads)[self.number]
        far = np.stack([self.is_far(rows, run) for run in runs])
        changed = (runs != wide).any(axis=0) if self.is_whole else far.any(axis=0)
        times = far[1:].sum(axis=0)
        magnified = (times >= _TRIALS - _LUCKY) | (far[0] & (times == 0))
        return _Verdicts(*((counts & kind).any(axis=1) for kind in (~changed, magnified, far.any(axis=0))))

    def worded(self, row: int, reason: str, span: ir.Span | None = None) -> str:
        kernel = self.call.kernel
        wide, narrow, span = self.wide[row], self.narrow[row], span or kernel.span
        column = np.argmax(distance(narrow, wide) / (magnitude(wide) + self.floor + 1e-300))
        place = self.call.place(self.number, int(self.threads[row]), int(column))
        return (
            f"{kernel.name}: single precision has changed the answer, because {reason}. At {place} it gives "
            f"{narrow[column]!s}, where the function on the data as you passed it gives {wide[column]!s}. "
            'Use @gk.kernel(precision="full").\n'
            f'  File "{span.file}", line {span.line}\n    {span.text.strip()}'
        ).rstrip()


def _largest(table: NDArray[Any]) -> Any:
    return magnitude(table).max(axis=0)


def _some(rows: NDArray[Any], most: int) -> NDArray[Any]:
    return rows if len(rows) <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


class _Forgiving(Machine):
    def fail(self, batch: Batch, lanes: Mask, cause: ir.Check | ir.Loop | ir.For) -> None:
        """The thread keeps the values that it had."""


class _RangeWatch(_Forgiving):
    """`found` has, by thread, the first value that 32 bits cannot hold, and where it arose."""

    def __init__(self, call: Call, deadline: Deadline) -> None:
        super().__init__(call, deadline)
        self.found: dict[int, tuple[Any, ir.Span]] = {}

    def body(self, body: ir.Body, batch: Batch, active: Mask) -> Mask:
        for s in body:
            before, active = active, super().body((s,), batch, active)
            if before is not None and isinstance(s, ir.Assign | ir.Load):
                uniforms = [v for v in getattr(s, "args", ()) if isinstance(v, ir.Const | ir.Scalar)]
                for value in (*uniforms, s.target):
                    if value.type.bits >= 64 or value.type is ir.Type.UINT32:
                        self.note(batch, before, self.read(batch, value), s.span)
        return active

    def note(self, batch: Batch, active: Mask, values: Any, span: ir.Span) -> None:
        if values.dtype.kind in "iu":
            beyond = (values < ir.INT.low) | (values > ir.INT.high)
        else:
            size = np.abs(values)
            beyond = (size > 0) & (size < _FLOAT32.tiny) | (size > _FLOAT32.max) & (size < np.inf)
        if beyond.any():
            lanes = batch.spread(beyond & active) & ~np.isin(batch.threads, list(self.found))
            for thread, value in zip(batch.threads[lanes], batch.spread(values)[lanes], strict=True):
                self.found[int(thread)] = value, span


class _AsFloat32(_Forgiving):
    """Gives float64s 24 bits, but leaves them their range. A thread's first run rounds, and others nudge."""

    def __init__(self, call: Call, deadline: Deadline) -> None:
        super().__init__(call, deadline)
        self.random = np.random.default_rng(0)

    def trials(self, threads: NDArray[Any]) -> list[NDArray[Any]]:
        """For each result, its values by run, thread and item."""
        batch = Batch(np.repeat(threads, _TRIALS + 1))
        tables = (np.stack([batch.spread(v) for v in values], axis=-1) for values in self.run(batch))
        return [table.reshape(len(threads), _TRIALS + 1, -1).swapaxes(0, 1) for table in tables]

    def blurred(self, batch: Batch, values: Any) -> Any:
        if values.dtype == np.complex128:
            return COMPUTE["complex"](self.blurred(batch, values.real), self.blurred(batch, values.imag))
        if values.dtype != np.float64:
            return values
        fraction, exponent = np.frexp(values)
        rounded = np.ldexp(fraction.astype(np.float32).astype(np.float64), exponent)
        nudged = values * (1 + self.random.uniform(-_NUDGE, _NUDGE, batch.shape))
        return np.where((rounded == values) | (batch.slots % (_TRIALS + 1) == 0), rounded, nudged)

    def apply(self, batch: Batch, op: str, operands: list[Any]) -> Any:
        result = COMPUTE[op](*operands)
        is_exact = OPS[op].accuracy in ("exact", "step") and not OPS[op].converts_to
        return result if is_exact else self.blurred(batch, result)

    def load(self, batch: Batch, load: ir.Load) -> Any:
        value = super().load(batch, load)
        return self.blurred(batch, value) if isinstance(load.source, ir.Buffer) else value

    def read(self, batch: Batch, value: ir.Value) -> Any:
        if value not in batch.values and batch.outer is None and isinstance(value, ir.Const | ir.Scalar):
            batch.values[value] = self.blurred(batch, self.call.uniform(value))
        return super().read(batch, value)
