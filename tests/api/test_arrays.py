"""Arrays on a device: transfers, reshaping, writing, and how long they live."""

import copy
import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import glkernel as gk
from glkernel import thread
from glkernel._runtime import pool, transfer

DTYPES = ["float32", "int32", "uint8", "bool"]


@gk.kernel
def plus_one(a):
    return a[thread.index] + 1.0


def sample(shape, dtype):
    rng = np.random.default_rng(math.prod(shape))
    if dtype == "float32":
        return rng.standard_normal(shape).astype(dtype)
    low, high = {"int32": (-(2**31), 2**31), "uint8": (0, 256), "bool": (0, 2)}[dtype]
    return rng.integers(low, high, shape).astype(dtype)


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_round_trip_changes_nothing(any_device, dtype):
    for shape in [(), (0,), (3, 0, 2), (1,), (101, 5, 17), (17, 8219), (2, 20000), (20011, 1)]:
        data = sample(shape, dtype)
        array = gk.asarray(data)
        assert (array.shape, array.dtype, array.ndim, array.size) == (shape, dtype, len(shape), data.size)
        assert_array_equal(array.numpy(), data, strict=True)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 19), min_size=1, max_size=3), st.sampled_from(DTYPES), st.booleans())
def test_chunked_transfers_agree_wherever_the_chunks_end(open_device, shape, dtype, transposed):
    data = sample(tuple(shape), dtype)
    data = data.T if transposed else data
    with open_device("webgl1"):
        whole = gk.asarray(data)
        with pytest.MonkeyPatch.context() as patch:
            for name, value in {"CHUNK": 12, "_SMALL": 0, "_BAND_BYTES": 256}.items():
                patch.setattr(transfer, name, value)
            chunked = gk.asarray(data)
            assert_array_equal(whole.numpy(), data)
        assert_array_equal(chunked.numpy(), data)


def test_conversions(default_device):
    assert float(gk.asarray(2.5)) == 2.5
    assert int(gk.asarray([[7]])) == 7
    assert not gk.asarray([0.0])
    assert gk.asarray(6) == 6 and not gk.asarray(6) != gk.asarray(6.0)
    assert len(gk.asarray(np.zeros((3, 2)))) == 3
    assert np.asarray(gk.asarray([1, 2]), np.float64).dtype == np.float64
    with pytest.raises(TypeError, match=r"one element .* shape \(2,\)"):
        float(gk.asarray([1.0, 2.0]))
    with pytest.raises(ValueError, match="ambiguous"):
        bool(gk.asarray([1.0, 2.0]))
    with pytest.raises(TypeError, match="0-d"):
        len(gk.asarray(1.0))
    with pytest.raises(TypeError, match="asarray"):
        gk.Array()


def test_repr_does_not_download(default_device, monkeypatch):
    array = gk.asarray(np.zeros((2, 3)))
    monkeypatch.setattr(default_device._runtime.executor, "read", None)
    assert repr(array) == "glkernel.Array(shape=(2, 3), dtype=float32)"


def test_an_array_is_independent_of_the_numpy_arrays_on_either_side(default_device):
    data = np.arange(8, dtype=np.float32)
    array = gk.asarray(data)
    data[:] = -1
    read = array.numpy()
    assert read.flags.owndata and read.flags.writeable and read.flags.c_contiguous
    read[:] = -2
    assert_array_equal(array, np.arange(8))
    assert gk.asarray(array) is array


@pytest.mark.parametrize("dtype", DTYPES)
def test_reshape_follows_numpy(device, dtype):
    data = sample((6, 35), dtype)
    array = gk.asarray(data)
    for shape in [(-1,), (2, 3, 35), (35, -1)]:
        assert_array_equal(array.reshape(shape), data.reshape(shape), strict=True)
    assert array.reshape(3, 2, 35).shape == (3, 2, 35)
    assert gk.asarray(sample((0, 3), dtype)).reshape(5, 0).numpy().shape == (5, 0)
    assert_array_equal(gk.asarray(data[:1, 0]).reshape(()), data[0, 0])


