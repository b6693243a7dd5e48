"""What `Kernel.tune` returns."""

from __future__ import annotations

from dataclasses import dataclass

_BAR = 32


@dataclass(frozen=True, repr=False)
class TuningReport:
    """`timings` maps each candidate to its median seconds, and later launches use the `best`.

    `cached` says that the figures come from an earlier run.
    """

    timings: dict[str, float]
    best: str
    cached: bool
    _timer: str
    _rejected: tuple[str, ...] = ()

    def __repr__(self) -> str:
        width, slowest = max(map(len, self.timings)), max(self.timings.values())
        lines = [f"Median time by {self._timer}{', from the cache' * self.cached}:"]
        for label, seconds in sorted(self.timings.items(), key=lambda entry: entry[1]):
            bar = "#" * max(1, round(_BAR * seconds / slowest))
            lines.append(
                f"  {label:{width}} {seconds * 1e3:9.3f} ms  {bar}{'  <- best' * (label == self.best)}"
            )
        lines += [f"  {label}: left out, as its result differs" for label in self._rejected]
        return "\n".join(lines)
