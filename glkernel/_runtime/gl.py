"""The moderngl executor."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from ctypes import byref, c_char, c_uint
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glkernel._common.errors import DeviceError
from glkernel._ir.types import Format

from . import interrupts, progress, sentinels
from .contexts import Adapter, GLContext, is_software
from .executor import Capabilities, Draw, Rect, texels_in
from .linking import CORNER, POINT, LinkedShader
from .native import FLOAT, RGBA, UNSIGNED_BYTE, Native
from .probes import counts_exactly, stages_exactly
from .staging import PixelBuffer

_MOST_FRAMEBUFFERS = 64
_POINTS, _TRIANGLES = 0, 4
_ARRAY_BUFFER = 0x8892

#: A samples-passed query and the count that it must reach, or else the outcome itself.
_Query = tuple[Any, int] | bool


class _Texture:
    __slots__ = ("channel", "framebuffer", "gl", "height", "texel_bytes", "use", "width", "write")

    def __init__(self, gl: Any) -> None:
        self.gl, self.use, self.write = gl, gl.mglo.use, gl.mglo.write
        self.channel, self.texel_bytes = (FLOAT, 16) if gl.dtype == "f4" else (UNSIGNED_BYTE, 4)
        self.width, self.height = gl.size
        self.framebuffer: Any = None


class GLExecutor:
    """Runs draws on a desktop OpenGL context, of version 3.3 or 4.0."""

    def __init__(self, adapter: Adapter, version: int = 330) -> None:
        self._context = GLContext(adapter.index, version)
        self._gl = gl = self._context.gl
        self._framebuffers: dict[tuple[_Texture, ...], Any] = {}
        self._spare_queries: list[Any] = []
        self._scissored: Any = None
        self._timer: Any = None
        self._framebuffer_in_use: Any = None
        self._shader_in_use: LinkedShader | None = None
        self._native = Native(gl.mglo._context.load)  # noqa: SLF001 (glcontext's, which moderngl loads from)
        self._pixel_buffer: PixelBuffer | None = None
        with self._context:
            _ = gl.error  # moderngl's own set-up may have left one
            self._corners = gl.buffer(np.array([-1, -1, 3, -1, -1, 3], np.float32))
            self._point_numbers = gl.buffer(np.zeros(1, np.float32))
            self._describe_vertices()
            gl.disable_direct(0x0BD0)  # GL_DITHER, which may change the bytes of an RGBA8 target
            self._parking = gl.simple_framebuffer((1, 1))
            self._use(self._parking)
            self.capabilities = self._find_capabilities()
            # A software renderer's textures are in host memory already, so a buffer only adds a copy.
            self._may_stage = "GL_ARB_buffer_storage" in gl.extensions and not is_software(
                self.capabilities.renderer
            )
            self._trusts_queries = True  # so that the probe itself uses them
            try:
                self._trusts_queries = counts_exactly(self)
            except DeviceError:
                self._trusts_queries = False

    def _describe_vertices(self) -> None:
        """Every shader takes its input from this one vertex array."""
        gl, name = self._native.short, c_uint()
        gl.GenVertexArrays(1, byref(name))
        gl.BindVertexArray(name)
        for location, buffer, components in ((CORNER, self._corners, 2), (POINT, self._point_numbers, 1)):
            gl.BindBuffer(_ARRAY_BUFFER, buffer.glo)
            gl.VertexAttribPointer(location, components, FLOAT, False, 0, None)
        gl.EnableVertexAttribArray(CORNER)

    def _find_capabilities(self) -> Capabilities:
        info = self._context.info
        floats = self._floats_round_trip()
        return Capabilities(
            vendor=info["GL_VENDOR"],
            renderer=info["GL_RENDERER"],
            version=info["GL_VERSION"],
            max_texture_size=min(info["GL_MAX_TEXTURE_SIZE"], *info["GL_MAX_VIEWPORT_DIMS"]),
            texture_units=info["GL_MAX_TEXTURE_IMAGE_UNITS"],
            uniform_vectors=info["GL_MAX_FRAGMENT_UNIFORM_COMPONENTS"] // 4,
            draw_buffers=min(info["GL_MAX_DRAW_BUFFERS"], info["GL_MAX_COLOR_ATTACHMENTS"]),
            vertex_textures=info["GL_MAX_VERTEX_TEXTURE_IMAGE_UNITS"] > 0,
            float_textures=floats,
            float_blend=floats,
            blend_minmax=True,
        )

    def _floats_round_trip(self) -> bool:
        sent = np.array([1.2345678, -3e38, 1e-30, 7], np.float32)
        received = np.zeros_like(sent)
        try:
            texture = self.create_texture(1, 1, "rgba32f")
            self.write(texture, (0, 0, 1, 1), sent)
            self.read(texture, (0, 0, 1, 1), received)
            self.delete_texture(texture)
        except DeviceError:
            return False
        return bool((sent == received).all())

    def active(self) -> GLContext:
        return self._context

    def _check(self, doing: str) -> None:
        """GL reports a failure only when asked. A texture that it could not allocate reads as zeros."""
        error = self._gl.mglo.error
        if error != "GL_NO_ERROR":
            reason = "out of device memory" if error == "GL_OUT_OF_MEMORY" else f"the driver gave {error}"
            raise DeviceError(f"{reason} while {doing}")

    def create_texture(self, width: int, height: int, format: Format) -> _Texture:
        made = self._gl.texture((width, height), 4, dtype="f4" if format == "rgba32f" else "f1")
        # The default is LINEAR, under which an infinite neighbour turns a value into NaN.
        made.filter = (self._gl.NEAREST, self._gl.NEAREST)
        made.repeat_x = made.repeat_y = False
        try:
            self._check(f"making a {width} x {height} {format} texture")
        except DeviceError:
            made.release()
            raise
        return _Texture(made)

    def delete_texture(self, texture: _Texture) -> None:
        for targets in [targets for targets in self._framebuffers if texture in targets]:
            self._release_framebuffer(self._framebuffers.pop(targets))
        if texture.framebuffer is not None:
            self._release_framebuffer(texture.framebuffer)
        texture.gl.release()

    def _release_framebuffer(self, framebuffer: Any) -> None:
        # moderngl binds the last one used again after it makes another, which fails if that one is gone.
        self._use(self._parking)
        if self._scissored is framebuffer:
            self._scissored = None
        framebuffer.release()

    def _use(self, framebuffer: Any) -> None:
        framebuffer.mglo.use()
        self._framebuffer_in_use = framebuffer

    def _framebuffer(self, targets: Sequence[_Texture]) -> Any:
        if len(targets) == 1:
            if targets[0].framebuffer is None:
                targets[0].framebuffer = self._attach(targets)
            return targets[0].framebuffer
        key = tuple(targets)
        if key not in self._framebuffers:
            if len(self._framebuffers) >= _MOST_FRAMEBUFFERS:
                self._release_framebuffer(self._framebuffers.pop(next(iter(self._framebuffers))))
            self._framebuffers[key] = self._attach(targets)
        return self._framebuffers[key]

    def _attach(self, targets: Sequence[_Texture]) -> Any:
        try:
            return self._gl.framebuffer([target.gl for target in targets])
        except Exception as error:
            raise DeviceError(f"the driver cannot draw into this texture: {error}") from None

    def write(self, texture: _Texture, rect: Rect, data: NDArray[Any]) -> None:
        texture.write(data, rect, 0, 1)
        self._check("uploading")

    def read(self, texture: _Texture, rect: Rect, out: NDArray[Any]) -> None:
        # Through the framebuffer: on NVIDIA that is three times as fast as reading the texture.
        x, y, width, height = rect
        if out.nbytes < width * height * texture.texel_bytes:
            raise ValueError(f"{out.nbytes} bytes cannot hold {width} x {height} texels")
        if texture.framebuffer is not self._framebuffer_in_use:
            self._use(self._framebuffer((texture,)))
        self._native.short.ReadPixels(
            x, y, width, height, RGBA, texture.channel, byref(c_char.from_buffer(out.data))
        )
        self._check("downloading")

    def staging(self) -> PixelBuffer | None:
        if self._may_stage:
            with interrupts.undivided:
                self._may_stage = False
                buffer = PixelBuffer(self._native, self._bind, self._check)
                self._pixel_buffer = buffer if stages_exactly(self, buffer) else None
        return self._pixel_buffer

    def _bind(self, texture: _Texture) -> None:
        self._use(self._framebuffer((texture,)))
        texture.use(0)

    def create_shader(self, vertex: str, fragment: str) -> LinkedShader:
        interrupts.check()
        self._shader_in_use = None
        shader = LinkedShader(self._native, vertex, fragment)
        self._check("linking a shader")
        return shader

    def delete_shader(self, shader: LinkedShader) -> None:
        self._native.short.DeleteProgram(shader.name)

    def draw(self, draw: Draw) -> _Query | None:
        return self.draw_all((draw,))

    def draw_all(self, draws: Sequence[Draw]) -> _Query | None:
        interrupts.check()
        query = None
        if draws and draws[0].texels is not None:
            if not self._trusts_queries:
                return all(map(self._draw_over_sentinel, draws))
            query = self._spare_queries.pop() if self._spare_queries else self._gl.query(samples=True).mglo
            query.begin()
        try:
            samples = self._render(draws)
        finally:
            if query is not None:
                query.end()
        self._check("drawing")
        return None if query is None else (query, samples)

    def _draw_over_sentinel(self, draw: Draw) -> bool:
        target = draw.targets[0]
        format: Format = "rgba32f" if target.channel == FLOAT else "rgba8"
        return sentinels.draw_and_check(self, draw, target.width, target.height, format)

    def _render(self, draws: Iterable[Draw]) -> int:
        """Draw, and return how many fragments should survive."""
        gl, samples = self._native.short, 0
        for draw in draws:
            shader, targets, rect = draw.shader, draw.targets, draw.rect
            first = targets[0]
            framebuffer = first.framebuffer
            if framebuffer is None or len(targets) > 1:
                framebuffer = self._framebuffer(targets)
            if rect is not None or self._scissored is not None:
                self._scissor(framebuffer, rect)
            elif framebuffer is not self._framebuffer_in_use:
                self._use(framebuffer)
            if shader is not self._shader_in_use:
                gl.UseProgram(shader.name)
                self._shader_in_use = shader
            units = shader.units
            for name, texture in draw.samplers:
                if (unit := units[name]) >= 0:
                    texture.use(unit)
            if draw.floats != shader.floats:
                gl.Uniform4fv(shader.floats_at, len(draw.floats) // 16, draw.floats)
                shader.floats = draw.floats
            if draw.ints != shader.ints:
                gl.Uniform4iv(shader.ints_at, len(draw.ints) // 16, draw.ints)
                shader.ints = draw.ints
            if draw.control != shader.control:
                gl.Uniform2i(shader.control_at, *draw.control)
                shader.control = draw.control
            if draw.points is not None or draw.blend is not None:
                self._scatter(draw)
            elif shader.is_new:
                self._draw_arrays(shader, _TRIANGLES, 3)
            else:
                gl.DrawArrays(_TRIANGLES, 0, 3)
            if draw.texels is not None:
                samples += draw.texels if rect is None else texels_in(rect, first.width, draw.texels)
        return samples

    def _scissor(self, framebuffer: Any, rect: Rect | None) -> None:
        if self._scissored is not None:
            self._scissored.scissor = None
            self._scissored = None
        if rect is not None:
            self._scissored = framebuffer
            framebuffer.scissor = rect
        self._use(framebuffer)

    def _draw_arrays(self, shader: LinkedShader, mode: int, vertices: int) -> None:
        with progress.compiling(shader.kernel if shader.is_new else None), self._native.long() as gl:
            gl.DrawArrays(mode, 0, vertices)
        shader.is_new = False

    def _scatter(self, draw: Draw) -> None:
        gl, native = self._gl, self._native.short
        if draw.points is not None and self._point_numbers.size < 4 * draw.points:
            # Orphaning keeps the buffer's name, which the vertex array holds.
            self._point_numbers.orphan(4 * draw.points)
            try:
                self._check("numbering points")
            except DeviceError:
                self._point_numbers.orphan(4)
                raise
            self._point_numbers.write(np.arange(draw.points, dtype=np.float32))
        try:
            if draw.blend is not None:
                gl.enable(gl.BLEND)
                gl.blend_func = gl.ONE, gl.ONE
                gl.blend_equation = {"add": gl.FUNC_ADD, "min": gl.MIN, "max": gl.MAX}[draw.blend]
            if draw.points is None:
                self._draw_arrays(draw.shader, _TRIANGLES, 3)
            elif draw.points:
                native.DisableVertexAttribArray(CORNER)
                native.EnableVertexAttribArray(POINT)
                self._draw_arrays(draw.shader, _POINTS, draw.points)
        finally:
            native.DisableVertexAttribArray(POINT)
            native.EnableVertexAttribArray(CORNER)
            gl.disable(gl.BLEND)

    def complete(self, query: _Query) -> bool:
        if isinstance(query, bool):
            return query
        counter, expected = query
        passed: int = counter.samples
        self._spare_queries.append(counter)  # moderngl cannot release one
        self._check("waiting for a draw")
        return (passed - expected) % 2**32 == 0

    def measure(self, run: Callable[[], object]) -> float:
        self._timer = self._timer or self._gl.query(time=True)
        with self._timer:
            run()
        nanoseconds: int = self._timer.elapsed
        self._check("timing a draw")
        return nanoseconds / 1e9

    def finish(self) -> None:
        self._gl.finish()
        self._check("waiting for a draw")

    def close(self) -> None:
        if self._pixel_buffer is not None:
            self._pixel_buffer.close()
            self._pixel_buffer = None
        self._context.close()
