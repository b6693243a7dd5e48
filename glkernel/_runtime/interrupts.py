"""Ctrl-C, deferred until the device's state is consistent.

Python raises KeyboardInterrupt between almost any two instructions, even the first of an `__exit__`,
so no `try` can protect a lock or a pair of changes. Inside `with deferred:` the signal's handler is
therefore one that only records it. The program's own handler runs at the earliest of these:

- at once, if the compiler or the reference is running, neither of which can reach a device;
- at a call of `check`, which long jobs make between draws, where a DeviceError could arise too;
- at the end of the outermost block.

Handlers run only on the main thread, so on any other all this does nothing.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` takes ten times as long, to make enums
import _thread
import inspect
import os
import signal
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from threading import get_ident
from types import FrameType
from typing import Any

#: How long a wait may last before it looks for an interrupt.
POLL_SECONDS = 0.05

#: Those whose handlers commonly raise: Ctrl-C, Ctrl-Break, a request to exit and a timeout.
_SIGNALS = [
    int(getattr(signal, name))
    for name in ("SIGINT", "SIGBREAK", "SIGTERM", "SIGALRM")
    if hasattr(signal, name)
]
_PURE = ("glkernel._compiler.", "glkernel._reference.")

Handler = Callable[[int, FrameType | None], Any]

#: The signals that wait, each with the program's handler. None while nothing is deferred.
_pending: dict[int, Handler] | None = None
_replaced: list[tuple[int, _DeferringHandler]] = []
_depth = 0
_undivided = 0
_main_thread = threading.main_thread().ident


class _DeferringHandler:
    """Stands in for a handler. Outside a deferral it is that handler, so it is harmless if left behind."""

    __slots__ = ("handler",)
    handler: Handler

    def __call__(self, number: int, frame: FrameType | None) -> None:
        if _pending is None:
            self.handler(number, frame)
        elif not _undivided and _is_pure(frame):
            _pending.pop(number, None)
            self.handler(number, frame)
        else:
            _pending[number] = self.handler


def _is_pure(frame: FrameType | None) -> bool:
    """Whether an exception raised in `frame` would come out of a call to the compiler or the reference."""
    while frame is not None:
        module = str(frame.f_globals.get("__name__"))
        is_finalizer = module in ("weakref", "_weakrefset") or frame.f_code.co_name == "__del__"
        if is_finalizer or module.startswith(__package__):
            return False
        if module.startswith(_PURE):
            return True
        frame = frame.f_back
    return False


def _on_main_thread() -> bool:
    return get_ident() == _main_thread


def _in_child() -> None:
    global _main_thread
    _main_thread = get_ident()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_in_child)


def defer() -> None:
    """Begin a deferral. If this raises, none has begun."""
    global _pending, _replaced, _depth
    if get_ident() != _main_thread:
        return
    if not _depth:
        replaced = []
        for number in _SIGNALS:
            handler = _signal.getsignal(number)
            if callable(handler):
                deferring = _DeferringHandler()
                deferring.handler = handler.handler if type(handler) is _DeferringHandler else handler
                try:
                    _signal.signal(number, deferring)
                except ValueError:  # This thread gets no signals after all, as in a subinterpreter.
                    break
                replaced.append((number, deferring))
        _replaced = replaced
        _pending = {}
    _depth += 1


def resume() -> None:
    """End a deferral. The outermost one puts the program's handlers back, and runs those that are due."""
    global _pending, _depth
    if get_ident() != _main_thread:
        return
    _depth -= 1
    if not _depth:
        pending, _pending = _pending, None
        try:
            for number, deferring in _replaced:
                if _signal.getsignal(number) is deferring:  # unless a handler has installed another
                    _signal.signal(number, deferring.handler)
        finally:
            if pending:
                _deliver(pending)


def check() -> None:
    """Raise KeyboardInterrupt here if one is waiting."""
    if _pending and not _undivided and _on_main_thread():
        _deliver(_pending)


def _deliver(pending: dict[int, Handler]) -> None:
    number = next(iter(pending))
    try:
        pending.pop(number)(number, inspect.currentframe())
    finally:
        if pending:
            _deliver(pending)


class _Deferred:
    def __enter__(self) -> None:
        defer()

    def __exit__(self, *_: object) -> None:
        resume()


class _Undivided:
    def __enter__(self) -> None:
        global _undivided
        defer()
        if _on_main_thread():
            _undivided += 1

    def __exit__(self, *_: object) -> None:
        global _undivided
        if _on_main_thread():
            _undivided -= 1
        resume()


deferred = _Deferred()
#: A deferral in which even `check` lets nothing through, for changes that must all be made.
undivided = _Undivided()


class Hold:
    """One thread's turn on a device, with interrupts deferred. It may be entered again from inside."""

    __slots__ = ("_active", "_entered", "_lock")

    def __init__(self, active: Callable[[], AbstractContextManager[object]]) -> None:
        self._active, self._lock = active, threading.RLock()
        self._entered: list[AbstractContextManager[object]] = []

    def __enter__(self) -> None:
        defer()
        locked = False
        try:
            context = self._active()
            locked = not _pending and self._lock.acquire(False)
            while not locked:
                check()
                locked = self._lock.acquire(True, POLL_SECONDS)
            context.__enter__()
            self._entered.append(context)
        except BaseException:
            if locked:
                self._lock.release()
            resume()
            raise

    def __exit__(self, *_: object) -> None:
        try:
            self._entered.pop().__exit__(None, None, None)
        finally:
            self._lock.release()
            resume()


def finalize(action: Callable[[], object]) -> None:
    """Run `action` for a finalizer. Python drops what those raise, so a signal is sent again afterwards."""
    with undivided:
        action()
        while _pending and _depth == 1 and _on_main_thread():
            # The new thread has to wait for the GIL, and by then the finalizer has returned.
            _thread.start_new_thread(_thread.interrupt_main, (signal.Signals(_pending.popitem()[0]),))
