"""`make bench`: every contender on the same inputs. Writes a table, JSON and a chart to out/."""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

import overheads
import throughput
import workloads
from matplotlib.figure import Figure
from timing import table

import glkernel as gk

COLUMNS = {
    "glkernel": "glkernel",
    "hand-written": "Hand-written",
    "glkernel with transfers": "glkernel, with transfers",
    "hand-written with transfers": "Hand-written, with transfers",
    "numba": "numba",
    "numpy": "numpy",
}
HEAVY = ("chain", "mandelbrot", "matmul", "nbody")


def ratios(rows, over, under, among=None):
    return {
        row["workload"]: row["times"][over].median / row["times"][under].median
        for row in rows
        if {over, under} <= row["times"].keys() and (among is None or row["workload"] in among)
    }


def summary(values, worst=max):
    if not values:
        return None
    name = worst(values, key=values.get)
    mean = f"{geometric_mean(values.values()):.2f}"
    return mean if len(values) == 1 else f"{mean} geometric mean; worst {values[name]:.2f} ({name})"


def targets(results, on_gpu):
    rows = results["workloads"]

    def column(name):
        return {row["workload"]: row[name] for row in rows if name in row}

    measured = [
        (
            "Time over the hand-written shader",
            "≤ 1.25, none above 2",
            summary(ratios(rows, "glkernel", "hand-written")),
        ),
        (
            "matmul over the hand-written 4 x 4",
            "≤ 1.5",
            summary(ratios(rows, "glkernel", "hand-written 4 x 4")),
        ),
        (
            "Speed-up on numba: " + ", ".join(HEAVY),
            f"≥ {15 if on_gpu else 3}",
            summary(ratios(rows, "numba", "glkernel", HEAVY), min),
        ),
        ("Speed-up on numba, all workloads", "", summary(ratios(rows, "numba", "glkernel"), min)),
        ("The same, with transfers", "", summary(ratios(rows, "numba", "glkernel with transfers"), min)),
        ("Awkward size over round size, per step", "≤ 1.5", summary(column("awkward ratio"))),
        ("Checks on over checks off", "≤ 1.25", summary(ratios(rows, "glkernel", "glkernel, unchecked"))),
        ("Untuned over tuned", "≤ 1.25", summary(column("untuned ratio"))),
    ]
    if "tiny call" in results:
        for title, goal, (ours, theirs) in (
            ("A tiny warm call over bare moderngl", "≤ 3", results["tiny call"].values()),
            ("A first call over the driver's compile and draw", "≤ 5", results["first call"].values()),
        ):
            measured.append(
                (title, goal, f"{ours / theirs:.2f} ({ours * 1e3:.3g} ms over {theirs * 1e3:.3g})")
            )
    if "peak memory" in results:
        measured.append(
            ("Peak memory over the arrays once on each side", "≤ 1.25", f"{results['peak memory']:.2f}")
        )
    return table(["Ratio", "Target", "Measured"], [row for row in measured if row[2]])


def report(results, on_gpu):
    timings = [
        [row["workload"], row["size"], *map(row["times"].get, COLUMNS)] for row in results["workloads"]
    ]
    parts = [
        f"{results['renderer']}, {results['cores']} cores. Medians in ms ± interquartile range.",
        table(["Workload", "Size", *COLUMNS.values()], timings),
        targets(results, on_gpu),
    ]
    if "compile time" in results:
        growth = [
            [label, *(f"{s:.2f}" for s in row.values())] for label, row in results["compile time"].items()
        ]
        parts.append(table(["Kernel", "Python to GLSL, s", "Whole first call, s"], growth))
    if "browser" in results:
        import browser

        parts.append(browser.report(results["browser"]))
    return "\n\n".join(parts) + "\n"


def draw_chart(results, path):
    rows, shown = results["workloads"], ("glkernel", "hand-written", "numba", "numpy")
    figure = Figure(figsize=(8, 1.2 + 0.6 * len(rows)), layout="constrained")
    axes = figure.subplots()
    for offset, name in enumerate(shown):
        bars = {
            i + 0.2 * offset - 0.3: row["times"][name].median * 1e3
            for i, row in enumerate(rows)
            if name in row["times"]
        }
        axes.barh(list(bars), list(bars.values()), 0.2, label=name)
    axes.set_yticks(range(len(rows)), [f"{row['workload']}\n{row['size']}" for row in rows])
    axes.set(xscale="log", xlabel="ms without transfers (shorter is better)", title=results["renderer"])
    axes.invert_yaxis()
    figure.legend(loc="outside lower center", ncols=len(shown))
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help="run only these, and no overheads")
    parser.add_argument("--no-browser", action="store_true", help="leave out the comparison with gpu.js")
    parser.add_argument("--out", type=Path, default=Path("out"))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as cache, gk.Device() as device:
        os.environ["GLKERNEL_CACHE_DIR"] = cache
        on_gpu = "llvmpipe" not in device.renderer
        results = {"version": 1, "renderer": device.renderer, "cores": os.cpu_count(), "workloads": []}
        if not options.workloads:
            results["tiny call"], results["first call"] = overheads.tiny_call(), overheads.first_call()
            results["compile time"] = overheads.compile_growth()
            if sys.platform == "linux":
                results["peak memory"] = overheads.peak_memory()
        for workload, sizes in workloads.sizes(on_gpu).items():
            if not options.workloads or workload.__name__ in options.workloads:
                print(f"{workload.__name__}...", file=sys.stderr)
                results["workloads"].append(throughput.measure(device, workload, *sizes))
    if not (options.workloads or options.no_browser):
        import browser

        results["browser"] = browser.run()
    options.out.mkdir(exist_ok=True)
    (options.out / "bench.json").write_text(json.dumps(results, indent=1))
    (options.out / "bench.md").write_text(text := report(results, on_gpu), encoding="utf-8")
    draw_chart(results, options.out / "bench.png")
    print(text)


if __name__ == "__main__":
    main()
