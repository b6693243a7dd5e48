"""A seeded slice of the themes over every type, and what they have found."""

import collections
import dataclasses
import zlib

import pytest

from fuzz.generator import generate
from fuzz.judge import judge
from fuzz.test_fuzz import assert_agree, in_frontend
from fuzz.wide import WideCase
from glkernel import _ir as ir
from glkernel._compiler.frontend import promotion


@pytest.mark.parametrize("theme", ["wide", "complex"])
def test_the_references_agree_with_numpy(theme):
    assert assert_agree(range(70), None, theme)["threads run by numpy"] > 1000


def test_device_agrees(wide_device, request):
    """Each kind of device gets programs of its own."""
    first = zlib.crc32(request.node.name.encode()) % 10**6
    tally = assert_agree(range(first, first + 3), wide_device, "wide")
    tally += assert_agree([first], wide_device, "complex")
    assert tally["device values compared exactly"] > 20


def first_finding():
    return next(filter(None, (judge(generate(seed, theme="wide")) for seed in range(70))))


def test_a_wrong_promotion_is_found(monkeypatch):
    monkeypatch.setattr(promotion.Full, "floating", lambda *_: promotion.Kind(ir.FLOAT64))
    assert first_finding().kind == "numpy has another dtype"


def test_a_wrong_operation_is_found(monkeypatch):
    in_frontend(lambda s: dataclasses.replace(s, op="sub") if getattr(s, "op", "") == "add" else s)(
        monkeypatch, None
    )
    assert first_finding().kind == "numpy differs"


REGRESSIONS = {
    "named ints divide in float64": ("a_int8, a_uint16", "a_uint16[thread.x] / a_int8[thread.x]", "single"),
    "a Python float must fit a narrow int": ("a_int8", "np.uint8(float(a_int8[thread.x]))", "full"),
    "a ufunc of a float and a huge int": ("p_float", "np.fmod(p_float, 0x9E3779B97F4A7C15)", "full"),
    "a negative int beside a huge one": ("a_int8", "int(a_int8[thread.x]) - 0x9E3779B97F4A7C15", "full"),
    "a phase that underflows": ("p_bool", "cmath.phase(complex(1e300, 1e-300 * p_bool + 1e-300))", "full"),
}


@pytest.mark.parametrize("name", REGRESSIONS)
def test_regression(name):
    parameters, expression, precision = REGRESSIONS[name]
    source, tally = f"def kernel({parameters}):\n    return {expression},\n", collections.Counter()
    assert judge(WideCase(source, (((37,), 1),), precision=precision), None, tally) is None
    assert tally["threads run by CPython"] == 37
