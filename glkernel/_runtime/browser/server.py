"""Serves the JS runtime to our own Chromium, and accepts its workers' WebSockets.

It listens on loopback only, and answers nothing outside a path that holds a random secret.
"""

from __future__ import annotations

import base64
import hashlib
import secrets
import socketserver
import threading
from concurrent.futures import Future
from http.server import BaseHTTPRequestHandler
from typing import Any

from glkernel._common.files import JS

from .channel import Channel

_SCRIPTS = JS
_WEBSOCKET_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        root = f"/{secrets.token_hex(16)}/"
        self._root = root
        self._host = f"127.0.0.1:{self.server_address[1]}"
        self.url = f"http://{self._host}{root}"
        self.files = {
            root + path.name: ("text/javascript", path.read_bytes()) for path in _SCRIPTS.glob("*.js")
        }
        self.files[root] = ("text/html", b"<!doctype html><title>glkernel</title>")
        self.expected: dict[str, Future[Channel]] = {}
        threading.Thread(target=self.serve_forever, args=(0.1,), name="glkernel-server", daemon=True).start()

    def expect(self) -> tuple[str, Future[Channel]]:
        """An address that one worker may connect to, and its channel once it has."""
        path = self._root + secrets.token_hex(16)
        self.expected[path] = Future()
        return f"ws://{self._host}{path}", self.expected[path]

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A browser that dies mid-request is reported by its channel, not on stderr."""


class _Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        key = self.headers["Sec-WebSocket-Key"]
        if key and (arrival := self.server.expected.pop(self.path, None)):
            self._upgrade(key, arrival)
        elif self.path in self.server.files:
            kind, body = self.server.files[self.path]
            self.send_response(200)
            self.send_header("Content-Type", f"{kind}; charset=utf-8")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)
        else:
            self.send_error(404)

    def _upgrade(self, key: str, arrival: Future[Channel]) -> None:
        digest = hashlib.sha1((key + _WEBSOCKET_GUID).encode(), usedforsecurity=False).digest()
        self.send_response(101)
        self.send_header("Upgrade", "websocket")
        self.send_header("Connection", "Upgrade")
        self.send_header("Sec-WebSocket-Accept", base64.b64encode(digest).decode())
        self.end_headers()
        self.close_connection = True
        channel = Channel(self.connection)
        arrival.set_result(channel)
        channel.serve()

    def log_message(self, format: str, *args: Any) -> None:
        pass
