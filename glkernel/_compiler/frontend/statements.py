"""Executing statements."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from glkernel import _ir as ir
from glkernel._common.errors import CompileError
from glkernel._ir.messages import escape, fill

from . import (
    arithmetic,
    attributes,
    calls,
    control,
    expressions,
    iteration,
    names,
    operators,
    results,
    sequences,
)
from .carried import Carried
from .context import Context, Unreachable
from .frames import Edge, JumpTarget
from .joins import join
from .scopes import assigned_names, grows_a_list
from .values import (
    Choice,
    Foreign,
    Guarded,
    ListValue,
    Text,
    Unusable,
    Value,
    View,
    describe,
    is_complex,
    is_constant,
    is_number,
    type_of,
)

_REFUSALS: dict[str, tuple[str, str]] = {
    "Try": ("'try'", "test for the bad case with 'if' instead."),
    "TryStar": ("'try'", "test for the bad case with 'if' instead."),
    "With": ("'with'", "put the 'with' around the call to the kernel."),
    "ClassDef": ("a class definition", "define a NamedTuple outside the kernel."),
}
_FAULTS: dict[type[BaseException], ir.FaultKind] = {
    IndexError: "index",
    ZeroDivisionError: "zero_division",
    OverflowError: "overflow",
    AssertionError: "assertion",
    ValueError: "value",
}


def execute(t: Context, body: Sequence[ast.stmt]) -> None:
    outer = t.node
    t.descend()
    try:
        for t.node in body:
            t.spend()
            _VISITORS.get(type(t.node), _refuse)(t, t.node)
    finally:
        t.node = outer
        t.depth -= 1


def _refuse(t: Context, node: ast.stmt) -> None:
    what, fix = _REFUSALS.get(type(node).__name__, ("this kind of statement", "write it another way."))
    t.fail(f"{what} cannot be used in a kernel", fix)


def assign(t: Context, target: ast.expr, value: Value) -> None:
    if isinstance(target, ast.Name):
        t.bind(target.id, value)
        return
    with t.at(target):
        value = names.definite(t, value)
        if isinstance(target, ast.Tuple | ast.List):
            star = next((i for i, part in enumerate(target.elts) if isinstance(part, ast.Starred)), None)
            for part, item in zip(
                target.elts, iteration.unpack(t, value, len(target.elts), star), strict=True
            ):
                assign(t, part.value if isinstance(part, ast.Starred) else part, item)
        else:
            sequences.store(t, *_place(t, target), value)


def _place(t: Context, target: ast.expr) -> tuple[Value, Value]:
    """The container and the index that a target names. A record's attribute is its field."""
    if isinstance(target, ast.Subscript):
        return expressions.evaluate(t, target.value), expressions.evaluate(t, target.slice)
    if isinstance(target, ast.Attribute) and t.dialect.writes_arrays:
        sample = container = expressions.evaluate(t, target.value)
        while isinstance(sample, Choice):
            sample = sample.options[0]
        if isinstance(sample, View) and t.dialect.field(t, sample, target.attr) is not NotImplemented:
            return container, target.attr
    t.fail("a kernel cannot assign to an attribute", "use a local variable, and return the result.")


def _assign(t: Context, node: ast.Assign | ast.AnnAssign) -> None:
    if node.value is None:
        return
    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
    t.hint = targets[0].id if isinstance(targets[0], ast.Name) else ""
    value = expressions.evaluate_optional(t, node.value)
    t.hint = ""
    for target in targets:
        assign(t, target, value)


def _augmented_assign(t: Context, node: ast.AugAssign) -> None:
    target, symbol = node.target, expressions.SYMBOLS[type(node.op)]
    if isinstance(target, ast.Name):
        old = expressions.evaluate(t, target)
        assign(t, target, operators.in_place(t, symbol, old, expressions.evaluate(t, node.value)))
        return
    with t.at(target):
        container, index = _place(t, target)
        sequences.require_mutable(t, container)
        old = sequences.subscript(t, container, index)
    new = operators.in_place(t, symbol, old, expressions.evaluate(t, node.value))
    if not (isinstance(container, ListValue) and isinstance(old, View)):  # which has changed in place
        with t.at(target):
            sequences.store(t, container, index, new)


def _expression(t: Context, node: ast.Expr) -> None:
    discard = partial(expressions.call, discard=True) if isinstance(node.value, ast.Call) else None
    expressions.evaluate_optional(t, node.value, discard)


