"""The ways to run a loop: inside a shader, with all iterations at once, or from the host."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import count, islice, product
from typing import TYPE_CHECKING

from glkernel import _ir as ir
from glkernel._compiler.passes.resumable.graph import Node
from glkernel._compiler.passes.resumable.regions import AnyLoop, width
from glkernel._compiler.passes.resumable.scope import Scope
from glkernel._compiler.passes.resumable.windows import Window
from glkernel._ir import walk

from ._grid import extent
from ._lockstep import Meeting, Range, State, elements
from ._memory import Memory
from ._survey import Survey

if TYPE_CHECKING:
    from ._launch import Launch

#: The most threads times iterations that run at once.
_WIDEST = 1 << 24
#: A loop of so few iterations is not worth saving its variables between them.
_UNROLLED = 4
#: So few iterations, with those of inner loops, are as quick one at a time.
_SHORT = 16
#: A round of draws from the host costs about as much as this many iterations in a shader.
_ROUND = 1 << 19
_SHORTEST_STRIDE, _LONGEST_STRIDE = 8, 1024


def run(launch: Launch, state: State, loop: AnyLoop) -> State | None:
    program = launch.program
    outline = program.outline((loop,))
    if outline.has_effects and isinstance(loop, ir.Loop) and (counted := program.counted.get(loop)):
        trial = launch.body(State(state.scope, dict(state.values)), counted.prelude)
        if trial and counted.applies(trial.scope.bounds(launch.read(trial, counted.loop.step))):
            launch.labels[counted.done].arrive(run(launch, trial, counted.loop))
            return None
    watched = launch.races is not None and any(map(launch.races.watches, outline.loaded | outline.stored))
    crowded = (
        len({launch.memories[b] for b in outline.loaded}) > launch.passes.device.limits.texture_units - 2
    )
    if outline.has_barrier or watched or (crowded and not outline.has_effects):
        return _from_host(launch, state, loop)
    if not outline.has_effects:
        return _in_shader(launch, state, loop, {})
    survey = Survey(launch, state, loop)
    registers = survey.registers()
    others = [memory for memory in survey.accesses if memory not in registers]
    if not crowded and not others:
        return _in_shader(launch, state, loop, registers)
    if isinstance(loop, ir.For) and not outline.exits:
        if program.liveness.head[loop].isdisjoint(walk.written(loop.body)) and survey.stores_in_parallel():
            return _all_at_once(launch, state, loop)
        if (
            not crowded
            and survey.stores_in_parallel(registers)
            and not any(map(survey.reads_own_stores, others))
        ):
            # The shader's loop does the checks and whatever carries over. The other stores need neither.
            after = _in_shader(launch, State(state.scope, dict(state.values)), loop, registers)
            with launch.repeating(registers):
                _all_at_once(launch, state, loop)
            return after
    if crowded or survey.rounds <= _SHORT:
        return _from_host(launch, state, loop)
    windows = survey.windows()
    if windows.keys() == survey.accesses.keys():
        return _in_windows(launch, state, loop, windows)
    serial = [m for m in survey.accesses if survey.reads_own_stores(m) or not survey.in_any_order(m)]
    stride = _stride(launch, survey)
    if stride < _SHORTEST_STRIDE or not all(memory in windows for memory in serial):
        return _from_host(launch, state, loop)
    if serial:
        return _in_windows(launch, state, loop, {memory: windows[memory] for memory in serial})
    return _from_host(launch, state, loop, stride)


def _stride(launch: Launch, survey: Survey) -> int:
    """How many iterations `_several` should take, for its repeated work to balance the cost of a round."""
    round_cost = _ROUND + sum(memory.size for memory in survey.accesses)
    return min(math.isqrt(round_cost // (extent(launch.axes) * (1 + survey.inner_work))), _LONGEST_STRIDE)


def _several(
    launch: Launch, state: State, loop: AnyLoop, span: Range | None, first: int, length: int
) -> State | None:
    """Some iterations of a loop that carries variables over, but does not read what it has stored.

    A fragment has no way to put out a value for each iteration. So every iteration gets a fragment of its
    own, which first goes through the earlier ones without their stores.
    """
    graph, scope, stretch = launch.graph, state.scope, launch.program.stretch(loop)
    state.values[stretch.length] = graph.const(length)
    if span:
        state.values[stretch.first], state.values[stretch.step] = (
            span.at(scope, graph.const(first)),
            span.step,
        )
        left = scope.op("add", scope.op("sub", span.last, first), 1)
        state.values[stretch.length] = scope.op("min", left, length)
    axis = graph.axis(length, "loop")
    each = state.where(scope.op("lt", axis, state.values[stretch.length]))
    after = _in_shader(launch, state, stretch.loop, {})
    launch.passes.save([])  # Faults come from here, where each fragment is one thread.
    outer, labels = launch.axes, launch.labels
    launch.axes = [*outer, axis] if axis.axes else outer
    launch.labels = {label: Meeting(scope, (), counted=False) for label in labels}
    with launch.repeating(()):
        if each:
            each.values[stretch.length] = axis
            each = _in_shader(launch, each, stretch.loop, {})
        if each and span and isinstance(loop, ir.For):
            each.values[loop.counter] = span.at(each.scope, scope.op("add", axis, first))
        launch.body(each, loop.body)
    launch.axes, launch.labels = outer, labels
    return after


def _in_windows(
    launch: Launch, state: State, loop: AnyLoop, windows: Mapping[Memory, Window]
) -> State | None:
    """Loads the windows before the loop, and afterwards stores those elements that the loop stored to."""
    graph, scope, outline = launch.graph, state.scope, launch.program.outline((loop,))
    names = {m: tuple(b for b in outline.loaded | outline.stored if launch.memories[b] is m) for m in windows}
    made = launch.program.windowed(loop, {names[m]: window.shape for m, window in windows.items()})
    addresses = {}
    for memory, window in windows.items():
        held, loaded = made.held[names[memory][0]], []
        addresses[memory] = [
            launch.address(names[memory][0], tuple(map(partial(scope.op, "add"), window.corner, offsets)))
            for offsets in product(*map(range, window.shape))
        ]
        for address in addresses[memory]:
            inside = scope.where(scope.inside(address, memory.shape))
            loaded.append(memory.load(inside, address) if inside else graph.zero(held.values.type))
        state.values.update(zip(held.corner, window.corner, strict=True))
        state.values[held.values], state.values[held.stored] = tuple(loaded), (graph.false,) * len(loaded)
    state.values.update(dict.fromkeys(made.exits.values(), graph.false))
    remaining = launch.body(state, made.body)
    if remaining is None:
        return None
    scope, values = remaining.scope, remaining.values
    for memory in windows:
        held = made.held[names[memory][0]]
        changes = zip(addresses[memory], values.pop(held.values), values.pop(held.stored), strict=True)
        for address, value, stored in changes:
            launch.store(memory, scope.where(stored), address, value)
    return _leave(launch, remaining, loop, made.exits)


def _in_shader(
    launch: Launch, state: State, loop: AnyLoop, kept: Mapping[Memory, tuple[Node, ...]]
) -> State | None:
    """Leaves out the loop's stores, but for those to one element of each memory in `kept`."""
    graph, passes, scope, memories = launch.graph, launch.passes, state.scope, launch.memories
    outline = launch.program.outline((loop,))
    region, registers = launch.program.region(loop, (b for b in outline.stored if memories[b] in kept))
    addresses = {buffer: launch.address(buffer, kept[memories[buffer]]) for buffer in registers}
    state.values[region.block] = passes.grid.block_number
    for buffer, register in registers.items():
        state.values[register.value] = memories[buffer].load(scope, addresses[buffer])
    tables = tuple(memories[buffer].current() for buffer, _ in region.buffers)
    inputs = [
        state.get(x) if isinstance(x, ir.LocalList) else (launch.read(state, x),) for x in region.inputs
    ]
    args = (scope.mask, *(node for nodes in inputs for node in nodes))
    whole = graph.node("loop", ir.BOOL, args, region, tables=tables)
    # With float integers, any int that the loop makes may overflow.
    may_overflow = not graph.wraps and any(name.type is ir.INT for name in walk.written(loop.body))
    if (region.can_fail or may_overflow) and launch.checking:
        passes.owed[whole] = scope
    numbers = count()
    for name in region.outputs:
        outputs = tuple(graph.node("output", name.type, (whole,), n) for n in islice(numbers, width(name)))
        passes.outputs.update(outputs)
        state.values[name] = outputs if isinstance(name, ir.LocalList) else outputs[0]
    for buffer, register in registers.items():
        value, stored = state.values.pop(register.value), state.values.pop(register.stored)
        launch.store(memories[buffer], scope.where(stored), addresses[buffer], value)
    return _leave(launch, state, loop, region.exits)


