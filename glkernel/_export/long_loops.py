"""The kernels with which _js/resume.js finishes loops that a driver cuts short."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from glkernel import _ir as ir
from glkernel._common.errors import CompileError, LimitError
from glkernel._compiler.compilation import compile_kernel
from glkernel._ir.target.program import Options, Program
from glkernel._launch.long_loops import Slice

from .plan import Json
from .tiers import Compiled, Tier, Usage, compile_general, formula_inputs

#: A kernel that stays within `_BRIEF` iterations with sizes and ints of `_HUGE` is taken never to pass them.
_BRIEF, _HUGE = 1 << 14, 1 << 20


def with_slices(
    tiers: Sequence[Tier], usages: Sequence[Usage]
) -> tuple[list[Tier], dict[int, Json], dict[int, ir.Kernel]]:
    """The tiers with a slice of each kernel that may loop for long; those slices' states; and their kernels.

    The states are by the position of the kernel that they finish, and the kernels by their own. Only the
    first tier has them, since the drivers that need them have all that it asks for.
    """
    first, *others = tiers
    target = replace(first.target, draw_buffers=1)
    states, kernels, added = {}, {}, list[Compiled]()
    for number, usage in enumerate(usages):
        if not _may_be_long(first.kernels[number].general, usage, first):
            continue
        sliced = Slice(usage.kernel, target.integer_range)
        try:
            general = compile_general(sliced.whole, target)
            diagnostic = compile_kernel(sliced.whole, target, Options(unroll=1), None, diagnose=True)
        except (LimitError, CompileError):  # A driver's limit is then an error, as it is in Python.
            continue
        position = len(first.kernels) + len(added)
        added.append(Compiled(None, None, general, diagnostic))
        kernels[position] = sliced.whole
        results = [
            [part for value, rows in zip(result.values, answer, strict=True) for part in _parts(value, rows)]
            for result, answer in zip(usage.kernel.results, sliced.answers, strict=True)
        ]
        states[number] = {"kernel": position, "columns": sliced.rows, "results": results}
    return [replace(first, kernels=(*first.kernels, *added), spare=len(added)), *others], states, kernels


def _may_be_long(program: Program, usage: Usage, tier: Tier) -> bool:
    if any(step.open_ended for step in program.passes):
        return True
    # A loop's length may be a difference, so each size and int is also made huge alone, and negative.
    given = formula_inputs(usage, tier.target)
    ints = [slot for slot, value in enumerate(given) if slot and type(value) is int]
    scalars = len(given) - len(usage.scalars)
    changes = [dict.fromkeys(ints, _HUGE), *({slot: _HUGE} for slot in ints)]
    changes += [{slot: -_HUGE} for slot in ints if slot >= scalars]
    calls = ([change.get(slot, value) for slot, value in enumerate(given)] for change in changes)
    return any(
        values[step.iterations] > _BRIEF
        for values in map(program.formula.evaluate, calls)
        for step in program.passes
    )


def _parts(value: ir.Value, rows: range) -> Iterator[tuple[str, int, int]]:
    """The type and columns of each real number in the value."""
    if value.type.kind != "c":
        yield value.type.value, rows.start, rows.stop
        return
    middle = rows.start + len(rows) // 2
    yield value.type.part.value, rows.start, middle
    yield value.type.part.value, middle, rows.stop
