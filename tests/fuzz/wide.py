"""Random kernels over every type. Each statement is tried on numpy's own scalars, which gives its type."""

import cmath
import math
import random
import re
import warnings
from dataclasses import dataclass

import numpy as np

from .case import Case

INTS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
REALS = [*INTS, "bool_", *["float16", "float32", "float64", "float64"], "int64"]
COMPLEX = ["complex64", "complex128"]
SCOPE = {"np": np, "math": math, "cmath": cmath}
_PYTHON = {"int": int, "float": float, "complex": complex, "bool": bool}
#: The types that compute as numpy does even in a kernel of single precision.
_NAMED = {np.dtype(name).type for name in [*INTS, "float16", "float64", "complex128"]} - {np.int32, np.uint8}

_LITERALS = (
    "0 1 2 3 7 10 31 32 100 255 256 1000 65535 65537 16777217 2147483647 2654435761 0xFFFFFFFF 1099511627791 "
    "6364136223846793005 0x9E3779B97F4A7C15 (-1) (-3) (-128) 0.5 0.1 2.0 (-1.5) 1e-3 1e10 1e-50 3e200 True"
).split()
_FORMS = [
    *[f"{{0}} {symbol} {{1}}" for symbol in "+ - * + - * * / // % & | ^ < <= == != > >=".split()] * 3,
    *"{0} >> {n}, {0} << {n}, {0} >> {1}, {0} << {1}, {0} ** 2, {0} ** 3, -{0}, ~{0}, abs({0})".split(", "),
    *[f"np.{name}({{0}})" for name in REALS] * 2,
    *[f"{name}({{0}})" for name in "int float bool round math.floor math.ceil math.isnan".split()],
    *[f"np.{name}({{0}}, {{1}})" for name in "minimum maximum fmod power copysign fmin logical_and".split()],
    *[f"np.{name}({{0}})" for name in "sqrt floor ceil rint trunc sign abs square isfinite signbit".split()],
    *[
        "np.where({2}, {0}, {1}) * True",
        "np.clip({0}, 1, 100)",
        "divmod({0}, {1})[1]",
        "{0}.item()",
        "not {0}",
    ],
    *["math.sqrt({0})", "math.fmod({0}, {1})", "math.copysign({0}, {1})", "{0}.astype(np.int16)"],
]
_FUNCTIONS = [
    *[f"np.{name}({{0}})" for name in "exp log sin cos tan tanh arctan log1p expm1 cbrt log2 sinh".split()],
    *[f"math.{name}({{0}})" for name in "exp log sin cos atan erf asinh log10".split()],
    *["np.hypot({0}, {1})", "math.atan2({0}, {1})", "{0} ** {1}", "{0} ** 0.5"],
]
_MOVES = ["complex({0}, {1})", "{0}.real", "{0}.imag", "np.complex64({0})", "np.complex128({0})"]
_ON_COMPLEX = [
    *["{0}.conjugate()", "{0} * 1j", "{0} + (0.1 - 2j)", "abs({0})", "np.angle({0})", "cmath.phase({0})"],
    *[f"cmath.{name}({{0}})" for name in "sqrt exp log sin tanh".split()],
]


@dataclass(frozen=True)
class WideCase(Case):
    """A parameter's name is its type: `a_int8` is an array, `s_int8` numpy's scalar and `p_int` Python's.

    At single precision an array keeps its dtype, as a `gk.Array` does. Unless `like_numpy`, the kernel
    also mixes the types of 32 bits, among which it departs from numpy.
    """

    precision: str = "full"
    like_numpy: bool = True

    simplest = ()  # A literal has another type, and makes another kind of kernel.

    def argument(self, name, size, seed):
        form, _, dtype = name.partition("_")
        numbers = np.random.default_rng([seed, *name.encode()])
        if form == "p":
            narrow = {"int": "int32", "float": "float32", "complex": "complex64"}
            return _values(
                narrow.get(dtype, dtype) if self.precision == "single" else dtype, 1, numbers
            ).item()
        values = _values(dtype, size, numbers)
        return values if form == "a" else values[0]