def _leave(launch: Launch, state: State, loop: AnyLoop, exits: Mapping[ir.Label, ir.Var]) -> State | None:
    """Sends threads on to the labels whose flags they have set, and returns the others."""
    graph, scope = launch.graph, state.scope
    flags = {label: state.values.pop(flag) for label, flag in exits.items()}
    remaining: State | None = state
    for number, (label, left) in enumerate(flags.items(), 1):
        # Every thread leaves a `Loop` by some exit, so the last one needs no flag.
        left = graph.true if isinstance(loop, ir.Loop) and number == len(exits) else left
        launch.labels[label].arrive(remaining and remaining.where(left))
        remaining = remaining and remaining.where(scope.negate(left))
    return remaining


def _iterations(launch: Launch, scope: Scope, span: Range, loop: ir.For) -> int:
    """The most that any thread has."""
    if span.may_wrap:
        fits = scope.op("or", scope.negate(span.nonempty), scope.op("gt", span.distance, 0))
        launch.require(scope, fits, "overflow", "the ends of this range are more than 2**31 apart", loop.span)
    most = scope.bounds(span.last)[1] + 1
    if not span.regular and most > _UNROLLED:
        launch.passes.save([])
        most = (
            int(launch.passes.read(launch.passes.anywhere.op("select", scope.mask, span.last, -1)).max()) + 1
        )
    return max(most, 0)


