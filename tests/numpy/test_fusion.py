"""What is drawn, compiled and kept for an expression."""

import gc
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glkernel as gk
import glkernel.numpy as xp
from glkernel._launch.launcher import Launcher

RNG = np.random.default_rng(15)
A, B = RNG.random((2, 37, 2053), np.float32)


@pytest.fixture
def launches(monkeypatch):
    seen, launch = [], Launcher.launch

    def recording(launcher, *args, **kwargs):
        seen.append(launcher)
        return launch(launcher, *args, **kwargs)

    monkeypatch.setattr(Launcher, "launch", recording)
    return seen


def chain(m, a, b):
    wave = m.sin(a[:, 1:]) * m.exp(-b[::-1, :-1]) + a[0, 1:]
    return m.where(wave > 0.5, m.sqrt(wave), wave**2).T


def test_a_chain_with_views_is_one_draw(any_device, launches):
    result = chain(xp, xp.asarray(A[:11]), xp.asarray(B[:11]))
    assert (result.shape, result.dtype, launches) == ((2052, 11), np.float32, [])
    assert_allclose(result, chain(np, A[:11], B[:11]), rtol=1e-5)
    np.asarray(result)
    assert len(launches) == 1


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_a_reduction_stores_none_of_its_terms(axis):
    with gk.Device("webgl1", backend="gl") as device:
        a, b = xp.asarray(A), xp.asarray(B)
        before = device.memory_used
        assert_allclose((xp.sin(a) * b).sum(axis), (np.sin(A) * B).sum(axis), rtol=1e-5)
        assert device.memory_used - before < A.nbytes / 4
    device.close()


def test_a_stencil_is_one_kernel_and_one_draw_a_step(device, launches):
    def relax(u):
        for _ in range(7):
            u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
        return u

    assert_allclose(relax(xp.asarray(A)), relax(A.copy()), rtol=1e-6)
    assert (len(launches), len(set(launches))) == (7, 1)


def test_a_long_loop_has_few_kernels_and_keeps_nothing(default_device, launches):
    def oscillate(x, v):
        for step in range(1009):
            v = v - 0.01 * x + step * 1e-7
            x = x + 0.01 * v
        return x, v

    x = xp.asarray(A[0, :101])
    first = weakref.ref(x._resident)
    x, v = oscillate(x, x * 0)
    gc.collect()
    assert first() is None
    for got, expected in zip((x, v), oscillate(A[0, :101], A[0, :101] * 0), strict=True):
        assert_allclose(got, expected, atol=1e-3)
    assert len(set(launches)) <= 8


@pytest.mark.parametrize("columns", [53, 2053])
def test_a_loop_over_offsets_and_operands_compiles_no_more(default_device, launches, columns):
    def sweep(a):
        for i in range(1, len(a)):
            a[i] += a[i - 1] % (i + 1)
        return a

    values = (A[:, :columns] * 100).astype(np.int32)
    assert_array_equal(sweep(xp.asarray(values)), sweep(values.copy()))
    assert len(set(launches[len(launches) // 3 :])) <= 3


def test_a_loop_whose_iterations_differ_stops_compiling(default_device, launches):
    def wander(x):
        for choice in np.random.default_rng(1).integers(3, size=601):
            x = x * 0.5 + (1 if choice == 0 else x * 0.25 if choice == 1 else -x)
        return x

    assert_allclose(wander(xp.asarray(A[0, :101])), wander(A[0, :101]), rtol=1e-5)
    assert len(set(launches)) <= 8


def test_shared_work_is_not_done_exponentially_often(default_device, launches):
    def iterate(x):
        for _ in range(25):
            x = x * x * 0.5 + x * 0.25
        for _ in range(25):
            x = x[1:] + x[:-1] * 0.5 + 1
        return x

    assert_allclose(iterate(xp.asarray(A[0, :101])), iterate(A[0, :101]), rtol=1e-5)
    assert len(launches) < 30


def test_more_arrays_and_scalars_than_one_shader_takes(device):
    rows = A[:19, :101].astype(np.float64)
    terms = [xp.asarray(row) * (n + 0.1) for n, row in enumerate(rows)]
    assert_allclose(sum(terms), sum(row * (n + 0.1) for n, row in enumerate(rows)), rtol=1e-12)


def test_a_small_part_does_not_keep_a_large_array(default_device):
    a = xp.asarray(A)
    whole, corner, row = weakref.ref(a._resident), a[0, 0], a[3] * 2
    del a
    gc.collect()
    assert whole() is None
    assert float(corner) == A[0, 0] and np.array_equal(row, A[3] * 2)


def test_more_axes_than_a_launch_has(default_device):
    values = A[0, :360].reshape(2, 1, 3, 2, 1, 5, 2, 3)
    assert_array_equal(xp.asarray(values).T + 1, values.T + 1)


def test_a_fault_in_an_input_is_raised_by_what_is_made_of_it(default_device):
    @gk.kernel
    def beyond(a):
        return a[gk.thread.x + 1]

    with pytest.raises(IndexError) as caught:
        float((beyond.launch(xp.asarray(A[0])) * 2)[5:].sum())
    assert isinstance(caught.value, gk.KernelError)


def test_arrays_stay_on_their_device_and_move_as_for_a_kernel(open_device):
    one, other = open_device("webgl1"), open_device("minimal")
    a, b = xp.asarray(A[0], device=one), xp.asarray(B[0], device=other)
    assert [x.device for x in (a * 2, b[1:], b + a, b.sum(), a.to_device(other))] == [one, *[other] * 4]
    with one:
        b[1:] += a[1:]
        assert (b.device, (b * 2).device) == (other, one)
    assert_array_equal(b[1:], (A + B)[0, 1:])


@pytest.mark.parametrize(
    "rearranged",
    [
        lambda m, a: m.roll(a, 1, 0) + m.roll(a, -3, 1) * m.tile(a[:1], (37, 1)),
        lambda m, a: m.diff(m.pad(a, 1, "edge")) - m.pad(a, ((1, 1), (0, 1))),
        lambda m, a: m.stack([a * 2, m.sin(a)], -1) + 1,
        lambda m, a: m.concatenate([a + 1, m.repeat(a, 2, 0)]) * 2,
    ],
)
def test_joins_rolls_and_borders_are_one_draw(default_device, launches, rearranged):
    assert_allclose(rearranged(xp, xp.asarray(A[:, :53])), rearranged(np, A[:, :53]), atol=1e-6)
    assert len(launches) == 1
