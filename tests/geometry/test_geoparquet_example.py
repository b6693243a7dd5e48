import json
import runpy
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely
from PIL import Image

SHAPES = [shapely.box(0, 1, 2, 3), None, shapely.Polygon(), shapely.Polygon([(5, 5), (9, 6), (7, 8)])]
BOUNDS = shapely.bounds(SHAPES)
WKB = pa.array(shapely.to_wkb(SHAPES), pa.binary())


@pytest.fixture(scope="module")
def example():
    return runpy.run_path(str(Path(__file__).parents[2] / "examples" / "geoparquet_filter.py"))


def write(folder, columns, **details):
    name = next(iter(columns))
    geo = {"version": "1.1.0", "primary_column": name, "columns": {name: {"encoding": "WKB", **details}}}
    table = pa.table(columns).replace_schema_metadata({"geo": json.dumps(geo)})
    pq.write_table(table, folder / "in.parquet", row_group_size=3)
    return str(folder / "in.parquet")


def test_generated_data(default_device, example, tmp_path, capsys):
    example["main"](["--rows", "20011", "--out", str(tmp_path / "out.png")])
    assert capsys.readouterr().out.count("the same as") == 2
    pixels = np.asarray(Image.open(tmp_path / "out.png").convert("RGB")).astype(int)
    assert (pixels[..., 0] - pixels[..., 2] > 100).sum() > 1000  # the orange of matching rows


def test_a_users_file_viewport_and_polygon(default_device, example, tmp_path, capsys):
    area = tmp_path / "area.geojson"
    feature = {"type": "Feature", "properties": {}, "geometry": shapely.box(6, 6, 8, 8).__geo_interface__}
    area.write_text(json.dumps({"type": "FeatureCollection", "features": [feature]}))
    options = ["--viewport", "-1", "-1", "5", "5", "--polygon", str(area), "--out", str(tmp_path / "out.png")]
    example["main"]([write(tmp_path, {"geom": WKB}), *options])
    output = capsys.readouterr().out
    assert all(part in output for part in ("2 of them null or empty", "Viewport: 2 rows", "Polygon: 1 rows"))


def test_encodings(example, tmp_path):
    def read(columns, **details):
        return example["read_dataset"](write(tmp_path, columns, **details))[0]

    def rings(shape):
        return [[{"x": x, "y": y} for x, y in ring.coords] for ring in shapely.get_rings(shape)]

    np.testing.assert_array_equal(read({"geom": WKB}), BOUNDS)
    nested = pa.array([None if shape is None else [rings(shape)] for shape in SHAPES])
    np.testing.assert_array_equal(read({"geom": nested}, encoding="multipolygon"), BOUNDS)

    expected = [[1, 2, 1, 2], [np.nan] * 4]
    np.testing.assert_array_equal(
        read({"p": pa.array([{"x": 1.0, "y": 2.0}, None])}, encoding="point"), expected
    )
    interleaved = pa.array([[1.0, 2.0], [np.nan, np.nan]], pa.list_(pa.float64(), 2))
    np.testing.assert_array_equal(read({"p": interleaved}, encoding="point"), expected)

    sides = ["xmin", "ymin", "xmax", "ymax"]
    boxes = pa.array([None if np.isnan(row[0]) else dict(zip(sides, row + 1, strict=True)) for row in BOUNDS])
    covering = {"bbox": {side: ["box", side] for side in sides}}
    covered = read({"geom": WKB, "box": boxes}, covering=covering, geometry_types=["Polygon"])
    np.testing.assert_array_equal(covered, BOUNDS + 1)


def covered(folder, shapes, boxes, **details):
    sides = ["xmin", "ymin", "xmax", "ymax"]
    columns = {
        "geom": pa.array(shapely.to_wkb(shapes), pa.binary()),
        "box": pa.array([box and dict(zip(sides, map(float, box), strict=True)) for box in boxes]),
    }
    covering = {"bbox": {side: ["box", side] for side in sides}}
    return write(folder, columns, **{"covering": covering, "geometry_types": ["MultiPolygon"], **details})


@pytest.fixture
def matches(default_device, example, monkeypatch):
    """The rows in the viewport, and those in the polygon."""

    def run(*arguments):
        panels = []
        monkeypatch.setitem(example["main"].__globals__, "draw", lambda *drawn: panels.extend(drawn[2]))
        example["main"](list(map(str, arguments)))
        return [rows.tolist() for _, rows, _ in panels]

    return run


