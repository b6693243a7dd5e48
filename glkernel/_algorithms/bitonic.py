"""Bitonic sort, with one pass for each stage of the network.

Each merge begins by pairing mirror images, so that every comparison puts the smaller value first.
Elements past the end of a slice would then never move, and any length sorts without padding.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from glkernel import Array, kernel, thread

from .views import element, position


def _before(a: Any, b: Any) -> Any:
    """numpy's order: NaN comes last."""
    return a < b or (b != b and a == a)


def _partner(i: int, span: int, mirrored: bool) -> int:
    offset = i % (2 * span)
    across = 2 * span - 1 - offset if mirrored else (offset + span if offset < span else offset - span)
    return abs(i - offset + across)  # it is never negative, and saying so spares an index check


def _texel_partner(texels: int) -> int:
    """`_partner` along a row, written so that four threads visibly read one texel."""
    return 4 * _partner(thread.x // 4, texels, False) + thread.x % 4


def _exchanged(keys: Any, partner: int) -> Any:
    mine = element(keys, position())
    if partner >= keys.shape[1]:
        return mine
    other = element(keys, partner)
    swap = _before(other, mine) if partner > position() else _before(mine, other)
    return other if swap else mine


def _exchanged_pair(keys: Any, tags: Any, partner: int) -> tuple[Any, Any]:
    key, tag = element(keys, position()), element(tags, position())
    if partner >= keys.shape[1]:
        return key, tag
    other_key, other_tag = element(keys, partner), element(tags, partner)
    if partner > position():
        swap = _before(other_key, key) or (other_tag < tag and not _before(key, other_key))
    else:
        swap = _before(key, other_key) or (tag < other_tag and not _before(other_key, key))
    return (other_key, other_tag) if swap else (key, tag)


@kernel
def _exchange(keys: Any, span: int, mirrored: bool) -> Any:
    return _exchanged(keys, _partner(position(), span, mirrored))


@kernel
def _exchange_texels(keys: Any, texels: int) -> Any:
    return _exchanged(keys, _texel_partner(texels))


@kernel
def _exchange_pairs(keys: Any, tags: Any, span: int, mirrored: bool) -> tuple[Any, Any]:
    return _exchanged_pair(keys, tags, _partner(position(), span, mirrored))


@kernel
def _exchange_texel_pairs(keys: Any, tags: Any, texels: int) -> tuple[Any, Any]:
    return _exchanged_pair(keys, tags, _texel_partner(texels))


def _network(view: Array) -> Iterator[tuple[int, bool, bool]]:
    """For each pass: the span, whether partners are mirrored, and whether whole texels pair up."""
    for merge in range((view.shape[1] - 1).bit_length()):
        for step in range(merge, -1, -1):
            yield 1 << step, step == merge, view.ndim == 2 and 2 <= step < merge


def sort(keys: Array) -> Array:
    """Sort a view along axis 1, with NaN last."""
    for span, mirrored, by_texel in _network(keys):
        if by_texel:
            keys = _exchange_texels.launch(keys, span // 4, shape=keys.shape)
        else:
            keys = _exchange.launch(keys, span, mirrored, shape=keys.shape)
    return keys


def sort_pairs(keys: Array, tags: Array) -> tuple[Array, Array]:
    """`sort` with a tag that moves with each key, and orders equal keys."""
    for span, mirrored, by_texel in _network(keys):
        if by_texel:
            keys, tags = _exchange_texel_pairs.launch(keys, tags, span // 4, shape=keys.shape)
        else:
            keys, tags = _exchange_pairs.launch(keys, tags, span, mirrored, shape=keys.shape)
    return keys, tags