def test_a_reshape_that_moves_no_padding_draws_nothing_and_launches_correctly(device, monkeypatch):
    data = sample((37, 84), "float32")
    array = gk.asarray(data)
    with monkeypatch.context() as patch:
        patch.setattr(device._runtime.executor, "draw", None)
        reshaped = array.reshape(111, 28)
    assert_array_equal(plus_one(reshaped, shape=(111, 28)), data.reshape(111, 28) + 1)


@pytest.mark.parametrize("shape", [(4,), (-1, -1), (-1, 4), (-2, -3), (0, -1)])
def test_a_bad_reshape_is_refused(default_device, shape):
    with pytest.raises(ValueError, match=r"cannot reshape an array of shape \(6,\)"):
        gk.asarray(np.zeros(6)).reshape(shape)


def test_write_changes_that_array_alone(device):
    array = gk.asarray(np.zeros((2, 4)))
    flat, launched = array.reshape(8), plus_one.launch(array, shape=(2, 4))
    array.write(np.full((2, 4), 5))
    assert_array_equal(array.numpy(), np.full((2, 4), 5, np.float32), strict=True)
    assert_array_equal(flat, np.zeros(8))
    assert_array_equal(launched, np.ones((2, 4)))


@pytest.mark.parametrize(
    ("dtype", "data", "error"),
    [
        ("float32", [1.0], ValueError),
        ("int32", [1.5, 2.5], TypeError),
        ("int32", [1, 2**31], OverflowError),
        ("uint8", [1, 256], OverflowError),
        ("bool", [0, 2], TypeError),
    ],
)
def test_a_refused_write_loses_nothing(default_device, dtype, data, error):
    array = gk.asarray(np.ones(2, dtype))
    with pytest.raises(error):
        array.write(data)
    assert_array_equal(array, np.ones(2))


def test_no_later_launch_overwrites_a_result(device):
    kept = [plus_one.launch(np.full(37, float(i)), shape=37) for i in range(40)]
    for _ in range(40):
        plus_one(np.zeros(37), shape=37)
    assert_array_equal([array.numpy() for array in kept], np.arange(1, 41)[:, None] * np.ones(37))


def test_iterating_keeps_memory_flat(device):
    x = gk.asarray(np.zeros(61))
    for step in range(10_000):
        x = plus_one.launch(x, shape=61)
        if step == 100:
            early = device.memory_used
    assert_array_equal(x, np.full(61, 10_000))
    assert device.memory_used <= early


def test_arrays_pickle_and_copy_as_their_data(default_device):
    data = sample((3, 7), "int32")
    array = gk.asarray(data)
    for twin in (pickle.loads(pickle.dumps(array)), copy.deepcopy(array)):
        assert isinstance(twin, gk.Array) and twin is not array
        assert_array_equal(twin.numpy(), data, strict=True)


def test_the_pool_is_bounded_in_textures_and_in_bytes(monkeypatch):
    monkeypatch.setattr(pool, "SPARE_BYTES", 1 << 20)
    with gk.Device() as device:
        for rows in range(16, 400):
            gk.asarray(np.zeros((rows, 64), np.uint8))
        assert 0 < device.memory_used <= 1 << 20
        monkeypatch.setattr(pool, "SPARE_TEXTURES", 3)
        assert device.memory_used == 64 * (397 + 398 + 399)
        large = gk.asarray(np.zeros((1024, 1024)))
        assert device.memory_used >= 4 << 20
        del large
        assert device.memory_used <= 1 << 20


def test_the_shader_cache_is_bounded_and_refills(monkeypatch):
    monkeypatch.setattr(pool, "MOST_SHADERS", 2)
    kernels = [gk.from_source(f"def times(a):\n    return a[0] * {n}.0") for n in range(2, 6)]
    with gk.Device() as device:
        for _ in range(2):
            assert [times([1.0], shape=1)[0] for times in kernels] == [2, 3, 4, 5]
        assert len(device._runtime.shaders) == 2
