"""The one headless Chromium that a process's browser devices share."""

from __future__ import annotations

import asyncio
import atexit
import contextlib
import os
import shutil
import sys
import threading
from collections.abc import Coroutine
from concurrent import futures
from typing import TYPE_CHECKING, Any, TypeVar

from glkernel._common.errors import DeviceError

from .channel import Channel

if TYPE_CHECKING:
    from playwright.async_api import Browser, Page, Playwright

    from .server import Server

T = TypeVar("T")

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
# Installers for macOS and Windows put nothing on PATH.
_PLACES = (
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"%ProgramFiles%\Google\Chrome\Application\chrome.exe",
    r"%LocalAppData%\Google\Chrome\Application\chrome.exe",
)
_FLAGS = (
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    # ANGLE would compile each shader as it is linked, and again for the target that it is first drawn to.
    "--disable-angle-features=warmUpPipelineCacheAtLink",
    # A long kernel is no hang, and one lost context must not bar the next.
    "--disable-gpu-watchdog",
    "--disable-gpu-process-crash-limit",
    "--disable-domain-blocking-for-3d-apis",
    # It talks to this process and to nothing else.
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)
_START_SECONDS = 120
_STOP_SECONDS = 10


def find_executable() -> str | None:
    """The browser named by GLKERNEL_CHROMIUM, else an installed one. None leaves it to Playwright."""
    setting = os.environ.get("GLKERNEL_CHROMIUM")
    if not setting:
        return next(filter(None, map(shutil.which, (*_NAMES, *map(os.path.expandvars, _PLACES)))), None)
    found = shutil.which(setting)
    if found is None:
        raise DeviceError(f"GLKERNEL_CHROMIUM is {setting!r}, which is not a program. Point it at Chromium.")
    return found


def _new_event_loop() -> asyncio.AbstractEventLoop:
    """One that can start Playwright's process. The kind that Jupyter chooses on Windows cannot."""
    if sys.platform == "win32":
        return asyncio.ProactorEventLoop()
    return asyncio.SelectorEventLoop()


class Chromium:
    """Playwright and the server have a thread of their own, so callers may be on any thread or event loop."""

    browser: Browser
    _page: Page
    _server: Server

    def __init__(self, executable: str | None) -> None:
        self.executable = executable
        self._playwright: Playwright | None = None
        self._loop = _new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="glkernel-chromium", daemon=True)
        self._thread.start()
        try:
            self.run(self._start())
        except BaseException:
            self.close()
            raise

    def run(self, coroutine: Coroutine[Any, Any, T], timeout: float | None = None) -> T:
        """Await a Playwright call."""
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(timeout)

    async def _start(self) -> None:
        try:
            from playwright.async_api import async_playwright
        except ImportError as error:
            raise DeviceError(
                "the browser backend needs Playwright. Install glkernel with its extra 'browser', "
                "or run: pip install playwright"
            ) from error
        try:
            from .server import Server
        except ImportError as error:
            raise DeviceError(
                "the browser backend needs the package websockets. Install glkernel with its extra "
                "'browser', or run: pip install 'websockets>=15'"
            ) from error
        self._server = await Server().start()
        try:
            self._playwright = await async_playwright().start()
        except Exception as error:
            raise DeviceError(f"Playwright did not start ({error!r}). Reinstall it with pip.") from error
        try:
            self.browser = await self._playwright.chromium.launch(
                executable_path=self.executable,
                args=_FLAGS,
                handle_sigint=False,
                timeout=_START_SECONDS * 1000,
            )
            self._page = await self.browser.new_page()
            await self._page.goto(self._server.url, timeout=_START_SECONDS * 1000)
        except Exception as error:
            reason = f"{self.executable} did not start" if self.executable else "Chromium is not on PATH"
            raise DeviceError(
                f"{reason}. Install Chromium (on Debian: apt install chromium; anywhere: playwright "
                "install chromium), or set GLKERNEL_CHROMIUM to its path."
            ) from error

    def responds(self) -> bool:
        try:
            return bool(self.run(self._page.evaluate("true"), _START_SECONDS))
        except Exception:
            return False

    def connect(self) -> Channel:
        """Start a worker. Each has its own thread and its own allowance of WebGL contexts."""
        address, arrival = self._server.expect()
        # Playwright would watch a dedicated worker's socket, and copy every array to us as base64.
        script = "name => { new SharedWorker('backend.js', { type: 'module', name }); }"
        try:
            self.run(self._page.evaluate(script, address), _START_SECONDS)
            return arrival.result(_START_SECONDS)
        except Exception as error:
            raise DeviceError("the browser did not start a worker for the device") from error

    async def _stop(self) -> None:
        self._server.listener.close()
        with contextlib.suppress(Exception):
            await self.browser.close()
        if self._playwright is not None:
            await self._playwright.stop()
        await self._server.listener.wait_closed()

    def close(self) -> None:
        with contextlib.suppress(Exception, futures.CancelledError):
            self.run(self._stop(), _STOP_SECONDS)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


_lock = threading.Lock()
_running: dict[str | None, Chromium] = {}
_inherited: list[Chromium] = []


def shared_chromium() -> Chromium:
    """The running browser, started anew if there is none or it has died."""
    executable = find_executable()
    with _lock:
        if executable in _running and not _running[executable].responds():
            _running.pop(executable).close()
        if executable not in _running:
            _running[executable] = Chromium(executable)
        return _running[executable]


@atexit.register
def _close_all() -> None:
    while _running:
        _running.popitem()[1].close()


def _disown() -> None:
    """A forked child must neither use nor finalise its parent's browser."""
    global _lock
    _lock = threading.Lock()
    _inherited.extend(_running.values())
    _running.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown)
