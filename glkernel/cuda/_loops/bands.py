"""A store draws its whole array again. So a loop that sweeps across a large one works on a band at a time."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from glkernel.cuda._rewrites.bands import Direction
from glkernel.cuda._symbolic.dependence import Access
from glkernel.cuda._symbolic.expressions import GridExpr, Tensor
from glkernel.cuda._symbolic.linear import Linear, bounds
from glkernel.cuda._symbolic.mask import Mask
from glkernel.cuda._trace.memory import Memory, Update

#: Drawing a smaller array costs little more than any draw.
_SMALLEST_ARRAY = 1 << 14


def is_large(memory: Memory) -> bool:
    return memory.size >= _SMALLEST_ARRAY


@dataclass(frozen=True)
class Sweep:
    """In iteration `n`, all accesses lie from `stride * n + low` to `stride * n + high` in the direction.

    The array that the kernel sees has the last `rank` of the memory's axes.
    """

    memory: Memory
    rank: int
    direction: Direction
    stride: int
    low: int
    high: int

    @property
    def length(self) -> int:
        """The iterations for each band, at which drawing the band balances copying it."""
        return math.isqrt(2 * self._rows // abs(self.stride))

    @property
    def pays(self) -> bool:
        return self.length >= 4 and 3 * self._width(self.length) <= self._rows

    @property
    def _rows(self) -> int:
        return self.memory.shape[self.direction.axis - self.rank]

    def _width(self, length: int) -> int:
        return abs(self.stride) * (length - 1) + self.high - self.low + 1

    def origin(self, first: GridExpr, length: int) -> GridExpr:
        """Where the band begins that serves so many iterations, from number `first`."""
        op = self.memory.passes.unmasked.op
        return op("add", op("mul", first, self.stride), self.low + min(self.stride * (length - 1), 0))

    def cut(self, origin: GridExpr, length: int) -> Memory:
        """A copy of the band."""
        memory, shape = self.memory, [*self.memory.shape]
        shape[self.direction.axis - self.rank] = self._width(length)
        memory.commit()
        band = memory.like(tuple(shape))
        inside, indices = self._places(band, origin)
        if inside and memory.tensor is not None:
            band.apply([Update(inside, memory.load(inside, indices))])
        band.dirty = None if memory.dirty is None else False
        return band

    def paste(self, band: Memory, origin: GridExpr) -> None:
        inside, indices = self._places(band, origin)
        band.commit()
        if inside and isinstance(band.dirty, Tensor):
            inside = inside.where(inside.load(band.dirty, band.element))
        if inside and band.dirty is not False:
            axes = [axis for axis in band.element if axis.axes]
            self.memory.store(inside, indices, band.load(inside, band.element), axes)
            self.memory.commit()

    def _places(self, band: Memory, origin: GridExpr) -> tuple[Mask | None, list[GridExpr]]:
        """The band's elements that lie in the array, and their indices there."""
        mask, (axis, other, skew), indices = band.passes.unmasked, self.direction, [*band.element]
        across = mask.op("add", indices[axis - self.rank], origin)
        indices[axis - self.rank] = mask.op("sub", across, mask.op("mul", indices[other - self.rank], skew))
        return mask.where(mask.inside(indices, self.memory.shape)), indices


def find_sweep(memory: Memory, accesses: Sequence[Access], iteration: GridExpr) -> Sweep | None:
    """The first direction in which the accesses move across the array, if bands would pay."""
    rank = len(accesses[0].indices)
    diagonals = [Direction(a, b, skew) for a, b in combinations(range(rank), 2) for skew in (1, -1)]
    for direction in (*map(Direction, range(rank)), *diagonals):
        found = []
        for access in accesses:
            mask, (axis, other, skew) = access.mask, direction
            form = mask.exact(access.indices[axis]) + mask.exact(access.indices[other]) * skew
            stride = dict(form.terms).get(iteration, 0)
            found.append((stride, *bounds(form - Linear.of(iteration) * stride, mask.facts)))
        strides, lows, highs = zip(*found, strict=True)
        if len({*strides}) == 1 and strides[0] and min(lows) <= max(highs):
            if (sweep := Sweep(memory, rank, direction, strides[0], min(lows), max(highs))).pays:
                return sweep
    return None
