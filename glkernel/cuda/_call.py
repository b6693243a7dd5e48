"""One call of a kernel: runs or replays the launch on its arrays, and hands the results back."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from glkernel import _ir as ir
from glkernel._common.caches import remember
from glkernel._common.errors import KernelError, LimitError
from glkernel._launch.recording import Recording
from glkernel._launch.replay import Player
from glkernel._runtime.array import Array
from glkernel._runtime.device import Device

from ._arrays.storage import Storage
from ._binding import Bound
from ._grid import Dim3, Grid
from ._loops.choice import LoopTracer
from ._symbolic.expressions import ExprGraph, GridExpr, Tensor
from ._symbolic.linear import Bounds
from ._trace import fitting
from ._trace.memory import Memory
from ._trace.passes import Passes
from ._trace.program import CudaProgram
from ._trace.races import Races
from ._trace.recorder import EagerRecorder
from ._trace.scalars import History, NeedsConstantsError, Scalars

_MOST_REPLAYS = 64
#: Recordings that differ only in the ranges of their scalars.
_MOST_RANGES = 32


class Settings(NamedTuple):
    """`most_rounds` is where a `while` loop that the host drives gives up."""

    blocks: Dim3
    threads: Dim3
    shared_bytes: int
    race_check: bool
    most_rounds: int


class Change(NamedTuple):
    """What a launch leaves in a storage, as positions among its results. `all_dirty` needs no array."""

    storage: int
    planes: slice
    dirty: int | None
    all_dirty: bool


class Runner:
    """Launches one translation of a kernel.

    `dynamic_itemsize` is that of its dynamic shared array, and `declared` has the dtypes of the shared
    arrays that are held as another.
    """

    recorder = EagerRecorder

    def __init__(
        self, program: CudaProgram, dynamic_itemsize: int, declared: Mapping[ir.Buffer, np.dtype[Any]]
    ) -> None:
        self.program, self.dynamic_itemsize, self.declared = program, dynamic_itemsize, declared
        self._replays: dict[object, list[tuple[Player, list[Change]]]] = {}
        self._histories: dict[object, History] = {}
        self._constants: tuple[int, list[Storage]] = -1, []
        self._failed_on: set[int] = set()  # The devices on which a trace has gone beyond a limit.

    def run(self, device: Device, settings: Settings, arrays: Sequence[Any], scalars: Sequence[Any]) -> None:
        """If it raises, no array has changed."""
        kernel = self.program.kernel
        bound = Bound(device, self.program, arrays)
        serial, constants = self._constants
        if serial != device.serial:
            constants = [
                Storage.of(device, t, f"'{b.name}'", b.dtype, keep=False)
                for b, t in self.program.constants.items()
            ]
            self._constants = device.serial, constants
        storages = [*bound.storages, *constants]
        scalars = [s.type.python(v) for v, s in zip(scalars, kernel.scalars, strict=True)]
        sizes = (device.serial, settings, *bound.numbers, *[(s.shape, s.dtype) for s in storages])
        held = tuple([(not s.planes, s.original is None, s.dirty is None) for s in storages])
        with device.hold():
            history = self._histories.get(sizes) or History(kernel.scalars, scalars)
            remember(self._histories, sizes, history, _MOST_REPLAYS)
            history.note(scalars)
            known = self._replays.get((sizes, held, history.constants(scalars)), [])
            changes, made = _replay(known, device, storages, scalars)
            if not made:
                numbers = [*bound.numbers, *range(len(bound.storages), len(storages))]
                recording, changes, made = self._record(device, settings, storages, numbers, scalars, history)
                if recording:
                    key = sizes, held, history.constants(scalars)
                    known = [(Player(recording), changes), *self._replays.get(key, [])][:_MOST_RANGES]
                    remember(self._replays, key, known, _MOST_REPLAYS)
            bound.hand_back(
                {
                    number: storages[number].updated(
                        tuple(made[planes]), all_dirty if dirty is None else made[dirty]
                    )
                    for number, planes, dirty, all_dirty in changes
                }
            )

    def _record(
        self,
        device: Device,
        settings: Settings,
        storages: Sequence[Storage],
        numbers: Sequence[int],
        scalars: Sequence[Any],
        history: History,
    ) -> tuple[Recording | None, list[Change], Sequence[Array]]:
        """Trace the launch, and again in a plainer way for as long as that may help."""
        while True:
            ranges = history.ranges(scalars, device.target.integer_range)
            try:
                return self._trace(device, settings, storages, numbers, scalars, ranges)
            except NeedsConstantsError as error:
                history.fix(error.scalars)
            except LimitError:
                if any(ranges):
                    history.fix(-1)
                elif device.serial in self._failed_on or not fitting.is_too_large(
                    self.program.kernel.body, device.target, True
                ):
                    raise
                else:
                    self._failed_on.add(device.serial)

    def _trace(
        self,
        device: Device,
        settings: Settings,
        storages: Sequence[Storage],
        numbers: Sequence[int],
        scalars: Sequence[Any],
        ranges: Sequence[Bounds | None],
    ) -> tuple[Recording | None, list[Change], Sequence[Array]]:
        """An int scalar with one of the `ranges` is an input of the recording, and any other a constant."""
        program, kernel = self.program, self.program.kernel
        graph = ExprGraph(device.target.integer_range, kernel.span)
        grid = Grid(graph, settings.blocks, settings.threads, bool(program.shared))
        passes = Passes(
            device, program.shaders, grid, Scalars(graph, kernel.scalars, scalars, ranges), self.recorder
        )
        held = [_memory(program, passes, storage) for storage in storages]
        before = [memory.tensor for memory in held]
        memories = {b: held[n] for b, n in zip((*kernel.buffers, *program.constants), numbers, strict=True)}
        uniforms: dict[ir.Value, GridExpr] = {}
        for buffer in program.shared:
            shape = buffer.shape or (settings.shared_bytes // self.dynamic_itemsize,)
            shape = (math.prod(settings.blocks), *shape)
            memories[buffer] = Memory(
                passes,
                buffer.dtype,
                program.element(buffer.dtype),
                shape,
                host_dtype=self.declared.get(buffer),
            )
        for buffer, memory in memories.items():
            for axis in range(buffer.rank):
                uniforms[ir.Extent(buffer, axis)] = graph.const(memory.shape[axis - buffer.rank])
        builtins = {
            "blockIdx": grid.block,
            "threadIdx": grid.thread,
            "gridDim": [*map(graph.const, grid.blocks)],
            "blockDim": [*map(graph.const, grid.threads)],
        }
        uniforms |= {scalar: builtins[name][axis] for (name, axis), scalar in program.builtins.items()}
        uniforms.update(zip(kernel.scalars, passes.scalars.nodes, strict=True))

        races = Races(passes, memories, program.stored) if settings.race_check else None
        tracer = LoopTracer(program, passes, memories, uniforms, races, settings.most_rounds)
        tracer.has_failed = device.serial in self._failed_on
        tracer.run()

        changes, made = [], list[Array]()
        for number, (memory, first) in enumerate(zip(held, before, strict=True)):
            if memory.tensor is not None and memory.tensor is not first:
                planes = slice(len(made), len(made) + len(memory.tensor.planes))
                flags = memory.dirty.planes if isinstance(memory.dirty, Tensor) else ()
                changes.append(Change(number, planes, planes.stop if flags else None, memory.dirty is True))
                made += [*memory.tensor.planes, *flags]
        for guard in passes.scalars.guards():
            passes.recorder.guard(*guard)
        return passes.recorder.finish(made), changes, made


def _replay(
    known: Sequence[tuple[Player, list[Change]]],
    device: Device,
    storages: Sequence[Storage],
    scalars: Sequence[Any],
) -> tuple[list[Change], Sequence[Array]]:
    """Plays the first recording whose guards hold.

    After a fault there are no results either: tracing the launch again says which block and thread failed.
    """
    given = (array for storage in storages for array in (*storage.planes, storage.dirty) if array is not None)
    for player, changes in known:
        if (values := player.recording.values((), scalars)) is not None:
            with suppress(KernelError):
                made = player.play(device, dict(enumerate(given)), values)
                made[0].settle()
                return changes, made
            break
    return [], ()


def _memory(program: CudaProgram, passes: Passes, storage: Storage) -> Memory:
    stored, kind, shape = storage.stored, program.element(storage.stored), storage.shape
    planes = tuple(map(passes.recorder.argument, storage.planes))
    flags = storage.dirty and passes.recorder.argument(storage.dirty)
    tensor = Tensor(stored, kind, shape, planes, external=True) if planes else None
    dirty: Tensor | bool | None = None
    if storage.original is not None:
        dirty = False if flags is None else Tensor("bool", ir.BOOL, shape, (flags,))
    return Memory(
        passes, stored, kind, shape, tensor, dirty, None if stored == storage.dtype.name else storage.dtype
    )
