"""The GLSL expression for one node of a graph."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

from glkernel import _ir as ir
from glkernel._ir.graph import Node
from glkernel._ir.ops import COMPARISONS, OPS
from glkernel._ir.target.formula import Expr
from glkernel._ir.target.profile import Target
from glkernel._ir.types import WIDE

from . import literals, wide_literals
from .dialects import SYNTAX
from .library import Library
from .names import Namer

_SPECIAL = {
    "one": "float {} = gk_special.x;",
    "also_one": "float {} = abs(gk_special.x);",
    "zero": "float {} = gk_special.y;",
    "inf": "float {} = gk_special.z;",
    "nan": "float {} = gk_special.w;",
    "true": "bool {} = gk_special.x > 0.5;",
    "pixel": "vec2 {0} = gl_FragCoord.xy;\n    {0} = floor({0});",  # on Mesa, gl_FragCoord itself is mediump
}
_VECTORS_READ_IN_PLACE = 8
_PLAIN = re.compile(r"[\w.]+")


class Expressions:
    """Spells nodes, and collects the uniforms and library functions that they need.

    Every expression is safe as an operand: a name, a call, or in parentheses.
    """

    def __init__(self, target: Target, namer: Namer) -> None:
        self._namer = namer
        self._syntax = SYNTAX[target.dialect]
        self._native_ints = target.integers == "int"
        self._target = target
        self._specials: dict[str, str] = {}
        self._constants: dict[float, str] = {}
        self.library = Library(target)
        self.prologue: list[str] = []
        self.samplers: dict[ir.Buffer, str] = {}
        self.floats: dict[Expr, int] = {}
        self.ints: dict[Expr, int] = {}

    def type(self, type: ir.Type, width: int) -> str:
        if type in WIDE:
            return self.library.type(type, width)
        return (ir.FLOAT if type is ir.INT and not self._native_ints else type).spelled(width)

    def widen(self, node: Node, text: str, width: int) -> str:
        if node.width == width:
            return text
        type = self.type(node.type, width)
        return self.library.call("spread", 1, [bare(text)]) if type == "mat4" else f"{type}({bare(text)})"

    def special(self, name: str) -> str:
        if name not in self._specials:
            self._specials[name] = self._namer.fresh(name)
            self.prologue.append(_SPECIAL[name].format(self._specials[name]))
        return self._specials[name]

    def spell(self, node: Node, args: Sequence[str]) -> str:
        op, width = node.op.removesuffix("_wrapping"), node.width
        entry, own_type = OPS[op], self.type(node.type, width)
        if not self._native_ints and op not in COMPARISONS and op not in ("select", "vector", "swizzle"):
            args = [
                self._sealed(arg, text, i) for i, (arg, text) in enumerate(zip(node.args, args, strict=True))
            ]
        if args and op != "select" and (node.type in WIDE or node.args[0].type in WIDE):
            lanes = [bare(self.widen(arg, text, width)) for arg, text in zip(node.args, args, strict=True)]
            return self.library.call(node.args[0].type.prefix + op, width, lanes)
        match op:
            case "const" if node.type in WIDE:
                return wide_literals.spell(node.data, node.type, self._target, self._float)
            case "const":
                return self._literal(node)
            case "uniform":
                table, array = (self.ints, "gk_ints") if own_type == "int" else (self.floats, "gk_floats")
                vector, component = divmod(table.setdefault(node.data, len(table)), 4)
                return f"{self._uniform_vector(array, vector)}.{'xyzw'[component]}"
            case "pixel":
                return f"{self.special('pixel')}.{'xy'[node.data]}"
            case "question":
                return "gk_control.y" if self._native_ints else "float(gk_control.y)"
            case "fetch":
                if node.data not in self.samplers:
                    self.samplers[node.data] = self._namer.fresh(node.data.name)
                return f"{self._syntax.fetch}({self.samplers[node.data]}, {_call('vec2', args)})"
            case "swizzle":
                return f"{args[0]}.{''.join('xyzw'[lane] for lane in node.data)}"
            case "vector":
                return _call(own_type, args)
            case "as_int" | "as_float":
                return _call(own_type, args) if self._native_ints else args[0]
            case "to_int" | "to_float" if node.args[0].type is ir.BOOL:
                return _call(own_type, args)
            case "add" if (
                node.type is ir.INT and node.args[1].op == "const" and ir.INT.low < node.args[1].data < 0
            ):
                return _infix(node, args[0], "-", bare(args[1])[1:])
            case "pin" if node.type is ir.FLOAT:
                return f"({args[0]} * {self.special('one')})"
            case "pin_apart":
                return f"({args[0]} * {self.special('also_one')})"
            case "pin_literal":
                return _call("max" if node.args[0].data > 0 else "min", [args[0], self.special("zero")])
            case "pin":
                truth = self.special("true")
                return (
                    f"({args[0]} == {truth})" if width == 1 else _call("equal", [args[0], f"bvec4({truth})"])
                )
            case "any":
                return _call(op, args)

        # GLSL's operators on numbers also take vectors. Those that give a bool do not.
        if entry.glsl and (width == 1 or node.type is not ir.BOOL):
            if len(args) == 1:
                return f"({entry.glsl}{args[0]})"
            if node.type is ir.BOOL:
                return f"({args[0]} {entry.glsl} {args[1]})"
            return _infix(node, args[0], entry.glsl, args[1])
        if entry.width:
            return self.library.call(op, 1, [bare(text) for text in args])
        wide = [self.widen(arg, text, width) for arg, text in zip(node.args, args, strict=True)]
        if entry.glsl_vector:
            return _call(entry.glsl_vector, wide)
        if op == "select":
            # In a loop, `?:` must not become a branch: glsl/choice.glsl says why.
            if node.args[0].width == 1 and (not node.scope or all(map(_PLAIN.fullmatch, wide[1:]))):
                return f"({args[0]} ? {wide[1]} : {wide[2]})"
            op = node.type.prefix + ("pick" if width == 1 or node.type in WIDE else "select")
        elif node.args[0].type is ir.INT and node.type is not ir.FLOAT:
            op = ir.INT.prefix + op
        return self.library.call(op, width, [bare(text) for text in wide])

    def _uniform_vector(self, array: str, index: int) -> str:
        """Mesa 22 takes seconds over hundreds of reads that stand apart, so later vectors are read first."""
        element = f"{array}[{index}]"
        if index < _VECTORS_READ_IN_PLACE:
            return element
        if element not in self._specials:
            name = self._specials[element] = self._namer.fresh("uniforms")
            self.prologue.append(f"{'ivec4' if array == 'gk_ints' else 'vec4'} {name} = {element};")
        return self._specials[element]

    def _sealed(self, arg: Node, text: str, position: int) -> str:
        """Drivers regroup float sums, and another grouping of whole numbers may pass 2**24 and round."""
        if arg.type is ir.INT and arg.op in ("add", "sub"):
            return f"({text} * {self.special('also_one' if position else 'one')})"
        return text

    def _literal(self, node: Node) -> str:
        value = node.data
        if node.type is ir.BOOL:
            return "true" if value else "false"
        if node.type is ir.INT:
            text = f"{abs(value)}{'' if self._native_ints else '.0'}"
            return "(-2147483647 - 1)" if text == "2147483648" else f"(-{text})" if value < 0 else text
        return self._float(value)

    def _float(self, value: float) -> str:
        # Drivers fold arithmetic on a literal zero wrongly, and disagree on how to write inf and NaN.
        if math.isnan(value) or abs(value) in (0, math.inf):
            text = self.special("nan" if math.isnan(value) else "inf" if value else "zero")
        elif abs(value) > 1e38:  # browsers parse the largest float as inf
            text = f"({abs(value) / 4:.9e} * {self.special('one')} * (4.0 * {self.special('one')}))"
        elif literals.survives(abs(value)):
            text = literals.digits(abs(value))
        else:
            text = self._constant(abs(value))
        return f"(-{text})" if math.copysign(1, value) < 0 else text

    def _constant(self, value: float) -> str:
        if value not in self._constants:
            self._constants[value] = self._namer.fresh("constant")
            self.prologue.append(literals.declaration(self._constants[value], value))
        return self._constants[value]


def _infix(node: Node, left: str, symbol: str, right: str) -> str:
    """Arithmetic, without the parentheses that precedence makes needless."""
    products = ("mul", "mul_wrapping", "pin", "pin_apart")
    if node.args[0].op in products or (symbol != "*" and node.args[0].op in ("add", "sub")):
        left = bare(left)
    if symbol != "*" and node.args[1].op in products:
        right = bare(right)
    return f"({left} {symbol} {right})"


def _call(function: str, args: Sequence[str]) -> str:
    return f"{function}({', '.join(map(bare, args))})"


def bare(expression: str) -> str:
    """The expression without parentheses that enclose all of it."""
    if not expression.startswith("("):
        return expression
    depth = 0
    for character in expression[:-1]:
        depth += (character == "(") - (character == ")")
        if depth == 0:
            return expression
    return expression[1:-1]
