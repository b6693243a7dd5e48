"""Going through the items of something: loops, comprehensions and unpacking."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable, Sequence
from typing import Literal

from . import arithmetic, arrays, control, lengths, limits, lists, sequences
from .context import Context
from .diagnostics import count
from .frames import Frame
from .scopes import assigned_names
from .values import (
    Generator,
    Iterator,
    ListValue,
    RangeValue,
    Value,
    View,
    describe,
    is_constant,
    is_number,
    known,
)

Visit = Callable[[Value], None]
Unroll = Literal["", "may", "must"]

_LONGEST_UNROLLED = 64


def each(t: Context, iterable: Value, names: Sequence[str], visit: Visit, *, unroll: Unroll = "") -> Value:
    """Emit `visit(item)` for every item. It may assign the variables `names`.

    With `unroll`, a length that is known already always gives one copy of the code for each item. If it
    "must", the kernel is specialised on any shape that the length comes from.
    If it emits just one run-time loop, it returns what `control.count` does.
    """
    sequences.consume(t, iterable)
    if isinstance(iterable, Generator):
        _clause(t, iterable, 0, names, visit, unroll)
        return None
    if isinstance(iterable, RangeValue):
        bounds = [known(bound) for bound in (iterable.start, iterable.stop, iterable.step)]
        if not (unroll and all(map(is_constant, bounds))):
            if unroll == "must":
                lengths.specialise(t, *bounds)
            return control.count(t, iterable, names, visit)
    if unroll:
        iterable = (arrays.with_fixed_length if unroll == "may" else arrays.with_constant_length)(t, iterable)
    size = known(sequences.length(t, iterable, "loop over"))
    if unroll == "must":
        lengths.specialise(t, size)
    if is_constant(size) and (unroll or _is_better_unrolled(iterable)):
        position = 0
        while position < sequences.length(t, iterable):  # A list may grow on the way.
            t.spend()
            with t.instance(position):
                visit(sequences.item(t, iterable, position))
            position += 1
        return None
    return control.count(
        t, RangeValue(0, size, 1), names, lambda index: visit(sequences.item(t, iterable, index))
    )


def _is_better_unrolled(iterable: Value) -> bool:
    if isinstance(iterable, Iterator):
        return any(map(_is_better_unrolled, iterable.sources)) or not iterable.sources
    if isinstance(iterable, View) and isinstance(iterable.storage, ListValue) and len(iterable.axes) == 1:
        return is_constant(iterable.shape[0]) and iterable.shape[0] <= _LONGEST_UNROLLED
    if isinstance(iterable, ListValue) and not iterable.storage:
        iterable = tuple(iterable.items)
    if isinstance(iterable, tuple):
        return len(iterable) <= _LONGEST_UNROLLED or not all(map(_is_data, iterable))
    return isinstance(iterable, str | dict)


def _is_data(value: Value) -> bool:
    return is_number(value) or (isinstance(value, tuple) and all(map(_is_data, value)))


def generator(t: Context, node: ast.GeneratorExp | ast.ListComp) -> Generator:
    for inner in ast.walk(node):
        if isinstance(inner, ast.NamedExpr):
            t.fail("':=' cannot be used inside a comprehension", "write it as a for loop.", inner)
    outer = t.frame
    targets = frozenset(assigned_names([clause.target for clause in node.generators]))
    frame = Frame(outer.name, outer.source, outer.function, targets, outer, outer.caller, outer.hidden)
    return Generator(node, frame, t.evaluate(node.generators[0].iter), len(t.loops))


def _clause(
    t: Context, source: Generator, depth: int, names: Sequence[str], visit: Visit, unroll: Unroll
) -> None:
    """One `for` of a comprehension. Its loops and branches belong to the frame that consumes it."""
    clause = source.node.generators[depth]

    def inside(translate: Callable[[ast.expr], Value], node: ast.expr) -> Value:
        with t.at(node, source.frame):
            return translate(node)

    def proceed(tests: Sequence[ast.expr]) -> None:
        if tests:
            control.when(t, inside(t.condition, tests[0]), functools.partial(proceed, tests[1:]))
        elif depth + 1 < len(source.node.generators):
            _clause(t, source, depth + 1, names, visit, unroll)
        else:
            visit(inside(t.evaluate, source.node.elt))

    def step(item: Value) -> None:
        with t.at(clause.target, source.frame):
            t.assign(clause.target, item)
        with t.instance(-1):
            proceed(clause.ifs)

    each(t, inside(t.evaluate, clause.iter) if depth else source.first, names, step, unroll=unroll)


def items(t: Context, value: Value, action: str) -> list[Value]:
    """All the items of something whose length is known already."""
    if isinstance(value, tuple):
        return list(value)
    if isinstance(value, ListValue):
        return lists.contents(t, value)
    value = arrays.with_constant_length(t, value)
    if not isinstance(value, Generator):
        lists.require_length(t, sequences.static_length(t, value, action))
    found: list[Value] = []
    scope = t.scope

    def keep(item: Value) -> None:
        if t.scope is not scope:
            t.fail(
                "the length of a list or tuple must be known when the kernel is compiled",
                "go through constant bounds, as in range(3) or row[:3], with no 'if'.",
            )
        found.append(item)
        if len(found) > limits.LIST_LENGTH:
            t.exceed(
                f"this makes more than {limits.LIST_LENGTH:,} items, the limit for a list",
                "keep long data in an array argument, and split the work into several kernels.",
            )

    each(t, value, (), keep, unroll="must")
    return found


def unpack(t: Context, value: Value, wanted: int, star: int | None) -> list[Value]:
    """The values for `wanted` targets, of which the one at `star` takes what is left over."""
    if star is None and not isinstance(value, Generator):
        size = known(sequences.length(t, value, "unpack"))
        if not is_constant(size):
            sequences.consume(t, value)
            message = f"expected {count(wanted, 'value')} to unpack, but got {{0}}"
            t.check(arithmetic.compare(t, "==", size, wanted), "value", message, size)
            return [sequences.item(t, value, position) for position in range(wanted)]
    found = items(t, value, "unpack")
    if star is None and len(found) == wanted:
        return found
    if star is None or len(found) < wanted - 1:
        t.fail(
            f"cannot unpack {describe(value)} into {count(wanted, 'name')}",
            f"write {count(len(found), 'name')} on the left.",
        )
    end = len(found) - (wanted - 1 - star)
    return [*found[:star], lists.make(t, found[star:end]), *found[end:]]
