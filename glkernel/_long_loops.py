"""Finishes a launch whose loops a driver cut short, by pausing and resuming them over many draws.

Mesa 22 gives a shader 65,535 loop iterations, shared by all its loops and by neighbouring pixels.
"""

from __future__ import annotations

import copy
import math
import weakref
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from . import ir
from ._errors import KernelError, LimitError, LoopLimitError
from ._launcher import Launcher, result_shape
from .passes.resumable.slices import FINISHED, for_one_thread, slice_loops
from .runtime.array import Array, upload
from .runtime.device import Device
from .target.formula import Number

#: Iterations for each thread in one draw. It shrinks if neighbours use up the budget between them.
_ALLOWANCE = 15_000
#: Iterations of all threads together, after which one that still runs is tried alone.
_PATIENCE = 1 << 27


class _CutShort(Exception):
    pass


class _Slice(Launcher):
    def _finish_long_loops(self, *_: Any) -> NoReturn:
        raise _CutShort


class _Resumable:
    def __init__(self, kernel: ir.Kernel, device: Device) -> None:
        sliced = slice_loops(kernel, device._target.integer_range)
        self.advance = _Slice(replace(sliced.advance, max_iterations=2 * _ALLOWANCE))
        self.collect = Launcher(sliced.collect)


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
    job = _Job(launcher, device, arrays, scalars, shape)
    try:
        job.try_alone(error.thread)
        return job.run(alone=False, scalars=scalars, shape=shape)
    except (LimitError, _CutShort) as reason:
        raise error from reason


class _Job:
    def __init__(
        self,
        launcher: Launcher,
        device: Device,
        arrays: Sequence[Array],
        scalars: Sequence[Number],
        shape: tuple[int, ...],
    ) -> None:
        self.kernel, self.known = launcher.kernel, _resumables.setdefault(launcher, {})
        self.device, self.arrays, self.scalars, self.shape = device, arrays, scalars, shape

    def try_alone(self, thread: tuple[int, ...]) -> None:
        """An endless thread reaches `max_iterations` far sooner without the others."""
        if math.prod(self.shape) <= 8:
            return
        try:
            self.run(alone=True, scalars=[*self.scalars, *thread, *self.shape], shape=(1,))
        except KernelError as error:
            moved = copy.copy(error)
            moved.args = (str(error).replace(f"thread {error.thread}\n", f"thread {thread}\n"),)
            moved.thread = thread
            raise moved from None

    def run(self, alone: bool, scalars: Sequence[Number], shape: tuple[int, ...]) -> tuple[Array, ...]:
        device, key = self.device, (self.device._target, alone)
        if key not in self.known:
            self.known[key] = _Resumable(for_one_thread(self.kernel) if alone else self.kernel, device)
        advance, collect = self.known[key].advance, self.known[key].collect
        state = upload(device, np.zeros(result_shape(advance.kernel.results[0], shape), "f"), "the state")
        running = math.prod(shape)
        allowance, spent, patience = _ALLOWANCE, 0, _PATIENCE
        while running:
            granted = min(allowance, max(patience // running, 64))
            try:
                (state,) = advance.launch(device, [*self.arrays, state], [*scalars, granted], shape)
            except _CutShort:
                allowance = granted // 4
                if not allowance:
                    raise
                continue
            waiting = np.flatnonzero(state.numpy()[..., 0] != FINISHED)
            spent, running = spent + granted * running, len(waiting)
            if spent >= patience // 2 and running > 8:
                patience *= 4
                self.try_alone(tuple(int(n) for n in np.unravel_index(waiting[running // 2], shape)))
        return () if alone else collect.launch(device, [state], [], shape)
