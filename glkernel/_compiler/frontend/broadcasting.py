"""numpy's broadcasting, and functions of numbers applied element by element."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from . import dtypes, lazy, lengths
from .context import Context
from .lazy import Index
from .values import LazyArray, Value, is_constant


def broadcast(t: Context, arrays: Sequence[LazyArray]) -> list[LazyArray]:
    """The same arrays, in one shape."""
    shapes = " ".join(lazy.shown([t.usual.get(n, n) for n in array.shape]) for array in arrays)
    problem = f"operands could not be broadcast together with shapes {shapes}"
    rank = max(len(array.shape) for array in arrays)
    columns = zip(*[(1,) * (rank - len(array.shape)) + array.shape for array in arrays], strict=True)
    shape, stretched = [], []
    for column in columns:
        if len(set(column) - {1}) > 1:  # A window of one element stretches too.
            column = tuple(lengths.settle(t, n) if t.usual.get(n) == 1 else n for n in column)
        length: Value = 1
        for other in sorted(dict.fromkeys(n for n in column if n != 1), key=is_constant, reverse=True):
            lengths.note_broadcast(t, length, other)
            length = other if length == 1 else lazy.same_length(t, length, other, problem)
        shape.append(length)
        stretched.append([n == 1 for n in column])
        for array, is_stretched in zip(arrays, stretched[-1], strict=True):
            if is_stretched and length != 1:
                lazy.note_reuse(t, array)
    return [
        _stretch(array, tuple(shape), [flags[number] for flags in stretched])
        for number, array in enumerate(arrays)
    ]


def _stretch(array: LazyArray, shape: tuple[Value, ...], stretched: Sequence[bool]) -> LazyArray:
    def at(index: Index) -> Value:
        own = [0 if is_stretched else i for i, is_stretched in zip(index, stretched, strict=True)]
        return array.at(tuple(own[len(own) - len(array.shape) :]))

    return replace(array, shape=shape, at=at)


def broadcast_to(t: Context, array: LazyArray, shape: tuple[Value, ...]) -> LazyArray:
    """As for an assignment, which drops leading axes of one element and never stretches its target."""
    problem = (
        f"could not broadcast an array of shape {lazy.shown(array.shape)} into shape {lazy.shown(shape)}"
    )
    rank = max(len(shape), len(array.shape))
    wanted, given = ((1,) * (rank - len(one)) + one for one in (shape, array.shape))
    met, stretched = [], []
    for length, other in zip(wanted, given, strict=True):
        other = lengths.settle(t, other) if t.usual.get(other) == 1 else other
        lengths.note_broadcast(t, length, other)
        met.append(length if other == 1 else lazy.same_length(t, length, other, problem))
        stretched.append(other == 1)
    whole, extra = _stretch(array, tuple(met), stretched), rank - len(shape)
    return replace(whole, shape=whole.shape[extra:], at=lambda index: whole.at((0,) * extra + index))


def elementwise(t: Context, function: Callable[..., Value], values: Sequence[Value]) -> list[LazyArray]:
    """An array for each result of `function`. It gets numbers as they are, so they stay weak."""
    positions = [position for position, value in enumerate(values) if lazy.is_array_like(value)]
    arrays = broadcast(t, [lazy.operand(t, values[position]) for position in positions])

    def apply(elements: Sequence[Value]) -> tuple[Value, ...]:
        given = dict(zip(positions, elements, strict=True))
        result = function(*[given.get(position, value) for position, value in enumerate(values)])
        return result if isinstance(result, tuple) else (result,)

    with t.into([]):  # The code is thrown away, but it shows the types, and any error.
        samples = apply([t.variable("", dtypes.kind_of(t, array.dtype)) for array in arrays])

    def result(number: int) -> LazyArray:
        made = lazy.computed(
            t,
            arrays[0].shape,
            dtypes.holding(t, t.kind(samples[number])),
            lambda index: apply([array.at(index) for array in arrays])[number],
            max(array.listed for array in arrays),
        )
        return replace(made, reduces=any(array.reduces for array in arrays))

    return [result(number) for number in range(len(samples))]
