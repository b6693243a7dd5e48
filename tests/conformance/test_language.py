"""Tuples, helpers, lists, indexing, builtins and results."""

import colorsys
import math

import numpy as np
import pytest
from scipy import ndimage
from support.oracle import assert_like_python, assert_same, in_python, integers, quarters

import glkernel as gk
from glkernel import thread


def test_packing_unpacking_and_swaps(any_device):
    @gk.kernel
    def shuffle(q):
        a, b = q[thread.x], thread.x
        pair = a + 1, (b, a)
        c, (d, e) = pair
        for _ in range(thread.x % 4):
            a, b = b, a + b
            c, d, e = d, e, c
        first = second = pair[0] * 2
        second -= 1
        return [a, b, c, d, e, first, second, pair[1][thread.x % 2]]

    assert_like_python(shuffle, integers(13), shape=13)


def test_augmented_assignment(any_device):
    @gk.kernel
    def augmented(q):
        k = q[thread.x]
        k += 9
        k *= 7
        k -= 2
        k //= 3
        k %= 41
        k **= 2
        k <<= 3
        k |= 5
        k ^= 77
        k &= 1021
        k >>= 1
        x = k
        x /= 4
        return k, x

    assert_like_python(augmented, integers(29), shape=29)


def dot(left, right):
    total = 0.0
    for k in range(len(left)):
        total += left[k] * right[k]
    return total


def test_every_way_to_index(any_device):
    @gk.kernel
    def index(a):
        z, y, x = thread.index
        plane = a[thread.z]
        return [
            a[z, y, x],
            a[z][y][x],
            a[thread.index],
            plane[y, -1 - x],
            a[-1, y - 1][x - 2],
            dot(plane[y], a[0, -1]),
            a.shape[0] * 100 + len(plane) * 10 + thread.shape[-1],
        ]

    assert_like_python(index, quarters(3, 5, 7), shape=(3, 5, 7))


def scaled(x, factor=2, *, offset=0):
    return x * factor + offset


def ordered(a, b):
    if a > b:
        return b, a
    if a == b:
        return a, a + 1
    return a, b


def test_helpers(any_device):
    bias = 0.25

    def closure(x):
        return scaled(x, offset=bias)

    @gk.kernel
    def calls(a, q):
        x, k = a[thread.x], q[thread.x]

        def nested(y):
            return y + k

        low, high = ordered(k, thread.x)
        return scaled(k) // 3, scaled(x, factor=k), high - low, closure(nested(x)), ordered(x, 1.0)[1]

    a, q = quarters(19), integers(19)
    assert_like_python(calls, a, q, shape=19)
    assert [part.dtype.kind for part in calls(a, q, shape=19)] == list("ififf")


def test_helper_from_another_module(device):
    @gk.kernel
    def to_hls(image):
        hue, lightness, saturation = colorsys.rgb_to_hls(
            image[thread.x, 0], image[thread.x, 1], image[thread.x, 2]
        )
        return [hue, lightness, saturation]

    image = np.random.default_rng(1).random((37, 3), np.float32)
    image[0] = 0.5
    np.testing.assert_allclose(to_hls.check(image, shape=37), in_python(to_hls, image, shape=37), atol=2e-6)


def test_local_list_with_run_time_indices(any_device):
    @gk.kernel
    def median_of_five(a):
        window = [0.0] * 5
        for k in range(5):
            value, place = a[(thread.x + k) % len(a)], k
            while place > 0 and window[place - 1] > value:
                window[place] = window[place - 1]
                place -= 1
            window[place] = value
        return window[2] + window[-1 - thread.x % 5] * 100

    assert_like_python(median_of_five, quarters(23), shape=23)


def test_local_list_of_256(device):
    @gk.kernel
    def count_like(rows):
        counts = [0] * 256
        for value in rows[thread.x]:
            counts[value] += 1
        return counts[rows[thread.x, 0]] * 1000 + counts[255]

    rows = np.random.default_rng(0).choice(np.uint8([0, 1, 127, 128, 200, 254, 255]), (5, 43))
    assert_like_python(count_like, rows, shape=5)


def test_list_is_fresh_on_each_iteration(device):
    @gk.kernel
    def fresh():
        total = 0
        for k in range(thread.x):
            marks = [0] * 3
            marks[k % 3] += k
            total += sum(marks)
        return total

    assert_like_python(fresh, shape=11)


