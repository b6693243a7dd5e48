"""Filter a GeoParquet file or folder by a viewport and by a polygon, check both, and draw the result.

    python examples/geoparquet_filter.py
    python examples/geoparquet_filter.py places.parquet --viewport 2.2 48.8 2.5 48.9 --polygon area.geojson

The viewport is tested against each row's bounding box. The polygon is tested against the centre of
that box, which for a point is the point itself. Both are in the file's own coordinates.
In degrees, a box or viewport whose MINX is greater than its MAXX crosses the antimeridian.
"""

import argparse
import json
import re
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
DEGREES = "OGC:CRS84"
MOST_DRAWN = 200_000


class BadInput(Exception):
    pass


def read_dataset(path, column=None):
    """The bounds of every row of a file, or of a folder's parts in order of name; and whether x may wrap."""
    parts = find_parts(path) if Path(path).is_dir() else [path]
    bounds, systems = zip(*(read_part(part, column) for part in parts), strict=True)
    for part, system in zip(parts, systems, strict=True):
        if name_of(system) != name_of(systems[0]):
            raise BadInput(f"{part} and {parts[0]} have different coordinate systems; convert them to one")
    return np.concatenate(bounds), may_be_degrees(systems[0])


def find_parts(folder):
    """Writers keep their own notes beside the parts, under names such as _SUCCESS and .part-0.crc."""

    def is_part(path):
        if not path.is_file() or any(name[0] in "._" for name in path.relative_to(folder).parts):
            return False
        with path.open("rb") as file:
            return "parq" in path.suffix.lower() or file.read(4) == b"PAR1"

    parts = sorted(filter(is_part, Path(folder).rglob("*")))
    if not parts:
        raise BadInput(f"there is no Parquet file in {folder}")
    return parts


def name_of(system):
    """Writers spell one system in many ways. GeoParquet puts longitude first in EPSG:4326 too."""
    if isinstance(system, dict) and isinstance(system.get("id"), dict):
        system = f"{system['id'].get('authority')}:{system['id'].get('code')}"
    return DEGREES if system == "EPSG:4326" else system


def may_be_degrees(system):
    if isinstance(system, dict):
        return "ProjectedCRS" not in json.dumps(system)
    return system is None or name_of(system) == DEGREES


def read_part(path, column):
    """(minx, miny, maxx, maxy) for each row, NaN where it is null or empty; and the coordinate system."""
    try:
        with pq.ParquetFile(path) as file:
            column, details, covering = describe_column(file.schema_arrow, column)
            system = details.get("crs", DEGREES)
            kinds = details.get("geometry_types") or ["Point"]
            # A covering saves parsing the geometries, but may be rounded, which would move points.
            bounds = (
                covering_bounds(file, covering) if covering else np.full((file.metadata.num_rows, 4), np.nan)
            )
            crossing = crosses_antimeridian(bounds) & may_be_degrees(system)
            ordinary = (bounds[:, :2] <= bounds[:, 2:]).all(axis=1) & np.isfinite(bounds).all(axis=1)
            unknown = ~crossing & (~ordinary | any(kind.startswith("Point") for kind in kinds))
            if unknown.any():
                values = file.read([column]).column(column)
                bounds[unknown] = geometry_bounds(values.filter(unknown), column, details)
    except (OSError, pa.ArrowInvalid) as error:
        raise BadInput(f"cannot read {path} as Parquet: {error}") from None
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None
    return bounds, system


def geometry_bounds(values, column, details):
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
    """The geometry column's name, what the file's "geo" metadata says about it, and its covering."""
    try:
        geo = json.loads((schema.metadata or {}).get(b"geo", "{}"))
        column = column or geo.get("primary_column", "geometry")
        details = dict((geo.get("columns") or {}).get(column) or {})
        covering = (details.get("covering") or {}).get("bbox")
    except (ValueError, AttributeError, TypeError) as error:
        raise BadInput(f'the file\'s "geo" metadata is damaged: {error}') from None
    if column not in schema.names:
        raise BadInput(f"there is no column {column!r}; choose one with --column: {', '.join(schema.names)}")
    return column, details, covering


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


