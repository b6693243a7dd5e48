"""Which nodes of a graph some outputs need, loop by loop, in an order that can be run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from operator import attrgetter

from .graph import LoopRegion, Node

Item = Node | LoopRegion


def inputs(item: Item) -> list[Item]:
    """What an item's value depends on. A loop's "value" is the iteration in which it ends."""
    if isinstance(item, LoopRegion):
        return [node for node in (item.stop, item.entry, item.abort) if node is not None]
    if item.op == "phi":
        return [item.data.initial[item], item.data.following[item]]
    if item.op == "result":
        region, key = item.data
        return [region, region.exits[key]]
    return [item.data] if item.op == "unfinished" else list(item.args)


class Schedule:
    def __init__(self, roots: Iterable[Node]) -> None:
        users: dict[Item, list[Item]] = {root: [] for root in roots}
        self.users, pending = users, list(users)
        while pending:
            item = pending.pop()
            for needed in inputs(item):
                if needed in users:
                    users[needed].append(item)
                else:
                    users[needed] = [item]
                    pending.append(needed)

        #: Each scope's operations and loops. Phis and results are listed apart.
        self.body: dict[LoopRegion | None, list[Item]] = defaultdict(list)
        self.phis: dict[LoopRegion, list[Node]] = defaultdict(list)
        self.results: dict[LoopRegion, list[Node]] = defaultdict(list)
        self.loops: list[LoopRegion] = []
        for item in sorted(users, key=attrgetter("serial")):
            if isinstance(item, LoopRegion):
                self.loops.append(item)
                self.body[item.parent].append(item)
            elif item.op == "phi":
                self.phis[item.data].append(item)
            elif item.op in ("result", "unfinished"):
                self.results[item.data[0] if item.op == "result" else item.data].append(item)
            else:
                self.body[item.scope].append(item)

    @property
    def nodes(self) -> list[Node]:
        return [item for items in self.body.values() for item in items if isinstance(item, Node)]

    def depending_on(self, seeds: Iterable[Node]) -> set[Item]:
        """The items whose value changes with that of any seed."""
        found: set[Item] = {seed for seed in seeds if seed in self.users}
        pending = list(found)
        while pending:
            item = pending.pop()
            for user in self.users[item]:
                if isinstance(user, LoopRegion) and item is not user.stop:
                    # Threads that stay out of a loop, or abort it, do not change it for the others.
                    affected: list[Item] = [n for n in self.results[user] if n.op == "unfinished"]
                else:
                    affected = [user]
                fresh = [other for other in affected if other not in found]
                found.update(fresh)
                pending += fresh
        return found
