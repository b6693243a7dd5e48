"""What the compiler does to float64: its constants, cheaper forms, branches and speculation."""

import math
import re
from dataclasses import replace

import numpy as np
import pytest
from support.doubles import (
    EDGES,
    all_pairs,
    assert_close_doubles,
    assert_same_doubles,
    is_subnormal,
    sparse,
    spread,
)
from support.literals import literals_in
from support.shader_library import assert_same_floats

import glkernel as gk
from glkernel import thread

full = gk.kernel(precision="full")
SIZE = 211


@pytest.fixture(params=["webgl1", "opengl"])
def native(request, open_device):
    with open_device(request.param) as device:
        yield "float64" in device._runtime.target.native


def shaders(kernel, *args):
    return "\n".join(kernel.explain(*args, shape=len(args[0])).shaders)


def test_constants_keep_every_bit_and_have_one_form(native):
    values = np.concatenate([EDGES, spread(0, 11), sparse(1, 31, 30, 33)])
    table = tuple(values.tolist())
    kernel = full(lambda a: (table[thread.x], table[thread.x] == a[thread.x]))
    found, equal = kernel(values, shape=len(values))
    assert_same_doubles(found, values)
    assert np.array_equal(equal, values == values)
    assert native or all(np.float32(f"{x:.8g}") == x for x in literals_in(shaders(kernel, values)))


def test_constant_powers_are_products_and_roots(native):
    exponents = (1, 2, 3, 4, -1, -2, 0.5, 1.5, -0.5, -1.5)
    x = np.concatenate([EDGES[~is_subnormal(EDGES)], spread(0, SIZE, -200, 200)])
    kernel = full(lambda a: [a[thread.x] ** n for n in exponents])
    found = kernel(x, shape=len(x))
    for n, column in zip(exponents, found.T, strict=True):
        with np.errstate(all="ignore"):
            expected = x**n
        kept = ~is_subnormal(expected) & (abs(x) != np.finfo(float).max)
        assert_close_doubles(column[kept], expected[kept], native, 4 if native else 16, x[kept])
    assert "gk_dpow" not in shaders(kernel, x)


def test_powers_of_two_scale_exactly(native):
    x = spread(0, SIZE, -900, 900)
    kernel = full(lambda a: [a[thread.x] / 8, -0.25 * a[thread.x], a[thread.x] * 2.0**70, a[thread.x] / -1])
    assert_same_doubles(kernel(x, shape=SIZE), np.stack([x / 8, -0.25 * x, x * 2.0**70, -x], axis=1))


def test_the_fraction_needs_no_division(native):
    x = np.concatenate([[0, -0.0, -3, -1e-30, 1e300, np.inf, np.nan], spread(0, SIZE, -9, 55)])
    kernel = full(lambda a: a[thread.x] % 1)
    with np.errstate(invalid="ignore"):
        assert_close_doubles(kernel(x, shape=len(x)), x % 1, native, 0 if native else 4, x)
    assert "gk_dmod" not in shaders(kernel, x)


def test_float32s_that_only_pass_through_float64_stay_float32(default_device):
    @gk.kernel
    def passing(a):
        x, y = np.float64(a[thread.x]), np.float64(a[-1 - thread.x])
        return [np.float32(z) for z in (x + y, x * 0.75, abs(x) / 4, np.maximum(x, 0.0) - y)]

    a = np.float32(spread(0, SIZE, -9, 9))
    x, y = np.float64(a), np.float64(a[::-1])
    assert_same_floats(
        passing(a, shape=SIZE), np.stack([x + y, x * 0.75, abs(x) / 4, np.maximum(x, 0) - y], 1)
    )
    assert "float64" not in shaders(passing, a)


