"""The sorts and counts that work by merging, on each device that can merge."""

import itertools

import numpy as np
import pytest
from support.ops import assert_like_numpy, assert_result, filled

import glkernel as gk
from glkernel import ops
from glkernel._algorithms import buckets, merge, sort
from glkernel._algorithms.elements import copy_as
from glkernel._common.networks import bitonic_merger, sorting_network

LENGTH = 20_011


@pytest.fixture(autouse=True)
def short_arrays_merge(monkeypatch):
    monkeypatch.setattr(merge, "_FEWEST", 10_000)


@pytest.fixture(params=["webgl1", "webgl1-float", "webgl2", "browser-webgl1", "four draw buffers"])
def merging_device(request, open_device, monkeypatch):
    if request.param == "four draw buffers":
        monkeypatch.setattr(merge, "_MOST_PLANES", 4)
    with open_device("webgl1" if request.param == "four draw buffers" else request.param) as current:
        assert merge.block_for(gk.asarray(np.zeros(LENGTH)), 1)
        yield current


def after(network, rows):
    rows = np.array(rows)
    for i, j in network:
        rows[:, [i, j]] = np.sort(rows[:, [i, j]])
    return rows


@pytest.mark.parametrize("length", [1, 2, 3, 4, 8, 13, 16])
def test_a_network_sorts_every_row_of_zeros_and_ones(length):
    rows = list(itertools.product((0, 1), repeat=length))
    np.testing.assert_array_equal(after(sorting_network(length), rows), np.sort(rows))


def test_a_merger_sorts_every_bitonic_row_of_zeros_and_ones():
    rows = [np.roll(np.arange(32) < ones, shift) for ones in range(33) for shift in range(32)]
    np.testing.assert_array_equal(after(bitonic_merger(32), rows), np.sort(rows))


def with_specials(shape, seed):
    rng = np.random.default_rng(seed)
    rare = rng.choice([np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 1.5], shape)
    return np.where(rng.random(shape) < 0.3, rare, rng.normal(size=shape)).astype(np.float32)


def negative_zeros(a):
    return (np.signbit(a) & (a == 0)).sum(axis=-1)


def test_floats_with_nan_infinities_and_both_zeros(merging_device):
    a = with_specials(LENGTH, 0)
    found = ops.sort(a).numpy()
    np.testing.assert_array_equal(found, np.sort(a))
    assert negative_zeros(found) == negative_zeros(a)
    assert_like_numpy("argsort", a, kind="stable")
    stable = ops.sort(a, stable=True).numpy()
    copied = copy_as(gk.asarray(a), np.float32).numpy()  # On NVIDIA, any kernel drops a NaN's sign.
    np.testing.assert_array_equal(stable, found)
    np.testing.assert_array_equal(np.signbit(stable), np.signbit(copied[np.argsort(a, kind="stable")]))


@pytest.mark.parametrize("device_name", ["webgl1", "webgl1-float"])
def test_integers_across_their_range(open_device, device_name):
    with open_device(device_name) as device:
        low, high = device._runtime.target.integer_range
        a = np.random.default_rng(1).integers(low, high, LENGTH, np.int32)
        a[::3] = np.resize([low, high, 0, -1, 65536, 65535, -65536], len(a[::3]))
        assert_like_numpy("sort", a)
        assert_like_numpy("argsort", a, kind="stable")
        assert_like_numpy("sort", filled(LENGTH, np.uint8, 2))
        assert_like_numpy("argsort", filled(LENGTH, np.bool_, 3), kind="stable")


def test_an_integer_beyond_float_integers_raises(open_device):
    a = np.arange(LENGTH)
    a[-1] = 2**24 + 1
    with open_device("webgl1-float"), pytest.raises(OverflowError):
        ops.sort(a).numpy()


