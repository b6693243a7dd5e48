"""The library's float64 arithmetic, order, rounding and conversions, against numpy."""

import numpy as np
import pytest
from support.doubles import (
    EDGES,
    LIMITS,
    Functions,
    all_pairs,
    assert_close_doubles,
    assert_same_doubles,
    is_subnormal,
    sparse,
    spread,
)
from support.shader_library import assert_same, assert_same_floats

from glkernel._ir import BOOL, FLOAT, INT, INT64
from glkernel._ir.ops import COMPARISONS, evaluate

ARITHMETIC = ["add", "sub", "mul", "div", "sqrt"]
UNARY = ["neg", "abs", "sign", "floor", "ceil", "trunc", "rint"]
CLASSES = ["isnan", "isinf", "isfinite", "signbit"]
NAMES = ["copy", *ARITHMETIC, "scale_up", "scale_down", *UNARY, *CLASSES, *sorted(COMPARISONS)]
NAMES += ["min", "max", "copysign", "to_float", "to_int", "to_int64"]
NAMES += [("to_float64", type) for type in (FLOAT, INT, INT64, BOOL)]

VALUES = np.concatenate([EDGES, spread(0, 3001), spread(1, 3001, -3, 66), sparse(2, 9001)])
NEIGHBOURS = sparse(3, 3001)
LEFT, RIGHT = np.concatenate(
    [
        all_pairs(EDGES),
        *([spread(4, 5003, *span), spread(5, 5003, *span)] for span in [(), (-40, 40), (0, 1), (-560, -500)]),
        [spread(6, 2003, -1074, -960), spread(7, 2003, -30, 30)],
        [spread(8, 2003, 1015, 1023), spread(9, 2003, 1015, 1023)],
        [sparse(10, 5003, 30, 33), sparse(11, 5003, 30, 33)],
        [NEIGHBOURS, np.nextafter(NEIGHBOURS, 0)],
        [NEIGHBOURS, NEIGHBOURS],
    ],
    axis=1,
)


FORMS = ["portable", "rough", "webgl1", "webgl2", "opengl", "opengl-no-int64"]
FORMS += ["browser-portable", "browser-webgl2", "browser-fast-math"]


@pytest.fixture(scope="module", params=FORMS)
def run(request, open_rig):
    return Functions(open_rig(request.param), NAMES)


def cases(run, op, *args):
    """The operands and numpy's results. llvmpipe has the processor flush subnormal doubles."""
    expected = evaluate(op, *args)
    flushed = np.any([is_subnormal(x) for x in (*args, expected * (1 - 2.0**-52))], axis=0)
    kept = ~(run.native & flushed)
    return [arg[kept] for arg in args], expected[kept]


def test_a_copy_keeps_every_bit(run):
    nans = np.random.default_rng(0).integers(-(2**63), 2**63, 1009) >> np.arange(1009) % 64 | 0x7FF << 52
    bits = np.concatenate([VALUES.view(np.int64), nans])
    assert_same(run("copy", bits.view(float)).view(np.int64), bits, bits)


@pytest.mark.parametrize("op", ARITHMETIC)
def test_arithmetic(run, op):
    args, expected = cases(run, op, *([VALUES] if op == "sqrt" else [LEFT, RIGHT]))
    # Within its error of the largest float64, an emulated result may overflow or not.
    clear = run.native | (abs(evaluate(op, *map(np.longdouble, args)) / LIMITS.max) - 1 > 1e-14)
    clear |= ~(abs(expected) > LIMITS.max * (1 - 1e-14))
    args = [arg[clear] for arg in args]
    assert_close_doubles(run(op, *args), expected[clear], run.native, 0 if run.native else 6, *args)


def test_the_largest_number_does_not_overflow_by_itself(run):
    largest = np.array([LIMITS.max, LIMITS.min])
    for op, other in [("add", 1.0), ("sub", 0.0), ("mul", 1.0), ("div", 1.0)]:
        assert_same_doubles(run(op, largest, np.full(2, other)), largest)


