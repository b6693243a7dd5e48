"""Filter a GeoParquet file by a viewport and by a polygon, check both, and draw the result.

    python examples/geoparquet_filter.py
    python examples/geoparquet_filter.py places.parquet --viewport 2.2 48.8 2.5 48.9 --polygon area.geojson

The viewport is tested against each row's bounding box. The polygon is tested against the centre of
that box, which for a point is the point itself. Both are in the file's own coordinates.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import shapely
from matplotlib.figure import Figure

import glkernel as gk
from glkernel import geometry

GEOARROW = {"point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon"}
MOST_DRAWN = 200_000


class BadInput(Exception):
    pass


def read_bounds(path, column=None):
    """(minx, miny, maxx, maxy) for each row of a GeoParquet file; NaN where it is null or empty."""
    try:
        with pq.ParquetFile(path) as file:
            column, details = describe_column(file.schema_arrow, column)
            covering = details.get("covering", {}).get("bbox")
            kinds = details.get("geometry_types") or ["Point"]
            # A covering saves parsing the geometries, but may be rounded, which would move points.
            if covering and not any(kind.startswith("Point") for kind in kinds):
                return covering_bounds(file, covering)
            values = file.read([column]).column(column)
    except (OSError, pa.ArrowInvalid) as error:
        raise BadInput(f"cannot read {path} as Parquet: {error}") from None
    encoding = details.get("encoding", "WKB")
    if encoding != "WKB" and encoding not in GEOARROW:
        raise BadInput(f"column {column!r} has the unknown encoding {encoding!r}")
    decode = wkb_bounds if encoding == "WKB" else geoarrow_bounds
    try:
        chunks = [decode(getattr(chunk, "storage", chunk)) for chunk in values.chunks]
    except (shapely.errors.ShapelyError, NotImplementedError, TypeError, KeyError) as error:
        raise BadInput(f"column {column!r} does not hold {encoding} geometries: {error}") from None
    return np.concatenate([np.empty((0, 4)), *chunks])


def describe_column(schema, column):
    """The geometry column's name, and what the file's "geo" metadata says about it."""
    try:
        geo = json.loads((schema.metadata or {}).get(b"geo", "{}"))
        column = column or geo.get("primary_column", "geometry")
        details = dict(geo.get("columns", {}).get(column, {}))
    except (ValueError, AttributeError, TypeError) as error:
        raise BadInput(f'the file\'s "geo" metadata is damaged: {error}') from None
    if column not in schema.names:
        raise BadInput(f"there is no column {column!r}; choose one with --column: {', '.join(schema.names)}")
    return column, details


def covering_bounds(file, covering):
    try:
        paths = [covering[side] for side in ("xmin", "ymin", "xmax", "ymax")]
        table = file.read(sorted({column for column, _ in paths}))
        return np.column_stack([floats(pc.struct_field(table[column], field)) for column, field in paths])
    except (KeyError, ValueError, TypeError) as error:
        raise BadInput(f"the bbox covering {covering} does not match the file's columns: {error}") from None


def floats(values):
    return np.asarray(pc.fill_null(values.cast(pa.float64()), np.nan))


def wkb_bounds(values):
    return shapely.bounds(shapely.from_wkb(values.to_numpy(zero_copy_only=False)))


def geoarrow_bounds(values):
    """Bounds of coordinates nested in any number of lists."""
    bounds = np.full((len(values), 4), np.nan)
    row = np.arange(len(values))
    while pa.types.is_list(values.type) or pa.types.is_large_list(values.type):
        row = np.repeat(row, np.asarray(pc.fill_null(pc.list_value_length(values), 0)))
        values = values.flatten()
    if pa.types.is_fixed_size_list(values.type):  # interleaved: [x, y]
        x, y = (floats(pc.list_element(values, axis)) for axis in (0, 1))
    elif pa.types.is_struct(values.type):
        x, y = (floats(pc.struct_field(values, axis)) for axis in "xy")
    else:
        raise TypeError(f"found {values.type} where coordinates belong")
    for side, (extreme, coordinate) in enumerate([(np.fmin, x), (np.fmin, y), (np.fmax, x), (np.fmax, y)]):
        extreme.at(bounds[:, side], row, coordinate)
    return bounds


def read_polygon(path):
    """The union of the polygons in a GeoJSON or WKT file."""
    try:
        text = Path(path).read_text(encoding="utf-8-sig").strip()
        shape = shapely.from_geojson(text) if text.startswith("{") else shapely.from_wkt(text)
        if shape.geom_type == "GeometryCollection":
            shape = shapely.union_all(shape.geoms)
    except (OSError, UnicodeError, shapely.errors.ShapelyError) as error:
        raise BadInput(f"cannot read {path} as GeoJSON or WKT: {error}") from None
    if shape.geom_type not in ("Polygon", "MultiPolygon"):
        raise BadInput(f"{path} holds a {shape.geom_type}, not a polygon")
    return shape


def write_sample(path, rows):
    """Points around made-up towns, in Web Mercator metres."""
    rng = np.random.default_rng(5)
    towns = rng.uniform((1.55e7, -4.3e6), (1.67e7, -3.5e6), (80, 2))
    spread = rng.uniform(8e3, 7e4, len(towns))
    town = rng.integers(len(towns), size=rows)
    x, y = (towns[town] + rng.normal(size=(rows, 2)) * spread[town, None]).T
    geo = {
        "version": "1.1.0",
        "primary_column": "geometry",
        "columns": {"geometry": {"encoding": "point", "geometry_types": ["Point"], "crs": None}},
    }
    table = pa.table({"geometry": pa.StructArray.from_arrays([x, y], ["x", "y"])})
    pq.write_table(table.replace_schema_metadata({"geo": json.dumps(geo)}), path)


def flower(low, high):
    """A polygon of 1,000 vertices with a hole, inside the given corners."""
    angle = np.linspace(0, 2 * np.pi, 1000, endpoint=False)
    circle = np.column_stack([np.cos(angle), np.sin(angle)]) * (high - low) / 2
    petals = 0.75 + 0.2 * np.sin(7 * angle) + 0.04 * np.sin(41 * angle)
    centre = (low + high) / 2
    return shapely.Polygon(centre + circle * petals[:, None], [centre + circle[::10] * 0.25])


def query(label, run, expected, peer):
    run()  # the first call compiles
    start = time.perf_counter()
    rows = run()
    print(f"{label}: {len(rows):,} rows in {1e3 * (time.perf_counter() - start):.1f} ms", end="")
    if not np.array_equal(rows, np.flatnonzero(expected)):
        sys.exit(f", which differ from {peer}'s")
    print(f", the same as {peer}")
    return rows


def draw(path, centres, panels):
    figure = Figure(figsize=(13, 5), layout="constrained")
    step = 1 + len(centres) // MOST_DRAWN
    dots = {"linestyle": "", "marker": ".", "markeredgewidth": 0}
    dots["markersize"] = np.clip(400 / np.sqrt(len(centres)), 1, 8)
    for axes, (title, rows, outline) in zip(figure.subplots(1, 2), panels, strict=True):
        axes.plot(*centres[::step].T, color="0.7", **dots)
        axes.plot(*centres[rows[rows % step == 0]].T, color="tab:orange", **dots)
        for ring in shapely.get_rings(shapely.get_parts(outline)):
            axes.plot(*shapely.get_coordinates(ring).T, color="tab:blue", linewidth=1)
        axes.set(title=f"{title}: {len(rows):,} of {len(centres):,} rows", aspect="equal")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)
    print(f"Wrote {path}")


def run(options):
    with tempfile.TemporaryDirectory() as folder:
        path = options.file or Path(folder, "towns.parquet")
        if not options.file:
            write_sample(path, options.rows)
        bounds = read_bounds(path, options.column)
    with np.errstate(invalid="ignore"):  # some writers give empty rows infinite bounds
        centres = (bounds[:, :2] + bounds[:, 2:]) / 2
    located = centres[np.isfinite(centres).all(axis=1)]
    if not len(located):
        raise BadInput("the file has no geometry that is not null or empty")
    print(f"Read {len(bounds):,} rows, {len(bounds) - len(located):,} of them null or empty")

    low, high = np.percentile(located, [2, 98], axis=0)
    viewport = options.viewport or [*(low + (high - low) / 4), *(high - (high - low) / 4)]
    polygon = read_polygon(options.polygon) if options.polygon else flower(low, high)

    boxes, points = geometry.Boxes(bounds), geometry.Points(centres)
    overlaps = ((bounds[:, :2] <= viewport[2:]) & (bounds[:, 2:] >= viewport[:2])).all(axis=1)
    in_view = query("Viewport", lambda: boxes.intersecting(viewport), overlaps, "numpy")
    inside = query(
        "Polygon", lambda: points.within(polygon), shapely.contains_xy(polygon, centres), "shapely"
    )
    draw(options.out, centres, [("Viewport", in_view, shapely.box(*viewport)), ("Polygon", inside, polygon)])


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", nargs="?", type=Path, help="a GeoParquet file (default: generated points)")
    parser.add_argument("--column", help="the geometry column (default: the file's primary one)")
    parser.add_argument("--viewport", nargs=4, type=float, metavar=("MINX", "MINY", "MAXX", "MAXY"))
    parser.add_argument("--polygon", type=Path, help="a GeoJSON or WKT file")
    parser.add_argument("--rows", type=int, default=1_000_000, help="how many points to generate")
    parser.add_argument("--out", type=Path, default=Path("out/geoparquet_filter.png"))
    try:
        run(parser.parse_args(arguments))
    except (BadInput, ValueError, OSError, gk.Error) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
