"""Runs IR statements for many threads at once, with numpy.

A value is a numpy scalar while it is the same for every thread, and otherwise an array that
broadcasts to the batch's shape. Arrays are never changed in place. A mask says which threads are
running: None if none is, and `EVERYONE` if all are.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glkernel import _ir as ir
from glkernel._ir import walk
from glkernel._ir.ops import COMPUTE
from glkernel._ir.semantics import NUMPY_TYPE

from .call import Call, Deadline

Mask = Any
EVERYONE = np.True_

#: A loop moves to a batch of its own once half of its threads have left, down to this size.
_SMALLEST_BATCH = 64


class Batch:
    """Some threads and their variables. `threads` are flat positions in the launch.

    `slots` are their places in the storage of local lists, which an inner batch shares.
    """

    def __init__(self, threads: NDArray[Any], slots: NDArray[Any] | None = None) -> None:
        self.threads = threads
        self.shape = threads.shape
        self.slots = np.arange(threads.size).reshape(self.shape) if slots is None else slots
        self.values: dict[ir.Value, Any] = {}
        self.written: set[ir.Var] = set()
        self.exits: dict[ir.Label, Mask] = {}
        self.outer: tuple[Batch, Any] | None = None

    def spread(self, value: Any) -> NDArray[Any]:
        return np.broadcast_to(value, self.shape)

    def count(self, mask: Mask) -> int:
        return int(np.count_nonzero(mask) * (self.threads.size // mask.size))

    def pick(self, value: Any, lanes: Any) -> Any:
        return self.spread(value)[lanes] if value.ndim else value


def narrow(active: Mask, condition: Any) -> Mask:
    """The threads of `active` for which `condition` holds."""
    if active is None or not condition.ndim:
        return active if condition.all() else None
    return _simplest(condition if active is EVERYONE else active & condition)


def join(first: Mask, second: Mask) -> Mask:
    if first is None or second is None:
        return second if first is None else first
    return _simplest(first | second)


def _simplest(mask: Any) -> Mask:
    count = np.count_nonzero(mask)
    return EVERYONE if count == mask.size else mask if count else None


def _merged_variables(kernel: ir.Kernel) -> set[ir.Var]:
    """The variables whose value matters in threads that skip an assignment to them."""
    merged: set[ir.Var] = set()
    assigned: set[ir.Var] = set()
    in_scope: set[ir.Var] = set()

    def read(values: Sequence[ir.Value]) -> None:
        merged.update(v for v in values if isinstance(v, ir.Var) and v not in in_scope)

    def visit(body: ir.Body, read_last: Sequence[ir.Value] = ()) -> None:
        defined = []
        for statement in body:
            read(walk.operands(statement))
            if (var := walk.target(statement)) is not None:
                (merged if var in assigned else assigned).add(var)
                if var not in in_scope:
                    in_scope.add(var)
                    defined.append(var)
            for child in walk.children(statement):
                visit(child)
        read(read_last)
        in_scope.difference_update(defined)

    visit(kernel.body, [value for result in kernel.results for value in result.values])
    return merged


class Machine(ABC):
    """Runs one call's threads, a batch at a time. Subclasses decide what a fault does.

    A loop that is still running at the `deadline` raises OutOfTime.
    """

    def __init__(self, call: Call, deadline: Deadline | None = None) -> None:
        self.call, self.deadline = call, deadline
        self.merged = _merged_variables(call.kernel)
        self.lists: dict[ir.LocalList, NDArray[Any]] = {}
        self.capacity = 0
        self.iterations = 0

    @abstractmethod
    def fail(self, batch: Batch, lanes: Mask, cause: ir.Check | ir.Loop | ir.For) -> None:
        """Note that the threads in `lanes` have failed. They run no further."""

    def still_wanted(self, batch: Batch, active: Mask, spent: int) -> Mask:
        """Who of `active` should go on with a loop that has taken `spent` iterations, inner ones too."""
        return active

    def apply(self, batch: Batch, op: str, operands: list[Any]) -> Any:
        return COMPUTE[op](*operands)

    def batch_size(self) -> int:
        """How many threads to run together, so that their variables fit in about 64 MB."""
        stored = walk.written(self.call.kernel.body)
        words = sum(getattr(item, "length", 1) * max(item.type.bits // 32, 1) for item in stored)
        return max(64, min(1 << 15, (1 << 24) // max(words, 1)))

    def run(self, batch: Batch) -> list[list[Any]]:
        """Run the kernel, and return the values of each of its results."""
        self.lists, self.capacity, self.iterations = {}, batch.threads.size, 0
        with np.errstate(all="ignore"):
            self.body(self.call.kernel.body, batch, EVERYONE)
            return [[self.read(batch, v) for v in result.values] for result in self.call.kernel.results]

    def read(self, batch: Batch, value: ir.Value) -> Any:
        found = batch.values.get(value)
        if found is None:
            if batch.outer is not None:
                outer, lanes = batch.outer
                found = outer.pick(self.read(outer, value), lanes)
            elif isinstance(value, ir.Var):
                found = NUMPY_TYPE[value.type](0)
            elif isinstance(value, ir.ThreadIndex):
                found = self.thread_index(batch, value.axis)
            else:
                found = self.call.uniform(value)
            batch.values[value] = found
        return found

    def thread_index(self, batch: Batch, axis: int) -> Any:
        """In a batch of rows and columns, an index varies along only one of the two."""
        shape, threads = self.call.shape, batch.threads
        if threads.ndim == 2:
            threads = threads[:1] if axis == len(shape) - 1 else threads[:, :1]
        index = (threads // math.prod(shape[axis + 1 :]) % shape[axis]).astype(np.int32)
        return index.flat[0] if index.size == 1 else index

    def write(self, batch: Batch, active: Mask, var: ir.Var, value: Any) -> None:
        if var in self.merged:
            batch.written.add(var)
            if active is not EVERYONE:
                value = np.where(active, value, self.read(batch, var))
        batch.values[var] = value

    def body(self, body: ir.Body, batch: Batch, active: Mask) -> Mask:
        """Run `body`, and return the threads that reach its end."""
        for s in body:
            if active is None:
                break
            if isinstance(s, ir.Assign):
                result = self.apply(batch, s.op, [self.read(batch, arg) for arg in s.args])
                self.write(batch, active, s.target, result)
            elif isinstance(s, ir.Load):
                self.write(batch, active, s.target, self.load(batch, s))
            elif isinstance(s, ir.Check):
                ok = self.read(batch, s.ok)
                if not ok.all() and (failed := narrow(active, ~ok)) is not None:
                    self.fail(batch, failed, s)
                    active = narrow(active, ok)
            elif isinstance(s, ir.If):
                condition = self.read(batch, s.condition)
                taken = self.body(s.then, batch, narrow(active, condition))
                active = join(taken, self.body(s.otherwise, batch, narrow(active, ~condition)))
            elif isinstance(s, ir.Block):
                active = join(self.body(s.body, batch, active), batch.exits.pop(s.label, None))
            elif isinstance(s, ir.Exit):
                batch.exits[s.label] = join(batch.exits.get(s.label), active)
                active = None
            elif isinstance(s, ir.Loop):
                active = self.loop(s, batch, active, (), 0, self.iterations)
            elif isinstance(s, ir.For):
                start, stop, step = (self.read(batch, v).astype(np.int64) for v in (s.start, s.stop, s.step))
                trips = -((start - stop) // step)
                active = self.loop(s, batch, active, (start, step, trips), 0, self.iterations)
            elif isinstance(s, ir.Store) and isinstance(s.destination, ir.LocalList):
                self.store(batch, active, s.destination, s.indices[0], self.read(batch, s.value))
            else:
                raise TypeError(
                    f"line {s.span.line}: only kernels whose threads share nothing can be interpreted"
                )
        return active

    def loop(
        self, loop: ir.Loop | ir.For, batch: Batch, active: Mask, bounds: Sequence[Any], done: int, began: int
    ) -> Mask:
        """Run the iterations from number `done` on. `bounds` are a range's start, step and length."""
        finished, limit = None, self.call.iteration_limit(loop)
        while (active := self.still_wanted(batch, active, self.iterations - began)) is not None:
            if isinstance(loop, ir.For):
                start, step, trips = bounds
                more = trips > done
                if not more.all():
                    finished = join(finished, narrow(active, ~more))
                    if (active := narrow(active, more)) is None:
                        break
                batch.values[loop.counter] = (start + step * done).astype(np.int32)
            if done >= limit + isinstance(loop, ir.Loop):  # a `while` tests its condition once more
                self.fail(batch, active, loop)
                break
            if _SMALLEST_BATCH <= batch.threads.size >= 2 * batch.count(active):
                return join(finished, self.loop_apart(loop, batch, active, bounds, done, began))
            done += 1
            self.iterations += 1
            if self.deadline:
                self.deadline.check()
            if (active := self.body(loop.body, batch, active)) is None:
                break
        return finished

    def loop_apart(
        self, loop: ir.Loop | ir.For, batch: Batch, active: Mask, bounds: Sequence[Any], done: int, began: int
    ) -> Mask:
        """Finish the loop in a batch that holds only the threads still in it."""
        lanes = np.nonzero(batch.spread(active))
        inner = Batch(batch.threads[lanes], batch.slots[lanes])
        inner.outer = batch, lanes
        finished = self.loop(loop, inner, EVERYONE, [batch.pick(b, lanes) for b in bounds], done, began)

        def placed(part: Any, elsewhere: Any) -> Any:
            whole = batch.spread(elsewhere).copy()
            whole[lanes] = part
            return whole

        for var in inner.written:
            self.write(batch, EVERYONE, var, placed(inner.values[var], self.read(batch, var)))
        for label, left in inner.exits.items():
            batch.exits[label] = join(batch.exits.get(label), placed(left, False))
        return None if finished is None else placed(finished, False)

    def load(self, batch: Batch, load: ir.Load) -> Any:
        source = load.source
        if isinstance(source, ir.LocalList):
            return self.storage(source)[self.clamped(batch, load.indices[0], source.length), batch.slots]
        array = self.call.array(source)
        if not array.size:
            return NUMPY_TYPE[load.target.type](0)
        element = array[
            tuple(self.clamped(batch, i, n) for i, n in zip(load.indices, array.shape, strict=True))
        ]
        return element.astype(NUMPY_TYPE[load.target.type], copy=False)

    def store(self, batch: Batch, active: Mask, items: ir.LocalList, index: ir.Value, value: Any) -> None:
        storage, place = self.storage(items), (self.clamped(batch, index, items.length), batch.slots)
        storage[place] = value if active is EVERYONE else np.where(active, value, storage[place])

    def clamped(self, batch: Batch, index: ir.Value, extent: int) -> Any:
        """Threads that are not running hold any index."""
        return np.minimum(np.maximum(self.read(batch, index), 0), extent - 1)

    def storage(self, items: ir.LocalList) -> NDArray[Any]:
        if items not in self.lists:
            self.lists[items] = np.zeros((max(items.length, 1), self.capacity), NUMPY_TYPE[items.type])
        return self.lists[items]
