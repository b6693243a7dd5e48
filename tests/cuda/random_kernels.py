"""Random race-free CUDA kernels, and CPython running them one thread at a time as the oracle.

`python tests/cuda/random_kernels.py FIRST LAST [PROFILE]` runs many. Those with odd seeds mix types.
"""

import itertools
import math
import random
import sys
from types import SimpleNamespace

import numpy as np

import glkernel as gk
from glkernel import cuda
from glkernel._compiler import compilation
from glkernel._compiler.frontend import function_from_source

CELLS = 6  # Elements of `own` that belong to each thread.
SPACE = 150  # The length of the arrays that any thread may store to.

HEAD = """\
import numpy as np
from glkernel import cuda

def kernel(data, order, own, common, totals, lows, counts, tickets, n):
    size = cuda.blockDim.x * cuda.blockDim.y
    t = cuda.threadIdx.y * cuda.blockDim.x + cuda.threadIdx.x
    block = cuda.blockIdx.y * cuda.gridDim.x + cuda.blockIdx.x
    i = block * size + t
    everyone = size * cuda.gridDim.x * cuda.gridDim.y
    x, y = cuda.grid(2)
    front = cuda.shared.array(64, data.dtype)
    back = cuda.shared.array(64, data.dtype)
    scratch = cuda.local.array(3, own.dtype)
    a, b, c = data[i], t, n
"""
CELL_MAPS = [
    "i * 6 + ({})",
    "({}) * everyone + i",
    "(everyone - 1 - i) * 6 + ({})",
    "order[i] * 6 + ({})",
    "(y * cuda.gridDim.x * cuda.blockDim.x + x) * 6 + 5 - ({})",
    "(({}) * size + t) + block * size * 6",
]
#: Each takes a small int through wider numbers, exactly.
DETOURS = [
    "(({}) * 2654435761 * 1000003 >> 7) % 97",
    "((({}) << 33) + i) // 8589934592",
    "int(({}) * 0.25 + 1e9) - 1000000000",
    "int(np.int32(np.int64({}) * 2654435761) % 97)",
    "min(({}) * 10**10, 96) % 97",
]
SLOT_MAPS = ["t", "size - 1 - t", "t ^ 3", "(t + n) % size", "2 * t + 1", "t // 2 + t % 2 * 20", "t - 40"]
STRIDED_SLOT_MAPS = ["t ^ n", "t * (n + 1)", "t // (n + 1) * 2 * (n + 1) + t % (n + 1)"]


