"""Sums, minima and maxima of what many threads contribute, and of what came before each thread."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from glkernel import _ir as ir
from glkernel import ops
from glkernel._api.array import Array
from glkernel._api.kernel import Kernel
from glkernel._common.intrinsics import thread

from ._grid import position
from ._passes import Passes
from ._symbolic.expressions import ExprGraph, GridExpr, Tensor

#: How many values one thread of a pass combines.
_FAN = 16
_SEGMENT_FAN = 8


def identity(graph: ExprGraph, op: str, kind: ir.Type) -> GridExpr:
    if op == "add":
        return graph.zero(kind)
    low, high = (-math.inf, math.inf) if kind is ir.FLOAT else (graph.low, graph.high)
    return graph.const(high if op == "min" else low)


def reduce(
    passes: Passes, op: str, value: GridExpr, rows: Sequence[GridExpr], columns: Sequence[GridExpr]
) -> GridExpr:
    """For each position along `rows`, all the values along `columns` combined."""
    return scan(passes, op, value, rows, columns, prefixes=False)[0]


def scan(
    passes: Passes,
    op: str,
    value: GridExpr,
    rows: Sequence[GridExpr],
    columns: Sequence[GridExpr],
    prefixes: bool,
) -> tuple[GridExpr, GridExpr]:
    """What `reduce` gives and, with `prefixes`, the values before each column combined."""
    unmasked, kernels, nothing = passes.unmasked, _kernels(op), identity(passes.graph, op, value.type)
    levels = passes.materialise([value], [rows, columns])
    while levels[-1].shape[1] > 1:
        levels.append(passes.call(kernels.fold, levels[-1]))
    row = position(unmasked, rows)
    total = unmasked.load(levels.pop(), [row, passes.graph.const(0)])
    if not prefixes:
        return total, nothing
    before = passes.constant(nothing, (total.tensors[0].shape[0], 1))
    for level in reversed(levels):
        before = passes.call(kernels.spread, level, before)
    return total, unmasked.load(before, [row, position(unmasked, columns)])


class Sorted:
    """Threads in the order of their targets, so that those with one target are neighbours."""

    def __init__(self, passes: Passes, targets: Tensor, size: int) -> None:
        self.passes, self.targets = passes, targets
        self.order = passes.call(ops.argsort, targets)
        self.keys = self.arranged(targets)
        self.ends = passes.call(partial(_last_places.launch, shape=size), self.keys)

    def arranged(self, values: Tensor) -> Tensor:
        return self.passes.call(partial(_take.launch, shape=values.shape, otherwise=0), values, self.order)

    def at_ends(self, values: Tensor, otherwise: float) -> Tensor:
        """For each element, the value at the last thread that has it as its target."""
        take = partial(_take.launch, shape=self.ends.shape, otherwise=otherwise)
        return self.passes.call(take, values, self.ends)

    def running(self, op: str, values: Tensor) -> Tensor:
        """In sorted order, each value combined with all before it that have its target."""
        running, stride = self.arranged(values), 1
        while stride < values.shape[0]:
            extend = partial(_kernels(op).extend.launch, shape=values.shape, stride=stride)
            running, stride = self.passes.call(extend, running, self.keys), stride * _SEGMENT_FAN
        return running

    def before(self, running: Tensor, otherwise: float) -> Tensor:
        """For each thread, the running value just before its own."""
        shape = self.targets.shape
        places = self.passes.call(partial(_previous.launch, shape=shape), self.keys, self.order, self.targets)
        return self.passes.call(partial(_take.launch, shape=shape, otherwise=otherwise), running, places)


def _add(a: Any, b: Any) -> Any:
    return a + b


class _Kernels:
    def __init__(self, combine: Callable[[Any, Any], Any]) -> None:
        def fold(values: Any) -> Any:
            first = thread.x * _FAN
            total = values[thread.y, first]
            for offset in range(1, _FAN):
                if offset < values.shape[1] - first:
                    total = combine(total, values[thread.y, first + offset])
            return total

        def spread(values: Any, before: Any) -> Any:
            total = before[thread.y, thread.x // _FAN]
            for column in range(thread.x - thread.x % _FAN, thread.x):
                total = combine(total, values[thread.y, column])
            return total

        def extend(running: Any, keys: Any, stride: int) -> Any:
            total, place = running[thread.x], thread.x
            for _ in range(_SEGMENT_FAN - 1):
                if place >= stride and keys[place - stride] == keys[thread.x]:
                    place -= stride
                    total = combine(running[place], total)
            return total

        self._fold, self._spread, self.extend = Kernel(fold), Kernel(spread), Kernel(extend)

    def fold(self, values: Array) -> Any:
        return self._fold.launch(values, shape=(values.shape[0], -(-values.shape[1] // _FAN)))

    def spread(self, values: Array, before: Array) -> Any:
        return self._spread.launch(values, before, shape=values.shape)


@cache
def _kernels(op: str) -> _Kernels:
    combinations: dict[str, Callable[[Any, Any], Any]] = {"add": _add, "min": np.minimum, "max": np.maximum}
    return _Kernels(combinations[op])


@Kernel
def _take(values: Any, places: Any, otherwise: Any) -> Any:
    place = places[thread.x]
    return values[place] if place >= 0 else otherwise


@Kernel
def _last_places(keys: Any) -> int:
    low, high = 0, len(keys)
    while low < high:
        middle = low + (high - low) // 2
        if keys[middle] <= thread.x:
            low = middle + 1
        else:
            high = middle
    return low - 1 if low > 0 and keys[low - 1] == thread.x else -1


@Kernel
def _previous(keys: Any, order: Any, targets: Any) -> int:
    """The sort is stable, so a thread finds its own place by its target and then its number."""
    target, low, high = targets[thread.x], 0, len(keys)
    while low < high:
        middle = low + (high - low) // 2
        if keys[middle] < target or (keys[middle] == target and order[middle] < thread.x):
            low = middle + 1
        else:
            high = middle
    return low - 1 if low > 0 and keys[low - 1] == target else -1
