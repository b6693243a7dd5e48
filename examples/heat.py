"""Heat spreading through a plate with insulating walls, as a recorded pipeline.

    python examples/heat.py [--size 256] [--steps 10000] [--output heat.png]

The function is plain numpy. As a pipeline it runs once, and each step becomes one draw. Every call after that
replays those draws, and the field stays on the device.
"""

import argparse
import time

import numpy as np
from matplotlib import colormaps
from PIL import Image
from tqdm import tqdm

import glkernel as gk

STEPS_PER_CALL = 250


@gk.pipeline
def advance(u, conducts, source, dt, dx):
    inner = np.s_[1:-1, 1:-1]
    neighbours = np.s_[1:-1, :-2], np.s_[1:-1, 2:], np.s_[:-2, 1:-1], np.s_[2:, 1:-1]
    for _ in range(STEPS_PER_CALL):
        flow = sum(conducts[side] * (u[side] - u[inner]) for side in neighbours)
        u = np.pad(np.maximum(source[inner], u[inner] + dt / dx**2 * conducts[inner] * flow), 1)
    return u


def plate(size):
    """Three heaters, one of them inside two insulating rings that each have a gap."""
    y, x = np.mgrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j]
    radius, angle = np.hypot(x, y), np.abs(np.arctan2(y, x))
    inner_ring = (abs(radius - 0.22) < 0.02) & (angle > 0.7)
    outer_ring = (abs(radius - 0.55) < 0.02) & (angle < 2.6)
    heaters = (radius < 0.07) | (np.hypot(x - 0.6, abs(y) - 0.6) < 0.05)
    return (~(inner_ring | outer_ring)).astype(np.float32), heaters.astype(np.float32)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--size", type=int, default=256, help="cells along each side")
    parser.add_argument(
        "--steps", type=int, default=10_000, help=f"rounded up to a multiple of {STEPS_PER_CALL}"
    )
    parser.add_argument("--output", default="heat.png")
    options = parser.parse_args()
    if options.size < 3 or options.steps < 1:
        parser.error("--size must be at least 3, and --steps at least 1")
    conducts, source = plate(options.size)
    dx = 2 / options.size
    dt = 0.24 * dx**2

    fixed = gk.asarray(conducts), gk.asarray(source)
    u = gk.asarray(source)
    calls = -(-options.steps // STEPS_PER_CALL)
    began = time.perf_counter()
    for _ in tqdm(range(calls), unit="step", unit_scale=STEPS_PER_CALL):
        before, u = u, advance.launch(u, *fixed, dt, dx)
        u.device.synchronize()  # so that the bar shows work done, not work queued
    result = u.numpy()
    print(f"{calls * STEPS_PER_CALL} steps in {time.perf_counter() - began:.1f} s on {u.device.renderer}")

    expected = advance.__wrapped__(before.numpy().astype(float), conducts, source, dt, dx)
    np.testing.assert_allclose(result, expected, rtol=0, atol=2e-5)
    print(f"the last {STEPS_PER_CALL} steps agree with numpy to {np.abs(result - expected).max():.1e}")

    colours = colormaps["inferno"](np.sqrt(result.clip(0, 1)), bytes=True)[..., :3]
    colours[conducts == 0] = 150
    Image.fromarray(colours).save(options.output)
    print(f"wrote {options.output}")


if __name__ == "__main__":
    main()
