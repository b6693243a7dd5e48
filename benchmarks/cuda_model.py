"""glkernel.cuda beside numba's CUDA simulator and beside `@gk.kernel`."""

import itertools
import os
import resource
import statistics
import sys
from functools import partial
from types import FunctionType

import numpy as np
from cuda_cliffs import CLIFFS
from cuda_programs import BLOCK, PROGRAMS, add_job, floats, line, matmul_job, square, sum_job
from timing import Time, race, seconds, table

import glkernel as gk
from glkernel import cuda, thread

#: The geometric mean of the speed-ups that the ten programs are held to, and a new scalar's most time.
TARGET, SCALAR_TARGET = 10_000, 1.2


@gk.kernel
def twin(a, b):
    return a[thread.x] + b[thread.x]


def advance(a, step):
    i = cuda.grid(1)
    a[i] += step % 7


def reseed(a, seed):
    i = cuda.grid(1)
    a[i] = ((seed + i) * 6364136223846793005 >> 40) & 1023


def shift(a, offset):
    i = cuda.grid(1) + offset
    if i < a.size:
        a[i] += 1


def shorten(distances, k):
    x, y = cuda.grid(2)
    distances[y, x] = min(distances[y, x], distances[y, k] + distances[k, x])


def sum_up_to(a, n):
    total = 0
    for k in range(n):
        total += k
    a[cuda.grid(1)] = total


def runner(module, job, resident=False, **options):
    """Runs the job and checks it. Gives a function that runs it again and waits, and the first run's time."""
    function = FunctionType(job.function.__code__, {**job.function.__globals__, "cuda": module})
    launch, arrays = module.jit(**options)(function)[job.grid], [array.copy() for array in job.arrays]
    arrays = [module.to_device(array) for array in arrays] if resident else arrays

    def run():
        for number in range(len(arrays))[job.updated]:
            arrays[number][...] = job.arrays[number]
        if len(job.scalars) > 1:
            held = [module.to_device(array) for array in arrays]
            for scalars in job.scalars:
                launch(*held, *scalars)
            held[-1].copy_to_host(arrays[-1])
        else:
            launch(*arrays)
        module.synchronize()

    times = []
    for _ in range(2 if module is cuda else 1):  # Our second run is a replay, which is checked too.
        times.append(seconds(run))
        np.testing.assert_allclose(arrays[-1], job.expected, rtol=1e-4, atol=1e-6)
    return run, times[0]


def beside(simulator, ours, theirs):
    """Our time, our first launch's, and the simulator's. A long simulation is timed only once."""
    (run, first), (simulate, once) = runner(cuda, ours), runner(simulator, theirs)
    times = race({"ours": run} | ({"simulator": simulate} if once < 0.5 else {}), repeats=5, patience=0.5)
    return times["ours"], first, times["simulator"].median if once < 0.5 else once


def programs(simulator):
    """For each, our threads, and the seconds for one thread of one launch on each side."""
    found = {}
    for name, (job, threads) in PROGRAMS.items():
        many, few = job(threads), job(BLOCK)
        ours, _, theirs = beside(simulator, many, few)
        found[name] = threads, ours.median / threads / len(many.scalars), theirs / BLOCK / len(few.scalars)
    return found


def new_scalars():
    """For each kernel, the time of 50 launches with values that it has never had, and with one value."""
    side, grid = square(1 << 18)
    found = {}
    for name, function, configuration, shape, values in (
        ("a step number", advance, line(4096), (4096,), itertools.count()),
        ("a 64-bit seed", reseed, line(4096), (4096,), itertools.count(1 << 61, 987654321987)),
        ("an offset", shift, line(4096), (4096,), itertools.count()),
        (f"Floyd-Warshall's `k`, {side} × {side}", shorten, grid, (side, side), itertools.count()),
        ("the end of a `range`", sum_up_to, line(4096), (4096,), itertools.count(1)),
    ):
        launch, a = cuda.jit(function)[configuration], cuda.to_device(floats(*shape))
        latest = []

        def run(is_new, launch=launch, a=a, values=values, latest=latest):
            latest[:] = itertools.islice(values, 50) if is_new else [latest[25]] * 50
            for value in latest:
                launch(a, value)
            cuda.synchronize()

        times = race({"new": partial(run, True), "repeated": partial(run, False)})
        found[name] = [taken._replace(median=taken.median / 50) for taken in times.values()]
    return found


def against_twin():
    found = {}
    for threads in (1 << 18, 4_000_037):
        job = add_job(threads)
        resident = [gk.asarray(array) for array in job.arrays[:2]]

        def on_device(resident=resident, threads=threads):
            twin.launch(*resident, shape=threads).device.synchronize()

        for where, ours, theirs in (
            ("on the device", runner(cuda, job, resident=True)[0], on_device),
            ("with transfers", runner(cuda, job)[0], partial(twin, *job.arrays[:2], shape=threads)),
        ):
            found[f"{threads:,}, {where}"] = [*race({"cuda": ours, "twin": theirs}, repeats=41).values()]
    return found


def against_single():
    return {
        name: [*race({p: runner(cuda, job, precision=p)[0] for p in ("full", "single")}).values()]
        for name, job in (("vector add", add_job(1 << 20)), ("tiled matmul", matmul_job(1 << 18)))
    }


def peak_memory():
    runner(cuda, sum_job(1 << 24))
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def run(_options):
    os.environ["NUMBA_ENABLE_CUDASIM"] = "1"
    memory = peak_memory()  # First, while the peak is its own.
    from numba import cuda as simulator

    return {
        "memory": memory,
        "programs": programs(simulator),
        "cliffs": {name: beside(simulator, *[job()] * 2) for name, job in CLIFFS.items()},
        "scalars": new_scalars(),
        "twin": against_twin(),
        "single": against_single(),
    }


def ratios(header, pairs):
    rows = [[name, Time(*a), Time(*b), f"{a[0] / b[0]:.2f}×"] for name, (a, b) in pairs.items()]
    return table([*header, "Ratio"], rows)


def report(results):
    each = [
        [name, f"{threads:,}", f"{ours * 1e9:,.1f}", f"{theirs * 1e9:,.0f}", f"{theirs / ours:,.0f}×"]
        for name, (threads, ours, theirs) in results["programs"].items()
    ]
    mean = statistics.geometric_mean(theirs / ours for _, ours, theirs in results["programs"].values())
    cliffs = [
        [name, f"{first:.1f}", Time(*ours), f"{theirs * 1e3:,.0f}", f"{theirs / ours[0]:,.1f}×"]
        for name, (ours, first, theirs) in results["cliffs"].items()
    ]
    worst = max(new[0] / repeated[0] for new, repeated in results["scalars"].values())
    return "\n\n".join([
        table(["CUDA, with transfers", "Our threads", "ns a thread", "Simulator, ns", "Speed-up"], each),
        f"The mean speed-up is {mean:,.0f}×, and the target {TARGET:,}×.",
        table(["Kernel", "First launch, s", "Later, ms", "Simulator, ms", "Speed-up"], cliffs),
        ratios(["A scalar that changes", "New value, ms", "Repeated, ms"], results["scalars"]),
        f"The worst ratio is {worst:.2f}×, and the target {SCALAR_TARGET}×.",
        ratios(["Vector add", "`@cuda.jit`, ms", "`@gk.kernel`, ms"], results["twin"]),
        ratios(["On float32 arrays", "numba's types, ms", '`precision="single"`, ms'], results["single"]),
        f"A block sum of {1 << 24:,} threads peaks at {results['memory'] / 1e9:.2f} GB in all.",
    ])  # fmt: skip
