"""Many loops in a row get spacers, without which Mesa 22 would compile them for hours."""

import re

import pytest
from support.oracle import assert_like_python, assert_same, in_python, integers

import glkernel as gk
from glkernel._compiler.compilation import compile_kernel
from glkernel._compiler.frontend import ArrayType, translate
from glkernel._ir.target.profile import Target
from glkernel._ir.target.program import Options


def in_a_row(count, bound="a[thread.x] % 3", around="if True", step="(x * 3 + k) % 1009"):
    loops = "".join(
        f"        for k in range({bound}):\n            x = {step} + {number}\n" for number in range(count)
    )
    return gk.from_source(f"def kernel(a):\n    x = thread.x\n    {around}:\n{loops}    return x")


def spacers(kernel):
    return len(re.findall(r"bool spacer_\d+ = true", kernel.explain(integers(37), shape=37).shaders[0]))


def test_only_a_long_run_gets_spacers(default_device):
    assert [spacers(in_a_row(count)) for count in (6, 7, 23)] == [0, 1, 4]


@pytest.mark.parametrize("around", ["if a[thread.x] > 0", "for _ in range(a[thread.x] % 4)"])
def test_results_are_the_same(any_device, around):
    assert_like_python(in_a_row(23, around=around), integers(37), shape=37)


def test_a_driver_that_cuts_loops_short_is_still_noticed(default_device):
    long, a = in_a_row(7, "a[thread.x] + 41011", step="x + 1"), integers(3)
    assert_same(long(a, shape=3), in_python(long, a, shape=3))


def test_the_bound_on_iterations_counts_them(default_device):
    def iterations(count):
        translated = translate(in_a_row(count).__wrapped__, (ArrayType("int32", 1),), 1)
        program = compile_kernel(translated.kernel, Target(), Options(), None)
        return program.formula.evaluate([4096, 37, 37, 37, 1])[program.passes[0].iterations]

    five, six, seven = map(iterations, (5, 6, 7))
    assert seven - six == six - five + 2
