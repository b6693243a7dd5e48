"""An interactive page from Python kernels: a fractal to zoom into, down to 1e-12, and an image filter.

python examples/web/build.py
python -m http.server --bind 127.0.0.1 --directory out/web
"""

import math
import shutil
import sys
from pathlib import Path

import numpy as np

import glkernel as gk
from glkernel import thread


@gk.kernel
def fractal(centre, span, limit):
    """The Mandelbrot set around `centre`, `span` wide, with up to `limit` steps for each pixel."""
    height, width = thread.shape
    cx = centre[0] + (thread.x - width / 2) * span / width
    cy = centre[1] - (thread.y - height / 2) * span / width
    x = y = 0.0
    steps = 0
    while steps < limit and x * x + y * y < 256.0:
        x, y = x * x - y * y + cx, 2.0 * x * y + cy
        steps += 1
    if steps == limit:
        return [0.02, 0.02, 0.06]
    # How far the point overshot fills in the colours between whole steps.
    overshoot = np.log2(np.log2(np.float32(x * x + y * y)))
    phase = 0.8 * np.sqrt(np.maximum(steps + 3 - overshoot, 0.0))
    return [0.5 - 0.5 * np.cos(phase - 1.1), 0.5 - 0.5 * np.cos(phase - 0.6), 0.5 - 0.5 * np.cos(phase)]


# The same function with Python's floats as float64. Its colours stay float32, which is what `draw` paints.
deep_fractal = gk.kernel(fractal, precision="full")


def brightness(image, y, x):
    y = min(max(y, 0), image.shape[0] - 1)
    x = min(max(x, 0), image.shape[1] - 1)
    return image[y, x, :3] @ (0.299, 0.587, 0.114) / 255


@gk.kernel
def sketch(image, ink, wash):
    """Draws an image's edges in `ink`, over its own colours thinned to `wash`."""
    y, x = thread.index
    across = down = 0.0
    for offset in range(-1, 2):
        weight = 2 - abs(offset)
        across += weight * (brightness(image, y + offset, x + 1) - brightness(image, y + offset, x - 1))
        down += weight * (brightness(image, y + 1, x + offset) - brightness(image, y - 1, x + offset))
    paper = max(1.0 - ink * math.sqrt(across * across + down * down), 0.0)
    return paper * (1 - wash + wash * image[y, x, :3] / 255)


def build(folder):
    gk.export(fractal, folder / "fractal.js", (-0.6, 0.0), 3.0, 300, shape=(420, 560))
    gk.export(deep_fractal, folder / "deep.js", (-0.6, 0.0), 3.0, 300, shape=(420, 560))
    gk.export(sketch, folder / "sketch.js", np.zeros((420, 560, 4), np.uint8), 1.0, 0.5, shape=(420, 560))
    for name in ("index.html", "page.js"):
        shutil.copy(Path(__file__).with_name(name), folder)


if __name__ == "__main__":
    destination = Path(sys.argv[1] if len(sys.argv) > 1 else "out/web")
    build(destination)
    print(f"Built. Serve it with: python -m http.server --bind 127.0.0.1 --directory {destination}")
