"""Users' coordinates, viewports and polygons, as checked float64 arrays."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

#: Polygons stay within this, which leaves float32 room for differences and margins.
LARGEST_COORDINATE = 1e30


def _floats(data: Any, name: str, expected: str) -> Floats:
    """A copy, so that later changes to `data` do not reach it."""
    if isinstance(data, np.ma.MaskedArray):
        raise TypeError(f"{name} is a masked array; use .filled(np.nan), as NaN rows never match")
    try:
        array = np.asarray(data)
    except ValueError:
        raise ValueError(f"{name} must be {expected}, but its rows differ in length") from None
    if array.dtype.kind in "fiuO":
        try:
            return np.array(array, dtype=np.float64, order="C")
        except (TypeError, ValueError):
            pass
    raise TypeError(f"{name} must be {expected}, but it holds {array.dtype} values that are not real numbers")


def table(data: Any, columns: int, name: str, example: str) -> Floats:
    expected = f"an (n, {columns}) array such as {example}"
    array = _floats(data, name, expected)
    if array.shape == (0,):
        return array.reshape(0, columns)
    if array.ndim != 2 or array.shape[1] != columns:
        raise ValueError(f"{name} must be {expected}, but its shape is {array.shape}")
    return array


def viewport_of(data: Any) -> Floats:
    expected = "(minx, miny, maxx, maxy), such as geometry.bounds"
    box = _floats(data, "the viewport", expected)
    if box.shape != (4,):
        raise ValueError(f"the viewport must be {expected}, but its shape is {box.shape}")
    if np.isnan(box).any():
        raise ValueError(f"the viewport {tuple(box.tolist())} holds NaN; use an infinity for an open side")
    for axis, low, high in zip("xy", box[:2], box[2:], strict=True):
        if low > high:
            raise ValueError(
                f"the viewport is inverted: min{axis} = {low} is above max{axis} = {high}. The order is "
                "(minx, miny, maxx, maxy); to cross the antimeridian, query each side"
            )
    return box


def edges_of(polygon: Any) -> Floats:
    """One row `(x0, y0, x1, y1)` for each edge of each ring. Open rings are closed."""
    edges = [np.hstack([ring, np.roll(ring, -1, axis=0)]) for ring in _rings(polygon)]
    return np.concatenate([np.empty((0, 4)), *edges])


def _rings(polygon: Any) -> Iterator[Floats]:
    polygon = getattr(polygon, "__geo_interface__", polygon)
    if isinstance(polygon, Mapping):
        yield from _rings(_content(polygon))
    elif not _is_sequence(polygon):
        raise TypeError(
            "a polygon is a list of rings of (x, y) pairs, or has __geo_interface__; "
            f"found {type(polygon).__name__} instead"
        )
    elif len(polygon) and _is_position(next(iter(polygon))):
        yield _ring(polygon)
    else:
        for part in polygon:
            yield from _rings(part)


def _is_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def _is_position(value: Any) -> bool:
    return _is_sequence(value) and len(value) > 0 and np.isscalar(value[0])


def _content(geojson: Mapping[str, Any]) -> Any:
    kind = geojson.get("type")
    if kind in ("Polygon", "MultiPolygon") and "coordinates" in geojson:
        return geojson["coordinates"]
    if kind == "Feature":
        return geojson.get("geometry") or ()
    if kind in ("FeatureCollection", "GeometryCollection"):
        members = geojson.get("features") or geojson.get("geometries") or ()
        if len(members) > 1:
            raise ValueError(
                f"the {kind} has {len(members)} members, which may overlap or share borders: "
                "merge them with union_all(), or query one at a time"
            )
        return members
    raise TypeError(f"expected a Polygon or a MultiPolygon with coordinates, not a {kind}")


def _ring(positions: Any) -> Floats:
    ring = _floats(positions, "a ring", "an (m, 2) array of vertices")
    if ring.ndim != 2 or not 2 <= ring.shape[1] <= 4 or len(ring) < 3:
        raise ValueError(f"a ring must be an (m, 2) array of at least 3 vertices, not of shape {ring.shape}")
    ring = ring[:, :2]
    if not (np.abs(ring) <= LARGEST_COORDINATE).all():
        raise ValueError(f"a polygon's coordinates must be finite and within ±{LARGEST_COORDINATE}")
    return ring[:-1] if (ring[0] == ring[-1]).all() else ring
