"""Rewrites an ordinary kernel as a coroutine, which pauses after some loop iterations and can be resumed.

Each thread has a resume point, `place`: 0 before it starts, -1 once it has finished, and otherwise the
number of the loop at whose head it paused. To resume, the kernel runs from the top with `place` set. It
skips every statement that does not contain that loop, and clears `place` when it gets there. The live
variables are saved at a pause, but for those that can be recomputed.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from itertools import groupby

from glkernel import _ir as ir
from glkernel._ir import walk
from glkernel._ir.target.profile import FLOAT_INTEGER_LIMIT

from . import state_rows
from .builder import Builder, renamed, width
from .liveness import Liveness, Name

FINISHED = -1


@dataclass(frozen=True)
class Sliced:
    """`advance` runs any of the launch's threads, side by side, from one state to a later one.

    It takes the kernel's arrays; the threads' indices, with a row for each axis; and their state,
    which starts as zeros. Then it takes the kernel's scalars, the launch's shape, and the iterations
    that a thread may spend. Each of its results is one row of the state, and the first is `place`.

    The state is floats, which one draw can write most of. See `state_rows` for how they hold each type.
    `answers` has the rows of each value of each of the kernel's results.
    """

    advance: ir.Kernel
    answers: list[list[range]]


def slice_loops(kernel: ir.Kernel, integer_range: tuple[int, int]) -> Sliced:
    kernel = _for_chosen_threads(kernel)
    rewriter = Coroutine(kernel, integer_range, ir.Var("fuel", ir.INT), kernel.max_iterations)
    work = Builder(kernel.span)
    answers = [[ir.Var("result", value.type) for value in result.values] for result in kernel.results]
    with work.when(work.op("ne", rewriter.place, FINISHED)):
        work.add(*rewriter.body(kernel.body))
        for result, variables in zip(kernel.results, answers, strict=True):
            for value, variable in zip(result.values, variables, strict=True):
                work.assign(variable, "copy", value)
        work.assign(rewriter.place, "copy", FINISHED)

    rows: dict[tuple[Name, int], range] = {}
    end = 0
    for name in (*rewriter.saved, *(variable for group in answers for variable in group)):
        count = state_rows.count(name.type, name in rewriter.small or integer_range[1] <= FLOAT_INTEGER_LIMIT)
        for index in range(width(name)):
            rows[name, index], end = range(end, end + count), end + count
    state, allowance = ir.Buffer("saved", "float32", 2), ir.Scalar("allowance", ir.INT)
    out = Builder(kernel.span)
    for (name, index), held in rows.items():
        restore(out, name, index, [out.load(state, row, ir.ThreadIndex(0)) for row in held])
    out.assign(rewriter.fuel, "copy", allowance)
    out.add(ir.Block(rewriter.pause, work.body))
    saved = [value for (name, index), held in rows.items() for value in save(out, name, index, len(held))]
    advance = replace(
        kernel,
        buffers=(*kernel.buffers, state),
        scalars=(*kernel.scalars, allowance),
        body=out.body,
        results=tuple(ir.Result("float32", (value,)) for value in saved),
        returns_tuple=True,
    )
    return Sliced(advance, [[rows[variable, 0] for variable in group] for group in answers])


def _for_chosen_threads(kernel: ir.Kernel) -> ir.Kernel:
    """The kernel over a 1-d launch, reading each thread's original index from an array."""
    chosen, out = ir.Buffer("chosen", "int32", 2), Builder(kernel.span)
    shape = {ir.Extent(None, axis): ir.Scalar("extent", ir.INT) for axis in range(kernel.rank)}
    given: dict[object, ir.Value] = {
        ir.ThreadIndex(axis): out.load(chosen, axis, ir.ThreadIndex(0)) for axis in range(kernel.rank)
    }
    given.update(shape.items())
    return replace(
        kernel,
        rank=1,
        buffers=(*kernel.buffers, chosen),
        scalars=(*kernel.scalars, *shape.values()),
        body=(*out.body, *renamed(kernel.body, lambda item: given.get(item, item))),
        results=tuple(replace(r, values=tuple(given.get(v, v) for v in r.values)) for r in kernel.results),
    )


