"""Random kernels, as source text. Every loop in them ends after a few iterations."""

import itertools
import random
import re

from .case import PARAMETERS, Case
from .expressions import BOOL, FLOAT, INT, Expressions, Helper, Scope
from .themes import bit_chain, long_lists, loop_faults, loop_run
from .wide import wide_numbers

_LARGE_SHAPES = {
    1: [(16384,), (16411,)],
    2: [(128, 128), (131, 127), (34, 487), (2, 8209), (3301, 5)],
    3: [(5, 33, 101), (61, 91, 3)],
}


def generate(seed, size=6, theme="mixed"):
    """The same seed always gives the same case. `size` is roughly the most statements in the kernel."""
    return THEMES[theme](random.Random(seed), size)


def _mixed(choose, size, least=1):
    rank = choose.choice([1, 1, 2, 2, 2, 3])
    bits = choose.choice([0, 0, 0, 0, 12, 24, 31])
    checks = choose.random() < 0.88
    noisy, variant = choose.random() < 0.15, choose.choice(["general", *[""] * 4, *["large"] * 5])
    specials = choose.random() < (0.4 if noisy else 0.15)
    writer = _Writer(choose, rank, bits, choose.random() < (0.2 if checks else 0.5), noisy, checks)
    calls = tuple((_shape(choose, rank), choose.randrange(1000)) for _ in range(choose.choice([1, 1, 2, 3])))
    options = {}
    if choose.random() < 0.4:
        offered = {"lanes": [1, 4], "rows": [1, 2, 4], "unroll": [1, 2, 4, 8], "stretch": [2, 4]}
        options = {name: choose.choice(values) for name, values in offered.items() if choose.random() < 0.45}
    return Case(writer.module(least, size), calls, bits, specials, noisy, checks, variant, options)


#: Drivers compile a large shader by other routes than a small one, and those have faults of their own.
THEMES = {
    "mixed": _mixed,
    "large": lambda choose, size: _mixed(choose, 2 * size, least=size),
    "bits": bit_chain,
    "wide": wide_numbers,
    "complex": lambda choose, size: wide_numbers(choose, size, complex_arithmetic=True),
    "faults": loop_faults,
    "runs": loop_run,
    "lists": long_lists,
}


def _shape(choose, rank):
    if choose.random() < 0.04:
        # Large enough that the compiler specialises its addressing, and tiles rows.
        return choose.choice(_LARGE_SHAPES[rank])
    if rank > 1 and choose.random() < 0.25:
        # Large enough that a row of the texture is a row of the array.
        return (*[2] * (rank - 2), choose.choice([16, 17, 33]), choose.choice([61, 64, 67]))
    leading = [choose.choice([1, 2, 3, 4, 5, 7]) for _ in range(rank - 1)]
    return (*leading, choose.choice([1, 2, 3, 4, 5, 7, 8, 9, 13, 16, 22, 37]))


def _indented(lines):
    return [f"    {line}" for line in lines]


