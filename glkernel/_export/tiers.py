"""Compiles kernels for each kind of device that a module may find itself on."""

from __future__ import annotations

import contextlib
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from .. import ir
from .._compiler import compile_kernel
from .._errors import CompileError, LimitError
from ..target.formula import Number
from ..target.layout import encoding, layout
from ..target.profile import Profile, Target
from ..target.program import Options, Program

Shape = tuple[int, ...]

_WEAKEST = Target()
_ROOMY = Target(texture_units=32, uniform_vectors=221)
_SHORT = Options(unroll=1)
_USUAL_TEXTURE_SIZE = 8192
#: The fast variant is compiled for at least this many elements, however small the example.
_LARGE = 1 << 18
_MOST_CHANNELS = 4


@dataclass(frozen=True)
class Usage:
    """A kernel, and one call of it."""

    kernel: ir.Kernel
    shape: Shape
    array_shapes: tuple[Shape, ...]
    scalars: tuple[Number, ...]


@dataclass(frozen=True)
class Compiled:
    """`variants` go from the fastest to the one that assumes nothing."""

    variants: tuple[Program, ...]
    diagnostic: Program


@dataclass(frozen=True)
class Tier:
    target: Target
    kernels: tuple[Compiled, ...]


def compile_tiers(usages: Sequence[Usage], profile: Profile) -> list[Tier]:
    """From the fastest tier to the one that needs least."""
    if not profile.extensions:
        return [_compile(usages, _WEAKEST)]
    native = replace(_ROOMY, dialect=profile.dialect, integers="int")
    tiers = [_compile(usages, replace(native, float_textures=True, draw_buffers=4))]
    if profile.dialect == "es300":
        return [*tiers, _compile(usages, replace(native, draw_buffers=4))]
    if _needs_draw_buffers(programs(tiers[0])):
        tiers.append(_compile(usages, replace(native, float_textures=True)))
    try:
        return [*tiers, _compile(usages, _WEAKEST)]
    except (LimitError, CompileError) as error:
        warnings.warn(f"the module will not run on the weakest WebGL 1 devices: {error}", stacklevel=3)
        return [*tiers, _compile(usages, native)]


def ever_leaner(tiers: list[Tier]) -> Iterator[list[Tier]]:
    """The tiers, then with one fast variant fewer each time, from the rarest kind of device up."""

    def untuned(tier: Tier) -> Tier:
        return Tier(tier.target, tuple(replace(one, variants=one.variants[-1:]) for one in tier.kernels))

    for tuned in range(len(tiers), 0, -1):
        yield [*tiers[:tuned], *map(untuned, tiers[tuned:])]
    if len(tiers) > 2:
        yield [tiers[1], *map(untuned, tiers[2:])]


def programs(tier: Tier) -> Iterator[Program]:
    for compiled in tier.kernels:
        yield from compiled.variants
        yield compiled.diagnostic


def _needs_draw_buffers(found: Iterator[Program]) -> bool:
    return any(len(step.targets) > 1 for program in found for step in program.passes)


def _compile(usages: Sequence[Usage], target: Target) -> Tier:
    return Tier(target, tuple(_compile_kernel(usage, target) for usage in usages))


def _compile_kernel(usage: Usage, target: Target) -> Compiled:
    kernel = usage.kernel
    general = compile_kernel(kernel, target, _SHORT, None)
    diagnostic = compile_kernel(kernel, target, _SHORT, None, diagnose=True)
    candidates = []
    for likely in _likely_calls(usage):
        # The general variant fits the target, so one that does not is only a lost chance.
        with contextlib.suppress(LimitError):
            candidates.append(compile_kernel(kernel, target, Options(), _inputs(likely, target)))
    fast = min(candidates, key=lambda program: len(program.missed), default=general)
    return Compiled((fast, general) if fast.assumes else (fast,), diagnostic)


def _likely_calls(usage: Usage) -> list[Usage]:
    """A small example says little about real calls. Those are larger, in proportion or all round."""
    shapes = (usage.shape, *usage.array_shapes)
    if all(usage.shape) and max(map(math.prod, shapes)) >= _LARGE:
        return [usage]

    def grown(grow: Callable[[int, int], int]) -> Usage:
        factor = 1
        while True:
            shape, *arrays = (_resized(one, partial(grow, factor)) for one in shapes)
            if factor > _LARGE or max(map(math.prod, (shape, *arrays))) >= _LARGE:
                return replace(usage, shape=shape, array_shapes=tuple(arrays))
            factor = (factor + factor // 4 + 2) | 1

    return [grown(lambda factor, extent: factor * max(extent, 1)), grown(lambda factor, _: factor)]


def _resized(shape: Shape, resize: Callable[[int], int]) -> Shape:
    """A short last axis of an image or of a table holds channels, whose number will not grow."""
    channels = (
        len(shape) > 1 and 0 < shape[-1] <= _MOST_CHANNELS and (len(shape) > 2 or shape[0] > 2 * shape[1])
    )
    return (*map(resize, shape[:-1]), shape[-1]) if channels else tuple(map(resize, shape))


def _inputs(usage: Usage, target: Target) -> list[Number]:
    inputs: list[Number] = [_USUAL_TEXTURE_SIZE, *usage.shape]
    for buffer, shape in zip(usage.kernel.buffers, usage.array_shapes, strict=True):
        placed = layout(shape, encoding(buffer.dtype, target.float_textures), _USUAL_TEXTURE_SIZE)
        inputs += [*shape, placed.width, placed.height]
    return [*inputs, *usage.scalars]
