"""What verifying adds to a first call. Each figure is from new processes, with no cache of any kind.

python benchmarks/verification.py
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial

import numpy as np
from timing import table
from workloads import WORKLOADS
from workloads.definition import floats
from workloads.pde import stencil

import glkernel as gk
from glkernel import cuda, ops, thread

REPEATS = 5
KERNELS = "saxpy chain mandelbrot matmul nbody stencil blur stencil3d gather digest"


@gk.kernel
def logistic(steps):
    x = (thread.x + 1) / 1024
    for _ in range(steps):
        x = 3.9 * x * (1 - x)
    return x


@gk.pipeline
def smooth(u):
    for _ in range(200):
        u = stencil.launch(u, shape=u.shape)
    return u, ops.mean(u)


@cuda.jit
def histogram(values, counts):
    shared, i = cuda.shared.array(64, np.int32), cuda.grid(1)
    shared[cuda.threadIdx.x] = 0
    cuda.syncthreads()
    cuda.atomic.add(shared, values[i], 1)
    cuda.syncthreads()
    cuda.atomic.add(counts, cuda.threadIdx.x, shared[cuda.threadIdx.x])


def calls():
    for name in KERNELS.split():
        workload = WORKLOADS[name]
        job = workload.job(workload.sizes[1] // 4)
        yield name, partial(workload.kernel, *job.args, shape=job.shape)
    values = floats(65_536)
    yield "a loop of 60,000 steps", partial(logistic, 60_000, shape=1021)
    yield "`ops.sum`", lambda: ops.sum(values).numpy()
    yield "`ops.sort`", lambda: ops.sort(values).numpy()
    yield "a pipeline of 200 steps", partial(smooth, floats(127, 131))
    yield "a CUDA histogram", partial(histogram[1024, 64], np.int32(values * 64), np.zeros(64, np.int32))


def first_calls():
    seconds = {}
    gk.kernel(lambda: 0.0)(shape=1)  # opens the device
    for name, call in calls():
        began = time.perf_counter()
        call()
        seconds[name] = time.perf_counter() - began
    return seconds


def in_a_new_process(verify):
    with tempfile.TemporaryDirectory() as cache:
        settings = {"GLKERNEL_CACHE_DIR": cache, "GLKERNEL_VERIFY": str(verify)}
        settings |= {"MESA_SHADER_CACHE_DISABLE": "true", "__GL_SHADER_DISK_CACHE": "0"}
        command = [sys.executable, __file__, "--child"]
        return json.loads(subprocess.check_output(command, env=os.environ | settings))


def main():
    runs = [[in_a_new_process(verify) for verify in (0, 1)] for _ in range(REPEATS)]
    rows = []
    for name in runs[0][0]:
        off, on = (statistics.median(pair[side][name] for pair in runs) * 1e3 for side in (0, 1))
        rows.append([name, f"{off:.0f}", f"{on - off:+.0f}", f"{on / off - 1:+.0%}"])
    print(f"Medians of {REPEATS}, on {gk.adapters()[0].renderer}\n")
    print(table(["First call of", "Unverified, ms", "Added, ms", "Added"], rows))


if __name__ == "__main__":
    print(json.dumps(first_calls())) if "--child" in sys.argv else main()
