"""Branches, blocks and counted loops, apart from the syntax that asks for them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from glkernel import _ir as ir

from . import arithmetic
from .carried import Carried
from .context import Context, Unreachable
from .draft import Draft, flatten
from .frames import Edge, JumpTarget
from .joins import guard_missing, join
from .values import RangeValue, Value, is_constant, is_number, known, type_of

Action = Callable[[], Value]

# A longer chain stays flat, because drivers miscompile deeply nested branches.
_MOST_NESTED_ARMS = 3


def choose(
    t: Context, arms: Sequence[tuple[Action, Action]], otherwise: Action, *, guard: bool = False
) -> Value:
    """Run the action of the first (test, action) whose test is true, and return what it returns.

    A test that is known already leaves the other side untranslated. With `guard`, a variable that only
    one of two paths assigns may be read afterwards.
    """
    frame, outer = t.frame, (t.draft, t.scope)
    label = ir.Label("chosen")
    fork: Edge | None = None
    edges: list[Edge] = []
    forks: list[tuple[Value, Draft, Draft]] = []
    first_assignment, slot = len(frame.assignments), t.draft
    try:
        for test, action in arms:
            condition = test()
            if is_constant(condition):
                if condition:
                    otherwise = action
                    break
                continue
            if fork is None:
                fork, first_assignment = t.edge(), len(frame.assignments)
                t.draft = slot = t.gap()
                (t.draft,) = t.nest(ir.Block(label, ()))
            then, rest = t.nest(ir.If(condition, ()))
            forks.append((condition, then, rest))
            variables = frame.variables.copy()
            with t.into(then, conditional=True), suppress(Unreachable):
                edges.append(t.edge(action()))
                t.emit(ir.Exit(label))
            frame.variables, t.scope = variables, object()
            if len(arms) <= _MOST_NESTED_ARMS:
                t.draft = rest
        value = otherwise()
        if fork is None:
            return value
        edges.append(t.edge(value))
    except Unreachable:
        pass
    finally:
        t.draft, t.scope = outer
    names = frame.assignments[first_assignment:]
    if len(arms) == 1 and len(edges) == 2:
        condition, then, rest = forks[0]
        if not names and all(is_number(edge.value) for edge in edges) and _can_speculate([then[:-1], rest]):
            slot[:] = then[:-1], rest
            return _select(t, condition, edges[0].value, edges[1].value)
        if guard:
            guard_missing(edges[1], edges[0], names)
            guard_missing(edges[0], edges[1], names)
    return join(t, edges, names, fork)


def _can_speculate(draft: Draft) -> bool:
    """Whether running `draft` in vain cannot fault. With float integers, making an int can."""
    for entry in flatten(draft):
        if not isinstance(entry, ir.Assign):
            return False
        if entry.target.type is ir.INT and entry.op not in ("copy", "select", "min", "max", "neg", "abs"):
            first, second = entry.args[0], known(entry.args[-1])
            is_position = isinstance(first, ir.Extent | ir.ThreadIndex)
            if not (entry.op == "sub" and is_position and is_constant(second) and 0 <= second < 2**16):
                return False
    return True


def _select(t: Context, condition: Value, chosen: Value, other: Value) -> Value:
    if other is False and type_of(chosen) is ir.BOOL:
        return arithmetic.both(t, condition, chosen)
    if chosen is True and type_of(other) is ir.BOOL:
        return arithmetic.either(t, condition, other)
    return arithmetic.select(t, condition, chosen, other)


def when(t: Context, condition: Value, action: Action, otherwise: Action = lambda: None) -> Value:
    return choose(t, [(lambda: condition, action)], otherwise, guard=True)


def labelled(t: Context, target: JumpTarget, action: Action) -> list[Edge]:
    """Run `action` in a block that jumps to `target` leave. Returns every path to the block's end."""
    (body,) = t.nest(ir.Block(target.label, ()))
    fallen = []
    with t.into(body), suppress(Unreachable):
        fallen.append(t.edge(action()))
    t.open_jumps.pop(target, None)
    return target.edges + fallen


def block(t: Context, target: JumpTarget, action: Action) -> None:
    """The same, carrying on from the block's end."""
    first_assignment = len(t.frame.assignments)
    join(t, labelled(t, target, action), t.frame.assignments[first_assignment:])


@contextmanager
def repeating(t: Context, head: ir.Loop | ir.For, carried: Carried) -> Iterator[None]:
    """Emit the body of a run-time loop."""
    (body,) = t.nest(head)
    t.loops.append(carried)
    try:
        with t.into(body, conditional=True), suppress(Unreachable):
            yield
            carried.repeat()
    finally:
        t.loops.pop()


def _bound(t: Context, bound: Value) -> ir.Value:
    """A loop counts in the device's own int."""
    if not t.promotion.has_widths or t.kind(bound).type is ir.INT:
        return t.operand(bound, ir.INT)
    problem, fix = (
        "a loop's range() must have bounds that fit in 32 bits",
        "count with 'while', or from 0 with an offset.",
    )
    if is_constant(bound):
        return t.operand(bound, ir.INT) if ir.INT.holds(bound) else t.fail(f"{problem}, unlike {bound}", fix)
    if t.checks:
        above = arithmetic.compare(t, ">=", bound, ir.INT.low)
        fits = arithmetic.both(t, above, arithmetic.compare(t, "<=", bound, ir.INT.high))
        t.check(fits, "overflow", f"{problem}, unlike {{0}}; {fix[:-1]}", bound)
    return t.index(bound)


def count(t: Context, bounds: RangeValue, names: Iterable[str], body: Callable[[Value], None]) -> Value:
    """A run-time loop over a range, whose `body` may assign the variables `names`.

    Returns whether the body runs at all, or None if that cannot be told beforehand.
    """
    start, stop, step = (known(bound) for bound in (bounds.start, bounds.stop, bounds.step))
    runs = arithmetic.compare(t, "<" if step > 0 else ">", start, stop) if is_constant(step) else None
    if runs is False:
        return False
    carried, counter = Carried(t, names), t.variable("", t.promotion.index)
    operands = [_bound(t, bound) for bound in (start, stop, step)]
    if arithmetic.is_position(t, start) and arithmetic.is_position(t, stop):
        arithmetic.note_position(t, counter)
    if all(map(is_constant, (start, stop, step))):
        t.counters.add(counter)
    counters: set[str] = set()
    with repeating(t, ir.For(counter, operands[0], operands[1], operands[2], (), t.span), carried):
        kind = t.promotion.counter(t.kind(bounds.step))
        body(counter if kind.type is ir.INT else t.compute(f"to_{kind.type.value}", kind, counter))
        if runs is not None and abs(step) == 1:
            # The counter's last value is known, so no copy of it need go round the loop.
            counters = {name for name in carried.names if t.frame.variables.get(name) is counter}
    for name in counters & carried.last.keys():
        carried.last[name] = arithmetic.binary(t, "-", stop, step)
        t.spare.add(carried.last[name])
    t.frame.variables = carried.leave(carried.variables, carried.repeated if runs is None else runs)
    return runs
