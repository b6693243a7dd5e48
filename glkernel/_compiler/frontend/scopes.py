"""Which names a piece of syntax assigns."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator

_OWN_SCOPE = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef, ast.comprehension)


def own_nodes(roots: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Every node under `roots` in source order, without entering the functions defined there."""
    pending = list(roots)[::-1]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            pending.extend(filter(None, [*node.args.defaults, *node.args.kw_defaults]))
        elif not isinstance(node, _OWN_SCOPE):
            pending.extend(list(ast.iter_child_nodes(node))[::-1])


def assigned_names(roots: Iterable[ast.AST]) -> list[str]:
    found: dict[str, None] = {}
    for node in own_nodes(roots):
        if isinstance(node, ast.Name):
            if not isinstance(node.ctx, ast.Load):
                found[node.id] = None
        elif isinstance(node, ast.FunctionDef | ast.MatchAs) and node.name:
            found[node.name] = None
        elif isinstance(node, ast.alias):
            found[node.asname or node.name.partition(".")[0]] = None
    return list(found)


def local_names(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> frozenset[str]:
    arguments = node.args
    parameters = [
        *arguments.posonlyargs,
        *arguments.args,
        *arguments.kwonlyargs,
        arguments.vararg,
        arguments.kwarg,
    ]
    body = node.body if isinstance(node.body, list) else [node.body]
    return frozenset([*(parameter.arg for parameter in parameters if parameter), *assigned_names(body)])


def grows_a_list(roots: Iterable[ast.AST]) -> bool:
    return any(
        (isinstance(node, ast.Attribute) and node.attr in ("append", "extend"))
        or (isinstance(node, ast.AugAssign) and isinstance(node.value, ast.List))
        for node in own_nodes(roots)
    )
