"""What the optimiser makes of common kernels. Each result is compared with numpy as well."""

import re

import numpy as np
import pytest
from scipy import ndimage

import glkernel as gk
from glkernel import thread
from glkernel._compiler.passes import cost


def floats(*shape):
    return np.random.default_rng(shape).random(shape, np.float32)


def fetches(kernel, *args, shape):
    return kernel.explain(*args, shape=shape).shaders[0].count("texture2D(")


def first_pass(kernel, *args, shape):
    launcher, arguments, extents = kernel._prepare(args, {}, shape)
    device = arguments.device()
    placed = [gk.asarray(array)._resident.placement for array in arguments.arrays]
    return launcher.plan(device._runtime, placed, arguments.scalars, extents).program.passes[0]


@gk.kernel
def saxpy(alpha, a, b):
    return alpha * a[thread.x] + b[thread.x]


@gk.kernel
def stencil(u):
    y, x = thread.index
    if x == 0 or y == 0 or x == u.shape[1] - 1 or y == u.shape[0] - 1:
        return u[y, x]
    return u[y - 1, x] + u[y + 1, x] + u[y, x - 1] + u[y, x + 1]


@gk.kernel
def matmul(a, b):
    total = 0.0
    for k in range(a.shape[1]):
        total += a[thread.y, k] * b[k, thread.x]
    return total


@gk.kernel
def halvings(a, limit):
    v, count = a[thread.x], 0
    while count < limit and v > 1e-3:
        v *= 0.5
        count += 1
    return count


