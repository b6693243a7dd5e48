"""Links the functions of `glsl/` that a shader uses.

The library is scalar GLSL, since drivers scalarise vectors anyway. A four-lane call goes through a
generated overload that calls the scalar function once per lane. The files use a few additions,
all resolved here:

    #if A && !B    with #elif, #else and #endif. The flags are ES300 (GLSL ES 3.00 or later), INT32
                   (kernel ints are GLSL ints), TRUST_<NAME> for each name in `Target.trusted`, and
                   NATIVE_FLOAT64 and NATIVE_INT64.
    #define        a constant or a type, for all files
    Int            the type of a kernel int: `int` or `float`
    Double, Long   a float64 and an int64: the driver's own, or else a `vec4`, with a `mat4` for four lanes
    0.1LF, 0.1lf   where float64 is emulated, a `vec2` of two floats with this sum, and a float
    inline         before a function of one expression that is also valid on vectors. The caller
                   gets that expression instead of a call.
    gk_<name>_pow2 stands in for gk_<name> where the second argument is a literal power of two

A literal that a browser would change becomes a variable of its function: see literals.py.
"""

from __future__ import annotations

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from glkernel._common.files import GLSL
from glkernel._ir import Type
from glkernel._ir.target.profile import Target
from glkernel._ir.types import NARROW, WIDE

from . import literals, wide_literals

_VECTORS = {type.glsl: type.spelled(4) for type in NARROW} | {type.glsl: f"{type.glsl}4" for type in WIDE}
_NATIVE = {"Double": "double", "Double4": "dvec4", "Long": "int64_t", "Long4": "i64vec4"}
_FUNCTION = re.compile(r"^(inline )?((\w+) gk_(\w+)\(([^)]*)\) \{(?:[^\n]*\}|\n.*?^\}))$", re.M | re.S)
_WORD = re.compile(r"(?<![\w.])[A-Za-z_]\w*")
_FLOAT = re.compile(r"(?<![\w.])(?:\d+\.\d*|\.\d+|\d+(?=e))(?:e[+-]?\d+)?(?![\w.])")
_LITERAL = re.compile(r"(?:i?vec4\()?(\d+\.?\d*(?:e[+-]?\d+)?)\)?")


@dataclass(frozen=True)
class _Function:
    name: str
    result: str
    parameters: tuple[tuple[str, str], ...]  # (type, name)
    text: str
    inline: bool

    @property
    def callees(self) -> list[str]:
        return re.findall(r"\bgk_(\w+)\(", self.text)[1:]

    def lanewise(self, matrices: Container[str]) -> str:
        """The overload for four lanes."""
        result = _VECTORS[self.result]
        parameters = ", ".join(f"{_VECTORS[type_]} {name}" for type_, name in self.parameters)
        lanes = ", ".join(
            f"gk_{self.name}({', '.join(_lane(name, lane, t in matrices) for t, name in self.parameters)})"
            for lane in range(4)
        )
        return f"{result} gk_{self.name}({parameters}) {{\n    return {result}({lanes});\n}}"

    def expand(self, width: int, args: Sequence[str]) -> str:
        """The expression of an inline function, on these arguments."""
        expression = self.text.partition("return ")[2].partition(";")[0]
        words = dict(_VECTORS) if width == 4 else {}
        for (_, name), arg in zip(self.parameters, args, strict=True):
            whole_argument = re.search(rf"(\(|, ){name}[,)]", expression)
            words[name] = arg if whole_argument else _operand(arg)
        return _operand(_substitute(expression, words))


def _lane(name: str, lane: int, of_matrix: bool) -> str:
    """Mesa 22 folds a subscript of a constant `i64vec4` to 0."""
    return f"{name}[{lane}]" if of_matrix else f"{name}.{'xyzw'[lane]}"


