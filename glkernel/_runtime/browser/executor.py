"""The executor whose context lives in the browser. Its other half is _js/backend.js."""

from __future__ import annotations

import itertools
import os
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glkernel._common.errors import DeviceError
from glkernel._ir.target.profile import Profile
from glkernel._ir.types import Format
from glkernel._runtime import progress
from glkernel._runtime.executor import Capabilities, Draw, Rect

from .channel import Channel, Reply
from .chromium import shared_chromium

_BATCH_COMMANDS = 128
_BATCH_BYTES = 4 << 20
_BATCHES_IN_FLIGHT = 4
#: A texture this large may not find memory, which the caller must hear at once to make room.
_LARGE_TEXELS = 1 << 18
_LINKS_AT_ONCE = 64


@dataclass(eq=False)
class _Query:
    """Stands in for an occlusion query, which WebGL 1 lacks.

    It keeps the browser's replies, so that a wait which Ctrl-C ended can be taken up again.
    """

    number: int
    with_others: Future[Reply] | None = None
    alone: Future[Reply] | None = None


class BrowserExecutor:
    """Queues commands, and waits for the browser only when an answer is needed."""

    def __init__(self, profile: Profile) -> None:
        self._process = os.getpid()
        self._lock = threading.RLock()
        self._numbers = itertools.count()
        self._commands: list[tuple[object, ...]] = []
        self._payload = bytearray()
        self._in_flight: deque[Future[Reply]] = deque()
        self._queries: dict[int, weakref.ref[_Query]] = {}
        self._undrawn: dict[
            int, str
        ] = {}  # the shaders that someone is waiting for, with their kernels' names
        chromium = shared_chromium()
        self._channel = chromium.connect()
        self._closer = weakref.finalize(self, _close, self._channel, self._process)
        self._closer.atexit = False
        try:
            found = self._ask("open", asdict(profile) | {"es300": profile.dialect == "es300"})
        except BaseException:
            self.close()
            raise
        self.capabilities = Capabilities(**found, host=chromium.browser.version)

    def active(self) -> AbstractContextManager[object]:
        self._require_own_process()
        return self._lock

    def create_texture(self, width: int, height: int, format: Format) -> int:
        texture = next(self._numbers)
        usual = width * height < _LARGE_TEXELS and max(width, height) <= self.capabilities.max_texture_size
        if usual:
            self._defer("texture", texture, width, height, format == "rgba32f")
        else:
            self._ask("allocate", texture, width, height, format == "rgba32f")
        return texture

    def delete_texture(self, texture: int) -> None:
        self._defer("deleteTexture", texture)

    def write(self, texture: int, rect: Rect, data: NDArray[Any]) -> None:
        for band, part in _bands(rect, data):
            self._defer("write", texture, band, self._attach(part))

    def read(self, texture: int, rect: Rect, out: NDArray[Any]) -> None:
        for band, part in _bands(rect, out):
            part[:] = self._ask("read", texture, band)

    def staging(self) -> None:
        return None

    def create_shader(self, vertex: str, fragment: str) -> int:
        shader = next(self._numbers)
        self._ask("shader", shader, vertex, fragment)
        if (kernel := progress.current()) is not None:
            self._undrawn[shader] = kernel
        return shader

    def delete_shader(self, shader: int) -> None:
        self._undrawn.pop(shader, None)
        self._defer("deleteShader", shader)

    def link_failures(self, pairs: Sequence[tuple[str, str]]) -> list[str | None]:
        """For each (vertex, fragment), the browser's log if it does not link, else None."""
        starts = range(0, len(pairs), _LINKS_AT_ONCE)
        return [log for at in starts for log in self._ask("linkFailures", pairs[at : at + _LINKS_AT_ONCE])]

    def draw(self, draw: Draw) -> _Query | None:
        query = None if draw.texels is None else _Query(next(self._numbers))
        self._defer("draw", query and query.number, self._describe(draw))
        return self._track(query, [draw])

    def draw_all(self, draws: Sequence[Draw]) -> _Query | None:
        if not draws or draws[0].texels is None:
            for draw in draws:
                self.draw(draw)
            return None
        query = _Query(next(self._numbers))
        for draw in draws:
            self._defer("drawAndCheck", query.number, self._describe(draw))
        return self._track(query, draws)

    def _describe(self, draw: Draw) -> dict[str, object]:
        return {
            "shader": draw.shader,
            "samplers": list(draw.samplers),
            "targets": list(draw.targets),
            "floats": self._attach(draw.floats),
            "ints": self._attach(draw.ints),
            "control": draw.control,
            "rect": draw.rect,
            "texels": draw.texels,
            "points": draw.points,
            "blend": draw.blend,
        }

    def _track(self, query: _Query | None, draws: Sequence[Draw]) -> _Query | None:
        if query is not None:
            self._queries[query.number] = weakref.ref(query)
        for draw in draws if self._undrawn else ():
            if draw.shader in self._undrawn:  # SwiftShader makes the machine code at the first draw.
                with progress.compiling(self._undrawn.pop(draw.shader)):
                    self.finish()
        return query

    def complete(self, query: _Query) -> bool:
        if _answer(query.with_others or self._complete_all()):
            return True
        query.alone = query.alone or self._send(("complete", query.number))
        return bool(_answer(query.alone))

    def _complete_all(self) -> Future[Reply]:
        """Draws seldom fail, so one search and one round trip usually answer every query."""
        queries = []
        outstanding, self._queries = self._queries, {}
        for number, reference in outstanding.items():
            if query := reference():
                queries.append(query)
            else:
                self._defer("dropQuery", number)
        reply = self._send(("completeAll", [query.number for query in queries]))
        for query in queries:
            query.with_others = reply
        return reply

    def measure(self, run: Callable[[], object]) -> None:
        """Browsers blur their timer queries, so the caller's own clock is better."""
        run()

    def finish(self) -> None:
        self._ask("finish")

    def close(self) -> None:
        self._closer()

    def _require_own_process(self) -> None:
        if os.getpid() != self._process:
            raise DeviceError("a browser device cannot be used after fork. Use the 'spawn' start method.")

    def _attach(self, data: bytes | memoryview) -> tuple[int, int]:
        """Copy bytes into the batch, and return their offset and length. All are whole words."""
        offset = len(self._payload)
        self._payload += data
        return offset, len(data)

    def _defer(self, *command: object) -> None:
        self._commands.append(command)
        full = len(self._commands) >= _BATCH_COMMANDS or len(self._payload) >= _BATCH_BYTES
        if full or not self._closer.alive:
            self._in_flight.append(self._send(None))
            if len(self._in_flight) > _BATCHES_IN_FLIGHT:
                _answer(self._in_flight.popleft())

    def _ask(self, *command: object) -> Any:
        reply = self._send(command)
        # The worker repeats an earlier batch's error in every later reply.
        self._in_flight.clear()
        return _answer(reply)

    def _send(self, awaited: tuple[object, ...] | None) -> Future[Reply]:
        self._require_own_process()
        commands, payload = self._commands, self._payload
        self._commands, self._payload = [], bytearray()
        if not self._closer.alive:
            raise DeviceError("the device is closed")
        return self._channel.request({"deferred": commands, "awaited": awaited}, payload)


def _close(channel: Channel, process: int) -> None:
    if os.getpid() == process:
        channel.close()


def _answer(reply: Future[Reply]) -> Any:
    message, data = reply.result()
    if "error" in message:
        raise DeviceError(message["error"])
    return message.get("result", data)


def _bands(rect: Rect, array: NDArray[Any]) -> Iterator[tuple[Rect, memoryview]]:
    """Split a transfer by rows, so that neither side holds a second copy of a large array."""
    x, y, width, height = rect
    if not width or not height:
        return
    if not array.flags.c_contiguous:
        raise ValueError("texels must be contiguous")
    data = array.reshape(-1).view(np.uint8).data
    row_bytes = len(data) // height
    rows = max(1, _BATCH_BYTES // row_bytes)
    for top in range(0, height, rows):
        yield (x, y + top, width, min(rows, height - top)), data[top * row_bytes : (top + rows) * row_bytes]
