"""Workloads that the compiler was not tuned on. Those defined here are reported apart from the means.

One that has guided a change to the compiler moves to the file of its field.
"""

import math

import numpy as np
from numba import prange
from numpy.lib.stride_tricks import sliding_window_view

import glkernel as gk
from glkernel import thread

from .definition import COMPUTE, OTHER, STENCIL, Job, f32, floats, inline, integers, jit, workload


@gk.kernel
def kepler(mean_anomaly, eccentricity):
    """The distance from the focus, by Newton's method on Kepler's equation."""
    m, e = mean_anomaly[thread.x], eccentricity[thread.x]
    angle = m
    for _ in range(20):
        step = (angle - e * math.sin(angle) - m) / (1 - e * math.cos(angle))
        angle -= step
        if abs(step) < 1e-5:
            break
    return 1 - e * math.cos(angle)


@jit
def kepler_numba(out, mean_anomaly, eccentricity):
    for i in prange(len(out)):
        m, e = mean_anomaly[i], eccentricity[i]
        angle = m
        for _ in range(20):
            step = (angle - e * math.sin(angle) - m) / (f32(1) - e * math.cos(angle))
            angle -= step
            if abs(step) < f32(1e-5):
                break
        out[i] = f32(1) - e * math.cos(angle)


@workload(COMPUTE, kepler, kepler_numba, (1 << 20, 1_048_573), gpu=(1 << 22, 4_194_301), test=1021)
def kepler_job(n):
    def with_numpy(m, e):
        angle = m.copy()
        for _ in range(7):
            angle -= (angle - e * np.sin(angle) - m) / (1 - e * np.cos(angle))
        return 1 - e * np.cos(angle)

    m, e = floats(2, n)
    return Job(f"{n:,}", (m * f32(2 * math.pi), e * f32(0.7)), (n,), n, with_numpy)


@gk.kernel
def haversine(places, depots):
    """Kilometres to the nearest depot. Both arrays hold latitude and longitude in radians."""
    latitude, longitude = places[thread.x]
    nearest = math.inf
    for i in range(len(depots)):
        across = math.cos(latitude) * math.cos(depots[i, 0]) * math.sin((depots[i, 1] - longitude) / 2) ** 2
        nearest = min(nearest, math.sin((depots[i, 0] - latitude) / 2) ** 2 + across)
    return 2 * 6371.0 * math.asin(math.sqrt(nearest))


@jit
def haversine_numba(out, places, depots):
    cosines = np.cos(depots[:, 0])
    for place in prange(len(out)):
        latitude, longitude, nearest = places[place, 0], places[place, 1], f32(2)
        cosine = math.cos(latitude)
        for i in range(len(depots)):
            along = math.sin((depots[i, 0] - latitude) * f32(0.5))
            across = math.sin((depots[i, 1] - longitude) * f32(0.5))
            nearest = min(nearest, along * along + cosine * cosines[i] * across * across)
        out[place] = f32(2 * 6371) * math.asin(math.sqrt(nearest))


@workload(COMPUTE, haversine, haversine_numba, (1 << 17, 131_071), gpu=(1 << 19, 524_287), test=1021)
def haversine_job(n):
    def with_numpy(places, depots):
        along, across = (np.sin((depots[:, axis] - places[:, axis, None]) / 2) ** 2 for axis in range(2))
        squared = along + np.cos(places[:, :1]) * np.cos(depots[:, 0]) * across
        return 2 * 6371 * np.arcsin(np.sqrt(squared.min(axis=1)))

    return Job(f"{n:,} × 50", (floats(n, 2), floats(50, 2)), (n,), n, with_numpy)


@gk.kernel
def gray_scott(field, feed, kill):
    """A step of reaction and diffusion on a torus. The last axis holds the two chemicals."""
    y, x = thread.index
    height, width, _ = field.shape

    def laplacian(c):
        rows = field[(y - 1) % height, x, c] + field[(y + 1) % height, x, c]
        return rows + field[y, (x - 1) % width, c] + field[y, (x + 1) % width, c] - 4 * field[y, x, c]

    u, v = field[y, x]
    reaction = u * v * v
    return [
        u + 0.16 * laplacian(0) - reaction + feed * (1 - u),
        v + 0.08 * laplacian(1) + reaction - (feed + kill) * v,
    ]


