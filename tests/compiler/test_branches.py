"""Costly work stands behind real branches, on drivers that skip them."""

import math
import re
from dataclasses import replace

import numpy as np
import pytest

import glkernel as gk
from glkernel import thread

SHAPE = 37, 8209


@pytest.fixture
def device(any_device, monkeypatch):
    runtime = any_device._runtime
    monkeypatch.setattr(runtime, "target", replace(runtime.target, skips_branches=True))
    return any_device


def floats():
    return np.random.default_rng(0).uniform(0.1, 2, SHAPE).astype(np.float32)


def main(kernel, *args):
    return kernel.explain(*args, shape=SHAPE).shaders[0].partition("void main")[2]


def outside_branches(text):
    return re.sub(r"^( +)if [^\n]*\{\n.*?^\1\}\n", "", text, flags=re.M | re.S)


def costly(x):
    return np.exp(-x) + np.log(x) + np.tanh(x) + np.arctan(x) + np.log1p(x) + np.expm1(x)


def where_masked(a, mask):
    x = a[thread.y, thread.x]
    if not mask[thread.y, thread.x]:
        return x
    return costly(x)


def test_costly_work_is_skipped_and_single_threads_still_get_it(device):
    masked = gk.kernel(where_masked)
    a, mask = floats(), np.zeros(SHAPE, bool)
    mask[5:9, 100:903] = mask[20, ::41] = mask[-1, -1] = True
    np.testing.assert_allclose(
        masked(a, mask, shape=SHAPE), np.where(mask, costly(np.float64(a)), a), 1e-5, 1e-6
    )
    assert "gk_tanh" in main(masked, a, mask)
    assert "gk_tanh" not in outside_branches(main(masked, a, mask))


def test_a_driver_that_runs_both_sides_gets_no_branch(default_device, monkeypatch):
    runtime = default_device._runtime
    monkeypatch.setattr(runtime, "target", replace(runtime.target, skips_branches=False))
    assert "gk_tanh" in outside_branches(main(gk.kernel(where_masked), floats(), np.zeros(SHAPE, bool)))


def test_a_few_cheap_steps_of_an_unrolled_loop_get_no_branch(device):
    @gk.kernel
    def escape(a, limit):
        cr, ci, zr, zi, count = a[thread.y, thread.x], thread.y / 37, 0.0, 0.0, 0
        while count < limit and zr * zr + zi * zi <= 4.0:
            zr, zi, count = zr * zr - zi * zi + cr, 2.0 * zr * zi + ci, count + 1
        return float(count)

    text = main(escape, floats(), 256)
    assert text.count("zr_") > 16 and not re.search(r"if .*any\(.*\{\n", text)


def test_work_that_is_needed_outside_the_branch_too_is_not_skipped(device):
    @gk.kernel
    def shared(a):
        x, first = a[thread.y, thread.x], 0.0
        if thread.x < 1000:
            first = costly(x) + costly(x + 1)
        return first + costly(x)

    a = floats()
    x = np.float64(a)
    expected = np.where(np.arange(SHAPE[1]) < 1000, costly(x) + costly(x + 1), 0) + costly(x)
    np.testing.assert_allclose(shared(a, shape=SHAPE), expected, 1e-5, 1e-5)


def test_a_nan_in_one_lane_does_not_hide_the_others(device):
    @gk.kernel(fastmath=True)
    def large(a):
        x = a[thread.y, thread.x]
        return costly(x) if abs(x) > 1.5 else 7.0

    a = floats()
    a[:, ::3] = np.nan
    expected = np.where(a > 1.5, costly(np.float64(a)), 7)
    np.testing.assert_allclose(large(a, shape=SHAPE)[a == a], expected[a == a], 1e-3)


def test_a_fault_in_a_branch_inside_a_loop_is_found(device):
    @gk.kernel
    def lookup(a, steps):
        total = 0.0
        for step in range(steps):
            if thread.y == 31 and thread.x == 4099:
                total += a[0, int(math.floor(costly(1.0 + step)))]
        return total

    with pytest.raises(IndexError) as caught:
        lookup(floats(), 13, shape=SHAPE)
    assert caught.value.thread == (31, 4099)


def test_a_long_elif_chain_stays_flat(device):
    arms = "".join(
        f"    elif kind == {k}:\n        return math.tanh(x + {k}) + math.log(x + {k})\n"
        for k in range(1, 23)
    )
    kernel = gk.from_source(
        "import math\nfrom glkernel import thread\ndef chain(a):\n"
        "    x, kind = a[thread.y, thread.x], thread.x // 301\n"
        f"    if kind == 0:\n        return x\n{arms}    return -1.0"
    )
    a, kind = floats(), np.arange(SHAPE[1]) // 301
    expected = np.select([kind == 0, kind < 23], [a, np.tanh(a + kind) + np.log(a + kind)], -1)
    np.testing.assert_allclose(kernel(a, shape=SHAPE), expected, 1e-5)
    assert " " * 20 not in main(kernel, a)
