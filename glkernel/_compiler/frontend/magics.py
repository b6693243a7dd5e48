"""The code inside IPython's magics. `%%time` and its like compile it without recording its text."""

from __future__ import annotations

import ast
import linecache
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress

_MOST_OPTIONS = 12  # words before the code, as in `%timeit -n 1 -r 1 code`


def texts() -> Iterator[str]:
    """What the session's magics may have run, the latest first."""
    ipython = sys.modules.get("IPython")
    shell = ipython.get_ipython() if ipython else None
    if shell is None:
        return
    for entry in reversed(list(linecache.cache.values())):
        if len(entry) == 4 and entry[1] is None:  # A cell, unlike a file, has no modification time.
            yield from _inside("".join(entry[2]), shell.transform_cell)


def _inside(cell: str, transform: Callable[[str], str]) -> Iterator[str]:
    for argument in _arguments(cell):
        options = _MOST_OPTIONS if argument.startswith("-") else 0
        for text in dict.fromkeys(argument.split(" ", words)[-1] for words in range(options + 1)):
            with suppress(SyntaxError):
                python = transform(text)
                yield python
                if len(text) < len(cell) and python != cell:
                    yield from _inside(python, transform)


def _arguments(cell: str) -> list[str]:
    """IPython has rewritten each magic as `get_ipython().run_cell_magic(name, line, cell)`, or the like."""
    if "_magic(" not in cell:
        return []
    try:
        tree = ast.parse(cell)
    except (SyntaxError, ValueError):
        return []
    return [
        argument.value
        for node in ast.walk(tree)
        if isinstance(node, ast.Call)
        and getattr(node.func, "attr", "") in ("run_cell_magic", "run_line_magic")
        for argument in node.args[1:]
        if isinstance(argument, ast.Constant) and isinstance(argument.value, str)
    ]
