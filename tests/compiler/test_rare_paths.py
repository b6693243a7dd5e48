"""Speculative programs leave out the code for huge arguments, and give way to complete ones."""

import math
from dataclasses import replace

import numpy as np
import pytest

import glkernel as gk
from glkernel import thread
from glkernel._compiler.passes import cost
from glkernel._launch.verification.records import Finding, records_of

SIZE = 20_011


@pytest.fixture
def device(any_device, monkeypatch):
    """One that speculates on a single call, whatever its driver."""
    runtime = any_device._runtime
    monkeypatch.setattr(runtime, "target", replace(runtime.target, skips_branches=False))
    return any_device


def is_complete(kernel, *args, shape):
    shader = kernel.explain(*args, shape=shape).shaders[0]
    return "gk_reduce_far" in shader or "gk_square_mod" in shader


def small():
    return np.random.default_rng(0).uniform(-6400, 6400, SIZE).astype(np.float32)


@pytest.mark.parametrize("huge", [6400.0005, -1e7, 3e38])
@pytest.mark.parametrize("function", [np.sin, np.cos, np.tan])
def test_one_huge_angle_among_nans_brings_the_complete_program(device, function, huge):
    kernel, a = gk.kernel(lambda a: function(a[thread.x])), small()
    a[:2], a[[4096, 4098, 4099]] = (6400, -6400), np.nan
    for complete in (False, True):
        np.testing.assert_allclose(kernel(a, shape=SIZE), function(np.float64(a)), rtol=1e-6)
        assert is_complete(kernel, a, shape=SIZE) == complete
        a[4097] = huge


@pytest.mark.parametrize("function", [np.fmod, np.mod, np.floor_divide])
def test_one_huge_quotient_brings_the_complete_program(device, function):
    kernel = gk.kernel(lambda a, b: function(a[thread.x], b[thread.x]))
    a, b = small(), small()[::-1] / 1000 + 7
    a[0], b[0] = 1.9999999 * 2**22, 1.9999999
    for complete in (False, True):
        np.testing.assert_array_max_ulp(
            kernel(a, b, shape=SIZE), function(a, b), 2 * (function is np.floor_divide)
        )
        assert is_complete(kernel, a, b, shape=SIZE) == complete
        a[-1] = 1.2345e20


def test_a_huge_angle_in_a_branch_that_is_not_taken_does_not_count(device):
    @gk.kernel
    def guarded(a):
        x = a[thread.x]
        if x < 1e4:
            return math.sin(x)
        return 2.0

    a = small()
    a[77] = 1e9
    np.testing.assert_allclose(guarded(a, shape=SIZE), np.where(a < 1e4, np.sin(np.float64(a)), 2), rtol=1e-6)
    assert not is_complete(guarded, a, shape=SIZE)


def test_a_fault_is_reported_and_leaves_the_kernel_speculative(device):
    @gk.kernel
    def lookup(a, index):
        return math.sin(a[index[thread.x]])

    a, index = small(), np.arange(101, dtype=np.int32)
    index[59] = SIZE
    with pytest.raises(IndexError) as caught:
        lookup(a, index, shape=101)
    assert caught.value.thread == (59,)
    assert not is_complete(lookup, a, index, shape=101)


def test_a_complete_program_that_is_too_large_leaves_the_kernel_usable(device, monkeypatch):
    monkeypatch.setattr(cost, "LARGEST_BODY", 500)
    waves = gk.kernel(lambda a: sum(math.sin(a[thread.x] * k) for k in (1, 2, 4, 8, 16, 32)))
    a = np.float32([0.25, 1, 3])
    with pytest.raises(gk.LimitError, match="instructions"):
        waves(a * 1e9, shape=3)
    expected = sum(np.sin(np.float64(a) * k) for k in (1, 2, 4, 8, 16, 32))
    np.testing.assert_allclose(waves(a, shape=3), expected, atol=1e-6)


def test_an_unverified_device_ignores_what_is_recorded_against_the_speculative_program(monkeypatch):
    wave, a = gk.kernel(lambda a: math.sin(a[thread.x])), np.float32([0.25, 1e9, 3])
    with gk.Device(verify=False) as device:
        runtime = device._runtime
        monkeypatch.setattr(runtime, "target", replace(runtime.target, skips_branches=False))
        monkeypatch.setattr(records_of(runtime), "get", lambda sources: Finding("found by another process"))
        np.testing.assert_allclose(wave(a, shape=3), np.sin(np.float64(a)), rtol=1e-6)


def test_an_angle_that_grows_inside_an_open_ended_loop(device):
    @gk.kernel
    def doubling(a):
        x, total = a[thread.x], 0.0
        while x < 1e9:
            total += math.cos(x)
            x *= 2.0
        return total

    a = np.abs(small()[:101]) + 1
    angles = np.float64(a)[:, None] * 2.0 ** np.arange(31)
    np.testing.assert_allclose(
        doubling(a, shape=101), (np.cos(angles) * (angles < 1e9)).sum(axis=1), atol=1e-5
    )


def test_later_launches_and_replays_never_read_a_failed_speculation(device):
    wave = gk.kernel(lambda a, scale: math.sin(a[thread.x] * scale))
    double = gk.kernel(lambda a: 2.0 * a[thread.x])

    @gk.pipeline
    def both(a, scale):
        return double.launch(wave.launch(a, scale, shape=SIZE), shape=SIZE)

    a = small()
    for scale in (1.0, 0.5, 0.25, 1024.0, 1.0):
        np.testing.assert_allclose(np.asarray(both(a, scale)), 2 * np.sin(np.float64(a) * scale), rtol=1e-6)


def test_a_replay_in_which_no_draw_speculates_because_the_box_is_empty(device):
    @gk.kernel
    def head(a, count):
        x = a[thread.x]
        return math.sin(x) + math.cos(x) + math.sin(2 * x) + math.cos(2 * x) if thread.x < count else x

    pipeline = gk.pipeline(lambda a, count: head.launch(a, count, shape=SIZE))
    a = small() / 2
    waves = sum(wave(k * np.float64(a)) for wave in (np.sin, np.cos) for k in (1, 2))
    for count in (7, 0, 0, 7):
        np.testing.assert_allclose(pipeline(a, count), np.where(np.arange(SIZE) < count, waves, a), atol=1e-6)


def test_a_driver_that_skips_branches_speculates_only_on_many_calls(default_device, monkeypatch):
    runtime = default_device._runtime
    monkeypatch.setattr(runtime, "target", replace(runtime.target, skips_branches=True))
    t = np.float32([0.25, 1, 3, 1 << 20, -2])
    for terms in (2, 14):
        square_wave = gk.kernel(lambda t: sum(np.sin(k * t[thread.x]) / k for k in range(1, 2 * terms, 2)))  # noqa: B023
        assert is_complete(square_wave, t, shape=5) == (terms == 2)
        expected = sum(np.sin(k * np.float64(t)) / k for k in range(1, 2 * terms, 2))
        np.testing.assert_allclose(square_wave(t, shape=5), expected, atol=1e-5)
