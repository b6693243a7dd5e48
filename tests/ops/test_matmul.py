import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes
from support.ops import assert_like_numpy, examples, filled

from glkernel import ops


@examples(25)
@given(
    shapes=mutually_broadcastable_shapes(signature=np.matmul.signature, min_side=0, max_side=7, max_dims=2)
)
def test_vectors_matrices_and_stacks(unlike_device, shapes):
    a, b = (filled(shape, np.float32, seed) for seed, shape in enumerate(shapes.input_shapes))
    assert_like_numpy("matmul", a, b)


@examples(15)
@given(dtypes=st.tuples(*[st.sampled_from([np.int32, np.uint8, np.bool_, np.float32])] * 2))
def test_dtypes(default_device, dtypes):
    assert_like_numpy("matmul", filled((5, 3), dtypes[0], 0), filled((3, 7), dtypes[1], 1))


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((200_003,), (200_003,)),
        ((3, 70_001), (70_001, 5)),
        ((2, 1, 3, 2053), (3, 2053, 2)),
        ((37, 1), (1, 41)),
    ],
)
def test_inner_axes_beyond_a_drivers_loop_budget(unlike_device, left, right):
    assert_like_numpy("matmul", filled(left, np.float32, 0), filled(right, np.float32, 1))


def test_a_large_result_with_several_parts(default_device):
    assert_like_numpy("matmul", filled((257, 2053), np.float32, 0), filled((2053, 263), np.float32, 1))
    assert_like_numpy("matmul", filled((257, 521), np.uint8, 0), filled((521, 263), np.uint8, 1))


def test_a_long_dot_product_is_accurate(default_device):
    a, b = np.random.default_rng(1).random((2, 1_000_003), np.float32)
    np.testing.assert_allclose(float(ops.matmul(a, b)), a.astype(float) @ b.astype(float), rtol=5e-7)


def test_integers_are_exact_or_raise(unlike_device):
    assert_like_numpy("matmul", filled((3, 3001), np.int32, 0), filled((3001, 5), np.int32, 1))
    assert_like_numpy("matmul", np.full((3, 3001), 255, np.uint8), np.full((3001, 5), 255, np.uint8))
    for value, inner in [(2**16, 1), (2**15, 4), (2**10, 4096), (2**23, 7)]:
        with pytest.raises(OverflowError):
            ops.matmul(np.full((2, inner), value), np.full((inner, 2), value)).numpy()


def test_nan_and_infinity_spread(default_device):
    assert_like_numpy("matmul", filled((9, 5), np.float32, 1, True), filled((5, 7), np.float32, 4, True))


@pytest.mark.parametrize(
    ("left", "right"), [((), (3,)), ((2, 3), (2, 3)), ((3,), (4,)), ((2, 2, 2), (3, 2, 2))]
)
def test_shapes_that_do_not_match(default_device, left, right):
    with pytest.raises(ValueError):
        ops.matmul(np.ones(left), np.ones(right))
