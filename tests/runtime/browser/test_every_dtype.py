"""The browser backend holds and computes every dtype."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glkernel as gk
from glkernel import _ir as ir
from glkernel import thread

PROFILES = ["browser-webgl1", "browser-minimal", "browser-webgl2"]


def numbers(dtype, *shape):
    rng, dtype = np.random.default_rng(0), np.dtype(dtype)
    if dtype.kind in "iu":
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    values = rng.uniform(1, 2, shape) + 1j * rng.uniform(1, 2, shape)
    return (
        values.real > 1.5
        if dtype.kind == "b"
        else np.asarray(values if dtype.kind == "c" else values.real, dtype)
    )


@pytest.mark.parametrize("profile", PROFILES)
def test_up_and_down(open_device, profile):
    with open_device(profile):
        for dtype in ir.ELEMENTS:
            for values in (numbers(dtype), numbers(dtype, 7, 5).T, numbers(dtype, 3, 5003)):
                assert_array_equal(gk.asarray(values, dtype=dtype).numpy(), values, strict=True)


@gk.kernel(precision="full")
def shifted(a, offset):
    return a[thread.y, -1 - thread.x] + offset


@gk.pipeline
def twice(a, offset):
    return shifted.launch(shifted.launch(a, offset, shape=a.shape), offset, shape=a.shape)


@pytest.mark.parametrize(("number", "dtype"), list(enumerate(ir.ELEMENTS)))
def test_a_kernel_and_a_pipeline(open_device, number, dtype):
    a, offset = numbers(dtype, 5, 67), numbers(dtype, 2)[1]
    with open_device(PROFILES[number % 3]):
        found = shifted(a, offset, shape=a.shape), twice(a, offset)
    for one, expected in zip(found, (a[:, ::-1] + offset, a + offset + offset), strict=True):
        if dtype in ("float64", "complex128"):
            assert_allclose(one, expected, rtol=2.0**-45, strict=True)
        else:
            assert_array_equal(one, expected, strict=True)


def test_a_fault_shows_a_long_index(open_device):
    gather = gk.kernel(lambda a, at: a[at[thread.x]], precision="full")
    with open_device("browser-minimal"), pytest.raises(IndexError, match=r"thread \(2,\)"):
        gather(np.ones(5), np.int64([0, -5, 2**32 + 1]), shape=3)
