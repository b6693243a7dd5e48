"""Verifies a scatter, whose shaders are written by hand, on a few runs of its points."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from glkernel._runtime.array import Array

from .elements import Elements
from .records import Finding

#: The points in a run, and how many of the elements that they land on are compared.
_RUN, _COMPARED = 256, 8


def examine_points(
    draw: Callable[[range], None], op: str | None, destination: Array, targets: Array, values: Array | None
) -> Finding:
    """Have `draw` draw every point in order, and watch the first, middle and last runs.

    Point n blends `values[n]` into `destination[targets[n]]` by `op`, or with no values, leaves n there.
    """
    count, done, compared = targets.size, 0, 0
    places, shares = Elements(targets), None if values is None else Elements(values)
    for start in (0, count // 2, count - _RUN):
        run = range(max(start, done), min(max(start, done) + _RUN, count))
        draw(range(done, run.start))
        landing: dict[int, list[float]] = {}
        for point in run:
            landing.setdefault(places.item(point), []).append(shares.item(point) if shares else point)
        hit = [element for element in landing if element < destination.size]
        # A neighbour shares the texel, and shows a value that lands in the wrong lane.
        watched = {element ^ lane for element in hit[:: -(-len(hit) // _COMPARED) or 1] for lane in (0, 1)}
        before = Elements(destination)
        old = {element: before.item(element) for element in sorted(watched) if element < destination.size}
        draw(run)
        after, done = Elements(destination), run.stop
        for element, value in old.items():
            expected, radius = _combined(op, [value, *landing.get(element, ())])
            found = after.item(element)
            if radius < math.inf and found != expected and not abs(found - expected) <= radius:
                threads = f"threads {run.start} to {run.stop - 1}"
                shown = [np.float32(number) if op else number for number in (found, expected)]
                return Finding(
                    f"{threads} leave {shown[0]!s} in element {element}, and the reference {shown[1]!s}"
                )
        compared += len(old)
    return Finding(conclusive=compared > 0)


def _combined(op: str | None, operands: list[float]) -> tuple[float, float]:
    """The result, and how far rounding in any order and flushed subnormals can move it."""
    if op is None:
        return operands[-1], 0.0
    if op != "add":
        return (min if op == "min" else max)(operands), math.inf if any(
            map(math.isnan, operands)
        ) else 2.0**-126
    size = sum(map(abs, operands))
    return sum(operands), len(operands) * (size * 2.0**-23 + 2.0**-126) if size < 1e38 else math.inf
