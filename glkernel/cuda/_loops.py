"""Chooses how to run each loop of a launch, and runs it. The ways, cheapest first:

in a shader     it has no stores, or only to a register: one element that each thread keeps in a variable
in parallel     its iterations are independent, and become one more axis of the grid
in windows      each thread stores to a few adjacent elements, which it keeps in a local list
in strips       it carries variables but does not read its own stores: many iterations to a round of draws
from the host   anything else, such as one with a barrier or a lock: a round of draws for each iteration
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import count, islice, product

from glkernel import _ir as ir
from glkernel._compiler.passes.builder import width
from glkernel._ir import walk

from . import _fitting
from ._deadlocks import DEADLOCK, DeadlockDetector
from ._grid import extent
from ._lockstep import Join, JoinPoint, LoopRange, State, elements
from ._loop_analysis import LoopAnalysis
from ._memory import Memory
from ._rewrites.counted import CountedLoop
from ._rewrites.locks import polled
from ._rewrites.regions import AnyLoop
from ._scalars import require_constants
from ._symbolic import widths
from ._symbolic.dependence import Window
from ._symbolic.expressions import GridExpr
from ._symbolic.mask import Mask
from ._tracer import Tracer

#: The most threads times iterations that run at once.
_WIDEST = 1 << 24
#: A loop of so few iterations is not worth spilling its variables between them.
_UNROLLED = 4
#: So few iterations, with those of inner loops, are as quick from the host.
_SHORT = 16
#: A round of draws from the host costs about as much as this many iterations in a shader.
_ROUND = 1 << 19
_SHORTEST_STRIP, _LONGEST_STRIP = 8, 1024


class LoopTracer(Tracer):
    """The tracer, completed with loops. `has_failed` says that an earlier trace went beyond a limit."""

    has_failed = False

    def compute(self, state: State, statement: ir.Assign) -> GridExpr:
        if statement.op in ("shl", "pow", "bitxor"):
            operands = (self.read(state, arg) for arg in statement.args)
            self.passes.scalars.assume_small(state.mask, statement.op, *operands)
        return super().compute(state, statement)

    def check(
        self, mask: Mask, check: ir.Check, ok: GridExpr, *values: GridExpr, always: bool = False
    ) -> None:
        if not self.passes.scalars.assume(mask, ok):
            super().check(mask, check, ok, *values, always=always)

    def loop(self, state: State, loop: AnyLoop) -> State | None:
        program = self.program
        summary = program.summary((loop,))
        if summary.has_effects and isinstance(loop, ir.Loop) and (counted := program.counted.get(loop)):
            trial = self.body(State(state.mask, dict(state.values)), counted.prelude)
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
        crowded = crowded or _fitting.is_too_large(loop.body, device.target, self.has_failed)
        # A loop that only its 64 bits keep out of a shader may run for as long as it would in one.
        capped = not crowded or len(loaded) > room
        if summary.has_barrier or summary.has_fence or race_checked:
            return self._from_host(state, loop)
        if not summary.has_effects:
            return (
                self._from_host(state, loop, capped=capped) if crowded else self._in_shader(state, loop, {})
            )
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
                after = self._in_shader(State(state.mask, dict(state.values)), loop, registers)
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
        length = self._strip_length(analysis)
        if length < _SHORTEST_STRIP or not all(memory in windows for memory in serial):
            return self._from_host(state, loop)
        if serial:
            return self._in_windows(state, loop, {memory: windows[memory] for memory in serial})
        return self._from_host(state, loop, length)

    def _narrow_range(self, state: State, counted: CountedLoop) -> bool:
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

    def _strip_length(self, analysis: LoopAnalysis) -> int:
        """The length at which the work that a strip repeats balances the cost of a round of draws."""
        round_cost = _ROUND + sum(memory.size for memory in analysis.accesses)
        return min(math.isqrt(round_cost // (extent(self.axes) * (1 + analysis.inner_work))), _LONGEST_STRIP)

    def _strip(
        self, state: State, loop: AnyLoop, space: LoopRange | None, first: int, length: int
    ) -> State | None:
        """Run `length` iterations, from number `first`, in one round of draws.

        A fragment cannot output a value for each iteration. So every iteration gets a fragment of its own,
        which first recomputes the strip's earlier iterations without their stores.
        """
        graph, mask, strip = self.graph, state.mask, self.program.strip(loop)
        state.values[strip.length] = graph.const(length)
        if space:
            state.values[strip.first] = space.at(mask, graph.const(first))
            state.values[strip.step] = space.step
            left = mask.op("add", mask.op("sub", space.last, first), 1)
            state.values[strip.length] = mask.op("min", left, length)
        axis = graph.axis(length, "loop")
        each = state.where(mask.op("lt", axis, state.values[strip.length]))
        after = self._in_shader(state, strip.loop, {})
        self.passes.spill([])  # Faults come from here, where each fragment is one thread.
        outer, labels = self.axes, self.labels
        self.axes = [*outer, axis] if axis.axes else outer
        self.labels = {label: JoinPoint(mask, (), tracked=False) for label in labels}
        with self.repeating(()):
            if each:
                each.values[strip.length] = axis
                each = self._in_shader(each, strip.loop, {})
            if each and space and isinstance(loop, ir.For):
                each.values[loop.counter] = space.at(each.mask, mask.op("add", axis, first))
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
        state.values.update(dict.fromkeys(made.exits.values(), graph.false))
        remaining = self.body(state, made.body)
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
        return self._leave(remaining, loop, made.exits)

    def _in_shader(
        self, state: State, loop: AnyLoop, kept: Mapping[Memory, tuple[GridExpr, ...]]
    ) -> State | None:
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

    def _iterations(self, mask: Mask, space: LoopRange, loop: ir.For) -> int:
        """The largest trip count of any thread, read from the device where bounds would be loose."""
        if space.may_wrap:
            fits = mask.op("or", mask.negate(space.nonempty), mask.op("gt", space.distance, 0))
            message = "the ends of this range are more than 2**31 apart"
            self.require(mask, fits, "overflow", message, loop.span)
        most = mask.bounds(space.last)[1] + 1
        if most > _UNROLLED and (assumed := self.passes.scalars.trips(mask, space.distance, space.step)):
            return min(most, assumed)
        if not space.regular and most > _UNROLLED:
            self.passes.spill([])
            last = self.passes.unmasked.op("select", mask.active, space.last, -1)
            most = int(self.passes.read(last).max()) + 1
        return max(most, 0)

    def _in_parallel(self, state: State, loop: ir.For) -> State:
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

    def _from_host(self, state: State, loop: AnyLoop, length: int = 1, capped: bool = True) -> State | None:
        """Each round of draws takes `length` iterations. If `capped`, a `while` loop has `most_rounds`."""
        graph, entry = self.graph, state.mask
        space = LoopRange(self, state, loop) if isinstance(loop, ir.For) else None
        total = self._iterations(entry, space, loop) if space and isinstance(loop, ir.For) else None
        limit = self.program.kernel.max_iterations
        if total is None and capped:
            limit = min(limit, self.most_rounds * max(length // 4, 1))
        end = limit if total is None else min(total, limit)
        began = graph.axis(2, "loop").serial
        detector = DeadlockDetector(self, loop) if total is None and polled(loop) else None
        with Join(self, entry, loop) as join:
            running: State | None = state
            for rounds in count():
                iteration = min(rounds * length, end)
                if running and space and isinstance(loop, ir.For):
                    number = graph.const(iteration)
                    more = graph.false if iteration == total else space.includes(entry, number)
                    join.point.arrive(running.where(entry.negate(more)))
                    if running := running.where(more):
                        running.values[loop.counter] = space.at(running.mask, number)
                if running is None:
                    break
                before = running.mask.conditions
                if iteration == limit:
                    self._give_up(running.mask, loop, limit)
                    break
                if length == 1:
                    running = self.body(running, loop.body)
                else:
                    running = self._strip(running, loop, space, iteration, min(length, end - iteration))
                if running and (total is None or total > _UNROLLED):
                    added = [condition for condition in running.mask.conditions if condition not in before]
                    if total is None:  # Or it would take the rounds of the largest scalars in their ranges.
                        require_constants([condition for condition in added if condition.static])
                    unsure = not all(c.static and _stays_small(c, began) for c in added)
                    running = self._checkpoint(running, loop, entry, began)
                    # Ask whether any thread is left: now and then in any case, as none may have entered.
                    is_due = rounds >= 64 and rounds & (rounds - 1) == 0
                    if running and (unsure or (is_due and not (total and running.mask.active.static))):
                        active = running.mask.active
                        running = running if active is graph.true or self.passes.read(active).any() else None
                    if running and detector and detector.is_stuck(running, rounds):
                        self.require(running.mask, graph.false, "loop", DEADLOCK, loop.span)
                        self.passes.spill([])
        return join.state

    def _give_up(self, mask: Mask, loop: AnyLoop, limit: int) -> None:
        message = (
            f"this loop did not finish within {limit} iterations. "
            "If it is meant to run longer, raise max_iterations in @cuda.jit(...)"
        )
        self.require(mask, self.graph.false, "loop", message, loop.span)
        self.passes.spill([])

    def _checkpoint(self, state: State, loop: AnyLoop, entry: Mask, began: int) -> State | None:
        """Spill what is live and draw the stores, so that the next iteration reuses this one's shaders."""
        live = self.program.liveness.head[loop]
        values = {name: value for name, value in state.values.items() if name in live}
        conditions = state.mask.conditions[len(entry.conditions) :]
        # Of several bounds on one sum, the last is the tightest.
        bounds = [c for c in conditions if c.op in ("le", "ge") and c.args[1].op == "const"]
        bounds = [c for c in bounds if c.args[1].type is ir.INT and c.static and _stays_small(c, began)]
        tightest = {(c.op, c.args[0]): c for c in bounds}.values()
        rest = entry.all(c for c in conditions if c not in bounds)

        def live_nodes() -> Iterator[GridExpr]:
            yield rest
            for point in self.join_points:
                yield point.arrived
            for group in (values, *(point.state.values for point in self.join_points if point.state)):
                for value in group.values():
                    yield from elements(value)

        state.values.clear()
        self.passes.spill([node for node in map(widths.core, live_nodes()) if not _stays_small(node, began)])
        self._commit()
        mask = entry.where(entry.all([*tightest, rest]))
        return State(mask, values) if mask else None

    def _commit(self) -> None:
        self.passes.spill([])
        for memory in self.memories.values():
            memory.commit()


def _stays_small(node: GridExpr, began: int) -> bool:
    """Whether the node cannot grow with each iteration. Serials below `began` predate the loop."""
    if node.serial < began or not node.args:
        return True
    if node.op == "load":
        return all(part.static or part.serial < began for part in node.inputs)
    if node.op == "sum":
        return all(part.serial < began or not part.args for part in node.args)
    return node.op in ("le", "ge") and all(_stays_small(part, began) for part in node.args)