def _if(t: Context, node: ast.If) -> None:
    arms = []
    rest: list[ast.stmt] = [node]
    while len(rest) == 1 and isinstance(arm := rest[0], ast.If):
        arms.append((partial(expressions.condition, t, arm.test), partial(execute, t, arm.body)))
        rest = arm.orelse
    control.choose(t, arms, partial(execute, t, rest))


def _match(t: Context, node: ast.Match) -> None:
    subject = expressions.evaluate(t, node.subject)

    def test(case: ast.match_case) -> Value:
        matched = _matches(t, case.pattern, subject)
        if case.guard is None:
            return matched
        return control.when(t, matched, partial(expressions.condition, t, case.guard), lambda: False)

    control.choose(
        t, [(partial(test, case), partial(execute, t, case.body)) for case in node.cases], lambda: None
    )


def _matches(t: Context, pattern: ast.pattern, subject: Value) -> Value:
    match pattern:
        case ast.MatchValue():
            return operators.compare(t, "==", subject, expressions.evaluate(t, pattern.value))
        case ast.MatchSingleton() if pattern.value is None:
            return subject is None
        case ast.MatchSingleton():
            is_bool = is_number(subject) and type_of(subject) is ir.BOOL
            return is_bool and arithmetic.compare(t, "==", subject, pattern.value)
        case ast.MatchOr():
            matched = False
            for option in pattern.patterns:
                matched = arithmetic.either(t, matched, _matches(t, option, subject))
            return matched
        case ast.MatchAs(pattern=None, name=None):
            return True
        case ast.MatchSequence() if isinstance(subject, tuple):
            matched = len(subject) == len(pattern.patterns)
            for part, item in zip(pattern.patterns, [*subject, *[0] * len(pattern.patterns)], strict=False):
                matched = arithmetic.both(t, matched, _matches(t, part, item))
            return matched
    t.fail("a kernel can match only values, tuples of them, '|' and '_'", "use if and elif.", pattern)


def _iteration(t: Context, body: Sequence[ast.stmt], leave: JumpTarget) -> None:
    following = JumpTarget(ir.Label("continue"))
    t.frame.loops.append((leave, following))
    try:
        control.block(t, following, partial(execute, t, body))
    finally:
        t.frame.loops.pop()


def _for(t: Context, node: ast.For) -> None:
    iterable = expressions.evaluate(t, node.iter)
    leave = JumpTarget(ir.Label("break"))

    def visit(item: Value) -> None:
        assign(t, node.target, item)
        with t.at(node):
            _iteration(t, node.body, leave)

    def run() -> None:
        with t.at(node.iter):
            assigned = assigned_names([node.target, *node.body])
            runs = iteration.each(
                t, iterable, assigned, visit, unroll="may" if grows_a_list(node.body) else ""
            )
        # A thread that breaks has run the body too. Saying so leaves one guard for every path.
        for name, value in ((name, t.frame.variables.get(name)) for name in assigned):
            if type(value) is Guarded and value.present is runs:
                for edge in leave.edges:
                    if is_number(edge.variables.get(name)):
                        edge.variables[name] = Guarded(edge.variables[name], runs)
        execute(t, node.orelse)

    control.block(t, leave, run)


def _while(t: Context, node: ast.While) -> None:
    leave, finished = JumpTarget(ir.Label("break")), JumpTarget(ir.Label("finished"))

    def loop() -> None:
        with control.repeating(t, ir.Loop((), t.span), carried):
            stop = arithmetic.negate(t, expressions.condition(t, node.test))
            control.when(t, stop, partial(t.jump, finished))
            _iteration(t, node.body, leave)
        raise Unreachable

    def run() -> None:
        edges: list[Edge] = control.labelled(t, finished, loop)
        join(t, edges, ())
        t.frame.variables = carried.leave(t.frame.variables, carried.repeated)
        execute(t, node.orelse)

    carried = Carried(t, assigned_names([node.test, *node.body]))
    control.block(t, leave, run)


def _return(t: Context, node: ast.Return) -> None:
    value = expressions.evaluate_optional(t, node.value) if node.value else None
    if len(t.calls) == 1:
        with t.at(node.value or node):
            value = results.returnable(t, value)
    t.jump(t.frame.returns, value)


