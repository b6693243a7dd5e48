"""One array during a launch: its latest tensor, and a buffer of the stores that are not drawn yet.

A fragment cannot choose where it writes, so a store is drawn over the whole array. Each element finds the
thread that stores to it: by solving the indices for the grid's axes, or else by a scatter.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from glkernel import _ir as ir
from glkernel._algorithms.scatter import last_writers
from glkernel._compiler.passes.wide.float16 import to_float16
from glkernel._launch.planes import split_for
from glkernel.cuda._grid import position
from glkernel.cuda._symbolic import widths
from glkernel.cuda._symbolic.emit import Output
from glkernel.cuda._symbolic.expressions import GridExpr, Tensor, axes_of, postorder, sorted_axes
from glkernel.cuda._symbolic.inversion import invert
from glkernel.cuda._symbolic.mask import Mask

from . import collectives
from .passes import Domain, Passes
from .scalars import prefer_constants

_MOST_PENDING = 16


@dataclass(frozen=True)
class Write:
    """A store by the threads of `mask`. `solution` gives some of their axes from the element."""

    mask: Mask
    indices: tuple[GridExpr, ...]
    value: GridExpr
    solution: Mapping[GridExpr, GridExpr]
    one_writer_each: bool


@dataclass(frozen=True)
class Update:
    """The elements of `mask` become `value`. `origin` says which thread stores to each."""

    mask: Mask
    value: GridExpr
    origin: Mapping[GridExpr, GridExpr] | None = None


class Memory:
    """`tensor` is None while all is zero. `element` has an axis for each of the array's.

    Its values are of type `kind`. In single precision, that may stand in for a `host_dtype`.

    `dirty`, unless None, says which elements were stored to: the host keeps the others' exact values.
    """

    def __init__(
        self,
        passes: Passes,
        dtype: ir.DType,
        kind: ir.Type,
        shape: tuple[int, ...],
        tensor: Tensor | None = None,
        dirty: Tensor | bool | None = None,
        host_dtype: np.dtype[Any] | None = None,
    ) -> None:
        self.passes, self.dtype, self.shape, self.tensor, self.dirty = passes, dtype, shape, tensor, dirty
        self.kind, self.host_dtype = kind, host_dtype
        narrow = dtype == "int32" and host_dtype is not None and host_dtype.itemsize < 4
        self.limits = np.iinfo(host_dtype) if narrow and host_dtype else None
        self.is_float16 = host_dtype is not None and host_dtype.char == "e"
        self.is_int64 = dtype == "int32" and host_dtype is not None and host_dtype.itemsize == 8
        self.size = math.prod(shape)
        self.element = tuple(passes.graph.axis(max(length, 1), "element") for length in shape)
        self.pending: list[Write] = []

    def load(self, mask: Mask, indices: Sequence[GridExpr]) -> GridExpr:
        """Forwards a thread's own pending store, and first draws any other that may alias."""
        for write in reversed(self.pending):
            if write.indices == tuple(indices) and write.one_writer_each and mask.within(write.mask):
                return write.value
            ranges = zip(map(mask.bounds, indices), map(write.mask.bounds, write.indices), strict=True)
            if not any(a[1] < b[0] or b[1] < a[0] for a, b in ranges):
                self.commit()
                break
        return self.drawn_value(mask, indices)

    def drawn_value(self, mask: Mask, indices: Sequence[GridExpr]) -> GridExpr:
        if self.tensor is None or not self.size:
            return mask.graph.zero(self.kind)
        return mask.load(self.tensor, indices)

    def current(self) -> Tensor:
        """A tensor with every store so far."""
        self.commit()
        if self.tensor is None:
            zero = self.passes.graph.zero(self.kind)
            (self.tensor,) = self.passes.draw(Domain(self.element, self.shape), [Output(self.dtype, (zero,))])
        return self.tensor

    def tensors(self) -> list[Tensor]:
        """All that further stores can change: the values, and which are dirty if that may matter."""
        values = self.current()
        if self.dirty is False:
            unset = Output("bool", (self.passes.graph.false,))
            (self.dirty,) = self.passes.draw(Domain(self.element, self.shape), [unset])
        return [values, self.dirty] if isinstance(self.dirty, Tensor) else [values]

    def like(self, shape: tuple[int, ...]) -> Memory:
        """Zeros, held as this array's elements are."""
        return Memory(self.passes, self.dtype, self.kind, shape, host_dtype=self.host_dtype)

    def snapshot(self) -> Memory:
        """The array as it is now, to load from."""
        self.commit()
        frozen = copy.copy(self)
        frozen.pending = []
        return frozen

    @property
    def samplers(self) -> int:
        return len(split_for(self.passes.device, self.shape, self.dtype))

    def narrowed(self, mask: Mask, value: GridExpr) -> GridExpr:
        """The value as an int8, int16 or uint16 array would hold it."""
        if self.limits is None:
            return value
        low, high = self.limits.min, self.limits.max
        return mask.op("add", mask.op("mod", mask.op("sub", value, low), high - low + 1), low)

    def combined(self, mask: Mask, op: str, old: GridExpr, operand: GridExpr) -> GridExpr:
        """The result of an atomic operation, as the array would hold it. The operand may be of any type."""
        if self.kind is ir.Type.FLOAT16:
            return widths.convert(mask, mask.op(op, mask.op("to_float", old), operand), self.kind)
        new = mask.op(op, old, widths.convert(mask, operand, self.kind))
        if self.kind is ir.FLOAT64 or (operand.type is not self.kind and op != "add"):
            # One type's identity is not another's, and an emulated sum with zero drops the last bits.
            nothing = collectives.identity(mask.graph, op, operand.type)
            return mask.op("select", mask.op("eq", operand, nothing), old, new)
        return to_float16(mask.op, new) if self.is_float16 else self.narrowed(mask, new)

    def store(
        self, mask: Mask, indices: Sequence[GridExpr], value: GridExpr, axes: Sequence[GridExpr]
    ) -> None:
        """`axes` are those of the grid and of the loops that run in parallel."""
        if not self.size:
            return
        solution = invert(mask, indices, self.element)
        value = self.narrowed(mask, value)
        write = Write(mask, tuple(indices), value, solution, solution.keys() >= set(axes))
        self.pending = [w for w in self.pending if w.indices != write.indices or not w.mask.within(mask)]
        self.pending.append(write)
        if len(self.pending) == _MOST_PENDING:
            self.commit()

    def commit(self) -> None:
        writes, self.pending = self.pending, []
        if writes:
            self.passes.run_loops(node for w in writes for node in (w.mask.active, *w.indices, w.value))
            self.apply([update for write in writes if (update := self._as_update(write))])

    def commit_with_checks(self) -> bool:
        """Fuse the pending checks into the draw of the only store, if each thread has its own element."""
        passes, (write, *others) = self.passes, self.pending
        mask, solved = write.mask, write.solution.keys()
        loops = [node for node in postorder([mask.active, *write.indices, write.value]) if node.op == "loop"]
        if (
            others
            or not write.one_writer_each
            or mask.inside(write.indices, self.shape) is not mask.graph.true
            or not all(at.within(mask) and node.axes <= solved for node, at in passes.pending_checks.items())
            or any(axis.detail == "loop" and axis not in loop.axes for axis in solved for loop in loops)
            or (update := self.gather(write)) is None
        ):
            return False
        checks = update.mask.substitute(passes.pending_checks, write.solution)
        self.pending, passes.pending_checks = [], {}
        self.apply([update], checks)
        return True

    def gather(self, write: Write) -> Update | None:
        """The store as seen from the elements. Its solution has every axis that it depends on."""
        solution = write.solution
        mask = self._solved(solution)
        for condition in write.mask.conditions:
            mask = mask and mask.where(mask.substitute([condition], solution)[0])
        for index, element in zip(write.indices, self.element, strict=True):
            mask = mask and mask.where(mask.op("eq", mask.substitute([index], solution)[0], element))
        return Update(mask, mask.substitute([write.value], solution)[0], solution) if mask else None

    def _solved(self, solution: Mapping[GridExpr, GridExpr]) -> Mask | None:
        """The elements for which the solution names a real thread."""
        unmasked = self.passes.unmasked
        return unmasked.where(unmasked.inside([*solution.values()], [axis.high + 1 for axis in solution]))

    def _as_update(self, write: Write) -> Update | None:
        passes, mask, solution = self.passes, write.mask, dict(write.solution)
        if not axes_of(write.indices) <= solution.keys():
            return self._scattered(write)
        # Threads that differ only along the other axes store to one element. The last one wins.
        contested = sorted_axes(mask.active.axes - solution.keys())
        for axis in write.value.axes - solution.keys() - mask.active.axes:
            solution[axis] = passes.graph.const(axis.high)
        if contested:
            unmasked, rows = passes.unmasked, sorted_axes(mask.active.axes & write.solution.keys())
            claim = unmasked.op("select", mask.active, position(unmasked, contested), -1)
            winner = collectives.reduce(passes, "max", claim, rows, contested)
            if (solved := self._solved(solution)) is None:
                return None
            (winner,) = solved.substitute([winner], solution)
            digits = unmasked.unflatten(winner, [axis.high + 1 for axis in contested])
            solution.update(zip(contested, digits, strict=True))
        return self.gather(Write(mask, write.indices, write.value, solution, False))

    def targets(self, mask: Mask, indices: Sequence[GridExpr]) -> GridExpr:
        """Each thread's element as a flat index, or the array's size if it has none."""
        aimed = mask.where(mask.inside(indices, self.shape))
        if aimed is None:
            return mask.graph.const(self.size)
        return self.passes.unmasked.op("select", aimed.active, aimed.flatten(indices, self.shape), self.size)

    def _scattered(self, write: Write) -> Update | None:
        passes, unmasked = self.passes, self.passes.unmasked
        nodes = [self.targets(write.mask, write.indices), write.value]
        prefer_constants(write.indices)
        targets, values = passes.materialise(nodes, [sorted_axes(axes_of(nodes))])
        (owners,) = passes.call(lambda a: last_writers(a, self.size), targets)
        owner = unmasked.load(owners, [unmasked.flatten(self.element, self.shape)])
        mask = unmasked.where(unmasked.op("ge", owner, 0))
        return Update(mask, mask.load(values, [owner])) if mask else None

    def apply(self, updates: Sequence[Update], checks: Sequence[GridExpr] = ()) -> None:
        """Draw the array's next tensor. Of two updates to one element, the later wins."""
        if not updates:
            return
        unmasked, graph = self.passes.unmasked, self.passes.graph
        untouched = unmasked.where(unmasked.all(unmasked.negate(update.mask.active) for update in updates))
        value = self.drawn_value(untouched or unmasked, self.element)
        dirty = self.dirty
        stored = unmasked.load(dirty, self.element) if isinstance(dirty, Tensor) else graph.const(bool(dirty))
        for update in updates:
            value = unmasked.op("select", update.mask.active, update.value, value)
            stored = unmasked.op("or", stored, update.mask.active)
        outputs = [Output(self.dtype, (value,))]
        if dirty is not None and stored.op != "const":
            outputs.append(Output("bool", (stored,)))
        domain = Domain(self.element, self.shape, updates[0].origin if len(updates) == 1 else None)
        self.tensor, *rest = self.passes.draw(domain, outputs, checks)
        if dirty is not None:
            self.dirty = rest[0] if rest else stored.detail
