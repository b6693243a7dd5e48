"""Breaks up long runs of loops, for which Mesa 22's compile time is exponential.

All the loops of a shader count down one budget there. LLVM describes that counter in each loop as a
recurrence which starts from the one before, and its work doubles with each. It cannot describe the counter
of a loop that holds another, and starts afresh. A spacer is such a pair, which ends at once.
"""

from __future__ import annotations

from glkernel._ir.graph import Graph, LoopRegion, Node
from glkernel._ir.schedule import Schedule
from glkernel._ir.target import formula as f

_LONGEST_RUN = 6


def find(schedule: Schedule) -> set[LoopRegion]:
    """The loops that need a spacer before them."""
    found = set()

    def last_run(scope: LoopRegion | None) -> int:
        run = 0
        for item in schedule.body[scope]:
            if isinstance(item, LoopRegion):
                if run >= _LONGEST_RUN:
                    found.add(item)
                    run = 1
                # An outer loop counts too, since the driver may unroll the ones in it.
                run = max(run + 1, last_run(item))
        return run

    last_run(None)
    return found


def build(g: Graph, parent: LoopRegion | None) -> Node:
    """True, by way of a spacer. Drivers drop loops whose results nothing reads."""
    outer = LoopRegion(parent, f.ZERO)
    inner = LoopRegion(outer, f.ZERO)
    first = g.phi(inner, g.true, "spacer")
    inner.following[first] = g.false
    for region in inner, outer:
        [first] = g.close(region, g("pin", g.true), {0: first}).values()
    return first
