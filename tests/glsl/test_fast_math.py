"""The library under all of fast math, which also assumes that nothing is NaN or inf.

The form "browser-fast-math" of the other tests leaves that assumption out, and so covers special values.
"""

import numpy as np
import pytest
from support.fast_math import FastMathRig
from support.shader_library import assert_same, describe

from benchmarks.accuracy import FUNCTIONS, arguments, true_values, ulp_errors
from glkernel._ir.target.profile import Target

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module", params=[Target(), Target("es300", "int")], ids=["es100", "es300"])
def finite_rig(request):
    rig = FastMathRig(request.param, finite=True)
    yield rig
    rig.close()


@pytest.mark.parametrize("name", FUNCTIONS)
def test_finite_results_are_within_8_ulp(finite_rig, name):
    args = np.array(arguments(name, 3001))
    args = args[:, np.isfinite(args).all(axis=0) & (abs(true_values(name, *args)) < 3.4e38)]
    found, true = finite_rig.call(name, *args), true_values(name, *args)
    wrong = (ulp_errors(found, true) > 8) & (found != true)  # fast math has no signed zero
    assert not wrong.any(), describe(wrong, found, true, args)


@pytest.mark.parametrize(
    ("name", "x", "y", "true"),
    [("pow", [2, 10, -3], [10, 2, 5], [1024, 100, -243]), ("fmod", [10, 2**40], [3, 7], [1, 2])],
)
def test_whole_results_are_exact(finite_rig, name, x, y, true):
    assert_same(finite_rig.call(name, np.float32(x), np.float32(y)), np.float32(true), x, y)


def test_the_compiler_regroups_what_is_not_guarded(open_rig, finite_rig):
    """One that kept to the order of operations would prove nothing."""
    a, b = np.float32([[1.2345678], [1e8]])
    assert a + b - b == 0
    for rig in (finite_rig, open_rig("browser-fast-math")):
        body = "colour = vec4((((in0.x + in1.x) + in0.y) - in1.x) - in0.y);"
        assert_same(rig.run(rig.library(), body, [a, b]), a)
