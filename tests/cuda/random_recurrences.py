"""Random CUDA kernels whose threads read back their own stores in long loops, with CPython as the oracle.

`python tests/cuda/random_recurrences.py FIRST LAST [PROFILE]` runs many.
"""

import itertools
import random
import sys
from types import SimpleNamespace

import numpy as np

import glkernel as gk
from glkernel import cuda
from glkernel._compiler import compilation
from glkernel._compiler.frontend import function_from_source
from glkernel.cuda._loops import bands as _bands

ROW = 67  # More elements than a thread can keep in a window.
HEAD = """\
import numpy as np
from glkernel import cuda

def kernel(data, u, v, out, n):
    i, everyone = cuda.grid(1), cuda.gridsize(1)
    a, b = data[i], n
"""
#: An element of a thread's row, and the shape of the array for so many threads.
LAYOUTS = [
    ("[i, {}]", lambda threads: (threads, ROW)),
    ("[{}, i]", lambda threads: (ROW, threads)),
    (f"[i * {ROW} + ({{}})]", lambda threads: (threads * ROW,)),
    ("[({}) * everyone + i]", lambda threads: (threads * ROW,)),
]


def indent(lines):
    return ["    " + line for line in lines]


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick, self.chance = self.random.choice, lambda p: self.random.random() < p
        self.grid = self.pick([(1, 1), (1, 5), (3, 2)])
        self.place, self.shape = self.pick(LAYOUTS)
        self.dtypes = [self.pick(["i4", "i4", "i8", "i2", "f4", "f8"]) for _ in "uv"]
        self.is_aliased = self.chance(0.1)
        self.is_regular = self.chance(0.6)  # Then indices are affine, and few statements store.
        self.has_fences = seed % 5 == 4  # Then its loops run from the host.
        self.names, self.counters = itertools.count(), []  # Each counter is from 3 to 62.
        body = [line for _ in range(self.pick([1, 1, 2])) for line in self.loop(1)]
        if self.chance(0.4):
            test = self.pick(["i == 0", "cuda.threadIdx.x == 0", "i == 1", "i % 2 == 0", "a > 40"])
            body = [f"if {test}:", *indent(body)]
        self.source = HEAD + "\n".join(indent([*body, f"out[i] = a * 97 + b + {self.element()}"])) + "\n"

    def element(self):
        choices = ["0", "40"]
        for k in self.counters[-1:] * 4 + self.counters:
            choices += [k, f"{k} + {self.random.randint(-3, 3)}", f"{k} - 1"]
            choices += [] if self.is_regular else [f"65 - {k}", f"a % {ROW}", f"{k} // 2", f"{k} - n"]
        return self.pick("uuv") + self.place.format(self.pick(choices))

    def value(self, depth=2):
        if not depth or self.chance(0.2):
            loads = [f"int({self.element()})"] * 4 + [f"data[{k}]" for k in self.counters]
            return self.pick(["a", "b", "n", *self.counters, *loads])
        left, right = self.value(depth - 1), self.value(depth - 1)
        return self.pick([f"({left} + {right})", f"({left} * 3 - {right})", f"max({left}, {right})"])

    def test(self):
        return self.pick([f"{self.value(1)} % 3 == 0", f"{self.value(0)} < {self.value(0)}"])

    def statement(self, depth):
        kind = self.pick("sssvvij" + "L" * depth * (1 + (not self.is_regular)))
        if kind in "sv":
            return [f"{self.element() if kind == 's' else self.pick('ab')} = {self.value()} % 97"]
        if kind == "j":
            return [f"if {self.value(1)} % 41 == 7:", "    " + self.pick(["break", "continue", "return"])]
        if kind == "i":
            lines = [f"if {self.test()}:", *indent(self.statement(depth))]
            return lines + ["else:", *indent(self.statement(0))] * self.chance(0.3)
        return self.loop(depth - 1)

    def loop(self, depth):
        k = f"k{next(self.names)}"
        self.counters.append(k)
        parts = [self.statement(depth) for _ in range(self.pick([0, 1, 1, 2]))]
        parts.insert(self.random.randint(0, len(parts)), [f"{self.element()} = {self.value()} % 97"])
        lines = [line for part in parts for line in part]
        lines += ["cuda.threadfence()"] * (self.has_fences and bool(depth))
        self.counters.pop()
        if self.chance(0.8):
            ranges = ["3, 63", "3, 63", "62, 2, -1", "3, 63, 2", "3 + i, 63", "3, 40 + n", "3, 23 + a % 40"]
            return [f"for {k} in range({self.pick(ranges + ['3, 6'] * (not depth))}):", *indent(lines)]
        step = self.pick(["1", f"1 + int({self.element()}) % 2"])
        return [f"{k} = 2", f"while {k} < 61:", *indent([f"{k} += {step}", *lines])]

    def arguments(self, dtypes, n):
        rng, threads = np.random.default_rng(n), self.grid[0] * self.grid[1]
        u, v = (rng.integers(0, 97, self.shape(threads)).astype(dtype) for dtype in dtypes)
        return [rng.integers(0, 97, ROW), u, u if self.is_aliased else v, np.zeros(threads, np.int64), n]


def expected(generator, n):
    namespace, arguments, (blocks, threads) = {}, generator.arguments(["i8"] * 2, n), generator.grid
    exec(generator.source, namespace)
    for i in range(blocks * threads):
        namespace["cuda"] = SimpleNamespace(
            grid=lambda _, i=i: i,
            gridsize=lambda _: blocks * threads,
            threadfence=lambda: None,
            threadIdx=SimpleNamespace(x=i % threads),
        )
        namespace["kernel"](*arguments)
    return arguments


def compare(seed, precision="full", scalars=(3,)):
    """Launches the kernel once for each of `scalars`, which are from 0 to 3."""
    generator = Generator(seed)
    launch = cuda.jit(function_from_source(generator.source), precision=precision)[generator.grid]
    for n in scalars:
        found = generator.arguments(generator.dtypes, n)
        launch(*found)
        for number, (got, want) in enumerate(zip(found, expected(generator, n), strict=True)):
            where = f"seed {seed}, n = {n}, argument {number}, {generator.grid}\n{generator.source}"
            np.testing.assert_array_equal(got, want, where)


if __name__ == "__main__":
    compilation.verify_each, _bands._SMALLEST_ARRAY = True, 1
    failures = 0
    with gk.Device(*sys.argv[3:]):
        for seed in range(int(sys.argv[1]), int(sys.argv[2])):
            try:
                compare(seed, "single" if seed % 4 == 0 else "full", (3, 1, 2) if seed % 3 == 0 else (3,))
            except Exception as error:
                failures += 1
                print(f"seed {seed}: {type(error).__name__}: {str(error).strip()[:200]}", flush=True)
    sys.exit(f"{failures} failed" if failures else 0)
