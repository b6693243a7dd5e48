"""Dicts that stay small."""

from __future__ import annotations

from typing import TypeVar

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


def remember(cache: dict[_Key, _Value], key: _Key, value: _Value, most: int) -> _Value:
    """Store `value` as the newest entry, and drop the oldest beyond `most`. This needs no lock."""
    cache.pop(key, None)
    cache[key] = value
    if len(cache) > most:
        for oldest in list(cache)[:-most]:
            cache.pop(oldest, None)
    return value
