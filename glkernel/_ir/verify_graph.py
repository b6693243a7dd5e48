"""Checks that a graph keeps the rules in `graph` and `ops`. A failure is a bug in whatever built it."""

from __future__ import annotations

from collections.abc import Iterable

from .graph import LoopRegion, Node
from .ops import OPS
from .schedule import Item, inputs
from .types import BOOL, FLOAT, INT, NARROW
from .verify import InvalidIR

_ONLY_BEFORE_LANES = frozenset({"thread", "load", "unfinished"})
_ONLY_AFTER_LANES = frozenset({"pixel", "question", "fetch", "vector", "swizzle", "spent"})


def verify_graph(roots: Iterable[Node], *, lanes: bool) -> None:
    """Raise InvalidIR unless all that `roots` need is well formed. `lanes` is whether those are assigned."""
    pending: list[Item] = list(roots)
    for root in pending:
        if root.depth:
            raise InvalidIR("invalid graph: an output is inside a loop")
    seen = set(pending)
    while pending:
        item = pending.pop()
        if isinstance(item, Node):
            if rule := _broken_by_node(item, lanes):
                raise InvalidIR(f"invalid graph, at {item.op} {item.name or item.serial}: {rule}")
        elif rule := _broken_by_loop(item, lanes):
            raise InvalidIR(f"invalid graph, at loop {item.serial}: {rule}")
        for needed in inputs(item):
            if needed not in seen:
                seen.add(needed)
                pending.append(needed)


def _is_visible(node: Node, scope: LoopRegion | None) -> bool:
    """Whether the node belongs to `scope`, or to a loop around it, or to none."""
    while scope is not node.scope and scope is not None:
        scope = scope.parent
    return scope is node.scope


def _broken_by_node(node: Node, lanes: bool) -> str | None:
    op, args = OPS.get(node.op), node.args
    if op is None:
        return "there is no such operation"
    if node.op in (_ONLY_BEFORE_LANES if lanes else _ONLY_AFTER_LANES) or not (lanes or node.width == 1):
        return f"it cannot stand {'after' if lanes else 'before'} lanes are assigned"
    for arg in args:
        if arg.serial >= node.serial:
            return "it comes before its operand"
        if arg.scope is not node.scope and not _is_visible(arg, node.scope):
            return "it reads a value outside that value's loop"
    if args and node.scope and all(arg.scope is not node.scope for arg in args):
        return "it is in a loop that it does not depend on"
    if not op.types:
        return _broken_by_special_node(node)
    types = tuple([arg.type for arg in args])
    if op.signatures.get(types) is not node.type:
        return f"it has no form ({', '.join(type.value for type in types)}) -> {node.type.value}"
    widths = {arg.width for arg in args}
    if not widths <= {1, 4} or node.width != (op.width or max(widths)):
        return "its width does not follow from its operands'"
    return None


def _broken_by_special_node(node: Node) -> str | None:
    """The rules for the nodes that have no signature in `ops`."""
    args, data = node.args, node.data
    match node.op:
        case "const" if type(data) is not node.type.python:
            return f"{data!r} is not a {node.type.value} constant"
        case "load" if [arg.type for arg in args] != [INT] * data[0].rank or node.type not in NARROW:
            return f"it takes an int for each axis of {data[0].name}, and gives what a texel holds"
        case "fetch" if [(arg.type, arg.width) for arg in args] != [(FLOAT, 1)] * 2:
            return "it takes two scalar floats"
        case "vector" if (
            any(a.type is not node.type for a in args) or sum(a.width for a in args) != node.width
        ):
            return "its operands do not fill it"
        case "swizzle" if args[0].width <= max(data) or (node.type, node.width) != (args[0].type, len(data)):
            return "its operand lacks the lanes that it takes"
        case "spent" | "unfinished" if data.trips is not None:
            return "its loop is not open-ended"
        case "phi":
            if node not in data.initial or node not in data.following or node.scope != data:
                return "its loop must give it a first and a next value"
            for value, scope in ((data.initial[node], data.parent), (data.following[node], data)):
                if value.type is not node.type or value.width not in (1, node.width):
                    return "it is given a value of another type or width"
                if not _is_visible(value, scope) or value.serial > data.serial:
                    return "it is given a value that is not computed yet, or is in another loop"
        case "result":
            region, key = data
            value = region.exits.get(key)
            if value is None or (value.type, value.width) != (node.type, node.width):
                return "its loop has no such exit"
            if node.scope is not region.parent or not _is_visible(value, region):
                return "it must take a value of its loop to the scope just outside"
    return None


def _broken_by_loop(region: LoopRegion, lanes: bool) -> str | None:
    if lanes and region.abort:
        return "its abort must be part of its stop once lanes are assigned"
    if not (lanes or region.entry):
        return "it has no entry"
    for condition, scope in ((region.stop, region), (region.abort, region), (region.entry, region.parent)):
        if condition and (
            (condition.type, condition.width) != (BOOL, 1) or not _is_visible(condition, scope)
        ):
            return "each of its conditions must be one bool that it can read"
    return None
