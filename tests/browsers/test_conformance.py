"""Exported modules give numpy's and CPython's answers in each browser, on every profile."""

import math

import numpy as np
import pytest
from support.literals import awkward_constants
from support.oracle import assert_same, in_python, integers, line_of, quarters
from support.shader_library import assert_same_floats, describe

import glkernel as gk
from benchmarks.accuracy import EDGES, FUNCTIONS, TINY, arguments, true_values, ulp_errors
from glkernel import ops, thread

from .visitor import call

pytestmark = pytest.mark.browser


@gk.kernel
def reverse(a):
    return a[-1 - thread.x]


def test_floats_are_copied_bit_for_bit(visitor):
    drawn = np.random.default_rng(0).integers(0, 2**32, 10_007, np.uint32).view(np.float32)
    powers = np.float32(2.0 ** np.arange(-125, 128))
    a = np.concatenate([drawn[abs(drawn) >= TINY], powers, np.nextafter(powers, np.float32(0)), EDGES])
    assert_same_floats(call(visitor, reverse, a, shape=len(a)), a[::-1])


CONSTANTS = tuple(awkward_constants(20, seed=1).tolist())


@gk.kernel
def constant():
    return CONSTANTS[thread.x]


def test_constants_keep_their_bits(visitor):
    assert_same_floats(call(visitor, constant, shape=len(CONSTANTS)), CONSTANTS)


@gk.kernel
def arithmetic(a):
    x, y = a[thread.y], a[thread.x]
    values = [x + y, x - y, x * y, x * 0.0, x / 0.0, (x + 1e8) - 1e8, np.minimum(x, y), max(x, y)]
    return values, [x < y, x == y, not (x >= y), math.isnan(x), math.isinf(x), np.signbit(y)]


def test_float_arithmetic_with_special_values(visitor):
    a = np.float32([np.nan, np.inf, -np.inf, 0, -0.0, 1, -1, 0.3, 2.5, -13, 2.0**127, 2.0**-60])
    (x, y), big = np.broadcast_arrays(a[:, None], a), np.float32(1e8)
    with np.errstate(all="ignore"):
        values = [x + y, x - y, x * y, x * 0, x / 0, (x + big) - big, np.minimum(x, y), np.where(y > x, y, x)]
    truths = [x < y, x == y, ~(x >= y), np.isnan(x), np.isinf(x), np.signbit(y)]
    assert_same(call(visitor, arithmetic, a, shape=x.shape), (np.stack(values, -1), np.stack(truths, -1)))


