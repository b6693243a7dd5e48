"""Three live views in one file: reaction-diffusion, a deep zoom and a ray-marched scene.

python examples/gallery.py      # writes out/gallery.html, which opens from the disk
"""

import math
import sys

import numpy as np

import glkernel as gk
from glkernel import live, thread

SHAPE = (240, 320)


@gk.kernel
def react(cells, pointer, feed, kill):
    """One step of the Gray-Scott model. The pointer clears a disc, and seeds `v` around its rim."""
    y, x = thread.index
    height, width = thread.shape
    here = cells[y, x]
    around = cells[y - 1, x] + cells[y, x - 1] + cells[(y + 1) % height, x] + cells[y, (x + 1) % width]
    u, v = here
    spread_u, spread_v = around - 4 * here
    reaction = u * v * v
    u += 0.2 * spread_u - reaction + feed * (1 - u)
    v += 0.1 * spread_v + reaction - (feed + kill) * v
    pointer_y, pointer_x, pressed = pointer
    outside = math.sqrt((y - pointer_y) ** 2 + (x - pointer_x) ** 2) - (32 if pressed else 14)
    if outside < 0:
        u, v = (1.0, 0.0) if outside < -3 else (0.5, 0.3)
    return [u, v]


@gk.pipeline
def evolve(cells, pointer, feed, kill):
    for _ in range(12):
        cells = react.launch(cells, pointer, feed, kill, shape=cells.shape[:2])
    return cells


@gk.kernel
def coral(cells):
    """It grows back behind the pointer."""
    y, x = thread.index
    v = cells[y, x, 1]
    depth = min(v / 0.36, 1.0)
    light = 1 + 3.0 * (v - cells[y - 1, x - 1, 1])
    sea, flesh, tip = np.array([0.02, 0.09, 0.16]), np.array([0.95, 0.30, 0.28]), np.array([1.0, 0.88, 0.66])
    return light * (sea + depth**2 * (flesh - sea) + depth**8 * (tip - flesh))


@gk.kernel(precision="full")
def deep_zoom(depth, steps):
    """In float64, to a width of 10⁻¹²."""
    height, width = thread.shape
    pixel = 10.0**-depth / width
    # From this point the set branches five ways, at every scale.
    cx = -0.5622026215230373 + (thread.x - width / 2) * pixel
    cy = 0.6428171490727748 - (thread.y - height / 2) * pixel
    x = y = 0.0
    count = 0
    while count < steps and x * x + y * y < 256.0:
        x, y = x * x - y * y + cx, 2.0 * x * y + cy
        count += 1
    if count == steps:
        return np.array([0.02, 0.02, 0.06], np.float32)
    # How far the point overshot fills in the colours between whole steps.
    overshoot = np.log2(np.log2(np.float32(x * x + y * y)))
    phase = 0.8 * np.sqrt(np.maximum(count + 3 - overshoot, 0.0))
    return 0.5 - 0.5 * np.cos(phase - np.array([1.1, 0.6, 0.0], np.float32))


def distance(point, lift, blend):
    """To the nearest surface: a ring and a ball that melt together as the ball bobs through."""
    x, y, z = point
    ring = math.sqrt((math.sqrt(x * x + z * z) - 0.85) ** 2 + (y - 0.75) ** 2) - 0.22
    ball = math.sqrt(x * x + (y - lift) ** 2 + z * z) - 0.45
    overlap = max(blend - abs(ring - ball), 0.0)
    return min(ring, ball) - overlap * overlap / (4 * blend)


@gk.kernel
def ray_march(time, blend, sun):
    """Two rays for each pixel."""
    height, width = thread.shape
    across, up = (thread.x - width / 2) / height, (height / 2 - thread.y) / height
    eye = np.array([0.0, 2.1, 3.5])
    ray = np.array([across, 0.95 * up - 0.4, -0.32 * up - 1.2])
    ray = ray / np.linalg.norm(ray)
    to_floor = eye[1] / max(-ray[1], 1e-3)
    lift, travelled = 1.25 + 0.4 * math.cos(time), 2.2
    for _ in range(40):
        gap = distance(eye + travelled * ray, lift, blend)
        if gap < 0.004 or travelled > 5.0:
            break
        travelled += gap
    is_hit = travelled <= 5.0
    point = eye + (travelled if is_hit else to_floor) * ray
    normal = np.array([0.0, 1.0, 0.0])
    paint = np.full(3, 0.5 + 0.16 * ((math.floor(point[0]) + math.floor(point[2])) % 2))
    if is_hit:
        slopes = np.array([distance(point + 0.01 * axis, lift, blend) for axis in np.eye(3)])
        normal = slopes - distance(point, lift, blend)
        normal = normal / np.linalg.norm(normal)
        paint = np.array([0.9, 0.16 + 0.22 * max(point[1] - 0.6, 0.0) ** 2, 0.05])
    light = np.array([0.6 * math.sin(math.radians(sun)), 0.8, 0.6 * math.cos(math.radians(sun))])
    lit, along = 1.0, 0.05
    for _ in range(12):
        gap = distance(point + 0.02 * normal + along * light, lift, blend)
        lit = min(lit, max(9 * gap / along, 0.0))
        along += max(gap, 0.1)
    halfway = (light - ray) / np.linalg.norm(light - ray)
    shine = is_hit * max(normal @ halfway, 0.0) ** 60
    sky = np.array([0.42, 0.60, 0.86])
    colour = paint * (0.8 * lit * max(normal @ light, 0.0) + (0.3 + 0.15 * normal[1]) * sky) + lit * shine
    haze = 0.0 if is_hit else 1 - math.exp(-0.004 * to_floor**2)
    return np.sqrt(colour + haze * (sky - colour))


def seeded_cells():
    cells = np.zeros((*SHAPE, 2), np.float32)
    cells[..., 0] = 1
    for y, x in np.random.default_rng(3).integers(0, SHAPE, (60, 2)):
        cells[y : y + 6, x : x + 6] = 0.5, 0.3
    return cells


def views():
    feed, kill = live.Slider(0.02, 0.07, value=0.054), live.Slider(0.055, 0.066, value=0.062)
    cells = live.State(seeded_cells(), evolve, live.Pointer(), feed, kill)
    depth, steps = live.Slider(-0.5, 12.0, value=5.0), live.Slider(50, 1000, value=400)
    blend, sun = live.Slider(0.05, 1.0, value=0.6), live.Slider(-180, 180, value=-60)
    return [
        live.view(coral, cells, shape=SHAPE, title="Reaction-diffusion"),
        live.view(deep_zoom, depth, steps, shape=SHAPE, title="Deep zoom"),
        live.view(ray_march, live.Clock(), blend, sun, shape=SHAPE, title="Ray marching"),
    ]


def save(path="out/gallery.html"):
    live.save(path, views(), title="Python kernels, live")
    print(f"Wrote {path}. Open it in a browser.")


if __name__ == "__main__":
    save(*sys.argv[1:])
