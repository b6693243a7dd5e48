"""Pictures from formulas and from other pictures."""

import math

import numpy as np
from handwritten import Handwritten
from numba import prange
from scipy import ndimage

import glkernel as gk
from glkernel import thread

from .definition import COMPUTE, OTHER, Job, f32, floats, inline, integers, jit, workload

#: The peers take this many pixels through a loop together, so that it vectorises.
BLOCK = 64


@inline
def dealt(index, count):
    """Deals rows out in turn, since prange gives each thread one run of indices and rows differ in cost."""
    return np.int64(index) * 7919 % count


@gk.kernel
def mandelbrot(step, limit):
    cr, ci = thread.x * step - 2.0, thread.y * step - 1.5
    zr = zi = 0.0
    count = 0
    while count < limit and zr * zr + zi * zi <= 4.0:
        zr, zi = zr * zr - zi * zi + cr, 2.0 * zr * zi + ci
        count += 1
    return count


@jit
def mandelbrot_numba(out, step, limit):
    for index in prange(len(out)):
        y = dealt(index, len(out))
        ci, cr, zr, zi = f32(y * step - 1.5), np.empty(BLOCK, f32), np.empty(BLOCK, f32), np.empty(BLOCK, f32)
        for first in range(0, out.shape[1], BLOCK):
            counts = out[y, first : first + BLOCK]
            for i in range(len(counts)):
                cr[i], zr[i], zi[i], counts[i] = (first + i) * step - 2, 0, 0, 0
            for _ in range(limit):
                going = False
                for i in range(len(counts)):
                    re, im = zr[i], zi[i]
                    inside = re * re + im * im <= f32(4)
                    zr[i] = re * re - im * im + cr[i] if inside else f32(4)
                    zi[i] = f32(2) * re * im + ci if inside else f32(4)
                    counts[i] += inside
                    going |= inside
                if not going:
                    break


