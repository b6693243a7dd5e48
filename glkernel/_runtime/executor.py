"""What a backend must do. All that calls it is shared by moderngl and the browser."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

from numpy.typing import NDArray

from glkernel._ir.types import Format

Rect = tuple[int, int, int, int]  # x, y, width, height
Handle = Any  # a backend's own texture, shader or query


@dataclass(frozen=True)
class Capabilities:
    """What the context can do, found by trying where a driver's word is not enough."""

    vendor: str
    renderer: str
    version: str
    max_texture_size: int
    texture_units: int
    uniform_vectors: int
    draw_buffers: int
    vertex_textures: bool
    float_textures: bool  # sampled, rendered to and read back
    float_blend: bool
    blend_minmax: bool
    host: str = ""  # a browser's version, which `version` leaves out


@dataclass(slots=True)
class Draw:
    """One draw call. `floats` and `ints` are the bytes of `gk_floats` and `gk_ints`.

    By default it covers `rect`, or all of the targets, with one triangle whose corners arrive in
    `attribute vec2 gk_corner`. With `points`, it draws that many points instead, numbered from 0 in
    `attribute float gk_point`. With `texels`, the draw is checked: of the targets' first `texels`
    texels, it must write all that lie in `rect`.
    """

    shader: Handle
    samplers: Sequence[tuple[str, Handle]]
    targets: Sequence[Handle]
    floats: bytes = b""
    ints: bytes = b""
    control: tuple[int, int] = (0, 0)
    rect: Rect | None = None
    texels: int | None = None
    points: int | None = None
    blend: Literal["add", "min", "max"] | None = None


def texels_in(rect: Rect, width: int, texels: int) -> int:
    """How many of the first `texels` texels of a texture this wide lie in `rect`."""
    x, y, columns, rows = rect
    last_row, in_last_row = divmod(texels, width)
    count = columns * max(0, min(y + rows, last_row) - y)
    return count + (max(0, min(x + columns, in_last_row) - x) if y <= last_row < y + rows else 0)


class Band(NamedTuple):
    """A run of texels in a transfer. Each rectangle comes with its offset in the band's `size` bytes.

    `copy` is given those bytes, on any thread, to fill for an upload or to keep for a download.
    """

    rects: list[tuple[Rect, int]]
    size: int
    copy: Callable[[NDArray[Any]], None]


class Staging(Protocol):
    """Memory that both the host and the device reach, through which large arrays move faster."""

    def reserve(self, size: int) -> int:
        """Prepare to move this many bytes. Returns the most for one band, or 0 if it cannot be used."""

    def write(self, texture: Handle, bands: Iterable[Band]) -> None: ...

    def read(self, texture: Handle, bands: Iterable[Band]) -> None: ...


class Executor(Protocol):
    """A GL context. Every method raises DeviceError on failure, and is called inside `active`.

    Those that draw or wait call `interrupts.check`, at a point where stopping loses nothing.
    """

    capabilities: Capabilities

    def active(self) -> AbstractContextManager[object]:
        """Hold the context for this thread. It may be entered again from inside."""

    def create_texture(self, width: int, height: int, format: Format) -> Handle: ...

    def delete_texture(self, texture: Handle) -> None: ...

    def write(self, texture: Handle, rect: Rect, data: NDArray[Any]) -> None:
        """Upload the bytes of the contiguous array `data` as texels."""

    def read(self, texture: Handle, rect: Rect, out: NDArray[Any]) -> None:
        """Download texels into the contiguous array `out`."""

    def staging(self) -> Staging | None:
        """None where `write` and `read` are as fast."""

    def create_shader(self, vertex: str, fragment: str) -> Handle:
        """Compile and link GLSL ES sources."""

    def delete_shader(self, shader: Handle) -> None: ...

    def draw(self, draw: Draw) -> Handle | None:
        """Start the draw. A checked one returns a query, whose result `complete` gives, once.

        It is an occlusion query, or a backend's stand-in for one.
        """

    def draw_all(self, draws: Sequence[Draw]) -> Handle | None:
        """Start the draws in order. Either all of them are checked or none is.

        One query covers them all. Unlike that of `draw`, it stays good when their textures are
        drawn into again or deleted, within the run or after it.
        """

    def complete(self, query: Handle) -> bool:
        """Wait for a checked draw, and say whether it wrote every texel that it had to.

        The draw's textures are alive and unchanged until then. If Ctrl-C ends the wait, the query
        stays good.
        """

    def measure(self, run: Callable[[], object]) -> float | None:
        """Call `run`, and return the seconds that a GPU timer query gives its draws, if there is one.

        Some drivers' timers are far from the truth.
        """

    def finish(self) -> None: ...

    def close(self) -> None: ...
