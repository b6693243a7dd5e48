"""Links shaders in real WebGL, which rejects much that desktop drivers accept."""

from typing import NamedTuple

from glkernel._ir.target.profile import PROFILES
from glkernel._runtime.browser import BrowserExecutor


class LinkFailure(NamedTuple):
    vertex: str
    fragment: str
    log: str

    def __str__(self):
        numbered = (f"{number:4} {line}" for number, line in enumerate(self.fragment.splitlines(), 1))
        return "\n".join([self.log.strip("\0\n"), *numbered])


def link_all(pairs):
    """The (vertex, fragment) pairs that WebGL 1, or WebGL 2 for GLSL ES 3.00, does not link."""
    by_profile = {}
    for vertex, fragment in dict.fromkeys(map(tuple, pairs)):
        profile = "webgl2" if fragment.lstrip().startswith("#version 300 es") else "webgl1"
        by_profile.setdefault(profile, []).append((vertex, fragment))
    failures = []
    for profile, group in by_profile.items():
        executor = BrowserExecutor(PROFILES[profile])
        try:
            logs = executor.link_failures(group)
        finally:
            executor.close()
        failures += [
            LinkFailure(*pair, log) for pair, log in zip(group, logs, strict=True) if log is not None
        ]
    return failures
