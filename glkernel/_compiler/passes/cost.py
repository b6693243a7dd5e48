"""Estimates of what a fragment costs, from which the runtime sizes its draws."""

from __future__ import annotations

from glkernel._ir import FLOAT
from glkernel._ir.graph import LoopRegion, Node
from glkernel._ir.ops import OPS, wide_size
from glkernel._ir.schedule import Schedule
from glkernel._ir.target import formula as f
from glkernel._ir.target.profile import Target

#: What looping itself costs, in additions.
_ITERATION = 20
#: Drivers' compile times grow faster than a shader. At this many instructions Mesa's is some minutes.
LARGEST_BODY = 100_000
#: What a load adds to that.
LOAD = 40


def size(schedule: Schedule, target: Target) -> int:
    """Roughly how many instructions a driver has to compile for one thread."""
    return sum(node_size(item, target) if isinstance(item, Node) else 1 for item in schedule.users)


def node_size(node: Node, target: Target) -> int:
    op = OPS[node.op]
    if size := _wide_size(node, target):
        return size
    return op.size if node.type is FLOAT else 1 if target.has_bit_operators else op.emulated_size


def _wide_size(node: Node, target: Target) -> int:
    return wide_size(node.op, (node.type, node.args[-1].type), target.native) if node.args else 0


def estimate(schedule: Schedule, target: Target, scope: LoopRegion | None = None) -> tuple[f.Expr, f.Expr]:
    """`Pass.work` and `Pass.iterations`."""
    items = schedule.body[scope]
    nodes = (item for item in items if isinstance(item, Node))
    work = f.lift(_ITERATION + sum(n.width * (_wide_size(n, target) or OPS[n.op].cost) for n in nodes))
    iterations = f.ZERO
    for region in items:
        if isinstance(region, LoopRegion):
            inner_work, inner_iterations = estimate(schedule, target, region)
            trips = f.ONE if region.trips is None else region.trips + 1
            work += trips * (inner_work if region.copies == 1 else f.ceil_div(inner_work, region.copies))
            iterations += trips * (inner_iterations + 1)
    return work, iterations
