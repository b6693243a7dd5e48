"""Shaders in a form that compresses well, which `shaderText` in _js/shader_text.js expands."""

from __future__ import annotations

import re
import string
from collections.abc import Sequence
from functools import lru_cache

_MAIN = "void main() {"
#: `Namer` in _compiler/codegen/names.py ends every name so.
_NAME = re.compile(r"\b[A-Za-z]\w*_\d+\b")
#: Spaces beside punctuation, but for one that keeps two signs apart.
_SPACE = re.compile(r"(?<=[^\w\s.+-])\s+|\s+(?=[^\w\s.+-])|(?<![\s+-])\s+(?=[+-])|(?<=[+-])\s+(?![\s+-])")


@lru_cache(maxsize=256)
def split_shader(text: str) -> tuple[Sequence[str], str]:
    """The paragraphs before `main`, which shaders share, and `main` itself with no names."""
    head, _, body = re.sub(r"(?m)^ +", "", text).partition(_MAIN)
    paragraphs = [paragraph for paragraph in re.split(r"(?<=\n\n)", head) if paragraph]
    return paragraphs, _MAIN + _SPACE.sub("", _without_names(body, set(_NAME.findall(head))))


def _without_names(body: str, kept: set[str]) -> str:
    """Unrolled loops and a kernel's variants repeat their code under new names, which gzip cannot see.

    So a variable is declared as `@`. A use counts back through the declarations, as a capital letter or as
    `$` and a number. One of the earliest, which are used all over, is `#` and its position.
    """
    positions: dict[str, int] = {}

    def code(found: re.Match[str]) -> str:
        name = found[0]
        if name in kept:
            return name
        if name not in positions:
            positions[name] = len(positions)
            return "@"
        position = positions[name]
        back = len(positions) - 1 - position
        if back > max(position, 2):
            return f"#{position}"
        return string.ascii_uppercase[back] if back < len(string.ascii_uppercase) else f"${back}"

    return _NAME.sub(code, body)
