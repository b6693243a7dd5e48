"""The three wrappings of a view's script: a page, a frame in a notebook, and a widget's module."""

from __future__ import annotations

import html
import json
from collections.abc import Sequence
from typing import Any

from glkernel._common.files import JS
from glkernel._common.version import __version__

_PAGE = """<!doctype html>
<!-- Written by glkernel {version}. Change the Python and save again, not this file. -->
<html lang="en" class="{kind}">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>
{style}</style>
<main>{heading}<noscript>This page needs JavaScript and WebGL.</noscript></main>
<script type="module">
{runtime}gk_live.page(document.querySelector("main"), [{views}]);
</script>
</html>
"""


def literal(value: Any) -> str:
    """`value` in JavaScript, with nothing in it that could end a script element."""
    return json.dumps(value, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


def style() -> str:
    return (JS / "live" / "view.css").read_text("utf-8")


def _runtime() -> str:
    return (JS / "bundles" / "live.js").read_text("utf-8")


def page(views: Sequence[str], title: str, heading: str | None, kind: str = "gk-page") -> str:
    return _PAGE.format(
        version=__version__,
        kind=kind,
        title=html.escape(title),
        style=style() + (JS / "live" / "page.css").read_text("utf-8"),
        heading=f"<h1>{html.escape(heading)}</h1>" if heading else "",
        runtime=_runtime(),
        views=",\n".join(views),
    )


def frame(views: Sequence[str], title: str, height: int) -> str:
    """The page sets the frame's height itself, where the notebook lets it."""
    text = html.escape(page(views, title, None, "gk-frame"))
    look = f"width: 100%; height: {height}px; border: 0"
    return f'<iframe title="{html.escape(title)}" style="{look}" srcdoc="{text}"></iframe>'


def usual_height(shape: Sequence[int], controls: int) -> int:
    return min(512 * shape[0] // shape[1], 640) + 44 * controls + 180


def widget_module(view: str) -> str:
    return f"{_runtime()}export default gk_live.widget({view});\n"