@inline
def react(target, above, row, below, left, at, right, feed, kill):
    u, v = row[at], row[at + 1]
    around_u = above[at] + below[at] + row[left] + row[right] - f32(4) * u
    around_v = above[at + 1] + below[at + 1] + row[left + 1] + row[right + 1] - f32(4) * v
    target[at] = u + f32(0.16) * around_u - u * v * v + feed * (f32(1) - u)
    target[at + 1] = v + f32(0.08) * around_v + u * v * v - (feed + kill) * v


@jit
def gray_scott_numba(out, field, feed, kill):
    height, last = len(field), 2 * field.shape[1] - 2
    source, result, f, k = field.reshape(height, -1), out.reshape(height, -1), f32(feed), f32(kill)
    for y in prange(height):
        above, row, below = source[(y + height - 1) % height], source[y], source[(y + 1) % height]
        target = result[y]
        react(target, above, row, below, last, 0, 2, f, k)
        for x in range(last // 2 - 1):
            react(target, above, row, below, 2 * x, 2 * x + 2, 2 * x + 4, f, k)
        react(target, above, row, below, last - 2, last, 0, f, k)


@workload(STENCIL, gray_scott, gray_scott_numba, (1024, 1021), gpu=(2048, 2047), test=37)
def gray_scott_job(n):
    def with_numpy(field, feed, kill):
        around = sum(np.roll(field, shift, axis) for shift in (1, -1) for axis in (0, 1)) - 4 * field
        u, v = field[..., 0], field[..., 1]
        change = np.stack([feed * (1 - u) - u * v * v, u * v * v - (feed + kill) * v], axis=-1)
        return field + f32([0.16, 0.08]) * around + change

    return Job(f"{n}² × 2", (floats(n, n, 2), 0.035, 0.06), (n, n), n * n, with_numpy)


@gk.kernel
def z_score(series, window):
    """How unusual the last value of each window is."""
    mean = 0.0
    for i in range(window):
        mean += series[thread.x + i] / window
    variance = 0.0
    for i in range(window):
        variance += (series[thread.x + i] - mean) ** 2 / window
    return (series[thread.x + window - 1] - mean) / math.sqrt(variance)


@jit
def z_score_numba(out, series, window):
    share = f32(1 / window)
    for block in prange((len(out) + 1023) // 1024):
        target = out[block * 1024 : (block + 1) * 1024]
        mean, variance = np.zeros(len(target), f32), np.zeros(len(target), f32)
        for i in range(window):
            values = series[block * 1024 + i :]
            for x in range(len(target)):
                mean[x] += values[x] * share
        for i in range(window):
            values = series[block * 1024 + i :]
            for x in range(len(target)):
                variance[x] += (values[x] - mean[x]) ** 2 * share
        latest = series[block * 1024 + window - 1 :]
        for x in range(len(target)):
            target[x] = (latest[x] - mean[x]) / math.sqrt(variance[x])


@workload(STENCIL, z_score, z_score_numba, (1 << 20, 1_048_573), test=1021)
def z_score_job(n):
    def with_numpy(series, window):
        windows = sliding_window_view(series, window)
        return (windows[:, -1] - windows.mean(axis=1)) / windows.std(axis=1)

    return Job(f"{n:,} × 30", (floats(n + 29), 30), (n,), n, with_numpy)


@gk.kernel
def vignette(photo, strength):
    """Darkens the corners in linear light."""
    y, x = thread.index
    height, width, _ = photo.shape
    dx, dy = x / width - 0.5, y / height - 0.5
    gain = 1 - strength * (dx * dx + dy * dy)
    return [((photo[y, x, c] / 255) ** 2.2 * gain) ** (1 / 2.2) for c in range(3)]


@jit
def vignette_numba(out, photo, strength):
    height, width, _ = photo.shape
    linear = (np.arange(256) / 255).astype(f32) ** f32(2.2)
    for y in prange(height):
        dy = f32(y / height - 0.5)
        for x in range(width):
            dx = f32(x) / f32(width) - f32(0.5)
            gain = f32(1) - f32(strength) * (dx * dx + dy * dy)
            for c in range(3):
                out[y, x, c] = (linear[photo[y, x, c]] * gain) ** f32(1 / 2.2)


@workload(OTHER, vignette, vignette_numba, (1024, 1021), gpu=(2048, 2047), test=37)
def vignette_job(n):
    def with_numpy(photo, strength):
        offsets = (np.arange(n, dtype=f32) / n - 0.5) ** 2
        gain = 1 - strength * (offsets[:, None] + offsets)
        return ((photo / f32(255)) ** 2.2 * gain[..., None]) ** (1 / 2.2)

    return Job(f"{n}² RGB", (integers(256, n, n, 3, dtype=np.uint8), 1.2), (n, n), n * n, with_numpy)
