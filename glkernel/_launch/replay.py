"""Replaying a recording: as one run of prepared draws where that is safe, else launch by launch."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from glkernel import _ir as ir
from glkernel._common.caches import remember
from glkernel._common.errors import DeviceError
from glkernel._ir.target.launch import Launch, Placement
from glkernel._ir.target.layout import Size
from glkernel._runtime import host
from glkernel._runtime.array import Array, reshaped, unsettled, upload_to
from glkernel._runtime.device import Device
from glkernel._runtime.executor import Draw
from glkernel._runtime.pacing import SLICE_SECONDS
from glkernel._runtime.pool import MOST_SHADERS, Texture, size_in_bytes
from glkernel._runtime.status import Status

from . import drawing
from .diagnosis import diagnose
from .launcher import Operand, is_verified, placements
from .recording import Command, Recording
from .reshape import reshape
from .scatter import Scatter

#: One query counts fragments in 32 bits.
_MOST_TEXELS = 1 << 31
_MOST_DRAWS = 1024
_MOST_PLANS = 4


class _Binding(NamedTuple):
    """A launch with the numbers of the buffers that it reads and draws into."""

    launch: Launch
    inputs: tuple[int, ...]
    surfaces: tuple[int, ...]
    scalars: tuple[int, ...]


class _Prepared(NamedTuple):
    draws: list[Draw]
    seconds: float
    texels: int


class Player:
    """Plays one recording, and keeps its plans for the latest devices, sizes and int scalars."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.launchers = {command.launcher for command in recording.commands}
        #: What each scalar that may change is, by its slot and type.
        self.scalars = {
            (slot, scalar.type): f"the value for {scalar.name!r} of kernel {command.launcher.kernel.name!r}"
            for command in recording.commands
            for slot, scalar in zip(command.scalars, command.launcher.kernel.scalars, strict=True)
            if not recording.formula.is_constant(slot)
        }
        self._whole = [slot for slot, type in self.scalars if type.kind not in "fc"]
        self._narrow = [(slot, what) for (slot, type), what in self.scalars.items() if type is ir.INT]
        self._dtypes = {number: given.dtype for number, given in recording.inputs.items()}
        for number, constant in recording.constants.items():
            self._dtypes[number] = host.exact_dtype(constant.dtype, "a constant")
        self._plans: dict[tuple[object, ...], _Plan] = {}

    def play(self, device: Device, given: dict[int, Operand], values: list[Any]) -> tuple[Array, ...]:
        """The caller holds the device. `given` has the arguments and constants by number.

        Its numpy arrays are replaced by their uploads.
        """
        for slot, what in self._narrow:
            host.require_int32(values[slot], values[slot], what)
        dtypes = [self._dtypes.get(number) for number in given]
        placed = dict(zip(given, placements(device, list(given.values()), dtypes), strict=True))
        key = (*[place.key for place in placed.values()], *[values[slot] for slot in self._whole])
        key += (device.serial, *[launcher.generation for launcher in self.launchers])
        plan = self._plans.get(key) or _Plan(self.recording, device, placed, values)
        remember(self._plans, key, plan, _MOST_PLANS)
        resident = {
            number: data
            if isinstance(data, Array)
            else upload_to(device, placed[number], data, "an argument")
            for number, data in given.items()
        }
        given.update(resident)
        return plan.run(device, resident, values)


