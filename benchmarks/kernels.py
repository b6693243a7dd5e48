"""The benchmark's workloads, each written the obvious way."""

import math

import numpy as np

import glkernel as gk
from glkernel import thread


@gk.kernel
def saxpy(alpha, a, b):
    return alpha * a[thread.x] + b[thread.x]


@gk.kernel
def chain(a, b):
    p, q = a[thread.x], b[thread.x]
    return math.sin(p) * math.exp(-q * q) + math.sqrt(p * p + q * q) * math.log(p + 1.0)


@gk.kernel
def mandelbrot(step, limit):
    cr, ci = thread.x * step - 2.0, thread.y * step - 1.5
    zr = zi = 0.0
    count = 0
    while count < limit and zr * zr + zi * zi <= 4.0:
        zr, zi = zr * zr - zi * zi + cr, 2.0 * zr * zi + ci
        count += 1
    return count


@gk.kernel
def matmul(a, b):
    total = 0.0
    for k in range(a.shape[1]):
        total += a[thread.y, k] * b[k, thread.x]
    return total


@gk.kernel
def nbody(bodies):
    x, y, z = bodies[thread.x, 0], bodies[thread.x, 1], bodies[thread.x, 2]
    ax = ay = az = 0.0
    for j in range(len(bodies)):
        dx, dy, dz = bodies[j, 0] - x, bodies[j, 1] - y, bodies[j, 2] - z
        r = 1.0 / math.sqrt(dx * dx + dy * dy + dz * dz + 0.01)
        pull = bodies[j, 3] * r * r * r
        ax += dx * pull
        ay += dy * pull
        az += dz * pull
    return [ax, ay, az]


@gk.kernel
def stencil(u):
    y, x = thread.index
    height, width = u.shape
    if x == 0 or y == 0 or x == width - 1 or y == height - 1:
        return u[y, x]
    return 0.25 * (u[y - 1, x] + u[y + 1, x] + u[y, x - 1] + u[y, x + 1])


@gk.kernel
def blur(image):
    y, x, channel = thread.index
    height, width, _ = image.shape
    total = 0
    for dy in range(-2, 3):
        for dx in range(-2, 3):
            total += image[min(max(y + dy, 0), height - 1), min(max(x + dx, 0), width - 1), channel]
    return np.uint8(total // 25)


@gk.kernel
def stencil3d(u):
    z, y, x = thread.index
    depth, height, width = u.shape
    if 0 < z < depth - 1 and 0 < y < height - 1 and 0 < x < width - 1:
        around = (
            u[z - 1, y, x]
            + u[z + 1, y, x]
            + u[z, y - 1, x]
            + u[z, y + 1, x]
            + u[z, y, x - 1]
            + u[z, y, x + 1]
        )
        return around - 6.0 * u[z, y, x]
    return 0.0


@gk.kernel
def gather(table, index):
    return table[index[thread.x]]


@gk.kernel
def digest(values):
    n = values[thread.x]
    return ((n * 31 + 7) % 65521) ^ (n >> 3 & 255)
