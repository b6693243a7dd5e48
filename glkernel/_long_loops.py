"""Finishes a launch whose loops a driver cut short, by pausing and resuming them over many draws.

Mesa 22 gives a shader 65,535 loop iterations, shared by all its loops and by neighbouring pixels.
The device does the work. Between draws, the host holds the state and drops the finished threads.
"""

from __future__ import annotations

import copy
import math
import weakref
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from . import ir
from ._errors import KernelError, LimitError, LoopLimitError
from ._launcher import Launcher, Operand, result_shape
from .passes.resumable.slices import FINISHED, slice_loops
from .runtime.array import Array, upload
from .runtime.device import Device
from .target.formula import Number

#: Iterations for each thread in one draw. It shrinks if neighbours use up the budget between them.
_ALLOWANCE = 15_000
#: The values of state that are held at once.
_BATCH = 1 << 21
#: An endless thread reaches `max_iterations` far sooner without the others, so a few go ahead
#: once all have spent `_PATIENCE` iterations between them, and again at each fourfold of that.
_SCOUTS, _PATIENCE = 4, 1 << 24


class _CutShort(Exception):
    pass


class _Slice(Launcher):
    def _finish_long_loops(self, *_: Any) -> NoReturn:
        raise _CutShort


class _Resumable:
    """`apart` draws each row of the state, four threads at a time. `together` needs one download."""

    def __init__(self, kernel: ir.Kernel, device: Device) -> None:
        sliced = slice_loops(kernel, device._target.integer_range)
        advance = replace(sliced.advance, max_iterations=2 * _ALLOWANCE)
        values = tuple(result.values[0] for result in advance.results)
        self.rows, self.answers = len(values), sliced.answers
        self.together = _Slice(replace(advance, results=(ir.Result("float32", values, trailing=True),)))
        self.apart = _Slice(advance) if self.rows <= 4 * device.limits.draw_buffers else self.together


_resumables: weakref.WeakKeyDictionary[Launcher, dict[object, _Resumable]] = weakref.WeakKeyDictionary()


def finish(
    launcher: Launcher,
    device: Device,
    arrays: Sequence[Array],
    scalars: Sequence[Number],
    shape: tuple[int, ...],
    error: LoopLimitError,
) -> tuple[Array, ...]:
    """The launch's results. Raises a thread's fault, or `error` if the device has no room to resume."""
    known, results, threads = _resumables.setdefault(launcher, {}), launcher.kernel.results, math.prod(shape)
    if device._target not in known:
        known[device._target] = _Resumable(launcher.kernel, device)
    resumable = known[device._target]
    job = _Job(resumable, device, arrays, scalars, shape)
    tables = [np.empty((threads, len(result.values)), result.dtype) for result in results]
    batch = max(min(_BATCH, device.limits.max_texture_size**2 // 4) // resumable.rows, 1)
    for first in range(0, threads, batch):
        numbers = np.arange(first, min(first + batch, threads))
        try:
            state = job.run(numbers, np.zeros((resumable.rows, len(numbers)), np.float32))
        except (LimitError, _CutShort) as reason:
            raise error from reason
        for table, answer in zip(tables, resumable.answers, strict=True):
            for column, rows in enumerate(answer):
                parts = state[rows].astype(np.float64)
                table[numbers, column] = parts[0] * 65536 + parts[1] if len(rows) == 2 else parts[0]
    return tuple(
        upload(device, table.reshape(result_shape(result, shape)), "a result")
        for table, result in zip(tables, results, strict=True)
    )


class _Job:
    def __init__(
        self,
        resumable: _Resumable,
        device: Device,
        arrays: Sequence[Array],
        scalars: Sequence[Number],
        shape: tuple[int, ...],
    ) -> None:
        self.resumable, self.device = resumable, device
        self.arrays, self.scalars, self.shape = arrays, scalars, shape
        self.allowance, self.spent, self.patience = _ALLOWANCE, 0, _PATIENCE

    def run(self, threads: NDArray[Any], state: NDArray[Any]) -> NDArray[Any]:
        """Advance the state, which has a column for each of `threads`, until all have finished."""
        while len(running := np.flatnonzero(state[0] != FINISHED)):
            if len(threads) > _SCOUTS and (self.spent >= self.patience or len(running) <= _SCOUTS):
                self.patience *= 4 if self.spent >= self.patience else 1
                scouts = running[:: -(-len(running) // _SCOUTS)]
                state[:, scouts] = self.run(threads[scouts], state[:, scouts])
                continue
            granted = min(self.allowance, max(self.patience // len(running), 64))
            try:
                state[:, running] = self.advance(threads[running], state[:, running], granted)
            except _CutShort:
                self.allowance = granted // 4
                if not self.allowance:
                    raise
            if len(running) > _SCOUTS:
                self.spent += granted * int(np.count_nonzero(state[0] != FINISHED))
        return state

    def advance(self, threads: NDArray[Any], state: NDArray[Any], granted: int) -> NDArray[Any]:
        chosen = np.array(np.unravel_index(threads, self.shape or (1,)), np.int32)
        launcher = self.resumable.apart if len(threads) > 16 else self.resumable.together
        arrays: list[Operand] = [*self.arrays, chosen, state]
        scalars = [*self.scalars, *self.shape, granted]
        try:
            rows = [row.numpy() for row in launcher.launch(self.device, arrays, scalars, (len(threads),))]
        except KernelError as error:
            moved = copy.copy(error)
            moved.thread = tuple(chosen[: len(self.shape), error.thread[0]].tolist())
            moved.args = (str(error).replace(f"thread {error.thread}\n", f"thread {moved.thread}\n"),)
            raise moved from None
        return rows[0].T if launcher is self.resumable.together else np.stack(rows)
