"""Questions about statement trees, and rebuilding them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

from . import nodes as ir

# A union that is written in a function is built again at each call.
_WITH_BODY = ir.Block, ir.Loop, ir.For
_WITH_TARGET = ir.Assign, ir.Load, ir.Atomic, ir.Barrier


def children(statement: ir.Statement) -> tuple[ir.Body, ...]:
    if isinstance(statement, ir.If):
        return statement.then, statement.otherwise
    if isinstance(statement, _WITH_BODY):
        return (statement.body,)
    return ()


def statements(body: ir.Body) -> Iterator[ir.Statement]:
    """Every statement in `body`, at any depth, in source order."""
    pending = list(reversed(body))
    while pending:
        statement = pending.pop()
        yield statement
        if not isinstance(statement, ir.Assign):
            for child in reversed(children(statement)):
                pending.extend(reversed(child))


def operands(statement: ir.Statement) -> tuple[ir.Value, ...]:
    """The values that the statement itself reads."""
    if isinstance(statement, ir.Assign):  # Most are, and a class pattern is slow.
        return statement.args
    match statement:
        case ir.Load():
            return statement.indices
        case ir.Atomic() if statement.expected is not None:
            return (*statement.indices, statement.expected, statement.value)
        case ir.Store() | ir.Atomic():
            return (*statement.indices, statement.value)
        case ir.Check():
            return (statement.ok, *statement.values)
        case ir.If():
            return (statement.condition,)
        case ir.For():
            return statement.start, statement.stop, statement.step
        case ir.Barrier():
            return statement.args if statement.vote is None else (statement.vote,)
    return ()


def target(statement: ir.Statement) -> ir.Var | None:
    """The variable that the statement itself writes."""
    if isinstance(statement, _WITH_TARGET):
        return statement.target
    return statement.counter if isinstance(statement, ir.For) else None


def written(body: ir.Body) -> list[ir.Var | ir.LocalList]:
    """The variables and local lists that `body` may change, in order of first appearance."""
    found: dict[ir.Var | ir.LocalList, None] = {}
    for statement in statements(body):
        if (var := target(statement)) is not None:
            found[var] = None
        elif isinstance(statement, ir.Store) and isinstance(statement.destination, ir.LocalList):
            found[statement.destination] = None
    return list(found)


def map_children(statement: ir.Statement, rewrite: Callable[[ir.Body], ir.Body]) -> ir.Statement:
    """The statement with each of its bodies rewritten."""
    if isinstance(statement, ir.If):
        return ir.If(
            statement.condition, rewrite(statement.then), rewrite(statement.otherwise), statement.likely
        )
    if isinstance(statement, _WITH_BODY):
        return replace(statement, body=rewrite(statement.body))
    return statement


def mutable_variables(kernel: ir.Kernel) -> set[ir.Var]:
    """The variables whose value at some read depends on the path that the thread took.

    Any other variable is read only below an assignment in an enclosing body, so a pass can track
    it in one table and need not merge it where paths join.
    """
    mutable: set[ir.Var] = set()
    depth_of: dict[ir.Var, int] = {}

    def read(values: tuple[ir.Value, ...]) -> None:
        mutable.update(v for v in values if isinstance(v, ir.Var) and v not in depth_of)

    def visit(body: ir.Body, depth: int, counter: ir.Var | None = None) -> None:
        defined: list[ir.Var] = []

        def define(var: ir.Var) -> None:
            if var not in depth_of:
                depth_of[var] = depth
                defined.append(var)
            elif depth_of[var] != depth:
                mutable.add(var)

        if counter is not None:
            define(counter)
        for statement in body:
            read(operands(statement))
            if isinstance(statement, ir.For):
                visit(statement.body, depth + 1, statement.counter)
            elif (var := target(statement)) is not None:
                define(var)
            else:
                for child in children(statement):
                    visit(child, depth + 1)
        if depth == 0:
            for result in kernel.results:
                read(result.values)
        for var in defined:
            del depth_of[var]

    visit(kernel.body, 0)
    return mutable
