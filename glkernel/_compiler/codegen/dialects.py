"""What differs between GLSL ES 1.00, ES 3.00 and desktop GLSL 4.00, outside the library."""

from __future__ import annotations

from dataclasses import dataclass

from glkernel._ir.target.profile import GL400_VERSION, Dialect


@dataclass(frozen=True)
class Syntax:
    version: str
    attribute: str
    fetch: str
    declares_outputs: bool

    def preamble(self, targets: int) -> list[str]:
        """Mesa really computes in 16 bits whatever is not highp, samplers and ints included."""
        extension = targets > 1 and not self.declares_outputs
        return [
            self.version,
            *["#extension GL_EXT_draw_buffers : require"] * extension,
            *(f"precision highp {type};" for type in ("float", "int", "sampler2D")),
        ]

    def outputs(self, targets: int) -> list[str]:
        if self.declares_outputs:
            return [f"gk_out{i}" for i in range(targets)]
        return [f"gl_FragData[{i}]" for i in range(targets)] if targets > 1 else ["gl_FragColor"]

    @property
    def vertex(self) -> str:
        main = "void main() { gl_Position = vec4(gk_corner, 0.0, 1.0); }"
        return f"{self.version}\n{self.attribute} vec2 gk_corner;\n{main}\n"


SYNTAX: dict[Dialect, Syntax] = {
    "es100": Syntax("#version 100", "attribute", "texture2D", declares_outputs=False),
    "es300": Syntax("#version 300 es", "in", "texture", declares_outputs=True),
    "gl400": Syntax(GL400_VERSION, "in", "texture", declares_outputs=True),
}
