"""Builds the graph of one fragment shader: from a pixel to its threads, and from them to texels."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from glkernel import _ir as ir
from glkernel._ir.graph import FragmentOutputs, Graph, LoopRegion, Node
from glkernel._ir.schedule import Schedule
from glkernel._ir.target import formula as f
from glkernel._ir.target.profile import FLOAT_INTEGER_LIMIT
from glkernel._ir.target.program import Question

from . import lanes
from .flatten import Thread
from .host import Host, SymbolicLayout
from .loads import Loader, Ramp, divide
from .split import Rect, Split


@dataclass(frozen=True)
class Job:
    """What one draw computes: some of the kernel's results, which share a placement.

    With `rows` above 1, target r holds rows r, r + rows and so on of the one result. `checked` makes
    the draw answer for the thread's checks. `cut_short` is the site for loops that a driver stopped.
    Of a split's two draws, the first has it as `outside`, and the second covers its `rect`.
    """

    results: tuple[tuple[ir.Result, tuple[Node, ...]], ...]
    place: SymbolicLayout
    vectors: bool
    rows: int
    checked: bool
    cut_short: int
    outside: Split | None = None
    rect: Rect | None = None


@dataclass(frozen=True)
class _Outcome:
    """For each target, a value for each element of the trailing axis; and the threads' fault."""

    values: list[list[Node]]
    failed: Node
    answer: Node


def build(thread: Thread, job: Job, host: Host, diagnose: bool) -> FragmentOutputs:
    return _Fragment(thread, job, host, diagnose).build()


