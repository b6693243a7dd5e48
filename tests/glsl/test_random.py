"""gk.random: the same bits everywhere, and statistically sound.

Each statistic is turned into a standard normal score, and must stay within 5.
"""

import numpy as np
import pytest
from support.shader_library import assert_same_floats

from glkernel._common.random import random

N = 1 << 19
COUNT = np.arange(N, dtype=np.int32)

#: The ways in which kernels walk through (seed, counter).
WALKS = {
    "counters": (0, COUNT),
    "seeds": (COUNT, 0),
    "both": (COUNT, COUNT),
    "grid": (COUNT >> 9, COUNT & 511),
    "negative": (-1, -COUNT),
    "strided counters": (7, COUNT << 12),
    "strided seeds": (COUNT << 12, 7),
    "top bits": (COUNT >> 9 << 21, (COUNT & 511) << 22),
}


def bits(seed, counter):
    return (random(seed, counter) * 2**24).astype(np.int64)


def chi_square_score(cells, count):
    expected = len(cells) / count
    chi_square = ((np.bincount(cells, minlength=count) - expected) ** 2).sum() / expected
    return (chi_square - (count - 1)) / np.sqrt(2 * (count - 1))


def correlation_score(u, v):
    return np.corrcoef(u, v)[0, 1] * np.sqrt(len(u))


def test_the_device_gives_the_same_bits(rig):
    low, high = rig.target.integer_range
    edges = [low, low + 1, -(2**24), -4097, -4096, -1, 0, 1, 4095, 4096, 2**24 - 1, 2**24, high]
    anywhere = np.random.default_rng(0).integers(low, high, (2, 50_021))
    seed, counter = np.int32(np.hstack([np.reshape(np.meshgrid(edges, edges), (2, -1)), anywhere]))
    assert_same_floats(rig.call("random", seed, counter), random(seed, counter), seed, counter)


@pytest.mark.parametrize("walk", WALKS)
def test_values_pairs_and_triples_are_uniform(walk):
    k = bits(*WALKS[walk])
    scores = [chi_square_score(k * 100 >> 24, 100)]
    for shift in (0, 6, 12):
        scores.append(chi_square_score(k >> shift & 4095, 4096))
    for shift in (0, 9, 18):
        scores.append(chi_square_score((k[::2] >> shift & 63) * 64 + (k[1::2] >> shift & 63), 4096))
    scores.append(chi_square_score((k[: N // 3 * 3] >> 20).reshape(-1, 3) @ [1, 16, 256], 4096))
    assert np.abs(scores).max() < 5


@pytest.mark.parametrize("walk", WALKS)
def test_no_serial_correlation(walk):
    u = random(*WALKS[walk])
    assert max(abs(correlation_score(u[lag:], u[:-lag])) for lag in (1, 2, 3, 4, 64, 512, 4096, 4097)) < 5


@pytest.mark.parametrize("walk", WALKS)
def test_values_repeat_as_often_as_chance_has_it(walk):
    expected = N - 2**24 * (1 - np.exp(-N / 2**24))
    assert abs(N - len(np.unique(bits(*WALKS[walk]))) - expected) < 5 * np.sqrt(expected)


def test_streams_of_different_seeds_are_unrelated():
    streams = random(np.int32([*range(40), 4096, 4097, 2**24, -1, -(2**31)])[:, None], COUNT[:20_000])
    scores = np.corrcoef(streams)[np.triu_indices(len(streams), 1)] * np.sqrt(20_000)
    assert abs(scores).max() < 5
    assert abs(correlation_score(random(3, COUNT), random(COUNT, 3))) < 5


@pytest.mark.parametrize("largest", [256, 2**31])
def test_each_input_bit_flips_each_output_bit_half_the_time(largest):
    inputs = np.unique(np.random.default_rng(1).integers(0, largest, (2, 20_000), np.int32), axis=1)
    for which, bit in np.ndindex(2, 32):
        clear = inputs[:, (inputs[which] >> bit) & 1 == 0]
        flipped = clear.copy()
        flipped[which] ^= np.int32(1) << np.int32(bit)
        changes = (bits(*clear) ^ bits(*flipped))[:, None] >> np.arange(24) & 1
        assert abs(changes.mean(axis=0) - 0.5).max() * 2 * np.sqrt(len(changes)) < 5, (which, bit)


def test_scalars_match_arrays():
    seeds = [0, 1, -1, 2**31 - 1, -(2**31), True, np.uint8(200), np.int64(-5)]
    values = [random(seed, 12345) for seed in seeds]
    assert all(type(value) is np.float32 and 0 <= value < 1 for value in values)
    assert values == list(random([int(seed) for seed in seeds], 12345))
    assert random(np.zeros((3, 1), np.uint64), np.arange(5)).shape == (3, 5)
    assert random([], 1).shape == (0,)


@pytest.mark.parametrize(
    ("seed", "error"),
    [
        (1.5, TypeError),
        ("1", TypeError),
        (np.ones(3), TypeError),
        (2**31, OverflowError),
        (-(2**70), OverflowError),
        ([1, -(2**31) - 1], OverflowError),
    ],
)
def test_bad_arguments_are_named(seed, error):
    with pytest.raises(error, match="seed"):
        random(seed, 0)
    with pytest.raises(error, match="counter"):
        random(0, seed)
