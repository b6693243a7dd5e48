import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.ops import examples

import glkernel as gk
from glkernel import geometry


def overlapping(bounds, view):
    minx, miny, maxx, maxy = bounds.T
    return np.flatnonzero((minx <= view[2]) & (maxx >= view[0]) & (miny <= view[3]) & (maxy >= view[1]))


def mercator_boxes(n, seed=0):
    rng = np.random.default_rng(seed)
    low = rng.uniform(-2e7, 2e7, (n, 2))
    return np.hstack([low, low + rng.uniform(0, 1e5, (n, 2))])


@pytest.mark.parametrize("bottom", [1.89e7, -1.1e7], ids=["few match", "most match"])
def test_boxes_that_float32_gets_wrong(any_device, bottom):
    view = np.array([-1.9e7 + 0.3, bottom + 0.7, 1.8e7 + 0.1, 1.9e7 + 0.9])
    bounds = mercator_boxes(20_011)
    rng = np.random.default_rng(1)
    for side, (facing, direction) in enumerate([(2, 1), (3, 1), (0, -1), (1, -1)]):
        rows = slice(side * 500, side * 500 + 500)
        bounds[rows] = view
        bounds[rows, side] = view[facing] + rng.choice([-1, 0, 1], 500) * 10 ** rng.uniform(-8, 1, 500)
        bounds[rows, facing] = view[facing] + 100 * direction
    expected = overlapping(bounds, view)
    assert len(overlapping(bounds.astype(np.float32), view.astype(np.float32))) > len(expected)
    rows = geometry.Boxes(bounds).intersecting(view)
    assert rows.dtype == np.intp
    np.testing.assert_array_equal(rows, expected)


coordinates = st.floats() | st.sampled_from([0.0, -0.0, 1.0, 1 + 2**-52, 1e-40, 1e36, 1e37, 1e300, np.inf])


@examples(40)
@given(
    rows=st.lists(st.tuples(*[coordinates] * 4), max_size=20),
    corners=st.tuples(*[coordinates.filter(lambda value: value == value)] * 4),
)
def test_any_float64(device, rows, corners):
    view = np.sort(np.reshape(corners, (2, 2)), axis=0).ravel()
    expected = overlapping(np.reshape(rows, (-1, 4)), view)
    np.testing.assert_array_equal(geometry.Boxes(rows).intersecting(view), expected)


def test_nan_rows_never_match(device):
    bounds = np.tile([0.0, 0, 1, 1], (6, 1))
    bounds[[0, 1, 3, 4], [0, 1, 2, 3]] = np.nan
    assert geometry.Boxes(bounds).intersecting((-np.inf, -np.inf, np.inf, np.inf)).tolist() == [2, 5]


def test_two_million_boxes_and_a_few_doubts(default_device):
    bounds = mercator_boxes(2_000_003)
    boxes = geometry.Boxes(bounds)
    sides = np.sort(bounds[:, 0])[[70_001, 1_500_007]]
    for right in (*sides, *np.nextafter(sides, -np.inf), -2e7 - 1, 3e7):
        view = (-3e7, -3e7, right, 3e7)
        np.testing.assert_array_equal(boxes.intersecting(view), overlapping(bounds, view))


def test_more_boxes_than_a_texture_holds_queried_outside_the_block():
    bounds = mercator_boxes(5003)
    with gk.Device("webgl1-minimal", max_texture_size=64) as device:
        boxes = geometry.Boxes(bounds)
    view = (bounds[4000, 2], -2e7, 2e7, 2e7)
    np.testing.assert_array_equal(boxes.intersecting(view), overlapping(bounds, view))
    device.close()
    with pytest.raises(gk.DeviceError):
        boxes.intersecting(view)


def test_data_frames_and_later_changes(default_device):
    frame = pd.DataFrame([[0, 0, 1, 1], [2, 2, 3, 3]], columns=["minx", "miny", "maxx", "maxy"], index=[7, 9])
    assert geometry.Boxes(frame).intersecting(frame.loc[9]).tolist() == [1]
    bounds = np.array([[0.0, 0, 1, 1]])
    boxes = geometry.Boxes(bounds)
    bounds[:] = 50
    assert (len(boxes), boxes.intersecting((1, 1, 2, 2)).tolist()) == (1, [0])


@pytest.mark.parametrize(
    ("bounds", "error", "message"),
    [
        (np.zeros((4, 3)), ValueError, r"\(n, 4\).*\(4, 3\)"),
        ([0, 0, 1, 1], ValueError, r"shape is \(4,\)"),
        ([[0, 0, 1, 1], [0, 0]], ValueError, "differ in length"),
        (np.zeros((1, 4), complex), TypeError, "complex"),
        ([object()], TypeError, "gdf.bounds"),
        (np.ma.zeros((1, 4)), TypeError, "masked"),
    ],
)
def test_bad_bounds(default_device, bounds, error, message):
    with pytest.raises(error, match=message):
        geometry.Boxes(bounds)


@pytest.mark.parametrize(
    ("view", "message"),
    [((2, 0, 1, 1), "inverted: minx"), ((0, 2, 1, 1), "inverted: miny"), ((0, 0, 1), "shape")]
    + [((0, np.nan, 1, 1), "NaN")],
)
def test_bad_viewports(default_device, view, message):
    with pytest.raises(ValueError, match=message):
        geometry.Boxes([[0, 0, 1, 1]]).intersecting(view)
