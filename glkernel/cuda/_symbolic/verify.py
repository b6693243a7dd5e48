"""Checks that grid expressions keep the rules in `expressions`. A failure is a bug in whatever built them."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from glkernel import _ir as ir
from glkernel._compiler.passes.builder import width
from glkernel._ir.ops import result_type
from glkernel._ir.verify import InvalidIR

from .dump import dump
from .expressions import GridExpr, axes_of, postorder


def verify(roots: Sequence[GridExpr], axes: Collection[GridExpr]) -> None:
    """Raise InvalidIR, with the rule and a dump, unless a draw over `axes` can compute the roots."""
    for node in postorder(roots):
        for holds, rule in _rules(node, axes):
            if not holds:
                raise InvalidIR(f"invalid {node.op} near line {node.span.line}: {rule}\n{dump([node])}")


def _rules(node: GridExpr, axes: Collection[GridExpr]) -> Iterator[tuple[object, str]]:
    """A rule may assume those before it."""
    types = [arg.type for arg in node.args]
    yield axes_of(node.inputs) <= node.axes, "it depends on an axis that it does not list"
    yield node.type is not ir.INT or node.low <= node.high, "its bounds are empty"
    yield node.guard is None or node.guard.type is ir.BOOL, "a guard must be bool"
    yield (
        node.op == "output" or all(p.op not in ("loop", "check") for p in node.inputs),
        "an input is no value",
    )
    match node.op:
        case "const":
            yield type(node.detail) is node.type.python, "the value has another type"
        case "argument":
            yield node.type is not ir.BOOL, "a bool argument is a constant"
        case "axis":
            yield node in axes, "the draw has no such axis"
        case "sum":
            yield {node.type, *types} == {ir.INT}, "a sum is of ints"
            yield (
                types and len(node.detail[0]) == len(types) and all(node.detail[0]),
                "each term needs a factor",
            )
        case "load":
            (tensor,) = node.tensors
            yield types == [ir.INT] * len(tensor.shape), "it takes one int for each axis of the tensor"
            yield node.type is tensor.type, "the tensor holds another type"
        case "loop":
            expected = [item.type for item in node.detail.inputs for _ in range(width(item))]
            yield types == [ir.BOOL, *expected], "it takes a condition and the region's inputs"
            ranks = [stand_in.rank for _, stand_in in node.detail.buffers]
            yield ranks == [len(t.shape) for t in node.tensors], "the tensors are not the region's arrays"
        case "output":
            yield [arg.op for arg in node.args] == ["loop"], "its argument must be a loop"
            made = [name.type for name in node.args[0].detail.outputs for _ in range(width(name))]
            yield made[node.detail :][:1] == [node.type], "the loop has no such output"
        case "check":
            yield types[:1] == [ir.BOOL], "it takes a condition"
        case _:
            try:
                yield result_type(node.op, *types) is node.type, "the operation gives another type"
            except TypeError as error:
                yield False, str(error)