@pytest.mark.parametrize("bound", [0.1, -0.7, 0.5])
def test_a_float32_is_compared_with_a_float64_constant_as_a_float32(default_device, bound):
    @gk.kernel
    def compared(a):
        x = np.float64(a[thread.x])
        tests = [x < bound, x <= bound, x > bound, x >= bound, bound < x, bound <= x, bound > x, bound >= x]
        return [float(test) for test in tests]

    a = np.float32([*np.nextafter(np.float32(bound), np.float32([-1, bound, 1])), np.nan, np.inf])
    x = np.float64(a)
    expected = [x < bound, x <= bound, x > bound, x >= bound, bound < x, bound <= x, bound > x, bound >= x]
    assert np.array_equal(compared(a, shape=len(a)).T, expected)
    assert "float64" not in shaders(compared, a)


def test_a_costly_side_gets_a_branch_and_a_sum_does_not(default_device, monkeypatch):
    runtime = default_device._runtime
    monkeypatch.setattr(runtime, "target", replace(runtime.target, skips_branches=True))
    x = spread(0, SIZE, -3, 3)
    costly = full(lambda a: math.exp(a[thread.x]) if a[thread.x] > 0 else 0.0)
    cheap = full(lambda a: a[thread.x] + 0.1 if a[thread.x] > 0 else 0.0)
    assert_close_doubles(costly(x, shape=SIZE), np.where(x > 0, np.exp(x), 0), False, 16, x)
    assert [") {\n        " in shaders(kernel, x) for kernel in (costly, cheap)] == [True, False]


def test_huge_arguments_bring_the_complete_program(native):
    kernel = full(lambda a: np.sin(a[thread.x]) + np.fmod(a[thread.x], 0.3) * 2.0**-20)
    x = abs(spread(0, SIZE, -3, 0))
    x[:2] = 2.0**20, np.nan
    for complete in (False, True):
        expected = np.sin(x) + np.fmod(x, 0.3) * 2.0**-20
        assert_close_doubles(kernel(x, shape=SIZE), expected, native, 4 if native else 16, x)
        assert ("gk_dreduce_far" in shaders(kernel, x)) == complete
        x[2] = 1e22


def escape_time(c, limit):
    zr = zi = 0.0
    count = 0
    while count < limit and zr * zr + zi**2 <= 4.0:
        zr, zi = zr * zr - zi**2 + c[thread.x, 0], 2.0 * zr * zi + c[thread.x, 1]
        count += 1
    return count


def test_a_loop_runs_without_exponents(default_device):
    # Points that float32 cannot tell apart, and one a rounding error off the real axis.
    c = np.stack([np.full(SIZE, -2.0) + np.geomspace(1e-12, 1e-9, SIZE), np.geomspace(2e-16, 1e-11, SIZE)], 1)
    z, expected = np.zeros(SIZE, complex), np.zeros(SIZE, int)
    for _ in range(40):
        inside = abs(z) <= 2
        z, expected = np.where(inside, z * z + c[:, 0] + 1j * c[:, 1], 3), expected + inside
    kernel = full(escape_time)
    assert np.array_equal(kernel(c, 40, shape=SIZE), expected) and len(set(expected)) > 3
    assert "gk_dmul_unscaled" in shaders(kernel, c, 40)


def recurrence(a, steps):
    x, least, kept = a[thread.x], math.inf, [0.0, 0.0]
    for step in range(steps):
        x = np.sqrt(abs(x * x * 3.0 + x)) / 1.5 if x != 0.25 else -x
        least = x if x < least else least
        kept[step % 2] = x / 4
    return [x, least, kept[0]]


@pytest.mark.parametrize("stranger", [1e-30, 1e100, 1e18, -np.inf, np.nan])
def test_a_number_out_of_range_brings_the_complete_program(default_device, stranger):
    kernel, a = full(recurrence), abs(spread(0, SIZE, -9, 9))
    a[:2] = 0.25, -0.0
    for complete in (False, True):
        x, least, kept = a, np.full(SIZE, np.inf), np.zeros(SIZE)
        for step in range(3):
            with np.errstate(invalid="ignore"):
                x = np.where(x != 0.25, np.sqrt(abs(x * x * 3 + x)) / 1.5, -x)
            least, kept = np.where(x < least, x, least), kept if step % 2 else x / 4
        np.testing.assert_allclose(kernel(a, 3, shape=SIZE).T, [x, least, kept], rtol=2.0**-43)
        assert ("unscaled" in shaders(kernel, a, 3)) != complete
        if not complete:
            assert_same_doubles(kernel(a, 0, shape=SIZE)[:, 0].copy(), a)
        a[7] = stranger


