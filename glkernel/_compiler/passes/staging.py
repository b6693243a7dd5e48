"""Computes int32 results and short lists four to a fragment, where a loop makes that worth a second pass.

Either fills a whole texel, so its fragment would run a single thread. A staged result is drawn as floats
instead, and then packed: an int in two halves unless its range fits one, and a list item by item.
"""

from __future__ import annotations

from collections.abc import Sequence

from glkernel import _ir as ir
from glkernel._ir.graph import Graph, Node
from glkernel._ir.schedule import Schedule
from glkernel._ir.target import formula as f
from glkernel._ir.target.profile import FLOAT_INTEGER_LIMIT

from .facts import Interval
from .host import Host

_FEWEST_TRIPS = 4  # of a body that is large, or unrolled until it is
_HALF = 1 << 16


def worthwhile(kernel: ir.Kernel, schedule: Schedule, host: Host, wanted: bool) -> bool:
    """Lanes share a loop's overhead, which counts unless each is busy with fetches of its own."""
    if not (kernel.rank and host.target.float_textures and any(map(is_candidate, kernel.results))):
        return False
    if wanted:
        return True
    nodes = schedule.nodes
    by_lane = schedule.depending_on(n for n in nodes if n.op == "thread" and n.data == kernel.rank - 1)
    fetching = {node.scope for node in nodes if node.op == "load" and node in by_lane}
    return any(
        host.prefer(f.ONE if region.trips is None else f.at_most(_FEWEST_TRIPS, region.trips))
        for region in schedule.loops
        if region not in fetching
    )


def is_candidate(result: ir.Result) -> bool:
    return (
        result.dtype == "float32" and len(result.values) <= 4 if result.trailing else result.dtype == "int32"
    )


def split(g: Graph, values: Sequence[Node], bounds: Interval, host: Host) -> list[Node]:
    """Floats that hold the result exactly. There are none if they would take more than one draw."""
    value = values[0]
    if value.type is ir.FLOAT:
        return list(values) if len(values) <= host.target.draw_buffers else []
    if host.assume(bounds.within(-FLOAT_INTEGER_LIMIT, FLOAT_INTEGER_LIMIT)):
        return [g("as_float", value)]
    if host.target.draw_buffers < 2:
        return []
    return [g("as_float", g(op, value, _HALF)) for op in ("floordiv", "mod")]


def pack(kernel: ir.Kernel, result: ir.Result, parts: Sequence[ir.Buffer]) -> ir.Kernel:
    """The kernel that joins the parts again."""
    span, index = kernel.span, tuple(ir.ThreadIndex(axis) for axis in range(kernel.rank))
    if result.trailing:
        loads = tuple(ir.Load(ir.Var("part", ir.FLOAT), buffer, index, span) for buffer in parts)
        packed = ir.Result("float32", tuple(load.target for load in loads), trailing=True)
        return ir.Kernel(kernel.name, kernel.rank, tuple(parts), (), loads, (packed,), span)
    total, part, whole = ir.Var("total", ir.INT), ir.Var("part", ir.FLOAT), ir.Var("", ir.INT)
    body: list[ir.Statement] = []
    for buffer in parts:
        body += [
            ir.Load(part, buffer, index, span),
            ir.Assign(whole, "as_int", (part,), span),
            ir.Assign(total, "mul", (total, ir.Const(_HALF, ir.INT)), span),
            ir.Assign(total, "add", (total, whole), span),
        ]
    results = (ir.Result("int32", (total,)),)
    return ir.Kernel(kernel.name, kernel.rank, tuple(parts), (), tuple(body), results, span)
