"""The library's int64 functions, against Python's ints."""

import itertools
import operator
from dataclasses import replace

import numpy as np
import pytest
from support.shader_library import Rig, assert_same, assert_same_floats

from glkernel._ir import INT64

FORMS = ["portable", "rough", "webgl1", "webgl2", "opengl", "browser-portable", "browser-webgl2"]
FORMS += ["browser-fast-math", "opengl-float"]


@pytest.fixture(scope="module", params=FORMS)
def rig(request, open_rig, open_device):
    if not request.param.startswith("opengl"):
        yield open_rig(request.param)
        return
    opened = Rig(open_device("opengl"))
    if request.param == "opengl-float":
        opened.target, opened.native_integers = replace(opened.target, integers="float"), False
    yield opened
    opened.close()


def wrapped(numbers):
    return np.array([int(n) % 2**64 for n in numbers], np.uint64).view(np.int64)


def any_size(seed, count=4001):
    rng = np.random.default_rng(seed)
    return rng.integers(-(2**63), 2**63, count) >> rng.integers(0, 64, count)


POWERS = [0, 1, 6, 8, 15, 16, 24, 31, 32, 33, 47, 48, 62, 63]
EDGES = np.unique(wrapped(sign * 2**k + step for k in POWERS for sign in (1, -1) for step in (-1, 0, 1)))
LEFT, RIGHT = (
    np.concatenate([edges, any_size(seed)])
    for seed, edges in enumerate(np.array(list(itertools.product(EDGES, EDGES))).T)
)


def run(rig, expression, *arrays):
    """The texel of an expression on the Longs `a` and `b`, or on the texel `in0` of other arrays."""
    library, whole = rig.library(), "int" if rig.native_integers else "float"
    body = ""
    for n, name in enumerate("ab"[: len(arrays)] if arrays[0].dtype == np.int64 else ""):
        joined = library.call("ifrom_digits", 1, [f"{whole}(in{n}.{lane})" for lane in "xyzw"])
        body += f"{library.type(INT64, 1)} {name} = {joined};\n"
    texels = [array.view(np.uint16) if array.dtype == np.int64 else array for array in arrays]
    body += f"colour = {expression(lambda name, *args: library.call(name, 1, args))};"
    return rig.run(library, body, texels).reshape(-1, 4)


def run_long(rig, expression, *arrays):
    digits = run(rig, lambda call: call("ldigits", expression(call)), *arrays)
    assert ((digits >= 0) & (digits < 65536) & (digits % 1 == 0)).all()
    return digits.astype(np.uint16).view(np.int64).ravel()


def power(a, n):
    return pow(a, n, 2**64) if n >= 0 else a ** (n % 2) * (abs(a) == 1)


BINARY = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "min": min,
    "max": max,
    "floordiv": lambda a, b: b and a // b,
    "mod": lambda a, b: b and a % b,
    "pow": power,
    "shl": lambda a, n: a << n if 0 <= n < 64 else 0,
    "shr": lambda a, n: a >> (n if 0 <= n < 64 else 64),
}


@pytest.mark.parametrize("name", BINARY)
def test_arithmetic(rig, name):
    a, b = any_size(2), any_size(3)
    if name in ("floordiv", "mod"):  # next to a multiple of the divisor, and next to half of one
        a = a // np.where(b == 0, 1, b) * b + np.arange(a.size) % 3 - 1 + np.arange(a.size) % 2 * (b // 2)
    elif name in ("pow", "shl", "shr"):
        b = np.arange(a.size) % 131 - 2
    a, b = np.concatenate([LEFT, a]), np.concatenate([RIGHT, b])
    found = run_long(rig, lambda call: call(f"l{name}", "a", "b"), a, b)
    assert_same(found, wrapped(map(BINARY[name], a.tolist(), b.tolist())), a, b)


@pytest.mark.parametrize("rig", ["webgl1", "webgl2", "browser-webgl2"], indirect=True)
def test_division_by_a_positive_int(rig):
    b = np.clip(abs(RIGHT >> 1), 1, 2**31 - 1)
    b[1::2] = np.maximum(abs(any_size(6, b.size) >> 33), 1)[1::2]
    a = np.where(np.arange(b.size) % 3, LEFT, LEFT // b * b + np.arange(b.size) % 4 * b // 2 - 1)
    quotient = run_long(rig, lambda call: call("lfloordiv_int", "a", call("lto_int", "b")), a, b)
    rest = run_long(rig, lambda call: call("ito_int64", call("lmod_int", "a", call("lto_int", "b"))), a, b)
    assert_same(quotient, a // b, a, b)
    assert_same(rest, a % b, a, b)


def test_comparisons(rig):
    for names in (("lt", "le", "gt", "ge"), ("eq", "ne", "eq", "ne")):

        def compared(call, names=names):
            return f"vec4({', '.join(call(f'l{name}', 'a', 'b') for name in names)})"

        for name, found in zip(names, run(rig, compared, LEFT, RIGHT).T, strict=True):
            assert_same(found, getattr(operator, name)(LEFT, RIGHT), LEFT, RIGHT)


def test_signs(rig):
    assert_same(run_long(rig, lambda call: call("lneg", "a"), LEFT), -LEFT, LEFT)
    assert_same(run_long(rig, lambda call: call("labs", "a"), LEFT), abs(LEFT), LEFT)


def test_an_int_saturates_and_widens_again(rig):
    found = run_long(rig, lambda call: call("ito_int64", call("lto_int", "a")), LEFT)
    assert_same(found, np.clip(LEFT, *rig.target.integer_range), LEFT)


def test_a_float_is_rounded_once(rig):
    ties = [(m << 1 | 1) << k for m in (2**23, 2**23 + 1, 2**24 - 1) for k in range(39)]
    a = np.concatenate([LEFT, wrapped(s * (t + step) for t in ties for s in (1, -1) for step in (-1, 0, 1))])
    found = run(rig, lambda call: f"vec4({call('lto_float', 'a')})", a)
    assert_same_floats(found[:, 0].copy(), a.astype(np.float32), a)


def test_a_float_truncates_and_saturates(rig):
    special = [
        np.nan,
        np.inf,
        -np.inf,
        0.99999994,
        -0.99999994,
        -0.0,
        1e-30,
        -1e-30,
        3e38,
        -3e38,
        2**63 - 2**39,
    ]
    x = np.concatenate([EDGES, any_size(4), any_size(5) / 1000, special]).astype(np.float32)
    expected = [int(min(max(v, -(2**63)), 2**63 - 1)) if v == v else 0 for v in x.tolist()]
    found = run_long(rig, lambda call: call("to_int64", "in0.x"), np.repeat(x, 4))
    assert_same(found, wrapped(expected), x)
