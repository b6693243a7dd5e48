"""Bounding boxes against a viewport.

Boxes and viewport are rounded to float32 *keys* by one monotonic map. So where two keys differ, the
coordinates differ in the same direction, and only a box with a key equal to the viewport's is uncertain.
A device that flushes subnormals only makes more keys equal.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from glkernel import Array, kernel, thread

from ._filter import NO, UNCERTAIN, YES, Coordinates
from ._inputs import Floats, table, viewport_of


@kernel
def _classify(boxes: Any, left: float, bottom: float, right: float, top: float) -> Any:
    minx, miny, maxx, maxy = boxes[thread.x, 0], boxes[thread.x, 1], boxes[thread.x, 2], boxes[thread.x, 3]
    if minx < right and miny < top and maxx > left and maxy > bottom:
        return np.uint8(YES)
    if minx <= right and miny <= top and maxx >= left and maxy >= bottom:
        return np.uint8(UNCERTAIN)
    return np.uint8(NO)


class Boxes:
    """Bounding boxes on the current device, to be queried many times.

    `bounds` is (n, 4), with rows (minx, miny, maxx, maxy), such as `gdf.bounds` or
    `shapely.bounds(geometries)`. It is copied. A row with NaN never matches.
    """

    def __init__(self, bounds: ArrayLike) -> None:
        self._coordinates = Coordinates(table(bounds, 4, "bounds", "gdf.bounds"), transposed=False)

    def __len__(self) -> int:
        return len(self._coordinates.rows)

    def __repr__(self) -> str:
        return f"<glkernel.geometry.Boxes, {len(self)} rows>"

    def intersecting(self, viewport: ArrayLike) -> NDArray[np.intp]:
        """The ascending row numbers of boxes that overlap or touch `(minx, miny, maxx, maxy)`."""
        box = viewport_of(viewport)
        sides = self._coordinates.keys(box).tolist()

        def classify(keys: Array) -> Array:
            answers: Array = _classify.launch(keys, *sides, shape=len(keys))
            return answers

        def decide(rows: Floats) -> NDArray[np.bool_]:
            return np.asarray(((rows[:, :2] <= box[2:]) & (rows[:, 2:] >= box[:2])).all(axis=1))

        return self._coordinates.select(classify, decide)
