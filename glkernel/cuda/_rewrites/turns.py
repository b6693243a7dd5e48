"""One iteration of a `while` loop, as a function of a thread's packed state.

The host can replay it. Or one thread can run it for many others in turn, which no lock holds up.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce

from glkernel import _ir as ir
from glkernel._compiler.passes.builder import Builder, as_value, renamed
from glkernel._compiler.passes.liveness import Name
from glkernel._ir import walk

from .accesses import AnyAccess, Rewritten, accessed, with_accesses
from .packing import Packing
from .regions import AnyLoop

#: The iterations in one turn. A loop that retries a `cas` first has to learn the latest value.
ATTEMPTS = 2
_FOR_INTS = frozenset({"min", "max", "bitand", "bitor", "bitxor", "cas", "exch"})


@dataclass(frozen=True)
class Iteration:
    """`body` changes the variables in `state`, among which are the flags of `exits`."""

    body: ir.Body
    state: Packing
    exits: Mapping[ir.Label, ir.Var]


def as_iteration(code: Rewritten, needed: set[Name], largest_int: int) -> Iteration:
    body = (ir.Block(code.end, code.loop.body),)
    carried = [name for name in walk.written(body) if name in needed]
    return Iteration(body, Packing(carried, code.loop.span, largest_int), code.exits)


def can_run_alone(loop: AnyLoop) -> bool:
    """Whether `alone` can rewrite all of its atomics and barriers."""
    for s in walk.statements(loop.body):
        if isinstance(s, ir.Barrier) and not (type(s) is ir.Barrier and s.is_fence):
            return False
        if isinstance(s, ir.Atomic):
            kind = s.target.type
            is_known = s.op in ("add", "sub") or (s.op in _FOR_INTS and kind.kind in "iu")
            if type(s) is not ir.Atomic or not is_known or s.value.type is not kind:
                return False
    return True


def alone(
    loop: AnyLoop, stand_ins: Mapping[ir.Buffer, ir.Buffer] | None = None, block: ir.Var | None = None
) -> Rewritten:
    """The loop for a thread that no other runs beside: atomics are loads and stores, and fences go.

    A shared array's stand-in has `block` as its first index.
    """

    def emit(out: Builder, s: AnyAccess, array: ir.Buffer) -> None:
        indices = s.indices
        if stand_ins and block and array in stand_ins:
            array, indices = stand_ins[array], (block, *indices)
        if isinstance(s, ir.Store):
            out.add(ir.Store(array, indices, s.value, s.span))
            return
        out.add(ir.Load(old := ir.Var("", s.target.type), array, indices, s.span))
        if isinstance(s, ir.Atomic) and s.expected is not None:
            with out.when(out.op("eq", old, s.expected)):
                out.add(ir.Store(array, indices, s.value, s.span))
        elif isinstance(s, ir.Atomic):
            out.add(
                ir.Store(array, indices, s.value if s.op == "exch" else out.op(s.op, old, s.value), s.span)
            )
        out.assign(s.target, "copy", old)

    def without_fences(body: ir.Body) -> ir.Body:
        return tuple(walk.map_children(s, without_fences) for s in body if not isinstance(s, ir.Barrier))

    arrays = {array for s in walk.statements(loop.body) if (array := accessed(s))}
    return with_accesses(replace(loop, body=without_fences(loop.body)), arrays, emit)


@dataclass(frozen=True)
class Turns:
    """`loop` runs a turn for each of the `count` threads whose numbers are in `queue`.

    It reads a thread's row of `before`, which has the floats of `inputs`, and stores those of the iteration's
    state in its row of `after`. That must start as ones, so a thread that only sets a flag stores nothing.
    `own` has the input for each scalar that differs between threads.
    """

    loop: ir.For
    iteration: Iteration
    inputs: Packing
    own: Mapping[ir.Value, ir.Var]
    block: ir.Var
    stand_ins: Mapping[ir.Buffer, ir.Buffer]
    count: ir.Var
    queue: ir.Buffer
    before: ir.Buffer
    after: ir.Buffer


def in_turns(
    loop: ir.Loop,
    live: frozenset[Name],
    needed_after: Callable[[Rewritten], set[Name]],
    builtins: Sequence[ir.Scalar],
    largest_int: int,
) -> Turns:
    """`live` are the variables at the loop's head."""
    statements, block, count = [*walk.statements(loop.body)], ir.Var("block", ir.INT), ir.Var("count", ir.INT)
    shared = [array for s in statements if (array := accessed(s)) and array.space == "shared"]
    stand_ins = {array: ir.Buffer(array.name, array.dtype, array.rank + 1) for array in shared}
    code = alone(loop, stand_ins, block)
    iteration = as_iteration(code, needed_after(code) | live, largest_int)
    used: list[ir.Value | ir.LocalList] = [value for s in statements for value in walk.operands(s)]
    used += [s.source for s in statements if isinstance(s, ir.Load) and isinstance(s.source, ir.LocalList)]
    own: dict[ir.Value, ir.Var] = {x: ir.Var(x.name, x.type) for x in builtins if x in used}
    names = [x for x in used if isinstance(x, ir.Var | ir.LocalList) and x in live]
    inputs = Packing([block, *own.values(), *names, *iteration.state.names], loop.span, largest_int)

    queue = ir.Buffer("queue", "int32", 1)
    before, after = (ir.Buffer(name, "float32", 2) for name in ("before", "after"))
    out, turn = Builder(loop.span), ir.Var("turn", ir.INT)
    thread = out.load(queue, turn)
    for column, value in enumerate(inputs.floats):
        out.assign(value, "copy", out.load(before, thread, column))
    out.add(*inputs.restore)
    with out.repeat(ATTEMPTS):
        left = reduce(partial(out.op, "or"), iteration.exits.values(), as_value(False))
        with out.when(out.op("not", left)):
            out.add(*renamed(iteration.body, lambda x: own.get(x, x)))
    out.add(*iteration.state.save)
    for column, value in enumerate(iteration.state.floats):
        with out.when(out.op("ne", value, ir.Const(1.0, ir.FLOAT))):
            out.add(ir.Store(after, (thread, as_value(column)), value, loop.span))
    whole = ir.For(turn, as_value(0), count, as_value(1), out.body, loop.span)
    return Turns(whole, iteration, inputs, own, block, stand_ins, count, queue, before, after)
