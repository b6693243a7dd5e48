"""The statements that only CUDA's tracer understands. Analyses take each for its base class."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from glkernel import _ir as ir

WarpOpName = Literal["sync", "ballot", "any", "match", "active", "shuffle", "undefined"]


@dataclass(frozen=True, eq=False, slots=True)
class GridBarrier(ir.Barrier):
    """Wait for the whole grid."""


@dataclass(frozen=True, eq=False, slots=True)
class WarpOp(ir.Barrier):
    """Wait for some lanes of the warp. The first two `args` name them: lanes 0 to 15, and 16 to 31.

    sync
    ballot (predicate)          `target` has a bit for each of those lanes where it is true
    any (predicate)             whether there is one
    match (value)               the bits of those lanes that have this thread's value
    active                      the bits of the lanes that are here. It waits for none.
    shuffle (value, lane)       that lane's value, which may be anything if the lane is not among them
    undefined (flag, lane)      whether it is not among them, or else its flag. It waits for none.
    """

    op: WarpOpName = "sync"


@dataclass(frozen=True, eq=False, slots=True)
class Print(ir.Barrier):
    """Writes the `parts`. One that is a function gives the text for the next of `args`."""

    is_fence: bool = True
    parts: tuple[str | Callable[[Any], str], ...] = ()


@dataclass(frozen=True, eq=False, slots=True)
class PrintRound(Print):
    """Begins an iteration of a loop that prints. A launch has `most` of them."""

    most: int = 0


@dataclass(frozen=True, eq=False, slots=True)
class PartAtomic(ir.Atomic):
    """On the real or the imaginary `part` of a complex element."""

    part: str = "real"


@dataclass(frozen=True, eq=False, slots=True)
class PartLoad(ir.Load):
    """Of a complex element, for the sake of one part. Only the race check minds `which`."""

    which: str = "real"


@dataclass(frozen=True, eq=False, slots=True)
class PartStore(ir.Store):
    """The same for a store, which leaves the other part as it was."""

    which: str = "real"
