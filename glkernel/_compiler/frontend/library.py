"""Functions on sequences and ints that are written in the kernel language, and compiled like any helper."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

#: Its square fits in an int64.
_LARGEST_SQUARED = 3_037_000_499


def in_32_bits(*numbers: Any) -> bool:
    """Compiles to whether `math` would take these real numbers as float32s."""
    return False


def total(items: Any, start: Any) -> Any:
    for item in items:
        start = start + item
    return start


def prod(iterable: Any, *, start: Any = 1) -> Any:
    for item in iterable:
        start = start * item
    return start


def reduce(function: Any, iterable: Any, initial: Any = None) -> Any:
    if initial is None:
        initial, iterable = iterable[0], iterable[1:]
    for item in iterable:
        initial = function(initial, item)
    return initial


def any_true(items: Any) -> bool:
    for item in items:
        if item:
            return True
    return False


def all_true(items: Any) -> bool:
    for item in items:
        if not item:
            return False
    return True


def any_of_all(items: Any) -> Any:
    return total((bool(item) for item in items), 0) > 0


def all_of_all(items: Any) -> Any:
    return total((not item for item in items), 0) == 0


def contains(items: Any, value: Any) -> bool:
    return any_true(item == value for item in items)


def count(items: Any, value: Any) -> Any:
    return total((bool(item == value) for item in items), 0)


def index(items: Any, value: Any) -> int:
    for position, item in enumerate(items):
        if item == value:
            return position
    raise ValueError("index() did not find the value")


def in_range(value: int, numbers: range, offsets_fit: bool) -> bool:
    if numbers.step > 0:
        inside = numbers.start <= value < numbers.stop
    else:
        inside = numbers.stop < value <= numbers.start
    return inside and (
        abs(numbers.step) == 1
        or (
            (value - numbers.start) % numbers.step == 0
            if offsets_fit
            else value % numbers.step == numbers.start % numbers.step
        )
    )


def present(value: Any) -> Any:
    """Compiles to `value` without a check that it is not None."""
    return value


def extreme(items: Any, key: Any, smallest: bool, default: Any) -> Any:
    best = None
    for item in items:
        rank = item if key is None else key(item)
        if best is None or (rank < present(best)[0] if smallest else rank > present(best)[0]):
            best = rank, item
    if best is not None:
        return present(best)[1]
    if default is None:
        raise ValueError("min() or max() of an empty sequence")
    return default[0]


def first(items: Any, default: Any) -> Any:
    for item in items:
        return item
    if default is None:
        raise RuntimeError("next() found no item")
    return default[0]


def neighbours(items: Any) -> Any:
    return zip(items, items[1:], strict=False)


def extreme_of_tuple(items: Any, key: Any, smallest: bool) -> Any:
    best = items[0]
    best_rank = best if key is None else key(best)
    for item in items[1:]:
        rank = item if key is None else key(item)
        if rank < best_rank if smallest else rank > best_rank:
            best, best_rank = item, rank
    return best


def mapped(function: Any, rows: Any) -> Any:
    return (function(*row) for row in rows)


def pairs(first: Any, second: Any) -> Any:
    return ((a, b) for a in first for b in second)


def triples(first: Any, second: Any, third: Any) -> Any:
    return ((a, b, c) for a in first for b in second for c in third)


def in_order(left: Any, right: Any, reverse: bool, is_own_key: bool) -> Any:
    """Two (key, item) pairs, swapped if they are out of order."""
    swap = left[0] < right[0] if reverse else right[0] < left[0]
    if is_own_key:
        low, high = right[0] if swap else left[0], left[0] if swap else right[0]
        return (low, low), (high, high)
    return (right, left) if swap else (left, right)


def precedes(a: Any, b: Any, reverse: bool) -> Any:
    return b < a if reverse else a < b


def round_float(x: float, digits: int, most: int) -> Any:
    if digits == 0:
        return np.rint(x)
    if digits < -most:  # The scale would be infinite.
        return math.copysign(0.0, x) if math.isfinite(x) else x
    scale = 10.0 ** abs(digits)
    rounded = np.rint(x * scale) / scale if digits > 0 else np.rint(x / scale) * scale
    return rounded if math.isfinite(rounded) else x if digits > 0 else rounded


def round_int(x: int, digits: int, most: int) -> int:
    if digits >= 0:
        return x
    if digits < -most:
        return 0
    unit: int = 10**-digits
    quotient, left = divmod(x, unit)
    return (quotient + (left > unit - left or (left == unit - left and quotient % 2 == 1))) * unit


def truncated_remainder(x: int, y: int) -> int:
    left = x % y
    return left - y if left != 0 and (x < 0) != (y < 0) else left


def modular_power(base: int, exponent: int, modulus: int) -> int:
    if modulus == 0:
        raise ValueError("the modulus of pow() cannot be 0")
    if exponent < 0:
        raise ValueError("a kernel's pow() cannot take a negative exponent with a modulus")
    size = abs(modulus)
    result, base = 1 % size, base % size
    while exponent > 0:
        if exponent % 2 == 1:
            result = _modular_product(result, base, size)
        base = _modular_product(base, base, size)
        exponent //= 2
    return result % modulus


def _modular_product(a: int, b: int, size: int) -> int:
    """By doubling and adding, so that no step is larger than `size`."""
    if size <= (4096 if in_32_bits(size) else _LARGEST_SQUARED):
        return a * b % size
    result = 0
    while b > 0:
        if b % 2 == 1:
            result = result - (size - a) if result >= size - a else result + a
        a = a - (size - a) if a >= size - a else a + a
        b //= 2
    return result


def bit_length(x: int) -> int:
    bits = 0
    x = -x if x > 0 else x  # The most negative int cannot be negated.
    while x != 0:
        x = x // 2 + x % 2
        bits += 1
    return bits


def bit_count(x: int) -> int:
    bits = 0
    x = -x if x > 0 else x
    while x != 0:
        bits += x % 2
        x = x // 2 + x % 2
    return bits


def _bit_length_of_uint64(x: int) -> int:
    return bit_length(x >> 1) + (x != 0)


def _bit_count_of_uint64(x: int) -> int:
    return bit_count(x >> 1) + (x & 1)


#: For the functions that negate their argument.
ON_UINT64: dict[Any, Any] = {bit_length: _bit_length_of_uint64, bit_count: _bit_count_of_uint64}


def gcd(a: int, b: int) -> int:
    while b != 0:
        a, b = b, a % b
    return abs(a)


def lcm(a: int, b: int) -> int:
    return 0 if a == 0 or b == 0 else abs(a // gcd(a, b) * b)


def wrapping_lcm(a: int, b: int) -> int:
    return 0 if a == 0 or b == 0 else abs(a // gcd(a, b)) * abs(b)


def isqrt(n: int) -> int:
    if n < 0:
        raise ValueError(f"isqrt() of the negative number {n}")
    root = int(math.sqrt(n))
    if root > 0 and root > n // root:
        return root - 1
    return root + 1 if root + 1 <= n // (root + 1) else root


def _times(a: int, b: int) -> int:
    """The product of two positive ints, where Python would not wrap it."""
    if not in_32_bits(a, b):
        if a > (2**63 - 1) // b:
            raise OverflowError("the result does not fit in int64")
    elif a * 1.0 * b > 16777216.0 and a > (2**30 // b) * 2 + ((2**30 % b) * 2 - 1) // b:
        raise OverflowError("the result does not fit in a 32-bit int")
    return a * b


def factorial(n: int) -> int:
    return perm(n, n)


def perm(n: int, k: int) -> int:
    if n < 0 or k < 0:
        raise ValueError("the arguments must not be negative")
    if k > n:
        return 0
    result = 1
    for step in range(k):
        result = _times(result, n - step)
    return result


def comb(n: int, k: int) -> int:
    if n < 0 or k < 0:
        raise ValueError("the arguments must not be negative")
    if k > n:
        return 0
    result = 1
    for step in range(min(k, n - k)):
        common = gcd(result, step + 1)
        result = _times(result // common, (n - step) // ((step + 1) // common))
    return result