@pytest.mark.parametrize("n", [1021, 1 << 16, 20_000_003 // 101])
def test_consecutive_loads_are_one_fetch_and_need_no_check(default_device, n):
    a, b = floats(2, n)
    assert fetches(saxpy, 2.0, a, b, shape=n) == 2
    assert saxpy.explain(2.0, a, b, shape=n).threads_per_fragment == 4
    assert not first_pass(saxpy, 2.0, a, b, shape=n).can_fail
    np.testing.assert_array_equal(saxpy(2.0, a, b, shape=n), 2 * a + b)


@pytest.mark.parametrize("shape", [(7, 13), (131, 257), (5, 8221)])
def test_a_border_test_proves_a_stencil_and_neighbours_share_fetches(default_device, shape):
    u = floats(*shape)
    assert fetches(stencil, u, shape=shape) == 5
    assert not first_pass(stencil, u, shape=shape).can_fail
    expected = u.copy()
    expected[1:-1, 1:-1] = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
    np.testing.assert_array_equal(stencil(u, shape=shape), expected)


def test_a_proof_for_one_call_is_not_used_for_another(device):
    a, b = floats(2, 40_009)
    np.testing.assert_array_equal(saxpy(1.0, a, b, shape=len(a)), a + b)
    with pytest.raises(IndexError, match="40008"):
        saxpy(1.0, a, b[:-1], shape=len(a))
    np.testing.assert_array_equal(saxpy(1.0, a, b, shape=30_011), (a + b)[:30_011])


@pytest.mark.parametrize(("m", "k", "n"), [(131, 37, 127), (128, 64, 256), (67, 35, 8209)])
def test_large_products_are_tiled(any_device, m, k, n):
    a, b = (np.floor(floats(*shape) * 16) for shape in ((m, k), (k, n)))
    tiled = any_device.profile != "webgl1-minimal"
    assert matmul.explain(a, b, shape=(m, n)).threads_per_fragment == (16 if tiled else 1)
    np.testing.assert_array_equal(matmul(a, b, shape=(m, n)), a @ b)


def test_a_fault_in_any_row_of_a_tile_is_found(any_device):
    @gk.kernel
    def picked(a, b, rows):
        total = 0.0
        for k in range(a.shape[1]):
            total += a[rows[thread.y], k] * b[k, thread.x]
        return total

    rows = np.arange(131)
    rows[102] = 131
    with pytest.raises(IndexError, match="index 131") as caught:
        picked(floats(131, 37), floats(37, 127), rows, shape=(131, 127))
    assert caught.value.thread == (102, 0)


def test_a_counter_bounds_a_while_loop_and_its_int_result_gets_four_lanes(any_device):
    a = floats(20_011) * 1e6
    expected = np.minimum((a[:, None] * 0.5 ** np.arange(40) > np.float32(1e-3)).sum(axis=1), 29)
    np.testing.assert_array_equal(halvings(a, 29, shape=len(a)), expected)
    assert not first_pass(halvings, a, 29, shape=len(a)).open_ended
    if any_device.profile != "webgl1-minimal":
        assert halvings.explain(a, 29, shape=len(a)).threads_per_fragment == 4


def test_staged_ints_keep_all_32_bits(default_device):
    @gk.kernel
    def scramble(rounds):
        state = thread.x
        for _ in range(rounds):
            state = state * 1664525 + 1013904223
        return state, float(thread.x)

    expected = np.arange(20_011, dtype=np.int32)
    for _ in range(19):
        expected = expected * np.int32(1664525) + np.int32(1013904223)
    assert scramble.explain(19, shape=20_011).threads_per_fragment == 4
    states, positions = scramble(19, shape=20_011)
    np.testing.assert_array_equal(states, expected)
    np.testing.assert_array_equal(positions, np.arange(20_011))


def test_a_loop_that_only_a_check_bounds_ends_when_the_check_fails(any_device):
    @gk.kernel
    def length(text):
        i = 0
        while text[i] != 0.0:
            i += 1
        return i

    np.testing.assert_array_equal(length(np.float32([1, 1, 1, 0, 1]), shape=3), [3, 3, 3])
    with pytest.raises(IndexError, match="index 5"):
        length(np.ones(5, np.float32), shape=3)


def test_a_sweep_compiles_a_handful_of_variants(default_device):
    kernel, shaders = gk.kernel(matmul.__wrapped__), set()
    for m in (1, 2, 3, 17, 64, 131, 257):
        for k, n in ((1, 1), (4, 5), (37, 64), (64, 131), (7, 509)):
            shaders.add(tuple(kernel.explain(np.ones((m, k)), np.ones((k, n)), shape=(m, n)).shaders))
    assert len(shaders) <= 7


def test_more_kinds_of_call_than_variants_stay_right(default_device):
    @gk.kernel
    def four(a, i, j, k, n):
        return a[i] + a[j] * 10 + a[k] * 100 + a[n] * 1000

    a = np.arange(5, dtype=np.float32)
    for signs in np.ndindex(2, 2, 2, 2):
        indices = [-2 if sign else 1 for sign in signs]
        assert four(a, *indices, shape=1) == a[indices] @ [1, 10, 100, 1000]


def test_shaders_keep_the_users_names_and_link_only_what_they_use(default_device):
    a = floats(5, 7)
    [shader] = matmul.explain(a, a.T, shape=(5, 5)).shaders
    assert re.search(r"vec4 total_\d+ = ", shader)
    for function in re.findall(r"^\w+ (gk_\w+)\(", shader, re.MULTILINE):
        assert shader.count(f"{function}(") >= 2


def test_too_many_arrays_or_scalars_for_the_profile_is_a_limit_error(open_device):
    @gk.kernel
    def total(items):
        result = 0.0
        for item in items:
            result += item * thread.x
        return result

    names = [f"a{i}" for i in range(9)]
    nine = gk.from_source(f"def k({', '.join(names)}):\n    return " + " + ".join(f"{n}[0]" for n in names))
    with open_device("minimal"):
        with pytest.raises(gk.LimitError, match=r"9 texture units.*1 more than the 8"):
            nine(*floats(9, 3), shape=3)
        with pytest.raises(gk.LimitError, match=r"uniform vectors.*the 16"):
            total(tuple(map(float, range(64))), shape=3)
        np.testing.assert_array_equal(total(tuple(map(float, range(40))), shape=3), [0, 780, 1560])


def test_float_integers_address_the_largest_texture_exactly(open_device):
    """Mesa moved the half that centres a fetch into the index's own sum, where it rounded."""

    @gk.kernel
    def strided(a):
        return a[0, 16 * thread.x + 1]

    a = np.arange(1 << 24, dtype=np.float32)[None]
    with open_device("minimal"):
        np.testing.assert_array_equal(strided(a, shape=1 << 20), a[0, 1::16])


@gk.kernel
def clamped(u):
    y, x = thread.index
    total = 0.0
    for dx in range(-2, 3):
        total += u[y, min(max(x + dx, 0), u.shape[1] - 1)]
    return total


@gk.kernel
def periodic(u):
    y, x = thread.index
    width = u.shape[1]
    return u[y, (x - 1) % width] + u[y, x] + u[y, (x + 1) % width]


@gk.kernel
def far_periodic(u):
    y, x = thread.index
    return u[y, (x - 3) % u.shape[1]] + u[y, (x + 7) % u.shape[1]] + u[y, x - 1]


@pytest.mark.parametrize("shape", [(131, 257), (16411, 1), (5477, 3), (2, 8221), (3, 7)])
def test_clamped_and_periodic_edges(device, shape):
    u, width = np.floor(floats(*shape) * 99), shape[1]
    padded = np.pad(u, ((0, 0), (2, 2)), "edge")
    np.testing.assert_array_equal(clamped(u, shape=shape), sum(padded[:, i : i + width] for i in range(5)))
    np.testing.assert_array_equal(periodic(u, shape=shape), sum(np.roll(u, i, 1) for i in (-1, 0, 1)))
    np.testing.assert_array_equal(far_periodic(u, shape=shape), sum(np.roll(u, i, 1) for i in (3, -7, 1)))


@pytest.mark.parametrize(("kernel", "count"), [(clamped, 3), (periodic, 5)])
def test_edges_cost_a_row_two_fetches_more_at_most(default_device, kernel, count):
    assert fetches(gk.kernel(kernel.__wrapped__), floats(131, 257), shape=(131, 257)) == count


def test_a_loop_is_not_unrolled_into_many_run_time_list_indices(default_device):
    @gk.kernel
    def commonest(a):
        counts = [0] * 256
        for value in a[thread.x]:
            counts[value] += 1
        best = 0
        for i in range(256):
            if counts[i] > counts[best]:
                best = i
        return best

    a = (floats(13, 101) * 256).astype(np.uint8)
    np.testing.assert_array_equal(commonest(a, shape=13), [np.bincount(row).argmax() for row in a])


def test_list_indexing_that_would_exhaust_the_driver_is_refused(default_device):
    body = "".join(f"    items[a[{i}]] += 1.0\n" for i in range(50))
    kernel = gk.from_source(f"def k(a):\n    items = [0.0] * 1024\n{body}    return items[a[0]]")
    with pytest.raises(gk.LimitError, match=r"limit is 16384.*'items'"):
        kernel(np.arange(50), shape=3)


def pixel(image, y, x):
    return image[min(max(y, 0), image.shape[0] - 1), min(max(x, 0), image.shape[1] - 1)]


def convolve(image, weights):
    total, radius = 0.0, len(weights) // 2
    for i in range(weights.shape[0]):
        for j in range(weights.shape[1]):
            total += weights[i, j] * pixel(image, thread.y + i - radius, thread.x + j - radius)
    return total


@pytest.mark.parametrize("width", [8209, 8210, 8211, 8212])
@pytest.mark.parametrize("dtype", [np.float32, np.uint8])
def test_a_filter_clamped_to_the_edges(any_device, width, dtype):
    image, weights = (floats(17, width) * 255).astype(dtype), floats(11, 11)
    if any_device.profile == "webgl1-minimal":
        image, weights = image[:, 7168:], weights[:3, :3]
    expected = ndimage.correlate(np.float64(image), np.float64(weights), mode="nearest")
    np.testing.assert_allclose(gk.kernel(convolve)(image, weights, shape=image.shape), expected, rtol=1e-5)


def test_threads_far_past_a_clamped_edge(default_device):
    sides = gk.kernel(lambda a: pixel(a, thread.y, thread.x - 1) - pixel(a, thread.y, thread.x + 1))
    a = floats(131, 211)
    padded = np.pad(a, ((0, 0), (2, 6)), "edge")
    np.testing.assert_array_equal(sides(a, shape=(131, 216)), padded[:, 1:-2] - padded[:, 3:])


def test_short_axes_are_constants_until_they_keep_changing(default_device):
    kernel, image, loops = gk.kernel(convolve), floats(131, 211), []
    for size in (3, 5, 7, 9, 1, 3):
        weights = floats(size, size)
        expected = ndimage.correlate(np.float64(image), np.float64(weights), mode="nearest")
        np.testing.assert_allclose(kernel(image, weights, shape=image.shape), expected, rtol=1e-5)
        loops.append("for (" in kernel.explain(image, weights, shape=image.shape).shaders[0])
    assert loops == [False, False, False, True, True, False]


def test_a_short_axis_stays_a_variable_where_unrolling_would_pass_a_limit(default_device, monkeypatch):
    @gk.kernel
    def horner(a, index, steps):
        x, total = a[index[thread.x]], 0.0
        for _ in range(len(steps)):
            for _ in range(20):
                total = total * x + 1.0
        return total

    monkeypatch.setattr(cost, "LARGEST_BODY", 600)
    a, index, steps = floats(20_011) / 2, np.arange(20_011), np.zeros(16)
    np.testing.assert_allclose(horner(a, index, steps, shape=len(a)), np.polyval(np.ones(320), a), rtol=1e-6)
    index[59] = len(a)
    with pytest.raises(IndexError) as caught:
        horner(a, index, steps, shape=len(a))
    assert caught.value.thread == (59,)


def test_a_list_from_a_loop_gets_four_lanes(any_device):
    @gk.kernel
    def powers(points, steps):
        x, y, z = points[thread.x]
        for _ in range(steps):
            x, y, z = y, z, 0.5 * x
        return [x, y, z], thread.x

    points = floats(20_011, 3)
    found, index = powers(points, 30, shape=len(points))
    np.testing.assert_array_equal(found, points / 1024)
    np.testing.assert_array_equal(index, np.arange(len(points)))
    if any_device.profile != "webgl1-minimal":
        assert powers.explain(points, 30, shape=len(points)).threads_per_fragment == 4


def test_a_loop_of_maths_functions_stays_a_loop_unless_they_fold(default_device):
    series = gk.kernel(lambda t: sum(np.sin(n * t[thread.x]) + np.cos(n * t[thread.x]) for n in range(1, 13)))

    @gk.kernel
    def looped(t):
        total = 0.0
        for n in range(1, 25):
            total += np.sin(n * thread.x) + np.cos(n * thread.x)
        return total

    @gk.kernel
    def folded(t):
        total = 0.0
        for n in range(1, 25):
            total += np.sin(n) * t[thread.x] + np.cos(n)
        return total

    t = floats(101)
    assert looped.explain(t, shape=101).shaders[0].partition("void main")[2].count("gk_sin") <= 5
    assert "gk_sin" not in folded.explain(t, shape=101).shaders[0]
    angles = np.float32(np.arange(1, 13)) * t[:, None]
    np.testing.assert_allclose(series(t, shape=101), (np.sin(angles) + np.cos(angles)).sum(axis=1), atol=1e-5)
    angles = np.arange(1, 25) * np.arange(101)[:, None]
    np.testing.assert_allclose(looped(t, shape=101), (np.sin(angles) + np.cos(angles)).sum(axis=1), atol=1e-5)
