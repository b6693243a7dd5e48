"""Times every contender on one workload, after verifying each one's result."""

import re
import sys
import time

import numpy as np
import throughput_report
from isolation import Worker
from timing import race
from workloads import WORKLOADS

import glkernel as gk


def verify(contender, got, expected, job):
    if (wrong := job.share_wrong(got, expected)) > job.chaotic:
        raise AssertionError(f"{contender} differs from numpy in {wrong:.3%} of the elements at {job.size}")


def ours(kernel, job, expected):
    """Functions for the time on the device, and for the time from numpy to numpy."""
    launch = kernel.launch if isinstance(kernel, gk.Kernel) else kernel
    resident = [gk.asarray(arg) if isinstance(arg, np.ndarray) else arg for arg in job.args]
    shape = {"shape": job.shape} if job.shape else {}

    def on_device():
        result = launch(*resident, **shape)
        result.device.synchronize()
        return result

    verify("glkernel", on_device().numpy(), expected, job)
    out = np.empty_like(expected)  # as numba has

    def with_transfers():
        if isinstance(kernel, gk.Kernel):
            return kernel(*job.args, **shape, out=out)
        return kernel(*job.args).numpy(out=out)

    verify("glkernel with transfers", with_transfers(), expected, job)
    return on_device, with_transfers


def rows_in_a_fragment(kernel, job):
    """Each row of a tile goes to a draw buffer of its own."""
    shader = kernel.explain(*job.args, shape=job.shape).shaders[0]
    return max(len(set(re.findall(r"gl_FragData\[\d+\]", shader))), 1)


def measure(name, on_gpu, quick):
    """With `quick`, only what is compared with the hand-written shader and with numba."""
    workload = WORKLOADS[name]
    kernel, (round_size, awkward_size) = workload.kernel, workload.gpu_sizes if on_gpu else workload.sizes
    job, is_kernel = workload.job(round_size), isinstance(kernel, gk.Kernel)
    expected = job.numpy(*job.args)
    began = time.perf_counter()
    on_device, with_transfers = ours(kernel, job, expected)
    row = {"size": job.size, "first call": time.perf_counter() - began}
    resident, moving = {"glkernel": on_device}, {"glkernel with transfers": with_transfers}
    if job.shader:
        shader = job.shader(rows_in_a_fragment(kernel, job))
        verify("hand-written", *job.crop(shader.with_transfers(), expected), job)
        resident["hand-written"] = shader.on_device
        moving["hand-written with transfers"] = shader.with_transfers
        resident["fastmath"], _ = ours(gk.kernel(fastmath=True)(kernel.__wrapped__), job, expected)
    if not quick:
        awkward = workload.job(awkward_size)
        resident["awkward size"], _ = ours(kernel, awkward, awkward.numpy(*awkward.args))
        if is_kernel:
            resident["unchecked"], _ = ours(gk.kernel(checks=False)(kernel.__wrapped__), job, expected)
    out = np.full_like(expected, 77)
    verify("numba", workload.run_peer(out, job.args), expected, job)

    # Thread pools spin for a while after their work, so the CPU's contenders race on their own.
    times = race({"numba": lambda: workload.peer(out, *job.args)}, repeats=15, patience=0.3)
    times |= race(resident, repeats=15, patience=0.2, settle=on_gpu)
    times |= race(moving, patience=0.2)
    if not quick:
        slower = times["awkward size"].median / times["glkernel"].median
        row["awkward ratio"] = slower * job.steps / awkward.steps
        if job.shader:
            report = kernel.tune(*job.args, shape=job.shape)
            row["untuned ratio"] = report.timings["default"] / report.timings[report.best]
        times |= race({"numpy": lambda: job.numpy(*job.args)}, patience=0.2, warm=True)
    return row | {"times": times}


def run(options):
    rows, failures = [], {}
    with Worker() as worker:
        for name in options.workloads:
            workload = WORKLOADS[name]
            try:
                row = worker.call(options.limit, measure, name, options.on_gpu, options.quick)
            except Exception as error:
                failures[name] = f"{type(error).__name__}: {error}"
                print(f"{name}: {failures[name]}", file=sys.stderr)
                continue
            rows.append({"workload": name, "kind": workload.kind, "held out": workload.held_out} | row)
            kernel, numba = row["times"]["glkernel"], row["times"]["numba"]
            print(
                f"{name}: {kernel} ms, numba {numba}; first call {row['first call']:.1f} s", file=sys.stderr
            )
    if rows and not options.quick:
        throughput_report.draw_chart(rows, options.out / "bench.png")
    return {"workloads": rows, "failures": failures, "on GPU": options.on_gpu}


report = throughput_report.markdown