@pytest.mark.parametrize("kinds", [["MultiPolygon"], []])
def test_boxes_and_viewports_across_the_antimeridian(matches, tmp_path, kinds):
    fiji = shapely.MultiPolygon([shapely.box(177, -19, 180, -16), shapely.box(-180, -19, -179, -16)])
    others = [(-173, -18, -171, -13), (166, -18, 170, -13), (20, -18, 30, -13)]
    shapes = [fiji, *(shapely.box(*box) for box in others)]
    path = covered(tmp_path, shapes, [(177, -19, -179, -16), *others], geometry_types=kinds)
    (tmp_path / "area").write_text(shapely.box(178, -20, 180, -10).wkt)
    for left, right, rows in [(178, 179, [0]), (-179.5, -172, [0, 1]), (0, 40, [3]), (169, -175, [0, 2])]:
        assert matches(path, "--viewport", left, -20, right, 0, "--polygon", tmp_path / "area") == [rows, [0]]


def test_a_projected_viewport_does_not_wrap(matches, tmp_path):
    with pytest.raises(SystemExit, match="inverted"):
        matches(write(tmp_path, {"geom": WKB}, crs={"type": "ProjectedCRS"}), "--viewport", 5, 0, 1, 9)


@pytest.mark.parametrize("details", [{}, {"covering": None}, {"covering": {"bbox": None}}])
def test_a_row_without_a_covering_is_placed_by_its_geometry(example, tmp_path, details):
    boxes = [None, (0, 0, -1, -1), (np.inf, np.inf, -np.inf, -np.inf), BOUNDS[3].tolist()]
    bounds, _ = example["read_dataset"](covered(tmp_path, SHAPES, boxes, **details))
    np.testing.assert_array_equal(bounds, BOUNDS)


@pytest.mark.parametrize(
    "options",
    [
        ["--viewport", "-1e6", "-1.5E+3", "4.", "4"],
        ["--viewport", "-inf", "-inf", "4", "inf"],
        ["--viewport", "-1,-2,4,4"],
        ["--viewport", "[-1,", "\N{MINUS SIGN}2,", "4,", "4]"],
        ["--view=-1, -2, 4, 4"],
    ],
)
def test_a_viewport_with_negative_numbers(matches, tmp_path, options):
    assert matches(*options, write(tmp_path, {"geom": WKB}))[0] == [0]


def test_a_folder_of_parts(matches, tmp_path):
    for name in ("year=1", "year=2", "year=3", "_temporary", "empty"):
        (tmp_path / name).mkdir()
    write(tmp_path / "year=1", {"geom": WKB})
    write(tmp_path / "year=2", {"geom": WKB[:0]}, crs={"id": {"authority": "EPSG", "code": 4326}})
    Path(covered(tmp_path / "year=3", SHAPES[:1], [(0, 1, 2, 3)])).rename(tmp_path / "year=3" / "000000_0")
    write(tmp_path / "_temporary", {"geom": WKB})
    for name in ("_SUCCESS", ".in.parquet.crc", "README.md"):
        (tmp_path / name).write_text("notes")
    assert matches(tmp_path, "--viewport", 0, 0, 9, 9)[0] == [0, 3, 4]

    with pytest.raises(SystemExit, match="no Parquet file"):
        matches(tmp_path / "empty")
    write(tmp_path / "year=2", {"geom": WKB}, crs={"id": {"authority": "EPSG", "code": 3857}})
    with pytest.raises(SystemExit, match="year=2.* different coordinate systems"):
        matches(tmp_path)
    (tmp_path / "year=2" / "in.parquet").write_text("cut short")
    with pytest.raises(SystemExit, match="cannot read .*year=2"):
        matches(tmp_path)


def test_bad_files(default_device, example, tmp_path):
    def fails(message, *arguments):
        with pytest.raises(SystemExit, match=message):
            example["main"]([*map(str, arguments), "--out", str(tmp_path / "out.png")])

    (tmp_path / "text").write_text("not Parquet")
    fails("cannot read", tmp_path / "missing.parquet")
    fails("cannot read", tmp_path / "text")
    fails("choose one with --column: geom", write(tmp_path, {"geom": WKB}), "--column", "other")
    fails("GeoJSON or WKT", write(tmp_path, {"geom": WKB}), "--polygon", tmp_path / "text")
    fails("inverted", write(tmp_path, {"geom": WKB}), "--viewport", 5, 5, 1, 1)
    fails("does not hold WKB", write(tmp_path, {"geom": pa.array([b"junk"])}))
    fails("does not hold WKB", write(tmp_path, {"geom": pa.array([1.5])}))
    fails("does not hold point", write(tmp_path, {"geom": WKB}, encoding="point"))
    fails("unknown encoding", write(tmp_path, {"geom": WKB}, encoding="WKT"))
    fails("no geometry", write(tmp_path, {"geom": WKB[1:3]}))
