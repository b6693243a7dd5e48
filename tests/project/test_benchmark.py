"""The benchmark's contenders compute what they claim to. Nothing here is timed."""

import importlib

import numpy as np
import pytest
from support.scripts import ROOT

pytest.importorskip("numba")
with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(ROOT / "benchmarks")
    WORKLOADS = importlib.import_module("workloads").WORKLOADS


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
