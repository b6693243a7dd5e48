"""A view's calls of kernels and pipelines, whose arguments may hold controls."""

from __future__ import annotations

import collections
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from glkernel._api.kernel import Kernel
from glkernel._api.pipeline import Pipeline

from ._controls import Control, State


class LiveCall:
    """`places` has each control among the arguments, and the name that it goes by there."""

    def __init__(self, function: Kernel | Pipeline, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        self.function, self.name = function, function.__name__
        #: For a kernel. None leaves it to the kernel's default.
        self.shape: Any = None
        self._args, self._kwargs = tuple(args), kwargs
        signature = inspect.signature(function)
        try:
            bound = signature.bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{self.name}({', '.join(signature.parameters)}): {error}") from None
        self.places = [place for name, value in bound.arguments.items() for place in _places(value, name)]

    def launch(self, value_of: Callable[[Control], Any]) -> Any:
        options = {name: _filled(value, value_of) for name, value in self._kwargs.items()}
        options |= {} if self.shape is None else {"shape": self.shape}
        return self.function.launch(*_filled(self._args, value_of), **options)


def steps_of(call: LiveCall) -> dict[State, LiveCall]:
    """The step of each state that `call` needs, after those of the states that it needs in turn."""
    steps: dict[State, LiveCall] = {}

    def visit(user: LiveCall) -> None:
        for state, _ in user.places:
            if isinstance(state, State) and state not in steps:
                step = LiveCall(state._step, (state, *state._args), state._kwargs)
                del step.places[0]
                visit(step)
                steps[state] = step

    visit(call)
    return steps


def labels_of(calls: Sequence[LiveCall]) -> dict[Control, str]:
    """Every control but the states. Where two have one name, their functions' names tell them apart."""
    places: dict[Control, list[tuple[str, str]]] = {}
    for call in calls:
        for control, name in call.places:
            if not isinstance(control, State):
                places.setdefault(control, []).append((call.name, name))
    labels = {control: ", ".join(dict.fromkeys(n for _, n in found)) for control, found in places.items()}
    counts = collections.Counter(labels.values())
    return {
        control: label if counts[label] == 1 else f"{label} ({places[control][0][0]})"
        for control, label in labels.items()
    }


def _places(value: Any, name: str) -> Iterator[tuple[Control, str]]:
    if isinstance(value, Control):
        yield value, name
    elif isinstance(value, type) and issubclass(value, Control):
        raise TypeError(
            f"argument {name!r} is the class {value.__name__}. Call it: live.{value.__name__}(...)"
        )
    elif isinstance(value, tuple):
        fields = getattr(value, "_fields", None)
        for at, item in enumerate(value):
            yield from _places(item, f"{name}.{fields[at]}" if fields else f"{name}[{at}]")
    elif isinstance(value, list | dict):
        items = value.values() if isinstance(value, dict) else value
        if any(isinstance(item, Control) for item in items):
            raise TypeError(f"argument {name!r} has a control in a {type(value).__name__}. Use a tuple.")


def _filled(value: Any, value_of: Callable[[Control], Any]) -> Any:
    if isinstance(value, Control):
        return value_of(value)
    if isinstance(value, tuple) and any(_places(value, "")):
        return tuple.__new__(type(value), [_filled(item, value_of) for item in value])
    return value