class Generator:
    def __init__(self, seed, strides=False):
        """With `strides`, the scalar `n` is also a divisor, a shift and the like."""
        self.strides = strides
        self.random = random.Random(seed)
        self.pick, self.chance = self.random.choice, lambda p: self.random.random() < p
        self.mixing = random.Random(seed) if seed % 2 else None
        self.blocks = self.pick([(1, 1), (3, 1), (2, 2), (5, 1)])
        self.threads = self.pick([(1, 1), (7, 1), (8, 1), (4, 3), (2, 5)])
        self.cell_map = self.pick(CELL_MAPS)
        self.names = itertools.count()
        self.counters = []  # Each runs from 0 to 4 at most.
        self.written, self.slot = "front", "t"
        body = [*self.together(2), f"own[{self.cell_map.format(0)}] += a + b * 3 + c * 5 + scratch[1]"]
        choices = ["i1 i2 i4 i8"] * 2 + ["i2 i4 i8 f8"] * 3 + ["i2 i4 i8"]
        self.dtypes = [self.mixing.choice(c.split()) if self.mixing else "i4" for c in choices]
        self.source = HEAD + "\n".join(indent(body)) + "\n"

    def affine(self):
        atoms = ["i", "t", "block", "x", "y", "cuda.threadIdx.x", "n", "i // 3", "i % 3", "t // 2", "(t ^ 1)"]
        atoms += ["(i ^ n)", "i // (n + 1)", "i % (n + 1)", "(1 << n)"] * self.strides
        terms = self.random.sample(atoms + self.counters * 4, self.pick([1, 1, 2, 2, 3]))
        factors = [1, 1, 1, 2, 3, -1, 5, 12, "size", "n", *["(n + 1)"] * self.strides]
        return (
            " + ".join(f"({term}) * {self.pick(factors)}" for term in terms)
            + f" + {self.pick([0, 0, 1, -2, 40])}"
        )

    def cell(self):
        choices = [self.pick(range(CELLS)), f"{self.pick('abc')} % 6", "t % 6"]
        for k in self.counters:
            choices += [k, k, k, f"{k} + 1", f"5 - {k}", f"{k} // 2"]
        return f"own[{self.cell_map.format(self.pick(choices))}]"

    def value(self, depth=2):
        if not depth or self.chance(0.3):
            other = "back" if self.written == "front" else "front"
            return self.pick([
                "a", "b", "c", "t", "n", "3", *self.counters, self.cell(), f"data[({self.affine()}) % 64]",
                f"{other}[({self.affine()}) % 64]", f"{self.written}[{self.slot}]",
                f"scratch[{self.pick('ab2')} % 3]", f"data[{self.affine()}]" if self.chance(0.3) else "1",
            ])  # fmt: skip
        left, right = self.value(depth - 1), self.value(depth - 1)
        if self.mixing and self.mixing.random() < 0.2:
            left = f"({self.mixing.choice(DETOURS).format(left)})"
        return self.pick([
            f"({left} + {right})", f"({left} - {right})", f"({left} * {right} % 97)", f"min({left}, {right})",
            f"({left} // 3)", f"({left} & 7)", f"({left} if {self.test()} else {right})",
        ])  # fmt: skip

    def test(self):
        simple = [
            f"{self.affine()} {self.pick(['<', '>=', '==', '!=', '>'])} {self.pick([0, 1, 3, 7, 20])}",
            f"{self.pick('it')} {self.pick(['<', '==', '>'])} {self.pick([0, 2, 5, 'n'])}",
            f"{self.pick('abc')} % {self.pick([2, 3])} == 0",
            f"{self.pick('abct')} {self.pick(['<', '<=', '>='])} {self.pick('abc')}",
        ]
        if self.chance(0.25):
            return f"({self.pick(simple)} {self.pick(['and', 'or'])} data[t] > {self.pick('abc')})"
        return self.pick(simple)

    def shared_place(self, statement):
        """Any thread may use the place, so a store's value follows from the place alone."""
        place = self.affine() if self.chance(0.8) else self.value(1)
        if self.chance(0.1):
            return [f"p = {place}", statement]  # Perhaps a stray index.
        if self.chance(0.2):
            return [f"p = ({place}) % {SPACE}", statement]
        return [f"p = {place}", f"if {self.pick([0, 0, -SPACE])} <= p < {SPACE}:", *indent([statement])]

    def statement(self, depth, in_loop):
        kind = self.pick(
            "vvvcccsslpaaf" + "IIILLL" * bool(depth) + "j" * (2 if in_loop else self.chance(0.5))
        )
        if kind in "vcsl":
            targets = {
                "c": self.cell(),
                "s": f"{self.written}[{self.slot}]",
                "l": f"scratch[{self.pick('a1')} % 3]",
            }
            target = targets.get(kind, self.pick("abc"))
            return [f"{target} = ({target + ' + ' if self.chance(0.4) else ''}{self.value()}) % 97"]
        if kind == "p":
            return self.shared_place(f"common[p] = p % {SPACE} + 1")
        if kind == "a":
            return self.shared_place(
                f"cuda.atomic.{self.pick(['add(totals', 'sub(totals', 'min(lows'])}, p, {self.value(1)})"
            )
        if kind == "f":  # Tickets are handed out in any order, but each of them once.
            return self.shared_place("cuda.atomic.add(tickets, (p, cuda.atomic.add(counts, p, 1) % 5), 1)")
        if kind == "j":
            return [
                f"if {self.test()}:",
                f"    {self.pick(['return', *['break', 'continue'] * 2 * in_loop])}",
            ]
        if kind == "I":
            lines = [f"if {self.test()}:", *indent(self.alone(depth - 1, in_loop))]
            return lines + ["else:", *indent(self.alone(depth - 1, in_loop))] * self.chance(0.4)
        return self.loop(lambda: self.alone(depth - 1, True), [5, 5, 2, "n", "t % 6", "a % 6", "min(t, 5)"])

    def loop(self, body, stops, starts=(0, 0, 1, "t % 3")):
        k, stop, start = f"k{next(self.names)}", self.pick(stops), self.pick(starts)
        self.counters.append(k)
        lines = body()
        self.counters.pop()
        if self.chance(0.7) or "continue" in str(lines):
            steps = [
                f"{start}, {stop}",
                f"{start}, {stop}, 2",
                f"{stop} - 1, -1, -1",
                f"{start}, {stop}, block + 1",
            ]
            return [f"for {k} in range({self.pick(steps)}):", *indent(lines)]
        return [f"{k} = {start}", f"while {k} < {stop}:", *indent([*lines, f"{k} += {self.pick([1, 2])}"])]

    def alone(self, depth, in_loop=False):
        return [line for _ in range(self.pick([1, 1, 2, 3])) for line in self.statement(depth, in_loop)]

    def together(self, depth):
        """Phases between barriers. In each, a thread stores to its own slot of one shared array."""
        lines = []
        for _ in range(self.pick([1, 1, 2])):
            self.written = self.pick(["front", "back"])
            self.slot = self.pick(SLOT_MAPS + STRIDED_SLOT_MAPS * self.strides)
            lines += self.alone(2)
            vote = f"c = vote(cuda.syncthreads_{self.pick(['count', 'and', 'or'])}({self.test()}))"
            lines.append(vote if self.chance(0.2) else "cuda.syncthreads()")
            if depth and self.chance(0.3):
                lines += self.loop(lambda: self.together(0), [5, "n", "block", "data[block] % 6"], [0, 1])
            elif depth and self.chance(0.2):
                lines += [f"if {self.pick(['block % 2', 'data[block] > 40'])}:", *indent(self.together(0))]
        return lines

    def arguments(self, dtypes, n):
        rng, everyone = np.random.default_rng(0), math.prod(self.blocks + self.threads)
        random_ints = [rng.integers(0, 97, n) for n in (64, everyone * CELLS, SPACE, SPACE, SPACE, SPACE)]
        data, *rest = map(np.ndarray.astype, random_ints, dtypes)
        return [data, rng.permutation(everyone), *rest, np.zeros((SPACE, 5), np.int32), n]


