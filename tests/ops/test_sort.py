import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.ops import arrays, assert_like_numpy, examples, filled, single_axes

from glkernel import ops


@pytest.mark.parametrize("name", ["sort", "argsort"])
@examples(20)
@given(a=arrays(min_rank=1), data=st.data())
def test_sorts_follow_numpy(unlike_device, name, a, data):
    options = {"kind": "stable"} if name == "argsort" else {}
    assert_like_numpy(name, a, axis=data.draw(single_axes(a)), **options)


def test_every_short_length(default_device):
    rng = np.random.default_rng(4)
    for length in range(1, 70):
        assert_like_numpy("sort", rng.random((9, length), np.float32))


def test_a_long_line_with_ties_and_nan(device):
    a = filled(20_011, np.float32, 5, special=True)
    np.testing.assert_array_equal(ops.argsort(a).numpy(), np.argsort(a, kind="stable"))
    assert_like_numpy("sort", np.random.default_rng(5).normal(size=20_011).astype(np.float32))


def test_signed_zeros_survive(device):
    a = np.random.default_rng(6).choice(np.array([0.0, -0.0, 1, -1], np.float32), 101)
    assert np.signbit(ops.sort(a).numpy()).sum() == np.signbit(a).sum()
    assert ops.sort(a, stable=True).numpy().tobytes() == np.sort(a, kind="stable").tobytes()


def test_bad_options(default_device):
    assert_like_numpy("sort", [2, 1], kind="bogus")
    assert_like_numpy("argsort", [2, 1], order="name")
