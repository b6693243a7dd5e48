"""Grid expressions: every thread's value of a variable, as one pure expression over the axes of the grid.

A CUDA launch is traced in this form, and each draw is lowered from it to an ordinary kernel of statements.
Arrays are immutable: a store makes a new `Tensor`, so an expression means the same whenever it is computed.

It is hash-consed like `_ir/graph.py`, but stands apart from it because the two need opposite things:

- That graph is one shader, for any sizes. This is one launch of many shaders. Sizes, and int arguments
  until they change, are constants here. Index arithmetic is affine, so a store can be solved for its thread.
- That graph has lanes, and loops that own their nodes. This has axes, which are substituted to move an
  expression from threads to elements. A loop is one opaque node that keeps its statements.
- That graph is immutable and keeps every node. Here a node that has been drawn turns into a load, and
  unused nodes are freed, so that a loop of many draws runs in bounded memory.

The two share the operations, their types and their constant folding, from `_ir/ops.py`.
"""

from __future__ import annotations

import weakref
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Literal

from glkernel import _ir as ir

AxisKind = Literal["loop", "block", "thread", "element"]
_serials = count()


@dataclass(eq=False)
class Tensor:
    """An immutable array, whose elements are loaded as `type`. `planes` hold it on the device.

    An `external` one is the user's, with any int32.
    """

    dtype: ir.DType
    type: ir.Type
    shape: tuple[int, ...]
    planes: tuple[Any, ...] = ()
    external: bool = False
    serial: int = field(default_factory=_serials.__next__)


class GridExpr:
    """An operation of the IR on `args`, or one of these:

    const       `detail` is the value
    argument    `detail` numbers a scalar of the launch
    axis        runs from 0 to `high`; `detail` is its kind
    sum         `detail` is (a factor for each of `args`, a constant)
    load        an element of `tensors[0]`, at the indices `args`
    loop        where `args[0]` holds, runs the Region `detail` on `tensors` and the other `args`
    output      output number `detail` of the loop `args[0]`
    check       fails where `args[0]` is false; `detail` is the ir.Check, the other `args` its values

    An int lies between `low` and `high`. On a device that keeps ints in floats, overflow is a fault, so
    a node that could overflow has a `guard`, and is computed only for the threads where that holds.
    """

    __slots__ = (
        "__weakref__", "args", "axes", "cost", "detail", "guard", "high", "low", "op", "scalars", "serial",
        "span", "static", "tensors", "type",
    )  # fmt: skip
    op: str
    type: ir.Type
    args: tuple[GridExpr, ...]
    detail: Any
    tensors: tuple[Tensor, ...]
    guard: GridExpr | None
    low: int
    high: int
    span: ir.Span
    #: Rises with each new node.
    serial: int
    #: The axes that the value depends on.
    axes: frozenset[GridExpr]
    #: Whether it follows from the launch's sizes and int arguments alone.
    static: bool
    #: A bit for the number of each int `argument` that the value depends on.
    scalars: int
    #: Roughly how many operations it takes.
    cost: int

    @property
    def inputs(self) -> tuple[GridExpr, ...]:
        return self.args if self.guard is None else (*self.args, self.guard)

    def replace_with(self, load: GridExpr) -> None:
        """Turn into a load of this node's spilled values, for every user, and drop the old inputs."""
        self.op, self.args, self.detail, self.tensors = "load", load.args, None, load.tensors
        self.guard, self.cost = None, load.cost


class ExprGraph:
    """Interns nodes. `low` and `high` bound the device's ints, and `span` is given to each new node."""

    def __init__(self, integer_range: tuple[int, int], span: ir.Span) -> None:
        self.low, self.high = integer_range
        self.wraps = self.high == (1 << 31) - 1
        self.span = span
        self._nodes: weakref.WeakValueDictionary[Any, GridExpr] = weakref.WeakValueDictionary()
        self.true, self.false = self.const(True), self.const(False)

    def node(
        self,
        op: str,
        kind: ir.Type,
        args: tuple[GridExpr, ...] = (),
        detail: Any = None,
        bounds: tuple[int, int] | None = None,
        tensors: tuple[Tensor, ...] = (),
        guard: GridExpr | None = None,
    ) -> GridExpr:
        key = (
            op,
            kind,
            repr(detail) if op == "const" else detail,
            guard and guard.serial,
            *(part.serial for part in args),
            *(tensor.serial for tensor in tensors),
        )
        node = self._nodes.get(key)
        if node is None:
            node = self._nodes[key] = GridExpr()
            node.op, node.type, node.args, node.detail = op, kind, args, detail
            node.tensors, node.guard, node.span, node.serial = tensors, guard, self.span, next(_serials)
            node.low, node.high = bounds or (
                (self.low, self.high) if kind is ir.INT else (kind.low, kind.high)
            )
            inputs = node.inputs
            node.axes = frozenset().union(*(part.axes for part in inputs))
            node.static, node.scalars = not tensors, 0
            for part in inputs:
                node.static &= part.static
                node.scalars |= part.scalars
            if op == "argument":
                node.static = kind.kind in "iu"
                node.scalars = node.static << detail
            node.cost = min(bool(args) + 999 * (op == "loop") + sum(part.cost for part in inputs), 1000)
        return node

    def const(self, value: Any, kind: ir.Type | None = None) -> GridExpr:
        """Unless a `kind` is given, it has 32 bits."""
        kind = kind or (
            ir.BOOL if isinstance(value, bool) else ir.INT if isinstance(value, int) else ir.FLOAT
        )
        value = kind.python(value)
        return self.node("const", kind, (), value, (value, value) if kind.kind in "iu" else None)

    def zero(self, kind: ir.Type) -> GridExpr:
        return self.const(0, kind)

    def axis(self, extent: int, kind: AxisKind) -> GridExpr:
        """A new axis, or zero if it would have only one position."""
        if extent == 1:
            return self.const(0)
        node = self.node("axis", ir.INT, (), next(_serials), (0, extent - 1))
        node.detail, node.axes = kind, frozenset({node})
        return node

    def holds(self, low: int, high: int) -> bool:
        """Whether the device's ints cover this range."""
        return self.low <= low and high <= self.high


def postorder(roots: Iterable[GridExpr]) -> list[GridExpr]:
    """Every node that the roots need, each after its inputs, and earlier roots first."""
    done: dict[GridExpr, None] = {}
    pending = [(root, False) for root in reversed(list(roots))]
    while pending:
        node, ready = pending.pop()
        if ready:
            done[node] = None
        elif node not in done:
            pending.append((node, True))
            pending += [(part, False) for part in reversed(node.inputs) if part not in done]
    return list(done)


def axes_of(nodes: Iterable[GridExpr]) -> frozenset[GridExpr]:
    return frozenset().union(*(node.axes for node in nodes))


def sorted_axes(axes: Iterable[GridExpr]) -> list[GridExpr]:
    """Slowest first: loops from the outermost, then blocks, then threads, each from z to x."""
    return sorted(axes, key=lambda axis: (axis.detail != "loop", axis.serial))
