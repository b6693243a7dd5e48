"""Points against a polygon, by the parity of the winding number.

A ray runs from the point to the right. Edges that come near the point's cell are tested one by one.
The others lie wholly to one side, and the cell's backdrop counts them for a ray along its middle
line. Between that line and the point's own ray, their count changes only where they join a near edge
on the right, so each such vertex flips the parity once. `_grid` derives the margins.
"""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from glkernel import Array, LimitError, asarray, kernel, thread
from glkernel._api.device import context_on

from . import _exact, _grid
from ._filter import NO, UNCERTAIN, Coordinates
from ._inputs import edges_of, table

#: Mesa 22 gives a fragment, and so its four threads, 65,535 iterations.
_EDGES_IN_PASS = 4096


def _flips(vertex_x: float, vertex_y: float, y: float, middle_x: float, middle_y: float) -> bool:
    return vertex_x > middle_x and (vertex_y > y) != (vertex_y > middle_y)


@kernel(checks=False)  # every index comes from our own tables, and is below 2**24
def _classify(
    points: Any,
    cells: Any,
    entries: Any,
    corner: Any,
    scale: Any,
    size: Any,
    margin: Any,
    skip: int,
    most: int,
) -> Any:
    x = (points[0, thread.x] - corner[0]) * scale[0]
    y = (points[1, thread.x] - corner[1]) * scale[1]
    if not (0.0 <= x < size[0] and 0.0 <= y < size[1]):
        return np.uint8(NO)
    middle_x, middle_y = np.floor(x) + 0.5, np.floor(y) + 0.5
    cell = int(y) * size[0] + int(x)
    first, count = int(cells[cell, 0]) + skip, int(cells[cell, 1]) - skip
    odd, doubtful = skip == 0 and cells[cell, 2] != 0.0, False
    for i in range(most):
        if i >= count:
            break
        entry = first + i
        x0, y0, x1, y1 = entries[entry, 0], entries[entry, 1], entries[entry, 2], entries[entry, 3]
        dx, dy = x1 - x0, y1 - y0
        cross = dx * (y - y0) - dy * (x - x0)
        level = min(y0, y1) - margin[1] <= y <= max(y0, y1) + margin[1]
        if level and abs(cross) <= abs(dy) * margin[0] + abs(dx) * margin[1]:
            doubtful = True
        crossed = (y0 > y) != (y1 > y) and (cross > 0.0) == (dy > 0.0)
        flipped = _flips(x0, y0, y, middle_x, middle_y) != _flips(x1, y1, y, middle_x, middle_y)
        odd = odd != (crossed != flipped)
    return np.uint8(UNCERTAIN if doubtful else int(odd))


@kernel
def _combine(a: Any, b: Any) -> Any:
    doubtful = a[thread.x] == UNCERTAIN or b[thread.x] == UNCERTAIN
    return np.uint8(UNCERTAIN if doubtful else int(a[thread.x] != b[thread.x]))


class Points:
    """Points on the current device, to be queried many times.

    `xy` is (n, 2), such as `shapely.get_coordinates(points)`. It is copied. A row with NaN never matches.
    """

    def __init__(self, xy: ArrayLike) -> None:
        self._coordinates = Coordinates(
            table(xy, 2, "xy", "shapely.get_coordinates(points)"), transposed=True
        )

    def __len__(self) -> int:
        return len(self._coordinates.rows)

    def __repr__(self) -> str:
        return f"<glkernel.geometry.Points, {len(self)} rows>"

    def within(self, polygon: Any) -> NDArray[np.intp]:
        """The ascending row numbers of points strictly inside `polygon`, as `shapely.contains_xy` decides.

        `polygon` is a list of rings, a GeoJSON mapping, or anything with `__geo_interface__`, and may
        have holes and several parts. Rings may run either way. Where rings overlap or cross
        themselves, a point is inside if they wind around it an odd number of times.
        """
        edges, points = edges_of(polygon), self._coordinates
        if not len(edges):
            return np.empty(0, np.intp)
        if len(edges) > points.capacity:
            raise LimitError(
                f"the polygon has {len(edges)} vertices, {len(edges) - points.capacity} more than this "
                f"device takes ({points.capacity}). Simplify it, or query its parts one at a time."
            )
        grid = _grid.build(edges, points.origin, len(self), points.capacity)
        tables = [context_on(points.device).run(asarray, table) for table in (grid.cells, grid.entries)]
        busiest = int(grid.cells[:, 1].max())
        passes = math.ceil(busiest / _EDGES_IN_PASS)

        def classify(keys: Array) -> Array:
            launch = partial(_classify.launch, keys, *tables, *grid.frame, shape=keys.shape[1])
            answers: Array = launch(0, min(busiest, _EDGES_IN_PASS))
            for number in range(1, passes):
                more = launch(number * _EDGES_IN_PASS, _EDGES_IN_PASS)
                answers = _combine.launch(answers, more, shape=more.shape)
            return answers

        return points.select(classify, partial(_exact.contains, edges))
