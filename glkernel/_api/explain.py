"""The report that `Kernel.explain` returns."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from types import MappingProxyType

from glkernel._ir.target.launch import Launch


@dataclass(frozen=True, repr=False)
class Explanation:
    """How a call would run. Print it for a summary, followed by the shaders.

    Attributes:
        shaders: each pass's fragment source, exactly as a browser gets it.
        texture_size: the width and height of the first result's texture.
        threads_per_fragment: how many threads one run of a shader computes.
        stages: the kernel's text after each of the compiler's stages, in order, by the stage's name.
    """

    shaders: tuple[str, ...]
    texture_size: tuple[int, int]
    threads_per_fragment: int
    _summary: str
    #: Compiles again, so it is called only on demand. The default serves pickles that have no stages.
    _dump_stages: Callable[[], dict[str, str]] = field(default=dict, compare=False)

    @property
    def stages(self) -> Mapping[str, str]:
        return MappingProxyType(self._dump_stages())

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_dump_stages": partial(dict, self._dump_stages())}

    def __str__(self) -> str:
        listings = [f"// Pass {number}\n{shader.rstrip()}" for number, shader in enumerate(self.shaders, 1)]
        return "\n\n".join([self._summary, *listings])

    def __repr__(self) -> str:
        return self._summary


def explain(launch: Launch, shape: tuple[int, ...], device: str) -> Explanation:
    program = launch.program
    lines = [
        f"{program.name}, shape {shape}, on {device}",
        f"  threads per fragment: {program.threads_per_fragment}",
    ]
    for result in launch.results:
        width, height, format = result.size
        lines.append(f"  result: {result.dtype} {result.shape} in a {width} x {height} {format} texture")
    for number, step in enumerate(launch.steps, 1):
        checks = "checks as it runs" if step.source.can_fail else "cannot fail"
        loops = ", has a loop of unknown length" if step.source.open_ended else ""
        size = f"{step.target.texels} fragments of about {step.work} operations"
        lines.append(f"  pass {number}: {size}, {checks}{loops}")
    shaders = tuple(step.source.fragment for step in launch.steps)
    texture_size, summary = launch.results[0].size[:2], "\n".join(lines)
    return Explanation(
        shaders, texture_size, program.threads_per_fragment, summary, cache(launch.dump_stages)
    )
