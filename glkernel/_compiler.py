"""Runs the passes and the printer in order, and keeps the few variants that a kernel needs."""

from __future__ import annotations

import threading
from collections.abc import Sequence

from . import ir
from ._errors import LimitError
from .codegen.dialects import SYNTAX
from .codegen.printer import Printed, print_shader
from .ir.graph import Node
from .ir.schedule import Schedule
from .passes import cost, fragment, ranges, tiles
from .passes.flatten import Thread, flatten
from .passes.host import Host
from .passes.unroll import unroll
from .target import formula as f
from .target.layout import encoding
from .target.profile import Target
from .target.program import Options, Pass, Program, Requirement, Site, Surface

_DEFAULTS = Options()
#: Beyond this many nodes, four copies of a thread cost the driver more than they save.
_LARGEST_VECTOR_BODY = 1500
_MOST_VARIANTS = 6
#: A loop must use up its allowance before its GLSL counter reaches the end of int32.
_MOST_ITERATIONS = (1 << 31) - 64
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


class Variants:
    """A kernel's programs for one target, each specialised on what the host could prove."""

    def __init__(self, kernel: ir.Kernel, target: Target, options: Options = _DEFAULTS) -> None:
        self._job = kernel, target, options
        self._lock = threading.Lock()
        self._examples: list[tuple[Program, tuple[f.Number, ...]]] = []
        self._compiled: dict[tuple[int | None, bool], Program] = {}

    def select(self, inputs: Sequence[f.Number]) -> tuple[Program, list[f.Number]]:
        return self._select(inputs)[1:]

    def diagnostic(self, inputs: Sequence[f.Number]) -> tuple[Program, list[f.Number]]:
        program = self._variant(self._select(inputs)[0], True)
        return program, program.formula.evaluate(inputs)

    def general(self, diagnose: bool = False) -> Program:
        return self._variant(None, diagnose)

    def _variant(self, number: int | None, diagnose: bool) -> Program:
        if (number, diagnose) not in self._compiled:
            example = None if number is None else self._examples[number][1]
            self._compiled[number, diagnose] = compile_kernel(*self._job, example, diagnose)
        return self._compiled[number, diagnose]

    def _select(self, inputs: Sequence[f.Number]) -> tuple[int | None, Program, list[f.Number]]:
        with self._lock:
            usable = []
            for number, (program, _) in enumerate(self._examples):
                values = program.formula.evaluate(inputs)
                if program.accepts(values):
                    if not any(values[slot] for slot in program.missed):
                        return number, program, values
                    usable.append((number, program, values))
            if len(self._examples) < _MOST_VARIANTS:
                program = compile_kernel(*self._job, inputs)
                self._examples.append((program, tuple(inputs)))
                return len(self._examples) - 1, program, program.formula.evaluate(inputs)
            if usable:
                return max(usable, key=lambda found: len(found[1].assumes))
            program = self.general()
            return None, program, program.formula.evaluate(inputs)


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
        self._textures = list(kernel.buffers)
        self._passes: list[Pass] = []
        self._sites: tuple[Site, ...] = ()

    def run(self) -> Program:
        kernel, host, options, slot = self._kernel, self._host, self._options, self._formula.slot
        thread = self._thread(kernel)
        span = thread.first_loop or kernel.span
        self._sites = (
            *thread.sites,
            Site("loop", _CUT_SHORT, span.file, span.line, span.text, driver_limit=True),
        )
        schedule = Schedule([thread.failed, *(value for values in thread.results for value in values)])
        vectors = options.lanes == 4 if options.lanes else len(schedule.users) <= _LARGEST_VECTOR_BODY
        rows = tiles.choose_rows(kernel, schedule, host, options.rows) if vectors else 1

        outputs = [
            self._surface(r.dtype, host.shape + (f.lift(len(r.values)),) * r.trailing) for r in kernel.results
        ]
        results = list(zip(kernel.results, thread.results, strict=True))
        if rows > 1:
            shape = (*host.shape[:-2], f.ceil_div(host.shape[-2], rows), host.shape[-1])
            parts = [self._surface("float32", shape) for _ in range(rows)]
            self._draw(thread, results, parts, vectors, rows)
            merge = self._thread(tiles.interleave(kernel, parts))
            self._draw(merge, [(kernel.results[0], merge.results[0])], outputs, vectors)
        else:
            for group in self._groups():
                self._draw(thread, [results[i] for i in group], [outputs[i] for i in group], vectors)

        surfaces = tuple(self._describe(buffer) for buffer in self._textures[len(kernel.buffers) :])
        first = host.placements[outputs[0]]
        return Program(
            name=kernel.name,
            vertex=SYNTAX[self._target.dialect].vertex,
            assumes=tuple(map(slot, host.assumed)),
            missed=tuple(map(slot, host.missed)),
            requirements=tuple(
                Requirement(slot(ok), slot(v), site) for ok, (v, site) in host.requirements.items()
            ),
            formula=self._formula.build(),
            surfaces=surfaces,
            results=tuple(range(len(outputs))),
            returns_tuple=kernel.returns_tuple,
            passes=tuple(self._passes),
            sites=self._sites,
            max_iterations=min(kernel.max_iterations, _MOST_ITERATIONS),
            threads_per_fragment=1
            if kernel.results[0].trailing or not kernel.rank
            else first.encoding.lanes * rows,
        )

    def _thread(self, kernel: ir.Kernel) -> Thread:
        return flatten(unroll(ranges.analyse(kernel, self._host), self._options.unroll), self._host)

    def _surface(self, dtype: ir.DType, shape: tuple[f.Expr, ...]) -> ir.Buffer:
        buffer = ir.Buffer("result", dtype, len(shape))
        self._host.add_surface(buffer, shape)
        self._textures.append(buffer)
        return buffer

    def _describe(self, buffer: ir.Buffer) -> Surface:
        place, slot = self._host.placements[buffer], self._formula.slot
        sizes = map(slot, (place.row_texels, place.texels, place.width, place.height))
        return Surface(buffer.dtype, place.encoding, tuple(map(slot, place.shape)), *sizes)

    def _groups(self) -> list[list[int]]:
        """The results that each draw computes: draw buffers must agree in size and format."""
        alike: dict[object, list[int]] = {}
        for number, result in enumerate(self._kernel.results):
            stored = encoding(result.dtype, self._target.float_textures)
            alike.setdefault((stored, result.trailing, len(result.values)), []).append(number)
        most = max(self._target.draw_buffers, 1)
        return [group[i : i + most] for group in alike.values() for i in range(0, len(group), most)]

    def _draw(
        self,
        thread: Thread,
        results: Sequence[tuple[ir.Result, tuple[Node, ...]]],
        targets: Sequence[ir.Buffer],
        vectors: bool,
        rows: int = 1,
    ) -> None:
        # The first draw runs every check. A later one repeats them only to learn if its loops ended.
        checked = not self._passes or _is_open_ended(Schedule(v for _, values in results for v in values))
        place = self._host.placements[targets[0]]
        job = fragment.Job(tuple(results), place, vectors, rows, checked, cut_short=len(self._sites))
        shader = fragment.build(thread, job, self._host, self._diagnose)
        schedule = Schedule([*shader.colours, shader.discard])
        printed = print_shader(shader, schedule, self._target)
        self._require_room(printed)
        slot, number = self._formula.slot, self._textures.index
        self._passes.append(
            Pass(
                printed.source,
                tuple((name, number(buffer)) for buffer, name in printed.samplers.items()),
                tuple(number(buffer) - len(self._kernel.buffers) for buffer in targets),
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
    return any(cycle.trips is None for cycle in schedule.cycles)
