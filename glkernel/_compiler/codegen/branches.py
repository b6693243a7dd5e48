"""Finds the costly work that only one side of a select needs, so that it can stand behind a real branch.

The graph has no branches, and stays right without them. A run of nodes whose guards share a test is skipped
unless it passes, and then leaves zeros that no select keeps. Loops always run: they test their own entry.
"""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass

from glkernel._ir import FLOAT, FLOAT64
from glkernel._ir.graph import Node
from glkernel._ir.guards import ALWAYS, Guard, Test, find_guards
from glkernel._ir.ops import OPS, wide_size
from glkernel._ir.schedule import Item, Schedule

#: Less work than this, in instructions, is cheaper to do than to branch around.
LEAST_COST = 70
#: Emulated float64 work counts for less, or each sum would get a branch, and browsers compile those slowly.
_EMULATED_SHARE = 8
#: Mesa miscompiles branches nested about 80 deep, and browsers reject long conditions.
_DEEPEST, _MOST_TESTS = 3, 4


@dataclass(frozen=True)
class Branch:
    """`body` is run if all the `tests` pass. `members` are its nodes, nested ones too."""

    tests: tuple[Test, ...]
    body: list[Item | Branch]
    members: list[Node]


def arrange(
    items: Sequence[Item],
    schedule: Schedule,
    roots: Container[Node],
    earlier: Container[Node],
    native: Container[str],
) -> list[Item | Branch]:
    """`items` in an order that can be run, with branches. Those test nodes of `items` and of `earlier`."""
    return _nest(items, find_guards(items, schedule, roots, earlier), ALWAYS, native)


def tests_in(body: list[Item | Branch]) -> Iterator[Test]:
    for item in body:
        if isinstance(item, Branch):
            yield from item.tests
            yield from tests_in(item.body)


def _nest(
    items: Sequence[Item], guards: dict[Item, Guard], passed: Guard, native: Container[str]
) -> list[Item | Branch]:
    totals: dict[Test, int] = {}
    last: dict[Test, Item] = {}
    for item in items:
        for test in guards[item] - passed:
            totals[test], last[test] = totals.get(test, 0) + _cost(item, native), item
    arranged: list[Item | Branch] = []
    pending = list(reversed(items))
    while pending:
        open_tests = [test for test in guards[pending[-1]] - passed if totals[test] >= LEAST_COST]
        if not open_tests:
            arranged.append(pending.pop())
            continue
        test = min(open_tests, key=lambda test: (test.condition.serial, test.value))
        before, members = _take_run(pending, guards, test, last[test])
        arranged += _nest(before, guards, passed, native)
        inner = _nest(members, guards, passed | {test}, native)
        arranged += _behind(test, inner, members, native)
    return arranged


def _take_run(
    pending: list[Item], guards: dict[Item, Guard], test: Test, last: Item
) -> tuple[list[Item], list[Node]]:
    """Pop the nodes that share `test` until something else needs one. Others among them can go first."""
    before: list[Item] = []
    members: dict[Node, None] = {}
    passed_over: list[Item] = []
    while pending and isinstance(node := pending[-1], Node) and last not in members:
        if test in guards[node]:
            members[node] = None
            before += passed_over
            passed_over.clear()
        elif any(read in members for read in (*node.args, *(t.condition for t in guards[node]))):
            break
        else:
            passed_over.append(node)
        pending.pop()
    pending += reversed(passed_over)
    return before, list(members)


def _behind(
    test: Test, body: list[Item | Branch], members: list[Node], native: Container[str]
) -> list[Item | Branch]:
    """A branch around `body`. If it has little work of its own, each branch in it gets the test instead."""
    own = sum(_cost(item, native) for item in body if not isinstance(item, Branch))
    if own >= LEAST_COST and _depth(body) < _DEEPEST:
        return [Branch((test,), body, members)]
    return [
        Branch((test, *item.tests)[-_MOST_TESTS:], item.body, item.members)
        if isinstance(item, Branch)
        else item
        for item in body
    ]


def _depth(body: list[Item | Branch]) -> int:
    return max((1 + _depth(item.body) for item in body if isinstance(item, Branch)), default=0)


def _cost(item: Item, native: Container[str]) -> int:
    """Cheap operations count once: a branch on four lanes costs more too, and is taken if any needs it."""
    assert isinstance(item, Node)
    op = OPS[item.op]
    if item.args and FLOAT64 in (types := (item.type, item.args[-1].type)):
        return (
            wide_size(item.op, types, native) * item.width // (1 if "float64" in native else _EMULATED_SHARE)
        )
    instructions = max(op.size if item.type is FLOAT else op.emulated_size, min(op.cost, 8))
    return instructions * (1 if op.name == "fetch" or instructions == 1 else item.width)
