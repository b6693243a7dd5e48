import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.ops import arrays, assert_like_numpy, assert_result, examples, filled

import glkernel as gk
from glkernel import ops


@examples(25)
@given(
    n=st.sampled_from([5003, 0, 1, 2, 129, 1031]),
    bins=st.sampled_from([1025, 1, 2, 7, 257, 1000, 10_007]),
    minlength=st.sampled_from([0, 5, 400]),
    weighted=st.booleans(),
    seed=st.integers(0, 99),
)
def test_bincount_follows_numpy(default_device, n, bins, minlength, weighted, seed):
    keys = np.random.default_rng(seed).integers(bins, size=n)
    weights = filled(n, np.float32, seed, special=seed % 2) if weighted and n else None
    assert_like_numpy("bincount", keys, weights=weights, minlength=minlength)


def test_bincount_of_bytes_bools_and_one_value(default_device):
    for dtype in (np.uint8, np.bool_):
        assert_like_numpy("bincount", filled(3001, dtype, 0))
    assert_like_numpy("bincount", np.full(70_001, 3))
    assert_like_numpy("bincount", np.full(70_001, 1999))
    assert_like_numpy("bincount", [1, 1, 3], weights=[2, 3, 4])


def test_bincount_that_fills_the_largest_texture():
    with gk.Device("webgl1-minimal", max_texture_size=64) as device:
        assert_like_numpy("bincount", np.arange(4096) % 1021)
    device.close()


def test_weights_add_up_accurately(default_device):
    keys = np.random.default_rng(7).integers(3, size=300_007)
    assert_like_numpy("bincount", keys, weights=np.full(len(keys), 0.1, np.float32), rtol=3e-7)


@pytest.mark.parametrize(
    ("values", "options"),
    [
        ([1, -1], {}),
        ([[1]], {}),
        (3, {}),
        (np.ones(2), {}),
        ([1], {"minlength": -1}),
        ([1], {"weights": [1, 2]}),
    ],
)
def test_bincount_errors(default_device, values, options):
    with pytest.raises((ValueError, TypeError)):
        np.bincount(values, **options)
    assert_like_numpy("bincount", values, **options)


@examples(25)
@given(
    a=arrays(dtypes=[np.float32, np.int32, np.uint8], max_rank=2),
    bins=st.sampled_from([10, 1, 7, 1031, [-3, -0.25, 0, 0, 0.1, 4], [-np.inf, 0, np.inf], [2.5, 1e30]]),
    span=st.sampled_from([None, (-2, 3), (0.1, 0.7), (1, 1), (-1e12, 1e12)]),
)
def test_histogram_follows_numpy(unlike_device, a, bins, span):
    assert_like_numpy("histogram", a, bins, span)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("bins", [37, 1031])
def test_values_on_and_beside_the_edges(unlike_device, dtype, bins):
    edges = np.linspace(-0.3, 1.1, bins + 1)
    near = np.concatenate([edges, np.linspace(dtype(-0.3), dtype(1.1), bins + 1, dtype=dtype)]).astype(dtype)
    a = np.concatenate([near, np.nextafter(near, dtype(9)), np.nextafter(near, dtype(-9))])
    assert_like_numpy("histogram", a, bins, (-0.3, 1.1))
    assert_like_numpy("histogram", a, edges)
    assert_like_numpy("histogram", a, bins)


@pytest.mark.parametrize("seed", range(12))
def test_edges_that_are_nearly_even(unlike_device, seed):
    """The search starts from an estimate, which uneven edges and rounding far from zero both mislead."""
    rng = np.random.default_rng(seed)
    jitter, origin = (0, 0.4, 3)[seed % 3], (-500, 1e4, -3e6, 1.6e7)[seed % 4]
    edges = np.sort(origin + rng.uniform(0.1, 3) * (np.arange(331) + jitter * rng.uniform(-1, 1, 331)))
    near = edges.astype(np.float32)
    far = np.float32([np.nan, np.inf, -np.inf, 3e38, -3e38, 0])
    a = np.concatenate([near, np.nextafter(near, far[1]), np.nextafter(near, far[2]), far])
    assert_like_numpy("histogram", a, edges)
    assert_like_numpy("histogram", np.int32(edges[:, None] + [-1, 0, 1]), edges)


def test_float64_specials(default_device):
    a = np.array([0.0, -0.0, 5e-324, -5e-324, 1e300, np.inf, -np.inf, np.nan, -np.nan])
    for edges in ([-1, -0.0, 1], [-1, 0], [0, 1e-310, 1], [-np.inf, 0, np.inf]):
        assert_like_numpy("histogram", a, edges)


def test_integers_that_float32_cannot_tell_apart(default_device):
    a = np.array([2**30 + step for step in range(9)] + [-(2**31), 2**31 - 1])
    assert_like_numpy("histogram", a, 4, (2**30, 2**30 + 7))
    assert_like_numpy("histogram", a, 5)


def test_histogram_weights_and_density(default_device):
    a = filled((37, 29), np.float32, 8)
    for dtype in (np.float32, np.int32):
        weights = np.abs(filled(a.shape, dtype, 9))
        assert_like_numpy("histogram", a, 7, (-4, 4), weights=weights)
        assert_like_numpy("histogram", a, [-4, 0, 1, 4], weights=weights, density=True, rtol=1e-6)
    assert_like_numpy("histogram", a, density=True, rtol=1e-6)
    with pytest.raises(OverflowError):
        ops.histogram(np.zeros(4096), 2, weights=np.full(4096, 2**20))[0].numpy()


def test_edges_from_the_device_and_bools(default_device):
    counts, edges = ops.histogram(np.arange(8, dtype=np.float32), 2)
    assert_result(ops.histogram([1, 2, 6], edges)[0], [2, 1])
    assert_result(ops.histogram(gk.asarray([True, False, True]), 2)[0], [1, 2])


@pytest.mark.parametrize(
    "options",
    [{"bins": 0}, {"bins": 2.5}, {"bins": [2, 1]}, {"bins": [[1, 2]]}, {"range": (2, 1)}]
    + [{"range": (0, np.inf)}, {"weights": [1.0]}, {}],
)
def test_histogram_errors(default_device, options):
    a = np.array([1, np.nan if not options else 2], np.float32)
    with pytest.raises((ValueError, TypeError)):
        np.histogram(a, **options)
    assert_like_numpy("histogram", a, **options)


def test_named_bin_rules_are_refused_with_a_fix(default_device):
    with pytest.raises(TypeError, match="histogram_bin_edges"):
        ops.histogram([1.0], "auto")
