"""`gk.normal`, and sampling of colour images and of volumes, against scipy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage, special

import glkernel as gk
from glkernel import thread

MODES = {"clamp": "nearest", "wrap": "grid-wrap", "mirror": "reflect", "zero": "grid-constant"}
EDGES = tuple(MODES)
RNG = np.random.default_rng(3)


@gk.kernel
def normals(seed, counters):
    return gk.normal(seed, counters[thread.x])


def quantiles(seed, counters):
    return special.ndtri(gk.random(seed, counters).astype(float) + 2.0**-25)


@pytest.fixture(scope="module")
def counters():
    """Those that give the ends and the middle of a million, and some others."""
    order = np.argsort(gk.random(-7, np.arange(1 << 20)))
    return np.concatenate([order[:50], order[-50:], order[(1 << 19) - 500 :][:1000], np.arange(-500, 509)])


def test_normal_is_the_quantile_of_random(device, counters):
    assert_allclose(normals.check(-7, counters), quantiles(-7, counters), rtol=2e-6)


def test_normal_at_full_precision_and_on_the_host(default_device, counters):
    expected = quantiles(-7, counters)
    for found in (gk.kernel(normals, precision="full").check(-7, counters), gk.normal(-7, counters)):
        assert found.dtype == np.float32
        assert_allclose(found, expected, rtol=2e-6)
    assert type(gk.normal(1, 2)) is np.float32


def points(shape):
    """Quarters, inside and far outside. A half is moved, as scipy rounds it by the edge's mirror image."""
    quarters = RNG.integers(-8 * max(shape), 12 * max(shape), (len(shape), 211)) / 4
    quarters[:, :100] %= np.array(shape)[:, None] + 1
    return np.where(quarters % 1 == 0.5, quarters + 0.125, quarters) - 1


def interpolated(a, at, filter, edge):
    return ndimage.map_coordinates(a.astype(float), at, order=int(filter == "linear"), mode=MODES[edge])


@gk.kernel(static="filter", shape=lambda volume, at, filter: at.shape[1])
def probe_volume(volume, at, filter):
    z, y, x = at[:, thread.x]
    return [gk.sample3d(volume, z, y, x, filter=filter, edge=edge) for edge in EDGES]


@pytest.mark.parametrize(("name", "filter"), [("webgl1", "linear"), ("minimal", "nearest")])
def test_a_volume(open_device, name, filter):
    volume = RNG.integers(0, 256, (3, 5, 7), dtype=np.uint8)
    at = points(volume.shape)
    with open_device(name):
        found = probe_volume.check(volume, at, filter)
    assert_allclose(found.T, [interpolated(volume, at, filter, edge) for edge in MODES], atol=1e-4)


def test_each_channel_of_an_image_and_of_a_volume(default_device):
    @gk.kernel(shape=lambda volume, at: at.shape[1])
    def probe_colours(volume, at):
        z, y, x = at[:, thread.x]
        return gk.sample(volume[1], y, x, edge="mirror"), gk.sample3d(volume, z, y, x, edge="zero")

    volume = RNG.integers(0, 256, (2, 5, 7, 3), dtype=np.uint8)
    at, channels = points(volume.shape[:3]), np.moveaxis(volume, -1, 0)
    flat, solid = probe_colours.check(volume, at)
    assert_allclose(flat.T, [interpolated(one[1], at[1:], "linear", "mirror") for one in channels], atol=1e-4)
    assert_allclose(solid.T, [interpolated(one, at, "linear", "zero") for one in channels], atol=1e-4)


def test_a_plane_without_weight_does_not_pass_on_its_nan(default_device):
    volume = np.ones((2, 2, 2))
    volume[1] = np.nan
    at = np.array([[0, 0.5, 2], [0.5] * 3, [0.5] * 3])
    assert_allclose(probe_volume.reference(volume, at, "linear")[:, -1], [1, np.nan, 0])


def test_the_wrong_rank_is_refused():
    with pytest.raises(gk.CompileError, match="sample3d reads a 3-D or 4-D array"):
        probe_volume.reference(np.zeros((2, 2)), np.zeros((3, 1)), "linear")
