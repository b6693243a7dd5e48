"""Forces on points, their motion, and their nearest centres."""

import math

import numpy as np
from handwritten import Handwritten
from numba import prange
from scipy.cluster.vq import vq

import glkernel as gk
from glkernel import thread

from .definition import COMPUTE, OTHER, Job, f32, floats, inline, jit, workload

BLOCK = 256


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


@jit
def nbody_numba(out, bodies):
    columns = np.ascontiguousarray(bodies.T)
    xs, ys, zs, masses = columns[0], columns[1], columns[2], columns[3]
    for i in prange(len(bodies)):
        ax = ay = az = f32(0)
        for j in range(len(bodies)):
            dx, dy, dz = xs[j] - xs[i], ys[j] - ys[i], zs[j] - zs[i]
            r = f32(1) / math.sqrt(dx * dx + dy * dy + dz * dz + f32(0.01))
            pull = masses[j] * r * r * r
            ax += dx * pull
            ay += dy * pull
            az += dz * pull
        out[i, 0], out[i, 1], out[i, 2] = ax, ay, az


@workload(COMPUTE, nbody, nbody_numba, (4096, 4093), gpu=(16384, 16381), test=384)
def nbody_job(n):
    def with_numpy(bodies):
        positions, pulls = bodies[:, :3].T.copy(), []
        for here in bodies[:, :3]:
            offsets = positions - here[:, None]
            squared = (offsets * offsets).sum(axis=0) + 0.01
            pulls.append(offsets @ (bodies[:, 3] / (squared * np.sqrt(squared))))
        return np.array(pulls)

    def shader(_):
        return Handwritten("nbody", 128, n // 128, bodies=bodies)

    bodies = floats(n, 4)
    return Job(
        f"{n:,}", (bodies,), (n,), n * n, with_numpy, shader, lambda g, e: (g.reshape(-1, 4)[:, :3], e)
    )


@gk.kernel
def bounce(particles, dt):
    """A step under gravity and drag in the unit box."""
    x, y, vx, vy = particles[thread.x]
    drag = 1.0 - 0.1 * dt * math.sqrt(vx * vx + vy * vy)
    vx, vy = vx * drag, vy * drag - 9.81 * dt
    x, y = x + vx * dt, y + vy * dt
    if x < 0:
        x, vx = -x, -0.9 * vx
    elif x > 1:
        x, vx = 2 - x, -0.9 * vx
    if y < 0:
        y, vy = -y, -0.9 * vy
    return [x, y, vx, vy]


@jit
def bounce_numba(out, particles, dt):
    step, source, target = f32(dt), particles.reshape(-1), out.reshape(-1)
    for i in prange(len(particles)):
        x, y, vx, vy = source[4 * i], source[4 * i + 1], source[4 * i + 2], source[4 * i + 3]
        drag = f32(1) - f32(0.1) * step * math.sqrt(vx * vx + vy * vy)
        vx, vy = vx * drag, vy * drag - f32(9.81) * step
        x, y = x + vx * step, y + vy * step
        target[4 * i], target[4 * i + 1] = min(abs(x), f32(2) - x), abs(y)
        target[4 * i + 2] = vx * (f32(-0.9) if (x < 0) | (x > 1) else f32(1))
        target[4 * i + 3] = vy * (f32(-0.9) if y < 0 else f32(1))


@workload(OTHER, bounce, bounce_numba, (1 << 20, 1_048_573), gpu=(1 << 21, 2_097_143), test=1021)
def bounce_job(n):
    def with_numpy(particles, dt):
        x, y, vx, vy = particles.T
        drag = 1 - 0.1 * dt * np.hypot(vx, vy)
        vx, vy = vx * drag, vy * drag - 9.81 * dt
        x, y = x + vx * dt, y + vy * dt
        vx, vy = np.where((x < 0) | (x > 1), -0.9 * vx, vx), np.where(y < 0, -0.9 * vy, vy)
        return np.stack([np.where(x > 1, 2 - x, abs(x)), abs(y), vx, vy], axis=1)

    particles = floats(n, 4) * f32([1, 1, 8, 8]) - f32([0, 0, 4, 4])
    return Job(f"{n:,}", (particles, 0.02), (n,), n, with_numpy, chaotic=1e-5)


def lorenz_flow(x, y, z):
    return 10.0 * (y - x), x * (28.0 - z) - y, x * y - 8.0 / 3.0 * z


def midpoint_steps(x, y, z, dt, steps):
    for _ in range(steps):
        dx, dy, dz = lorenz_flow(x, y, z)
        dx, dy, dz = lorenz_flow(x + 0.5 * dt * dx, y + 0.5 * dt * dy, z + 0.5 * dt * dz)
        x, y, z = x + dt * dx, y + dt * dy, z + dt * dz
    return [x, y, z]


@gk.kernel
def lorenz(points, dt, steps):
    x, y, z = points[thread.x]
    return midpoint_steps(x, y, z, dt, steps)


@inline
def lorenz_flow_numba(x, y, z):
    return f32(10) * (y - x), x * (f32(28) - z) - y, x * y - f32(8 / 3) * z


@jit
def lorenz_numba(out, points, dt, steps):
    whole, half = f32(dt), f32(dt / 2)
    for block in prange((len(out) + BLOCK - 1) // BLOCK):
        rows = points[block * BLOCK : (block + 1) * BLOCK]
        x, y, z = rows[:, 0].copy(), rows[:, 1].copy(), rows[:, 2].copy()
        for _ in range(steps):
            for i in range(len(x)):
                dx, dy, dz = lorenz_flow_numba(x[i], y[i], z[i])
                dx, dy, dz = lorenz_flow_numba(x[i] + half * dx, y[i] + half * dy, z[i] + half * dz)
                x[i], y[i], z[i] = x[i] + whole * dx, y[i] + whole * dy, z[i] + whole * dz
        target = out[block * BLOCK :]
        for i in range(len(x)):
            target[i, 0], target[i, 1], target[i, 2] = x[i], y[i], z[i]


@workload(COMPUTE, lorenz, lorenz_numba, (1 << 17, 131_071), gpu=(1 << 19, 524_287), test=1021)
def lorenz_job(n):
    def with_numpy(points, dt, steps):
        return np.stack(midpoint_steps(*points.T, dt, steps), axis=1)

    return Job(f"{n:,} × 200", (floats(n, 3) * 10 + 1, 0.002, 200), (n,), n, with_numpy)


@gk.kernel
def nearest_centre(points, centres):
    """The assignment step of k-means."""
    best, best_distance = 0, math.inf
    for c in range(len(centres)):
        distance = 0.0
        for axis in range(points.shape[1]):
            distance += (points[thread.x, axis] - centres[c, axis]) ** 2
        if distance < best_distance:
            best, best_distance = c, distance
    return best


@jit
def nearest_centre_numba(out, points, centres):
    for block in prange((len(out) + BLOCK - 1) // BLOCK):
        columns = np.ascontiguousarray(points[block * BLOCK : (block + 1) * BLOCK].T)
        count, best = columns.shape[1], out[block * BLOCK :]
        least, distance = np.full(count, 1e30, f32), np.zeros(count, f32)
        for c in range(len(centres)):
            for axis in range(len(columns)):
                centre, column = centres[c, axis], columns[axis]
                for i in range(count):
                    distance[i] += (column[i] - centre) ** 2
            for i in range(count):
                best[i] = np.int32(c) if distance[i] < least[i] else best[i]
                least[i], distance[i] = min(distance[i], least[i]), 0


@workload(
    COMPUTE, nearest_centre, nearest_centre_numba, (1 << 17, 131_071), gpu=(1 << 20, 1_048_573), test=1021
)
def nearest_centre_job(n):
    def with_scipy(points, centres):
        return vq(points, centres)[0]

    return Job(f"{n:,} × 64 in 3-D", (floats(n, 3), floats(64, 3)), (n,), n, with_scipy, chaotic=1e-4)
