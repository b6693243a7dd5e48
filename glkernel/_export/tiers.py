"""Compiles kernels for each feature tier: each kind of device that a module may find itself on."""

from __future__ import annotations

import contextlib
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from glkernel import _ir as ir
from glkernel._common.errors import CompileError, LimitError
from glkernel._compiler.compilation import compile_kernel
from glkernel._ir.target import scalars
from glkernel._ir.target.formula import Number
from glkernel._ir.target.layout import encoding, layout
from glkernel._ir.target.profile import Profile, Target
from glkernel._ir.target.program import Options, Program
from glkernel._ir.types import NARROW
from glkernel._runtime.host import SINGLE_DTYPES

Shape = tuple[int, ...]

_WEAKEST = Target()
_ROOMY = Target(texture_units=32, uniform_vectors=221)
_SHORT = Options(unroll=1)
_USUAL_TEXTURE_SIZE = 8192
#: The large variant is compiled for at least this many elements, however small the example.
_LARGE = 1 << 18
_MODEST = 1 << 12
_USUAL_COUNT = 64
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
    """`large` is tuned for large calls, `modest` suits any size, and `general` assumes nothing.

    A kernel that only tests the device has no `diagnostic`.
    """

    large: Program | None
    modest: Program | None
    general: Program
    diagnostic: Program | None

    @property
    def variants(self) -> list[Program]:
        """In the order to try them, without any that has the shaders of a later one."""
        kept = [self.general]
        for program in filter(None, (self.modest, self.large)):
            if _shaders(program) != _shaders(kept[0]):
                kept.insert(0, program)
        return kept

    @property
    def programs(self) -> list[Program]:
        return self.variants + ([self.diagnostic] if self.diagnostic else [])


@dataclass(frozen=True)
class Tier:
    """A device need not be able to run the last `spare` kernels."""

    target: Target
    kernels: tuple[Compiled, ...]
    spare: int = 0


def is_wide(kernel: ir.Kernel) -> bool:
    """Whether launching it needs _js/wide.js."""
    dtypes = [buffer.dtype for buffer in kernel.buffers] + [result.dtype for result in kernel.results]
    return any(dtype not in SINGLE_DTYPES for dtype in dtypes) or any(
        s.type not in NARROW for s in kernel.scalars
    )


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
        warnings.warn(f"the module will not run on the weakest WebGL 1 devices: {error}", stacklevel=5)
        return [*tiers, _compile(usages, native)]


def programs(tier: Tier) -> Iterator[Program]:
    for compiled in tier.kernels:
        yield from compiled.programs


def compile_general(kernel: ir.Kernel, target: Target) -> Program:
    return compile_kernel(kernel, target, _SHORT, None)


def _shaders(program: Program) -> list[str]:
    return [step.fragment for step in program.passes]


def _needs_draw_buffers(found: Iterator[Program]) -> bool:
    return any(len(step.targets) > 1 for program in found for step in program.passes)


def _compile(usages: Sequence[Usage], target: Target) -> Tier:
    return Tier(target, tuple(_compile_kernel(usage, target) for usage in usages))


def _compile_kernel(usage: Usage, target: Target) -> Compiled:
    kernel = usage.kernel
    general = compile_general(kernel, target)
    diagnostic = compile_kernel(kernel, target, _SHORT, None, diagnose=True)
    large, modest = (_fastest(calls, target) for calls in (large_calls(usage), _modest_calls(usage)))
    return Compiled(large, modest, general, diagnostic)


def _fastest(calls: Sequence[Usage], target: Target) -> Program | None:
    """The variant for whichever call lets the compiler assume most."""
    candidates = []
    for call in calls:
        # The general variant fits the target, so one that does not is only a lost chance.
        with contextlib.suppress(LimitError):
            candidates.append(compile_kernel(call.kernel, target, Options(), formula_inputs(call, target)))
    return min(candidates, key=lambda program: len(program.missed), default=None)


def large_calls(usage: Usage) -> list[Usage]:
    """A small example says little about real calls. Those are larger, in proportion or all round."""
    if all(usage.shape) and elements(usage) >= _LARGE:
        return [usage]

    def grown(grow: Callable[[int, int], int]) -> Usage:
        factor = 1  # always odd, so that nothing comes to depend on round sizes
        while factor < _LARGE and elements(with_extents(usage, partial(grow, factor))) < _LARGE:
            factor = (factor + factor // 4 + 2) | 1
        return with_extents(usage, partial(grow, factor))

    calls = [grown(lambda factor, extent: factor * max(extent, 1)), grown(lambda factor, _: factor)]
    # An int as small as 0 or 1 may be a stand-in for a count.
    counts = tuple(
        _USUAL_COUNT if type(value) is int and 0 <= value < _USUAL_COUNT else value for value in usage.scalars
    )
    return calls + [replace(call, scalars=counts) for call in calls if counts != usage.scalars]


def _modest_calls(usage: Usage) -> list[Usage]:
    """Too small for the compiler to tune for a layout, so that all it assumes is what spares checks."""
    shrunk = with_extents(usage, lambda extent: max(extent, 1))
    while math.prod(shrunk.shape) > _MODEST:
        shrunk = with_extents(shrunk, lambda extent: -(-extent // 2))
    return [shrunk, with_extents(usage, lambda _: 5)]


def elements(usage: Usage) -> int:
    return max(map(math.prod, (usage.shape, *usage.array_shapes)))


def with_extents(usage: Usage, resize: Callable[[int], int]) -> Usage:
    shape, *arrays = (_resized(one, resize) for one in (usage.shape, *usage.array_shapes))
    kept = tuple(
        tuple(dict(buffer.lengths).get(axis, extent) for axis, extent in enumerate(one))
        for buffer, one in zip(usage.kernel.buffers, arrays, strict=True)
    )
    return replace(usage, shape=shape, array_shapes=kept)


def _resized(shape: Shape, resize: Callable[[int], int]) -> Shape:
    """A short last axis of an image or of a table holds channels, whose number will not grow."""
    channels = (
        len(shape) > 1 and 0 < shape[-1] <= _MOST_CHANNELS and (len(shape) > 2 or shape[0] > 2 * shape[1])
    )
    return (*map(resize, shape[:-1]), shape[-1]) if channels else tuple(map(resize, shape))


def formula_inputs(usage: Usage, target: Target) -> list[Number]:
    inputs: list[Number] = [_USUAL_TEXTURE_SIZE, *usage.shape]
    for buffer, shape in zip(usage.kernel.buffers, usage.array_shapes, strict=True):
        placed = layout(shape, encoding(buffer.dtype, target.float_textures), _USUAL_TEXTURE_SIZE)
        inputs += [*shape, placed.width, placed.height]
    return inputs + scalars.inputs(usage.kernel.scalars, usage.scalars, len(inputs))[0]
