"""Each kernel against numpy on every profile, and against numba's simulator."""

import numpy as np
import pytest

from glkernel import cuda
from glkernel.cuda._dispatcher import Dispatcher
from tests.cuda import classics, peer, random_kernels, tutorials

CASES = classics.CASES | tutorials.CASES
#: Between them they use gathers, host loops, points, blending, scans and sorting.
SLICE = ["tiled_matmul", "tree_reduction", "shared_histogram", "bounding_box_filter", "counting_sort"]


def run(name, small=False):
    return CASES[name](np.random.default_rng(7), small)


@pytest.fixture(scope="module")
def simulated():
    return peer.numba_results(simulator=True)


@pytest.mark.parametrize("name", classics.CASES)
@pytest.mark.parametrize("profile", ["webgl1", "opengl"])
def test_classic_matches_numpy(open_device, profile, name):
    with open_device(profile):
        peer.assert_same(*run(name))


@pytest.mark.parametrize("name", CASES)
def test_matches_the_simulator_and_numpy(default_device, simulated, name):
    got, expected = run(name, small=True)
    peer.assert_same(got, simulated[name])
    peer.assert_same(got, expected)


@pytest.mark.parametrize("name", SLICE)
@pytest.mark.parametrize("kind", ["webgl1-float", "minimal", "webgl2", "browser-webgl1", "browser-minimal"])
def test_slice_on_other_devices(open_device, kind, name):
    with open_device(kind):
        peer.assert_same(*run(name))


@pytest.mark.parametrize("name", SLICE)
def test_slice_in_single_precision(default_device, monkeypatch, name):
    for module in (classics, tutorials):
        for key, kernel in vars(module).items():
            if isinstance(kernel, Dispatcher) and not kernel._device:
                monkeypatch.setattr(module, key, cuda.jit(kernel.py_func, precision="single"))
    peer.assert_same(*run(name))


@pytest.mark.parametrize(("kind", "first"), [("webgl1", 30), ("minimal", 140), ("opengl", 260)])
def test_random_kernels_match_cpython(open_device, kind, first):
    with open_device(kind):
        for seed in range(first, first + 6):
            random_kernels.compare(seed, "single" if seed % 4 == 0 else "full")


def test_random_kernels_notice_loops_wrongly_run_at_once(default_device, monkeypatch):
    monkeypatch.setattr("glkernel.cuda._loops.analysis.independent", lambda *_: True)
    with pytest.raises(AssertionError, match="Arrays are not equal"):
        random_kernels.compare(50)
