"""Single elements of an array on a device, without downloading all of it."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from glkernel._ir import ELEMENTS
from glkernel._runtime.array import Array

#: About how many texels are read at once. A small read costs nearly as much, in a browser above all.
_PAGE_TEXELS = 4096


class Elements:
    """Has numpy's `shape`, `size` and `item`. The caller holds the device, and minds any fault."""

    def __init__(self, array: Array) -> None:
        self._array, self.shape, self.size = array, array.shape, array.size
        self._element = ELEMENTS[array.placement.dtype]
        self._layout = at = array.placement.layout
        self._page_rows = max(1, _PAGE_TEXELS // at.width)
        self._page_size = self._page_rows * at.width * at.encoding.lanes
        self._pages: dict[int, NDArray[Any]] = {}
        self._strides, stride = [at.encoding.words] * bool(self.shape), at.row_texels * at.encoding.lanes
        for extent in self.shape[-2::-1]:
            self._strides.insert(0, stride)
            stride *= extent

    def item(self, *index: int) -> Any:
        first, element = sum(map(int.__mul__, index, self._strides)), self._element
        if element.stored == element.dtype:
            return self._word(first)
        words = np.array([self._word(first + word) for word in range(element.words)], element.stored)
        return (
            words.view(element.dtype) if element.stored == "int32" else words.astype(element.dtype)
        ).item()

    def _word(self, place: int) -> Any:
        number, offset = divmod(place, self._page_size)
        page = self._pages.get(number)
        return (self._read(number) if page is None else page).item(offset)

    def _read(self, number: int) -> NDArray[Any]:
        array, at, first = self._array, self._layout, number * self._page_rows
        rows = min(self._page_rows, at.height - first)
        texels = np.empty(rows * at.width * 4, np.float32 if at.encoding.format == "rgba32f" else np.uint8)
        array.device.executor.read(array.texture.handle, (0, first, at.width, rows), texels)
        page = self._pages[number] = texels.view(self._element.stored)
        return page