def _message(t: Context, node: ast.expr | None, default: str) -> tuple[str, list[Value]]:
    """A fault's text, and the run-time numbers for its {0} and {1}."""
    if node is None:
        return default, []
    try:
        value = expressions.evaluate(t, node)
    except CompileError:  # Such as str() or '%', which should not stop the kernel from compiling.
        return escape(ast.unparse(node)), []
    text = ""
    numbers: list[Value] = []
    for part in value.parts if isinstance(value, Text) else [value]:
        floats = [number for number in [*numbers, part] if is_number(number) and type_of(number).kind == "f"]
        if is_constant(part) or isinstance(part, str):
            text += escape(str(part))
        elif is_number(part) and not is_complex(part) and len(numbers) < 2 and len(floats) < 2:
            text += f"{{{len(numbers)}}}"
            numbers.append(part)
        else:
            text += "..."
    return text, numbers


def _assert(t: Context, node: ast.Assert) -> None:
    ok = expressions.condition(t, node.test)

    def fail(ok: Value) -> None:
        text, numbers = _message(t, node.msg, "assertion failed")
        t.check(ok, "assertion", text, *numbers)
        if isinstance(node.test, ast.Constant) and not node.test.value:
            t.last_raise = f"AssertionError: {fill(text, {})}", t.span
            raise Unreachable

    if node.msg is None or isinstance(node.msg, ast.Constant):
        fail(ok)
    else:
        control.when(t, arithmetic.negate(t, ok), partial(fail, False))


def _raise(t: Context, node: ast.Raise) -> None:
    call = node.exc if isinstance(node.exc, ast.Call) else None
    raised = expressions.evaluate(t, call.func if call else node.exc) if node.exc else None
    if not (
        isinstance(raised, Foreign) and isinstance(raised.obj, type) and issubclass(raised.obj, Exception)
    ):
        t.fail(f"cannot raise {describe(raised)}", 'name the exception, as in raise ValueError("why").')
    name = raised.obj.__name__
    text, numbers = _message(t, call.args[0] if call and call.args else None, name)
    kind = next((kind for base, kind in _FAULTS.items() if issubclass(raised.obj, base)), None)
    described = text if text == name else f"{name}: {text}"
    t.check(False, kind or "other", text if raised.obj in _FAULTS else described, *numbers)
    t.last_raise = fill(described, {}), t.span
    raise Unreachable


def _define(t: Context, node: ast.FunctionDef) -> None:
    decorators = [expressions.evaluate(t, decorator) for decorator in node.decorator_list]
    function: Value = calls.closure(t, node)
    for decorator in reversed(decorators):
        function = calls.invoke(t, decorator, [function], {})
    t.bind(node.name, function)


def _import(t: Context, node: ast.Import | ast.ImportFrom) -> None:
    try:
        for alias in node.names:
            if isinstance(node, ast.Import):
                # With any name to take from it, the module itself is found, and not its package.
                module = t.captures.module(
                    t.frame.function, alias.name, ("__name__",) if alias.asname else ()
                )
                t.bind(alias.asname or alias.name.partition(".")[0], Foreign(module))
            else:
                module = t.captures.module(t.frame.function, node.module or "", (alias.name,), node.level)
                t.bind(alias.asname or alias.name, attributes.attribute(t, Foreign(module), alias.name))
    except ImportError as error:
        t.fail(str(error), "check the name, and that the package is installed.")


def _delete(t: Context, node: ast.Delete) -> None:
    for target in node.targets:
        if not isinstance(target, ast.Name):
            t.fail(
                "'del' can remove only a variable in a kernel", "keep a count of the items in use.", target
            )
        t.bind(target.id, Unusable("{} has been deleted", "remove the 'del'."))


def _declare(t: Context, node: ast.Global | ast.Nonlocal) -> None:
    for name in node.names:
        if name in t.frame.local_names:
            t.fail(
                f"a function in a kernel cannot change '{name}', which is defined outside it",
                "return the new value instead. Threads run side by side, and share no variables.",
            )


_VISITORS: dict[type[ast.AST], Callable[[Context, Any], None]] = {
    ast.AnnAssign: _assign,
    ast.Assert: _assert,
    ast.Assign: _assign,
    ast.AugAssign: _augmented_assign,
    ast.Break: lambda t, node: t.jump(t.frame.loops[-1][0]),
    ast.Continue: lambda t, node: t.jump(t.frame.loops[-1][1]),
    ast.Delete: _delete,
    ast.Expr: _expression,
    ast.For: _for,
    ast.FunctionDef: _define,
    ast.Global: _declare,
    ast.If: _if,
    ast.Import: _import,
    ast.ImportFrom: _import,
    ast.Match: _match,
    ast.Nonlocal: _declare,
    ast.Pass: lambda t, node: None,
    ast.Raise: _raise,
    ast.Return: _return,
    ast.While: _while,
}
