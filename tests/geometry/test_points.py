import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from support.ops import examples

import glkernel as gk
from glkernel import geometry
from glkernel.geometry import _exact

SQUARE = [(0, 0), (4, 0), (4, 4), (0, 4)]


def expected_rows(polygon, xy):
    # Shapely answers its first query of a polygon by another rule, which differs where parts overlap.
    shapely.contains_xy(polygon, shapely.get_coordinates(polygon)[:3])
    return np.flatnonzero(shapely.contains_xy(polygon, xy))


def assert_like_shapely(polygon, xy):
    rows = geometry.Points(xy).within(polygon)
    assert rows.dtype == np.intp
    np.testing.assert_array_equal(rows, expected_rows(polygon, xy))
    return rows


def star(vertices, centre, radius, spikes=0.0):
    angle = np.linspace(0, 2 * np.pi, vertices, endpoint=False)
    reach = 0.85 + 0.15 * np.sin(7 * angle) - spikes * np.random.default_rng(vertices).random(vertices)
    return centre + radius * (reach * [np.cos(angle), np.sin(angle)]).T


def near_boundary(polygon, n, rng, largest_gap):
    """Points at every distance from the edges, down to none, and level with the vertices."""
    vertices = shapely.get_coordinates(polygon)
    i = rng.integers(len(vertices) - 1, size=n)
    share = np.where(rng.random((n, 1)) < 0.2, 0, rng.random((n, 1)))
    gap = rng.choice([-1, 0, 1], (n, 2)) * largest_gap * 10 ** rng.uniform(-12, 0, (n, 1))
    return vertices[i] + share * (vertices[i + 1] - vertices[i]) + gap


@pytest.fixture
def doubts(monkeypatch):
    """How many points went to the host."""
    counts, contains = [], _exact.contains
    monkeypatch.setattr(_exact, "contains", lambda edges, xy: counts.append(len(xy)) or contains(edges, xy))
    return counts


@pytest.mark.parametrize("elsewhere", [100_003, 5003], ids=["few match", "many match"])
def test_holes_and_parts_at_mercator_scale(any_device, elsewhere):
    rng = np.random.default_rng(0)
    centre = np.array([1.7e7, -1.2e7])
    lake, island = star(101, centre, 1e6)[::-1], star(31, centre, 3e5)
    polygon = shapely.MultiPolygon([(star(1009, centre, 3e6, 0.2), [lake]), (island[::-1], [])])
    xy = np.concatenate([rng.uniform(-2e7, 2e7, (elsewhere, 2)), near_boundary(polygon, 10_007, rng, 1e4)])
    rows = assert_like_shapely(polygon, xy)
    assert not np.array_equal(rows, expected_rows(polygon, xy.astype(np.float32)))


lattice_rings = st.lists(st.tuples(st.integers(0, 8), st.integers(0, 8)), min_size=4, max_size=9)


@examples(30)
@given(
    rings=st.lists(lattice_rings, min_size=1, max_size=3),
    step=st.sampled_from([1.0, 0.1, 1e-7, 3e6, 1e-45, 1e20]),
    shift=st.sampled_from([0.0, -1e3, 2e8]),
)
def test_crossing_overlapping_and_degenerate_rings(device, rings, step, shift):
    polygon = shapely.MultiPolygon([((np.array(ring) + shift) * step, []) for ring in rings])
    xy = (np.mgrid[-1:9:0.25, -1:9:0.25].reshape(2, -1).T + shift) * step
    assert_like_shapely(polygon, xy)


@examples(30)
@given(seed=st.integers(0, 999), radius=st.integers(-2, 7), spread=st.integers(0, 7))
def test_polygons_of_any_size_far_from_the_bulk_of_the_points(device, seed, radius, spread):
    rng = np.random.default_rng(seed)
    centre = rng.uniform(-1, 1, 2) * 10.0**spread
    polygon = shapely.Polygon(star(int(rng.integers(3, 60)), centre, 10.0**radius, 0.5))
    bulk = rng.normal(size=(3001, 2))
    assert_like_shapely(polygon, np.concatenate([bulk, near_boundary(polygon, 2003, rng, 10.0**radius)]))


