"""Long lists cost time in proportion to their length, and mean what short ones do."""

import math

import numpy as np
import pytest
from support.oracle import assert_like_python, in_python, integers, quarters

import glkernel as gk
from glkernel import thread

TABLE = {k: k % 7 for k in range(101)}
WINDOW = "a[min(thread.x + k, len(a) - 1)]"


def kernel(*lines):
    return gk.from_source("\n    ".join([f"TABLE = {TABLE}\ndef kernel(a):", *lines]))


def stage(compiled, name):
    return compiled.explain(quarters(211), shape=37).stages[name]


@pytest.mark.parametrize(
    "expression",
    [
        f"sum([{WINDOW} for k in range(101)], 3)",
        f"max([{WINDOW} * (k - 50) for k in range(101)])",
        "min([a[thread.x + 11 * i + k] for i in range(7) for k in range(11)])",
        f"any([{WINDOW} + k == 7 for k in range(101)])",
        f"all([{WINDOW} + k != 7 for k in range(101)])",
        f"math.fsum([{WINDOW} for k in range(101)])",
        f"math.prod([-1 if {WINDOW} < 0 else 1 for k in range(101)])",
    ],
)
def test_a_comprehension_that_is_reduced_at_once_is_a_loop(default_device, expression):
    reduced = kernel(f"return {expression}")
    assert stage(reduced, "frontend").count("= a[") == 1
    assert_like_python(reduced, quarters(211), shape=37)


@pytest.mark.parametrize(
    "item",
    [
        "a[thread.x] * (k ** 7 % 11)",
        "a[thread.x] * (k * k * k * k * k * k % 11)",
        "a[thread.x] * round(1e9 + k * 0.25 - 1e9)",
        "a[thread.x] * TABLE[k]",
        "a[thread.x] * (1, 2, 3)[k % 3]",
        "a[thread.x] * (12 // k if k else 0)",
    ],
)
def test_arithmetic_on_its_counter_is_still_pythons(default_device, item):
    total, a = kernel(f"return sum([{item} for k in range(101)])"), quarters(37)
    np.testing.assert_array_equal(total(a, shape=37), in_python(total, a, shape=37))


def test_its_items_may_still_change_another_list(default_device):
    @gk.kernel
    def noted(a):
        seen, last = [], [0.0]

        def note(value):
            seen.append(value)
            return value

        def keep(value):
            last[0] = value
            return value

        total = sum([note(a[thread.x + k]) for k in range(67)]) + max([keep(a[k]) for k in range(71)])
        last.append(seen[-2])
        return total + last[0] * last[1]

    assert_like_python(noted, quarters(211), shape=37)


@pytest.mark.parametrize("reducer", ["any", "all", "max"])
def test_the_first_fault_among_its_items_is_raised_though_the_answer_is_known(device, reducer):
    faulty = kernel(f"return {reducer}([a[k] // (k + thread.x - 89) > 0 for k in range(101)])")
    for length, error in (83, IndexError), (97, ZeroDivisionError):
        with pytest.raises(error):
            faulty(integers(length), shape=1)


def test_it_keeps_bytes_and_the_first_nan(default_device):
    largest = kernel(f"return max([np.uint8({WINDOW}) for k in range(67)])")
    assert largest(np.arange(211), shape=37).dtype == np.uint8
    a, smallest = quarters(211), kernel(f"return min([{WINDOW} for k in range(67)])")
    a[::5] = math.nan
    np.testing.assert_array_equal(smallest(a, shape=37), in_python(smallest, a, shape=37))


@pytest.mark.parametrize(
    "use",
    [
        "sum(v)",
        "sum(v[k] * k for k in range(len(v)))",
        "sum(x * y for x, y in zip(v, reversed(v)))",
        "sum(v[7 * i + k] * i for i in range(9) for k in range(7))",
    ],
)
def test_stepping_through_a_list_selects_nothing(default_device, use):
    stepped = kernel("v = [a[thread.x] * k for k in range(67)]", f"return {use}")
    assert "select" not in stage(stepped, "flatten")
    assert_like_python(stepped, integers(37, low=-3, high=3), shape=37)


def test_a_list_that_each_iteration_replaces_is_read_afresh(default_device):
    @gk.kernel
    def rotated(a):
        v, total = tuple([a[thread.x + k] for k in range(37)]), 0.0
        for k in range(29):
            total += v[k]
            v = (*v[1:], v[0])
        return total

    assert_like_python(rotated, quarters(211), shape=13)


def test_a_chain_of_conditionals_keeps_its_default(default_device):
    chain = [f"    x = values[{n}] if k == {n} else x" for n in range(1, 41)]
    chosen = kernel(
        "values, total = [a[thread.x + n] for n in range(41)], 0.0",
        "for k in range(-3, 47):",
        "    x = values[0]",
        *chain,
        "    total += x",
        "return total",
    )
    assert "items" in stage(chosen, "lookups")
    assert_like_python(chosen, quarters(211), shape=37)
