"""Array expressions while a pipeline is recorded."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glkernel as gk
import glkernel.numpy as xp
from glkernel import ops, thread

U = np.random.default_rng(17).random((13, 37), np.float32)


@gk.kernel
def squared(a):
    return a[thread.index] ** 2


def diffuse(u, rate):
    for _ in range(5):
        u[1:-1, 1:-1] += rate * (u[:-2, 1:-1] + u[2:, 1:-1] - 2 * u[1:-1, 1:-1])
    return u, np.sqrt(abs(u - u.mean(axis=0)) + 1).max()


def test_it_is_recorded_once_and_takes_new_scalars(any_device):
    runs = []

    @gk.pipeline
    def run(u, rate):
        runs.append(1)
        return diffuse(xp.asarray(u)[np.s_[:]], rate / 2)

    for rate in (0.5, 0.25):
        for got, expected in zip(run(U, rate), diffuse(U.copy(), rate / 2), strict=True):
            assert_allclose(got, expected, rtol=1e-5)
    assert len(runs) == 1


@pytest.mark.parametrize("upload", [xp.asarray, gk.asarray, lambda u: xp.asarray(u[::-1])[::-1]])
def test_a_write_reaches_an_argument_on_the_device(default_device, upload):
    run = gk.pipeline(lambda u: diffuse(u, 0.25)[1])
    u, expected = upload(U), U.copy()
    before = u * 1
    for _ in range(2):
        peak = run.launch(u)
        assert_allclose(peak, diffuse(expected, 0.25)[1], rtol=1e-5)
    assert type(peak) is type(u)
    assert_allclose(u, expected, rtol=1e-5)
    assert_array_equal(before, U)


def test_a_0d_argument_is_changed_in_place_unless_it_is_a_scalar(default_device):
    def tick(time):
        time += 1
        return time * 2

    def program(m, step):
        clock, total = m.zeros(()), m.ones(3).sum()
        return [float(x) for x in (step(total), step(clock), step(total), clock, total)]

    assert program(xp, gk.pipeline(tick)) == program(np, tick)


def test_an_argument_of_the_library_reshapes_to_a_view(default_device):
    def mark(a):
        flat = a.reshape(-1)
        flat[::5] = 2
        a[0] = 3
        return flat * 1

    assert_array_equal(gk.pipeline(mark)(xp.asarray(U)), mark(U.copy()))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_write_through_a_view_reaches_a_numpy_argument(default_device, dtype):
    def mark(a):
        diagonal = a.diagonal()
        a.T[0] = 2
        a.ravel()[5] = 3
        a.real[1] = 4
        np.flip(a)[0] = 5
        np.split(a, [3])[1][0] = 6
        a.astype(dtype, copy=False)[4] = 7
        return a, diagonal * 1

    for got, expected in zip(gk.pipeline(mark)(U.astype(dtype)), mark(U.astype(dtype)), strict=True):
        assert_array_equal(got, expected)


def test_gk_asarray_leaves_an_array_of_the_library_as_it_is(default_device):
    def mark(a, asarray=gk.asarray):
        doubled = a * 2
        kept = doubled.copy()
        asarray(doubled)[0] = 1
        return doubled, kept

    assert_array_equal(gk.pipeline(lambda a: mark(a))(U), mark(U, np.asarray))


def test_a_write_that_would_be_lost_raises(default_device):
    outside = xp.asarray(U)

    @gk.pipeline
    def shift(a, b):
        a += 1
        return a * b

    with pytest.raises(gk.CompileError, match="would be lost"):
        shift(U, U)
    with pytest.raises(ValueError, match="another name"):
        shift(outside, outside[::-1])
    with pytest.raises(gk.CompileError, match="from outside"):
        gk.pipeline(lambda a: outside.fill(0) or a)(U)
    assert_array_equal(outside, U)
    for given in (U, U.astype(np.float64)):
        with pytest.raises(ValueError, match="earlier reshape"):
            gk.pipeline(lambda a: (a.reshape(-1), a.fill(0), a)[::2])(given)


def test_an_argument_unpacks_into_rows_and_takes_a_scalar_under_a_mask(default_device):
    def level(a, value):
        first, second = a
        first -= second
        a[a > 0.5] = value
        return a

    run = gk.pipeline(level)
    for value in (2.0, 3.0):
        assert_array_equal(run(U[:2], value), level(U[:2].copy(), value))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_numpy_argument_is_an_uploaded_copy_in_its_own_dtype(default_device, dtype):
    given = U.astype(dtype)
    got = gk.pipeline(diffuse)(given, 0.25)[0]
    assert_array_equal(given, U)
    assert_allclose(got, diffuse(given, 0.25)[0], rtol=1e3 * np.finfo(dtype).eps)
    assert got.dtype == dtype


def test_captured_arrays_are_read_afresh_beside_kernels_and_operations(default_device):
    weights = xp.asarray(U) * 2

    @gk.pipeline
    def run(a, row):
        made = squared.launch(a + weights[::-1])
        made[row] = 0
        return ops.cumsum(made.T, axis=0) - 1

    expected = U * 2
    for row in (3, -2):
        made = (U + expected[::-1]) ** 2
        made[row] = 0
        assert_allclose(run(U, row), made.T.cumsum(axis=0) - 1, rtol=1e-5, atol=1e-5)
        weights[0] += 1
        expected[0] += 1
    with pytest.raises(IndexError):
        run(U, 13)


def test_what_needs_a_value_is_refused(default_device):
    kept = []
    with pytest.raises(gk.CompileError, match="read an array"):
        gk.pipeline(lambda a: kept.append(a * 2) or a[a > 0.5])(U)
    with pytest.raises(gk.CompileError, match="kept from"):
        kept[0] + 1
    with pytest.raises(gk.CompileError, match="argument 'seed'"):
        gk.pipeline(lambda seed: xp.random.default_rng(seed).random(3))(1)


def test_an_index_from_the_device_reads_and_assigns_but_makes_no_view(default_device):
    def clear(a):
        best = a[:, 0].argmax()
        a[best] = a[best] * 2
        return a

    assert_array_equal(gk.pipeline(clear)(U), clear(U.copy()))
    with pytest.raises(ValueError, match="read-only"):
        gk.pipeline(lambda a: a[a[:, 0].argmax()].fill(0))(U)


def test_it_keeps_within_the_least_limits_and_pickles(open_device):
    def blend(*fields):
        return sum(xp.sin(field[1:, 1:, n:][..., :5]) * (n + 0.5) for n, field in enumerate(fields))

    fields = [U.reshape(-1)[n : n + 3 * 7 * 17].reshape(3, 7, 17).copy() for n in range(11)]
    expected = sum(np.sin(field[1:, 1:, n:][..., :5]) * (n + 0.5) for n, field in enumerate(fields))
    with open_device("minimal"):
        assert_allclose(pickle.loads(pickle.dumps(gk.pipeline(blend)))(*fields), expected, rtol=1e-5)
