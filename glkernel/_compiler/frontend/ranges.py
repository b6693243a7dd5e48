"""`range` objects. The difference between two bounds can overflow an int, so lengths need care."""

from __future__ import annotations

from . import arithmetic, arrays
from .arithmetic import binary, compare, extreme, select
from .context import Context
from .values import RangeValue, Value, is_constant, known


def is_narrow(t: Context, numbers: RangeValue) -> bool:
    """Whether the distance from start to stop, and the int below each, are sure to fit in an int."""
    bounds = known(numbers.start), known(numbers.stop)
    return all(arithmetic.is_position(t, b) or (is_constant(b) and 0 <= b < 2**30) for b in bounds)


def length(t: Context, numbers: RangeValue) -> Value:
    start, stop, step = (known(bound) for bound in (numbers.start, numbers.stop, numbers.step))
    is_count = is_constant(start) and is_constant(step) and (start, step) == (0, 1)
    if is_count or is_narrow(t, numbers) or all(map(is_constant, (start, stop, step))):
        return arrays.range_length(t, start, stop, step)
    rising = compare(t, ">", step, 0)

    def precedes(first: Value, second: Value) -> Value:
        if is_constant(rising):
            return compare(t, "<" if rising else ">", first, second)
        return select(t, rising, compare(t, "<", first, second), compare(t, ">", first, second))

    stop = select(t, precedes(start, stop), stop, start)
    if is_constant(step) and abs(step) == 1:
        size = binary(t, "-", stop, start) if rising else binary(t, "-", start, stop)
    else:
        whole_steps = binary(t, "-", binary(t, "//", stop, step), binary(t, "//", start, step))
        size = binary(t, "+", whole_steps, precedes(binary(t, "%", start, step), binary(t, "%", stop, step)))
    t.check(compare(t, ">=", size, 0), "overflow", "the length of this range does not fit in a 32-bit int")
    return extreme(t, "max", size, 0)


def reverse(t: Context, numbers: RangeValue) -> RangeValue | None:
    """The same numbers as a range that counts down, if there is sure to be one."""
    if known(numbers.step) == 1 and is_narrow(t, numbers):
        return RangeValue(binary(t, "-", numbers.stop, 1), binary(t, "-", numbers.start, 1), -1)
    return None


def offsets_fit(t: Context, numbers: RangeValue) -> bool:
    """Whether the distance from start to any number before stop is sure to fit in an int."""
    start, step = known(numbers.start), known(numbers.step)
    return is_narrow(t, numbers) or (is_constant(start) and is_constant(step) and start >= 0 and step > 0)