def test_a_series_ends_when_its_terms_stop_counting(default_device):
    @full
    def exponential(a):
        total, term, n = 0.0, 1.0, 0
        while total + term != total:
            n += 1
            total, term = total + term, term * a[thread.x] / n
        return total, n

    x = np.linspace(0.5, 2, SIZE)
    total, terms = exponential(x, shape=SIZE)
    np.testing.assert_allclose(total, np.exp(x), rtol=2.0**-44)
    assert terms.max() < 27 and "unscaled" in shaders(exponential, x)


def test_newtons_method_nearly_always_comes_to_rest(default_device):
    @full
    def roots(a, steps):
        before = x = a[thread.x]
        for _ in range(steps):
            before, x = x, (x + a[thread.x] / x) / 2
        return before, x

    a = abs(spread(0, 2003, -20, 20))
    before, x = roots(a, 31, shape=len(a))
    np.testing.assert_allclose(x, np.sqrt(a), rtol=2.0**-47)
    assert (before != x).mean() < 0.02


def ordering(x, y):
    held = np.where(y > 0.5, 1.0, -abs(x))
    tests = [x < y, x <= y, x == y, x > 0, x != 0, x >= 1e-310, x > y * 0.0, held < y, y * 0.0 == -5e-324]
    return tests, [np.minimum(x, y), np.maximum(x, 0.0), np.sign(x)]


def test_subnormals_are_compared_exactly(native):
    tiny = np.array(
        [0, 5e-324, 2.0**-1042, 1e-310, np.nextafter(2.0**-1022, 0), 2.0**-1022, 1, np.inf, np.nan]
    )
    a, b = all_pairs(np.r_[tiny, -tiny])
    found = full(lambda a, b: ordering(a[thread.x], b[thread.x]))(a, b, shape=len(a))
    with np.errstate(invalid="ignore"):
        for columns, expected in zip(found, ordering(a, b), strict=True):
            np.testing.assert_array_equal(columns.T, expected)
    assert np.array_equal(full(lambda a, y: a[thread.x] < y)(a, 1e-310, shape=len(a)), a < 1e-310)
    assert "magnify" not in shaders(full(escape_time), np.zeros((SIZE, 2)), 40)


def with_itself_and_constants(x):
    """What an optimiser could cancel, factor or fold."""
    same = [x - x, x + x, x / x, x * x, x * 0.0, x + 0.0, 0.0 - x, 0.0 / x, x / 3, 1 / x, x * np.inf]
    tests = [x == x, x <= x, x != x, x < np.inf, ~(x < 1.0), -abs(x) < 1.0, x > 0.0]
    functions = [np.hypot(x, 1.0), np.arctan2(1.0, x), np.fmod(x, 0.3), np.power(10.0, x), np.fmin(x, 1.0)]
    return same + [(1e20 + abs(x) * 1e-20) - 1e20] + functions + [np.float64(test) for test in tests]


def test_drivers_fold_nothing_wrongly(native):
    x = np.concatenate([[0, -0.0, 1, -3, 1e200, -1e-200, np.inf, -np.inf, np.nan], spread(0, SIZE, -9, 7)])
    found = full(lambda a: with_itself_and_constants(a[thread.x]))(x, shape=len(x))
    with np.errstate(all="ignore"):
        expected = with_itself_and_constants(x)
    for column, wanted in zip(found.T, expected, strict=True):
        assert_close_doubles(column, wanted, native, 4 if native else 16, x)


