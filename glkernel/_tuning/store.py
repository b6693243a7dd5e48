"""The tuning cache: one small JSON file for each kernel, device and size class.

Format 1 is `{"version": 1, "options": {lanes, rows, unroll, stretch}, "best": label,
"timings": {label: seconds}, "timer": text}`. A file that is anything else counts as missing.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import sys
import tempfile
import weakref
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..ir.dump import dump
from ..target.program import Options

if TYPE_CHECKING:
    from .._launcher import Launcher
    from ..runtime.device import Device

VERSION = 1
CHOICES: dict[str, tuple[int, ...]] = {
    "rows": (1, 2, 4, 8),
    "unroll": (1, 2, 4, 8),
    "stretch": (1, 2, 8),
    "lanes": (4, 1),
}
_MOST_ENTRIES = 4096


@dataclass(frozen=True)
class Entry:
    options: Options
    best: str
    timings: dict[str, float]
    timer: str


_fingerprints: weakref.WeakKeyDictionary[Launcher, str] = weakref.WeakKeyDictionary()
#: Winners that could not be written, which this process still uses.
_unsaved: dict[Path, Entry] = {}


def folder() -> Path:
    if chosen := os.environ.get("GLKERNEL_CACHE_DIR"):
        return Path(chosen, "tuning")
    usual = {"win32": "~/AppData/Local", "darwin": "~/Library/Caches"}.get(sys.platform, "~/.cache")
    base = os.environ.get("LOCALAPPDATA" if sys.platform == "win32" else "XDG_CACHE_HOME") or usual
    return Path(os.path.expanduser(base), "glkernel", "tuning")


def path_for(launcher: Launcher, device: Device, shape: tuple[int, ...]) -> Path:
    if launcher not in _fingerprints:
        _fingerprints[launcher] = hashlib.sha256(dump(launcher.kernel).encode()).hexdigest()
    driver = device._executor.capabilities
    key = (
        *(driver.vendor, driver.renderer, driver.version, device.profile, device.integers),
        [extent.bit_length() for extent in shape],
        _fingerprints[launcher],
    )
    return folder() / f"{hashlib.sha256(json.dumps(key).encode()).hexdigest()[:32]}.json"


def stored_options(launcher: Launcher, device: Device, shape: tuple[int, ...]) -> Options:
    """The tuned options for this launch, or else the compiler's own choice."""
    entry = load(path_for(launcher, device, shape)) if _unsaved or os.path.isdir(folder()) else None
    return entry.options if entry else Options()


def load(path: Path) -> Entry | None:
    if path in _unsaved:
        return _unsaved[path]
    try:
        stored = json.loads(path.read_bytes())
        chosen = {name: value for name, value in stored["options"].items() if value is not None}
        timings = {label: float(seconds) for label, seconds in stored["timings"].items()}
        if (
            stored["version"] == VERSION
            and all(type(value) is int and value in CHOICES[name] for name, value in chosen.items())
            and all(0 < seconds < float("inf") for seconds in timings.values())
            and stored["best"] in timings
        ):
            return Entry(Options(**chosen), stored["best"], timings, str(stored["timer"]))
    except (OSError, ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError):
        pass
    return None


def save(path: Path, entry: Entry) -> None:
    """Write under another name and rename, so that no process reads half a file."""
    scratch = None
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=path.parent, suffix=".tmp", delete=False) as file:
            scratch = Path(file.name)
            json.dump({"version": VERSION, **asdict(entry)}, file, indent=1)
        scratch.replace(path)
    except OSError:
        _unsaved[path] = entry
        if len(_unsaved) > _MOST_ENTRIES:
            del _unsaved[next(iter(_unsaved))]
    with contextlib.suppress(OSError):
        if scratch:
            scratch.unlink(missing_ok=True)
        for old in sorted(path.parent.glob("*.json"), key=os.path.getmtime)[:-_MOST_ENTRIES]:
            old.unlink()
