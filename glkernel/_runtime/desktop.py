"""GLSL ES as desktop GLSL: the body stays and the preamble changes, as in a browser.

Desktop drivers accept `#version 100`, but Mesa then computes whatever defaults to medium precision,
`gl_FragColor` included, in 16 bits.
"""

from __future__ import annotations

import re

from glkernel._ir.target.profile import GL400_VERSION

_ES_ONLY = re.compile(
    r"^[ \t]*#[ \t]*(?:version|extension)\b.*$|\bprecision[ \t]+(?:highp|mediump|lowp)[ \t]+\w+[ \t]*;", re.M
)
_ES300 = re.compile(r"^[ \t]*#[ \t]*version[ \t]+300\b", re.M)
_FRAG_DATA = re.compile(r"\bgl_FragData\s*\[\s*(\d+)\s*\]")


def vertex_source(source: str) -> str:
    return _translate(source, ["#define attribute in", "#define varying out"])


def fragment_source(source: str) -> str:
    source = re.sub(r"\bgl_FragColor\b", "gl_FragData[0]", source)
    outputs = sorted({int(index) for index in _FRAG_DATA.findall(source)})
    declarations = [f"layout(location = {index}) out vec4 gk_fragment_data{index};" for index in outputs]
    return _translate(_FRAG_DATA.sub(r"gk_fragment_data\1", source), ["#define varying in", *declarations])


def _translate(source: str, es100_preamble: list[str]) -> str:
    # NVIDIA (driver 580) stops inlining at about 11,000 instructions, and then reuses the result of one
    # call for another that has other arguments. Other drivers ignore the pragma.
    is_desktop = source.startswith(GL400_VERSION)
    preamble = [GL400_VERSION if is_desktop else "#version 330 core", "#pragma optionNV(inline all)"]
    if not is_desktop and not _ES300.search(source):
        preamble += ["#define texture2D texture", "#define texture2DLod textureLod", *es100_preamble]
    return "\n".join([*preamble, "#line 1", _ES_ONLY.sub("", source)])
