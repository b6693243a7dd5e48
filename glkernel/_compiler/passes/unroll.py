"""Repeats loop bodies: whole, so that indices become constants, or by four along a texel."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from glkernel import _ir as ir
from glkernel._ir import walk
from glkernel._ir.ops import OPS, wide_size
from glkernel._ir.target import formula as f
from glkernel._ir.target.profile import Target

from . import cost, moduli

_MOST_TRIPS = 32
_MOST_STATEMENTS = 2500
_MOST_LIST_STATEMENTS = 10_000
#: For each item of a long list, whose loop would otherwise select among all the items in every iteration.
_MOST_FOR_AN_ITEM = 40
_MOST_IN_KERNEL = 20_000
_SMALL_BODY = 40
#: Instructions of maths functions in a loop unrolled whole. It is worth more where fetches get shared.
_MOST_IN_FUNCTIONS, _MOST_IN_FUNCTIONS_WITH_LOADS = 400, 1200
_LENIENT_LIMIT = 1 << 24


def _list_of(statement: ir.Statement) -> ir.LocalList | None:
    match statement:
        case ir.Load(source=ir.LocalList() as items) | ir.Store(destination=ir.LocalList() as items):
            return items
    return None


def _wide_size(statement: ir.Assign, native: frozenset[str] = frozenset()) -> int:
    return wide_size(statement.op, (statement.target.type, statement.args[-1].type), native)


def _operations(statement: ir.Statement, target: Target) -> int:
    """A bit operator is many where the target has none, unless an operand is a literal mask.

    Cheap steps on int64s are mostly those of indices, which the range analysis has yet to make ints.
    """
    if isinstance(statement, ir.Assign):
        op, types = statement.op, {statement.target.type, statement.args[-1].type}
        if ir.INT64 in types and types <= {ir.INT64, ir.INT, ir.BOOL}:
            if OPS[op].cost == 1 or op in ("copy", "in_bounds"):
                return 0 if op in ("copy", "to_int", "to_int64") else 1
        if size := _wide_size(statement, target.native):
            return size
    if target.has_bit_operators or not isinstance(statement, ir.Assign):
        return 1
    return 1 if any(isinstance(arg, ir.Const) for arg in statement.args) else OPS[statement.op].emulated_size


def _in_functions(body: ir.Body, varying: set[ir.Value]) -> int:
    """The instructions of the maths functions that unrolling will not fold, with inner loops unrolled."""
    has_moduli = any(isinstance(s, ir.Assign) and s.op == "hypot" for s in body)
    total, compared = 0, moduli.only_compared(body) if has_moduli else set()
    for s in body:
        inner = sum(_in_functions(child, varying) for child in walk.children(s))
        total += inner * (_likely_trips(s) if isinstance(s, ir.For) else 1)
        if isinstance(s, ir.Assign) and s.target.type is ir.FLOAT and varying.intersection(s.args):
            is_product = s.op == "pow" and isinstance(s.args[1], ir.Const) and s.args[1].value in (2, 3, 4)
            is_product = is_product or (s.op == "hypot" and s.target in compared)
            total += 0 if is_product else OPS.get(f"{s.op}_near", OPS[s.op]).size - 1
    return total


def _likely_trips(loop: ir.For) -> int:
    """Bounds that are not literals may yet become constants, as in a triangular loop."""
    bounds = [int(v.value) for v in walk.operands(loop) if isinstance(v, ir.Const)]
    return len(range(*bounds)) if len(bounds) == 3 else 8


def _size(body: ir.Body, varying: set[ir.Value], target: Target) -> int | None:
    """Operations once inner loops are unrolled too, or None if one of them will stay a loop.

    An index among `varying` costs a select for every element of its list.
    """
    total = 0
    for statement in body:
        sizes = [_size(child, varying, target) for child in walk.children(statement)]
        if isinstance(statement, ir.Loop) or None in sizes:
            return None
        operands, repeats = walk.operands(statement), 1
        if isinstance(statement, ir.For):
            if varying.intersection(operands):
                return None
            repeats = _likely_trips(statement)
        items = _list_of(statement)
        total += items.length if items and operands[0] in varying else _operations(statement, target)
        total += repeats * sum(filter(None, sizes))
    return total


def varying_in(body: ir.Body, is_constant: Callable[[ir.Value], bool]) -> set[ir.Value]:
    """What the body reads that unrolling will not make constant. `is_constant` judges outside values."""
    inside = list(walk.statements(body))
    assignments: Counter[ir.Value | None] = Counter(map(walk.target, inside))
    fixed: set[ir.Value | None] = set()
    varying: set[ir.Value] = set()
    for statement in inside:
        unknown = [
            v for v in walk.operands(statement) if v not in fixed and (assignments[v] or not is_constant(v))
        ]
        varying.update(unknown)
        if (
            not unknown
            and isinstance(statement, ir.Assign | ir.For)
            and assignments[walk.target(statement)] == 1
        ):
            fixed.add(walk.target(statement))
    return varying


def inlined_size(statement: ir.Statement) -> int:
    """What a fetch or a maths function adds to the size of a complete shader."""
    if isinstance(statement, ir.Load) and isinstance(statement.source, ir.Buffer):
        return cost.LOAD
    if isinstance(statement, ir.Assign) and statement.target.type is ir.FLOAT:
        return OPS[statement.op].size - 1
    return (
        _wide_size(statement)
        if isinstance(statement, ir.Assign) and statement.target.type is ir.FLOAT64
        else 0
    )


def has_room_for(loop: ir.For, trips: int, inlined: int, is_constant: Callable[[ir.Value], bool]) -> bool:
    """Whether the kernel stays well within the limit on size. `inlined` is the `inlined_size` so far."""
    varying = varying_in(loop.body, lambda value: value is loop.counter or is_constant(value))

    def size(body: ir.Body) -> int:
        total = 0
        for s in body:
            total += sum(map(size, walk.children(s))) * (_likely_trips(s) if isinstance(s, ir.For) else 1)
            total += (
                inlined_size(s) if isinstance(s, ir.Load) or varying.intersection(walk.operands(s)) else 0
            )
        return total

    added = (trips - 1) * size(loop.body)
    return added <= 0 or inlined + added <= cost.LARGEST_BODY // 2


def worth_unrolling_whole(
    loop: ir.For, trips: int, emitted: int, is_constant: Callable[[ir.Value], bool], target: Target
) -> bool:
    if trips <= 1:
        return True
    varying = varying_in(loop.body, lambda value: value is loop.counter or is_constant(value))
    inside = list(walk.statements(loop.body))
    if any(_list_of(s) for s in inside):
        size = _size(loop.body, varying, target)
        indexes = any(_list_of(s) and walk.operands(s)[0] not in varying for s in inside)
    else:
        size, indexes = _size(loop.body, set(), target), False
    for_items = _MOST_FOR_AN_ITEM * max((items.length for s in inside if (items := _list_of(s))), default=0)
    if size is None or emitted > max(_MOST_IN_KERNEL, for_items):
        return False
    if indexes and trips * size <= max(_MOST_LIST_STATEMENTS, for_items):
        return True
    loads = any(isinstance(s, ir.Load) for s in inside)
    if trips * _in_functions(loop.body, varying) > (
        _MOST_IN_FUNCTIONS_WITH_LOADS if loads else _MOST_IN_FUNCTIONS
    ):
        return False
    return trips <= _MOST_TRIPS and trips * size <= _MOST_STATEMENTS


def unroll(kernel: ir.Kernel, factor: int | None, target: Target) -> ir.Kernel:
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
                if _suits_unrolling(statement.body, bool(factor), target) and (
                    repeated := _repeat(kernel, statement, factor or 4)
                ):
                    budget -= len(inside) * (factor or 4)
                    rewritten += repeated
                    continue
            rewritten.append(walk.map_children(statement, rewrite))
        return tuple(rewritten)

    return replace(kernel, body=rewrite(kernel.body))


def _suits_unrolling(body: ir.Body, asked: bool, target: Target) -> bool:
    inside = list(walk.statements(body))
    if any(isinstance(s, ir.Loop | ir.For) or _list_of(s) for s in inside):
        return False
    operations = sum(not (isinstance(s, ir.Assign) and s.op == "copy") for s in inside)
    if asked:
        return operations <= 4 * _SMALL_BODY
    read = {value for s in inside for value in walk.operands(s)}
    functions, loads = _in_functions(body, read), any(isinstance(s, ir.Load) for s in inside)
    if sum(_operations(s, target) - 1 for s in inside) + functions > 4 * _SMALL_BODY or (
        functions and not loads
    ):
        return False
    # A search that leaves early would pay for the fetches of the steps that it no longer needs.
    own = {s.label for s in inside if isinstance(s, ir.Block)}
    leaves = any(isinstance(s, ir.Exit) and s.label not in own for s in inside)
    return operations <= _SMALL_BODY and not (leaves and loads)


def _repeat(kernel: ir.Kernel, loop: ir.For | ir.Loop, copies: int) -> list[ir.Statement]:
    if isinstance(loop, ir.Loop):
        if isinstance(loop.trips, f.Expr):
            return [replace(loop, body=loop.body * copies, trips=loop.trips // copies)]
        # It may overrun max_iterations by a few steps, which a small limit would show.
        lenient = kernel.max_iterations >= _LENIENT_LIMIT
        return [replace(loop, body=loop.body * copies, copies=copies)] if lenient else []
    counted = loop.trips is not None and isinstance(loop.step, ir.Const) and loop.step.value == 1
    few = isinstance(loop.trips, f.Expr) and loop.trips.is_constant and loop.trips.constant < copies
    return _split(loop, copies) if counted and not few else []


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