@pytest.mark.parametrize("length", [17, 31, 32, 33, 64, 65, 97, 257, 1031, 16_384, 16_385])
def test_rows_on_both_sides_of_a_block_and_a_run(default_device, length):
    a = with_specials((LENGTH // length + 1, length), length)
    a[0], a[-1] = np.sort(a[0]), np.sort(a[-1])[::-1]
    found = ops.sort(a).numpy()
    np.testing.assert_array_equal(found, np.sort(a))
    np.testing.assert_array_equal(negative_zeros(found), negative_zeros(a))
    assert_like_numpy("argsort", a, kind="stable")


@pytest.mark.parametrize("axis", [0, 1])
def test_leading_axes(default_device, axis):
    a = with_specials((37, 101, 7), 4)
    assert_like_numpy("sort", a, axis=axis)
    assert_like_numpy("argsort", a, axis=axis, kind="stable")


def test_positions_that_a_float_cannot_hold(default_device, monkeypatch):
    """Beyond 2**24 elements, indices and counts are ints."""
    monkeypatch.setattr(sort, "counting_zero", lambda largest: 0)
    assert_like_numpy("sort", with_specials(70_001, 5))
    assert_like_numpy("argsort", with_specials(70_001, 5), kind="stable")
    assert_like_numpy("argsort", filled(70_001, np.int32, 6), kind="stable")


def test_steps_that_a_float_cannot_number(default_device):
    """As among more than 2**27 keys. Unchecked reads clamp, so one step of zeros stands for them all."""
    runs, length = 16_411, 1024
    starts = buckets._first_steps(np.zeros((1, 8), np.float32), 32, length, 10, shape=(runs, 2))
    np.testing.assert_array_equal(starts, np.tile([0, length - 1], (runs, 1)))


@pytest.mark.parametrize("merging_device", ["webgl1", "webgl1-float", "four draw buffers"], indirect=True)
def test_counts_and_weights(merging_device):
    keys = np.random.default_rng(7).integers(3001, size=LENGTH)
    weights = filled(LENGTH, np.float32, 8)
    weights[:40] = np.resize([np.nan, np.inf, -np.inf], 40)
    assert_like_numpy("bincount", keys)
    assert_like_numpy("bincount", keys, weights=weights)


@pytest.mark.parametrize("bins", [1, 2, 33, 49, 257, 1031, 100_003, 131_072, 131_073, 262_144, 262_145])
def test_few_and_many_bins(default_device, bins):
    rng = np.random.default_rng(bins)
    keys = (bins * rng.random(150_001) ** 3).astype(np.int32)
    keys[-1] = bins - 1
    assert_like_numpy("bincount", keys)
    assert_like_numpy("bincount", keys, weights=filled(len(keys), np.float32, 9))


def test_bins_of_bytes_and_bools(default_device):
    for dtype in (np.uint8, np.bool_):
        keys = filled(LENGTH, dtype, 10)
        assert_like_numpy("bincount", keys, minlength=300)
        assert_like_numpy("bincount", keys, weights=filled(LENGTH, np.float32, 11))


@pytest.mark.parametrize("key", [0, 66, 100_002])
def test_every_value_in_one_bin(default_device, key):
    keys = np.full(300_007, key)
    assert_like_numpy("bincount", keys)
    assert_like_numpy("bincount", keys, weights=np.full(len(keys), 0.1, np.float32), rtol=3e-7)


def test_a_few_crowded_bins_among_many(default_device):
    rng = np.random.default_rng(17)
    keys = rng.choice([0, 31, 32, 5003, 5004, 10_006], 150_001, p=[0.3, 0.02, 0.2, 0.3, 0.1, 0.08])
    keys[::7] = rng.integers(10_007, size=len(keys[::7]))
    assert_like_numpy("bincount", keys)
    assert_like_numpy("bincount", keys, weights=filled(len(keys), np.float32, 18))


def test_a_huge_weight_stays_in_its_own_bin(default_device):
    keys = np.random.default_rng(12).integers(67, size=LENGTH)
    weights = (np.random.default_rng(13).random(LENGTH) * 10.0 ** (keys - 30)).astype(np.float32)
    weights[keys == 66] = 3e38
    with np.errstate(over="ignore"):
        expected = np.bincount(keys, weights).astype(np.float32)
    assert_result(ops.bincount(keys, weights), expected, rtol=3e-7)


def test_a_histogram_drops_what_is_outside_its_range(default_device):
    a = with_specials(LENGTH, 14)
    assert_like_numpy("histogram", a, 67, (-1, 1))
    assert_like_numpy("histogram", a, 67, (-1, 1), weights=filled(LENGTH, np.float32, 15))
    assert_like_numpy("histogram", a, 67, (-1, 1), weights=filled(LENGTH, np.int32, 16))


def test_merging_replays_in_a_pipeline(default_device):
    def summary(xp, a, weights):
        return xp.sort(a), xp.argsort(a, kind="stable"), xp.histogram(a, 3001, (-2, 2), weights=weights)[0]

    recorded = gk.pipeline(lambda a, weights: summary(ops, a, weights))
    for seed in range(3):
        a, weights = with_specials(LENGTH, seed), filled(LENGTH, np.float32, seed)
        for result, expected in zip(recorded.launch(a, weights), summary(np, a, weights), strict=True):
            assert_result(result, expected)
