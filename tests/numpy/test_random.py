"""`glkernel.numpy.random`, judged by scipy's statistical tests. Every seed is fixed, so none is flaky."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

import glkernel as gk
import glkernel.numpy as xp

N = 50_021
UNLIKELY = 1e-4


@pytest.fixture
def rng(default_device):
    return xp.random.default_rng(1)


def fits(drawn, distribution, dtype=np.float32):
    assert (type(drawn), drawn.dtype) == (xp.ndarray, dtype)
    return stats.kstest(np.asarray(drawn).ravel(), distribution.cdf).pvalue > UNLIKELY


def is_even(drawn, values):
    found, counts = np.unique(np.asarray(drawn), return_counts=True)
    return found.tolist() == list(values) and stats.chisquare(counts).pvalue > UNLIKELY


def test_distributions(rng):
    assert fits(rng.random(N), stats.uniform())
    assert fits(rng.standard_normal((7, N // 7)), stats.norm())
    assert fits(rng.normal(-3, 0.5, N), stats.norm(-3, 0.5))
    assert fits(rng.uniform(-3, 0.5, N), stats.uniform(-3, 3.5))
    assert rng.normal().shape == rng.integers(3).shape == () and rng.random((0, 3)).shape == (0, 3)


def test_float64_has_46_random_bits(rng):
    drawn = rng.random(N, np.float64)
    assert fits(drawn, stats.uniform(), np.float64)
    assert is_even(np.asarray(drawn) * 2.0**46 % 16, range(16))
    assert fits(rng.normal(np.float64(1e100), 1e99, N), stats.norm(1e100, 1e99), np.float64)


def test_a_seed_gives_the_same_numbers_on_every_profile(device, open_device):
    def draw():
        rng = xp.random.default_rng([3, 2**70])
        return [np.asarray(x) for x in (rng.random(101), rng.integers(-5, 2**23, 101))]

    found = draw()
    with open_device("webgl1"):
        assert_array_equal(found, draw())


def test_calls_seeds_and_neighbours_are_independent(rng):
    copy = pickle.loads(pickle.dumps(rng))
    rows = [np.asarray(one.random(N)) for one in (rng, rng, rng, xp.random.default_rng(2))]
    assert_array_equal(np.asarray(copy.random(N)), rows[0])
    for a, b in [*zip(rows, rows[1:], strict=False), (rows[0][1:], rows[0][:-1])]:
        assert is_even(np.floor(a * 16) * 16 + np.floor(b * 16), range(256))
    assert xp.random.default_rng(rng) is rng


def test_uniform_never_gives_its_upper_end(rng):
    assert np.unique(np.asarray(rng.uniform(2**24, 2**24 + 4, 1001))).tolist() == [2**24, 2**24 + 2]


def test_parameters_broadcast(rng):
    means, drawn = (
        np.float32([[-100], [100]]),
        rng.normal(xp.asarray([[-100], [100]]), [1, 2, 3], (999, 2, 3)),
    )
    assert fits((drawn - means) / [1, 2, 3], stats.norm())
    drawn = np.asarray(rng.integers([[0], [10]], xp.asarray([13, 15, 11]), (9999, 2, 3)))
    assert is_even(drawn[:, 0, 1], range(15)) and is_even(drawn[:, 1, 0], range(10, 13))
    assert (drawn[:, 1, 2] == 10).all()
    out = xp.asarray(np.zeros((N, 2), np.float32))
    rng.random(out=out[:, 1])
    assert fits(out[:, 1], stats.uniform()) and not out[:, 0].any()


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [("int32", -3, 3), ("bool", 0, 1), ("int8", -128, 127), ("uint64", 2**64 - 5, 2**64 - 1)],
)
def test_integers_reach_both_ends(rng, dtype, low, high):
    drawn = rng.integers(low, high, N, dtype, endpoint=True)
    assert drawn.dtype == dtype and is_even(drawn, range(low, high + 1))


@pytest.mark.parametrize(("bits", "dtype"), [(24, "int32"), (32, "uint32"), (64, "uint64")])
def test_integers_have_no_modulo_bias(rng, bits, dtype):
    """A plain remainder would make the first third twice as likely as the others."""
    third = 2 ** (bits - 2)
    drawn = np.asarray(rng.integers(3 * third, size=5003, dtype=dtype))
    assert is_even(drawn // third, range(3)) and is_even(drawn % 8, range(8))


def test_the_whole_range_of_an_int(open_device):
    with open_device("minimal"):
        drawn = np.asarray(xp.random.default_rng(0).integers(-(2**63), 2**63, 5003, np.int64))
    assert is_even(drawn >> 61, range(-4, 4))


def test_a_pipeline_draws_afresh_and_cannot_be_exported(rng, tmp_path):
    zeros = np.zeros(101, np.float32)
    for body in (
        lambda a, scale: a + rng.normal(0, scale, a.shape),
        lambda a, scale: a + xp.random.default_rng().normal(0, scale, a.shape),
    ):
        noisy = gk.pipeline(body)
        assert len({noisy(zeros, 2.0).tobytes() for _ in range(3)}) == 3
        with pytest.raises(ValueError, match="scale < 0"):
            noisy(zeros, -1.0)
        with pytest.raises(gk.CompileError, match="same numbers for every call"):
            gk.export(noisy, tmp_path / "k.js", zeros, 1.0)


@pytest.mark.parametrize(
    ("name", "args", "options"),
    [
        ("random", [-1], {}),
        ("random", [2.0], {}),
        ("random", [3, np.int32], {}),
        ("random", [3], {"dtype": np.float32, "out": np.zeros(3)}),
        ("random", [4], {"dtype": np.float64, "out": np.zeros(3)}),
        ("normal", [0, -1], {}),
        ("normal", [[0, 1], 1, 3], {}),
        ("normal", [[[0], [1]], 1, 3], {}),
        ("uniform", [1, 0], {}),
        ("uniform", [0, [1, np.inf]], {}),
        ("integers", [0], {}),
        ("integers", [3, 3], {}),
        ("integers", [[1, 5], [2, 5]], {}),
        ("integers", [3, 2], {"endpoint": True}),
        ("integers", [2**31 + 1], {"dtype": np.int32}),
        ("integers", [[-1, 0], 5], {"dtype": np.uint8}),
        ("integers", [5], {"dtype": np.float32}),
    ],
)
def test_errors_are_numpys(rng, name, args, options):
    with pytest.raises((ValueError, TypeError, OverflowError)) as expected:
        getattr(np.random.default_rng(), name)(*args, **options)
    with pytest.raises(expected.type):
        getattr(rng, name)(*args, **options)


def test_what_is_absent_says_so(rng):
    with pytest.raises(AttributeError, match="no poisson"):
        rng.poisson(3)
    with pytest.raises(AttributeError, match=r"no random\.rand\b"):
        xp.random.rand(3)
