"""Points a loop's accesses at a *band*: the few rows or diagonals of an array that some iterations use."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from glkernel import _ir as ir
from glkernel._compiler.passes.builder import Builder

from .accesses import AnyAccess, with_accesses
from .regions import Strip, make_strip


class Direction(NamedTuple):
    """The band is narrow in `index[axis] + skew * index[other]`, which takes the place of `index[axis]`."""

    axis: int
    other: int = 0
    skew: int = 0


@dataclass(frozen=True)
class Banded:
    """For each array, `stand_ins` has the band, and `origins` the row or diagonal where that begins."""

    strip: Strip
    stand_ins: Mapping[ir.Buffer, ir.Buffer]
    origins: Mapping[ir.Buffer, ir.Var]


def with_bands(loop: ir.For, directions: Mapping[ir.Buffer, Direction]) -> Banded:
    """No thread may jump out of the loop."""
    stand_ins = {array: replace(array) for array in directions}
    origins = {array: ir.Var("origin", ir.INT) for array in directions}

    def emit(out: Builder, s: AnyAccess, array: ir.Buffer) -> None:
        (axis, other, skew), indices = directions[array], [*s.indices]
        across = out.op("add", indices[axis], out.op("mul", indices[other], skew)) if skew else indices[axis]
        indices[axis] = out.op("sub", across, origins[array])
        if isinstance(s, ir.Load):
            out.add(replace(s, source=stand_ins[array], indices=tuple(indices)))
        else:
            out.add(replace(s, destination=stand_ins[array], indices=tuple(indices)))

    return Banded(make_strip(with_accesses(loop, directions, emit).loop), stand_ins, origins)