def test_the_device_decides_nearly_every_point(default_device, doubts):
    xy = np.random.default_rng(1).uniform(1.5e7, 2e7, (300_007, 2))
    xy[0] = 0
    assert_like_shapely(shapely.Polygon(star(1000, 1.75e7, 2.5e6)), xy)
    assert 0 < sum(doubts) < 100


def test_a_ring_of_100_000_vertices(device):
    rng = np.random.default_rng(2)
    polygon = shapely.Polygon(star(100_000, 1.9e7, 1e5, 0.001))
    around = 1.9e7 + rng.uniform(-1e5, 1e5, (20_011, 2))
    assert_like_shapely(polygon, np.concatenate([around, near_boundary(polygon, 2003, rng, 100)]))


def test_100_000_vertices_in_one_cell(device, doubts):
    polygon = shapely.MultiPolygon([(star(100_000, 0, 1), []), (star(5, 40, 1), [])])
    assert len(assert_like_shapely(polygon, np.random.default_rng(3).uniform(-1, 1, (101, 2)))) > 30
    assert sum(doubts) < 5


def test_nan_infinite_and_huge_points_never_match(device):
    xy = [(1, 1), (np.nan, 1), (1, np.nan), (np.inf, 1), (-np.inf, 1), (1, 1e300), (-1e39, 1), (3, 3)]
    assert geometry.Points(xy).within([SQUARE]).tolist() == [0, 7]
    assert geometry.Points(xy[1:3]).within([SQUARE]).tolist() == []


def test_every_way_to_give_a_polygon(default_device):
    hole = [(1, 1), (3, 1), (3, 3), (1, 3)]
    shape = shapely.Polygon(SQUARE, [hole])
    mapping = shape.__geo_interface__
    feature = {"type": "Feature", "geometry": mapping, "properties": {}}
    points = geometry.Points(shapely.get_coordinates(shapely.points([(0.5, 2), (2, 2), (1, 2), (5, 2)])))
    for polygon in (
        [SQUARE, hole],
        [SQUARE[::-1], hole],
        np.array([SQUARE, hole]),
        [[SQUARE + SQUARE[:1], hole]],
        shapely.force_3d(shape, 9),
        shapely.GeometryCollection([shape]),
        mapping,
        {"type": "FeatureCollection", "features": [feature]},
    ):
        assert points.within(polygon).tolist() == [0]
    assert points.within(SQUARE).tolist() == [0, 1, 2]
    for empty in ([], shapely.Polygon(), shapely.MultiPolygon(), {"type": "Feature", "geometry": None}):
        assert points.within(empty).tolist() == []
    assert geometry.Points(np.empty((0, 2))).within(shape).tolist() == []


@pytest.mark.parametrize(
    ("polygon", "error", "message"),
    [
        (shapely.LineString(SQUARE), TypeError, "LineString"),
        ("POLYGON ((0 0, 1 0, 1 1, 0 0))", TypeError, "str"),
        (None, TypeError, "NoneType"),
        ((0, 0, 1, 1), TypeError, "list of rings"),
        ([[(0, 0), (1, 1)]], ValueError, "at least 3"),
        ([[(0, 0), (1,), (1, 1)]], ValueError, "differ in length"),
        ([[(0, 0), (1, np.nan), (1, 1)]], ValueError, "finite"),
        ([[(0, 0), (1, 1e31), (1, 1)]], ValueError, "within"),
        (shapely.GeometryCollection([shapely.box(0, 0, 1, 1)] * 2), ValueError, "union_all"),
    ],
)
def test_bad_polygons(default_device, polygon, error, message):
    with pytest.raises(error, match=message):
        geometry.Points([(0, 0)]).within(polygon)


def test_bad_points(default_device):
    with pytest.raises(ValueError, match=r"\(n, 2\).*\(2, 5\)"):
        geometry.Points(np.zeros((2, 5)))
    with pytest.raises(TypeError, match="get_coordinates"):
        geometry.Points(shapely.points([(0, 0)]))


def test_a_small_texture_limit():
    xy = np.random.default_rng(4).uniform(-1, 1, (5003, 2))
    with gk.Device("webgl1-minimal", max_texture_size=64) as device:
        assert_like_shapely(shapely.Polygon(star(701, 0, 1, 0.3)), xy)
        with pytest.raises(gk.LimitError, match="2000 vertices"):
            geometry.Points(xy).within(star(2000, 0, 1))
    device.close()
