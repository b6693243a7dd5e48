"""The conditions under which a node's value matters, found from the selects that read it."""

from __future__ import annotations

from collections.abc import Container, Sequence
from typing import NamedTuple

from .graph import Node
from .schedule import Item, Schedule

#: How far conditions are taken apart, and how many a guard holds.
_MOST_STEPS, _LONGEST_GUARD = 8, 48


class Test(NamedTuple):
    """That `condition` is `value`: in some lane, if it has several."""

    condition: Node
    value: bool


Guard = frozenset[Test]
ALWAYS: Guard = frozenset()


def find_guards(
    items: Sequence[Item], schedule: Schedule, roots: Container[Node], earlier: Container[Node] = ()
) -> dict[Item, Guard]:
    """For each of one scope's `items`, tests that pass wherever it is needed.

    They are on nodes of `items` that come before it, or on `earlier` ones. Loops, all that they read, and
    whatever is read from outside `items` count as always needed.
    """
    own = set(items)
    guards: dict[Item, Guard] = {}
    for item in reversed(items):
        guard = None
        if isinstance(item, Node) and (item.args or item.op == "result") and item not in roots:
            for user in schedule.users[item]:
                needed = guards.get(user, ALWAYS)
                if user in own and isinstance(user, Node) and len(needed) < _LONGEST_GUARD:
                    tests = _tests_for_operand(user, item)
                    needed = needed.union(t for t in tests if t.condition in own or t.condition in earlier)
                guard = needed if guard is None else guard & needed
        guards[item] = frozenset(t for t in guard or () if t.condition.serial < item.serial)
    return guards


def _tests_for_operand(user: Node, operand: Node) -> list[Test]:
    """What holds in a lane where `user` needs its `operand`."""
    if user.op not in ("select", "and") or operand is user.args[0]:
        return []
    return _implied(user.args[0], operand is user.args[1], _MOST_STEPS)


def _implied(condition: Node, value: bool, steps: int) -> list[Test]:
    if steps and condition.op == "not":
        return _implied(condition.args[0], not value, steps - 1)
    if steps and condition.op == ("and" if value else "or"):
        return [test for part in condition.args for test in _implied(part, value, steps - 1)]
    return [Test(condition, value)]
