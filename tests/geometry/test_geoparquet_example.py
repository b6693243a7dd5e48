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
        return example["read_bounds"](write(tmp_path, columns, **details))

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
