"""A scalar argument of a pipeline behaves as the Python number would, or raises clearly."""

import contextlib
import copy
import enum
import math
import numbers

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.pages import Page

import glkernel as gk
from glkernel import thread


@gk.kernel
def given(value):
    return value


@gk.kernel
def position():
    return thread.x


def inverse(n, x, flag):
    try:
        return 6 // n
    except ZeroDivisionError:
        return -1


def matched(n, x, flag):
    match n:
        case float():
            return 1
        case int():
            return 2


CALLS = [(17, 2.5, True), (0, -0.0, False), (-3, 0.0, True), (4, -1.5, False), (17, 2.5, True)]
FORMULAS = {
    "power": lambda n, x, flag: 3**n,
    "power of itself": lambda n, x, flag: (n % 5) ** (n % 4),
    "power of a bool": lambda n, x, flag: 7**flag,
    "negative power of zero": lambda n, x, flag: x**-1,
    "invert": lambda n, x, flag: ~n,
    "shift": lambda n, x, flag: 1 << n,
    "isinstance": lambda n, x, flag: (
        isinstance(n, int) + 2 * isinstance(x, float) + 4 * isinstance(flag, bool)
    ),
    "not an instance": lambda n, x, flag: isinstance(n / 1, int) or isinstance(x, numbers.Integral),
    "isscalar": lambda n, x, flag: np.isscalar(x) and isinstance(n, numbers.Integral),
    "type": lambda n, x, flag: n if type(n) is int else x,
    "is": lambda n, x, flag: (flag is True) + 2 * ((x > 0) is False),
    "match": matched,
    "text": lambda n, x, flag: len(str(n)) + 10 * len(f"{x:.2f}") + 100 * len(repr(flag)),
    "caught": inverse,
    "divmod": lambda n, x, flag: sum(divmod(40, n)),
    "rounding an int": lambda n, x, flag: round(n) + math.floor(n) + math.ceil(flag) + math.trunc(n),
    "parts": lambda n, x, flag: n.real + n.imag + n.numerator * n.denominator,
    "copy": lambda n, x, flag: copy.deepcopy([n])[0] + copy.copy(n),
    "numpy's bools": lambda n, x, flag: np.greater(x, 0) + np.less(n, 20),
    "numpy's not": lambda n, x, flag: ~np.greater(x, 0),
    "numpy's maximum": lambda n, x, flag: np.maximum(flag, x > 0),
    "maximum of both": lambda n, x, flag: np.maximum(flag, n),
    "numpy's power": lambda n, x, flag: np.power(2, n),
    "equal to a complex number": lambda n, x, flag: n == 17 + 0j,
    "numpy's float": lambda n, x, flag: np.float32(2) * n,
}


@pytest.mark.parametrize("name", FORMULAS)
def test_it_gives_what_python_gives(default_device, name):
    formula = FORMULAS[name]
    run = gk.pipeline(lambda n, x, flag: given.launch(formula(n, x, flag), shape=()))
    for call in CALLS:
        try:
            expected = np.asarray(formula(*call))
        except (ZeroDivisionError, ValueError) as error:
            with pytest.raises(type(error)):
                run(*call)
        else:
            narrow = {"i": np.int32, "f": np.float32, "b": bool}[expected.dtype.kind]
            assert_array_equal(run(*call), expected.astype(narrow), strict=True)


def test_a_power_is_exact_and_sets_a_shape(device):
    run = gk.pipeline(lambda n: (position.launch(shape=2**n), given.launch(3 ** (n + 2), shape=())))
    for n in (13, 0, 3):
        positions, power = run(n)
        assert_array_equal(positions, np.arange(2**n))
        assert (power, power.dtype) == (3 ** (n + 2), np.int32)


def test_powers_stay_uniforms(default_device):
    runs = []
    run = gk.pipeline(lambda n: runs.append(None) or given.launch(~(3**n), shape=()))
    assert [run(n) for n in (17, 0, 5)] == [-129140164, -2, -244]
    assert len(runs) == 1


