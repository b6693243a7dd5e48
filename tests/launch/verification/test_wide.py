"""Wide shaders spoiled on purpose are caught, and right ones pass with a verdict."""

import math
from dataclasses import replace

import numpy as np
import pytest

import glkernel as gk
from glkernel import _ir as ir
from glkernel import thread
from glkernel._ir import walk
from glkernel._launch.launcher import Launcher
from glkernel._launch.verification import examine, sampling

RANDOM = np.random.default_rng(0)
A, K = RANDOM.normal(size=53), RANDOM.integers(2**61, 2**62, 53)


@gk.kernel(precision="full")
def assorted(a, k, h, z):
    i = thread.x
    return a[i] * 3.3 + 1, k[i] - 7, h[i] / 3, complex(z[i].imag, -z[i].real)


ARRAYS = A, K, np.float16(A), A + 1j * A[::-1]


def finding(device, kernel, spoil=lambda statement: (statement,), arrays=ARRAYS):
    """Draws the kernel with each statement spoiled, and examines that as if it were the kernel's own."""
    right, runtime = kernel._prepare(arrays, {}, 53)[0].kernel, device._runtime

    def rewrite(body):
        return tuple(new for old in body for new in spoil(walk.map_children(old, rewrite)))

    launcher = Launcher(replace(right, body=rewrite(right.body)))
    with runtime.hold():
        resident = launcher.upload(runtime, arrays)
        return examine(right, resident, [], (53,), launcher.launch(runtime, resident, [], (53,)), 0.0)


def through(op, held, narrow):
    """Passes the result of `op` on `held` numbers through a narrower type."""

    def spoil(s):
        if getattr(s, "op", "") != op or s.target.type is not held:
            return (s,)
        right, cut = ir.Var("", held), ir.Var("", narrow)
        return (
            replace(s, target=right),
            ir.Assign(cut, f"to_{narrow.value}", (right,), s.span),
            ir.Assign(s.target, f"to_{held.value}", (cut,), s.span),
        )

    return spoil


def test_a_right_shader_passes(wide_device):
    found = finding(wide_device, assorted)
    assert found.conclusive and found.difference is None


@pytest.mark.parametrize("name", ["webgl1", "opengl"])
@pytest.mark.parametrize(
    ("spoil", "place"),
    [
        (through("mul", ir.FLOAT64, ir.FLOAT), "result 0"),
        (through("sub", ir.INT64, ir.FLOAT64), "result 1"),
        (through("div", ir.Type.FLOAT16, ir.Type.INT8), "result 2"),
        (through("neg", ir.FLOAT64, ir.FLOAT), "the .imag of"),
    ],
    ids=["float64 as float32", "int64 as float64", "float16", "complex128 as complex64"],
)
def test_lost_bits_are_found(open_device, name, spoil, place):
    assert place in finding(open_device(name), assorted, spoil).difference


def test_native_float64_is_held_to_more_bits_than_emulated(open_device):
    @gk.kernel(precision="full")
    def scaled(a):
        return a[thread.x] * 3.0

    def nudge(s):
        is_product = getattr(s, "op", "") == "mul"
        return (replace(s, args=(s.args[0], ir.Const(3 + 2.0**-44, ir.FLOAT64))) if is_product else s,)

    assert finding(open_device("opengl"), scaled, nudge, (A,)).difference
    assert not finding(open_device("webgl1"), scaled, nudge, (A,)).difference


@pytest.mark.parametrize("name", ["minimal", "opengl"])
def test_cancellation_and_the_ends_of_the_range_raise_no_alarm(open_device, name, monkeypatch):
    @gk.kernel(precision="full")
    def delicate(a):
        x = a[thread.x]
        return math.sqrt(x * x + 1) - 1, x * 0.1 * 10 == x, x / 3 % 0.1, np.float32(x), np.floor(x / 49 * 49)

    monkeypatch.setattr(sampling, "_SPARE_SECONDS", 1.0)
    ends = [5e-324, 1e-310, 1e-160, 1.34e154, 1.79e308, np.inf, np.nan, -0.0, 3.4028235e38, 49, 1, 2.0**53]
    found = finding(open_device(name), delicate, arrays=(np.array([*ends, *np.geomspace(1e-9, 1e9, 41)]),))
    assert found.conclusive and found.difference is None
