"""Estimates of what a fragment costs, from which the runtime sizes its draws."""

from __future__ import annotations

from glkernel._ir.graph import LoopRegion, Node
from glkernel._ir.schedule import Schedule
from glkernel._ir.target import formula as f
from glkernel._ir.target.profile import Target

_FREE = {"const", "uniform", "swizzle", "vector"}
_SINGLE = set("add sub mul neg abs min max floor select and or not pin any eq ne lt le gt ge as to".split())
_FETCH, _FUNCTION, _ITERATION = 80, 40, 20
#: The instructions that a bit operation takes once it is inlined, where it is made of float arithmetic.
_EMULATED_BITS = {"bitand8": 25, "bitand16": 50, "bitand24": 75, "bitand": 130, "bitor": 130, "bitxor": 130}


def size(schedule: Schedule, target: Target) -> int:
    """Roughly how many instructions a driver has to compile for one thread."""
    weights = {} if target.has_bit_operators else _EMULATED_BITS
    return sum(weights.get(item.op, 1) if isinstance(item, Node) else 1 for item in schedule.users)


def _operations(node: Node) -> int:
    if node.op == "fetch":
        return _FETCH
    return 0 if node.op in _FREE else node.width * (1 if node.op.partition("_")[0] in _SINGLE else _FUNCTION)


def estimate(schedule: Schedule, scope: LoopRegion | None = None) -> tuple[f.Expr, f.Expr]:
    """`Pass.work` and `Pass.iterations`."""
    items = schedule.body[scope]
    work = f.lift(_ITERATION + sum(_operations(item) for item in items if isinstance(item, Node)))
    iterations = f.ZERO
    for region in items:
        if isinstance(region, LoopRegion):
            inner_work, inner_iterations = estimate(schedule, region)
            trips = f.ONE if region.trips is None else region.trips + 1
            work += trips * (inner_work if region.copies == 1 else f.ceil_div(inner_work, region.copies))
            iterations += trips * (inner_iterations + 1)
    return work, iterations
