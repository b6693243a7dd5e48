"""Integer functions against Python's ints."""

import operator

import numpy as np
import pytest
from support.shader_library import assert_same, assert_same_floats

LIMIT = 1 << 24


def integers(rig, count=3001, seed=0):
    """The neighbours of every power of two, and random values of every length."""
    rng = np.random.default_rng(seed)
    low, high = rig.target.integer_range
    edges = {sign * 2**bit + step for bit in range(32) for step in (-1, 0, 1) for sign in (1, -1)}
    edges = [n for n in sorted(edges | {3, 7, 33, 41, 97 * 257, 673, 1000}) if low <= n <= high]
    return np.int32(edges), np.int32(rng.integers(low, high, count) >> rng.integers(0, 24, count))


def operands(rig):
    (edges, first), (_, second) = integers(rig), integers(rig, seed=1)
    a, b = (axis.ravel() for axis in np.meshgrid(edges, edges))
    return np.concatenate([a, first]), np.concatenate([b, second])


def with_counts(rig):
    counts = [*range(-2, 35), 255, 256, 32767, 32768, 32769, 65536, 1_000_003, rig.target.integer_range[1]]
    values = np.concatenate([*integers(rig, 101), range(-20, 21), [4096, 4097, 255, 257]])
    return tuple(np.int32(axis.ravel()) for axis in np.meshgrid(values, counts))


def power(a, n):
    """Right modulo 2**32, and beyond that whenever the true value is."""
    if n < 0:
        return a ** (n % 2) if abs(a) == 1 else 0
    return a**n if n < 40 or abs(a) < 2 else pow(a, n, 2**32) + 2**32


OPERATIONS = {
    "imin": (min, operands),
    "imax": (max, operands),
    "ifloordiv": (lambda a, b: a // b if b else 0, operands),
    "imod": (lambda a, b: a % b if b else 0, operands),
    "ishl": (lambda a, n: a << min(n, 40) if n >= 0 else 0, with_counts),
    "ishr": (lambda a, n: a >> (n if n >= 0 else 40), with_counts),
    "ipow": (power, with_counts),
}
# The library's &, | and ^ are GLSL ES 3.00's own. tests/conformance/test_bits.py runs them on every profile.
GUARDED = {
    "iadd": (operator.add, operands),
    "imul": (operator.mul, operands),
    "ibitor": (operator.or_, operands),
    "ibitxor": (operator.xor, operands),
    "ishl": OPERATIONS["ishl"],
    "ipow": OPERATIONS["ipow"],
}


def exactly(function, a, b):
    return np.array([function(*pair) for pair in zip(a.tolist(), b.tolist(), strict=True)], object)


@pytest.mark.parametrize("name", OPERATIONS)
def test_operations_are_pythons(rig, name):
    function, inputs = OPERATIONS[name]
    a, b = inputs(rig)
    true = exactly(function, a, b)
    if not rig.native_integers:
        a, b, true = (values[abs(true) <= LIMIT] for values in (a, b, true))
    assert_same(rig.call(name, a, b, result=np.int32), (true + 2**31) % 2**32 - 2**31, a, b)


@pytest.mark.parametrize("name", GUARDED)
def test_float_integers_know_when_a_result_does_not_fit(float_integer_rig, name):
    function, inputs = GUARDED[name]
    a, b = inputs(float_integer_rig)
    fits = abs(exactly(function, a, b)) <= LIMIT
    assert fits.any() and not fits.all()
    assert_same(float_integer_rig.call(f"{name}_fits", a, b, result=bool), fits, a, b)


@pytest.mark.parametrize(("name", "function"), [("ifloordiv", np.floor_divide), ("imod", np.mod)])
@pytest.mark.parametrize(("form", "low", "high"), [("narrow", 0, LIMIT), ("small", 1 - 2**20, 2**20 - 1)])
def test_cheap_division_next_to_every_kind_of_multiple(rig, name, function, form, low, high):
    rng = np.random.default_rng(2)
    b = np.concatenate(
        [np.tile(np.arange(1, 1001), 30), 2 ** rng.uniform(0, np.log2(high), 30_000), [high] * 9]
    )
    b = b.astype(np.int32)
    a = np.clip(rng.integers(low, high, len(b)) // b * b + rng.integers(-1, 2, len(b)), low, high)
    a[:1000], a[1000:2000], a[-3:] = b[:1000], high, high
    assert_same(rig.call(f"{name}_{form}", np.int32(a), b, result=np.int32), function(a, b), a, b)


@pytest.mark.parametrize(("name", "function"), [("ifloordiv", np.floor_divide), ("imod", np.mod)])
@pytest.mark.parametrize("divisor", [1, 8, LIMIT])
def test_division_by_a_literal_power_of_two(rig, name, function, divisor):
    a = np.concatenate(integers(rig))
    literal = f"ivec4({divisor})" if rig.native_integers else f"vec4({divisor}.0)"
    assert_same(rig.call(name, a, literal, result=np.int32), function(a, divisor), a)


@pytest.mark.parametrize("width", [1, 4])
def test_abs_and_conversions(rig, width):
    n = np.concatenate(integers(rig))
    assert_same(rig.call("iabs", n, result=np.int32, width=width), np.abs(n), n)
    assert_same_floats(rig.call("to_float", n, width=width), n, n)
    x = np.float32(n * 0.37)
    assert_same(rig.call("to_int", x, result=np.int32, width=width), x.astype(np.int32), x)


def test_a_float_integer_zero_becomes_positive(float_integer_rig):
    assert_same_floats(float_integer_rig.call("to_float", np.float32([-0.0, 0])), [0, 0])


def test_an_integer_sum_is_not_regrouped_with_the_float_sum_after_it(float_integer_rig):
    library, n = float_integer_rig.library(), np.arange(1_000_000, 1_000_009)
    body = f"colour = {library.call('to_float', 4, ['in0 - 1000000.0'])} + 0.1;"
    assert_same_floats(float_integer_rig.run(library, body, [n]), np.float32(n - 1_000_000) + np.float32(0.1))
