"""Stores, aliases, atomics and barriers in their less usual forms."""

import numpy as np
import pytest

import glkernel as gk
from glkernel import cuda
from glkernel._compiler import frontend
from glkernel._launch import scatter
from glkernel.cuda._trace import passes as _passes


@pytest.fixture
def draws(monkeypatch):
    """The passes that launches make, other than those replayed."""
    made, tensors = [], _passes._settled
    monkeypatch.setattr(_passes, "_settled", lambda arrays: made.append(arrays[0].shape) or tensors(arrays))
    return made


def test_a_thread_sees_its_own_writes_through_an_alias(device):
    @cuda.jit
    def kernel(a, b, out):
        i = cuda.grid(1)
        before = b[i]
        a[i] = before + 1
        a[(i + before) % 1 + i] *= 2
        out[i] = b[i] * 100 + before

    start = np.arange(15, dtype=np.int32)
    for wrap in (np.copy, cuda.to_device):
        a, out = wrap(start), np.zeros(15, np.int32)
        kernel[3, 5](a, a, out)
        np.testing.assert_array_equal(out, (start + 1) * 200 + start)
        kernel[3, 5](a, wrap(start), out)
        np.testing.assert_array_equal(out, start * 101)


def test_an_alias_orders_a_loop(default_device):
    @cuda.jit
    def shift(source, destination):
        for i in range(1, source.size):
            destination[i] = source[i - 1] + 1

    a, b = np.zeros((2, 7), np.int32)
    shift[1, 1](a, b)
    shift[1, 1](a, a)
    assert (a.tolist(), b.tolist()) == ([0, 1, 2, 3, 4, 5, 6], [0, 1, 1, 1, 1, 1, 1])


@pytest.mark.parametrize("resident", [False, True])
@pytest.mark.parametrize("reads", [False, True])
def test_unwritten_float64_elements_keep_all_their_bits(default_device, resident, reads):
    @cuda.jit
    def zero(a, step):
        i = cuda.grid(1) * step
        if not reads or a[i] < 5:
            a[i] = 0

    expected = np.array([1e-300, 0.1, 1 / 3, 1e300, 1e-320, np.pi, 0.7])
    a = cuda.to_device(expected) if resident else expected.copy()
    zero[1, 2](a, 4)
    zero[1, 2](a, 2)
    expected[[0, 2, 4]] = 0
    np.testing.assert_array_equal(a, expected)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "i8", ">i4", "f2", "f4", "f8", "?"])
def test_host_arrays_keep_their_dtype_and_strides(default_device, dtype):
    @cuda.jit
    def kernel(a, seen):
        y, x = cuda.grid(2)
        a[y, x] = a[y, x] + (x * 40_000 - y if seen.size > 15 else x)
        seen[y, x] = a[y, x]

    wraps = np.dtype(dtype).kind in "iu"
    whole = np.ones((10, 3), dtype)
    a, seen = whole[::-2].T, np.zeros((3, 5 + wraps), np.int32)
    kernel[1, (3, 5)](a, seen)
    y, x = np.indices((3, 5))
    expected = (1 + (x * 40_000 - y if wraps else x)).astype(dtype)
    np.testing.assert_array_equal(a, expected)
    np.testing.assert_array_equal(seen[:, :5], expected)
    assert (whole[::2] == 1).all()


INVERTIBLE = {
    "reversed": "out[n - 1 - i] = i + 1",
    "from the end": "out[-1 - i] = i + 1",
    "strided": "out[3 * i + 2] = i + 1",
    "interleaved": "out[cuda.threadIdx.x * cuda.gridDim.x + cuda.blockIdx.x] = i + 1",
    "transposed": "out[i % 7 * 8 + i // 7] = i + 1",
    "exchanged": "out[i ^ 5] = i + 1",
    "leader": "if cuda.threadIdx.x == 3: out[cuda.blockIdx.x] = i + 1",
    "one thread": "if i == 17: out[2] = i + 1",
    "every other": "if i % 2 == 0: out[i // 2] = i + 1",
    "overlapping tiles": "if 0 < cuda.threadIdx.x < 7: out[cuda.blockIdx.x * 6 + cuda.threadIdx.x] = i + 1",
    "grid stride": "for j in range(i, 181, cuda.gridsize(1)): out[j] = i + 1",
    "chunks": "for j in range(3): out[i * 3 + j] = i + j",
}


