"""A WebSocket to one worker in the browser, which carries arrays as plain bytes.

Playwright's own calls would turn them into base64 inside JSON, and take milliseconds each.
"""

from __future__ import annotations

import contextlib
import json
import queue
import socket
import struct
from collections.abc import Mapping
from concurrent.futures import Future, wait
from typing import Any

import numpy as np

from glkernel._common.errors import DeviceError
from glkernel._runtime import interrupts

Reply = tuple[dict[str, Any], bytearray]
_TEXT, _BINARY, _CLOSE, _PING, _PONG = 1, 2, 8, 9, 10
_LAST_FRAME = 0x80


class _Awaited(Future[Reply]):
    """A reply that the caller may stop waiting for, on Ctrl-C."""

    def result(self, timeout: float | None = None) -> Reply:
        while timeout is None and not self.done():
            interrupts.check()
            wait([self], interrupts.POLL_SECONDS)
        return super().result(timeout)


class Channel:
    """Requests in order, each answered once.

    A thread of its own does the talking, so Ctrl-C in a caller never leaves half a message behind.
    """

    def __init__(self, connection: socket.socket) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._connection = connection
        self._reader = connection.makefile("rb")
        self._requests: queue.SimpleQueue[tuple[bytes, bytearray, Future[Reply]] | None] = queue.SimpleQueue()

    def request(self, message: Mapping[str, Any], payload: bytearray) -> Future[Reply]:
        # A batch with no question is waited for in the middle of any command, which must be finished.
        # So must an allocation, whose texture nobody would free.
        question = message["awaited"]
        reply: Future[Reply] = _Awaited() if question and question[0] != "allocate" else Future()
        self._requests.put((json.dumps(message).encode(), payload, reply))
        return reply

    def close(self) -> None:
        self._requests.put(None)
        with contextlib.suppress(OSError):
            self._connection.shutdown(socket.SHUT_RDWR)

    def serve(self) -> None:
        """Pass on requests until the channel is closed."""
        with self._reader:
            while request := self._requests.get():
                self._exchange(*request)
                del request

    def _exchange(self, message: bytes, payload: bytearray, reply: Future[Reply]) -> None:
        try:
            self._send(_TEXT, message)
            self._send(_BINARY, payload)
            reply.set_result((json.loads(self._receive()), self._receive()))
        except Exception:
            with contextlib.suppress(OSError):
                self._connection.shutdown(socket.SHUT_RDWR)
            reply.set_exception(
                DeviceError("the browser crashed or was closed, and its arrays are lost. Open a new Device.")
            )

    def _send(self, opcode: int, data: bytes | bytearray) -> None:
        first, size = _LAST_FRAME | opcode, len(data)
        if size < 126:
            self._connection.sendall(struct.pack("!BB", first, size) + data)
        elif size < 1 << 16:
            self._connection.sendall(struct.pack("!BBH", first, 126, size) + data)
        else:
            self._connection.sendall(struct.pack("!BBQ", first, 127, size))
            self._connection.sendall(data)

    def _read(self, size: int) -> bytes:
        data = self._reader.read(size)
        if len(data) < size:
            raise ConnectionResetError
        return data

    def _receive(self) -> bytearray:
        message = bytearray()
        while True:
            first, second = self._read(2)
            opcode, size = first & 0x0F, second & 0x7F
            if size >= 126:
                size = int.from_bytes(self._read(2 if size == 126 else 8), "big")
            mask = np.frombuffer(self._read(4), np.uint32)
            words = np.frombuffer(self._read(size) + bytes(-size % 4), np.uint32)
            data = (words ^ mask).tobytes()[:size]
            if opcode == _CLOSE:
                raise ConnectionResetError
            if opcode == _PING:
                self._send(_PONG, data)
            elif opcode != _PONG:
                message += data
                if first & _LAST_FRAME:
                    return message
