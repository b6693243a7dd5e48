"""Makes up calls of a kernel, for known answers.

The examples' values will not do: they may be zeros, huge, private, or refused by the kernel's own checks.
An array is a short recipe instead, which _js/answers.js follows too.
"""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glkernel import _ir as ir
from glkernel._ir import walk
from glkernel._ir.target.formula import Number
from glkernel._reference.call import Call

from .tiers import Shape, Usage, elements, large_calls, with_extents

_ATTEMPTS = 96
_SMALL, _MOST_ELEMENTS = 1 << 13, 1 << 20
#: The extents of a small call, by its highest rank.
_SIDES = (37, 37, 7, 5, 3)


@dataclass(frozen=True)
class Fill:
    """Elements are `(low + k) * step` for a scrambled k below `span`, but each `every`-th is from `given`."""

    low: float = 0
    span: int = 1
    step: float = 1
    every: int = 1
    given: tuple[float, ...] = ()

    def array(self, dtype: ir.DType, shape: Shape, seed: int) -> NDArray[Any]:
        if (exact := ir.ELEMENTS[dtype].exact).kind == "c":
            return self.array(exact.part.dtype, (*shape, 2), seed).view(dtype).reshape(shape)
        counts = np.arange(math.prod(shape), dtype=np.uint32)
        bits = (counts + np.uint32(7919 * seed + 1)) * np.uint32(0x9E3779B1)
        bits = (bits ^ bits >> np.uint32(15)) * np.uint32(0x85EBCA6B)
        values: NDArray[np.float64] = (self.low + np.floor(bits / 2.0**32 * self.span)) * self.step
        if self.given:
            values[:: self.every] = np.resize(self.given, len(values[:: self.every]))
        with np.errstate(over="ignore"):
            return values.astype(dtype).reshape(shape)


# Eighths keep most arithmetic exact, and none of these is zero.
_FLOATS = (Fill(-15.5, 32, 0.25), Fill(0.5, 1 << 23, 2.0**-23), Fill(0.5, 64, 0.25), Fill(1, 3))
# The first ints serve as indices, divisors and counts.
_INTS = (Fill(1, 4), Fill(-99, 199), Fill(1, (1 << 31) - 1), Fill(1, 4093), Fill(0, 3), Fill())
_BYTES = (Fill(0, 256), Fill(0, 256), Fill(1, 255), Fill(0, 3))
# The second needs all the bits of a float64.
_DOUBLES = (_FLOATS[0], Fill(0.5, 1 << 23, 1.1e-7), *_FLOATS[2:])
_FILLS = {"int32": _INTS, "uint8": _BYTES, "bool": (Fill(0, 2),), "float64": _DOUBLES, "complex128": _DOUBLES}
_FLOAT_SCALARS = (0.375, 1.75, 0.046875, -1.25, 0.0078125, 11.5)
_INT_SCALARS = (3, 19, 5, 2, 1, 0, 67, 1826701615)


def _fills(dtype: ir.DType) -> Sequence[Fill]:
    element = ir.ELEMENTS[dtype]
    if dtype in _FILLS or element.kind in "fc":
        return _FILLS.get(dtype, _FLOATS)
    if element.bits < 64:
        return Fill(1, 4), Fill(element.low, 1 << element.bits), Fill(1, 99), Fill(0, 3), Fill()
    whole_range = Fill(element.low >> 32, 1 << 32, 4294967291)
    return Fill(1, 4), Fill(1, 1 << 31, 4093), whole_range, Fill(1, 99), Fill(0, 3), Fill()


def _scalars(type: ir.Type) -> Sequence[Number]:
    if type.kind == "c":
        return [complex(*pair) for pair in pairwise(_scalars(type.part))]
    if type.kind == "f":
        return (0.375, 1.7, *_FLOAT_SCALARS[2:]) if type is ir.FLOAT64 else _FLOAT_SCALARS
    if type.bits == 64:
        return (3, 6_700_417 * 1_000_003, *_INT_SCALARS[1:])
    return (1, 0) if type is ir.BOOL else tuple(filter(type.holds, _INT_SCALARS))


@dataclass(frozen=True)
class Sample:
    """A call, with a recipe for each array."""

    usage: Usage
    fills: tuple[Fill, ...]

    def call(self) -> Call:
        usage = self.usage
        recipes = zip(usage.kernel.buffers, usage.array_shapes, self.fills, strict=True)
        arrays = [fill.array(buffer.dtype, shape, n) for n, (buffer, shape, fill) in enumerate(recipes)]
        return Call(usage.kernel, arrays, usage.scalars, usage.shape)

    def with_nan(self) -> Sample:
        """The same, with NaN and the infinities among its arrays of floats."""
        odd = (math.nan, math.inf, math.nan, -math.inf)
        fills = (
            replace(fill, every=5 + 2 * n, given=odd) if buffer.type.kind == "f" else fill
            for n, (buffer, fill) in enumerate(zip(self.usage.kernel.buffers, self.fills, strict=True))
        )
        return Sample(self.usage, tuple(fills))


