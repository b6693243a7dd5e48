"""Kernels written with numpy's arrays, beside the same kernels written in scalars."""

import math

import numpy as np
from timing import Time, race, table

import glkernel as gk
from glkernel import thread

WEIGHTS = np.outer([1, 4, 6, 4, 1], [1, 4, 6, 4, 1]) / 256
WEIGHT_ROWS = tuple(map(tuple, WEIGHTS.tolist()))


@gk.kernel
def normals(corners):
    a, b, c = corners[thread.x]
    n = np.cross(b - a, c - a)
    return n / np.linalg.norm(n)


@gk.kernel
def normals_in_scalars(corners):
    (ax, ay, az), (bx, by, bz), (cx, cy, cz) = corners[thread.x]
    ux, uy, uz, vx, vy, vz = bx - ax, by - ay, bz - az, cx - ax, cy - ay, cz - az
    x, y, z = uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx
    length = math.sqrt(x * x + y * y + z * z)
    return [x / length, y / length, z / length]


@gk.kernel
def gravity(bodies):
    here, pull = bodies[thread.x], np.zeros(3)
    for there in bodies:
        d = there - here
        r2 = d @ d + 0.01
        pull += d * (1 / (r2 * np.sqrt(r2)))
    return pull


@gk.kernel
def gravity_in_scalars(bodies):
    x, y, z = bodies[thread.x]
    ax = ay = az = 0.0
    for j in range(len(bodies)):
        dx, dy, dz = bodies[j, 0] - x, bodies[j, 1] - y, bodies[j, 2] - z
        r2 = dx * dx + dy * dy + dz * dz + 0.01
        scale = 1 / (r2 * math.sqrt(r2))
        ax, ay, az = ax + dx * scale, ay + dy * scale, az + dz * scale
    return [ax, ay, az]


@gk.kernel
def product(a, b):
    return np.dot(a[thread.y], b[:, thread.x])


@gk.kernel
def product_in_scalars(a, b):
    total = 0.0
    for k in range(a.shape[1]):
        total += a[thread.y, k] * b[k, thread.x]
    return total


@gk.kernel
def distances(a, b):
    return ((a[thread.y] - b[thread.x]) ** 2).sum()


@gk.kernel
def distances_in_scalars(a, b):
    total = 0.0
    for k in range(a.shape[1]):
        total += (a[thread.y, k] - b[thread.x, k]) ** 2
    return total


@gk.kernel
def blur(image):
    y, x = thread.index
    return (image[y : y + 5, x : x + 5] * WEIGHTS).sum()


@gk.kernel
def blur_in_scalars(image):
    total = 0.0
    for dy in range(5):
        for dx in range(5):
            total += image[thread.y + dy, thread.x + dx] * WEIGHT_ROWS[dy][dx]
    return total


@gk.kernel
def box(image):
    y, x = thread.index
    return image[y : y + 3, x : x + 3].mean()


@gk.kernel
def box_in_scalars(image):
    total = 0.0
    for dy in range(3):
        for dx in range(3):
            total += image[thread.y + dy, thread.x + dx]
    return total / 9


@gk.kernel
def correlate(signal, taps):
    return signal[thread.x : thread.x + len(taps)] @ taps


@gk.kernel
def correlate_in_scalars(signal, taps):
    total = 0.0
    for k in range(len(taps)):
        total += signal[thread.x + k] * taps[k]
    return total


@gk.kernel
def median(image):
    y, x = thread.index
    return np.median(image[y : y + 3, x : x + 3])


@gk.kernel
def median_in_scalars(image):
    return sorted([image[thread.y + dy, thread.x + dx] for dy in range(3) for dx in range(3)])[4]


@gk.kernel
def nearest(points, centres):
    return ((centres - points[thread.x]) ** 2).sum(axis=1).argmin()


@gk.kernel
def nearest_in_scalars(points, centres):
    best, least = 0, math.inf
    for j in range(len(centres)):
        distance = 0.0
        for k in range(centres.shape[1]):
            distance += (centres[j, k] - points[thread.x, k]) ** 2
        if distance < least:
            best, least = j, distance
    return best


def cases(side):
    """By name: both kernels, the shapes of their arguments, and that of the launch."""
    image, few, some = (side, side), side // 2 | 1, side * 3 + 2
    return {
        "Triangle normals": (normals, normals_in_scalars, [(side * few, 3, 3)], side * few),
        "N-body": (gravity, gravity_in_scalars, [(some, 3)], some),
        "Matrix product": (product, product_in_scalars, [(few, 251), (251, few)], (few, few)),
        "Pairwise distances": (distances, distances_in_scalars, [(few, 67), (few, 67)], (few, few)),
        "5 × 5 convolution": (blur, blur_in_scalars, [image], (side - 4, side - 4)),
        "3 × 3 mean": (box, box_in_scalars, [image], (side - 2, side - 2)),
        "Correlation": (correlate, correlate_in_scalars, [side * few + 60, 61], side * few),
        "3 × 3 median": (median, median_in_scalars, [image], (side - 2, side - 2)),
        "Nearest centre": (nearest, nearest_in_scalars, [(side * 67, 3), (61, 3)], side * 67),
    }


def measure(in_arrays, in_scalars, shapes, shape):
    random = np.random.default_rng(0)
    arguments = [gk.asarray(random.random(one, np.float32)) for one in shapes]

    def draw(kernel):
        result = kernel.launch(*arguments, shape=shape)
        result.device.synchronize()
        return result

    found, expected = draw(in_arrays).numpy(), draw(in_scalars).numpy()
    assert np.isclose(found, expected, rtol=1e-3, atol=1e-3).mean() > 0.999
    return race({"arrays": lambda: draw(in_arrays), "scalars": lambda: draw(in_scalars)}, 21, patience=0.7)


def run(options):
    return {name: measure(*case) for name, case in cases(4093 if options.on_gpu else 1021).items()}


def report(results):
    lines = []
    for name, times in results.items():
        arrays, scalars = Time(*times["arrays"]), Time(*times["scalars"])
        lines.append([name, arrays, scalars, f"{arrays.median / scalars.median:.2f}", "≤ 1.1"])
    return table(["Kernel", "With arrays", "In scalars", "Ratio", "Target"], lines)
