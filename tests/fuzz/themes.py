"""Kernels of one narrow kind, which the general generator would hardly ever write."""

import itertools
import re

from .case import Case

_SHAPES = [(1,), (3,), (4,), (7,), (13,), (2, 5), (3, 8)]


def bit_chain(choose, size):
    """Hashes and shift registers: dozens of bit operations, each on the results of those before."""
    chain = _Chain(choose)
    names, bits = chain.names, chain.bits
    steps = [chain.step() for _ in range(choose.randint(2, max(2, size // 2)))]
    rounds = choose.choice([1, 2, max(2, 2 * size // len(steps)), "n + 4", "n + 4", "thread.x % 5"])
    sources = ["q[thread.index]", "p[thread.x % len(p)]", "g ^ thread.x"]
    narrowed = choose.choice(["{}", "{}", f"({{}}) & {(1 << choose.randint(1, bits)) - 1:#x}"])
    result = choose.choice(
        ["float({} & 0xFFFF)", "float({} >> 9)", "np.uint8({} & 255)", "{} % 3 == 1", "{}", "{}"]
    )
    lines = [
        *(f"{name} = {narrowed.format(source)}" for name, source in zip(names, sources, strict=False)),
        f"for _ in range({rounds}):",
        *_indented(line for step in steps for line in step),
        f"return {result.format('(' + ' ^ '.join(names) + ')')}",
    ]
    used = [name for name in "qpgn" if any(re.search(rf"\b{name}\b", line) for line in lines)]
    source = "\n".join([f"def kernel({', '.join(used)}):", *_indented(lines)]) + "\n"
    calls = ((choose.choice(_SHAPES), choose.randrange(1000)),)
    options = choose.choice([{}, {}, {"lanes": 1}, {"lanes": 4}])
    return Case(source, calls, bits, variant=choose.choice(["", "", "general"]), options=options)


class _Chain:
    """Results stay within `bits` bits and a sign, unless it `wraps`."""

    def __init__(self, choose):
        self.choose, self.pick = choose, choose.choice
        self.bits = self.pick([12, 24, 31, 31])
        self.wraps = self.bits == 31 and choose.random() < 0.5
        self.names = ["x", "y", "z"][: choose.randint(1, 3)]

    def mask(self):
        low, high = sorted(self.choose.sample(range(self.bits + 1), 2))
        run, stripes = (1 << high) - (1 << low), self.pick([0x55555555, 0x0F0F0F0F, 0x00FF00FF])
        mask = self.pick([self.choose.getrandbits(self.bits), run, run | 1, stripes % (1 << self.bits)])
        return f"{self.pick([mask, mask, ~mask]):#x}"

    def shifted_left(self, value, count):
        kept = value if self.wraps else f"({value} & {(1 << self.bits - count) - 1:#x})"
        return f"({kept} << {count})"

    def condition(self):
        value, bit = self.pick(self.names), 1 << self.choose.randrange(self.bits)
        return self.pick(
            [
                f"{value} & 1",
                f"{value} & {bit:#x} == 0",
                f"{value} < 0",
                f"0 <= {value} < {bit}",
                f"{value} & 3 == 1",
            ]
        )

    def term(self):
        value, other, third = (self.pick(self.names) for _ in range(3))
        bits, count, mask = self.bits, self.choose.randint(1, self.bits - 1), self.mask()
        right, left = f"({value} >> {count})", self.shifted_left(value, count)
        width = bits + self.wraps
        top = f"({value} >> {width - count} & {(1 << count) - 1:#x})"
        factor = self.choose.getrandbits(bits)
        unit = f"(1 << {other} % {40 if self.wraps else bits})"
        divisor = self.pick([f"({other} | 1)", "(n + 4)", factor | 3])
        return self.pick(
            [
                *[right, left] * 3,
                mask,
                f"({left} {self.pick('|^+')} {top})",
                f"({value} >> {self.pick([bits, 31, 32, 40])})",
                f"({value} >> ({other} & {self.pick([7, 31, 63])}))",
                f"({value} << ({other} & 31))" if self.wraps else f"(({value} & 15) << ({other} & 7))",
                f"({value} {self.pick('&|^')} {mask})",
                f"({right} {self.pick('&|^')} {mask})",
                f"({value} {self.pick('&|^')} {unit})",
                f"({self.pick([f'~{unit}', f'{unit} - 1'])} & {value})",
                f"(~{value} & {other})",
                f"({value} & {other} {self.pick('|^')} {self.pick(['~', ''])}{value} & {third})",
                f"({right} | {left})",
                f"({self.pick([mask, value])} {self.pick('&&|^')} -({other} >> {count} & 1))",
                f"({value} & ({other} & 1) - 1)",
                f"({value} & {other} >> 31)",
                f"(({value} & 1) * {mask})",
                f"int(bool({self.condition()}))",
                f"({self.pick([mask, value, f'{value} ^ {other}'])} if {self.condition()} else 0)",
                f"({value} * {factor | 1})" if self.wraps else f"(({value} & 63) * {factor >> 6})",
                f"({right} + ({other} >> 2))" if count > 1 else right,
                f"({value} >> 1) {self.pick(['//', '%'])} {divisor}",
            ]
        )

    def update(self):
        name = self.pick(self.names)
        return self.pick(
            [
                *[f"{name} ^= {self.term()}"] * 4,
                f"{name} {self.pick('&|')}= {self.term()}",
                f"{name} = {name} >> 1 ^ {self.term()}",
            ]
        )

    def step(self):
        test, swapped = f"if {self.condition()}:", self.choose.sample(self.names, len(self.names))
        return self.pick(
            [
                *[[self.update()]] * 6,
                [test, *_indented([self.update()])],
                [test, *_indented([self.update()]), "else:", *_indented([self.update()])],
                [test, *_indented([self.update(), self.pick(["break", "continue"])])],
                ["for _ in range(n % 4):", *_indented([self.update()])],
                [f"{', '.join(self.names)} = {', '.join(swapped)}", self.update()],
            ]
        )


def loop_faults(choose, size):
    """Nested loops with every kind of exit, in which a few iterations of a few threads fail."""
    body = _Nest(choose, size).block(["n"], 0, must_loop=True)
    lines = ["def kernel(v, p, n):", "    total = 0.0", *_indented(body), "    return total"]
    shape = choose.choice(_SHAPES)
    options = choose.choice([{}, {}, {}, {"lanes": 1}, {"unroll": 1}, {"unroll": 2}])
    calls = tuple((shape, choose.randrange(1000)) for _ in range(4))
    return Case("\n".join(lines) + "\n", calls, variant=choose.choice(["", "general"]), options=options)


def loop_run(choose, size):
    """Many loops one after another, perhaps all inside one more."""
    nest, counters, body = _Nest(choose, size), choose.choice([["n"], ["n", "j"]]), []
    for _ in range(choose.randint(7, 7 + size)):
        nest.loops_left = choose.choice([1, 1, 1, 2])
        lines = nest.loop(counters, len(counters) - 1)
        body += [f"if {nest.condition(counters)}:", *_indented(lines)] if choose.random() < 0.2 else lines
    # With a hazard in every loop, no thread would get to the later ones.
    if choose.random() < 0.7:
        body = [re.sub(r"(total \+=|assert|return) .*", "total += 0.25", line) for line in body]
    if "j" in counters:
        body = ["for j in range(n % 3 + 1):", *_indented(body)]
    lines = ["def kernel(v, p, n):", "    total = 0.0", *_indented(body), "    return total"]
    calls = tuple((choose.choice(_SHAPES), choose.randrange(1000)) for _ in range(2))
    options = choose.choice([{}, {}, {"lanes": 1}, {"unroll": 1}])
    return Case("\n".join(lines) + "\n", calls, variant=choose.choice(["", "general"]), options=options)


def long_lists(choose, size):
    """A long comprehension, which is reduced at once or kept and stepped through."""
    pick, length = choose.choice, choose.choice([33, 65, 67, 71])
    clauses, k = pick(
        [
            *[(f"for k in range({length})", "k")] * 2,
            (f"for k in range({length // 2}, {-length // 2}, -1)", "k"),
            (f"for i in range(5) for k in range(i, i + {length // 5 + 1})", "(3 * i - k)"),
            (f"for i in (2, 7) for k in range({length // 2 + 1})", "(i + k)"),
        ]
    )
    own = pick([*[k] * 4, f"({k} // 3)", f"abs({k} - 9)", f"({k} ** 7 % 11)", f"(1 if {k} > 5 else 2)"])
    real, whole = f"v[(thread.x + {own}) % len(v)]", f"p[{own} % len(p)]"
    late = f"v[99 if thread.x + {k} == {length // 2} else 0]"
    item = pick(
        [real, whole, late, f"{real} * {own}", f"{real} > 5", f"{whole} != 7", f"{own} // ({whole} + n)"]
    )
    made, reducer = f"[{item} {clauses}]", pick(["sum", "sum", "min", "max", "any", "all", "math.fsum"])
    uses = [
        [f"return {reducer}(items)"],
        ["for j, item in enumerate(items):", "    if item > 3:", "        return j", "return -1"],
        ["return sum(x * y for x, y in zip(items, reversed(items)))"],
        [f"return sum(items[j + {pick([0, -2, 9])}] for j in range({pick(['len(items)', 'n + 30'])}))"],
        ["return sum(items[i * 3 + j] * i for i in range(n) for j in range(7))"],
    ]
    body = pick([[f"return {reducer}({made})"], [f"items = {made}", *pick(uses)]])
    source = "\n".join(["def kernel(v, p, n):", *_indented(body)]) + "\n"
    calls = tuple((pick(_SHAPES), choose.randrange(1000)) for _ in range(2))
    return Case(source, calls, variant=pick(["", "general"]), options=pick([{}, {}, {"lanes": 1}]))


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