def restore(out: Builder, name: Name, index: int, rows: list[ir.Var]) -> None:
    value = state_rows.join(out, name.type, rows)
    if isinstance(name, ir.Var):
        out.assign(name, "copy", value)
    else:
        out.store(name, index, value)


def save(out: Builder, name: Name, index: int, rows: int) -> list[ir.Var]:
    return state_rows.split(out, name if isinstance(name, ir.Var) else out.load(name, index), rows)


def _recomputable(kernel: ir.Kernel) -> set[ir.Statement]:
    """Statements to rematerialise on resuming: each has one value for the thread, and dominates its uses."""
    writes = Counter(walk.target(statement) for statement in walk.statements(kernel.body))
    read_elsewhere: set[ir.Value] = set()

    def scan(body: ir.Body, defined: set[ir.Value | None]) -> set[ir.Value | None]:
        for statement in body:
            read_elsewhere.update(value for value in walk.operands(statement) if value not in defined)
            for child in walk.children(statement):
                scan(child, set(defined))
            defined.add(walk.target(statement))
        return defined

    at_end = scan(kernel.body, set())
    read_elsewhere.update(v for result in kernel.results for v in result.values if v not in at_end)
    fixed: dict[ir.Var, ir.Statement] = {}
    for s in walk.statements(kernel.body):
        if isinstance(s, ir.Assign) or (isinstance(s, ir.Load) and isinstance(s.source, ir.Buffer)):
            settled = all(value in fixed or not isinstance(value, ir.Var) for value in walk.operands(s))
            if settled and writes[s.target] == 1 and s.target not in read_elsewhere:
                fixed[s.target] = s
    return set(fixed.values())


