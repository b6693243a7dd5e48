"""A WebSocket to one worker in the browser, which carries arrays as plain bytes.

Playwright's own calls would turn them into base64 inside JSON, and take milliseconds each.
"""

from __future__ import annotations

import asyncio
import json
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from glkernel._common.errors import DeviceError
from glkernel._runtime import interrupts

if TYPE_CHECKING:
    from websockets.asyncio.server import ServerConnection

Reply = tuple[dict[str, Any], bytes]
_LOST = "the browser crashed or was closed, and its arrays are lost. Open a new Device."


class _Awaited(Future[Reply]):
    """A reply that the caller may stop waiting for, on Ctrl-C."""

    def result(self, timeout: float | None = None) -> Reply:
        while timeout is None and not self.done():
            interrupts.check()
            wait([self], interrupts.POLL_SECONDS)
        return super().result(timeout)


class Channel:
    """Requests in order, each answered once. Any thread may call `request` and `close`.

    The server's event loop does the talking, so Ctrl-C in a caller never leaves half a message behind.
    """

    def __init__(self, connection: ServerConnection) -> None:
        self._connection = connection
        self._requests: deque[tuple[str, bytearray, Future[Reply]]] = deque()
        self._requested = asyncio.Event()
        self._ended = False
        self._sender = asyncio.create_task(self._send_all())

    def request(self, message: Mapping[str, Any], payload: bytearray) -> Future[Reply]:
        # Ctrl-C must not end the wait for a batch that asks for no result, which can come in the middle
        # of any command, nor for an allocation, whose texture nobody would free.
        command = message["awaited"]
        reply: Future[Reply] = _Awaited() if command and command[0] != "allocate" else Future()
        self._requests.append((json.dumps(message), payload, reply))
        if self._ended:
            self._fail_all()
        self._call_soon(self._requested.set)
        return reply

    def close(self) -> None:
        self._call_soon(self._sender.cancel)

    async def serve(self) -> None:
        """Returns when either side has closed the channel."""
        closed = asyncio.create_task(self._connection.wait_closed())
        await asyncio.wait([self._sender, closed], return_when=asyncio.FIRST_COMPLETED)
        self._sender.cancel()
        self._ended = True
        self._fail_all()

    def _call_soon(self, action: Callable[[], object]) -> None:
        with suppress(RuntimeError):  # The loop has been closed, after its channels ended.
            self._sender.get_loop().call_soon_threadsafe(action)

    async def _send_all(self) -> None:
        with suppress(Exception):
            while await self._requested.wait():
                self._requested.clear()
                while self._requests:
                    await self._exchange(*self._requests[0])
                    self._requests.popleft()

    async def _exchange(self, message: str, payload: bytearray, reply: Future[Reply]) -> None:
        connection = self._connection
        await connection.send(message)
        await connection.send(payload)
        reply.set_result((json.loads(await connection.recv()), await connection.recv(decode=False)))

    def _fail_all(self) -> None:
        with suppress(IndexError):  # Another thread may be emptying the queue too.
            while True:
                self._requests.popleft()[2].set_exception(DeviceError(_LOST))
