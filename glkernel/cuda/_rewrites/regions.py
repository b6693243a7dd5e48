"""Outlines a loop that runs whole inside one shader, as a pure function; and strip-mines a loop."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from glkernel import _ir as ir
from glkernel._compiler.passes.builder import Builder, as_value
from glkernel._compiler.passes.liveness import Liveness, Name, is_effect
from glkernel._ir import walk

AnyLoop = ir.Loop | ir.For


@dataclass(frozen=True, eq=False)
class Register:
    """An array element promoted to a variable for the loop, and whether the loop stored to it."""

    value: ir.Var
    stored: ir.Var


@dataclass(frozen=True, eq=False)
class Region:
    """A loop without stores, atomics or barriers. Its shared arrays take `block` as their first index.

    `buffers` pairs each array that the loop loads from with the buffer that replaces it in `body`. `exits`
    has a flag for each label outside the loop, which is set if the thread jumps there.
    """

    body: ir.Body
    inputs: tuple[ir.Value | ir.LocalList, ...]
    outputs: tuple[Name, ...]
    buffers: tuple[tuple[ir.Buffer, ir.Buffer], ...]
    exits: Mapping[ir.Label, ir.Var]
    block: ir.Var
    can_fail: bool


@dataclass(frozen=True)
class Strip:
    """`loop` runs `length` iterations of the original, whose counter, if any, goes from `first` by `step`."""

    loop: ir.For
    length: ir.Var
    first: ir.Var
    step: ir.Var


def make_strip(loop: AnyLoop) -> Strip:
    number, length, first, step = (ir.Var(name, ir.INT) for name in ("number", "length", "first", "step"))
    out = Builder(loop.span)
    if isinstance(loop, ir.For):
        out.assign(loop.counter, "add", first, out.op("mul", number, step))
    out.add(*loop.body)
    return Strip(ir.For(number, as_value(0), length, as_value(1), out.body, loop.span), length, first, step)


def escapes(body: ir.Body) -> list[ir.Label]:
    """The labels outside `body` that it exits to."""
    inner = {s.label for s in walk.statements(body) if isinstance(s, ir.Block)}
    return list(
        {s.label: 0 for s in walk.statements(body) if isinstance(s, ir.Exit) and s.label not in inner}
    )


def make_region(loop: AnyLoop, liveness: Liveness, registers: Mapping[ir.Buffer, Register]) -> Region:
    """The loop less its effects. Each array in `registers` is read and written at one element only."""
    end, block = ir.Label("done"), ir.Var("block", ir.INT)
    exits = {label: ir.Var("left", ir.BOOL) for label in escapes((loop,))}
    buffers: dict[ir.Buffer, ir.Buffer] = {}
    true = (ir.Const(True, ir.BOOL),)

    def rewrite(body: ir.Body) -> ir.Body:
        return tuple(new for statement in body for new in rewritten(statement))

    def rewritten(s: ir.Statement) -> ir.Body:
        if isinstance(s, ir.Exit) and s.label in exits:
            return ir.Assign(exits[s.label], "copy", true, loop.span), ir.Exit(end)
        if isinstance(s, ir.Load) and isinstance(source := s.source, ir.Buffer):
            if source in registers:
                return (ir.Assign(s.target, "copy", (registers[source].value,), s.span),)
            indices = (block, *s.indices) if source.space == "shared" else s.indices
            stand_in = buffers.setdefault(source, ir.Buffer(source.name, source.dtype, len(indices)))
            return (ir.Load(s.target, stand_in, indices, s.span),)
        if isinstance(s, ir.Store) and isinstance(s.destination, ir.Buffer) and s.destination in registers:
            kept = registers[s.destination]
            return ir.Assign(kept.value, "copy", (s.value,), s.span), ir.Assign(
                kept.stored, "copy", true, s.span
            )
        return () if is_effect(s) else (walk.map_children(s, rewrite),)

    body = (ir.Block(end, rewrite((loop,))),)
    statements, written = list(walk.statements(body)), walk.written(body)
    flags = {*exits.values(), *(register.stored for register in registers.values())}
    kept = {register.value for register in registers.values()}
    before = {*liveness.head[loop], *walk.operands(loop), *kept, block}
    after = liveness.after[loop].union(*(liveness.label[label] for label in exits), flags, kept)
    used: list[ir.Value | ir.LocalList] = [value for s in statements for value in walk.operands(s)]
    used += [s.source for s in statements if isinstance(s, ir.Load) and isinstance(s.source, ir.LocalList)]
    return Region(
        body,
        tuple(
            x for x in dict.fromkeys(used + written) if x in before or isinstance(x, ir.Scalar | ir.Extent)
        ),
        tuple(name for name in written if name in after),
        tuple(buffers.items()),
        exits,
        block,
        any(isinstance(s, ir.Check | ir.Loop) for s in statements),
    )
