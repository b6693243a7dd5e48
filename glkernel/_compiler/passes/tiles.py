"""Row tiles: one fragment computes several rows, which then share the loads that ignore the row.

Each row goes to its own draw buffer, and a second pass interleaves them.
"""

from __future__ import annotations

from collections.abc import Sequence

from glkernel import _ir as ir
from glkernel._ir.schedule import Schedule
from glkernel._ir.target import formula as f

from .host import Host
from .lanes import can_share_loops

_ROWS = 4
_LARGEST_BODY = 400
_FEWEST_ROWS, _FEWEST_TRIPS = 32, 8


def choose_rows(kernel: ir.Kernel, schedule: Schedule, host: Host, wanted: int | None) -> int:
    """How many rows a fragment computes. `schedule` is that of one thread."""
    target, result = host.target, kernel.results[0]
    rows = wanted or _ROWS
    if not (
        kernel.rank >= 2
        and len(kernel.results) == 1
        and result.dtype == "float32"
        and not result.trailing
        and target.float_textures
        and rows <= min(target.draw_buffers, target.texture_units)
        and can_share_loops(schedule, kernel.rank)
    ):
        return 1
    if wanted:
        return wanted
    nodes = schedule.nodes
    by_row = schedule.depending_on(n for n in nodes if n.op == "thread" and n.data == kernel.rank - 2)
    sharing = [n.scope for n in nodes if n.op == "load" and n.scope and n not in by_row]
    if not sharing or len(nodes) > _LARGEST_BODY:
        return 1
    trips, region = f.ONE, max(sharing, key=lambda region: region.depth)
    for enclosing in (region, region.parent):
        trips *= enclosing.trips if enclosing else 1
    return (
        rows if host.prefer(f.at_most(_FEWEST_ROWS, host.shape[-2]) * f.at_most(_FEWEST_TRIPS, trips)) else 1
    )


def interleave(kernel: ir.Kernel, parts: Sequence[ir.Buffer]) -> ir.Kernel:
    """The kernel that takes row y from row `y // len(parts)` of part `y % len(parts)`."""
    span, count = kernel.span, ir.Const(len(parts), ir.INT)
    index: list[ir.Value] = [ir.ThreadIndex(axis) for axis in range(kernel.rank)]
    row, part, value = ir.Var("row", ir.INT), ir.Var("part", ir.INT), ir.Var("value", ir.FLOAT)
    body: list[ir.Statement] = [
        ir.Assign(row, "floordiv", (index[-2], count), span),
        ir.Assign(part, "mod", (index[-2], count), span),
    ]
    index[-2] = row
    for number, buffer in enumerate(parts):
        chosen = ir.Var("", ir.BOOL)
        body.append(ir.Assign(chosen, "ge", (part, ir.Const(number, ir.INT)), span))
        body.append(ir.If(chosen, (ir.Load(value, buffer, tuple(index), span),)))
    result = ir.Result("float32", (value,))
    return ir.Kernel(kernel.name, kernel.rank, tuple(parts), (), tuple(body), (result,), span)