class Coroutine:
    """`fuel` counts down to the pause. `saved` is the state, and its `small` ints fit in one float.

    `while_limit` takes the place of the kernel's `max_iterations` for a `while` loop.
    """

    def __init__(
        self, kernel: ir.Kernel, integer_range: tuple[int, int], fuel: ir.Var, while_limit: int
    ) -> None:
        self.kernel, self.integer_range, self.while_limit = kernel, integer_range, while_limit
        self.place, self.fuel = ir.Var("place", ir.INT), fuel
        self.pause, self.small = ir.Label("pause"), {self.place}
        loops = [s for s in walk.statements(kernel.body) if isinstance(s, ir.Loop | ir.For)]
        self.numbers: dict[ir.Statement, int] = {loop: n for n, loop in enumerate(loops, 1)}
        self.recomputed = _recomputable(kernel)
        heads = Liveness(kernel.body, (v for result in kernel.results for v in result.values)).head
        live = frozenset().union(*heads.values()) - {walk.target(s) for s in self.recomputed}
        live |= {loop.counter for loop in loops if isinstance(loop, ir.For)}
        self.saved: list[Name] = [self.place, *(name for name in walk.written(kernel.body) if name in live)]

    def loops_in(self, *body: ir.Statement) -> list[int]:
        return [self.numbers[s] for s in walk.statements(body) if s in self.numbers]

    def paused_in(self, out: Builder, loops: list[int]) -> ir.Var:
        return out.op("and", out.op("ge", self.place, loops[0]), out.op("le", self.place, loops[-1]))

    def body(self, body: ir.Body) -> ir.Body:
        out = Builder(self.kernel.span)
        with_loops = {n: loops for n, statement in enumerate(body) if (loops := self.loops_in(statement))}
        start = 0
        for position, loops in with_loops.items():
            for again, run in groupby(body[start:position], self.recomputed.__contains__):
                if again:
                    out.add(*run)
                else:
                    with out.when(out.op("eq", self.place, 0)):
                        out.add(*run)
            if position == max(with_loops):
                self.around_loop(out, body[position])
            else:
                with out.when(out.op("le", self.place, loops[-1])):
                    self.around_loop(out, body[position])
            start = position + 1
        return (*out.body, *body[start:])

    def around_loop(self, out: Builder, statement: ir.Statement) -> None:
        if isinstance(statement, ir.Loop | ir.For):
            self.loop(out, statement)
            return
        if isinstance(statement, ir.If):
            loops = self.loops_in(*statement.then)
            resumed = self.paused_in(out, loops) if loops else False
            taken = out.op("select", out.op("eq", self.place, 0), statement.condition, resumed)
            statement = replace(statement, condition=taken)
        out.add(walk.map_children(statement, self.body))

    def kept(self, name: str, kind: ir.Type) -> ir.Var:
        self.saved.append(variable := ir.Var(name, kind))
        return variable

    def loop(self, out: Builder, loop: ir.Loop | ir.For) -> None:
        limit = self.while_limit if isinstance(loop, ir.Loop) else self.kernel.max_iterations
        number, limit = self.numbers[loop], min(limit, self.integer_range[1])
        spent, done = self.kept("iterations", ir.INT), ir.Label("done")
        if limit <= FLOAT_INTEGER_LIMIT:
            self.small.add(spent)
        head, tail = Builder(loop.span), Builder(loop.span)
        with out.when(out.op("eq", self.place, 0)):
            out.assign(spent, "copy", 0)
            if isinstance(loop, ir.For):
                more = self.counter(out, tail, loop)
                head.add(ir.If(more, (), (ir.Exit(done),)))
        message = (
            f"this loop did not finish within {limit} iterations. "
            "If it is meant to run longer, raise max_iterations in @gk.kernel(...)"
        )
        # A `while` tests its condition once more, where `spent` can count that far.
        most = limit + (isinstance(loop, ir.Loop) and limit < FLOAT_INTEGER_LIMIT)
        with head.when(head.op("or", head.op("le", self.fuel, 0), head.op("ge", spent, most))):
            head.add(ir.Check(head.op("lt", spent, most), "loop", message, (), loop.span))
            head.assign(self.place, "copy", number)
            head.add(ir.Exit(self.pause))
        head.assign(spent, "add", spent, 1)
        head.assign(self.fuel, "sub", self.fuel, 1)

        out.assign(self.place, "select", out.op("eq", self.place, number), 0, self.place)
        opening = Builder(loop.span)
        if self.loops_in(*loop.body):
            with opening.when(opening.op("eq", self.place, 0)):
                opening.add(*head.body)
        else:
            opening = head
        out.add(ir.Block(done, (ir.Loop((*opening.body, *self.body(loop.body), *tail.body), loop.span),)))

    def counter(self, start: Builder, tail: Builder, loop: ir.For) -> ir.Var:
        """Step a range by hand, never past the integers. Returns whether it has another element."""
        more, last = self.kept("more", ir.BOOL), self.kept("last", ir.INT)
        step = loop.step
        if isinstance(step, ir.Var):
            step = self.kept("step", ir.INT)
            start.assign(step, "copy", loop.step)

        def precedes(out: Builder, bound: ir.Value) -> None:
            below, above = out.op("lt", loop.counter, bound), out.op("gt", loop.counter, bound)
            out.assign(more, "select", out.op("gt", step, 0), below, above)

        low, high = self.integer_range
        stop = start.op("max", loop.stop, start.op("add", low, start.op("max", step, 0)))
        stop = start.op("min", stop, start.op("add", high, start.op("min", step, 0)))
        start.assign(last, "sub", stop, step)
        start.assign(loop.counter, "copy", loop.start)
        precedes(start, loop.stop)
        precedes(tail, last)
        tail.assign(loop.counter, "add", loop.counter, tail.op("select", more, step, 0))
        return more
