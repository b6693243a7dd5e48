"""On a driver that skips no branch, costly work in a box of threads gets a draw of its own."""

import itertools
import math
import random
from dataclasses import replace

import numpy as np
import pytest

import glkernel as gk
from glkernel import thread
from glkernel._launch import drawing

HEADER = "import math\nimport numpy as np\nfrom glkernel import thread\n"


@pytest.fixture(params=["webgl1", "webgl2"])
def device(request, open_device, monkeypatch):
    with open_device(request.param) as opened:
        runtime = opened._runtime
        monkeypatch.setattr(runtime, "target", replace(runtime.target, skips_branches=False))
        yield opened


def floats(shape):
    return np.random.default_rng(0).uniform(1, 2, shape).astype(np.float32)


def costly(x):
    return np.exp(-x) + np.log(x) + np.tanh(x) + np.arctan(x)


def boxed(a, top, bottom, left, right):
    y, x = thread.index
    if y < top or y >= bottom or not left <= x < right:
        return a[y, x]
    return costly(a[y, x])


@pytest.mark.parametrize("shape", [(37, 8209), (4099, 23), (131, 211)])
def test_boxes_of_every_size_and_place(device, shape):
    kernel, a = gk.kernel(boxed), floats(shape)
    assert ["gk_tanh" in text for text in kernel.explain(a, 3, 9, 5, 11, shape=shape).shaders] == [
        False,
        True,
    ]
    ends = [[(-5, 1), (3, 9), (9, 3), (n - 1, n + 7), (n, 2**31 - 1), (-(2**31), n)] for n in shape]
    for (top, bottom), (left, right) in itertools.product(*ends):
        expected, box = np.float64(a), np.s_[max(top, 0) : bottom, max(left, 0) : right]
        expected[box] = costly(expected[box])
        np.testing.assert_allclose(kernel(a, top, bottom, left, right, shape=shape), expected, rtol=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_random_conditions_on_any_axis_and_result(device, seed):
    choose = random.Random(seed)
    shape = choose.choice([(20_011,), (131, 211), (29, 31, 37)])
    index, inside, tests = np.indices(shape), True, []
    for axis in choose.choices(range(len(shape)), k=3):
        limit = choose.choice(["n", "n + 2", "3 * n - 1", "a.shape[{}] // 3", "a.shape[{}] - n", "7"]).format(
            axis
        )
        sides = choose.sample([f"index[{axis}]", limit], 2)
        tests.append(
            choose.choice(["", "not "]) + f" {choose.choice(['<', '<=', '>', '>=', '!='])} ".join(sides)
        )
    tests.append("index[0] < a.shape[0] // 2 - 1")
    returned = choose.choice(["x", "[x, 2 * x, x]", "int(x > 2.5)", "x > 2.5"])
    text = (
        f"{HEADER}def k(a, n):\n    index = thread.index\n    x = a[index]\n    if {' and '.join(tests)}:\n"
        f"        for _ in range(n):\n            x += 1.0\n    return {returned}"
    )
    a = floats(shape)
    for test in tests:
        inside &= eval(
            test.replace("not ", "~(") + ")" * test.startswith("not"), {"index": index, "n": 5, "a": a}
        )
    x = np.where(inside, a + np.float32(5), a)
    expected = {"x": x, "[x, 2 * x, x]": np.stack([x, 2 * x, x], -1)}.get(returned, x > 2.5)
    np.testing.assert_allclose(gk.from_source(text)(a, 5, shape=shape), expected, rtol=1e-6, err_msg=text)


@pytest.mark.parametrize("sliced", [False, True])
def test_the_first_fault_is_reported_whichever_draw_holds_it(device, sliced, monkeypatch):
    @gk.kernel
    def lookup(a, index):
        y, x = thread.index
        value = a[0, index[y, x]]
        if 40 <= y < 50 and x >= 100:
            value = costly(value)
        return a[0, int(math.floor(value / 2 - 1)) + 1] + value

    if sliced:
        monkeypatch.setattr(drawing, "SLICE_SECONDS", 0)
    a, index = floats((131, 211)), np.zeros((131, 211), np.int32)
    expected = np.full(a.shape, 2.0 * a[0, 0])
    expected[40:50, 100:] = a[0, 1] + costly(np.float64(a[0, 0]))
    np.testing.assert_allclose(lookup(a, index, shape=a.shape), expected, rtol=1e-6)
    assert len(lookup.explain(a, index, shape=a.shape).shaders) == 2
    for position in ((99, 3), (45, 177), (2, 5)):
        index[position] = 211
        with pytest.raises(IndexError) as caught:
            lookup(a, index, shape=a.shape)
        assert caught.value.thread == position


def test_a_pipeline_replays_both_draws(device):
    kernel, a = gk.kernel(boxed), floats((131, 211))

    @gk.pipeline
    def twice(a, top):
        return kernel.launch(kernel.launch(a, top, 60, 7, 90, shape=a.shape), 50, 70, 0, 9, shape=a.shape)

    for top in (41, 41, 55, 60):
        expected = np.float64(a)
        for box in (np.s_[top:60, 7:90], np.s_[50:70, :9]):
            expected[box] = costly(expected[box])
        np.testing.assert_allclose(np.asarray(twice(a, top)), expected, rtol=1e-6)


@pytest.mark.parametrize("shape", [(37, 8209), (4099, 23)])
def test_the_shader_of_a_small_box_is_verified(shape, alarms, monkeypatch, tmp_path):
    monkeypatch.setenv("GLKERNEL_CACHE_DIR", str(tmp_path))
    kernel, a = gk.kernel(boxed), floats(shape)
    expected = np.float64(a)
    expected[11:14, 5:18] = costly(expected[11:14, 5:18])
    with gk.Device(backend="gl", verify=True) as device:
        runtime = device._runtime
        runtime.target = replace(runtime.target, skips_branches=False)
        _, inner = kernel.explain(a, 11, 14, 5, 18, shape=shape).shaders
        create = runtime.executor.create_shader
        spoiled = inner.replace("gl_FragColor = ", "gl_FragColor = 0.5 * ")
        runtime.executor.create_shader = lambda vertex, text: create(
            vertex, spoiled if text == inner else text
        )
        np.testing.assert_allclose(kernel(a, 11, 14, 5, 18, shape=shape), expected, rtol=1e-6)
    assert len(alarms) == 1
    alarms.clear()
