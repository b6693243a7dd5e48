import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.ops import any_axes, arrays, assert_like_numpy, assert_result, examples, filled, single_axes

import glkernel as gk
from glkernel import ops

REDUCTIONS = ["sum", "mean", "min", "max", "argmin", "argmax"]


@pytest.mark.parametrize("name", REDUCTIONS)
@examples(25)
@given(a=arrays(), keepdims=st.booleans(), data=st.data())
def test_reductions_follow_numpy(unlike_device, name, a, keepdims, data):
    axis = data.draw(single_axes(a) if name.startswith("arg") else any_axes(a))
    assert_like_numpy(name, a, axis=axis, keepdims=keepdims, rtol=5e-7 if name == "mean" else 0)


@examples(30)
@given(a=arrays(), data=st.data())
def test_cumsum_follows_numpy(unlike_device, a, data):
    assert_like_numpy("cumsum", a, axis=data.draw(single_axes(a)))


@pytest.mark.parametrize("name", [*REDUCTIONS, "cumsum", "sort", "argsort"])
@pytest.mark.parametrize(
    ("shape", "axis"),
    [((2, 3), 2), ((2, 3), -3), ((2, 3), 1.0), ((2, 3), (0, 0)), ((), 0), ((), 1), ((0,), None), ((0, 3), 0)]
    + [((0, 3), 1), ((0, 0), 1), ((3, 1), 0), ((2, 3), np.int64(1))],
)
def test_odd_axes_and_empty_input(default_device, name, shape, axis):
    assert_like_numpy(name, np.ones(shape, np.float32), axis=axis)


def test_axes_that_are_not_neighbours(default_device):
    for dtype in (np.float32, np.int32):
        a = filled((3, 5, 2, 17, 2, 3), dtype, 0)
        assert_like_numpy("sum", a, axis=(0, -3, 5))
        assert_like_numpy("max", a, axis=(4, 1), keepdims=True)


def test_mean_of_nothing_warns(default_device):
    with pytest.warns(RuntimeWarning, match="empty") as caught:
        assert np.isnan(float(ops.mean([])))
    assert caught[0].filename == __file__


def test_first_extreme_and_first_nan_win_across_blocks(device):
    a = np.zeros(70_001, np.float32)
    a[[4099, 4100, 69_999]] = 3
    a[1::7] = -0.0
    for _ in range(2):
        for name in ("argmin", "argmax", "min", "max"):
            assert_like_numpy(name, a)
        a[[65_537, 70_000]] = np.nan


@pytest.mark.parametrize("shape", [(1_000_003,), (333_337, 3)])
def test_float_sums_are_as_accurate_as_pairwise(unlike_device, shape):
    for a in (np.full(shape, 0.1, np.float32), np.random.default_rng(1).lognormal(0, 3, shape).astype("f4")):
        exact = np.cumsum(a, axis=0, dtype=np.float64)
        pairwise = np.ascontiguousarray(a.T).sum(axis=-1)
        allowed = np.maximum(np.abs(pairwise - exact[-1]), 2 * np.spacing(pairwise))
        assert (np.abs(ops.sum(a, axis=0).numpy() - exact[-1]) <= allowed).all()
        np.testing.assert_allclose(ops.cumsum(a, axis=0).numpy(), exact, rtol=1e-6)


def limit(device):
    return 2**31 - 1 if device.integers == "int" else 2**24


def test_integer_sums_are_exact_through_large_partial_sums(device):
    half = np.random.default_rng(2).integers(limit(device) // 2, limit(device), 40_001)
    for rest in (7, -7, limit(device), -limit(device)):
        a = np.concatenate([half, [rest], -half])
        assert int(ops.sum(a)) == rest
        assert_like_numpy("mean", a, rtol=5e-7)
    assert_like_numpy("mean", half, rtol=5e-7)


@pytest.mark.parametrize("name", ["sum", "cumsum"])
def test_integer_totals_that_do_not_fit_raise(device, name):
    big = limit(device)
    for a in ([big, 1], [-big, -2], np.full(4096, 2**20), np.full(70_001, big)):
        with pytest.raises(OverflowError):
            getattr(ops, name)(a).numpy()
    assert_like_numpy(name, [big - 1, 1])


def test_cumsum_whose_blocks_wrap_but_whose_prefixes_fit(default_device):
    a = np.zeros(1000, np.int64)
    a[[3, 100, 101, 900, 901]] = -(2**31), 2**31 - 1, 2**31 - 1, -(2**31), -(2**31) + 2
    assert_like_numpy("cumsum", a)


@pytest.mark.parametrize("name", ["min", "argmax", "sort", "argsort", "mean"])
def test_wide_integers_are_exact_or_raise(unlike_device, name):
    a = np.array([2**30 + 1, 2**30 + 2, 2**30, 2**30 + 3] * 5)
    if unlike_device.integers == "int":
        assert_like_numpy(
            name, a, rtol=2e-7 * (name == "mean"), **({"kind": "stable"} if "sort" in name else {})
        )
    else:
        with pytest.raises(OverflowError):
            getattr(ops, name)(a).numpy()


def test_dtype_and_out(default_device):
    assert_like_numpy("sum", np.full(4, 2**30), dtype=np.float32)
    assert_like_numpy("cumsum", [1.5, -2.5, 3.5], dtype=np.int32)
    with pytest.raises(TypeError, match="only numbers"):
        ops.sum([1], dtype=object)
    with pytest.raises(TypeError, match="float"):
        ops.mean([1], dtype=int)
    with pytest.raises(TypeError, match="out="):
        ops.sum([1], out=np.zeros(()))


def test_results_outlive_changes_to_the_input(default_device):
    a = gk.asarray([2.0])
    results = [getattr(ops, name)(a) for name in ("sum", "max", "cumsum", "sort")]
    a.write([5.0])
    assert [float(result) for result in results] == [2.0] * 4


def test_results_stay_on_their_operands_device():
    device = gk.Device(max_texture_size=64)
    with device:
        a, empty = gk.asarray(filled((3001,), np.float32, 0)), gk.asarray([])
    counts, edges = ops.histogram(a)
    assert {counts.device, edges.device, ops.sum(empty).device} == {device}
    assert_result(ops.cumsum(a), np.cumsum(a.numpy()))
    device.close()


@pytest.mark.parametrize(("shape", "axis"), [(65_537, 0), ((3, 70_001), 1), ((2, 3, 66_047), (0, 2))])
def test_sums_of_long_rows(unlike_device, shape, axis):
    assert_like_numpy("sum", filled(shape, np.float32, 3), axis=axis)
