"""Inputs for each workload, its numpy form, and its hand-written shaders where it has some."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from handwritten import Handwritten


@dataclass
class Job:
    """`steps` is the amount of work, by which two sizes are compared."""

    size: str
    args: tuple
    shape: tuple | None
    steps: float
    numpy: Callable
    shaders: dict[str, Callable] = field(default_factory=dict)
    #: The part of a hand-written shader's flat output that is meaningful, and of the expected result.
    crop: Callable = lambda got, expected: (got.reshape(expected.shape), expected)
    #: The share of elements that may differ, for a result that depends chaotically on rounding.
    chaotic: float = 0

    @staticmethod
    def share_wrong(got, expected):
        if np.shape(got) != expected.shape:
            return 1.0
        tolerance = 1e-4 * np.abs(expected).max() if expected.dtype.kind == "f" else 0
        return np.mean(~(np.abs(np.asarray(got, float) - expected) <= tolerance))


def floats(*shape):
    return np.random.default_rng(shape).random(shape, np.float32)


def elementwise(name, n, formula, *scalars):
    a, b = floats(2, n * n * 4)
    shaders = {"hand-written": lambda: Handwritten(name, n, n, a=a, b=b)}
    return Job(f"{a.size:,}", (*scalars, a, b), a.shape, a.size, formula, shaders)


def saxpy(n):
    return elementwise("saxpy", n, lambda alpha, a, b: alpha * a + b, 2.0)


def chain(n):
    return elementwise(
        "chain", n, lambda p, q: np.sin(p) * np.exp(-q * q) + np.sqrt(p * p + q * q) * np.log(p + 1)
    )


def mandelbrot(n):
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

    shaders = {"hand-written": lambda: Handwritten("mandelbrot", n // 4, n)}
    return Job(f"{n}²", (3 / n, 256), (n, n), n * n, with_numpy, shaders, chaotic=0.005)


def matmul(n):
    a, b = floats(2, n, n)
    shaders = {
        "hand-written": lambda: Handwritten("matmul", n // 4, n, a=a, b=b),
        "hand-written 4 x 4": lambda: Handwritten("matmul", n // 4, n // 4, 4, a=a, b=b),
    }
    return Job(f"{n}²", (a, b), (n, n), n**3, np.matmul, shaders)


def nbody(n):
    def with_numpy(bodies):
        positions, pulls = bodies[:, :3].T.copy(), []
        for here in bodies[:, :3]:
            offsets = positions - here[:, None]
            squared = (offsets * offsets).sum(axis=0) + 0.01
            pulls.append(offsets @ (bodies[:, 3] / (squared * np.sqrt(squared))))
        return np.array(pulls)

    bodies = floats(n, 4)
    shaders = {"hand-written": lambda: Handwritten("nbody", 128, n // 128, bodies=bodies)}
    return Job(
        f"{n:,}", (bodies,), (n,), n * n, with_numpy, shaders, lambda g, e: (g.reshape(-1, 4)[:, :3], e)
    )


def stencil(n):
    def with_numpy(u):
        out = u.copy()
        out[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
        return out

    u = floats(n, n)
    shaders = {"hand-written": lambda: Handwritten("stencil", n // 4, n, u=u)}
    return Job(
        f"{n}²", (u,), u.shape, u.size, with_numpy, shaders, lambda g, e: (g[1:-1, 1:-1], e[1:-1, 1:-1])
    )


def blur(n):
    def with_numpy(image):
        padded = np.pad(image, ((2, 2), (2, 2), (0, 0)), "edge").astype(np.uint16)
        return (sum(padded[y : y + n, x : x + n] for y in range(5) for x in range(5)) // 25).astype(np.uint8)

    image = (floats(n, n, 3) * 256).astype(np.uint8)
    return Job(f"{n}² RGB", (image,), image.shape, image.size, with_numpy)


def stencil3d(n):
    def with_numpy(u):
        out, inner = np.zeros_like(u), slice(1, -1)
        around = u[:-2, inner, inner] + u[2:, inner, inner] + u[inner, :-2, inner] + u[inner, 2:, inner]
        out[inner, inner, inner] = (
            around + u[inner, inner, :-2] + u[inner, inner, 2:] - 6 * u[inner, inner, inner]
        )
        return out

    u = floats(n, n, n)
    return Job(f"{n}³", (u,), u.shape, u.size, with_numpy)


def gather(n):
    index = np.random.default_rng(n).integers(0, n, n, np.int32)
    return Job(f"{n:,}", (floats(n), index), (n,), n, np.take)


def digest(n):
    values = np.random.default_rng(n).integers(0, 500_000, n, np.int32)
    return Job(f"{n:,}", (values,), (n,), n, lambda v: ((v * 31 + 7) % 65521) ^ (v >> 3 & 255))


def total(n):
    return Job(f"{n:,}", (floats(n),), None, n, np.sum)


def compaction(n):
    values = floats(n)
    return Job(f"{n:,}", (values > 0.5, values), None, n, np.compress)


def sizes(on_gpu):
    """A round size and an awkward one for each workload."""
    return {
        saxpy: (2048, 2047),
        chain: (2048, 2047),
        mandelbrot: (2048, 2047),
        matmul: (1024, 1021) if on_gpu else (512, 509),
        nbody: (16384, 16381) if on_gpu else (4096, 4093),
        stencil: (2048, 2047),
        blur: (1024, 1021),
        stencil3d: (160, 157),
        gather: (1 << 22, 4_190_209),
        digest: (1 << 22, 4_190_209),
        total: (1 << 24, 16_760_833),
        compaction: (1 << 22, 4_190_209),
    }
