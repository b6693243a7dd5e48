"""A long local array is kept only as far as a launch stores to it."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from glkernel import cuda


def tally(keys, probes, out):
    i = cuda.grid(1)
    counts = cuda.local.array(67, np.float32)
    for k in range(67):
        counts[k] = 0
    for key in keys[i]:
        counts[key] += 1
    out[i] += counts[probes[i]] + 100 * counts[-1]


def test_results_do_not_depend_on_how_much_is_used(default_device):
    kernel, rng = cuda.jit(tally), np.random.default_rng(0)
    for used, capacity in ((32, 32), (67, 128), (3, 128)):
        keys, probes = rng.integers(0, used, (101, 13), np.int32), rng.integers(0, 67, 101, np.int32)
        kernel[1, 101](keys, probes, out := np.ones(101, np.float32))
        assert_array_equal(out, 1 + (keys == probes[:, None]).sum(1) + 100 * (keys == 66).sum(1))
        assert [variants.capacity for variants in kernel._translations.values()] == [capacity]


def test_an_index_beyond_the_whole_array_is_still_a_fault(default_device):
    with pytest.raises(IndexError, match="index 67 .* size 67"):
        cuda.jit(tally)[1, 1](np.int32([[1, 67]]), np.int32([0]), np.ones(1, np.float32))