class _Writer(Expressions):
    def __init__(self, choose, rank, bits, risky, noisy, checks):
        super().__init__(choose, rank, bits, risky, noisy)
        self.checks = checks
        self.numbers = itertools.count()
        self.budget = 0
        self.returned = None

    def module(self, least, most):
        lines = []
        for _ in range(self.pick(0, 0, 0, 1, 1, 2)):
            lines += self.helper()
        body = self.function_body(Scope(), self.result_form(), self.random.randint(least, most))
        used = [name for name in PARAMETERS if re.search(rf"(?<![\w.]){name}\b", "\n".join(body))]
        return "\n".join([*lines, f"def kernel({', '.join(used)}):", *_indented(body)]) + "\n"

    def fresh(self, stem):
        return f"{stem[0]}{next(self.numbers)}"

    def kind(self):
        return self.pick(FLOAT, FLOAT, BOOL, *[FLOAT if self.noisy else INT] * 3)

    def helper(self):
        parameters = tuple(
            (self.fresh(kind), kind) for kind in [self.kind() for _ in range(self.pick(1, 2, 3))]
        )
        results = tuple(self.kind() for _ in range(self.pick(1, 1, 1, 2)))
        scope = Scope(dict(parameters), in_kernel=False, loops=0)
        body = self.function_body(
            scope, ("{}", [(kind, "{}") for kind in results]), self.random.randint(0, 2)
        )
        helper = Helper(self.fresh("helper"), parameters, results)
        self.helpers.append(helper)
        signature = ", ".join(name for name, _ in parameters) + f"={self.literal(parameters[-1][1])}"
        return [f"def {helper.name}({signature}):", *_indented(body), ""]

    def result_form(self):
        """A template for all the returned values, and each one's type and template."""

        def single():
            return self.pick(
                *[(FLOAT, "{}")] * 3, (INT, "{}"), (INT, "{}"), (BOOL, "{}"), (INT, "np.uint8({} & 255)")
            )

        if self.noisy:
            return "{}", [(FLOAT, "{}")] * self.pick(1, 2)
        if self.chance(0.15):
            return "[{}]", [single()] * self.pick(1, 2, 3, 4, 5)
        return "{}", [single() for _ in range(self.pick(1, 1, 1, 1, 2, 3))]

    def function_body(self, scope, form, size):
        self.budget, self.returned = size, form
        lines = [
            line for _ in range(self.pick(1, 2) if scope.in_kernel else 0) for line in self.define(scope)
        ]
        while self.budget > 0:
            lines += self.statement(scope, 0)
        return [*lines, self.final_return(scope)]

    def early_return(self, scope):
        whole, parts = self.returned
        return "return " + whole.format(
            ", ".join(form.format(self.operand(k, scope, 1)) for k, form in parts)
        )

    def final_return(self, scope):
        """Every variable goes into some result, so that little of the program is dead."""
        whole, parts = self.returned
        terms = [[] for _ in parts]
        for name, kind in self.defined_since(Scope(), scope):
            matching = [n for n, (wanted, _) in enumerate(parts) if wanted == kind] or range(len(parts))
            chosen = self.random.choice(matching)
            terms[chosen].append(_converted(name, kind, parts[chosen][0]))
        values = []
        for (kind, form), found in zip(parts, terms, strict=True):
            total = (" ^ " if kind == BOOL else " + ").join(found) or self.of(kind, scope, 1)
            values.append(form.format(f"({total})"))
        return "return " + whole.format(", ".join(values))

    def block(self, scope, depth):
        """Indented lines, and the scope at their end. What they define goes into an outer variable."""
        inner = scope.child()
        lines = [line for _ in range(self.pick(1, 1, 2)) for line in self.statement(inner, depth + 1)]
        for value, kind in self.defined_since(scope, inner) if scope.variables else ():
            name, wanted = self.random.choice(list(scope.variables.items())[:3])
            lines.append(f"{name} {'^=' if wanted == BOOL else '+='} {_converted(value, kind, wanted)}")
        return _indented(lines), inner

    def defined_since(self, outer, inner):
        """An expression and its type for each variable and list that only `inner` has."""
        found = [(name, kind) for name, kind in inner.variables.items() if name not in outer.variables]
        lists = [(name, kind) for name, (kind, _) in inner.lists.items() if name not in outer.lists]
        return found + [(self.list_element(name, inner), kind) for name, kind in lists]

    def statement(self, scope, depth):
        self.budget -= 1
        simple = [self.assign] * 5 + [self.several, self.use_list] + [self.define] * (2 if depth else 3)
        if self.risky and self.checks:
            simple.append(lambda scope: [f"assert {self.of(BOOL, scope, 1)} or {self.of(BOOL, scope, 0)}"])
        if self.budget < 0 or depth >= 3 or self.chance(0.35):
            return self.random.choice(simple)(scope)
        compound = [self.branch] * 4 + [self.leave]
        if scope.loops < 2:
            compound += [self.counted_loop, self.counted_loop, self.while_loop, self.sequence_loop]
            compound += [self.dot_product] * scope.in_kernel
        return self.random.choice(compound)(scope, depth)

    def define(self, scope):
        kind = self.kind()
        name, value = self.fresh(kind), self.literal(kind) if self.chance(0.15) else self.of(kind, scope)
        scope.variables[name] = kind
        return [f"{name} = {value}"]

    def assign(self, scope):
        if not scope.variables:
            return self.define(scope)
        name, kind = self.random.choice(list(scope.variables.items()))
        if kind == FLOAT and self.chance(0.08):
            return [f"{name} = {self.small(scope)}"]
        operator = self.pick(*{FLOAT: "= += += -=", INT: "= += += -= ^= |=", BOOL: "= ^= &="}[kind].split())
        return [f"{name} {operator} {self.of(kind, scope, self.pick(1, 2))}"]

    def several(self, scope):
        """A swap, or a tuple from a helper."""
        pairs = [helper for helper in self.helpers if len(helper.results) > 1]
        if pairs:
            helper = self.random.choice(pairs)
            call, names = self.call(helper, scope), [self.fresh(kind) for kind in helper.results]
            scope.variables.update(zip(names, helper.results, strict=True))
            return [f"{', '.join(names)} = {call}"]
        kind = self.kind()
        if len(scope.named(kind)) < 2:
            return self.define(scope)
        first, second = self.random.sample(scope.named(kind), 2)
        return [f"{first}, {second} = {second}, {self.pick(first, lambda: self.of(kind, scope, 1))}"]

    def use_list(self, scope):
        lines = []
        if not scope.lists:
            kind, length, name = self.pick(FLOAT, INT), self.pick(2, 3, 4, 5, 9), self.fresh("list")
            spelled = lambda: f"[{', '.join(self.operand(kind, scope, 0) for _ in range(length))}]"  # noqa: E731
            lines.append(f"{name} = {self.pick(f'[{self.literal(kind)}] * {length}', spelled)}")
            scope.lists[name] = kind, length
        name, (kind, _) = self.random.choice(list(scope.lists.items()))
        return [*lines, f"{self.list_element(name, scope)} {self.pick('=', '+=')} {self.of(kind, scope, 1)}"]

    def condition(self, scope):
        if self.chance(0.1) and scope.named(INT):
            return (
                f"({self.random.choice(scope.named(INT))} := {self.of(INT, scope, 1)}) > {self.literal(INT)}"
            )
        return self.of(self.pick(*[BOOL] * 8, INT, FLOAT), scope, self.pick(1, 1, 2))

    def branch(self, scope, depth):
        lines = []
        for keyword in ["if", *["elif"] * self.pick(0, 0, 0, 1, 2)]:
            lines.append(f"{keyword} {self.condition(scope)}:")
            body, inner = self.block(scope, depth)
            lines += body + ([f"    {self.jump(inner)}"] if self.chance(0.3) else [])
        return lines + (["else:", *self.block(scope, depth)[0]] if self.chance(0.4) else [])

    def jump(self, scope):
        return self.pick(
            lambda: self.early_return(scope), *["break", "break", "continue"] * bool(scope.loops)
        )

    def leave(self, scope, depth):
        return [f"if {self.condition(scope)}:", f"    {self.jump(scope)}"]

    def loop_body(self, scope, depth, counters=(), variables=()):
        inner = scope.child(counters=(*scope.counters, *counters), loops=scope.loops + 1)
        inner.variables.update(variables)
        lines = self.assign(inner) if self.chance(0.6) else []
        if self.chance(0.4):
            lines += self.leave(inner, depth)
        lines = _indented(lines) + self.block(inner, depth)[0]
        return lines + (["else:", *_indented(self.assign(scope.child()))] if self.chance(0.2) else [])

    def few(self, scope):
        """A count of iterations that stays low in a launch of any size."""
        count = self.small(scope)
        return self.pick(f"{count} % 7", f"min({count}, 9)") if count.startswith("thread") else count

    def counted_loop(self, scope, depth):
        def bound():
            return self.pick(self.random.randint(-2, 6), lambda: self.few(scope), f"{self.few(scope)} + 2")

        step = self.pick(
            1, 2, 3, -1, -2, lambda: self.few(scope) if self.gamble() else f"({self.few(scope)} or -1)"
        )
        bounds = self.pick(
            bound, lambda: f"{bound()}, {bound()}", lambda: f"{bound()}, {bound()}, {step}", "-1, 2"
        )
        counter = self.fresh("k")
        return [f"for {counter} in range({bounds}):", *self.loop_body(scope, depth, [counter])]

    def while_loop(self, scope, depth):
        """It counts up or down to a bound, and may stop sooner."""
        turn, most = self.fresh("turn"), self.pick(3, 6, 11, lambda: self.few(scope))
        least, stride = self.pick(0, 0, 0, -2, lambda: self.few(scope)), self.pick(1, 1, 1, 2, 3)
        start, going, step = self.pick(
            (least, f"{turn} < {most}", f"{turn} += {stride}"),
            (least, f"{turn} <= {most}", f"{turn} = {turn} + {stride}"),
            (least, f"{most} > {turn}", f"{turn} += 1 + {self.axis()} % 2"),
            (most, f"{turn} > {least}", f"{turn} -= {stride}"),
        )
        also = self.of(BOOL, scope.child(counters=(*scope.counters, turn)), 1)
        head = self.pick(
            [f"while {going}:"],
            [f"while {going} and {also}:"],
            [f"while {also} and {going}:"],
            ["while True:", f"    if not {going}:", "        break"],
        )
        body = self.loop_body(scope, depth, [turn])
        steps_last = self.chance(0.5) and not any("continue" in line or line == "else:" for line in body)
        body.insert(len(body) if steps_last else 0, f"    {step}")
        scope.variables[turn] = INT
        return [f"{turn} = {start}", *head, *body]

    def sequence_loop(self, scope, depth):
        first, second = self.fresh("element"), self.fresh("element")
        row = "left[thread.y]" if self.rank > 1 else "left[1]"
        floats = self.pick(f"({self.leaf(FLOAT, scope)}, 1.5, -2.0)", *["v", row] * scope.in_kernel)
        ints = self.pick(f"(2, {self.leaf(INT, scope)})", "range(1, 4)", *["p"] * scope.in_kernel)
        target, source, counters, variables = self.pick(
            (first, floats, [], {first: FLOAT}),
            (first, ints, [], {first: INT}),
            (f"{first}, {second}", f"enumerate({floats})", [first], {second: FLOAT}),
            (f"{first}, {second}", f"zip({ints}, {floats})", [], {first: INT, second: FLOAT}),
        )
        return [f"for {target} in {source}:", *self.loop_body(scope, depth, counters, variables)]

    def dot_product(self, scope, depth):
        """The inner loop of a matrix product, over any stretch of the shared axis."""
        total, k, row = self.fresh(FLOAT), self.fresh("k"), "thread.y" if self.rank > 1 else "1"
        stop = self.pick(*["left.shape[1]"] * 3, "len(right) - 1", f"min({self.small(scope)}, len(right))")
        if self.gamble():
            stop = self.pick("len(right) + 1", "n")
        start = self.pick(0, 0, 0, 1, 2, 4, -1, f"abs({self.small(scope)}) % 5")
        bounds = self.pick(*[f"{start}, {stop}"] * 4, f"{start}, {stop}, 2", f"{stop} - 1, -1, -1")
        factor = self.pick(
            *[f"right[{k}, thread.x]"] * 3, f"left[0, {k}]", f"left[{row}, {k} - 1 + ({k} < 0)]", k
        )
        term = f"left[{row}, {k}] * {factor}"
        body = [self.pick(*[f"{total} += {term}"] * 3, f"{total} = max({total}, {term})")]
        if self.chance(0.25):
            body = self.leave(scope.child(counters=(*scope.counters, k), loops=scope.loops + 1), depth) + body
        scope.variables[total] = FLOAT
        return [f"{total} = 0.0", f"for {k} in range({bounds}):", *_indented(body)]


def _converted(value, kind, wanted):
    forms = {
        (BOOL, INT): "int({})",
        (BOOL, FLOAT): "float({})",
        (INT, FLOAT): "float({} % 1024)",
        (INT, BOOL): "({} % 3 == 1)",
        (FLOAT, BOOL): "({} > 1)",
        (FLOAT, INT): "int(max(-999.0, min(999.0, {} * 4)))",
    }
    return forms.get((kind, wanted), "{}").format(value)
