"""Kernels that a release tunes. Run as a script, it prints whether each one's result is in the cache."""

import math

import numpy as np

import glkernel as gk
from glkernel import thread


@gk.kernel
def matmul(a, b):
    total = 0.0
    for k in range(a.shape[1]):
        total += a[thread.y, k] * b[k, thread.x]
    return total


@gk.kernel
def blur(image, radius):
    total, count = 0.0, 0
    for dx in range(-radius, radius + 1):
        if 0 <= thread.x + dx < image.shape[1]:
            total += image[thread.y, thread.x + dx]
            count += 1
    return total / count


@gk.kernel
def escape(scale):
    z, steps = math.sqrt(thread.x * scale), 0
    while z < 4.0 and steps < 20:
        z, steps = z * z + 0.3, steps + 1
    return steps, (thread.x ^ steps) % 7 == 0


def reports():
    a, b = np.ones((13, 7), np.float32), np.ones((7, 11), np.float32)
    return [matmul.tune(a, b, shape=(13, 11)), blur.tune(a, 2, shape=a.shape), escape.tune(0.01, shape=31)]


if __name__ == "__main__":
    print(*(f"{report.cached} {report.best} {report.timings}" for report in reports()), sep="\n")
