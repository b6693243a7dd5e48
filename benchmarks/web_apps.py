"""A `gk.Module` in an app, in headless Chromium: its frames, how long it blocks, its size and its memory.

    python benchmarks/web_apps.py

The scripts that run in the page are in web_apps.js.
"""

import gzip
import math
import statistics
import tempfile
from pathlib import Path

import numpy as np
from timing import table
from workloads.arrays import matmul, saxpy
from workloads.rendering import mandelbrot

import glkernel as gk
from glkernel import thread
from glkernel._runtime.browser.chromium import shared_chromium

SIDE = 512
FRAMES = 10_000
VECTOR, MATRIX, GRID = (np.zeros(shape, np.float32) for shape in (3, (3, 3), (SIDE, SIDE)))
IMAGE = np.zeros((SIDE, SIDE, 4), np.uint8)


@gk.kernel
def plasma(t):
    x, y = thread.x / 40, thread.y / 40
    v = math.sin(x + t) + math.sin(y - t) + math.sin(math.hypot(x - 6, y - 6) + t)
    return [0.5 + 0.5 * math.sin(v), 0.5 + 0.5 * math.cos(v), 0.5 + v / 6]


@gk.kernel
def heat(u, rate):
    y, x = thread.index
    height, width = u.shape
    around = u[max(y - 1, 0), x] + u[min(y + 1, height - 1), x] + u[y, max(x - 1, 0)]
    return u[y, x] + rate * (around + u[y, min(x + 1, width - 1)] - 4 * u[y, x])


@gk.kernel
def glow(u):
    v = u[thread.y, thread.x]
    return [v, v * v, 1 - v]


@gk.kernel
def blur(image):
    y, x = thread.index
    total = np.zeros(3, np.float32)
    for dy in range(-1, 2):
        for dx in range(-1, 2):
            total += image[
                min(max(y + dy, 0), image.shape[0] - 1), min(max(x + dx, 0), image.shape[1] - 1), :3
            ]
    return total / (9 * 255)


@gk.kernel
def pick(u, columns):
    return u[thread.y, columns[thread.x]]


CALLS = {
    saxpy: ((2.5, VECTOR, VECTOR), 3),
    matmul: ((MATRIX, MATRIX), (3, 3)),
    mandelbrot: ((0.003, 256), (3, 3)),
    blur: ((IMAGE,), GRID.shape),
    heat: ((GRID, 0.2), None),
    plasma: ((0.0,), GRID.shape),
    glow: ((GRID,), None),
    pick: ((GRID, np.zeros(SIDE, np.int32)), GRID.shape),
}
FIVE = (saxpy, matmul, mandelbrot, blur, heat)


def module_text(profile, *kernels):
    module = gk.Module(profile)
    for kernel in kernels:
        examples, shape = CALLS[kernel]
        module.add(kernel, *examples, shape=shape)
    with tempfile.TemporaryDirectory() as folder:
        module.save(Path(folder, "module.js"))
        return Path(folder, "module.js").read_text()


def kilobytes(profile, *kernels):
    return len(gzip.compress(module_text(profile, *kernels).encode(), 6)) / 1000


def run(_options=None):
    chromium = shared_chromium()
    page = chromium.run(chromium.browser.new_page())

    def call(name, *args):
        return chromium.run(page.evaluate(f"(args) => {name}(...args)", args))

    def memory():
        objects = call("liveObjects")
        chromium.run(debugger.send("HeapProfiler.collectGarbage"))
        return objects | {"heap": chromium.run(debugger.send("Runtime.getHeapUsage"))["usedSize"]}

    try:
        chromium.run(page.add_script_tag(path=Path(__file__).with_suffix(".js")))
        debugger = chromium.run(page.context.new_cdp_session(page))
        animated = module_text("webgl1", plasma, heat, glow, pick)
        frames = call("timeFrames", animated, SIDE)
        blocks = {
            profile: call("timeBlocks", module_text(profile, saxpy, matmul, mandelbrot))
            for profile in ("webgl2", "webgl1")
        }
        call("startSoak", animated)
        soak = [(call("soak", count), memory())[1] for count in (1000, FRAMES - 1000, FRAMES)]
    finally:
        chromium.run(page.context.close())
    sizes = {
        profile: [kilobytes(profile, *FIVE), sum(kilobytes(profile, kernel) for kernel in FIVE)]
        for profile in ("webgl1", "webgl1-minimal", "webgl2")
    }
    return {"frames": frames, "blocks": blocks, "sizes": sizes, "soak": soak}


def report(results):
    frames = []
    for name, times in results["frames"].items():
        ours, shared, same, own, host = (
            statistics.median(times[key]) for key in ("module", "shared", "same", "own", "host")
        )
        ratios = (f"{ratio:.2f}×" for ratio in (ours / same, shared / same, ours / own))
        frames.append([name, f"{ours:.2f}", *ratios, f"{host:.2f}"])
    blocks = [
        [f"{name}, {profile}", *(f"{row[key]:.0f}" for key in ("first", "longest", "total", "blocking"))]
        for profile, rows in results["blocks"].items()
        for name, row in rows.items()
    ]
    sizes = [[profile, *(f"{size:.1f}" for size in pair)] for profile, pair in results["sizes"].items()]
    soak = [
        [f"{frame:,}", row["textures"], row["others"], f"{row['heap'] / 1e3:.0f}"]
        for frame, row in zip((1000, FRAMES, 2 * FRAMES), results["soak"], strict=True)
    ]
    peers = [
        "Over a loop with the same shaders (target 1.1)",
        "The same, on a shared context",
        "Over hand-written shaders",
    ]
    longest = ["Longest block in the first, ms", "In later ones (target 16 on webgl2)"]
    return "\n\n".join(
        [
            table([f"A frame of {SIDE}²", "ms", *peers, "On the page's thread, ms"], frames),
            table(["`run`", *longest, "Whole `run`, ms", "Blocking call, ms"], blocks),
            table(["Five kernels, gzipped", "One module, KB (target 35)", "Five modules, KB"], sizes),
            table(["After frame", "Textures", "Other GL objects", "Heap, KB"], soak),
        ]
    )


if __name__ == "__main__":
    print(report(run()))
