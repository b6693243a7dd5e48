"""Bit intrinsics, `fma`, `.view`, `fp16` and libdevice, against Python's ints and fractions, and numpy."""

import math
import pickle
from fractions import Fraction

import numba
import numpy as np
import pytest
from numba.cuda.libdevicefuncs import functions as numbas_libdevice
from numpy.testing import assert_allclose, assert_array_equal

import glkernel as gk
from glkernel import cuda
from glkernel._ir.types import EXACT_TYPES
from glkernel.cuda import libdevice
from glkernel.cuda._dialects.overloads import best_overload

COUNT = 1009


@pytest.fixture(params=["webgl1", "opengl"])
def either_device(request, open_device):
    with open_device(request.param):
        yield


def mapped(function, dtype, *arrays, **options):
    """A row for each item of the tuple that `function` gives."""

    @cuda.jit(**options)
    def kernel(out, arrays):
        i = cuda.grid(1)
        for row, value in enumerate(function(*[array[i] for array in arrays])):
            out[row][i] = value

    out = tuple(np.zeros(len(arrays[0]), each) for each in dtype)
    kernel.forall(len(arrays[0]))(out, arrays)
    return out


def any_bits(dtype, seed=0):
    """With runs of zeros at either end, and each extreme."""
    rng, bits = np.random.default_rng(seed), 8 * np.dtype(dtype).itemsize
    unsigned = np.frombuffer(rng.bytes(COUNT * bits // 8), f"u{bits // 8}")
    left, right = rng.integers(0, bits, (2, COUNT)).astype(unsigned.dtype)
    unsigned = np.where(left % 2, unsigned >> right, unsigned << right)
    unsigned[:4] = 0, 1, 2**bits - 1, 2 ** (bits - 1)
    return unsigned.view(dtype)


@pytest.mark.parametrize("dtype", ["i1", "i4", "u8"])
def test_bits_are_counted_at_their_own_width(either_device, dtype):
    x = any_bits(dtype)
    texts = [f"{n:0{8 * x.itemsize}b}" for n in x.view(f"u{x.itemsize}").tolist()]
    found = mapped(lambda n: (cuda.popc(n), cuda.clz(n), cuda.ffs(n), cuda.brev(n)), "iiiQ", x)
    assert_array_equal(found[0], [text.count("1") for text in texts])
    assert_array_equal(found[1], [(text + "1").index("1") for text in texts])
    assert_array_equal(found[2], [text[::-1].find("1") + 1 for text in texts])
    if x.itemsize > 1:
        assert found[3].tolist() == [int(text[::-1], 2) for text in texts]


@pytest.mark.parametrize("name", ["popc", "clz", "ffs", "brev", "cbrt", "fma"])
def test_signatures_are_chosen_as_in_numba(context, name):
    ours = getattr(cuda, name)
    theirs, arity = context.resolve_getattr(numba.types.Module(numba.cuda), name), 3 if name == "fma" else 1
    for dtype, type in EXACT_TYPES.items():
        if type.kind in "iu" or (name in ("cbrt", "fma") and dtype in ("float32", "float64")):
            expected = context.resolve_function_type(theirs, (getattr(numba, dtype),) * arity, {})
            chosen = best_overload(ours.overloads, (type,) * arity)
            assert [t.dtype for t in (chosen.result, *chosen.parameters)] == [
                t.name for t in (expected.return_type, *expected.args)
            ]


def exact_fma(a, b, c):
    if not np.isfinite([a, b, c]).all() or a == 0 or b == 0:
        return type(a)(np.longdouble(a) * b + c)
    exact = Fraction(float(a)) * Fraction(float(b)) + Fraction(float(c))
    info = np.finfo(a)
    top = exact.numerator.bit_length() - exact.denominator.bit_length()
    top -= abs(exact) < Fraction(2) ** top
    place = max(top, info.minexp) - info.nmant
    size = np.ldexp(type(a)(round(abs(exact) / Fraction(2) ** place)), place)
    return -size if exact < 0 else size


@pytest.mark.parametrize(
    "profile, dtype",
    [("opengl", np.float16), ("opengl", np.float32), ("opengl", np.float64), ("webgl1", np.float64)],
)
def test_fma_rounds_once(open_device, profile, dtype):
    rng, digits = np.random.default_rng(1), np.finfo(dtype).nmant
    a, b, c = rng.standard_normal((3, COUNT)).astype(dtype)
    c[:200] = -a[:200] * b[:200]
    c[200:600] *= 2.0 ** rng.integers(-3 * digits, digits + 3, 400)
    # Products that are ties, which a tiny addend decides.
    a[600:800], b[600:800] = 1 + (2 * rng.integers(0, 99, 200) + 1) * 2.0**-digits, 1.5
    c[600:800] = rng.integers(-1, 2, 200) * 2.0 ** (-2 * digits - 4)
    edges = 0.0, -0.0, -3.0, np.inf, np.finfo(dtype).max
    a[800:925], b[800:925], c[800:925] = np.reshape(np.meshgrid(edges, edges, edges), (3, -1))
    fma = cuda.fp16.hfma if dtype is np.float16 else cuda.fma
    with open_device(profile):
        (found,) = mapped(lambda *xs: (fma(*xs),), [dtype], a, b, c)
    with np.errstate(all="ignore"):
        expected = np.array([*map(exact_fma, a, b, c)])
    assert_array_equal(found, expected)
    assert_array_equal(np.signbit(found[expected == 0]), np.signbit(expected[expected == 0]))


@pytest.mark.parametrize(
    "real, whole", [(np.float16, np.uint16), (np.float32, np.int32), (np.float64, np.uint64)]
)
def test_a_view_has_the_same_bits(either_device, real, whole):
    x = any_bits(whole).view(real)
    x[np.isnan(x)] = np.nan
    if real is np.float32:
        x[np.abs(x) < np.finfo(real).tiny] = -0.0
    x[:3] = 0, np.inf, -np.inf
    bits, back = mapped(lambda x, n: (x.view(whole), n.view(real)), [whole, real], x, x.view(whole))
    assert_array_equal(bits, x.view(whole))
    assert_array_equal(back, x)
    assert_array_equal(np.signbit(back[x == 0]), np.signbit(x[x == 0]))


def test_bits_that_a_float32_would_lose_raise():
    for bits in (5, -1):
        with pytest.raises(ValueError, match=f"the bits {bits} are a NaN's or a subnormal's"):
            mapped(lambda n: (libdevice.int_as_float(n),), "f", np.int32([0, bits, 1 << 30]))


def test_half_precision():
    a, b = np.random.default_rng(2).uniform(0.1, 4, (2, COUNT)).astype(np.float16)
    a[:2], b[0], b[2] = (1, np.nan), 1, np.nan
    x, y = a.astype(float), b.astype(float)
    expected = {
        "hadd": x + y, "hsub": x - y, "hmul": x * y, "hdiv": x / y,
        "hmax": np.fmax(x, y), "hmin": np.fmin(x, y),
        "heq": x == y, "hne": abs(x - y) > 0, "hge": x >= y, "hgt": x > y, "hle": x <= y, "hlt": x < y,
    }  # fmt: skip
    exact = {
        "hneg": -x,
        "habs": x,
        **{f"h{f}": getattr(np, f)(x) for f in ("ceil", "floor", "rint", "trunc")},
    }
    rounded = {f"h{f}": getattr(np, f)(x) for f in "sin cos log log2 log10 exp exp2 sqrt".split()}
    rounded |= {"hexp10": 10**x, "hrsqrt": x**-0.5, "hrcp": 1 / x}
    for table, arrays, tolerance in ((expected, (a, b), 0), (exact, (a,), 0), (rounded, (a,), 2**-10)):
        for name, found in zip(table, each_of(cuda.fp16, table, *arrays), strict=True):
            assert_allclose(found, table[name].astype(np.float16), tolerance, err_msg=name)


def each_of(module, names, *arrays):
    functions = tuple(getattr(module, name) for name in names)
    return mapped(lambda *xs: [f(*xs) for f in functions], "d" * len(functions), *arrays)


def test_libdevice_has_numbas_signatures():
    for name in libdevice.__all__:
        result, parameters = numbas_libdevice[f"__nv_{name}"]
        (ours,) = getattr(libdevice, name).overloads
        assert [t.dtype for t in ours.parameters] == [p.ty.name for p in parameters if not p.is_ptr]
        assert ours.result.dtype == result.name or "sincos" in name


@pytest.mark.parametrize("suffix, dtype, tolerance", [("f", "f4", 1e-6), ("", "f8", 1e-13)])
def test_libdevice_on_floats(suffix, dtype, tolerance):
    a = np.array([0.5, -0.5, 2.5, -3.5, np.nextafter(np.array(0.5, dtype), 0, dtype=dtype), 1.7, 6.1], dtype)
    x, y = a.astype(float), a[::-1].astype(float)
    away = [1, -1, 3, -4, 0, 2, 6]
    with np.errstate(invalid="ignore"):
        unary = {
            "round": away, "llround": away, "llrint": np.rint(x), "exp10": 10**x, "rsqrt": x**-0.5,
            "rcbrt": 1 / np.cbrt(x), "acos": np.arccos(x), "tgamma": [*map(math.gamma, x)],
        }  # fmt: skip
        binary = {"fdim": np.maximum(x - y, 0), "remainder": [*map(math.remainder, x, y)], "pow": x**y}
    for table, arrays in ((unary, (a,)), (binary, (a, a[::-1]))):
        for name, found in zip(table, each_of(libdevice, [n + suffix for n in table], *arrays), strict=True):
            assert_allclose(found, table[name], tolerance, err_msg=name)


def test_pairs_and_ints():
    def function(x, m, n):
        pairs = *libdevice.sincosf(x), *libdevice.frexp(x), *libdevice.modff(x)
        return *pairs, libdevice.mulhi(m, n), libdevice.umulhi(m, n), cuda.selp(m < n, m, n), cuda.cbrt(m)

    x, m, n = np.linspace(-9, 7, COUNT, dtype="f4"), any_bits("i4"), any_bits("i4", 1)
    found = mapped(function, "d" * 10, x, m, n)
    high = (m.astype("i8") * n) >> 32, ((m.view("u4").astype("u8") * n.view("u4")) >> 32).astype("i4")
    assert_array_equal(found[2:9], [*np.frexp(x), *np.modf(x), *high, np.minimum(m, n)])
    assert_allclose([*found[:2], found[9]], [np.sin(x), np.cos(x), np.cbrt(m)], 1e-6)


@pytest.mark.parametrize(
    "function, message",
    [
        (lambda x: (cuda.popc(x),), r"cuda.popc\(\) cannot take \(float32\)"),
        (lambda x: (cuda.fma(x, x),), r"cannot take \(float32, float32\)"),
        (lambda x: (x.view(np.int64),), "float32 cannot be viewed as int64"),
        (lambda x: (libdevice.fadd_rz(x, x),), "no rounding modes"),
        (lambda x: (cuda.libdevice.j0(x),), "cuda.libdevice.j0 is not supported"),
    ],
)
def test_refusals(function, message):
    with pytest.raises(gk.CompileError, match=message):
        mapped(function, "f", np.ones(3, "f4"))


def test_outside_a_kernel_and_in_single_precision():
    with pytest.raises(RuntimeError, match="only inside"):
        cuda.popc(3)
    with pytest.raises(gk.CompileError, match='precision="single"'):
        mapped(lambda n: (cuda.clz(n),), "i", np.ones(3, "i4"), precision="single")
    assert pickle.loads(pickle.dumps(libdevice.sinf)) is libdevice.sinf