def _all_at_once(launch: Launch, state: State, loop: ir.For) -> State:
    scope, span = state.scope, Range(launch, state, loop)
    widest = min(_WIDEST, launch.passes.device.limits.max_texture_size**2)
    total, batch = _iterations(launch, scope, span, loop), max(widest // extent(launch.axes), 1)
    outer = launch.axes
    for first in range(0, total, batch):
        if first:
            _commit(launch)
        axis = launch.graph.axis(min(batch, total - first), "loop")
        launch.axes = [*outer, axis] if axis.axes else outer
        iteration = scope.op("add", axis, first)
        if running := state.where(span.includes(scope, iteration)):
            running.values[loop.counter] = span.at(running.scope, iteration)
            launch.body(running, loop.body)
    launch.axes = outer
    return state


def _from_host(launch: Launch, state: State, loop: AnyLoop, stride: int = 1) -> State | None:
    """Each round of draws takes `stride` iterations."""
    graph, entry = launch.graph, state.scope
    span = Range(launch, state, loop) if isinstance(loop, ir.For) else None
    total = _iterations(launch, entry, span, loop) if span and isinstance(loop, ir.For) else None
    limit = launch.program.kernel.max_iterations
    if total is None:
        limit = min(limit, launch.most_rounds * max(stride // 4, 1))
    end = limit if total is None else min(total, limit)
    began = graph.axis(2, "loop").serial
    with launch.meeting(state, loop) as join:
        running: State | None = state
        for rounds in count():
            iteration = min(rounds * stride, end)
            if running and span and isinstance(loop, ir.For):
                number = graph.const(iteration)
                more = graph.false if iteration == total else span.includes(entry, number)
                join.meeting.arrive(running.where(entry.negate(more)))
                if running := running.where(more):
                    running.values[loop.counter] = span.at(running.scope, number)
            if running is None:
                break
            before = running.scope.conditions
            if iteration == limit:
                _give_up(launch, running.scope, loop, limit)
                break
            if stride == 1:
                running = launch.body(running, loop.body)
            else:
                running = _several(launch, running, loop, span, iteration, min(stride, end - iteration))
            if running and (total is None or total > _UNROLLED):
                added = [condition for condition in running.scope.conditions if condition not in before]
                unsure = not all(c.known and _is_light(c, began) for c in added)
                running = _checkpoint(launch, running, loop, entry, began)
                # Now and then even so, since the threads that reached the loop may have been none.
                if running and (unsure or (rounds >= 64 and rounds & (rounds - 1) == 0)):
                    mask = running.scope.mask
                    running = running if mask is graph.true or launch.passes.read(mask).any() else None
    return join.state


def _give_up(launch: Launch, scope: Scope, loop: AnyLoop, limit: int) -> None:
    message = (
        f"this loop did not finish within {limit} iterations. "
        "If it is meant to run longer, raise max_iterations in @cuda.jit(...)"
    )
    launch.require(scope, launch.graph.false, "loop", message, loop.span)
    launch.passes.save([])


def _is_light(node: Node, began: int) -> bool:
    """Whether the node may stay an expression, without growing from one iteration to the next."""
    if node.serial < began or not node.args:
        return True
    if node.op == "load":
        return all(part.known or part.serial < began for part in node.inputs)
    if node.op == "sum":
        return all(part.serial < began or not part.args for part in node.args)
    return node.op in ("le", "ge") and all(_is_light(part, began) for part in node.args)


def _checkpoint(launch: Launch, state: State, loop: AnyLoop, entry: Scope, began: int) -> State | None:
    """Draw what the iteration did, so that the next starts from tables and reuses its shaders."""
    live = launch.program.liveness.head[loop]
    values = {name: value for name, value in state.values.items() if name in live}
    conditions = state.scope.conditions[len(entry.conditions) :]
    # Of several bounds on one sum, the last is the tightest.
    bounds = [c for c in conditions if c.op in ("le", "ge") and c.args[1].op == "const"]
    bounds = [c for c in bounds if c.args[1].type is ir.INT and c.known and _is_light(c, began)]
    tightest = {(c.op, c.args[0]): c for c in bounds}.values()
    rest = entry.all(c for c in conditions if c not in bounds)

    def held() -> Iterator[Node]:
        yield rest
        for meeting in launch.meetings:
            yield meeting.mask
        for group in (values, *(meeting.state.values for meeting in launch.meetings if meeting.state)):
            for value in group.values():
                yield from elements(value)

    state.values.clear()
    launch.passes.save([node for node in held() if not _is_light(node, began)])
    _commit(launch)
    scope = entry.where(entry.all([*tightest, rest]))
    return State(scope, values) if scope else None


def _commit(launch: Launch) -> None:
    launch.passes.save([])
    for memory in launch.memories.values():
        memory.commit()