def test_builtins_and_casts(any_device):
    @gk.kernel
    def builtins(a, q):
        x, k = a[thread.x], q[thread.x]
        quotient, remainder = divmod(k, -3)
        whole = [min(k, 3, thread.x), max(k, -k), abs(k), round(x), int(x), math.floor(x), math.ceil(x)]
        real = [min(x, k), max(x, 0.5), abs(x), float(k) / 4, pow(x, 2), x // 0.5, x % -2.0, sum(a)]
        n = thread.y
        total = sum((quotient * 100, remainder, pow(k, 2), int(x > 0), bool(k > 0) + True))
        return whole[n % 7], real[n], total

    assert_like_python(builtins, np.arange(-13, 14, dtype=np.float32) / 4, integers(27), shape=(8, 27))


def test_each_result_has_its_own_dtype(any_device):
    @gk.kernel
    def several(a, image, mask):
        i = thread.index
        return a[i] * 2, image[i] * 3 - 300, not mask[i], np.uint8(255 - image[i])

    a, image = quarters(3, 7), integers(3, 7, low=0, high=255).astype(np.uint8)
    results = several(a, image, a > 0, shape=(3, 7))
    assert [part.dtype for part in results] == [np.float32, np.int32, np.bool_, np.uint8]
    assert_same(results, (a * 2, image.astype(int) * 3 - 300, a <= 0, 255 - image))


@pytest.mark.parametrize("length", [1, 3, 4, 9])
def test_list_result_is_a_trailing_axis(device, length):
    items = ", ".join(f"a[thread.index] + {n}" for n in range(length))
    channels = gk.from_source(f"from glkernel import thread\ndef channels(a):\n    return [{items}]")
    a = quarters(5, 7)
    assert_same(channels(a, shape=a.shape), a[..., None] + np.arange(length))


def test_captured_values_are_never_stale(device):
    gain = 2

    @gk.kernel
    def amplify(q):
        return q[thread.x] * gain

    q = integers(5)
    assert_same(amplify(q, shape=5), q * 2)
    gain = 0.5
    assert_same(amplify(q, shape=5), q * 0.5)


def test_names_that_mean_something_in_glsl(any_device):
    """Browsers also refuse `__`, a `webgl_` prefix and more than 256 characters."""
    names = (
        "aSize main float gl_x a__b π gl_FragColor webgl_x _webgl_x _ vec4 texture2D gk_floats input".split()
    )
    names.append("long" * 70)
    chain = "".join(
        f"    {name} = {last} * -1.0 + a[{n % 3}]\n"
        for n, (last, name) in enumerate(zip(["uniform", *names], names, strict=False))
    )
    source = f"def attribute(a, uniform):\n    # a comment that ends in a backslash \\\n{chain}"
    kernel = gk.from_source(f"{source}    return " + " + \\\n        ".join(names))
    assert_like_python(kernel, quarters(3), 1.5, shape=2)


def test_sum_of_hundreds_of_terms(any_device):
    """Browsers refuse an expression of 260 terms."""
    terms = " + ".join(f"x * {n % 13}.0" if n % 2 else "y" for n in range(400))
    source = f"from glkernel import thread\ndef total(a):\n    x, y = a[thread.x], a[0]\n    return {terms}"
    assert_like_python(gk.from_source(source), quarters(7), shape=7)


def test_print_and_breakpoint_do_nothing_on_a_device(default_device, capsys):
    @gk.kernel
    def chatty(a):
        print("value", a[thread.x])
        breakpoint()
        return a[thread.x]

    assert_same(chatty.check(quarters(5), shape=5), quarters(5))
    assert capsys.readouterr().out == ""


def test_random_is_uniform_and_the_same_everywhere(any_device):
    @gk.kernel
    def draw(seed):
        return gk.random(seed, thread.x)

    count = 10**6 if any_device.backend == "gl" else 10**5
    draws = draw(7, shape=count)
    assert_same(draws, draw.reference(7, shape=count))
    assert 0 <= draws.min() and draws.max() < 1
    observed = np.bincount((draws.astype(float) * 100).astype(int), minlength=100)
    assert 60 < ((observed - count / 100) ** 2 / (count / 100)).sum() < 150


def test_sample_agrees_with_scipy(device):
    @gk.kernel
    def look(image, points):
        y, x = points[thread.x]
        return [
            gk.sample(image, y, x),
            gk.sample(image, y, x, edge="wrap"),
            gk.sample(image, y, x, edge="mirror"),
            gk.sample(image, y, x, edge="zero"),
            gk.sample(image, y, x, "nearest", "wrap"),
        ]

    image, points = quarters(5, 7), quarters(53, 2, seed=3) * 2 + np.float32(0.125)
    modes = [(1, "nearest"), (1, "grid-wrap"), (1, "reflect"), (1, "grid-constant"), (0, "grid-wrap")]
    expected = [ndimage.map_coordinates(image, points.T, order=order, mode=mode) for order, mode in modes]
    assert_same(look.check(image, points, shape=53), np.transpose(expected))


def test_size_is_not_fixed_by_the_first_call(any_device):
    @gk.kernel
    def double(a):
        return a[thread.x] * 2

    assert_same(double(np.ones(2), shape=2), [2, 2])
    assert_same(double(np.ones(9), shape=9), [2] * 9)
    assert_same(double(np.float64([1, 2, 3, 4]), shape=4), [2, 4, 6, 8])


@gk.kernel
def increment(a):
    return a[thread.x] + 1


def test_kept_result_is_not_overwritten(any_device):
    kept = increment.launch(np.zeros(7), shape=7)
    for value in range(5):
        increment.launch(np.full(7, 10.0 + value), shape=7)
    assert_same(kept.numpy(), [1] * 7)


def test_memory_stays_flat_while_iterating(default_device):
    x, used = gk.asarray(np.zeros(1021)), []
    for step in range(10_000):
        x = increment.launch(x, shape=1021)
        if step % 1000 == 999:
            used.append(default_device.memory_used)
    assert_same(x.numpy(), [10_000] * 1021)
    assert max(used) <= used[0]
