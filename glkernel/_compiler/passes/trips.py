"""The bounds of loops' counters, and from those, of their trips."""

from __future__ import annotations

from glkernel import _ir as ir
from glkernel._ir.target import formula as f

from .facts import Interval, Known
from .host import Host


def of_range(start: Known, stop: Known, step: Known, host: Host) -> tuple[Interval, f.Expr | None]:
    """The counter's bounds, and the most trips, if the host can tell."""
    rising = host.assume(f.at_most(1, step.range.low))
    if rising:
        bounds, stride = Interval(start.range.low, stop.range.high - 1), step.range.low
    elif host.assume(f.at_most(step.range.high, -1)):
        bounds, stride = Interval(stop.range.low + 1, start.range.high), -step.range.high
    else:
        return start.range.widen(stop.range), None
    if (apart := distance(start, stop)) is None and bounds.is_vague:
        return bounds, None
    length = bounds.high - bounds.low + 1 if apart is None else apart * (1 if rising else -1)
    return bounds, f.ceil_div(f.maximum(length, 0), stride)


def distance(start: Known, stop: Known) -> f.Expr | None:
    return stop.offset - start.offset if start.origin == stop.origin else None


def of_counter(first: Known, head: Known, last: Known) -> tuple[Interval, f.Expr] | None:
    """The same for an int that every iteration of a `while` moves by a fixed step, from `head` to `last`."""
    is_moved = head.value.type is last.value.type is ir.INT and last.base == head.number
    if not (is_moved and last.offset.is_constant and (step := last.offset.constant)):
        return None
    widest = first.range.widen(last.range)
    bounds = Interval(first.range.low, widest.high) if step > 0 else Interval(widest.low, first.range.high)
    return bounds, (bounds.high - bounds.low) // abs(step)
