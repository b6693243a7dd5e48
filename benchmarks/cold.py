"""First calls with every shader cache off: Python to GLSL, the driver's compiler, verification and the draw.

Each row starts a process, and opens its device before the clock starts.
"""

import os
import sys
import time
from functools import partial

import large_kernels
import numpy as np
import timing
from isolation import Worker

import glkernel as gk

NO_CACHES = {"MESA_SHADER_CACHE_DISABLE": "true", "__GL_SHADER_DISK_CACHE": "0"}
BACKENDS = {"gl": "OpenGL", "browser": "Chromium"}
MATHS = {
    "sin, cos, tan": ("math.sin(9 * t)", "math.cos(9 * t)", "math.tan(t)"),
    "asin, acos, atan2": ("math.asin(t)", "math.acos(t)", "math.atan2(t, x)"),
    "exp, log": ("math.exp(t)", "math.log(1 + t)"),
    "pow": ("t ** (x + t)",),
    "sinh, tanh, asinh": ("math.sinh(t)", "math.tanh(t)", "math.asinh(t)"),
    "erf, erfc": ("math.erf(t)", "math.erfc(t)"),
    "gamma, lgamma": ("math.gamma(t)", "math.lgamma(t)"),
    "sqrt, hypot, fmod": ("math.sqrt(t)", "math.hypot(t, x)", "math.fmod(t, x + 1)"),
}
BITS = "x ^ (y << {n}) ^ (x & y >> {n})"
GROWING = {
    f"{name}: 10 and 100 calls": [partial(large_kernels.maths_calls, forms, n) for n in (10, 100)]
    for name, forms in MATHS.items()
} | {"50 and 500 bit operations": [partial(large_kernels.bit_operations, BITS, n) for n in (50, 500)]}
CASES = GROWING | {
    "Fourier series, 12 terms": [large_kernels.fourier_case],
    "CRC-32 of 16 bytes": [large_kernels.crc32_case],
    "SHA-256 of one block": [large_kernels.sha256_case],
    "Median of 15 × 15, 1,147 pixels": [large_kernels.median_case],
}


def open_device():
    gk.asarray([0.0])


def first_call(case):
    kernel, values, shape, expected = case()
    # This process's CPU time would leave out the browser's.
    clock = time.perf_counter if os.environ["GLKERNEL_BACKEND"] == "browser" else timing.clock
    began = clock()
    result = kernel(values, shape=shape)
    taken = clock() - began
    tolerance = 1e-4 * np.abs(expected).max() if expected.dtype.kind == "f" else 0
    np.testing.assert_allclose(result, expected, rtol=0, atol=tolerance)
    return taken


def measure(backend, name, limit):
    """Seconds for each of the row's sizes. From the first that fails, the reason."""
    times = []
    with Worker(GLKERNEL_BACKEND=backend, **NO_CACHES) as worker:
        worker.call(None, open_device)
        for case in CASES[name]:
            try:
                times.append(worker.call(limit, first_call, case))
            except Exception as error:
                times.append(f"{type(error).__name__}: {str(error).strip()}".splitlines()[0])
                break
    print(f"{name}, {BACKENDS[backend]}: {cell(times)}", file=sys.stderr)
    return times


def run(options):
    backends = ["gl"] if options.no_browser else BACKENDS
    return {backend: {name: measure(backend, name, options.limit) for name in CASES} for backend in backends}


def cell(times):
    return ", ".join(taken if isinstance(taken, str) else f"{taken:.2f}" for taken in times)


def report(results):
    def slowest(rows):
        name = max(GROWING, key=lambda name: np.inf if isinstance(rows[name][-1], str) else rows[name][-1])
        return f"{cell(rows[name][-1:])} ({name.partition(':')[0]})"

    lines = [[name, *(cell(rows[name]) for rows in results.values())] for name in CASES]
    lines.append(["Slowest of 100 calls or 500 operations; target ≤ 3", *map(slowest, results.values())])
    return timing.table(["First call with cold caches, s", *map(BACKENDS.get, results)], lines)