class Library:
    """The library functions that one shader calls."""

    def __init__(self, target: Target) -> None:
        flags = {f"TRUST_{name.upper()}" for name in target.trusted}
        flags |= {"ES300"} if target.dialect != "es100" else set()
        flags |= {"INT32"} if target.integers == "int" else set()
        flags |= {f"NATIVE_{name.upper()}" for name in target.native}
        self._functions = _load(frozenset(flags))
        self._types = {
            name: _NATIVE[name] if type.dtype in target.native else emulated
            for type in WIDE
            for name, emulated in ((type.glsl, "vec4"), (f"{type.glsl}4", "mat4"))
        }
        self._emulated = {type.glsl for type in WIDE if type.dtype not in target.native}
        self._linked: dict[tuple[str, int], str] = {}

    def type(self, type: Type, width: int) -> str:
        """The GLSL type of so many lanes of a wide type."""
        return self._types[type.glsl + "4" * (width == 4)]

    def call(self, name: str, width: int, args: Sequence[str]) -> str:
        """An expression, safe as an operand, that applies `name` to arguments of 1 or 4 lanes."""
        if f"{name}_pow2" in self._functions and _is_power_of_two(args[1]):
            name += "_pow2"
        function = self._functions[name]
        if function.inline:
            if function.callees:  # a second name for that function
                return self.call(function.callees[0], width, args)
            return _substitute(function.expand(width, args), self._types)
        self._link(function)
        if width == 4 and function.result in _VECTORS:
            self._linked.setdefault((name, 4), function.lanewise(self._emulated))
        return f"gk_{name}({', '.join(args)})"

    def source(self) -> str:
        """The definitions that the calls so far need, each before its first use."""
        source = "".join(f"{text}\n\n" for text in self._linked.values()).removesuffix("\n")
        return _substitute(source, self._types) if "Double" in source or "Long" in source else source

    def _link(self, function: _Function) -> None:
        if (function.name, 1) not in self._linked:
            for callee in function.callees:
                self._link(self._functions[callee])
            self._linked[function.name, 1] = function.text


@lru_cache(maxsize=32)
def _load(flags: frozenset[str]) -> dict[str, _Function]:
    words = {"Int": "int" if "INT32" in flags else "float"}
    code = []
    for line in _active_lines(flags):
        if line.startswith("#define"):
            _, name, value = line.split(maxsplit=2)
            words[name] = value
        else:
            code.append(line)
    words = {name: _substitute(value, words) for name, value in words.items()}
    source = _substitute("\n".join(code), words)
    if "NATIVE_FLOAT64" not in flags:
        source = wide_literals.as_floats(source)
    elif "TRUST_DOUBLES" not in flags:
        source = wide_literals.as_bits(source)
    functions = {}
    for inline, text, result, name, listed in _FUNCTION.findall(source):
        parameters = tuple(re.findall(r"(\w+) (\w+)(?:,|$)", listed))
        guarded = _guard_literals(text)
        functions[name] = _Function(name, result, parameters, guarded, bool(inline) and guarded == text)
    return functions


def _guard_literals(function: str) -> str:
    names: dict[float, str] = {}

    def guarded(found: re.Match[str]) -> str:
        value = float(found[0])
        return found[0] if literals.survives(value) else names.setdefault(value, f"constant{len(names)}")

    head, brace, body = _FLOAT.sub(guarded, function).partition("{")
    declarations = "".join(f"\n    {literals.declaration(name, value)}" for value, name in names.items())
    return head + brace + declarations + body


def _active_lines(flags: frozenset[str]) -> Iterator[str]:
    """The library's lines without comments, blank lines and branches that `flags` rule out."""
    branches: list[list[bool]] = []  # for each open #if, the conditions of its branches so far
    for line in _lines():
        directive, _, condition = line.partition(" ")
        if directive == "#if":
            branches.append([])
        if directive in ("#if", "#elif", "#else"):
            terms = condition.split(" && ") if condition else []
            branches[-1].append(all((term.lstrip("!") in flags) != term.startswith("!") for term in terms))
        elif directive == "#endif":
            branches.pop()
        elif all(held[-1] and not any(held[:-1]) for held in branches):
            yield line


@lru_cache(maxsize=1)
def _lines() -> tuple[str, ...]:
    text = "\n".join(path.read_text(encoding="utf-8") for path in sorted(GLSL.glob("*.glsl")))
    return tuple(filter(None, (line.partition("//")[0].rstrip() for line in text.splitlines())))


def _substitute(code: str, words: dict[str, str]) -> str:
    return _WORD.sub(lambda word: words.get(word[0], word[0]), code)


def _operand(expression: str) -> str:
    """The expression, in parentheses unless it is a name, a number, a call or already in them."""
    depth = 0
    for character in expression:
        depth += (character in "([") - (character in ")]")
        if depth == 0 and not (character.isalnum() or character in "_.)]"):
            return f"({expression})"
    return expression


def _is_power_of_two(expression: str) -> bool:
    literal = _LITERAL.fullmatch(expression)
    return literal is not None and float(literal[1]) in {2.0**exponent for exponent in range(31)}
