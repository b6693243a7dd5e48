"""The `Pipeline` that `@gk.pipeline` makes."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from .. import ir
from .._arguments import Arguments, Parameters
from .._caches import remember
from .._launcher import Operand, localise, placements
from .._pickling import Portable
from ..runtime import host
from ..runtime.array import Array, recorder, upload
from ..runtime.device import Device
from . import captures
from .recorder import Recorder
from .recording import Recording
from .replay import Replay

_MOST_RECORDINGS = 16
_MOST_REPLAYS = 4


class Pipeline:
    """A function of launches that is recorded once for each signature, and replayed after that.

    A signature is the device, the shapes and dtypes of the arrays and the types of the scalars.
    """

    __name__: str

    def __init__(self, function: Callable[..., Any]) -> None:
        if not inspect.isfunction(function):
            raise TypeError(f"a pipeline is made from a Python function, not {function!r}")
        functools.update_wrapper(self, function, updated=())
        self._body: Callable[..., Any] = function
        self._parameters = Parameters(function)
        self._recorded: list[_Recorded] = []
        self._captures_unchanged: Callable[[], bool] = lambda: True

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """Run it, and return a numpy array or a tuple of them."""
        if (recording := recorder.get()) is not None:
            name = self.__name__
            recording.refuse(f"call {name}(...), which reads its result,", f"Use {name}.launch(...).")
        results = self.launch(*args, **kwargs)
        return tuple(array.numpy() for array in results) if isinstance(results, tuple) else results.numpy()

    def launch(self, /, *args: Any, **kwargs: Any) -> Any:
        """Start it, and return a `gk.Array` or a tuple of them, which stay on the device."""
        arguments = Arguments(self._parameters, self._parameters.match(args, kwargs))
        if (recording := recorder.get()) is not None:
            arrays = [recording.array(array) for array in arguments.arrays]
            returned = self._parameters.call(self._body, arguments.nested(arrays, arguments.scalars))
            return tuple(returned) if isinstance(returned, list) else returned
        device = arguments.device()
        device._require_usable()
        recorded, values = self._find(device, arguments)
        results = recorded.run(device, arguments.arrays, values)
        return results if recorded.recording.returns_tuple else results[0]

    def _find(self, device: Device, arguments: Arguments) -> tuple[_Recorded, list[Any]]:
        shapes = [array.shape for array in arguments.arrays]
        signature = device._serial, arguments.key, shapes
        if not self._captures_unchanged():
            self._recorded = []
        for recorded in self._recorded:
            if recorded.signature == signature:
                if not recorded.is_current():
                    self._recorded = [other for other in self._recorded if other is not recorded]
                elif (values := recorded.recording.values(shapes, arguments.scalars)) is not None:
                    return recorded, values
        recording = Recorder(self.__name__, device).record(self._body, self._parameters, arguments)
        # Watched from here on, so that what the function itself changes does not count as a change.
        self._captures_unchanged = captures.watch(self._body)
        recorded = _Recorded(signature, recording)
        self._recorded = [recorded, *self._recorded[: _MOST_RECORDINGS - 1]]
        values = recording.values(shapes, arguments.scalars)
        assert values is not None
        return recorded, values

    def _record_for_any_size(self, *args: Any, **kwargs: Any) -> tuple[Recording, Arguments]:
        """A recording that needs no device, and in which the examples fix as little as they can."""
        arguments = Arguments(self._parameters, self._parameters.match(args, kwargs))
        return Recorder(self.__name__, None).record(self._body, self._parameters, arguments), arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return Pipeline, (Portable(self._body),)

    def __repr__(self) -> str:
        return f"<glkernel.Pipeline {self.__name__}{inspect.signature(self._body)}>"


class _Recorded:
    """A recording for one device, with its constants and layouts there."""

    def __init__(self, signature: object, recording: Recording) -> None:
        self.signature, self.recording = signature, recording
        self._launchers = {command.launcher for command in recording.commands}
        whole = {
            slot: f"the value for {scalar.name!r} of kernel {command.launcher.kernel.name!r}"
            for command in recording.commands
            for slot, scalar in zip(command.scalars, command.launcher.kernel.scalars, strict=True)
            if scalar.type is not ir.FLOAT and recording.terms[slot][0] != "const"
        }
        self._whole = list(whole.items())
        self._constants = recording.constants
        self._replays: dict[tuple[object, ...], Replay] = {}

    def is_current(self) -> bool:
        return all(launcher.is_current() for launcher in self._launchers)

    def run(self, device: Device, arrays: Sequence[Operand], values: list[Any]) -> tuple[Array, ...]:
        for slot, what in self._whole:
            host.require_int32(values[slot], values[slot], what)
        numbers = [*range(len(arrays)), *self._constants]
        operands = localise(device, [*arrays, *self._constants.values()])
        with device._hold():
            placed = dict(zip(numbers, placements(device, operands), strict=True))
            key = (*[place.key for place in placed.values()], *[values[slot] for slot, _ in self._whole])
            key += tuple(launcher.generation for launcher in self._launchers)
            replay = self._replays.get(key) or Replay(self.recording, device, placed, values)
            remember(self._replays, key, replay, _MOST_REPLAYS)
            given = {
                number: operand if isinstance(operand, Array) else upload(device, operand, "an argument")
                for number, operand in zip(numbers, operands, strict=True)
            }
            # Numpy constants are uploaded once. Device arrays are looked at anew, as they may be written to.
            self._constants = {
                number: data if isinstance(data, Array) else given[number]
                for number, data in self._constants.items()
            }
            return replay.run(device, given, values)


def pipeline(function: Callable[..., Any]) -> Pipeline:
    """Make a `Pipeline` of a function that launches kernels and operations, and returns their results.

    Its Python runs once, on stand-ins for the arguments, so it cannot read an array or branch on a
    scalar argument. It is recorded again if a global or closure variable that it uses changes.
    """
    return Pipeline(function)
