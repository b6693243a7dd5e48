"""A polygon's edges, binned into a grid of cells so that a point tests only those near it.

Everything is in *grid units*, where a cell is 1 x 1. A point's *key* `k`, which is its offset from
the origin as float32, is at `(k - corner) * scale`. The scale is a power of two, so that product is exact
whether or not a driver fuses it into a sum.

The error bound, for each axis. Let u = 2**-23 bound the relative error of one device operation (twice
what rounding to nearest gives), R be the polygon's reach from the origin in grid units, and G the
number of cells. No division or library function is used, and fusing only removes roundings.

1. A point on the grid has moved by at most u (R + G) / 2 in becoming a key, and by u G in the
   subtraction. A vertex has moved by u G / 2, as it is rounded once from float64.
2. If a box of half-width `margin` around the moved point meets no moved edge, and `margin` exceeds
   both moves together, then no edge passes over the point as they move back. So the winding number
   of the moved point is the true one, and the true point is not on the boundary.
3. That box meets an edge's line where |cross| <= |dy| margin_x + |dx| margin_y. The computed cross
   is off by at most 4 u (|dy| G_x + |dx| G_y), so adding 4 u G to each margin covers it, and any cross
   that passes this test has the right sign.

That comes to u (R / 2 + 6 G), or u R more if a driver regroups `(k - corner) * scale - vertex`.
`margin` is u (2 R + 16 G), with a floor far above what flushing a subnormal key changes. Vertices are
at least 2**-9 from zero, so no product of their differences underflows.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ._inputs import Floats
from ._ranges import Indices, expand

_ROUNDING = 2.0**-23
_FLOOR = 2.0**-100


@dataclass(frozen=True)
class EdgeGrid:
    """`cells` has a row (first entry, entries, backdrop, 0) for each cell, row by row.

    A cell's entries are the edges that come near it. Its backdrop is the parity of the other edges
    that cross its middle line to its right.
    """

    frame: tuple[tuple[float, ...], ...]  # corner, scale, size and margin, each as (x, y)
    cells: NDArray[np.float32]
    entries: NDArray[np.float32]


def build(edges: Floats, origin: Floats, points: int, capacity: int) -> EdgeGrid:
    """A grid fit for that many points, whose tables have at most `capacity` rows if the edges do."""
    vertices = edges.reshape(-1, 2) - origin
    low, high = np.array([[axis.min(), axis.max()] for axis in vertices.T]).T
    blur = _ROUNDING * np.maximum(-low, high) + _FLOOR
    # The border keeps every point that is off the grid, after rounding, outside the polygon.
    border = 4 * blur + (high - low) / 64
    corner = (low - border).astype(np.float32).astype(np.float64)
    extent = high + border - corner

    # Finer cells cost the host more and each point less, and this is about where the two balance.
    side = max(1, math.isqrt(min(points // 4, capacity)))
    budget = min(capacity, 2 * len(edges) + points)
    while True:
        scale = 2.0 ** np.floor(np.log2(np.minimum(side / extent, 1 / (8 * blur))))
        size = np.ceil(extent * scale).clip(1, side).astype(np.intp)
        margin = 2 * blur * scale + 16 * _ROUNDING * size
        moved = ((vertices - corner) * scale).astype(np.float32).reshape(-1, 4)
        cells_crossed = np.abs(moved[:, 2:] - moved[:, :2]).sum()
        if side == 1 or cells_crossed + len(edges) <= budget:
            cells, listed = _bin(moved.astype(np.float64), size, 2 * margin)
            if side == 1 or len(listed) <= capacity:
                frame = tuple(tuple(part.tolist()) for part in (corner, scale, size, margin))
                return EdgeGrid(frame, cells, moved[listed])
        side //= 2


def _cell_range(low: Floats, high: Floats, padding: float, cells: int) -> tuple[Indices, Indices]:
    first, last = (
        np.floor(end).clip(0, cells - 1).astype(np.intp) for end in (low - padding, high + padding)
    )
    return first, last + 1


def _bin(edges: Floats, size: Indices, padding: Floats) -> tuple[NDArray[np.float32], Indices]:
    """The table of cells, and the edge in each entry."""
    columns, rows = size.tolist()
    bottom, top = np.minimum(edges[:, 1], edges[:, 3]), np.maximum(edges[:, 1], edges[:, 3])
    edge, row = expand(*_cell_range(bottom, top, padding[1], rows))

    # Where each edge enters and leaves each padded row.
    x0, y0, x1, y1 = edges[edge].T
    level = y0 == y1
    rise = np.where(level, 1.0, y1 - y0)
    enters = x0 + (x1 - x0) * np.where(level, 0.0, ((row - padding[1] - y0) / rise).clip(0, 1))
    leaves = x0 + (x1 - x0) * np.where(level, 1.0, ((row + 1 + padding[1] - y0) / rise).clip(0, 1))
    first, stop = _cell_range(np.minimum(enters, leaves), np.maximum(enters, leaves), padding[0], columns)

    crosses = (y0 > row + 0.5) != (y1 > row + 0.5)
    starting = np.bincount((row * columns + first)[crosses], minlength=rows * columns).reshape(rows, columns)
    to_the_right = starting.sum(axis=1, keepdims=True) - starting.cumsum(axis=1)

    piece, cell = expand(row * columns + first, row * columns + stop)
    counts = np.bincount(cell, minlength=rows * columns)
    cells = np.zeros((rows * columns, 4), np.float32)
    cells[:, 0], cells[:, 1], cells[:, 2] = counts.cumsum() - counts, counts, to_the_right.ravel() & 1
    return cells, edge[piece[np.argsort(cell)]]
