"""Firefox's translator folds constant expressions before it prints them, which makes new literals."""

import re

import pytest
from support.browsers import open_page
from support.literals import literals_in, whole_library

from glkernel._compiler.codegen.dialects import SYNTAX
from glkernel._ir.target.profile import Target

pytestmark = pytest.mark.browser

_TRANSLATE = """return sources.map((source) => {
  const gl = document.createElement("canvas").getContext(source.includes("300 es") ? "webgl2" : "webgl");
  const shader = gl.createShader(gl.FRAGMENT_SHADER);
  gl.shaderSource(shader, source);
  gl.compileShader(shader);
  if (!gl.getShaderParameter(shader, gl.COMPILE_STATUS)) throw new Error(gl.getShaderInfoLog(shader));
  return gl.getExtension("WEBGL_debug_shaders").getTranslatedShaderSource(shader);
});"""


def shader(target, library):
    """It calls every function, since a translator drops the others."""
    calls = []
    for name, listed in re.findall(r"^\w+ (gk_\w+)\(([^)]*)\)", library, re.M):
        if "out " not in listed:
            args = (f"{parameter.split()[0]}(gk_special.x)" for parameter in listed.split(", "))
            calls.append(f"{name}({', '.join(args)});")
    preamble = SYNTAX[target.dialect].preamble(1)
    return "\n".join([*preamble, "uniform vec4 gk_special;", library, "void main() {", *calls, "}"])


def test_firefox_has_the_library_with_the_numbers_that_webkit_has(tmp_path):
    """WebKit's translator prints 9 digits."""
    targets = [Target("es100", "float"), Target("es100", "int"), Target("es300", "int")]
    sources = [shader(target, whole_library(target)) for target in targets]
    sources.append(shader(Target(), "float gk_third(float x) { return x * (511.40558 * 2.0); }"))
    found = {}
    for browser in ("firefox", "webkit"):
        with open_page(browser, tmp_path) as page:
            found[browser] = list(map(literals_in, page.run(_TRANSLATE, sources=sources)))
    *differences, planted = (a ^ b for a, b in zip(*found.values(), strict=True))
    assert min(map(len, found["firefox"][:-1])) > 150
    assert differences == [set()] * 3
    assert 1022.8111572265625 in planted
