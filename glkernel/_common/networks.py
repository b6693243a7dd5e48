"""Sorting networks. A comparator is two positions, of which the first gets the smaller item."""

from __future__ import annotations

from functools import cache

Network = tuple[tuple[int, int], ...]


@cache
def sorting_network(length: int) -> Network:
    """Batcher's merge exchange, which sorts any number of items."""
    comparators: list[tuple[int, int]] = []
    powers = [1 << bit for bit in reversed(range(max(length - 1, 0).bit_length()))]
    for p in powers:
        for distance, wanted in [(p, 0), *((q - p, p) for q in powers if q > p)]:
            comparators += [(i, i + distance) for i in range(length - distance) if i & p == wanted]
    return tuple(comparators)


@cache
def bitonic_merger(length: int) -> Network:
    """Sorts a power of two of items that rise and then fall, or any rotation of such."""
    spans = [1 << bit for bit in reversed(range((length - 1).bit_length()))]
    return tuple((i, i + span) for span in spans for i in range(length) if not i & span)
