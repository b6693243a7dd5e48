"""The `Pipeline` that `@gk.pipeline` makes."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from glkernel._api.arguments import Arguments, Parameters
from glkernel._api.array import Array, assign, download_into, is_lazy, like, operands, recorder, wrap
from glkernel._api.decorated import Decorated
from glkernel._api.device import Device, unwrap_device
from glkernel._api.kernel import Kernel
from glkernel._api.methods import implementation
from glkernel._api.pickling.format import dumps, loads
from glkernel._common.caches import remember
from glkernel._ir import FLOAT, Type
from glkernel._launch.recording import Recording
from glkernel._launch.replay import Player
from glkernel._runtime import host, narrowing, progress

from .captures import Watch
from .recorder import record

_MOST_RECORDINGS = 16
_MOST_LOADED = 32
_loaded: dict[bytes, tuple[Pipeline, Watch]] = {}


class Pipeline(Decorated):
    """A function of launches that is recorded once for each signature, and replayed after that.

    A signature is the device, the shapes and dtypes of the arrays and the types of the scalars.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._body: Callable[..., Any] = self._wrap(function, "pipeline")
        self._parameters, self._host_code = Parameters(function), self._source
        self._recorded: list[_Recorded] = []

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """Run it, and return a numpy array or a tuple of them. `out=` is as for a kernel."""
        if (recording := recorder.get()) is not None:
            name = self.__name__
            recording.refuse(f"call {name}(...), which reads its result,", f"Use {name}.launch(...).")
        out = None if self._parameters.has_out else kwargs.pop("out", None)
        results = self.launch(*args, **kwargs)
        if out is not None:
            is_tuple = isinstance(results, tuple)
            download_into(out, results if is_tuple else [results], is_tuple)
            return out
        return tuple(array.numpy() for array in results) if isinstance(results, tuple) else results.numpy()

    def launch(self, /, *args: Any, **kwargs: Any) -> Any:
        """Start it, and return a `gk.Array` or a tuple of them, which stay on the device."""
        if self._is_unbound:
            self, args = self._bind(args)
        arguments = Arguments(self._parameters, self._parameters.match(args, kwargs), None)
        if (recording := recorder.get()) is not None:
            arrays = [recording.argument(array) for array in arguments.arrays]
            scalars = [
                recording.scalar(arguments.subclassed.get(at, x)) for at, x in enumerate(arguments.scalars)
            ]
            returned = self._parameters.call(self._source, arguments.nested(arrays, scalars))
            return tuple(returned) if isinstance(returned, list) else returned
        device = arguments.device()
        unwrap_device(device).require_usable()
        recorded, values = self._find(device, arguments)
        written = [arguments.arrays[at] for at in recorded.recording.written]
        if written:
            self._require_apart(written, [*arguments.arrays, *recorded.recording.constants.values()])
        if recorded.has_run:
            results = recorded.run(device, arguments.arrays, values)
        else:
            with progress.on_behalf_of(self.__name__):
                results = recorded.run(device, arguments.arrays, values)
            recorded.has_run = True
        returned = len(results) - len(written)
        for array, contents in zip(written, results[returned:], strict=True):
            assert isinstance(array, Array)
            assign(array, contents)
        results = like(arguments.arrays, results[:returned])
        return results if recorded.recording.returns_tuple else results[0]

    def _require_apart(self, written: Sequence[object], arrays: Sequence[object]) -> None:
        """A recording takes its arrays to be separate, so it would not see a write to one in another."""
        for array in written:
            if sum(implementation("share_storage")(array, other) for other in arrays) > 1:
                raise ValueError(
                    f"pipeline {self.__name__!r} writes to an argument that it also has under another name, "
                    "or as a view. Pass a .copy() for one of them."
                )

    def _find(self, device: Device, arguments: Arguments) -> tuple[_Recorded, list[Any]]:
        shapes = [array.shape for array in arguments.arrays]
        subclassed = arguments.subclassed
        signature = (
            unwrap_device(device).serial,
            arguments.key,
            shapes,
            list(map(type, arguments.arrays)),
            [implementation("is_scalar")(x) for x in arguments.arrays if is_lazy(x) and not x.shape],
            [(at, id(x)) for at, x in subclassed.items()],
        )
        candidates = [recorded for recorded in self._recorded if recorded.signature == signature]
        watch, outdated = None, []
        for recorded in candidates:
            if (values := recorded.recording.values(shapes, arguments.scalars)) is not None:
                watched, is_proved = recorded.proof
                if watched.unchanged():
                    if is_proved and recorded.is_current():
                        return recorded, values
                    watch = watched
                outdated.append(recorded)
        watch = watch or self._watch(arguments)
        fixed = dict(enumerate(arguments.scalars)) if watch.asks_types else {}
        with progress.on_behalf_of(self.__name__):
            recording, repeatable = record(
                self.__name__,
                device,
                watch.singles_out_bools,
                lambda taking: taking.record(self._source, self._parameters, arguments, fixed | subclassed),
            )
        # A function that changes what it reads would do something else next time.
        is_proved = watch.complete and repeatable and watch.unchanged()
        earlier = next((one for one in outdated if one.recording.is_like(recording)), None)
        recorded = earlier or _Recorded(signature, recording)
        recorded.proof = watch, is_proved
        kept = [other for other in self._recorded if other not in outdated]
        self._recorded = [recorded, *kept[: _MOST_RECORDINGS - 1]]
        values = recording.values(shapes, arguments.scalars)
        assert values is not None
        return recorded, values

    def _watch(self, arguments: Arguments) -> Watch:
        return Watch(self._source, *arguments.classes(), *arguments.subclassed.values())

    def __reduce__(self) -> tuple[Any, ...]:
        return _load, (dumps(self),)

    def __repr__(self) -> str:
        return f"<glkernel.Pipeline {self.__name__}{inspect.signature(self._body)}>"


