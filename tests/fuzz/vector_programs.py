"""Random kernels that share, slice, change and replace arrays in branches and loops. Real numpy judges them.

    PYTHONPATH=tests python -m fuzz.vector_programs FIRST_SEED COUNT [PROFILE]

Every value is a small whole number, so results must be equal. A kernel may be refused, but only because it
cannot tell which arrays share their elements.
"""

import random
import re
import sys

import numpy as np
from support.oracle import each_thread, integers

import glkernel as gk

THREADS = 7
_NAMES = {"vector": ["u", "v", "w"], "matrix": ["m", "n"], "row": ["r", "s"]}
_EXCUSES = "may share its elements|may be a view of another|may be an input"
_START = """\
W = np.arange(9, dtype=np.float32).reshape(3, 3) - 4

def grow(v, times):
    for _ in range(times):
        v += 1
    return v

def kernel(A, M, L):
    i = thread.x
    u, v, w = A[i] * 1, A[6 - i] + 1, np.zeros(3, np.float32)
    m, n, r, s = M[i].copy(), W * 1, L[i] * 1, L[0] + 1
"""


class Writer:
    def __init__(self, seed):
        self.choose = random.Random(seed)
        self.pick = self.choose.choice
        self.counters = ["i"]

    def index(self):
        return self.pick(["0", "1", "-1", f"{self.pick(self.counters)} % 3"])

    def condition(self):
        counter = self.pick(self.counters)
        return self.pick([f"{counter} % 2", f"{counter} % 3 == 1", f"{self.number()} > 0"])

    def number(self):
        any_array = self.name(self.pick(list(_NAMES)))
        return self.pick(
            [
                "2",
                self.pick(self.counters),
                f"{self.name('vector')}[{self.index()}]",
                f"{any_array}.{self.pick(['max', 'min'])}()",
                f"{any_array}.sum() % 7",
                f"{any_array}[{any_array} > 1].sum() % 5",
            ]
        )

    def name(self, sort):
        return self.pick(_NAMES[sort])

    def view(self, sort):
        """What may share its elements with a variable."""
        name, matrix, index = self.name(sort), self.name("matrix"), self.index()
        others = {
            "vector": [f"{matrix}[{index}]", f"{matrix}[:, {index}]", f"{self.name('row')}[i : i + 3]"],
            "matrix": [f"{name}.T"] * 3 + [f"{name}.ravel().reshape(3, 3)"],
            "row": [],
        }
        return self.pick([name] * 4 + [f"{name}[::-1]", *others[sort]])

    def new(self, sort):
        one, other = self.view(sort), self.view(sort)
        others = {
            "vector": [f"({self.view('matrix')} @ {one}) % 5", f"{one}[[2, 0, 0]]", f"np.sort({one})"],
            "matrix": [f"{one} - {self.view('vector')}", f"W + {one}.max(axis={self.pick('01')})"],
            "row": [f"L[{self.index()}] - {one}", f"np.roll({one}, i)"],
        }
        plain = [f"{one}.copy()", f"{one} - {other}", f"np.where({one} > 0, {other}, 1)", f"{one} % 3"]
        return self.pick([*plain, f"np.maximum({one}, {self.number()})", *others[sort]])

    def value(self, sort):
        if self.choose.random() < 0.1:
            return f"({self.value(sort)} if {self.condition()} else {self.value(sort)})"
        return self.pick([self.new, self.new, self.view])(sort)

    def simple(self):
        sort = self.pick(["vector"] * 4 + ["matrix"] * 2 + ["row"])
        name, other, target = self.name(sort), self.name(sort), self.view(sort)
        return self.pick(
            [
                *[f"{name} = {self.value(sort)}"] * 4,
                f"{name}, {other} = {other}, {name}",
                f"{name} {self.pick('+-')}= {self.pick([self.number(), self.value(sort)])}",
                f"{target}[{self.index()}] {self.pick(['=', '+='])} {self.number()}",
                f"{target}[1:] = ({self.value(sort)})[:-1]",
                f"{name}[{other} > 0] {self.pick(['=', '-='])} {self.number()}",
                f"grow({target}, {self.index()})",
            ]
        )

    def block(self, count, depth=0):
        return [line for _ in range(count) for line in self.statement(depth)]

    def statement(self, depth):
        def nested():
            return [f"    {line}" for line in self.block(self.choose.randint(1, 3), depth + 1)]

        kind = self.pick(["simple"] * 3 + ["if", "else", "for", "for"] * (depth < 2) + ["exit"] * depth)
        if kind == "for":
            head = f"for j{depth} in range({self.pick(['2', 'i % 3', 'i % 2 + 1'])}):"
            self.counters.append(f"j{depth}")
            body = nested()
            self.counters.pop()
            return [head, *body]
        if kind == "exit" and len(self.counters) > 1:
            return [f"if {self.condition()}:", f"    {self.pick(['break', 'continue'])}"]
        if kind in ("if", "else"):
            return [f"if {self.condition()}:", *nested(), *(["else:", *nested()] if kind == "else" else [])]
        return [self.simple()]

    def source(self):
        lines = self.block(self.choose.randint(2, 5))
        results = self.choose.sample(["u", "v", "w", "m", "n", "r[i:].sum()", "s[i]"], self.pick([1, 2, 4]))
        return _START + "".join(f"    {line}\n" for line in [*lines, f"return {', '.join(results)},"])


def check(seed, on_device=False):
    """Whether the kernel compiled. Raises AssertionError, with its source, if it differs from numpy."""
    source = Writer(seed).source()
    shapes = (THREADS, 3), (THREADS, 3, 3), (THREADS, 67)
    arguments = [integers(*shape, low=-4, high=4, seed=seed).astype(np.float32) for shape in shapes]
    kernel = gk.from_source(source)
    try:
        found = (kernel.check if on_device else kernel.reference)(*arguments, shape=THREADS)
        for ours, theirs in zip(found, each_thread(kernel.__wrapped__, arguments, THREADS), strict=True):
            np.testing.assert_array_equal(ours, theirs)
    except Exception as error:
        if isinstance(error, gk.CompileError) and re.search(_EXCUSES, str(error)):
            return False
        raise AssertionError(f"seed {seed}:\n{source.removeprefix(_START)}") from error
    return True


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:3])
    compiled = failures = 0
    with gk.Device(*sys.argv[3:], verify=False):
        for seed in range(first, first + count):
            try:
                compiled += check(seed, on_device=len(sys.argv) > 3)
            except AssertionError as failure:
                failures += 1
                print(failure, repr(failure.__cause__)[:600], sep="", end="\n\n")
    print(f"{failures} of {count} programs differ, and {count - failures - compiled} are refused")
    sys.exit(failures > 0)
