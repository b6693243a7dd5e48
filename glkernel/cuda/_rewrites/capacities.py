"""Keeps only the start of a long local array, on the guess that the rest stays zero.

Programs size such arrays for the worst case, and a store at a variable index costs a select for each element.
"""

from __future__ import annotations

from dataclasses import replace

from glkernel import _ir as ir
from glkernel._compiler.passes.builder import Builder
from glkernel._ir import walk

from .prints import has_prints

FIRST_CAPACITY = 32
#: The message of the fault where the guess was wrong.
OUTGROWN = "a local array has outgrown its capacity"


def with_capacity(kernel: ir.Kernel, capacity: int) -> ir.Kernel:
    """Cuts each list that is over twice as long, and is stored to at a variable index.

    A kernel that prints stays as it is, since it cannot be run again unnoticed.
    """
    body = kernel.body
    cut = {
        s.destination: replace(s.destination, length=capacity)
        for s in walk.statements(body)
        if isinstance(s, ir.Store)
        and isinstance(s.destination, ir.LocalList)
        and s.destination.length > 2 * capacity
        and not isinstance(s.indices[0], ir.Const)
    }

    def rewrite(statements: ir.Body) -> ir.Body:
        rewritten: list[ir.Statement] = []
        for s in statements:
            if isinstance(s, ir.Load) and isinstance(s.source, ir.LocalList) and s.source in cut:
                rewritten += _load(s, cut[s.source])
            elif isinstance(s, ir.Store) and isinstance(s.destination, ir.LocalList) and s.destination in cut:
                rewritten += _store(s, cut[s.destination])
            else:
                rewritten.append(walk.map_children(s, rewrite))
        return tuple(rewritten)

    return replace(kernel, body=rewrite(body)) if cut and not has_prints(body) else kernel


def _load(s: ir.Load, kept: ir.LocalList) -> ir.Body:
    out, (index,), zero = Builder(s.span), s.indices, ir.Const(kept.type.python(0), kept.type)
    if isinstance(index, ir.Const) and index.value >= kept.length:
        out.assign(s.target, "copy", zero)
    else:
        out.add(replace(s, target=(element := ir.Var("", kept.type)), source=kept))
        out.assign(s.target, "select", out.op("lt", index, kept.length), element, zero)
    return out.body


def _store(s: ir.Store, kept: ir.LocalList) -> ir.Body:
    out, (index,) = Builder(s.span), s.indices
    fits = out.op("lt", index, kept.length)
    if not (isinstance(s.value, ir.Const) and repr(s.value.value) == repr(kept.type.python(0))):  # not -0.0
        out.add(ir.Check(fits, "other", OUTGROWN, (), s.span))
    if not (isinstance(index, ir.Const) and index.value >= kept.length):
        out.add(ir.If(fits, (replace(s, destination=kept),), ()))
    return out.body
