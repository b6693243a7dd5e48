"""What the benchmarks share: interleaved timing, and Markdown tables."""

import os
import statistics
import time
from typing import NamedTuple

#: CPU time counts llvmpipe's threads and not other programs, so it suits a busy machine with no GPU.
clock = time.process_time if os.environ.get("BENCH_CPU_TIME") else time.perf_counter


class Time(NamedTuple):
    """A median in seconds, and the interquartile range as a share of it."""

    median: float
    spread: float

    def __str__(self):
        milliseconds = self.median * 1e3
        decimals = 0 if milliseconds >= 100 else 1 if milliseconds >= 3 else 2
        return f"{milliseconds:.{decimals}f} ±{self.spread:.0%}"


def seconds(run):
    began = clock()
    run()
    return clock() - began


def finished(array):
    """A device's array once it is computed, with no download."""
    array._resident.device.synchronize()
    return array


def race(contenders, repeats=9, patience=1.5, warm=False, settle=False):
    """Warm each function up, then time them in turn, so that a busy spell slows them all.

    One that has had two turns and `patience` seconds sits out the rest. With `settle`, each turn
    starts with an untimed run, since a GPU takes a millisecond or more to change between contexts.
    """
    samples = {name: [] for name in contenders}
    for run in () if warm else contenders.values():
        run()
    for _ in range(repeats):
        for name, run in contenders.items():
            if len(samples[name]) < 2 or sum(samples[name]) < patience:
                if settle:
                    run()
                samples[name].append(seconds(run))
    quartiles = {name: statistics.quantiles(times, method="inclusive") for name, times in samples.items()}
    return {name: Time(median, (high - low) / median) for name, (low, median, high) in quartiles.items()}


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join("" if cell is None else str(cell) for cell in line) + " |" for line in lines
    )
