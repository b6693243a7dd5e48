"""Copies a loop with its loads and stores replaced. The rewrites that keep elements in variables share it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from glkernel import _ir as ir
from glkernel._compiler.passes.builder import Builder
from glkernel._ir import walk

from .regions import AnyLoop, escapes

AnyAccess = ir.Load | ir.Store | ir.Atomic


@dataclass(frozen=True)
class Rewritten:
    """`loop` sets a flag in `exits`, and goes to `end`, where the original jumped to an outer label."""

    loop: AnyLoop
    end: ir.Label
    exits: Mapping[ir.Label, ir.Var]

    @cached_property
    def body(self) -> ir.Body:
        return (ir.Block(self.end, (self.loop,)),)


def accessed(statement: ir.Statement) -> ir.Buffer | None:
    """The array that it loads from or stores to."""
    if not isinstance(statement, AnyAccess):
        return None
    array = statement.source if isinstance(statement, ir.Load) else statement.destination
    return array if isinstance(array, ir.Buffer) else None


def with_accesses(
    loop: AnyLoop, arrays: Collection[ir.Buffer], emit: Callable[[Builder, AnyAccess, ir.Buffer], None]
) -> Rewritten:
    """`emit` writes what stands for each access to one of the arrays."""
    end = ir.Label("done")
    exits = {label: ir.Var("left", ir.BOOL) for label in escapes((loop,))}
    # Other variables are live at these labels than at the original's.
    labels = {s.label: replace(s.label) for s in walk.statements((loop,)) if isinstance(s, ir.Block)}

    def rewrite(body: ir.Body) -> ir.Body:
        out = Builder(loop.span)
        for s in body:
            out.span = getattr(s, "span", loop.span)
            if isinstance(s, AnyAccess) and (array := accessed(s)) and array in arrays:
                emit(out, s, array)
            elif isinstance(s, ir.Exit):
                if s.label in exits:
                    out.assign(exits[s.label], "copy", True)
                out.add(ir.Exit(labels.get(s.label, end)))
            elif isinstance(s, ir.Block):
                out.add(ir.Block(labels[s.label], rewrite(s.body)))
            else:
                out.add(walk.map_children(s, rewrite))
        return out.body

    return Rewritten(replace(loop, body=rewrite(loop.body)), end, exits)
