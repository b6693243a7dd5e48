"""Tracing a launch before its arrays have contents, as a pipeline needs it: nothing is drawn."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from typing import Any, NoReturn

from numpy.typing import NDArray

from glkernel import _ir as ir
from glkernel._api import array as api
from glkernel._compiler.compilation import compile_kernel
from glkernel._ir.target.profile import PROFILES, Target
from glkernel._ir.target.program import Options
from glkernel._launch.launcher import Launcher, result_shape
from glkernel._launch.recording import Recording
from glkernel._launch.scatter import Scatter
from glkernel._reference.interpreter import interpret
from glkernel._runtime.array import Array
from glkernel._runtime.device import Device, Limits, placement

from .recorder import EagerRecorder


class NeedsDataError(Exception):
    """What a launch draws next depends on the contents of its arrays."""


def _no_data() -> NoReturn:
    raise NeedsDataError


class DeferredArray(Array):
    """It has no texture. If it follows from the launch's sizes alone, `compute` gives its elements."""

    __slots__ = ("_compute",)

    def __init__(
        self,
        device: Device,
        shape: tuple[int, ...],
        dtype: ir.DType,
        compute: Callable[[], NDArray[Any]] = _no_data,
    ) -> None:
        self.device, self.placement, self.status = device, device.place(shape, dtype), None
        self._compute = compute

    def numpy(self) -> NDArray[Any]:
        return self._compute()


class VisitorsDevice(Device):
    """Only limits, which an exported module can count on: those of the weakest WebGL 1, but for its ints.

    A trace for 32-bit ints is also right with float integers, which raise where they run out.
    """

    def __init__(self) -> None:
        self.profile, self.serial, self.owner = PROFILES["webgl1"], -1, lambda: None
        self.target = target = Target(integers="int")
        self.limits = Limits(16384, target.texture_units, target.uniform_vectors, 1, False, False)
        self.place = partial(placement, self.limits)


class DeferredRecorder(EagerRecorder):
    """Compiles each draw, so that one beyond a limit is split as usual, and records it."""

    has_data = False

    def argument(self, array: Array) -> Array:
        return self._add(DeferredArray(self._device, array.shape, array.placement.dtype))

    def abandon(self) -> None:
        _no_data()

    def finish(self, results: Sequence[Array]) -> Recording:
        """One with no draws still has its guards."""
        return super().finish(results) or Recording(self._formula.build(), {}, (), (), True)

    def array(self, data: Any, dtype: Any = None) -> Any:
        return data if isinstance(data, api.Array) else _no_data()

    def _draw(
        self, launcher: Launcher, arrays: Sequence[Array], scalars: Sequence[Any], shape: tuple[int, ...]
    ) -> tuple[Array, ...]:
        device, kernel = self._device, launcher.kernel
        if isinstance(device, VisitorsDevice):
            _require_fit(launcher, device.target)
        elif not isinstance(launcher, Scatter) and 0 not in shape:
            launcher.plan(device, [array.placement for array in arrays], scalars, shape)
        results = cache(lambda: interpret(kernel, [array.numpy() for array in arrays], scalars, shape))

        def result(number: int) -> NDArray[Any]:
            return results()[number]

        return tuple(
            DeferredArray(device, result_shape(one, shape), one.dtype, partial(result, number))
            for number, one in enumerate(kernel.results)
        )

    def _reshape(self, launcher: Launcher, array: Array, shape: tuple[int, ...]) -> Array:
        return DeferredArray(self._device, shape, array.placement.dtype, lambda: array.numpy().reshape(shape))


@lru_cache(maxsize=256)
def _require_fit(launcher: Launcher, target: Target) -> None:
    compile_kernel(launcher.kernel, target, Options(unroll=1), None)
