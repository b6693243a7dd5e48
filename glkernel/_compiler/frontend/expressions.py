"""Evaluating expressions. Long sums and chains of conditionals are walked without recursion."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from glkernel import _ir as ir

from . import (
    arithmetic,
    attributes,
    calls,
    control,
    iteration,
    limits,
    lists,
    names,
    operators,
    reductions,
    sequences,
)
from .context import Context
from .values import Foreign, Maybe, Text, Value, describe, is_constant, is_number, type_of

SYMBOLS: dict[type[ast.AST], str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%",
    ast.Pow: "**", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^", ast.LShift: "<<", ast.RShift: ">>",
    ast.MatMult: "@", ast.USub: "-", ast.UAdd: "+", ast.Invert: "~",
    ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
    ast.Is: "is", ast.IsNot: "is not", ast.In: "in", ast.NotIn: "not in",
}  # fmt: skip

_ONE_RESULT = "return one value for each thread."
_REFUSALS: dict[type[ast.AST], tuple[str, str]] = {
    ast.Yield: ("'yield'", _ONE_RESULT),
    ast.YieldFrom: ("'yield'", _ONE_RESULT),
    ast.Await: ("'await'", "call a plain function."),
    ast.SetComp: ("a set comprehension", "use a list."),
    ast.DictComp: ("a dict comprehension", "use a list."),
    ast.Set: ("a set", "use a tuple or a list."),
}


def evaluate(t: Context, node: ast.expr) -> Value:
    value = evaluate_optional(t, node)
    if type(value) is Maybe:
        with t.at(node):
            return names.definite(t, value)
    return value


def evaluate_optional(
    t: Context, node: ast.expr, visit: Callable[[Context, Any], Value] | None = None
) -> Value:
    outer, t.node = t.node, node
    t.expression_depth += 1
    try:
        t.spend()
        if t.expression_depth > limits.EXPRESSION_DEPTH:
            t.exceed(
                f"expressions are nested more than {limits.EXPRESSION_DEPTH} deep, the limit",
                "give names to some of the inner parts.",
            )
        return (visit or _VISITORS.get(type(node), _refuse))(t, node)
    finally:
        t.node = outer
        t.expression_depth -= 1


def condition(t: Context, node: ast.expr) -> Value:
    return evaluate_optional(t, node, _truth)


def _truth(t: Context, node: ast.expr) -> Value:
    if isinstance(node, ast.BoolOp):
        return _bool_op(t, node, condition)
    return arithmetic.truth(t, _VISITORS.get(type(node), _refuse)(t, node))


def _refuse(t: Context, node: ast.expr) -> Value:
    what, fix = _REFUSALS.get(type(node), ("this kind of expression", "write it another way."))
    t.fail(f"{what} cannot be used in a kernel", fix)


def _constant(t: Context, node: ast.Constant) -> Value:
    return Foreign(node.value) if isinstance(node.value, bytes) else node.value


def _binary(t: Context, node: ast.BinOp) -> Value:
    chain = [node]
    while isinstance(chain[-1].left, ast.BinOp):
        chain.append(chain[-1].left)
    value = evaluate(t, chain[-1].left)
    for link in reversed(chain):
        t.node = link
        value = operators.binary(t, SYMBOLS[type(link.op)], value, evaluate(t, link.right))
    return value


def _unary(t: Context, node: ast.UnaryOp) -> Value:
    if isinstance(node.op, ast.Not):
        return arithmetic.negate(t, condition(t, node.operand))
    return operators.unary(t, SYMBOLS[type(node.op)], evaluate(t, node.operand))


def _bool_op(
    t: Context, node: ast.BoolOp, operand: Callable[[Context, ast.expr], Value] = evaluate_optional
) -> Value:
    value = operand(t, node.values[0])
    for following in node.values[1:]:
        value = _short_circuit(t, value, isinstance(node.op, ast.And), partial(operand, t, following))
    return value


def _short_circuit(t: Context, left: Value, is_and: bool, right: control.Action) -> Value:
    truth = arithmetic.truth(t, left)
    if is_number(left) and type_of(left) is ir.BOOL:
        left = not is_and  # What it must be whenever the right side is skipped.
    if is_and:
        return names.usable(t, control.when(t, truth, right, lambda: left), "the result")
    kept = left.value if type(left) is Maybe else left
    return names.usable(t, control.when(t, truth, lambda: kept, right), "the result")


def _compare(t: Context, node: ast.Compare) -> Value:
    if isinstance(node.ops[0], ast.Is | ast.IsNot | ast.Eq | ast.NotEq) and _is_none(node.comparators[0]):
        operands = [evaluate_optional(t, node.left)]
    else:
        operands = [evaluate(t, node.left)]

    def link(op: ast.cmpop, right: ast.expr) -> Value:
        if isinstance(right, ast.Set) and isinstance(op, ast.In | ast.NotIn):
            operands.append(tuple(elements(t, right.elts)))
        else:
            operands.append(evaluate(t, right))
        return operators.compare(t, SYMBOLS[type(op)], operands[-2], operands[-1])

    value = link(node.ops[0], node.comparators[0])
    for op, right in zip(node.ops[1:], node.comparators[1:], strict=True):
        value = _short_circuit(t, value, True, partial(link, op, right))
    return value


def _is_none(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and node.value is None


def _conditional(t: Context, node: ast.expr) -> Value:
    arms = []
    while isinstance(node, ast.IfExp):
        arms.append((partial(condition, t, node.test), partial(evaluate_optional, t, node.body)))
        node = node.orelse
    return names.usable(t, control.choose(t, arms, partial(evaluate_optional, t, node)), "the result")


def _walrus(t: Context, node: ast.NamedExpr) -> Value:
    value = evaluate_optional(t, node.value)
    t.bind(node.target.id, value)
    return value


def elements(t: Context, nodes: Sequence[ast.expr]) -> list[Value]:
    values = []
    for node in nodes:
        if isinstance(node, ast.Starred):
            values += iteration.items(t, evaluate(t, node.value), "unpack")
        else:
            values.append(evaluate_optional(t, node))
    return values


def call(t: Context, node: ast.Call, discard: bool = False) -> Value:
    function = evaluate(t, node.func)
    if isinstance(function, Foreign) and function.obj is print and t.dialect.output(t, node):
        return None
    if isinstance(function, Foreign) and (function.obj is print or function.obj is breakpoint):
        for inner in ast.walk(node):
            if isinstance(inner, ast.NamedExpr):
                t.fail("the device skips print() and its arguments", "move ':=' to a line of its own.", inner)
        return None
    if reductions.applies(t, function, node):
        return reductions.reduce(t, function, node)
    args = elements(t, node.args)
    kwargs: calls.Keywords = {}
    for keyword in node.keywords:
        value = evaluate_optional(t, keyword.value)
        if keyword.arg is None and not isinstance(value, dict):
            t.fail(f"'**' cannot unpack {describe(value)} in a kernel", "write out the keywords.", keyword)
        added = {keyword.arg: value} if keyword.arg else value
        if repeated := sorted(kwargs.keys() & added.keys()):
            t.fail(f"the argument '{repeated[0]}' is given twice", "remove one.", keyword)
        kwargs.update(added)
    return calls.invoke(t, function, args, kwargs, discard)


def _dict(t: Context, node: ast.Dict) -> Value:
    entries = {}
    for key, value in zip(node.keys, node.values, strict=True):
        if key is None:
            t.fail("'**' cannot be used inside a dict in a kernel", "write out the entries.", value)
        name = sequences.static_key(t, evaluate(t, key))
        entries[name] = evaluate(t, value)
    return entries


def _slice(t: Context, node: ast.Slice) -> Value:
    return slice(*[part and evaluate(t, part) for part in (node.lower, node.upper, node.step)])


def _f_string(t: Context, node: ast.JoinedStr) -> Value:
    parts = []
    for part in node.values:
        value = evaluate(t, part.value if isinstance(part, ast.FormattedValue) else part)
        if isinstance(part, ast.FormattedValue) and (is_constant(value) or isinstance(value, str | None)):
            value = repr(value) if part.conversion in (ord("r"), ord("a")) else value
            specification = evaluate(t, part.format_spec) if part.format_spec else ""
            try:
                value = format(value, specification)
            except (TypeError, ValueError) as error:
                t.fail(f"cannot format this value: {error}", "correct the format.")
        parts.append(value)
    return "".join(parts) if all(isinstance(part, str) for part in parts) else Text(tuple(parts))


_VISITORS: dict[type[ast.AST], Callable[[Context, Any], Value]] = {
    ast.Attribute: lambda t, node: attributes.attribute(t, evaluate(t, node.value), node.attr),
    ast.BinOp: _binary,
    ast.BoolOp: _bool_op,
    ast.Call: call,
    ast.Compare: _compare,
    ast.Constant: _constant,
    ast.Dict: _dict,
    ast.GeneratorExp: iteration.generator,
    ast.IfExp: _conditional,
    ast.JoinedStr: _f_string,
    ast.Lambda: calls.closure,
    ast.List: lambda t, node: lists.make(t, [names.definite(t, item) for item in elements(t, node.elts)]),
    ast.ListComp: lambda t, node: lists.make(t, iteration.items(t, iteration.generator(t, node), "list")),
    ast.Name: lambda t, node: names.variable(t, node.id),
    ast.NamedExpr: _walrus,
    ast.Slice: _slice,
    ast.Subscript: lambda t, node: sequences.subscript(t, evaluate(t, node.value), evaluate(t, node.slice)),
    ast.Tuple: lambda t, node: tuple(elements(t, node.elts)),
    ast.UnaryOp: _unary,
}
