"""A member of an enum that differs between threads. It is a `Choice` among all the members."""

from __future__ import annotations

from enum import Enum

from .values import Choice, Foreign, Value


def members(value: Value) -> list[Enum]:
    """Those of the enum that the value belongs to, or none. A combination of flags belongs to none."""
    sample = value.options[0] if isinstance(value, Choice) else value
    if not (isinstance(sample, Foreign) and isinstance(sample.obj, Enum)):
        return []
    found = list(type(sample.obj))
    return found if any(member is sample.obj for member in found) else []


def are_of_one(*values: Value) -> bool:
    first, *others = ([*map(id, members(value))] for value in values)
    return bool(first) and all(other == first for other in others)


def position(value: Value) -> Value:
    return value.index if isinstance(value, Choice) else [*map(id, members(value))].index(id(value.obj))


def member(model: Value, index: Value) -> Choice:
    """The one at this position in the enum of `model`."""
    return Choice(index, tuple(map(Foreign, members(model))))
