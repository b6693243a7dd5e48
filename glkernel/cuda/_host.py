"""Streams and events. All work runs in the order in which it is asked for."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager

from glkernel._api.array import recorder
from glkernel._api.device import cuda_device

from ._errors import INVALID_HANDLE, CudaAPIError


def synchronize() -> None:
    """Wait for every launch so far. A pipeline's steps are in order as it is."""
    if recorder.get() is None:
        cuda_device().synchronize()


class Stream:
    """Accepted wherever numba takes a stream."""

    def synchronize(self) -> None:
        """Wait for every launch so far."""
        synchronize()

    @contextmanager
    def auto_synchronize(self) -> Iterator[Stream]:
        """Wait at the end of the `with` block."""
        yield self
        self.synchronize()


def stream() -> Stream:
    """A new stream."""
    return Stream()


def default_stream() -> Stream:
    """The stream that is used where none is given."""
    return Stream()


class Event:
    """A moment in the device's work. Recording one waits for that work, so it has always happened."""

    def __init__(self, timing: bool) -> None:
        self._timing = timing
        self._seconds: float | None = None

    def record(self, stream: object = 0) -> None:
        """Wait for every launch so far, and read the host's clock."""
        synchronize()
        self._seconds = time.perf_counter()

    def query(self) -> bool:
        """Whether the work before it is done, which it is."""
        return True

    def synchronize(self) -> None:
        """Returns at once, since `record` has waited."""

    def wait(self, stream: object = 0) -> None:
        """Returns at once, since every stream's later work comes after it."""

    def elapsed_time(self, evtend: Event) -> float:
        """The milliseconds from this event to `evtend`."""
        if not (self._timing and evtend._timing):
            raise CudaAPIError(INVALID_HANDLE, "an event with timing=False has no time: use cuda.event()")
        if self._seconds is None or evtend._seconds is None:
            raise CudaAPIError(INVALID_HANDLE, "an event has no time until its record() is called")
        return 1000 * (evtend._seconds - self._seconds)


def event(timing: bool = True) -> Event:
    """A new event."""
    return Event(timing)


def event_elapsed_time(evtstart: Event, evtend: Event) -> float:
    """The milliseconds from one event to another."""
    return evtstart.elapsed_time(evtend)