def samples(usage: Usage, progress: Callable[[Sample], int]) -> Iterator[list[Sample]]:
    """One choice of values after another, each at several sizes. The same kernel gets the same ones.

    `progress` says how far into the kernel a sample got. Changing one argument of the best so far
    finds a way past one assertion after another.
    """
    kernel, sizes, choose = usage.kernel, _sizes(usage), random.Random(0)
    # A kernel that accepts only some values usually names them.
    named = {type: _near_constants(kernel, type) for type in ir.Type}
    arrays = len(kernel.buffers)
    choices: list[tuple[Sequence[Any], Sequence[Any]]] = [
        *((_fills(buffer.dtype), _around(named[buffer.type], buffer.dtype)) for buffer in kernel.buffers),
        *((_scalars(scalar.type), named[scalar.type]) for scalar in kernel.scalars),
    ]
    options = [(n, value) for n, (usual, others) in enumerate(choices) for value in (*usual, *others)]
    changes = cycle(choose.sample(options, len(options)))
    best, furthest = list[Any](), -1
    for attempt in range(_ATTEMPTS if choices else 1):
        values = [choose.choice(choose.choice(both) or both[0]) for both in choices]
        if attempt < 3:
            values = [
                usual[(attempt + max(n - arrays, 0) % 3) % len(usual)] for n, (usual, _) in enumerate(choices)
            ]
        elif attempt > 8 and attempt % 8:
            changed, value = next(changes)
            values = [*best[:changed], value, *best[changed + 1 :]]
        found = [
            Sample(replace(size, scalars=tuple(values[arrays:])), tuple(values[:arrays])) for size in sizes
        ]
        yield found
        if (reached := max(map(progress, found), default=0)) >= furthest:
            best, furthest = values, reached


def constants(kernel: ir.Kernel) -> list[ir.Const]:
    values = [value for statement in walk.statements(kernel.body) for value in walk.operands(statement)]
    values += [value for result in kernel.results for value in result.values]
    return [value for value in values if isinstance(value, ir.Const)]


def _near_constants(kernel: ir.Kernel, type: ir.Type) -> list[Number]:
    kinds = {"f": "f", "i": "iu", "u": "iu"}.get(type.kind, "")
    limit = 65504 if type is ir.Type.FLOAT16 else 1 << 24
    found = {c.value for c in constants(kernel) if c.type.kind in kinds and 1 < abs(c.value) < limit}
    return sorted(filter(type.holds, (value + step for value in found for step in (-1, 0, 1))))


def _around(values: Sequence[Number], dtype: ir.DType) -> list[Fill]:
    return [Fill(value, 2) for value in values if all(map(ir.ELEMENTS[dtype].holds, (value, value + 1)))]


def _shrink(multiple: int, extent: int) -> int:
    return extent - extent // 4 // multiple * multiple


def _sizes(usage: Usage) -> list[Usage]:
    """Small calls that keep more or less of the example's form, then calls that suit the large variant."""
    shapes = (usage.shape, *usage.array_shapes)
    side = _SIDES[min(max(map(len, shapes)), len(_SIDES) - 1)]
    order = sorted({extent for shape in shapes for extent in shape})
    small = with_extents(usage, lambda extent: side + 2 * min(order.index(extent), 3))
    last_axes_kept = tuple(
        (*new[:-1], *old[-1:]) if len(old) > 1 else new
        for new, old in zip(small.array_shapes, usage.array_shapes, strict=True)
    )
    found = [
        small,
        replace(small, array_shapes=last_axes_kept),
        with_extents(usage, lambda _: side),
        replace(with_extents(usage, lambda _: 4 * side + 1), shape=small.shape),
        with_extents(usage, lambda extent: extent if extent <= 16 else 17),
        usage,
    ]
    found = [one for one in found if elements(one) <= _SMALL or one is small]
    large: list[Usage] = []
    for call in large_calls(usage):
        # A variant may assume that extents are round, or that they are not.
        for multiple in (1, 4, 64):
            shrunk = call
            while elements(shrunk) > _SMALL and shrunk not in large[-1:]:
                large.append(shrunk)
                shrunk = with_extents(shrunk, partial(_shrink, multiple))
    found += sorted(large, key=elements)
    usable = (one for one in found if all(map(all, (one.shape, *one.array_shapes))))
    return list(dict.fromkeys(replace(one, scalars=()) for one in usable if elements(one) <= _MOST_ELEMENTS))
