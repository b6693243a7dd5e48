"""The workloads' times as Markdown and as a chart."""

from statistics import geometric_mean

from timing import table
from workloads.definition import COMPUTE, STENCIL

COLUMNS = {
    "glkernel": "glkernel",
    "fastmath": "With fastmath",
    "hand-written": "Hand-written",
    "glkernel with transfers": "glkernel, with transfers",
    "hand-written with transfers": "Hand-written, with transfers",
    "numba": "numba",
    "numpy": "numpy",
}


def ratios(rows, over, under, kind=None):
    return {
        row["workload"]: row["times"][over].median / row["times"][under].median
        for row in rows
        if {over, under} <= row["times"].keys() and kind in (None, row["kind"])
    }


def summary(values, worst=max):
    if not values:
        return None
    name = worst(values, key=values.get)
    mean = f"{geometric_mean(values.values()):.2f}"
    return (
        f"{mean} ({name})"
        if len(values) == 1
        else f"{mean} mean of {len(values)}; worst {values[name]:.3g} ({name})"
    )


def speed_ups(rows, on_gpu):
    def goal(cpu="", gpu=""):
        return gpu if on_gpu else cpu

    def over_numba(contender, kind=None):
        return summary(ratios(rows, "numba", contender, kind), min)

    return [
        ("Speed-up on numba, data on the device: all", goal(gpu="≥ 5, none below 1"), over_numba("glkernel")),
        ("The same: compute-bound", goal(cpu="≥ 2"), over_numba("glkernel", COMPUTE)),
        ("The same: stencils and filters", goal(cpu="none below 0.4"), over_numba("glkernel", STENCIL)),
        ("Speed-up on numba, with transfers: all", goal(gpu="≥ 2.5"), over_numba("glkernel with transfers")),
    ]


def throughput_ratios(rows, on_gpu):
    def column(name):
        return {row["workload"]: row[name] for row in rows if name in row}

    return [
        (
            "Time over the hand-written shader, tile for tile",
            "≤ 1.0, none above 1.5",
            summary(ratios(rows, "glkernel", "hand-written")),
        ),
        (
            "The same with `fastmath=True`",
            "none above 1.15",
            summary(ratios(rows, "fastmath", "hand-written")),
        ),
        *speed_ups(rows, on_gpu),
        ("Awkward size over round size, per step", "≤ 1.5", summary(column("awkward ratio"))),
        ("Checks on over checks off", "≤ 1.25", summary(ratios(rows, "glkernel", "unchecked"))),
        ("Untuned over tuned", "≤ 1.25", summary(column("untuned ratio"))),
    ]


def targets(measured):
    rows = [row for row in measured if row[2]]
    return table(["Ratio", "Target", "Measured"], rows) if rows else None


def timings(rows):
    shown = [name for name in COLUMNS if any(name in row["times"] for row in rows)]
    gains = ratios(rows, "numba", "glkernel")
    lines = [
        [
            row["workload"],
            row["kind"],
            row["size"],
            *map(row["times"].get, shown),
            f"{gains[row['workload']]:.3g}×",
        ]
        for row in rows
    ]
    return table(["Workload", "Kind", "Size", *map(COLUMNS.get, shown), "Speed-up on numba"], lines)


def markdown(results):
    all_rows, on_gpu, parts = results["workloads"], results["on GPU"], []
    if rows := [row for row in all_rows if not row["held out"]]:
        parts += [timings(rows), targets(throughput_ratios(rows, on_gpu))]
    if rows := [row for row in all_rows if row["held out"]]:
        parts += [
            "Held out from tuning, and from the means above:",
            timings(rows),
            targets(speed_ups(rows, on_gpu)),
        ]
    parts += [f"**{name} failed**, and is in no mean. {why}" for name, why in results["failures"].items()]
    return "\n\n".join(parts)


def draw_chart(rows, path):
    from matplotlib.figure import Figure

    shown = ("glkernel", "hand-written", "numba", "numpy")
    figure = Figure(figsize=(8, 1.2 + 0.5 * len(rows)), layout="constrained")
    axes = figure.subplots()
    for offset, name in enumerate(shown):
        bars = {
            i + 0.2 * offset - 0.3: row["times"][name].median * 1e3
            for i, row in enumerate(rows)
            if name in row["times"]
        }
        axes.barh(list(bars), list(bars.values()), 0.2, label=name)
    axes.set_yticks(range(len(rows)), [f"{row['workload']}\n{row['size']}" for row in rows])
    axes.set(xscale="log", xlabel="ms without transfers (shorter is better)")
    axes.invert_yaxis()
    figure.legend(loc="outside lower center", ncols=len(shown))
    figure.savefig(path, dpi=110)
