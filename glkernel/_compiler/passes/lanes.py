"""Runs several threads in one fragment: four along a texel as vectors, and rows side by side.

A value that the threads share stays one scalar. One that counts up along the texel is also tracked
as a `Ramp`, so that a load can fetch whole texels. Anything else is a vector. A loop whose end the
threads agree on runs once for all of them; otherwise it runs until the last has left, and keeps each
one's results from the iteration in which it left.
"""

from __future__ import annotations

from collections.abc import Container, Hashable, Sequence
from dataclasses import dataclass, field

from glkernel import _ir as ir
from glkernel._ir.graph import Graph, LoopRegion, Node
from glkernel._ir.ops import COMPARISONS, OPS
from glkernel._ir.schedule import Schedule

from . import spacers
from .loads import Loader, Ramp

_LONGEST_STRIDE = 1 << 10
#: Loops nested deeper get no branch around them.
_DEEPEST_BRANCH = 3
_PLAIN_LIMITS = ("const", "uniform", "phi")


@dataclass
class Row:
    """The threads of one texel: their index, and which of them exist."""

    index: Sequence[Node]
    active: Node
    ramps: dict[Node, Ramp] = field(default_factory=dict)
    values: dict[Node, Node] = field(default_factory=dict)


def vectorise(
    g: Graph,
    loader: Loader,
    schedule: Schedule,
    rows: Sequence[Row],
    within: LoopRegion | None,
    unneeded: Container[Node],
) -> None:
    """Fill each row's `values` with its form of every scheduled node, building in `g`.

    Nodes that are `unneeded` become zeros.
    """
    _Vectoriser(g, loader, schedule, rows, unneeded).scope(None, within, [row.active for row in rows])


def can_share_loops(schedule: Schedule, rank: int) -> bool:
    """Whether every loop is counted, and the same for neighbouring threads in x and y."""
    near = schedule.depending_on(n for n in schedule.nodes if n.op == "thread" and n.data >= rank - 2)
    return all(region.trips is not None and region not in near for region in schedule.loops)


def _misleads_mesa(stop: Node, region: LoopRegion) -> bool:
    """Whether Mesa may misjudge the loop's length from its condition, and unroll it too few times.

    Mesa 25 does so where an int that starts anywhere runs to a literal. Mesa 22 takes the 9 of
    `min(n, 9)` for the furthest that a counter gets, even one that falls, and many forms become a `min`.
    """
    pending, seen = [stop], set()
    while pending:
        node = pending.pop()
        if node.scope is not region or node in seen:
            continue
        seen.add(node)
        if node.op in ("and", "or", "not"):
            pending += node.args
        elif any(arg.op == "const" and arg.type is ir.INT for arg in node.args) and not all(
            region.initial.get(arg, arg).op == "const" for arg in node.args
        ):
            return True
        elif node.op in COMPARISONS and any(arg.op not in _PLAIN_LIMITS for arg in node.args):
            return True
    return False


