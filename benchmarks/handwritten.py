"""Runs the shaders of shaders/ on bare moderngl.

They have their sizes baked in, check nothing and use the driver's own maths: a ceiling on speed.
"""

import functools
import sys
from pathlib import Path

import moderngl
import numpy as np

VERTEX = "#version 100\nattribute vec2 corner;\nvoid main() { gl_Position = vec4(corner, 0.0, 1.0); }"


@functools.cache
def context():
    options = {"backend": "egl"} if sys.platform == "linux" else {}
    gl = moderngl.create_context(standalone=True, gc_mode="context_gc", **options)
    gl.__exit__(None, None, None)
    return gl


def source(name, width, height, rows=1):
    header = ["#version 100"] + ["#extension GL_EXT_draw_buffers : require"] * (rows > 1)
    header += [f"precision highp {kind};" for kind in ("float", "int", "sampler2D")]
    header += [f"const vec2 TARGET = vec2({width}.0, {height}.0);", f"#define ROWS {rows}"]
    return "\n".join([*header, (Path(__file__).parent / "shaders" / f"{name}.frag").read_text()])


class Handwritten:
    """One draw into `rows` targets of `width` x `height` texels. Inputs are as wide as the targets."""

    def __init__(self, name, width, height, rows=1, **inputs):
        self.gl, self.inputs, self.shape = context(), inputs, (height, width * 4)
        with self.gl as gl:
            gl.gc()
            program = gl.program(VERTEX, source(name, width, height, rows))
            self.textures = []
            for unit, (uniform, array) in enumerate(inputs.items()):
                program[uniform] = unit
                texture = gl.texture((width, array.size // 4 // width), 4, array, dtype="f4")
                texture.filter = moderngl.NEAREST, moderngl.NEAREST
                texture.repeat_x = texture.repeat_y = False
                self.textures.append(texture)
            self.target = gl.framebuffer([gl.texture((width, height), 4, dtype="f4") for _ in range(rows)])
            self.parts = np.empty((rows, *self.shape), "f4")
            corners = gl.buffer(np.array([[-1, -1], [3, -1], [-1, 3]], "f4"))
            self.triangle = gl.vertex_array(program, corners, "corner")

    def _draw(self):
        self.target.use()
        for unit, texture in enumerate(self.textures):
            texture.use(unit)
        self.triangle.render()

    def on_device(self):
        with self.gl:
            self._draw()
            self.gl.finish()

    def round_trip(self):
        """Upload, draw and read, in a context that is already current."""
        for texture, array in zip(self.textures, self.inputs.values(), strict=True):
            texture.write(array)
        self._draw()
        parts = self.parts
        for attachment, part in enumerate(parts):
            self.target.read_into(part, components=4, attachment=attachment, dtype="f4")
        return parts[0] if len(parts) == 1 else np.stack(parts, axis=1)

    def with_transfers(self):
        with self.gl:
            return self.round_trip()
