"""An exported pipeline that reduces takes any size."""

import numpy as np
from numpy.testing import assert_allclose

import glkernel as gk
import glkernel.numpy as xp
from glkernel import ops
from glkernel._api.pipeline.decorator import record_for_any_size

SHAPES = [(1, 1), (5, 5), (7, 1), (2053, 3), (3, 70_001)]


def test_sums_extremes_and_scans_of_any_size(visit):
    def statistics(lib, a, n):
        return lib.sum(a), lib.argmax(a, axis=0), lib.sum(n, axis=1), lib.cumsum(a, axis=1)

    @gk.pipeline
    def described(a, n):
        return statistics(ops, a, n)

    visit.export(described, np.ones((4, 4)), np.ones((4, 4), np.int32))
    rng = np.random.default_rng(0)
    calls = [(rng.random(shape, np.float32), rng.integers(-99, 999, shape, np.int32)) for shape in SHAPES]
    results = visit.run("return calls.map((call) => described(...call));", calls=calls)
    for (a, n), found in zip(calls, results, strict=True):
        for ours, expected in zip(found, statistics(np, a.astype(float), n), strict=True):
            assert np.shape(ours) == expected.shape
            assert_allclose(ours, expected, rtol=2e-6 * (expected.dtype.kind == "f"))


def test_an_array_expression_with_a_reduction_takes_any_size(visit):
    @gk.pipeline
    def centred(a):
        return a - (a * a).mean(axis=0)

    visit.export(centred, np.ones((4, 4), np.float32))
    arrays = [np.random.default_rng(1).random(shape, np.float32) for shape in SHAPES]
    for a, found in zip(
        arrays, visit.run("return arrays.map((a) => centred(a));", arrays=arrays), strict=True
    ):
        assert_allclose(found, a - np.square(a, dtype=float).mean(axis=0), atol=1e-6)


def test_no_reduction_ties_a_recording_to_a_size():
    @gk.pipeline
    def everything(a):
        names = "sum prod mean std max argmin any count_nonzero cumsum nanmean ptp".split()
        return [getattr(xp, name)(a * 2, axis=axis) for name in names for axis in (None, 0, 1)]

    _, recording, _ = record_for_any_size(everything, (np.ones((4, 4), np.float32),))
    assert [shape for shape in SHAPES if recording.values([shape], []) is None] == []
