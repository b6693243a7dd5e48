"""The low IR: a fragment's work as a graph of pure operations, with loops as its only control flow.

Equal nodes are one object, and a node belongs to the innermost loop that it depends on. So shared
work is done once, invariants leave their loops, and what no output needs is never printed.
`ops` lists what a node can be.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from .ops import OPS, fold
from .types import BOOL, INT, Type


@dataclass(eq=False, slots=True)
class Node:
    """`serial` orders a node after its arguments. Arguments of width 1 broadcast."""

    op: str
    type: Type
    width: int
    args: tuple[Node, ...]
    data: Any
    scope: LoopRegion | None
    serial: int
    name: str = ""

    @property
    def depth(self) -> int:
        return self.scope.depth if self.scope else 0

    def equals(self, value: float) -> bool:
        return self.op == "const" and self.data == value


@dataclass(eq=False)
class LoopRegion:
    """A loop. Its phis start as `initial`, then become `following` until `stop` holds.

    The result for a key is the value of `exits[key]` in that last iteration. `trips` is the host's
    bound on the iterations, or None if the loop is open-ended. Each of its iterations uses up
    `copies` of the allowance.

    Until lanes are assigned, a thread for which `entry` is false gets arbitrary results, and one
    for which `abort` holds may leave early. Afterwards `stop` has width 1 and covers both. `abort` is then
    None, and so is `entry` unless it is worth a branch around the loop.
    """

    parent: LoopRegion | None
    trips: Any
    copies: int = 1
    initial: dict[Node, Node] = field(default_factory=dict)
    following: dict[Node, Node] = field(default_factory=dict)
    exits: dict[Hashable, Node] = field(default_factory=dict)
    stop: Node = field(init=False)
    entry: Node | None = None
    abort: Node | None = None
    serial: int = 0

    def __post_init__(self) -> None:
        self.depth: int = self.parent.depth + 1 if self.parent else 1


@dataclass(frozen=True)
class FragmentOutputs:
    """A colour for each target, unless `discard` holds. The flags are those of `Pass`."""

    colours: tuple[Node, ...]
    discard: Node
    can_fail: bool
    has_checks: bool = False


def _opposed(a: Node, b: Node) -> bool:
    return (a.op == "not" and a.args[0] is b) or (b.op == "not" and b.args[0] is a)


class Graph:
    """Makes nodes, simplifying as it goes. No rule here changes a float result."""

    def __init__(self) -> None:
        self._nodes: dict[Hashable, Node] = {}
        self._serials = count()
        self.true, self.false = self.const(True, BOOL), self.const(False, BOOL)

    def node(self, op: str, type: Type, width: int, args: tuple[Node, ...] = (), data: Any = None) -> Node:
        key = (op, type, args, repr(data) if op == "const" else data)
        found = self._nodes.get(key)
        if found is None:
            scope = None
            for arg in args:
                if arg.scope and (scope is None or arg.scope.depth > scope.depth):
                    scope = arg.scope
            found = self._nodes[key] = Node(op, type, width, args, data, scope, next(self._serials))
        return found

    def const(self, value: float, type: Type = INT) -> Node:
        return self.node("const", type, 1, data=type.python(value))

    def uniform(self, expr: object, type: Type, name: str) -> Node:
        node = self.node("uniform", type, 1, data=expr)
        node.name = node.name or name
        return node

    def phi(self, region: LoopRegion, initial: Node, name: str = "", width: int = 1) -> Node:
        width = max(width, initial.width)
        node = Node("phi", initial.type, width, (), region, region, next(self._serials), name)
        region.initial[node] = initial
        return node

    def spent(self, region: LoopRegion) -> Node:
        return Node("spent", BOOL, 1, (), region, region, next(self._serials))

    def close(self, region: LoopRegion, stop: Node, exits: dict[Any, Node]) -> dict[Any, Node]:
        """Finish the region, and return its result for each key of `exits`."""
        region.stop, region.exits, region.serial = stop, exits, next(self._serials)
        return {
            key: Node(
                "result", v.type, v.width, (), (region, key), region.parent, next(self._serials), v.name
            )
            if v.scope is region
            else v
            for key, v in exits.items()
        }

    def unfinished(self, region: LoopRegion) -> Node:
        return Node("unfinished", BOOL, 1, (), region, region.parent, next(self._serials))

    def __call__(self, op: str, *operands: Node | float) -> Node:
        """Apply `op`. A Python number takes the type of the last node among the operands."""
        width, is_constant = 1, True
        for arg in operands:
            if isinstance(arg, Node):
                type = arg.type
                width = arg.width if arg.width > width else width
                is_constant = is_constant and arg.op == "const"
        args = tuple([arg if isinstance(arg, Node) else self.const(arg, type) for arg in operands])
        entry = OPS[op]
        type = entry.result or type
        if is_constant:
            if entry.numpy:
                return self.const(fold(op, ((arg.data, arg.type) for arg in args)), type)
            if op in ("as_int", "as_float") and math.isfinite(args[0].data):
                return self.const(args[0].data, type)
        return self._simplify(op, type, args) or self.node(op, type, entry.width or width, args)

    def _simplify(self, op: str, type: Type, args: tuple[Node, ...]) -> Node | None:
        first, last = args[0], args[-1]
        if op == "copy":
            return first
        if op == "select":
            return self._select(*args)
        if op in ("and", "or"):
            decides = op == "or"
            if first is last or last.equals(not decides):
                return first
            if first.equals(not decides):
                return last
            if decides and last.op == "and" and _opposed(first, last.args[0]):
                return self("or", first, last.args[1])
            if decides and first.op == last.op == "not":
                return self("not", self("and", first.args[0], last.args[0]))
            if _opposed(first, last) or first.equals(decides) or last.equals(decides):
                return self.const(decides, BOOL)
        elif (op, first.op) in (("not", "not"), ("as_float", "as_int"), ("as_int", "as_float")):
            return first.args[0]
        elif first.op == "from_digits" and op.startswith("digit"):
            return first.args[int(op[-1])]
        elif (op, first.op) == ("to_bits", "from_bits"):
            return first.args[0]
        elif op == "any" or op == "pin":
            return first if first.op == "pin" == op or (op == "any" and first.width == 1) else None
        elif type is INT and op in ("add", "sub", "mul"):
            return self._arithmetic(op, first, last)
        return None

    def _select(self, condition: Node, yes: Node, no: Node) -> Node | None:
        if yes is no or condition.op == "const":
            return yes if yes is no or condition.data else no
        if condition.op == "not":
            return self("select", condition.args[0], no, yes)
        if yes.type is BOOL:
            if yes.op == "const" or yes is condition:
                return (
                    self("and", self("not", condition), no)
                    if yes is self.false
                    else self("or", condition, no)
                )
            if no.op == "const" or no is condition:
                return (
                    self("or", self("not", condition), yes)
                    if no is self.true
                    else self("and", condition, yes)
                )
        return None

    def _arithmetic(self, op: str, a: Node, b: Node) -> Node | None:
        if a.op == "const" and op != "sub":
            return self(op, b, a)
        if b.op != "const":
            return None
        if b.data == (1 if op == "mul" else 0):
            return a
        if op == "mul":
            return b if b.data == 0 else None
        if abs(b.data) < 1 << 16:
            if op == "sub":
                return self("add", a, -b.data)
            if a.op == "add" and a.args[1].op == "const" and abs(a.args[1].data) < 1 << 16:
                return self("add", a.args[0], a.args[1].data + b.data)
        return None

    def every(self, conditions: Iterable[Node]) -> Node:
        result = self.true
        for condition in conditions:
            result = self("and", result, condition)
        return result

    def pick(self, index: Node, choices: Sequence[Node], first: int = 0) -> Node:
        """`choices[index]`, as a tree of selects: WebGL 1 cannot index by a run-time value."""
        if len(choices) == 1:
            return choices[0]
        if index.op == "const":
            return choices[min(max(int(index.data), 0), len(choices) - 1)]
        half = len(choices) // 2
        below, above = self.pick(index, choices[:half], first), self.pick(index, choices[half:], first + half)
        return self("select", self("lt", index, first + half), below, above)

    def lane(self, node: Node, index: int) -> Node:
        """One component. A node of width 1 is the same in every lane."""
        if node.width == 1:
            return node
        if node.op == "swizzle":
            return self.lane(node.args[0], node.data[index])
        if node.op == "vector":
            for part in node.args:
                if index < part.width:
                    return self.lane(part, index)
                index -= part.width
        return self.node("swizzle", node.type, 1, (node,), (index,))

    def vector(self, lanes: Sequence[Node]) -> Node:
        """A scalar for each lane as one node, with runs from the same vector taken together."""
        if all(lane is lanes[0] for lane in lanes):
            return lanes[0]
        runs: list[tuple[Node, tuple[int, ...]]] = []
        for lane in lanes:
            if lane.op != "swizzle":
                runs.append((lane, ()))
            elif runs and runs[-1][0] is lane.args[0]:
                runs[-1] = (lane.args[0], runs[-1][1] + lane.data)
            else:
                runs.append((lane.args[0], lane.data))
        parts = tuple(
            source
            if taken in ((), (0, 1, 2, 3))
            else self.node("swizzle", source.type, len(taken), (source,), taken)
            for source, taken in runs
        )
        return parts[0] if len(parts) == 1 else self.node("vector", lanes[0].type, 4, parts)
