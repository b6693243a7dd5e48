"""Copies between numpy arrays and textures: direct where the bytes match, else a chunk at a time."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glkernel._ir.target.layout import Layout

from . import interrupts
from .executor import Executor, Handle, Rect

#: Elements converted or padded at once. A multiple of four, so that a chunk ends with a texel.
CHUNK = 1 << 18
#: Up to this many texels, one padded transfer is cheaper than two exact ones.
_SMALL = 4096
#: Drivers stage a transfer in a buffer of its own size, which this keeps a small part of the peak.
_BAND_BYTES = 4 << 20


def upload(
    executor: Executor, texture: Handle, at: Layout, array: NDArray[Any], dtype: np.dtype[Any]
) -> None:
    if not array.size:
        return
    direct = array.dtype == dtype and array.flags.c_contiguous
    if at.texels <= _SMALL:
        room = at.width * at.height * at.encoding.lanes
        if direct and array.size == room:
            whole = array.ravel()
        else:
            whole = np.zeros(room, dtype)
            _elements(whole, at, array.shape)[...] = array
        executor.write(texture, (0, 0, at.width, at.height), _channels(whole, at))
        return
    for start, texels, chunk in _chunks(array, at, direct):
        if direct and chunk.size == texels * at.encoding.lanes:
            staged = chunk.reshape(-1)
        else:
            staged = np.zeros(texels * at.encoding.lanes, dtype)
            _elements(staged, at, chunk.shape)[...] = chunk
        for rect, part in _rects(start, _channels(staged, at), at.width):
            executor.write(texture, rect, part)


def download(executor: Executor, texture: Handle, at: Layout, out: NDArray[Any]) -> None:
    """Fill the contiguous array `out`."""
    if not out.size:
        return
    if at.texels <= _SMALL:
        room = at.width * at.height * at.encoding.lanes
        whole = out.ravel() if out.size == room else np.empty(room, out.dtype)
        executor.read(texture, (0, 0, at.width, at.height), _channels(whole, at))
        if out.size != room:
            out[...] = _elements(whole, at, out.shape)
        return
    for start, texels, chunk in _chunks(out, at, True):
        direct = chunk.size == texels * at.encoding.lanes
        staged = chunk.reshape(-1) if direct else np.empty(texels * at.encoding.lanes, out.dtype)
        for rect, part in _rects(start, _channels(staged, at), at.width):
            executor.read(texture, rect, part)
        if not direct:
            chunk[...] = _elements(staged, at, chunk.shape)


def _channels(staged: NDArray[Any], at: Layout) -> NDArray[Any]:
    return staged if at.encoding.format == "rgba32f" else staged.view(np.uint8)


def _elements(staged: NDArray[Any], at: Layout, shape: tuple[int, ...]) -> NDArray[Any]:
    """The view of flat texels that leaves their padding out."""
    if len(shape) < 2:
        return staged[: shape[0]] if shape else staged[0, ...]
    strides = [step := staged.itemsize]
    step *= shape[-1] + -shape[-1] % at.encoding.lanes
    for extent in shape[-2::-1]:
        strides.append(step)
        step *= extent
    return np.ndarray(shape, staged.dtype, staged, 0, strides[::-1])


def _chunks(array: NDArray[Any], at: Layout, direct: bool) -> Iterator[tuple[int, int, NDArray[Any]]]:
    """Views that cover `array` in order, each with its first texel and its number of texels."""
    lanes, start = at.encoding.lanes, 0
    if direct and at.columns % lanes == 0:
        views: Iterator[NDArray[Any]] = iter([array.reshape(-1)])
    else:
        views = _views(array)
    for view in views:
        texels = view.size // view.shape[-1] * -(-view.shape[-1] // lanes)
        yield start, texels, view
        start += texels


def _views(array: NDArray[Any]) -> Iterator[NDArray[Any]]:
    step = CHUNK // (array.size // len(array))
    if step:
        for start in range(0, len(array), step):
            yield array[start : start + step]
    else:
        for part in array:
            yield from _views(part)


def _rects(start: int, channels: NDArray[Any], width: int) -> Iterator[tuple[Rect, NDArray[Any]]]:
    """Rectangles that cover a run of texels from `start`, each with its part of `channels`."""
    most_rows = max(1, _BAND_BYTES // (width * 4 * channels.itemsize))
    while channels.size:
        interrupts.check()
        y, x = divmod(start, width)
        left = channels.size // 4
        if x or left < width:
            columns, rows = min(width - x, left), 1
        else:
            columns, rows = width, min(left // width, most_rows)
        yield (x, y, columns, rows), channels[: 4 * columns * rows]
        start, channels = start + columns * rows, channels[4 * columns * rows :]
