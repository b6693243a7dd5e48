"""Whether the iterations of a loop with stores may run all at once, as one more axis of the grid.

Without a barrier in the loop, only the order of one thread's own accesses matters.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

from .graph import Node
from .linear import Bounds, Linear, bounds
from .scope import Scope


@dataclass(frozen=True, eq=False)
class Access:
    """`kind` is "load", "store", an atomic's operation, or "fetch" if an atomic's old value is used."""

    kind: str
    scope: Scope
    indices: tuple[Node, ...]
    value: Node | None
    in_inner_loop: bool


def independent(
    accesses: Sequence[Access], shape: tuple[int, ...], iteration: Node, outer: frozenset[Node]
) -> bool:
    """For the accesses to one array. `outer` are the axes that are fixed while the loop runs."""
    if len(accesses) == 1 and not accesses[0].in_inner_loop:
        return True  # One statement's iterations are applied in order.
    for a, b in combinations_with_replacement(accesses, 2):
        if a.kind == b.kind and a.kind not in ("store", "fetch"):
            continue
        first, second = ((*x.indices, x.scope.flatten(x.indices, shape)) for x in (a, b))
        pairs = zip(first, second, strict=True)
        if not any(_apart(a.scope, i, b.scope, j, iteration, outer) for i, j in pairs):
            return False
    return True


def split(scope: Scope, index: Node, outer: frozenset[Node]) -> tuple[Linear, Linear]:
    """The terms of an index that are fixed while the loop runs, and the rest."""
    form = scope.exact(index)
    fixed = Linear(tuple(term for term in form.terms if term[0].axes <= outer))
    return fixed, form - fixed


def _apart(a: Scope, i: Node, b: Scope, j: Node, iteration: Node, outer: frozenset[Node]) -> bool:
    """Whether `i` in one iteration differs from `j` in every other."""

    def parts(scope: Scope, index: Node) -> tuple[Linear, int, Bounds]:
        fixed, moving = split(scope, index, outer)
        stride = dict(moving.terms).get(iteration, 0)
        return fixed, stride, bounds(moving - Linear.of(iteration) * stride, scope.facts)

    (fixed, stride, these), (other_fixed, other_stride, those) = parts(a, i), parts(b, j)
    if (fixed, stride) != (other_fixed, other_stride):
        return False
    low, high = these[0] - those[1], these[1] - those[0]
    if not stride:
        return not low <= 0 <= high
    least, most = max(-(-low // abs(stride)), -iteration.high), min(high // abs(stride), iteration.high)
    return least > most or least == most == 0
