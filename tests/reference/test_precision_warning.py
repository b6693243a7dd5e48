"""`check` warns when single precision has changed the answer, and only then."""

import math
import warnings

import numpy as np
import pytest
from support.oracle import each_thread, line_of

import glkernel as gk
from glkernel import thread
from glkernel._reference import interpret, narrowing

RANDOM = np.random.default_rng(0)
PLANCK, LIGHT, BOLTZMANN = 6.62607015e-34, 299792458.0, 1.380649e-23


def verdict(function, *args, shape):
    """What `check` would warn of, without a device."""
    kernel = gk.kernel(function)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        single = kernel.reference(*args, shape=shape)
    shape = (shape,) if isinstance(shape, int) else shape
    tables = [a.reshape(math.prod(shape), -1) for a in (single if isinstance(single, tuple) else [single])]
    full = kernel._as_passed(args, {}, shape)
    interpret(full.kernel, full.arrays, full.scalars, shape)  # Silence must not come of a fault.
    return narrowing.narrowing_error(full, tables, 0.0)


def collatz(starts):
    n, steps = starts[thread.x], 0
    while n > 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    return steps


def otsu(histogram):
    total, moment = 0, 0
    for level in range(256):
        total += histogram[level]
        moment += level * histogram[level]
    below, below_moment, best, threshold = 0, 0, 0.0, 0
    for level in range(256):
        below += histogram[level]
        below_moment += level * histogram[level]
        if 0 < below < total:
            gap = below_moment / below - (moment - below_moment) / (total - below)
            between = below * (total - below) * gap * gap
            if between > best:
                best, threshold = between, level
    return threshold


def radiance(wavelengths, kelvin):
    w = wavelengths[thread.x]
    return 2 * PLANCK * (LIGHT / w) ** 3 / LIGHT**2 / math.expm1(PLANCK * LIGHT / (w * BOLTZMANN * kelvin))


def deviation(heights):
    total = squares = 0.0
    for h in heights[thread.x]:
        total += h
        squares += h * h
    return math.sqrt(max(squares / 9 - (total / 9) ** 2, 0.0))


def mandelbrot(left, top, size):
    cx, cy = left + size * thread.x / thread.shape[1], top + size * thread.y / thread.shape[0]
    x = y = 0.0
    for n in range(200):
        x, y = x * x - y * y + cx, 2 * x * y + cy
        if x * x + y * y > 4:
            return n
    return 200


def drift(n):
    total = 0.0
    for _ in range(n):
        total += 0.1
    return total


def logistic(steps):
    x = (thread.x + 1) / (thread.shape[0] + 2)
    for _ in range(steps):
        x = 3.99 * x * (1 - x)
    return x


def brighten(image):
    total = 0
    for dx in range(3):
        total += image[(thread.x + dx) % len(image)]
    return total * 2, np.uint8(total) + np.uint8(200)


PIXELS = np.concatenate([RANDOM.normal(70, 20, 600_000), RANDOM.normal(160, 30, 400_003)])
HISTOGRAM = np.bincount(PIXELS.clip(0, 255).astype(int), minlength=256)
TIMES = 1.7e9 + np.arange(102.0)
UNIT = np.linspace(0, 1, 1009)

