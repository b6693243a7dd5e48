"""CUDA launches as steps of a pipeline, in Python and in an exported module."""

from contextlib import closing

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.pages import Page

import glkernel as gk
import glkernel.numpy as xp
from glkernel import cuda
from glkernel._api.pipeline.decorator import record_for_any_size

RNG = np.random.default_rng(16)
GAIN = 2


@cuda.jit("void(float32[:], float32[:], float32)")
def smooth(u, out, rate):
    i = cuda.grid(1)
    if 0 < i < u.size - 1:
        out[i] = u[i] + rate * (u[i - 1] + u[i + 1] - u[i] - u[i])


@cuda.jit
def block_sums(values, sums):
    partial = cuda.shared.array(32, np.float32)
    i, t = cuda.grid(1), cuda.threadIdx.x
    partial[t] = values[i] if i < values.size else 0
    cuda.syncthreads()
    stride = 16
    while stride > 0:
        if t < stride:
            partial[t] += partial[t + stride]
        cuda.syncthreads()
        stride //= 2
    if t == 0:
        sums[cuda.blockIdx.x] = partial[0]


@cuda.jit
def count(keys, counts, shift):
    cuda.atomic.add(counts, (keys[cuda.grid(1)] + shift) % len(counts), 1)


@cuda.jit
def latest(keys, last):
    """The module's self-test makes up keys, and must leave out those that stray."""
    cuda.atomic.max(last, keys[cuda.grid(1)], cuda.grid(1))


@cuda.jit
def amplify(a, n):
    if cuda.grid(1) < n:
        a[cuda.grid(1)] *= GAIN


