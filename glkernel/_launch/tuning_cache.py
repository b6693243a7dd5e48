"""The tuning cache: one small JSON file for each kernel, device and size class.

Format 1 is `{"version": 1, "options": {lanes, rows, unroll, stretch}, "best": label,
"timings": {label: seconds}, "timer": text}`. A file that is anything else counts as missing.
"""

from __future__ import annotations

import hashlib
import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

from glkernel import _ir as ir
from glkernel._common.caches import cache_folder, prune, remember, write_json
from glkernel._ir.dump import dump
from glkernel._ir.target.program import Options
from glkernel._runtime.device import Device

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


#: Winners that could not be written, which this process still uses.
_unsaved: dict[Path, Entry] = {}


def folder() -> Path:
    return cache_folder("tuning")


def is_empty() -> bool:
    return not (_unsaved or os.path.isdir(folder()))


def fingerprint(kernel: ir.Kernel) -> str:
    """Released caches are found by this, so the dump of a kernel that they could hold must not change."""
    return hashlib.sha256(dump(kernel).encode()).hexdigest()


def path_for(fingerprint: str, device: Device, shape: tuple[int, ...]) -> Path:
    driver = device.executor.capabilities
    key = (
        *(driver.vendor, driver.renderer, driver.version, device.profile.name, device.target.integers),
        [extent.bit_length() for extent in shape],
        fingerprint,
    )
    return folder() / f"{hashlib.sha256(json.dumps(key).encode()).hexdigest()[:32]}.json"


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
    if not write_json(path, {"version": VERSION, **asdict(entry)}):
        remember(_unsaved, path, entry, _MOST_ENTRIES)
    prune(path.parent, _MOST_ENTRIES)
