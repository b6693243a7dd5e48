"""One array during a launch: its latest table, and the stores that have not been drawn yet."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from glkernel import _ir as ir
from glkernel._compiler.passes.resumable.emit import Output
from glkernel._compiler.passes.resumable.graph import Node, Table, axes_of, in_order, ordered
from glkernel._compiler.passes.resumable.inversion import invert
from glkernel._compiler.passes.resumable.scope import Scope

from . import _combining, _scatter
from ._float16 import to_float16
from ._grid import position
from ._passes import Domain, Passes

_MOST_WAITING = 16


@dataclass(frozen=True)
class Write:
    """A store by the threads of `scope`. `solution` gives some of their axes from the element."""

    scope: Scope
    indices: tuple[Node, ...]
    value: Node
    solution: Mapping[Node, Node]
    one_writer_each: bool


@dataclass(frozen=True)
class Update:
    """The elements of `scope` become `value`. `origin` says which thread stores to each."""

    scope: Scope
    value: Node
    origin: Mapping[Node, Node] | None = None


class Memory:
    """`table` is None while all is zero. `marks`, unless None, says which elements were stored to."""

    def __init__(
        self,
        passes: Passes,
        dtype: ir.DType,
        shape: tuple[int, ...],
        table: Table | None = None,
        marks: Table | bool | None = None,
        host_dtype: np.dtype[Any] | None = None,
    ) -> None:
        self.passes, self.dtype, self.shape, self.table, self.marks = passes, dtype, shape, table, marks
        narrow = dtype == "int32" and host_dtype is not None and host_dtype.itemsize < 4
        self.limits = np.iinfo(host_dtype) if narrow and host_dtype else None
        self.is_float16 = host_dtype is not None and host_dtype.char == "e"
        self.is_int64 = dtype == "int32" and host_dtype is not None and host_dtype.itemsize == 8
        self.size = math.prod(shape)
        self.element = tuple(passes.graph.axis(max(length, 1), "element") for length in shape)
        self.waiting: list[Write] = []

    def load(self, scope: Scope, indices: Sequence[Node]) -> Node:
        for write in reversed(self.waiting):
            if write.indices == tuple(indices) and write.one_writer_each and scope.within(write.scope):
                return write.value
            ranges = zip(map(scope.bounds, indices), map(write.scope.bounds, write.indices), strict=True)
            if not any(a[1] < b[0] or b[1] < a[0] for a, b in ranges):
                self.commit()
                break
        return self.drawn_value(scope, indices)

    def drawn_value(self, scope: Scope, indices: Sequence[Node]) -> Node:
        if self.table is None or not self.size:
            return scope.graph.zero(ir.ELEMENT_TYPE[self.dtype])
        return scope.load(self.table, indices)

    def current(self) -> Table:
        """A table with every store so far."""
        self.commit()
        if self.table is None:
            zero = self.passes.graph.zero(ir.ELEMENT_TYPE[self.dtype])
            self.table = self.passes.constant(zero, self.shape, self.dtype)
        return self.table

    def narrowed(self, scope: Scope, value: Node) -> Node:
        """The value as an int8, int16 or uint16 array would hold it."""
        if self.limits is None:
            return value
        low, high = self.limits.min, self.limits.max
        return scope.op("add", scope.op("mod", scope.op("sub", value, low), high - low + 1), low)

    def combined(self, scope: Scope, op: str, old: Node, share: Node) -> Node:
        """The result of an atomic operation, as the array would hold it."""
        new = scope.op(op, old, share)
        return to_float16(scope.op, new) if self.is_float16 else self.narrowed(scope, new)

    def store(self, scope: Scope, indices: Sequence[Node], value: Node, axes: Sequence[Node]) -> None:
        """`axes` are those of the grid and of the loops that run in parallel."""
        if not self.size:
            return
        solution = invert(scope, indices, self.element)
        write = Write(
            scope, tuple(indices), self.narrowed(scope, value), solution, solution.keys() >= set(axes)
        )
        self.waiting = [w for w in self.waiting if w.indices != write.indices or not w.scope.within(scope)]
        self.waiting.append(write)
        if len(self.waiting) == _MOST_WAITING:
            self.commit()

    def commit(self) -> None:
        writes, self.waiting = self.waiting, []
        if writes:
            self.passes.run_loops(node for w in writes for node in (w.scope.mask, *w.indices, w.value))
            self.apply([update for write in writes if (update := self._as_update(write))])

    def commit_with_checks(self) -> bool:
        """Draw a launch's only store and all that is owed in one pass, if each thread has an element."""
        passes, (write, *others) = self.passes, self.waiting
        scope, solved = write.scope, write.solution.keys()
        loops = [node for node in in_order([scope.mask, *write.indices, write.value]) if node.op == "loop"]
        if (
            others
            or not write.one_writer_each
            or scope.inside(write.indices, self.shape) is not scope.graph.true
            or not all(owed.within(scope) and node.axes <= solved for node, owed in passes.owed.items())
            or any(axis.detail == "loop" and axis not in loop.axes for axis in solved for loop in loops)
            or (update := self.gather(write)) is None
        ):
            return False
        checks = update.scope.substitute(passes.owed, write.solution)
        self.waiting, passes.owed = [], {}
        self.apply([update], checks)
        return True

    def gather(self, write: Write) -> Update | None:
        """The store as seen from the elements. Its solution has every axis that it depends on."""
        solution = write.solution
        scope = self._solved(solution)
        for condition in write.scope.conditions:
            scope = scope and scope.where(scope.substitute([condition], solution)[0])
        for index, element in zip(write.indices, self.element, strict=True):
            scope = scope and scope.where(scope.op("eq", scope.substitute([index], solution)[0], element))
        return Update(scope, scope.substitute([write.value], solution)[0], solution) if scope else None

    def _solved(self, solution: Mapping[Node, Node]) -> Scope | None:
        """The elements for which the solution names a real thread."""
        anywhere = self.passes.anywhere
        return anywhere.where(anywhere.inside([*solution.values()], [axis.high + 1 for axis in solution]))

    def _as_update(self, write: Write) -> Update | None:
        passes, scope, solution = self.passes, write.scope, dict(write.solution)
        if not axes_of(write.indices) <= solution.keys():
            return self._scattered(write)
        # Threads that differ only along the other axes store to one element. The last one wins.
        contested = ordered(scope.mask.axes - solution.keys())
        for axis in write.value.axes - solution.keys() - scope.mask.axes:
            solution[axis] = passes.graph.const(axis.high)
        if contested:
            anywhere, rows = passes.anywhere, ordered(scope.mask.axes & write.solution.keys())
            claim = anywhere.op("select", scope.mask, position(anywhere, contested), -1)
            winner = _combining.reduce(passes, "max", claim, rows, contested)
            if (solved := self._solved(solution)) is None:
                return None
            digits = anywhere.unflatten(
                solved.substitute([winner], solution)[0], [a.high + 1 for a in contested]
            )
            solution.update(zip(contested, digits, strict=True))
        return self.gather(Write(scope, write.indices, write.value, solution, False))

    def targets(self, scope: Scope, indices: Sequence[Node]) -> Node:
        """Each thread's element as a flat index, or the array's size if it has none."""
        aimed = scope.where(scope.inside(indices, self.shape))
        if aimed is None:
            return scope.graph.const(self.size)
        return self.passes.anywhere.op("select", aimed.mask, aimed.flatten(indices, self.shape), self.size)

    def _scattered(self, write: Write) -> Update | None:
        passes, anywhere = self.passes, self.passes.anywhere
        nodes = [self.targets(write.scope, write.indices), write.value]
        targets, values = passes.tabulate(nodes, [ordered(axes_of(nodes))])
        owners = _scatter.last_writers(passes, targets, self.size)
        owner = anywhere.load(owners, [anywhere.flatten(self.element, self.shape)])
        scope = anywhere.where(anywhere.op("ge", owner, 0))
        return Update(scope, scope.load(values, [owner])) if scope else None

    def apply(self, updates: Sequence[Update], checks: Sequence[Node] = ()) -> None:
        if not updates:
            return
        anywhere, graph = self.passes.anywhere, self.passes.graph
        untouched = anywhere.where(anywhere.all(anywhere.negate(update.scope.mask) for update in updates))
        value = self.drawn_value(untouched or anywhere, self.element)
        marks = self.marks
        marked = anywhere.load(marks, self.element) if isinstance(marks, Table) else graph.const(bool(marks))
        for update in updates:
            value = anywhere.op("select", update.scope.mask, update.value, value)
            marked = anywhere.op("or", marked, update.scope.mask)
        outputs = [Output(self.dtype, (value,))]
        if marks is not None and marked.op != "const":
            outputs.append(Output("bool", (marked,)))
        domain = Domain(self.element, self.shape, updates[0].origin if len(updates) == 1 else None)
        self.table, *rest = self.passes.draw(domain, outputs, checks)
        if marks is not None:
            self.marks = rest[0] if rest else marked.detail
