"""Turns a list whose indices are all constants into one variable for each item.

The frontend stores a list or an array that a loop or a branch changes, as `total += v` does. In variables,
its ints get ranges, and the loop unrolls as the same code in scalars would.
"""

from __future__ import annotations

from dataclasses import replace

from glkernel import _ir as ir
from glkernel._ir import walk


def _access(statement: ir.Statement) -> tuple[ir.LocalList, ir.Value] | None:
    match statement:
        case ir.Load(source=ir.LocalList() as items) | ir.Store(destination=ir.LocalList() as items):
            return items, statement.indices[0]
    return None


def replace_lists(kernel: ir.Kernel) -> ir.Kernel:
    accesses = list(filter(None, map(_access, walk.statements(kernel.body))))
    indexed = {
        items
        for items, index in accesses
        if not (isinstance(index, ir.Const) and 0 <= index.value < items.length)
    }
    variables = {
        items: [ir.Var(items.name, items.type) for _ in range(items.length)]
        for items in {items for items, _ in accesses} - indexed
    }

    def rewritten(statement: ir.Statement) -> ir.Statement:
        match statement, _access(statement):
            case ir.Load() as load, (items, ir.Const(index)) if items in variables:
                return ir.Assign(load.target, "copy", (variables[items][index],), load.span)
            case ir.Store() as store, (items, ir.Const(index)) if items in variables:
                return ir.Assign(variables[items][index], "copy", (store.value,), store.span)
        return walk.map_children(statement, rewrite)

    def rewrite(body: ir.Body) -> ir.Body:
        return tuple(map(rewritten, body))

    return replace(kernel, body=rewrite(kernel.body)) if variables else kernel
