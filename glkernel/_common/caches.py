"""Caches that stay small: dicts, and folders of JSON files."""

from __future__ import annotations

import contextlib
import json
import os
import sys
import tempfile
from pathlib import Path
from typing import TypeVar

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


def remember(cache: dict[_Key, _Value], key: _Key, value: _Value, most: int) -> _Value:
    """Store `value` as the newest entry, and drop the oldest beyond `most`. This needs no lock."""
    cache.pop(key, None)
    cache[key] = value
    if len(cache) > most:
        for oldest in list(cache)[:-most]:
            cache.pop(oldest, None)
    return value


def cache_folder(name: str) -> Path:
    if chosen := os.environ.get("GLKERNEL_CACHE_DIR"):
        return Path(chosen, name)
    usual = {"win32": "~/AppData/Local", "darwin": "~/Library/Caches"}.get(sys.platform, "~/.cache")
    base = os.environ.get("LOCALAPPDATA" if sys.platform == "win32" else "XDG_CACHE_HOME") or usual
    return Path(os.path.expanduser(base), "glkernel", name)


def write_json(path: Path, data: object) -> bool:
    """Write under another name and rename, so that no process reads half a file. Says if it worked."""
    scratch = None
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=path.parent, suffix=".tmp", delete=False) as file:
            scratch = Path(file.name)
            json.dump(data, file, indent=1)
        scratch.replace(path)
    except OSError:
        return False
    finally:
        if scratch:
            with contextlib.suppress(OSError):
                scratch.unlink(missing_ok=True)
    return True


def prune(folder: Path, most: int) -> None:
    """Delete the oldest JSON files beyond `most`."""
    with contextlib.suppress(OSError):
        for old in sorted(folder.glob("*.json"), key=os.path.getmtime)[:-most]:
            old.unlink()
