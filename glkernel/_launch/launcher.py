"""Launching one IR kernel: kernels, operations and CUDA all come through here."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence

from glkernel import _ir as ir
from glkernel._common.errors import KernelError, LimitError
from glkernel._ir.target.formula import Number
from glkernel._ir.target.profile import Target
from glkernel._runtime.array import Array
from glkernel._runtime.device import Device

from .direct import CutShortError, DirectLauncher
from .long_loops import Resumable


class Launcher(DirectLauncher):
    """Also finishes the loops that a driver cuts short.

    `is_current` says whether the values that the kernel captured are still the same.
    """

    def __init__(self, kernel: ir.Kernel, is_current: Callable[[], bool] = lambda: True) -> None:
        super().__init__(kernel)
        self.is_current = is_current
        self._resumables: dict[Target, Resumable] = {}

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
