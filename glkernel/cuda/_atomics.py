"""Atomic operations, as if the threads took turns in the order of their numbers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from glkernel import _ir as ir
from glkernel._compiler.passes.resumable.graph import Node, axes_of, ordered
from glkernel._compiler.passes.resumable.inversion import invert
from glkernel._compiler.passes.resumable.scope import Scope
from glkernel._ir.target.profile import FLOAT_INTEGER_LIMIT

from . import _combining, _scatter
from ._grid import extent, position
from ._memory import Memory, Update, Write


def atomic(
    memory: Memory,
    scope: Scope,
    op: str,
    indices: Sequence[Node],
    value: Node,
    axes: Sequence[Node],
    fetch: bool,
) -> Node:
    """Returns each thread's old value, if `fetch` asks for it."""
    anywhere = memory.passes.anywhere
    if op == "sub":
        op, value = "add", scope.op("neg", value)
    nothing = _combining.identity(scope.graph, op, value.type)
    if op != "add" and value.type is ir.FLOAT:  # As in numba, a NaN operand changes nothing.
        value = scope.op("select", scope.op("isnan", value), nothing, value)
    watched = op == "add" and memory.is_int64 and scope.graph.wraps
    solution = invert(scope, indices, memory.element)
    if solution.keys() >= set(axes) or not memory.size:
        old = memory.load(scope, indices)
        new = memory.combined(scope, op, old, value)
        if watched:
            passed = scope.op("or", scope.negate(scope.mask), _is_exact(scope, old, _real(scope, value), new))
            memory.passes.owed[_overflow_check(scope, passed)] = scope
        memory.store(scope, indices, new, axes)
        return old

    memory.commit()
    memory.passes.run_loops([scope.mask, *indices, value])
    first, share = memory.drawn_value(scope, indices), anywhere.op("select", scope.mask, value, nothing)

    def combine(share: Node, fetch: bool) -> tuple[Update | None, Node]:
        if axes_of(indices) <= solution.keys():
            return _by_rows(memory, op, indices, share, axes, solution, fetch)
        return _by_targets(memory, op, memory.targets(scope, indices), share, ordered(axes), fetch)

    total, before = combine(share, fetch)
    if total is not None:
        old = memory.drawn_value(total.scope, memory.element)
        new = memory.combined(total.scope, op, old, total.value)
        changed = total.scope if memory.marks is None else total.scope.where(total.scope.op("ne", new, old))
        checks = []
        if watched:
            fits = scope.graph.holds(share.low * extent(axes), share.high * extent(axes))
            rough = total if fits else combine(_real(anywhere, share), False)[0] or total
            exact = _is_exact(total.scope, old, _real(total.scope, rough.value), new)
            checks = [_overflow_check(scope, anywhere.op("or", anywhere.negate(total.scope.mask), exact))]
        memory.apply([Update(changed, new)] if changed else [], checks)
    return memory.combined(scope, op, first, before)


def _real(scope: Scope, value: Node) -> Node:
    return value if value.type is ir.FLOAT else scope.op("to_float", value)


def _is_exact(scope: Scope, old: Node, roughly_added: Node, new: Node) -> Node:
    """A sum that has wrapped is off by 2**32 or more, which is far beyond a float's rounding."""
    error = scope.op("sub", scope.op("add", _real(scope, old), roughly_added), _real(scope, new))
    return scope.op("lt", scope.op("abs", error), float(1 << 31))


def _overflow_check(scope: Scope, passed: Node) -> Node:
    message = (
        "this atomic sum does not fit in 32 bits, which is all that the device holds of a 64-bit int. "
        "Sum into several elements and add those on the host, or into floats if rounding is acceptable"
    )
    check = ir.Check(ir.Const(True, ir.BOOL), "overflow", message, (), scope.graph.span)
    return scope.graph.node("check", ir.BOOL, (passed,), check)


def _by_rows(
    memory: Memory,
    op: str,
    indices: Sequence[Node],
    share: Node,
    axes: Sequence[Node],
    solution: Mapping[Node, Node],
    fetch: bool,
) -> tuple[Update | None, Node]:
    """The element follows from some axes, so its threads are a row along the others."""
    anywhere = memory.passes.anywhere
    pinned = {axis: value for axis, value in solution.items() if value.op == "const"}
    rows, columns = ordered(solution.keys() - pinned.keys()), ordered(set(axes) - solution.keys())
    (share,) = anywhere.substitute([share], pinned)
    total, before = _combining.scan(memory.passes, op, share, rows, columns, prefixes=fetch)
    return memory.gather(Write(anywhere, tuple(indices), total, solution, False)), before


def _by_targets(
    memory: Memory, op: str, target: Node, share: Node, axes: Sequence[Node], fetch: bool
) -> tuple[Update | None, Node]:
    passes, anywhere = memory.passes, memory.passes.anywhere
    before = nothing = _combining.identity(passes.graph, op, share.type)
    element = [anywhere.flatten(memory.element, memory.shape)]
    if not fetch and _scatter.can_blend(passes.device, op) and _floats_hold(memory, op, target, share, axes):
        total = _blended(memory, op, target, share, axes)
        if share.type is ir.INT:
            reached = anywhere.op("isfinite", total)
            whole = anywhere.op("to_int", anywhere.op("select", reached, total, 0.0))
            total = anywhere.op("select", reached, whole, nothing)
        return Update(anywhere, total), before
    targets, shares = passes.tabulate([target, share], [axes])
    threads = _combining.Sorted(passes, targets, memory.size)
    running = threads.running(op, shares)
    if fetch:
        before = anywhere.load(threads.before(running, nothing.detail), [position(anywhere, axes)])
    return Update(anywhere, anywhere.load(threads.at_ends(running, nothing.detail), element)), before


def _blended(memory: Memory, op: str, target: Node, share: Node, axes: Sequence[Node]) -> Node:
    """Each element's shares combined, as a float."""
    passes, anywhere = memory.passes, memory.passes.anywhere
    targets, shares = passes.tabulate([target, _real(anywhere, share)], [axes])
    totals = _scatter.blend(passes, op, targets, shares, memory.size)
    return anywhere.load(totals, [anywhere.flatten(memory.element, memory.shape)])


def _floats_hold(memory: Memory, op: str, target: Node, share: Node, axes: Sequence[Node]) -> bool:
    """Whether blending, which works in float32, will do: for ints, whether it is exact."""
    if share.type is ir.FLOAT or max(-share.low, share.high) * extent(axes) <= FLOAT_INTEGER_LIMIT:
        return True
    anywhere = memory.passes.anywhere
    size = anywhere.op("abs", anywhere.op("to_float", share))
    largest = _blended(memory, "add" if op == "add" else "max", target, size, axes)
    return bool(memory.passes.read(anywhere.op("lt", largest, float(FLOAT_INTEGER_LIMIT))).all())
