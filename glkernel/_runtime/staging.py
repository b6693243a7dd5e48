"""Large transfers through a pixel buffer that stays mapped.

The buffer is a ring of slots. Threads copy some bands between their slots and the array, while the
GPU moves others between their slots and the texture.
"""

from __future__ import annotations

import ctypes
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from glkernel._common.errors import DeviceError

from . import interrupts
from .executor import Band
from .native import RGBA, Functions, Native, exiting
from .workers import Task

#: So many bands are copied at once, and so many more are on their way to or from the GPU.
_COPYING, _MOVING = 8, 4
#: Handing a band to a thread takes about as long as copying a megabyte.
_SMALLEST_SLOT, _LARGEST_SLOT = 2 << 20, 4 << 20

_PACK_BUFFER, _UNPACK_BUFFER, _TEXTURE_2D = 0x88EB, 0x88EC, 0x0DE1
_ACCESS = 0x1 | 0x2 | 0x40 | 0x80  # read, write, persistent and coherent
_CLIENT_STORAGE = 0x200
_COMMANDS_COMPLETE, _TIMEOUT_EXPIRED, _WAIT_FAILED = 0x9117, 0x911B, 0x911D


class PixelBuffer:
    """The `Staging` of a GL context. `bind` makes a texture the one that is written and read."""

    def __init__(self, native: Native, bind: Callable[[Any], None], check: Callable[[str], None]) -> None:
        self._native, self._gl, self._bind, self._check = native, native.short, bind, check
        self._name = ctypes.c_uint(0)
        self._address = self._size = self._slot = self._slots = 0
        #: For each slot, what the GPU was last asked to do with it.
        self._fences: dict[int, int] = {}
        self._tasks: deque[tuple[int, Band, Task]] = deque()
        self._busy = self._closed = False

    def reserve(self, size: int) -> int:
        # A signal's handler or a finalizer may start a transfer in the middle of another.
        if self._busy or exiting():
            return 0
        slot = min(max((1 << (size // _COPYING).bit_length()) // 2, _SMALLEST_SLOT), _LARGEST_SLOT)
        slots = min(-(-size // slot), _COPYING + _MOVING)
        if slot != self._slot or slots * slot > self._size:
            with self._transfer("waiting for a transfer") as gl:
                for offset in list(self._fences):
                    self._wait(gl, offset)
                if slots * slot > self._size and not self._allocate(slots * slot):
                    return 0
        self._slot, self._slots = slot, slots
        return slot

    def _allocate(self, size: int) -> bool:
        gl, name = self._gl, ctypes.byref(self._name)
        self._address = self._size = 0
        gl.DeleteBuffers(1, name)
        gl.GenBuffers(1, name)
        try:
            gl.BindBuffer(_PACK_BUFFER, self._name)
            gl.BufferStorage(_PACK_BUFFER, size, None, _ACCESS | _CLIENT_STORAGE)
            address = gl.MapBufferRange(_PACK_BUFFER, 0, size, _ACCESS)
            self._check("mapping a buffer")
        except DeviceError:
            return False
        finally:
            gl.BindBuffer(_PACK_BUFFER, 0)
        if address:
            self._address, self._size = address, size
        return bool(address)

    def write(self, texture: Any, bands: Iterable[Band]) -> None:
        with self._transfer("uploading") as gl:
            for number, band in enumerate(bands):
                if len(self._tasks) == min(_COPYING, self._slots):
                    self._move(_UNPACK_BUFFER, texture, *self._finish_copy())
                self._start_copy(gl, number % self._slots * self._slot, band)
            while self._tasks:
                self._move(_UNPACK_BUFFER, texture, *self._finish_copy())

    def read(self, texture: Any, bands: Iterable[Band]) -> None:
        arriving: deque[tuple[int, Band]] = deque()
        with self._transfer("downloading") as gl:
            for number, band in enumerate(bands):
                if len(arriving) == min(_MOVING, self._slots):
                    self._start_copy(gl, *arriving.popleft())
                if number >= self._slots:
                    self._finish_copy()
                arriving.append((number % self._slots * self._slot, band))
                self._move(_PACK_BUFFER, texture, *arriving[-1])
            while arriving:
                self._start_copy(gl, *arriving.popleft())
            while self._tasks:
                self._finish_copy()

    @contextmanager
    def _transfer(self, doing: str) -> Iterator[Functions]:
        with self._native.long() as gl:
            try:
                self._busy = True
                yield gl
                self._check(doing)
            finally:
                self._cancel()
                self._busy = False

    def _start_copy(self, gl: Functions, offset: int, band: Band) -> None:
        self._wait(gl, offset)
        task = Task(partial(_copy, band, self._address + offset))
        self._tasks.append((offset, band, task))
        task.start()

    def _finish_copy(self) -> tuple[int, Band]:
        self._allow_interrupt()
        offset, band, task = self._tasks[0]
        task.finish()
        self._tasks.popleft()
        if task.error is not None:
            raise task.error
        return offset, band

    def _move(self, target: int, texture: Any, offset: int, band: Band) -> None:
        """Have the GPU move a band between its slot and the texture."""
        gl = self._gl
        move = gl.ReadPixels if target == _PACK_BUFFER else partial(gl.TexSubImage2D, _TEXTURE_2D, 0)
        self._bind(texture)
        try:
            gl.BindBuffer(target, self._name)
            for rect, start in band.rects:
                move(*rect, RGBA, texture.channel, offset + start)
        finally:
            gl.BindBuffer(target, 0)
        gl.DeleteSync(self._fences.pop(offset, None))
        self._fences[offset] = gl.FenceSync(_COMMANDS_COMPLETE, 0)
        gl.Flush()
        self._check("downloading" if target == _PACK_BUFFER else "uploading")

    def _wait(self, gl: Functions, offset: int) -> None:
        if offset in self._fences:
            outcome = self._gl.ClientWaitSync(self._fences[offset], 0, 0)
            while outcome == _TIMEOUT_EXPIRED:
                self._allow_interrupt()
                outcome = gl.ClientWaitSync(self._fences[offset], 0, int(interrupts.POLL_SECONDS * 1e9))
            self._gl.DeleteSync(self._fences.pop(offset))
            if outcome == _WAIT_FAILED:
                self._check("waiting for a transfer")
                raise DeviceError("the driver failed while waiting for a transfer")

    def _allow_interrupt(self) -> None:
        interrupts.check()
        if self._closed:  # by a signal's handler
            raise DeviceError("the device is closed")

    def _cancel(self) -> None:
        while self._tasks:
            self._tasks[0][2].cancel()
            self._tasks.popleft()

    def close(self) -> None:
        """Call before the context goes, and the memory with it."""
        with self._native.busy:
            self._cancel()
            self._closed = True


def _copy(band: Band, address: int) -> None:
    band.copy(np.asarray(_Memory(address, band.size)))


class _Memory:
    def __init__(self, address: int, size: int) -> None:
        self.__array_interface__ = {
            "version": 3,
            "typestr": "|u1",
            "shape": (size,),
            "data": (address, False),
        }
