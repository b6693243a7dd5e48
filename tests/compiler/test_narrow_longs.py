"""At full precision every Python int is an int64, yet ordinary kernels compute in 32 bits."""

import math
import re

import numpy as np
import pytest
from support.oracle import assert_same, each_thread, quarters

import glkernel as gk
from glkernel import thread

GRID, LINE = quarters(13, 11), np.sort(quarters(37))


def stencil(a):
    y, x = thread.y, thread.x
    if y == 0 or x == 0 or y == a.shape[0] - 1 or x == a.shape[1] - 1:
        return a[y, x]
    return a[y - 1, x] + a[y + 1, x] + a[y, x - 1] + a[y, x + 1]


def matmul(a):
    total = np.float32(0)
    for k in range(a.shape[1]):
        total += a[thread.y, k] * a[thread.x, k]
    return total


def clamped_window(a, radius):
    total, count = np.float32(0), 0
    for dy in range(-radius, radius + 1):
        for dx in range(-radius, radius + 1):
            value = a[min(max(thread.y + dy, 0), a.shape[0] - 1), min(max(thread.x + dx, 0), a.shape[1] - 1)]
            if value > 0:
                total += value
                count += 1
    return total + count


def flat_index(a, width):
    return a[(thread.y * width + thread.x) % len(a)]


def while_counter(a):
    i, total = thread.x, np.float32(0)
    while i < len(a):
        total += a[i]
        i += 3
    return total


def escape_time(a, most):
    z, steps = a[thread.y, thread.x], 0
    while steps < most and z < 100:
        z = z + z + 1
        steps += 1
    return np.float32(steps)


def argmin(a):
    best = 0
    for i in range(1, len(a)):
        if abs(a[i] - thread.x) < abs(a[best] - thread.x):
            best = i
    return np.float32(best * 3 + 1)


def longest_run(a):
    run = longest = 0
    for x in range(a.shape[1]):
        run = run + 1 if a[thread.y, x] > thread.x - 5 else 0
        longest = max(longest, run)
    return np.float32(longest * longest)


def bisection(a):
    low, high = 0, len(a) - 1
    while low <= high:
        middle = (low + high) // 2
        if a[middle] < thread.x - thread.y:
            low = middle + 1
        else:
            high = middle - 1
    return np.float32(low * 2)


def doubling(a):
    stride, place, total = 1, thread.x, np.float32(0)
    while stride < len(a):
        place = (place + stride) % len(a)
        total += a[place]
        stride *= 2
    return total


def lookup(a):
    i = min(max(math.floor(a[thread.y, thread.x] * 3), 0), a.shape[0] - 2)
    j = int(a[thread.y, thread.x])
    return a[i + 1, 0] + (a[i, j + 1] if 0 <= j < 4 else a[i, j])


def interpolation(a):
    place = a[thread.y, thread.x]
    left = math.floor(place)
    right, share = min(max(left + 1, 0), a.shape[1] - 1), place - left
    return a[0, left - 1] * (1 - share) + a[0, right] * share


def unbounded_counter(a):
    x, steps = abs(a[thread.y, thread.x]) + 1, 0
    while x < 1000:
        x += x
        steps += 1
    return np.float32(steps)


ORDINARY = {
    stencil: (GRID,),
    matmul: (GRID,),
    clamped_window: (GRID, 2),
    flat_index: (LINE, 11),
    while_counter: (LINE,),
    escape_time: (GRID, 50),
    argmin: (LINE,),
    longest_run: (GRID,),
    bisection: (LINE,),
    doubling: (LINE,),
    lookup: (GRID,),
    interpolation: (GRID,),
    unbounded_counter: (GRID,),
}


def longs_in(kernel, *args, shape):
    return set(re.findall(r"gk_\w*(?:int64|digit)\w*", kernel.explain(*args, shape=shape).stages["glsl"]))


@pytest.mark.parametrize("name", ["webgl1", "minimal"])
@pytest.mark.parametrize("function", ORDINARY, ids=lambda function: function.__name__)
def test_an_ordinary_kernel_has_no_int64(open_device, name, function):
    # Float integers cannot count to the default limit and a few steps beyond.
    kernel = gk.kernel(precision="full", **{"max_iterations": 10**6} if name == "minimal" else {})(function)
    args = ORDINARY[function]
    with open_device(name):
        assert_same(kernel(*args, shape=GRID.shape), each_thread(function, args, GRID.shape))
        assert not longs_in(kernel, *args, shape=GRID.shape)


def long_strides(step, turns):
    total = 0
    for i in range(turns):
        for _ in range(i + thread.x):
            total += step
    return total


def restarts(step, turns):
    low, high = 0, 1
    while high - low < step * turns:
        for i in range(turns):
            high = step * i if i == thread.x else high + step
            if high % 7 == 3:
                break
        low -= step
    return high - low


def fibonacci(step, turns):
    a, b = thread.x, step % 5
    for _ in range(turns):
        a, b = b, a + b
    return a


@pytest.mark.parametrize(
    ("name", "function"),
    [("webgl1", long_strides), ("minimal", long_strides), ("opengl", restarts), ("webgl2", fibonacci)],
)
def test_a_variable_takes_64_bits_for_the_calls_that_need_them(open_device, name, function):
    kernel = gk.kernel(precision="full")(function)
    with open_device(name):
        for args in ((3, 5), (2**18 + 1, 13), (2**25 + 1, 13), (3, 79), (2**31 + 5, 3)):
            assert_same(kernel(*args, shape=5), each_thread(function, args, 5))


def test_a_test_narrows_an_int64_only_where_it_holds(wide_device):
    @gk.kernel(precision="full")
    def scaled(a, limit):
        n = a[thread.x]
        return [n * 3 if -limit < n <= limit else n - 1, min(max(n, -5), limit), max(n, 7) + 1, n == limit]

    near = [sign * 2**k + step for k in (0, 24, 31, 32, 40) for sign in (1, -1) for step in (-1, 0, 1)]
    for limit in (100, 2**24, 2**31 - 1, 2**32):
        found = scaled(gk.asarray(near, dtype=np.int64), limit, shape=len(near))
        assert_same(found, each_thread(scaled.__wrapped__, (near, limit), len(near)))
