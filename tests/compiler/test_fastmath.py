"""`fastmath=True`: the driver's functions, verified and checked with room for their errors."""

import math
import pickle

import numpy as np
import pytest

import glkernel as gk
from glkernel import thread

SIZE = 20_011
UNARY = "sin cos tan arcsin arccos arctan exp exp2 log log2 log10 sqrt".split()
BINARY = "arctan2 power divide minimum maximum".split()


def uniform(low, high):
    return np.random.default_rng(int(high * 10)).uniform(low, high, SIZE).astype(np.float32)


@pytest.mark.parametrize("name", UNARY + BINARY)
def test_each_function_is_the_drivers_and_raises_no_alarm(any_device, name):
    function = getattr(np, name)
    a, b = uniform(1e-4, 1), uniform(-3, 3)
    if name in UNARY:
        kernel, expected = (lambda a, b: function(a[thread.x])), function(np.float64(a))
    else:
        kernel, expected = (lambda a, b: function(a[thread.x], b[thread.x])), function(np.float64(a), b)
    fast, careful = gk.kernel(kernel, fastmath=True), gk.kernel(kernel)
    np.testing.assert_allclose(fast.check(a, b, shape=SIZE), expected, rtol=1e-3, atol=5e-4)
    if name != "divide":  # which is the driver's anyway, where that is correctly rounded
        assert fast.explain(a, b, shape=SIZE).shaders != careful.explain(a, b, shape=SIZE).shaders


@pytest.mark.parametrize("exponent", [0, 1, 2, 3, 7, 16, 17, -1, -3])
def test_whole_powers_of_negative_numbers_keep_their_sign(device, exponent):
    a = uniform(-2, 2)
    constant = gk.kernel(lambda a: a[thread.x] ** exponent, fastmath=True)
    variable = gk.kernel(lambda a, y: a[thread.x] ** y, fastmath=True)
    for found in (constant(a, shape=SIZE), variable(a, float(exponent), shape=SIZE)):
        np.testing.assert_allclose(found, np.float64(a) ** exponent, rtol=1e-4, atol=1e-30)


def test_hypot_of_numbers_whose_squares_leave_the_floats(device):
    kernel = gk.kernel(lambda a, b: math.hypot(a[thread.x], b[thread.x]), fastmath=True)
    a, b = np.float32([3, 3e20, -3e-25, 1e38, 0]), np.float32([4, 4e20, 4e-25, 1, 0])
    np.testing.assert_allclose(kernel(a, b, shape=5), np.hypot(a, b), rtol=1e-6)


def test_index_checks_stay(device):
    @gk.kernel(fastmath=True)
    def resample(a, scale):
        return a[int(thread.x * scale)]

    with pytest.raises(IndexError) as caught:
        resample(np.ones(101), 2.0, shape=101)
    assert caught.value.thread == (51,)


def test_regrouped_sums_and_nan_raise_no_alarm(device):
    @gk.kernel(fastmath=True)
    def careless(a):
        x = a[thread.x]
        return (x + 1e8) - 1e8, max(x, 0.5) * 0.0

    a = uniform(0, 1)
    a[::2] = np.nan
    total, product = careless(a, shape=SIZE)
    assert ((total[1::2] == 0) | (total[1::2] == a[1::2])).all()
    assert not product[1::2].any()


def test_the_option_survives_pickling_and_from_source(default_device):
    @gk.kernel(fastmath=True)
    def wave(a):
        return math.sin(a[thread.x])

    text = "import math\nfrom glkernel import thread\ndef wave(a):\n    return math.sin(a[thread.x])"
    for kernel in (pickle.loads(pickle.dumps(wave)), gk.from_source(text, fastmath=True)):
        [shader] = kernel.explain(np.ones(7), shape=7).shaders
        assert " sin(" in shader.replace("(sin(", " sin(")
        assert "gk_sin" not in shader
