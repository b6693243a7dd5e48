"""Varied programs. Each function in `PROGRAMS` runs one, and is listed with the device that it runs on."""

import math

import numpy as np

import glkernel as gk
from glkernel import cuda, ops, thread

PROGRAMS = {}
LINE = np.linspace(0.5, 9, 211, dtype=np.float32)
IMAGE = np.linspace(0, 1, 37 * 53, dtype=np.float32).reshape(37, 53)
WHOLE = np.arange(211, dtype=np.int32)


def kernel_on(device, *arguments, shape, **options):
    def register(function):
        PROGRAMS[function.__name__] = device, lambda: gk.kernel(function, **options)(*arguments, shape=shape)

    return register


def program_on(device):
    return lambda function: PROGRAMS.update({function.__name__: (device, function)})


@kernel_on("webgl1", 2.0, LINE, LINE, shape=211)
def saxpy(a, x, y):
    return a * x[thread.x] + y[thread.x]


@kernel_on("minimal", LINE, shape=211)
def packed_floats(x):
    return x[thread.x] * x[-1 - thread.x]


@kernel_on("webgl1", IMAGE, IMAGE.T.copy(), shape=(37, 37))
def matmul(a, b):
    total = 0.0
    for k in range(a.shape[1]):
        total += a[thread.y, k] * b[k, thread.x]
    return total


@kernel_on("webgl2", IMAGE, shape=(53, 37))
def transpose(a):
    return a[thread.x, thread.y]


@kernel_on("webgl1", IMAGE, 0.2, shape=IMAGE.shape)
def heat(u, rate):
    y, x = thread.index
    if not (0 < y < u.shape[0] - 1 and 0 < x < u.shape[1] - 1):
        return u[y, x]
    return u[y, x] + rate * (u[y - 1, x] + u[y + 1, x] + u[y, x - 1] + u[y, x + 1] - 4 * u[y, x])


@kernel_on("webgl1", IMAGE, 2, shape=IMAGE.shape)
def box_blur(image, radius):
    total, count = 0.0, 0
    for dx in range(-radius, radius + 1):
        if 0 <= thread.x + dx < image.shape[1]:
            total += image[thread.y, thread.x + dx]
            count += 1
    return total / count


@kernel_on("webgl1-float", IMAGE > 0.5, shape=IMAGE.shape)
def life(cells):
    height, width = cells.shape
    around = sum(cells[(thread.y + dy) % height, (thread.x + dx) % width] for dy in (-1, 1) for dx in (-1, 1))
    return around == 3 or (around == 2 and cells[thread.index])


@kernel_on("webgl1", 50, shape=(37, 53))
def mandelbrot(most):
    cx, cy, x, y = thread.x / 20 - 2, thread.y / 18 - 1, 0.0, 0.0
    for step in range(most):
        if x * x + y * y > 4:
            return step
        x, y = x * x - y * y + cx, 2 * x * y + cy
    return most


@kernel_on("webgl2", shape=211)
def collatz():
    n, steps = thread.x + 1, 0
    while n != 1:
        n = 3 * n + 1 if n % 2 else n // 2
        steps += 1
    return steps


@kernel_on("webgl1", LINE, LINE, shape=211)
def binary_search(keys, wanted):
    low, high = 0, len(keys)
    while low < high:
        middle = (low + high) // 2
        if keys[middle] < wanted[thread.x]:
            low = middle + 1
        else:
            high = middle
    return low


@kernel_on("webgl1", LINE, 5.0, 0.3, shape=211)
def black_scholes(price, strike, volatility):
    d = math.log(price[thread.x] / strike) / volatility + volatility / 2
    return price[thread.x] * math.erfc(-d / math.sqrt(2)) / 2 - strike * math.exp(-0.05)


@kernel_on("webgl2", LINE, shape=211)
def polar(angle):
    x, y = math.cos(angle[thread.x]), 2 * math.sin(angle[thread.x])
    return math.hypot(x, y), math.atan2(y, x)


@kernel_on("webgl1", LINE, shape=211)
def special_values(a):
    x = a[thread.x]
    return 0.0 if math.isnan(x) else math.copysign(np.maximum(x % 2.5, x // 3), x - math.inf)


@kernel_on("webgl1", LINE, shape=3)
def kahan(a):
    total = lost = 0.0
    for value in a:
        corrected = value - lost
        following = total + corrected
        total, lost = following, (following - total) - corrected
    return total


def xorshift(a):
    state = a[thread.x]
    state ^= state << 13
    return state ^ (state >> 17) & 0x7FFF


kernel_on("webgl1", WHOLE, shape=211)(xorshift)
PROGRAMS["xorshift_webgl2"] = "webgl2", PROGRAMS["xorshift"][1]


@kernel_on("webgl1-float", WHOLE, 7, shape=211)
def float_integers(a, divisor):
    quotient, remainder = divmod(a[thread.x] - 100, divisor)
    return quotient * remainder + abs(quotient) ** 2


@kernel_on("webgl1", LINE, WHOLE, shape=211)
def gather(values, places):
    assert places[thread.x] != 999, f"place {places[thread.x]} is reserved"
    return values[places[thread.x]]


@kernel_on("webgl1", LINE, WHOLE, shape=211, checks=False)
def unchecked_gather(values, places):
    return values[places[thread.x]]


@kernel_on("webgl1", LINE, shape=209)
def median_of_three(a):
    window = [a[thread.x + k] for k in range(3)]
    for last in (2, 1):
        for k in range(last):
            if window[k] > window[k + 1]:
                window[k], window[k + 1] = window[k + 1], window[k]
    return window[1]


@kernel_on("webgl1", IMAGE, shape=IMAGE.shape)
def colours(image):
    level = np.uint8(255 * image[thread.index])
    return [level, np.uint8(255 - level), np.uint8(0), np.uint8(255)]


@kernel_on("webgl1", IMAGE, shape=(41, 59))
def resample(image):
    return gk.sample(image, thread.y * 0.9, thread.x * 0.9, edge="mirror")


@kernel_on("minimal", 7, shape=211)
def in_circle(seed):
    return gk.random(seed, 2 * thread.x) ** 2 + gk.random(seed, 2 * thread.x + 1) ** 2 < 1


@kernel_on("webgl2", np.ones((3, 5, 7), np.uint8), shape=(3, 5, 7))
def nested_exits(volume):
    total = 0
    for i in range(volume.shape[0]):
        for j in range(thread.y):
            if volume[i, j, thread.x] == 0:
                break
            if j == thread.z:
                continue
            total += volume[i, j, thread.x]
    return total


@program_on("webgl1")
def cumulative_sum():
    ops.cumsum(LINE).numpy()


@program_on("webgl1")
def cuda_vector_add():
    @cuda.jit
    def add(a, b, out):
        i = cuda.grid(1)
        if i < out.size:
            out[i] = a[i] + b[i]

    add[7, 32](LINE, 2 * LINE, np.zeros_like(LINE))


@program_on("webgl1")
def cuda_shared_reverse():
    @cuda.jit
    def reverse(a, out):
        tile, i = cuda.shared.array(16, np.float32), cuda.grid(1)
        tile[cuda.threadIdx.x] = 2 * a[i]
        cuda.syncthreads()
        out[i] = tile[15 - cuda.threadIdx.x]

    reverse[13, 16](LINE, np.zeros_like(LINE))
