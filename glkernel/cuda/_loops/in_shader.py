"""The ways of running a loop that put many of its iterations in one shader. `choice` picks among them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from itertools import count, islice, product

from glkernel import _ir as ir
from glkernel._compiler.passes.builder import width
from glkernel._ir import walk
from glkernel.cuda._rewrites.forwarding import Forwarding
from glkernel.cuda._rewrites.regions import AnyLoop
from glkernel.cuda._symbolic.dependence import Window
from glkernel.cuda._symbolic.expressions import GridExpr
from glkernel.cuda._symbolic.inversion import invert
from glkernel.cuda._trace.lockstep import JoinPoint, LoopRange, ThreadState, elements
from glkernel.cuda._trace.memory import Memory
from glkernel.cuda._trace.tracer import Tracer

#: Into how many parts each level of a strip is divided.
_RADIX = 8
#: The same for the first level, and so the longest strip that has no other.
ONE_LEVEL = 16


class ShaderLoops(Tracer):
    """`has_failed` says that an earlier trace went beyond a limit."""

    has_failed = False

    def _commit(self) -> None:
        self.passes.spill([])
        for memory in self.memories.values():
            memory.commit()

    @staticmethod
    def _nodes(state: ThreadState) -> list[GridExpr]:
        return [state.mask.active, *(node for value in state.values.values() for node in elements(value))]

    def aliases(self, loop: AnyLoop, memory: Memory) -> tuple[ir.Buffer, ...]:
        """The names under which the loop uses the memory."""
        summary = self.program.summary((loop,))
        return tuple(b for b in self.memories if self.memories[b] is memory and b in summary.used)

    def _without_idle_axes(
        self, state: ThreadState, loop: AnyLoop, run: Callable[[ThreadState, AnyLoop], ThreadState | None]
    ) -> ThreadState | None:
        """Under `if t == 0:`, `run` the loop on a grid that has no other threads along that axis."""
        passes, mask, liveness = self.passes, state.mask, self.program.liveness
        free = passes.grid.thread_axes if self.program.shared else passes.grid.axes
        pins = {a: n for a, n in invert(mask, (), ()).items() if a in free and n is self.graph.const(0)}
        if not pins:
            return run(state, loop)
        used = liveness.head[loop].union(v for v in walk.operands(loop) if isinstance(v, ir.Var))
        values = {name: value for name, value in state.values.items() if name in used}
        passes.run_loops(self._nodes(ThreadState(mask, values)))
        pinned = partial(passes.unmasked.substitute, values=pins)
        if (entry := passes.unmasked.where(pinned([mask.active])[0])) is None:
            return None
        for name, value in values.items():
            values[name] = tuple(pinned(value)) if isinstance(value, tuple) else pinned([value])[0]
        points = {
            label: JoinPoint(entry, liveness.label[label], tracked=True)
            for label in self.program.summary((loop,)).exits
        }
        outer = self.axes, self.uniforms, self.labels, self.join_points
        self.axes = [axis for axis in self.axes if axis not in pins]
        self.uniforms = dict(zip(self.uniforms, pinned(self.uniforms.values()), strict=True))
        self.labels, self.join_points = dict(points), [*points.values()]
        after = run(ThreadState(entry, values), loop)
        self.axes, self.uniforms, self.labels, self.join_points = outer
        written = set(walk.written(loop.body))

        def rejoined(part: ThreadState | None) -> ThreadState | None:
            if part is None or (some := mask.where(part.mask.beyond(len(entry.conditions)))) is None:
                return None
            return ThreadState(some, state.values | {n: v for n, v in part.values.items() if n in written})

        for label, point in points.items():
            everyone = isinstance(loop, ir.Loop) and len(points) == 1
            self.labels[label].arrive(rejoined(point.leave(everyone)))
        return rejoined(after)

    def _forwarding(
        self, state: ThreadState, loop: AnyLoop, plans: Mapping[Memory, Forwarding]
    ) -> ThreadState | None:
        """Runs a form of the loop that does not load from these memories."""
        assert isinstance(loop, ir.For)
        made = self.program.forwarded(loop, {self.aliases(loop, m): plan for m, plan in plans.items()})
        snapshots = {memory: memory.snapshot() for memory in plans}
        outer = self.memories
        self.memories = {**outer, **{new: snapshots[outer[old]] for old, new in made.snapshots.items()}}
        state.values[made.start], state.values[made.step] = (
            self.read(state, v) for v in (loop.start, loop.step)
        )
        state.values.update(dict.fromkeys(made.keys, self.graph.const(-1)))
        state.values.update(dict.fromkeys(made.code.exits.values(), self.graph.false))
        remaining = self.body(state, made.code.body)
        self.memories = outer
        return remaining and self._leave(remaining, made.code.exits, isinstance(loop, ir.Loop))

    def _strip(
        self, state: ThreadState, loop: AnyLoop, space: LoopRange | None, first: int, length: int
    ) -> ThreadState | None:
        """Run `length` iterations, from number `first`, in one round of draws.

        A fragment cannot output a value for each iteration. So every iteration gets a fragment of its own,
        which first recomputes the earlier iterations without their stores. A long strip has
        levels: one draw finds the variables at the start of each part, and the next goes on from there.
        """
        graph, mask, strip = self.graph, state.mask, self.program.strip(loop)
        end, start = graph.const(length), graph.const(0)
        if space:
            state.values[strip.first] = space.at(mask, graph.const(first))
            state.values[strip.step] = space.step
            end = mask.op("min", mask.op("add", mask.op("sub", space.last, first), 1), length)
        state.values[strip.length] = end
        each: ThreadState | None = ThreadState(mask, dict(state.values))
        after = self._in_shader(state, strip.loop, {})
        self.passes.spill([])  # Faults come from here, where each fragment is one thread.
        outer, labels = self.axes, self.labels
        self.labels = {label: JoinPoint(mask, (), tracked=False) for label in labels}
        with self.repeating(()):
            for number, size in _levels(length):
                axis = graph.axis(number, "loop")
                self.axes = [*self.axes, axis] if axis.axes else self.axes
                skipped = mask.op("mul", axis, size)
                start = mask.op("add", start, skipped)
                if each := each and each.where(mask.op("lt", start, end)):
                    each.values[strip.length] = skipped
                    each = self._in_shader(each, strip.loop, {})
                if each and size > 1:
                    self.passes.run_loops(self._nodes(each))
                if each and space:
                    each.values[strip.first] = space.at(each.mask, mask.op("add", start, first))
            if each and isinstance(loop, ir.For):
                each.values[loop.counter] = each.values[strip.first]
            self.body(each, loop.body)
        self.axes, self.labels = outer, labels
        return after

    def _in_windows(
        self, state: ThreadState, loop: AnyLoop, windows: Mapping[Memory, Window]
    ) -> ThreadState | None:
        """Loads the windows before the loop, and afterwards stores those elements that the loop stored to."""
        graph, mask = self.graph, state.mask
        names = {memory: self.aliases(loop, memory) for memory in windows}
        made = self.program.windowed(loop, {names[m]: window.shape for m, window in windows.items()})
        addresses = {}
        for memory, window in windows.items():
            variables, loaded = made.windows[names[memory][0]], []
            addresses[memory] = [
                self.address(names[memory][0], tuple(map(partial(mask.op, "add"), window.corner, offsets)))
                for offsets in product(*map(range, window.shape))
            ]
            for address in addresses[memory]:
                inside = mask.where(mask.inside(address, memory.shape))
                loaded.append(memory.load(inside, address) if inside else graph.zero(variables.values.type))
            state.values.update(zip(variables.corner, window.corner, strict=True))
            state.values[variables.values], state.values[variables.stored] = (
                tuple(loaded),
                (graph.false,) * len(loaded),
            )
        state.values.update(dict.fromkeys(made.code.exits.values(), graph.false))
        remaining = self.body(state, made.code.body)
        if remaining is None:
            return None
        mask, values = remaining.mask, remaining.values
        for memory in windows:
            variables = made.windows[names[memory][0]]
            changes = zip(
                addresses[memory], values.pop(variables.values), values.pop(variables.stored), strict=True
            )
            for address, value, stored in changes:
                self.store(memory, mask.where(stored), address, value)
        return self._leave(remaining, made.code.exits, isinstance(loop, ir.Loop))

    def _in_shader(
        self, state: ThreadState, loop: AnyLoop, kept: Mapping[Memory, tuple[GridExpr, ...]]
    ) -> ThreadState | None:
        """Drops the loop's stores, but for those to the registers: `kept` has the indices of each."""
        graph, passes, mask, memories = self.graph, self.passes, state.mask, self.memories
        summary = self.program.summary((loop,))
        region, registers = self.program.region(loop, (b for b in summary.stored if memories[b] in kept))
        addresses = {buffer: self.address(buffer, kept[memories[buffer]]) for buffer in registers}
        state.values[region.block] = passes.grid.block_number
        for buffer, register in registers.items():
            state.values[register.value] = memories[buffer].load(mask, addresses[buffer])
        tensors = tuple(memories[buffer].current() for buffer, _ in region.buffers)
        inputs = [
            state.get(x) if isinstance(x, ir.LocalList) else (self.read(state, x),) for x in region.inputs
        ]
        args = (mask.active, *(node for nodes in inputs for node in nodes))
        whole = graph.node("loop", ir.BOOL, args, region, tensors=tensors)
        # Where ints are kept in floats, any int that the loop makes may overflow.
        may_overflow = not graph.wraps and any(name.type is ir.INT for name in walk.written(loop.body))
        if (region.can_fail or may_overflow) and self.checking:
            passes.pending_checks[whole] = mask
        numbers = count()
        for name in region.outputs:
            outputs = tuple(
                graph.node("output", name.type, (whole,), n) for n in islice(numbers, width(name))
            )
            passes.outputs.update(outputs)
            state.values[name] = outputs if isinstance(name, ir.LocalList) else outputs[0]
        for buffer, register in registers.items():
            value, stored = state.values.pop(register.value), state.values.pop(register.stored)
            self.store(memories[buffer], mask.where(stored), addresses[buffer], value)
        return self._leave(state, region.exits, isinstance(loop, ir.Loop))

    def _leave(
        self, state: ThreadState, exits: Mapping[ir.Label, ir.Var], everyone: bool
    ) -> ThreadState | None:
        """Sends threads on to the labels whose flags they have set, and returns the others."""
        graph, mask = self.graph, state.mask
        flags = {label: state.values.pop(flag) for label, flag in exits.items()}
        remaining: ThreadState | None = state
        for number, (label, left) in enumerate(flags.items(), 1):
            # If `everyone` has left by some exit, the last one needs no flag.
            left = graph.true if everyone and number == len(exits) else left
            self.labels[label].arrive(remaining and remaining.where(left))
            remaining = remaining and remaining.where(mask.negate(left))
        return remaining


def _levels(length: int) -> list[tuple[int, int]]:
    """The number of parts at each level of a strip, and the iterations in each."""
    levels, size = list[tuple[int, int]](), 1
    while length > size * ONE_LEVEL:
        levels.append((_RADIX, size))
        size *= _RADIX
    return [(-(-length // size), size), *reversed(levels)]
