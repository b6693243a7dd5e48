"""From a graph's structure to an IR kernel.

The frontend does the typing and the maths, as for any kernel of full precision. It is given a function
whose one call stands for the whole graph, and a dialect that expands that call.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from glkernel import _ir as ir
from glkernel._compiler import frontend
from glkernel._compiler.frontend import arithmetic, arrays, conversions
from glkernel._compiler.frontend.context import Context
from glkernel._compiler.frontend.promotion import FULL, SINGLE
from glkernel._compiler.frontend.values import Foreign, Value, View, type_of

from ._nodes import GATHER, LOAD, MAP, SCALAR, VIEW, DType

Index = tuple[Value, ...]


class Instruction(NamedTuple):
    """A node without its data: the `operands` are earlier steps, and it takes the next `numbers` numbers.

    A LOAD's detail is its rank, and it takes the next array.
    """

    op: int
    detail: Any
    dtype: DType
    operands: tuple[int, ...]
    numbers: int


def lower(steps: Sequence[Instruction], rank: int, constants: Sequence[Any]) -> ir.Kernel:
    """The kernel of the last step. Its scalar arguments are the numbers for which `constants` has None."""
    types: list[Any] = []
    remaining = iter(constants)
    for step in steps:
        dtype: Any = step.dtype.name
        if step.op == LOAD:
            types.append(frontend.ArrayType(dtype, step.detail))
        type = frontend.ScalarType(dtype) if step.op == SCALAR else ir.INT
        types += [type for _ in range(step.numbers) if next(remaining) is None]
    dialect = _Fusion(steps, constants)
    return frontend.translate(expression, (tuple(types),), rank, precision="full", dialect=dialect).kernel


_GRAPH: Any = object()


def expression(inputs: Any) -> Any:
    return _GRAPH(inputs)


@dataclass(frozen=True, eq=False)
class _Callback:
    """What a GATHER's function is given to call."""

    action: Callable[..., Value]


class _Fusion(frontend.Dialect):
    def __init__(self, steps: Sequence[Instruction], constants: Sequence[Any]) -> None:
        self._steps, self._constants = steps, constants

    def call(self, t: Context, obj: Any, args: list[Value], kwargs: dict[str, Value]) -> Value:
        if obj is _GRAPH:
            index = tuple(map(ir.ThreadIndex, range(t.rank)))
            return _Walk(t, self._steps, self._constants, args[0]).at(len(self._steps) - 1, index)
        if isinstance(obj, _Callback):
            with t.promoting(FULL):
                return obj.action(*args)
        return NotImplemented


class _Walk:
    def __init__(
        self, t: Context, steps: Sequence[Instruction], constants: Sequence[Any], inputs: Index
    ) -> None:
        self._t, self._steps, self._calls = t, steps, 0
        given, known = iter(inputs), iter(constants)

        def number() -> Value:
            constant = next(known)
            return next(given) if constant is None else constant

        self._inputs = [
            [next(given)] if step.op == LOAD else [number() for _ in range(step.numbers)] for step in steps
        ]

    def at(self, number: int, index: Index, done: dict[int, Value] | None = None) -> Value:
        """The element of a step. `done` has those that are known already at this index."""
        done = {} if done is None else done
        if number not in done:
            value = self._element(self._steps[number], self._inputs[number], index, done)
            done[number] = self._typed(value, self._steps[number].dtype)
        return done[number]

    def _typed(self, value: Value, dtype: Any) -> Value:
        t = self._t
        is_right = t.kind(value) == FULL.element(dtype.name)
        return value if is_right else conversions.cast(t, value, dtype.name)

    def _element(self, step: Instruction, inputs: list[Value], index: Index, done: dict[int, Value]) -> Value:
        t = self._t
        if step.op == LOAD and isinstance(inputs[0], View):
            return arrays.read(t, replace(inputs[0], origin=index, axes=()))
        if step.op in (LOAD, SCALAR):
            return inputs[0]
        if step.op == MAP:
            elements = [self.at(operand, index, done) for operand in step.operands]
            return elements[0] if step.detail is None else self._call(step.detail, *elements, *inputs)
        if step.op == GATHER:
            function, *static = step.detail
            static = [self._callback(item) if callable(item) else item for item in static]
            with t.promoting(SINGLE):  # so that its indices have 32 bits
                return self._call(function, index, *static, *map(self._reader, step.operands), *inputs)
        if step.op == VIEW:
            return self.at(step.operands[0], self._viewed(step.detail, iter(inputs), index))
        pattern, bounded = step.detail
        inside, within = self._located(pattern, bounded, iter(inputs), index)
        old, new = step.operands
        return arithmetic.select(t, inside, self.at(new, within), self.at(old, index, done))

    def _call(self, function: Any, *args: Value) -> Value:
        self._calls += 1
        with self._t.instance(self._calls):
            return self._t.invoke(Foreign(function), list(args), {})

    def _callback(self, function: Any) -> Foreign:
        return Foreign(_Callback(lambda *args: self._call(function, *args)))

    def _reader(self, operand: int) -> Foreign:
        def read(index: Index) -> Value:
            t = self._t
            # The operand may have the same function, which is no recursion.
            callers, t.calls = t.calls, t.calls[:1]
            try:
                return self.at(operand, tuple(i if type_of(i) is ir.INT else t.index(i) for i in index))
            finally:
                t.calls = callers

        return Foreign(_Callback(read))

    def _viewed(self, pattern: Any, numbers: Iterator[Value], index: Index) -> Index:
        """See `IndexMap.encoded`, as for `_located`."""
        t, found = self._t, []
        for axis, has_start, stride in pattern:
            start = next(numbers) if has_start else 0
            if axis is not None:
                scaled = index[axis] if stride else t.op("mul", index[axis], next(numbers))
                is_plain = stride >= 0 and not has_start
                start = scaled if is_plain else t.op("sub" if stride < 0 else "add", start, scaled)
            found.append(start)
        return tuple(found)

    def _located(
        self, pattern: Any, bounded: Sequence[bool], numbers: Iterator[Value], index: Index
    ) -> tuple[Value, Index]:
        """Whether an element lies in the view, and where."""
        t = self._t
        tests: list[Value] = []
        within: dict[int, Value] = {}
        for (axis, has_start, stride), position in zip(pattern, index, strict=True):
            start = next(numbers) if has_start else 0
            if axis is None:
                tests.append(t.op("eq", position, start))
                continue
            if stride < 0:
                position = t.op("sub", start, position)
            elif has_start:
                position = t.op("sub", position, start)
            if not stride:
                step = next(numbers)
                tests.append(t.op("eq", t.op("mod", position, step), 0))
                position = t.op("floordiv", position, step)
            if has_start or stride < 1:
                tests.append(t.op("ge", position, 0))
            if within.setdefault(axis, position) is not position:
                tests.append(t.op("eq", within[axis], position))
        tests += [t.op("lt", within[axis], next(numbers)) for axis, is_cut in enumerate(bounded) if is_cut]
        inside: Value = True
        for test in tests:
            inside = arithmetic.both(t, inside, test)
        return inside, tuple(within.get(axis, 0) for axis in range(len(bounded)))
