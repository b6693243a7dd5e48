"""Where an array's elements lie in a 2D texture.

A *row* is a run along the last axis. It is padded to whole texels, so the four lanes of a texel
always share every other index, whatever the row's length:

    shape (3, 6), four lanes     a00 a01 a02 a03 | a04 a05  .   .
                                 a10 a11 a12 a13 | a14 a15  .   .
                                 a20 a21 a22 a23 | a24 a25  .   .

Texels follow each other in that order and wrap at the texture's width. The width is one row where
that gives a well-proportioned texture, which keeps neighbours close in both directions. Otherwise
it is a power of two, which shaders divide by exactly and cheaply.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from glkernel._common.errors import LimitError
from glkernel._ir.types import ELEMENTS, DType, Format

from . import formula as f

#: A texture's width, height and format.
Size = tuple[int, int, Format]

#: Rasterisers shade blocks of pixels, so a texture thinner than this wastes much of each block.
_THINNEST = 16


@dataclass(frozen=True)
class Encoding:
    """How a dtype is stored: four elements a texel, or one as little-endian bytes in `words` texels."""

    format: Format
    lanes: int
    words: int = 1


def encoding(dtype: DType, float_textures: bool) -> Encoding:
    channel = ELEMENTS[dtype].channel
    usable = float_textures or channel == "rgba8"
    return Encoding(channel, 4) if channel and usable else Encoding("rgba8", 1, ELEMENTS[dtype].words)


def rows_and_texels(shape: Sequence[f.Expr], lanes: f.Expr | int, words: int = 1) -> tuple[f.Expr, f.Expr]:
    """The number of rows, and of texels in each."""
    return math.prod(shape[:-1], start=f.ONE), f.ceil_div(shape[-1] if shape else f.ONE, lanes) * words


def texture_size(
    rows: f.Expr, row_texels: f.Expr, max_size: f.Expr, stretch: int = 1
) -> tuple[f.Expr, f.Expr]:
    """Width and height. The array fits if the height is at most `max_size`.

    A `stretch` above 1, a power of two, asks for a wrapped texture that many times wider.
    """
    texels = f.maximum(rows * row_texels, 1)
    widest = f.power_of_two(max_size + 1) // 2
    # About square, but wider when small: llvmpipe gives each core a tile of 64 x 64 pixels.
    area = f.maximum(texels, f.minimum(texels * texels // 256, 1 << 18))
    wrapped = f.minimum(f.power_of_two(area, root=2) * stretch, widest)
    wrapped = f.choose(f.at_most(texels, wrapped * max_size), wrapped, max_size)
    fits = f.at_most(f.maximum(rows, row_texels), max_size)
    as_grid = fits * f.at_most(_THINNEST, f.minimum(rows, row_texels)) * int(stretch == 1)
    width = f.choose(as_grid, row_texels, wrapped)
    return width, f.ceil_div(texels, width)


def _layout_formula() -> tuple[f.Formula, tuple[int, ...]]:
    rows, columns, lanes, max_size = (f.given(slot, 0) for slot in range(4))
    _, row_texels = rows_and_texels([columns], lanes)
    builder = f.FormulaBuilder(4)
    slots = tuple(map(builder.slot, (row_texels, *texture_size(rows, row_texels, max_size))))
    return builder.build(), slots


#: From (rows, columns, lanes, max_size) to the slots of (row_texels, width, height).
LAYOUT_FORMULA, LAYOUT_SLOTS = _layout_formula()


@dataclass(frozen=True)
class Layout:
    """One array's place in its texture. `columns` counts words. Padding holds anything."""

    encoding: Encoding
    rows: int
    columns: int
    row_texels: int
    width: int
    height: int

    @cached_property
    def texels(self) -> int:
        return self.rows * self.row_texels

    @cached_property
    def capacity(self) -> int:
        """The elements that the texture could hold."""
        return self.width * self.height * self.encoding.lanes


@lru_cache(maxsize=1024)
def layout(shape: tuple[int, ...], stored: Encoding, max_size: int) -> Layout:
    """The layout of an uploaded array. Raises LimitError if no texture holds it."""
    rows, columns = math.prod(shape[:-1]), (shape[-1] if shape else 1) * stored.words
    values = LAYOUT_FORMULA.evaluate((rows, columns, stored.lanes, max_size))
    found = Layout(stored, rows, columns, *(values[slot] for slot in LAYOUT_SLOTS))
    require_fit(shape, found, max_size)
    return found


def require_fit(shape: tuple[int, ...], found: Layout, max_size: int) -> None:
    if found.height > max_size:
        narrower = ", or use a dtype of 32 bits" if found.encoding.words > 1 else ""
        raise LimitError(
            f"an array of shape {shape} ({math.prod(shape)} elements) needs {found.texels} texels, "
            f"{found.texels - max_size**2} more than the largest texture has "
            f"({max_size} x {max_size} = {max_size**2}). Split the work into smaller pieces{narrower}."
        )
