"""The strings that `exec` or `eval` may have made a function from. Python keeps no link to them."""

from __future__ import annotations

import functools
import inspect
import sys
import textwrap
from collections import deque
from collections.abc import Iterator
from types import CodeType
from typing import Any

from . import limits

_MOST_RECORDED = 4096
_recorded: deque[bytes] = deque(maxlen=_MOST_RECORDED)


@functools.cache
def record_compiled_strings() -> None:
    """From now on, keep the latest strings that this process compiles. Python cannot remove the hook."""
    sys.addaudithook(_record)


def _record(event: str, args: tuple[Any, ...]) -> None:
    if event == "compile" and isinstance(text := args[0], bytes) and len(text) <= limits.SOURCE_CHARACTERS:
        file = str(args[1])
        if file != "<kernel>" and not file.endswith(".py") and (b"def" in text or b"lambda" in text):
            _recorded.append(text)


def texts(code: CodeType, namespace: dict[str, Any]) -> Iterator[str]:
    """Those that were recorded, or that `namespace` or a caller holds, and that mention the function."""
    found: list[object] = [text.decode(errors="replace") for text in reversed(_recorded.copy())]
    found += namespace.values()
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if not str(frame.f_globals.get("__name__")).startswith("glkernel."):
            local = frame.f_locals  # That of a class or of `exec` may be any mapping.
            found += [*(local.values() if hasattr(local, "values") else ()), *frame.f_code.co_consts]
            found += frame.f_globals.values()
    name = code.co_name.strip("<>")
    for text in dict.fromkeys(text for text in found if type(text) is str):
        if name in text and len(text) <= limits.SOURCE_CHARACTERS:
            yield from dict.fromkeys((text, textwrap.dedent(text)))
