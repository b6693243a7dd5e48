"""Kernels in the manner of numba's manual, of courses and of GPU puzzles. The rules of `classics` apply."""

import math

import numba
import numpy as np
from numba import float32, int32

from glkernel import cuda

CASES = {}
TPB = 8
TWICE_TPB = 2 * TPB
SOBEL = np.array([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]])


def case(function):
    CASES[function.__name__] = function
    return function


@cuda.jit("void(float64[:, :], int32)")
def add_to_each(table, amount):
    pos = cuda.threadIdx.x + cuda.blockIdx.x * cuda.blockDim.x
    if pos < table.size:
        table[pos // table.shape[1]][pos % table.shape[1]] += amount


@case
def float64_with_signature(rng, small):
    table = rng.random((5, 7))
    expected = table + 3
    add_to_each[math.ceil(table.size / TPB), TPB](table, 3)
    return table, expected


@cuda.jit(fastmath=True)
def shifted_square(x, out):
    i = cuda.grid(1)
    if i < len(x):
        out[i] = (x[i] - 1) ** 2


@case
def forall_into_empty(rng, small):
    x = np.arange(23)
    out = np.empty_like(x)
    shifted_square.forall(len(x))(x, out)
    return out, (x - 1) ** 2


@cuda.jit(device=True, inline=True)
def escape_time(real, imag, limit):
    zr = zi = 0.0
    for n in range(limit):
        zr, zi = zr * zr - zi * zi + real, 2 * zr * zi + imag
        if zr * zr + zi * zi >= 4:
            return n
    return 255


@cuda.jit
def colour_fractal(left, right, bottom, top, image, limit):
    height, width, _ = image.shape
    start_x, start_y = cuda.grid(2)
    for x in range(start_x, width, cuda.gridDim.x * cuda.blockDim.x):
        real = left + x * (right - left) / width
        for y in range(start_y, height, cuda.gridDim.y * cuda.blockDim.y):
            shade = escape_time(real, bottom + y * (top - bottom) / height, limit)
            image[y, x, 0] = shade
            image[y, x, 1] = 255 - shade
            image[y, x, 2] = shade // 2


@case
def fractal_in_colour(rng, small):
    image = cuda.to_device(np.zeros((8, 16, 3), np.uint8))
    colour_fractal[(2, 1), (3, 3)](-2.0, 2.0, -1.0, 1.0, image, 3)
    c = np.arange(-2, 2, 0.25) + 1j * np.arange(-1, 1, 0.25)[:, None]
    z, shade = 0 * c, np.full(c.shape, 255)
    for n in range(3):
        z = z * z + c
        shade[(z.real**2 + z.imag**2 >= 4) & (shade == 255)] = n
    return image.copy_to_host(), np.stack([shade, 255 - shade, shade // 2], axis=-1)


@cuda.jit
def heat_rod(first, second, steps, k):
    i = cuda.threadIdx.x
    for step in range(steps):
        if step % 2 == 0:
            now, then = first, second
        else:
            now, then = second, first
        left = now[i - 1] if i > 0 else 0.0
        right = now[i + 1] if i < len(now) - 1 else 0.0
        then[i] = now[i] + k * (left - 2 * now[i] + right)
        cuda.syncthreads()


@case
def buffers_that_trade_places(rng, small):
    rod = rng.random(13).astype(np.float32)
    first, second = cuda.to_device(rod), cuda.device_array_like(rod)
    heat_rod[1, 13](first, second, 6, 0.25)
    for _ in range(6):
        rod = np.convolve(rod, [0.25, 0.5, 0.25], "same")
    return first.copy_to_host(), rod


@cuda.jit
def sum_in_place(data):
    tid, size = cuda.threadIdx.x, len(data)
    if tid < size:
        staged = cuda.shared.array(TWICE_TPB, int32)
        staged[tid] = data[cuda.grid(1)]
        cuda.syncthreads()
        step = 1
        while step < cuda.blockDim.x:
            if tid % (2 * step) == 0:
                staged[tid] += staged[tid + step]
            step *= 2
            cuda.syncthreads()
        if tid == 0:
            data[tid] = staged[tid]


@case
def modulo_reduction(rng, small):
    data = cuda.to_device(np.arange(TPB * 2))
    sum_in_place[1, TPB * 2](data)
    return np.array([data[0], data[5]]), [120, 5]


def puzzle(cuda_kernel):
    return cuda.jit(cuda_kernel)


@puzzle
def sliding_sum(out, a, size) -> None:
    cache = cuda.shared.array(TPB, numba.float32)
    i = cuda.blockIdx.x * cuda.blockDim.x + cuda.threadIdx.x
    local_i = cuda.threadIdx.x
    if i < size:
        cache[local_i] = a[i]
    cuda.syncthreads()
    if i < size:
        out[i] = 0
        for back in range(max(local_i - 2, 0), local_i + 1):
            out[i] += cache[back]


@case
def puzzle_pooling(rng, small):
    a, out = np.arange(7), np.zeros(7)
    sliding_sum[1, TPB](out, a, 7)
    return out, np.convolve(a, np.ones(3))[:7]


@puzzle
def axis_sum(out, a, size: int) -> None:
    cache = cuda.shared.array(shape=TPB, dtype=float32)
    local_i, batch = cuda.threadIdx.x, cuda.blockIdx.y
    cache[local_i] = a[batch, local_i] if local_i < size else 0
    cuda.syncthreads()
    for level in range(round(math.log2(TPB))):
        reach = 2**level
        if local_i % (2 * reach) == 0 and local_i + reach < TPB:
            cache[local_i] += cache[local_i + reach]
        cuda.syncthreads()
    if local_i == 0:
        out[batch, 0] = cache[0]


@case
def puzzle_axis_sum(rng, small):
    a, out = rng.integers(0, 9, (3, 6)), np.zeros((3, 1))
    axis_sum[(1, 3), (TPB, 1)](out, a, 6)
    return out, a.sum(axis=1, keepdims=True)


@cuda.jit
def serial_finish(values, result):
    sums = cuda.shared.array(TPB, dtype=float32)
    chunk = int(math.ceil(values.size / cuda.gridsize(1)))
    first = cuda.grid(1) * chunk
    sums[cuda.threadIdx.x] = 0.0
    for i in range(first, min(first + chunk, values.size)):
        sums[cuda.threadIdx.x] += values[i]
        values[i] = -values[i]
    cuda.syncthreads()
    if cuda.threadIdx.x == 0:
        for other in range(1, cuda.blockDim.x):
            sums[0] += sums[other]
        cuda.atomic.sub(result, 0, sums[0])


@case
def chunks_and_a_serial_finish(rng, small):
    values, result = rng.random(211).astype(np.float32), np.zeros(1, np.float32)
    expected = np.append(-values, -values.sum())
    serial_finish[2, TPB](values, result)
    return np.append(values, result), expected


@cuda.jit(device=True)
def load_tile(tile, image, top, left):
    for y in range(cuda.threadIdx.y, tile.shape[0], cuda.blockDim.y):
        for x in range(cuda.threadIdx.x, tile.shape[1], cuda.blockDim.x):
            row = min(max(top + y - 1, 0), image.shape[0] - 1)
            column = min(max(left + x - 1, 0), image.shape[1] - 1)
            tile[y, x] = image[row, column]
    cuda.syncthreads()


@cuda.jit
def edges(image, out):
    tile = cuda.shared.array((6, 6), int32)
    load_tile(tile, image, cuda.blockIdx.y * 4, cuda.blockIdx.x * 4)
    x, y = cuda.grid(2)
    if y < out.shape[0] and x < out.shape[1]:
        gx = gy = 0
        for dy in range(3):
            for dx in range(3):
                pixel = tile[cuda.threadIdx.y + dy, cuda.threadIdx.x + dx]
                gx += SOBEL[dy, dx] * pixel
                gy += SOBEL[dx, dy] * pixel
        out[y, x] = math.hypot(gx, gy)


@case
def sobel_with_a_global_array(rng, small):
    image, out = rng.integers(0, 256, (5, 7)).astype(np.uint8), np.zeros((5, 7), np.float32)
    edges[(2, 2), (4, 4)](image, out)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, 1, "edge"), (3, 3))
    return out, np.hypot((windows * SOBEL).sum(axis=(2, 3)), (windows * SOBEL.T).sum(axis=(2, 3)))


@cuda.jit
def pair_distances(points, counts):
    i = cuda.grid(1)
    if i >= points.shape[0]:
        return
    for j in range(i + 1, points.shape[0]):
        distance = abs(points[i, 0] - points[j, 0]) + abs(points[i, 1] - points[j, 1])
        if distance < counts.shape[0]:
            cuda.atomic.add(counts, distance, 1.0)


@case
def pair_histogram(rng, small):
    points, counts = rng.integers(0, 9, (19, 2)), np.zeros(10)
    pair_distances[3, TPB](points, counts)
    distances = np.abs(points[:, None] - points).sum(axis=2)[np.triu_indices(19, 1)]
    return counts, np.bincount(distances, minlength=20)[:10]


@cuda.jit
def sieve(is_prime):
    p = cuda.grid(1) + 2
    multiple = p * p
    while multiple < is_prime.size:
        is_prime[multiple] = False
        multiple += p


@case
def sieve_of_eratosthenes(rng, small):
    is_prime = np.ones(200, bool)
    sieve[2, TPB](is_prime)
    return is_prime, [all(n % d for d in range(2, n)) for n in range(200)]


@cuda.jit
def digits_of(numbers, digits, lengths):
    i = cuda.grid(1)
    if i < numbers.size:
        stack = cuda.local.array(10, dtype=numba.uint8)
        rest, depth = numbers[i], 0
        while rest > 0:
            stack[depth] = rest % 10
            rest //= 10
            depth += 1
        lengths[i] = depth
        while depth > 0:
            depth -= 1
            digits[i, lengths[i] - 1 - depth] = stack[depth]


@case
def decimal_digits(rng, small):
    numbers = np.array([7, 120, 98765, 4001, 33])
    digits, lengths = np.full((5, 6), -1, np.int8), np.zeros(5, np.int16)
    digits_of[1, TPB](numbers, digits, lengths)
    return digits, [[*map(int, str(n)), *[-1] * 6][:6] for n in numbers]


@cuda.jit
def edit_distance(a, b, table):
    row = cuda.threadIdx.x + 1
    for diagonal in range(2, len(a) + len(b) + 1):
        column = diagonal - row
        if 1 <= column <= len(b):
            swap = table[row - 1, column - 1] + (a[row - 1] != b[column - 1])
            table[row, column] = min(swap, table[row - 1, column] + 1, table[row, column - 1] + 1)
        cuda.syncthreads()


@case
def wavefront(rng, small):
    a, b = (np.frombuffer(word, np.uint8).copy() for word in (b"kitten", b"sitting"))
    table = np.add.outer(np.arange(7), np.arange(8)).astype(np.int32)
    edit_distance[1, 6](a, b, table)
    return table[-1], [6, 6, 5, 4, 3, 3, 2, 3]


@cuda.jit
def keep_positive(values, out, total):
    found = cuda.shared.array(1, int32)
    base = cuda.shared.array(1, int32)
    i = cuda.grid(1)
    if cuda.threadIdx.x == 0:
        found[0] = 0
    cuda.syncthreads()
    keep = i < values.size and values[i] > 0
    if keep:
        rank = cuda.atomic.add(found, 0, 1)
    cuda.syncthreads()
    if cuda.threadIdx.x == 0:
        base[0] = cuda.atomic.add(total, 0, found[0])
    cuda.syncthreads()
    if keep:
        out[base[0] + rank] = values[i]


@case
def two_level_compaction(rng, small):
    values = rng.standard_normal(29).astype(np.float32)
    out, total = cuda.device_array(29, np.float32), cuda.to_device(np.zeros(1, np.int32))
    keep_positive[4, TPB](values, out, total)
    return np.sort(out[: total.copy_to_host()[0]].copy_to_host()), np.sort(values[values > 0])


@cuda.jit("float32(float32, float32)", device=True)
def polar_angle(x, y):
    return math.atan2(y, x)


@cuda.jit
def angles(x, y, out):
    i = cuda.grid(1)
    if i < out.shape[0]:
        out[i] = polar_angle(x[i], y[i])


@case
def chunks_on_streams(rng, small):
    x, y = rng.standard_normal((2, 24)).astype(np.float32)
    out, on_device = cuda.pinned_array(24, np.float32), cuda.device_array(24, np.float32)
    for start in (0, 12):
        stream, part = cuda.stream(), slice(start, start + 12)
        with stream.auto_synchronize():
            inputs = cuda.to_device(x[part], stream), cuda.to_device(y[part], stream)
            angles[2, TPB, stream](*inputs, on_device[part])
    on_device.copy_to_host(out)
    return out, np.arctan2(y, x)
