"""Error text that reads like Python's own."""

from __future__ import annotations

import difflib
import unicodedata
from collections.abc import Iterable

from glkernel import _ir as ir

_WIDEST_LINE = 120
_MOST_FRAMES = 12


def report(message: str, span: ir.Span | None, fix: str) -> str:
    """The message, then each call that led to `span` with its text underlined, then the fix."""
    chain: list[ir.Span] = []
    while span is not None:
        chain.insert(0, span)
        span = span.caller
    frames = [_excerpt(link) for link in chain]
    if len(frames) > _MOST_FRAMES:
        kept = _MOST_FRAMES // 2
        frames[kept:-kept] = [f"  [{len(frames) - 2 * kept} more calls]"]
    return "\n".join([message, *frames, *([f"Fix: {fix}"] if fix else [])])


def _excerpt(span: ir.Span) -> str:
    heading = f'  File "{span.file}", line {span.line}' + (f", in {span.function}" if span.function else "")
    before = span.text[: span.column].lstrip()
    marked = span.text[span.column : span.end_column]
    after = span.text[span.end_column :].rstrip()
    if len(before + marked + after) > _WIDEST_LINE:
        part = _WIDEST_LINE // 3
        before = before if len(before) <= part else "..." + before[-part:]
        marked, after = (marked, after) if len(marked) <= part else (marked[:part], "...")
        after = after if len(after) <= part else after[:part] + "..."
    if not before + marked + after:
        return heading
    return f"{heading}\n    {before}{marked}{after}\n    {' ' * _width(before)}{'^' * max(_width(marked), 1)}"


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)


def closest(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` is most likely a slip for."""
    matches = difflib.get_close_matches(name, sorted(set(known) - {name}), n=1, cutoff=0.7)
    return matches[0] if matches else None


def count(number: int, singular: str, plural: str = "") -> str:
    return f"{number} {singular if number == 1 else plural or singular + 's'}"
