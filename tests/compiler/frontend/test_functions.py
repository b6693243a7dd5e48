"""The functions of `math` and numpy, each against itself in double precision."""

import itertools
import math

import numpy as np
import pytest
from scipy import ndimage, special
from support.translating import run

import glkernel as gk
from glkernel import thread

_generator = np.random.default_rng(2)
EDGES = [0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 1.5, 2.0, 2.5, -3.0, 1e-20, 1e20, -1e20, np.inf, -np.inf, np.nan]
X = np.concatenate([EDGES, _generator.uniform(-34, 34, 2000), _generator.uniform(-3, 3, 2000)]).astype("f4")
PAIRS = np.concatenate([list(itertools.product(EDGES, EDGES)), _generator.uniform(-9, 9, (500, 2))]).astype(
    "f4"
)
INTS = np.array(list(itertools.product([-12, -7, -1, 1, 2, 9, 12, 46340], repeat=2)), np.int32)


def unary(function, values):
    return run(lambda a: function(a[thread.x]), values, shape=len(values))


def binary(function, pairs):
    return run(lambda a: function(a[thread.x, 0], a[thread.x, 1]), pairs, shape=len(pairs))


def assert_close(found, expected, floor=1e-37):
    """Within 8 ULP of `expected`, or of `floor` if that is larger."""
    expected = np.asarray(expected)
    assert found.dtype.kind == expected.dtype.kind
    if found.dtype.kind != "f":
        np.testing.assert_array_equal(found, expected)
        return
    rounded = expected.astype(np.float32)
    finite = np.isfinite(rounded)
    np.testing.assert_array_equal(found[~finite], rounded[~finite])
    ulp = np.spacing(np.maximum(abs(rounded[finite]), np.float32(floor)))
    assert (abs(found[finite] - expected[finite]) / ulp).max() <= 8


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"):
        yield


@pytest.mark.parametrize(
    "name",
    "sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh "
    "arccosh arctanh floor ceil trunc rint round sign fabs abs negative positive square reciprocal degrees "
    "radians deg2rad rad2deg isnan isinf isfinite isposinf isneginf signbit logical_not".split(),
)
def test_numpy_on_one_float(name):
    assert_close(unary(getattr(np, name), X), getattr(np, name)(X.astype(float)))


@pytest.mark.parametrize(
    "name",
    "add subtract multiply divide power float_power arctan2 hypot copysign fmod mod minimum maximum fmin "
    "fmax heaviside less equal greater_equal logical_and logical_or logical_xor isclose".split(),
)
def test_numpy_on_two_floats(name):
    assert_close(binary(getattr(np, name), PAIRS), getattr(np, name)(*PAIRS.astype(float).T))


@pytest.mark.parametrize("name", "add floor_divide mod fmod minimum maximum gcd bitwise_xor lcm".split())
def test_numpy_on_two_ints(name):
    assert_close(binary(getattr(np, name), INTS), getattr(np, name)(*INTS.T))


@pytest.mark.parametrize("name", "sign abs square invert reciprocal sqrt".split())
def test_numpy_on_one_int(name):
    assert_close(unary(getattr(np, name), INTS[:, 0]), getattr(np, name)(INTS[:, 0]))


@pytest.mark.parametrize("name", ["logaddexp", "logaddexp2"])
def test_sums_of_exponentials(name):
    assert_close(binary(getattr(np, name), PAIRS), getattr(np, name)(*PAIRS.astype(float).T), floor=0.5)


def test_functions_that_need_no_rounding():
    for function in (np.modf, np.frexp):
        for found, expected in zip(unary(function, X), function(X), strict=True):
            np.testing.assert_array_equal(found, expected)
    np.testing.assert_array_equal(unary(np.nan_to_num, X), np.nan_to_num(X))
    np.testing.assert_array_equal(binary(np.nextafter, PAIRS), np.nextafter(*PAIRS.T))
    np.testing.assert_array_equal(unary(lambda x: np.clip(x, -1, 2), X), np.clip(X, -1, 2))
    np.testing.assert_array_equal(unary(lambda x: np.round(x, 2), X), np.round(X, 2))
    for exponent in (-100, -3, 0, 77, 400):
        np.testing.assert_array_equal(unary(lambda x, e=exponent: np.ldexp(x, e), X), np.ldexp(X, exponent))
    usable = PAIRS[np.isfinite(PAIRS[:, 0]) & (PAIRS[:, 1] != 0)]
    np.testing.assert_array_equal(binary(math.remainder, usable), [math.remainder(*pair) for pair in usable])


