"""The library's float64 functions, against mpmath and numpy."""

from functools import cache

import mpmath
import numpy as np
import pytest
from scipy import special
from support.doubles import (
    EDGES,
    LIMITS,
    Functions,
    all_pairs,
    assert_close_doubles,
    assert_same_doubles,
    is_subnormal,
    sparse,
    spread,
)

from glkernel._ir.ops import OPS, evaluate

COUNT = 2003
#: The most that a result may be off by: in ULP with the driver's doubles, and otherwise in 2**-48.
LIMIT = {True: 4, False: 16}
GROUPS = [
    ["exp", "exp2", "expm1", "sinh", "cosh", "tanh"],
    ["log", "log2", "log10", "log1p", "asinh", "acosh", "atanh"],
    ["sin", "cos", "tan", "sin_near"],
    ["asin", "acos", "atan", "atan2", "erf", "erfc"],
    ["pow", "cbrt", "hypot"],
    ["fmod", "mod_near", "floordiv_near"],
]


def uniform(seed, low, high):
    return np.random.default_rng(seed).uniform(low, high, COUNT)


def one_operand(op):
    """Numbers of every size, and more wherever some function turns, overflows or cancels."""
    found = [EDGES, spread(0, COUNT), spread(1, COUNT, -60, 70), sparse(2, COUNT, -3, 3)]
    found += [uniform(3, -1, 1), uniform(4, -7, 7), uniform(5, -30, 30), uniform(6, -1100, 1100)]
    found += [(1 + spread(7, COUNT, -53, -2)) * np.resize([1, -1], COUNT)]
    if OPS[op].periodic:
        closest = [6381956970095103 * 2.0**797, 45.553093477052, 14461176.67027838, 1.2e6]
        found += [closest, np.rint(spread(8, COUNT, 0, 40)) * (np.pi / 2)]
    return [np.concatenate(found)]


def two_operands(op):
    found = [all_pairs(EDGES), [sparse(0, COUNT, -3, 60), sparse(1, COUNT, -3, 3)]]
    found += [[spread(2, COUNT, *span), spread(3, COUNT, *span)] for span in [(), (-40, 40), (-1, 1)]]
    if op == "pow":
        bases = np.concatenate([uniform(4, 0.5, 2), 1 + spread(5, COUNT, -52, -4), abs(spread(6, COUNT))])
        found += [[bases, np.resize(uniform(7, -750, 712), len(bases)) / np.log(bases)]]
        found += [[uniform(8, -9, 9), np.rint(uniform(9, -300, 300))]]
    return list(np.concatenate(found, axis=1))


def reference(op, *args):
    """numpy's result, made exact by more bits: from long doubles, or else from mpmath."""
    expected = getattr(special, op)(*args) if op.startswith("erf") else evaluate(op, *args)
    if OPS[op].accuracy == "quotient":
        return expected
    ordinary = np.all(np.isfinite(args) & (np.array(args) != 0), axis=0) & np.isfinite(expected)
    if np.finfo(np.longdouble).nmant > 60 and not op.startswith("erf"):
        function = getattr(np, OPS[op].ufunc or OPS[op].spellings.split()[0].removeprefix("np."))
        with np.errstate(all="ignore"):
            return np.where(ordinary, np.float64(function(*map(np.longdouble, args))), expected)
    others = {"exp2": lambda x: 2**x, "log2": lambda x: mpmath.log(x, 2), "pow": mpmath.power}
    others["cbrt"] = lambda x: mpmath.sign(x) * mpmath.cbrt(abs(x))
    function = others.get(op) or getattr(mpmath, op)
    ordinary &= abs(args[0]) < 28 if op.startswith("erf") else expected != 0
    with mpmath.workprec(80):
        for i in np.flatnonzero(ordinary):
            expected[i] = float(mpmath.re(function(*(mpmath.mpf(float(arg[i])) for arg in args))))
    return expected


@cache
def cases(name):
    op = name.removesuffix("_near")
    args = one_operand(op) if OPS[op].arity == 1 else two_operands(op)
    if op != name:
        with np.errstate(over="ignore"):
            far = abs(args[0]) > (2.0**20 if len(args) == 1 else abs(args[1]) * 2.0**50)
        args = [arg[~far] for arg in args]
    return args, reference(op, *args)


@pytest.fixture(scope="module", params=["rough", "opengl", "browser-webgl2", "browser-fast-math"])
def run(request, open_rig):
    groups = [Functions(open_rig(request.param), group) for group in GROUPS]

    def running(name, *args):
        [functions] = (functions for functions, group in zip(groups, GROUPS, strict=True) if name in group)
        return functions(name, *args)

    running.native = groups[0].native
    return running


def comparable(native, args, expected):
    """llvmpipe flushes subnormal doubles, and the largest float64 may overflow within the allowed error."""
    flushed = np.any([is_subnormal(x) for x in (*args, expected * (1 - 2.0**-50))], axis=0)
    kept = ~(native & flushed) & ~((abs(expected) > LIMITS.max * (1 - 2.0**-44)) & np.isfinite(expected))
    return [arg[kept] for arg in args], expected[kept]


@pytest.mark.parametrize("name", [name for group in GROUPS for name in group])
def test_accuracy(run, name):
    args, expected = comparable(run.native, *cases(name))
    if run.native and OPS[name.removesuffix("_near")].accuracy == "quotient":
        kept = ~is_subnormal(evaluate("fmod", *args))
        args, expected = [arg[kept] for arg in args], expected[kept]
    limit = 0 if name == "fmod" else LIMIT[run.native]
    assert_close_doubles(run(name, *args), expected, run.native, limit, *args)


def test_results_that_people_expect_to_be_exact(run):
    n = np.arange(-300.0, 301)
    whole = np.arange(1.0, 20011)
    bases, powers = (grid.ravel() for grid in np.meshgrid(np.arange(-40.0, 41), np.arange(45.0)))
    small = abs(bases**powers) < 2**44
    for name, args, expected in [
        ("exp2", [n], 2**n),
        ("log2", [2**n], n),
        ("log10", [np.array([float(f"1e{k:.0f}") for k in n])], n),
        ("cbrt", [-(whole**3)], -whole),
        ("hypot", [3 * whole, 4 * whole], 5 * whole),
        ("pow", [bases[small], powers[small]], bases[small] ** powers[small]),
        ("pow", [whole**2, whole * 0 + 0.5], whole),
        ("pow", [n * 0 + 2, n], 2**n),
        ("floordiv_near", [whole * 1e7, whole * 0 + 0.1], whole * 1e7 // 0.1),
        *((name, [np.zeros(1)], np.ones(1)) for name in ("exp", "cos", "cosh", "erfc")),
    ]:
        assert_same_doubles(run(name, *args), expected, *args)


@pytest.mark.parametrize("name", ["sin", "cos", "tanh", "erf"])
def test_results_stay_within_one(run, name):
    x = np.concatenate([uniform(0, -45, 45), spread(1, COUNT, -60, -10) + np.resize([0, np.pi / 2], COUNT)])
    assert abs(run(name, x)).max() == 1
