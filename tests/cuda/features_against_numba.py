"""Runs a kernel for each CUDA feature through numba and through glkernel, and reports on each.

python tests/cuda/features_against_numba.py [pattern]               on an NVIDIA GPU, with numba-cuda
python tests/cuda/features_against_numba.py --simulator [pattern]   a dry run, on numba's simulator

Each side runs in a process of its own, on copies of the files of cases with only the import changed. It is
replaced if a case takes too long or harms it, so a kernel that hangs or faults costs only that case. No case
uses managed memory. `against_numba.py` does the same for the types of expressions.
"""

import argparse
import collections
import importlib
import multiprocessing
import os
import re
import sys
import tempfile
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
#: The cases of the first two give numpy's result beside their own, and those of the last an allowed error.
MODULES = ("warp_kernels", "type_kernels", "library_kernels")
OUR_IMPORT = "from glkernel import cuda\n"


def load(folder):
    sys.path[:0] = [str(folder), str(HERE.parents[1])]
    return {name: case for module in MODULES for name, case in importlib.import_module(module).CASES.items()}


def work(folder, names, simulator, pipe):
    os.environ["NUMBA_ENABLE_CUDASIM"] = str(int(simulator))
    np.row_stack = np.vstack  # numba-cuda needs this name, which numpy 2.5 dropped
    warnings.simplefilter("ignore")
    cases = load(folder)
    for name in names:
        try:
            pipe.send(cases[name]())
        except Exception as error:
            pipe.send(f"{type(error).__name__}: {' '.join(str(error).split())[:300]}")
            if re.search("CUDA_ERROR|CudaAPI|CUDAError", repr(error)):  # It may have spoilt the context.
                return


def run(folder, names, options):
    """What each case returned, or the text of what went wrong."""
    outcomes, context, end = {}, multiprocessing.get_context("spawn"), time.monotonic() + options.total
    while (left := names[len(outcomes) :]) and time.monotonic() < end:
        ours, theirs = context.Pipe(duplex=False)
        worker = context.Process(target=work, args=(folder, left, options.simulator, theirs))
        worker.start()
        theirs.close()
        try:
            for name in left:
                if not ours.poll(max(min(options.limit, end - time.monotonic()), 0)):
                    outcomes[name] = "it ran out of time"
                    break
                outcomes[name] = ours.recv()
        except EOFError:
            if name == left[0]:
                outcomes[name] = "the process died"
        finally:
            worker.kill()
            worker.join()
    return {name: outcomes.get(name, "it ran out of time") for name in names}


def difference(ours, theirs, error=0):
    """Where they first differ by more than the relative error, or None. Zeros must have one sign."""
    if ours.shape != theirs.shape:
        return f"shapes {ours.shape} and {theirs.shape}"
    same = ours == theirs
    if ours.dtype.kind in "fc":
        same = np.isclose(ours, theirs, error, 0, equal_nan=True)
    if ours.dtype.kind == theirs.dtype.kind == "f":
        same &= (ours != 0) | (np.signbit(ours) == np.signbit(theirs))
    if same.all():
        return None
    place = tuple(np.argwhere(~same)[0].tolist())
    return (
        f"{np.count_nonzero(~same)} of {same.size}, first at {place}: {ours[place]!r} and {theirs[place]!r}"
    )


def verdict(ours, theirs):
    if isinstance(ours, str):
        return "WE FAIL", ours
    found, reference = ours
    if np.ndim(reference) and (where := difference(found, reference)):
        return "DIFFERS", f"from numpy, {where}"
    if isinstance(theirs, str):
        return "numba fails", theirs
    if where := difference(found, theirs[0], 0 if np.ndim(reference) else reference):
        return "DIFFERS", f"from numba, {where}"
    return "close" if difference(found, theirs[0]) else "same", ""


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for the names of cases")
    parser.add_argument(
        "--simulator", action="store_true", help="it lacks many features, and differs in some"
    )
    parser.add_argument("--limit", type=float, default=60, help="seconds for each case")
    parser.add_argument("--total", type=float, default=540, help="seconds for them all")
    parser.add_argument("--quiet", action="store_true", help="leave out the cases that agree")
    options = parser.parse_args()
    names = [name for name in load(HERE) if re.search(options.pattern, name)]
    if not names:
        parser.error(f"no case matches {options.pattern!r}")
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(2) as pool:
        for module in MODULES:
            source = (HERE / f"{module}.py").read_text()
            assert source.count(OUR_IMPORT) == 1
            Path(folder, f"{module}.py").write_text(source.replace(OUR_IMPORT, "from numba import cuda\n"))
        ours, theirs = pool.map(lambda place: run(place, names, options), (HERE, folder))
    counts = collections.Counter()
    for name in names:
        outcome, detail = verdict(ours[name], theirs[name])
        counts[outcome] += 1
        if detail or not options.quiet:
            print(f"{name:40} {outcome:12} {detail}".rstrip())
    print(", ".join(f"{count} {outcome}" for outcome, count in counts.most_common()))
    return int(bool(counts["DIFFERS"] or counts["WE FAIL"] or not counts["same"] + counts["close"]))


if __name__ == "__main__":
    sys.exit(main())
