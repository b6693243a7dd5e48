import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.ops import arrays, assert_like_numpy, examples, filled, single_axes

from glkernel import ops


@examples(25)
@given(a=arrays())
def test_flatnonzero_follows_numpy(default_device, a):
    assert_like_numpy("flatnonzero", a)


@pytest.mark.parametrize("share", [0, 0.0002, 0.03, 0.5, 0.99, 1])
def test_every_density(unlike_device, share):
    assert_like_numpy("flatnonzero", np.random.default_rng(3).random(100_003) < share)


def test_clusters_far_apart(unlike_device):
    flags = np.zeros(300_007, bool)
    flags[[0, 150_000, -1]] = flags[70_001:70_100] = True
    assert_like_numpy("flatnonzero", flags)


@examples(25)
@given(a=arrays(min_rank=1), extra=st.sampled_from([0, -1, 2]), seed=st.integers(0, 99), data=st.data())
def test_compress_follows_numpy(unlike_device, a, extra, seed, data):
    axis = data.draw(single_axes(a))
    length = a.size if axis is None else a.shape[axis]
    assert_like_numpy(
        "compress", filled(max(length + (extra if a.size else 0), 0), np.bool_, seed), a, axis=axis
    )


def test_compress_keeps_every_bit(device):
    a = np.array([-0.0, 1e-30, np.inf, 0.0, -3.4e38, 0.1], np.float32)
    assert ops.compress(np.ones(6), a).numpy().tobytes() == a.tobytes()


def test_bad_conditions(default_device):
    with pytest.raises(ValueError, match="1-d"):
        ops.compress([[True]], [1.0])
    with pytest.raises(IndexError, match="index 3.*2 elements"):
        ops.compress([0, 1, 0, 1], [1.0, 2.0])
    assert_like_numpy("compress", [0, 1, 0, 0], [1.0, 2.0])
    assert_like_numpy("compress", [], [1.0, 2.0])
