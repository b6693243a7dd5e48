"""NPBench's numpy programs, with `import glkernel.numpy as np` as the only change.

python benchmarks/outside_programs.py CHECKOUT [NAME ...]

CHECKOUT is a copy of github.com/spcl/npbench. Each program runs at its smallest size, on uploaded copies of
its own inputs, and its results are held against numpy's by NPBench's criterion.
"""

import argparse
import copy
import importlib
import json
import sys
import time
from pathlib import Path

import numpy as np
from isolation import Worker
from timing import table

import glkernel.numpy as xp


def agrees(expected, got, info):
    """Element by element, or else in the norm."""
    if np.shape(expected) != got.shape:
        return False
    if np.allclose(expected, got, info.get("rtol", 1e-5), info.get("atol", 1e-8)):
        return True
    return np.linalg.norm(expected - got) / np.linalg.norm(expected) < info.get("norm_error", 1e-5)


def outputs(source, info, data, upload):
    """What the program returns and what it writes to, and the seconds that it took."""
    exec(source, program := {})
    arguments = {name: copy.deepcopy(data[name]) for name in info["input_args"]}
    arguments |= {name: upload(x) for name, x in arguments.items() if isinstance(x, np.ndarray)}
    began = time.perf_counter()
    returned = program[info["func_name"]](*arguments.values())
    found = [*(returned if isinstance(returned, tuple | list) else [returned])]
    found += [arguments[name] for name in info["output_args"]]
    return [np.asarray(one) for one in found if one is not None], time.perf_counter() - began


def attempt(checkout, name):
    sys.path.insert(0, str(checkout))
    info = json.loads((checkout / "bench_info" / f"{name}.json").read_text())["benchmark"]
    stem, data = f"npbench/benchmarks/{info['relative_path']}/{info['module_name']}", info["parameters"]["S"]
    if start := info.get("init"):
        initialise = getattr(importlib.import_module(stem.replace("/", ".")), start["func_name"])
        made = initialise(*[data[argument] for argument in start["input_args"]])
        data |= zip(start["output_args"], made if len(start["output_args"]) > 1 else [made], strict=True)
    source = (checkout / f"{stem}_numpy.py").read_text()
    expected, theirs = outputs(source, info, data, np.asarray)
    changed = source.replace("import numpy as np", "import glkernel.numpy as np")
    try:
        got, ours = outputs(changed, info, data, xp.asarray)
    except Exception as error:
        return f"{type(error).__name__}: {str(error).splitlines()[0][:100]}", None, f"{theirs:.2f}"
    is_valid = all(agrees(*pair, info) for pair in zip(expected, got, strict=True))
    return "validates" if is_valid else "differs", f"{ours:.1f}", f"{theirs:.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--limit", type=float, default=120, help="seconds after which a program is stopped")
    options = parser.parse_intermixed_args()
    rows = []
    for name in options.names or sorted(path.stem for path in options.checkout.glob("bench_info/*.json")):
        try:
            with Worker() as worker:
                rows.append([name, *worker.call(options.limit, attempt, options.checkout, name)])
        except Exception as error:
            rows.append([name, f"{type(error).__name__}: {error}", None, None])
        print(*rows[-1], file=sys.stderr)
    print(table(["Program", "Outcome", "Seconds, compiling included", "numpy's"], rows))
    print(f"\n{sum(row[1] == 'validates' for row in rows)} of {len(rows)} validate")


if __name__ == "__main__":
    main()
