"""Ten CUDA programs of the kinds that tutorials teach. Each takes a number of threads, and gives a `Job`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import linalg, ndimage, sparse

from glkernel import cuda

BLOCK, TILE, INNER = 256, 16, 64
rng = np.random.default_rng(0)


class Job(NamedTuple):
    """The kernel is launched with the `arrays` and each of `scalars`. The last array becomes `expected`.

    Those that it `updated` from their own values are set back before each run.
    """

    function: Callable
    grid: tuple
    arrays: list
    expected: np.ndarray
    updated: slice = slice(0)
    scalars: tuple = ((),)


LAST = slice(-1, None)


def floats(*shape):
    return rng.random(shape, np.float32)


def line(threads):
    return -(-threads // BLOCK), BLOCK


def square(threads):
    """The side of a square of so many threads, and their grid."""
    side = round(threads**0.5)
    return side, ((side // TILE,) * 2, (TILE, TILE))


def add(a, b, out):
    i = cuda.grid(1)
    if i < out.size:
        out[i] = a[i] + b[i]


def block_sum(values, sums):
    running = cuda.shared.array(BLOCK, np.float32)
    tid = cuda.threadIdx.x
    running[tid] = values[cuda.grid(1)]
    cuda.syncthreads()
    stride = BLOCK // 2
    while stride > 0:
        if tid < stride:
            running[tid] += running[tid + stride]
        cuda.syncthreads()
        stride //= 2
    if tid == 0:
        sums[cuda.blockIdx.x] = running[0]


def matmul(a, b, c):
    tile_a = cuda.shared.array((TILE, TILE), np.float32)
    tile_b = cuda.shared.array((TILE, TILE), np.float32)
    column, row = cuda.grid(2)
    tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
    total = 0.0
    for start in range(0, a.shape[1], TILE):
        tile_a[ty, tx] = a[row, start + tx]
        tile_b[ty, tx] = b[start + ty, column]
        cuda.syncthreads()
        for k in range(TILE):
            total += tile_a[ty, k] * tile_b[k, tx]
        cuda.syncthreads()
    c[row, column] = total


def mandelbrot(counts):
    x, y = cuda.grid(2)
    c, z, n = complex(3 * x / counts.shape[1] - 2, 2 * y / counts.shape[0] - 1), 0j, 0
    while n < 20 and z.real * z.real + z.imag * z.imag < 4:
        z, n = z * z + c, n + 1
    counts[y, x] = n


def histogram(values, counts):
    i = cuda.grid(1)
    if i < values.size:
        cuda.atomic.add(counts, int(values[i] * counts.size), 1)


def blur(image, weights, out):
    x, y = cuda.grid(2)
    total = 0.0
    for dy in range(-2, 3):
        for dx in range(-2, 3):
            if 0 <= y + dy < image.shape[0] and 0 <= x + dx < image.shape[1]:
                total += weights[dy + 2, dx + 2] * image[y + dy, x + dx]
    out[y, x] = total


def block_scan(values, out):
    running = cuda.shared.array(BLOCK, np.float32)
    tid = cuda.threadIdx.x
    running[tid] = values[cuda.grid(1)]
    cuda.syncthreads()
    offset = 1
    while offset < BLOCK:
        earlier = running[tid - offset] if tid >= offset else np.float32(0)
        cuda.syncthreads()
        running[tid] += earlier
        cuda.syncthreads()
        offset *= 2
    out[cuda.grid(1)] = running[tid]


def sparse_product(starts, columns, values, x, out):
    row = cuda.grid(1)
    if row < out.size:
        for k in range(starts[row], starts[row + 1]):
            out[row] += values[k] * x[columns[k]]


def thomas(lower, middle, upper, x):
    row, n = cuda.grid(1), x.shape[1]
    for i in range(1, n):
        ratio = lower[row, i] / middle[row, i - 1]
        middle[row, i] -= ratio * upper[row, i - 1]
        x[row, i] -= ratio * x[row, i - 1]
    x[row, n - 1] /= middle[row, n - 1]
    for i in range(n - 2, -1, -1):
        x[row, i] = (x[row, i] - upper[row, i] * x[row, i + 1]) / middle[row, i]


def bitonic_step(a, size, distance):
    i = cuda.grid(1)
    partner = i ^ distance
    if partner > i and (a[i] > a[partner]) == (i & size == 0):
        a[i], a[partner] = a[partner], a[i]


def add_job(threads):
    a, b = floats(2, threads)
    return Job(add, line(threads), [a, b, np.zeros_like(a)], a + b)


def sum_job(threads):
    sums = (values := floats(threads)).reshape(-1, BLOCK).sum(axis=1)
    return Job(block_sum, line(threads), [values, np.zeros_like(sums)], sums)


def matmul_job(threads):
    side, grid = square(threads)
    a, b = floats(side, INNER), floats(INNER, side)
    return Job(matmul, grid, [a, b, floats(side, side)], a @ b)


def mandelbrot_job(threads):
    side, grid = square(threads)
    y, x = np.indices((side, side))
    c = 3 * x / side - 2 + 1j * (2 * y / side - 1)
    z, counts = np.zeros_like(c), np.zeros(c.shape, np.uint8)
    for _ in range(20):
        inside = z.real * z.real + z.imag * z.imag < 4
        z[inside] = z[inside] ** 2 + c[inside]
        counts += inside
    return Job(mandelbrot, grid, [np.zeros_like(counts)], counts)


def histogram_job(threads):
    counts = np.bincount(((values := floats(threads)) * 64).astype(int), minlength=64)
    return Job(histogram, line(threads), [values, np.zeros(64, np.int32)], counts, LAST)


def blur_job(threads):
    side, grid = square(threads)
    image, weights = floats(side, side), floats(5, 5)
    blurred = ndimage.correlate(image, weights, mode="constant")
    return Job(blur, grid, [image, weights, np.zeros_like(image)], blurred)


def scan_job(threads):
    sums = (values := floats(threads)).reshape(-1, BLOCK).cumsum(axis=1).ravel()
    return Job(block_scan, line(threads), [values, np.zeros_like(values)], sums)


def sparse_job(threads):
    starts = np.cumsum([0, *rng.integers(0, 17, threads)], dtype=np.int32)
    columns, values = rng.integers(0, threads, starts[-1], np.int32), floats(starts[-1])
    product = sparse.csr_array((values, columns, starts), (threads, threads)) @ (x := floats(threads))
    return Job(sparse_product, line(threads), [starts, columns, values, x, np.zeros_like(x)], product, LAST)


def thomas_job(threads, unknowns=48):
    lower, middle, upper, x = floats(4, threads, unknowns)
    lower[:, 0] = upper[:, -1] = 0
    middle += 4
    bands = [np.roll(upper.ravel(), 1), middle.ravel(), np.roll(lower.ravel(), -1)]
    solved = linalg.solve_banded((1, 1), np.array(bands, float), x.ravel()).reshape(x.shape)
    return Job(
        thomas,
        line(threads) if threads >= BLOCK else (1, threads),
        [lower, middle, upper, x],
        solved,
        slice(1, None, 2),
    )


def sort_job(threads):
    steps = [(2 << k, 1 << j) for k in range(threads.bit_length() - 1) for j in range(k, -1, -1)]
    return Job(bitonic_step, line(threads), [values := floats(threads)], np.sort(values), LAST, tuple(steps))


#: With the threads that we run. The simulator runs one block.
PROGRAMS = {
    "vector add": (add_job, 1 << 20),
    "block sum": (sum_job, 1 << 20),
    f"tiled matmul, inner size {INNER}": (matmul_job, 1 << 18),
    "Mandelbrot set, up to 20 iterations": (mandelbrot_job, 1 << 20),
    "histogram by atomics": (histogram_job, 1 << 20),
    "5 × 5 blur": (blur_job, 1 << 20),
    "block scan": (scan_job, 1 << 20),
    "sparse matrix times vector, 8 to a row": (sparse_job, 1 << 18),
    "tridiagonal solves, 48 unknowns each": (thomas_job, 1 << 14),
    "bitonic sort, a launch for each step": (sort_job, 1 << 18),
}
