"""Chooses how to run each loop of a launch, and runs it. The ways, cheapest first:

in a shader     it has no stores, or only to a register: one element that each thread keeps in a variable
in parallel     its iterations are independent, and become one more axis of the grid
in windows      each thread stores to a few adjacent elements, which it keeps in a local list
in strips       it carries variables but does not read its own stores: many iterations to a round of draws
by forwarding   it reads back only its last few stores, which it then carries in variables
with buffers    it reads back any: a round of draws for each few stores, whatever the loops inside it
from the host   anything else, such as one with a barrier or a lock: a round of draws for each iteration,
                on a band of each large array if it sweeps across that
"""

from __future__ import annotations

import math
from functools import partial

from glkernel import _ir as ir
from glkernel._ir import walk
from glkernel.cuda._grid import extent
from glkernel.cuda._rewrites.counted import CountedLoop
from glkernel.cuda._rewrites.regions import AnyLoop
from glkernel.cuda._statements import Print
from glkernel.cuda._symbolic import widths
from glkernel.cuda._symbolic.expressions import GridExpr, Tensor
from glkernel.cuda._symbolic.mask import Mask
from glkernel.cuda._trace import fitting
from glkernel.cuda._trace.lockstep import LoopRange, ThreadState

from .analysis import LoopAnalysis
from .bands import Sweep, find_sweep, is_large
from .in_shader import ONE_LEVEL
from .on_host import HostLoops
from .rounds import Rounds

#: The most threads times iterations that run at once.
_WIDEST = 1 << 24
#: So few iterations, with those of inner loops, are as quick from the host.
_SHORT = 16
#: A round of draws from the host costs about as much as this many iterations in a shader.
_ROUND = 1 << 19
#: The longest keeps within the iterations that Mesa 22 allows a shader. A `while` loop may end much sooner.
_SHORTEST_STRIP, _LONGEST_STRIP, _LONGEST_OPEN_STRIP = 4, 1 << 13, 1 << 10
#: The most threads times iterations in a strip of several levels.
_STRIP_AREA = 1 << 22


