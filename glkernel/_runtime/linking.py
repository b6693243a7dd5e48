"""Compiling and linking on the desktop. moderngl would stop every other thread for as long as that takes."""

from __future__ import annotations

import ctypes
from ctypes import byref, c_char_p, c_int
from typing import Any

import numpy as np

from glkernel._common.errors import DeviceError

from . import desktop, progress
from .native import Functions, Native

#: Where `gk_corner` and `gk_point` arrive.
CORNER, POINT = 0, 1

_SPECIAL = np.array([1, 0, np.inf, np.nan], np.float32).tobytes()
_VERTEX_SHADER, _FRAGMENT_SHADER = 0x8B31, 0x8B30
_COMPILE_STATUS, _LINK_STATUS = 0x8B81, 0x8B82
_LOG_BYTES = 1 << 16


class LinkedShader:
    """A GL program, with its uniforms' locations and their latest values. Making one puts it in use.

    The driver may have dropped a uniform, and then ignores writes to its location, -1.
    """

    def __init__(self, native: Native, vertex: str, fragment: str) -> None:
        with native.long() as long:
            self.name = _link(long, desktop.vertex_source(vertex), desktop.fragment_source(fragment))
        gl = native.short
        self.floats_at, self.ints_at, self.control_at, special_at = (
            gl.GetUniformLocation(self.name, name)
            for name in (b"gk_floats", b"gk_ints", b"gk_control", b"gk_special")
        )
        self.floats = self.ints = b""
        self.control = 0, 0
        self.units = _Units(gl, self.name)
        #: Until its first draw, at which llvmpipe makes the machine code.
        self.is_new, self.kernel = True, progress.current()
        gl.UseProgram(self.name)
        gl.Uniform4fv(special_at, 1, _SPECIAL)


class _Units(dict[str, int]):
    """Each sampler's texture unit, or -1 if it was dropped. The program is in use when one is looked up."""

    def __init__(self, gl: Functions, program: int) -> None:
        self._gl, self._program = gl, program

    def __missing__(self, name: str) -> int:
        location = self._gl.GetUniformLocation(self._program, name.encode())
        unit = -1 if location < 0 else max(self.values(), default=-1) + 1
        self._gl.Uniform1i(location, max(unit, 0))
        self[name] = unit
        return unit


def _link(gl: Functions, vertex: str, fragment: str) -> int:
    program: int = gl.CreateProgram()
    try:
        for kind, source in ((_VERTEX_SHADER, vertex), (_FRAGMENT_SHADER, fragment)):
            shader = gl.CreateShader(kind)
            gl.AttachShader(program, shader)
            gl.DeleteShader(shader)  # It lasts as long as the program.
            gl.ShaderSource(shader, 1, byref(c_char_p(source.encode())), None)
            gl.CompileShader(shader)
            _require(shader, _COMPILE_STATUS, gl.GetShaderiv, gl.GetShaderInfoLog)
        gl.BindAttribLocation(program, CORNER, b"gk_corner")
        gl.BindAttribLocation(program, POINT, b"gk_point")
        gl.LinkProgram(program)
        _require(program, _LINK_STATUS, gl.GetProgramiv, gl.GetProgramInfoLog)
    except BaseException:
        gl.DeleteProgram(program)
        raise
    return program


def _require(name: int, status: int, get: Any, get_log: Any) -> None:
    passed = c_int(0)
    get(name, status, byref(passed))
    if not passed.value:
        log = ctypes.create_string_buffer(_LOG_BYTES)
        get_log(name, len(log), None, log)
        reason = log.value.decode(errors="replace")
        raise DeviceError(f"the driver rejected a shader, which is a bug in glkernel:\n{reason}")
