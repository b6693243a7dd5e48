"""`Kernel.debug`: the user's own function in CPython, with the kernel's rules for numbers."""

import dataclasses
import functools
import math
import subprocess
import sys
from math import sqrt
from typing import NamedTuple

import numpy as np
import pytest
from support.oracle import assert_same, quarters

import glkernel as gk
from glkernel import thread


def test_print_shows_one_threads_values(capsys):
    @gk.kernel
    def chatty(a):
        x = a[thread.y, thread.x] / 10
        print(thread.index, x, f"{x:.3f}", a[thread.y])
        return x, thread.x, x > 0

    result = chatty.debug(np.arange(6.0).reshape(2, 3), shape=(2, 3), at=(1, -2))
    assert capsys.readouterr().out == "(1, 1) 0.4 0.400 array([3., 4., 5.], dtype=float32)\n"
    assert [(type(v), v) for v in result] == [(np.float32, np.float32(0.4)), (np.int32, 1), (np.bool_, True)]


def test_breakpoint_stops_in_the_users_function(tmp_path):
    script = tmp_path / "stop.py"
    script.write_text(
        "import glkernel as gk\n"
        "@gk.kernel\n"
        "def stop(a):\n"
        "    x = a[gk.thread.x] * 2\n"
        "    breakpoint()\n"
        "    return x\n"
        "print('result', stop.debug([1.5, 2.5], shape=2, at=1))\n"
    )
    said = subprocess.check_output([sys.executable, script], input="p x + 1, gk.thread.x\nc\n", text=True)
    assert "stop.py(" in said and "(6.0, 1)" in said and "result 5.0" in said


def test_floats_follow_numpy():
    @gk.kernel
    def domain(zero):
        return [
            1.0 / 0.0,
            -1 / zero,
            math.log(-1),
            math.log(zero),
            sqrt(zero - 1),
            math.exp(99),
            zero**-1.0,
            1 % zero,
        ]

    inf, nan = np.inf, np.nan
    assert_same(domain.debug(0.0, shape=1, at=0), [inf, -inf, nan, -inf, nan, inf, inf, nan])


def test_locals_are_float32_and_int32_even_if_they_start_as_literals():
    @gk.kernel
    def drift():
        t, steps, h = 0.0, 0, 1
        while t < 1.0:
            t = t + 0.1
            steps += 1
            h = h * 1009 + 7
        return t, steps, h

    h = functools.reduce(lambda h, _: h * 1009 + 7, range(10), 1)
    expected = np.cumsum(np.full(10, 0.1, np.float32))[-1], 10, (h + 2**31) % 2**32 - 2**31
    assert drift.debug(shape=1, at=0) == expected


DECAY = 0.999999


def test_constant_expressions_keep_pythons_precision():
    @gk.kernel
    def rate(x):
        return (1.0 - DECAY) * x

    assert rate.debug(2.0, shape=1, at=0) == np.float32(1.0 - DECAY) * 2


@dataclasses.dataclass
class Settings:
    gain: float

    def apply(self, x):
        return math.log(x) * self.gain


def test_helpers_reached_through_objects_follow_the_same_rules():
    settings, table = Settings(2.0), {"root": math.sqrt}
    inverse = functools.partial(pow, exp=-1.0)

    @gk.kernel
    def inner(x):
        return 1 / x

    @gk.kernel
    def indirect(x):
        return [settings.apply(x), table["root"](x - 1), inner(x), inverse(x)]

    assert_same(indirect.debug(0.0, shape=1, at=0), [-np.inf, np.nan, np.inf, np.inf])


def test_nothing_that_other_code_sees_is_changed():
    seen = []

    class Spy:
        def write(self, text):
            seen.append((globals()["math"], globals()["sqrt"], type(globals()["DECAY"])))

    @gk.kernel
    def spied(x):
        print(math.sin(x), sqrt(x), DECAY)
        return x

    stdout, sys.stdout = sys.stdout, Spy()
    try:
        spied.debug(1.0, shape=1, at=0)
    finally:
        sys.stdout = stdout
    assert set(seen) == {(sys.modules["math"], sys.modules["math"].sqrt, float)}
    with pytest.raises(gk.Error):
        _ = thread.x


@pytest.mark.parametrize(("at", "error"), [(5, ValueError), ((0, 0), ValueError), (1.0, TypeError)])
def test_at_must_name_a_thread(at, error):
    @gk.kernel
    def copy(a):
        return a[thread.x]

    with pytest.raises(error, match="at"):
        copy.debug(quarters(5), shape=5, at=at)


class Pair(NamedTuple):
    x: float
    y: float = 0.0

    def __add__(self, other):
        return Pair(self.x + other.x, self.y + other.y)

    @property
    def slope(self):
        return math.log(self.y) + 1 / self.x


def test_named_tuples_and_the_methods_of_numbers():
    @gk.kernel
    def assorted(x, k):
        pair = Pair(x, 1.0)
        total = pair + Pair(-2.0)
        kinds = isinstance(k, int) and isinstance(pair.x, float | np.floating) and type(k) is int
        return total.slope, k.bit_length(), k.astype(np.uint8), np.int8(k), kinds

    assert_same(assorted.debug(2.0, 456, shape=1, at=0), (np.inf, 9, 200, -56, True))
