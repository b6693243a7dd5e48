"""Runs the passes and the printer in order."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from glkernel import _ir as ir
from glkernel._common.errors import LimitError
from glkernel._ir.graph import Node
from glkernel._ir.schedule import Schedule
from glkernel._ir.target import formula as f
from glkernel._ir.target.profile import Target
from glkernel._ir.target.program import Options, Pass, Program, Requirement, Site, Surface

from .codegen.dialects import SYNTAX
from .codegen.printer import LOOP_BOUND, Printed, print_shader
from .passes import cost, fragment, ranges, staging, tiles
from .passes.flatten import Thread, flatten
from .passes.host import Host
from .passes.unroll import unroll

#: Beyond this many instructions, four copies of a thread cost the driver more than they save.
_LARGEST_VECTOR_BODY = 1500
#: A loop must use up its allowance before its GLSL counter reaches its bound.
_MOST_ITERATIONS = LOOP_BOUND - 16
_CUT_SHORT = (
    "the driver stopped a loop early: it allows a shader only so many iterations in all "
    "(65,535 on Mesa 22). Do less work in each thread, or use a newer driver"
)


def compile_kernel(
    kernel: ir.Kernel,
    target: Target,
    options: Options,
    inputs: Sequence[f.Number] | None,
    diagnose: bool = False,
) -> Program:
    """The fastest program for calls like `inputs`, or with None, one that is right for every call."""
    return _Compilation(kernel, target, options, inputs, diagnose).run()


class _Output(NamedTuple):
    """Something that threads compute, and the surface that it is drawn to."""

    result: ir.Result
    values: tuple[Node, ...]
    surface: ir.Buffer


class _Compilation:
    def __init__(
        self,
        kernel: ir.Kernel,
        target: Target,
        options: Options,
        inputs: Sequence[f.Number] | None,
        diagnose: bool,
    ) -> None:
        self._kernel, self._target, self._options, self._diagnose = kernel, target, options, diagnose
        self._host = Host(kernel, target, inputs, options.stretch)
        self._formula = f.FormulaBuilder(self._host.input_count)
        self._surfaces: list[ir.Buffer] = []
        self._passes: list[Pass] = []
        self._threads_per_fragment = 1

        analysed, self._bounds = ranges.analyse(kernel, self._host)
        self._thread = flatten(unroll(analysed, options.unroll), self._host)
        span = self._thread.first_loop or kernel.span
        cut_short = Site("loop", _CUT_SHORT, span.file, span.line, span.text, driver_limit=True)
        self._sites = (*self._thread.sites, cut_short)
        self._schedule = Schedule(
            [self._thread.failed, *(v for values in self._thread.results for v in values)]
        )
        small = cost.size(self._schedule, target) <= _LARGEST_VECTOR_BODY
        self._vectors = options.lanes == 4 if options.lanes else small

    def run(self) -> Program:
        kernel, host, options, slot = self._kernel, self._host, self._options, self._formula.slot
        outputs = [
            _Output(
                result,
                values,
                self._surface(result.dtype, host.shape + (f.lift(len(values)),) * result.trailing),
            )
            for result, values in zip(kernel.results, self._thread.results, strict=True)
        ]
        if self._vectors and (rows := tiles.choose_rows(kernel, self._schedule, host, options.rows)) > 1:
            self._draw_tiles(outputs[0], rows)
        elif self._vectors and staging.worthwhile(kernel, self._schedule, host, wanted=options.lanes == 4):
            self._draw_staged(outputs)
        else:
            self._draw_all(outputs)

        return Program(
            name=kernel.name,
            vertex=SYNTAX[self._target.dialect].vertex,
            surfaces=tuple(map(self._describe, self._surfaces)),
            assumes=tuple(map(slot, host.assumed)),
            missed=tuple(map(slot, host.missed)),
            requirements=tuple(
                Requirement(slot(ok), slot(v), site) for ok, (v, site) in host.requirements.items()
            ),
            formula=self._formula.build(),
            results=tuple(range(len(outputs))),
            returns_tuple=kernel.returns_tuple,
            passes=tuple(self._passes),
            sites=self._sites,
            max_iterations=min(kernel.max_iterations, _MOST_ITERATIONS),
            threads_per_fragment=self._threads_per_fragment,
        )

    def _surface(self, dtype: ir.DType, shape: tuple[f.Expr, ...]) -> ir.Buffer:
        buffer = ir.Buffer("result", dtype, len(shape))
        self._host.add_surface(buffer, shape)
        self._surfaces.append(buffer)
        return buffer

    def _describe(self, buffer: ir.Buffer) -> Surface:
        place, slot = self._host.placements[buffer], self._formula.slot
        sizes = map(slot, (place.row_texels, place.texels, place.width, place.height))
        return Surface(buffer.dtype, place.encoding, tuple(map(slot, place.shape)), *sizes)

    def _draw_all(self, outputs: Sequence[_Output]) -> None:
        """As few draws as there can be: draw buffers must agree in size and format."""
        alike: dict[object, list[_Output]] = {}
        for output in outputs:
            alike.setdefault((self._host.placements[output.surface], output.result.trailing), []).append(
                output
            )
        most = max(self._target.draw_buffers, 1)
        for group in alike.values():
            for first in range(0, len(group), most):
                self._draw(self._thread, group[first : first + most])

    def _draw_tiles(self, output: _Output, rows: int) -> None:
        *leading, height, width = self._host.shape
        parts = [self._surface("float32", (*leading, f.ceil_div(height, rows), width)) for _ in range(rows)]
        self._draw(self._thread, [output._replace(surface=part) for part in parts], rows)
        self._finish(tiles.interleave(self._kernel, parts), output)

    def _draw_staged(self, outputs: Sequence[_Output]) -> None:
        first: list[_Output] = []
        finishing = []
        for output, bounds in zip(outputs, self._bounds, strict=True):
            staged = staging.is_candidate(output.result)
            floats = staging.split(self._thread.graph, output.values[0], bounds, self._host) if staged else []
            as_float = replace(output.result, dtype="float32")
            parts = [
                _Output(as_float, (value,), self._surface("float32", self._host.shape)) for value in floats
            ]
            first += parts or [output]
            if parts:
                finishing.append((staging.pack(self._kernel, [part.surface for part in parts]), output))
        self._draw_all(first)
        for kernel, output in finishing:
            self._finish(kernel, output)

    def _finish(self, kernel: ir.Kernel, output: _Output) -> None:
        thread = flatten(kernel, self._host)
        self._draw(thread, [output._replace(values=thread.results[0])])

    def _draw(self, thread: Thread, outputs: Sequence[_Output], rows: int = 1) -> None:
        results = tuple((output.result, output.values) for output in outputs[::rows])
        place = self._host.placements[outputs[0].surface]
        if not self._passes and self._kernel.rank and not outputs[0].result.trailing:
            self._threads_per_fragment = place.encoding.lanes * rows
        # The first draw runs every check. A later one repeats them only to learn if its loops ended.
        checked = not self._passes or _is_open_ended(Schedule(v for output in outputs for v in output.values))
        job = fragment.Job(results, place, self._vectors, rows, checked, cut_short=len(self._sites))
        shader = fragment.build(thread, job, self._host, self._diagnose)
        schedule = Schedule([*shader.colours, shader.discard])
        printed = print_shader(shader, schedule, self._target)
        self._require_room(printed)
        slot, textures = self._formula.slot, [*self._kernel.buffers, *self._surfaces]
        self._passes.append(
            Pass(
                printed.source,
                tuple((name, textures.index(buffer)) for buffer, name in printed.samplers.items()),
                tuple(self._surfaces.index(output.surface) for output in outputs),
                tuple(map(slot, printed.floats)),
                tuple(map(slot, printed.ints)),
                shader.can_fail,
                _is_open_ended(schedule),
                *map(slot, cost.estimate(schedule)),
            )
        )

    def _require_room(self, printed: Printed) -> None:
        target = self._target
        for needed, allowed, what, advice in (
            (
                len(printed.samplers),
                target.texture_units,
                "texture units, one for each array that it reads",
                "Stack arrays of the same shape into one",
            ),
            (
                printed.uniform_vectors,
                target.uniform_vectors,
                "uniform vectors for its scalars and shapes",
                "Pass scalars in an array",
            ),
        ):
            if needed > allowed:
                raise LimitError(
                    f"{self._kernel.name} needs {needed} {what}, {needed - allowed} more than the "
                    f"{allowed} of this device and profile. {advice}, or split the kernel."
                )


def _is_open_ended(schedule: Schedule) -> bool:
    return any(region.trips is None for region in schedule.loops)
