"""Point in polygon on the host, with no rounding error, for the points that float32 cannot decide."""

from __future__ import annotations

from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from ._inputs import Floats
from ._ranges import expand

_PAIRS_AT_ONCE = 1 << 18

# Each product has three roundings of 2**-53 and their difference one more. The floor covers underflow.
_RELATIVE_ERROR = 2.0**-50
_ABSOLUTE_ERROR = 2.0**-1000


def _sides(edges: Floats, points: Floats) -> Floats:
    """1 where a point lies left of its edge's line, -1 where right, and 0 where on it."""
    along, towards = edges[:, 2:] - edges[:, :2], points - edges[:, :2]
    left, right = along[:, 0] * towards[:, 1], along[:, 1] * towards[:, 0]
    sides: Floats = np.sign(left - right)
    unsure = np.abs(left - right) <= _RELATIVE_ERROR * (np.abs(left) + np.abs(right)) + _ABSOLUTE_ERROR
    # A difference of floats is zero only if they are equal, so these zeros are true ones.
    unsure &= ~((along == 0) | (towards[:, ::-1] == 0)).all(axis=1)
    unsure &= (points != edges[:, 2:]).any(axis=1)
    for i in np.flatnonzero(unsure):
        x0, y0, x1, y1, x, y = map(Fraction, (*edges[i].tolist(), *points[i].tolist()))
        area = (x1 - x0) * (y - y0) - (y1 - y0) * (x - x0)
        sides[i] = (area > 0) - (area < 0)
    return sides


def contains(edges: Floats, points: Floats) -> NDArray[np.bool_]:
    """Whether each finite point has an odd winding number and lies on no edge.

    The points are sorted by y, so that an edge meets only those level with it.
    """
    inside = np.zeros(len(points), bool)
    if not len(points):
        return inside
    order = np.argsort(points[:, 1])
    points = points[order]
    x, y = points.T.copy()
    low, high = np.minimum(edges[:, :2], edges[:, 2:]).T, np.maximum(edges[:, :2], edges[:, 2:]).T
    starts, stops = np.searchsorted(y, low[1], "left"), np.searchsorted(y, high[1], "right")
    crossings, on_edge = np.zeros(len(points), np.intp), np.zeros(len(points), bool)

    batch_numbers = np.cumsum(stops - starts) // _PAIRS_AT_ONCE
    for batch in np.split(np.arange(len(edges)), np.flatnonzero(np.diff(batch_numbers)) + 1):
        member, point = expand(starts[batch], stops[batch])
        edge = batch[member]
        crossed = x[point] < low[0][edge]
        beside = np.flatnonzero(~crossed & (x[point] <= high[0][edge]))
        near = edges[edge[beside]]
        sides = _sides(near, points[point[beside]])
        on_edge[point[beside[sides == 0]]] = True
        crossed[beside] = (sides > 0) == (near[:, 3] > near[:, 1])
        # An edge owns its lower end only, so a ray through a vertex counts once or not at all.
        crossings += np.bincount(point[crossed & (y[point] < high[1][edge])], minlength=len(points))
    inside[order] = (crossings % 2 == 1) & ~on_edge
    return inside
