"""`make bench`: every contender on the same inputs. Writes a table, JSON and a chart to out/.

python benchmarks/run.py                       # everything
python benchmarks/run.py throughput transfers  # these parts
python benchmarks/run.py --quick sobel heat    # these workloads
"""

import argparse
import importlib
import json
import os
import sys
import time
from pathlib import Path

from isolation import Worker

import glkernel as gk

#: Each is a module with `run(options)` and `report(results)`.
PARTS = (
    "throughput", "branches", "bits", "wide", "fusion", "fourier", "transfers", "overheads", "cold",
    "vectors", "cuda_model", "browser", "web_apps",
)  # fmt: skip
#: These stop their own hung kernels. The others get `PART_LIMIT` times a kernel's limit.
SELF_LIMITING = ("throughput", "cold")
PART_LIMIT = 4


def parse():
    from workloads import WORKLOADS  # not at the top, where every worker would wait for numba

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", help=f"parts ({', '.join(PARTS)}), workloads, or held-out")
    parser.add_argument("--quick", action="store_true", help="no awkward sizes, tuning, unchecked or numpy")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine with no GPU")
    parser.add_argument("--no-browser", action="store_true", help="leave out what needs Chromium")
    parser.add_argument("--limit", type=float, default=45, help="seconds after which a kernel is stopped")
    parser.add_argument("--out", type=Path, default=Path("out"))
    options = parser.parse_args()
    names = set(options.names or PARTS)
    if unknown := names - {*PARTS, *WORKLOADS, "held-out"}:
        parser.error(f"no {', '.join(sorted(unknown))}; choose from {', '.join([*PARTS, *WORKLOADS])}")
    options.workloads = [
        name
        for name, workload in WORKLOADS.items()
        if names & {name, "throughput"} or (workload.held_out and "held-out" in names)
    ]
    names |= {"throughput"} if options.workloads else set()
    names -= {"browser", "web_apps"} if options.no_browser else set()
    options.parts = [part for part in PARTS if part in names]
    return options


def measure(part, options):
    if part.__name__ in SELF_LIMITING:
        return part.run(options)
    with Worker() as worker:
        return worker.call(PART_LIMIT * options.limit, part.run, options)


def main():
    options = parse()
    if options.cpu_time:
        os.environ.update(BENCH_CPU_TIME="1", OMP_WAIT_POLICY="passive")
    with gk.Device() as device:
        renderer = device.renderer
    options.on_gpu = "llvmpipe" not in renderer
    options.out.mkdir(parents=True, exist_ok=True)
    results = {"version": 2, "renderer": renderer, "cores": os.cpu_count()}
    text = [f"{renderer}, {os.cpu_count()} cores. Medians in ms ± interquartile range. Means are geometric."]
    text += ["Times outside Chromium are CPU time, summed over the threads."] * options.cpu_time
    for name in options.parts:
        part, began = importlib.import_module(name), time.perf_counter()
        try:
            results[name] = measure(part, options)
        except Exception as error:
            text.append(f"**{name} failed.** {type(error).__name__}: {error}")
        else:
            text.append(part.report(results[name]))
        print(f"{name} took {time.perf_counter() - began:.0f} s", file=sys.stderr)
        (options.out / "bench.json").write_text(json.dumps(results, indent=1))
        (options.out / "bench.md").write_text("\n\n".join(text) + "\n", encoding="utf-8")
    print(*text, sep="\n\n")
    return Worker.failures > 0 or not results.keys() >= set(options.parts)


if __name__ == "__main__":
    sys.exit(main())
