"""The compiler's passes in order, from the frontend's statements to a `Program`.

To add one, write a function from the form before it to a form of `forms`, and give it a row in `PASSES`.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from glkernel import _ir as ir
from glkernel._ir.graph import FragmentOutputs
from glkernel._ir.target.formula import Number
from glkernel._ir.target.profile import Target
from glkernel._ir.target.program import Options, Program
from glkernel._ir.verify import InvalidIR

from . import forms
from .assembly import assemble
from .passes import fragment, ranges, subnormals, unscaled, wide
from .passes.draws import DrawPlan, plan_draws
from .passes.facts import Interval
from .passes.flatten import Thread, flatten
from .passes.host import Host
from .passes.lookups import hoist_lookups
from .passes.scalars import replace_lists
from .passes.slicing import slice_bits
from .passes.unroll import unroll

T = TypeVar("T")

#: Whether to verify what each pass makes. The tests and the fuzzer turn this on.
verify_each = False


@dataclass
class Compilation:
    """What the passes share. `kernel` stays as the frontend wrote it."""

    kernel: ir.Kernel
    host: Host
    options: Options
    diagnose: bool
    result_ranges: Sequence[Interval] = field(init=False)


@dataclass(frozen=True)
class Stage(Generic[T]):
    """A pass, which takes what the one before it made, and the form of what it makes."""

    name: str
    run: Callable[[Any, Compilation], T]
    form: forms.Form[T]


def _lookups(kernel: ir.Kernel, c: Compilation) -> ir.Kernel:
    """Put the long sequences that loops step through into lists."""
    return hoist_lookups(kernel)


def _scalars(kernel: ir.Kernel, c: Compilation) -> ir.Kernel:
    """Give each item a variable of its own, in the lists that are indexed only by constants."""
    return replace_lists(kernel)


def _wide(kernel: ir.Kernel, c: Compilation) -> ir.Kernel:
    """Leave only the types that shaders have, and only narrow ones in loads, uniforms and results."""
    return wide.lower(kernel, c.host)


def _ranges(kernel: ir.Kernel, c: Compilation) -> ir.Kernel:
    """Drop the checks that the bounds of ints settle, and give each int operation an exact form."""
    kernel, c.result_ranges = ranges.analyse(kernel, c.host)
    return kernel


def _unroll(kernel: ir.Kernel, c: Compilation) -> ir.Kernel:
    """Repeat small loop bodies, so that consecutive loads share a texel."""
    return unroll(kernel, c.options.unroll, c.host.target)


def _unscaled(kernel: ir.Kernel, c: Compilation) -> ir.Kernel:
    """Leave the exponent out of the emulated float64 arithmetic of loops, in a speculative program."""
    return unscaled.lower(kernel, c.host.target)


def _subnormals(kernel: ir.Kernel, c: Compilation) -> ir.Kernel:
    """Keep the comparisons of native doubles exact where the driver flushes subnormals."""
    return subnormals.lower(kernel, c.host.target)


def _flatten(kernel: ir.Kernel, c: Compilation) -> Thread:
    """Turn statements into a graph, and branches into selects."""
    return flatten(kernel, c.host)


def _bits(thread: Thread, c: Compilation) -> Thread:
    """Turn bit operators into logic on single bits, where the target has none."""
    return slice_bits(thread, c.host.target)


def _draws(thread: Thread, c: Compilation) -> DrawPlan:
    """Share the results out among draws, and choose each draw's geometry."""
    return plan_draws(c.kernel, thread, c.result_ranges, c.host, c.options, c.diagnose)


def _lanes(plan: DrawPlan, c: Compilation) -> tuple[DrawPlan, list[FragmentOutputs]]:
    """Rebuild each draw's graph for all of a fragment's threads. Loads become fetches."""
    return plan, [fragment.build(draw.thread, draw.job, c.host, c.diagnose) for draw in plan.draws]


def _glsl(planned: tuple[DrawPlan, list[FragmentOutputs]], c: Compilation) -> Program:
    """Print the shaders."""
    return assemble(c.kernel, *planned, c.host)


PASSES: tuple[Stage[Any], ...] = (
    Stage("frontend", lambda kernel, _: kernel, forms.STATEMENTS),  # the input, to verify and show
    Stage("lookups", _lookups, forms.STATEMENTS),
    Stage("scalars", _scalars, forms.STATEMENTS),
    Stage("wide", _wide, forms.LOWERED),
    Stage("ranges", _ranges, forms.LOWERED),
    Stage("unroll", _unroll, forms.LOWERED),
    Stage("unscaled", _unscaled, forms.LOWERED),
    Stage("subnormals", _subnormals, forms.LOWERED),
    Stage("flatten", _flatten, forms.THREAD),
    Stage("bits", _bits, forms.THREAD),
    Stage("draws", _draws, forms.DRAWS),
    Stage("lanes", _lanes, forms.FRAGMENTS),
    Stage("glsl", _glsl, forms.PROGRAM),
)


def compile_kernel(
    kernel: ir.Kernel,
    target: Target,
    options: Options,
    inputs: Sequence[Number] | None,
    diagnose: bool = False,
) -> Program:
    """The fastest program for calls like `inputs`, or with None, one that is right for every call."""
    # Only the last form is kept, so that a large kernel's earlier ones are freed on the way.
    program: Program = deque(_run(kernel, target, options, inputs, diagnose), maxlen=1)[0][1]
    return program


def dump_stages(
    kernel: ir.Kernel, target: Target, options: Options, inputs: Sequence[Number] | None
) -> dict[str, str]:
    """The text after each pass of the same compilation, by the pass's name."""
    return {stage.name: stage.form.dump(made) for stage, made in _run(kernel, target, options, inputs, False)}


def _run(
    kernel: ir.Kernel, target: Target, options: Options, inputs: Sequence[Number] | None, diagnose: bool
) -> Iterator[tuple[Stage[Any], Any]]:
    compilation = Compilation(kernel, Host(kernel, target, inputs, options.stretch), options, diagnose)
    made: Any = kernel
    verified: tuple[Any, Any] = None, None
    for stage in PASSES:
        made = stage.run(made, compilation)
        # Many passes hand back the very statements that they were given, which are immutable.
        if verify_each and not (made is verified[0] and stage.form is verified[1]):
            verified = made if isinstance(made, ir.Kernel) else None, stage.form
            try:
                stage.form.verify(made)
            except InvalidIR as error:
                raise InvalidIR(f"{kernel.name}, after the pass '{stage.name}': {error}") from None
        yield stage, made
