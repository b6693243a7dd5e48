"""Remembering what a kernel read from outside itself, to notice when any of it changes."""

from __future__ import annotations

import operator
import struct
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from types import CellType, FunctionType, MethodType
from typing import Any

import numpy as np

MISSING: Any = object()


class Captures:
    """The globals, closure cells, attributes and container contents that were compiled in."""

    def __init__(self, alike: Callable[[Any, Any], bool] | None = None) -> None:
        self._alike = alike or same
        self._watched: list[tuple[Callable[[], Any], Any]] = []
        self._known: dict[Hashable, tuple[object, Any]] = {}

    def unchanged(self) -> bool:
        """Whether each would be read with the same type and bits now."""
        try:
            for read, expected in self._watched:
                if (found := read()) is not expected and not self._alike(found, expected):
                    return False
        except Exception:  # Compiling again reports it, with the user's line.
            return False
        return True

    def watch(self, read: Callable[[], Any]) -> Any:
        """Call `read` now, and again before every launch."""
        value = read()
        self._watched.append((read, value))
        return value

    def _once(self, owner: object, key: Hashable, read: Callable[[], Any]) -> Any:
        identity = id(owner), key
        if identity not in self._known:
            self._known[identity] = owner, self.watch(read)
        return self._known[identity][1]

    def variable(self, namespace: dict[str, Any], name: str) -> Any:
        return self._once(namespace, name, partial(namespace.get, name, MISSING))

    def cell(self, cell: CellType) -> Any:
        try:
            return self._once(cell, None, partial(getattr, cell, "cell_contents"))
        except ValueError:
            return MISSING

    def attribute(self, owner: object, name: str) -> Any:
        return self._once(owner, ("attribute", name), partial(getattr, owner, name, MISSING))

    def items(self, container: Any) -> tuple[Any, ...]:
        items: tuple[Any, ...] = self._once(container, "items", partial(tuple, container))
        return items

    def entry(self, mapping: Any, key: Hashable) -> Any:
        return self._once(mapping, ("entry", key), partial(mapping.get, key, MISSING))

    def item(self, mapping: Any, key: Hashable) -> Any:
        """`mapping[key]`, which a subclass need not keep in step with `get`."""
        return self._once(mapping, ("item", key), partial(_item, mapping, key))

    def members(self, cls: type) -> None:
        """All that a named tuple's class and its bases define, as any of it may be an operator."""
        for base in cls.__mro__[:-1]:
            if base is not tuple:
                self._once(base, "members", partial(_members, vars(base)))

    def module(self, function: FunctionType, name: str, names: tuple[str, ...], level: int = 0) -> Any:
        """What an import statement in `function` finds."""
        importer = builtins_of(function)["__import__"]
        read = partial(importer, name, function.__globals__, None, names, level)
        return self._once(function, ("import", name, names, level), read)

    def function(self, function: FunctionType) -> None:
        """Tools that reload modules swap a function's code in place."""
        self.attribute(function, "__code__")


def _item(mapping: Any, key: Hashable) -> Any:
    try:
        return mapping[key]
    except KeyError:
        return MISSING


def _members(namespace: Mapping[str, Any]) -> tuple[Any, ...]:
    return tuple(namespace.values())


def builtins_of(function: Any) -> dict[str, Any]:
    """Those of an unpickled function have an `__import__` of their own."""
    namespace: dict[str, Any] = function.__builtins__
    return namespace


def same(a: Any, b: Any) -> bool:
    """Whether two captured values compile alike: 1, 1.0 and True differ, as do 0.0 and -0.0."""
    if a is b:
        return True
    if type(a) is not type(b):
        return False
    if isinstance(a, np.generic):
        return bool(a.tobytes() == b.tobytes())
    if isinstance(a, float):
        return struct.pack("d", a) == struct.pack("d", b)
    if isinstance(a, tuple | list):
        if getattr(a, "__dict__", None) or getattr(b, "__dict__", None):
            return False
        return len(a) == len(b) and (all(map(operator.is_, a, b)) or all(map(same, a, b)))
    if isinstance(a, range | slice):  # Empty ranges are all equal.
        return same((a.start, a.stop, a.step), (b.start, b.stop, b.step))
    return isinstance(a, int | str | bytes | MethodType) and bool(a == b)
