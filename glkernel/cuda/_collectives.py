"""Reductions and scans of an expression along some axes of the grid."""

from __future__ import annotations

from collections.abc import Sequence

from glkernel import _ir as ir
from glkernel._algorithms import operators
from glkernel._algorithms.reduce import reduce as reduce_array
from glkernel._algorithms.scan import scan as scan_array

from ._grid import extent, position
from ._passes import Passes
from ._symbolic.expressions import ExprGraph, GridExpr


def operator(graph: ExprGraph, op: str, kind: ir.Type) -> operators.Operator:
    return operators.operator(op, kind.dtype, (graph.low, graph.high))


def identity(graph: ExprGraph, op: str, kind: ir.Type) -> GridExpr:
    return graph.const(operator(graph, op, kind).identity)


def reduce(
    passes: Passes, op: str, value: GridExpr, rows: Sequence[GridExpr], columns: Sequence[GridExpr]
) -> GridExpr:
    """For each position along the axes `rows`, all the values along the axes `columns` combined."""
    (values,) = passes.materialise([value], [rows, columns])
    if columns:
        combine = operator(passes.graph, op, value.type)
        (values,) = passes.call(lambda a: reduce_array(combine, a, (1,)), values)
    return passes.unmasked.load(values, [position(passes.unmasked, rows), passes.graph.const(0)])


def scan(
    passes: Passes, op: str, value: GridExpr, rows: Sequence[GridExpr], columns: Sequence[GridExpr]
) -> tuple[GridExpr, GridExpr]:
    """What `reduce` gives, and the exclusive scan along `columns`."""
    graph, unmasked = passes.graph, passes.unmasked
    (values,) = passes.materialise([value], [rows, columns])
    (values,) = passes.call(lambda a: scan_array(operator(graph, op, value.type), a), values)
    row, previous = position(unmasked, rows), unmasked.op("sub", position(unmasked, columns), 1)
    before = unmasked.load(values, [row, unmasked.op("max", previous, 0)])
    before = unmasked.op("select", unmasked.op("ge", previous, 0), before, identity(graph, op, value.type))
    return unmasked.load(values, [row, graph.const(extent(columns) - 1)]), before
