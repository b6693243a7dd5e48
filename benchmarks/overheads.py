"""Fixed costs: a tiny call, a first call, peak memory, and how compile time grows."""

import itertools
import statistics
import subprocess
import sys
import time

import numpy as np
from handwritten import Handwritten, context
from timing import race, seconds, table
from workloads.arrays import saxpy

import glkernel as gk

_CALLS = 200
_salts = itertools.count(time.time_ns() % 100_000)  # new constants defeat the driver's cache on disk


def tiny_call():
    """A warm 64-element call from numpy to numpy, over the same steps on bare moderngl."""
    a, b = np.random.default_rng(0).random((2, 64), np.float32)
    shader = Handwritten("saxpy", 4, 4, a=a, b=b)
    np.testing.assert_allclose(saxpy(2.0, a, b, shape=64), shader.with_transfers().ravel(), rtol=1e-6)

    def bare():
        with shader.gl:
            for _ in range(_CALLS):
                shader.round_trip()

    times = race({"ours": lambda: [saxpy(2.0, a, b, shape=64) for _ in range(_CALLS)], "bare": bare})
    return {name: taken.median / _CALLS for name, taken in times.items()}


def long_source(lines):
    body = ["v = a[thread.x]", f"w = {next(_salts)}.5"]
    for i in range((lines - 4) // 4):
        body += [
            f"v = v * 0.5 + a[(thread.x + {i}) % len(a)]",
            f"if v > {i % 7}.25:",
            "    w += v",
            "v -= w * 1e-6",
        ]
    return "\n    ".join(["from glkernel import thread\ndef long(a):", *body, "return v + w"])


def nested_source(depth):
    helpers = [f"def f0(v):\n    return v * 0.5 + {next(_salts)}.5"]
    helpers += [f"def f{i + 1}(v):\n    return f{i}(v) * 0.25 + f{i}(v * 0.75 + {i}.5)" for i in range(depth)]
    return "\n".join(
        ["from glkernel import thread", *helpers, f"def nested(a):\n    return f{depth}(a[thread.x])"]
    )


def first_call():
    """From source text to result for a 20-line kernel, over the driver's compile and draw of its like."""
    a, gl, ours, driver = np.ones(1021, np.float32), context(), [], []

    def compile_and_draw(fragment):
        program = gl.program(
            "#version 100\nattribute vec2 p; void main() { gl_Position = vec4(p, 0, 1); }", fragment
        )
        corners = gl.buffer(np.array([-1, -1, 3, -1, -1, 3], "f4"))
        gl.vertex_array(program, corners, "p").render()
        gl.finish()

    for _ in range(7):
        ours.append(seconds(lambda: gk.from_source(long_source(20))(a, shape=len(a))))
        [fragment] = gk.from_source(long_source(20)).explain(a, shape=len(a)).shaders
        with gl:
            gl.framebuffer([gl.texture((16, 16), 4, dtype="f4")]).use()
            gl.texture((16, 16), 4, dtype="f4").use()
            driver.append(seconds(lambda fragment=fragment: compile_and_draw(fragment)))
    return {"ours": statistics.median(ours), "driver": statistics.median(driver)}


def compile_growth():
    """Seconds from source to GLSL, and for the whole first call."""
    a, rows = np.ones(1021, np.float32), {}
    sources = {f"{n:,} lines": long_source(n) for n in (200, 2000)}
    sources |= {f"helpers {n} deep ({2**n:,} inlined calls)": nested_source(n) for n in (7, 10)}
    for label, source in sources.items():
        began = time.perf_counter()
        kernel = gk.from_source(source)
        kernel.explain(a, shape=len(a))
        compiled = time.perf_counter()
        kernel(a, shape=len(a))
        rows[label] = {"compile": compiled - began, "first call": time.perf_counter() - began}
    return rows


def peak_memory():
    """A 16M-element call's peak resident memory, over its arrays once on each side. In a new process."""
    return float(subprocess.run([sys.executable, __file__], check=True, stdout=subprocess.PIPE).stdout)


def _print_peak_memory():
    def resident(field):
        with open("/proc/self/status") as status:
            return next(int(line.split()[1]) * 1024 for line in status if line.startswith(field))

    with gk.Device() as device:
        saxpy(2.0, np.ones(64, np.float32), np.ones(64, np.float32), shape=64)
        before = resident("VmRSS")
        a, b = np.full(1 << 24, 1, np.float32), np.full(1 << 24, 2, np.float32)
        result = saxpy(2.0, a, b, shape=len(a))
        on_card = 0 if "llvmpipe" in device.renderer else device.memory_used
        print((resident("VmHWM") - before + on_card) / (2 * (a.nbytes + b.nbytes + result.nbytes)))


def run(_options):
    results = {"tiny call": tiny_call(), "first call": first_call(), "compile time": compile_growth()}
    return results | ({"peak memory": peak_memory()} if sys.platform == "linux" else {})


def report(results):
    ratios = [
        (title, goal, f"{ours / theirs:.2f} ({ours * 1e3:.3g} ms over {theirs * 1e3:.3g})")
        for title, goal, (ours, theirs) in (
            ("A tiny warm call over bare moderngl", "≤ 3", results["tiny call"].values()),
            ("A first call over the driver's compile and draw", "≤ 5", results["first call"].values()),
        )
    ]
    if "peak memory" in results:
        ratios.append(
            ("Peak memory over the arrays once on each side", "≤ 1.25", f"{results['peak memory']:.2f}")
        )
    growth = [[label, *(f"{s:.2f}" for s in row.values())] for label, row in results["compile time"].items()]
    tables = (
        table(["Ratio", "Target", "Measured"], ratios),
        table(["Kernel", "Python to GLSL, s", "Whole first call, s"], growth),
    )
    return "\n\n".join(tables)


if __name__ == "__main__":
    _print_peak_memory()
