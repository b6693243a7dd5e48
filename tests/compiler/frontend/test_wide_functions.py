"""The functions that are written in the kernel language, in 64 bits."""

import math

import mpmath
import numpy as np
import pytest
from support.scalars import assert_alike, in_numpy, kernel_of

TOLERANCE = 2.0**-44
RANDOM = np.random.RandomState(5)
EDGES = np.array(
    [0.0, -0.0, np.inf, -np.inf, np.nan, 5e-324, -2.5e-310, 2.0**-1022, 1.7976931348623157e308, 1, -0.5]
)
ANY_SIZE = np.concatenate([EDGES, np.ldexp(RANDOM.uniform(-1, 1, 200), RANDOM.randint(-1074, 1024, 200))])


@pytest.fixture(params=["reference", "webgl1", "opengl"])
def run(request, open_device):
    """Runs a kernel's body over two arrays."""

    def on_arrays(body, a, b=0):
        kernel = kernel_of(body)
        if request.param == "reference":
            return kernel.reference(a, b, shape=len(a))
        with open_device(request.param):
            return kernel(a, b, shape=len(a))

    return on_arrays


def exactly(function, values):
    with mpmath.workdps(40):
        return np.array([float(function(mpmath.mpf(float(x)))) for x in values])


def assert_identical(found, expected):
    assert_alike(found, expected)
    numbers = ~np.isnan(expected)
    np.testing.assert_array_equal(np.signbit(found[numbers]), np.signbit(expected[numbers]))


def test_gamma(run):
    near_poles = np.add.outer(-np.arange(14.0), [1e-9, -1e-13]).ravel()
    x = np.concatenate([RANDOM.uniform(-12, 12, 300), RANDOM.uniform(-170, 171.6, 300), near_poles, [1e-300]])
    whole, edges = np.arange(1.0, 20), [0.0, -0.0, np.inf, -np.inf, np.nan, -3.0, 171.7, -200.5, -1e3 - 1.5]
    found, at_whole, at_edges = np.split(
        run("return math.gamma(x)", np.r_[x, whole, edges]), [len(x), -len(edges)]
    )
    np.testing.assert_allclose(found, exactly(mpmath.gamma, x), rtol=TOLERANCE)
    assert at_whole.tolist() == [math.factorial(n) for n in range(19)]
    assert_identical(at_edges, np.array([np.inf, -np.inf, np.inf, np.nan, np.nan, np.nan, np.inf, -0.0, 0.0]))


def test_gamma_is_within_4_ulp_on_native_doubles(open_device):
    spans = [(-170, -10), (-10, 10), (10, 171.6)]
    x = np.concatenate([np.random.RandomState(7).uniform(*span, 2003) for span in spans])
    with open_device("opengl"):
        found = kernel_of("return math.gamma(x)")(x, 0, shape=len(x))
    expected = exactly(mpmath.gamma, x)
    assert (abs(found - expected) <= 4 * np.spacing(abs(expected))).all()


def test_lgamma(run):
    near_zeros = np.add.outer([1.0, 2.0], [0, 1e-15, -1e-9, 1e-3]).ravel()
    x = np.r_[
        RANDOM.uniform(0, 12, 400),
        10 ** RANDOM.uniform(-300, 300, 100),
        near_zeros,
        RANDOM.uniform(-40, 0, 100),
    ]
    found = run("return math.lgamma(x)", np.r_[x, 0, -2, np.inf, -np.inf, 1e308])
    expected = exactly(lambda v: mpmath.loggamma(v).real, x)
    scale = np.where(x < 0, np.maximum(abs(expected), 4), abs(expected))
    assert (abs(found[:-5] - expected) <= TOLERANCE * scale).all()
    assert (found[-5:] == np.inf).all()


@np.errstate(all="ignore")
def test_exponents_and_neighbours_are_exact(run):
    shifts = np.r_[RANDOM.randint(-2100, 2100, len(ANY_SIZE) - 2), 2**40, -(2**40)]
    x = np.r_[ANY_SIZE, RANDOM.uniform(-1, 1, 61), 0.5, 0.75, 1.5]
    shifts = np.r_[shifts, np.arange(-1080, -1019), -1074, -1074, -1074]
    body = "return *np.frexp(x), np.ldexp(x, y), np.nextafter(x, 0.5), np.nan_to_num(x)"
    expected = (
        *np.frexp(x),
        np.ldexp(x, shifts.clip(-9999, 9999).astype(np.int32)),
        np.nextafter(x, 0.5),
        np.nan_to_num(x),
    )
    for ours, theirs in zip(run(body, x, shifts), expected, strict=True):
        assert_identical(ours, theirs)


def test_remainders_and_roundings(run):
    x = np.r_[RANDOM.uniform(-1e3, 1e3, 101), 7.5, 2.5, -4, 1.7e308, 6 - 1e-13]
    y = np.r_[RANDOM.uniform(-9, 9, 101), 5, 5, 2, 1e308, 3]
    body = "return math.remainder(x, y), *math.modf(x), np.round(x % 1e3, 5), math.degrees(y / 1e3)"
    for ours, theirs in zip(run(body, x, y), in_numpy(kernel_of(body), x, y, shape=len(x)), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=TOLERANCE)


def test_sinc_and_logaddexp(run):
    x = np.r_[RANDOM.uniform(-30, 30, 101), 10 ** RANDOM.uniform(-12, 0, 31), 3 + 1e-12, 1e9 + 0.25]
    sinc, logarithm = run("return np.sinc(x), np.logaddexp(x, y)", x, 2.5)
    np.testing.assert_allclose(sinc, exactly(mpmath.sincpi, x), rtol=TOLERANCE)
    np.testing.assert_allclose(logarithm, np.logaddexp(x, 2.5), rtol=TOLERANCE)


def test_functions_of_ints(run):
    a = np.r_[
        0, 1, 2**63 - 1, 3037000499**2, 3037000499**2 - 1, 2**53 + 1, RANDOM.randint(0, 2**62, 25, np.int64)
    ]
    b = np.r_[2**63 - 1, 3037000499, 3037000500, 97, RANDOM.randint(1, 2**62, 27, np.int64)]
    for call in (
        "math.isqrt(x), round(x // 2, -17), math.gcd(x, y)",
        "(-x).bit_length(), x.bit_count()",
        "pow(x, i, y)",
    ):
        body = f"x, y = int(x), int(y)\nreturn {call}"
        assert_alike(run(body, a, b), in_numpy(kernel_of(body), a, b, shape=len(a)))
    body = "return math.factorial(x % 21), math.comb(x, x // 2), math.perm(x, 9), math.factorial(25) % 1009"
    sizes = np.arange(67)
    assert_alike(run(body, sizes), in_numpy(kernel_of(body), sizes, 0, shape=67))


def test_every_float16_has_numpys_neighbours():
    x = np.arange(2**16, dtype=np.uint16).view(np.float16)
    with np.errstate(all="ignore"):
        for towards in np.float16([-np.inf, np.inf]):
            found = kernel_of("return np.nextafter(x, y)").reference(x, towards, shape=len(x))
            assert_identical(found, np.nextafter(x, towards))