def _values(dtype, size, numbers):
    """Small numbers, the ends of the type's range, and any at all."""
    dtype = np.dtype(dtype)
    if dtype.kind == "c":
        real, imaginary = (_values(np.finfo(dtype).dtype, size, numbers) for _ in range(2))
        return np.nan_to_num(np.stack([real, imaginary], -1), nan=1, posinf=2, neginf=3).view(dtype)[:, 0]
    if dtype.kind == "b":
        return numbers.random(size) < 0.5
    if dtype.kind == "f":
        top = np.finfo(dtype).maxexp
        options = [
            numbers.integers(-24, 25, size) / 4,
            numbers.normal(size=size) * 10.0 ** numbers.integers(-2, 4, size),
            numbers.normal(size=size) * 3,
            np.ldexp(numbers.uniform(-1, 1, size), numbers.integers(8 - top, top, size)),
            numbers.choice([np.nan, np.inf, -np.inf, 0.0, 1.0, 2.0**10, 0.1], size),
        ]
        return np.choose(numbers.choice(5, size, p=[0.3, 0.3, 0.2, 0.1, 0.1]), options).astype(dtype)
    limits = np.iinfo(dtype)
    small, anywhere = numbers.integers(-20, 21, size), numbers.integers(limits.min, limits.max, size, dtype)
    near = numbers.integers(0, 3, size, dtype)
    options = [
        (small if limits.min else abs(small)).astype(dtype),
        anywhere,
        anywhere >> numbers.integers(0, limits.bits, size, dtype),
        np.where(small > 0, dtype.type(limits.max) - near, dtype.type(limits.min) + near),
    ]
    return np.choose(numbers.choice(4, size, p=[0.4, 0.2, 0.25, 0.15]), options)


def wide_numbers(choose, size, complex_arithmetic=False):
    precision = choose.choice(["full", "full", "single"])
    writer = _Writer(choose, precision, precision == "full" or choose.random() < 0.6, complex_arithmetic)
    source = writer.kernel(choose.randint(2, size + 2))
    calls = (((choose.choice([23, 29, 37]),), choose.randrange(1000)),)
    options = choose.choice([{}, {}, {}, {"lanes": 1}, {"lanes": 4}])
    variant = choose.choice(["", "", "large", "general"])
    return WideCase(
        source, calls, variant=variant, options=options, precision=precision, like_numpy=writer.like_numpy
    )


