"""Runs single functions of the shader library, with no compiler in between."""

import re
from contextlib import ExitStack
from dataclasses import replace
from unittest import mock

import numpy as np

from glkernel._compiler.codegen.dialects import SYNTAX
from glkernel._compiler.codegen.library import Library
from glkernel._runtime import desktop
from glkernel._runtime.executor import Draw

_WIDTH = 61

# What a GPU's special function unit does: a unit or two of error, chosen by the argument, and a
# reciprocal that flushes. Powers of two have exact reciprocals, as they do in constant folding.
_ROUGH = """
float rough(float exact, float x) {
    float error = floor(fract(x * 7919.0) * 5.0 - 2.0) * 5.9604645e-8;
    return abs(x) > 0.0 && abs(x) < 3e38 ? exact * (1.0 + error) : exact;
}
float rough_inverse(float x) {
    float mantissa = fract(log2(abs(x)));
    return rough(1.0 / x, mantissa) * gk_special.x;
}
vec4 rough_inverse(vec4 x) { return 1.0 / x; }
float rough_sqrt(float x) { return rough(sqrt(x), fract(log2(x) + 0.3)); }
float rough_inversesqrt(float x) { return rough(inversesqrt(x), fract(log2(x) + 0.3)); }
float rough_exp2(float x) { return rough(exp2(x), x * 0.01234 + 0.1); }
float rough_log2(float x) { return log2(x) + 4e-6 * (fract(log2(x) * 7919.3) - 0.5); }
"""


def roughen(source):
    source = re.sub(r" / (\((?:[^()]|\([^()]*\))*\)|\w+\([^()]*\)|[\w.]+)", r" * rough_inverse(\1)", source)
    return _ROUGH + re.sub(r"\b(sqrt|inversesqrt|exp2|log2)\(", r"rough_\1(", source)


class Rig:
    """One form of the library on one device.

    `portable` is the form for unknown devices: float integers, and no trusted built-in.
    `as_it_stands` gives Mesa the GLSL ES text, without the desktop preamble. `rough` makes exact
    built-ins as inexact as a GPU's, on a device whose own are not so already.
    """

    def __init__(self, device, *, portable=False, as_it_stands=False, rough=False):
        self.device, self._executor = device, device._runtime.executor
        self.target = device._runtime.target
        if portable:
            self.target = replace(self.target, integers="float", trusted=frozenset())
        self._as_it_stands = as_it_stands
        self._rough = rough and "div" in device._runtime.target.trusted
        self._shaders = {}
        self.native_integers = self.target.integers == "int"

    def close(self):
        with self._executor.active():
            for shader in self._shaders.values():
                self._executor.delete_shader(shader)

    def library(self):
        return Library(self.target)

    def call(self, name, *args, result=np.float32, width=4):
        """Apply a function to float32, int32 and bool arrays. A string argument is a literal."""
        library, arrays, operands = self.library(), [], []
        for arg in args:
            if isinstance(arg, str):
                operands.append(arg)
            elif arg.dtype == np.int32 and self.native_integers:
                operands.append(f"(ivec4(in{len(arrays)}) * 65536 + ivec4(in{len(arrays) + 1}))")
                arrays += [arg >> 16, arg & 65535]
            else:
                operands.append(f"{'bvec4' if arg.dtype == bool else ''}(in{len(arrays)})")
                arrays.append(arg)
        wide_result = result == np.int32 and self.native_integers
        vector = "ivec4" if wide_result else "vec4"
        if width == 4:
            value = library.call(name, 4, operands)
        else:
            value = ", ".join(library.call(name, 1, [f"{o}.{lane}" for o in operands]) for lane in "xyzw")
        body = f"{vector} value = {vector}({value});\n"
        if not wide_result:
            return self.run(library, body + "colour = value;", arrays).astype(result)
        body += "ivec4 high = value / 65536; colour = vec4(gk_control.x == 0 ? high : value - high * 65536);"
        high, low = (self.run(library, body, arrays, control=half).astype(np.int64) for half in (0, 1))
        return (high * 65536 + low).astype(np.int32)

    def run(self, library, body, arrays, *, control=0, source="rgba32f", target="rgba32f"):
        """Run statements that read `in0`, `in1`... and set `colour`, four array elements a texel."""
        executor, count = self._executor, len(arrays[0])
        # Never a power of two, for which llvmpipe would compile the shader a second time.
        height = max(-(-count // (4 * _WIDTH)), 3) | 1
        rect, dtypes = (0, 0, _WIDTH, height), {"rgba32f": np.float32, "rgba8": np.uint8}
        out = np.empty(_WIDTH * height * 4, dtypes[target])
        with executor.active(), ExitStack() as made:
            textures = []
            for format in [source] * len(arrays) + [target]:
                textures.append(executor.create_texture(_WIDTH, height, format))
                made.callback(executor.delete_texture, textures[-1])
            for texture, array in zip(textures, arrays, strict=False):
                executor.write(texture, rect, np.resize(np.asarray(array, dtypes[source]), out.size))
            samplers = [(f"texture{i}", texture) for i, texture in enumerate(textures[:-1])]
            shader = self._shader(library, body, len(arrays))
            size = np.float32([_WIDTH, height, 0, 0]).tobytes()
            executor.draw(Draw(shader, samplers, textures[-1:], floats=size, control=(control, 0)))
            executor.read(textures[-1], rect, out)
        return out[:count]

    def _shader(self, library, body, inputs):
        syntax = SYNTAX[self.target.dialect]
        [output] = syntax.outputs(1)
        fragment = "\n".join(
            [
                *syntax.preamble(1),
                "uniform vec4 gk_special; uniform vec4 gk_floats[1]; uniform ivec2 gk_control;",
                *(f"uniform sampler2D texture{i};" for i in range(inputs)),
                *[f"out vec4 {output};"] * syntax.declares_outputs,
                roughen(library.source()) if self._rough else library.source(),
                "void main() { vec2 pixel = gl_FragCoord.xy; vec4 colour;",
                *(
                    f"vec4 in{i} = {syntax.fetch}(texture{i}, pixel / gk_floats[0].xy);"
                    for i in range(inputs)
                ),
                body,
                f"{output} = colour * gk_special.x; }}",
            ]
        )
        if fragment not in self._shaders:
            with ExitStack() as patches:
                for translation in ("vertex_source", "fragment_source") if self._as_it_stands else ():
                    patches.enter_context(mock.patch.object(desktop, translation, str))
                self._shaders[fragment] = self._executor.create_shader(syntax.vertex, fragment)
        return self._shaders[fragment]


def assert_same_floats(found, expected, *args):
    """Equal, down to the sign of zero. Any NaN matches any other."""
    expected = np.asarray(expected, np.float32)
    wrong = (found.view(np.uint32) != expected.view(np.uint32)) & ~(np.isnan(found) & np.isnan(expected))
    assert not wrong.any(), describe(wrong, found, expected, args)


def assert_same(found, expected, *args):
    wrong = found != expected
    assert not wrong.any(), describe(wrong, found, expected, args)


def describe(wrong, found, expected, args):
    lines = [
        f"{[a[i] for a in args]} gave {found[i]!r}, not {expected[i]!r}" for i in np.flatnonzero(wrong)[:5]
    ]
    return "\n".join([f"{wrong.sum()} of {wrong.size} wrong:", *lines])