class _Fragment:
    def __init__(self, thread: Thread, job: Job, host: Host, diagnose: bool) -> None:
        self._thread, self._job, self._host, self._diagnose = thread, job, host, diagnose
        self._g = g = Graph()
        self._loader = Loader(g, host)
        self._question = g.node("question", ir.INT, 1)
        self._lanes = g.vector([g.const(lane) for lane in range(4)])
        roots = [value for _, values in job.results for value in values]
        if job.checked:
            roots += [thread.failed, *(thread.answers if diagnose else ())]
        self._schedule = Schedule(roots)

    def build(self) -> FragmentOutputs:
        g, job = self._g, self._job
        padding, leading, position = self._locate()
        # A discarded fragment still spends Mesa 22's loop budget, so it must also stay out of loops.
        exists = g("not", padding)
        if job.outside:
            exists = g("and", exists, g("not", self._within(job.outside.rect)))
        if job.results[0][0].trailing or not self._host.shape:
            rank = len(self._host.shape)
            outcome = self._in_row(self._run([lanes.Row(leading[:rank], exists)]), leading[rank:])
        elif job.place.encoding.lanes == 1:
            words = job.place.encoding.words
            x = position if words == 1 else g("floordiv", position, words)
            outcome = self._run([lanes.Row([*leading, x], exists)])
        elif job.vectors:
            outcome = self._as_vectors(leading, g("mul", position, 4), exists)
        else:
            outcome = self._in_turn(leading, g("mul", position, 4), exists)

        cut_short = self._cut_short() if self._schedule.loops else g.false
        results = [result for result, _ in job.results] * job.rows
        colours = tuple(self._texel(r, v, position) for r, v in zip(results, outcome.values, strict=True))
        if self._diagnose:
            return FragmentOutputs((self._report(outcome, cut_short, colours),), padding, False)
        failed = g("or", outcome.failed, cut_short)
        discard = g("or", padding, failed)
        return FragmentOutputs(colours, discard, failed is not g.false, outcome.failed is not g.false)

    def _locate(self) -> tuple[Node, list[Node], Node]:
        """Whether the pixel is past the last texel; its row's index; and its position in that row."""
        g, host, place = self._g, self._host, self._job.place
        x, y = (g.node("pixel", ir.FLOAT, 1, data=axis) for axis in range(2))
        extents = list(place.shape[:-1])
        if (
            extents
            and not place.row_texels.is_constant
            and host.prefer(f.equal(place.width, place.row_texels))
        ):
            padding, row, position = g.false, g("as_int", y), g("as_int", x)
        else:
            if host.target.integers == "float" or host.assume(f.at_most(place.texels, FLOAT_INTEGER_LIMIT)):
                type, column, line = ir.FLOAT, x, y
            else:
                type, column, line = ir.INT, g("as_int", x), g("as_int", y)
            number = g("add", g("mul", line, g.uniform(place.width, type, "width")), column)
            number.name = "texel"
            # Even a discard that never happens makes llvmpipe read the target before it writes.
            full = host.prefer(f.equal(place.texels, place.width * place.height))
            padding = g.false if full else g("ge", number, g.uniform(place.texels, type, "texels"))
            number = number if type is ir.INT else g("as_int", number)
            row, position = g.const(0), number
            if extents:
                row, position = divide(g, host, number, place.texels, place.row_texels, "row_texels")
        index: list[Node] = []
        for extent in reversed(extents[1:]):
            row, along = divide(g, host, row, place.texels, extent, "shape")
            index.insert(0, along)
        leading = [row, *index][: len(extents)]
        self._loader.note_pixel(place, [*leading, position], x, y)
        return padding, leading, position

    def _within(self, rect: Rect) -> Node:
        g, tests = self._g, []
        for axis, (start, length) in enumerate(zip(rect[:2], rect[2:], strict=True)):
            pixel = g("as_int", g.node("pixel", ir.FLOAT, 1, data=axis))
            tests += [
                g("ge", pixel, g.uniform(start, ir.INT, "rect")),
                g("lt", pixel, g.uniform(start + length, ir.INT, "rect")),
            ]
        return g.every(tests)

    def _extent(self, axis: int) -> Node:
        return self._g.uniform(self._host.shape[axis], ir.INT, "shape")

    def _run(self, rows: Sequence[lanes.Row], within: LoopRegion | None = None) -> _Outcome:
        g, thread = self._g, self._thread
        for row in rows:
            for node, name in zip(reversed(row.index), ("x", "y", "z"), strict=False):
                node.name = f"thread_{name}"
        unneeded = self._job.outside.inside if self._job.outside else ()
        lanes.vectorise(g, self._loader, self._schedule, rows, within, unneeded)
        values = [[row.values[v] for v in result] for row in rows for _, result in self._job.results]
        failed, answer = g.false, g.const(0, ir.FLOAT)
        for row in reversed(rows):
            failing = g("and", row.active, row.values[thread.failed]) if self._job.checked else g.false
            failed = g("or", g("any", failing), failed)
            if self._diagnose:
                answer = self._answer(row, failing, answer if row is not rows[-1] else None)
        return _Outcome(values, failed, answer)

    def _in_row(self, outcome: _Outcome, index: list[Node]) -> _Outcome:
        """Of results that have several rows for each thread, the row at this index."""
        g, rows = self._g, self._job.results[0][0].rows
        if not rows:
            return outcome
        row = index[0]
        for along, length in zip(index[1:], rows[1:], strict=True):
            row = g("add", g("mul", row, length), along)
        widths = [len(values) // math.prod(rows) for values in outcome.values]
        values = [
            [g.pick(row, values[column::width]) for column in range(width)]
            for values, width in zip(outcome.values, widths, strict=True)
        ]
        return replace(outcome, values=values)

    def _as_vectors(self, leading: list[Node], first: Node, exists: Node) -> _Outcome:
        g, count = self._g, self._job.rows
        x = g("add", first, self._lanes)
        active = g("and", exists, g("lt", x, self._extent(-1)))
        ramps = {x: Ramp(first, 1)}
        if count == 1:
            return self._run([lanes.Row([*leading, x], active, ramps)])
        ys = [g("add", g("mul", leading[-1], count), offset) for offset in range(count)]
        return self._run(
            [
                lanes.Row([*leading[:-1], y, x], g("and", active, g("lt", y, self._extent(-2))), ramps)
                for y in ys
            ]
        )

    def _in_turn(self, leading: list[Node], first: Node, exists: Node) -> _Outcome:
        """The fallback for bodies too large to hold four times over: one scalar copy, in a loop."""
        g, region = self._g, LoopRegion(None, f.lift(4))
        lane = g.phi(region, g.const(0), "lane")
        region.following[lane] = g("add", lane, 1)
        x = g("add", first, lane)
        one = self._run([lanes.Row([*leading, x], g("and", exists, g("lt", x, self._extent(-1))))], region)

        def gather(value: Node, when: Node, name: str, width: int = 4) -> Node:
            kept = g.phi(region, g.const(0, value.type), name, width)
            region.following[kept] = g("select", when, value, kept)
            return kept

        failed = gather(g.true, one.failed, "failed", 1) if one.failed is not g.false else g.false
        answer = gather(
            one.answer, g("or", g("eq", lane, 0), g("and", one.failed, g("not", failed))), "answer"
        )
        texels = [gather(value, g("eq", self._lanes, lane), "result") for [value] in one.values]
        # It leaves at the end of an iteration, since llvmpipe would run the rest of one anyway.
        exits = [region.following.get(kept, kept) for kept in (failed, answer, *texels)]
        failed, answer, *texels = g.close(region, g("ge", lane, 3), dict(enumerate(exits))).values()
        return _Outcome([[texel] for texel in texels], failed, answer)

    def _cut_short(self) -> Node:
        """Mesa 22 gives a shader 65,535 iterations in all, then silently ends every loop after one.

        So a last loop, whose length the driver cannot know, must get to count to two.
        """
        g, region = self._g, LoopRegion(None, f.lift(2))
        count = g.phi(region, g.const(0, ir.FLOAT), "sentinel")
        region.following[count] = g("add", count, 1)
        [counted] = g.close(region, g("gt", count, g("pin", g.const(1.5, ir.FLOAT))), {0: count}).values()
        return g("lt", counted, g("pin", g.const(1.75, ir.FLOAT)))

    def _texel(self, result: ir.Result, values: list[Node], position: Node) -> Node:
        g, stored = self._g, self._job.place.encoding
        if stored.lanes == 1:
            if stored.words > 1 and not result.trailing:
                position = g("mod", position, stored.words)
            if len(values) == math.prod(result.shape[-1:]) * stored.words:
                return self._bytes(g.pick(position, values))
            return g("encode_halves", *(g("as_float", g.pick(position, values[half::2])) for half in (0, 1)))
        if result.trailing:
            padded = values + values[-1:] * (-len(values) % 4)
            values = [g.pick(position, [g.vector(padded[i : i + 4]) for i in range(0, len(padded), 4)])]
        [value] = values
        if value.type is ir.FLOAT:
            return value
        return g("mul", g("as_float" if value.type is ir.INT else "to_float", value), 1 / 255)

    def _bytes(self, value: Node) -> Node:
        g = self._g
        if value.op == "as_int":
            [whole] = value.args
            return g("encode_halves", whole, g("floor", g("mul", whole, 2.0**-16)))
        return g(f"encode_{value.type.value}", value)

    def _answer(self, row: lanes.Row, failing: Node, later: Node | None) -> Node:
        """The bytes that answer the question for the row's first failed thread, or else its first."""
        g = self._g

        def of_first(value: Node) -> Node:
            chosen = g.lane(value, 0)
            for lane in reversed(range(value.width)):
                chosen = g("select", g.lane(failing, lane), g.lane(value, lane), chosen)
            return chosen

        site, first, second, real = (
            row.values.get(node) or g.const(0, node.type) for node in self._thread.answers
        )
        site = g("select", failing, site, 0)
        answer = self._bytes(of_first(g.pick(self._question, [site, first, second, site, *row.index])))
        if real.op != "const":
            answer = g("select", g("eq", self._question, Question.FLOAT), self._bytes(of_first(real)), answer)
        return g("select", g("any", failing), answer, later) if later else answer

    def _report(self, outcome: _Outcome, cut_short: Node, colours: Sequence[Node]) -> Node:
        """Loops that were cut short leave nonsense, so that comes before any other fault."""
        g, answer = self._g, outcome.answer
        # Questions that nobody asks keep the results' loops alive, to use up a driver's budget again.
        for number, colour in enumerate(colours if self._schedule.loops else ()):
            answer = g("select", g("eq", self._question, -1 - number), colour, answer)
        overrules = g("and", cut_short, g("eq", self._question, Question.SITE))
        return g("select", overrules, self._bytes(g.const(self._job.cut_short)), answer)
