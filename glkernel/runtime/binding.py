"""Which GL context is current on this thread, so that a host program's own can be put back."""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Callable
from ctypes import c_int, c_void_p
from functools import cache
from typing import Any

from .._errors import DeviceError

LIBEGL, LIBGL = "libEGL.so.1", "libGL.so.1"
USES_EGL = sys.platform not in ("win32", "darwin")

Restore = Callable[[], object]

_EGL_DRAW, _EGL_READ = 0x3059, 0x305A

_MISSING = """\
no OpenGL driver is available through EGL ({}). Install one; it needs no GPU and no display:
  Debian, Ubuntu:  apt-get install libegl1 libgl1 libgl1-mesa-dri
  Fedora, RHEL:    dnf install mesa-libEGL mesa-libGL mesa-dri-drivers
  Arch:            pacman -S mesa libglvnd"""


def no_driver(reason: object) -> DeviceError:
    if USES_EGL:
        return DeviceError(_MISSING.format(reason))
    return DeviceError(f"no OpenGL 3.3 context is available ({reason}). Update the graphics driver.")


@cache
def _function(library: Any, name: str, result: Any = c_void_p, pointers: int = 0) -> Any:
    function = library[name]
    function.restype, function.argtypes = result, [c_void_p] * pointers
    return function


class _Egl:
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


class _Native:
    """WGL or CGL, where the context's own binding call replaces whichever one is current."""

    def __init__(self) -> None:
        self._state: list[Any]
        if sys.platform == "win32":
            library = ctypes.WinDLL("opengl32")
            self.current = _function(library, "wglGetCurrentContext")
            self._state = [_function(library, "wglGetCurrentDC"), self.current]
            self._bind = _function(library, "wglMakeCurrent", c_int, 2)
        else:
            library = ctypes.CDLL("/System/Library/Frameworks/OpenGL.framework/OpenGL")
            self.current = _function(library, "CGLGetCurrentContext")
            self._state = [self.current]
            self._bind = _function(library, "CGLSetCurrentContext", c_int, 1)

    def device_count(self) -> int:
        return 1

    def suspend(self) -> Restore | None:
        state = [ask() for ask in self._state]
        self._bind(*[None] * len(state))
        return lambda: self._bind(*state)


@cache
def window_system() -> _Egl | _Native:
    """`current()` names the thread's context. `suspend()` returns what puts it back, if need be."""
    return _Egl() if USES_EGL else _Native()
