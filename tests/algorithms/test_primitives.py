"""Each primitive with each operator, against numpy. `tests/ops` and `tests/cuda` cover their uses."""

import numpy as np
import pytest
from support.pages import Page

import glkernel as gk
from glkernel._algorithms.operators import operator
from glkernel._algorithms.reduce import reduce
from glkernel._algorithms.scan import scan
from glkernel._algorithms.scatter import last_writers, scatter, scatter_fetch
from glkernel._algorithms.segments import segment_ends, segment_lengths, segmented_scan

UFUNCS = {"add": np.add, "min": np.minimum, "max": np.maximum}
SIZE = 9
#: Nothing targets 0 or 5, and `SIZE` drops its value.
TARGETS = np.random.default_rng(1).choice(np.int32([1, 2, 3, 4, 6, 7, 8, SIZE]), 70)


@pytest.fixture(params=["webgl1", "minimal"])
def device(request, open_device):
    """One with points and int32, and one with neither."""
    with open_device(request.param) as current:
        yield current


@pytest.fixture(params=[(name, dtype) for name in UFUNCS for dtype in ("f4", "i4")], ids="-".join)
def case(request, device):
    """An operator, its ufunc, and whole numbers, whose sums are exact in any order."""
    name, dtype = request.param
    values = np.random.default_rng(0).integers(-999, 999, (3, 70)).astype(dtype)
    return operator(name, dtype, device._runtime.target.integer_range), UFUNCS[name], values


def scattered(op, ufunc, values):
    totals, before = np.full(SIZE + 1, op.identity, values.dtype), np.empty_like(values)
    for i, target in enumerate(TARGETS):
        before[i], totals[target] = totals[target], ufunc(totals[target], values[i])
    return totals[:SIZE], before


def assert_same(array, expected):
    np.testing.assert_array_equal(array.numpy(), expected, strict=True)


def test_reduce_and_scan(case):
    op, ufunc, values = case
    assert_same(reduce(op, gk.asarray(values), (1,)).reshape(3), ufunc.reduce(values, 1, values.dtype))
    assert_same(scan(op, gk.asarray(values)), ufunc.accumulate(values, 1, values.dtype))


def test_scatter(case):
    op, ufunc, (values, *_) = case
    totals, before = scattered(op, ufunc, values)
    arrays = gk.asarray(TARGETS), gk.asarray(values)
    assert_same(scatter(op, *arrays, SIZE), totals)
    for found, expected in zip(scatter_fetch(op, *arrays, SIZE), (totals, before), strict=True):
        assert_same(found, expected)


@pytest.mark.parametrize(
    ("profile", "name", "dtype"),
    [
        *(("minimal", *pair) for pair in [("add", "u8"), ("min", "i8"), ("min", "u4"), ("max", "f8")]),
        *(("webgl1", *pair) for pair in [("add", "f8"), ("add", "u4"), ("min", "u8"), ("max", "i8")]),
        *(("webgl1", *pair) for pair in [("add", "i1"), ("min", "u2"), ("max", "f2")]),
    ],
)
def test_wide_dtypes(open_device, profile, name, dtype):
    rng, op, ufunc = np.random.default_rng(2), operator(name, dtype), UFUNCS[name]
    values = np.frombuffer(rng.bytes(70 * op.dtype.itemsize), dtype)
    if op.dtype.kind == "f":  # Sums of 40 bits are exact in any order.
        values = np.ldexp(rng.integers(-(2**39), 2**39, 70), 900 if dtype == "f8" else -30).astype(dtype)
    totals, before = scattered(op, ufunc, values)
    with open_device(profile):
        view, arrays = gk.asarray(values[None], dtype), (gk.asarray(TARGETS), gk.asarray(values, dtype))
        assert_same(reduce(op, view, (1,)), ufunc.reduce(values[None], 1, dtype, keepdims=True))
        assert_same(scan(op, view, checked=True), ufunc.accumulate(values[None], 1, dtype))
        assert_same(scatter(op, *arrays, SIZE), totals)
        assert_same(scatter_fetch(op, *arrays, SIZE)[1], before)


def test_last_writers(device):
    expected = np.int32([np.flatnonzero(TARGETS == n).max(initial=-1) for n in range(SIZE)])
    assert_same(last_writers(gk.asarray(TARGETS), SIZE), expected)


def test_segments_of_several_columns(default_device):
    keys = np.sort(TARGETS.reshape(1, 35, 2), axis=1)
    ranks = segmented_scan(operator("add", "i4"), gk.asarray(keys), gk.asarray(np.ones_like(keys)))
    counts = np.int32([np.bincount(column, minlength=SIZE + 1) for column in keys[0].T]).T
    assert_same(segment_lengths(gk.asarray(keys), SIZE + 1), counts)
    assert_same(segment_ends(gk.asarray(keys), ranks, SIZE + 1, -7), np.where(counts, counts, np.int32(-7)))


def test_ints_wrap_unless_checked(default_device):
    add, values = operator("add", "i4"), np.full((1, 70), 2**30 + 1, np.int32)
    keys, wrapped = gk.asarray(0 * values), np.cumsum(values, 1, np.int32)
    assert_same(reduce(add, gk.asarray(values), (1,)), wrapped[:, -1:])
    for run in (scan, lambda op, *args, **options: segmented_scan(op, keys, *args, **options)):
        assert_same(run(add, gk.asarray(values)), wrapped)
        with pytest.raises(OverflowError):
            run(add, gk.asarray(values), checked=True).numpy()


def test_a_scatter_is_a_step_of_a_pipeline(device):
    add = operator("add", "f4")
    step = gk.pipeline(lambda targets, values: scatter(add, targets, values, SIZE))
    for scale in (1, 3, 5):
        values = np.arange(70, dtype=np.float32) * scale
        np.testing.assert_array_equal(step(TARGETS, values), scattered(add, np.add, values)[0])


@pytest.mark.browser
def test_an_exported_scatter_sorts(default_device, tmp_path):
    add, values = operator("add", "f4"), np.arange(70, dtype=np.float32)

    @gk.pipeline
    def totals(targets, values):
        return scatter(add, targets, values, SIZE)

    gk.export(totals, tmp_path / "totals.js", TARGETS, values)
    page = Page(tmp_path)
    try:
        found = page.run("return (await load('totals'))()(targets, values);", targets=TARGETS, values=values)
    finally:
        page.close()
    np.testing.assert_array_equal(found, scattered(add, np.add, values)[0])
