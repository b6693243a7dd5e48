"""Scalar replacement of a *window*: a small box that holds all the elements of an array that a loop uses.

The loop then works on a local list and has no stores. The caller fills the list, and writes it back.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from glkernel import _ir as ir
from glkernel._compiler.passes.builder import Builder

from .accesses import AnyAccess, Rewritten, with_accesses
from .regions import AnyLoop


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
    code: Rewritten
    windows: Mapping[ir.Buffer, WindowVars]


def with_windows(loop: AnyLoop, windows: Mapping[ir.Buffer, WindowVars]) -> Windowed:
    def emit(out: Builder, s: AnyAccess, array: ir.Buffer) -> None:
        window = windows[array]
        offset = window.offset(out, s.indices)
        if isinstance(s, ir.Load):
            out.add(ir.Load(s.target, window.values, (offset,), s.span))
        else:
            out.add(ir.Store(window.values, (offset,), s.value, s.span))
            out.add(ir.Store(window.stored, (offset,), ir.Const(True, ir.BOOL), s.span))

    return Windowed(with_accesses(loop, windows, emit), windows)
