"""Repeats loop bodies: whole, so that indices become constants, or by four along a texel."""

from __future__ import annotations

from dataclasses import replace

from .. import ir
from ..ir import walk
from ..target import formula as f

_MOST_TRIPS = 32
_MOST_STATEMENTS = 2500
_MOST_LIST_STATEMENTS = 10_000
_MOST_IN_KERNEL = 20_000
_SMALL_BODY = 120


def _size(body: ir.Body) -> int | None:
    """Statements once inner loops are unrolled too, or None if one of them will stay a loop."""
    total = 0
    for statement in body:
        sizes = [_size(child) for child in walk.children(statement)]
        if isinstance(statement, ir.Loop) or None in sizes:
            return None
        repeats = 1
        if isinstance(statement, ir.For):
            bounds = [int(v.value) for v in walk.operands(statement) if isinstance(v, ir.Const)]
            # Bounds that are not literals may yet become constants, as in a triangular loop.
            repeats = len(range(*bounds)) if len(bounds) == 3 else 8
        total += 1 + repeats * sum(size or 0 for size in sizes)
    return total


def _uses_list(statement: ir.Statement) -> bool:
    return isinstance(statement, ir.Store) or (
        isinstance(statement, ir.Load) and isinstance(statement.source, ir.LocalList)
    )


def worth_unrolling_whole(body: ir.Body, trips: int, emitted: int) -> bool:
    if trips <= 1:
        return True
    size = _size(body)
    if size is None or emitted > _MOST_IN_KERNEL:
        return False
    if trips <= _MOST_TRIPS and trips * size <= _MOST_STATEMENTS:
        return True
    # A run-time index costs a select for every element of the list, and a constant one nothing.
    flat = not any(isinstance(s, ir.For) for s in walk.statements(body))
    return flat and trips * size <= _MOST_LIST_STATEMENTS and any(map(_uses_list, walk.statements(body)))


def unroll(kernel: ir.Kernel, factor: int | None) -> ir.Kernel:
    """Split innermost counted loops into one that takes `factor` steps at a time, and the rest.

    With no factor given, that is four for loops that walk along an array's last axis: the position
    within the texel is then a constant, and four loads are one fetch.
    """

    def rewrite(body: ir.Body) -> ir.Body:
        rewritten: list[ir.Statement] = []
        for statement in body:
            if isinstance(statement, ir.For) and _can_split(statement):
                copies = factor or (4 if _walks_last_axis(statement) else 1)
                rewritten += _split(statement, copies) if copies > 1 else [statement]
            else:
                rewritten.append(walk.map_children(statement, rewrite))
        return tuple(rewritten)

    return replace(kernel, body=rewrite(kernel.body))


def _can_split(loop: ir.For) -> bool:
    inside = list(walk.statements(loop.body))
    return (
        loop.trips is not None
        and isinstance(loop.step, ir.Const)
        and loop.step.value == 1
        and len(inside) <= _SMALL_BODY
        and not any(isinstance(s, ir.Loop | ir.For) or _uses_list(s) for s in inside)
    )


def _walks_last_axis(loop: ir.For) -> bool:
    if not isinstance(loop.start, ir.Const):
        return False
    moving: set[ir.Value] = {loop.counter}
    for statement in walk.statements(loop.body):
        if isinstance(statement, ir.Assign) and statement.op in ("copy", "add", "sub"):
            if moving.intersection(statement.args):
                moving.add(statement.target)
        elif isinstance(statement, ir.Load) and moving.intersection(statement.indices[-1:]):
            return True
    return False


def _split(loop: ir.For, copies: int) -> list[ir.Statement]:
    out: list[ir.Statement] = []

    def assign(op: str, *args: ir.Value | int, name: str = "") -> ir.Var:
        var = ir.Var(name, ir.INT)
        values = tuple(ir.Const(a, ir.INT) if isinstance(a, int) else a for a in args)
        out.append(ir.Assign(var, op, values, loop.span))
        return var

    start, stop = assign("copy", loop.start), assign("copy", loop.stop)
    groups = assign("floordiv", assign("sub", assign("max", stop, start), start), copies)
    rest = assign("add", assign("mul", groups, copies), start)
    before, out = out, []
    group = ir.Var(f"{loop.counter.name}_group", ir.INT)
    first = assign("add", assign("mul", group, copies), start)
    for offset in range(copies):
        out.append(ir.Assign(loop.counter, "add", (first, ir.Const(offset, ir.INT)), loop.span))
        out += loop.body
    assert isinstance(loop.trips, f.Expr)
    main = ir.For(group, ir.Const(0, ir.INT), groups, loop.step, tuple(out), loop.span, loop.trips // copies)
    return [*before, main, replace(loop, start=rest, stop=stop, trips=f.lift(copies - 1))]
