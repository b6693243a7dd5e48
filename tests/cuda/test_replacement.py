"""`replace_numba` and its option for pytest, each in a process of its own."""

from support.scripts import ROOT, linux_only, run_python, run_script

PACKAGE = """
import numba.cuda
import numpy as np
from numba import cuda, float32, njit, vectorize
from numba.cuda.cudadrv.devicearray import DeviceNDArray

@numba.cuda.jit
def double(a):
    a[numba.cuda.grid(1)] *= float32(2)

@vectorize(["float32(float32)"], target="cuda")
def halved(x):
    return x / 2
"""
TEST = """
import glkernel, pickle, pytest
from package import *

def test_package():
    assert cuda.__name__ == "glkernel.cuda" and njit.__module__.startswith("numba.")
    d = cuda.to_device(np.float32([1, 2, 3]))
    double[1, 3](d)
    assert isinstance(d, DeviceNDArray) and list(d) == [2, 4, 6] and list(halved(d)) == [1, 2, 3]
    with pytest.raises(numba.TypingError, match="too many indices") as caught:
        cuda.jit(lambda a: a[0, 0])[1, 1](d)
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), glkernel.CompileError)
"""


def test_the_option_comes_before_a_conftest(tmp_path):
    for name, text in (("package", PACKAGE), ("conftest", "import package"), ("test_package", TEST)):
        (tmp_path / f"{name}.py").write_text(text)
    options = "-p", "glkernel.pytest_plugin", "--replace-numba-cuda"
    done = run_python("-m", "pytest", *options, cwd=tmp_path, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    assert "1 passed" in done.stdout


def test_without_numba_and_too_late(tmp_path):
    script = """
        import sys, types, warnings
        import glkernel.cuda

        sys.path[:] = [path for path in sys.path if "-packages" not in path]
        glkernel.cuda.replace_numba()
        import numba
        from numba import cuda
        assert cuda is glkernel.cuda and not hasattr(numba, "njit")

        with warnings.catch_warnings(record=True) as caught:
            glkernel.cuda.replace_numba()
            assert not caught
            sys.modules["numba.cuda"] = numba.cuda = types.ModuleType("numba.cuda")
            glkernel.cuda.replace_numba()
        assert "before other imports" in str(caught[0].message) and numba.cuda is cuda
    """
    run_script(tmp_path, script)


@linux_only
def test_the_runner_scores_what_the_simulator_passes(tmp_path):
    done = run_python(ROOT / "tests/cuda/numba_suite.py", "--folder", tmp_path, "test_idiv", "test_inspect")
    assert done.stdout == "2 of 2 pass\n"
