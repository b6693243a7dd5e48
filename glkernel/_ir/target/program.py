"""A compiled kernel, as plain data that every executor and the exported JS consume alike.

Fields typed `Slot` are positions in the values of `Program.formula`, whose inputs are, in order:

    the largest texture size; the launch shape;
    for each buffer its shape, then its texture's width and height;
    each scalar, as `scalars.split` gives it (a bool as 0 or 1).

Samplers name textures by number: first the kernel's buffers, then `Program.surfaces`.

A fragment shader declares only those of these uniforms that it needs, and the driver may drop more:

    sampler2D <name>        one for each of `Pass.samplers`
    vec4  gk_floats[n]      `Pass.floats`, padded with zeros
    ivec4 gk_ints[n]        `Pass.ints`, likewise
    vec4  gk_special        always (1, 0, inf, NaN), which the optimiser must not see
    ivec2 gk_control        (iterations allowed to each open-ended loop, `Question`)

A fragment discards if it lies past the last texel, or if one of its threads fails. So a draw is
good if it wrote the first `Surface.texels` texels of its targets, counted in rows from the origin.
"""

from __future__ import annotations

import enum
from collections.abc import Sequence
from dataclasses import dataclass

from glkernel._ir import DType, FaultKind, messages

from .formula import Formula, Number
from .layout import Encoding

Slot = int


class Question(enum.IntEnum):
    """What a diagnostic shader writes about its fragment's first failed thread, as four bytes.

    `SITE` is 0 if none failed, else 1 + an index into `Program.sites`. `FLOAT` is a float32 and
    the rest are int32. `THREAD + axis` asks for the thread's position along that axis.
    """

    SITE = 0
    FIRST = 1
    SECOND = 2
    FLOAT = 3
    THREAD = 4


@dataclass(frozen=True)
class Site:
    """A place where a thread can fail.

    `message` may hold `{first}`, `{second}` and `{float}`, the answers to those questions, and
    `{wide}`, which is `first * 65536 + second`. A literal brace is doubled. `driver_limit` marks the
    site that reports a driver cutting loops short, as opposed to the kernel's own `max_iterations`.
    """

    kind: FaultKind
    message: str
    file: str
    line: int
    source: str
    driver_limit: bool = False

    def describe(self, first: int, second: int, real: float) -> str:
        answers = {"first": first, "second": second, "float": real, "wide": first * 65536 + second}
        return messages.fill(self.message, answers)


@dataclass(frozen=True)
class Requirement:
    """A condition on the call, tested before any draw.

    If it does not hold, `{value}` in the site's message is the value in that slot. A site of kind
    "other" is a LimitError; any other kind is that KernelError, in the first thread.
    """

    holds: Slot
    value: Slot
    site: Site


@dataclass(frozen=True)
class Surface:
    """An array that the program draws: a result, or a step towards one.

    An int32 result with `parts` is only packed from those float32 surfaces: its digits in base 65,536,
    highest first. A runtime may read them in its place, and leave out the pass that draws it.
    """

    dtype: DType
    encoding: Encoding
    shape: tuple[Slot, ...]
    row_texels: Slot
    texels: Slot
    width: Slot
    height: Slot
    parts: tuple[int, ...] = ()


@dataclass(frozen=True)
class Pass:
    """One full-screen draw into `targets`: indices of surfaces that have the same size and format.

    Without `can_fail`, no thread fails and the draw needs no checking. `work` estimates one
    fragment's cost in arithmetic operations and `iterations` bounds its loop iterations. Both count
    an open-ended loop, whose length the host cannot know, as one iteration. Such a loop fails its
    thread once it has used up `gk_control.x`, so a runtime can bound the time that a draw takes.
    """

    fragment: str
    samplers: tuple[tuple[str, int], ...]
    targets: tuple[int, ...]
    floats: tuple[Slot, ...]
    ints: tuple[Slot, ...]
    can_fail: bool
    open_ended: bool
    work: Slot
    iterations: Slot
    #: If given, it covers only this left, top, width and height. No exported module has one.
    rect: tuple[Slot, ...] = ()
    #: Without this, a draw that `can_fail` does so only where the driver cuts its loops short.
    has_checks: bool = True


@dataclass(frozen=True)
class Program:
    """One variant of a kernel.

    It is correct for any call where each slot in `assumes` is nonzero. `missed` are conditions
    that did not hold when it was compiled: where one of them does, a faster variant exists.

    `results` index `surfaces`. In a diagnostic program, each pass is drawn into one rgba8 texture
    of its first target's size, and discards only past the last texel.

    A `speculative` program also fails the threads that need code which it leaves out. If any fails, its
    results say nothing, and a program compiled without `Target.can_redraw` has to be drawn.
    """

    name: str
    vertex: str
    formula: Formula
    assumes: tuple[Slot, ...]
    missed: tuple[Slot, ...]
    requirements: tuple[Requirement, ...]
    surfaces: tuple[Surface, ...]
    results: tuple[int, ...]
    returns_tuple: bool
    passes: tuple[Pass, ...]
    sites: tuple[Site, ...]
    max_iterations: int
    threads_per_fragment: int
    speculative: bool = False

    @property
    def sources(self) -> tuple[str, ...]:
        return tuple(source.fragment for source in self.passes)

    def accepts(self, values: Sequence[Number]) -> bool:
        return all(values[slot] for slot in self.assumes)


@dataclass(frozen=True)
class Options:
    """Launch geometry, which changes speed and never results. None leaves it to the compiler.

    `lanes`: 4 runs a texel's threads together as vectors, 1 runs them one after another.
    `rows`: rows of threads that one fragment computes, through draw buffers.
    `unroll`: copies of the body in an innermost counted loop.
    `stretch`: see `layout.texture_size`.
    """

    lanes: int | None = None
    rows: int | None = None
    unroll: int | None = None
    stretch: int = 1
