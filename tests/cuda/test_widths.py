"""64 bits cost nothing where 32 will do, and a launch that fits a device in 32 bits fits in 64."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glkernel as gk
from glkernel import cuda
from glkernel._algorithms import scatter
from glkernel._api import device as devices
from glkernel._compiler import frontend
from glkernel._compiler.passes import cost
from glkernel._runtime.pool import ShaderCache
from glkernel.cuda import _dispatcher
from glkernel.cuda._trace import fitting

RNG = np.random.default_rng(11)


def from_source(source):
    return cuda.jit(frontend.function_from_source("from glkernel import cuda\n" + source))


@pytest.fixture
def shaders(monkeypatch):
    used, get = set(), ShaderCache.get
    monkeypatch.setattr(ShaderCache, "get", lambda *args: used.add(args[2]) or get(*args))
    return used


def test_index_arithmetic_and_int32_results_need_no_int64(open_device, shaders):
    @cuda.jit
    def kernel(a, x, n, out, counts):
        tile, t = cuda.shared.array(8, np.int32), cuda.threadIdx.x
        i, total = cuda.grid(1), np.float32(0)
        tile[t] = a[i] * a[i] + (a[i] << 3)
        cuda.syncthreads()
        for k in range(n):
            total += x[(i * 3 + k) % len(x)]
        while i < len(out):
            out[len(out) - 1 - i] = tile[7 - t] + (total > 9)
            i += cuda.gridsize(1)
        cuda.atomic.add(counts, min(max(a[t] // 7, 0), 4), 1)

    a, x = RNG.integers(-(2**31), 2**31, 24).astype(np.int32), np.arange(5, dtype=np.float32)
    out, counts = np.zeros(53, np.int32), np.zeros(5, np.int32)
    with open_device("opengl"):
        kernel[3, 8](a, x, 29, out, counts)
    assert_array_equal(out[::-1], np.resize((a * a + (a << 3)).reshape(3, 8)[:, ::-1], 53) + 1)
    assert_array_equal(counts, 3 * np.bincount(np.clip(a[:8] // 7, 0, 4), minlength=5))
    assert shaders and not any("int64_t" in shader or "double" in shader for shader in shaders)


def test_a_while_loop_between_int64s_is_a_range_where_they_are_small(default_device):
    @cuda.jit(max_iterations=5000)
    def fill(ends, out):
        k, first, stop = ends[0], ends[0], ends[1]
        while k < stop:
            out[k - first] = k
            k += 1

    for first, length in ((-7, 4999), (2**40, 5)):
        fill[1, 1](np.array([first, first + length]), out := np.zeros(length, int))
        assert_array_equal(out, first + np.arange(length))


@cuda.jit
def combine(places, values, cells, old):
    i = cuda.grid(1)
    old[i] = cuda.atomic.sub(cells, (0, places[i]), values[i])
    cuda.atomic.add(cells, (1, 0), values[i])
    cuda.atomic.min(cells, (2, 0), values[i])
    cuda.atomic.max(cells, (3, places[i]), values[i])


def assert_atomics(dtype, threads, size):
    """A float64 has whole numbers, whose sums are exact in any order."""
    low, high = (-(2**35), 2**35) if dtype == "f8" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    whole = "i8" if dtype == "f8" else dtype
    values, cells = (RNG.integers(low, high, n, whole).astype(dtype) for n in (threads, (4, size)))
    places, old, expected = RNG.integers(0, size - 1, threads, np.int32), 0 * values, cells.copy()
    combine[1, threads](places, values, cells, old)
    for place, value, seen in zip(places, values, old, strict=True):
        assert seen == expected[0, place]
        np.subtract.at(expected[0], place, value)
    for row, function, where in (
        (1, np.add, 0 * places),
        (2, np.minimum, 0 * places),
        (3, np.maximum, places),
    ):
        function.at(expected[row], where, values)
    assert_array_equal(cells, expected)


@pytest.mark.parametrize(
    ("kind", "dtype"),
    [("webgl1", "i8"), ("opengl", "u8"), ("opengl", "f8"), ("minimal", "u4"), ("webgl1", "u1")],
)
def test_atomics_on_every_width(open_device, kind, dtype):
    with open_device(kind):
        assert_atomics(dtype, 13, 5)


@pytest.mark.parametrize("start", [2**62 + 1, 1 / 3 + 2**40])
def test_counting_into_a_wide_array_needs_no_sort(default_device, monkeypatch, start):
    @cuda.jit
    def count(places, counts, lows):
        cuda.atomic.add(counts, places[cuda.grid(1)], 1)
        cuda.atomic.min(lows, places[cuda.grid(1)], cuda.grid(1))

    monkeypatch.delattr(scatter, "_sort_and_scan")
    places, (counts, lows) = RNG.integers(0, 6, 301), np.full((2, 7), start)
    count[7, 43](places, counts, lows)
    assert_allclose(counts - start, np.bincount(places, minlength=7), rtol=0, atol=2**40 * 2.0**-46)
    assert counts[6] == start and lows.tolist() == [*(np.argmax(places == k) for k in range(6)), start]


@pytest.mark.parametrize(
    ("profile", "size", "dtype"), [("webgl1-minimal", 251, "i8"), ("opengl", 1021, "f8")]
)
def test_an_array_fits_wherever_it_would_in_32_bits(profile, size, dtype):
    @cuda.jit
    def reverse(a, out):
        out[len(a) - 1 - cuda.grid(1)] = a[cuda.grid(1)]

    values = RNG.integers(-(2**63), 2**63, size).astype(dtype)
    with gk.Device(profile, max_texture_size=16):
        a, out = cuda.to_device(values), np.zeros_like(values)
        for _ in range(2):
            reverse[1, size - 2](a, out)
            assert_array_equal(out, [0, 0, *values[-3::-1]])
        with pytest.raises(gk.LimitError, match="largest texture"):
            cuda.device_array(size + 7, dtype)


def test_atomics_fit_wherever_they_would_in_32_bits():
    with gk.Device("opengl", max_texture_size=4):
        assert_atomics("i8", 13, 3)
        from_source("def count(a):\n    cuda.atomic.add(a, 0, 1)\n")[1, 59](total := np.array([0.5]))
    assert total == 59.5


def test_more_float64_arguments_than_uniforms(open_device):
    names = [f"x{n}" for n in range(19)]
    kernel = from_source(f"def kernel(out, {', '.join(names)}):\n    out[:] = {', '.join(names)}\n")
    with open_device("minimal"):
        for values in RNG.standard_normal((2, 19)):
            kernel[1, 1](out := np.zeros(19), *values.tolist())
            assert_array_equal(out, values)


def test_much_float64_arithmetic_takes_several_draws(open_device, monkeypatch, shaders):
    monkeypatch.setattr(fitting, "_LARGEST_DRAW", 9)
    monkeypatch.setattr(fitting, "_LARGEST_LOOP", 3)
    step = "x, y = x * y + 0.1, x - y\n"
    kernel = from_source(
        "def kernel(a, n):\n    x = y = a[cuda.grid(1)]\n"
        + f"    {step}" * 3
        + f"    for _ in range(n):\n        {step}    a[cuda.grid(1)] = x\n"
    )
    a = RNG.random(7)
    x = y = a.copy()
    with open_device("opengl"):
        kernel[1, 7](a, 2)
    for _ in range(5):
        x, y = x * y + 0.1, x - y
    assert_allclose(a, x, rtol=1e-13)
    assert len(shaders) > 2 and not any("for (" in shader for shader in shaders)


def test_a_loop_that_int64s_make_too_long_runs_from_the_host(default_device, monkeypatch):
    monkeypatch.setattr(cost, "LARGEST_BODY", 900)
    monkeypatch.setattr(fitting, "_LARGEST_DRAW", 400)
    kernel = from_source(
        "def kernel(a, n):\n    x = a[0]\n    for _ in range(n):\n"
        + "        x = x * x + 3\n" * 20
        + "    a[0] = x\n"
    )
    kernel[1, 1](a := np.array([x := 5]), 2)
    for _ in range(40):
        x = (x * x + 3) % 2**64
    assert a.view(np.uint64) == x and next(iter(kernel._translations.values())).plain._failed_on


@pytest.mark.parametrize("store", ["pass", "a[0] = x"])
def test_a_loop_that_64_bits_keep_out_of_a_shader_keeps_its_iterations(open_device, monkeypatch, store):
    monkeypatch.setattr(fitting, "_LARGEST_LOOP", 1)
    monkeypatch.setattr(_dispatcher, "_DEFAULT_ROUNDS", 4)
    source = "def kernel(a):\n    x = a[0]\n    while x > 1:\n"
    source += "        x = x * 0.75 - 0.5\n        {}\n    a[0] = x\n"
    x = 100.0
    while x > 1:
        x = x * 0.75 - 0.5
    with open_device("opengl"):
        from_source(source.format(store))[1, 1](a := np.array([100.0]))
        assert a == x
        with pytest.raises(gk.LoopLimitError, match="within 4 iterations"):
            from_source(source.format("cuda.syncthreads()"))[1, 1](np.array([100.0]))


def test_many_threads_keep_a_float64_between_rounds(open_device):
    @cuda.jit
    def kernel(a):
        total = 0.1
        for _ in range(6):
            total += a[cuda.grid(1)]
            cuda.syncthreads()
        a[cuda.grid(1)] = total

    a = RNG.random(83 * 101)
    expected = sum([a] * 6, 0.1)
    with open_device("opengl"):
        kernel[83, 101](a)
    assert_array_equal(a, expected)


@pytest.mark.parametrize("kind", ["webgl1", "minimal", "opengl"])
def test_a_float32_saturates_in_an_int(open_device, kind):
    @cuda.jit
    def kernel(x, out, clamps):
        i = cuda.grid(1)
        out[i] = out.size + max(min(int(x[i]), 4), -4) if clamps else out[int(x[i])]

    x, out = np.float32([1e20, -np.inf, 2**32, -2.5, 3e9]), np.zeros(5, np.int32)
    with open_device(kind):
        kernel[1, 5](x, out, True)
        assert out.tolist() == [9, 1, 9, 3, 9]
        with pytest.raises(IndexError):
            kernel[1, 1](x[2:], out, False)
        copy = from_source("def kernel(x, out):\n    out[cuda.grid(1)] = x[cuda.grid(1)]\n")
        copy[1, 5](np.float32([2**31, -1e20, np.nan, -2.5, 2**31 - 128]), out)
        assert out.tolist() == [2**31 - 1, -(2**31), 0, -2, 2**31 - 128]


@cuda.jit
def add(a, b):
    b[cuda.grid(1)] += a[cuda.grid(1)]


def home(array):
    return array._storage.homes[0]


@pytest.fixture
def nothing_chosen(monkeypatch):
    for name in ("_default", "_opengl"):
        monkeypatch.setattr(devices, name, None)
    for name in ("GLKERNEL_PROFILE", "GLKERNEL_BACKEND"):
        monkeypatch.delenv(name, raising=False)


def test_the_default_is_opengl_also_for_arrays_of_the_usual_default(nothing_chosen, open_device):
    usual, total = gk.asarray(np.float32([1, 2, 3])), cuda.to_device(np.full(3, 0.1))
    for _ in range(2):
        add[1, 3](usual, total)
    assert (usual.device.profile, home(total).profile) == ("webgl1", "opengl")
    assert_array_equal(total, 0.1 + usual.numpy().astype(float) + usual.numpy())
    with open_device("webgl2") as chosen:
        elsewhere = gk.asarray(np.float32([1, 2, 3]))
    add[1, 3](elsewhere, total)
    assert home(total) is chosen


@pytest.mark.parametrize(("name", "value"), [("PROFILE", "webgl1"), ("BACKEND", "gl"), (None, None)])
def test_a_choice_or_a_lesser_driver_gives_the_usual_default(nothing_chosen, monkeypatch, name, value):
    if name:
        monkeypatch.setenv(f"GLKERNEL_{name}", value)
    else:
        monkeypatch.setattr("glkernel._runtime.device.has_gl4", lambda _: False)
    assert home(cuda.to_device(np.ones(3))) is gk.asarray([1]).device
