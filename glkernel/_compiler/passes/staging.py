"""Computes int32 results and short lists four to a fragment, where a loop makes that worth a second pass.

Either fills a whole texel, so its fragment would run a single thread. A staged result is drawn as floats
instead, and then packed: an int in two halves unless its range fits one, and a list item by item.

A wide element takes several texels, and each of their fragments would run the whole thread. It is staged
piece by piece, for that reason too.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from glkernel import _ir as ir
from glkernel._ir.graph import Graph, Node
from glkernel._ir.schedule import Schedule
from glkernel._ir.target import formula as f
from glkernel._ir.target.profile import FLOAT_INTEGER_LIMIT

from .builder import Builder
from .facts import Interval
from .host import Host

_FEWEST_TRIPS = 4  # of a body that is large, or unrolled until it is
_HALF = 1 << 16
#: The instructions of a thread that cost about as much as packing its result.
_LEAST_REPEATED = 600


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


def spares_repeats(kernel: ir.Kernel, schedule: Schedule, size: int, host: Host) -> bool:
    wide = any(ir.ELEMENTS[result.dtype].words > 1 for result in kernel.results)
    costly = bool(schedule.loops) or size >= _LEAST_REPEATED
    return bool(kernel.rank) and host.target.float_textures and wide and costly


def is_candidate(result: ir.Result) -> bool:
    if ir.ELEMENTS[result.dtype].words > 1:
        return True
    if result.trailing:
        return result.dtype == "float32" and len(result.values) <= 4
    return ir.ELEMENTS[result.dtype].stored == "int32"


def _pieces(values: Sequence[Node]) -> list[Node]:
    return list(dict.fromkeys(value for value in values if value.op != "const"))


def _is_in_pieces(result: ir.Result, values: Sequence[Node]) -> bool:
    return len(values) > len(result.values)


def split(g: Graph, result: ir.Result, values: Sequence[Node], bounds: Interval, host: Host) -> list[Node]:
    """Floats that hold the result exactly. There are none if they would take more than one draw."""
    if not is_candidate(result):
        return []
    if _is_in_pieces(result, values):
        floats = [piece if piece.type is ir.FLOAT else g("as_float", piece) for piece in _pieces(values)]
        return floats if len(floats) <= min(host.target.draw_buffers, host.target.texture_units) else []
    value = values[0]
    if value.type is ir.FLOAT:
        return list(values) if len(values) <= host.target.draw_buffers else []
    if host.assume(bounds.within(-FLOAT_INTEGER_LIMIT, FLOAT_INTEGER_LIMIT)):
        return [g("as_float", value)]
    if host.target.draw_buffers < 2:
        return []
    return [g("as_float", g(op, value, _HALF)) for op in ("floordiv", "mod")]


def pack(
    kernel: ir.Kernel, result: ir.Result, values: Sequence[Node], parts: Sequence[ir.Buffer]
) -> ir.Kernel:
    """The kernel that joins the parts again."""
    span, index = kernel.span, tuple(ir.ThreadIndex(axis) for axis in range(kernel.rank))
    if _is_in_pieces(result, values):
        out, held = Builder(span), {}
        for piece, buffer in zip(_pieces(values), parts, strict=True):
            held[piece] = ir.Var("piece", piece.type)
            out.assign(held[piece], "as_int" if piece.type is ir.INT else "copy", out.load(buffer, *index))
        joined = replace(result, values=tuple(held.get(v) or ir.Const(v.data, v.type) for v in values))
        return ir.Kernel(kernel.name, kernel.rank, tuple(parts), (), out.body, (joined,), span)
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
    results = (ir.Result(result.dtype, (total,)),)
    return ir.Kernel(kernel.name, kernel.rank, tuple(parts), (), tuple(body), results, span)
