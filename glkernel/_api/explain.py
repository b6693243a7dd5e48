"""The report that `Kernel.explain` returns."""

from __future__ import annotations

from dataclasses import dataclass

from glkernel._ir.target.launch import Launch


@dataclass(frozen=True, repr=False)
class Explanation:
    """How a call would run. Print it for a summary, followed by the shaders.

    Attributes:
        shaders: each pass's fragment source, exactly as a browser gets it.
        texture_size: the width and height of the first result's texture.
        threads_per_fragment: how many threads one run of a shader computes.
    """

    shaders: tuple[str, ...]
    texture_size: tuple[int, int]
    threads_per_fragment: int
    _summary: str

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
    return Explanation(shaders, launch.results[0].size[:2], program.threads_per_fragment, "\n".join(lines))
