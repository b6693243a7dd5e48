"""Random expressions of a given type, as source text."""

from dataclasses import dataclass, field, replace

FLOAT, INT, BOOL = "float", "int", "bool"
_AXES = ("thread.x", "thread.y", "thread.z")


@dataclass(frozen=True)
class Helper:
    name: str
    parameters: tuple
    results: tuple


@dataclass(frozen=True)
class Scope:
    """What the code at some point may use. `counters` are small ints that it must not assign."""

    variables: dict = field(default_factory=dict)
    counters: tuple = ()
    lists: dict = field(default_factory=dict)
    in_kernel: bool = True
    loops: int = 0

    def child(self, **changes):
        return replace(self, variables=dict(self.variables), lists=dict(self.lists), **changes)

    def named(self, kind):
        return [name for name, has in self.variables.items() if has == kind]


class Expressions:
    """If `risky`, some expressions can fail. With `bits`, ints come near ±2**bits."""

    def __init__(self, random, rank, bits, risky, noisy):
        self.random, self.rank, self.bits, self.risky = random, rank, bits, risky
        self.noisy = noisy
        self.helpers = []

    def pick(self, *options):
        """One of `options`. A function is called, so that only the chosen text is generated."""
        chosen = self.random.choice(options)
        return chosen() if callable(chosen) else chosen

    def chance(self, probability):
        return self.random.random() < probability

    def gamble(self):
        return self.risky and self.chance(0.25)

    def of(self, kind, scope, depth=2):
        if depth <= 0 or self.chance(0.15):
            return self.leaf(kind, scope)
        callable_here = [helper for helper in self.helpers if helper.results == (kind,)]
        if callable_here and self.chance(0.25):
            return self.call(self.random.choice(callable_here), scope)
        if self.chance(0.1):
            first, second = self.of(kind, scope, depth - 1), self.operand(kind, scope, depth - 1)
            return f"({first} if {self.of(BOOL, scope, depth - 1)} else {second})"
        return {FLOAT: self.real, INT: self.whole, BOOL: self.truth}[kind](scope, depth - 1)

    def operand(self, kind, scope, depth):
        return self.literal(kind) if self.chance(0.4) else self.of(kind, scope, depth)

    def literal(self, kind):
        if kind == BOOL:
            return self.pick("True", "False")
        if kind == FLOAT:
            if self.noisy and self.chance(0.3):
                return self.pick("1e8", "(-1e8)", "16777216.0")
            return self.pick("0.0", "1.0", "0.5", "2.0", "(-1.0)", "1.5", "(-0.25)", "3.0", "(-2.5)")
        if self.bits and self.chance(0.3):
            top = 1 << self.bits
            return f"({self.pick(top - 1, 1 - top, -top, top // 2, top // 3, 65535, 65536, 46341, 4097)})"
        return self.pick("0", "1", "1", "2", "3", "4", "5", "7", "8", "(-1)", "(-2)", "(-7)", "100", "255")

    def leaf(self, kind, scope):
        named = scope.named(kind) + (list(scope.counters) if kind == INT else [])
        if named and self.chance(0.55):
            return self.random.choice(named[-4:])
        lists = [name for name, (has, _) in scope.lists.items() if has == kind]
        if lists and self.chance(0.5):
            return self.list_element(self.random.choice(lists), scope)
        if not scope.in_kernel:
            return self.random.choice(named) if named else self.pick(*self.from_thread(kind))
        if kind == FLOAT:
            return self.pick("s", lambda: self.lookup("v", scope), *[lambda: self.nearby("a", scope)] * 3)
        if kind == BOOL:
            compared = lambda: self.comparison(scope, 0)  # noqa: E731
            return self.pick("flag", lambda: self.nearby("w", scope), compared, compared, compared)
        return self.pick(
            "n", "g", "thread.x", self.axis, f"thread.shape[{self.random.randrange(self.rank)}]",
            lambda: self.nearby("q", scope), lambda: self.nearby("q", scope), lambda: self.nearby("u", scope),
            lambda: self.lookup("p", scope),
        )  # fmt: skip

    def from_thread(self, kind):
        return {FLOAT: [f"({self.axis()} * 0.5)"], INT: [self.axis()], BOOL: [f"({self.axis()} % 3 == 1)"]}[
            kind
        ]

    def axis(self):
        return self.random.choice(_AXES[: self.rank])

    def small(self, scope):
        """An int of a few bits, which may or may not vary between threads."""
        options = [self.axis, lambda: f"({self.leaf(INT, scope)} % {self.pick(2, 3, 5)})", *scope.counters]
        return self.pick(*options, *["n"] * scope.in_kernel)

    def index(self, extent, scope):
        """Any index into an axis of that extent."""
        value = self.pick(lambda: self.small(scope), lambda: self.leaf(INT, scope))
        if self.gamble():
            return self.pick(value, f"{value} % ({extent} + 1)", f"-{value}")
        return self.pick(
            f"{value} % {extent}", f"{value} % {extent}", f"min(max({value}, 0), {extent} - 1)",
            f"{value} % {extent} - {extent}", f"{extent} - 1 - {value} % {extent}", "0", "-1",
        )  # fmt: skip

    def lookup(self, array, scope):
        return f"{array}[{self.index(f'len({array})', scope)}]"

    def list_element(self, name, scope):
        length = scope.lists[name][1]
        return f"{name}[{self.random.randrange(length) if self.chance(0.3) else self.index(length, scope)}]"

    def nearby(self, array, scope):
        """An element at or near the thread's own position, with the border handled in some usual way."""
        if self.chance(0.3):
            return f"{array}[thread.index]"
        indices, guards = [], []
        for axis, own in enumerate(reversed(_AXES[: self.rank])):
            extent = f"{array}.shape[{axis}]"
            step = self.pick(1, 1, 1, 2, 3, 4, 5, *scope.counters, "n")
            moved = f"{own} {self.pick('+', '-')} {step}"
            style = self.random.randrange(9) if self.chance(0.75 if own == "thread.x" else 0.3) else None
            if style is None:
                indices.append(own)
            elif self.gamble():
                indices.append(moved)
            elif style < 3:
                indices.append(moved)
                guards.append(self.guard(own, moved, step, extent))
            elif style == 3:
                indices.append(f"min(max({moved}, 0), {extent} - 1)")
            elif style == 4:
                indices.append(f"({moved}) % {extent}")
            elif style == 5:
                indices.append(self.pick(f"{own} - 1", f"-1 - {own}", f"{extent} - 1 - {own}"))
            elif style == 6:
                indices.append(
                    self.pick(f"{own} // 2", f"{own} * 2 % {extent}", f"{own} & ~3", f"{own} >> 2")
                )
            elif style == 7:
                # Reductions and scans read with a stride, or from the start of a group of threads.
                stride = self.pick(2, 3, 4, 8)
                start = self.pick(f"{stride} * {own}", f"{own} // {stride} * {stride}", f"({own} ^ {stride})")
                indices.append(f"{start} + {self.random.randrange(stride)}")
                guards.append(f"{indices[-1]} < {extent}")
            else:
                indices.append(self.index(extent, scope))
        element = f"{array}[{self.pick(', ', ', ', '][').join(indices)}]"
        if not guards:
            return element
        kind = {"a": FLOAT, "w": BOOL}.get(array, INT)
        return f"({element} if {' and '.join(guards)} else {self.literal(kind)})"

    def guard(self, own, moved, step, extent):
        if self.gamble():
            return self.pick(
                f"{moved} <= {extent}", f"-{extent} - 1 <= {moved} < {extent}", f"not {extent} < {moved}"
            )
        if not isinstance(step, int):
            return self.pick(f"0 <= {moved} < {extent}", f"not ({moved} < 0 or {moved} >= {extent})")
        if "+" in moved:
            return self.pick(f"{moved} < {extent}", f"{own} < {extent} - {step}", f"{extent} > {moved}")
        return self.pick(f"{own} >= {step}", f"{moved} >= 0", f"{own} > {step - 1}")

    def call(self, helper, scope):
        arguments = [self.operand(kind, scope, 1) for _, kind in helper.parameters]
        if self.chance(0.25):
            arguments[-1] = f"{helper.parameters[-1][0]}={arguments[-1]}"
        elif self.chance(0.25):
            arguments.pop()
        return f"{helper.name}({', '.join(arguments)})"

    def pair(self, kind, scope, depth):
        both = [self.of(kind, scope, depth), self.operand(kind, scope, depth)]
        return both if self.chance(0.7) else both[::-1]

    def divisor(self, scope, depth):
        if self.gamble():
            return self.small(scope)
        return self.pick(
            *"2 3 4 7 8 10 33 41 256 1000 (-2) (-3) (-8)".split(),
            *[lambda: f"({self.of(INT, scope, depth)} {self.pick('or 3', '| 1')})"] * 4,
            lambda: f"({self.axis()} + 1)",
        )

    def at_a_boundary(self, scope):
        """An operation whose cheapest form depends on a range, behind a test that is within one of it."""
        value, edge = (
            self.pick(lambda: self.small(scope), lambda: self.leaf(INT, scope)),
            self.pick(0, 1, 2, 4),
        )
        if self.bits and self.chance(0.4):
            value, edge = self.leaf(INT, scope), (1 << self.bits) - self.pick(2, 3, 5)
        uses = [
            "({} // 3)",
            "({} % 5)",
            "abs({})",
            "({} & 6)",
            "({} ^ 5)",
            "({} >> 1)",
            "max({}, 0)",
            "min({}, 0)",
        ]
        uses += ["int({} > 0)", "int({} != 0)", "int({} < 0)", "(7, 8, 9)[max(-3, min({}, 2))]"]
        if self.risky:
            uses += ["(12 // {})", "(1 << min({}, 9))"]
        first, second = (
            self.pick(*uses).format(f"({value} - {edge + self.pick(0, 0, 0, 1, -1)})") for _ in "ab"
        )
        return f"({first} if {value} {self.pick('<', '<', '<=', '>', '>=', '==', '!=')} {edge} else {second})"

    def whole(self, scope, depth):
        if self.chance(0.2):
            return self.at_a_boundary(scope)

        def value(kind=INT):
            return self.of(kind, scope, depth)

        def binary(*operators):
            return "({1} {0} {2})".format(self.pick(*operators), *self.pair(INT, scope, depth))

        def shift():
            most = self.pick(7, 7, self.bits or 7)
            count = self.pick(self.random.randint(0, most), f"({self.leaf(INT, scope)} % {most + 2})")
            return (
                f"({value()} {self.pick('<<', '>>', '>>')} {self.small(scope) if self.gamble() else count})"
            )

        def divided():
            return f"({value()} {self.pick('//', '%')} {self.divisor(scope, depth)})"

        def rounded():
            function = self.pick("int", "round", "math.floor", "math.ceil")
            return (
                f"{function}({value(FLOAT)})"
                if self.risky
                else f"{function}(max(-99.0, min(99.0, {value(FLOAT)})))"
            )

        return self.pick(
            lambda: binary("+", "-"), lambda: binary("+", "-"), lambda: binary("*"), divided, divided, shift,
            lambda: binary("&", "|", "^"), rounded,
            lambda: f"({value()} & {self.pick(1, 3, 7, 12, 255, -4, 65535)})",
            lambda: "{}({}, {})".format(self.pick("min", "max"), *self.pair(INT, scope, depth)),
            lambda: self.pick("(-{})", "(~{})", "abs({})", "({} ** 2)").format(value()),
            lambda: self.pick(
                lambda: f"int({value(BOOL)})", lambda: f"({value(BOOL)} + {value()})",
                lambda: binary("and", "or"),
                lambda: f"({self.small(scope)} ** ({self.leaf(INT, scope)} & 3))",
                lambda: f"divmod({value()}, {self.divisor(scope, 0)})[{self.pick(0, 1)}]",
                lambda: f"(3, -1, 4, 9)[{self.index(4, scope)}]",
            ),
        )  # fmt: skip

    def cancelling(self, scope, depth):
        """Sums that an optimiser would simplify if floats were real numbers."""
        x, y = (
            self.of(FLOAT, scope, depth),
            self.pick("1e8", "12582912.0", lambda: self.operand(FLOAT, scope, 0)),
        )
        return self.pick(
            f"({x} + {y})", f"({x} - {y})", f"({y} - {x})", f"({x} + {y})", f"(({x} + {y}) - {y})",
            f"(({y} - {x}) + {x})", f"({x} - {x})", f"(-{x})", f"abs({x})",
            f"min({x}, {y})", f"max({y}, {x})",
            f"({x} if {x} {self.pick('<', '>=', '==', '!=')} {y} else {y})",
            f"({x} * {self.pick(0.0, 1.0, -1.0, 2.0)})",
        )  # fmt: skip

    def real(self, scope, depth):
        if self.chance(0.9 if self.noisy else 0.1):
            return self.cancelling(scope, depth)

        def value(kind=FLOAT):
            return self.of(kind, scope, depth)

        def binary(*operators):
            return "({1} {0} {2})".format(self.pick(*operators), *self.pair(FLOAT, scope, depth))

        def approximate():
            form = self.pick(
                "math.sqrt(abs({}))", "math.tanh({})", "(1.0 / (abs({}) + 1.0))", "math.atan({})"
            )
            return form.format(value())

        functions = ("min", "max", "np.minimum", "np.maximum")
        unary = (
            "(-{})",
            "abs({})",
            "np.floor({})",
            "np.ceil({})",
            "np.trunc({})",
            "np.rint({})",
            "np.sign({})",
        )
        return self.pick(
            lambda: binary("+", "-"), lambda: binary("+", "-"), lambda: binary("+", "-"), lambda: binary("*"),
            lambda: "{}({}, {})".format(self.pick(*functions), *self.pair(FLOAT, scope, depth)),
            lambda: self.pick(*unary).format(value()),
            lambda: self.pick("float({})", "({} * 0.5)", "({} / 4)").format(value(INT)),
            lambda: f"({value()} {self.pick('+', '*', '-')} {self.small(scope)})",
            lambda: self.pick(
                approximate, lambda: f"({value()} / {self.pick(2, 4.0, -0.5)})", lambda: f"({value()} ** 2)",
                lambda: f"({value()} {self.pick('%', '//')} {self.pick(2.0, 0.5, -4.0, 3.0)})",
                lambda: f"np.clip({value()}, -1.5, 2.0)", lambda: f"({value(BOOL)} * {value()})",
            ),
        )  # fmt: skip

    def comparison(self, scope, depth):
        operators = ("<", "<=", ">", ">=", "==", "!=")
        if self.chance(0.3):
            bound = self.pick(0, 1, 2, 3, 4, "thread.shape[-1] - 1", lambda: self.small(scope))
            return f"({self.small(scope)} {self.pick(*operators)} {bound})"
        kind = FLOAT if self.noisy else self.pick(FLOAT, INT)
        first, second = self.pair(kind, scope, depth)
        chained = f" {self.pick(*operators)} {self.operand(kind, scope, 0)}" if self.chance(0.15) else ""
        return f"({first} {self.pick(*operators)} {second}{chained})"

    def truth(self, scope, depth):
        def value(kind=BOOL):
            return self.of(kind, scope, depth)

        return self.pick(
            *[lambda: self.comparison(scope, depth)] * 5,
            lambda: f"({value()} {self.pick('and', 'or')} {value()})",
            lambda: f"({value()} {self.pick('and', 'or', '&', '|', '^', '==', '!=')} {value()})",
            lambda: f"(not {value(self.pick(BOOL, BOOL, INT, FLOAT))})",
            lambda: f"math.{self.pick('isnan', 'isinf', 'isfinite')}({value(FLOAT)})",
        )
