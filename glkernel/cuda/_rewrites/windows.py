"""Keeps the few elements of an array that a loop uses in a local list, so that the loop has no stores."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from glkernel import _ir as ir
from glkernel._compiler.passes.builder import Builder
from glkernel._ir import walk

from .regions import AnyLoop, escapes


class WindowVars:
    """The variables that stand for a window: its `corner`, its `values`, and which were `stored` to."""

    def __init__(self, buffer: ir.Buffer, shape: tuple[int, ...]) -> None:
        self.shape = shape
        self.corner = [ir.Var("corner", ir.INT) for _ in shape]
        self.values = ir.LocalList(buffer.name, buffer.type, math.prod(shape))
        self.stored = ir.LocalList("stored", ir.BOOL, math.prod(shape))

    def place(self, out: Builder, indices: Sequence[ir.Value]) -> ir.Value:
        flat: ir.Value = ir.Const(0, ir.INT)
        for index, start, length in zip(indices, self.corner, self.shape, strict=True):
            if length > 1:
                flat = out.op("add", out.op("mul", flat, length), out.op("sub", index, start))
        return flat


@dataclass(frozen=True)
class Windowed:
    """`body` is the loop on lists. It sets a flag in `exits` where the loop left for an outer label."""

    body: ir.Body
    held: Mapping[ir.Buffer, WindowVars]
    exits: Mapping[ir.Label, ir.Var]


def hold_windows(loop: AnyLoop, held: Mapping[ir.Buffer, WindowVars]) -> Windowed:
    end, true = ir.Label("done"), ir.Const(True, ir.BOOL)
    exits = {label: ir.Var("left", ir.BOOL) for label in escapes((loop,))}
    # Other variables are live at these labels than at the original's.
    labels = {s.label: replace(s.label) for s in walk.statements((loop,)) if isinstance(s, ir.Block)}

    def rewrite(body: ir.Body) -> ir.Body:
        out = Builder(loop.span)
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