@gk.kernel
def rounding(a, b):
    x, y = a[thread.x], b[thread.x]
    return [np.floor(x), np.trunc(x), np.rint(x), x % y, x // y, x % 1.0, x * y / y, y**2.0]


def test_exact_float_operations(visitor):
    x, y = quarters(1009) * 33, np.float32(integers(1009, low=1, high=99) * (-1) ** np.arange(1009))
    expected = [np.floor(x), np.trunc(x), np.rint(x), x % y, x // y, x % 1, x, y * y]
    assert_same(call(visitor, rounding, x, y, shape=1009), np.stack(expected, -1))


def maths_kernel(names):
    lines = ["import math", "import numpy as np", "from glkernel import thread", "def maths(a, b):"]
    values = ", ".join(FUNCTIONS[name][0] for name in names)
    lines += ["    x, y = a[thread.x], b[thread.x]", f"    return [{values}]"]
    return gk.from_source("\n".join(lines))


GROUPS = {
    group: maths_kernel(group.split())
    for group in (
        "div hypot pow fmod atan2",
        "sqrt rsqrt cbrt exp exp2 expm1 log log2",
        "log10 log1p sin cos tan asin acos atan",
        "sinh cosh tanh asinh acosh atanh erf erfc",
    )
}


def test_the_groups_hold_every_function():
    assert sorted(" ".join(GROUPS).split()) == sorted(FUNCTIONS)


@pytest.mark.parametrize("group", GROUPS)
def test_maths_is_within_8_ulp_and_keeps_special_values(visitor, group):
    args = arguments("pow" if "pow" in group else "sin", 307)
    columns = call(visitor, GROUPS[group], args[0], args[-1], shape=len(args[0])).T
    for name, found in zip(group.split(), columns, strict=True):
        true = true_values(name, *args)
        wrong = ulp_errors(found, true) > 8
        assert not wrong.any(), f"{name}: {describe(wrong, found, true, args)}"


@gk.kernel
def at_the_ends(a):
    return [a[thread.x] ** 2.2, math.log(a[thread.x]), 2.0 ** a[thread.x]]


def test_zero_and_infinity_with_literal_operands(visitor):
    found = call(visitor, at_the_ends, np.float32([0, 1, np.inf]), shape=3)
    assert_same(found, [[0, -np.inf, 1], [1, 0, 2], [np.inf] * 3])


@gk.kernel
def integer_arithmetic(p, q):
    a, b = p[thread.x], q[thread.x]
    return [
        a // b,
        a % b,
        a // 41,
        a % 1000,
        a // 8,
        (a >> 1) - (b >> 1),
        a % 4093 * (b % 4091),
        min(a, abs(b)),
    ]


@gk.kernel
def bit_operators(p, q):
    a, b = p[thread.x], q[thread.x]
    return [a & b, a | b, a ^ b, ~a, a >> (b & 31), (a & 0xFFF) << (b & 7)]


@pytest.mark.parametrize("kernel", [integer_arithmetic, bit_operators], ids=lambda kernel: kernel.__name__)
def test_integers_of_every_length(visitor, kernel):
    rng, top = np.random.default_rng(1), visitor.largest_int - 1
    p, q = np.int32(rng.integers(-top, top, (2, 1009)) >> rng.integers(0, 24, (2, 1009)))
    p[:4], q[:4] = [top, -top, 33, 41], [top, -1, 33, 41]
    q[q == 0] = 1
    assert_same(call(visitor, kernel, p, q, shape=1009), in_python(kernel, p, q, shape=1009))


@gk.kernel
def xorshift(seeds):
    s = seeds[thread.x]
    for _ in range(2):
        s ^= (s & 0x7FF) << 13
        s ^= s >> 17
        s ^= (s & 0x7FFFF) << 5
    return float(s & 0xFFFF), np.uint8(s >> 16)


def test_a_chain_of_bit_operations(visitor):
    seeds = integers(211, low=1, high=2**24 - 1)
    assert_same(call(visitor, xorshift, seeds, shape=211), in_python(xorshift, seeds, shape=211))


@gk.kernel
def noise(seed):
    return gk.random(seed, thread.x)


def test_random_numbers_have_the_hosts_bits(visitor):
    for seed in (7, -visitor.largest_int):
        assert_same(call(visitor, noise, seed, shape=1009), gk.random(seed, np.arange(1009)))


@gk.kernel
def position(a):
    return a[thread.index] + (thread.z * thread.shape[1] + thread.y) * thread.shape[2] + thread.x


def test_thread_ids_on_wide_textures(visitor):
    for shape in [(101, 5, 17), (1, 3, 40_009), (2, 4099, 3), (1, 33, 33), (41, 41, 41)]:
        a = np.uint8(integers(*shape, low=0, high=255))
        assert_same(call(visitor, position, a, shape=shape), a + np.arange(a.size).reshape(shape))


@gk.kernel
def loops(starts, a):
    n, steps = starts[thread.x], 0
    while n != 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    total = 0.0
    for i in range(thread.x % 13):
        if a[i] < -4:
            continue
        for j in range(i, len(a), 3):
            if a[j] > 5.5:
                break
            total += a[i] * a[j]
            if total > 40:
                return steps, -total
    return steps, total


def test_loops_with_every_kind_of_exit(visitor):
    starts, a = integers(307, low=1, high=1000), quarters(23)
    assert_same(call(visitor, loops, starts, a, shape=307), in_python(loops, starts, a, shape=307))


@gk.kernel(max_iterations=3000)
def fragile(a, q):
    index, divisor, step = q[thread.y, thread.x]
    value = a[index]
    assert value != 13, "unlucky"
    n = 60 // divisor
    while n > 0:
        n -= step
    return value + n


FAULTS = [
    ((5, 1, 1), "index", "a[index]", "index 5"),
    ((2, 1, 1), "assertion", "assert", "unlucky"),
    ((0, 0, 1), "zero_division", "60 //", "zero"),
    ((0, 1, 0), "loop", "while", "3000"),
]


def test_faults_name_their_line_and_thread(visitor):
    a, good = np.float32([1, 2, 13]), np.tile(np.int32([-2, 7, 3]), (5, 67, 1))
    for values, kind, line, shown in FAULTS:
        q = good.copy()
        q[3, 61] = values
        error = call(visitor, fragile, a, q, shape=(5, 67))
        assert (error["kind"], error["line"], error["thread"]) == (kind, line_of(fragile, line), [3, 61])
        assert shown in error["message"].replace(",", "")
    assert_same(call(visitor, fragile, a, good, shape=(5, 67)), np.ones((5, 67)))


@pytest.mark.filterwarnings("ignore:the module cannot test")
def test_a_kernel_that_always_fails(visitor):
    @gk.kernel
    def doomed():
        divisor = 0
        return thread.x // divisor

    assert call(visitor, doomed, shape=7)["kind"] == "zero_division"


@gk.kernel
def matmul(a, b):
    total = 0.0
    for k in range(a.shape[1]):
        total += a[thread.y, k] * b[k, thread.x]
    return total


def test_the_readmes_matmul(visitor):
    for m, k, n in [(2, 3, 2), (131, 67, 257), (3, 5, 4099)]:
        a, b = quarters(m, k), quarters(k, n, seed=1)
        assert_same(call(visitor, matmul, a, b, shape=(m, n)), a @ b)


@gk.kernel
def smooth(u, rate):
    x = thread.x
    return u[x] + rate * (u[x - 1] + u[(x + 1) % len(u)] - 2.0 * u[x])


@gk.pipeline
def relax(u, time):
    for _ in range(6):
        u = smooth.launch(u, time / 6, shape=u.shape)
    return u, ops.max(u)


def test_a_pipeline(visitor):
    u = quarters(1009)
    found = call(visitor, relax, u, 1.5)
    for _ in range(6):
        u = u + (np.roll(u, 1) + np.roll(u, -1) - 2 * u) / 4
    assert_same(found, (u, u.max()))


@gk.kernel(fastmath=True)
def damped(a):
    x = a[thread.x]
    return 2.0 + math.sin(x) * math.exp(-x * x) + math.log(x + 1.0) / math.acos(x / 4)


def test_fastmath_passes_its_known_answers(visitor):
    x = np.linspace(0, 3, 10_007, dtype=np.float32)
    expected = 2 + np.sin(x) * np.exp(-x * x) + np.log1p(x) / np.arccos(x / 4)
    np.testing.assert_allclose(call(visitor, damped, x, shape=len(x)), expected, rtol=1e-3)
