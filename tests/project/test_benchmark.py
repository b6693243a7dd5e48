"""The benchmark's contenders compute what they claim to. Nothing here is timed."""

import importlib
from pathlib import Path

import pytest

SIZES = {"saxpy": 13, "chain": 13, "mandelbrot": 212, "matmul": 44, "nbody": 384, "stencil": 52}
SIZES |= {"blur": 37, "stencil3d": 13, "gather": 1021, "digest": 1021}


@pytest.mark.parametrize("name", SIZES)
def test_contenders_agree_with_numpy(default_device, monkeypatch, name):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    kernels, workloads = map(importlib.import_module, ("kernels", "workloads"))
    job = getattr(workloads, name)(SIZES[name])
    expected = job.numpy(*job.args)
    assert job.share_wrong(getattr(kernels, name)(*job.args, shape=job.shape), expected) <= job.chaotic
    assert job.share_wrong(expected + 1, expected) > job.chaotic
    for build in job.shaders.values():
        assert job.share_wrong(*job.crop(build().with_transfers(), expected)) <= job.chaotic
