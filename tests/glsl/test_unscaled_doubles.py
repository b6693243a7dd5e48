"""float64 arithmetic without the exponent gives the right number or loses it."""

import numpy as np
import pytest
from support.doubles import (
    EDGES,
    Functions,
    all_pairs,
    assert_close_doubles,
    assert_same_doubles,
    sparse,
    spread,
)
from support.shader_library import assert_same

from glkernel._ir.ops import evaluate

NAMES = ["add", "add_rounded", "mul", "div", "sqrt", "scale_up", "scale_down", "lt", "le", "eq"]
FORMS = ["portable", "rough", "webgl2", "browser-portable", "browser-fast-math"]
CLOSE = sparse(0, 3001, -25, 25)
LEFT, RIGHT = np.concatenate(
    [
        all_pairs(EDGES),
        *([spread(1, 5003, *span), spread(2, 5003, *span)] for span in [(-140, 140), (-25, 25), (0, 1)]),
        [sparse(3, 3001, -1, 1), sparse(4, 3001, -1, 1)],
        [CLOSE, -np.nextafter(CLOSE, 0)],
        [CLOSE, np.nextafter(CLOSE, 0)],
        [CLOSE, CLOSE],
    ],
    axis=1,
)
MODERATE = np.all([(x == 0) | ((abs(x) > 2.0**-26) & (abs(x) < 2.0**26)) for x in (LEFT, RIGHT)], axis=0)


@pytest.fixture(scope="module", params=FORMS)
def run(request, open_rig):
    functions = Functions(open_rig(request.param), [f"{name}_unscaled" for name in NAMES])
    return lambda name, *args: functions(f"{name}_unscaled", *args)


@pytest.mark.parametrize("name", NAMES[:7])
def test_arithmetic(run, name):
    args = [LEFT] if name == "sqrt" else [LEFT, RIGHT]
    if name.startswith("scale"):
        args[1] = np.resize([1, -2, 2.0**20], len(LEFT)) ** (1 if name == "scale_up" else -1)
    op = "mul" if name.startswith("scale") else name.removesuffix("_rounded")
    found, expected = run(name, *args), evaluate(op, *args)
    kept = ~np.isnan(found)
    assert kept[MODERATE & np.isfinite(expected)].all()
    if name == "add_rounded":  # Its error is relative to the terms.
        kept &= (abs(expected) >= np.maximum(abs(LEFT), abs(RIGHT))) | (LEFT == -RIGHT)
    assert_close_doubles(found[kept], expected[kept], False, 6, *(arg[kept] for arg in args))


def test_what_is_exact_with_the_exponent_is_exact_without(run):
    rng = np.random.default_rng(0)
    a, b = np.float64(rng.integers(1, 2**23, (2, 4001)))
    near = CLOSE * (1 + spread(1, len(CLOSE), -53, -7))
    for name, args, expected in [
        ("mul", (a, -b), -a * b),
        ("add_rounded", (a * b, -a * a), a * b - a * a),
        ("div", (a * b, b), a),
        ("sqrt", (a * a,), a),
        ("add", (CLOSE, -near), CLOSE - near),
        ("add", (CLOSE, CLOSE * 1e-17), CLOSE),
        ("scale_up", (CLOSE, CLOSE * 0 + 8), CLOSE * 8),
    ]:
        found = run(name, *args)
        kept = ~np.isnan(found) | (abs(args[-1]) > 2.0**-60)
        assert_same_doubles(found[kept], expected[kept], *(arg[kept] for arg in args))


@pytest.mark.parametrize("op", ["lt", "le", "eq"])
def test_order(run, op):
    a, b = LEFT[MODERATE], RIGHT[MODERATE]
    assert_same(run(op, a, b), evaluate(op, a, b), a, b)
