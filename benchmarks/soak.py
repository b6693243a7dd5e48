"""Memory over 100,000 launches of varying shape, and over 1,000 different kernels.

    python benchmarks/soak.py [--launches N] [--kernels N]

Exits with status 1 if a result is wrong, or if memory still grows once the caches have filled.
"""

import argparse
import gc
import resource
import sys
from pathlib import Path

import numpy as np
from timing import table

import glkernel as gk
from glkernel import thread

#: Growth over the second half that counts as a leak: 80 bytes a launch, or 8 kB a kernel.
TOLERANCE = 4 << 20


@gk.kernel
def scale(a, factor):
    return a[thread.index] * factor


@gk.kernel
def pick_columns(a, columns):
    return a[thread.y, columns[thread.x]]


def memory():
    """The bytes that the process has allocated, and those that are resident.

    A leak shows in both. The resident size also creeps up towards the allocated one without any leak:
    a driver touches little of what it allocates for a shader, and different pages of it each time.
    """
    gc.collect()
    if (status := Path("/proc/self/statm")).exists():
        pages = status.read_text().split()
        return int(pages[5]) * resource.getpagesize(), int(pages[1]) * resource.getpagesize()
    return (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,) * 2  # the peak, in bytes on macOS


def two_launches(rng, number):
    a = rng.random(rng.integers(1, 90, 2), np.float32)
    columns = rng.integers(0, a.shape[1], rng.integers(1, 90))
    stray = number % 100 == 0
    columns[0] += stray * a.shape[1]
    doubled = scale.launch(a, 2.0, shape=a.shape)
    picked = pick_columns.launch(doubled, columns, shape=(len(a), len(columns)))
    if number % 3 == 1:
        return  # dropped unread, with its check still open
    try:
        right = np.array_equal(picked.numpy(), 2 * a[:, columns % a.shape[1]]) and not stray
    except IndexError:
        right = stray
    if not right:
        sys.exit(f"launch {2 * number} gave a wrong result")


def new_kernel(rng, number):
    kernel = gk.from_source(f"def kernel_{number}(a):\n    return a[thread.x] + {number}.5")
    a = rng.integers(0, 100, 37).astype(np.float32)
    if not np.array_equal(kernel(a, shape=37), a + number + 0.5):
        sys.exit(f"kernel {number} gave a wrong result")


def soak(name, work, count):
    """A row of the table, and whether memory was flat."""
    rng, sizes = np.random.default_rng(0), []
    with gk.Device() as device:
        for quarter in range(4):
            for number in range(quarter * count // 4, (quarter + 1) * count // 4):
                work(rng, number)
            device.synchronize()
            sizes.append(memory())
        textures = device.memory_used
    device.close()
    flat = sizes[3][0] - sizes[1][0] <= TOLERANCE
    cells = [f"{allocated / 2**20:.1f} ({resident / 2**20:.1f})" for allocated, resident in sizes]
    return [name, *cells, f"{textures / 2**20:.1f}", "flat" if flat else "GROWS"], flat


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--launches", type=int, default=100_000)
    parser.add_argument("--kernels", type=int, default=1000)
    options = parser.parse_args()
    rows, flat = zip(
        soak(f"{options.launches:,} launches", two_launches, options.launches // 2),
        soak(f"{options.kernels:,} kernels", new_kernel, options.kernels),
        strict=True,
    )
    print(f"MiB allocated (and resident) after each quarter, on {gk.Device().renderer}\n")
    print(table(["Run", "1/4", "2/4", "3/4", "4/4", "Textures", "Verdict"], rows))
    return 0 if all(flat) else 1


if __name__ == "__main__":
    sys.exit(main())
