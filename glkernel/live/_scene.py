"""A view's frame as pipelines, which a module runs in the browser.

Each takes the states and the controls' numbers. Every other argument is recorded in it, so that the page
needs to know nothing of arrays, tuples or static arguments.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glkernel._api.arguments import launch_shape
from glkernel._api.array import Array, asarray, wrap
from glkernel._api.device import current_device, unwrap_device
from glkernel._api.kernel import Kernel
from glkernel._api.pipeline.decorator import Pipeline, record_for_any_size
from glkernel._api.symbols import example_of
from glkernel._common.errors import CompileError
from glkernel._export import Module, script
from glkernel._launch.recording import Recording
from glkernel._launch.replay import Player
from glkernel._runtime.host import SINGLE_DTYPES

from . import _colours
from ._calls import LiveCall, labels_of, steps_of
from ._controls import Clock, Control, Slider, State

Values = dict[Control, Any]
_PAINTABLE = ("float16", "float32", "float64", "uint8")


class _Recorded(NamedTuple):
    """`results` are examples: they have the shapes and dtypes, and no data."""

    pipeline: Pipeline
    examples: tuple[Any, ...]
    recording: Recording
    results: list[NDArray[Any]]


class Scene:
    """`start` makes the first frame's states from the initial ones, whose dtypes may differ from theirs.

    `advance` makes each later frame's, and `compute` the result. All three hold captured values as they
    were when the scene was made. `result` has the shape and dtype of the result.
    """

    def __init__(self, call: LiveCall, shape: Any) -> None:
        self._call, self._steps = call, steps_of(call)
        self.labels = labels_of([call, *self._steps.values()])
        self.states = len(self._steps)
        self._recorded: dict[str, _Recorded] = {}
        states: dict[State, NDArray[Any]] = {}
        if self._steps:
            states = self._record_steps()
        call.shape = shape if isinstance(call.function, Kernel) else None
        self._recorded["compute"] = self._record(call.name, states, self._compute)
        [self.result] = self._recorded["compute"].results
        self.is_colour = _is_colour(call.name, self.result)
        if shape is not None and self.result.shape[: len(wanted := launch_shape(shape))] != wanted:
            raise ValueError(f"shape is {wanted}, but pipeline {call.name!r} gives {self.result.shape}")
        for recorded in self._recorded.values():
            self._require_free_controls(recorded)
        self._module = self._new_module()

    def _record_steps(self) -> dict[State, NDArray[Any]]:
        states: dict[State, NDArray[Any]] = {}
        for state in self._steps:
            states[state] = self._fit_step(state, states)
        initial: Values = {state: state._initial for state in states}
        start = self._record(self._call.name, {}, lambda values: self._advance(values | initial))
        advance = self._record(self._call.name, states, self._advance)
        for step, first, second in zip(self._steps.values(), start.results, advance.results, strict=True):
            if first.dtype != second.dtype:
                raise TypeError(
                    f"{step.name} must keep the state's dtype, but turns {first.dtype} into {second.dtype}"
                )
        self._recorded |= {"start": start, "advance": advance}
        return states

    def _fit_step(self, state: State, earlier: dict[State, NDArray[Any]]) -> NDArray[Any]:
        """Gives a kernel the state's axes as its shape, less those that it returns as a list."""
        step, shape = self._steps[state], state._initial.shape
        shapes: list[Any] = [None]
        if isinstance(step.function, Kernel) and step.function._shape is None:
            shapes = [shape[:rank] for rank in range(len(shape), 0, -1)]
        errors: list[Exception] = []
        for step.shape in shapes:
            try:
                return self._record(
                    step.name, earlier, lambda values: [self._step(state, values | {state: state._initial})]
                ).results[0]
            except (CompileError, ValueError) as error:
                errors.append(error)
        # Only a shape of the right rank gets as far as the result. Failing that, a grid is likeliest.
        likeliest = errors[-2:][0]
        if isinstance(likeliest, CompileError):
            likeliest = next((error for error in errors if not isinstance(error, CompileError)), likeliest)
        raise likeliest from None

    def _step(self, state: State, values: Values) -> Any:
        step, shape = self._steps[state], state._initial.shape
        current = values[state]
        if isinstance(step.function, Pipeline) and (
            isinstance(current, Array) or current.dtype.name in SINGLE_DTYPES
        ):
            # It may write to its argument, so that must be a copy, as numpy data of other dtypes already is.
            values = values | {state: asarray(current).copy()}
        result = step.launch(values.__getitem__)
        if isinstance(result, tuple):
            raise TypeError(
                f"{step.name} must return the state as one array, not a tuple. Keep several fields along "
                "its last axis, or give each a State."
            )
        if result.shape != shape:
            found = tuple(map(example_of, result.shape))
            raise ValueError(f"{step.name} must keep the state's shape, but turns {shape} into {found}")
        return result

    def _advance(self, values: Values) -> list[Any]:
        for state in self._steps:
            values[state] = self._step(state, values)
        return [values[state] for state in self._steps]

    def _compute(self, values: Values) -> Any:
        result = self._call.launch(values.__getitem__)
        if isinstance(result, tuple):
            raise TypeError(
                f"a view shows one array, but {self._call.name} returns a tuple. "
                "Return a number, or a colour as a list: [r, g, b]."
            )
        return result

    def _numbers(self, pointer: Sequence[int] = (0, 0)) -> dict[Control, tuple[Any, ...]]:
        """What each control gives in the first frame."""
        return {
            control: (control.value,)
            if isinstance(control, Slider)
            else (0.0,)
            if isinstance(control, Clock)
            else (*pointer, False)
            for control in self.labels
        }

    def _record(
        self, name: str, states: dict[State, NDArray[Any]], run: Callable[[Values], Any]
    ) -> _Recorded:
        states, results = dict(states), list[NDArray[Any]]()

        def frame(arrays: tuple[Any, ...], numbers: tuple[Any, ...]) -> Any:
            values: Values = {
                control: given if len(given) > 1 else given[0]
                for control, given in zip(self.labels, numbers, strict=True)
            }
            # An example is a numpy array, which would be narrowed. The state is on the device, and is not.
            for (state, example), array in zip(states.items(), arrays, strict=True):
                values[state] = (
                    array if example.dtype.name in SINGLE_DTYPES else asarray(array, example.dtype)
                )
            returned = run(values)
            made = returned if isinstance(returned, list) else [returned]
            results[:] = [_example(tuple(map(example_of, one.shape)), one.dtype) for one in made]
            return returned

        frame.__name__ = name
        pipeline, examples = Pipeline(frame), (tuple(states.values()), tuple(self._numbers().values()))
        recording = record_for_any_size(pipeline, examples)[1]
        constants: dict[int, Any] = {number: np.array(data) for number, data in recording.constants.items()}
        return _Recorded(pipeline, examples, replace(recording, constants=constants), list(results))

    def _require_free_controls(self, recorded: _Recorded) -> None:
        """A recording that holds for just one value of a control would fail as soon as the control moved."""
        shapes, numbers = [state.shape for state in recorded.examples[0]], self._numbers()
        for control, label in self.labels.items():
            for others in _other_values(control):
                tries = [_flat(numbers | {control: other}) for other in others]
                if all(recorded.recording.values(shapes, scalars) is None for scalars in tries):
                    raise ValueError(
                        f"{label!r} cannot be a {type(control).__name__}, because its value is needed for "
                        "compiling: it is static, or sets the size of a state. Pass a plain value."
                    )

    def _new_module(self) -> Module:
        module = Module()
        for name, recorded in self._recorded.items():
            module.add(recorded.pipeline, *recorded.examples, name=name)
        if self.result.dtype == bool:
            module.add(_colours.shade_bools, self.result, name="shade")
        elif self.is_colour:
            is_single = self.result.dtype.name in SINGLE_DTYPES
            shade = _colours.shade_colours if is_single else _colours.shade_wide_colours
            module.add(shade, self.result, name="shade")
        else:
            count = 4 if self.result.dtype.kind == "f" else 2
            module.add(_colours.extremes, self.result)
            module.add(_colours.shade, self.result, _example((count, count), self.result.dtype))
        return module

    @functools.cached_property
    def create(self) -> str:
        """A JavaScript expression for the module's `create`."""
        return f"(() => {{\n{script(self._module)}}})()"

    def first_frame(self) -> NDArray[Any]:
        """The result before anything but a slider has changed, from the current device."""
        device = current_device()
        runtime, scalars = (
            unwrap_device(device),
            _flat(self._numbers([n // 2 for n in self.result.shape[:2]])),
        )
        arrays: Sequence[Any] = ()
        with runtime.hold():
            for name in ["start"] * bool(self.states) + ["compute"]:
                _, (states, _), recording, _ = self._recorded[name]
                values = recording.formula.evaluate([*(n for state in states for n in state.shape), *scalars])
                given: dict[int, Any] = {
                    number: arrays[taken.argument] for number, taken in recording.inputs.items()
                }
                given.update(recording.constants)
                arrays = Player(recording).play(runtime, given, values)
        return wrap(arrays[0], device).numpy()


def _example(shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
    return np.broadcast_to(np.zeros((), dtype), shape)


def _flat(numbers: dict[Control, tuple[Any, ...]]) -> list[Any]:
    return [number for given in numbers.values() for number in given]


def _other_values(control: Control) -> Iterator[list[tuple[Any, ...]]]:
    """For each of its numbers, a few values of the control in which only that one has changed."""
    if isinstance(control, Slider):
        low, high = control._low, control._high
        inner = low + ((high - low) // 3 if control._is_int else (high - low) / 3)
        yield [(value,) for value in (low, inner, high) if value != control.value]
    elif isinstance(control, Clock):
        yield [(0.37,), (2.9,)]
    else:
        yield from ([(1, 0, False), (5, 0, False)], [(0, 1, False), (0, 5, False)], [(0, 0, True)])


def _is_colour(name: str, result: NDArray[Any]) -> bool:
    """False for a grid of numbers. Anything else cannot be shown."""
    shape, dtype = result.shape, result.dtype
    if len(shape) != 2 and shape[2:] not in ((3,), (4,)):
        raise ValueError(
            f"a view shows a number or a colour for each of (height, width) elements, but {name} gives "
            f"shape {shape}. Pass shape=(height, width), and return a number, [r, g, b] or [r, g, b, a]."
        )
    if not result.size:
        raise ValueError(f"{name} gives shape {shape}, which has nothing to show")
    if dtype.kind == "c":
        raise TypeError(f"{name} returns {dtype}, which has no order. Return its abs(), or one of its parts.")
    if len(shape) == 3 and dtype.name not in _PAINTABLE:
        raise TypeError(f"{name} returns a colour of {dtype}. Return floats from 0 to 1, or np.uint8.")
    return len(shape) == 3