@pytest.mark.parametrize("store", INVERTIBLE.values(), ids=INVERTIBLE)
def test_regular_stores_take_one_draw(default_device, draws, store):
    body = f"def kernel(out, n):\n    i = cuda.grid(1)\n    if i < n:\n        {store}\n"
    out, expected = np.full((2, 181), -1, np.int32)
    cuda.jit(frontend.function_from_source("from glkernel import cuda\n" + body))[7, 8](out, 53)
    for block, thread in np.ndindex(7, 8):
        names = {"cuda.grid(1)": block * 8 + thread, "cuda.gridsize(1)": 56, "cuda.gridDim.x": 7}
        text, scope = body, {}
        for name, value in (names | {"cuda.threadIdx.x": thread, "cuda.blockIdx.x": block}).items():
            text = text.replace(name, str(value))
        exec(text, scope)
        scope["kernel"](expected, 53)
    np.testing.assert_array_equal(out, expected)
    assert len(draws) == 1


def test_a_sweep_of_sizes_shares_shaders_and_a_repeat_is_replayed(draws):
    @cuda.jit
    def scale(a, factor):
        i = cuda.grid(1)
        if i < a.size - 1:
            a[i] *= factor

    with gk.Device() as device:
        for size in range(300, 2000, 37):
            for factor in (2.0, -0.5):
                a = np.ones(size, np.float32)
                scale[-(-size // 64), 64](a, factor)
                assert (a[:-1] == factor).all() and a[-1] == 1
        assert len(device._runtime.shaders) <= 6
    assert len(draws) == len(range(300, 2000, 37))


def test_a_replay_has_new_data_and_floats_for_scatters_sorts_and_faults(device, draws):
    @cuda.jit
    def kernel(places, a, b, scale, totals, last, ranks, counts):
        i = cuda.grid(1)
        cuda.atomic.add(totals, places[i], (a[i] - 2 * b[i]) * scale)
        last[places[i]] = i
        ranks[i] = cuda.atomic.add(counts, places[i], 1)

    rng, traced = np.random.default_rng(3), []
    a, b = cuda.to_device(np.ones(53, np.float32)), cuda.device_array(53, np.float32)
    b.copy_to_device(a)  # At first, the two share a texture.
    for scale in (0.5, -4.0, 2.0):
        places = rng.integers(7, size=53, dtype=np.int32)
        totals, (last, counts), ranks = np.zeros(7, np.float32), np.zeros((2, 7), np.int32), 0 * places
        last, counts = last.copy(), counts.copy()
        kernel[1, 53](places, a, b, scale, totals, last, ranks, counts)
        shares = (a.copy_to_host() - 2 * b.copy_to_host()) * scale
        np.testing.assert_array_equal(totals, np.bincount(places, shares, 7))
        np.testing.assert_array_equal(counts, np.bincount(places, minlength=7))
        assert last.tolist() == [np.flatnonzero(places == place).max(initial=0) for place in range(7)]
        assert ranks.tolist() == [(places[:i] == place).sum() for i, place in enumerate(places)]
        b.copy_to_device(rng.integers(9, size=53).astype(np.float32))
        traced.append(len(draws))
    assert traced[0] == traced[-1]
    places[41] = 7
    with pytest.raises(IndexError) as caught:
        kernel[1, 53](places, a, b, 1.0, totals, last, ranks, counts)
    assert caught.value.thread == (41, 0, 0)


def test_a_replay_that_stores_nothing_still_checks(default_device):
    @cuda.jit
    def positive(a):
        assert a[cuda.grid(1)] > 0

    for _ in range(2):
        positive[1, 3](np.float32([1, 2, 3]))
    with pytest.raises(AssertionError) as caught:
        positive[1, 3](np.float32([1, 0, 3]))
    assert caught.value.thread == (1, 0, 0)


def test_a_launch_that_depends_on_data_is_not_replayed(default_device):
    @cuda.jit
    def fill(counts, out):
        for k in range(counts[cuda.grid(1)]):
            out[cuda.grid(1), k] = 1

    for counts in ([1, 5, 2], [9, 0, 7]):
        out = np.zeros((3, 9), np.int32)
        fill[1, 3](np.array(counts), out)
        assert out.sum(axis=1).tolist() == counts


def test_more_arrays_and_live_values_than_samplers(open_device):
    names = [f"a{n}" for n in range(19)]
    source = f"""from glkernel import cuda
def kernel(out, {", ".join(names)}):
    i = cuda.grid(1)
    held = cuda.local.array(11, "int32")
    for lap in range(5):
        for k in range(11):
            held[k] += a0[i] + k
        for k in range(6):
            held[0] += {" + ".join(f"{name}[k]" for name in names[:9])}
        cuda.syncthreads()
    out[i] = {" + ".join(f"{name}[i]" for name in names)} + held[0] + held[i]
"""
    arrays, out = np.random.default_rng(0).integers(0, 99, (19, 10)), np.zeros(10, np.int32)
    with open_device("minimal"):
        cuda.jit(frontend.function_from_source(source))[2, 5](out, *arrays)
    held = 5 * (arrays[0][:, None] + np.arange(11))
    held[:, 0] += 5 * arrays[:9, :6].sum()
    np.testing.assert_array_equal(out, arrays.sum(axis=0) + held[:, 0] + held.diagonal())


@cuda.jit
def take_turns(op, cells, places, values, old):
    i = cuda.grid(1)
    if i < values.size:
        place = places[i] if cells.size > 1 else 0
        if op == 0:
            old[i] = cuda.atomic.add(cells, place, values[i])
        elif op == 1:
            old[i] = cuda.atomic.sub(cells, place, values[i])
        elif op == 2:
            old[i] = cuda.atomic.min(cells, place, values[i])
        else:
            old[i] = cuda.atomic.max(cells, place, values[i])


@pytest.mark.parametrize("size", [1, 5])
@pytest.mark.parametrize(("op", "combine"), [*enumerate([np.add, np.subtract, np.minimum, np.maximum])])
def test_old_values_are_exact_and_follow_one_order(default_device, op, combine, size):
    rng = np.random.default_rng(op)
    values, cells = (rng.integers(-(2**31), 2**31, n).astype(np.int32) for n in (301, size))
    places, old, expected = rng.integers(0, size, 301), np.zeros(301, np.int32), cells.copy()
    take_turns[10, 32](op, cells, places, values, old)
    for place, value, seen in zip(places, values, old, strict=True):
        assert seen == expected[place]
        combine.at(expected, place, value)
    np.testing.assert_array_equal(cells, expected)


@cuda.jit
def combine_all(places, values, sums, lows, highs):
    for i in range(cuda.grid(1), values.size, cuda.gridsize(1)):
        cuda.atomic.add(sums, places[i], values[i])
        cuda.atomic.min(lows, places[i], values[i])
        cuda.atomic.max(highs, places[i], values[i])


@pytest.mark.parametrize("kind", ["webgl1", "minimal", "browser-webgl1"])
def test_float_atomics_with_nan_and_infinities(open_device, kind):
    places, values = np.array([0, 0, 1, 1, 2, 4, 4]), np.array([1, np.nan, np.inf, 2, 3, -np.inf, -1], "f")
    sums, lows, highs = np.tile(np.array([0.5, 0.5, np.nan, 0.5, 0.5], "f"), (3, 1))
    with open_device(kind):
        combine_all[1, 4](places, values, sums, lows, highs)
    np.testing.assert_array_equal(sums, [np.nan, np.inf, np.nan, 0.5, -np.inf])
    np.testing.assert_array_equal(lows, [0.5, 0.5, np.nan, 0.5, -np.inf])
    np.testing.assert_array_equal(highs, [1, np.inf, np.nan, 0.5, 0.5])


@pytest.mark.parametrize("largest", [100, 2**23, 2**31])
def test_integer_sums_are_exact_beyond_what_blending_holds(default_device, largest):
    rng = np.random.default_rng(0)
    places, values = rng.integers(0, 5, 301), rng.integers(-largest, largest, 301).astype(np.int32)
    found, expected = np.full((2, 3, 6), 2**30 + 1, np.int32)
    combine_all[2, 16](places, values, *found)
    for row, combine in zip(expected, (np.add, np.minimum, np.maximum), strict=True):
        combine.at(row, places, values)
    np.testing.assert_array_equal(found, expected)


def test_points_in_several_draws_reach_a_wide_texture(default_device, monkeypatch):
    @cuda.jit
    def spread(places, out, counts):
        i = cuda.grid(1)
        out[places[i]] = i
        cuda.atomic.add(counts, places[i], i)

    monkeypatch.setattr(scatter, "_BATCH", 70_001)
    places = np.random.default_rng(0).permutation(4_500_007)[: 211 * 1009]
    out, counts, expected = np.zeros((3, 4_500_007), np.float32)
    spread[211, 1009](places, out, counts)
    expected[places] = np.arange(places.size)
    assert (out == expected).all() and (counts == expected).all()


def test_returned_threads_neither_block_nor_vote(device):
    @cuda.jit
    def vote(a, out):
        i = cuda.grid(1)
        if a[i] >= 0:
            out[i, 0] = cuda.syncthreads_count(a[i])
            out[i, 1] = cuda.syncthreads_and(a[i])
            out[i, 2] = cuda.syncthreads_or(a[i] > 1)
        else:
            out[i, 0] = -1
            return
        out[i, 0] += 10

    a, out = np.array([1, -1, 1, 0, 2, -1, -1, -1, -1]), np.zeros((9, 3), np.int32)
    vote[3, 3](a, out)
    gone, first, second = [-1, 0, 0], [12, 1, 0], [11, 0, 1]
    assert out.tolist() == [first, gone, first, second, second, gone, gone, gone, gone]


def test_threads_that_do_not_run_cause_no_fault(device):
    @cuda.jit
    def kernel(a, out):
        i = cuda.grid(1)
        if i < a.size and 0 < a[i] < 1000:
            n = a[i] * a[i] // a[i]
            while n != 0:
                n -= 1
                out[i] += 2

    out = np.zeros(5, np.int32)
    kernel[2, 4](np.array([3, 0, -5, 1 << 23, 7]), out)
    assert out.tolist() == [6, 0, 0, 0, 14]


def test_one_thread_sums_a_long_array(default_device, draws):
    @cuda.jit
    def total(a, out):
        for i in range(a.size):
            out[0] += a[i]

    a, out = np.arange(300_007) % 7, np.ones(1, np.int32)
    total[1, 1](a, out)
    assert out[0] == a.sum() + 1 and len(draws) <= 2


def test_a_range_too_wide_for_int32_raises(default_device):
    @cuda.jit
    def mark(out, end):
        for k in range(-end, end, 10**9):
            out[k // 10**9 + 2] = 1

    out = np.zeros(4, np.int32)
    mark[1, 1](out, 10**9)
    assert out.tolist() == [0, 1, 1, 0]
    with pytest.raises(OverflowError, match="2\\*\\*31 apart"):
        mark[1, 1](out, 2 * 10**9)


def test_a_loop_keeps_a_few_elements_in_variables(device, draws):
    @cuda.jit
    def kernel(values, counts, alias, moments):
        i = cuda.grid(1)
        if i >= len(values):
            return
        for value in values[i]:
            if value < 0:
                return
            counts[i, value] = alias[i, value] + 1
            moments[2 * i] += value
            moments[2 * i + 1] += value * value
        counts[i, -1] = -1

    values = np.random.default_rng(3).integers(0, 4, (7, 1009))
    values[2, 500] = -1
    counts, moments = np.full((7, 5), 10), np.full(17, 0.1)
    moments[:14] = 0
    kernel[2, 5](values, counts, counts, moments)
    rows = [row[:500] if i == 2 else row for i, row in enumerate(values)]
    assert counts[:, :4].tolist() == [(np.bincount(row) + 10).tolist() for row in rows]
    assert counts[:, 4].tolist() == [-1, -1, 10, -1, -1, -1, -1]
    assert moments.tolist() == [int((row**n).sum()) for row in rows for n in (1, 2)] + [0.1] * 3
    assert len(draws) < 20


@cuda.jit
def keep_multiples(values, out, lengths):
    t, count, i = cuda.grid(1), 0, 0
    while values[i] >= 0:
        if values[i] % (t + 2) == 0:
            out[t, count] = values[i]
            count += 1
        i += 1
    lengths[t] = count


def test_an_open_ended_loop_stores_many_iterations_at_a_time(default_device, draws):
    values = np.append(np.random.default_rng(5).integers(0, 1000, 4999), -1)
    out, lengths = np.full((3, 2999), -7), np.zeros(3, int)
    keep_multiples[1, 3](values, out, lengths)
    for t, row in enumerate(out):
        kept = [value for value in values[:-1] if value % (t + 2) == 0]
        assert (lengths[t], row.tolist()) == (len(kept), kept + [-7] * (2999 - len(kept)))
    assert len(draws) < 200
    with pytest.raises(IndexError, match="index 700 is out of bounds") as caught:
        keep_multiples[1, 3](values, out[:, :700], lengths)
    assert caught.value.thread == (0, 0, 0)


def test_a_recurrence_stores_many_iterations_at_a_time(default_device, draws):
    @cuda.jit
    def kernel(steps, position, track):
        i = cuda.grid(1)
        for n in range(len(steps) - 1 - 300 * i, -1, -1):
            position[i] += steps[n]
            track[n, i] += position[i]

    steps, position, track = np.arange(1013) % 7, np.arange(3), np.ones((1013, 3), int)
    kernel[3, 1](steps, position, track)
    for i in range(3):
        sums = i + np.cumsum(steps[: 1013 - 300 * i][::-1])
        assert (position[i], track[:, i].tolist()) == (sums[-1], [*(sums[::-1] + 1), *[1] * (300 * i)])
    assert len(draws) < 40


def test_numbers_and_tuples_are_assigned_to_slices(device):
    @cuda.jit
    def paint(image):
        y, colour = cuda.grid(1), cuda.local.array(3, np.int32)
        colour[:] = y
        image[y] = (colour[0], colour[2] + 10, 20)
        image[y, y::2, 1:] = 7.9
        image[y, -1] = 1, 2, 3

    image, expected = np.zeros((2, 5, 7, 3), np.uint8)
    for y in range(5):
        expected[y] = y, y + 10, 20
        expected[y, y::2, 1:] = 7.9
        expected[y, -1] = 1, 2, 3
    paint[1, 5](image)
    np.testing.assert_array_equal(image, expected)
    with pytest.raises(gk.KernelError, match="cannot assign 3 items to 4 elements of 'image'"):
        paint[1, 5](np.zeros((5, 7, 4), np.uint8))
