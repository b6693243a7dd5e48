"""Where the files that are not Python lie."""

from __future__ import annotations

from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
JS = PACKAGE / "_js"
#: Inside the installed package, or beside it in a checkout.
GLSL = PACKAGE / "glsl" if (PACKAGE / "glsl").is_dir() else PACKAGE.parent / "glsl"
