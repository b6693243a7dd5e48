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
_SMALL_BODY = 40
_LENIENT_LIMIT = 1 << 24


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
    """Make small innermost loops take `factor` steps at a time, or by default four.

    That shares out the cost of looping, which on llvmpipe equals some 50 operations. And along an
    array's last axis the position within the texel becomes a constant, so four loads are one fetch.
    """
    budget = _MOST_IN_KERNEL // 10

    def rewrite(body: ir.Body) -> ir.Body:
        nonlocal budget
        rewritten: list[ir.Statement] = []
        for statement in body:
            if isinstance(statement, ir.For | ir.Loop) and factor != 1 and budget > 0:
                inside = list(walk.statements(statement.body))
                if _suits_unrolling(inside, bool(factor)) and (
                    repeated := _repeat(kernel, statement, factor or 4)
                ):
                    budget -= len(inside) * (factor or 4)
                    rewritten += repeated
                    continue
            rewritten.append(walk.map_children(statement, rewrite))
        return tuple(rewritten)

    return replace(kernel, body=rewrite(kernel.body))


def _suits_unrolling(inside: list[ir.Statement], asked: bool) -> bool:
    if any(isinstance(s, ir.Loop | ir.For) or _uses_list(s) for s in inside):
        return False
    operations = sum(not (isinstance(s, ir.Assign) and s.op == "copy") for s in inside)
    if asked:
        return operations <= 4 * _SMALL_BODY
    # A search that leaves early would pay for the fetches of the steps that it no longer needs.
    own = {s.label for s in inside if isinstance(s, ir.Block)}
    leaves = any(isinstance(s, ir.Exit) and s.label not in own for s in inside)
    return operations <= _SMALL_BODY and not (leaves and any(isinstance(s, ir.Load) for s in inside))


def _repeat(kernel: ir.Kernel, loop: ir.For | ir.Loop, copies: int) -> list[ir.Statement]:
    if isinstance(loop, ir.Loop):
        if isinstance(loop.trips, f.Expr):
            return [replace(loop, body=loop.body * copies, trips=loop.trips // copies)]
        # It may overrun max_iterations by a few steps, which a small limit would show.
        lenient = kernel.max_iterations >= _LENIENT_LIMIT
        return [replace(loop, body=loop.body * copies, copies=copies)] if lenient else []
    counted = loop.trips is not None and isinstance(loop.step, ir.Const) and loop.step.value == 1
    return _split(loop, copies) if counted else []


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
