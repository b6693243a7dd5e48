"""`scatter_add`, against `np.add.at`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glkernel as gk
from glkernel import ops

RNG = np.random.default_rng(11)
INDICES = RNG.integers(-13, 11, 101)
CUBE = RNG.integers(-9, 9, (5, 7, 3)).astype(np.float32)
MASK = CUBE[..., 0] > 0


def added(a, indices, values):
    result = np.array(a)
    np.add.at(result, indices, values)
    return result


def test_floats_and_counts(unlike_device):
    a, values = RNG.random(13, np.float32), RNG.normal(size=101)
    assert_allclose(ops.scatter_add(a, INDICES, values), added(a, INDICES, values), atol=2e-6)
    counts = ops.scatter_add(np.arange(13), gk.asarray(INDICES), -3)
    assert_array_equal(counts.numpy(), added(np.arange(13, dtype=np.int32), INDICES, -3), strict=True)


@pytest.mark.parametrize(
    "indices",
    [
        [4, -1, 0, 4],
        ([[1], [1], [-2]], [6, 0, 6, 2]),
        (slice(None, None, -2), [1, 1, 5, 0]),
        ([0, 0], slice(1, 5), 2),
        (..., [2, 2, 0, 1]),
        (slice(1, 3), [3, 3, 3], ..., [0, 1, 0]),
        MASK,
        -2,
        [],
    ],
)
def test_numpys_indices_and_broadcasting(default_device, indices):
    shape = CUBE[indices].shape
    for values in (RNG.integers(9, size=shape), RNG.integers(9, size=(*shape[:-1], 1))):
        assert_array_equal(ops.scatter_add(CUBE, indices, values), added(CUBE, indices, values))


def test_a_mask_on_the_device_and_no_axes(default_device):
    assert_array_equal(ops.scatter_add(CUBE, gk.asarray(MASK), [1, 2, 3]), added(CUBE, MASK, [1, 2, 3]))
    assert float(ops.scatter_add(1.5, (), 2)) == 3.5


@pytest.mark.parametrize("dtype", "bool uint8 int16 int32 int64 uint64 float16 float64 complex64".split())
def test_every_dtype(default_device, dtype):
    high = {"bool": 2, "int32": 2**26, "float16": 50, "complex64": 2**18, "float64": 2**40}.get(dtype, 2**63)
    a, values = (RNG.integers(high, size=n).astype(dtype) for n in (13, 101))
    values = values * (1 - 2j) if dtype == "complex64" else values & (INDICES > 7) if high == 2 else values
    found = ops.scatter_add(gk.asarray(a, dtype), gk.asarray(INDICES, np.int64), values)
    assert_array_equal(found.numpy(), added(a, INDICES, values), strict=True)


def test_wide_scalars_and_untouched_elements_keep_their_bits(default_device):
    big = np.array([1, 2**63], np.uint64)
    found = ops.scatter_add(gk.asarray(big, big.dtype), gk.asarray([1, 0, 0], np.uint64), 2**63 + 5)
    assert_array_equal(found, added(big, [1, 0, 0], np.uint64(2**63 + 5)))
    found = ops.scatter_add(gk.asarray([np.pi, -0.0, 1], np.float64), [2, 2], 1e300).numpy()
    assert found[:2].tobytes() == np.array([np.pi, -0.0]).tobytes()
    assert_allclose(found[2], 2e300, rtol=1e-13)


def test_a_pipeline_takes_new_indices_and_scalars(default_device):
    step = gk.pipeline(lambda a, indices, gain: ops.scatter_add(a, indices, 2 * gain))
    a = np.zeros(13, np.float32)
    for indices, gain in ((INDICES, 1.5), (INDICES[::-1] // 2, -2.0)):
        assert_array_equal(step(a, indices, gain), added(a, indices, 2 * gain))
    with pytest.raises(IndexError, match="index 13 is out of bounds for an axis of size 13"):
        step(a, np.full(101, 13), 1.0)


@pytest.mark.parametrize(
    ("a", "indices", "values", "error", "words"),
    [
        (CUBE, [0, 2**40], 1, IndexError, "out of bounds for axis 0 with size 5"),
        (CUBE, (0, [-8]), 1, IndexError, "index -8 is out of bounds for axis 1"),
        (CUBE[0, 0], lambda: gk.asarray([2**32], np.int64), 1, IndexError, "out of bounds"),
        (CUBE[0, 0], lambda: gk.asarray([-4]), 1, IndexError, "index -4 is out of bounds"),
        (np.zeros(0), lambda: gk.asarray([0]), 1, IndexError, "size 0"),
        (CUBE, [0.0], 1, IndexError, "not an array of float"),
        (CUBE, (0, 0, 0, 0), 1, IndexError, "too many indices"),
        (CUBE, ([0, 1], [0, 1, 2]), 1, IndexError, "cannot be broadcast together"),
        (CUBE, MASK.T, 1, IndexError, "boolean index"),
        (CUBE, [0, 1], [1, 2], ValueError, r"shape \(2,\) do not broadcast to the shape \(2, 7, 3\)"),
        ([1, 2], [0], 0.5, TypeError, "float values to an array of int32"),
        ([0, 0], [1, 1], 2**30, OverflowError, "does not fit in int32"),
    ],
)
def test_mistakes(default_device, a, indices, values, error, words):
    with pytest.raises(error, match=words):
        ops.scatter_add(a, indices() if callable(indices) else indices, values).numpy()
