"""Four-lane masks."""

import numpy as np
import pytest
from support.shader_library import assert_same, assert_same_floats

from benchmarks.accuracy import EDGES

RNG = np.random.default_rng(0)
P, Q, R = RNG.random((3, 4001)) < 0.5


def test_select_ignores_nan_and_inf_on_the_other_side(rig):
    a, b = np.random.default_rng(1).choice(EDGES, (2, len(P)))
    assert_same_floats(rig.call("select", P, a, b), np.where(P, a, b), P, a, b)


def test_select_of_ints_and_bools(rig):
    a, b = np.random.default_rng(2).integers(*rig.target.integer_range, (2, len(P)), np.int32)
    assert_same(rig.call("iselect", P, a, b, result=np.int32), np.where(P, a, b), P, a, b)
    assert_same(rig.call("bselect", P, Q, R, result=bool), np.where(P, Q, R), P, Q, R)


@pytest.mark.parametrize(("name", "function"), [("and", np.logical_and), ("or", np.logical_or)])
def test_logic(rig, name, function):
    assert_same(rig.call(name, P, Q, result=bool), function(P, Q), P, Q)
