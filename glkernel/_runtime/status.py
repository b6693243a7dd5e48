"""Whether a launch failed, found out late so that launching need not wait for the draw."""

from __future__ import annotations

import copy
from collections import deque
from collections.abc import Callable, Sequence

from glkernel._common.errors import DeviceError, Error

from .executor import Executor, Handle

#: An open status keeps its launch's textures alive, so only so many stay open.
_MOST_OPEN = 16
_MOST_OPEN_BYTES = 16 << 20


class Status:
    """What became of a launch and of all that it was computed from. Its results each carry it."""

    __slots__ = ("bytes", "diagnose", "driver_limit", "error", "is_open", "parents", "passed", "queries")

    def __init__(self, error: Error | None = None, driver_limit: bool = False) -> None:
        self.error, self.driver_limit = error, driver_limit
        self.is_open, self.passed, self.bytes = False, True, 0
        self.parents: Sequence[Status] = ()
        self.queries: list[Handle] = []
        self.diagnose: Callable[[], Status] = Status

    def raise_error(self) -> None:
        if self.error is not None:
            # A copy, since an exception that is raised keeps its frames, and their arrays, alive.
            raise copy.copy(self.error)


class StatusQueue:
    """A device's open statuses, oldest first. Every method is called with the device held."""

    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self._open: deque[Status] = deque()
        self._bytes = 0
        self._closing = False

    def __len__(self) -> int:
        return len(self._open)

    def inherit(self, parents: Sequence[Status]) -> Status | None:
        """The status of something that fails only if one of `parents` does."""
        if len(parents) > 1:
            return self.open(parents, [], Status, 0)
        return parents[0] if parents else None

    def open(
        self, parents: Sequence[Status], queries: list[Handle], diagnose: Callable[[], Status], held: int
    ) -> Status:
        """`diagnose` is called if a query fails. Until then it keeps `held` bytes of textures alive."""
        status = Status()
        status.is_open, status.parents, status.queries = True, parents, queries
        status.diagnose, status.bytes = diagnose, held
        self._bytes += held
        self._open.append(status)
        while len(self._open) > _MOST_OPEN or (len(self._open) > 1 and self._bytes > _MOST_OPEN_BYTES):
            if not self._close_oldest():
                break
        return status

    def settle(self, status: Status) -> None:
        while status.is_open and self._close_oldest():
            pass

    def settle_all(self) -> None:
        while self._open and self._close_oldest():
            pass

    def _close_oldest(self) -> bool:
        """Interrupting this loses nothing. Returns False if it is already under way further up."""
        if self._closing:
            return False
        status = self._open[0]
        try:
            self._closing = True
            while status.queries:
                status.passed = self._executor.complete(status.queries[-1]) and status.passed
                status.queries.pop()
            for parent in status.parents:
                status.error = status.error or parent.error
            if status.error is None and not status.passed:
                status.error = status.diagnose().error
        except Error as error:
            reason = f"a launch may have failed, and finding out how failed too: {error}"
            status.error = DeviceError(reason) if isinstance(error, DeviceError) else type(error)(reason)
        finally:
            self._closing = False
        status.is_open, status.parents, status.diagnose = False, (), Status
        self._bytes -= status.bytes
        self._open.popleft()
        return True
