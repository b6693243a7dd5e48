"""A graph as indented text, in the order in which it would run."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from .graph import LoopRegion, Node
from .schedule import Schedule
from .types import FLOAT


def dump_graph(roots: Mapping[str, Node]) -> str:
    """One node a line, as `%n` and its variable's name if it has one; then each root after its label."""
    printer = _Printer(Schedule(roots.values()))
    lines = [*printer.scope(None), *(f"{label} = {printer.name(node)}" for label, node in roots.items())]
    return "".join(f"  {line}\n" for line in lines)


class _Printer:
    def __init__(self, schedule: Schedule) -> None:
        self._schedule = schedule
        self._numbers: dict[Node, int] = {}

    def name(self, node: Node) -> str:
        if node.op == "const":
            return str(np.float32(node.data) if node.type is FLOAT else node.data)
        return f"%{self._numbers.setdefault(node, len(self._numbers))}" + f".{node.name}" * bool(node.name)

    def scope(self, region: LoopRegion | None) -> Iterator[str]:
        for item in self._schedule.body[region]:
            if isinstance(item, LoopRegion):
                yield from self._loop(item)
            elif item.op != "const":
                yield self._define(item, *item.args)

    def _define(self, node: Node, *operands: Node) -> str:
        type = node.type.value + f"x{node.width}" * (node.width > 1)
        return f"{self.name(node)}: {type} = {node.op}{_detail(node)}({', '.join(map(self.name, operands))})"

    def _loop(self, region: LoopRegion) -> Iterator[str]:
        phis = self._schedule.phis[region]
        entry = f" if {self.name(region.entry)}" if region.entry else ""
        yield f"{'open-ended' if region.trips is None else 'counted'} loop{entry}:"
        yield from (f"  {self._define(phi, region.initial[phi])}" for phi in phis)
        yield from (f"  {line}" for line in self.scope(region))
        if region.abort:
            yield f"  abort if {self.name(region.abort)}"
        yield f"  stop if {self.name(region.stop)}"
        yield from (f"  next {self.name(phi)} = {self.name(region.following[phi])}" for phi in phis)
        for node in self._schedule.results[region]:
            yield (
                self._define(node, region.exits[node.data[1]]) if node.op == "result" else self._define(node)
            )


def _detail(node: Node) -> str:
    match node.op:
        case "thread" | "pixel":
            return f"[{node.data}]"
        case "load":
            buffer, (word, half) = node.data
            return f"{f'_word{word}' * bool(word)}{half}[{buffer.name}]"
        case "fetch":
            return f"[{node.data.name}]"
        case "swizzle":
            return f"[{''.join('xyzw'[lane] for lane in node.data)}]"
    return ""
