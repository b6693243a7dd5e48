"""Makes a failing case small."""

import ast
import copy
from dataclasses import replace
from functools import partial


def shrink(case, still_fails, attempts=400):
    """A smaller case for which `still_fails(case)` holds, found within so many attempts."""
    case = replace(case, source=ast.unparse(ast.parse(case.source)))
    tried, skip = set(), 0
    while attempts > 0:
        # After a success, carry on from the same place: earlier candidates have just failed.
        for number, candidate in enumerate(_candidates(case)):
            if number < skip or repr(candidate) in tried:
                continue
            tried.add(repr(candidate))
            attempts -= 1
            if still_fails(candidate):
                case, skip = candidate, number
                break
            if attempts <= 0:
                break
        else:
            if not skip:
                break
            skip = 0
    return case


def _candidates(case):
    if len(case.calls) > 1:
        yield from (replace(case, calls=(call,)) for call in case.calls)
    for name in case.options:
        yield replace(case, options={key: value for key, value in case.options.items() if key != name})
    for name, plain in {
        "bits": 0,
        "specials": False,
        "noisy": False,
        "checks": True,
        "variant": "",
    }.items():
        if getattr(case, name) != plain:
            yield replace(case, **{name: plain})
    tree = ast.parse(case.source)
    for edits in (_statement_edits, partial(_expression_edits, simplest=case.simplest)):
        for path, node in _walk(tree, ()):
            for substitute in edits(node):
                source = _edited(tree, path, substitute)
                if len(source) < len(case.source):
                    yield replace(case, source=source)


def _walk(node, path):
    yield path, node
    for name, value in ast.iter_fields(node):
        for index, child in enumerate(value) if isinstance(value, list) else [(None, value)]:
            if isinstance(child, ast.AST):
                yield from _walk(child, (*path, (name, index)))


def _statement_edits(node):
    """Lists of statements to put in the place of `node`."""
    if isinstance(node, ast.stmt) and getattr(node, "name", "") != "kernel":
        yield []
    if isinstance(node, ast.If | ast.For | ast.While):
        yield node.body
        yield node.orelse


def _expression_edits(node, simplest):
    if not isinstance(node, ast.expr) or isinstance(getattr(node, "ctx", None), ast.Store):
        return
    if isinstance(node, ast.Name | ast.Constant | ast.Attribute):
        return
    if not isinstance(node, ast.Subscript):
        children = node.args if isinstance(node, ast.Call) else ast.iter_child_nodes(node)
        yield from (child for child in children if isinstance(child, ast.expr))
    yield from (ast.parse(text, mode="eval").body for text in simplest)


def _edited(tree, path, substitute):
    parent = tree = copy.deepcopy(tree)
    for name, index in path[:-1]:
        parent = getattr(parent, name) if index is None else getattr(parent, name)[index]
    name, index = path[-1]
    if index is None:
        setattr(parent, name, substitute)
    else:
        items = getattr(parent, name)
        items[index : index + 1] = substitute if isinstance(substitute, list) else [substitute]
        if name == "body" and not items:
            items.append(ast.Pass())
    kernel = tree.body[-1]
    used = {node.id for node in ast.walk(kernel) if isinstance(node, ast.Name)}
    kernel.args.args = [parameter for parameter in kernel.args.args if parameter.arg in used]
    return ast.unparse(tree)
