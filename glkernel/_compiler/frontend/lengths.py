"""Lengths that must be constants: of windows, and those that come from an argument's shape."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Sequence

from glkernel import _ir as ir
from glkernel._ir import walk

from .context import Context, StartOver
from .values import Sum, Value, is_constant, known

#: Whether a translation is right for arrays of these shapes.
Test = Callable[[Sequence[tuple[int, ...]]], bool]

USE_A_CONSTANT = "use a literal, a global constant or an array's shape, or name the argument in static=."
#: How many operations back the bounds of a slice are compared.
_DEEPEST = 8
_WHOLE = (ir.INT, ir.Type.INT32, ir.INT64)


def sources(t: Context, *numbers: Value) -> set[ir.Value]:
    """What they are worked out from, apart from constants. A loaded element counts as a source."""
    found, seen, pending = set[ir.Value](), set[ir.Value](), list(numbers)
    while pending:
        value = pending.pop()
        if is_constant(known(value)) or value in seen:
            continue
        seen.add(value)
        if isinstance(statement := t.definitions.get(value), ir.Assign):
            pending += statement.args
        else:
            found.add(value)
    return found


def _axis(t: Context, value: Value) -> tuple[int, int] | None:
    """The number and the axis of the argument whose length this is, if the call's shapes are known."""
    if isinstance(value, ir.Extent) and value.buffer and t.facts.shapes:
        return t.buffers.index(value.buffer), value.axis
    return None


def specialise(t: Context, *numbers: Value) -> None:
    """If they come from the arguments' shapes alone, start over with those lengths as constants."""
    axes = [_axis(t, source) for source in sources(t, *numbers)]
    if axes and all(axes):
        t.facts.lengths |= {(array, axis): t.facts.shapes[array][axis] for array, axis in filter(None, axes)}
        raise StartOver


def in_this_call(t: Context, shape: Sequence[Value]) -> int | None:
    """The size of a shape that has only constants and the lengths of arguments."""
    size = 1
    for length in shape:
        axis = _axis(t, length)
        if not (axis or is_constant(length)):
            return None
        size *= t.facts.shapes[axis[0]][axis[1]] if axis else length
    return size


def settle(t: Context, length: Value) -> Value:
    """`length` as a constant wherever that can be, if need be with a check that it is the usual one."""
    length = known(length)
    if length not in t.usual:
        specialise(t, length)
        return length
    usual = settle(t, t.usual[length])
    if not is_constant(usual):
        return length
    message = f"this slice must have all of its {usual} elements here, but has {{0}}"
    t.check(t.op("eq", t.index(length), t.index(usual)), "index", message, length)
    return usual


def constant(t: Context, length: Value) -> int:
    length = settle(t, length)
    if not is_constant(length):
        t.fail("this needs the shape of the array to be known when the kernel is compiled", USE_A_CONSTANT)
    return int(length)


def _stretches(first: int, second: int) -> bool:
    return first != second and 1 in (first, second)


def note_broadcast(t: Context, first: Value, second: Value) -> None:
    """Two lengths are taken to be equal. If an argument's is 1 instead, the kernel is specialised on it."""
    axes = tuple(filter(None, (_axis(t, first), _axis(t, second))))
    if len(axes) == 2:
        given = [t.facts.shapes[array][axis] for array, axis in axes]
        if _stretches(*given):
            specialise(t, (first, second)[given.index(1)])
        t.unstretched.add(axes)


def test(t: Context) -> Test | None:
    """None if the kernel takes any shapes."""
    constants, pairs = list(t.facts.lengths.items()), list(t.unstretched)

    def suits(shapes: Sequence[tuple[int, ...]]) -> bool:
        return all(shapes[array][axis] == length for (array, axis), length in constants) and not any(
            _stretches(*(shapes[array][axis] for array, axis in pair)) for pair in pairs
        )

    return suits if constants or pairs else None


def difference(t: Context, first: Value, second: Value) -> Sum | None:
    """`first - second`, if that is the same in every thread, as it is of `y + r + 1` and `y - r`."""
    values: dict[Hashable, Value] = {None: 1}
    terms = _terms(t, first, values)
    terms.subtract(_terms(t, second, values))
    found = tuple((values[term], factor) for term, factor in terms.items() if factor)
    is_uniform = all(isinstance(one, ir.Extent | ir.Scalar) for one in sources(t, *dict(found)))
    return found if is_uniform else None


def as_constant(terms: Sum) -> int | None:
    return sum(factor for _, factor in terms) if all(is_constant(value) for value, _ in terms) else None


def _terms(
    t: Context, value: Value, values: dict[Hashable, Value], depth: int = _DEEPEST
) -> Counter[Hashable]:
    """An int as a sum of multiples of terms, equal if worked out alike. `values` gets one of each."""
    if is_constant(known(value)):
        return Counter({None: known(value)})
    statement, term = t.definitions.get(value) if depth else None, value
    if statement and not (isinstance(statement, ir.Load) and t.dialect.writes_arrays):
        parts = [_terms(t, operand, values, depth - 1) for operand in walk.operands(statement)]
        op = statement.op if isinstance(statement, ir.Assign) else statement.source
        if all(number.type in _WHOLE for number in (value, *walk.operands(statement))):
            if op in ("copy", "to_int64"):
                return parts[0]
            if op in ("add", "sub"):
                (parts[0].update if op == "add" else parts[0].subtract)(parts[1])
                return parts[0]
            for factor, other in (parts, parts[::-1]) if op == "mul" else ():
                if set(factor) == {None}:
                    return Counter({term: times * factor[None] for term, times in other.items()})
        term = op, value.type, *[frozenset(part.items()) for part in parts]
    values[term] = value
    return Counter({term: 1})
