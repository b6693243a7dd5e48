"""glkernel.cuda beside numba's CUDA simulator and beside `@gk.kernel`: `python benchmarks/cuda_model.py`."""

import os
import resource
import sys
from functools import partial
from types import FunctionType

import numpy as np
from timing import race, table

import glkernel as gk
from glkernel import cuda, thread

BLOCK, TILE, INNER = 256, 16, 64
rng = np.random.default_rng(0)


def add(a, b, out):
    i = cuda.grid(1)
    if i < out.size:
        out[i] = a[i] + b[i]


def block_sum(values, sums):
    running = cuda.shared.array(BLOCK, np.float32)
    tid = cuda.threadIdx.x
    running[tid] = values[cuda.grid(1)]
    cuda.syncthreads()
    stride = BLOCK // 2
    while stride > 0:
        if tid < stride:
            running[tid] += running[tid + stride]
        cuda.syncthreads()
        stride //= 2
    if tid == 0:
        sums[cuda.blockIdx.x] = running[0]


def matmul(a, b, c):
    tile_a = cuda.shared.array((TILE, TILE), np.float32)
    tile_b = cuda.shared.array((TILE, TILE), np.float32)
    column, row = cuda.grid(2)
    tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
    total = 0.0
    for start in range(0, a.shape[1], TILE):
        tile_a[ty, tx] = a[row, start + tx]
        tile_b[ty, tx] = b[start + ty, column]
        cuda.syncthreads()
        for k in range(TILE):
            total += tile_a[ty, k] * tile_b[k, tx]
        cuda.syncthreads()
    c[row, column] = total


@gk.kernel
def twin(a, b):
    return a[thread.x] + b[thread.x]


def floats(*shape):
    return rng.random(shape, np.float32)


def add_job(threads):
    a, b = floats(2, threads)
    return add, (-(-threads // BLOCK), BLOCK), [a, b], a + b


def sum_job(threads):
    values = floats(threads)
    return block_sum, (threads // BLOCK, BLOCK), [values], values.reshape(-1, BLOCK).sum(axis=1)


def matmul_job(threads):
    side = round(threads**0.5)
    a, b = floats(side, INNER), floats(INNER, side)
    return matmul, ((side // TILE,) * 2, (TILE, TILE)), [a, b], a @ b


def runner(module, job, resident=False, **options):
    """Checks the job's result once, then gives a function that launches it and waits."""
    function, configuration, inputs, expected = job
    launch = module.jit(**options)(FunctionType(function.__code__, {**globals(), "cuda": module}))[
        configuration
    ]
    arrays = [*inputs, np.zeros_like(expected)]
    arrays = [module.to_device(array) for array in arrays] if resident else arrays
    launch(*arrays)
    np.testing.assert_allclose(arrays[-1], expected, rtol=1e-4)
    return lambda: (launch(*arrays), module.synchronize())


def against_simulator():
    os.environ["NUMBA_ENABLE_CUDASIM"] = "1"
    from numba import cuda as simulator

    rows, few = [], 1024
    for name, job, many in (
        ("vector add", add_job, 1 << 20),
        ("block sum", sum_job, 1 << 20),
        (f"tiled matmul, inner size {INNER}", matmul_job, 1 << 18),
    ):
        times = race({"ours": runner(cuda, job(many)), "simulator": runner(simulator, job(few))})
        ours, theirs = times["ours"].median / many, times["simulator"].median / few
        rows.append(
            [name, f"{many:,}", f"{ours * 1e9:.1f}", f"{theirs * 1e9:,.0f}", f"{theirs / ours:,.0f}×"]
        )
    return table(["Kernel, with transfers", "Our threads", "ns a thread", "Simulator, ns", "Speed-up"], rows)


def against_twin():
    rows = []
    for threads in (1 << 18, 4_000_037):
        job = add_job(threads)
        resident = [gk.asarray(array) for array in job[2]]

        def on_device(resident=resident, threads=threads):
            twin.launch(*resident, shape=threads).device.synchronize()

        for where, ours, theirs in (
            ("on the device", runner(cuda, job, resident=True), on_device),
            ("with transfers", runner(cuda, job), partial(twin, *job[2], shape=threads)),
        ):
            ours, theirs = race({"cuda": ours, "twin": theirs}, repeats=41).values()
            rows.append([f"{threads:,}, {where}", ours, theirs, f"{ours.median / theirs.median:.2f}×"])
    return table(["Vector add", "`@cuda.jit`, ms", "`@gk.kernel`, ms", "Ratio"], rows)


def against_single():
    rows = []
    for name, job in (("vector add", add_job(1 << 20)), ("tiled matmul", matmul_job(1 << 18))):
        full, single = race({p: runner(cuda, job, precision=p) for p in ("full", "single")}).values()
        rows.append([name, full, single, f"{full.median / single.median:.2f}×"])
    return table(["On float32 arrays", "numba's types, ms", '`precision="single"`, ms', "Ratio"], rows)


def peak_memory():
    runner(cuda, sum_job(1 << 24))()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return f"A block sum of {1 << 24:,} threads peaks at {peak / 1e9:.2f} GB for the whole process."


if __name__ == "__main__":
    memory = peak_memory()  # First, while the peak is its own.
    print(gk.Device().renderer, against_simulator(), against_twin(), against_single(), memory, sep="\n\n")
