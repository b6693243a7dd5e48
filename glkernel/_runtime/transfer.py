"""Copies between numpy arrays and textures: direct where the bytes match, else a chunk at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glkernel._ir.target.layout import Layout

from . import interrupts
from .executor import Band, Executor, Handle, Rect, Staging

#: Elements converted or padded at once. A multiple of four, so that a chunk ends with a texel.
CHUNK = 1 << 18
#: Up to this many texels, one padded transfer is cheaper than two exact ones.
_SMALL = 4096
#: From this many bytes, a transfer goes through the executor's staging memory, if it has any.
#: On NVIDIA a direct upload of a few megabytes only looks as fast: the next draw pays for it.
_LARGE_BYTES = 512 << 10
#: numpy is several times faster along rows shorter than this if it copies a column at a time.
_SHORT_ROW = 8
#: Beyond this length it is quicker to clear each row's padding than the whole band.
_LONG_ROW = 256
#: Drivers stage a transfer in a buffer of its own size, which this keeps a small part of the peak.
_BAND_BYTES = 4 << 20


def upload(
    executor: Executor, texture: Handle, at: Layout, array: NDArray[Any], dtype: np.dtype[Any]
) -> None:
    direct = array.dtype == dtype and array.flags.c_contiguous
    if at.texels <= _SMALL:
        if direct and array.size == at.capacity:
            executor.write(texture, (0, 0, at.width, at.height), array)
        elif array.size:
            whole = np.zeros(at.capacity, dtype)
            _elements(whole, at, array.shape)[...] = array
            executor.write(texture, (0, 0, at.width, at.height), whole)
        return
    if reserved := _reserve(executor, at):
        errors = None if array.dtype == dtype else {**np.geterr(), "call": np.geterrcall()}
        reserved[0].write(texture, _bands(array, at, reserved[1], partial(_stage, at, dtype, errors)))
        return
    for start, texels, chunk in _chunks(array, at, array.size if direct else CHUNK, CHUNK):
        if direct and chunk.size == texels * at.encoding.lanes:
            staged = chunk.reshape(-1)
        else:
            staged = np.zeros(texels * at.encoding.lanes, dtype)
            _copy(_elements(staged, at, chunk.shape), chunk)
        for rect, part in _parts(start, _channels(staged, at), at):
            executor.write(texture, rect, part)


def download(executor: Executor, texture: Handle, at: Layout, out: NDArray[Any]) -> None:
    """Fill `out`, which has the stored dtype and any strides."""
    direct = out.flags.carray
    if at.texels <= _SMALL:
        if direct and out.size == at.capacity:
            executor.read(texture, (0, 0, at.width, at.height), out)
        elif out.size:
            whole = np.empty(at.capacity, out.dtype)
            executor.read(texture, (0, 0, at.width, at.height), whole)
            out[...] = _elements(whole, at, out.shape)
        return
    if reserved := _reserve(executor, at):
        reserved[0].read(texture, _bands(out, at, reserved[1], partial(_unstage, at)))
        return
    for start, texels, chunk in _chunks(out, at, out.size if direct else CHUNK, CHUNK):
        in_place = direct and chunk.size == texels * at.encoding.lanes
        staged = chunk.reshape(-1) if in_place else np.empty(texels * at.encoding.lanes, out.dtype)
        for rect, part in _parts(start, _channels(staged, at), at):
            executor.read(texture, rect, part)
        if not in_place:
            _copy(chunk, _elements(staged, at, chunk.shape))


def _reserve(executor: Executor, at: Layout) -> tuple[Staging, int] | None:
    """The staging memory and the most bytes for a band, if the transfer should go that way."""
    size = at.texels * _texel_bytes(at)
    staging = executor.staging() if size >= _LARGE_BYTES else None
    return (staging, most) if staging and (most := staging.reserve(size)) else None


def _stage(at: Layout, dtype: np.dtype[Any], errors: Any, chunk: NDArray[Any], slot: NDArray[Any]) -> None:
    """`errors` says what the caller's thread does about an overflow, where there is a conversion."""
    staged = slot.view(dtype)
    if chunk.size < staged.size:
        if chunk.shape[-1] < _LONG_ROW:
            slot.fill(0)
        else:
            staged.reshape(chunk.size // chunk.shape[-1], -1)[:, chunk.shape[-1] :] = 0
    elements = _elements(staged, at, chunk.shape)
    if errors is None:
        _copy(elements, chunk)
    else:
        with np.errstate(**errors):
            _copy(elements, chunk)


def _unstage(at: Layout, chunk: NDArray[Any], slot: NDArray[Any]) -> None:
    _copy(chunk, _elements(slot.view(chunk.dtype), at, chunk.shape))


def _copy(target: NDArray[Any], source: NDArray[Any]) -> None:
    columns = source.shape[-1]
    if columns < _SHORT_ROW and not (source.flags.c_contiguous and target.flags.c_contiguous):
        for column in range(columns):
            target[..., column] = source[..., column]
    else:
        target[...] = source


def _texel_bytes(at: Layout) -> int:
    return 16 if at.encoding.format == "rgba32f" else 4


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


def _bands(array: NDArray[Any], at: Layout, most: int, copy: Callable[..., None]) -> Iterator[Band]:
    """Chunks that take at most `most` bytes with their padding. `copy` is given one and its bytes."""
    texel, texels = _texel_bytes(at), most // _texel_bytes(at)
    whole_rows = texels // at.width * at.width or texels
    padded = texels * at.columns // at.row_texels // 4 * 4
    for start, count, chunk in _chunks(array, at, whole_rows * at.encoding.lanes, padded):
        rects = [(rect, first * texel) for rect, first in _rects(start, count, at)]
        yield Band(rects, count * texel, partial(copy, chunk))


def _chunks(array: NDArray[Any], at: Layout, flat: int, most: int) -> Iterator[tuple[int, int, NDArray[Any]]]:
    """Views that cover `array` in order, each with its first texel and its number of texels.

    They have up to `flat` elements if it is contiguous with no padding between rows, else up to `most`.
    """
    lanes, start = at.encoding.lanes, 0
    if array.flags.c_contiguous and at.columns % lanes == 0:
        array, most = array.reshape(-1), flat
    for view in _views(array, most):
        texels = view.size // view.shape[-1] * -(-view.shape[-1] // lanes)
        yield start, texels, view
        start += texels


def _views(array: NDArray[Any], most: int) -> Iterator[NDArray[Any]]:
    step = most // (array.size // len(array))
    if step:
        for start in range(0, len(array), step):
            yield array[start : start + step]
    else:
        for part in array:
            yield from _views(part, most)


def _parts(start: int, channels: NDArray[Any], at: Layout) -> Iterator[tuple[Rect, NDArray[Any]]]:
    """Rectangles that cover a run of texels from `start`, each with its part of `channels`."""
    for rect, first in _rects(start, channels.size // 4, at):
        interrupts.check()
        yield rect, channels[4 * first : 4 * (first + rect[2] * rect[3])]


def _rects(start: int, texels: int, at: Layout) -> Iterator[tuple[Rect, int]]:
    """Rectangles that cover a run of texels from `start`, each with the number of those before it."""
    width, done = at.width, 0
    most_rows = max(1, _BAND_BYTES // (width * _texel_bytes(at)))
    while left := texels - done:
        y, x = divmod(start + done, width)
        if x or left < width:
            columns, rows = min(width - x, left), 1
        else:
            columns, rows = width, min(left // width, most_rows)
        yield (x, y, columns, rows), done
        done += columns * rows
