"""A change to anything that a kernel read is noticed, and nothing else is."""

import types

import numpy as np
import pytest
from support.translating import run, translate

from glkernel._compiler.frontend import function_from_source

SOURCE = """
import functools, types
GAIN, UNUSED, TAPS, ROWS = 1, 0, [1, 2], ([1], [2])
OPTIONS = {"offset": 1, "unused": 0}
config = types.SimpleNamespace(inner=types.SimpleNamespace(scale=1))

def make():
    enclosed = 1
    return lambda: enclosed

closure = make()
bound = functools.partial(lambda *, x: x, x=1)

def helper(x=1, *, y=1):
    return GAIN * x * y

def kernel():
    total = sum(TAPS) + ROWS[1][0] + OPTIONS["offset"] + config.inner.scale
    return total + helper() + closure() + bound() + abs(-3)
"""


@pytest.fixture
def function():
    return function_from_source(SOURCE)


@pytest.mark.parametrize(
    "change",
    [
        "GAIN = 5",
        "GAIN = 1.0",
        "TAPS[0] = 7",
        "TAPS.append(7)",
        "TAPS = [4]",
        "ROWS[1][0] = 7",
        "OPTIONS['offset'] = 7",
        "config.inner.scale = 7",
        "config.inner = types.SimpleNamespace(scale=7)",
        "closure.__closure__[0].cell_contents = 7",
        "helper.__defaults__ = (7,)",
        "helper.__kwdefaults__['y'] = 7",
        "helper = closure; GAIN = 0",
        "bound.keywords['x'] = 7",
        "abs = int",
    ],
)
def test_a_change_is_noticed(function, change):
    captures = translate(function).captures
    assert captures.unchanged()
    exec(change, function.__globals__)
    assert not captures.unchanged()
    found = run(function)
    assert found[0] == function()
    assert (found.dtype.kind == "f") == isinstance(function(), float)


@pytest.mark.parametrize(
    "change", ["UNUSED = 1", "OPTIONS['unused'] = 1", "TAPS = [1, 2]", "config.other = 1"]
)
def test_other_changes_cost_nothing(function, change):
    captures = translate(function).captures
    exec(change, function.__globals__)
    assert captures.unchanged()


def test_an_equal_list_is_still_watched(function):
    captures = translate(function).captures
    function.__globals__["TAPS"] = taps = [1, 2]
    assert captures.unchanged()
    taps[0] = 7
    assert not captures.unchanged()


@pytest.mark.parametrize(
    ("before", "after", "alike"),
    [
        (1, True, False),
        (0.0, -0.0, False),
        (1.0, np.float32(1), False),
        ((1, 2), (1, 2.0), False),
        (float("nan"), float("nan"), True),
        (1000, int("1000"), True),
    ],
)
def test_values_are_compared_by_type_and_bits(before, after, alike):
    holder = types.SimpleNamespace(value=before)
    captures = translate(lambda: holder.value).captures
    holder.value = after
    assert captures.unchanged() == alike


def test_a_deleted_global_is_noticed(function):
    captures = translate(function).captures
    del function.__globals__["GAIN"]
    assert not captures.unchanged()