def test_the_difference_of_close_numbers_is_exact(run):
    a = np.concatenate([spread(0, 4001, -900, 1000), sparse(1, 4001)])
    b = a * (1 + spread(2, len(a), -53, -7))
    assert_same_doubles(run("sub", a, b), a - b, a, b)


def test_a_term_that_is_too_small_changes_nothing(run):
    a = np.concatenate([spread(0, 2003, -800, 1000), sparse(1, 2003)])
    for b in (a * spread(2, len(a), -120, -56), a * 0):
        assert_same_doubles(run("add", b, a), a, a, b)


def test_whole_numbers_are_exact(run):
    rng = np.random.default_rng(0)
    bits = rng.integers(1, 46, 8009)
    a, b, c, d = (np.float64(rng.integers(1, 2**n)) for n in (bits, 46 - bits, bits * 0 + 45, bits // 2 + 1))
    for op, args in [("mul", (a, -b)), ("add", (a, c)), ("sub", (c, a * b)), ("div", (a * b, b))]:
        assert_same_doubles(run(op, *args), evaluate(op, *args), *args)
    assert_same_doubles(run("sqrt", d * d), d, d)


def test_a_number_over_itself_is_one(run):
    x = spread(0, 4001, -1000)
    assert_same_doubles(run("div", x, x), x / x, x)


@pytest.mark.parametrize(("op", "low", "high"), [("scale_up", 0, 200), ("scale_down", -200, -1)])
def test_a_power_of_two_scales_exactly(run, op, low, high):
    powers = np.ldexp(np.resize([1.0, -1.0], len(VALUES)), np.resize(np.arange(low, high + 1), len(VALUES)))
    args, expected = cases(run, "mul", VALUES, powers)
    found, normal = run(op, *args), abs(expected) > LIMITS.tiny
    assert_same_doubles(found[normal], expected[normal])
    assert_close_doubles(found, expected, False, 4, *args)


@pytest.mark.parametrize("op", [*UNARY, "copysign"])
def test_exact_functions(run, op):
    halves = np.trunc(spread(0, 2003, 0, 52)) + 0.5
    args, expected = cases(run, op, *([LEFT, RIGHT] if op == "copysign" else [np.append(VALUES, halves)]))
    assert_same_doubles(run(op, *args), expected, *args)


@pytest.mark.parametrize("op", ["min", "max"])
def test_extremes(run, op):
    args, expected = cases(run, op, LEFT, RIGHT)
    assert_same_doubles(run(op, *args) + 0.0, expected + 0.0, *args)


@pytest.mark.parametrize("op", [*CLASSES, *sorted(COMPARISONS)])
def test_classes_and_order(run, op):
    args, expected = cases(run, op, *([np.append(VALUES, -np.nan)] if op in CLASSES else [LEFT, RIGHT]))
    assert_same(run(op, *args), expected, *args)


def test_to_and_from_float32(run):
    x = VALUES[~((abs(VALUES) > 1e-46) & (abs(VALUES) < 1.2e-38))]
    narrow = evaluate("to_float", x)
    assert_same_floats(run("to_float", x), narrow, x)
    assert_same_doubles(run(("to_float64", FLOAT), narrow), np.float64(narrow), narrow)


def test_to_and_from_integers(run):
    assert_same(run("to_int64", VALUES), evaluate("to_int64", VALUES), VALUES)
    x = VALUES if run.rig.native_integers else VALUES[~(abs(VALUES) > 2**24)]
    whole = evaluate("to_int", x)
    assert_same(run("to_int", x), whole, x)
    assert_same_doubles(run(("to_float64", INT), whole), np.float64(whole), whole)
    rng = np.random.default_rng(0)
    n = evaluate("to_int64", VALUES) ^ rng.choice([0, 0, 1, 511, 512, 513, 1024, 1536], len(VALUES))
    assert_same_doubles(run(("to_float64", INT64), n), np.float64(n), n)
    assert_same_doubles(run(("to_float64", BOOL), [True, False]), np.array([1.0, 0.0]))
