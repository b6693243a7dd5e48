"""Telling whoever is watching that a kernel is taking long to compile.

A kernel is compiled in stages: by the frontend, by the passes, by the driver, and by some drivers
again at its first draw. Their times add up. Only these stages come here, so a warm call pays nothing.
"""

from __future__ import annotations

import _thread
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from time import perf_counter
from typing import TextIO

_PATIENCE_SECONDS = 3.0
#: Stages that are further apart than this belong to different calls.
_GAP_SECONDS = 1.0


@dataclass
class _Wait:
    """The time that one call has spent on compiling."""

    name: str
    seconds: float = 0.0
    ended: float = 0.0
    told: bool = False


class _State(threading.local):
    latest: _Wait | None = None
    #: The name in the open stage, and that of the pipeline on whose behalf it runs.
    stage: str | None = None
    owner: str | None = None


_state = _State()


def current() -> str | None:
    """What this thread is compiling, if anyone is watching."""
    return _state.stage


@contextmanager
def on_behalf_of(name: str) -> Iterator[None]:
    """Count all the stages inside as those of one call, of this name."""
    outer = _state.owner
    try:
        _state.owner = outer or name
        yield
    finally:
        _state.owner = outer


@contextmanager
def compiling(name: str | None) -> Iterator[None]:
    """A stage. Another thread does the telling, so the stage must not keep the GIL."""
    stream = sys.stderr
    if name is None or _state.stage is not None or not _is_watched(stream):
        yield
        return
    name, began, wait = _state.owner or name, perf_counter(), _state.latest
    if wait is None or wait.name != name or began - wait.ended > _GAP_SECONDS:
        wait = _state.latest = _Wait(name)
    running = threading.Lock()
    try:
        with running:
            _state.stage = name
            if not wait.told:
                # Starting a `Thread` waits on a lock, which Ctrl-C could leave held.
                with suppress(RuntimeError):
                    _thread.start_new_thread(_tell, (wait, _PATIENCE_SECONDS - wait.seconds, running, stream))
            yield
    finally:
        _state.stage, wait.ended = None, perf_counter()
        wait.seconds += wait.ended - began


def _tell(wait: _Wait, seconds: float, running: threading.Lock, stream: TextIO) -> None:
    if not running.acquire(timeout=max(seconds, 0)) and not wait.told:
        wait.told = True
        with suppress(OSError, ValueError):
            stream.write(f"glkernel: still compiling {wait.name!r}. Later calls will reuse it.\n")
            stream.flush()


def _is_watched(stream: TextIO) -> bool:
    """Whether it is a terminal or a notebook."""
    try:
        return type(stream).__module__.startswith("ipykernel.") or stream.isatty()
    except (AttributeError, OSError, ValueError):  # It may be None, closed or half a file.
        return False
