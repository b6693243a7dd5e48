"""Threads that copy memory, which numpy does without the GIL.

A `ThreadPoolExecutor` refuses work once the main thread has ended, though other threads may go on.
"""

from __future__ import annotations

import os
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue

#: More of them gain nothing, as memory is the limit.
_MOST_THREADS = 8

_tasks: SimpleQueue[Task] = SimpleQueue()
_threads: list[threading.Thread] = []
_starting = threading.Lock()


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Task:
    """Work that is done once, by whichever thread comes to it first."""

    __slots__ = ("_lock", "_work", "error")

    def __init__(self, work: Callable[[], object]) -> None:
        self._work = [work]
        self._lock = threading.Lock()
        self.error: BaseException | None = None

    def start(self) -> None:
        if _threads or _start_threads():
            _tasks.put(self)

    def finish(self) -> None:
        """Wait for it, or do it here if no thread has begun."""
        with self._lock:
            self._run()

    def serve(self) -> None:
        """Do it, unless another thread has begun."""
        if self._lock.acquire(blocking=False):
            self._run()
            self._lock.release()

    def _run(self) -> None:
        try:
            if self._work:
                self._work.pop()()
        except BaseException as error:
            # Its variables may point into memory that is unmapped by the time they are shown.
            traceback.clear_frames(error.__traceback__)
            self.error = error

    def cancel(self) -> None:
        """Wait for it only if it has begun."""
        with self._lock:
            self._work.clear()


def _start_threads() -> bool:
    with _starting, suppress(RuntimeError):  # The system may have no more to give.
        while len(_threads) < min(cores() - 1, _MOST_THREADS):
            thread = threading.Thread(target=_serve, name="glkernel-copy", daemon=True)
            thread.start()
            _threads.append(thread)
    return bool(_threads)


def _serve() -> None:
    while True:
        _tasks.get().serve()
