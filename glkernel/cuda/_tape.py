"""The draws of one launch, kept so that a launch of the same sizes needs no analysis."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from glkernel._compiler.passes.resumable.graph import Table
from glkernel._runtime.array import Array
from glkernel._runtime.device import Device

#: From the device, some arrays and the launch's float arguments to new arrays.
Step = Callable[[Device, Sequence[Array], Sequence[float]], tuple[Array, ...]]

_MOST_STEPS = 4096


class Tape:
    """Tables are known by their serial numbers, so a tape keeps no texture alive."""

    def __init__(self) -> None:
        self.complete = True
        self._steps: list[tuple[Step, list[int], list[int], list[int]]] = []

    def record(self, step: Step, inputs: Sequence[Table], outputs: Sequence[Table]) -> None:
        if len(self._steps) == _MOST_STEPS:
            self.abandon()
        if self.complete:
            self._steps.append((step, [t.serial for t in inputs], [t.serial for t in outputs], []))

    def abandon(self) -> None:
        self.complete, self._steps = False, []

    def close(self, results: set[int]) -> None:
        """Work out where each table is last used."""
        wanted = set(results)
        for _, inputs, outputs, spent in reversed(self._steps):
            spent += {*inputs, *outputs} - wanted
            wanted.update(spent)

    def replay(self, device: Device, given: Mapping[int, Array], floats: Sequence[float]) -> dict[int, Array]:
        arrays = dict(given)
        for step, inputs, outputs, spent in self._steps:
            made = step(device, [arrays[serial] for serial in inputs], floats)
            made[0].settle()
            arrays.update(zip(outputs, made, strict=True))
            for serial in spent:
                del arrays[serial]
        return arrays
