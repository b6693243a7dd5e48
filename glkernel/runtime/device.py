"""A device: one GL context, held to a profile."""

from __future__ import annotations

import gc
import itertools
import operator
import os
import threading
import weakref
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NoReturn

from .._errors import DeviceError
from ..ir import DType
from ..target.layout import encoding, layout
from ..target.profile import PROFILES, Integers, Profile, Target
from . import forks, interrupts
from .contexts import Adapter, choose_adapter
from .executor import Executor
from .launch import Placement
from .pacing import Pacer
from .pool import ShaderCache, Size, Texture, TexturePool, size_in_bytes
from .probes import Quirks, probe
from .verdicts import Docket

_entered: ContextVar[tuple[Device, ...]] = ContextVar("glkernel.devices", default=())
_default: Device | None = None
_default_lock = threading.Lock()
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
    """A GL context that runs kernels, using no more of it than `profile` allows.

    Inside `with device:` it is the current device of that thread or task. Leaving does not close it.

    Args:
        profile: "webgl1", "webgl1-minimal" or "webgl2". Default: $GLKERNEL_PROFILE, else "webgl1".
        backend: "gl" for moderngl, or "browser" for WebGL in headless Chromium.
            Default: $GLKERNEL_BACKEND, else "gl".
        adapter: one of `adapters()`, its index, or part of its name.
            Default: $GLKERNEL_ADAPTER, else the best.
        integers: "int" for GLSL integers, "float" for float arithmetic that is exact to 2**24.
            Default: "int" where the profile allows it and the device has 32 bits.
        max_texture_size: a lower limit than the device's own.
        verify: whether each new shader is compared with the reference, on a sample of its threads.
            Default: true, unless $GLKERNEL_VERIFY is 0.
    """

    def __init__(
        self,
        profile: str | None = None,
        *,
        backend: Literal["gl", "browser"] | None = None,
        adapter: Adapter | int | str | None = None,
        integers: Literal["float", "int"] | None = None,
        max_texture_size: int | None = None,
        verify: bool | None = None,
    ) -> None:
        self._profile = PROFILES[_setting("profile", profile, tuple(PROFILES))]
        self._backend = _setting("backend", backend, ("gl", "browser"))
        if verify not in (None, True, False):
            raise ValueError(f"verify must be True, False or None, not {verify!r}")
        self._verify = _setting("verify", None, ("1", "0")) == "1" if verify is None else bool(verify)
        if integers not in (None, "float", "int"):
            raise ValueError(f'integers must be "float", "int" or None, not {integers!r}')
        if integers == "int" and not self._profile.native_integers:
            raise ValueError(f'profile {self._profile.name!r} has float integers only; drop integers="int"')
        if max_texture_size is not None and operator.index(max_texture_size) < 1:
            raise ValueError(f"max_texture_size must be at least 1, not {max_texture_size}")
        forks.note_gl_use()
        self._serial = next(_serials)
        self._closed = False
        # A browser can take long to start, and cleans up after itself if that is interrupted.
        with interrupts.undivided if self._backend == "gl" else nullcontext():
            self._executor = executor = _open(self._backend, self._profile, adapter)
            self._finalizer = weakref.finalize(self, _close, executor)
            self._finalizer.atexit = False
        self._turn = interrupts.Hold(executor.active)
        try:
            self._quirks = self._probe()
            self._limits = _limits(self._profile, executor, max_texture_size)
            self._target = Target(
                dialect=self._profile.dialect,
                integers=self._choose_integers(integers),
                float_textures=self._limits.float_textures,
                draw_buffers=self._limits.draw_buffers,
                texture_units=self._limits.texture_units,
                uniform_vectors=self._limits.uniform_vectors,
                trusted=frozenset(self._quirks.trusted),
            )
        except BaseException:
            self.close()
            raise
        self._pool, self._shaders = TexturePool(executor), ShaderCache(executor)
        self._docket, self._pacer = Docket(executor), Pacer(executor)

    def _probe(self) -> Quirks:
        found = self._executor.capabilities
        key = self._backend, self._profile.dialect, found.vendor, found.renderer, found.version
        if key not in _probed:
            with self._hold():
                _probed[key] = probe(self._executor, self._profile.dialect)
        if not _probed[key].highp:
            raise DeviceError(f"{found.renderer} has no 32-bit floats (highp) in fragment shaders")
        return _probed[key]

    def _choose_integers(self, wanted: Integers | None) -> Integers:
        if wanted == "int" and not self._quirks.int32:
            raise DeviceError(f'{self.renderer} has no 32-bit integers; use integers="float"')
        return wanted or ("int" if self._profile.native_integers and self._quirks.int32 else "float")

    @property
    def profile(self) -> str:
        """The name of the profile."""
        return self._profile.name

    @property
    def backend(self) -> str:
        """Either "gl" or "browser"."""
        return self._backend

    @property
    def integers(self) -> str:
        """Either "int" or "float"."""
        return self._target.integers

    @property
    def renderer(self) -> str:
        """The driver's name for the GPU or software renderer."""
        return self._executor.capabilities.renderer

    @property
    def limits(self) -> Limits:
        """What kernels may use here."""
        return self._limits

    @property
    def memory_used(self) -> int:
        """The bytes of all textures, including spare ones that are kept for reuse."""
        if self._closed:
            return 0
        with self._hold():
            self._pool.trim()
            return self._pool.bytes

    def synchronize(self) -> None:
        """Wait for every launch so far. A fault is still raised when its result is read."""
        with self._hold():
            self._executor.finish()
            self._pacer.idle()
            self._docket.settle_all()
            self._pool.trim()

    def close(self) -> None:
        """Free the context and all its arrays. Using either afterwards is a DeviceError."""
        with interrupts.undivided:
            self._closed = True
            self._finalizer()

    def __enter__(self) -> Device:
        self._require_usable()
        outer = _entered.get()
        try:
            _entered.set((*outer, self))
        except BaseException:  # Ctrl-C, after which `__exit__` is not called
            _entered.set(outer)
            raise
        return self

    def __exit__(self, *_: object) -> None:
        _entered.set(_entered.get()[:-1])

    def __repr__(self) -> str:
        state = "closed" if self._closed else f"on {self.renderer}"
        return f"<glkernel.Device {self.profile}, {self.backend} backend, {self.integers} integers, {state}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Device cannot be pickled or copied; open one in each process")

    def _require_usable(self) -> None:
        forks.refuse_after_fork()
        if self._closed:
            raise DeviceError("the device is closed")

    def _hold(self) -> AbstractContextManager[object]:
        """Keep other threads off the device, and defer Ctrl-C. All that touches GL happens inside this."""
        self._require_usable()
        return self._turn

    def _place(self, shape: tuple[int, ...], dtype: DType) -> Placement:
        """Where an uploaded array goes. Raises LimitError if it does not fit."""
        return _placement(shape, dtype, self._limits.float_textures, self._limits.max_texture_size)

    def _texture(self, size: Size) -> Texture:
        try:
            return self._pool.take(size)
        except DeviceError:
            self._docket.settle_all()
            gc.collect()
            self._pool.trim(everything=True)
            self._executor.finish()
        try:
            return self._pool.take(size)
        except DeviceError as error:
            raise DeviceError(
                f"{error}: it needs {size_in_bytes(size):,} bytes, and live arrays hold "
                f"{self._pool.bytes:,}. Drop arrays that are no longer needed, or work in smaller pieces."
            ) from None


