"""Finds the hand-written shaders: inside the installed package, or beside it in a checkout."""

from __future__ import annotations

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent

FOLDER = _PACKAGE / "glsl" if (_PACKAGE / "glsl").is_dir() else _PACKAGE.parent / "glsl"
