"""`glkernel.geometry` beside numpy and shapely, on float64 Web Mercator coordinates.

    python benchmarks/geometry.py

A query's time runs from the call to the row numbers in a numpy array. Uploading and building a tree
are timed apart. Every result is compared before it is timed. Without shapely, its columns are left out.
"""

import time
from functools import partial

import numpy as np
from timing import race, table

import glkernel as gk
from glkernel import geometry

try:
    import shapely
except ImportError:
    shapely = None

WORLD = 2.0e7


def timed(label, build):
    start = time.perf_counter()
    built = build()
    print(f"{label}: {1e3 * (time.perf_counter() - start):.0f} ms")
    return built


def header(first, peers):
    return [first, "Rows", "glkernel, ms", *(f"{peer}, ms (speed-up)" for peer in peers)]


def compare(label, ours, peers):
    rows = ours()
    for peer in peers:
        np.testing.assert_array_equal(rows, np.sort(peer()))
    own, *others = (taken.median * 1e3 for taken in race(dict(enumerate([ours, *peers]))).values())
    return [label, f"{len(rows):,}", f"{own:.1f}", *(f"{ms:.1f} ({ms / own:.2f}×)" for ms in others)]


def numpy_boxes(minx, miny, maxx, maxy, view):
    return np.flatnonzero((minx <= view[2]) & (miny <= view[3]) & (maxx >= view[0]) & (maxy >= view[1]))


def bench_boxes(rng, n):
    low = rng.uniform(-WORLD, WORLD, (n, 2))
    bounds = np.hstack([low, low + rng.uniform(0, 2000, (n, 2))])
    boxes = timed(f"Upload {n:,} boxes", lambda: geometry.Boxes(bounds))
    peers = {
        "numpy, (n, 4)": partial(numpy_boxes, *bounds.T),
        "numpy, four arrays": partial(numpy_boxes, *bounds.T.copy()),
    }
    if shapely:
        tree = timed("Build an STRtree", lambda: shapely.STRtree(shapely.box(*bounds.T)))
        peers["STRtree, unsorted"] = lambda view: tree.query(shapely.box(*view))
    rows = []
    for share in (0.01, 0.5, 0.99):
        view = np.array([-1, -1, 1, 1]) * WORLD * share**0.5
        others = [partial(peer, view) for peer in peers.values()]
        rows.append(compare(f"{share:.0%}", partial(boxes.intersecting, view), others))
    print(f"\n{table(header('Pass rate', peers), rows)}")


def numpy_points(xy, ring):
    """Ray crossing, with the points sorted by y so that an edge meets only those level with it."""
    order = np.argsort(xy[:, 1])
    x, y = xy[order].T.copy()
    inside = np.zeros(len(xy), bool)
    for (x0, y0), (x1, y1) in zip(ring, np.roll(ring, -1, axis=0), strict=True):
        level = slice(*np.searchsorted(y, sorted((y0, y1))))
        inside[level] ^= ((x1 - x0) * (y[level] - y0) > (y1 - y0) * (x[level] - x0)) == (y1 > y0)
    return np.sort(order[inside])


def rings(rng):
    for label, vertices, spikes in [("smooth", 1000, 0.0), ("spiky", 1000, 0.3), ("smooth", 100_000, 0.0)]:
        angle = np.linspace(0, 2 * np.pi, vertices, endpoint=False)
        radius = 0.8 + 0.15 * np.sin(7 * angle) + 0.03 * np.sin(41 * angle) - spikes * rng.random(vertices)
        yield f"{vertices:,} vertices, {label}", WORLD * (radius * [np.cos(angle), np.sin(angle)]).T


def shapely_points(prepared, x, y):
    return np.flatnonzero(shapely.contains_xy(prepared, x, y))


def bench_points(rng, n):
    xy = rng.uniform(-WORLD, WORLD, (n, 2))
    points = timed(f"\nUpload {n:,} points", lambda: geometry.Points(xy))
    rows = []
    for label, ring in rings(rng):
        peers = [partial(numpy_points, xy, ring)]
        if shapely:
            polygon = shapely.Polygon(ring)
            shapely.prepare(polygon)
            peers.append(partial(shapely_points, polygon, *xy.T.copy()))
        rows.append(compare(label, partial(points.within, [ring]), peers))
    names = ["numpy", "prepared shapely"] if shapely else ["numpy"]
    print(f"\n{table(header('Polygon', names), rows)}")


def main():
    with gk.Device() as device:
        print(f"{device.renderer}, {device.profile}\n")
        rng = np.random.default_rng(0)
        bench_boxes(rng, 2_000_000)
        bench_points(rng, 1_000_000)


if __name__ == "__main__":
    main()
