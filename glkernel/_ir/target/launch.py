"""A `Program` with one call's sizes and uniforms worked out, ready to draw again and again."""

from __future__ import annotations

import math
from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from glkernel._common.errors import LimitError, kernel_error
from glkernel._ir import FLOAT, DType, messages

from .formula import Number
from .layout import Layout, Size, require_fit
from .program import Pass, Program, Surface
from .scalars import Derived, FloatScalars, split


@dataclass(frozen=True, slots=True)
class Placement:
    """Everything about an array but its contents. Arrays with one `key` launch alike."""

    shape: tuple[int, ...]
    dtype: DType
    layout: Layout
    size: Size
    key: tuple[object, ...]

    @staticmethod
    def of(shape: tuple[int, ...], dtype: DType, layout: Layout) -> Placement:
        size = layout.width, layout.height, layout.encoding.format
        return Placement(shape, dtype, layout, size, (shape, dtype, layout.width, layout.height))


class Step:
    """One pass of a launch."""

    __slots__ = (
        "_derived",
        "_floats",
        "_from_formula",
        "_packed",
        "_scalars",
        "cost",
        "ints",
        "iterations",
        "rect",
        "source",
        "target",
        "work",
    )

    def __init__(
        self, source: Pass, values: Sequence[Number], target: Layout, scalars: FloatScalars, derived: Derived
    ):
        self.source, self.target = source, target
        self.work: int = max(1, values[source.work])
        self.rect: tuple[int, int, int, int] | None = None
        self.cost = self.work * target.texels
        if source.rect:
            left, top, width, height = (values[slot] for slot in source.rect)
            self.rect, self.cost = (left, top, width, height), self.work * width * height
        self.iterations: int = values[source.iterations]
        padding = [0] * (-len(source.ints) % 4)
        self.ints = array("I", [values[slot] & 0xFFFFFFFF for slot in source.ints] + padding).tobytes()
        self._floats = array("f", [values[slot] for slot in source.floats] + [0] * (-len(source.floats) % 4))
        self._packed = self._floats.tobytes()
        self._scalars = [
            (place, scalars[slot]) for place, slot in enumerate(source.floats) if slot in scalars
        ]
        self._derived = derived
        self._from_formula = [item for item in enumerate(source.floats) if item[1] in derived.steps]

    def floats(self, scalars: Sequence[Number]) -> bytes:
        """The bytes of `gk_floats`: the only thing that a float argument changes."""
        if not (self._scalars or self._from_formula):
            return self._packed
        floats = self._floats[:]
        for place, (scalar, type, part) in self._scalars:
            floats[place] = scalars[scalar] if type is FLOAT else split(type, scalars[scalar])[part]
        if self._from_formula:
            values = self._derived.values(scalars)
            for place, slot in self._from_formula:
                floats[place] = values[slot]
        return floats.tobytes()


class Launch:
    """`values` are those of the program's formula, and `float_scalars` maps slots to scalar arguments.

    `diagnostic` makes the launch that says which thread failed, and where. The launcher sets the rest:
    whether the shaders need no more verifying, whether no plainer form is left, the time it took to
    make them, and how to get their text after each of the compiler's stages.
    """

    verified = plain = False
    seconds = 0.0
    dump_stages: Callable[[], dict[str, str]]

    def __init__(
        self,
        program: Program,
        values: Sequence[Number],
        rank: int,
        float_scalars: FloatScalars,
        diagnostic: Callable[[], Launch],
    ) -> None:
        self.program, self.rank, self.diagnostic = program, rank, diagnostic
        self.surfaces = tuple(_place(surface, values) for surface in program.surfaces)
        for surface in self.surfaces:
            require_fit(surface.shape, surface.layout, values[0])
        for requirement in program.requirements:
            if not values[requirement.holds]:
                site = requirement.site
                message = messages.fill(site.message, {"value": values[requirement.value]})
                if site.kind == "other":
                    raise LimitError(message)
                raise kernel_error(site.kind, message, site.file, site.line, site.source, (0,) * rank)
        derived = Derived(program.formula, values, float_scalars)
        self.steps = tuple(
            Step(source, values, self.surfaces[source.targets[0]].layout, float_scalars, derived)
            for source in program.passes
            if all(values[slot] for slot in source.rect[2:])
        )
        self.results = tuple(self.surfaces[index] for index in program.results)


def _place(surface: Surface, values: Sequence[Number]) -> Placement:
    shape = tuple(values[slot] for slot in surface.shape)
    row_texels, texels = values[surface.row_texels], values[surface.texels]
    rows = texels // row_texels if row_texels else math.prod(shape[:-1])
    width, height = values[surface.width], values[surface.height]
    columns = (shape[-1] if shape else 1) * surface.encoding.words
    layout = Layout(surface.encoding, rows, columns, row_texels, width, height)
    return Placement.of(shape, surface.dtype, layout)
