"""Reductions and scans of an expression along some axes of the grid."""

from __future__ import annotations

from collections.abc import Sequence

from glkernel import _ir as ir
from glkernel._algorithms import operators
from glkernel._algorithms.reduce import reduce as reduce_array
from glkernel._algorithms.scan import scan as scan_array
from glkernel.cuda._grid import extent, position
from glkernel.cuda._symbolic.emit import Output
from glkernel.cuda._symbolic.expressions import ExprGraph, GridExpr, Tensor

from .passes import Domain, Passes


def operator(graph: ExprGraph, op: str, kind: ir.Type) -> operators.Operator:
    return operators.operator(op, kind.dtype, (graph.low, graph.high))


def identity(graph: ExprGraph, op: str, kind: ir.Type) -> GridExpr:
    return graph.const(operator(graph, op, kind).identity, kind)


def reduce(
    passes: Passes, op: str, value: GridExpr, rows: Sequence[GridExpr], columns: Sequence[GridExpr]
) -> GridExpr:
    """For each position along the axes `rows`, all the values along the axes `columns` combined."""
    (values,) = passes.materialise([value], [rows, columns])
    last = 0
    if len(values.planes) > 1:
        values, last = scan_planes(passes, op, values), extent(columns) - 1
    elif columns:
        combine = operator(passes.graph, op, value.type)
        (values,) = passes.call(lambda a: reduce_array(combine, a, (1,)), values)
    return passes.unmasked.load(values, [position(passes.unmasked, rows), passes.graph.const(last)])


def scan(
    passes: Passes, op: str, value: GridExpr, rows: Sequence[GridExpr], columns: Sequence[GridExpr]
) -> tuple[GridExpr, GridExpr]:
    """What `reduce` gives, and the exclusive scan along `columns`."""
    graph, unmasked = passes.graph, passes.unmasked
    (values,) = passes.materialise([value], [rows, columns])
    if len(values.planes) > 1:
        values = scan_planes(passes, op, values)
    else:
        (values,) = passes.call(lambda a: scan_array(operator(graph, op, value.type), a), values)
    row, previous = position(unmasked, rows), unmasked.op("sub", position(unmasked, columns), 1)
    before = unmasked.load(values, [row, unmasked.op("max", previous, 0)])
    before = unmasked.op("select", unmasked.op("ge", previous, 0), before, identity(graph, op, value.type))
    return unmasked.load(values, [row, graph.const(extent(columns) - 1)]), before


def scan_planes(passes: Passes, op: str, values: Tensor, keys: Tensor | None = None) -> Tensor:
    """The inclusive scan along the last axis of a tensor that may be split, by Hillis and Steele's doubling.

    With `keys`, it starts afresh wherever those change.
    """
    mask, axes = passes.unmasked, tuple(passes.graph.axis(length, "element") for length in values.shape)
    for step in range((values.shape[-1] - 1).bit_length()):
        earlier = *axes[:-1], mask.op("max", mask.op("sub", axes[-1], 1 << step), 0)
        joins, own = mask.op("ge", axes[-1], 1 << step), mask.load(values, axes)
        if keys is not None:
            joins = mask.op("and", joins, mask.op("eq", mask.load(keys, earlier), mask.load(keys, axes)))
        total = mask.op("select", joins, mask.op(op, mask.load(values, earlier), own), own)
        (values,) = passes.draw(Domain(axes, values.shape), [Output(values.dtype, (total,))])
    return values
