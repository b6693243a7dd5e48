"""Runs and records the draws of one CUDA launch, so that a launch of the same sizes needs no analysis."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from glkernel._api import array as api
from glkernel._ir import DType
from glkernel._ir.target.formula import Expr, FormulaBuilder
from glkernel._launch.conversion import converter
from glkernel._launch.launcher import Launcher
from glkernel._launch.recording import Command, Recording
from glkernel._launch.reshape import reshape, reshaper
from glkernel._runtime import host
from glkernel._runtime.array import Array, upload
from glkernel._runtime.device import Device

_MOST_COMMANDS = 1 << 15


class Stretch(NamedTuple):
    """Commands that turn the arrays numbered `before` into those `after`, and also read some `fixed` ones."""

    commands: list[Command]
    before: list[int]
    after: list[int]
    fixed: dict[int, Array]
    values: list[Any]


class EagerRecorder:
    """Unlike a pipeline's recorder, it runs each launch at once, since the next may depend on the result.

    It knows arrays by identity, and keeps none alive. The formula's inputs are the launch's `scalars`.
    If it `captures`, an array from elsewhere does not end the recording, but is kept in `captured`.
    """

    #: Whether the trace may ask for values that depend on data.
    has_data = True

    def __init__(self, device: Device, scalars: Sequence[Any], captures: bool = False) -> None:
        self._captures, self.captured = captures, dict[int, Array]()
        self._device, self._values, self._formula = device, list(scalars), FormulaBuilder(len(scalars))
        self._numbers: dict[int, tuple[weakref.ref[Array], int]] = {}
        self._count = itertools.count()
        self._commands: list[Command] | None = []

    def argument(self, array: Array) -> Array:
        """The recording's next array argument. It is a new object, as two arguments may be one array."""
        return self._add(Array(array.device, array.placement, array.texture, array.status))

    def abandon(self) -> None:
        """What is drawn next depends on data, so there will be no recording."""
        self._commands = None

    @property
    def is_recording(self) -> bool:
        return self._commands is not None

    def guard(self, value: Expr, low: int, high: int) -> None:
        """The recording serves only launches in which this expression of the scalars is within the bounds."""
        formula, slot = self._formula, self._formula.slot(value)
        for op, end in (("eq", low),) if low == high else (("ge", low), ("le", high)):
            formula.step("guard", formula.step(op, slot, formula.const(end)), formula.const(True))

    def finish(self, results: Sequence[Array]) -> Recording | None:
        """With no `results`, the recording still has one, to carry a fault."""
        commands = self._commands
        if not commands or None in (numbers := [self._number(array) for array in results]):
            return None
        wanted: tuple[Any, ...] = (*numbers, *commands[-1].results[: not results])
        return Recording(self._formula.build(), {}, tuple(commands), wanted, True)

    def run(
        self,
        launcher: Launcher,
        arrays: Sequence[Array],
        scalars: Sequence[Any],
        shape: tuple[int, ...],
        arguments: Sequence[Expr] = (),
    ) -> tuple[Array, ...]:
        """The launch's scalars are `scalars` and then `arguments`, which follow from the formula's inputs."""
        values = [self._formula.value(argument, self._values) for argument in arguments]
        made = self._draw(launcher, arrays, [*scalars, *values], shape)
        if self._commands is None:
            return made
        slots = (*map(self._formula.const, scalars), *map(self._formula.slot, arguments))
        return self._note(launcher, arrays, slots, shape, made)

    def stretch(self, before: Sequence[Array], step: Callable[[], Sequence[Array]]) -> Stretch | None:
        """Calls `step`, which makes arrays like those `before`. Gives its commands, if they can repeat."""
        start, numbers = len(self._commands or ()), [*map(self._number, before)]
        after = step()
        if self._commands is None or [a.placement.key for a in before] != [a.placement.key for a in after]:
            return None
        commands, formula = self._commands[start:], self._formula.build()
        needed = {n for c in commands for n in c.arrays}.difference(numbers, *(c.results for c in commands))
        fixed = {n: array for ref, n in self._numbers.values() if n in needed and (array := ref())}
        ends = [*map(self._number, after)]
        if len(fixed) < len(needed) or None in (*numbers, *ends) or len({*numbers}) < len(numbers):
            return None
        return Stretch(commands, numbers, ends, fixed, formula.evaluate(self._values[: formula.inputs]))

    def repeat(self, stretch: Stretch, before: Sequence[Array]) -> list[Array]:
        """Run and record the commands again, on other arrays. Raises a fault."""
        arrays, values = {**stretch.fixed, **dict(zip(stretch.before, before, strict=True))}, stretch.values
        last_reads = {
            n: command for command in stretch.commands for n in command.arrays if n not in stretch.after
        }
        for command in stretch.commands:
            given, shape = [arrays[n] for n in command.arrays], tuple(values[slot] for slot in command.shape)
            if command.reshape:
                made: tuple[Array, ...] = (self._reshape(command.launcher, given[0], shape),)
            else:
                made = self._draw(command.launcher, given, [values[slot] for slot in command.scalars], shape)
            made[0].settle()
            self._note(command.launcher, given, command.scalars, shape, made, command.reshape)
            arrays = {n: array for n, array in arrays.items() if last_reads.get(n) is not command}
            arrays.update(zip(command.results, made, strict=True))
        return [arrays[n] for n in stretch.after]

    def call(self, function: Callable[..., Any], arrays: Sequence[Array]) -> list[Array]:
        """Apply a function of `gk.Array`s, whose launches come to the methods below."""
        outer = api.recorder.get()
        try:
            api.recorder.set(self)  # in here, or Ctrl-C could leave every later launch to this recorder
            made = function(*map(api.wrap, arrays))
            return [*map(api.unwrap, made if isinstance(made, tuple) else (made,))]
        finally:
            api.recorder.set(outer)

    def launch(
        self, launcher: Launcher, arrays: Sequence[Any], scalars: Sequence[Any], shape: tuple[int, ...]
    ) -> tuple[api.Array, ...]:
        given = [api.unwrap(self.array(array)) for array in arrays]
        return tuple(map(api.wrap, self.run(launcher, given, scalars, shape)))

    def reshape(self, handle: api.Array, arguments: tuple[Any, ...]) -> api.Array:
        array, shape = api.unwrap(handle), api.resolve_shape(handle.shape, api.extents(arguments))
        launcher = reshaper(array.placement.dtype, handle.ndim, len(shape))
        return api.wrap(
            self._note(launcher, [array], (), shape, (self._reshape(launcher, array, shape),), reshape=True)[
                0
            ]
        )

    def array(self, data: Any, dtype: Any = None) -> api.Array:
        if isinstance(data, api.Array):
            return data
        return api.wrap(upload(self._device, host.as_host(data, "the data"), "the data", dtype))

    def convert(self, data: Any, dtype: DType) -> api.Array:
        if not isinstance(data, api.Array):
            return self.array(host.converted(data, dtype, "the data"), dtype)
        return self.launch(
            converter(api.unwrap(data).placement.dtype, dtype, data.ndim), [data], (), data.shape
        )[0]

    def refuse(self, *_: str) -> None:
        self.abandon()

    def _draw(
        self, launcher: Launcher, arrays: Sequence[Array], scalars: Sequence[Any], shape: tuple[int, ...]
    ) -> tuple[Array, ...]:
        return launcher.launch(self._device, arrays, scalars, shape)

    def _reshape(self, launcher: Launcher, array: Array, shape: tuple[int, ...]) -> Array:
        return reshape(array, shape)

    def _add(self, array: Array) -> Array:
        self._numbers[id(array)] = weakref.ref(array), next(self._count)
        return array

    def _number(self, array: Array) -> Any:
        """None for an array from elsewhere."""
        known = self._numbers.get(id(array))
        if known and known[0]() is array:
            return known[1]
        if not self._captures:
            return None
        self.captured[number := self._number(self._add(array))] = array
        return number

    def _note(
        self,
        launcher: Launcher,
        arrays: Sequence[Array],
        scalars: tuple[int, ...],
        shape: tuple[int, ...],
        made: tuple[Array, ...],
        reshape: bool = False,
    ) -> tuple[Array, ...]:
        if self._commands is not None:
            inputs, results = tuple(map(self._number, arrays)), tuple(map(self._number, map(self._add, made)))
            extents = tuple(map(self._formula.const, shape))
            self._commands.append(Command(launcher, inputs, scalars, extents, results, reshape))
            if None in inputs or len(self._commands) > _MOST_COMMANDS:
                self.abandon()
        return made