def crosses_antimeridian(bounds):
    minx, miny, maxx, maxy = np.transpose(bounds)
    return (maxx >= -180) & (maxx < minx) & (minx <= 180) & (miny <= maxy)


def split(bounds):
    """Boxes that do not cross the antimeridian, and the row that each is a piece of."""
    crossing = np.flatnonzero(crosses_antimeridian(bounds))
    pieces = np.concatenate([bounds, bounds[crossing]])
    pieces[crossing, 2], pieces[len(bounds) :, 0] = 180, -180
    return pieces, np.concatenate([np.arange(len(bounds)), crossing])


def centres_of(bounds):
    with np.errstate(invalid="ignore"):  # a geometry may reach to infinity
        centres = (bounds[:, :2] + bounds[:, 2:]) / 2
    crossing = crosses_antimeridian(bounds)
    centres[crossing, 0] += np.where(centres[crossing, 0] > 0, -180, 180)
    return centres


def overlaps(bounds, viewport):
    """The viewport's rows by numpy, with no box split."""
    (minx, miny, maxx, maxy), (left, bottom, right, top) = bounds.T, viewport
    crossings = (minx > maxx).astype(int) + (left > right)
    across = (minx <= right).astype(int) + (maxx >= left) + crossings >= 2
    return across & (miny <= top) & (maxy >= bottom)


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
        bounds, may_wrap = read_dataset(path, options.column)
    centres = centres_of(bounds)
    located = centres[np.isfinite(centres).all(axis=1)]
    if not len(located):
        raise BadInput("the file has no geometry that is not null or empty")
    print(f"Read {len(bounds):,} rows, {len(bounds) - len(located):,} of them null or empty")

    low, high = np.percentile(located, [2, 98], axis=0)
    viewport = options.viewport or [*(low + (high - low) / 4), *(high - (high - low) / 4)]
    polygon = read_polygon(options.polygon) if options.polygon else flower(low, high)

    views = np.array([viewport])
    if may_wrap and crosses_antimeridian(viewport):
        print("The viewport crosses the antimeridian")
        views, _ = split(views)

    pieces, owners = split(bounds)
    boxes, points = geometry.Boxes(pieces), geometry.Points(centres)

    def intersecting():
        found = np.concatenate([boxes.intersecting(view) for view in views])
        return np.unique(owners[found]) if len(views) > 1 or len(pieces) > len(bounds) else found

    in_view = query("Viewport", intersecting, overlaps(bounds, viewport), "numpy")
    inside = query(
        "Polygon", lambda: points.within(polygon), shapely.contains_xy(polygon, centres), "shapely"
    )
    outline = shapely.box(*np.where(np.isinf(views), [*located.min(axis=0), *located.max(axis=0)], views).T)
    draw(options.out, centres, [("Viewport", in_view, outline), ("Polygon", inside, polygon)])


def spell_out_viewport(arguments):
    """argparse takes -1e6 for an option, unless a space comes first. Commas may separate the sides."""
    wanted = 0
    for argument in arguments:
        option, _, value = argument.partition("=")
        if len(option) > 2 and "--viewport".startswith(option):
            yield option
            argument, wanted = value, 4
        if wanted > 0 and not argument.startswith("--"):
            sides = re.findall(r"[^\s,()\[\]]+", argument.replace("\N{MINUS SIGN}", "-"))
            wanted -= len(sides)
            yield from (f" {side}" for side in sides)
        else:
            wanted = 0
            yield argument


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", nargs="?", type=Path, help="a GeoParquet file or folder (default: a sample)")
    parser.add_argument("--column", help="the geometry column (default: the file's primary one)")
    parser.add_argument("--viewport", nargs=4, type=float, metavar=("MINX", "MINY", "MAXX", "MAXY"))
    parser.add_argument("--polygon", type=Path, help="a GeoJSON or WKT file")
    parser.add_argument("--rows", type=int, default=1_000_000, help="how many points to generate")
    parser.add_argument("--out", type=Path, default=Path("out/geoparquet_filter.png"))
    try:
        run(parser.parse_args([*spell_out_viewport(sys.argv[1:] if arguments is None else arguments)]))
    except (BadInput, ValueError, OSError, gk.Error) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
