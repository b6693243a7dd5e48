"""Takes prints out of loops, since only the host can collect them, and a loop that it drives is slow."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from glkernel import _ir as ir
from glkernel._compiler.passes.builder import Builder
from glkernel._ir import walk
from glkernel.cuda._statements import Print, PrintRound

#: How many prints of its own a thread can put off.
_DEFERRED = 8


def has_prints(body: ir.Body) -> bool:
    return any(isinstance(s, Print) for s in walk.statements(body))


def prints_in_loops(body: ir.Body) -> bool:
    return any(isinstance(s, ir.Loop | ir.For) and has_prints(s.body) for s in walk.statements(body))


def _replaced(body: ir.Body, by: Callable[[Print], ir.Body]) -> ir.Body:
    def rewritten(s: ir.Statement) -> ir.Body:
        return by(s) if isinstance(s, Print) else (walk.map_children(s, lambda inner: _replaced(inner, by)),)

    return tuple(new for s in body for new in rewritten(s))


def _require(ok: ir.Value, span: ir.Span) -> ir.Check:
    return ir.Check(ok, "other", "a thread prints more than was expected", (), span)


def without_prints(kernel: ir.Kernel) -> ir.Kernel:
    return replace(kernel, body=_replaced(kernel.body, lambda _: ()))


def with_prints_as_faults(kernel: ir.Kernel) -> ir.Kernel:
    return replace(
        kernel, body=_replaced(kernel.body, lambda s: (_require(ir.Const(False, ir.BOOL), s.span),))
    )


def with_prints_deferred(kernel: ir.Kernel) -> ir.Kernel:
    """Each thread keeps its first few prints in local lists until it ends. One more is a fault."""
    count, sites = ir.Var("prints", ir.INT), dict[Print, list[ir.LocalList]]()
    order, shared = ir.LocalList("sites", ir.INT, _DEFERRED), dict[object, ir.LocalList]()

    def keep(s: Print) -> ir.Body:
        out, types = Builder(s.span), [value.type for value in s.args]
        sites[s] = [
            shared.setdefault((kind, types[:n].count(kind)), ir.LocalList("printed", kind, _DEFERRED))
            for n, kind in enumerate(types)
        ]
        out.add(_require(out.op("lt", count, _DEFERRED), s.span))
        place, site = out.op("min", count, _DEFERRED - 1), ir.Const([*sites].index(s) + 1, ir.INT)
        for items, value in zip((order, *sites[s]), (site, *s.args), strict=True):
            out.add(ir.Store(items, (place,), value, s.span))
        out.assign(count, "add", place, 1)
        return out.body

    out = Builder(kernel.span)
    out.assign(count, "copy", 0)
    out.add(*_replaced(kernel.body, keep))
    for place in range(_DEFERRED):
        for site, (s, lists) in enumerate(sites.items(), 1):
            with out.when(out.op("eq", out.load(order, place), site)):
                out.add(replace(s, args=tuple(out.load(items, place) for items in lists)))
    return replace(kernel, body=out.body)


def with_rounds_counted(kernel: ir.Kernel, most: int) -> ir.Kernel:
    """The prints stay where they are, and the loops around them have `most` iterations in all."""

    def counted(s: ir.Statement) -> ir.Statement:
        s = walk.map_children(s, lambda body: tuple(map(counted, body)))
        if isinstance(s, ir.Loop | ir.For) and has_prints(s.body):
            return replace(s, body=(PrintRound(s.span, most=most), *s.body))
        return s

    return replace(kernel, body=tuple(map(counted, kernel.body)))
