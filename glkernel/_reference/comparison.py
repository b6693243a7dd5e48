"""The comparison behind `check`.

The interpreter vouches for every element, but it runs the same IR as the device and so shares any
mistake in translating the function. CPython shares none, and is slow, so it vouches for a sample.
"""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glkernel import _ir as ir
from glkernel._common.clocks import thread_time
from glkernel._common.errors import KernelError, MismatchError
from glkernel._ir.types import EXACT_TYPES

from .call import Call
from .cpython import ThreadRunner
from .interpreter import Interpreter
from .narrowing import narrowing_error
from .rounding import distance, magnitude, spread
from .rules import Interpretation

#: By the bytes of a real float: the default `rtol`, and the size below which devices may flush it to zero.
_DEFAULT_RTOL = {2: 1e-3, 4: 1e-5, 8: 1e-11}
_SMALLEST_NORMAL = {2: 2.0**-126, 4: 2.0**-126, 8: 2.0**-1022}
#: Random trials understate the worst case, so a difference may be this many times their spread.
_SPREAD_FACTOR = 2
#: Rounding is measured for this many threads at a time, the worst first.
_BATCH = 1000
#: CPython runs the first and the last thread, and as many of the rest of its sample as fit in this time.
_SAMPLE_SIZE, _SAMPLE_SECONDS = 64, 0.25


def compare(
    kernel: ir.Kernel,
    arrays: Sequence[NDArray[Any]],
    scalars: Sequence[complex],
    shape: tuple[int, ...],
    results: Sequence[NDArray[Any]],
    *,
    function: Callable[..., Any],
    arguments: Sequence[Any],
    rtol: float | None = None,
    atol: float | None = None,
    as_passed: Call | None = None,
) -> str | None:
    """Raise MismatchError unless the device's `results` agree with the interpreter and with CPython.

    Ints and bools must be equal. Floats must be within `atol + rtol * abs(expected)`. Unless `atol`
    or a tighter `rtol` is given, a float may also be off by as much as rounding can move it.

    `as_passed` is the same call at full precision: if that gives another
    result, the answer says how.
    """
    for name, tolerance in (("rtol", rtol), ("atol", atol)):
        if tolerance is not None and not isinstance(tolerance, numbers.Real):
            raise TypeError(f"{name} must be a number or None, not {tolerance!r}")
        if tolerance is not None and not tolerance >= 0:
            raise ValueError(f"{name} must be zero or more, not {tolerance!r}")
    comparison = _Comparison(Call(kernel, arrays, scalars, tuple(shape), trust_ranges=True))
    comparison.with_device(results, rtol, atol)
    runner = ThreadRunner(
        function, arguments, shape, checks=kernel.checks, quiet=True, full=kernel.precision == "full"
    )
    comparison.with_cpython(runner, rtol, atol)
    tables = [comparison.table(number, result) for number, result in enumerate(results)]
    return narrowing_error(as_passed, tables, comparison.seconds) if as_passed else None


def _width(dtype: np.dtype[Any]) -> int:
    """The bytes of a float, or of a complex number's part."""
    return dtype.itemsize // (1 + (dtype.kind == "c")) if dtype.kind in "fc" else 4


def _items(value: Any) -> list[Any]:
    """Python's numbers, in C order."""
    if isinstance(value, list | tuple):
        return [item for part in value for item in _items(part)]
    return list(np.ravel(value).tolist())


