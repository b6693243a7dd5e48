"""A device's textures and shaders: reused where possible, and bounded."""

from __future__ import annotations

import weakref
from collections import OrderedDict, deque
from dataclasses import dataclass

from glkernel._ir.target.layout import Size

from . import progress
from .executor import Executor, Handle

#: Spare textures may take this many bytes, or as many as those in use if that is more.
SPARE_BYTES = 256 << 20
SPARE_TEXTURES = 128
#: llvmpipe takes about a megabyte for each.
MOST_SHADERS = 128
#: So many dropped textures may wait to be taken again before they are counted as spare.
_RECENT = 4


def size_in_bytes(size: Size) -> int:
    return size[0] * size[1] * (16 if size[2] == "rgba32f" else 4)


class Texture:
    """A texture on loan from the pool, to which it returns when the last reference goes."""

    __slots__ = ("__weakref__", "handle", "size")
    handle: Handle
    size: Size


class TexturePool:
    """Every method is called with the device held."""

    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self._loans: dict[weakref.ref[Texture], tuple[Handle, Size]] = {}
        self._returns: deque[weakref.ref[Texture]] = deque()
        self._spare: OrderedDict[Size, list[Handle]] = OrderedDict()
        self._spare_bytes = self._spare_count = 0
        self.bytes = 0

    def take(self, size: Size) -> Texture:
        """A texture that holds anything."""
        returns, loans = self._returns, self._loans
        if 0 < len(returns) <= _RECENT and loans[returns[0]][1] == size:  # as in most loops
            loan = loans.pop(returns.popleft())
        else:
            loan = self._find(size), size
        texture = Texture()
        texture.handle, texture.size = loan
        # The callback runs on any thread, in the middle of anything, so it must not touch GL or take a
        # lock. Nor may it be Python code, such as a `__del__`, where a KeyboardInterrupt would be lost.
        loans[weakref.ref(texture, returns.append)] = loan
        return texture

    def _find(self, size: Size) -> Handle:
        self._collect()
        handle = self._remove(size, -1) if size in self._spare else None
        try:
            self.trim()
        except BaseException:
            if handle is not None:
                self._keep(handle, size)
            raise
        if handle is None:
            handle = self._executor.create_texture(*size)
            self.bytes += size_in_bytes(size)
        return handle

    def trim(self, everything: bool = False) -> None:
        """Delete the textures that have been spare longest, until the rest are within bounds."""
        self._collect()
        while self._spare and (
            everything
            or self._spare_count > SPARE_TEXTURES
            or self._spare_bytes > max(SPARE_BYTES, self.bytes - self._spare_bytes)
        ):
            size = next(iter(self._spare))
            self.bytes -= size_in_bytes(size)
            self._executor.delete_texture(self._remove(size, 0))

    def _collect(self) -> None:
        while self._returns:
            self._keep(*self._loans.pop(self._returns.popleft()))

    def _keep(self, handle: Handle, size: Size) -> None:
        self._spare.setdefault(size, []).append(handle)
        self._spare_bytes += size_in_bytes(size)
        self._spare_count += 1
        self._spare.move_to_end(size)

    def _remove(self, size: Size, position: int) -> Handle:
        handles, freed = self._spare[size], size_in_bytes(size)
        if len(handles) == 1:
            del self._spare[size]
        self._spare_bytes -= freed
        self._spare_count -= 1
        return handles.pop(position)


@dataclass(slots=True)
class Shader:
    """A linked shader, with what its draws have taught us about slicing them."""

    handle: Handle
    rate: float | None = None  # units of `Pass.work` a second
    allowance: int = 0  # the iterations that were last enough for its open-ended loops


class ShaderCache:
    """The most recently used shaders. Every method is called with the device held."""

    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self._shaders: OrderedDict[tuple[str, str], Shader] = OrderedDict()

    def __len__(self) -> int:
        return len(self._shaders)

    def get(self, vertex: str, fragment: str, kernel: str | None = None) -> Shader:
        """`kernel` is the name to give if compiling takes long."""
        key = vertex, fragment
        shader = self._shaders.get(key)
        if shader is not None:
            self._shaders.move_to_end(key)
            return shader
        if len(self._shaders) >= MOST_SHADERS:
            self._executor.delete_shader(self._shaders.popitem(last=False)[1].handle)
        with progress.compiling(kernel):
            shader = self._shaders[key] = Shader(self._executor.create_shader(vertex, fragment))
        return shader
