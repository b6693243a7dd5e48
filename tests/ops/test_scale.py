"""The largest sizes, the browser, and recording."""

import numpy as np
import pytest
from support.ops import assert_like_numpy, assert_result, filled

import glkernel as gk
from glkernel import ops

LARGEST = 2**24


@pytest.fixture(params=["webgl1", "webgl1-minimal"])
def roomy_device(request):
    with gk.Device(request.param) as device:
        yield device
    device.close()


def test_sixteen_million_elements(roomy_device):
    a = np.random.default_rng(0).random(LARGEST, np.float32)
    a[-1] = 2
    uploaded = gk.asarray(a)
    assert_result(ops.sum(uploaded), a.sum(dtype=np.float64), rtol=2e-7)
    assert_result(ops.argmax(uploaded), LARGEST - 1)
    assert_result(ops.min(uploaded), a.min())
    assert_result(ops.histogram(uploaded, 3, (0, 1))[0], np.histogram(a, 3, (0, 1))[0])
    assert_result(ops.compress(a > 0.99, uploaded), a[a > 0.99])

    everything = gk.asarray(np.ones(LARGEST, bool))
    assert int(ops.sum(everything)) == LARGEST
    assert np.array_equal(ops.cumsum(everything).numpy(), np.arange(1, LARGEST + 1, dtype=np.int32))
    assert np.array_equal(ops.flatnonzero(everything).numpy(), np.arange(LARGEST, dtype=np.int32))


def test_counts_beyond_float32(default_device):
    flags = np.ones(LARGEST + 1001, bool)
    flags[5] = False
    assert np.array_equal(ops.flatnonzero(flags).numpy(), np.flatnonzero(flags))


def test_every_operation_on_every_device(any_device):
    a, keys = filled((13, 41), np.float32, 0), np.abs(filled(1031, np.int32, 1))
    gaps = np.where(a == 1, np.nan, a)
    assert_like_numpy("sum", a, axis=0)
    assert_like_numpy("mean", keys, rtol=5e-7)
    assert_like_numpy("min", gaps, axis=1)
    assert_like_numpy("argmax", gaps)
    assert_like_numpy("cumsum", a)
    assert_like_numpy("compress", a.ravel() > 0, a)
    assert_like_numpy("sort", gaps)
    assert_like_numpy("argsort", gaps, kind="stable")
    assert_like_numpy("bincount", keys, weights=keys / 4)
    assert_like_numpy("histogram", a)
    assert_like_numpy("matmul", a, a.T)
    with pytest.raises(OverflowError):
        ops.sum(np.full(1031, 2**23)).numpy()


def test_fixed_size_operations_replay_in_a_pipeline(default_device):
    def summary(xp, a, b):
        reductions = (getattr(xp, name)(a, axis=0) for name in ("sum", "mean", "min", "argmax", "cumsum"))
        counts = xp.histogram(a, 5, (-3, 3))[0]
        return *reductions, xp.sort(a), xp.argsort(a, kind="stable"), counts, xp.matmul(a, b), xp.max(a)

    recordings = []

    @gk.pipeline
    def recorded(a, b):
        recordings.append(a.shape)
        return summary(ops, a, b)

    for seed in range(3):
        a, b = filled((19, 37), np.float32, seed), filled(37, np.float32, seed + 9)
        for result, expected in zip(recorded.launch(a, b), summary(np, a, b), strict=True):
            assert_result(result, expected, rtol=5e-7)
    assert len(recordings) == 1


@pytest.mark.parametrize("operation", [ops.flatnonzero, ops.bincount, ops.histogram])
def test_operations_that_read_a_value_cannot_be_recorded(default_device, operation):
    @gk.pipeline
    def recorded(a):
        return operation(a)

    with pytest.raises(gk.Error, match="record"):
        recorded(np.arange(5))


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda: ops.histogram([1.0], 10**13)),
        (ValueError, lambda: ops.histogram([1.0], range(10**13))),
        (ValueError, lambda: ops.histogram([1.0], np.broadcast_to(0.0, 10**13))),
        (gk.LimitError, lambda: ops.histogram(np.broadcast_to(0.0, 10**13), 3, (0, 1))),
        (gk.LimitError, lambda: ops.bincount([1], [1.0], minlength=10**13)),
        (gk.LimitError, lambda: ops.matmul(np.ones((10**6, 1, 1, 1)), np.ones((10**6, 1, 1)))),
    ],
)
def test_a_size_is_refused_before_the_host_allocates_it(default_device, error, call):
    with pytest.raises(error, match="fewer than|more than"):
        call()
