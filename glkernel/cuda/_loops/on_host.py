"""Runs a loop from the host, with a round of draws for each iteration or strip of them."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count

import numpy as np
from numpy.typing import NDArray

from glkernel import _ir as ir
from glkernel._ir import walk
from glkernel.cuda._rewrites.locks import polled
from glkernel.cuda._rewrites.regions import AnyLoop
from glkernel.cuda._rewrites.turns import ATTEMPTS
from glkernel.cuda._symbolic import widths
from glkernel.cuda._symbolic.expressions import GridExpr, sorted_axes
from glkernel.cuda._symbolic.mask import Mask
from glkernel.cuda._trace.lockstep import Join, LoopRange, ThreadState, elements
from glkernel.cuda._trace.scalars import require_constants

from .deadlocks import DEADLOCK, DeadlockDetector
from .open_ended import OpenLoops

#: A loop of so few iterations is not worth spilling its variables between them.
_UNROLLED = 4
#: After so many rounds, a `while` loop is not one that halves or doubles a stride.
_LONG = 33
#: So many threads can take their turns at a lock in the time of one round in lockstep.
_TURNS_PER_ROUND = 256
#: So many rounds in lockstep are quicker than compiling the turns.
_SHORT_QUEUE = 16


class HostLoops(OpenLoops):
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

    def _from_host(
        self,
        state: ThreadState,
        loop: AnyLoop,
        length: int = 1,
        capped: bool = True,
        may_buffer: bool = False,
    ) -> ThreadState | None:
        """Each round of draws takes `length` iterations. If `capped`, a `while` loop has `most_rounds`.

        A `while` loop goes on in a quicker way once it turns out to be long, or to depend on data.
        """
        graph, entry = self.graph, state.mask
        space = LoopRange(self, state, loop) if isinstance(loop, ir.For) else None
        total = self._iterations(entry, space, loop) if space and isinstance(loop, ir.For) else None
        limit = self.program.kernel.max_iterations
        if total is None and capped:
            limit = min(limit, self.most_rounds * max(length // 4, 1))
        end = limit if total is None else min(total, limit)
        began = graph.axis(2, "loop").serial
        detector = DeadlockDetector(self, loop) if total is None and polled(loop) else None
        queue = _Queue() if detector and self._can_take_turns(loop) else None
        with Join(self, entry, loop) as join:
            running: ThreadState | None = state
            iteration = 0
            for rounds in count():
                if running and space and isinstance(loop, ir.For):
                    number = graph.const(iteration)
                    more = graph.false if iteration == total else space.includes(entry, number)
                    join.point.arrive(running.where(entry.negate(more)))
                    if running := running.where(more):
                        running.values[loop.counter] = space.at(running.mask, number)
                if running is None:
                    break
                before, taken = running.mask.conditions, min(length, end - iteration)
                if iteration == limit:
                    self._give_up(running.mask, loop, limit)
                    break
                is_late = may_buffer and not detector and rounds >= _patience(loop, running.mask, entry)
                if length > 1:
                    running = self._strip(running, loop, space, iteration, taken)
                elif isinstance(loop, ir.For):
                    running = self.body(running, loop.body)
                elif queue and queue.is_slow() and iteration + ATTEMPTS <= end:
                    queue.is_open, running = self._in_turns(running, loop, queue.waiting)
                    taken = ATTEMPTS * queue.is_open
                elif is_late and (buffered := self._store_buffers(loop)):
                    self._buffered(running, loop, buffered)
                    break
                elif rounds == _LONG and not detector and self._can_replay(loop):
                    taken, running = self._replayed(running, loop, end - iteration)
                else:
                    running = self.body(running, loop.body)
                iteration += taken
                if running and (total is None or total > _UNROLLED):
                    added = [condition for condition in running.mask.conditions if condition not in before]
                    if total is None:  # Or it would take the rounds of the largest scalars in their ranges.
                        require_constants([condition for condition in added if condition.static])
                    unsure = not all(c.static and _stays_small(c, began) for c in added)
                    running = self._checkpoint(running, loop, entry, began)
                    # Ask whether any thread is left: now and then in any case, as none may have entered.
                    is_due = rounds >= 64 and rounds & (rounds - 1) == 0
                    is_due = is_due and not (total and running and running.mask.active.scalars)
                    if running and (queue or unsure or is_due):
                        running = running if self._any_left(running.mask, queue) else None
                    if running and detector and detector.is_stuck(running, rounds):
                        self.require(running.mask, graph.false, "loop", DEADLOCK, loop.span)
                        self.passes.spill([])
        return join.state

    def _any_left(self, mask: Mask, queue: _Queue | None) -> bool:
        if queue is None:
            return mask.active is self.graph.true or bool(self.passes.read(mask.active).any())
        queue.note(np.flatnonzero(self.passes.read(mask.active, sorted_axes(self.axes))))
        return bool(queue.waiting.size)

    def _give_up(self, mask: Mask, loop: AnyLoop, limit: int) -> None:
        message = (
            f"this loop did not finish within {limit} iterations. "
            "If it is meant to run longer, raise max_iterations in @cuda.jit(...)"
        )
        self.require(mask, self.graph.false, "loop", message, loop.span)
        self.passes.spill([])

    def _checkpoint(self, state: ThreadState, loop: AnyLoop, entry: Mask, began: int) -> ThreadState | None:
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
        return ThreadState(mask, values) if mask else None


class _Queue:
    """The threads that spin for locks, and whether they may take turns."""

    def __init__(self) -> None:
        self.waiting, self.is_open, self._served = np.zeros(0, np.intp), True, 0

    def note(self, waiting: NDArray[np.intp]) -> None:
        self.waiting, self._served = waiting, self.waiting.size - waiting.size

    def is_slow(self) -> bool:
        """Whether the last round let few through, and many such rounds would follow."""
        return self.is_open and 0 < self._served < min(_TURNS_PER_ROUND, self.waiting.size / _SHORT_QUEUE)


def _patience(loop: AnyLoop, running: Mask, entry: Mask) -> int:
    """The rounds for which a `while` loop stays on the host. Few are left of one that halves a stride."""
    if running.beyond(len(entry.conditions)).static:
        return _LONG
    return 1 if any(isinstance(s, AnyLoop) for s in walk.statements(loop.body)) else _UNROLLED


def _stays_small(node: GridExpr, began: int) -> bool:
    """Whether the node cannot grow with each iteration. Serials below `began` predate the loop."""
    if node.serial < began or not node.args:
        return True
    if node.op == "load":
        return all(part.static or part.serial < began for part in node.inputs)
    if node.op == "sum":
        return all(part.serial < began or not part.args for part in node.args)
    return node.op in ("le", "ge") and all(_stays_small(part, began) for part in node.args)