CHANGED = {
    "a square": (lambda a: a[thread.x] * a[thread.x], np.int64([3, 60_000, 5]), 3),
    "Collatz, in one thread of many": (collatz, np.arange(113_000, 114_009), 1009),
    "a generator's seed": (lambda seed: seed * 48271 % 2147483647, 123456789, 1),
    "a mean of uint32s": (lambda a: (a[0] + a[1]) // 2, np.uint32([2e9, 1e9]), 1),
    "a shift": (lambda n: 1 << n, 40, 1),
    "two differences of times": (lambda t: t[thread.x + 1] - t[thread.x], TIMES[:3], 2),
    "the order of times": (lambda t: t[thread.x + 1] > t[thread.x], TIMES, 101),
    "SI units": (radiance, np.linspace(3e-7, 9e-7, 53), 5772.0, 53),
    "a small product": (lambda a: a[thread.x] * PLANCK * BOLTZMANN, UNIT, 1009),
    "a huge input": (lambda a: math.log(a[thread.x]), np.array([2, 1e300, 5]), 3),
    "a deviation": (deviation, RANDOM.normal(4000, 0.3, (211, 9)), 211),
    "Otsu's threshold": (otsu, HISTOGRAM, 1),
    "a deep zoom": (mandelbrot, -1e-8, 1 - 1e-8, 3e-8, (23, 29)),
    "a long sum": (drift, 500_000, 1),
}
UNCHANGED = {
    "rounding": (lambda a: math.sin(a[thread.x] * 7) / 3 + a[thread.x], UNIT, 1009),
    "a zero among large values": (lambda a: math.sin(a[thread.x] * 2 * math.pi), UNIT[::126], 9),
    "a tail that underflows": (lambda a: math.exp(-900 * a[thread.x] ** 2), UNIT, 1009),
    "a residual": (lambda a: math.sin(a[thread.x]) ** 2 + math.cos(a[thread.x]) ** 2 - 1, UNIT, 1009),
    "a threshold": (lambda a: a[thread.x] > 0.3, np.array([0.1, 0.3 + 1e-9, 0.9]), 3),
    "a floor": (lambda a: math.floor(a[thread.x]), np.array([1 - 1e-9]), 1),
    "floors at ties": (lambda: int(thread.x / 49 * 49), 1009),
    "a saw": (lambda a: a[thread.x] * 10 % 1, np.linspace(0, 1, 21), 21),
    "a hash that is masked": (lambda: (thread.x * 1103515245 + 12345) >> 8 & 0xFFFF, 1009),
    "int32s that wrap in numpy too": (lambda a: a[thread.x] * 1103515245, np.int32([3, 60_000]), 2),
    "bytes that would wrap in numpy": (brighten, RANDOM.integers(0, 256, 101, np.uint8), 101),
    "bools that add up": (lambda a: (a[thread.x] > 0.2) + (a[thread.x] > 0.6), UNIT, 1009),
    "a fractal's edge": (mandelbrot, -2.0, -1.25, 2.5, (67, 71)),
    "chaos at any precision": (logistic, 300, 101),
    "a named width": (lambda a: np.int64(a[thread.x]) * a[thread.x], np.int64([3, 60_000]), 2),
    "Otsu's threshold of a few pixels": (otsu, HISTOGRAM // 100, 1),
}


@pytest.mark.parametrize("name", CHANGED)
def test_a_changed_answer_is_noticed(name):
    function, *args, shape = CHANGED[name]
    assert 'precision="full"' in verdict(function, *args, shape=shape)


@pytest.mark.parametrize("name", UNCHANGED)
def test_no_false_alarm(name):
    function, *args, shape = UNCHANGED[name]
    assert verdict(function, *args, shape=shape) is None


def test_the_warning_names_both_values_and_both_lines(default_device):
    with pytest.warns(gk.PrecisionWarning) as caught:
        [threshold] = gk.kernel(otsu).check(HISTOGRAM, shape=1)
    [warning], [right] = caught, each_thread(otsu, [HISTOGRAM], 1)
    assert warning.filename == __file__ and threshold != right
    for part in (f"gives {threshold},", f"gives {right}.", f"line {line_of(otsu, 'between = ')}", "int32"):
        assert part in str(warning.message)


def test_a_sample_stands_for_a_slow_launch():
    a = np.full(100_003, 60_000)
    full = gk.kernel(CHANGED["a square"][0])._as_passed((a,), {}, a.shape)
    assert "3600000000" in narrowing.narrowing_error(full, [(a * a).astype(np.int32)[:, None]], 10.0)


def test_a_loop_that_ends_only_by_wrapping_is_given_up(default_device, monkeypatch):
    @gk.kernel(max_iterations=2**31 - 1)
    def overflow(step):
        n = step
        while n > 0:
            n += step
        return n

    monkeypatch.setattr(narrowing, "_SECONDS", 0.02)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert overflow.check(2**28, shape=1) == -(2**31)
