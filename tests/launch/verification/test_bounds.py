"""No correct device leaves the error bounds, and they stay tight enough to be of use."""

import itertools
import math

import numpy as np
import pytest

import glkernel as gk
from glkernel import _ir as ir
from glkernel import thread
from glkernel._common.caches import cache_folder
from glkernel._ir.ops import COMPUTE, OPS, evaluate, result_type
from glkernel._ir.semantics import NUMPY_TYPE
from glkernel._launch.verification import sampling
from glkernel._reference import bounds
from glkernel._reference.bounded import BoundedInterpreter, Inconclusive
from glkernel._reference.call import Call
from glkernel._reference.typed_bounds import EMULATED, NATIVE, SINGLES, BoundRules

ON_FLOATS = sorted([*SINGLES.rules, "to_int"])
CENTRES = [0.0, 1e-39, 1e-20, 0.3, 0.5, 1.0, math.pi / 2, 2.0, 3.0, 88.7, 1e4, 2e19, 3e38, math.inf, math.nan]


def test_every_operation_has_a_rule():
    for op in COMPUTE.keys() - {"copy", "select"}:
        for given, made in OPS[op].signatures.items():
            if {given[0].kind, made.kind} & set("fc"):
                assert callable(BoundRules(False, False).of(op, given[0], made))


FLOATS = {
    "float32": (ir.FLOAT, SINGLES, CENTRES),
    "float16": (ir.Type.FLOAT16, SINGLES, [0.0, 1e-7, 0.3, 1.0, math.pi / 2, 11.09, 255.9, 65504, math.inf]),
    "emulated": (ir.FLOAT64, EMULATED, [0.0, 1e-310, 1e-160, 0.3, 1.0, math.pi / 2, 709.7, 2e154, math.inf]),
    "native": (ir.FLOAT64, NATIVE, [0.0, 0.1, 1.0, 3.0, 1e15, 1.7e308, math.nan]),
}


@pytest.mark.parametrize("name", FLOATS)
@pytest.mark.parametrize("op", ON_FLOATS)
def test_whatever_operands_give_is_within_the_bound(op, name):
    random, decided = np.random.default_rng(0), 0
    arity = OPS[op].arity
    kind, floats, centres = FLOATS[name]
    held, rule = (
        NUMPY_TYPE[kind],
        BoundRules(floats is NATIVE, False).of(op, kind, result_type(op, *[kind] * arity)),
    )
    centres = [float(held(sign * x)) for x in centres for sign in (1, -1)]
    for chosen in itertools.product(*[centres] * arity):
        for _ in range(6 if arity == 1 else 1):
            widths = random.choice([0, 1e-7, 1e-3, 0.3, 1.5], arity).tolist()
            operands = [
                floats.given(x)
                if not width or not abs(x) < float(np.finfo(held).max) / 3
                else (x, width * (abs(x) or 1))
                for x, width in zip(chosen, widths, strict=True)
            ]
            try:
                with np.errstate(all="ignore"):
                    predicted = rule(*operands)
            except bounds.Undecided:
                continue
            decided += 1
            tried = [
                x + 0.999 * dx * random.uniform(-1, 1, 40) if dx else np.full(40, x) for x, dx in operands
            ]
            inside = np.all(
                [np.abs(held(t) - t) <= 1e-3 * dx for t, (_, dx) in zip(tried, operands, strict=True) if dx]
                or [np.ones(40)],
                axis=0,
            )
            for found in evaluate(op, *map(held, tried))[inside].tolist():
                holds = bounds.contains(predicted, found) if type(found) is float else found == predicted
                assert holds, f"{op}{tuple(operands)} may give {found}, beyond {predicted}"
    assert decided > 15


def predict(kernel, *arguments, at, largest=None):
    launcher, given, shape = kernel._prepare(arguments, {}, at + 1)
    return BoundedInterpreter(Call(launcher.kernel, given.arrays, given.scalars, shape), largest).of_thread(
        (at,), 60
    )


@gk.kernel
def dot(a):
    total = 0.0
    for k in range(len(a)):
        total += a[k] * a[(k + thread.x) % len(a)]
    return total


@gk.kernel
def logistic(steps):
    x = (thread.x + 1) / (thread.shape[0] + 2)
    for _ in range(steps):
        x = 3.99 * x * (1 - x)
    return x, x > 0.97, int(x * 3), steps


@gk.kernel
def cancelling(a):
    x = a[thread.x]
    return (1 - math.cos(x)) / (x * x), math.sqrt(x * x + 1) - 1, x * 0.1 * 10 == x, (x * x + 1e4) % 1e-3


@gk.kernel
def lorenz(steps):
    x, y, z, turns = 1 + thread.x * 0.01, 1.0, 1.0, 0
    for _ in range(steps):
        new = x + 0.1 * (y - x)
        if new * x < 0:
            turns += 1
        x, y, z = new, y + 0.01 * (x * (28 - z) - y), z + 0.01 * (x * y - 8 / 3 * z)
    return x, turns


def test_a_long_sum_keeps_a_tight_bound():
    a = np.random.default_rng(0).random(509, np.float32)
    [[(value, radius)]] = predict(dot, a, at=3)
    assert abs(value - a.astype(float) @ np.roll(a, -3)) < radius < 1e-4 * value


def test_chaos_leaves_unknown_only_what_it_touches():
    [x], [above], [third], [steps] = predict(logistic, 200, at=3)
    assert x is above is third is bounds.UNKNOWN and steps == 200
    assert predict(lorenz, 3000, at=3) is Inconclusive.UNDECIDED


def test_float_integers_promise_nothing_past_their_range():
    @gk.kernel(checks=False)
    def square(n):
        return n * n, n + 1

    assert predict(square, 5000, at=0) == [[25_000_000], [5001]]
    [[large], [small]] = predict(square, 5000, at=0, largest=2**24)
    assert large is bounds.UNKNOWN and small == 5001


@pytest.mark.parametrize("name", ["webgl1", "minimal", "webgl2"])
def test_chaos_and_cancellation_raise_no_alarm(name, alarms, monkeypatch, tmp_path):
    monkeypatch.setenv("GLKERNEL_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(sampling, "_SPARE_SECONDS", 1.0)
    with gk.Device({"minimal": "webgl1-minimal"}.get(name, name), verify=True) as device:
        logistic(200, shape=4099)
        lorenz(1500, shape=67)
        cancelling(np.geomspace(1e-6, 1, 4099), shape=4099)
    device.close()
    # Nothing can be said of the second, so it has no pass.
    assert not alarms and len(list(cache_folder("verified").iterdir())) == 2
