"""Image filters. Each repeats the pixels at the image's edge."""

import math

import numpy as np
from numba import prange
from scipy import ndimage

import glkernel as gk
from glkernel import thread

from .definition import STENCIL, Job, f32, floats, inline, integers, jit, workload


def clamp(value, low, high):
    return min(max(value, low), high)


def pixel(image, y, x):
    height, width = image.shape
    return image[clamp(y, 0, height - 1), clamp(x, 0, width - 1)]


@inline
def within(index, size):
    return min(max(index, 0), size - 1)


@inline
def rows_around(image, y):
    height, row = len(image), np.int64(y)
    return image[within(row - 1, height)], image[row], image[within(row + 1, height)]


@gk.kernel
def blur(image):
    y, x, channel = thread.index
    height, width, _ = image.shape
    total = 0
    for dy in range(-2, 3):
        for dx in range(-2, 3):
            total += image[min(max(y + dy, 0), height - 1), min(max(x + dx, 0), width - 1), channel]
    return np.uint8(total // 25)


@jit
def blur_numba(out, image):
    height, width, _ = image.shape
    source, target = image.reshape(height, width * 3), out.reshape(height, width * 3)
    for y in prange(height):
        totals = np.zeros(width * 3 - 12, np.uint16)
        for dy in range(-2, 3):
            row = source[within(y + dy, height)]
            for i in range(len(totals)):
                totals[i] += row[i] + row[i + 3] + row[i + 6] + row[i + 9] + row[i + 12]
        inner = target[y, 6:]
        for i in range(len(totals)):
            inner[i] = totals[i] // np.uint16(25)
        for x in (0, 1, width - 2, width - 1):
            for channel in range(3):
                total = 0
                for dy in range(-2, 3):
                    for dx in range(-2, 3):
                        total += image[within(y + dy, height), within(x + dx, width), channel]
                target[y, 3 * x + channel] = total // 25


@workload(STENCIL, blur, blur_numba, (1024, 1021), gpu=(2048, 2039), test=37)
def blur_job(n):
    def with_numpy(image):
        padded = np.pad(image, ((2, 2), (2, 2), (0, 0)), "edge").astype(np.uint16)
        return (sum(padded[y : y + n, x : x + n] for y in range(5) for x in range(5)) // 25).astype(np.uint8)

    image = integers(256, n, n, 3, dtype=np.uint8)
    return Job(f"{n}² RGB", (image,), image.shape, image.size, with_numpy)


@gk.kernel
def sobel(image):
    y, x = thread.index

    def at(dy, dx):
        return pixel(image, y + dy, x + dx)

    gx = at(-1, 1) + 2 * at(0, 1) + at(1, 1) - at(-1, -1) - 2 * at(0, -1) - at(1, -1)
    gy = at(1, -1) + 2 * at(1, 0) + at(1, 1) - at(-1, -1) - 2 * at(-1, 0) - at(-1, 1)
    return math.sqrt(gx * gx + gy * gy)


@inline
def sobel_at(above, row, below, left, x, right):
    gx = above[right] + f32(2) * (row[right] - row[left]) + below[right] - above[left] - below[left]
    gy = below[left] + f32(2) * (below[x] - above[x]) + below[right] - above[left] - above[right]
    return math.sqrt(gx * gx + gy * gy)


@jit
def sobel_numba(out, image):
    last = image.shape[1] - 1
    for y in prange(len(image)):
        above, row, below = rows_around(image, y)
        out[y, 0] = sobel_at(above, row, below, 0, 0, 1)
        for x in range(last - 1):
            out[y, x + 1] = sobel_at(above, row, below, x, x + 1, x + 2)
        out[y, last] = sobel_at(above, row, below, last - 1, last, last)


@workload(STENCIL, sobel, sobel_numba, (2048, 2047), test=37)
def sobel_job(n):
    def with_scipy(image):
        return np.hypot(*(ndimage.sobel(image, axis, mode="nearest") for axis in (0, 1)))

    return Job(f"{n}²", (floats(n, n),), (n, n), n * n, with_scipy)


@gk.kernel
def convolve(image, weights):
    y, x = thread.index
    radius = len(weights) // 2
    total = 0.0
    for i in range(weights.shape[0]):
        for j in range(weights.shape[1]):
            total += weights[i, j] * pixel(image, y + i - radius, x + j - radius)
    return total


@jit
def convolve_numba(out, image, weights):
    height, width = image.shape
    radius = len(weights) // 2
    for y in prange(height):
        target = out[y]
        target[:] = 0
        inner = target[radius : width - radius]
        for i in range(weights.shape[0]):
            row = image[within(y + i - radius, height)]
            for j in range(weights.shape[1]):
                weight, shifted = weights[i, j], row[j:]
                for x in range(len(inner)):
                    inner[x] += weight * shifted[x]
                for x in range(radius):
                    target[x] += weight * row[max(x + j - radius, 0)]
                    target[width - 1 - x] += weight * row[min(width - 1 - x + j - radius, width - 1)]


@workload(STENCIL, convolve, convolve_numba, (1024, 1021), gpu=(2048, 2047), test=37)
def convolve_job(n):
    def with_scipy(image, weights):
        return ndimage.correlate(image, weights, mode="nearest")

    return Job(f"{n}², 7 × 7", (floats(n, n), floats(7, 7)), (n, n), n * n, with_scipy)


@gk.kernel
def bilateral(image, sigma_space, sigma_range):
    y, x = thread.index
    centre = image[y, x]
    total = weights = 0.0
    for dy in range(-2, 3):
        for dx in range(-2, 3):
            value = pixel(image, y + dy, x + dx)
            distance = (dx * dx + dy * dy) / (2 * sigma_space**2)
            weight = math.exp(-distance - (value - centre) ** 2 / (2 * sigma_range**2))
            total += weight * value
            weights += weight
    return total / weights


@jit
def bilateral_numba(out, image, sigma_space, sigma_range):
    height, width = image.shape
    space, tone = f32(-0.5 / sigma_space**2), f32(-0.5 / sigma_range**2)
    for y in prange(height):
        for x in range(width):  # the calls of exp take the time, so a peeled border gains nothing
            centre, total, weights = image[y, x], f32(0), f32(0)
            for dy in range(-2, 3):
                row = image[within(y + dy, height)]
                for dx in range(-2, 3):
                    value = row[within(x + dx, width)]
                    weight = math.exp(f32(dx * dx + dy * dy) * space + (value - centre) ** 2 * tone)
                    total += weight * value
                    weights += weight
            out[y, x] = total / weights


@workload(STENCIL, bilateral, bilateral_numba, (512, 509), gpu=(1024, 1021), test=37)
def bilateral_job(n):
    def with_numpy(image, sigma_space, sigma_range):
        padded, total, weights = np.pad(image, 2, "edge"), 0, 0
        for y, x in np.ndindex(5, 5):
            value = padded[y : y + n, x : x + n]
            distance = ((y - 2) ** 2 + (x - 2) ** 2) / (2 * sigma_space**2)
            weight = np.exp(-distance - (value - image) ** 2 / (2 * sigma_range**2))
            total, weights = total + weight * value, weights + weight
        return total / weights

    return Job(f"{n}², 5 × 5", (floats(n, n), 2.0, 0.2), (n, n), n * n, with_numpy)


@gk.kernel
def median(image):
    y, x = thread.index
    window = [pixel(image, y + dy, x + dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1)]
    return sorted(window)[4]


@inline
def in_order(a, b, c):
    low, high = min(a, b), max(a, b)
    return min(low, c), max(low, min(high, c)), max(high, c)


@inline
def median_at(above, row, below, left, x, right):
    a0, a1, a2 = in_order(above[left], row[left], below[left])
    b0, b1, b2 = in_order(above[x], row[x], below[x])
    c0, c1, c2 = in_order(above[right], row[right], below[right])
    return in_order(max(a0, b0, c0), in_order(a1, b1, c1)[1], min(a2, b2, c2))[1]


@jit
def median_numba(out, image):
    last = image.shape[1] - 1
    for y in prange(len(image)):
        above, row, below = rows_around(image, y)
        out[y, 0] = median_at(above, row, below, 0, 0, 1)
        for x in range(last - 1):
            out[y, x + 1] = median_at(above, row, below, x, x + 1, x + 2)
        out[y, last] = median_at(above, row, below, last - 1, last, last)


@workload(STENCIL, median, median_numba, (1024, 1021), gpu=(2048, 2047), test=37)
def median_job(n):
    def with_scipy(image):
        return ndimage.median_filter(image, 3, mode="nearest")

    return Job(f"{n}², 3 × 3", (floats(n, n),), (n, n), n * n, with_scipy)
