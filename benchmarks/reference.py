"""How long `Kernel.reference` takes, beside the same computation written in numpy.

python benchmarks/reference.py
"""

import numpy as np
from timing import race, table
from workloads import arrays, rendering


def chain(p, q):
    return np.sin(p) * np.exp(-q * q) + np.sqrt(p * p + q * q) * np.log(p + 1)


def mandelbrot(step, limit, size):
    """The usual numpy form, which masks the pixels that have escaped."""
    y, x = np.indices((size, size), np.float32) * np.float32(step)
    cr, ci = x - 2, y - 1.5
    zr, zi, count = np.zeros_like(x), np.zeros_like(x), np.zeros(x.shape, np.int32)
    for _ in range(limit):
        inside = zr * zr + zi * zi <= 4
        zr, zi = np.where(inside, zr * zr - zi * zi + cr, zr), np.where(inside, 2 * zr * zi + ci, zi)
        count += inside
    return count


def main():
    rng = np.random.default_rng(0)
    a, b = rng.random((2, 1_000_000), np.float32)
    m = rng.random((509, 509), np.float32)
    jobs = {
        "saxpy, 1M threads": (
            lambda: arrays.saxpy.reference(2.5, a, b, shape=len(a)),
            lambda: 2.5 * a + b,
        ),
        "sin, exp, sqrt and log, 1M threads": (
            lambda: arrays.chain.reference(a, b, shape=len(a)),
            lambda: chain(a, b),
        ),
        "Mandelbrot, 1M threads, up to 200 iterations": (
            lambda: rendering.mandelbrot.reference(0.003, 200, shape=(1000, 1000)),
            lambda: mandelbrot(0.003, 200, 1000),
        ),
        "matmul, 509 × 509, beside `einsum`": (
            lambda: arrays.matmul.reference(m, m, shape=m.shape),
            lambda: np.einsum("ik,kj->ij", m, m),
        ),
    }
    rows = []
    for name, (ours, numpys) in jobs.items():
        np.testing.assert_allclose(ours(), numpys(), rtol=1e-4, atol=1e-6)
        times = race({"reference": ours, "numpy": numpys}, warm=True)
        rows.append([name, *times.values(), f"{times['reference'].median / times['numpy'].median:.1f}×"])
    print(table(["Kernel", "`reference`, ms", "numpy, ms", "Ratio"], rows))


if __name__ == "__main__":
    main()
