"""The ways to run a loop: inside a shader, with all iterations at once, or from the host."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import count, islice, product

from glkernel import _ir as ir
from glkernel._compiler.passes.builder import width
from glkernel._ir import walk

from ._grid import extent
from ._lockstep import JoinPoint, LoopRange, State, elements
from ._loop_analysis import LoopAnalysis
from ._memory import Memory
from ._rewrites.regions import AnyLoop
from ._symbolic.dependence import Window
from ._symbolic.expressions import GridExpr
from ._symbolic.mask import Mask
from ._tracer import Tracer

#: The most threads times iterations that run at once.
_WIDEST = 1 << 24
#: A loop of so few iterations is not worth saving its variables between them.
_UNROLLED = 4
#: So few iterations, with those of inner loops, are as quick one at a time.
_SHORT = 16
#: A round of draws from the host costs about as much as this many iterations in a shader.
_ROUND = 1 << 19
_SHORTEST_STRIDE, _LONGEST_STRIDE = 8, 1024


class LoopTracer(Tracer):
    def loop(self, state: State, loop: AnyLoop) -> State | None:
        program = self.program
        summary = program.summary((loop,))
        if summary.has_effects and isinstance(loop, ir.Loop) and (counted := program.counted.get(loop)):
            trial = self.body(State(state.mask, dict(state.values)), counted.prelude)
            if trial and counted.applies(trial.mask.bounds(self.read(trial, counted.loop.step))):
                self.labels[counted.done].arrive(self.loop(trial, counted.loop))
                return None
        watched = self.races is not None and any(map(self.races.watches, summary.loaded | summary.stored))
        crowded = (
            len({self.memories[b] for b in summary.loaded}) > self.passes.device.limits.texture_units - 2
        )
        if summary.has_barrier or watched or (crowded and not summary.has_effects):
            return self._from_host(state, loop)
        if not summary.has_effects:
            return self._in_shader(state, loop, {})
        analysis = LoopAnalysis(self, state, loop)
        registers = analysis.registers()
        others = [memory for memory in analysis.accesses if memory not in registers]
        if not crowded and not others:
            return self._in_shader(state, loop, registers)
        if isinstance(loop, ir.For) and not summary.exits:
            if (
                program.liveness.head[loop].isdisjoint(walk.written(loop.body))
                and analysis.stores_in_parallel()
            ):
                return self._all_at_once(state, loop)
            if (
                not crowded
                and analysis.stores_in_parallel(registers)
                and not any(map(analysis.reads_own_stores, others))
            ):
                # The shader's loop does the checks and whatever carries over. The other stores need neither.
                after = self._in_shader(State(state.mask, dict(state.values)), loop, registers)
                with self.repeating(registers):
                    self._all_at_once(state, loop)
                return after
        if crowded or analysis.rounds <= _SHORT:
            return self._from_host(state, loop)
        windows = analysis.windows()
        if windows.keys() == analysis.accesses.keys():
            return self._in_windows(state, loop, windows)
        serial = [
            m for m in analysis.accesses if analysis.reads_own_stores(m) or not analysis.in_any_order(m)
        ]
        stride = self._stride(analysis)
        if stride < _SHORTEST_STRIDE or not all(memory in windows for memory in serial):
            return self._from_host(state, loop)
        if serial:
            return self._in_windows(state, loop, {memory: windows[memory] for memory in serial})
        return self._from_host(state, loop, stride)

    def _stride(self, analysis: LoopAnalysis) -> int:
        """The length at which the work that a strip repeats balances the cost of a round of draws."""
        round_cost = _ROUND + sum(memory.size for memory in analysis.accesses)
        return min(math.isqrt(round_cost // (extent(self.axes) * (1 + analysis.inner_work))), _LONGEST_STRIDE)

    def _several(
        self, state: State, loop: AnyLoop, span: LoopRange | None, first: int, length: int
    ) -> State | None:
        """Some iterations of a loop that carries variables over, but does not read what it has stored.

        A fragment has no way to put out a value for each iteration. So every iteration gets a fragment of its
        own, which first goes through the earlier ones without their stores.
        """
        graph, mask, strip = self.graph, state.mask, self.program.strip(loop)
        state.values[strip.length] = graph.const(length)
        if span:
            state.values[strip.first], state.values[strip.step] = (
                span.at(mask, graph.const(first)),
                span.step,
            )
            left = mask.op("add", mask.op("sub", span.last, first), 1)
            state.values[strip.length] = mask.op("min", left, length)
        axis = graph.axis(length, "loop")
        each = state.where(mask.op("lt", axis, state.values[strip.length]))
        after = self._in_shader(state, strip.loop, {})
        self.passes.spill([])  # Faults come from here, where each fragment is one thread.
        outer, labels = self.axes, self.labels
        self.axes = [*outer, axis] if axis.axes else outer
        self.labels = {label: JoinPoint(mask, (), counted=False) for label in labels}
        with self.repeating(()):
            if each:
                each.values[strip.length] = axis
                each = self._in_shader(each, strip.loop, {})
            if each and span and isinstance(loop, ir.For):
                each.values[loop.counter] = span.at(each.mask, mask.op("add", axis, first))
            self.body(each, loop.body)
        self.axes, self.labels = outer, labels
        return after

    def _in_windows(self, state: State, loop: AnyLoop, windows: Mapping[Memory, Window]) -> State | None:
        """Loads the windows before the loop, and afterwards stores those elements that the loop stored to."""
        graph, mask, summary = self.graph, state.mask, self.program.summary((loop,))
        names = {
            m: tuple(b for b in summary.loaded | summary.stored if self.memories[b] is m) for m in windows
        }
        made = self.program.windowed(loop, {names[m]: window.shape for m, window in windows.items()})
        addresses = {}
        for memory, window in windows.items():
            held, loaded = made.held[names[memory][0]], []
            addresses[memory] = [
                self.address(names[memory][0], tuple(map(partial(mask.op, "add"), window.corner, offsets)))
                for offsets in product(*map(range, window.shape))
            ]
            for address in addresses[memory]:
                inside = mask.where(mask.inside(address, memory.shape))
                loaded.append(memory.load(inside, address) if inside else graph.zero(held.values.type))
            state.values.update(zip(held.corner, window.corner, strict=True))
            state.values[held.values], state.values[held.stored] = tuple(loaded), (graph.false,) * len(loaded)
        state.values.update(dict.fromkeys(made.exits.values(), graph.false))
        remaining = self.body(state, made.body)
        if remaining is None:
            return None
        mask, values = remaining.mask, remaining.values
        for memory in windows:
            held = made.held[names[memory][0]]
            changes = zip(addresses[memory], values.pop(held.values), values.pop(held.stored), strict=True)
            for address, value, stored in changes:
                self.store(memory, mask.where(stored), address, value)
        return self._leave(remaining, loop, made.exits)

    def _in_shader(
        self, state: State, loop: AnyLoop, kept: Mapping[Memory, tuple[GridExpr, ...]]
    ) -> State | None:
        """Leaves out the loop's stores, but for those to one element of each memory in `kept`."""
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
        # With float integers, any int that the loop makes may overflow.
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
        return self._leave(state, loop, region.exits)

    def _leave(self, state: State, loop: AnyLoop, exits: Mapping[ir.Label, ir.Var]) -> State | None:
        """Sends threads on to the labels whose flags they have set, and returns the others."""
        graph, mask = self.graph, state.mask
        flags = {label: state.values.pop(flag) for label, flag in exits.items()}
        remaining: State | None = state
        for number, (label, left) in enumerate(flags.items(), 1):
            # Every thread leaves a `Loop` by some exit, so the last one needs no flag.
            left = graph.true if isinstance(loop, ir.Loop) and number == len(exits) else left
            self.labels[label].arrive(remaining and remaining.where(left))
            remaining = remaining and remaining.where(mask.negate(left))
        return remaining

    def _iterations(self, mask: Mask, span: LoopRange, loop: ir.For) -> int:
        """The most that any thread has."""
        if span.may_wrap:
            fits = mask.op("or", mask.negate(span.nonempty), mask.op("gt", span.distance, 0))
            self.require(
                mask, fits, "overflow", "the ends of this range are more than 2**31 apart", loop.span
            )
        most = mask.bounds(span.last)[1] + 1
        if not span.regular and most > _UNROLLED:
            self.passes.spill([])
            most = (
                int(self.passes.read(self.passes.unmasked.op("select", mask.active, span.last, -1)).max()) + 1
            )
        return max(most, 0)

    def _all_at_once(self, state: State, loop: ir.For) -> State:
        mask, span = state.mask, LoopRange(self, state, loop)
        widest = min(_WIDEST, self.passes.device.limits.max_texture_size**2)
        total, batch = self._iterations(mask, span, loop), max(widest // extent(self.axes), 1)
        outer = self.axes
        for first in range(0, total, batch):
            if first:
                self._commit()
            axis = self.graph.axis(min(batch, total - first), "loop")
            self.axes = [*outer, axis] if axis.axes else outer
            iteration = mask.op("add", axis, first)
            if running := state.where(span.includes(mask, iteration)):
                running.values[loop.counter] = span.at(running.mask, iteration)
                self.body(running, loop.body)
        self.axes = outer
        return state

    def _from_host(self, state: State, loop: AnyLoop, stride: int = 1) -> State | None:
        """Each round of draws takes `stride` iterations."""
        graph, entry = self.graph, state.mask
        span = LoopRange(self, state, loop) if isinstance(loop, ir.For) else None
        total = self._iterations(entry, span, loop) if span and isinstance(loop, ir.For) else None
        limit = self.program.kernel.max_iterations
        if total is None:
            limit = min(limit, self.most_rounds * max(stride // 4, 1))
        end = limit if total is None else min(total, limit)
        began = graph.axis(2, "loop").serial
        with self.join_after(state, loop) as join:
            running: State | None = state
            for rounds in count():
                iteration = min(rounds * stride, end)
                if running and span and isinstance(loop, ir.For):
                    number = graph.const(iteration)
                    more = graph.false if iteration == total else span.includes(entry, number)
                    join.point.arrive(running.where(entry.negate(more)))
                    if running := running.where(more):
                        running.values[loop.counter] = span.at(running.mask, number)
                if running is None:
                    break
                before = running.mask.conditions
                if iteration == limit:
                    self._give_up(running.mask, loop, limit)
                    break
                if stride == 1:
                    running = self.body(running, loop.body)
                else:
                    running = self._several(running, loop, span, iteration, min(stride, end - iteration))
                if running and (total is None or total > _UNROLLED):
                    added = [condition for condition in running.mask.conditions if condition not in before]
                    unsure = not all(c.static and _is_light(c, began) for c in added)
                    running = self._checkpoint(running, loop, entry, began)
                    # Now and then even so, since the threads that reached the loop may have been none.
                    if running and (unsure or (rounds >= 64 and rounds & (rounds - 1) == 0)):
                        active = running.mask.active
                        running = running if active is graph.true or self.passes.read(active).any() else None
        return join.state

    def _give_up(self, mask: Mask, loop: AnyLoop, limit: int) -> None:
        message = (
            f"this loop did not finish within {limit} iterations. "
            "If it is meant to run longer, raise max_iterations in @cuda.jit(...)"
        )
        self.require(mask, self.graph.false, "loop", message, loop.span)
        self.passes.spill([])

    def _checkpoint(self, state: State, loop: AnyLoop, entry: Mask, began: int) -> State | None:
        """Draw what the iteration did, so that the next starts from tables and reuses its shaders."""
        live = self.program.liveness.head[loop]
        values = {name: value for name, value in state.values.items() if name in live}
        conditions = state.mask.conditions[len(entry.conditions) :]
        # Of several bounds on one sum, the last is the tightest.
        bounds = [c for c in conditions if c.op in ("le", "ge") and c.args[1].op == "const"]
        bounds = [c for c in bounds if c.args[1].type is ir.INT and c.static and _is_light(c, began)]
        tightest = {(c.op, c.args[0]): c for c in bounds}.values()
        rest = entry.all(c for c in conditions if c not in bounds)

        def held() -> Iterator[GridExpr]:
            yield rest
            for point in self.join_points:
                yield point.arrived
            for group in (values, *(point.state.values for point in self.join_points if point.state)):
                for value in group.values():
                    yield from elements(value)

        state.values.clear()
        self.passes.spill([node for node in held() if not _is_light(node, began)])
        self._commit()
        mask = entry.where(entry.all([*tightest, rest]))
        return State(mask, values) if mask else None

    def _commit(self) -> None:
        self.passes.spill([])
        for memory in self.memories.values():
            memory.commit()


def _is_light(node: GridExpr, began: int) -> bool:
    """Whether the node may stay an expression, without growing from one iteration to the next."""
    if node.serial < began or not node.args:
        return True
    if node.op == "load":
        return all(part.static or part.serial < began for part in node.inputs)
    if node.op == "sum":
        return all(part.serial < began or not part.args for part in node.args)
    return node.op in ("le", "ge") and all(_is_light(part, began) for part in node.args)
