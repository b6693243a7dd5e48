"""`cuda.random`, against numba's own generators, which also run on the CPU."""

import pickle

import numpy as np
import pytest
from numba.cuda import random as theirs
from numpy.testing import assert_allclose, assert_array_equal

import glkernel as gk
from glkernel import cuda
from glkernel.cuda import random as ours


def their_states(count, seed, first=0):
    states = np.zeros(count, theirs.xoroshiro128p_dtype)
    theirs.init_xoroshiro128p_states_cpu(states, seed, first)
    return states


@pytest.mark.parametrize("count, seed, first", [(1, 0, 0), (37, 2**63 - 1, 0), (13, -5, 11)])
def test_a_seed_gives_numbas_states(count, seed, first):
    states = ours.create_xoroshiro128p_states(count, seed=seed, subsequence_start=first)
    assert_array_equal(states.copy_to_host(), their_states(count, seed, first), strict=True)
    ours.init_xoroshiro128p_states(states[1:], 7)
    assert_array_equal(states.copy_to_host()[1:], their_states(count, 7)[:-1])
    assert states[0].copy_to_host() == their_states(1, seed, first)[0]


def draw(module, states, i, bits, out):
    bits[i] = module.xoroshiro128p_next(states, i)
    out[i, 0] = module.xoroshiro128p_uniform_float32(states, i)
    for _ in range(i % 3):
        out[i, 1] = module.xoroshiro128p_uniform_float64(states, i)
    out[i, 2] = module.xoroshiro128p_normal_float32(states, i)
    out[i, 3] = module.xoroshiro128p_normal_float64(states, i)


@cuda.jit
def kernel(states, bits, out):
    i = cuda.grid(1)
    if i < len(states) == states.size == states.shape[0]:
        draw(cuda.random, states, i, bits, out)


def test_each_function_draws_what_numbas_does():
    found, expected = ((np.zeros(37, np.uint64), np.zeros((37, 4))) for _ in range(2))
    states, reference = ours.create_xoroshiro128p_states(37, 42), their_states(37, 42)
    for launch in (kernel, pickle.loads(pickle.dumps(kernel))):
        launch[3, 16](states, *found)
        for i in range(37):
            draw(theirs, reference, i, *expected)
    assert_array_equal(states.copy_to_host(), reference)
    assert_array_equal(found[0], expected[0])
    assert_array_equal(found[1][:, :2], expected[1][:, :2])
    assert_allclose(
        found[1][:, 2:], expected[1][:, 2:], rtol=0, atol=2e-6
    )  # Both take a float32's logarithm.


def test_emulated_numbers_have_the_same_bits(default_device):
    @cuda.jit
    def uniform(states, out):
        out[cuda.grid(1)] = ours.xoroshiro128p_uniform_float64(states, cuda.grid(1))

    uniform[1, 37](ours.create_xoroshiro128p_states(37, 3), out := np.zeros(37))
    reference = their_states(37, 3)
    assert out.tolist() == [theirs.xoroshiro128p_uniform_float64(reference, i) for i in range(37)]


def test_anything_else_is_no_states():
    with pytest.raises(gk.CompileError, match="takes the states first"):
        cuda.jit(lambda a: ours.xoroshiro128p_next(a, 0))[1, 1](np.zeros((3, 2), np.uint64))
    with pytest.raises(TypeError, match="device array of xoroshiro128p_dtype"):
        ours.init_xoroshiro128p_states(cuda.device_array(3), 1)
