"""The benchmark's contenders compute what they claim to. Nothing here is timed."""

import importlib

import numpy as np
import pytest
from support.scripts import ROOT

pytest.importorskip("numba")
with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(ROOT / "benchmarks")
    WORKLOADS = importlib.import_module("workloads").WORKLOADS
    large_kernels, throughput_report, timing = map(
        importlib.import_module, ("large_kernels", "throughput_report", "timing")
    )


@pytest.mark.parametrize("name", WORKLOADS)
def test_contenders_agree_with_numpy(default_device, name):
    workload = WORKLOADS[name]
    job = workload.job(workload.test_size)
    expected = job.numpy(*job.args)
    got = workload.kernel(*job.args, **({"shape": job.shape} if job.shape else {}))
    assert job.share_wrong(np.asarray(got), expected) <= job.chaotic
    assert job.share_wrong(expected + 1, expected) > job.chaotic
    for rows in (1, 4) if job.shader else ():
        assert job.share_wrong(*job.crop(job.shader(rows).with_transfers(), expected)) <= job.chaotic


@pytest.mark.parametrize("case", ["fourier_case", "crc32_case", "sha256_case", "median_case"])
def test_the_large_kernels_compute_what_they_are_named_for(case):
    kernel, values, shape, expected = getattr(large_kernels, case)()
    tolerance = 1e-4 if expected.dtype.kind == "f" else 0
    np.testing.assert_allclose(kernel.reference(values, shape=shape), expected, rtol=0, atol=tolerance)


def test_held_out_workloads_are_in_no_other_mean():
    def row(name, numba, held_out):
        times = {"glkernel": timing.Time(1, 0), "numba": timing.Time(numba, 0)}
        return {"workload": name, "kind": "other", "size": "1", "held out": held_out, "times": times}

    rows = [row("a", 2, False), row("b", 8, False), row("c", 100, True)]
    text = throughput_report.markdown({"workloads": rows, "failures": {"d": "hung"}, "on GPU": True})
    tuned, held_out = text.split("Held out")
    assert "4.00 mean of 2; worst 2 (a)" in tuned and "100.00 (c)" in held_out and "d failed" in text
