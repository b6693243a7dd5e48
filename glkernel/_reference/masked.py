"""Runs IR statements for many threads at once, with numpy.

A value is a numpy scalar while it is the same for every thread, and otherwise an array that
broadcasts to the frame's shape. Arrays are never changed in place. A mask says which threads are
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
from glkernel._ir.semantics import NUMPY_TYPE, OPERATIONS

from .call import Call

Mask = Any
EVERYONE = np.True_

#: A loop moves to a frame of its own once half of its threads have left, down to this size.
_SMALLEST_FRAME = 64


class Frame:
    """Some threads and their variables. `threads` are flat positions in the launch.

    `slots` are their places in the storage of local lists, which an inner frame shares.
    """

    def __init__(self, threads: NDArray[Any], slots: NDArray[Any] | None = None) -> None:
        self.threads = threads
        self.shape = threads.shape
        self.slots = np.arange(threads.size).reshape(self.shape) if slots is None else slots
        self.values: dict[ir.Value, Any] = {}
        self.written: set[ir.Var] = set()
        self.exits: dict[ir.Label, Mask] = {}
        self.outer: tuple[Frame, Any] | None = None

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
    """Runs one call's threads, a frame at a time. Subclasses decide what a fault does."""

    def __init__(self, call: Call) -> None:
        self.call = call
        self.merged = _merged_variables(call.kernel)
        self.lists: dict[ir.LocalList, NDArray[Any]] = {}
        self.capacity = 0
        self.iterations = 0

    @abstractmethod
    def fail(self, frame: Frame, lanes: Mask, cause: ir.Check | ir.Loop | ir.For) -> None:
        """Note that the threads in `lanes` have failed. They run no further."""

    def still_wanted(self, frame: Frame, active: Mask, spent: int) -> Mask:
        """Who of `active` should go on with a loop that has taken `spent` iterations, inner ones too."""
        return active

    def apply(self, frame: Frame, op: str, operands: list[Any]) -> Any:
        return OPERATIONS[op](*operands)

    def frame_size(self) -> int:
        """How many threads to run together, so that their variables fit in about 64 MB."""
        stored = walk.written(self.call.kernel.body)
        words = sum(item.length if isinstance(item, ir.LocalList) else 1 for item in stored)
        return max(64, min(1 << 15, (1 << 24) // max(words, 1)))

    def run(self, frame: Frame) -> list[list[Any]]:
        """Run the kernel, and return the values of each of its results."""
        self.lists, self.capacity, self.iterations = {}, frame.threads.size, 0
        with np.errstate(all="ignore"):
            self.body(self.call.kernel.body, frame, EVERYONE)
            return [[self.read(frame, v) for v in result.values] for result in self.call.kernel.results]

    def read(self, frame: Frame, value: ir.Value) -> Any:
        found = frame.values.get(value)
        if found is None:
            if frame.outer is not None:
                outer, lanes = frame.outer
                found = outer.pick(self.read(outer, value), lanes)
            elif isinstance(value, ir.Var):
                found = NUMPY_TYPE[value.type](0)
            elif isinstance(value, ir.ThreadIndex):
                found = self.thread_index(frame, value.axis)
            else:
                found = self.call.uniform(value)
            frame.values[value] = found
        return found

    def thread_index(self, frame: Frame, axis: int) -> Any:
        """In a frame of rows and columns, an index varies along only one of the two."""
        shape, threads = self.call.shape, frame.threads
        if threads.ndim == 2:
            threads = threads[:1] if axis == len(shape) - 1 else threads[:, :1]
        index = (threads // math.prod(shape[axis + 1 :]) % shape[axis]).astype(np.int32)
        return index.flat[0] if index.size == 1 else index

    def write(self, frame: Frame, active: Mask, var: ir.Var, value: Any) -> None:
        if var in self.merged:
            frame.written.add(var)
            if active is not EVERYONE:
                value = np.where(active, value, self.read(frame, var))
        frame.values[var] = value

    def body(self, body: ir.Body, frame: Frame, active: Mask) -> Mask:
        """Run `body`, and return the threads that reach its end."""
        for s in body:
            if active is None:
                break
            if isinstance(s, ir.Assign):
                result = self.apply(frame, s.op, [self.read(frame, arg) for arg in s.args])
                self.write(frame, active, s.target, result)
            elif isinstance(s, ir.Load):
                self.write(frame, active, s.target, self.load(frame, s))
            elif isinstance(s, ir.Check):
                ok = self.read(frame, s.ok)
                if not ok.all() and (failed := narrow(active, ~ok)) is not None:
                    self.fail(frame, failed, s)
                    active = narrow(active, ok)
            elif isinstance(s, ir.If):
                condition = self.read(frame, s.condition)
                taken = self.body(s.then, frame, narrow(active, condition))
                active = join(taken, self.body(s.otherwise, frame, narrow(active, ~condition)))
            elif isinstance(s, ir.Block):
                active = join(self.body(s.body, frame, active), frame.exits.pop(s.label, None))
            elif isinstance(s, ir.Exit):
                frame.exits[s.label] = join(frame.exits.get(s.label), active)
                active = None
            elif isinstance(s, ir.Loop):
                active = self.loop(s, frame, active, (), 0, self.iterations)
            elif isinstance(s, ir.For):
                start, stop, step = (self.read(frame, v).astype(np.int64) for v in (s.start, s.stop, s.step))
                trips = -((start - stop) // step)
                active = self.loop(s, frame, active, (start, step, trips), 0, self.iterations)
            elif isinstance(s, ir.Store) and isinstance(s.destination, ir.LocalList):
                self.store(frame, active, s.destination, s.indices[0], self.read(frame, s.value))
            else:
                raise TypeError(
                    f"line {s.span.line}: only kernels whose threads share nothing can be interpreted"
                )
        return active

    def loop(
        self, loop: ir.Loop | ir.For, frame: Frame, active: Mask, bounds: Sequence[Any], done: int, began: int
    ) -> Mask:
        """Run the iterations from number `done` on. `bounds` are a range's start, step and length."""
        finished, limit = None, self.call.iteration_limit(loop)
        while (active := self.still_wanted(frame, active, self.iterations - began)) is not None:
            if isinstance(loop, ir.For):
                start, step, trips = bounds
                more = trips > done
                if not more.all():
                    finished = join(finished, narrow(active, ~more))
                    if (active := narrow(active, more)) is None:
                        break
                frame.values[loop.counter] = (start + step * done).astype(np.int32)
            if done >= limit + isinstance(loop, ir.Loop):  # a `while` tests its condition once more
                self.fail(frame, active, loop)
                break
            if _SMALLEST_FRAME <= frame.threads.size >= 2 * frame.count(active):
                return join(finished, self.loop_apart(loop, frame, active, bounds, done, began))
            done += 1
            self.iterations += 1
            if (active := self.body(loop.body, frame, active)) is None:
                break
        return finished

    def loop_apart(
        self, loop: ir.Loop | ir.For, frame: Frame, active: Mask, bounds: Sequence[Any], done: int, began: int
    ) -> Mask:
        """Finish the loop in a frame that holds only the threads still in it."""
        lanes = np.nonzero(frame.spread(active))
        inner = Frame(frame.threads[lanes], frame.slots[lanes])
        inner.outer = frame, lanes
        finished = self.loop(loop, inner, EVERYONE, [frame.pick(b, lanes) for b in bounds], done, began)

        def placed(part: Any, elsewhere: Any) -> Any:
            whole = frame.spread(elsewhere).copy()
            whole[lanes] = part
            return whole

        for var in inner.written:
            self.write(frame, EVERYONE, var, placed(inner.values[var], self.read(frame, var)))
        for label, left in inner.exits.items():
            frame.exits[label] = join(frame.exits.get(label), placed(left, False))
        return None if finished is None else placed(finished, False)

    def load(self, frame: Frame, load: ir.Load) -> Any:
        source = load.source
        if isinstance(source, ir.LocalList):
            return self.storage(source)[self.clamped(frame, load.indices[0], source.length), frame.slots]
        array = self.call.array(source)
        if not array.size:
            return NUMPY_TYPE[source.type](0)
        element = array[
            tuple(self.clamped(frame, i, n) for i, n in zip(load.indices, array.shape, strict=True))
        ]
        return element.astype(NUMPY_TYPE[source.type], copy=False)

    def store(self, frame: Frame, active: Mask, items: ir.LocalList, index: ir.Value, value: Any) -> None:
        storage, place = self.storage(items), (self.clamped(frame, index, items.length), frame.slots)
        storage[place] = value if active is EVERYONE else np.where(active, value, storage[place])

    def clamped(self, frame: Frame, index: ir.Value, extent: int) -> Any:
        """Threads that are not running hold any index."""
        return np.minimum(np.maximum(self.read(frame, index), 0), extent - 1)

    def storage(self, items: ir.LocalList) -> NDArray[Any]:
        if items not in self.lists:
            self.lists[items] = np.zeros((max(items.length, 1), self.capacity), NUMPY_TYPE[items.type])
        return self.lists[items]
