"""What wide numbers cost: float64 beside float32, and `precision="full"` on float32 data."""

import math
import time
from statistics import geometric_mean

import numpy as np
from cold import NO_CACHES, open_device
from isolation import Worker
from numba import prange
from throughput import ours, verify
from timing import Time, race, table
from workloads import WORKLOADS
from workloads.definition import jit
from workloads.rendering import BLOCK, dealt

import glkernel as gk
from glkernel import thread

PROFILES = ("webgl1", "webgl2", "opengl")


@jit
def mandelbrot_numba(out, step, limit):
    """The float32 workload's peer, in float64."""
    for index in prange(len(out)):
        y = dealt(index, len(out))
        ci, (cr, zr, zi) = y * step - 1.5, np.empty((3, BLOCK))
        for first in range(0, out.shape[1], BLOCK):
            counts = out[y, first : first + BLOCK]
            for i in range(len(counts)):
                cr[i], zr[i], zi[i], counts[i] = (first + i) * step - 2, 0, 0, 0
            for _ in range(limit):
                going = False
                for i in range(len(counts)):
                    re, im = zr[i], zi[i]
                    inside = re * re + im * im <= 4.0
                    zr[i] = re * re - im * im + cr[i] if inside else 4.0
                    zi[i] = 2.0 * re * im + ci if inside else 4.0
                    counts[i] += inside
                    going |= inside
                if not going:
                    break


def orbit(elements):
    """Thirty lines with five maths calls: where a body on a Kepler orbit is, and how bright."""
    axis = elements[thread.x, 0]
    eccentricity = elements[thread.x, 1]
    mean = elements[thread.x, 2]
    tilt = elements[thread.x, 3]
    square = mean * mean
    first = mean * (1 - square / 6 + square * square / 120)
    anomaly = mean + eccentricity * first
    sine = math.sin(anomaly)
    cosine = math.cos(anomaly)
    error = anomaly - eccentricity * sine - mean
    slope = 1 - eccentricity * cosine
    correction = error / slope
    sine, cosine = sine - correction * cosine, cosine + correction * sine
    minor = axis * math.sqrt(1 - eccentricity * eccentricity)
    along = axis * (cosine - eccentricity)
    across = minor * sine
    lean = 1 - tilt * tilt / 2
    x = along + 3.0
    y = across * lean
    z = across * tilt
    from_sun = along * along + across * across
    from_us = x * x + y * y + z * z
    phase = (along * x + across * y) / from_us
    if phase < 0:
        phase = -phase
    dimming = math.exp(-1.87 * phase)
    flux = dimming / (from_sun * from_us)
    magnitude = 4.83 - 2.5 * math.log10(flux)
    return magnitude


def first_call():
    elements = np.random.default_rng(0).uniform(0.1, 0.9, (1009, 4))
    kernel, began = gk.kernel(orbit, precision="full"), time.perf_counter()
    kernel(elements, shape=len(elements))
    taken = time.perf_counter() - began
    kernel.check(elements, shape=len(elements))
    return taken


def at_full_precision(kernel):
    return gk.kernel(kernel.__wrapped__, precision="full")


def job_of(workload, options):
    job = workload.job((workload.gpu_sizes if options.on_gpu else workload.sizes)[0])
    return job, job.numpy(*job.args)


def mandelbrot(options):
    workload, rows = WORKLOADS["mandelbrot"], {}
    job, expected = job_of(workload, options)
    counts = np.empty(expected.shape, np.int64)
    mandelbrot_numba(counts, *job.args)
    verify("numba", counts, expected, job)
    numba = race({"numba": lambda: mandelbrot_numba(counts, *job.args)}, patience=0.3)
    for profile in PROFILES:
        with gk.Device(profile):
            single, _ = ours(workload.kernel, job, expected)
            double, _ = ours(at_full_precision(workload.kernel), job, counts)
            rows[profile] = race({"float32": single, "float64": double}, patience=0.5) | numba
    return rows


def float32_kernels(options):
    """Every workload that is a kernel from float32 arrays to a float32 array."""
    rows = {}
    for name, workload in WORKLOADS.items():
        small = workload.job(workload.test_size)
        dtypes = {arg.dtype.name for arg in small.args if isinstance(arg, np.ndarray)}
        if isinstance(workload.kernel, gk.Kernel) and dtypes == {"float32"}:
            full = at_full_precision(workload.kernel)
            if full.reference(*small.args, shape=small.shape).dtype == np.float32:
                job, expected = job_of(workload, options)
                kernels = {"single": workload.kernel, "full": full}
                rows[name] = race({k: ours(v, job, expected)[0] for k, v in kernels.items()}, patience=0.3)
    return rows


def bytes_for_each_float64():
    with gk.Device() as device:
        before = device.memory_used
        array = gk.asarray(np.ones(1_000_003), dtype=np.float64)
        return (device.memory_used - before) / array.size


def run(options):
    first = {}
    for profile in PROFILES:
        with Worker(GLKERNEL_PROFILE=profile, **NO_CACHES) as worker:
            worker.call(None, open_device)
            first[profile] = worker.call(options.limit, first_call)
    return {
        "mandelbrot": mandelbrot(options),
        "first call": first,
        "float32": {} if options.quick else float32_kernels(options),
        "bytes": bytes_for_each_float64(),
    }


def report(results):
    lines = []
    for profile, row in results["mandelbrot"].items():
        single, double, numba = (Time(*row[name]) for name in ("float32", "float64", "numba"))
        ratios = f"{double.median / single.median:.1f}", f"{numba.median / double.median:.2f}×"
        lines.append([f'`"{profile}"`', single, double, *ratios, f"{results['first call'][profile]:.1f}"])
    header = ["Mandelbrot", "float32", "float64", "Ratio", "Speed-up on numba", "First call of 30 lines, s"]
    text = [table(header, lines), f"A float64 takes {results['bytes']:.2f} bytes on the device."]
    if times := {
        name: (Time(*row["single"]), Time(*row["full"])) for name, row in results["float32"].items()
    }:
        ratios = {name: full.median / single.median for name, (single, full) in times.items()}
        lines = [[name, *times[name], f"{ratio:.2f}"] for name, ratio in ratios.items()]
        lines.append(["Mean; target ≤ 1.1", None, None, f"{geometric_mean(ratios.values()):.2f}"])
        text.append(table(["On float32 arrays", '`"single"`', '`"full"`', "Ratio"], lines))
    return "\n\n".join(text)
