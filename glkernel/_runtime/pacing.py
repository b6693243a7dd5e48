"""Keeping every wait short. A draw cannot be interrupted, and a GPU's watchdog kills a long one."""

from __future__ import annotations

from collections.abc import Callable
from time import perf_counter

from glkernel._ir.target.launch import Step

from . import interrupts
from .contexts import is_discrete, is_software
from .executor import Executor, Rect
from .pool import Shader
from .workers import cores

#: How long a slice should take, and how much drawing may be queued without a wait.
SLICE_SECONDS = 0.25
#: A counted loop may leave early, so its worst case alone never asks for more slices than this.
_MOST_CAUTIOUS_SLICES = 256
_FIRST_ALLOWANCE = 512
_GROWTH = 8
#: Rasterisers shade blocks of this many pixels each way, so a thinner slice saves nothing.
_BLOCK = 4

#: Draws a rectangle with an iteration allowance, waits, and says whether every thread finished.
Attempt = Callable[[Rect, int], bool]


class Pacer:
    """Turns `Pass.work` into seconds: by a guess at first, then by what each shader has taken."""

    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self._queued = 0.0
        # About the most work a second that this kind of device can do.
        if is_software(renderer := executor.capabilities.renderer):
            self.peak = 5e10 * min(cores(), 8)
        else:
            self.peak = 1e13 if is_discrete(renderer) else 1e12
        self._guess = self.peak / 16

    def seconds(self, step: Step, shader: Shader, allowance: int = 1) -> float:
        """The longest that the whole pass is likely to take."""
        return step.cost * allowance / min(shader.rate or self._guess, self.peak)

    def queue(self, seconds: float) -> None:
        """Call before a draw that nobody waits for, so that a later read is not one long wait."""
        if self._queued > 2 * SLICE_SECONDS:
            self._executor.finish()
            self._queued = 0.0
        interrupts.check()
        self._queued += seconds

    def idle(self) -> None:
        """The device has been waited for."""
        self._queued = 0.0

    def sweep(
        self, step: Step, shader: Shader, most: int, attempt: Attempt, start: Rect | None = None
    ) -> Rect | None:
        """Cover the pass's target with short draws. Returns the first that fails for good, if any.

        Open-ended loops start with a small allowance of iterations. Where that is not enough, the same
        texels are tried again in smaller pieces with a larger one, up to `most`. That goes depth first,
        so an endless thread is found after little work, however many there are. `start` is where another
        sweep failed.
        """
        left, top, width, height = step.rect or (0, 0, step.target.width, step.target.height)
        open_ended = step.source.open_ended
        allowance = min(most, max(shader.allowance, _FIRST_ALLOWANCE))
        if start or not open_ended:
            allowance = most
        x, y = start[:2] if start else (0, 0)
        too_few: dict[int, tuple[int, int]] = {}  # allowance -> the end of the last slice it failed
        if self._queued:
            self._executor.finish()
            self.idle()
        while y < height:
            work = step.work * allowance if open_ended else step.work
            area = self._area(step, shader, work)
            rect, end = _slice(x, y, width, height, area)
            rect = (left + rect[0], top + rect[1], rect[2], rect[3])
            began = perf_counter()
            finished = attempt(rect, allowance)
            seconds = perf_counter() - began
            self._learn(shader, work * rect[2] * rect[3], seconds)
            if finished:
                y, x = end
                smaller = max(allowance // _GROWTH, _FIRST_ALLOWANCE)
                wasteful = seconds < SLICE_SECONDS / 256 and area < step.target.texels
                passed = all(end >= place for tried, place in too_few.items() if tried >= smaller)
                if open_ended and wasteful and passed:
                    allowance = min(allowance, smaller)
            elif allowance < most:
                too_few[allowance] = end
                allowance = min(most, allowance * _GROWTH)
            else:
                return rect
        shader.allowance = allowance
        return None

    def _area(self, step: Step, shader: Shader, work: int) -> int:
        # Cheap slices say little about the next one, whose threads may loop for longer.
        cautious = 2 * SLICE_SECONDS * self.peak / work
        if not step.source.open_ended:
            cautious = max(cautious, step.target.texels / _MOST_CAUTIOUS_SLICES)
        return int(min(cautious, SLICE_SECONDS * (shader.rate or self._guess) / work))

    def _learn(self, shader: Shader, cost: int, seconds: float) -> None:
        known, measured = shader.rate or self._guess, cost / max(seconds, 1e-6)
        if measured > known:
            shader.rate = min(measured, known * _GROWTH)
        elif seconds > SLICE_SECONDS:  # a shorter time may be all overhead
            shader.rate = measured


def _slice(x: int, y: int, width: int, height: int, area: int) -> tuple[Rect, tuple[int, int]]:
    """About `area` texels from (x, y), and the (y, x) at which the next slice starts."""
    if x == 0 and area >= width * (height - y):
        return (0, y, width, height - y), (height, 0)
    if x == 0 and area >= width * _BLOCK:
        rows = area // width // _BLOCK * _BLOCK
        return (0, y, width, rows), (y + rows, 0)
    rows = min(_BLOCK, height - y)
    columns = min(width - x, max(1, area // _BLOCK**2) * _BLOCK)
    return (x, y, columns, rows), (y, x + columns) if x + columns < width else (y + rows, 0)
