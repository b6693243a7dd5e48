"""`make bench`: every contender on the same inputs. Writes a table, JSON and a chart to out/.

python benchmarks/run.py                      # everything
python benchmarks/run.py throughput overheads # these parts
python benchmarks/run.py --quick sobel heat   # these workloads
"""

import argparse
import json
import os
import sys
from pathlib import Path

import overheads
import report
import throughput
from isolation import Worker
from workloads import WORKLOADS

import glkernel as gk

PARTS = ("throughput", "overheads", "browser")


def measure_workloads(names, on_gpu, options, failures):
    rows = []
    with Worker() as worker:
        for name in names:
            workload = WORKLOADS[name]
            try:
                row = worker.call(options.limit, throughput.measure, name, on_gpu, options.quick)
            except Exception as error:
                failures[name] = f"{type(error).__name__}: {error}"
                print(f"{name}: {failures[name]}", file=sys.stderr)
                continue
            rows.append({"workload": name, "kind": workload.kind, "held out": workload.held_out} | row)
            ours, numba = row["times"]["glkernel"], row["times"]["numba"]
            print(f"{name}: {ours} ms, numba {numba}; first call {row['first call']:.1f} s", file=sys.stderr)
    return rows


def parse():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", help=f"parts ({', '.join(PARTS)}) or workloads")
    parser.add_argument("--quick", action="store_true", help="no awkward sizes, tuning, unchecked or numpy")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine with no GPU")
    parser.add_argument("--no-browser", action="store_true", help="leave out what needs Chromium")
    parser.add_argument("--limit", type=float, default=60, help="seconds after which a workload is stopped")
    parser.add_argument("--out", type=Path, default=Path("out"))
    options = parser.parse_args()
    if unknown := set(options.names) - {*PARTS, *WORKLOADS}:
        parser.error(f"no {', '.join(sorted(unknown))}; choose from {', '.join([*PARTS, *WORKLOADS])}")
    return options


def main():
    options = parse()
    names = options.names or PARTS
    if options.cpu_time:
        os.environ.update(BENCH_CPU_TIME="1", OMP_WAIT_POLICY="passive")
    with gk.Device() as device:
        renderer = device.renderer
    on_gpu, failures = "llvmpipe" not in renderer, {}
    results = {"version": 2, "renderer": renderer, "cores": os.cpu_count(), "failures": failures}
    parts = [f"{renderer}, {os.cpu_count()} cores. Medians in ms ± interquartile range. Means are geometric."]
    parts += ["Times are CPU time, summed over the threads."] * options.cpu_time
    options.out.mkdir(parents=True, exist_ok=True)
    if chosen := [name for name in WORKLOADS if name in names or "throughput" in names]:
        results["workloads"] = rows = measure_workloads(chosen, on_gpu, options, failures)
        parts.append(report.throughput(rows, on_gpu))
        if rows and not options.quick:
            report.draw_chart(rows, renderer, options.out / "bench.png")
    if "overheads" in names:
        with Worker() as worker:
            results["overheads"] = worker.call(None, overheads.run)
        parts.append(overheads.report(results["overheads"]))
    if "browser" in names and not options.no_browser:
        import browser

        results["browser"] = browser.run()
        parts.append(browser.report(results["browser"]))
    parts += [f"**{name} failed**, and is in no mean. {reason}" for name, reason in failures.items()]
    (options.out / "bench.json").write_text(json.dumps(results, indent=1))
    (options.out / "bench.md").write_text(text := "\n\n".join(parts) + "\n", encoding="utf-8")
    print(text)
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