class _Writer:
    """`types` has the class of each variable's value, as numpy and Python have it."""

    def __init__(self, choose: random.Random, precision, like_numpy, complex_arithmetic):
        self.choose, self.pick = choose, choose.choice
        self.is_single, self.like_numpy, self.on_complex = (
            precision == "single",
            like_numpy,
            complex_arithmetic,
        )
        self.types, self.lines, self.unused = {}, [], []
        self.functions_left = self.pick([0, 0, 1, 2])  # Each takes a driver a while to compile.

    def kernel(self, size):
        for _ in range(self.pick([2, 3, 4])):
            self.load()
        for _ in range(size):
            self.pick([self.operation] * 8 + [self.branch, self.loop, self.lookup])()
        results = self.unused[-4:]
        parameters = sorted(set(re.findall(r"\b[asp]_\w+", "\n".join(self.lines))))
        body = [*self.lines, f"return {', '.join(results)},"]
        return "\n".join([f"def kernel({', '.join(parameters)}):", *(f"    {line}" for line in body)]) + "\n"

    def define(self, kind, *lines, read=()):
        name = f"v{len(self.types)}"
        self.lines += [line.replace("$", name) for line in lines]
        self.types[name] = kind
        self.unused = [other for other in self.unused if other not in read] + [name]

    def load(self):
        dtype = self.pick(REALS + COMPLEX * (5 if self.on_complex else self.pick([0, 1])))
        form = self.pick("aaaaaspt") if self.types else "a"
        if form == "t":
            self.define(int, "$ = thread.x")
        elif form == "p":
            name = self.pick(["int", "float", "bool", *["complex"] * self.on_complex])
            self.define(_PYTHON[name], f"$ = p_{name}")
        elif form == "s" and not self.is_single:
            self.define(getattr(np, dtype), f"$ = s_{dtype}")
        elif (
            self.is_single
            and dtype in ("int64", "uint32", "uint64", "float64")
            and self.choose.random() < 0.4
        ):
            source = "float32" if dtype == "float64" else "int32"
            self.define(getattr(np, dtype), f"$ = np.{dtype}(a_{source}[thread.x])")
        else:
            self.define(getattr(np, dtype), f"$ = a_{dtype}[thread.x]")

    def variable(self):
        return self.pick([*self.types, *self.unused * 2])

    def result(self, expression, **more):
        """The class of its value, or None if numpy refuses it."""
        samples = {name: kind(3) for name, kind in {**self.types, **more}.items()}
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                warnings.simplefilter("error", getattr(np, "exceptions", np).ComplexWarning)
                return type(eval(expression, SCOPE, samples))
        except (ArithmeticError, AttributeError, TypeError, ValueError, Warning):
            return None

    def is_allowed(self, form, operands, result):
        """Leaves out what the manual lists as departures from Python and numpy."""
        kinds = [self.types[name] for name in operands[:2] if name in self.types]
        is_weak = all(kind in _PYTHON.values() for kind in kinds)
        if not kinds or (is_weak and ("** {1}" in form or "0.5" in form or "<< {1}" in form)):
            return False
        if form.startswith(("math.floor", "math.ceil")) and kinds[0] in (np.int64, np.uint64):
            return False  # Python makes a float of it on the way.
        if "where" in form and any(len(name) > 3 for name in operands):
            return False  # It would wrap a large literal.
        if "imag" in form and self.is_single and not issubclass(kinds[0], complex | np.complexfloating):
            return False  # It is a constant, so `int()` of it would be a literal.
        if form.startswith(("~", "{0}.")) and (kinds[0] is bool or (self.is_single and kinds[0] is np.bool_)):
            return False
        if any(issubclass(kind, complex | np.complexfloating) for kind in kinds):
            ordered = re.search(
                r"[<>]|mum|fmin|clip|^(np\.)?(u?int|float|round)|math\.(?<!cmath\.)|astype", form
            )
            if form == _MOVES[0] or (ordered if self.on_complex else form not in _MOVES):
                return False
        if not self.like_numpy:  # What numpy has as unsigned may be an int32.
            return not (np.uint64 in kinds and len(kinds) > 1 and re.search(r"[&|^]|<<|>>", form))
        if not self.is_single:
            return True
        if form.startswith(("math.", "cmath.", "int", "float", "round", "complex")) or "item" in form:
            return all(kind in _NAMED and np.dtype(kind).itemsize >= 4 for kind in kinds)
        if re.fullmatch(r"np\.(u?int(8|16)|int32)\(.*|.*astype.*", form) or np.bool_ in kinds:
            return False
        return bool(_NAMED.intersection(kinds)) or (result in _NAMED and form[3:-5] in REALS + COMPLEX)

    def operation(self):
        for _ in range(100):
            is_function = self.functions_left and self.choose.random() < 0.25
            forms = _FORMS + _MOVES + (_MOVES + _ON_COMPLEX) * 4 * self.on_complex
            form = self.pick(_FUNCTIONS if is_function else forms)
            operands = [self.variable() for _ in range(3)]
            if "{1}" in form and self.choose.random() < 0.35:
                operands[self.pick([0, 1, 1, 1])] = self.pick(_LITERALS)
            operands = operands[: len(set(re.findall(r"{\d}", form)))]
            expression = form.format(*operands, n=self.pick([1, 3, 7, 8, 13, 16, 31, 32, 33, 47, 63]))
            if self.is_allowed(form, operands, np.float64) and (kind := self.result(expression)):
                if self.is_allowed(form, operands, kind) and kind is not np.ndarray:
                    self.functions_left -= bool(is_function)
                    return self.define(kind, f"$ = {expression}", read=operands)
        return self.load()

    def alike(self):
        """Two variables of one type, which is therefore that of a variable that may hold either."""
        first = self.variable()
        return first, self.pick([name for name, kind in self.types.items() if kind is self.types[first]])

    def branch(self):
        (first, second), test = self.alike(), self.variable()
        if issubclass(self.types[test], complex | np.complexfloating):
            test += ".real"
        lines = self.pick(
            [
                [f"$ = {first} if {test} > 1 else {second}"],
                [f"if {test}:", f"    $ = {first}", "else:", f"    $ = {second}"],
                [f"$ = {self.pick(['min', 'max'])}({first}, {second})"],
            ][: 2 if issubclass(self.types[first], complex | np.complexfloating) else 3]
        )
        self.define(self.types[first], *lines, read=(first, second))

    def lookup(self):
        first, second = self.alike()
        lines = [
            f"$s = [{first}, {second}, {first}]",
            f"$s[thread.x % 2 * 2] = {second}",
            "$ = $s[thread.x % 3]",
        ]
        self.define(self.types[first], *lines, read=(first, second))

    def loop(self):
        """A total that starts as a literal takes the type of what is added to it."""
        term = self.variable()
        start, symbol = self.pick(["0", "1", "0.0", term]), self.pick("++*^-")
        form = self.pick([f"$ {symbol} {term}", f"$ * 3 {symbol} {term}", f"$ {symbol} ({term} + k)"])
        first = self.result(form.replace("$", start), k=int)
        if (
            first is None
            or first is int
            or self.result(form.replace("$", "total"), total=first, k=int) is not first
            or not self.is_allowed(form, [term], first)
        ):
            return self.operation()
        trips = self.pick(["3", "thread.x % 4 + 1"])
        return self.define(first, f"$ = {start}", f"for k in range({trips}):", f"    $ = {form}", read=[term])
