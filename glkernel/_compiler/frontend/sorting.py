"""`sorted`, by odd-even transposition. Swapping only neighbours that are out of order keeps it stable.

No index depends on the data, so the items stay in variables. A short list gets every sweep written out, and a
long one a loop of two sweeps, whose code is linear in the list's length.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from glkernel import _ir as ir

from . import arithmetic, iteration, library, lists
from .context import Context
from .values import Foreign, Value, is_constant, is_number, like

_LONGEST_UNROLLED = 25


def sort(t: Context, iterable: Value, *, key: Value = None, reverse: Value = False) -> Value:
    items = iteration.items(t, iterable, "sort")
    keys = []
    for position, item in enumerate(items):
        with t.instance(position):
            keys.append(item if key is None else t.invoke(key, [item], {}))
    pairs = list(zip(keys, items, strict=True))
    if len(pairs) > _LONGEST_UNROLLED:
        if all(map(is_constant, [reverse, *_leaves(tuple(keys))])) and _are_alike(keys):
            return lists.make(
                t, [item for _, item in sorted(pairs, key=lambda p: p[0], reverse=bool(reverse))]
            )
        if _are_alike(pairs):
            rows = _sort_in_loop(t, [(item,) for item in items] if key is None else pairs, reverse)
            return lists.make(t, [row[-1] for row in rows])
    for sweep in range(len(pairs)):
        for left in range(sweep % 2, len(pairs) - 1, 2):
            with t.instance(sweep * len(pairs) + left):
                arguments = [pairs[left], pairs[left + 1], reverse, key is None]
                pairs[left : left + 2] = t.invoke(Foreign(library.in_order), arguments, {})
    return lists.make(t, [item for _, item in pairs])


def _leaves(value: Value) -> list[Value]:
    return [leaf for part in value for leaf in _leaves(part)] if isinstance(value, tuple) else [value]


def _refilled(model: Value, leaves: Iterator[Value]) -> Value:
    return (
        like(model, [_refilled(part, leaves) for part in model]) if isinstance(model, tuple) else next(leaves)
    )


def _are_alike(values: Sequence[Value]) -> bool:
    """Whether all are numbers, or tuples of numbers that are nested in one way."""
    first = values[0]
    if not isinstance(first, tuple):
        return all(map(is_number, values))
    same = all(type(value) is type(first) and len(value) == len(first) for value in values)
    return same and all(map(_are_alike, zip(*values, strict=True)))


def _sort_in_loop(t: Context, rows: Sequence[tuple[Value, ...]], reverse: Value) -> list[Value]:
    """`rows` are alike, and each starts with its key."""
    reverse = arithmetic.truth(t, reverse)
    initial = [_leaves(row) for row in rows]
    kinds = [t.common(*column) for column in zip(*initial, strict=True)]

    def assign(targets: list[list[ir.Var]], values: Sequence[Sequence[Value]]) -> list[list[ir.Var]]:
        for variables, numbers in zip(targets, values, strict=True):
            for variable, number in zip(variables, numbers, strict=True):
                t.copy(variable, number)
        return targets

    def copied(values: Sequence[Sequence[Value]]) -> list[list[ir.Var]]:
        return assign([[t.variable("", kind) for kind in kinds] for _ in rows], values)

    def precedes(a: Sequence[Value], b: Sequence[Value]) -> Value:
        keys = [_refilled(rows[0], iter(row))[0] for row in (a, b)]
        if is_number(keys[0]) and is_constant(reverse):
            return arithmetic.compare(t, ">" if reverse else "<", *keys)
        return t.invoke(Foreign(library.precedes), [*keys, reverse], {})

    carried = copied(initial)
    start, stop, step = (t.operand(bound) for bound in (0, -(-len(rows) // 2), 1))
    (body,) = t.nest(ir.For(ir.Var("", ir.INT), start, stop, step, (), t.span))
    with t.into(body):
        now: list[Sequence[Value]] = list(carried)
        for left in [*range(0, len(rows) - 1, 2), *range(1, len(rows) - 1, 2)]:
            t.spend(len(kinds))
            a, b = now[left : left + 2]
            with t.instance(len(rows) + left):
                swap = precedes(b, a)
            now[left] = [arithmetic.select(t, swap, y, x) for x, y in zip(a, b, strict=True)]
            now[left + 1] = [arithmetic.select(t, swap, x, y) for x, y in zip(a, b, strict=True)]
        assign(carried, now)
    return [_refilled(rows[0], iter(row)) for row in copied(carried)]
