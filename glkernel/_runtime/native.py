"""GL through ctypes, for what moderngl lacks, and for long calls, during which moderngl keeps the GIL."""

from __future__ import annotations

import atexit
import ctypes
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import c_char_p, c_int, c_ssize_t, c_ubyte, c_uint, c_uint64, c_void_p
from typing import Any

from glkernel._common.errors import DeviceError

from . import forks

RGBA, FLOAT, UNSIGNED_BYTE = 0x1908, 0x1406, 0x1401

#: The result, then the parameters.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "AttachShader": (None, c_uint, c_uint),
    "BindAttribLocation": (None, c_uint, c_uint, c_char_p),
    "BindBuffer": (None, c_uint, c_uint),
    "BindVertexArray": (None, c_uint),
    "BufferStorage": (None, c_uint, c_ssize_t, c_void_p, c_uint),
    "ClientWaitSync": (c_uint, c_void_p, c_uint, c_uint64),
    "CompileShader": (None, c_uint),
    "CreateProgram": (c_uint,),
    "CreateShader": (c_uint, c_uint),
    "DeleteBuffers": (None, c_int, c_void_p),
    "DeleteProgram": (None, c_uint),
    "DeleteShader": (None, c_uint),
    "DeleteSync": (None, c_void_p),
    "DisableVertexAttribArray": (None, c_uint),
    "DrawArrays": (None, c_uint, c_int, c_int),
    "EnableVertexAttribArray": (None, c_uint),
    "FenceSync": (c_void_p, c_uint, c_uint),
    "Flush": (None,),
    "GenBuffers": (None, c_int, c_void_p),
    "GenVertexArrays": (None, c_int, c_void_p),
    "GetProgramInfoLog": (None, c_uint, c_int, c_void_p, c_void_p),
    "GetProgramiv": (None, c_uint, c_uint, c_void_p),
    "GetShaderInfoLog": (None, c_uint, c_int, c_void_p, c_void_p),
    "GetShaderiv": (None, c_uint, c_uint, c_void_p),
    "GetUniformLocation": (c_int, c_uint, c_char_p),
    "LinkProgram": (None, c_uint),
    "MapBufferRange": (c_void_p, c_uint, c_ssize_t, c_ssize_t, c_uint),
    "ReadPixels": (None, *[c_int] * 4, c_uint, c_uint, c_void_p),
    "ShaderSource": (None, c_uint, c_int, c_void_p, c_void_p),
    "TexSubImage2D": (None, c_uint, *[c_int] * 5, c_uint, c_uint, c_void_p),
    "Uniform1i": (None, c_int, c_int),
    "Uniform2i": (None, c_int, c_int, c_int),
    "Uniform4fv": (None, c_int, c_int, c_char_p),
    "Uniform4iv": (None, c_int, c_int, c_char_p),
    "UseProgram": (None, c_uint),
    "VertexAttribPointer": (None, c_uint, c_int, c_uint, c_ubyte, c_int, c_void_p),
}

_open: weakref.WeakSet[Native] = weakref.WeakSet()
_exiting = False


class Functions:
    """A context's functions, named without their `gl`."""

    def __init__(self, load: Callable[[str], int], prototype: Any) -> None:
        self._load, self._prototype = load, prototype

    def __getattr__(self, name: str) -> Any:
        if name not in _SIGNATURES:
            raise AttributeError(name)
        if not (address := self._load(f"gl{name}")):
            raise DeviceError(f"the driver lacks gl{name}")
        function = vars(self)[name] = self._prototype(*_SIGNATURES[name])(address)
        return function


class Native:
    """`short` keeps the GIL, which a busy thread would not give back for milliseconds."""

    def __init__(self, load: Callable[[str], int]) -> None:
        self._long = Functions(load, getattr(ctypes, "WINFUNCTYPE", ctypes.CFUNCTYPE))
        # PYFUNCTYPE has the wrong calling convention for GL on 32-bit Windows.
        stdcall = sys.platform == "win32" and sys.maxsize < 2**32
        self.short = self._long if stdcall else Functions(load, ctypes.PYFUNCTYPE)
        self.busy = threading.RLock()
        _open.add(self)

    @contextmanager
    def long(self) -> Iterator[Functions]:
        """Functions that let other threads run, until the interpreter exits. That waits for the block."""
        with self.busy:
            yield self.short if _exiting else self._long


def exiting() -> bool:
    return _exiting


@atexit.register
def _wait_for_long_calls() -> None:
    """The driver's exit handlers would free what a daemon thread is using."""
    global _exiting
    _exiting = True
    for native in () if forks.inherited_gl() else list(_open):
        with native.busy:
            pass
