"""Makes shaders shorter without changing what a GLSL compiler makes of them."""

from __future__ import annotations

import itertools
import re
import string
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

#: The compiler names every variable as a stem and a number.
_VARIABLE = re.compile(r"\b([A-Za-z]\w*)_([1-9]\d*)\b")
_OPERATOR = "[-+*/<>=!&|^]"
_SPARE_SPACE = re.compile(rf"(?<!\w)(?<!{_OPERATOR}) | (?!\w|{_OPERATOR})|(?<=\w) (?!\w)|(?<!\w) (?=\w)")


def squeeze(pieces: Sequence[str], keep: Collection[str]) -> list[str]:
    """`pieces` without comments and spare spaces, and with short names for variables not in `keep`."""
    pieces = [re.sub(r"//.*", "", piece) for piece in pieces]
    text = "".join(pieces)
    stems = Counter(stem for stem, _ in _VARIABLE.findall(text))
    taken = set(re.findall(r"\b[A-Z]+(?=\d*\b)", text))
    unused = (name for name in _capitals() if name not in taken)
    short = {stem: next(unused) for stem, _ in stems.most_common()}

    def rename(found: re.Match[str]) -> str:
        return found[0] if found[0] in keep else short[found[1]] + ("" if found[2] == "1" else found[2])

    return ["".join(map(_tight, _VARIABLE.sub(rename, piece).splitlines())) for piece in pieces]


def _capitals() -> Iterator[str]:
    """A, B, ..., AA, AB, ...: no GLSL keyword or built-in has that form."""
    for length in itertools.count(1):
        yield from map("".join, itertools.product(string.ascii_uppercase, repeat=length))


def _tight(line: str) -> str:
    line = line.strip()
    if line.startswith("#"):
        # A directive needs a line of its own, and nothing at all may come before the version.
        return f"{line}\n" if line.startswith("#version") else f"\n{line}\n"
    return _SPARE_SPACE.sub("", line) + " " * bool(line and line[-1] not in ";{}")