class _Vectoriser:
    def __init__(
        self, g: Graph, loader: Loader, schedule: Schedule, rows: Sequence[Row], unneeded: Container[Node]
    ) -> None:
        self._g = g
        self._loader = loader
        self._schedule = schedule
        self._rows = rows
        self._unneeded = unneeded
        self._spaced = spacers.find(schedule)
        threads = [node for node in schedule.nodes if node.op == "thread"]
        self._by_thread = schedule.depending_on(threads)
        self._by_lane = schedule.depending_on(n for n in threads if rows[0].index[n.data].width > 1)
        self._by_row = schedule.depending_on(
            n for n in threads if rows[0].index[n.data] is not rows[-1].index[n.data]
        )

    def scope(self, old: LoopRegion | None, new: LoopRegion | None, active: Sequence[Node]) -> None:
        for item in self._schedule.body[old]:
            if isinstance(item, LoopRegion):
                self._region(item, new, active)
                continue
            for row in self._rows:
                node = row.values[item] = self._node(item, row)
                if node.op != "const":
                    node.name = node.name or item.name

    def _node(self, node: Node, row: Row) -> Node:
        g, args = self._g, [row.values[arg] for arg in node.args]
        if node in self._unneeded:
            return g.const(0, node.type)
        if node.op == "thread":
            return row.index[int(node.data)]
        if node.op == "load":
            buffer, part = node.data
            loaded = self._loader.load(buffer, part, node.type, args, row.ramps)
            return loaded if loaded.type is node.type else g("as_int", loaded)
        if not args:
            return g.node(node.op, node.type, 1, (), node.data)
        built = g(node.op, *args)
        if node.type is ir.INT and built.width > 1 and (ramp := self._ramp(node.op, args, row)):
            if ramp.stride == 0:
                return ramp.base
            row.ramps[built] = ramp
        return built

    def _ramp(self, op: str, args: list[Node], row: Row) -> Ramp | None:
        g = self._g
        ramps = [Ramp(arg, 0) if arg.width == 1 else row.ramps.get(arg) for arg in args]
        a, b = ramps[0], ramps[-1]
        if a is None or b is None:
            return None
        if op in ("add", "sub"):
            return Ramp(g(op, a.base, b.base), a.stride + (b.stride if op == "add" else -b.stride))
        if op == "mul" and a.base.op == "const" and not a.stride:
            a, b = b, a
        if b.stride or b.base.op != "const":
            return None
        factor = b.base.data
        if op == "mul":
            return (
                Ramp(g(op, a.base, b.base), a.stride * factor)
                if abs(a.stride * factor) <= _LONGEST_STRIDE
                else None
            )
        # Four consecutive ints that start at a multiple of four stay together under these.
        family = OPS[op].form_of or op
        if family == "bitand" and factor > 0 and factor & (factor + 1) == 0:
            family, factor = "mod", factor + 1
        if family not in ("floordiv", "mod") or a.stride != 1 or not 0 < factor < 1 << 30 or factor % 4:
            return None
        aligned = self._loader.quarter(a.base)
        if aligned is None or aligned[1] % 4:
            return None
        quotient = g(op, a.base, b.base) if family == "floordiv" else g("floordiv", a.base, factor)
        return (
            Ramp(quotient, 0)
            if family == "floordiv"
            else Ramp(g("sub", a.base, g("mul", quotient, factor)), 1)
        )

    def _region(self, old: LoopRegion, parent: LoopRegion | None, active: Sequence[Node]) -> None:
        g, rows, phis = self._g, self._rows, self._schedule.phis[old]
        assert old.entry
        if old in self._spaced:
            spacer = spacers.build(g, parent)
            active = [g("and", outer, spacer) for outer in active]
        new = LoopRegion(parent, old.trips, old.copies)
        for node in phis:
            for row in rows:
                if row is rows[0] or node in self._by_row:
                    width = 4 if node in self._by_lane else 1
                    row.values[node] = g.phi(new, row.values[old.initial[node]], node.name, width)
                else:
                    row.values[node] = rows[0].values[node]
        inside = [g("and", outer, row.values[old.entry]) for outer, row in zip(active, rows, strict=True)]
        if old.entry in self._by_thread and new.depth <= _DEEPEST_BRANCH:
            new.entry = g("not", g.every(g("not", g("any", entering)) for entering in inside))
        diverges = old in self._by_lane
        if diverges:
            [entering] = inside
            inside = [g.phi(new, entering, "running", 4)]
        self.scope(old, new, inside)

        exits: dict[Hashable, Node] = {}
        anyone = g.false
        for number, (row, running) in enumerate(zip(rows, inside, strict=True)):
            for node in phis:
                new.following[row.values[node]] = row.values[old.following[node]]
            wanted = g("and", running, g("not", row.values[old.abort])) if old.abort else running
            going_on = g("and", wanted, g("not", row.values[old.stop]))
            if diverges:
                new.following[running] = going_on
            anyone = g("or", anyone, g("any", going_on if diverges else wanted))
            for result in self._schedule.results[old]:
                value = going_on if result.op == "unfinished" else row.values[old.exits[result.data[1]]]
                if result.op == "unfinished" and result not in self._by_lane:
                    # What depends on it is scalar, and must not see only the first lane, which may be idle.
                    value = g("any", value)
                elif diverges and result.op != "unfinished":
                    kept = g.phi(new, g.const(0, value.type), result.name, 4)
                    value = new.following[kept] = g("select", running, value, kept)
                exits[result, number] = value

        stop = g("not", anyone)
        if not diverges:
            stop = g("or", rows[0].values[old.stop], stop)
        if old.trips is None:
            stop = g("or", stop, g.spent(new))
        if _misleads_mesa(stop, new):
            stop = g("pin", stop)
        for (result, number), node in g.close(new, stop, exits).items():
            rows[number].values[result] = g.const(0, node.type) if result in self._unneeded else node
