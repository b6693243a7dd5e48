"""Bit operations on "webgl1", which has no bit operators, beside "webgl2", which has."""

from statistics import geometric_mean

import large_kernels
import numpy as np
from throughput import ours
from timing import Time, race, table
from workloads import WORKLOADS
from workloads.definition import Job

import glkernel as gk

PROFILES = ("webgl1", "webgl2")


def cases(on_gpu):
    for name in ("digest", "murmur", "crc32"):
        workload = WORKLOADS[name]
        job = workload.job((workload.gpu_sizes if on_gpu else workload.sizes)[1])
        yield name, workload.kernel, job, job.numpy(*job.args)
    kernel, blocks, count, digests = large_kernels.sha256_case(131_071 if on_gpu else 16_381)
    yield "sha256", kernel, Job(f"{count:,}", (blocks,), count, count, np.copy), digests


def run(options):
    rows, devices = {}, {profile: gk.Device(profile) for profile in PROFILES}
    for name, kernel, job, expected in cases(options.on_gpu):
        contenders = {}
        for profile, device in devices.items():
            with device:
                contenders[profile], _ = ours(kernel, job, expected)
        rows[name] = race(contenders, patience=0.3, settle=options.on_gpu)
    return rows


def report(rows):
    times = {name: [Time(*row[profile]) for profile in PROFILES] for name, row in rows.items()}
    ratios = {name: slow.median / fast.median for name, (slow, fast) in times.items()}
    lines = [[name, *times[name], f"{ratios[name]:.1f}"] for name in rows]
    lines.append(["Mean; target ≤ 10", None, None, f"{geometric_mean(ratios.values()):.1f}"])
    return table(["Bit operations", *(f'`"{profile}"`' for profile in PROFILES), "Ratio"], lines)