def test_special_functions():
    x = X[len(EDGES) :]
    assert_close(unary(math.erf, X), special.erf(X.astype(float)))
    assert_close(unary(math.gamma, x), special.gamma(x.astype(float)))
    assert_close(unary(math.lgamma, abs(X)), special.gammaln(abs(X).astype(float)))
    assert_close(unary(math.lgamma, x), special.gammaln(x.astype(float)), floor=4)
    assert_close(unary(np.sinc, x), np.sinc(x.astype(float)))
    poles = np.array([0.0, -0.0, -2.0, np.inf, np.nan, 5.0], np.float32)
    np.testing.assert_array_equal(unary(math.gamma, poles), [np.inf, -np.inf, np.nan, np.inf, np.nan, 24])


def test_math_gives_nan_where_python_would_raise():
    found = run(lambda: (math.log(-1), math.sqrt(-1.0), math.log(0), 1.0 / 0.0, math.exp(1000), (-8) ** 0.5))
    np.testing.assert_array_equal(np.concatenate(found), [np.nan, np.nan, -np.inf, np.inf, np.inf, np.nan])


def test_math_on_ints():
    pairs = np.array(list(itertools.product(range(13), repeat=2)), np.int32)
    for function in (math.comb, math.perm, math.gcd, math.lcm):
        assert binary(function, pairs).tolist() == [function(*pair) for pair in pairs.tolist()]
    assert binary(math.comb, np.array([[33, 16]], np.int32))[0] == math.comb(33, 16)
    near_squares = np.array([max(n * n + d, 0) for n in (0, 1, 2, 4097, 46340) for d in (-1, 0, 1)], np.int32)
    assert unary(math.isqrt, near_squares).tolist() == [math.isqrt(n) for n in near_squares.tolist()]


def test_math_on_sequences():
    row = np.array([1e8, 1.0, -1e8, 3.0], np.float32)
    found = run(
        lambda a: (math.fsum(a), math.prod(a[1::2]), math.dist(a[1::2], (4, 7)), math.log(a[3], 9)), row
    )
    np.testing.assert_allclose(np.concatenate(found), [4, 3, 5, 0.5], rtol=1e-6)


def test_builtin_min_and_max_keep_the_first_against_nan():
    for function in (min, max):
        np.testing.assert_array_equal(binary(function, PAIRS), [function(*pair) for pair in PAIRS])


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.int16, np.uint16, np.int32, np.bool_, np.float32])
def test_casts(dtype):
    values = np.array([-40000, -129, -1, 0, 127, 128, 300, 70000], np.int32)
    found = unary(dtype, values)
    assert found.tolist() == values.astype(dtype).tolist()
    assert (found.dtype == np.uint8) == (dtype is np.uint8)


def test_a_literal_beside_a_uint8_is_one_too():
    def shade(a):
        last = 0
        for x in a[: thread.x]:
            last = np.uint8(x)
        return last, [np.uint8(a[0]), 255], np.uint8(a[0]) if thread.x else 256

    found = run(shade, np.array([7.9, 200.5], np.float32), shape=3)
    assert [array.dtype for array in found] == [np.uint8, np.uint8, np.int32]
    assert found[0].tolist() == [0, 7, 200]


@pytest.mark.parametrize("filter", ["linear", "nearest"])
@pytest.mark.parametrize(
    ("edge", "mode"),
    [("clamp", "nearest"), ("wrap", "grid-wrap"), ("mirror", "reflect"), ("zero", "grid-constant")],
)
def test_sample(filter, edge, mode):
    image = _generator.random((5, 7), np.float32)
    points = _generator.uniform(-12, 17, (400, 2)).astype(np.float32)
    expected = ndimage.map_coordinates(image, points.T, order=int(filter == "linear"), mode=mode)
    found = run(
        lambda a, p: gk.sample(a, p[thread.x, 0], p[thread.x, 1], filter, edge), image, points, shape=400
    )
    np.testing.assert_allclose(found, expected, atol=1e-6)
    in_python = [gk.sample(image, y, x, filter, edge) for y, x in points.tolist()]
    np.testing.assert_allclose(in_python, expected, atol=1e-6)


def test_sample_at_a_centre_ignores_its_neighbours():
    image = np.array([[1.0, np.nan], [np.inf, 4.0]], np.float32)
    np.testing.assert_array_equal(run(lambda a: gk.sample(a, thread.y, thread.x), image, shape=(2, 2)), image)


def test_thread_outside_a_kernel():
    with pytest.raises(gk.Error, match="only inside a kernel"):
        thread.x  # noqa: B018
