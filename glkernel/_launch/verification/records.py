"""What is known of each shader on a device's driver: in memory, and in one small file for each.

Format 1 is `{"version": 1, "difference": text or null}`, where null is a pass. The file's name is a hash
of the driver, glkernel's version and the shaders. A file that is anything else counts as missing.
"""

from __future__ import annotations

import hashlib
import json
import weakref
from dataclasses import dataclass
from pathlib import Path

from glkernel._common.caches import cache_folder, prune, remember, write_json
from glkernel._common.errors import DriverError
from glkernel._common.version import __version__
from glkernel._runtime.device import Device

VERSION = 1
_MOST_IN_MEMORY, _MOST_FILES = 1024, 16_384


@dataclass(frozen=True)
class Finding:
    """`difference` is None if none was found. Unless `conclusive`, the next process looks again."""

    difference: str | None = None
    conclusive: bool = True


class Records:
    """Shaders are named by their sources. `spare_seconds` and `last_used` are for `sampling`."""

    def __init__(self, device: Device) -> None:
        found = device.executor.capabilities
        self._driver = __version__, device.backend, found.vendor, found.renderer, found.version, found.host
        self._renderer = found.renderer
        self._known: dict[tuple[str, ...], Finding | None] = {}
        self.spare_seconds = self.last_used = 0.0

    def get(self, sources: tuple[str, ...]) -> Finding | None:
        try:
            return self._known[sources]
        except KeyError:
            return remember(self._known, sources, _load(self._path(sources)), _MOST_IN_MEMORY)

    def difference(self, sources: tuple[str, ...]) -> str | None:
        finding = self.get(sources)
        return finding.difference if finding else None

    def add(self, sources: tuple[str, ...], finding: Finding) -> None:
        remember(self._known, sources, finding, _MOST_IN_MEMORY)
        if finding.conclusive:
            path = self._path(sources)
            write_json(path, {"version": VERSION, "difference": finding.difference})
            if path.name.startswith("00"):  # Listing the folder each time would cost more than the check.
                prune(path.parent, _MOST_FILES)

    def error(self, name: str, sources: tuple[str, ...]) -> DriverError:
        return DriverError(
            f"{self._renderer} computes {name!r} wrongly, and no plainer form of it works here: "
            f"{self.difference(sources)}\n"
            "  Use another profile, adapter or version of the driver. To have the shader examined again, "
            f"delete {self._path(sources)} and start a new process."
        )

    def _path(self, sources: tuple[str, ...]) -> Path:
        digest = hashlib.sha256(json.dumps([self._driver, sources]).encode()).hexdigest()
        return cache_folder("verified") / f"{digest[:32]}.json"


def _load(path: Path) -> Finding | None:
    try:
        stored = json.loads(path.read_bytes())
        if stored["version"] == VERSION and isinstance(stored["difference"], str | None):
            return Finding(stored["difference"])
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        pass
    return None


_records: weakref.WeakKeyDictionary[Device, Records] = weakref.WeakKeyDictionary()


def records_of(device: Device) -> Records:
    return _records.get(device) or _records.setdefault(device, Records(device))
