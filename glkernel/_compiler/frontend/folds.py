"""Going through an array's elements: by a loop along each axis, unless they are in variables already."""

from __future__ import annotations

from collections.abc import Callable

from glkernel import _ir as ir

from .context import Context
from .lazy import Index
from .values import LazyArray, Value, is_constant

State = tuple[Value, ...]

_LONGEST_UNROLLED = 4


def fold(t: Context, array: LazyArray, state: State, step: Callable[[State, Index], State]) -> State:
    """`state = step(state, index)` for each index in C order. Each number of the state keeps its kind."""

    def along(state: State, index: Index) -> State:
        if len(index) == len(array.shape):
            return step(state, index)
        length = array.shape[len(index)]
        if is_constant(length) and length <= max(_LONGEST_UNROLLED, array.listed):
            for position in range(length):
                state = along(state, (*index, position))
            return state
        return _loop(t, length, state, lambda heads, counter: along(heads, (*index, counter)))

    return along(state, ())


def _loop(t: Context, length: Value, state: State, step: Callable[[State, Value], State]) -> State:
    heads = tuple(t.variable("", t.kind(number)) for number in state)
    for head, number in zip(heads, state, strict=True):
        t.copy(head, number)
    counter = t.variable("", t.promotion.index)
    t.positions.add(counter)
    if is_constant(length):
        t.counters.add(counter)
    (body,) = t.nest(ir.For(counter, t.operand(0), t.index(length), t.operand(1), (), t.span))
    t.loops.append(counter)
    try:
        with t.into(body, conditional=True):
            for head, number in zip(heads, step(heads, counter), strict=True):
                t.copy(head, number)
    finally:
        t.loops.pop()
    return heads
