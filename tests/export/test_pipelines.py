"""Pipelines export like kernels."""

import itertools
import operator

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glkernel as gk
from glkernel import ops, thread
from glkernel._api.pipeline.decorator import record_for_any_size
from glkernel._ir.target.arithmetic import OPERATIONS, WIDE_OPERATIONS

RNG = np.random.default_rng(6)


@gk.kernel
def smooth(u, rate):
    x = thread.x
    return u[x] + rate * (u[x - 1] + u[(x + 1) % len(u)] - 2.0 * u[x])


@gk.kernel
def gather(a, order):
    return a[order[thread.x]]


@gk.kernel
def fill(value):
    return value


def test_a_long_simulation_takes_any_size_and_rate(each_visit):
    @gk.pipeline
    def relax(u, time):
        for _ in range(300):
            u = smooth.launch(u, time / 300, shape=u.shape)
        return u

    each_visit.export(relax, np.zeros(3), 1.0)
    u = RNG.random(1009, dtype=np.float32)
    result, twice = each_visit.run("return [relax(u, 60), relax(relax.launch(u, 60), 0)];", u=u)
    expected = u.astype(float)
    for _ in range(300):
        expected += 0.2 * (np.roll(expected, 1) + np.roll(expected, -1) - 2 * expected)
    assert_allclose(result, expected, rtol=1e-5)
    assert_array_equal(twice, result)


def test_constants_reshapes_and_several_results(each_visit):
    table = np.float32([10, 20, 30])

    @gk.pipeline
    def look_up(order):
        found = gather.launch(table, order.reshape(-1), shape=order.size)
        return found.reshape(order.shape), order

    each_visit.export(look_up, np.zeros((2, 3), np.int32))
    orders = [RNG.integers(0, 3, shape, dtype=np.int32) for shape in [(5, 7), (3, 8)]]
    results = each_visit.run("return orders.map((order) => look_up(order));", orders=orders)
    for order, (found, same) in zip(orders, results, strict=True):
        assert_array_equal(found, table[order])
        assert_array_equal(same, order)


def test_a_fault_in_a_step_whose_result_is_dropped(visit):
    @gk.pipeline
    def careless(a, order):
        gather.launch(a, order, shape=len(order))
        return fill.launch(1.0, shape=2)

    visit.export(careless, np.zeros(3), np.zeros(3, np.int32))
    error, after = visit.run("return [thrown(() => careless([1], [0, 0, 1])), careless([1], [0])];")
    assert (error["kind"], error["thread"]) == ("index", [2])
    assert_array_equal(after, [1, 1])


def test_sizes_that_python_would_treat_otherwise_are_refused(visit):
    @gk.pipeline
    def total(a):
        return ops.sum(a) if len(a) > 100 else fill.launch(0.0, shape=())

    a = RNG.random(1009, dtype=np.float32)
    visit.export(total, a)
    result, error = visit.run("return [total(a), thrown(() => total([1, 2]))];", a=a)
    assert_allclose(result, a.sum(dtype=float), rtol=1e-6)
    assert (error["name"], "size" in error["message"]) == ("RangeError", True)


def test_arithmetic_on_arguments_means_what_it_does_in_python(visit):
    def formulas(i, j, x, y):
        binary = "add sub mul truediv floordiv mod lt le gt ge eq ne".split()
        pairs = [(i, j), (x, y), (i, y)]
        return [
            *(getattr(operator, name)(*pair) for name in binary for pair in pairs),
            *(choose(*pair) for choose in (np.minimum, np.maximum) for pair in pairs),
            *(function(abs(x)) for function in (np.sqrt, np.exp, np.log, np.sin, np.cos, np.tan)),
            np.float32(0.1) * x,
            *(-i, abs(i), i & j, i | j, i ^ j, i << 3, i >> 1, i**3, y**j, (i * 2**60 + 1) % 1009),
        ]

    @gk.pipeline
    def everything(i, j, x, y):
        return [fill.launch(value * 1.0, shape=()) for value in formulas(i, j, x, y)]

    compilers = {"divide", "floordiv_or_zero", "truediv_or_zero", "root2"}
    _, recording, _ = record_for_any_size(everything, (1, 1, 1.0, 1.0))
    assert {*OPERATIONS} - {*WIDE_OPERATIONS} - {op for op, _, _ in recording.formula.steps} == compilers
    visit.export(everything, 1, 1, 1.0, 1.0)
    calls = [(-7, 2, -7.5, 2.0), (7, -2, 0.3, -0.1), (3, 3, 3.0, 3.0)]
    *results, error = visit.run(
        "return [...calls.map((call) => everything(...call)), thrown(() => everything(1, 0, 1, 1))];",
        calls=calls,
    )
    for call, result in zip(calls, results, strict=True):
        assert_allclose(result, np.float64(formulas(*call)), rtol=1e-6)
    assert "division by zero" in error["message"]


def test_zeros_and_infinities_in_arithmetic_are_pythons(visit):
    def formulas(x, y):
        return x // y, x % y, abs(x)

    @gk.pipeline
    def divided(x, y):
        return [fill.launch(value, shape=()) for value in formulas(x, y)]

    visit.export(divided, 1.0, 1.0)
    calls = list(itertools.product([-7.0, -1.0, -0.0, 0.0, 3.0, np.inf], [-np.inf, -4.0, 1.0, 0.1, np.inf]))
    spelled = [[repr(number).replace("inf", "Infinity") for number in call] for call in calls]
    found = np.float32(visit.run("return calls.map((call) => divided(...call.map(Number)));", calls=spelled))
    expected = np.float32([formulas(*call) for call in calls])
    assert_array_equal(found, expected)
    assert_array_equal(np.signbit(found[found == 0]), np.signbit(expected[expected == 0]))


def test_powers_are_pythons(visit):
    @gk.pipeline
    def raised(x, y):
        return fill.launch(x**y, shape=())

    visit.export(raised, 2.0, 0.5)
    one, *errors = visit.run(
        "return [raised(1, NaN), ...refused.map((call) => thrown(() => raised(...call)))];",
        refused=[(-8, 0.5), (0, -1), (10, 400)],
    )
    assert one == 1.0**np.nan
    assert [error["name"] for error in errors] == ["RangeError"] * 3


def test_a_pipeline_takes_no_shape(tmp_path):
    with pytest.raises(TypeError, match="no shape="):
        gk.export(gk.pipeline(lambda: fill.launch(1.0, shape=1)), tmp_path / "p.js", shape=1)
