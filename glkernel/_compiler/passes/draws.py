"""Decides which draws compute a kernel's results, and on which surfaces.

Usually one draw makes them all. Results that differ in size or format take one each, and the
geometries of `tiles` and `staging` take a second one, which puts their parts together. So does a `split`.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from glkernel import _ir as ir
from glkernel._common.errors import LimitError
from glkernel._ir.graph import Node
from glkernel._ir.schedule import Schedule
from glkernel._ir.target import formula as f
from glkernel._ir.target.program import Options, Site

from . import cost, split, staging, tiles
from .facts import Interval
from .flatten import Thread, flatten
from .fragment import Job
from .host import Host

#: Beyond this many instructions, four copies of a thread cost the driver more than they save.
_LARGEST_VECTOR_BODY = 1500
_CUT_SHORT = (
    "the driver stopped a loop early: it allows a shader only so many iterations in all "
    "(65,535 on Mesa 22). Do less work in each thread, or use a newer driver"
)


class PlannedDraw(NamedTuple):
    thread: Thread
    job: Job
    targets: tuple[ir.Buffer, ...]


@dataclass
class DrawPlan:
    """`surfaces` starts with the kernel's results. Any others hold parts of them."""

    sites: tuple[Site, ...]
    surfaces: list[ir.Buffer] = field(default_factory=list)
    draws: list[PlannedDraw] = field(default_factory=list)
    digits: dict[ir.Buffer, list[ir.Buffer]] = field(default_factory=dict)
    threads_per_fragment: int = 1


def plan_draws(
    kernel: ir.Kernel,
    thread: Thread,
    bounds: Sequence[Interval],
    host: Host,
    options: Options,
    diagnose: bool,
) -> DrawPlan:
    """`thread` is the kernel's graph, and `bounds` holds the range of each result's first value."""
    plan = _Planner(kernel, thread, host, options).run(bounds)
    if len(plan.draws) == 1 and not diagnose:
        [draw] = plan.draws
        roots = [thread.failed, *(value for values in thread.results for value in values)]
        if found := split.find(roots, draw.job.place, host):
            jobs = replace(draw.job, outside=found), replace(draw.job, rect=found.rect)
            plan.draws = [draw._replace(job=job) for job in jobs]
    return plan


def is_open_ended(schedule: Schedule) -> bool:
    return any(region.trips is None for region in schedule.loops)


def _require_compilable(kernel: ir.Kernel, size: int) -> None:
    if size > cost.LARGEST_BODY:
        raise LimitError(
            f"{kernel.name} comes to about {size} instructions once its helpers and maths functions are "
            f"inlined. The limit is {cost.LARGEST_BODY}, beyond which drivers take many minutes to compile. "
            "Write what repeats as a loop over an array, or split the kernel."
        )


class _Output(NamedTuple):
    """Something that threads compute, and the surface that it is drawn to."""

    result: ir.Result
    values: tuple[Node, ...]
    surface: ir.Buffer


class _Planner:
    def __init__(self, kernel: ir.Kernel, thread: Thread, host: Host, options: Options) -> None:
        self._kernel, self._thread, self._host, self._options = kernel, thread, host, options
        span = thread.first_loop or kernel.span
        cut_short = Site("loop", _CUT_SHORT, span.file, span.line, span.text, driver_limit=True)
        self._plan = DrawPlan((*thread.sites, cut_short))
        self._schedule = Schedule([thread.failed, *(v for values in thread.results for v in values)])
        size = cost.size(self._schedule, host.target)
        self._vectors = options.lanes == 4 if options.lanes else size <= _LARGEST_VECTOR_BODY
        self._size = size
        size += cost.LOAD * sum(node.op == "load" for node in self._schedule.nodes)
        _require_compilable(kernel, size * (4 if options.lanes == 4 else 1))

    def run(self, bounds: Sequence[Interval]) -> DrawPlan:
        kernel, host, options = self._kernel, self._host, self._options
        outputs = [
            _Output(r, values, self._surface(r.dtype, (*host.shape, *map(f.lift, r.shape))))
            for r, values in zip(kernel.results, self._thread.results, strict=True)
        ]
        if self._vectors and (rows := tiles.choose_rows(kernel, self._schedule, host, options.rows)) > 1:
            self._draw_tiles(outputs[0], rows)
        elif self._vectors and staging.worthwhile(kernel, self._schedule, host, wanted=options.lanes == 4):
            self._draw_staged(outputs, bounds)
        elif staging.spares_repeats(kernel, self._schedule, self._size, host):
            self._draw_staged(outputs, bounds)
        else:
            self._draw_all(outputs)
        return self._plan

    def _surface(self, dtype: ir.DType, shape: tuple[f.Expr, ...]) -> ir.Buffer:
        buffer = ir.Buffer("result", dtype, len(shape))
        self._host.add_surface(buffer, shape)
        self._plan.surfaces.append(buffer)
        return buffer

    def _draw_all(self, outputs: Sequence[_Output]) -> None:
        """As few draws as there can be: draw buffers must agree in size and format."""
        alike: dict[object, list[_Output]] = {}
        for output in outputs:
            key = self._host.placements[output.surface], output.result.trailing
            alike.setdefault(key, []).append(output)
        most = max(self._host.target.draw_buffers, 1)
        for group in alike.values():
            for first in range(0, len(group), most):
                self._draw(self._thread, group[first : first + most])

    def _draw_tiles(self, output: _Output, rows: int) -> None:
        *leading, height, width = self._host.shape
        parts = [self._surface("float32", (*leading, f.ceil_div(height, rows), width)) for _ in range(rows)]
        self._draw(self._thread, [output._replace(surface=part) for part in parts], rows)
        self._finish(tiles.interleave(self._kernel, parts), output)

    def _draw_staged(self, outputs: Sequence[_Output], bounds: Sequence[Interval]) -> None:
        first: list[_Output] = []
        finishing = []
        for output, interval in zip(outputs, bounds, strict=True):
            floats = staging.split(self._thread.graph, output.result, output.values, interval, self._host)
            as_float = replace(output.result, dtype="float32", trailing=False, rows=())
            parts = [
                _Output(as_float, (value,), self._surface("float32", self._host.shape)) for value in floats
            ]
            first += parts or [output]
            if parts:
                surfaces = [part.surface for part in parts]
                finishing.append((staging.pack(self._kernel, output.result, output.values, surfaces), output))
                if output.result.dtype == "int32" and len(output.values) == 1:
                    self._plan.digits[output.surface] = surfaces
        self._draw_all(first)
        for kernel, output in finishing:
            self._finish(kernel, output)

    def _finish(self, kernel: ir.Kernel, output: _Output) -> None:
        thread = flatten(kernel, self._host)
        self._draw(thread, [output._replace(values=thread.results[0])])

    def _draw(self, thread: Thread, outputs: Sequence[_Output], rows: int = 1) -> None:
        plan, results = self._plan, tuple((output.result, output.values) for output in outputs[::rows])
        place = self._host.placements[outputs[0].surface]
        if not plan.draws and self._kernel.rank and not outputs[0].result.trailing:
            plan.threads_per_fragment = place.encoding.lanes * rows
        # The first draw runs every check. A later one repeats them only to learn if its loops ended.
        checked = not plan.draws or is_open_ended(Schedule(v for output in outputs for v in output.values))
        job = Job(results, place, self._vectors, rows, checked, cut_short=len(plan.sites))
        plan.draws.append(PlannedDraw(thread, job, tuple(output.surface for output in outputs)))
