"""The search: vary one option at a time, starting from the best so far."""

from __future__ import annotations

import statistics
import sys
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glkernel._common.errors import DriverError, LimitError
from glkernel._ir.target.formula import Number
from glkernel._ir.target.program import Options
from glkernel._launch import tuning_cache
from glkernel._launch.launcher import Launcher
from glkernel._runtime.array import Array
from glkernel._runtime.device import Device

from .report import TuningReport
from .timing import Timer, Timing

_REPEATS = 5
#: A driver may fuse multiply-adds differently in two shaders, so floats need not be identical.
_ROUNDING = 1e-5
_NAMES = {
    "rows": "{} rows a fragment",
    "unroll": "unroll {}",
    "stretch": "texture {}x wide",
    "lanes": "{}-lane body",
}


def tune(
    launcher: Launcher,
    device: Device,
    arrays: Sequence[Array],
    scalars: Sequence[Number],
    shape: tuple[int, ...],
) -> TuningReport:
    if 0 in shape:
        raise ValueError(f"shape {shape} has no threads, so there is nothing to time")
    path = launcher.tuning_path(device, shape)
    if entry := tuning_cache.load(path):
        launcher.forget()
        return TuningReport(dict(entry.timings), entry.best, True, entry.timer)

    search = _Search(launcher, device, arrays, scalars, shape)
    try:
        for done, (name, values) in enumerate(tuning_cache.CHOICES.items()):
            _show_progress(launcher.kernel.name, done / len(tuning_cache.CHOICES))
            best = search.best()
            search.race([best, *filter(search.admit, (replace(best, **{name: value}) for value in values))])
    finally:
        _show_progress(launcher.kernel.name, None)
    timings = {_label(options): search.median(options) for options in search.samples}
    entry = tuning_cache.Entry(search.best(), _label(search.best()), timings, search.timer.name)
    tuning_cache.save(path, entry)
    launcher.forget()
    return TuningReport(dict(timings), entry.best, False, entry.timer, tuple(map(_label, search.rejected)))


class _Search:
    def __init__(
        self,
        launcher: Launcher,
        device: Device,
        arrays: Sequence[Array],
        scalars: Sequence[Number],
        shape: tuple[int, ...],
    ) -> None:
        self._launch = partial(launcher.launch, device, arrays, scalars, shape)
        self._plan = partial(launcher.plan, device, [array.placement for array in arrays], scalars, shape)
        default = Options()
        self._expected = self._results(default)
        self._seen = {self._identity(default)}
        self.timer = Timer(device, partial(self._launch, default))
        self.samples: dict[Options, list[Timing]] = {default: []}
        self.rejected: list[Options] = []
        self.race([default])

    def _results(self, options: Options) -> list[NDArray[Any]]:
        return [array.numpy() for array in self._launch(options)]

    def _identity(self, options: Options) -> object:
        launch = self._plan(options)
        return tuple(p.fragment for p in launch.program.passes), tuple(s.size for s in launch.surfaces)

    def admit(self, options: Options) -> bool:
        """Whether these options give new shaders or textures, and the same result. It warms them up."""
        try:
            identity = self._identity(options)
            if identity in self._seen:
                return False
            self._seen.add(identity)
            # Verification may put the plain form in the place of these options.
            same = all(map(_same, self._results(options), self._expected)) and not self._plan(options).plain
        except LimitError:
            return False
        except DriverError:
            same = False
        if not same:
            self.rejected.append(options)
            return False
        self.samples[options] = []
        return True

    def race(self, candidates: list[Options]) -> None:
        """Time the candidates in turn, so that a busy spell on the machine slows them all."""
        if not all(self.samples[options] for options in candidates):
            for _ in range(_REPEATS):
                for options in candidates:
                    self.samples[options].append(self.timer.read(partial(self._launch, options)))

    def median(self, options: Options) -> float:
        return statistics.median(map(self.timer.seconds, self.samples[options]))

    def best(self) -> Options:
        return min(self.samples, key=self.median)


def _same(got: NDArray[Any], expected: NDArray[Any]) -> bool:
    if np.array_equal(got, expected):
        return True
    if expected.dtype != np.float32:
        return False
    scale = (
        np.abs(expected[np.isfinite(expected)]).mean(dtype=np.float64) if np.isfinite(expected).any() else 0
    )
    return np.allclose(got, expected, rtol=_ROUNDING, atol=_ROUNDING * float(scale), equal_nan=True)


def _label(options: Options) -> str:
    defaults = asdict(Options())
    changed = [
        _NAMES[name].format(value) for name, value in asdict(options).items() if value != defaults[name]
    ]
    return ", ".join(changed).replace("1 rows", "1 row") or "default"


def _show_progress(name: str, fraction: float | None) -> None:
    """Redraw the bar on a terminal, or with None, erase it."""
    if sys.stderr is not None and sys.stderr.isatty():
        bar = "" if fraction is None else f"tuning {name} [{'#' * round(24 * fraction):24}] {fraction:.0%}"
        print(f"\r\033[K{bar}", end="", file=sys.stderr, flush=True)
