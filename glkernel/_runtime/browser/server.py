"""Serves the JS runtime to our own Chromium, and accepts its workers' WebSockets.

It listens on loopback only, and answers nothing outside a path that holds a random secret.
"""

from __future__ import annotations

import logging
import secrets
from concurrent.futures import Future
from http import HTTPStatus

from websockets.asyncio.server import ServerConnection, serve
from websockets.http11 import Request, Response

from glkernel._common.files import JS

from .channel import Channel

#: Outside the program's logging: a channel reports a dead browser, and the log would show the secret.
_SILENT = logging.Logger(__name__, logging.CRITICAL + 1)


class Server:
    """Runs on the event loop that awaits `start`."""

    def __init__(self) -> None:
        self._root = f"/{secrets.token_hex(16)}/"
        self._files = {
            self._root + path.name: ("text/javascript", path.read_text("utf-8")) for path in JS.glob("*.js")
        }
        self._files[self._root] = ("text/html", "<!doctype html><title>glkernel</title>")
        self._expected: dict[str, Future[Channel]] = {}

    async def start(self) -> Server:
        self.listener = await serve(
            self._accept,
            "127.0.0.1",
            0,
            process_request=self._respond,
            compression=None,
            max_size=None,
            # A worker may be busy with one kernel for any length of time.
            ping_interval=None,
            close_timeout=0,
            logger=_SILENT,
        )
        [socket] = self.listener.sockets
        self._host = "{}:{}".format(*socket.getsockname())
        self.url = f"http://{self._host}{self._root}"
        return self

    def expect(self) -> tuple[str, Future[Channel]]:
        """An address that one worker may connect to, and its channel once it has."""
        path = self._root + secrets.token_hex(16)
        self._expected[path] = Future()
        return f"ws://{self._host}{path}", self._expected[path]

    def _respond(self, connection: ServerConnection, request: Request) -> Response | None:
        """The answer to an HTTP request, or None to let it become a WebSocket."""
        if request.path in self._expected:
            return None
        if request.path not in self._files:
            return connection.respond(HTTPStatus.NOT_FOUND, "")
        kind, text = self._files[request.path]
        response = connection.respond(HTTPStatus.OK, text)
        del response.headers["Content-Type"]
        response.headers["Content-Type"] = f"{kind}; charset=utf-8"
        return response

    async def _accept(self, connection: ServerConnection) -> None:
        assert connection.request
        channel = Channel(connection)
        self._expected.pop(connection.request.path).set_result(channel)
        await channel.serve()
