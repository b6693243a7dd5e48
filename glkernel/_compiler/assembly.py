"""Prints each draw's shader, and puts the shaders and the host's arithmetic together as a `Program`."""

from __future__ import annotations

from collections.abc import Sequence

from glkernel import _ir as ir
from glkernel._common.errors import LimitError
from glkernel._ir.graph import FragmentOutputs
from glkernel._ir.schedule import Schedule
from glkernel._ir.target.formula import FormulaBuilder
from glkernel._ir.target.profile import Target
from glkernel._ir.target.program import Pass, Program, Requirement, Surface

from .codegen.dialects import SYNTAX
from .codegen.printer import LOOP_BOUND, Printed, print_shader
from .passes import cost
from .passes.draws import DrawPlan, PlannedDraw, is_open_ended
from .passes.host import Host

#: A loop must use up its allowance before its GLSL counter reaches its bound.
_MOST_ITERATIONS = LOOP_BOUND - 16


def assemble(kernel: ir.Kernel, plan: DrawPlan, fragments: Sequence[FragmentOutputs], host: Host) -> Program:
    formula = FormulaBuilder(host.input_count)
    slot, textures = formula.slot, [*kernel.buffers, *plan.surfaces]

    def print_draw(draw: PlannedDraw, outputs: FragmentOutputs) -> Pass:
        schedule = Schedule([*outputs.colours, outputs.discard])
        printed = print_shader(outputs, schedule, host.target)
        _require_room(kernel, printed, host.target)
        work, iterations = cost.estimate(schedule, host.target)
        return Pass(
            printed.source,
            tuple((name, textures.index(buffer)) for buffer, name in printed.samplers.items()),
            tuple(map(plan.surfaces.index, draw.targets)),
            tuple(map(slot, printed.floats)),
            tuple(map(slot, printed.ints)),
            outputs.can_fail,
            is_open_ended(schedule),
            slot(work),
            slot(iterations),
            tuple(map(slot, draw.job.rect or ())),
            outputs.has_checks,
        )

    def describe(buffer: ir.Buffer) -> Surface:
        place = host.placements[buffer]
        shape = tuple(map(slot, place.shape))
        row, texels, width, height = map(slot, (place.row_texels, place.texels, place.width, place.height))
        parts = tuple(map(plan.surfaces.index, plan.digits.get(buffer, ())))
        return Surface(buffer.dtype, place.encoding, shape, row, texels, width, height, parts)

    return Program(
        name=kernel.name,
        vertex=SYNTAX[host.target.dialect].vertex,
        passes=tuple(map(print_draw, plan.draws, fragments)),
        surfaces=tuple(map(describe, plan.surfaces)),
        assumes=tuple(map(slot, host.assumed)),
        missed=tuple(map(slot, host.missed)),
        requirements=tuple(
            Requirement(slot(ok), slot(v), site) for ok, (v, site) in host.requirements.items()
        ),
        formula=formula.build(),  # last, once everything has its slot
        results=tuple(range(len(kernel.results))),
        returns_tuple=kernel.returns_tuple,
        sites=plan.sites,
        max_iterations=min(kernel.max_iterations, _MOST_ITERATIONS),
        threads_per_fragment=plan.threads_per_fragment,
        speculative=any(draw.thread.speculative for draw in plan.draws),
    )


def _require_room(kernel: ir.Kernel, printed: Printed, target: Target) -> None:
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
                f"{kernel.name} needs {needed} {what}, {needed - allowed} more than the "
                f"{allowed} of this device and profile. {advice}, or split the kernel."
            )
