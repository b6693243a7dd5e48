"""Keeps the few elements of an array that a loop uses in a local list, so that the loop has no stores."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from glkernel import _ir as ir
from glkernel._ir import walk

from .dependence import Access, split
from .graph import Node
from .linear import Linear, bounds
from .regions import AnyLoop, escapes
from .scope import Scope
from .writer import Writer


@dataclass(frozen=True)
class Window:
    """A box of elements, whose first is at `corner`. That may differ between threads, and lie outside."""

    corner: tuple[Node, ...]
    shape: tuple[int, ...]


def window_of(
    scope: Scope, accesses: Sequence[Access], shape: tuple[int, ...], outer: frozenset[Node]
) -> Window:
    """A box that holds all that one thread's accesses reach. `outer` are the axes fixed during the loop."""
    sides = []
    for axis, length in enumerate(shape):
        parts = [(*split(a.scope, a.indices[axis], outer), a.scope.facts) for a in accesses]
        reach = [bounds(moving, facts) for _, moving, facts in parts]
        low, high = min(low for low, _ in reach), max(high for _, high in reach)
        fixed = parts[0][0]
        if 0 <= high - low < length - 1 and all(part[0] == fixed for part in parts):
            sides.append((scope.total(fixed + low), high - low + 1))
        else:
            sides.append((scope.total(Linear(())), length))
    return Window(tuple(start for start, _ in sides), tuple(length for _, length in sides))


class Held:
    """The variables that stand for a window: its `corner`, its `values`, and which were `stored` to."""

    def __init__(self, buffer: ir.Buffer, shape: tuple[int, ...]) -> None:
        self.shape = shape
        self.corner = [ir.Var("corner", ir.INT) for _ in shape]
        self.values = ir.LocalList(buffer.name, buffer.type, math.prod(shape))
        self.stored = ir.LocalList("stored", ir.BOOL, math.prod(shape))

    def place(self, out: Writer, indices: Sequence[ir.Value]) -> ir.Value:
        flat: ir.Value = ir.Const(0, ir.INT)
        for index, start, length in zip(indices, self.corner, self.shape, strict=True):
            if length > 1:
                flat = out.op("add", out.op("mul", flat, length), out.op("sub", index, start))
        return flat


@dataclass(frozen=True)
class Windowed:
    """`body` is the loop on lists. It sets a flag in `exits` where the loop left for an outer label."""

    body: ir.Body
    held: Mapping[ir.Buffer, Held]
    exits: Mapping[ir.Label, ir.Var]


def hold_windows(loop: AnyLoop, held: Mapping[ir.Buffer, Held]) -> Windowed:
    end, true = ir.Label("done"), ir.Const(True, ir.BOOL)
    exits = {label: ir.Var("left", ir.BOOL) for label in escapes((loop,))}
    # Other variables are live at these labels than at the original's.
    labels = {s.label: replace(s.label) for s in walk.statements((loop,)) if isinstance(s, ir.Block)}

    def rewrite(body: ir.Body) -> ir.Body:
        out = Writer(loop.span)
        for s in body:
            out.span = getattr(s, "span", loop.span)
            match s:
                case ir.Load(source=ir.Buffer() as buffer) if buffer in held:
                    place = held[buffer].place(out, s.indices)
                    out.add(ir.Load(s.target, held[buffer].values, (place,), s.span))
                case ir.Store(destination=ir.Buffer() as buffer) if buffer in held:
                    place = held[buffer].place(out, s.indices)
                    out.add(ir.Store(held[buffer].values, (place,), s.value, s.span))
                    out.add(ir.Store(held[buffer].stored, (place,), true, s.span))
                case ir.Exit():
                    if s.label in exits:
                        out.assign(exits[s.label], "copy", true)
                    out.add(ir.Exit(labels.get(s.label, end)))
                case ir.Block():
                    out.add(ir.Block(labels[s.label], rewrite(s.body)))
                case _:
                    out.add(walk.map_children(s, rewrite))
        return out.body

    return Windowed((ir.Block(end, rewrite((loop,))),), held, exits)