class _Plan:
    """A recording laid out for one device and one set of sizes and integer scalars.

    A *buffer* is a texture for the length of one replay. The first ones are those of `given`, the
    arguments and constants. The rest are reused as soon as nothing will read them, so a loop of
    steps alternates between two, and has two distinct bindings however long it is.
    """

    def __init__(self, recording: Recording, device: Device, given: dict[int, Placement], values: list[Any]):
        self._recording = recording
        self._sizes: list[Size] = []
        self._bindings: dict[_Binding, int] = {}
        self._order: list[int] = []
        self._results: list[tuple[Placement, int]] = []
        self._one_by_one = any(
            isinstance(command.launcher, Scatter) or any(values[slot] == 0 for slot in command.shape)
            for command in recording.commands
        )
        if not self._one_by_one:
            self._assign_buffers(device, given, values)

    def _assign_buffers(self, device: Device, given: dict[int, Placement], values: list[Any]) -> None:
        places = dict(given)
        buffers = {number: buffer for buffer, number in enumerate(given)}
        users: Counter[int] = Counter()
        free: defaultdict[Size, list[int]] = defaultdict(list)

        def take(size: Size) -> int:
            if free[size]:
                return free[size].pop()
            self._sizes.append(size)
            return len(given) + len(self._sizes) - 1

        for command, dead in self._recording.with_dead_arrays():
            arrays = [places[number] for number in command.arrays]
            inputs = tuple(buffers[number] for number in command.arrays)
            shape = tuple(values[slot] for slot in command.shape)
            surfaces: tuple[int, ...] = ()
            if command.reshape and (view := reshaped(arrays[0], shape)):
                made = [(view, inputs[0])]
            else:
                launch = command.launcher.plan(device, arrays, [values[s] for s in command.scalars], shape)
                surfaces = tuple(take(surface.size) for surface in launch.surfaces)
                binding = _Binding(launch, inputs, surfaces, command.scalars)
                self._order.append(self._bindings.setdefault(binding, len(self._bindings)))
                made = [(launch.surfaces[index], surfaces[index]) for index in launch.program.results]
            for number, (placement, buffer) in zip(command.results, made, strict=True):
                places[number], buffers[number] = placement, buffer
                users[buffer] += 1
            released = [buffers[number] for number in dead if number not in given]
            users.subtract(released)
            for buffer in dict.fromkeys([*surfaces, *released]):
                if not users[buffer] and buffer >= len(given):
                    free[self._sizes[buffer - len(given)]].append(buffer)
        self._results = [(places[number], buffers[number]) for number in self._recording.results]

    def run(self, device: Device, given: dict[int, Array], values: list[Any]) -> tuple[Array, ...]:
        seconds = self._estimate(device)
        if seconds is None:
            return _launch_each(self._recording, device, given, values)
        inputs = [array.texture for array in given.values()]
        textures = inputs + [device.texture(size) for size in self._sizes]
        prepared = [
            _Prepared(
                _draws(device, binding, textures, values),
                seconds[binding.launch],
                sum(step.target.texels for step in binding.launch.steps),
            )
            for binding in self._bindings
        ]
        checked = any(step.source.can_fail for launch in seconds for step in launch.steps)
        if checked:
            for binding, ready in zip(self._bindings, prepared, strict=True):
                for step, draw in zip(binding.launch.steps, ready.draws, strict=True):
                    draw.texels = step.target.texels
        queries = []
        for draws, duration in _runs(prepared, self._order):
            device.pacer.queue(duration)
            queries.append(device.executor.draw_all(draws))
        parents = unsettled(list(given.values()))
        status: Status | None
        if checked and any(launch.program.speculative for launch in seconds):
            passed = [device.executor.complete(query) for query in queries]
            if not all(passed):
                del textures, prepared
                return _launch_each(self._recording, device, given, values)
            status = device.statuses.inherit(parents)
        elif checked:
            held = sum(size_in_bytes(texture.size) for texture in inputs)
            status = device.statuses.open(
                parents, queries, lambda: self._diagnose(device, inputs, values), held
            )
        else:
            status = device.statuses.inherit(parents)
        return tuple(Array(device, place, textures[buffer], status) for place, buffer in self._results)

    def _estimate(self, device: Device) -> dict[Launch, float] | None:
        """How long each launch may take, or None if some cannot be drawn whole and checked later."""
        launches = dict.fromkeys(binding.launch for binding in self._bindings)
        if not all(is_verified(device, launch) for launch in launches):
            return None
        sources = {step.source.fragment for launch in launches for step in launch.steps}
        # Prepared draws hold their shaders, which must not push each other out of the cache.
        if self._one_by_one or len(sources) > MOST_SHADERS:
            return None
        estimates = dict.fromkeys(launches, 0.0)
        for launch in launches:
            for step in launch.steps:
                shader = device.shaders.get(launch.program.vertex, step.source.fragment, launch.program.name)
                seconds = drawing.quick_seconds(device, launch, step, shader)
                if seconds is None:
                    return None
                estimates[launch] += seconds
        return estimates

    def _diagnose(self, device: Device, inputs: list[Texture], values: list[Any]) -> Status:
        """The failed step's inputs are long gone, so go through it all again, checking every draw."""
        executor, bindings = device.executor, list(self._bindings)
        textures = inputs + [device.texture(size) for size in self._sizes]
        for binding in (bindings[index] for index in self._order):
            queries = [executor.draw(draw) for draw in _draws(device, binding, textures, values)]
            passed = [executor.complete(query) for query in queries if query is not None]
            if not all(passed):
                read = [textures[buffer] for buffer in binding.inputs]
                return diagnose(device, binding.launch, read, [values[slot] for slot in binding.scalars])
            if not passed:
                executor.finish()
        return Status(DeviceError("a replay left results unwritten, yet no step fails when it is run again"))


