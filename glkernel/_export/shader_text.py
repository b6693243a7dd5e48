"""Minifies shaders into a form that compresses well, which `shaderText` in _js/shader_text.js expands."""

from __future__ import annotations

import re
import string
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache

_MAIN = "void main() {"
#: `Namer` in _compiler/codegen/names.py ends every name so.
_NAME = re.compile(r"\b[A-Za-z]\w*_\d+\b")
_DECLARATION = re.compile(rf"(\w+) ({_NAME.pattern})(?:=(gk_\w+))?")
#: Spaces beside punctuation, but for one that keeps two signs apart.
_SPACE = re.compile(r"(?<=[^\w\s.+-])\s+|\s+(?=[^\w\s.+-])|(?<![\s+-])\s+(?=[+-])|(?<=[+-])\s+(?![\s+-])")
#: A variable's letter, by the uniform that it starts as, or else by its type. GLSL's own names use most of
#: these letters already, which leaves the others for abbreviations.
_LETTERS = {"gk_special": "S", "gk_floats": "T", "gk_ints": "T", "float": "F", "int": "I", "bool": "B"}
_LETTERS |= {"vec2": "G", "vec4": "D", "ivec4": "E", "bvec4": "C"}
#: What the compiler writes most often. Of two that overlap, the earlier is taken.
_PHRASES = (
    ";float T@=gk_floats",
    ";int T@=gk_ints",
    ";vec4 D@=texture2D(gk_s",
    ";float F@=",
    ";int I@=",
    ";bool B@=",
    ";vec4 D@=",
    ";bvec4 C@=",
    ";ivec4 E@=",
    "(float(",
    "+0.5)*",
    ",vec2(",
    "ivec4(",
    "bvec4(",
    "vec4(",
    "gk_ifloordiv",
    "gk_and(",
    "gk_or(",
    "gk_iselect(",
    "floor(",
    "gk_special.",
    "float",
    "gk_",
    ".0",
)


def sampler_name(unit: int) -> str:
    return f"gk_s{unit}"


@lru_cache(maxsize=256)
def split_shader(text: str, samplers: tuple[str, ...] = ()) -> tuple[Sequence[str], str]:
    """The paragraphs before `main`, which shaders share, and `main` itself with no names.

    Each of the `samplers` is named after its position.
    """
    renamed = {name: sampler_name(unit) for unit, name in enumerate(samplers)}
    text = _NAME.sub(lambda found: renamed.get(found[0], found[0]), re.sub(r"//.*", "", text))
    head, _, body = text.partition(_MAIN)
    paragraphs = [_squeezed(paragraph) for paragraph in head.split("\n\n") if paragraph.strip()]
    main = _without_names(_squeezed(body), set(_NAME.findall(head)))
    return paragraphs, _MAIN + _without_next_indices(main)


def _squeezed(text: str) -> str:
    """A directive keeps its own line."""
    parts = re.split(r"(?m)^(#.*)", text)
    squeezed = "".join(f"\n{p}\n" if p.startswith("#") else _SPACE.sub("", p.strip()) for p in parts)
    return squeezed.replace("\n\n", "\n").replace("\n#version", "#version")


def _without_names(body: str, kept: set[str]) -> str:
    """Unrolled loops and a kernel's variants repeat their code under new names, which gzip cannot see.

    So a variable goes by a capital for its kind, and is declared as `F@`. A use counts back through the
    declarations of that kind: `F`, `Fa`, `Fb`. One of the earliest, which are used all over, has its
    position: `F0`, `F1`. A statement that only one variant has then disturbs few of the others.
    """
    letters = {
        name: _LETTERS.get(first) or _LETTERS.get(type, "F")
        for type, name, first in reversed(_DECLARATION.findall(body))
    }
    declared = defaultdict[str, dict[str, int]](dict)

    def code(found: re.Match[str]) -> str:
        name = found[0]
        if name in kept:
            return name
        letter = letters.get(name, "F")
        positions = declared[letter]
        if name not in positions:
            positions[name] = len(positions)
            return f"{letter}@"
        position = positions[name]
        back = len(positions) - 1 - position
        if letter == "S" or back > min(max(position, 1), len(string.ascii_lowercase)):
            return f"{letter}{position}"
        return letter + (string.ascii_lowercase[back - 1] if back else "")

    return _NAME.sub(code, body)


def _without_next_indices(body: str) -> str:
    """Uniforms are mostly read in order, so a bare `gk_floats` or `gk_ints` means the next one."""
    counts = Counter[str]()

    def code(found: re.Match[str]) -> str:
        if 4 * int(found[2]) + "xyzw".index(found[3]) != counts[found[1]]:
            return found[0]
        counts[found[1]] += 1
        return found[1]

    return re.sub(r"\b(gk_floats|gk_ints)\[(\d+)\]\.([xyzw])\b", code, body)


def abbreviated(mains: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """Each `main` with spare characters for common phrases, and what those characters stand for."""
    text = "\0".join(mains)
    used = set(text).union(*_PHRASES)
    spare = [character for character in string.ascii_uppercase + "#$%'^`~jqk" if character not in used]
    meanings = {}
    for phrase in _PHRASES:
        if spare and text.count(phrase) > 12:
            character = spare.pop(0)
            meanings[character] = phrase
            text = text.replace(phrase, character)
    return text.split("\0"), meanings