def indent(lines):
    return ["    " + line for line in lines]


class Oracle:
    """What `cuda` is to one thread. The kernel is a generator that yields at each barrier."""

    def __init__(self, generator, block, thread, memory):
        def dim(xy):
            return SimpleNamespace(x=xy[0], y=xy[1])

        self.blockIdx, self.threadIdx = dim(block), dim(thread)
        self.gridDim, self.blockDim = dim(generator.blocks), dim(generator.threads)
        self.grid = lambda _: [b * n + t for b, n, t in zip(block, generator.threads, thread, strict=True)]
        arrays = iter(memory)
        self.shared = SimpleNamespace(array=lambda *_: next(arrays))
        self.local = SimpleNamespace(array=np.zeros)
        self.atomic = SimpleNamespace(add=atomic(np.add), sub=atomic(np.subtract), min=atomic(np.minimum))
        self.syncthreads_count = lambda vote: (sum, bool(vote))
        self.syncthreads_and = lambda vote: (all, vote)
        self.syncthreads_or = lambda vote: (any, vote)


def atomic(combine):
    def update(array, index, value):
        old = array[index]
        array[index] = combine(old, value)
        return old

    return update


def expected(generator, n):
    source = generator.source.replace("cuda.syncthreads()", "yield (any, 0)").replace("vote(", "(yield ")
    namespace, arguments = {}, generator.arguments(["i8"] * 6, n)
    exec(source.replace("def kernel(", "def kernel(cuda, "), namespace)
    for block in np.ndindex(generator.blocks):
        memory = np.zeros((2, 64), np.int64)
        oracles = [Oracle(generator, block, thread, memory) for thread in np.ndindex(generator.threads)]
        threads, answer = [namespace["kernel"](oracle, *arguments) for oracle in oracles], None
        while threads:
            waiting = {}
            for thread in threads:
                try:
                    waiting[thread] = thread.send(answer)
                except StopIteration:
                    pass
            threads, votes = list(waiting), list(waiting.values())
            answer = votes and int(votes[0][0](vote for _, vote in votes))
    return arguments


def compare(seed, precision="full", scalars=(4,)):
    """Launches the kernel once for each of `scalars`, which are from 0 to 5."""
    generator = Generator(seed, len(scalars) > 1)
    kernel = cuda.jit(function_from_source(generator.source.replace("vote(", "(")), precision=precision)
    for n in scalars:
        compare_launch(generator, kernel[generator.blocks, generator.threads], n, f"seed {seed}, n = {n}")


def compare_launch(generator, launch, n, title):
    found = generator.arguments(generator.dtypes, n)
    try:
        wanted = expected(generator, n)
    except IndexError:
        np.testing.assert_raises(IndexError, launch, *found)
        wanted = generator.arguments(generator.dtypes, n)
    else:
        launch(*found)
    for number, (got, want) in enumerate(zip(found, wanted, strict=True)):
        where = f"{title}, argument {number}, [{generator.blocks}, {generator.threads}]\n{generator.source}"
        np.testing.assert_array_equal(got, np.asarray(want).astype(np.asarray(got).dtype), where)


if __name__ == "__main__":
    compilation.verify_each = True
    failures = 0
    with gk.Device(*sys.argv[3:]):
        for seed in range(int(sys.argv[1]), int(sys.argv[2])):
            try:
                compare(seed, scalars=random.Random(seed).sample(range(6), 5))
            except Exception as error:
                failures += 1
                print(
                    f"seed {seed}: {type(error).__name__}: {str(error).strip().splitlines()[0]}", flush=True
                )
    sys.exit(f"{failures} failed" if failures else 0)
