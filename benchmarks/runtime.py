"""How soon Ctrl-C stops a long job, and how soon an endless kernel ends by itself.

python benchmarks/runtime.py
"""

import math
import signal
import time

import numpy as np
from timing import table

import glkernel as gk
from glkernel import thread

THREADS = 1_000_000


@gk.kernel
def churn(a, count):
    x = a[thread.x]
    for _ in range(count):
        x = math.sin(x) + 1
    return x


@gk.kernel
def churn_until(a):
    x, left = 0.0, a[thread.x]
    while left > 0:
        x, left = math.sin(x) + 1, left - 1
    return x


@gk.kernel
def endless(a):
    x = a[thread.x]
    while x >= 0:
        x = 0.5 * x + 1
    return x


def many_launches(a):
    for _ in range(5000):
        a = churn.launch(a, 10, shape=THREADS)
    return a


def seconds_to_stop(job):
    """From an interrupt one second into the job until the device is idle. None if it was done by then."""
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    due = time.perf_counter() + 1
    signal.setitimer(signal.ITIMER_REAL, 1)
    try:
        job()
        signal.setitimer(signal.ITIMER_REAL, 0)
    except KeyboardInterrupt:
        assert churn([0.0], 1, shape=1) == [1]
        return time.perf_counter() - due
    return None


def seconds_to_error(a):
    began = time.perf_counter()
    try:
        endless(a, shape=THREADS)
    except gk.LoopLimitError as error:
        assert a[error.thread] >= 0
        return time.perf_counter() - began
    raise AssertionError("the endless kernel ended")


def main():
    ones, position = np.ones(THREADS, np.float32), np.arange(THREADS)
    recorded = gk.pipeline(many_launches)
    churn([0.0], 1, shape=1)
    jobs = {
        "one long launch": lambda: churn(ones, 10_000, shape=THREADS),
        "a `while` loop that is long in half the threads": lambda: churn_until(
            (position > THREADS // 2) * 15_000.0, shape=THREADS
        ),
        "5,000 short launches": lambda: many_launches(ones).numpy(),
        "the same as a pipeline": lambda: recorded(ones),
    }
    rows = [[f"Ctrl-C in {name}", seconds_to_stop(job), 2] for name, job in jobs.items()]
    rows.append(["`LoopLimitError`, a million endless threads", seconds_to_error(ones), 10])
    rows.append(["`LoopLimitError`, one of them", seconds_to_error(-1.0 * (position != THREADS - 5)), 10])
    print(f"On {gk.asarray(0).device.renderer}\n")
    cells = [[name, "done first" if taken is None else f"{taken:.2f}", aim] for name, taken, aim in rows]
    print(table(["Wait", "Seconds", "Aim"], cells))


if __name__ == "__main__":
    main()
