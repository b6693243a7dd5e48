"""Runs the shader library through a C++ compiler with fast math.

WebGL on Apple's devices goes through Metal, whose compiler is Clang with fast math. It may regroup sums
and products, factor and expand them, divide by multiplying with a reciprocal, and fuse multiply-adds.
"""

import platform
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from .shader_library import Rig, roughen

_FLAGS = ["-std=c++17", "-O2", "-ffast-math", "-ffp-contract=fast", "-fwrapv", "-w", "-fno-tree-vectorize"]
if platform.machine() == "x86_64":
    # Estimated reciprocals differ between makers of CPUs. `rough` has its own.
    _FLAGS += ["-mfma", "-mrecip=none"]

_PROGRAM = """#include "glsl.hpp"
namespace glsl {{
{library}
__attribute__((flatten)) vec4 shade(vec4 *texels) {{ vec4 colour; {body} return colour * gk_special.x; }}
}}
int main() {{ return glsl::draw<{inputs}>(glsl::shade); }}
"""


def _clang():
    """The newest. Before version 17, it regroups nothing unless it may also assume that there is no NaN."""
    names = [*(f"clang++-{version}" for version in range(30, 16, -1)), "clang++"]
    found = next(filter(None, map(shutil.which, names)), None)
    assert found, "Clang is not installed. Run `.ci/system-packages browser`, or use --no-browser."
    return found


def _as_cpp(glsl):
    def swizzle(found):
        return f".swizzle<{', '.join(str('xyzw'.index(lane)) for lane in found[1])}>()"

    glsl = re.sub(r"(?<![\w.])(\d+\.\d*(e[+-]?\d+)?|\d+e[+-]?\d+)", r"\1f", glsl)
    return re.sub(r"\.([xyzw]{2,4})\b", swizzle, re.sub(r"\bout (\w+) ", r"\1 &", glsl))


class FastMathRig(Rig):
    """A `Rig` with a compiler in the place of the device. With `finite`, it assumes there is no NaN or inf.

    Each shader is a program of its own, since fast math makes a whole process flush subnormals.
    """

    def __init__(self, target, *, compiler=None, finite=False, rough=False):
        self.target, self.native_integers = target, target.integers == "int"
        self._rough = rough
        flags = [*_FLAGS, *["-fno-finite-math-only"] * (not finite), f"-I{Path(__file__).parent}"]
        self._command = [compiler or _clang(), *flags, "-x", "c++", "-"]
        self._folder, self._programs = tempfile.TemporaryDirectory(), {}

    def close(self):
        self._folder.cleanup()

    def run(self, library, body, arrays, *, control=0, source="rgba32f", target="rgba32f"):
        count = len(arrays[0])
        texels = np.stack([np.resize(np.float32(array), (-(-count // 4), 4)) for array in arrays], axis=1)
        if source == "rgba8":
            texels /= 255
        uniforms = np.float32([1, 0, np.inf, np.nan]).tobytes() + np.int32([control, 0, 0, 0]).tobytes()
        program = self._program(library, body, len(arrays))
        done = subprocess.run([program], input=uniforms + texels.tobytes(), capture_output=True, check=True)
        colours = np.frombuffer(done.stdout, np.float32)[:count]
        return np.uint8(np.rint(colours.clip(0, 1) * 255)) if target == "rgba8" else colours.copy()

    def _program(self, library, body, inputs):
        functions = roughen(library.source()) if self._rough else library.source()
        body = "".join(f"vec4 in{i} = texels[{i}]; " for i in range(inputs)) + body
        text = _PROGRAM.format(library=_as_cpp(functions), body=_as_cpp(body), inputs=inputs)
        if text not in self._programs:
            path = Path(self._folder.name) / str(len(self._programs))
            subprocess.run([*self._command, "-o", path], input=text.encode(), check=True)
            self._programs[text] = path
        return self._programs[text]
