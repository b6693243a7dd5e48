"""Grows each feature of the language tenfold, twice, and looks for steps in compile time and run time.

python benchmarks/sweep.py [part of a feature's name ...]

Times are CPU time with the shader caches off. A step is a cost that grows over twice as fast as the size.
"""

import sys
import time
from itertools import pairwise

import numpy as np
from cold import NO_CACHES
from isolation import Worker
from timing import table

import glkernel as gk

THREADS, ROW, LIMIT = 16_381, 2003, 40
SMALL, LARGE = (2, 20, 200), (10, 100, 1000)


def kernel(*lines, before=(), parameters=""):
    """`x` is a float below 1, `i` an int below 1,000, and `b` a shared row of floats."""
    head = f"def kernel(a, b{parameters}):\n    x = a[thread.x]\n    i = int(x * 1000)"
    return "\n".join([*before, "\n    ".join([head, *lines])])


def loop(count, *body):
    return kernel("t = 0.0", f"for k in range({count}):", *(f"    {line}" for line in body), "return t")


def items(n):
    return f"v = [b[k] * x for k in range({n})]"


def cases(n, form):
    return [line for k in range(n) for line in form.format(k=k).split("\n")]


def helpers(n):
    chain = [f"def f{k + 1}(v):\n    return f{k}(v * 0.9 + {k}) if v > -1 else v" for k in range(n)]
    return kernel(f"return f{n}(x)", before=["def f0(v):\n    return v", *chain])


def window(n, reduction):
    return kernel(f"return {reduction}([a[min(thread.x + k, len(a) - 1)] for k in range({n})])")


FEATURES = {
    "loop of constant length": (LARGE, lambda n: loop(n, "t = t * 0.5 + x * k")),
    "loop over an array": (LARGE, lambda n: loop(n, "t += b[k] * x")),
    "loop with a gather": (LARGE, lambda n: loop(n, "t += b[i + k]")),
    "loop with a break": (LARGE, lambda n: loop(n, "t += b[k] * x", "if t > 1e4:", "    break")),
    "loop with maths": (LARGE, lambda n: loop(n, "t += math.sin(x * k) * math.exp(-x * k)")),
    "loop with gk.random": (SMALL, lambda n: loop(n, "t += gk.random(k, thread.x)")),
    "loop with gk.sample": (
        SMALL,
        lambda n: loop(n, "t += gk.sample(image, x * k, x)").replace("a, b", "a, b, image"),
    ),
    "loops in sequence": (
        SMALL,
        lambda n: kernel(*cases(n, "for k in range(i % 3):\n    x = x * 0.5 + {k}"), "return x"),
    ),
    "generator in sum": (LARGE, lambda n: kernel(f"return sum(x * k for k in range({n}))")),
    "list, reduced": (LARGE, lambda n: kernel(items(n), "return sum(v)")),
    "list, read in a loop": (
        LARGE,
        lambda n: kernel(items(n), f"for k in range({n}):", "    x += v[k] * k", "return x"),
    ),
    "list, read at run time": (LARGE, lambda n: kernel(items(n), f"return v[i % {n}]")),
    "list, written at run time": (LARGE, lambda n: kernel(items(n), f"v[i % {n}] = 0.0", "return sum(v)")),
    "list, counted into in a loop": (
        LARGE,
        lambda n: kernel(
            f"v = [0] * {n}", "for k in range(i % 8):", f"    v[(i + k) % {n}] += 1", "return max(v)"
        ),
    ),
    "list, recurrence": (
        LARGE,
        lambda n: kernel(items(n), f"for k in range(1, {n}):", "    v[k] += 0.5 * v[k - 1]", "return v[-1]"),
    ),
    "captured table": (
        LARGE,
        lambda n: kernel(f"return TABLE[i % {n}]", before=[f"TABLE = [k**0.5 for k in range({n})]"]),
    ),
    "in a tuple": (
        LARGE,
        lambda n: kernel("return i in KEYS", before=[f"KEYS = tuple(range(0, {3 * n}, 3))"]),
    ),
    "elif chain": (
        SMALL,
        lambda n: kernel(
            "if i < 0:", "    x = 0.0", *cases(n, "elif i == {k}:\n    x = x * {k} + 1"), "return x"
        ),
    ),
    "elif chain with maths": (
        SMALL,
        lambda n: kernel(
            "if i < 0:", "    x = 0.0", *cases(n, "elif i == {k}:\n    x = math.sin(x + {k})"), "return x"
        ),
    ),
    "early returns": (SMALL, lambda n: kernel(*cases(n, "if i == {k}:\n    return b[i + {k}]"), "return x")),
    "match": (SMALL, lambda n: kernel("match i:", *cases(n, "    case {k}:\n        x += {k}"), "return x")),
    "asserts": (SMALL, lambda n: kernel(*cases(n, "assert x != -1 - {k}"), "return x")),
    "int division": (SMALL, lambda n: kernel(*cases(n, "i = (i * 31 + {k}) % 65521 + i // 7"), "return i")),
    "scalar arguments": (
        SMALL,
        lambda n: kernel(
            *cases(n, "x = x * 0.5 + s{k}"), "return x", parameters="".join(f", s{k}=0.5" for k in range(n))
        ),
    ),
    "results": (SMALL, lambda n: kernel("return " + ", ".join(cases(n, "x + {k}")))),
    "results after a loop": (
        SMALL,
        lambda n: kernel(
            "for k in range(50):", "    x = x * 0.5 + b[k]", "return " + ", ".join(cases(n, "x + {k}"))
        ),
    ),
    "trailing axis": (SMALL, lambda n: kernel(items(n), "return v")),
    "helper depth": ((1, 9, 90), helpers),
    "window, sum": (LARGE, lambda n: window(n, "sum")),
    "window, max": (LARGE, lambda n: window(n, "max")),
}


def measure(name, size):
    """Seconds for the first call, and for a later one."""
    source, rng = FEATURES[name][1](size), np.random.default_rng(0)
    shapes = [THREADS, ROW, *[(211, 223)] * ("image" in source)]
    arrays, times = [gk.asarray(rng.random(shape)) for shape in shapes], []
    compiled = gk.from_source(source)
    for _ in range(4):
        began = time.process_time()
        compiled(*arrays, shape=THREADS)
        times.append(time.process_time() - began)
    return times[0], min(times[1:])


def row(worker, name):
    times, note = [], []
    for size in FEATURES[name][0]:
        try:
            times.append(worker.call(LIMIT, measure, name, size))
        except Exception as error:
            note.append(f"{size}: {type(error).__name__}: {error}".splitlines()[0])
            break
    first, later = ([pair[column] for pair in times] for column in (0, 1))
    for what, costs in ("compile", first), ("run", later):
        note += [f"{what} step of {b / a:.0f}×" for a, b in pairwise(costs) if b > 20 * a]
    sizes = ", ".join(map(str, FEATURES[name][0]))
    line = [name, sizes, ", ".join(f"{s:.2f}" for s in first), ", ".join(f"{s * 1e3:.3g}" for s in later)]
    print(*line, *note, sep=" | ", file=sys.stderr)
    return [*line, "; ".join(note)]


if __name__ == "__main__":
    chosen = [name for name in FEATURES if any(word in name for word in sys.argv[1:] or [""])]
    with Worker(**NO_CACHES) as process:
        rows = [row(process, name) for name in chosen]
    print(table(["Feature", "Sizes", "First call, s", "Later call, ms", "Found"], rows))
