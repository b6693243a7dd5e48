"""Runs the same kernels on numba and on glkernel, and compares both with numpy and with each other.

python tests/cuda/peer.py               on an NVIDIA GPU, with numba-cuda
python tests/cuda/peer.py --simulator   at small sizes, on numba's simulator
"""

import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

FILES = ("classics.py", "tutorials.py")
OUR_IMPORT = "from glkernel import cuda\n"
RUN_ALL = """
import pickle, sys, warnings
import numpy as np
np.row_stack = np.vstack  # numba-cuda needs this name, which numpy 2.5 dropped
import classics, tutorials
warnings.simplefilter("ignore")
results = {}
for name, case in (classics.CASES | tutorials.CASES).items():
    try:
        results[name] = np.asarray(case(np.random.default_rng(7), sys.argv[1] == "small")[0])
    except Exception as error:
        results[name] = repr(error)
with open("results.pickle", "wb") as file:
    pickle.dump(results, file)
"""


def numba_results(simulator):
    """Each case's result from numba, with only the import changed, or the text of its error."""
    with tempfile.TemporaryDirectory() as folder:
        for name in FILES:
            source = Path(__file__).with_name(name).read_text()
            assert source.count(OUR_IMPORT) == 1
            Path(folder, name).write_text(source.replace(OUR_IMPORT, "from numba import cuda\n"))
        environment = {**os.environ, "NUMBA_ENABLE_CUDASIM": str(int(simulator))}
        command = [sys.executable, "-c", RUN_ALL, "small" if simulator else "large"]
        subprocess.run(command, cwd=folder, env=environment, check=True)
        return pickle.loads(Path(folder, "results.pickle").read_bytes())


def assert_same(got, expected):
    """Floats are sums of up to thousands of float32 terms near 1, in any order. The rest is exact."""
    assert not isinstance(expected, str), f"numba raised {expected}"
    assert np.shape(got) == np.shape(expected)
    if np.asarray(got).dtype.kind == "f":
        np.testing.assert_allclose(got, expected, rtol=2e-5, atol=1e-5)
    else:
        np.testing.assert_array_equal(got, expected)


def main():
    import classics
    import tutorials

    import glkernel as gk

    simulator, failures = "--simulator" in sys.argv, 0
    theirs = numba_results(simulator)
    for profile in ("webgl1", "webgl2", "webgl1-minimal"):
        with gk.Device(profile) as device:
            agreed = 0
            for name, case in (classics.CASES | tutorials.CASES).items():
                try:
                    ours, expected = case(np.random.default_rng(7), simulator)
                    assert_same(ours, expected)
                    assert_same(ours, theirs[name])
                    agreed += 1
                except (AssertionError, gk.Error) as error:
                    failures += 1
                    print(f"{name}: {str(error)[:600]}")
            print(f"{agreed} of {len(theirs)} agree with numba and numpy on {device}")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