def record_for_any_size(
    pipeline: Pipeline, args: tuple[Any, ...]
) -> tuple[Callable[..., Any], Recording, Arguments]:
    """For export: the function as callers see it, a recording that needs no device, and the call."""
    if pipeline._is_unbound:
        pipeline._bind(())
    parameters = pipeline._parameters
    arguments = Arguments(parameters, parameters.match(args, {}), None)
    recording, _ = record(
        pipeline.__name__,
        None,
        pipeline._watch(arguments).singles_out_bools,
        lambda taking: taking.record(pipeline._source, parameters, arguments, arguments.subclassed),
    )
    return pipeline._body, recording, arguments


def record_launch(kernel: Kernel, args: tuple[Any, ...]) -> Recording:
    """For export: a recording for any size that ends with this launch, in the kernel's default shape."""
    parameters = kernel._parameters
    arguments = Arguments(parameters, parameters.match(args, {}), None)

    def launch(*args: Any, **kwargs: Any) -> Any:
        return kernel.launch(*args, **kwargs)

    return record(
        kernel.__name__, None, False, lambda taking: taking.record(launch, parameters, arguments, {})
    )[0]


def _load(data: bytes) -> Pipeline:
    """A worker that is sent the pipeline with every task records it once, unless its captures may change."""
    if (known := _loaded.get(data)) and known[1].unchanged():
        return known[0]
    loaded: Pipeline = loads(data)
    if (watch := Watch(loaded._source)).complete:
        remember(_loaded, data, (loaded, watch), _MOST_LOADED)
    return loaded


class _Recorded:
    """A recording for one device, with its constants and layouts there."""

    #: What the function could reach when it last ran, and whether the recording holds while that stays.
    proof: tuple[Watch, bool]
    has_run = False

    def __init__(self, signature: object, recording: Recording) -> None:
        self.signature, self.recording = signature, recording
        self._player = Player(recording)
        self._constants: dict[int, Any] = recording.constants
        self._singles = [
            (slot, what)
            for (slot, type), what in self._player.scalars.items()
            if type in (FLOAT, Type.COMPLEX64)
        ]

    def is_current(self) -> bool:
        is_current = all(launcher.is_current() for launcher in self._player.launchers)
        return is_current and all(holds() for holds in self.recording.conditions)

    def run(self, device: Device, arrays: Sequence[Any], values: list[Any]) -> tuple[Array, ...]:
        for slot, what in self._singles:
            narrowing.check_scalar(values[slot], what)
        sources: dict[int, Any] = {
            number: host.converted(arrays[at], dtype, "the data") if named else arrays[at]
            for number, (at, dtype, named) in self.recording.inputs.items()
        }
        sources |= self._constants
        given: dict[int, Any] = dict(zip(sources, operands(device, list(sources.values())), strict=True))
        with unwrap_device(device).hold():
            results = self._player.play(unwrap_device(device), given, values)
        # Numpy constants are uploaded once. Device arrays are looked at anew, as they may be written to.
        self._constants = {
            number: data if isinstance(data, Array) else wrap(given[number], device)
            for number, data in self._constants.items()
        }
        return tuple([wrap(result, device) for result in results])


def pipeline(function: Callable[..., Any]) -> Pipeline:
    """Make a `Pipeline` of a function that launches kernels and operations, and returns their results.

    Its Python runs once, on stand-ins for the arguments, so it cannot read an array or branch on a
    scalar argument. It runs again whenever something else that it reads may have changed.
    """
    return Pipeline(function)
