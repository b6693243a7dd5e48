"""The ways of running a loop that keep each thread's variables in one texture, and replay a round on it.

They take whatever indices and numbers of iterations the data gives. So the launch has no recording.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from glkernel import _ir as ir
from glkernel._api.array import unwrap
from glkernel._common.errors import KernelError, LimitError
from glkernel._ir import walk
from glkernel.cuda._grid import extent, position
from glkernel.cuda._rewrites.locks import polled
from glkernel.cuda._rewrites.packing import Packing
from glkernel.cuda._rewrites.regions import AnyLoop
from glkernel.cuda._rewrites.store_buffers import Buffered
from glkernel.cuda._rewrites.turns import can_run_alone
from glkernel.cuda._symbolic.expressions import GridExpr, Tensor, sorted_axes
from glkernel.cuda._trace import fitting
from glkernel.cuda._trace.lockstep import ThreadState
from glkernel.cuda._trace.memory import Memory, Update

from .in_shader import ShaderLoops
from .rounds import Rounds

#: The most floats of one thread's state. Each four of them repeat the thread's work.
_LARGEST_STATE = 512
#: With store buffers, a `while` loop may take so many times the iterations that it may on the host.
_ITERATIONS_PER_ROUND = 64


class OpenLoops(ShaderLoops):
    def _pack(self, nodes: Sequence[GridExpr]) -> Tensor:
        return self.passes.pack(nodes, sorted_axes(self.axes))

    def _column(self, tensor: Tensor, column: GridExpr | int) -> GridExpr:
        unmasked = self.passes.unmasked
        column = self.graph.const(column) if isinstance(column, int) else column
        return unmasked.load(tensor, [position(unmasked, sorted_axes(self.axes)), column])

    def _saved(self, state: ThreadState, packing: Packing) -> list[GridExpr]:
        scratch = ThreadState(state.mask, dict(state.values))
        with self.repeating(()):
            self.body(scratch, packing.save)
        return [scratch.get(value) for value in packing.floats]

    def _restore(
        self, state: ThreadState, packing: Packing, tensor: Tensor, first: GridExpr | None = None
    ) -> None:
        for number, value in enumerate(packing.floats):
            column = number if first is None else self.passes.unmasked.op("add", first, number)
            state.values[value] = self._column(tensor, column)
        with self.repeating(()):
            self.body(state, packing.restore)

    def _fits(self, floats: int) -> bool:
        room = self.passes.device.limits.max_texture_size**2
        return floats <= _LARGEST_STATE and extent(self.axes) * floats <= room

    def _stored(self, loop: AnyLoop) -> list[Memory]:
        stored = self.program.summary((loop,)).stored
        return [*dict.fromkeys(memory for buffer, memory in self.memories.items() if buffer in stored)]

    def _is_plain(self, loop: AnyLoop) -> bool:
        """Whether its arrays hold just what is stored, and its atomics need only a load and a store."""
        updated = [s.destination for s in walk.statements(loop.body) if isinstance(s, ir.Atomic)]
        return (
            self._can_replay(loop)
            and can_run_alone(loop)
            and all(m.limits is None and m not in self.finished for m in self._stored(loop))
            and not any(self.memories[name].is_int64 or self.memories[name].is_float16 for name in updated)
        )

    def _store_buffers(self, loop: AnyLoop) -> Buffered | None:
        """The loop with store buffers, if it can have them. Only a lone thread's can have atomics."""
        has_atomics = any(isinstance(s, ir.Atomic) for s in walk.statements(loop.body))
        if not self._is_plain(loop) or (has_atomics and self.axes):
            return None
        # A fragment's work grows as the square of a buffer's size, which many threads do not repay.
        threads, memories = extent(self.axes), self._stored(loop)
        size = 32 if threads <= 64 else 16 if threads <= 4096 else 8
        size //= 2 if sum(memory.size > size for memory in memories) > 1 else 1
        shapes = {
            (names := self.aliases(loop, memory)): memory.shape[len(memory.shape) - names[0].rank :]
            for memory in memories
        }
        limit = min(self.most_rounds * _ITERATIONS_PER_ROUND, self.program.kernel.max_iterations)
        made = self.program.buffered(loop, shapes, size, (self.graph.low, self.graph.high), limit)
        is_too_large = fitting.is_too_large(made.round.body, self.passes.device.target, self.has_failed)
        return made if self._fits(len(made.floats)) and not is_too_large else None

    def _buffered(self, state: ThreadState, loop: AnyLoop, made: Buffered) -> ThreadState | None:
        graph, passes, mask = self.graph, self.passes, state.mask

        def advance(before: Tensor) -> Tensor:
            inside = ThreadState(mask, dict(state.values))
            inside.values.update((v, self._column(before, n)) for n, v in enumerate(made.state.floats))
            self._in_shader(inside, made.round, {})
            after, first = self._pack([inside.values[value] for value in made.floats]), len(made.state.floats)
            for (name, *_), buffer in made.buffers.items():
                entry, (key, value) = buffer.entries[0], buffer.pairs[0]
                axis, drained = graph.axis(len(buffer.entries), "loop"), ThreadState(mask, {})
                self._restore(
                    drained, entry, after, mask.op("add", mask.op("mul", axis, len(entry.floats)), first)
                )
                if used := mask.where(mask.op("ge", drained.values[key], 0)):
                    address = self.address(name, tuple(used.unflatten(drained.values[key], buffer.shape)))
                    self.memories[name].store(used, address, drained.values[value], [*self.axes, axis])
                first += len(buffer.entries) * len(entry.floats)
            return after

        def is_running(tensor: Tensor) -> bool:
            return bool(
                passes.read(mask.all([mask.active, mask.op("gt", self._column(tensor, 0), 0.0)])).any()
            )

        self._commit()
        passes.run_loops(self._nodes(state))
        state.values |= dict.fromkeys(made.exits.values(), graph.false)
        state.values[made.state.names[0]] = graph.const(0)
        floats = self._saved(state, made.state)
        start = self._pack([*floats, *[graph.const(0.0)] * (len(made.floats) - len(floats))])
        self._restore(
            state, made.state, Rounds(passes, self._stored(loop), start, advance).run(is_running, sys.maxsize)
        )
        return self._leave(state, made.exits, isinstance(loop, ir.Loop))

    def _can_replay(self, loop: AnyLoop) -> bool:
        """A barrier, a `print` and the race check all have work on the host."""
        barriers = [s for s in walk.statements(loop.body) if isinstance(s, ir.Barrier)]
        return (
            self.races is None
            and self.passes.recorder.has_data
            and all(type(s) is ir.Barrier and s.is_fence for s in barriers)
            and all(memory.size for memory in self._stored(loop))
        )

    def _replayed(self, state: ThreadState, loop: ir.Loop, most: int) -> tuple[int, ThreadState | None]:
        """Run up to `most` iterations, a round for each. Gives their number, and the threads left."""
        passes, mask, made = self.passes, state.mask, self.program.iteration(loop, self.graph.high)
        if not self._fits(len(made.state.floats)):
            return 0, state

        def running(tensor: Tensor) -> ThreadState | None:
            self._restore(inside := ThreadState(mask, dict(state.values)), made.state, tensor)
            return inside.where(mask.all(mask.negate(inside.values[flag]) for flag in made.exits.values()))

        def advance(before: Tensor) -> Tensor:
            inside = running(before)
            if (
                inside is None
                or (after := self.body(ThreadState(inside.mask, inside.values), made.body)) is None
            ):
                return before
            self._commit()
            floats, select = self._saved(after, made.state), partial(passes.unmasked.op, "select")
            return self._pack(
                [select(inside.mask.active, x, self._column(before, n)) for n, x in enumerate(floats)]
            )

        def is_running(tensor: Tensor) -> bool:
            return bool((inside := running(tensor)) and passes.read(inside.mask.active).any())

        self._commit()
        passes.run_loops(self._nodes(state))
        state.values |= dict.fromkeys(made.exits.values(), self.graph.false)
        start = self._pack(self._saved(state, made.state))
        self._restore(
            state, made.state, Rounds(passes, self._stored(loop), start, advance).run(is_running, most)
        )
        return most, self._leave(state, made.exits, False)

    def _can_take_turns(self, loop: AnyLoop) -> bool:
        """A thread that spun in an inner loop would keep the others from their turns."""
        inner = (s for s in walk.statements(loop.body) if isinstance(s, ir.Loop))
        return self._is_plain(loop) and not any(map(polled, inner))

    def _in_turns(
        self, state: ThreadState, loop: ir.Loop, waiting: NDArray[np.intp]
    ) -> tuple[bool, ThreadState | None]:
        """A turn for each of the `waiting` threads, which one thread runs for them in order.

        Says whether that could be done, and gives the threads that are still in the loop.
        """
        graph, passes, made = self.graph, self.passes, self.program.turns(loop, self.graph.high)
        if not self._fits(len(made.inputs.floats)):
            return False, state
        own = {variable: self.uniforms[scalar] for scalar, variable in made.own.items()}
        own |= dict.fromkeys(made.iteration.exits.values(), graph.false)
        inputs = ThreadState(state.mask, {**state.values, made.block: passes.grid.block_number})
        inputs.values.update(own.items())
        self._commit()
        before = self._pack(self._saved(inputs, made.inputs))
        queue = Tensor("int32", ir.INT, waiting.shape, (unwrap(passes.recorder.array(waiting, "int32")),))
        after = Memory(passes, "float32", ir.FLOAT, (extent(self.axes), len(made.iteration.state.floats)))
        after.apply([Update(passes.unmasked, graph.const(1.0))])
        outer = self.axes, self.memories
        earlier = [(memory, memory.tensor, memory.dirty) for memory in self._stored(loop)]
        memories = {new: self.memories[old] for old, new in made.stand_ins.items()} | {made.after: after}
        for buffer, tensor in ((made.queue, queue), (made.before, before)):
            memories[buffer] = Memory(passes, tensor.dtype, tensor.type, tensor.shape, tensor)
        self.axes, self.memories = [], {**self.memories, **memories}
        try:
            if (buffered := self._store_buffers(made.loop)) is None:
                return False, state
            self._buffered(
                ThreadState(passes.unmasked, {made.count: graph.const(len(waiting))}), made.loop, buffered
            )
        except (KernelError, LimitError):  # In lockstep a fault comes again, and then names its thread.
            passes.pending_checks = {}
            for memory, values, dirty in earlier:
                memory.tensor, memory.dirty, memory.pending = values, dirty, []
            return False, state
        finally:
            self.axes, self.memories = outer
        self._restore(state, made.iteration.state, after.current())
        return True, self._leave(state, made.iteration.exits, False)
