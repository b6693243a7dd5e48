"""Scalar replacement of a *window*: a small box that holds all the elements of an array that a loop uses.

The loop then works on a local list and has no stores. The caller fills the list, and writes it back.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from glkernel import _ir as ir
from glkernel._compiler.passes.builder import Builder
from glkernel._ir import walk

from .regions import AnyLoop, escapes


class WindowVars:
    """A window's first index (`corner`), its `values`, and which of them were `stored` to."""

    def __init__(self, name: str, kind: ir.Type, shape: tuple[int, ...]) -> None:
        self.shape = shape
        self.corner = [ir.Var("corner", ir.INT) for _ in shape]
        self.values = ir.LocalList(name, kind, math.prod(shape))
        self.stored = ir.LocalList("stored", ir.BOOL, math.prod(shape))

    def offset(self, out: Builder, indices: Sequence[ir.Value]) -> ir.Value:
        flat: ir.Value = ir.Const(0, ir.INT)
        for index, start, length in zip(indices, self.corner, self.shape, strict=True):
            if length > 1:
                flat = out.op("add", out.op("mul", flat, length), out.op("sub", index, start))
        return flat


@dataclass(frozen=True)
class Windowed:
    """`body` is the loop on lists. It sets a flag in `exits` where the original jumped to an outer label."""

    body: ir.Body
    windows: Mapping[ir.Buffer, WindowVars]
    exits: Mapping[ir.Label, ir.Var]


def with_windows(loop: AnyLoop, windows: Mapping[ir.Buffer, WindowVars]) -> Windowed:
    end, true = ir.Label("done"), ir.Const(True, ir.BOOL)
    exits = {label: ir.Var("left", ir.BOOL) for label in escapes((loop,))}
    # Other variables are live at these labels than at the original's.
    labels = {s.label: replace(s.label) for s in walk.statements((loop,)) if isinstance(s, ir.Block)}

    def rewrite(body: ir.Body) -> ir.Body:
        out = Builder(loop.span)
        for s in body:
            out.span = getattr(s, "span", loop.span)
            match s:
                case ir.Load(source=ir.Buffer() as buffer) if buffer in windows:
                    offset = windows[buffer].offset(out, s.indices)
                    out.add(ir.Load(s.target, windows[buffer].values, (offset,), s.span))
                case ir.Store(destination=ir.Buffer() as buffer) if buffer in windows:
                    offset = windows[buffer].offset(out, s.indices)
                    out.add(ir.Store(windows[buffer].values, (offset,), s.value, s.span))
                    out.add(ir.Store(windows[buffer].stored, (offset,), true, s.span))
                case ir.Exit():
                    if s.label in exits:
                        out.assign(exits[s.label], "copy", true)
                    out.add(ir.Exit(labels.get(s.label, end)))
                case ir.Block():
                    out.add(ir.Block(labels[s.label], rewrite(s.body)))
                case _:
                    out.add(walk.map_children(s, rewrite))
        return out.body

    return Windowed((ir.Block(end, rewrite((loop,))),), windows, exits)
