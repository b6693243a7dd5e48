"""The arguments of a view that change while it runs."""

from __future__ import annotations

import math
import numbers
import uuid
import weakref
from typing import Any, Protocol

import numpy as np

from glkernel._api.array import Array
from glkernel._api.kernel import Kernel
from glkernel._api.pipeline import Pipeline

#: JavaScript's numbers hold every int up to here.
_MOST_EXACT = 2**53


class Control:
    """Its `_id` is the same in every view, and in no other control of any process."""

    def __init__(self) -> None:
        self._id = uuid.uuid4().hex


class _Watcher(Protocol):
    def send_sliders(self) -> None: ...


class Slider(Control):
    """A number from `low` to `high`: an int if both are ints, and else a float. It starts halfway.

    Its label is the name of the parameter that it is passed to. In a notebook, setting `value` moves
    the slider, and moving the slider sets `value`.
    """

    def __init__(self, low: float, high: float, value: float | None = None) -> None:
        super().__init__()
        ends = [_number(low, "low"), _number(high, "high")]
        self._is_int = all(isinstance(end, int) for end in ends)
        self._low, self._high = low, high = ends if self._is_int else [float(end) for end in ends]
        if not low < high:
            raise ValueError(f"a Slider's range is empty: low must be below high, but is {low} with {high}")
        if max(-low, high) > _MOST_EXACT if self._is_int else math.isinf(high - low):
            raise ValueError(f"a Slider from {low} to {high} is too long for a browser's numbers")
        middle = (low + high) // 2 if self._is_int else low + (high - low) / 2
        self._value = self._checked(middle if value is None else value)
        #: How often Python has set it, and the browser's time of the last move since then.
        self._revision, self._moved_at = 0, 0.0
        self._watchers: weakref.WeakSet[_Watcher] = weakref.WeakSet()

    @property
    def value(self) -> float:
        return self._value

    @value.setter
    def value(self, value: float) -> None:
        self._change(value, self._revision + 1, 0.0)

    def _move(self, value: float, revision: int, time: float) -> None:
        """The reader's move. It may have waited behind a cell that has set the slider since."""
        if revision == self._revision and time >= self._moved_at:
            self._change(value, revision, time)

    def _change(self, value: float, revision: int, time: float) -> None:
        self._value, self._revision, self._moved_at = self._checked(value), revision, time
        for watcher in list(self._watchers):
            watcher.send_sliders()

    def _checked(self, value: object) -> float:
        number = _number(value, "value")
        if not self._low <= number <= self._high:
            raise ValueError(f"a Slider's value must be from {self._low} to {self._high}, not {number}")
        if self._is_int and number != int(number):
            raise ValueError(
                f"a Slider between two ints takes whole numbers, not {number}. "
                f"For floats, write Slider({float(self._low)}, {float(self._high)})."
            )
        return int(number) if self._is_int else float(number)

    def __repr__(self) -> str:
        return f"Slider({self._low}, {self._high}, value={self._value})"


class Clock(Control):
    """The seconds for which the view has run, as a float. The view gets a pause button."""

    def __repr__(self) -> str:
        return "Clock()"


class Pointer(Control):
    """`(y, x, pressed)`: two ints that index the element under the pointer, and a bool.

    It starts in the middle, and stays where it was when the pointer leaves.
    """

    def __repr__(self) -> str:
        return "Pointer()"


class State(Control):
    """An array that starts as `initial`, and that `step(state, *args)` replaces before each frame.

    `step` is a kernel or a pipeline. `args` may be controls, other states included.
    """

    def __init__(self, initial: Any, step: Kernel | Pipeline, /, *args: Any, **kwargs: Any) -> None:
        super().__init__()
        if not isinstance(step, Kernel | Pipeline):
            raise TypeError(f"a State's step is a @gk.kernel or a @gk.pipeline, not {step!r:.80}")
        self._initial = initial.copy() if isinstance(initial, Array) else np.array(initial)
        if self._initial.dtype.kind not in "biufc" or not self._initial.ndim:
            raise TypeError(f"a State starts as an array of numbers, not {initial!r:.80}")
        if not self._initial.size:
            raise ValueError(f"a State cannot be empty, but has shape {self._initial.shape}")
        self._step, self._args, self._kwargs = step, args, kwargs

    def __repr__(self) -> str:
        return f"<State of shape {self._initial.shape}, stepped by {self._step.__name__}>"


def _number(value: object, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"a Slider's {name} must be an int or a float, not {value!r:.80}")
    if isinstance(value, numbers.Integral):
        return int(value)
    if not math.isfinite(value):
        raise ValueError(f"a Slider's {name} must be finite, not {value}")
    return float(value)
