"""Finishes a launch whose loops a driver cut short, by pausing and resuming them over many draws.

Mesa 22 gives a shader 65,535 loop iterations, shared by all its loops and by neighbouring pixels.
Slices of the work are recordings. Between plays, the host holds the state and drops the finished threads.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glkernel import _ir as ir
from glkernel._common.errors import KernelError, LimitError
from glkernel._compiler.passes import state_rows
from glkernel._compiler.passes.resumable import FINISHED, slice_loops
from glkernel._ir.target.formula import Formula, Number
from glkernel._ir.target.profile import Target
from glkernel._runtime.array import Array, upload
from glkernel._runtime.device import Device

from .launcher import CutShortError, Launcher, Operand, result_shape
from .recording import Command, Recording
from .replay import Player

#: Iterations for each thread in one draw. It shrinks if neighbours use up the budget between them.
_ALLOWANCE = 15_000
#: For so few threads, moving the state would cost more than a slice, so several are drawn in a row.
_FEW, _SLICES = 16, 8
#: The values of state that are held at once.
_BATCH = 1 << 21
#: An endless thread reaches `max_iterations` far sooner without the others, so a sample goes ahead
#: once all have spent `_PATIENCE` iterations between them, and again at each fourfold of that.
_SAMPLE, _PATIENCE = 4, 1 << 24


class ResumingLauncher(Launcher):
    """Also finishes the loops that a driver cuts short."""

    @cached_property
    def _resumables(self) -> dict[Target, Resumable]:
        return {}

    def _resume(
        self,
        device: Device,
        arrays: Sequence[Array],
        scalars: Sequence[Number],
        shape: tuple[int, ...],
        results: tuple[Array, ...],
    ) -> tuple[Array, ...]:
        status = results[0].status
        assert status is not None and status.error is not None
        if device.target not in self._resumables:
            self._resumables[device.target] = Resumable(self.kernel, device)
        try:
            return self._resumables[device.target].run(device, arrays, scalars, shape)
        except KernelError as error:  # on any other driver it would travel with the results too
            status.error = copy.copy(error)
        except (LimitError, CutShortError):  # The device has no room to resume, so the first error stands.
            pass
        status.driver_limit = False
        return results


class Slice:
    """A kernel that goes on for a while: `advance` has a result for each of the state's `rows`.

    `whole` takes and gives the state as one array, with a row for each thread.
    """

    def __init__(self, kernel: ir.Kernel, integer_range: tuple[int, int]) -> None:
        sliced = slice_loops(kernel, integer_range)
        self.advance = advance = replace(sliced.advance, max_iterations=2 * _ALLOWANCE)
        values = tuple(result.values[0] for result in advance.results)
        self.rows, self.answers = len(values), sliced.answers
        transposed = tuple(
            replace(s, indices=s.indices[::-1])
            if isinstance(s, ir.Load) and s.source is advance.buffers[-1]
            else s
            for s in advance.body
        )
        self.whole = replace(advance, body=transposed, results=(ir.Result("float32", values, True),))


class Resumable:
    """A kernel's slices, as two recordings.

    `many` is one slice, which draws each row of the state four threads at a time. `few` is several, which
    hand the state on as one array, with a row for each thread.
    """

    def __init__(self, kernel: ir.Kernel, device: Device) -> None:
        sliced = Slice(kernel, device.target.integer_range)
        self.results, self.rows, self.answers = kernel.results, sliced.rows, sliced.answers
        whole = Launcher(sliced.whole)
        self.few = _slices(whole, _SLICES)
        by_rows = self.rows <= 4 * device.limits.draw_buffers
        self.many = _slices(Launcher(sliced.advance) if by_rows else whole, 1)

    def run(
        self, device: Device, arrays: Sequence[Array], scalars: Sequence[Number], shape: tuple[int, ...]
    ) -> tuple[Array, ...]:
        """The launch's results. Raises a thread's fault. The caller holds the device."""
        job, threads = _Job(self, device, arrays, scalars, shape), math.prod(shape)
        tables = [np.empty((threads, len(result.values)), result.dtype) for result in self.results]
        batch = max(min(_BATCH, device.limits.max_texture_size**2 // 4) // self.rows, 1)
        for first in range(0, threads, batch):
            numbers = np.arange(first, min(first + batch, threads))
            state = job.run(numbers, np.zeros((self.rows, len(numbers)), np.float32))
            for table, result, answer in zip(tables, self.results, self.answers, strict=True):
                for column, (value, rows) in enumerate(zip(result.values, answer, strict=True)):
                    table[numbers, column] = state_rows.decode(value.type, state[rows])
        return tuple(
            upload(device, table.reshape(result_shape(result, shape)), "a result", result.dtype)
            for table, result in zip(tables, self.results, strict=True)
        )


def _slices(launcher: Launcher, count: int) -> Player:
    """The state is the kernel's last array. The formula's inputs are its scalars and the thread count."""
    kernel, commands = launcher.kernel, []
    *fixed, state = range(len(kernel.buffers))
    *scalars, threads = range(len(kernel.scalars) + 1)
    for _ in range(count):
        results = tuple(range(state + 1, state + 1 + len(kernel.results)))
        commands.append(Command(launcher, (*fixed, state), tuple(scalars), (threads,), results))
        state = results[0]
    return Player(Recording(Formula(threads + 1, ()), {}, tuple(commands), results, True))


class _Job:
    def __init__(
        self,
        resumable: Resumable,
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
            if len(threads) > _SAMPLE and (self.spent >= self.patience or len(running) <= _SAMPLE):
                self.patience *= 4 if self.spent >= self.patience else 1
                sample = running[:: -(-len(running) // _SAMPLE)]
                state[:, sample] = self.run(threads[sample], state[:, sample])
                continue
            player = self.resumable.many if len(running) > _FEW else self.resumable.few
            granted = min(self.allowance, max(self.patience // len(running), 64))
            try:
                state[:, running] = self.advance(player, threads[running], state[:, running], granted)
            except CutShortError:
                self.allowance = granted // 4
                if not self.allowance:
                    raise
            if len(running) > _SAMPLE:
                self.spent += (
                    granted * len(player.recording.commands) * int(np.count_nonzero(state[0] != FINISHED))
                )
        return state

    def advance(
        self, player: Player, threads: NDArray[Any], state: NDArray[Any], granted: int
    ) -> NDArray[Any]:
        chosen = np.array(np.unravel_index(threads, self.shape or (1,)), np.int32)
        whole = player.recording.commands[0].launcher.kernel.results[0].trailing
        given: dict[int, Operand] = dict(enumerate([*self.arrays, chosen, state.T if whole else state]))
        try:
            made = player.play(self.device, given, [*self.scalars, *self.shape, granted, len(threads)])
            rows = [row.numpy() for row in made]
        except KernelError as error:
            moved = copy.copy(error)
            moved.thread = tuple(chosen[: len(self.shape), error.thread[0]].tolist())
            moved.args = (str(error).replace(f"thread {error.thread}\n", f"thread {moved.thread}\n"),)
            raise moved from None
        return rows[0].T if whole else np.stack(rows)
