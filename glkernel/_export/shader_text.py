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
_OWN_UNIFORMS = re.compile(r"(?:uniform (?:sampler2D gk_s\d+|i?vec4 gk_(?:floats|ints)\[\d+\]);\n)+")
_FUNCTION = re.compile(r"\w+ gk_\w+\([^#]*\}")
_LOCAL = re.compile(r"\b(?:float|u?int|bool|[biu]?vec\d) ([a-z]\w+)\b(?!\()")
#: Comments, and the zeros of `1.0` and `0.5`.
_NEEDLESS = re.compile(r"//.*|(?<=\d\.)0\b|(?<![\w.])0(?=\.(?!0\b)\d)")
#: Spaces beside punctuation, but for one that keeps two signs apart.
_SPACE = re.compile(r"(?<=[^\w\s.+-])\s+|\s+(?=[^\w\s.+-])|(?<![\s+-])\s+(?=[+-])|(?<=[+-])\s+(?![\s+-])")
#: A variable's letter, by the uniform that it starts as, or else by its type. One that changes is an M.
#: GLSL's own names use most of these letters already, which leaves the others for abbreviations.
_LETTERS = {"gk_floats": "T", "gk_ints": "T", "float": "F", "int": "I", "bool": "B"}
_LETTERS |= {"vec2": "G", "vec4": "D", "ivec4": "E", "bvec4": "C"}
#: The variables that hide a constant from the driver have the same name in every shader.
_SPECIALS = {"gk_special.x": "S0", "gk_special.y": "S1", "gk_special.x>0.5": "S2", "abs(gk_special.x)": "S3"}
#: What the compiler writes most often. Of two that overlap, the earlier is taken.
_PHRASES = (
    ";vec4 D@=texture2D(gk_s",
    ";float T@=gk_floats",
    ";int T@=gk_ints",
    "gk_imod_pow2(",
    "gk_ifloordiv",
    "gk_iselect(",
    "gk_special.",
    ";float F@=",
    ";bvec4 C@=",
    ";ivec4 E@=",
    ";bool B@=",
    ";vec4 D@=",
    "*S0",
    ";int I@=",
    ",vec2(",
    "floor(",
    "vec4(",
    "float",
    "+.5)",
    "gk_",
    "*T",
)


def sampler_name(unit: int) -> str:
    return f"gk_s{unit}"


@lru_cache(maxsize=256)
def split_shader(text: str, samplers: tuple[str, ...] = ()) -> tuple[Sequence[str], str]:
    """The paragraphs before `main`, which shaders share, and `main` itself with no names.

    Each of the `samplers` is named after its position. An empty paragraph stands for the declarations of
    those and of `gk_floats` and `gk_ints`, which follow from the pass.
    """
    renamed = {name: sampler_name(unit) for unit, name in enumerate(samplers)}
    text = _NAME.sub(lambda found: renamed.get(found[0], found[0]), _NEEDLESS.sub("", text))
    head, _, body = text.partition(_MAIN)
    before, *after = _OWN_UNIFORMS.split(head, 1)
    paragraphs = _paragraphs(before) + (["", *_paragraphs(after[0])] if after else [])
    main = _without_names(_squeezed(body), set(_NAME.findall(head)))
    return paragraphs, _MAIN + _without_next_indices(main)


def _paragraphs(text: str) -> list[str]:
    return [_with_short_locals(_squeezed(paragraph)) for paragraph in text.split("\n\n") if paragraph.strip()]


def _with_short_locals(paragraph: str) -> str:
    """If it is one whole function, its variables get letters that it does not use."""
    if not _FUNCTION.fullmatch(paragraph) or paragraph.count("{") != paragraph.count("}"):
        return paragraph
    words = set(re.findall(r"(?<![\w.])\w+", paragraph))
    letters = (letter for letter in "abcdefghijklmnopqrstuvwxyz" if letter not in words)
    renamed = dict(zip(dict.fromkeys(_LOCAL.findall(paragraph)), letters, strict=False))
    return re.sub(r"(?<![\w.])\w+\b(?!\()", lambda found: renamed.get(found[0], found[0]), paragraph)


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
    changed = set(re.findall(r"[;{}](\w+)=", body))
    letters = {
        name: _LETTERS.get(first) or ("M" if name in changed and type != "vec2" else _LETTERS.get(type, "F"))
        for type, name, first in reversed(_DECLARATION.findall(body))
    }
    starts = {start: name for name, start in reversed(re.findall(r"\w (\w+)=([^;]*)", body))}
    fixed = {name: name for name in kept} | {starts[s]: _SPECIALS[s] for s in _SPECIALS if s in starts}
    declared = defaultdict[str, dict[str, int]](dict)

    def code(found: re.Match[str]) -> str:
        name = found[0]
        if name in fixed:
            return fixed[name]
        letter = letters.get(name, "F")
        positions = declared[letter]
        if name not in positions:
            positions[name] = len(positions)
            return f"{letter}@"
        position = positions[name]
        back = len(positions) - 1 - position
        if back > min(max(position, 1), len(string.ascii_lowercase)):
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
