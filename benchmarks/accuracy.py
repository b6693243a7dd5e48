"""The worst error of each maths function on the current device, in ULP, as a Markdown table.

    python benchmarks/accuracy.py [function ...]

GLKERNEL_BACKEND, GLKERNEL_PROFILE and GLKERNEL_ADAPTER choose the device. The true values are
float64 results of numpy and scipy. tests/glsl holds the library to 8 ULP on the same kinds of input.
"""

import sys

import numpy as np
from scipy import special

import glkernel as gk
from glkernel._ir.ops import OPS

TINY = float(np.finfo(np.float32).tiny)


def from_table(op):
    module, name = op.spellings.split()[0].split(".")
    return f"{module}.{name}({', '.join('xy'[: op.arity])})", getattr(np if module == "np" else special, name)


#: For each operation, its spelling in a kernel and its true value.
FUNCTIONS = {
    **{op.name: from_table(op) for op in OPS.values() if op.accuracy == "approximate" and op.spellings},
    "div": ("x / y", np.divide),
    "rsqrt": ("1 / np.sqrt(x)", lambda x: 1 / np.sqrt(x)),
    "pow": ("x ** y", np.power),
    "fmod": ("np.fmod(x, y)", np.fmod),
}

#: Signed zeros, the ends of the range, and where functions overflow or change formula.
EDGES = np.float32([0, 0.5, 0.75, 1, 2, 3, 10, 126, 127, 128, 6400, 2**23, 2**24, 87.3365, 88.72283, 88.7229])
EDGES = np.float32([*EDGES, 89.41598, 89.416, TINY, np.finfo(np.float32).max, np.inf])
EDGES = np.float32([*EDGES, *-EDGES, np.nan])


def floats(rng, count):
    """Normal numbers of every size, with more where functions are used most or cancel."""
    anywhere = rng.uniform(-1, 1, count) * 2.0 ** rng.uniform(-125, 128, count)
    near_one = rng.choice([-1, 1], count) + rng.normal(size=count) * 10 ** rng.uniform(-7, 0, count)
    near_zeros_of_sine = np.rint(2 ** rng.uniform(0, 20, count)) * np.pi / 2
    ranges = [rng.uniform(-size, size, count) for size in (1, 10, 130)]
    x = np.concatenate([anywhere, near_one, near_zeros_of_sine, *ranges, rng.integers(-30, 30, count)])
    return np.where(abs(x) < TINY, 0, x).astype(np.float32)


def arguments(name, count):
    rng = np.random.default_rng(1)
    if ", y" not in FUNCTIONS[name][0] and not FUNCTIONS[name][0].endswith(" y"):
        return (np.concatenate([EDGES, floats(rng, count)]),)
    x = [np.repeat(EDGES, len(EDGES)), floats(rng, count), floats(rng, count)]
    y = [np.tile(EDGES, len(EDGES)), floats(rng, count), rng.permutation(floats(rng, count))]
    if name == "pow":  # results near the ends of the range magnify the logarithm's error most
        x.append(rng.uniform(0.5, 2, 4 * count))
        y.append(rng.uniform(-126, 128, 4 * count) / np.log2(x[-1]))
    return tuple(np.concatenate(parts).astype(np.float32) for parts in (x, y))


def true_values(name, *args):
    with np.errstate(all="ignore"):
        return FUNCTIONS[name][1](*(np.asarray(arg, np.float64) for arg in args))


def ulp_errors(found, true):
    """Infinite where a NaN, an infinity or a zero is wrong. Results below the normal range may flush."""
    with np.errstate(all="ignore"):
        rounded = true.astype(np.float32)
        errors = abs(found - true) / 2.0 ** (np.frexp(true)[1] - 24)
    errors[np.isnan(errors) | np.isinf(rounded) | (true == 0)] = np.inf
    same = (found == rounded) & (np.signbit(found) == np.signbit(rounded))
    errors[same & (np.isinf(rounded) | (true == 0)) | np.isnan(found) & np.isnan(true)] = 0
    errors[(abs(true) < TINY * (1 + 2**-20)) & (abs(found) <= TINY) & (true != 0)] = 0
    return errors


def measure(name, count=200_000):
    args = arguments(name, count)
    kernel = gk.from_source(
        "import math\nimport numpy as np\nfrom glkernel import thread\n"
        f"def measured(a, b):\n    x, y = a[thread.x], b[thread.x]\n    return {FUNCTIONS[name][0]}\n"
    )
    errors = ulp_errors(kernel(args[0], args[-1], shape=len(args[0])), true_values(name, *args))
    return errors.max(), [arg[errors.argmax()] for arg in args]


def main(names):
    with gk.Device() as device:
        print(f"{device.renderer}, {device.profile}\n\n| Function | Worst ULP | At |\n|---|---|---|")
        for name in names or FUNCTIONS:
            worst, at = measure(name)
            print(f"| `{name}` | {worst:.1f} | {', '.join(map(str, at))} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
