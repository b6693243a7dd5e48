"""What the host knows before a draw, and what a variant of a kernel assumes about it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from glkernel import _ir as ir
from glkernel._ir.target import formula as f
from glkernel._ir.target.layout import Encoding, encoding, rows_and_texels, texture_size
from glkernel._ir.target.profile import Target
from glkernel._ir.target.program import Site
from glkernel._ir.target.scalars import has_digits
from glkernel._ir.types import NARROW

BEYOND_FLOAT_INTEGERS = (
    'beyond +-2**24 (16777216), the most that integers="float" holds exactly. '
    'Use a device with integers="int", or compute with floats'
)
_LARGE = 1 << 14
_LONGEST_CONSTANT_AXIS = 16


@dataclass(frozen=True)
class SymbolicLayout:
    """An array's shape and texture, as expressions over a call's inputs."""

    encoding: Encoding
    shape: tuple[f.Expr, ...]
    width: f.Expr
    height: f.Expr

    @property
    def rows(self) -> f.Expr:
        return rows_and_texels(self.shape, self.encoding.lanes)[0]

    @property
    def row_texels(self) -> f.Expr:
        return rows_and_texels(self.shape, self.encoding.lanes, self.encoding.words)[1]

    @property
    def texels(self) -> f.Expr:
        return self.rows * self.row_texels


def _parts(scalar: ir.Scalar) -> list[ir.Scalar]:
    name, type = scalar.name, scalar.type
    if type in NARROW:
        return [scalar]
    if type.kind == "c":
        return [p for part in ("real", "imag") for p in _parts(ir.Scalar(f"{name}_{part}", type.part))]
    digits = [ir.Scalar(f"{name}_digit", ir.FLOAT) for _ in range(4 * has_digits(type))]
    return [ir.Scalar(name, ir.FLOAT if type.kind == "f" else ir.INT), *digits]


class Host:
    """The inputs of `Program.formula` as symbols, and the conditions that the compiler relies on.

    `example` is the call being compiled for. A pass asks `assume(condition)`; if it holds for the
    example, the variant depends on it, and the host tests it again for each later call.
    """

    def __init__(
        self, kernel: ir.Kernel, target: Target, example: Sequence[f.Number] | None, stretch: int = 1
    ) -> None:
        self.target = target
        self.assumed: dict[f.Expr, None] = {}
        self.missed: dict[f.Expr, None] = {}
        self.requirements: dict[f.Expr, tuple[f.Expr, Site]] = {}
        self._span = kernel.span
        self._stretch = stretch
        self._largest = min(target.integer_range[1], 1 << 30)

        large = example is not None and math.prod(example[1 : 1 + kernel.rank]) >= _LARGE
        self._constants_from = example if target.constant_axes and large else None

        slots = count()
        self.max_size = f.given(next(slots), 1, 1 << 16)
        self.shape = tuple(self._extent(next(slots), 1, "the launch") for _ in range(kernel.rank))
        self.placements: dict[ir.Buffer, SymbolicLayout] = {}
        for buffer in kernel.buffers:
            shape = tuple(self._length(next(slots), buffer, axis) for axis in range(buffer.rank))
            width, height = (f.given(next(slots), 1, 1 << 16) for _ in range(2))
            self._place(
                buffer, SymbolicLayout(encoding(buffer.dtype, target.float_textures), shape, width, height)
            )
        #: The narrow scalars that bring each argument, in the order of `scalars.split`.
        self.parts = {scalar: _parts(scalar) for scalar in kernel.scalars}
        self._scalar_slots = {part: next(slots) for parts in self.parts.values() for part in parts}
        self._derived: dict[ir.Scalar, f.Expr] = {}
        self.input_count = next(slots)

        self._values = None if example is None else list(example)
        self._scratch = f.FormulaBuilder(self.input_count)

        # Arrays that lie exactly as the result will then share its uniforms and coordinates.
        for buffer, place in self.placements.items():
            if buffer.rank == kernel.rank > 0:
                twin = self._lay_out(place.encoding, self.shape)
                sizes = zip((*place.shape, place.width), (*twin.shape, twin.width), strict=True)
                if self.prefer(
                    math.prod((f.equal(a, b) for a, b in sizes), start=f.equal(place.height, twin.height))
                ):
                    self.placements[buffer] = twin

    def assume(self, condition: f.Expr) -> bool:
        if condition.low > 0 or condition.high <= 0 or self._values is None:
            return condition.low > 0
        holds = self.holds(condition)
        (self.assumed if holds else self.missed)[condition] = None
        return holds

    def holds(self, condition: f.Expr) -> bool:
        """For the example. This is only for choosing what to assume."""
        if condition.low > 0 or condition.high <= 0 or self._values is None:
            return condition.low > 0
        return bool(self._scratch.value(condition, self._values))

    def prefer(self, condition: f.Expr) -> bool:
        """Assume a condition that only makes for speed. Small launches do without, and share a variant."""
        return self.assume(f.at_most(_LARGE, math.prod(self.shape))) and self.assume(condition)

    def extent(self, extent: ir.Extent) -> f.Expr:
        return (self.shape if extent.buffer is None else self.placements[extent.buffer].shape)[extent.axis]

    def scalar(self, scalar: ir.Scalar) -> f.Expr:
        if scalar in self._derived:
            return self._derived[scalar]
        slot = self._scalar_slots[scalar]
        if scalar.type is not ir.INT:
            return f.given(slot)
        low, high = self.target.integer_range
        if self.target.integers == "float":
            value = f.given(slot)
            message = f"argument '{scalar.name}' is {{value}}, {BEYOND_FLOAT_INTEGERS}"
            self._require(f.at_most(f.maximum(value, -value), high), value, "overflow", message)
        return f.given(slot, low, high)

    def argument(self, scalar: ir.Scalar) -> f.Expr:
        """A real argument of any width, as the host has it."""
        return f.given(self._scalar_slots[self.parts[scalar][0]])

    def derive(self, name: str, value: f.Expr) -> ir.Scalar:
        """A new float32 scalar, which the host works out."""
        self._derived[scalar := ir.Scalar(name, ir.FLOAT)] = value
        return scalar

    def assume_fits(self, scalar: ir.Scalar) -> bool:
        """Whether this variant may take the first part of a wide int for all of it."""
        value, (low, high) = f.given(self._scalar_slots[scalar]), self.target.integer_range
        return self.assume(f.at_most(low, value) * f.at_most(value, high))

    def add_surface(self, buffer: ir.Buffer, shape: tuple[f.Expr, ...]) -> None:
        """Lay out an array that the program draws."""
        self._place(buffer, self._lay_out(encoding(buffer.dtype, self.target.float_textures), shape))

    def _lay_out(self, stored: Encoding, shape: tuple[f.Expr, ...]) -> SymbolicLayout:
        rows, row_texels = rows_and_texels(shape, stored.lanes, stored.words)
        return SymbolicLayout(stored, shape, *texture_size(rows, row_texels, self.max_size, self._stretch))

    def _place(self, buffer: ir.Buffer, layout: SymbolicLayout) -> None:
        self.placements[buffer] = layout
        self._countable(layout.texels, f"'{buffer.name}' takes {{value}} texels")

    def _length(self, slot: int, buffer: ir.Buffer, axis: int) -> f.Expr:
        length = dict(buffer.lengths).get(axis)
        if length is not None:
            message = (
                f"axis {axis} of '{buffer.name}' has length {{value}}, but the kernel's arrays were sized "
                f"for {length}. Export it again with an example of this length."
            )
            self._require(f.equal(f.given(slot), length), f.given(slot), "value", message)
        return f.lift(length) if length else self._extent(slot, 0, f"'{buffer.name}'")

    def _extent(self, slot: int, least: int, owner: str) -> f.Expr:
        if (
            self._constants_from
            and 1 <= (length := int(self._constants_from[slot])) <= _LONGEST_CONSTANT_AXIS
        ):
            self.assumed[f.equal(f.given(slot), length)] = None
            return f.lift(length)
        self._countable(f.given(slot), f"an axis of {owner} is {{value}} long")
        return f.given(slot, least, self._largest)

    def _countable(self, size: f.Expr, what: str) -> None:
        advice = "Split the work into smaller pieces"
        if self.target.integers == "float":
            advice += ', or use a device with integers="int"'
        message = f"{what}, and {self.target.integers} integers count only to {self._largest}. {advice}."
        self._require(f.at_most(size, self._largest), size, "other", message)

    def _require(self, holds: f.Expr, value: f.Expr, kind: ir.FaultKind, message: str) -> None:
        if holds is not f.ONE:
            span = self._span
            self.requirements.setdefault(holds, (value, Site(kind, message, span.file, span.line, span.text)))