def test_a_driver_that_keeps_16_digits_of_a_literal():
    with gk.Device("opengl") as device:
        runtime = device._runtime
        runtime.target = replace(runtime.target, trusted=runtime.target.trusted - {"doubles"})
        create = runtime.executor.create_shader

        def shortened(literal):
            return f"{float(literal[1]):.15e}LF"

        runtime.executor.create_shader = lambda vertex, text: create(
            vertex, re.sub(r"(?<![\w.])(\d[\d.]*(?:e[+-]?\d+)?)(?:LF|lf)", shortened, text)
        )
        x = abs(spread(0, SIZE, -9, 9))
        kernel = full(lambda a: [a[thread.x] * 2.0**70, math.sin(a[thread.x]), math.log(a[thread.x])])
        scaled, sine, logarithm = kernel(x, shape=SIZE).T
    assert_same_doubles(scaled, x * 2.0**70, x)
    assert_close_doubles(sine, np.sin(x), True, 4, x)
    assert_close_doubles(logarithm, np.log(x), True, 4, x)


def test_a_function_of_a_float32_that_goes_back_to_float32_is_the_float32_one(default_device):
    @full
    def back(a):
        x = a[thread.x]
        return x * math.sin(x) + x * (1.0 / math.sqrt(x))

    @full
    def kept(a):
        x = a[thread.x]
        return x * (math.cos(x) - 1), math.sin(x), np.float32(np.exp(np.float64(x)))

    a = np.float32(abs(spread(0, SIZE, -9, 1)))
    x = np.float64(a)
    np.testing.assert_allclose(back.check(a, shape=SIZE), x * np.sin(x) + np.sqrt(x), rtol=1e-6)
    assert "float64" not in shaders(back, a)
    cancelled, sine, rounded = kept.check(a, shape=SIZE)
    np.testing.assert_allclose(cancelled, x * (np.cos(x) - 1), rtol=1e-6)
    assert_same_floats(rounded, np.float32(np.exp(x)))
    np.testing.assert_allclose(sine, np.sin(x), rtol=2.0**-44)


@pytest.mark.parametrize("name", ["webgl1", "minimal", "browser-webgl1"])
def test_arithmetic_on_scalars_alone_is_done_by_the_host(open_device, name):
    def blend(a, alpha, dt, steps):
        x, decay = a[thread.x], math.exp(-dt / steps)
        return [(1 - alpha) * x, x * decay, x + (alpha - 1) ** 2 / len(a), x * (alpha / dt)]

    kernel, a = full(blend), np.float32(spread(0, SIZE, -9, 9))
    recorded = gk.pipeline(lambda a, alpha, dt, steps: kernel.launch(a, alpha, dt, steps, shape=SIZE))
    with open_device(name), np.errstate(all="ignore"):
        for alpha, dt, steps in [(1 - 2.0**-40, 0.3, 7), (-0.25, 2e12, 10**12), (3.0, 0.0, 1)]:
            factors = [1 - alpha, math.exp(-dt / steps), (alpha - 1) ** 2 / SIZE, np.float64(alpha) / dt]
            w, x, y, z = np.float32(factors)
            expected = np.stack([w * a, a * x, a + y, a * z], axis=1)
            assert_same_floats(kernel(a, alpha, dt, steps, shape=SIZE), expected)
            assert_same_floats(recorded(a, alpha, dt, steps), expected)
        assert "gk_d" not in shaders(kernel, a, 0.5, 0.5, 3).replace("gk_decode", "")


def test_a_modulus_in_an_unscaled_loop_is_compared_as_numpy_does(default_device):
    @gk.kernel(precision="full")
    def escapes(a):
        z = c = a[thread.x]
        for step in range(50):
            if abs(z) > 2:
                return step
            z = z * z + c
        return -1

    rng = np.random.default_rng(0)
    usual = np.r_[2, -2, 2j, 2 + 2.0**-40, rng.uniform(-2, 1, 1009) + 1j * rng.uniform(-1.5, 1.5, 1009)]
    assert "unscaled" in escapes.explain(usual, shape=len(usual)).shaders[0]
    for c in (usual, np.array([1e200, complex(np.inf, np.nan), complex(np.nan, 0), 1e-200j, 0.5])):
        z, expected = c, np.full(len(c), -1)
        with np.errstate(all="ignore"):
            for step in range(50):
                expected[(expected < 0) & (abs(z) > 2)] = step
                z = z * z + c
        np.testing.assert_array_equal(escapes(c, shape=len(c)), expected)