def _draws(device: Device, binding: _Binding, textures: Sequence[Texture], values: list[Any]) -> list[Draw]:
    launch = binding.launch
    surfaces = [textures[buffer] for buffer in binding.surfaces]
    bound = [textures[buffer] for buffer in binding.inputs] + surfaces
    scalars = [values[slot] for slot in binding.scalars]
    shaders = [
        device.shaders.get(launch.program.vertex, step.source.fragment, launch.program.name)
        for step in launch.steps
    ]
    return [
        drawing.make_draw(launch, step, shader, bound, surfaces, scalars)
        for step, shader in zip(launch.steps, shaders, strict=True)
    ]


def _runs(prepared: list[_Prepared], order: list[int]) -> Iterator[tuple[list[Draw], float]]:
    """The draws in order, in runs that are short enough to wait for."""
    run: list[Draw] = []
    duration, count = 0.0, 0
    for index in order:
        draws, seconds, texels = prepared[index]
        if run and (
            duration + seconds > SLICE_SECONDS or count + texels > _MOST_TEXELS or len(run) > _MOST_DRAWS
        ):
            yield run, duration
            run, duration, count = [], 0.0, 0
        run += draws
        duration += seconds
        count += texels
    if run:
        yield run, duration


def _launch_each(
    recording: Recording, device: Device, given: dict[int, Array], values: list[Any]
) -> tuple[Array, ...]:
    """The way for new shaders, scatters, long draws, open-ended loops and rare paths."""
    arrays = dict(given)
    status = device.statuses.inherit(unsettled(list(given.values())))
    for command, dead in recording.with_dead_arrays():
        arrays.update(zip(command.results, _launch(command, device, arrays, values), strict=True))
        latest = arrays[command.results[0]].status
        if latest is not None:
            device.statuses.settle(latest)  # which frees its inputs
            if latest.error is not None and not (status and status.error):
                status = latest
        for number in dead:
            del arrays[number]
    results = [arrays[number] for number in recording.results]
    return tuple(Array(device, array.placement, array.texture, status) for array in results)


def _launch(
    command: Command, device: Device, arrays: dict[int, Array], values: list[Any]
) -> tuple[Array, ...]:
    inputs = [arrays[number] for number in command.arrays]
    shape = tuple(values[slot] for slot in command.shape)
    if command.reshape:
        return (reshape(inputs[0], shape),)
    return command.launcher.launch(device, inputs, [values[slot] for slot in command.scalars], shape)