def _row(values: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    """What CPython returned for a result of this dtype, with every bit of its ints."""
    items = _items(values)
    if dtype.kind in "iu" and all(isinstance(n, int) and EXACT_TYPES[dtype.name].holds(n) for n in items):
        return np.array(items, dtype)
    return np.array(items, complex if complex in map(type, items) else float).ravel()


@dataclass(frozen=True)
class _Tolerance:
    rtol: float
    atol: float

    def excess(self, actual: NDArray[Any], expected: NDArray[Any]) -> NDArray[np.float64]:
        """How far beyond the tolerance each value is. Zero or less is within it."""
        gap = distance(actual, expected)
        if expected.dtype.kind not in "fc":
            return gap
        least = max(self.atol, _SMALLEST_NORMAL[_width(expected.dtype)])
        with np.errstate(all="ignore"):
            excess: NDArray[np.float64] = gap - (least + self.rtol * magnitude(expected))
        return excess


def _sample(shape: tuple[int, ...]) -> Iterator[int]:
    """Flat thread numbers: the first, the last, then random ones by turns with the ends of rows."""
    total, columns = math.prod(shape), shape[-1] if shape else 1
    chosen = [0, total - 1, columns - 1, total - columns] if total else []
    if total <= _SAMPLE_SIZE:
        chosen += range(total)
    else:
        for n, thread in enumerate(map(int, np.random.default_rng(total).integers(0, total, _SAMPLE_SIZE))):
            start = thread - thread % columns
            chosen += (thread, start, start + columns - 1) if n % 8 == 0 else (thread,)
    return iter(dict.fromkeys(chosen))


class _Comparison:
    """Results are held as tables, with a row for each thread and a column for each of its values."""

    def __init__(self, call: Call) -> None:
        self.call = call
        self.name, began = call.kernel.name, thread_time()
        try:
            self.outputs = Interpreter(call).launch()
        except KernelError as error:
            raise MismatchError(
                f"{self.name}: the device gave a result, but the reference fails: {error}"
            ) from error
        self.seconds = thread_time() - began
        self.expected = [self.table(n, output) for n, output in enumerate(self.outputs)]

    def table(self, number: int, output: NDArray[Any]) -> NDArray[Any]:
        return output.reshape(math.prod(self.call.shape), len(self.call.kernel.results[number].values))

    def rounding(self, threads: Sequence[int] | NDArray[Any]) -> list[NDArray[np.float64]]:
        moved = spread(self.call, np.asarray(threads))
        return [_SPREAD_FACTOR * table for table in moved]

    def with_device(self, results: Sequence[NDArray[Any]], rtol: float | None, atol: float | None) -> None:
        got, wanted = ([f"{a.dtype}{list(a.shape)}" for a in arrays] for arrays in (results, self.outputs))
        if got != wanted:
            raise MismatchError(f"{self.name}: the device gave {got}, but the reference gives {wanted}")
        for number, (result, expected) in enumerate(zip(results, self.expected, strict=True)):
            actual, floats = self.table(number, result), expected.dtype.kind in "fc"
            usual = _DEFAULT_RTOL[_width(expected.dtype)]
            tolerance = _Tolerance(usual if rtol is None else rtol, atol or 0.0)
            threads = np.flatnonzero((actual != expected).any(axis=1))
            excess = tolerance.excess(actual[threads], expected[threads])
            order = np.argsort(-excess.max(axis=1, initial=0), kind="stable")[
                : (excess > 0).any(axis=1).sum()
            ]
            threads, excess = threads[order], excess[order]
            examined = len(threads)
            if floats and atol is None and tolerance.rtol >= usual:
                examined = self.excuse_rounding(number, threads, excess)
            if (excess > 0).any():
                row, column = map(
                    int, np.unravel_index(np.argmax(excess[:examined]), excess[:examined].shape)
                )
                thread = int(threads[row])
                rule = f"by more than rtol={tolerance.rtol:g}, atol={tolerance.atol:g}" if floats else ""
                raise MismatchError(
                    f"{self.name}: {(excess > 0).sum()} of {expected.size} values differ from the reference "
                    f"{rule}".rstrip()
                    + f"\n  The worst is at {self.call.place(number, thread, column)}: "
                    f"the device gives {actual[thread, column]!s}, the reference {expected[thread, column]!s}"
                    + self.rounding_hint(number, thread, column, excess[row, column])
                )

    def excuse_rounding(self, number: int, threads: NDArray[Any], excess: NDArray[np.float64]) -> int:
        """Zero the excesses that rounding explains, up to one that it does not. Returns the rows examined."""
        for first in range(0, len(threads), _BATCH):
            batch = excess[first : first + _BATCH]
            batch[batch <= self.rounding(threads[first : first + _BATCH])[number]] = 0
            if batch.any():
                return first + _BATCH
        return len(threads)

    def rounding_hint(self, number: int, thread: int, column: int, excess: float) -> str:
        if excess > self.rounding([thread])[number][0, column]:
            return ""
        return "\n  That value is sensitive to the last bits of float arithmetic, in which devices differ."

    def with_cpython(self, runner: ThreadRunner, rtol: float | None, atol: float | None) -> None:
        tolerance = _Tolerance(rtol or 0.0, atol or 0.0)
        deadline = thread_time() + _SAMPLE_SECONDS
        differences: list[tuple[float, str]] = []
        sampled = 0
        for thread in _sample(self.call.shape):
            if sampled >= 2 and thread_time() > deadline:
                break
            sampled += 1
            attempts = (
                self.difference(runner, thread, tolerance, interpretation)
                for interpretation in Interpretation
            )
            if (found := next(attempts)) and all(attempts):
                differences.append(found)
        if differences:
            raise MismatchError(
                f"{self.name}: {len(differences)} of {sampled} sampled threads differ from CPython running "
                "the same function, so it was not compiled as Python means it\n"
                f"  The worst is at {max(differences)[1]}"
            )

    def difference(
        self, runner: ThreadRunner, thread: int, tolerance: _Tolerance, interpretation: Interpretation
    ) -> tuple[float, str] | None:
        """The size and wording of a difference from CPython that rounding cannot explain."""
        position = self.call.position(thread)
        try:
            returned = runner.run(position, interpretation)
        except KernelError as error:
            if not self.call.kernel.checks or any(np.isinf(t).any() for t in self.rounding([thread])):
                return None
            return math.inf, f"thread {position}: the kernel gives a value, but CPython fails: {error}"
        parts = returned if isinstance(returned, tuple) else [returned]
        if [np.size(part) for part in parts] != [table.shape[1] for table in self.expected]:
            return math.inf, f"thread {position}: CPython returns {returned!r}, which has another form"
        for number, (part, table) in enumerate(zip(parts, self.expected, strict=True)):
            # A variable that is given two widths has the wider in the kernel, and either in CPython.
            row, usual = (
                _row(part, table.dtype),
                _DEFAULT_RTOL[min(_width(table.dtype), runner.precision.narrowest)],
            )
            excess = replace(tolerance, rtol=max(tolerance.rtol, usual)).excess(row, table[thread])
            if (excess > 0).any():
                excess[excess <= self.rounding([thread])[number][0]] = 0
            if (excess > 0).any():
                column = int(np.argmax(excess))
                values = f"the kernel gives {table[thread, column]!s}, CPython {row[column]!s}"
                return float(excess[column]), f"{self.call.place(number, thread, column)}: {values}"
        return None
