"""Merge sort of records, with a block of them for each thread.

A *record* is a tuple of floats, its *words*, none of them NaN. Records are ordered as tuples are. A *block*
is as many as a fragment can write, with a texel in each draw buffer. So blocks lie across several arrays,
their *planes*, each of shape `(slices, blocks, 4)`.

The first pass sorts each block by a network, and each later one merges pairs of sorted runs. Take the blocks
of two runs in the order of their first records. BlockForm k of their merge is then the middle third of just
three: the one taken after k + 1 others, and the last one taken from each run before it. So a thread searches
among first records alone, and fetches only whole texels.

Neighbouring threads read the same records, and may settle a tie differently. Of records that are equal but
not the same, such as the two zeros, one may therefore take another's place.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from glkernel import Array, Device, Kernel, kernel, thread
from glkernel._common.networks import bitonic_merger, sorting_network

Planes = tuple[Array, ...]

_MOST_PLANES = 8
#: Fewer elements than this do not repay the compiling of shaders so large.
_FEWEST = 1 << 17


class BlockForm(NamedTuple):
    """The form of a block: `size` records, a power of two, of `words` floats each."""

    words: int
    size: int


def block_for(a: Array, words: int) -> BlockForm | None:
    """The largest block that `a`'s device draws at once, or None if merging would not pay.

    While a pipeline is exported there is no device, and the module must suit those with one draw buffer.
    """
    if not (isinstance(a.device, Device) and a.device.limits.float_textures and a.size >= _FEWEST):
        return None
    planes = min(a.device.limits.draw_buffers, _MOST_PLANES)
    if planes < max(words, 4):
        return None
    return BlockForm(words, 1 << (4 * planes // words).bit_length() - 1)


def sort_runs(
    block: BlockForm,
    record_of: Callable[..., Any],
    arguments: tuple[Any, ...],
    shape: tuple[int, int],
    run: int,
) -> Planes:
    """Sort `shape[0]` slices of `shape[1]` records, in runs of the first power of two that reaches `run`.

    The kernel calls `record_of(slice, index, *arguments)`. Records of infinities fill a slice's last block.
    """
    slices, length = shape
    threads = slices, -(-length // block.size)
    planes: Planes = _sort_blocks(block, record_of).launch(arguments, length, shape=threads)
    for level in range(((run - 1) // block.size).bit_length()):
        planes = _merge_runs(block).launch(planes, 1 << level, level + 1, shape=threads)
    return planes


def record_at(planes: Any, block: BlockForm, slice: int, index: int) -> Any:
    """In a kernel: one record. It reads a whole block, which a texel's four threads share."""
    if block.words == 1:
        texels = [plane[slice, index // block.size, index % 4] for plane in planes]
        return (texels[index // 4 % len(texels)],)
    records = [_record(planes, block.words, slice, index // block.size, i) for i in range(block.size)]
    return tuple([record[word] for record in records][index % block.size] for word in range(block.words))


def as_texels(floats: Any) -> Any:
    """In a kernel: the result that draws a block's list of floats as planes."""
    return tuple(floats[i : i + 4] for i in range(0, len(floats), 4))


def _record(planes: Any, words: int, slice: int, block: int, place: int) -> Any:
    return tuple(planes[i // 4][slice, block, i % 4] for i in range(place * words, (place + 1) * words))


def _less(a: Any, b: Any) -> Any:
    less = a[-1] < b[-1]
    for x, y in zip(a[-2::-1], b[-2::-1], strict=True):
        less = x < y or (x == y and less)
    return less


def _either(first: Any, a: Any, b: Any) -> Any:
    return tuple(x if first else y for x, y in zip(a, b, strict=True))


def _exchange(records: Any, i: int, j: int) -> None:
    a, b = records[i], records[j]
    swap = _less(b, a)
    records[i], records[j] = _either(swap, b, a), _either(swap, a, b)


def _sorted_by(network: Any, records: Any) -> Any:
    _ = [_exchange(records, i, j) for i, j in network]  # type: ignore[func-returns-value]  # unlike a loop, always unrolled
    return as_texels([word for record in records for word in record])


@cache
def _sort_blocks(block: BlockForm, record_of: Callable[..., Any]) -> Kernel:
    network, highest = sorting_network(block.size), (math.inf,) * block.words

    @kernel
    def sort_blocks(arguments: Any, length: int) -> Any:
        def record(i: int) -> Any:
            return record_of(thread.y, i, *arguments) if i < length else highest

        return _sorted_by(network, [record(block.size * thread.x + i) for i in range(block.size)])

    return sort_blocks


@cache
def _merge_runs(block: BlockForm) -> Kernel:
    words, size = block
    network, lowest, highest = bitonic_merger(size), (-math.inf,) * words, (math.inf,) * words

    @kernel(checks=False)  # what it reads outside the two runs, it does not use
    def merge_runs(planes: Any, run: int, steps: int) -> Any:
        def read(number: int, place: int) -> Any:
            return _record(planes, words, thread.y, max(number, 0), place)

        start = thread.x // (2 * run) * (2 * run)
        middle, end = min(start + run, thread.shape[1]), min(start + 2 * run, thread.shape[1])
        # Find the next blocks of the two runs, `a` and `b`, whose numbers add up to this.
        total = middle + thread.x + 1
        a, high = max(start, total - end), min(thread.x + 1, middle)
        for _ in range(steps):
            if a < high:
                probe = (a + high) // 2
                if _less(read(total - probe - 1, 0), read(probe, 0)):
                    high = probe
                else:
                    a = probe + 1
        b = total - a
        from_first = a < middle and not (b < end and _less(read(b, 0), read(a, 0)))
        taken, other = (a, b) if from_first else (b, a)
        has_lower, has_across = (a > start, b > middle) if from_first else (b > middle, a > start)

        def median(i: int) -> Any:
            """Two steps of a bitonic merge, which leave the middle third in bitonic order."""
            lower = _either(has_lower, read(taken - 1, i), lowest)
            upper = _either(from_first or b < end, read(taken, i), highest)
            across = _either(has_across, read(other - 1, size - 1 - i), lowest)
            capped = _either(_less(upper, across), upper, across)
            return _either(_less(capped, lower), lower, capped)

        return _sorted_by(network, [median(i) for i in range(size)])

    return merge_runs
