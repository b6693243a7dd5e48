"""Three kernels, each checked against numpy code written independently.

Writes out/hillshade.png, and the page of gallery.py as out/gallery.html.
"""

import math
import time
from pathlib import Path

import gallery
import matplotlib.pyplot as plt
import numpy as np
from matplotlib import cbook

import glkernel as gk
from glkernel import thread


@gk.kernel
def coordinates():
    return thread.x + 100.0 * thread.y + 1000.0 * thread.z


@gk.kernel
def matmul(a, b):
    return np.dot(a[thread.y], b[:, thread.x])


@gk.kernel
def hillshade(height, cell_x, cell_y, azimuth, altitude):
    y, x = thread.index
    rows, columns = height.shape
    up, down = max(y - 1, 0), min(y + 1, rows - 1)
    left, right = max(x - 1, 0), min(x + 1, columns - 1)
    east = (height[y, right] - height[y, left]) / ((right - left) * cell_x)
    north = (height[up, x] - height[down, x]) / ((down - up) * cell_y)
    towards_sun = east * math.sin(azimuth) + north * math.cos(azimuth)
    light = math.sin(altitude) - math.cos(altitude) * towards_sun
    return max(light / math.sqrt(1.0 + east**2 + north**2), 0.0)


def numpy_coordinates():
    z, y, x = np.indices((101, 5, 17))
    return x + 100.0 * y + 1000.0 * z


def numpy_hillshade(height, cell_x, cell_y, azimuth, altitude):
    south, east = np.gradient(height.astype(float), cell_y, cell_x)
    normal = np.stack([-east, south, np.ones_like(east)], axis=-1)
    normal /= np.linalg.norm(normal, axis=-1, keepdims=True)
    sun = [np.sin(azimuth) * np.cos(altitude), np.cos(azimuth) * np.cos(altitude), np.sin(altitude)]
    return np.maximum(normal @ sun, 0)


def timed(function, *args, **kwargs):
    began = time.perf_counter()
    return function(*args, **kwargs), (time.perf_counter() - began) * 1e3


def compare(title, kernel, with_numpy, *args, shape):
    _, first = timed(kernel, *args, shape=shape)
    result, warm = timed(kernel, *args, shape=shape)
    expected, numpy_time = timed(with_numpy, *args)
    np.testing.assert_allclose(result, expected, rtol=1e-5, atol=1e-6)
    threads = kernel.explain(*args, shape=shape).threads_per_fragment
    error = np.abs(result - expected).max()
    print(
        f"{title:26}{threads:8}{first:9.1f} ms{warm:7.1f} ms{numpy_time:7.1f} ms   agrees, within {error:.1g}"
    )
    return result


def main():
    # The Jacksboro fault in Tennessee, in metres, on a grid of 3 arc seconds.
    terrain = cbook.get_sample_data("jacksboro_fault_dem.npz")
    height = terrain["elevation"]
    cell_y = 111_200 * float(terrain["dy"])
    cell_x = 111_200 * float(terrain["dx"]) * math.cos(math.radians(terrain["ymin"]))
    light = cell_x, cell_y, math.radians(315), math.radians(40)
    rng = np.random.default_rng(0)
    a, b = rng.random((509, 521), np.float32), rng.random((521, 503), np.float32)

    with gk.Device() as device:
        print(f"Device: {device.renderer}\n")
        print(f"{'':17}threads/fragment   first call      warm     numpy")
        compare("17 x 5 x 101 volume", coordinates, numpy_coordinates, shape=(101, 5, 17))
        compare("matmul, 509 x 521 x 503", matmul, np.matmul, a, b, shape=(509, 503))
        title = "hillshade, {} x {}".format(*height.shape)
        shade = compare(title, hillshade, numpy_hillshade, height, *light, shape=height.shape)

    colours = plt.get_cmap("gist_earth")(0.35 + 0.6 * (height - height.min()) / np.ptp(height))[..., :3]
    picture = Path("out/hillshade.png")
    picture.parent.mkdir(exist_ok=True)
    plt.imsave(picture, np.clip(colours * (1.35 * shade[..., None]) ** 1.3, 0, 1))
    print(f"\nWrote {picture}")
    gallery.save()


if __name__ == "__main__":
    main()
