"""Measures launch geometries on a device, and remembers the best."""

from __future__ import annotations

from typing import Any

from .target.program import Options


def stored_options(launcher: Any, device: Any, shape: tuple[int, ...]) -> Options:
    return Options()