@gk.pipeline
def mixed(u, keys, rate, shift):
    u, spare = u.copy(), cuda.to_device(u)
    for _ in range(5):
        smooth[(len(u) + 31) // 32, 32](u, spare, rate)
        u, spare = spare, u
    sums, counts = cuda.device_array((len(u) + 31) // 32, np.float32), xp.zeros(7, np.int32)
    block_sums[len(sums), 32](u * 2, sums)
    count.forall(len(keys))(keys, counts, shift)
    latest[1, 5](keys % 3, last := cuda.device_array(3, np.int32))
    return u, sums, counts, last


def assert_mixed(found, u, keys, rate, shift):
    u = u.astype(float)
    for _ in range(5):
        u[1:-1] += rate * np.diff(u, 2)
    assert_allclose(found[0], u, rtol=1e-5)
    assert_allclose(found[1], np.add.reduceat(u * 2, range(0, len(u), 32)), rtol=1e-5)
    assert_array_equal(found[2], np.bincount((keys + shift) % 7, minlength=7))
    assert_array_equal(found[3], [max(np.flatnonzero(keys[:5] % 3 == n), default=0) for n in range(3)])


U, KEYS = RNG.random(2053, np.float32), RNG.integers(0, 99, 101, np.int32)


def test_launches_replay_with_new_data_and_scalars(device):
    for call in [(U, KEYS, 0.25, 3), (U[::-1], KEYS // 2, 0.1, 40), (U, KEYS, 0.0, -5)]:
        assert_mixed(mixed(*call), *call)


def test_they_export_to_a_browser(tmp_path):
    gk.export(mixed, tmp_path / "mixed.js", U, KEYS, 0.5, 0)
    with closing(Page(tmp_path)) as page:
        found, error = page.run(
            "const k = (await load('mixed'))();"
            "return [k(u, keys, 0.25, 99999), thrown(() => k([1], keys, 0, 0))];",
            u=U,
            keys=KEYS,
        )
    assert_mixed(found, U, KEYS, 0.25, 99999)
    assert error["name"] == "RangeError"


def test_single_precision_stores_to_a_narrow_numpy_argument(default_device):
    @gk.pipeline
    def run(a, b):
        copy[1, 2](a, b)
        return a

    found = run(np.int16([1, 2, 3]), np.int32([7, 2**16 + 8]))
    assert (found.dtype, found.tolist()) == (np.int16, [7, 8, 3])


def test_stores_reach_arguments_and_views_in_their_own_dtype(default_device):
    @gk.pipeline
    def twice(a, n):
        amplify[1, 16](a, n)
        amplify[1, 16](a[::-1], 1)
        return a

    a = np.arange(11) + 2**40
    for n in (0, 5, 11):
        expected = a * np.where(np.arange(11) < n, 2, 1) * np.where(np.arange(11) == 10, 2, 1)
        assert_array_equal(twice(a, n), expected)
        twice(held := gk.asarray(a, np.int64), n)
        assert_array_equal(held.numpy(), expected)
    with pytest.raises(IndexError, match="index 11"):
        twice(a, 12)


def test_python_runs_again_only_when_a_kernels_global_changes(default_device, monkeypatch):
    @gk.pipeline
    def once(a):
        amplify[1, 3](a, 3)
        return a

    assert once(np.ones(3)).tolist() == [2] * 3
    with monkeypatch.context() as patch:
        patch.setattr("glkernel._api.pipeline.decorator.record", None)
        assert once(np.zeros(3)).tolist() == [0] * 3
    monkeypatch.setitem(globals(), "GAIN", 5)
    assert once(np.ones(3)).tolist() == [5] * 3


def test_one_recording_serves_either_value_of_a_bool(default_device):
    @cuda.jit
    def bump(a, wanted):
        if wanted:
            a[cuda.grid(1)] += 1 + wanted

    @gk.pipeline
    def run(a, wanted):
        bump[1, 3](a, wanted)
        return a

    assert [run(np.zeros(3), wanted).tolist() for wanted in (False, True)] == [[0] * 3, [2] * 3]
    assert record_for_any_size(run, (np.zeros(3), False))[1].values([(3,)], [True])


def test_a_loop_between_bounds_from_data(default_device):
    @cuda.jit
    def row_sums(starts, values, out):
        row = cuda.grid(1)
        total = 0.0
        for k in range(starts[row], starts[row + 1]):
            total += values[k]
        out[row] = total

    @gk.pipeline
    def run(starts, values):
        row_sums[1, 3](starts, values, out := cuda.device_array(3))
        return out

    assert run(np.array([0, 2, 2, 7]), np.arange(7.0)).tolist() == [1, 0, 20]
    with pytest.raises(OverflowError):
        run(np.array([2**32, 2**32 + 1, 0, 0]), np.arange(7.0))


@cuda.jit
def settle(a):
    while cuda.syncthreads_or(a[cuda.threadIdx.x] > 1):
        a[cuda.threadIdx.x] /= 2


@cuda.jit(precision="single")
def copy(a, b):
    a[cuda.grid(1)] = b[cuda.grid(1)]


OUTSIDE = np.ones(3)
REFUSED = {
    "cuda.reduce": lambda a: cuda.reduce(lambda x, y: x + y)(a),
    "depend on data": lambda a: settle[1, 3](a),
    "from outside": lambda a: amplify[1, 3](OUTSIDE, 3),
    "records": lambda a: cuda.random.create_xoroshiro128p_states(3, 1),
    "to=": lambda a: cuda.to_device(OUTSIDE, to=a),
    "another view": lambda a: copy[1, 2](a[1:], a[:-1]),
    "Convert it to float32": lambda a: copy[1, 2](a, OUTSIDE),
}


@pytest.mark.parametrize("reason", REFUSED)
def test_what_cannot_be_recorded_is_refused(default_device, reason):
    @gk.pipeline
    def run(a):
        REFUSED[reason](a)
        return a

    a = gk.asarray(np.full(3, 9.0), np.float64)
    with pytest.raises(gk.CompileError, match=reason):
        run(a)
    assert (a.numpy().tolist(), OUTSIDE.tolist()) == ([9] * 3, [1] * 3)
