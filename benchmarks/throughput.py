"""Times every contender on one workload, after verifying each one's result."""

import kernels
import numba_peers
import numpy as np
from timing import race

import glkernel as gk
from glkernel import ops

OPERATIONS = {"total": ops.sum, "compaction": ops.compress}


def verify(contender, got, expected, job):
    if (wrong := job.share_wrong(got, expected)) > job.chaotic:
        raise SystemExit(f"{contender} differs from numpy in {wrong:.3%} of the elements at size {job.size}")


def ours(device, launch, job, expected):
    """Functions for the time on the device, and for the time from numpy to numpy."""
    resident = [gk.asarray(arg) if isinstance(arg, np.ndarray) else arg for arg in job.args]
    shape = {"shape": job.shape} if job.shape else {}

    def on_device():
        result = launch(*resident, **shape)
        device.synchronize()
        return result

    verify("glkernel", on_device().numpy(), expected, job)
    return on_device, lambda: launch(*job.args, **shape).numpy()


def measure(device, workload, round_size, awkward_size):
    name, job, awkward = workload.__name__, workload(round_size), workload(awkward_size)
    expected, kernel = job.numpy(*job.args), getattr(kernels, workload.__name__, None)
    launch = kernel.launch if kernel else OPERATIONS[name]
    contenders = {}
    contenders["glkernel"], contenders["glkernel with transfers"] = ours(device, launch, job, expected)
    contenders["glkernel, awkward size"], _ = ours(device, launch, awkward, awkward.numpy(*awkward.args))
    if kernel:
        unchecked = gk.kernel(checks=False)(kernel.__wrapped__)
        contenders["glkernel, unchecked"], _ = ours(device, unchecked.launch, job, expected)
    for label, build in job.shaders.items():
        shader = build()
        verify(label, *job.crop(shader.with_transfers(), expected), job)
        contenders[label], contenders[f"{label} with transfers"] = shader.on_device, shader.with_transfers
    jitted = getattr(numba_peers, name)
    verify("numba", jitted(*job.args), expected, job)

    # Thread pools spin for a while after their work, so the CPU's contenders race on their own.
    times = race(
        {label: run for label, run in contenders.items() if "transfers" not in label}, repeats=15, settle=True
    )
    times |= race({label: run for label, run in contenders.items() if "transfers" in label})
    row = {"workload": name, "size": job.size, "awkward size": awkward.size, "times": times}
    row["awkward ratio"] = (
        times["glkernel, awkward size"].median / awkward.steps / (times["glkernel"].median / job.steps)
    )
    if kernel:
        report = kernel.tune(*job.args, shape=job.shape)
        row["tuning"] = report.timings
        row["untuned ratio"] = report.timings["default"] / report.timings[report.best]
    times |= race({"numba": lambda: jitted(*job.args)})
    times |= race({"numpy": lambda: job.numpy(*job.args)}, warm=True)
    return row
