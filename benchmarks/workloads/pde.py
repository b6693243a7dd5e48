"""One step on a grid, with fixed, insulated or periodic borders."""

import numpy as np
from handwritten import Handwritten
from numba import prange

import glkernel as gk
from glkernel import thread

from .definition import STENCIL, Job, f32, floats, inline, integers, jit, workload


@gk.kernel
def stencil(u):
    y, x = thread.index
    height, width = u.shape
    if x == 0 or y == 0 or x == width - 1 or y == height - 1:
        return u[y, x]
    return 0.25 * (u[y - 1, x] + u[y + 1, x] + u[y, x - 1] + u[y, x + 1])


@jit
def stencil_numba(out, u):
    height, width = u.shape
    for x in range(width):
        out[0, x], out[-1, x] = u[0, x], u[-1, x]
    for y in prange(height - 2):
        above, row, below, target = u[y], u[y + 1], u[y + 2], out[y + 1]
        target[0], target[-1] = row[0], row[-1]
        for x in range(width - 2):
            target[x + 1] = f32(0.25) * (above[x + 1] + below[x + 1] + row[x] + row[x + 2])


@workload(STENCIL, stencil, stencil_numba, (2048, 2047), test=52)
def stencil_job(n):
    def with_numpy(u):
        out = u.copy()
        out[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
        return out

    def shader(_):
        return Handwritten("stencil", n // 4, n, u=u)

    u = floats(n, n)
    return Job(
        f"{n}²", (u,), u.shape, u.size, with_numpy, shader, lambda g, e: (g[1:-1, 1:-1], e[1:-1, 1:-1])
    )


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


@jit
def stencil3d_numba(out, u):
    depth, height, width = u.shape
    out[0], out[-1] = 0, 0
    for z in prange(depth - 2):
        front, plane, back, target = u[z], u[z + 1], u[z + 2], out[z + 1]
        target[0], target[-1] = 0, 0
        for y in range(1, height - 1):
            target[y, 0] = target[y, -1] = 0
            for x in range(1, width - 1):
                around = front[y, x] + back[y, x] + plane[y - 1, x] + plane[y + 1, x]
                target[y, x] = around + plane[y, x - 1] + plane[y, x + 1] - f32(6) * plane[y, x]


@workload(STENCIL, stencil3d, stencil3d_numba, (160, 157), test=13)
def stencil3d_job(n):
    def with_numpy(u):
        out, inner = np.zeros_like(u), slice(1, -1)
        around = u[:-2, inner, inner] + u[2:, inner, inner] + u[inner, :-2, inner] + u[inner, 2:, inner]
        out[inner, inner, inner] = (
            around + u[inner, inner, :-2] + u[inner, inner, 2:] - 6 * u[inner, inner, inner]
        )
        return out

    u = floats(n, n, n)
    return Job(f"{n}³", (u,), u.shape, u.size, with_numpy)


@gk.kernel
def heat(u, diffusivity, dt):
    """A plate that is hot on the left, cold on the right and insulated above and below."""
    y, x = thread.index
    height, width = u.shape
    if x == 0:
        return 1.0
    elif x == width - 1:
        return 0.0
    elif y == 0:
        return u[1, x]
    elif y == height - 1:
        return u[height - 2, x]
    laplacian = u[y - 1, x] + u[y + 1, x] + u[y, x - 1] + u[y, x + 1] - 4 * u[y, x]
    return u[y, x] + dt * diffusivity[y, x] * laplacian


@jit
def heat_numba(out, u, diffusivity, dt):
    height, width = u.shape
    for y in prange(height - 2):
        above, row, below, rate, target = u[y], u[y + 1], u[y + 2], diffusivity[y + 1], out[y + 1]
        target[0], target[-1] = 1, 0
        for x in range(1, width - 1):
            laplacian = above[x] + below[x] + row[x - 1] + row[x + 1] - f32(4) * row[x]
            target[x] = row[x] + f32(dt) * rate[x] * laplacian
    for x in range(1, width - 1):
        out[0, x], out[-1, x] = u[1, x], u[-2, x]
    out[0, 0], out[-1, 0], out[0, -1], out[-1, -1] = 1, 1, 0, 0


@workload(STENCIL, heat, heat_numba, (2048, 2047), test=37)
def heat_job(n):
    def with_numpy(u, diffusivity, dt):
        out, inner = np.empty_like(u), np.s_[1:-1, 1:-1]
        laplacian = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[inner]
        out[inner] = u[inner] + dt * diffusivity[inner] * laplacian
        out[0], out[-1], out[:, 0], out[:, -1] = u[1], u[-2], 1, 0
        return out

    return Job(f"{n}²", (*floats(2, n, n), 0.2), (n, n), n * n, with_numpy)


@gk.kernel
def life(cells):
    y, x = thread.index
    height, width = cells.shape
    neighbours = 0
    for dy in (-1, 0, 1):
        for dx in (-1, 0, 1):
            if dy != 0 or dx != 0:
                neighbours += cells[(y + dy) % height, (x + dx) % width]
    return np.uint8(neighbours == 3 or (neighbours == 2 and cells[y, x] == 1))


@inline
def life_at(above, row, below, left, x, right):
    sides = above[left] + row[left] + below[left] + above[right] + row[right] + below[right]
    return np.uint8(sides + above[x] + below[x]) | row[x] == 3


@jit
def life_numba(out, cells):
    height, last = len(cells), cells.shape[1] - 1
    for y in prange(height):
        above, row, below = cells[(y + height - 1) % height], cells[y], cells[(y + 1) % height]
        out[y, 0] = life_at(above, row, below, last, 0, 1)
        for x in range(last - 1):
            out[y, x + 1] = life_at(above, row, below, x, x + 1, x + 2)
        out[y, last] = life_at(above, row, below, last - 1, last, 0)


@workload(STENCIL, life, life_numba, (2048, 2047), test=37)
def life_job(n):
    def with_numpy(cells):
        padded = np.pad(cells, 1, "wrap")
        neighbours = sum(padded[y : y + n, x : x + n] for y, x in np.ndindex(3, 3)) - cells
        return np.uint8((neighbours == 3) | (neighbours == 2) & (cells == 1))

    return Job(f"{n}²", (integers(2, n, n, dtype=np.uint8),), (n, n), n * n, with_numpy)
