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
        if length in t.masks:
            return _masked(t, t.masks[length], state, lambda heads, number: along(heads, (*index, number)))
        if is_constant(length) and length <= max(_LONGEST_UNROLLED, array.listed):
            for position in range(length):
                state = along(state, (*index, position))
            return state
        return _loop(t, length, state, lambda heads, counter: along(heads, (*index, counter)))

    return along(state, ())


def _copied(t: Context, state: State, heads: State | None = None) -> State:
    """In these variables, or in new ones."""
    heads = tuple(t.variable("", t.kind(number)) for number in state) if heads is None else heads
    for head, number in zip(heads, state, strict=True):
        t.copy(head, number)
    return heads


def _masked(t: Context, mask: LazyArray, state: State, step: Callable[[State, Value], State]) -> State:
    """Along what the mask selects. The state gains the count of those so far."""

    def visit(state: State, place: Index) -> State:
        heads = _copied(t, state)
        then, _ = t.nest(ir.If(t.operand(mask.at(place)), ()))
        with t.into(then, conditional=True):
            number = t.op("copy", state[-1])
            t.selected[number] = mask, place
            _copied(t, (*step(state[:-1], number), t.op("add", number, 1)), heads)
        return heads

    return fold(t, mask, (*state, t.promote(0, t.promotion.index)), visit)[:-1]


def _loop(t: Context, length: Value, state: State, step: Callable[[State, Value], State]) -> State:
    heads = _copied(t, state)
    counter = t.variable("", t.promotion.index)
    t.positions.add(counter)
    if is_constant(length):
        t.counters.add(counter)
    (body,) = t.nest(ir.For(counter, t.operand(0), t.index(length), t.operand(1), (), t.span))
    t.loops.append(counter)
    try:
        with t.into(body, conditional=True):
            _copied(t, step(heads, counter), heads)
    finally:
        t.loops.pop()
    return heads
