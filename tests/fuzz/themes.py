"""Kernels of one narrow kind, which the general generator would hardly ever write."""

import itertools

from .case import Case

_SHAPES = [(1,), (3,), (4,), (7,), (13,), (2, 5), (3, 8)]


def bit_chain(choose, size):
    """Hashes and shift registers: dozens of bit operations, each on the results of those before."""
    bits = choose.choice([12, 24, 31, 31])
    wraps = bits == 31 and choose.random() < 0.5
    names = ["x", "y", "z"][: choose.randint(1, 3)]

    def shifted_left(value):
        count = choose.randint(1, bits - 2)
        return f"({value} << {count})" if wraps else f"(({value} & {(1 << bits - count) - 1:#x}) << {count})"

    def term():
        value, other, mask = choose.choice(names), choose.choice(names), choose.getrandbits(bits)
        right = f"({value} >> {choose.randint(1, bits - 1)})"
        return choose.choice(
            [
                *[right, shifted_left(value)] * 3,
                f"({value} >> ({other} & 7))",
                f"({value} & {mask:#x})",
                f"({right} | {mask:#x})",
                f"(~{value} & {other})",
                f"({right} | {shifted_left(value)})",
                f"({mask:#x} if {value} & {1 << choose.randrange(bits):#x} else 0)",
                f"({value} * {mask | 1})" if wraps else f"(({value} & 63) * {mask >> 6})",
            ]
        )

    steps = [f"{choose.choice(names)} ^= {term()}" for _ in range(choose.randint(2, max(2, size // 2)))]
    rounds = choose.choice([1, 2, max(2, 2 * size // len(steps)), "n + 4"])
    sources = ["q[thread.index]", "p[thread.x % len(p)]", "g ^ thread.x"]
    total = " ^ ".join(names)
    result = choose.choice(
        ["float({} & 0xFFFF)", "float({} >> 9)", "np.uint8({} & 255)", "{} % 3 == 1", "{}"]
    )
    lines = [
        f"def kernel({', '.join('qpg'[: len(names)])}):",
        *(f"    {name} = {source}" for name, source in zip(names, sources, strict=False)),
        f"    for _ in range({rounds}):",
        *(f"        {step}" for step in steps),
        f"    return {result.format(f'({total})')}",
    ]
    lines[0] = lines[0].replace(")", ", n)") if rounds == "n + 4" else lines[0]
    return Case("\n".join(lines) + "\n", ((choose.choice(_SHAPES), choose.randrange(1000)),), bits)


def loop_faults(choose, size):
    """Nested loops with every kind of exit, in which a few iterations of a few threads fail."""
    body = _Nest(choose, size).block(["n"], 0, must_loop=True)
    lines = ["def kernel(v, p, n):", "    total = 0.0", *_indented(body), "    return total"]
    shape = choose.choice(_SHAPES)
    options = choose.choice([{}, {}, {}, {"lanes": 1}, {"unroll": 1}, {"unroll": 2}])
    calls = tuple((shape, choose.randrange(1000)) for _ in range(4))
    return Case("\n".join(lines) + "\n", calls, variant=choose.choice(["", "general"]), options=options)


def _indented(lines):
    return [f"    {line}" for line in lines]


class _Nest:
    """`counters` are the ints in scope, and `loops` is the number of loops around a statement."""

    def __init__(self, choose, size):
        self.choose, self.pick = choose, choose.choice
        self.loops_left = choose.randint(2, max(2, size // 3))
        self.numbers = itertools.count()
        # Threads that agree share a loop, and those that differ are masked: each way has its own faults.
        self.own = ["thread.x"] * self.pick([0, 1, 1])

    def whole(self, counters):
        counter = self.pick(counters[-2:])
        return self.pick([counter, f"p[{counter} % len(p)]", *(f"({counter} + {x})" for x in self.own)])

    def condition(self, counters):
        whole = self.whole(counters)
        loaded = f"v[{whole} % len(v)] > {self.pick([-3, 0, 3, 9])}"
        return self.pick([f"{whole} % 3 == 1", f"{whole} > 2", f"{whole} == 1", loaded, loaded, "total > 4"])

    def hazard(self, counters):
        whole, at = self.whole(counters), self.pick([0, 1, 2, 3, 5])
        return self.pick(
            [
                f"total += v[{self.pick(counters[-2:])}]",
                f"total += v[99 if {whole} == {at} else 0]",
                f"total += 12 // ({whole} - {at})",
                f"total += 1 << ({at + 2} - {whole} % 7)",
                f"assert {whole} != {at}",
                f"total += v[{whole} % len(v)]",
            ]
        )

    def jump(self, loops):
        return self.pick(["return total", "return -1.0", *["break", "break", "continue"] * bool(loops)])

    def block(self, counters, loops, must_loop=False):
        lines = [self.hazard(counters)] * (loops > 0 and self.choose.random() < 0.7)
        if self.loops_left and loops < 3 and (must_loop or self.choose.random() < 0.85):
            inner = self.loop(counters, loops)
            if loops and self.choose.random() < 0.6:
                ending = [self.jump(loops)] * (self.choose.random() < 0.7)
                inner = [f"if {self.condition(counters)}:", *_indented(inner + ending)]
            lines += inner
        if loops and self.choose.random() < 0.5:
            leave = [f"if {self.condition(counters)}:", f"    {self.jump(loops)}"]
            lines = leave + lines if self.choose.random() < 0.5 else lines + leave
        return lines + [self.hazard(counters)] * (not lines or self.choose.random() < 0.2)

    def loop(self, counters, loops):
        self.loops_left -= 1
        name = f"k{next(self.numbers)}"
        bounds = [
            "len(p)",
            "n",
            "abs(p[0]) % 6",
            f"{counters[-1]} % 4 + 1",
            *[f"{x} + 1" for x in self.own] * 3,
        ]
        bound = self.pick(bounds)
        head = self.pick(
            [
                *[[f"for {name} in range({bound}):"]] * 3,
                [f"for {name} in range({bound}, -1, -1):"],
                [f"for {name}, _ in enumerate(p):"],
                [f"{name} = -1", f"while {name} < {bound}:", f"    {name} += 1"],
                [
                    f"{name} = -1",
                    "while True:",
                    f"    {name} += 1",
                    f"    if {name} >= {bound}:",
                    "        break",
                ],
            ]
        )
        lines = head + _indented(self.block([*counters, name], loops + 1))
        if "while True:" not in head and self.choose.random() < 0.25:
            lines += ["else:", f"    {self.pick([self.hazard(counters), self.jump(loops)])}"]
        return lines
