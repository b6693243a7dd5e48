"""The workloads as parallel numba loops."""

import math

import numba
import numpy as np
from numba import prange

jit = numba.njit(parallel=True, fastmath=True)
f32 = np.float32


@jit
def saxpy(alpha, a, b):
    out = np.empty_like(a)
    for i in prange(len(a)):
        out[i] = f32(alpha) * a[i] + b[i]
    return out


@jit
def chain(a, b):
    out = np.empty_like(a)
    for i in prange(len(a)):
        p, q = a[i], b[i]
        out[i] = math.sin(p) * math.exp(-q * q) + math.sqrt(p * p + q * q) * math.log(p + f32(1))
    return out


@jit
def mandelbrot(step, limit):
    size = round(3 / step)
    out = np.empty((size, size), np.int32)
    for y in prange(size):
        for x in range(size):
            cr, ci = f32(x * step - 2), f32(y * step - 1.5)
            zr = zi = f32(0)
            count = 0
            while count < limit and zr * zr + zi * zi <= 4:
                zr, zi = zr * zr - zi * zi + cr, f32(2) * zr * zi + ci
                count += 1
            out[y, x] = count
    return out


@jit
def matmul(a, b):
    out = np.zeros((a.shape[0], b.shape[1]), f32)
    for y in prange(a.shape[0]):
        for k in range(a.shape[1]):
            factor = a[y, k]
            for x in range(b.shape[1]):  # innermost, so that it runs along rows and vectorises
                out[y, x] += factor * b[k, x]
    return out


@jit
def nbody(bodies):
    out = np.empty((len(bodies), 3), f32)
    for i in prange(len(bodies)):
        ax = ay = az = f32(0)
        for j in range(len(bodies)):
            dx, dy, dz = bodies[j, 0] - bodies[i, 0], bodies[j, 1] - bodies[i, 1], bodies[j, 2] - bodies[i, 2]
            r = f32(1) / math.sqrt(dx * dx + dy * dy + dz * dz + f32(0.01))
            pull = bodies[j, 3] * r * r * r
            ax += dx * pull
            ay += dy * pull
            az += dz * pull
        out[i, 0], out[i, 1], out[i, 2] = ax, ay, az
    return out


@jit
def stencil(u):
    out = u.copy()
    for y in prange(1, u.shape[0] - 1):
        for x in range(1, u.shape[1] - 1):
            out[y, x] = f32(0.25) * (u[y - 1, x] + u[y + 1, x] + u[y, x - 1] + u[y, x + 1])
    return out


@jit
def blur(image):
    height, width, channels = image.shape
    out = np.empty_like(image)
    for y in prange(height):
        for x in range(width):
            for channel in range(channels):
                total = 0
                for dy in range(-2, 3):
                    for dx in range(-2, 3):
                        total += image[
                            min(max(y + dy, 0), height - 1), min(max(x + dx, 0), width - 1), channel
                        ]
                out[y, x, channel] = total // 25
    return out


@jit
def stencil3d(u):
    out = np.zeros_like(u)
    for z in prange(1, u.shape[0] - 1):
        for y in range(1, u.shape[1] - 1):
            for x in range(1, u.shape[2] - 1):
                around = u[z - 1, y, x] + u[z + 1, y, x] + u[z, y - 1, x] + u[z, y + 1, x]
                out[z, y, x] = around + u[z, y, x - 1] + u[z, y, x + 1] - f32(6) * u[z, y, x]
    return out


@jit
def gather(table, index):
    out = np.empty(len(index), f32)
    for i in prange(len(index)):
        out[i] = table[index[i]]
    return out


@jit
def digest(values):
    out = np.empty_like(values)
    for i in prange(len(values)):
        n = values[i]
        out[i] = ((n * 31 + 7) % 65521) ^ (n >> 3 & 255)
    return out


@jit
def total(values):
    return values.sum()


@numba.njit
def compaction(keep, values):
    return values[keep]
