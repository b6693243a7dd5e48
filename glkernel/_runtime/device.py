"""A device: one GL context, held to a profile."""

from __future__ import annotations

import gc
import itertools
import os
import weakref
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

from glkernel._common.errors import DeviceError
from glkernel._ir import DType
from glkernel._ir.target.launch import Placement
from glkernel._ir.target.layout import Size, encoding, layout
from glkernel._ir.target.profile import Integers, Profile, Target

from . import forks, interrupts
from .contexts import Adapter, choose_adapter, has_gl4
from .executor import Executor
from .pacing import Pacer
from .pool import ShaderCache, Texture, TexturePool, size_in_bytes
from .probes import Quirks, probe
from .status import StatusQueue

_serials = itertools.count()
_probed: dict[tuple[str, ...], Quirks] = {}


@dataclass(frozen=True)
class Limits:
    """What kernels may use on a device: the lesser of its own limits and its profile's."""

    max_texture_size: int
    texture_units: int
    uniform_vectors: int
    draw_buffers: int
    float_textures: bool
    vertex_textures: bool


class Device:
    """A GL context with its textures, shaders and pending statuses. `gk.Device` describes the arguments.

    `owner` gives that handle for as long as it lives.
    """

    owner: Callable[[], Any]
    #: Where an uploaded array of this shape and dtype goes. Raises LimitError if it does not fit.
    place: Callable[[tuple[int, ...], DType], Placement]

    def __init__(
        self,
        profile: Profile,
        backend: str,
        adapter: Adapter | int | str | None,
        integers: Integers | None,
        max_texture_size: int | None,
        verify: bool,
    ) -> None:
        self.profile, self.backend, self.verify = profile, backend, verify
        forks.note_gl_use()
        self.serial = next(_serials)
        self.closed = False
        # A browser can take long to start, and cleans up after itself if that is interrupted.
        with interrupts.undivided if self.backend == "gl" else nullcontext():
            self.executor = executor = _open(self.backend, self.profile, adapter)
            self._finalizer = weakref.finalize(self, _close, executor)
            self._finalizer.atexit = False
        self._turn = interrupts.Hold(executor.active)
        try:
            self.quirks = self._probe()
            self.limits = _limits(self.profile, executor, max_texture_size)
            self.target = Target(
                dialect=self.profile.dialect,
                integers=self._choose_integers(integers),
                float_textures=self.limits.float_textures,
                draw_buffers=self.limits.draw_buffers,
                texture_units=self.limits.texture_units,
                uniform_vectors=self.limits.uniform_vectors,
                trusted=frozenset(self.quirks.trusted),
                skips_branches=self.quirks.loop_budget is None,  # Both faults are those of older Mesas.
                can_redraw=True,
                native=self.quirks.native,
            )
        except BaseException:
            self.close()
            raise
        self.place = lru_cache(maxsize=1024)(partial(placement, self.limits))
        self.pool, self.shaders = TexturePool(executor), ShaderCache(executor)
        self.statuses, self.pacer = StatusQueue(executor), Pacer(executor)

    def _probe(self) -> Quirks:
        found = self.executor.capabilities
        key = self.backend, self.profile.dialect, found.vendor, found.renderer, found.version
        if key not in _probed:
            with self.hold():
                _probed[key] = probe(self.executor, self.profile.dialect)
        if not _probed[key].highp:
            raise DeviceError(f"{found.renderer} has no 32-bit floats (highp) in fragment shaders")
        return _probed[key]

    def _choose_integers(self, wanted: Integers | None) -> Integers:
        if wanted == "int" and not self.quirks.int32:
            raise DeviceError(f'{self.renderer} has no 32-bit integers; use integers="float"')
        return wanted or ("int" if self.profile.native_integers and self.quirks.int32 else "float")

    @property
    def renderer(self) -> str:
        return self.executor.capabilities.renderer

    def memory_used(self) -> int:
        if self.closed:
            return 0
        with self.hold():
            self.pool.trim()
            return self.pool.bytes

    def synchronize(self) -> None:
        with self.hold():
            self.executor.finish()
            self.pacer.idle()
            self.statuses.settle_all()
            self.pool.trim()

    def close(self) -> None:
        with interrupts.undivided:
            self.closed = True
            self._finalizer()

    def require_usable(self) -> None:
        forks.refuse_after_fork()
        if self.closed:
            raise DeviceError("the device is closed")

    def hold(self) -> AbstractContextManager[object]:
        """Keep other threads off the device, and defer Ctrl-C. All that touches GL happens inside this."""
        if self.closed or forks.inherited_gl():
            self.require_usable()
        return self._turn

    def texture(self, size: Size) -> Texture:
        try:
            return self.pool.take(size)
        except DeviceError:
            self.statuses.settle_all()
            gc.collect()
            self.pool.trim(everything=True)
            self.executor.finish()
        try:
            return self.pool.take(size)
        except DeviceError as error:
            raise DeviceError(
                f"{error}: it needs {size_in_bytes(size):,} bytes, and live arrays hold "
                f"{self.pool.bytes:,}. Drop arrays that are no longer needed, or work in smaller pieces."
            ) from None


def placement(limits: Limits, shape: tuple[int, ...], dtype: DType) -> Placement:
    stored = encoding(dtype, limits.float_textures)
    return Placement.of(shape, dtype, layout(shape, stored, limits.max_texture_size))


def _open(backend: str, profile: Profile, adapter: Adapter | int | str | None) -> Executor:
    if backend == "browser":
        if profile.dialect == "gl400":
            raise ValueError(f'no browser has the profile {profile.name!r}; use backend="gl", or "webgl2"')
        if adapter is not None:
            raise ValueError('adapter applies only to backend="gl"; the browser chooses its own')
        from .browser import BrowserExecutor

        return BrowserExecutor(profile)
    from .gl import GLExecutor

    chosen = _choose(adapter)
    if profile.dialect != "gl400":
        return GLExecutor(chosen)
    if not has_gl4(chosen):
        raise DeviceError(
            f"the profile {profile.name!r} needs OpenGL 4, but {chosen.renderer} has {chosen.version}. "
            'Use "webgl2", which emulates float64 and int64, or another adapter.'
        )
    return GLExecutor(chosen, 400)


def _choose(adapter: Adapter | int | str | None) -> Adapter:
    return choose_adapter(os.environ.get("GLKERNEL_ADAPTER") or None if adapter is None else adapter)


def has_opengl_profile() -> bool:
    """Whether the default adapter can open "opengl". Raises DeviceError if there is no adapter."""
    return has_gl4(_choose(None))


def _close(executor: Executor) -> None:
    if not forks.inherited_gl():
        interrupts.finalize(executor.close)


def _limits(profile: Profile, executor: Executor, max_texture_size: int | None) -> Limits:
    def least(*limits: int | None) -> int:
        return min(int(limit) for limit in limits if limit is not None)

    found = executor.capabilities
    return Limits(
        max_texture_size=least(found.max_texture_size, profile.max_texture_size, max_texture_size),
        texture_units=least(found.texture_units, profile.texture_units),
        uniform_vectors=least(found.uniform_vectors, profile.uniform_vectors),
        draw_buffers=found.draw_buffers if profile.extensions else 1,
        float_textures=found.float_textures and profile.extensions,
        vertex_textures=found.vertex_textures and profile.vertex_textures,
    )
