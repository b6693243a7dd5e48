"""`gk.Device`: the user's handle on a device of the runtime, and which one is current."""

from __future__ import annotations

import operator
import os
import threading
import weakref
from collections.abc import Iterable
from contextvars import Context, ContextVar, copy_context
from typing import Literal, NoReturn

from glkernel._common.errors import DeviceError
from glkernel._ir.target.profile import PROFILES
from glkernel._runtime import device as runtime
from glkernel._runtime import forks
from glkernel._runtime.contexts import Adapter

_entered: ContextVar[tuple[Device, ...]] = ContextVar("glkernel.devices", default=())
_default: Device | None = None
#: The default for CUDA kernels, or False once it has failed to open.
_opengl: Device | Literal[False] | None = None
_default_lock = threading.Lock()


class Device:
    """A GL context that runs kernels, using no more of it than `profile` allows.

    Inside `with device:` it is the current device of that thread or task. Leaving does not close it.

    Args:
        profile: "webgl1", "webgl1-minimal", "webgl2", or "opengl" for all that desktop GL 4 has.
            Default: $GLKERNEL_PROFILE, else "webgl1".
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
        chosen = PROFILES[_setting("profile", profile, tuple(PROFILES))]
        kind = _setting("backend", backend, ("gl", "browser"))
        if verify not in (None, True, False):
            raise ValueError(f"verify must be True, False or None, not {verify!r}")
        verify = _setting("verify", None, ("1", "0")) == "1" if verify is None else bool(verify)
        if integers not in (None, "float", "int"):
            raise ValueError(f'integers must be "float", "int" or None, not {integers!r}')
        if integers == "int" and not chosen.native_integers:
            raise ValueError(f'profile {chosen.name!r} has float integers only; drop integers="int"')
        if max_texture_size is not None and operator.index(max_texture_size) < 1:
            raise ValueError(f"max_texture_size must be at least 1, not {max_texture_size}")
        self._adopt(runtime.Device(chosen, kind, adapter, integers, max_texture_size, verify))

    def _adopt(self, opened: runtime.Device) -> None:
        self._runtime, opened.owner = opened, weakref.ref(self)

    @property
    def profile(self) -> str:
        """The name of the profile."""
        return self._runtime.profile.name

    @property
    def backend(self) -> str:
        """Either "gl" or "browser"."""
        return self._runtime.backend

    @property
    def integers(self) -> str:
        """Either "int" or "float"."""
        return self._runtime.target.integers

    @property
    def renderer(self) -> str:
        """The driver's name for the GPU or software renderer."""
        return self._runtime.renderer

    @property
    def limits(self) -> runtime.Limits:
        """What kernels may use here."""
        return self._runtime.limits

    @property
    def memory_used(self) -> int:
        """The bytes of all textures, including spare ones that are kept for reuse."""
        return self._runtime.memory_used()

    def synchronize(self) -> None:
        """Wait for every launch so far. A fault is still raised when its result is read."""
        self._runtime.synchronize()

    def close(self) -> None:
        """Free the context and all its arrays. Using either afterwards is a DeviceError."""
        self._runtime.close()

    def __enter__(self) -> Device:
        self._runtime.require_usable()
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
        state = "closed" if self._runtime.closed else f"on {self.renderer}"
        return f"<glkernel.Device {self.profile}, {self.backend} backend, {self.integers} integers, {state}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Device cannot be pickled or copied; open one in each process")


def unwrap_device(device: Device) -> runtime.Device:
    return device._runtime


def wrap_device(opened: runtime.Device) -> Device:
    """The user's handle on it. A new one is made if only arrays of the runtime have kept it open."""
    device: Device | None = opened.owner()
    if device is None:
        device = Device.__new__(Device)
        device._adopt(opened)
    return device


def context_on(device: Device) -> Context:
    """A context whose `run` has `device` current. Unlike `with`, it has no exit that Ctrl-C could skip."""
    context = copy_context()
    context.run(device.__enter__)
    return context


def current_device(fallback: Device | None = None) -> Device:
    """The innermost `with` block's device, else `fallback`, else the default, made on first use."""
    global _default
    if entered := _entered.get():
        return entered[-1]
    if fallback is not None:
        return fallback
    if _default is not None and not _default._runtime.closed:
        return _default
    forks.refuse_after_fork()
    with _default_lock:
        if _default is None or _default._runtime.closed:
            _default = Device()
        return _default


def cuda_device(homes: Iterable[Device] = ()) -> Device:
    """As `current_device`, but "opengl" where the user has chosen nothing and the driver has it.

    `homes` are the devices of the arrays in use. To lie on a default device is no choice.
    """
    global _opengl
    chosen = next((home for home in homes if home is not _default and home is not _opengl), None)
    if _entered.get() or chosen or os.environ.get("GLKERNEL_PROFILE") or os.environ.get("GLKERNEL_BACKEND"):
        return current_device(chosen)
    if _opengl and not _opengl._runtime.closed:
        return _opengl
    forks.refuse_after_fork()
    with _default_lock:
        if _opengl is None or (_opengl and _opengl._runtime.closed):
            try:
                _opengl = Device("opengl")
            except DeviceError:
                _opengl = False
    return _opengl or current_device()


def _setting(name: str, given: str | None, choices: tuple[str, ...]) -> str:
    variable = f"GLKERNEL_{name.upper()}"
    value = os.environ.get(variable) or choices[0] if given is None else given
    if value not in choices:
        where = variable if given is None else name
        raise ValueError(f"{where} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value
