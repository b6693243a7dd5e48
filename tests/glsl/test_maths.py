"""Float functions against float64 numpy and scipy."""

from fractions import Fraction

import numpy as np
import pytest
from support.shader_library import assert_same, assert_same_floats, describe

from benchmarks.accuracy import EDGES, FUNCTIONS, TINY, arguments, floats, true_values, ulp_errors


def assert_within_8_ulp(rig, name, *args):
    found, true = rig.call(name, *args), true_values(name, *args)
    wrong = ulp_errors(found, true) > 8
    assert not wrong.any(), describe(wrong, found, true, args)


def pairs(first, second):
    return tuple(axis.ravel() for axis in np.meshgrid(np.float32(first), np.float32(second)))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_within_8_ulp_over_all_of_float32(maths_rig, name):
    assert_within_8_ulp(maths_rig, name, *arguments(name, 3001))


def test_the_error_measure_sees_faults():
    true = np.array([1.0, 1.0, np.inf, np.nan, 0.0, 2.0, 1e39, 1e-40])
    found = np.float32([1 + 9 * 2**-23, np.nan, 3e38, 0, -0.0, np.inf, 3.4e38, 1e-37])
    assert (ulp_errors(found, true) > 8).all()


@pytest.fixture(scope="module")
def nearest_to_multiples_of_half_pi():
    """For each exponent the mantissa that cancels most, from the continued fraction of 2**e / (pi / 2)."""
    scale = 1 << 400

    def arctan_of_inverse(n):
        return sum((-1) ** k * (scale // n ** (2 * k + 1) // (2 * k + 1)) for k in range(100))

    half_pi = Fraction(8 * arctan_of_inverse(5) - 2 * arctan_of_inverse(239), scale)
    far = [
        (Fraction(2) ** e / half_pi).limit_denominator(2**24).denominator * 2.0**e for e in range(-23, 104)
    ]
    x = np.float32([*far, *np.arange(1, 3000) * np.pi / 2])
    return np.concatenate([x, -x])


@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_trigonometry_where_reduction_cancels_most(maths_rig, name, nearest_to_multiples_of_half_pi):
    x = nearest_to_multiples_of_half_pi
    assert abs(true_values("cos", x)).min() < 1e-8
    assert_within_8_ulp(maths_rig, name, np.random.default_rng(0).permutation(x))


def test_quotients_that_are_floats_are_exact(maths_rig):
    rng = np.random.default_rng(2)
    quotient, b = rng.integers(-4096, 4096, 50_021), rng.integers(1, 4096, 50_021)
    quotient[:4000], b[:4000] = 1, rng.integers(1, 2**24, 4000)
    quotient = np.float32(quotient * 2.0 ** rng.integers(-20, 20, 50_021))
    b = np.float32(b * 2.0 ** rng.integers(-100, 80, 50_021))
    assert_same_floats(maths_rig.call("div", quotient * b, b), quotient, quotient * b, b)


@pytest.mark.parametrize(("name", "power", "largest"), [("sqrt", 2, 4096), ("cbrt", 3, 256)])
def test_roots_that_are_floats_are_exact(maths_rig, name, power, largest):
    root = np.multiply(*pairs(range(largest + 1), 2.0 ** np.arange(-40, 31, 7)))
    x = np.float32(root.astype(np.float64) ** power)
    assert_same_floats(maths_rig.call(name, x), root, x)


def test_powers_that_are_floats_are_exact(maths_rig):
    x, y = pairs(
        [*range(-4096, 4097), *np.arange(1, 200) / 16], [*range(-3, 25), 0.5, 1.5, 0.25, -0.5, 100, -126]
    )
    true = true_values("pow", x, y)
    with np.errstate(over="ignore"):
        exact = (true.astype(np.float32) == true) & (abs(true) >= TINY)
    assert exact.sum() > 20_000
    assert_same_floats(maths_rig.call("pow", x[exact], y[exact]), true[exact], x[exact], y[exact])


WHOLE = np.arange(-126.0, 128)
EXACT = {
    "exp2": ([WHOLE], 2**WHOLE),
    "log2": ([2**WHOLE], WHOLE),
    "log10": ([10.0 ** np.arange(-37, 39)], np.arange(-37, 39)),
    "rsqrt": ([4 ** WHOLE[70:180]], 2 ** -WHOLE[70:180]),
    "hypot": (
        [[3, 5, 8, 20, 3 * 2.0**100, 0], [4, -12, 15, 21, 2.0**102, -7]],
        [5, 13, 17, 29, 5 * 2.0**100, 7],
    ),
    "exp": ([[0, -0.0]], [1, 1]),
    "log": ([[1]], [0]),
    "sin": ([[np.pi / 2, -np.pi / 2]], [1, -1]),
    "cos": ([[0, 1e-5, np.pi, 2 * np.pi]], [1, 1, -1, 1]),
    "cosh": ([[0]], [1]),
    "tanh": ([[50, -50, np.inf]], [1, -1, 1]),
    "erf": ([[5, -50, np.inf]], [1, -1, 1]),
    "erfc": ([[0, -50]], [1, 2]),
    "asin": ([[1, -1]], [np.pi / 2, -np.pi / 2]),
    "acos": ([[1, 0, -1]], [0, np.pi / 2, np.pi]),
    "atan": ([[1, np.inf]], [np.pi / 4, np.pi / 2]),
    "atan2": ([[0, 1, 3, 0], [-1, 0, 3, 0]], [np.pi, np.pi / 2, np.pi / 4, 0]),
}


@pytest.mark.parametrize("name", EXACT)
def test_values_that_everybody_knows(maths_rig, name):
    args = [np.float32(arg) for arg in EXACT[name][0]]
    assert_same_floats(maths_rig.call(name, *args), EXACT[name][1], *args)


@pytest.mark.parametrize("name", ["sin", "cos", "tanh", "erf"])
def test_results_never_pass_one(maths_rig, name):
    """Otherwise acos(cos(x)) or sqrt(1 - sin(x) ** 2) would be NaN."""
    around_peaks = np.add(*pairs(np.linspace(-2e-3, 2e-3, 4001), np.arange(-4, 5) * np.pi / 2))
    assert abs(maths_rig.call(name, np.float32([*around_peaks, *np.linspace(3, 11, 20_011)]))).max() <= 1


def test_fmod_is_exact(maths_rig):
    x, y = arguments("fmod", 3001)
    true = true_values("fmod", x, y)
    normal = ~((abs(true) < TINY) & (true != 0))
    assert_same_floats(maths_rig.call("fmod", x[normal], y[normal]), true[normal], x[normal], y[normal])


@pytest.mark.parametrize(("name", "operator"), [("mod", np.mod), ("floordiv", np.floor_divide)])
def test_floored_division_is_numpys(maths_rig, name, operator):
    x, y = arguments("fmod", 3001)
    with np.errstate(all="ignore"):
        # The remainders of smaller divisors are subnormal, and larger quotients are rounded.
        kept = ~((abs(y) < 1e-30) & (y != 0)) & ~((name == "floordiv") & (abs(x / y) > 2**22) & (y != 0))
        x, y = x[kept], y[kept]
        assert_same_floats(maths_rig.call(name, x, y), operator(x, y), x, y)


@pytest.mark.parametrize("name", ["fmod", "mod", "floor_divide"])
@pytest.mark.parametrize("divisor", [1.0, 256.0])
def test_remainders_by_a_literal_power_of_two(maths_rig, name, divisor):
    x = np.concatenate([EDGES, floats(np.random.default_rng(3), 1009)])
    found = maths_rig.call(name.replace("_divide", "div"), x, f"vec4({divisor})")
    with np.errstate(all="ignore"):
        assert_same_floats(found, getattr(np, name)(x, np.float32(divisor)), x)


@pytest.fixture(scope="module")
def x():
    halves = np.float32(
        [*np.arange(-9, 10) / 2, 0.49999997, -0.49999997, 2**23 - 0.5, 2**23 - 1.5, 2**23 + 1]
    )
    return np.concatenate([EDGES, halves, floats(np.random.default_rng(4), 1009)])


@pytest.mark.parametrize("name", ["floor", "ceil", "trunc", "rint", "sign", "abs"])
def test_rounding(maths_rig, name, x):
    assert_same_floats(maths_rig.call(name, x), getattr(np, name)(x), x)


@pytest.mark.parametrize("name", ["isnan", "isinf", "isfinite", "signbit"])
def test_classes(maths_rig, name, x):
    assert_same(maths_rig.call(name, x, result=bool), getattr(np, name)(x), x)


@pytest.mark.parametrize(("name", "function"), [("min", np.minimum), ("max", np.maximum)])
def test_min_and_max_keep_nan(maths_rig, name, function):
    a, b = pairs(EDGES, EDGES)
    np.testing.assert_array_equal(maths_rig.call(name, a, b), function(a, b))


def test_copysign(maths_rig):
    a, b = pairs(EDGES, EDGES[:-1])
    assert_same_floats(maths_rig.call("copysign", a, b), np.copysign(a, b), a, b)


@pytest.mark.parametrize("name", ["sqrt", "exp", "log", "log1p", "sin", "acosh"])
def test_a_callers_sum_is_not_regrouped_with_the_functions_own(maths_rig, name):
    x = np.float32(100_000 + np.arange(1, 400) / 128)
    library = maths_rig.library()
    found = maths_rig.run(library, f"colour = {library.call(name, 4, ['in0 - 100000.0'])};", [x])
    assert ulp_errors(found, true_values(name, x - 100_000)).max() <= 8


UNARY = [name for name in FUNCTIONS if len(arguments(name, 1)) == 1]


@pytest.mark.parametrize("name", [*UNARY, "sign", "rint", "trunc"])
@pytest.mark.parametrize("form", ["portable", "webgl2"])
def test_arguments_whose_sign_the_optimiser_knows(open_rig, form, name):
    """Mesa simplifies comparisons of such values as if they could not be NaN."""
    rig, x = open_rig(form), EDGES
    library = rig.library()
    call = library.call(name, 4, ["vec4(abs(in0.x), -abs(in0.y), in0.z * in0.z, -in0.w)"])
    with np.errstate(all="ignore"):
        args = np.stack([abs(x), -abs(x), x * x, -x], axis=1).ravel()
    true = true_values(name, args) if name in FUNCTIONS else getattr(np, name)(args.astype(np.float64))
    found = rig.run(library, f"colour = {call};", [x.repeat(4)])
    wrong = ulp_errors(found, true) > 8
    assert not wrong.any(), describe(wrong, found, true, [args])


@pytest.mark.parametrize(("name", "square"), [("sqrt", 4), ("rsqrt", 0.25)])
def test_the_square_of_a_negative_numbers_root_is_nan(maths_rig, name, square):
    library = maths_rig.library()
    body = f"vec4 root = {library.call(name, 4, ['in0'])}; colour = root * root;"
    assert_same_floats(maths_rig.run(library, body, [[-4, 4]]), [np.nan, square])


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_subnormal_argument_counts_as_itself_or_as_zero(maths_rig, name):
    small = [1e-45, -1e-45, 3e-41, -3e-41, 1.1e-38, -1.1e-38]
    other = [2, -3, 0.5, 1e20]
    args = [np.float32(small)] if name in UNARY else np.hstack([pairs(small, other), pairs(other, small)])
    flushed = [np.where(abs(arg) < TINY, np.copysign(0, arg), arg) for arg in args]
    found, true, of_zero = maths_rig.call(name, *args), true_values(name, *args), true_values(name, *flushed)
    wrong = (ulp_errors(found, true) > 8) & (ulp_errors(found, of_zero) > 8)
    wrong &= ~((of_zero == 0) & (abs(found) < TINY))
    assert not wrong.any(), describe(wrong, found, true, args)


@pytest.mark.parametrize(("name", "function"), [("min", np.minimum), ("max", np.maximum)])
def test_min_and_max_of_related_operands(maths_rig, name, function):
    (a, b), library = pairs(EDGES, EDGES), maths_rig.library()
    related, same = library.call(name, 4, ["in0", "in0 - in1"]), library.call(name, 4, ["in0", "in0"])
    found = maths_rig.run(library, f"colour = {related} + ({same} - in0);", [a, b])
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(found, function(a, a - b) + (a - a))
