"""How `glkernel.ops` scale from 1 to 10 million elements, and how they compare with numpy.

    python benchmarks/ops.py [operation ...]

Inputs and results stay on the device. Memory is the most that the device's textures took during a
call, inputs included. Every result is compared with numpy's before it is timed.
"""

import sys

import numpy as np
from timing import race, table

import glkernel as gk
from glkernel import ops

SIZES = 1_000_000, 10_000_000


def uniform(rng, n):
    return (rng.random(n, dtype=np.float32),)


def flags(share):
    return lambda rng, n: (rng.random(n) < share,)


def integers(bins):
    return lambda rng, n: (rng.integers(bins, size=n, dtype=np.int32),)


#: name -> (inputs, the call on either module)
CASES = {
    "sum": (uniform, lambda xp, a: xp.sum(a)),
    "sum, int32": (integers(2), lambda xp, a: xp.sum(a)),
    "max": (uniform, lambda xp, a: xp.max(a)),
    "argmax": (uniform, lambda xp, a: xp.argmax(a)),
    "cumsum": (uniform, lambda xp, a: xp.cumsum(a)),
    "flatnonzero, 1%": (flags(0.01), lambda xp, a: xp.flatnonzero(a)),
    "flatnonzero, 50%": (flags(0.5), lambda xp, a: xp.flatnonzero(a)),
    "compress, 50%": (
        lambda rng, n: flags(0.5)(rng, n) + uniform(rng, n),
        lambda xp, c, a: xp.compress(c, a),
    ),
    "histogram, 32 bins": (uniform, lambda xp, a: xp.histogram(a, 32, (0, 1))[0]),
    "bincount, 256 bins": (integers(256), lambda xp, a: xp.bincount(a)),
    "bincount, weights, 100,000 bins": (
        lambda rng, n: integers(100_000)(rng, n) + uniform(rng, n),
        lambda xp, a, weights: xp.bincount(a, weights),
    ),
    "sort": (uniform, lambda xp, a: xp.sort(a)),
    "argsort": (uniform, lambda xp, a: xp.argsort(a, kind="stable")),
}


def median_ms(run):
    return 1e3 * race({"only": run}, patience=0.5)["only"].median


def measure(name, n):
    """Our time, numpy's time, and the device's megabytes."""
    make, call = CASES[name]
    inputs = make(np.random.default_rng(n), n)
    with gk.Device() as device:
        uploaded = [gk.asarray(array) for array in inputs]
        result = call(ops, *uploaded).numpy()
        megabytes = device.memory_used / 1e6
        if name in ("sum", "cumsum"):
            np.testing.assert_allclose(result, call(np, inputs[0].astype(np.float64)), rtol=2e-6)
        elif "weights" in name:
            np.testing.assert_allclose(result, call(np, *inputs), rtol=3e-7)
        else:
            np.testing.assert_array_equal(result, call(np, *inputs))
        ours = median_ms(lambda: (call(ops, *uploaded), device.synchronize()))
    device.close()
    return ours, median_ms(lambda: call(np, *inputs)), megabytes


def main(wanted):
    device = gk.Device()
    print(f"{device.renderer}, {device.profile}\n")
    device.close()
    rows = []
    for name in CASES:
        if not wanted or name.split(",")[0] in wanted:
            (small, _, small_mb), (large, peer, large_mb) = (measure(name, n) for n in SIZES)
            times = f"{small:.1f}", f"{large:.1f}", f"{large / small:.1f}×"
            rows.append([name, *times, f"{small_mb:.0f}", f"{large_mb:.0f}", f"{peer:.1f}"])
    print(table(["Operation", "1M, ms", "10M, ms", "Growth", "1M, MB", "10M, MB", "numpy 10M, ms"], rows))


if __name__ == "__main__":
    main(sys.argv[1:])
