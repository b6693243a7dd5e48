"""The linker's text."""

import re

import numpy as np
import pytest

from glkernel._common.files import GLSL
from glkernel._compiler.codegen.library import Library
from glkernel._ir import FLOAT
from glkernel._ir.ops import COMPUTE, OPS
from glkernel._ir.target.profile import Target

TARGETS = [Target(dialect, integers) for dialect in ("es100", "es300") for integers in ("float", "int")]
DESKTOP = [Target("gl400", "int", native=frozenset({"float64", *more})) for more in ((), ("int64",))]
PRINTED_DIRECTLY = {"copy", "select", "eq", "ne", "lt", "le", "gt", "ge", "add", "sub", "mul", "neg"}


def defined(source):
    return re.findall(r"^(\w+) (gk_\w+)\(", source, re.M)


def test_nothing_is_linked_until_it_is_used():
    library = Library(Target())
    assert library.call("floor", 4, ["a + b"]) == "floor(a + b)"
    assert library.source() == ""
    assert library.call("isnan", 1, ["x"]) == "gk_isnan(x)"
    assert defined(library.source()) == [("float", "gk_seal"), ("bool", "gk_isnan")]


def test_trusted_operations_are_built_in_and_safe_as_operands():
    library = Library(Target(trusted=frozenset({"div", "sqrt"})))
    assert library.call("div", 4, ["a + b", "(c) * (d)"]) == "((a + b) / ((c) * (d)))"
    assert library.call("div", 1, ["b", "a"]) == "(b / a)"
    assert library.call("sqrt", 4, ["x"]) == "(sqrt(x) * ceil(gk_special.x))"
    assert library.source() == ""
    assert Library(Target()).call("div", 1, ["a", "b"]) == "gk_div(a, b)"


@pytest.mark.parametrize(
    ("divisor", "cheap"),
    [("8.0", True), ("vec4(8.0)", True), ("6.0", False), ("-8.0", False), ("0.0", False), ("8.0 * x", False)],
)
def test_only_a_literal_power_of_two_gets_the_cheap_form(divisor, cheap):
    assert ("_pow2" in Library(Target()).call("imod", 4, ["n", divisor])) == cheap


@pytest.mark.parametrize("target", TARGETS, ids=lambda target: f"{target.dialect}-{target.integers}")
def test_every_float_operation_links_once_and_after_what_it_needs(target):
    library = Library(target)
    for name in COMPUTE:
        for parameters, result in OPS[name].signatures.items():
            if parameters[0] is FLOAT and result.glsl and name not in PRINTED_DIRECTLY:
                for width in (1, 4, 4):
                    library.call(name, width, ["x"] * len(parameters))
    source = library.source()
    assert len(defined(source)) == len(set(defined(source))) > 60
    for name in set(re.findall(r"gk_\w+(?=\()", source)):
        assert re.search(rf"^(\w+ )?(.*?){name}\(", source, re.M)[2] == "", f"{name} is used too early"
    assert not re.search(r"//|#|\binline\b|\bInt\b", source)
    assert not re.search(r"\b(for|while)\b", source), "a loop would spend Mesa 22's budget"


def test_lanes_that_skip_the_far_reduction_are_not_disturbed_by_those_that_take_it(rig):
    x = np.where(np.arange(16)[:, None] >> np.arange(4) & 1, [1e10, 2e20, -3e30, 5e3], [0.1, 0.2, -0.3, 4])
    x = np.float32(x.ravel())
    np.testing.assert_allclose(rig.call("sin", x), np.sin(x.astype(np.float64)), rtol=1e-6)


def test_a_nan_does_not_keep_its_neighbours_from_the_far_reduction(rig):
    x = np.float32(np.where(np.arange(16)[:, None] >> np.arange(4) & 1, np.nan, 2e20).ravel())
    huge = ~np.isnan(x)
    np.testing.assert_allclose(rig.call("sin", x)[huge], np.sin(x[huge].astype(np.float64)), rtol=1e-6)


def test_no_function_of_the_library_is_lost_by_the_parser():
    written = {name for path in GLSL.glob("*.glsl") for name in re.findall(r"\bgk_(\w+)\(", path.read_text())}
    parsed = {name for target in TARGETS + DESKTOP for name in Library(target)._functions}
    assert written == parsed
