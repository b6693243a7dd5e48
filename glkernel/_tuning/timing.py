"""Timing a launch, by the GPU's own timer where that can be believed."""

from __future__ import annotations

from collections.abc import Callable
from time import perf_counter

from ..runtime.device import Device

#: Short launches are repeated to fill this long, so that the timer's own cost does not count.
_BATCH_SECONDS = 0.005
_LARGEST_BATCH = 64


class Timer:
    """Probes with `run`: Mesa 22's timer query reports 0.35 ms for a draw that takes 9."""

    def __init__(self, device: Device, run: Callable[[], object]) -> None:
        self._device = device
        self._batch = 1
        self._batch = int(min(_LARGEST_BATCH, 1 + _BATCH_SECONDS / self._both(run)[0]))
        readings = [self._both(run) for _ in range(2)]
        self._trusts_query = all(query and 0.7 * clock <= query <= 1.05 * clock for clock, query in readings)
        self.name = "GPU timer queries" if self._trusts_query else "a synchronised clock"

    def seconds(self, run: Callable[[], object]) -> float:
        clock, query = self._both(run)
        return query if query and self._trusts_query else clock

    def _both(self, run: Callable[[], object]) -> tuple[float, float | None]:
        def batch() -> None:
            for _ in range(self._batch):
                run()

        with self._device._hold():
            self._device.synchronize()
            began = perf_counter()
            query = self._device._executor.measure(batch)
            self._device.synchronize()
            return (perf_counter() - began) / self._batch, query and query / self._batch