class LoopTracer(HostLoops):
    """The tracer, completed with loops."""

    def compute(self, state: ThreadState, statement: ir.Assign) -> GridExpr:
        if statement.op in ("shl", "pow", "bitxor"):
            operands = (self.read(state, arg) for arg in statement.args)
            self.passes.scalars.assume_small(state.mask, statement.op, *operands)
        return super().compute(state, statement)

    def check(
        self, mask: Mask, check: ir.Check, ok: GridExpr, *values: GridExpr, always: bool = False
    ) -> None:
        if not self.passes.scalars.assume(mask, ok):
            super().check(mask, check, ok, *values, always=always)

    def loop(self, state: ThreadState, loop: AnyLoop) -> ThreadState | None:
        program = self.program
        summary = program.summary((loop,))
        if summary.has_effects and isinstance(loop, ir.Loop) and (counted := program.counted.get(loop)):
            trial = self.body(ThreadState(state.mask, dict(state.values)), counted.prelude)
            if (
                trial
                and self._narrow_range(trial, counted)
                and counted.applies(trial.mask.bounds(self.read(trial, counted.loop.step)))
            ):
                self.labels[counted.done].arrive(self.loop(trial, counted.loop))
                return None
        race_checked = self.races is not None and any(
            map(self.races.watches, summary.loaded | summary.stored)
        )
        loaded = {self.memories[buffer] for buffer in summary.loaded}
        device = self.passes.device
        # Whether one shader would lack the samplers, or be too long.
        room = device.limits.texture_units - 2
        crowded = sum(memory.samplers for memory in loaded) > room
        crowded = crowded or fitting.is_too_large(loop.body, device.target, self.has_failed)
        # A loop that only its 64 bits keep out of a shader may run for longer than others on the host.
        capped = not crowded or len(loaded) > room
        if summary.has_barrier or summary.has_fence or race_checked:
            return self._in_bands(state, loop)
        if not summary.has_effects:
            return (
                self._from_host(state, loop, capped=capped) if crowded else self._in_shader(state, loop, {})
            )
        return self._without_idle_axes(
            state, loop, partial(self._with_stores, crowded=crowded, capped=capped)
        )

    def _with_stores(
        self, state: ThreadState, loop: AnyLoop, crowded: bool, capped: bool
    ) -> ThreadState | None:
        program, summary = self.program, self.program.summary((loop,))
        analysis = LoopAnalysis(self, state, loop)
        registers = analysis.registers()
        others = [memory for memory in analysis.accesses if memory not in registers]
        if not crowded and not others:
            return self._in_shader(state, loop, registers)
        if isinstance(loop, ir.For) and not summary.exits:
            carried = program.liveness.head[loop].intersection(walk.written(loop.body))
            if not carried and analysis.stores_in_parallel():
                return self._in_parallel(state, loop)
            if (
                not crowded
                and analysis.stores_in_parallel(registers)
                and not any(map(analysis.reads_own_stores, others))
            ):
                # Loop fission: the shader does the checks and carried values, which other stores do not need.
                after = self._in_shader(ThreadState(state.mask, dict(state.values)), loop, registers)
                with self.repeating(registers):
                    self._in_parallel(state, loop)
                return after
        if crowded or analysis.rounds <= _SHORT:
            return self._from_host(state, loop, capped=capped)
        windows = analysis.windows()
        if windows.keys() == analysis.accesses.keys():
            return self._in_windows(state, loop, windows)
        serial = [
            m for m in analysis.accesses if analysis.reads_own_stores(m) or not analysis.in_any_order(m)
        ]
        length = self._strip_length(analysis, loop)
        # Threads may count on a warp's lockstep in a `while`, as they do where it halves a stride.
        plans = {m: plan for m in serial if isinstance(loop, ir.For) and (plan := analysis.forwarding(m))}
        if length >= _SHORTEST_STRIP and all(m in windows or m in plans for m in serial):
            if plans:
                return self._forwarding(state, loop, plans)
            if serial:
                return self._in_windows(state, loop, {memory: windows[memory] for memory in serial})
            return self._from_host(state, loop, length)
        if plans and all(m in plans and analysis.has_one_target(m) for m in others):
            return self._forwarding(state, loop, plans)
        if isinstance(loop, ir.Loop):
            return self._from_host(state, loop, may_buffer=True)
        if not analysis.suits_the_host() and (buffered := self._store_buffers(loop)):
            return self._buffered(state, loop, buffered)
        return self._in_bands(state, loop)

    def _in_bands(self, state: ThreadState, loop: AnyLoop) -> ThreadState | None:
        """From the host. A large array that the loop sweeps across is replaced by one band after another."""
        large = [m for m in self._stored(loop) if is_large(m) and m not in self.finished]
        if not large or self.races or isinstance(loop, ir.Loop) or self.program.summary((loop,)).exits:
            return self._from_host(state, loop)
        space = LoopRange(self, state, loop)
        if space.last.op == "const" and not space.may_wrap and space.last.detail >= _SHORT:
            analysis = LoopAnalysis(self, state, loop)
            found = (find_sweep(m, a, analysis.iteration) for m, a in analysis.accesses.items() if m in large)
            if sweeps := [sweep for sweep in found if sweep]:
                return self._sweep(state, loop, space, sweeps, analysis.is_rectangular)
        return self._from_host(state, loop)

    def _sweep(
        self, state: ThreadState, loop: ir.For, space: LoopRange, sweeps: list[Sweep], is_rectangular: bool
    ) -> ThreadState:
        """No thread leaves the loop. Where the bands differ only in their place, most need no trace."""
        graph, passes, mask, outer = self.graph, self.passes, state.mask, self.memories
        names = {name: sweep for sweep in sweeps for name in self.aliases(loop, sweep.memory)}
        made = self.program.banded(loop, {name: sweep.direction for name, sweep in names.items()})
        total, length = space.last.detail + 1, min(sweep.length for sweep in sweeps)

        def run(first: GridExpr, iterations: int) -> None:
            origins = {sweep: sweep.origin(first, length) for sweep in sweeps}
            bands = {sweep: sweep.cut(origin, length) for sweep, origin in origins.items()}
            state.values.update((made.origins[name], origins[sweep]) for name, sweep in names.items())
            state.values[made.strip.first], state.values[made.strip.step] = space.at(mask, first), space.step
            state.values[made.strip.length] = graph.const(iterations)
            self.memories = {**outer, **{made.stand_ins[name]: bands[s] for name, s in names.items()}}
            after = self._from_host(state, made.strip.loop)
            state.values, self.memories = after.values if after else {}, outer
            for sweep, band in bands.items():
                sweep.paste(band, origins[sweep])

        def advance(counter: Tensor) -> Tensor:
            first = passes.unmasked.load(counter, [graph.const(0)], (0, total - length))
            run(first, length)
            self._commit()
            return passes.materialise([passes.unmasked.op("add", first, length)], [[]])[0]

        done = 0
        carried = self.program.liveness.head[loop].intersection(walk.written(loop.body))
        is_plain = not any(isinstance(s, ir.Atomic | Print) for s in walk.statements(loop.body))
        is_plain = is_plain and is_rectangular and not carried and all(m.size for m in self._stored(loop))
        if is_plain and graph.wraps and passes.recorder.has_data and passes.recorder.is_recording:
            (counter,) = passes.materialise([graph.const(0)], [[]])
            Rounds(passes, self._stored(loop), counter, advance).repeat(total // length)
            done = total // length * length
        for first in range(done, total, length):
            run(graph.const(first), min(length, total - first))
        return state

    def _narrow_range(self, state: ThreadState, counted: CountedLoop) -> bool:
        """Give the loop its range, if that fits in the device's ints. Where bounds do not say, it asks."""
        mask, graph, loop = state.mask, self.graph, counted.loop
        for value, target in zip(counted.wide, (loop.start, loop.stop, loop.step), strict=False):
            wide = self.read(state, value)
            if widths.narrow(mask, wide) is None:
                fits = mask.op("and", mask.op("ge", wide, graph.low), mask.op("le", wide, graph.high))
                if target is loop.step:
                    return False
                if not (fits.static or self.passes.recorder.has_data):
                    self.require(mask, fits, "overflow", "a loop's bounds must fit in 32 bits", loop.span)
                elif not self._holds_everywhere(mask, fits):
                    return False
            assert isinstance(target, ir.Var)
            state.values[target] = mask.op("to_int", wide)
        return True

    def _holds_everywhere(self, mask: Mask, condition: GridExpr) -> bool:
        self.passes.spill([])
        return bool(self.passes.read(mask.op("or", mask.negate(mask.active), condition)).all())

    def _strip_length(self, analysis: LoopAnalysis, loop: AnyLoop) -> int:
        work = 1 + analysis.inner_work
        round_cost = _ROUND + sum(memory.size for memory in analysis.accesses)
        # At this length, the work that one level repeats balances the cost of a round of draws.
        length = math.isqrt(round_cost // (extent(self.axes) * work))
        if length < _SHORTEST_STRIP:
            return length
        room = min(_STRIP_AREA, self.passes.device.limits.max_texture_size**2 // 8) // extent(self.axes)
        longest = _LONGEST_STRIP // work if isinstance(loop, ir.For) else _LONGEST_OPEN_STRIP
        return max(min(room, longest), min(length, ONE_LEVEL))

    def _in_parallel(self, state: ThreadState, loop: ir.For) -> ThreadState:
        mask, space = state.mask, LoopRange(self, state, loop)
        widest = min(_WIDEST, self.passes.device.limits.max_texture_size**2)
        total, batch = self._iterations(mask, space, loop), max(widest // extent(self.axes), 1)
        outer = self.axes
        for first in range(0, total, batch):
            if first:
                self._commit()
            axis = self.graph.axis(min(batch, total - first), "loop")
            self.axes = [*outer, axis] if axis.axes else outer
            iteration = mask.op("add", axis, first)
            if running := state.where(space.includes(mask, iteration)):
                running.values[loop.counter] = space.at(running.mask, iteration)
                self.body(running, loop.body)
        self.axes = outer
        return state
