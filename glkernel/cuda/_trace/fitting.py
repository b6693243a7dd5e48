"""Chooses what to spill from a draw that is beyond one of the device's limits."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from glkernel import _ir as ir
from glkernel._compiler.passes import cost
from glkernel._ir import walk
from glkernel._ir.ops import OPS, wide_size
from glkernel._ir.target.profile import Target
from glkernel.cuda._symbolic.expressions import GridExpr, Tensor

#: The instructions of 64-bit arithmetic in one draw. Compile times grow faster than that.
_LARGEST_DRAW = cost.LARGEST_BODY // 8
#: The same for a loop, which takes draws for each iteration if it is not to run in one shader.
_LARGEST_LOOP = cost.LARGEST_BODY // 2


def samplers(tensors: Iterable[Tensor]) -> int:
    return sum(len(tensor.planes) for tensor in tensors)


def by_type(nodes: Sequence[GridExpr]) -> list[list[GridExpr]]:
    return [same for kind in ir.Type if (same := [node for node in nodes if node.type is kind])]


def for_samplers(nodes: Sequence[GridExpr], room: int) -> list[GridExpr]:
    """Some nodes of one type that read several tensors, but have samplers enough. There may be none."""
    reads: dict[GridExpr, frozenset[Tensor]] = {}
    for node in nodes:
        reads[node] = frozenset(node.tensors).union(*(reads[part] for part in node.inputs))
    values = [node for node in nodes if node.op not in ("check", "loop")]
    if fitting := [node for node in values if len(reads[node]) > 1 and samplers(reads[node]) <= room]:
        return [max(fitting, key=lambda node: len(reads[node]))]
    # No subexpression gathers several tensors and fits, so pack some loads into one tensor.
    loads = [node for node in values if node.op == "load" and len(reads[node]) == 1]
    chosen = max(([*{n.tensors[0]: 0 for n in same}] for same in by_type(loads)), key=len, default=[])
    while samplers(chosen) > room:
        chosen.pop()
    return [node for node in loads if node.tensors[0] in chosen] if len(chosen) > 1 else []


def for_size(nodes: Sequence[GridExpr], roots: Iterable[GridExpr], target: Target) -> list[GridExpr]:
    """If the nodes have too much 64-bit arithmetic, all that the rest need from the first part of it."""
    total, first, costly = 0, set[GridExpr](), set[GridExpr]()
    for node in nodes:
        size = _size(node.op, node.type, node.args[-1].type, target) if node.args else 0
        if total and total + size > _LARGEST_DRAW:
            spillable = {n for n in first if n.op not in ("check", "loop")}
            needed = {*roots, *(part for user in nodes if user not in spillable for part in user.inputs)}
            return [n for n in nodes if n in spillable and n in costly and n in needed]
        total += size
        first.add(node)
        if size or not costly.isdisjoint(node.inputs):
            costly.add(node)
    return []


def is_too_large(body: ir.Body, target: Target, has_failed: bool) -> bool:
    """Whether 64-bit arithmetic keeps a loop from fitting in one shader.

    Most int64s turn out to be small, so they count only once the launch `has_failed` on a limit.
    """
    total = 0
    for s in walk.statements(body):
        if isinstance(s, ir.Assign) and (has_failed or s.args[-1].type is ir.FLOAT64):
            total += _size(s.op, s.target.type, s.args[-1].type, target)
        elif has_failed and isinstance(s, ir.Load | ir.Store):
            items = s.source if isinstance(s, ir.Load) else s.destination
            if isinstance(items, ir.LocalList) and not isinstance(s.indices[0], ir.Const):
                total += items.length * _size("select", items.type, items.type, target)
    return total > (_LARGEST_DRAW if has_failed else _LARGEST_LOOP)


def _size(op: str, result: ir.Type, operand: ir.Type, target: Target) -> int:
    if op not in OPS or op == "load" or (operand is ir.INT and result.kind in "iu"):
        return 0
    types = [ir.INT64 if kind is ir.Type.UINT64 else kind.part for kind in (result, operand)]
    return wide_size(op, types, target.native)
