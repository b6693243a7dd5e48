"""`glkernel.numpy` beside the same work as a kernel, in numpy and in numexpr. Data stays where it is."""

import os
import time

import numexpr
import numpy as np
from timing import Time, finished, race, table

import glkernel as gk
import glkernel.numpy as xp
from glkernel import thread

STENCIL_STEPS = 10
#: numexpr takes a literal for a double, so its expert passes float32s by name.
NUMEXPR_CHAIN = (
    "tanh(sqrt(abs(log1p(exp(-(sin(a) * cos(b) + half) ** 2)) - quarter)) * b + a) * half + quarter"
)


def ten_steps(m, a, b):
    x = m.sin(a) * m.cos(b)
    x = x + 0.5
    x = x**2
    x = m.exp(-x)
    x = m.log1p(x)
    x = m.abs(x - 0.25)
    x = m.sqrt(x)
    x = x * b + a
    x = m.tanh(x)
    return x * 0.5 + 0.25


def polynomial(a, b):
    return (a * 2.5 + b) * a - b / 3.0


@gk.kernel
def ten_steps_kernel(a, b):
    return ten_steps(np, a[thread.index], b[thread.index])


@gk.kernel
def polynomial_kernel(a, b):
    return polynomial(a[thread.index], b[thread.index])


@gk.kernel
def relax_kernel(u):
    y, x = thread.index
    if 0 < y < u.shape[0] - 1 and 0 < x < u.shape[1] - 1:
        return 0.25 * (u[y - 1, x] + u[y + 1, x] + u[y, x - 1] + u[y, x + 1])
    return u[y, x]


def relax_by_slices(u):
    u = u.copy()
    for _ in range(STENCIL_STEPS):
        u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
    return u


def relax_by_kernel(u):
    for _ in range(STENCIL_STEPS):
        u = relax_kernel.launch(u)
    return u


def compare(expected, contenders):
    for run in contenders.values():
        np.testing.assert_allclose(np.asarray(run()), expected, rtol=1e-3, atol=1e-3)
    # A GPU lowers its clock while numpy has a turn, so those on the device race apart from the others.
    on_device = {name: contenders.pop(name) for name in ("arrays", "kernel")}
    return race(on_device, repeats=21, patience=3) | race(contenders, warm=True)


def throughput(shape):
    a, b = np.random.default_rng(0).random((2, *shape), np.float32)
    x, y, plain = xp.asarray(a), xp.asarray(b), (gk.asarray(a), gk.asarray(b))
    names = {"a": a, "b": b, "half": np.float32(0.5), "quarter": np.float32(0.25)}
    numexpr.set_num_threads(os.cpu_count())
    return {
        "A polynomial": compare(
            polynomial(a, b),
            {
                "arrays": lambda: finished(polynomial(x, y)),
                "kernel": lambda: finished(polynomial_kernel.launch(*plain)),
                "numpy": lambda: polynomial(a, b),
            },
        ),
        f"{STENCIL_STEPS} steps of a stencil": compare(
            relax_by_slices(a),
            {
                "arrays": lambda: finished(relax_by_slices(x)),
                "kernel": lambda: finished(relax_by_kernel(plain[0])),
                "numpy": lambda: relax_by_slices(a),
            },
        ),
        "Ten steps with maths functions": compare(
            ten_steps(np, a, b),
            {
                "arrays": lambda: finished(ten_steps(xp, x, y)),
                "kernel": lambda: finished(ten_steps_kernel.launch(*plain)),
                "numpy": lambda: ten_steps(np, a, b),
                "numexpr": lambda: numexpr.evaluate(NUMEXPR_CHAIN, names),
            },
        ),
    }


def host_microseconds():
    """This thread's processor time for each operation on tiny arrays, its share of the launch included."""
    x, y = (xp.asarray(np.ones((5, 7), np.float32)) for _ in range(2))
    programs = {
        "The polynomial": (5, lambda: polynomial(x, y)._resident),
        "The ten steps": (15, lambda: ten_steps(xp, x, y)._resident),
        "The stencil": (9 * STENCIL_STEPS, lambda: relax_by_slices(x)._resident),
        "One addition, with a launch to itself": (1, lambda: (x + y)._resident),
    }
    found = {}
    for name, (operations, run) in programs.items():
        samples = []
        for _ in range(300):
            began = time.thread_time()
            run()
            samples.append(time.thread_time() - began)
        found[name] = float(np.median(samples)) / operations * 1e6
    return found


def peak_memory(shape):
    """The device's bytes, spare textures included, over those of the inputs and the result."""
    found = {}
    for name, finish in (("The ten steps", lambda x: x), ("The ten steps and their sum", xp.sum)):
        with gk.Device() as device:
            a, b = (xp.asarray(np.ones(shape, np.float32)) for _ in range(2))
            result = finished(finish(ten_steps(xp, a, b)))
            found[name] = device.memory_used / (a.nbytes + b.nbytes + result.nbytes)
        device.close()
    return found


def run(options):
    shape = (4093, 4099) if options.on_gpu else (2039, 2053)
    return {"times": throughput(shape), "host": host_microseconds(), "memory": peak_memory(shape)}


def report(results):
    lines = []
    for name, times in results["times"].items():
        ours, kernel = Time(*times["arrays"]), Time(*times["kernel"])
        peers = [
            Time(*times[peer]).median / ours.median if peer in times else None
            for peer in ("numpy", "numexpr")
        ]
        lines.append(
            [name, ours, kernel, f"{ours.median / kernel.median:.2f}", *(x and f"{x:.1f}" for x in peers)]
        )
    header = ["Arrays", "ms", "As a kernel", "Ratio (≤ 1.2)", "Speed-up on numpy", "On numexpr"]
    host = [[name, f"{value:.1f}"] for name, value in results["host"].items()]
    memory = [[name, f"{value:.2f}"] for name, value in results["memory"].items()]
    return "\n\n".join(
        [
            table(header, lines),
            table(["Host time", "µs for each operation (≤ 20)"], host),
            table(["Peak memory", "Over inputs and result (≤ 1.25)"], memory),
        ]
    )
