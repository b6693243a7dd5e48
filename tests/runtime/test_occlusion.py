"""Drivers whose occlusion queries do not count fragments exactly."""

from types import SimpleNamespace

import moderngl
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import glkernel as gk
from glkernel import cuda, thread
from glkernel._runtime import sentinels
from glkernel._runtime.gl import GLExecutor

#: From the fragments that survived, and all that were shaded, to what the driver reports.
COUNTS = {
    "boolean": lambda passed, shaded: int(passed > 0),
    "scaled": lambda passed, shaded: 4 * passed,
    "tiles": lambda passed, shaded: -(-passed // 16) * 16,
    "discarded too": lambda passed, shaded: shaded,
    "16 bits": lambda passed, shaded: min(passed, 65535),
    "zero": lambda passed, shaded: 0,
}


@gk.kernel
def gather(a, where):
    return a[where[thread.x]]


@gk.kernel
def both(a, where):
    return a[where[thread.x]], where[thread.x] + 1


@gk.pipeline
def steps(a, where):
    for _ in range(3):
        a = gather.launch(a, where, shape=where.shape)
    return a


@pytest.fixture
def simulate(monkeypatch):
    shaded, make, render = [0], moderngl.Context.query, GLExecutor._render

    def counting(executor, draws):
        for draw in draws:
            shaded[0] += np.prod(draw.rect[2:] if draw.rect else draw.targets[0].gl.size).item()
        return render(executor, draws)

    class Query:
        def __init__(self, real, count):
            self.real, self.count = real, count

        def begin(self):
            shaded[0] = 0
            self.real.begin()

        def end(self):
            self.real.end()
            self.samples = self.count(self.real.samples, shaded[0])

    def opened(count, profile="webgl1"):
        monkeypatch.setattr(GLExecutor, "_render", counting)
        monkeypatch.setattr(
            moderngl.Context,
            "query",
            lambda gl, **kinds: SimpleNamespace(mglo=Query(make(gl, **kinds).mglo, count)),
        )
        devices.append(gk.Device(profile, backend="gl"))
        return devices[-1]

    devices = []
    yield opened
    for device in devices:
        device.close()


def test_an_exact_count_is_used(simulate, monkeypatch):
    monkeypatch.setattr(sentinels, "draw_and_check", None)
    with simulate(lambda passed, shaded: passed), pytest.raises(IndexError, match="index 5"):
        gather([1.0, 2.0], [0, 5, 1], shape=3)


@pytest.mark.parametrize(
    ("count", "profile"),
    [*((count, "webgl1") for count in COUNTS), ("discarded too", "webgl1-minimal"), ("tiles", "webgl2")],
)
def test_faults_are_found_and_none_invented(simulate, count, profile):
    with simulate(COUNTS[count], profile):
        for size in (1024, 70_001):
            a, where = np.arange(size, dtype=np.float32), np.arange(size)[::-1]
            assert_array_equal(both(a, where, shape=size), [a[::-1], where + 1])
            assert_array_equal(steps(a, where), a[::-1])
            for place in (0, size // 2, size - 1):
                stray = np.where(np.arange(size) == place, size, where)
                with pytest.raises(IndexError, match=rf"thread \({place},\)"):
                    both(a, stray, shape=size)
                with pytest.raises(IndexError, match=rf"thread \({place},\)"):
                    steps(a, stray)


def test_results_that_look_like_the_sentinels_are_no_faults(simulate):
    with simulate(COUNTS["boolean"]):
        for data in (sentinels.SENTINELS["rgba32f"].ravel(), sentinels.SENTINELS["rgba8"].ravel()):
            a = np.tile(data, 101)
            assert_array_equal(gather(a, np.arange(808), shape=808), a)
            with pytest.raises(IndexError, match="index 808"):
                gather(a, np.arange(808) + (np.arange(808) == 807), shape=808)


def test_slices_bands_loops_and_cuda(simulate, monkeypatch):
    @gk.kernel(max_iterations=5000)
    def count_down(a):
        n, total = a[thread.x], 0
        while n != 0:
            n, total = n - 1, total + 2
        return total

    @cuda.jit
    def place(out, where):
        out[where[cuda.grid(1)]] = cuda.grid(1)

    monkeypatch.setattr(sentinels, "_BAND_TEXELS", 50)
    with simulate(COUNTS["discarded too"]) as device:
        monkeypatch.setattr(device._runtime.pacer, "_area", lambda *_: 100)
        a = np.arange(1009)
        assert_array_equal(count_down(a, shape=1009), 2 * a)
        with pytest.raises(gk.LoopLimitError, match=r"thread \(1008,\)"):
            count_down(np.where(a == 1008, -1, a), shape=1009)
        out = np.zeros(3, np.int32)
        with pytest.raises(IndexError):
            place[1, 3](out, np.array([2, 3, 0]))
        place[1, 3](out, np.array([2, 1, 0]))
        assert out.tolist() == [2, 1, 0]
