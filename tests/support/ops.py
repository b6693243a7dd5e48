"""Inputs and comparisons for the tests of `glkernel.ops`."""

import warnings

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

import glkernel as gk
from glkernel import ops

DTYPES = [np.float32, np.int32, np.uint8, np.bool_]

#: Lengths on both sides of a texel, a block, and one or two levels of blocks.
LENGTHS = [0, 1, 2, 3, 4, 5, 7, 15, 16, 17, 33, 67, 257]


def examples(count):
    return settings(
        max_examples=count,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


def filled(shape, dtype, seed, special=False):
    """Values with many ties. Floats are quarters, so that their sums are exact in any order."""
    rng = np.random.default_rng(seed)
    if dtype == np.float32:
        values = np.asarray(rng.integers(-20, 20, shape) / 4)
        if special:
            rare = rng.choice([np.nan, np.inf, -np.inf, -0.0], shape)
            values = np.where(rng.random(shape) < rng.choice([0.01, 0.3]), rare, values)
        return values.astype(dtype)
    low, high = {np.int32: (-50, 50), np.uint8: (0, 256), np.bool_: (0, 2)}[dtype]
    return np.asarray(rng.integers(low, high, shape)).astype(dtype)


@st.composite
def arrays(draw, dtypes=DTYPES, min_rank=0, max_rank=3):
    lengths = st.lists(st.sampled_from(LENGTHS[::-1]), min_size=min_rank, max_size=max_rank)
    shape = draw(lengths.filter(lambda shape: np.prod(shape) < 20_000))
    return filled(shape, draw(st.sampled_from(dtypes)), draw(st.integers(0, 99)), draw(st.booleans()))


def single_axes(a):
    return st.sampled_from([None, *range(-a.ndim, a.ndim)])


def any_axes(a):
    several = st.lists(st.sampled_from(range(a.ndim)), unique=True).map(tuple) if a.ndim else st.just(())
    return single_axes(a) | several


def narrowed(dtype):
    """Our dtype for a result that numpy gives as `dtype`."""
    return dtype if dtype in (np.uint8, np.bool_) else np.dtype(np.float32 if dtype.kind == "f" else np.int32)


def assert_result(result, expected, rtol=0):
    expected = np.asarray(expected)
    assert isinstance(result, gk.Array)
    assert (result.shape, result.dtype) == (expected.shape, narrowed(expected.dtype))
    if rtol:
        np.testing.assert_allclose(result.numpy(), expected, rtol=rtol)
    else:
        np.testing.assert_array_equal(result.numpy(), expected)


def assert_like_numpy(name, *args, rtol=0, **kwargs):
    """The same result as numpy's function of that name, or the same kind of error."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        try:
            expected = getattr(np, name)(*args, **kwargs)
        except (ValueError, TypeError, IndexError) as error:
            with pytest.raises(type(error)):
                getattr(ops, name)(*args, **kwargs)
            return
        result = getattr(ops, name)(*args, **kwargs)
    if name == "histogram":
        assert_result(result[1], np.asarray(expected[1], np.float32))
        result, expected = result[0], expected[0]
    assert_result(result, expected, rtol)