def quietly(n, x, flag):
    with contextlib.suppress(Exception):
        return int(x)
    return 0


@pytest.mark.parametrize(
    ("formula", "error", "words"),
    [
        (lambda n, x, flag: x**0.5, ValueError, "complex number"),
        (lambda n, x, flag: ~x, TypeError, "unary ~"),
        (lambda n, x, flag: ~flag, gk.CompileError, "argument 'flag' with ~"),
        (lambda n, x, flag: pow(n, 2, 5), gk.CompileError, "argument 'n'"),
        (lambda n, x, flag: complex(n, 1), gk.CompileError, "argument 'n'"),
        (lambda n, x, flag: math.trunc(x), gk.CompileError, r"argument 'x' in trunc\(\)"),
        (lambda n, x, flag: x.is_integer(), gk.CompileError, r"argument 'x' in .is_integer\(\)"),
        (lambda n, x, flag: np.array_equal(n, 100), gk.CompileError, "argument 'n'"),
        (quietly, gk.CompileError, "argument 'x' as a Python int"),
        (lambda n, x, flag: np.uint8(200) + np.uint8(1) * n * 9, OverflowError, "uint8"),
    ],
)
def test_or_it_raises_clearly(default_device, formula, error, words):
    if "uint8" in words and np.lib.NumpyVersion(np.__version__) < "2.0.0":  # which widens instead
        formula = lambda n, x, flag: np.uint8(200) + np.uint8(100) * flag  # noqa: E731
    with pytest.raises(error, match=words):
        gk.pipeline(lambda n, x, flag: given.launch(formula(n, x, flag), shape=()))(100, -2.5, True)


class Mode(enum.IntEnum):
    SLOW = 1
    FAST = 2


class Length(float):
    scale = 1.0


def test_a_number_of_a_subclass_stays_itself(default_device):
    inner = gk.pipeline(lambda mode: given.launch(mode * 10 if mode is Mode.FAST else mode, shape=()))
    for run in (inner, gk.pipeline(lambda mode: inner.launch(mode))):
        assert [run(mode) for mode in (Mode.SLOW, Mode.FAST, 2, Mode.FAST)] == [1, 20, 2, 20]
    length, scaled = Length(3.0), gk.pipeline(lambda x: given.launch(x * x.scale, shape=()))
    assert scaled(length) == 3
    length.scale = 2.0
    assert scaled(length) == 6


@pytest.mark.browser
def test_an_exported_pipeline_gives_the_same_or_throws(tmp_path):
    @gk.pipeline
    def run(n, flag):
        kinds = isinstance(n, int) + (type(n) is int) + (flag is True)
        return [given.launch(value, shape=()) for value in (3**n, ~n, 1 << n, kinds)]

    gk.export(run, tmp_path / "run.js", 2, True)
    page = Page(tmp_path)
    try:
        results, *errors = page.run("""
            const run = (await load("run"))();
            return [run(13, true), thrown(() => run(-1, true)), thrown(() => run(2, false))];
        """)
    finally:
        page.close()
    assert_array_equal(results, np.int32([3**13, ~13, 1 << 13, 3]), strict=True)
    assert [error["name"] for error in errors] == ["RangeError"] * 2


def test_arithmetic_with_a_float32_is_rounded_as_in_numpy(default_device):
    same = gk.kernel(lambda value: value)
    tenth = np.float32(0.1)

    def formulas(a, x):
        return tenth * a == 0.1 * a, tenth + x - x, (tenth * x - 0.1 * x) * 1e9, tenth < x, np.sqrt(tenth * a)

    run = gk.pipeline(lambda a, x: [same.launch(value, shape=()) for value in formulas(a, x)])
    for call in ((3, 1e7), (7, 0.1), (16_777_217, 0.3)):
        assert [result.item() for result in run(*call)] == [value.item() for value in formulas(*call)]
