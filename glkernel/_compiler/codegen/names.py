"""GLSL names for the user's variables."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter

_RESERVED = re.compile(r"(gl|gk|webgl)(_|$)|\d|$", re.IGNORECASE)
_LONGEST = 40


class Namer:
    """Every name ends in `_<number>`, as no keyword or built-in function of any GLSL does.

    Browsers also reject `__`, reserved prefixes, long names and anything but ASCII.
    """

    def __init__(self) -> None:
        self._taken: Counter[str] = Counter()

    def fresh(self, hint: str) -> str:
        words = re.findall(r"[A-Za-z0-9]+", unicodedata.normalize("NFKD", hint[:_LONGEST]))
        stem = "_".join(words)
        if _RESERVED.match(stem):
            stem = f"t{stem}"
        self._taken[stem] += 1
        return f"{stem}_{self._taken[stem]}"
