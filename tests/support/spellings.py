"""Runs one line of a script with numpy and with glkernel.numpy, and compares all that comes of it."""

import re
import warnings

import numpy as np
import pytest

import glkernel.numpy as xp

_rng = np.random.default_rng(7)


def _floats(*shape):
    return _rng.normal(size=shape).astype(np.float32)


def _ints(high, *shape):
    return _rng.integers(high, size=shape, dtype=np.int32)


def _holes(array):
    return np.where(_rng.random(array.shape) < 0.3, np.nan, array)


#: What a line may use. The names of arrays with 64 bits say so.
ARRAYS = {
    "v": _floats(7), "w": _floats(5), "m": _floats(5, 7), "n": _floats(7, 3), "sq": _floats(5, 5),
    "t": _floats(3, 5, 7), "long": _floats(211), "zero_d": _floats(), "none": _floats(0, 3),
    "k": _ints(5, 7), "km": _ints(5, 5, 7) - 2, "big": _ints(2**31 - 1, 7), "mask": _ints(2, 5, 7) > 0,
    "u8": _ints(256, 5, 7).astype(np.uint8), "half": _floats(5, 7).astype(np.float16),
    "z": _floats(5, 7) + 1j * _floats(5, 7), "holes": _holes(_floats(5, 7)),
    "f64": _rng.normal(size=(5, 7)), "i64": _rng.integers(-(2**62), 2**62, size=7),
    "rising": np.sort(_floats(11)), "odd": np.float32([0, np.nan, -np.inf, 1, np.inf, np.nan, 1]),
}  # fmt: skip
_NARROW = {"float64": "float32", "complex128": "complex64", "int64": "int32", "uint64": "uint32"}
#: Relative to the largest number, by the bits of a real one.
_TOLERANCES = {16: 2e-3, 32: 2e-6, 64: 1e-12}


def run(line, module):
    """The value of the last of the line's statements."""
    *statements, last = line.split("; ")
    names = {name: module.array(ARRAYS[name]) for name in set(re.findall(r"\w+", line)) & set(ARRAYS)}
    names["np"] = module
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        exec("\n".join(statements), names)
        return eval(last, names)


def assert_same(found, expected, line=""):
    """Dtypes are numpy's with 32 bits, unless the line has a 64 in it. Indices have 32 either way."""
    if isinstance(expected, tuple | list):
        assert isinstance(found, list) == isinstance(expected, list) and len(found) == len(expected)
        for pair in zip(found, expected, strict=True):
            assert_same(*pair, line)
    elif not isinstance(expected, np.ndarray | np.generic) or isinstance(found, bool):
        assert found == expected
    else:
        name = expected.dtype.name
        is_named = any(w in line for w in (("i64", "int64") if "int" in name else ("64", "128")))
        assert isinstance(found, xp.ndarray)
        assert (found.dtype, found.shape) == (name if is_named else _NARROW.get(name, name), expected.shape)
        if expected.dtype.kind in "biu":
            np.testing.assert_array_equal(found.numpy(), expected)
        else:
            largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
            tolerance = largest * _TOLERANCES[np.finfo(found.dtype).bits]
            np.testing.assert_allclose(found.numpy(), expected, rtol=0, atol=tolerance)


def agrees(line):
    assert_same(run(line, xp), run(line, np), line)


def fails_alike(line):
    """It raises at the call, and what numpy raises."""
    with pytest.raises(Exception) as expected:
        run(line, np)
    assert expected.type not in (NameError, AttributeError, SyntaxError)
    kind = next(one for one in expected.type.__mro__ if not one.__name__.startswith(("_", "UFunc")))
    with pytest.raises(kind):
        run(line, xp)


def lines(text):
    """A test for each line of the text. Those that end in `# numpy 2.1` need that version."""
    cases = []
    for line in text.strip().splitlines():
        code, _, version = line.strip().partition("  # numpy ")
        is_old = bool(version) and np.lib.NumpyVersion(np.__version__) < f"{version}.0"
        cases.append(pytest.param(code, marks=pytest.mark.skipif(is_old, reason=f"needs numpy {version}")))
    return pytest.mark.parametrize("line", cases)