@workload(COMPUTE, mandelbrot, mandelbrot_numba, (1024, 1021), gpu=(2048, 2047), test=212)
def mandelbrot_job(n):
    def with_numpy(step, limit):
        axis = np.arange(n, dtype=np.float32) * np.float32(step)
        c = ((axis - 2) + 1j * (axis[:, None] - 1.5)).ravel()
        counts, live, z = np.full(c.size, limit, np.int32), np.arange(c.size), np.zeros_like(c)
        for count in range(limit):
            inside = z.real**2 + z.imag**2 <= 4
            counts[live[~inside]] = count
            live, z, c = live[inside], z[inside], c[inside]
            z = z * z + c
        return counts.reshape(n, n)

    def shader(_):
        return Handwritten("mandelbrot", n // 4, n)

    return Job(f"{n}²", (3 / n, 256), (n, n), n * n, with_numpy, shader, chaotic=0.005)


def scene(x, y, z):
    """The distance to a ball inside a ring, above a floor."""
    ball = math.sqrt(x * x + y * y + (z - 4) ** 2) - 0.8
    ring = math.sqrt((math.sqrt(x * x + (z - 4) ** 2) - 1.5) ** 2 + (y + 0.4) ** 2) - 0.25
    return min(ball, ring, y + 1)


@gk.kernel
def ray_march(step):
    u, v = thread.x * step - 0.5, 0.4 - thread.y * step
    length = math.sqrt(u * u + v * v + 1)
    dx, dy, dz = u / length, v / length, 1 / length
    t = 0.0
    for _ in range(64):
        x, y, z = t * dx, t * dy, t * dz
        distance = scene(x, y, z)
        if distance < 0.001:
            light = (scene(x + 0.03, y + 0.06, z - 0.02) - distance) / 0.07
            return 0.1 + 0.9 * max(light, 0.0)
        t += distance
        if t > 20:
            break
    return 0.0


@inline
def scene_numba(x, y, z):
    around = x * x + (z - f32(4)) ** 2
    ring = math.sqrt((math.sqrt(around) - f32(1.5)) ** 2 + (y + f32(0.4)) ** 2) - f32(0.25)
    return min(math.sqrt(around + y * y) - f32(0.8), ring, y + f32(1))


@jit
def ray_march_numba(out, step):
    for index in prange(len(out)):
        row = dealt(index, len(out))
        v = f32(0.4 - row * step)
        dx, dz, t, gap = (
            np.empty(BLOCK, f32),
            np.empty(BLOCK, f32),
            np.empty(BLOCK, f32),
            np.empty(BLOCK, f32),
        )
        for first in range(0, out.shape[1], BLOCK):
            shades = out[row, first : first + BLOCK]
            for i in range(len(shades)):
                u = f32((first + i) * step - 0.5)
                dz[i] = f32(1) / math.sqrt(u * u + v * v + f32(1))
                dx[i], t[i] = u * dz[i], 0
            for _ in range(64):
                going = False
                for i in range(len(shades)):
                    gap[i] = distance = scene_numba(t[i] * dx[i], t[i] * v * dz[i], t[i] * dz[i])
                    moves = (distance >= f32(0.001)) & (t[i] <= f32(20))
                    t[i] += distance if moves else f32(0)
                    going |= moves
                if not going:
                    break
            for i in range(len(shades)):
                x, y, z = t[i] * dx[i], t[i] * v * dz[i], t[i] * dz[i]
                light = (scene_numba(x + f32(0.03), y + f32(0.06), z - f32(0.02)) - gap[i]) / f32(0.07)
                hit = (gap[i] < f32(0.001)) & (t[i] <= f32(20))
                shades[i] = f32(0.1) + f32(0.9) * max(light, f32(0)) if hit else f32(0)


@workload(COMPUTE, ray_march, ray_march_numba, (512, 509), gpu=(1536, 1531), test=101)
def ray_march_job(n):
    def distances(x, y, z):
        around = np.hypot(x, z - 4)
        return np.minimum(
            np.minimum(np.hypot(around, y) - 0.8, np.hypot(around - 1.5, y + 0.4) - 0.25), y + 1
        )

    def with_numpy(step):
        rows, columns = np.indices((n, n), f32).reshape(2, -1) * f32(step)
        rays = np.stack([columns - 0.5, 0.4 - rows, np.ones_like(rows)])
        rays /= np.linalg.norm(rays, axis=0)
        shades, live, t = np.zeros(n * n, f32), np.arange(n * n), np.zeros(n * n, f32)
        for _ in range(64):
            points = t * rays[:, live]
            distance = distances(*points)
            hit = distance < 0.001
            light = (distances(*points[:, hit] + f32([[0.03], [0.06], [-0.02]])) - distance[hit]) / 0.07
            shades[live[hit]] = 0.1 + 0.9 * np.maximum(light, 0)
            going = ~hit & (t + distance <= 20)
            live, t = live[going], (t + distance)[going]
        return shades.reshape(n, n)

    return Job(f"{n}²", (1 / n,), (n, n), n * n, with_numpy, chaotic=0.005)


@gk.kernel
def materials(ids, facing):
    """Shades each pixel by its material, from the cosine between its normal and the light."""
    y, x = thread.index
    material, c = ids[y, x], facing[y, x]
    if material == 0:
        return 0.2
    elif material == 1:
        return 0.1 + 0.8 * c
    elif material == 2:
        return 0.3 * c + 0.7 * c**12.5
    elif material == 3:
        return 0.04 + 0.96 * (1 - c) ** 5
    elif material == 4:
        return c * (0.5 + 0.5 * math.sin(0.05 * x + 4 * math.sin(0.03 * y)))
    elif material == 5:
        return c if (x // 16 + y // 16) % 2 == 0 else 0.2 * c
    elif material == 6:
        return math.exp(-3 * math.sqrt(1 - c * c))
    else:
        return math.log(1 + 9 * c) / math.log(10)


@jit
def materials_numba(out, ids, facing):
    for y in prange(len(out)):
        grain = f32(4) * math.sin(f32(0.03) * f32(y))
        for x in range(out.shape[1]):
            material, c = ids[y, x], facing[y, x]
            if material == 0:
                shade = f32(0.2)
            elif material == 1:
                shade = f32(0.1) + f32(0.8) * c
            elif material == 2:
                shade = f32(0.3) * c + f32(0.7) * c ** f32(12.5)
            elif material == 3:
                shade = f32(0.04) + f32(0.96) * (f32(1) - c) ** 5
            elif material == 4:
                shade = c * (f32(0.5) + f32(0.5) * math.sin(f32(0.05) * f32(x) + grain))
            elif material == 5:
                shade = c if (x // 16 + y // 16) % 2 == 0 else f32(0.2) * c
            elif material == 6:
                shade = math.exp(f32(-3) * math.sqrt(f32(1) - c * c))
            else:
                shade = math.log(f32(1) + f32(9) * c) * f32(1 / math.log(10))
            out[y, x] = shade


@workload(OTHER, materials, materials_numba, (1024, 1021), gpu=(2048, 2047), test=211)
def materials_job(n):
    def with_numpy(ids, c):
        y, x = np.ogrid[:n, :n]
        shades = [
            0.2,
            0.1 + 0.8 * c,
            0.3 * c + 0.7 * c**12.5,
            0.04 + 0.96 * (1 - c) ** 5,
            c * (0.5 + 0.5 * np.sin(0.05 * x + 4 * np.sin(0.03 * y))),
            np.where((x // 16 + y // 16) % 2 == 0, c, 0.2 * c),
            np.exp(-3 * np.sqrt(1 - c * c)),
            np.log10(1 + 9 * c),
        ]
        return f32(np.choose(ids, shades))

    patches = np.arange(n) // 37
    ids = integers(8, n // 37 + 1, n // 37 + 1, dtype=np.uint8)[patches[:, None], patches]
    return Job(f"{n}², 8 kinds", (ids, floats(n, n) * f32(0.99)), (n, n), n * n, with_numpy)


@gk.kernel
def masked(image, mask):
    """Ripples on the water, which is a tenth of the picture."""
    y, x = thread.index
    if not mask[y, x]:
        return image[y, x]
    height = 0.0
    for k in range(1, 9):
        height += math.sin(0.01 * k * x + image[y, x]) * math.exp(-0.3 * k * image[y, x]) / k
    return image[y, x] + 0.2 * height


@jit
def masked_numba(out, image, mask):
    for index in prange(len(out)):
        y = dealt(index, len(out))
        for x in range(out.shape[1]):
            value, height = image[y, x], f32(0)
            if mask[y, x]:
                for wave in range(1, 9):
                    k = f32(wave)
                    height += math.sin(f32(0.01) * k * f32(x) + value) * math.exp(f32(-0.3) * k * value) / k
            out[y, x] = value + f32(0.2) * height


@workload(OTHER, masked, masked_numba, (1024, 1021), gpu=(2048, 2047), test=101)
def masked_job(n):
    def with_numpy(image, mask):
        out, value, x = image.copy(), image[mask], f32(np.nonzero(mask)[1])
        out[mask] += 0.2 * sum(
            np.sin(0.01 * k * x + value) * np.exp(-0.3 * k * value) / k for k in range(1, 9)
        )
        return out

    y, x = np.ogrid[:n, :n]
    mask = (x - 0.4 * n) ** 2 + (y - 0.6 * n) ** 2 < 0.1 * n * n / np.pi
    return Job(f"{n}²", (floats(n, n), mask), (n, n), n * n, with_numpy)


@gk.kernel
def warp(image, angle, zoom):
    """Rotates about the centre, with bilinear interpolation."""
    height, width = image.shape
    dx, dy = (thread.x - width / 2) / zoom, (thread.y - height / 2) / zoom
    x = width / 2 + dx * math.cos(angle) - dy * math.sin(angle)
    y = height / 2 + dx * math.sin(angle) + dy * math.cos(angle)
    if x < 0 or y < 0 or x >= width - 1 or y >= height - 1:
        return 0.0
    x0, y0 = int(x), int(y)
    fx, fy = x - x0, y - y0
    top = image[y0, x0] * (1 - fx) + image[y0, x0 + 1] * fx
    bottom = image[y0 + 1, x0] * (1 - fx) + image[y0 + 1, x0 + 1] * fx
    return top * (1 - fy) + bottom * fy


@jit
def warp_numba(out, image, angle, zoom):
    height, width = image.shape
    cos, sin, one = f32(math.cos(angle) / zoom), f32(math.sin(angle) / zoom), np.uint32(1)
    for row in prange(height):
        dy = f32(row - height / 2)
        for column in range(width):
            dx = f32(column) - f32(width / 2)
            x, y = f32(width / 2) + dx * cos - dy * sin, f32(height / 2) + dx * sin + dy * cos
            if x < 0 or y < 0 or x >= f32(width - 1) or y >= f32(height - 1):
                out[row, column] = 0
            else:
                x0, y0 = np.uint32(x), np.uint32(y)
                fx, fy = x - f32(x0), y - f32(y0)
                top = image[y0, x0] + (image[y0, x0 + one] - image[y0, x0]) * fx
                bottom = image[y0 + one, x0] + (image[y0 + one, x0 + one] - image[y0 + one, x0]) * fx
                out[row, column] = top + (bottom - top) * fy


@workload(OTHER, warp, warp_numba, (1024, 1021), gpu=(2048, 2047), test=101)
def warp_job(n):
    def with_scipy(image, angle, zoom):
        turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]) / zoom
        return ndimage.affine_transform(image, turn, n / 2 - turn @ [n / 2, n / 2], order=1)

    # Smooth, so that a coordinate's rounding does not show. At the edge it decides what is inside.
    y, x = np.ogrid[:n, :n]
    image = f32(1 + np.sin(0.1 * x) * np.cos(0.07 * y))
    return Job(f"{n}²", (image, 0.4, 1.1), (n, n), n * n, with_scipy, chaotic=1e-5)
