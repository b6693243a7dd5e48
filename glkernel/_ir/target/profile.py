"""Profiles say what a kernel may use; a `Target` is what the compiler uses on one device."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from glkernel._ir.types import INT

Dialect = Literal["es100", "es300", "gl400"]
Integers = Literal["float", "int"]

#: The largest integer that float arithmetic holds along with all smaller ones.
FLOAT_INTEGER_LIMIT = 1 << 24


@dataclass(frozen=True)
class Target:
    """Everything about a device that changes the generated shaders.

    Dialect, integer arithmetic and storage are independent. `trusted` names the built-in GLSL
    operations that a probe found accurate enough to stand in for the library's own. Without
    `skips_branches`, the driver runs both sides of every branch. With `can_redraw`, a program may be
    speculative. With `constant_axes`, a large launch's short axes, such as colours or a filter's width, are
    compiled in. `native` names the dtypes, of float64 and int64, that the driver has. Others are emulated.
    """

    dialect: Dialect = "es100"
    integers: Integers = "float"
    float_textures: bool = False
    draw_buffers: int = 1
    texture_units: int = 8
    uniform_vectors: int = 16
    trusted: frozenset[str] = frozenset()
    skips_branches: bool = True
    can_redraw: bool = False
    constant_axes: bool = False
    native: frozenset[str] = frozenset()

    @property
    def has_bit_operators(self) -> bool:
        return self.dialect != "es100" and self.integers == "int"

    @property
    def integer_range(self) -> tuple[int, int]:
        if self.integers == "float":
            return -FLOAT_INTEGER_LIMIT, FLOAT_INTEGER_LIMIT
        return INT.low, INT.high


@dataclass(frozen=True)
class Profile:
    """A ceiling on what is used of a device. A limit of None leaves the device's own."""

    name: str
    dialect: Dialect
    extensions: bool = True
    native_integers: bool = True
    vertex_textures: bool = True
    texture_units: int | None = None
    uniform_vectors: int | None = None
    max_texture_size: int | None = None


PROFILES = {
    profile.name: profile
    for profile in (
        Profile("webgl1", "es100"),
        Profile(
            "webgl1-minimal",
            "es100",
            extensions=False,
            native_integers=False,
            vertex_textures=False,
            texture_units=8,
            uniform_vectors=16,
            max_texture_size=4096,
        ),
        Profile("webgl2", "es300"),
        Profile("opengl", "gl400"),
    )
}
#: Those that a browser can run.
WEB_PROFILES = {name: profile for name, profile in PROFILES.items() if profile.dialect != "gl400"}
#: How a shader in the dialect "gl400" starts. A driver that lacks the extension only warns.
GL400_VERSION = "#version 400 core\n#extension GL_ARB_gpu_shader_int64 : enable"
