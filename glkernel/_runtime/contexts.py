"""Finding adapters, opening a context on one, and sharing that context between threads."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from glkernel._common.errors import DeviceError

from . import binding, forks, interrupts

_SOFTWARE = ("llvmpipe", "softpipe", "swiftshader", "software", "basic render", "gdi generic")
_DISCRETE = ("nvidia", "geforce", "radeon rx", "radeon pro", "instinct", "arc(tm) a", "arc(tm) b")
_ALREADY_BOUND: Any = object()


@dataclass(frozen=True)
class Adapter:
    """A GPU, or a software renderer, that a `Device` can be opened on."""

    index: int
    vendor: str
    renderer: str
    version: str

    @property
    def software(self) -> bool:
        """Whether it draws on the CPU."""
        return is_software(self.renderer)


def is_software(renderer: str) -> bool:
    return any(word in renderer.lower() for word in _SOFTWARE)


def is_discrete(renderer: str) -> bool:
    return any(word in renderer.lower() for word in _DISCRETE)


class GLContext:
    """A moderngl context. `with` makes it this thread's, and afterwards puts back what was there.

    A context that is current on another thread silently ignores draws, so between uses it is
    current nowhere. The caller defers interrupts.
    """

    def __init__(self, index: int, version: int = 330) -> None:
        forks.note_gl_use()
        self._system = binding.window_system()
        self._lock = threading.RLock()
        self._suspended: list[binding.Restore | None] = []  # one for each open `with`
        self._release = self._system.open(lambda: self._create(index, version), self._destroy)

    def _create(self, index: int, version: int) -> None:
        import moderngl

        settings: dict[str, Any] = {}
        if binding.USES_EGL:
            settings = {"backend": "egl", "device_index": index}
            settings |= {"libegl": binding.LIBEGL, "libgl": binding.LIBGL}
        # moderngl would hand our context to the host program as its default one.
        store = getattr(moderngl, "_store", None)
        hosts_default = getattr(store, "default_context", None)
        restore = self._system.suspend()
        try:
            self.gl: Any = moderngl.create_context(require=version, standalone=True, **settings)
            self._handle = self._system.current()
            self.info: dict[str, Any] = self.gl.info
            self._native: Any = self.gl.mglo
            # On macOS and Windows, leaving binds whatever entering found, and before any entry that
            # is uninitialised memory. Every entry follows `suspend`, so what it finds is no context.
            self._system.suspend()
            self._native.__enter__()
            self._native.__exit__(None, None, None)
        except Exception as error:  # moderngl and glcontext raise nothing more specific
            raise binding.no_driver(error) from None
        finally:
            if store is not None:
                store.default_context = hosts_default
            if restore:
                restore()

    def __enter__(self) -> None:
        self._lock.acquire()
        nested = bool(self._suspended)
        self._suspended.append(_ALREADY_BOUND)
        try:
            if self._native is None:
                raise DeviceError("the device is closed")
            if not nested or self._system.current() != self._handle:
                self._suspended[-1] = self._system.suspend()
                self._native.__enter__()
                if self._system.current() != self._handle:
                    raise DeviceError("the GL context is lost; open a new Device")
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_: object) -> None:
        restore = self._suspended.pop()
        try:
            if restore is not _ALREADY_BOUND and self._native is not None:
                self._native.__exit__(None, None, None)
        finally:
            try:
                if restore is not None and restore is not _ALREADY_BOUND:
                    restore()
            finally:
                self._lock.release()

    def close(self) -> None:
        """Destroy the context, and with it everything that it holds."""
        with self._lock:
            if self._native is not None:
                if self._suspended and self._system.current() == self._handle:
                    self._native.__exit__(None, None, None)
                self._native = None
                self._release()

    def _destroy(self) -> None:
        # On macOS and Windows, releasing one context unbinds any other: the host program's, or that of
        # a device which was in mid-draw when the garbage collector came to this one.
        restore = self._system.suspend()
        try:
            self.gl.release()
        finally:
            if restore:
                restore()


def _rank(adapter: Adapter) -> int:
    return 2 if adapter.software else 0 if is_discrete(adapter.renderer) else 1


@cache
def _describe(index: int) -> Adapter:
    with interrupts.undivided:
        context = GLContext(index)
        context.close()
    return Adapter(index, *(context.info[f"GL_{name}"] for name in ("VENDOR", "RENDERER", "VERSION")))


@cache
def has_gl4(adapter: Adapter) -> bool:
    """Some drivers report just the version that was asked for, so a low one proves nothing."""
    if adapter.version[:1] >= "4":
        return True
    try:
        with interrupts.undivided:
            GLContext(adapter.index, 400).close()
    except DeviceError:
        return False
    return True


def _usable() -> Iterator[Adapter]:
    forks.note_gl_use()
    failure: DeviceError | None = binding.no_driver("EGL lists no device")
    for index in range(binding.window_system().device_count()):
        try:
            adapter = _describe(index)
        except DeviceError as error:
            failure = failure and error
        else:
            failure = None
            yield adapter
    if failure:
        raise failure


def adapters() -> list[Adapter]:
    """The adapters that work, best first: discrete GPUs, other GPUs, then software renderers.

    Raises DeviceError, which says what to install, if there is none.
    """
    return sorted(_usable(), key=_rank)


def choose_adapter(wanted: Adapter | int | str | None) -> Adapter:
    """The adapter with this `index`, or with this text in its name; the best one for None."""
    if isinstance(wanted, Adapter):
        return wanted
    if wanted is None:
        # Stop at the first discrete GPU, so as not to wake every card in the machine.
        return next((adapter for adapter in _usable() if _rank(adapter) == 0), None) or adapters()[0]
    if isinstance(wanted, bool) or not isinstance(wanted, int | str):
        raise TypeError(
            f"adapter must be one of gk.adapters(), its index or part of its name, not {wanted!r}"
        )
    text, found = str(wanted).lower(), adapters()
    for adapter in found:
        name = f"{adapter.vendor} {adapter.renderer}".lower()
        if text == str(adapter.index) if text.lstrip("-").isdigit() else text in name:
            return adapter
    listing = "".join(f"\n  {adapter.index}: {adapter.renderer}" for adapter in found)
    raise DeviceError(f"no adapter matches {wanted!r}. This machine has:{listing}")