def current_device(fallback: Device | None = None) -> Device:
    """The innermost `with` block's device, else `fallback`, else the default, made on first use."""
    global _default
    if entered := _entered.get():
        return entered[-1]
    if fallback is not None:
        return fallback
    if _default is not None and not _default._closed:
        return _default
    forks.refuse_after_fork()
    with _default_lock:
        if _default is None or _default._closed:
            _default = Device()
        return _default


@lru_cache(maxsize=1024)
def _placement(shape: tuple[int, ...], dtype: DType, float_textures: bool, max_size: int) -> Placement:
    return Placement.of(shape, dtype, layout(shape, encoding(dtype, float_textures), max_size))


def _setting(name: str, given: str | None, choices: tuple[str, ...]) -> str:
    variable = f"GLKERNEL_{name.upper()}"
    value = os.environ.get(variable) or choices[0] if given is None else given
    if value not in choices:
        where = variable if given is None else name
        raise ValueError(f"{where} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def _open(backend: str, profile: Profile, adapter: Adapter | int | str | None) -> Executor:
    if backend == "browser":
        if adapter is not None:
            raise ValueError('adapter applies only to backend="gl"; the browser chooses its own')
        from .browser import BrowserExecutor

        return BrowserExecutor(profile)
    from .gl import GLExecutor

    return GLExecutor(
        choose_adapter(os.environ.get("GLKERNEL_ADAPTER") or None if adapter is None else adapter)
    )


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
