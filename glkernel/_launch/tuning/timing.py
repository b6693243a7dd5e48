"""Timing a launch, by the GPU's own timer where that can be believed."""

from __future__ import annotations

from collections.abc import Callable
from time import perf_counter
from typing import NamedTuple

from glkernel._runtime.device import Device

#: Short launches are repeated to fill this long, so that the timer's own cost does not count.
_BATCH_SECONDS = 0.005
_LARGEST_BATCH = 64


class Timing(NamedTuple):
    clock: float
    query: float | None


class Timer:
    """Every reading is also a probe of the timer query, and one wild answer rules it out for all.

    Mesa 22's query is right for some draws, and reports 0.35 ms for others that take 9.
    """

    def __init__(self, device: Device, run: Callable[[], object]) -> None:
        self._device = device
        self._batch = 1
        self._batch = int(min(_LARGEST_BATCH, 1 + _BATCH_SECONDS / self._read(run).clock))
        self._trusts_query = True

    @property
    def name(self) -> str:
        return "GPU timer queries" if self._trusts_query else "a synchronised clock"

    def read(self, run: Callable[[], object]) -> Timing:
        clock, query = reading = self._read(run)
        if not (query and 0.6 * clock <= query <= 1.05 * clock):
            self._trusts_query = False
        return reading

    def seconds(self, reading: Timing) -> float:
        return reading.query if reading.query and self._trusts_query else reading.clock

    def _read(self, run: Callable[[], object]) -> Timing:
        def batch() -> None:
            for _ in range(self._batch):
                run()

        with self._device.hold():
            self._device.synchronize()
            began = perf_counter()
            query = self._device.executor.measure(batch)
            self._device.synchronize()
            return Timing((perf_counter() - began) / self._batch, query and query / self._batch)
