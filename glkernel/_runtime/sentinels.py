"""Finds the texels that a draw left unwritten without counting fragments, as _js/checks.js does.

The target is first filled with a sentinel, an unlikely colour, and afterwards read back and searched
for it. A result can have that colour by chance, so what is found is drawn again over a second sentinel.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glkernel._ir.types import Format

from .executor import Draw, Executor, Rect

_BYTES = np.array([[167, 27, 227, 89], [61, 211, 13, 181]], np.uint8)
SENTINELS: dict[Format, NDArray[Any]] = {"rgba8": _BYTES, "rgba32f": _BYTES / np.float32(256)}
_BAND_TEXELS = 1 << 18


def draw_and_check(executor: Executor, draw: Draw, width: int, height: int, format: Format) -> bool:
    """Draw, wait, and say whether it wrote every texel that it had to. The sizes are the target's."""
    assert draw.texels is not None
    target, (first, second) = draw.targets[0], SENTINELS[format]
    bands = list(_bands(draw.rect or (0, 0, width, height), width, draw.texels))

    def fill(band: Rect, sentinel: NDArray[Any]) -> None:
        executor.write(target, band, np.tile(sentinel, band[2] * band[3]))

    def find(band: Rect, sentinel: NDArray[Any]) -> NDArray[np.intp]:
        texels = np.empty((band[2] * band[3], 4), sentinel.dtype)
        executor.read(target, band, texels)
        likely = np.flatnonzero(texels[:, 0] == sentinel[0])
        return likely.compress((texels[likely] == sentinel).all(axis=1))

    for band in bands:
        fill(band, first)
    executor.draw(replace(draw, texels=None))
    for band in bands:
        if len(suspects := find(band, first)):
            fill(band, second)
            executor.draw(replace(draw, texels=None, rect=band))
            if np.isin(suspects, find(band, second)).any():
                return False
    return True


def _bands(rect: Rect, width: int, texels: int) -> Iterator[Rect]:
    """The part of `rect` among the first `texels` texels: whole rows, then the start of one more."""
    x, y, columns, rows = rect
    last_row, in_last_row = divmod(texels, width)
    end, step = min(y + rows, last_row), max(1, _BAND_TEXELS // columns)
    for top in range(y, end, step):
        yield x, top, columns, min(step, end - top)
    if y <= last_row < y + rows and x < in_last_row:
        yield x, last_row, min(columns, in_last_row - x), 1
