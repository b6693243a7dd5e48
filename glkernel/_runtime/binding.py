"""EGL, CGL and WGL: which context is current, so that a host program's own can be put back."""

from __future__ import annotations

import ctypes
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from ctypes import c_int, c_void_p
from functools import cache
from typing import Any

from glkernel._common.errors import DeviceError

LIBEGL, LIBGL = "libEGL.so.1", "libGL.so.1"
USES_EGL = sys.platform not in ("win32", "darwin")

Action = Callable[[], object]
Restore = Action

_EGL_DRAW, _EGL_READ = 0x3059, 0x305A
_WM_NULL, _MSG_BYTES = 0, 48

_MISSING = """\
no OpenGL driver is available through EGL ({}). Install one; it needs no GPU and no display:
  Debian, Ubuntu:  apt-get install libegl1 libgl1 libgl1-mesa-dri
  Fedora, RHEL:    dnf install mesa-libEGL mesa-libGL mesa-dri-drivers
  Arch:            pacman -S mesa libglvnd"""
_IN_PYODIDE = (
    "Python has no device under Pyodide. Export the kernel with gk.export or gk.Module and run that in "
    "JavaScript, or call kernel.reference(...), which computes in numpy."
)


def no_driver(reason: object) -> DeviceError:
    if sys.platform == "emscripten":
        return DeviceError(_IN_PYODIDE)
    if USES_EGL:
        return DeviceError(_MISSING.format(reason))
    return DeviceError(f"no OpenGL 3.3 context is available ({reason}). Update the graphics driver.")


@cache
def _function(library: Any, name: str, result: Any = c_void_p, pointers: int = 0) -> Any:
    function = library[name]
    function.restype, function.argtypes = result, [c_void_p] * pointers
    return function


class _WindowSystem:
    #: Names this thread's context.
    current: Callable[[], Any]

    def device_count(self) -> int:
        return 1

    def suspend(self) -> Restore | None:
        """Make way for another context. Returns what puts this thread's back, if need be."""
        raise NotImplementedError

    def open(self, create: Action, destroy: Action) -> Action:
        """Call `create` where its context will last, and return what calls `destroy` there."""
        create()
        return destroy


class _Egl(_WindowSystem):
    """EGL, which is ours, and GLX, which a host program with a window is likely to use."""

    def __init__(self) -> None:
        try:
            # These calls are too short to be worth giving up the GIL for.
            egl, gl = ctypes.PyDLL(LIBEGL), ctypes.PyDLL(LIBGL)
        except OSError as error:
            raise no_driver(error) from None
        self._egl, self._gl = egl, gl
        self.current = _function(egl, "eglGetCurrentContext")
        self._current_glx = _function(gl, "glXGetCurrentContext")

    def device_count(self) -> int:
        address = _function(self._egl, "eglGetProcAddress", pointers=1)(b"eglQueryDevicesEXT")
        count = c_int(0)
        if address:
            ctypes.CFUNCTYPE(c_int, c_int, c_void_p, c_void_p)(address)(0, None, ctypes.byref(count))
        return count.value

    def suspend(self) -> Restore | None:
        if context := self.current():
            surface = _function(self._egl, "eglGetCurrentSurface", pointers=1)
            display = _function(self._egl, "eglGetCurrentDisplay")()
            state = display, surface(_EGL_DRAW), surface(_EGL_READ), context
            return lambda: _function(self._egl, "eglMakeCurrent", c_int, 4)(*state)
        if context := self._current_glx():
            display, draw, read = (
                _function(self._gl, f"glXGetCurrent{name}")()
                for name in ("Display", "Drawable", "ReadDrawable")
            )
            bind = _function(self._gl, "glXMakeContextCurrent", c_int, 4)
            # EGL refuses to bind while GLX has the thread, and our draws would go to the host's context.
            bind(display, None, None, None)
            return lambda: bind(display, draw, read, context)
        return None


class _Cgl(_WindowSystem):
    def __init__(self) -> None:
        library = ctypes.CDLL("/System/Library/Frameworks/OpenGL.framework/OpenGL")
        self.current = _function(library, "CGLGetCurrentContext")
        self._bind = _function(library, "CGLSetCurrentContext", c_int, 1)

    def suspend(self) -> Restore | None:
        context = self.current()
        self._bind(None)
        return lambda: self._bind(context)


class _Wgl(_WindowSystem):
    def __init__(self, load: Callable[[str], Any]) -> None:
        library, self._user32 = load("opengl32"), load("user32")
        self.current = _function(library, "wglGetCurrentContext")
        self._surface = _function(library, "wglGetCurrentDC")
        self._bind = _function(library, "wglMakeCurrent", c_int, 2)

    def suspend(self) -> Restore | None:
        state = self._surface(), self.current()
        self._bind(None, None)
        return lambda: self._bind(*state)

    def open(self, create: Action, destroy: Action) -> Action:
        """A context draws through a hidden window, which dies with the thread that made it.

        So each gets a thread of its own. That thread also answers the window's messages, for which
        any program that broadcasts one would otherwise wait.
        """
        receive = _function(self._user32, "GetMessageW", c_int, 4)
        dispatch = _function(self._user32, "DispatchMessageW", pointers=1)
        post = _function(self._user32, "PostThreadMessageW", c_int, 4)
        created: Future[object] = Future()
        closing = False

        def serve() -> None:
            try:
                created.set_result(create())
            except BaseException as error:
                created.set_exception(error)
                return
            message = ctypes.create_string_buffer(_MSG_BYTES)
            while not closing:
                if receive(message, None, 0, 0) > 0:
                    dispatch(message)
            destroy()

        def close() -> None:
            # It does not wait: a finalizer may call it on any thread, holding any lock.
            nonlocal closing
            closing = True
            post(thread.native_id, _WM_NULL, 0, 0)

        thread = threading.Thread(target=serve, name="glkernel-window", daemon=True)
        try:
            thread.start()
            created.result()
        except BaseException:
            close()
            raise
        return close


@cache
def window_system() -> _WindowSystem:
    try:
        if sys.platform == "win32":
            return _Wgl(ctypes.WinDLL)
        return _Egl() if USES_EGL else _Cgl()
    except OSError as error:
        raise no_driver(error) from None
