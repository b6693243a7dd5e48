"""Everything outside itself that a pipeline's Python may read.

Unlike a kernel, it is run and not compiled, so this errs towards too much: every global, attribute
and item that its code, or any of the user's code that it can reach, has a name for.
"""

from __future__ import annotations

import functools
import inspect
from collections import deque
from collections.abc import Callable, Mapping
from types import FunctionType, MemberDescriptorType, MethodType
from typing import Any

import numpy as np

from ..frontend.captures import MISSING, Captures
from ..frontend.source import is_installed, nested_code
from ..runtime.array import Array
from ..runtime.device import Device

_INERT = (bool, int, float, complex, str, bytes, range, type(None), np.generic, np.dtype, Array, Device)
#: Methods that run without being named.
_IMPLICIT = ("__call__", "__init__", "__getitem__", "__iter__", "__len__", "__getattr__", "__wrapped__")


def watch(function: Callable[..., Any]) -> Callable[[], bool]:
    """A test of whether all that `function` may read is as it is now."""
    return _Walk(function).captures.unchanged


class _Walk:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.captures = Captures()
        self._names: dict[str, None] = dict.fromkeys(_IMPLICIT)
        self._seen: dict[int, object] = {}
        self._owners: list[tuple[object, int]] = []  # with how many of the names each has been asked for
        self._pending: list[object] = []
        self._package = _package(function)
        self._visit(function)
        while True:
            while self._pending:
                self._visit(self._pending.pop())
            names = list(self._names)
            for index, (owner, asked) in enumerate(self._owners):
                self._owners[index] = owner, len(names)
                for name in names[asked:]:
                    self._attribute(owner, name)
            if not self._pending:
                break

    def _visit(self, value: Any) -> None:
        if isinstance(value, _INERT) or value is MISSING or id(value) in self._seen:
            return
        self._seen[id(value)] = value
        if isinstance(value, FunctionType):
            self._function(value)
        elif isinstance(value, MethodType):
            self._pending += value.__func__, value.__self__
        elif isinstance(value, functools.partial):
            self._pending += value.func, value.args, value.keywords
        elif isinstance(value, property | classmethod | staticmethod):
            self._pending.append(value.fget if isinstance(value, property) else value.__func__)
        elif isinstance(value, Mapping):
            self.captures.items(value)
            self._pending += self.captures.watch(lambda: tuple(value.values()))
        elif isinstance(value, tuple | list | set | frozenset | deque):
            self._pending += self.captures.items(value)
        elif hasattr(type(value), "__array__"):
            self.captures.watch(lambda: _contents(value))
        elif type(value).__module__.startswith("glkernel."):
            # A kernel watches its own captures. A pipeline that is called from this one is part of it.
            self._pending.append(getattr(value, "_body", None))
        else:
            self._owners.append((value, 0))

    def _is_library(self, function: FunctionType) -> bool:
        """Whether it is ours, or installed in a package other than the pipeline's. Those are not followed."""
        return is_installed(function.__globals__) and _package(function) != self._package

    def _function(self, function: FunctionType) -> None:
        if self._is_library(function):
            self._pending.append(getattr(function, "__wrapped__", None))
            return
        captures = self.captures
        captures.function(function)
        self._pending += [captures.cell(cell) for cell in function.__closure__ or ()]
        self._pending += [captures.attribute(function, name) for name in ("__defaults__", "__kwdefaults__")]
        self._owners.append((function, 0))
        for code in nested_code(function.__code__):
            self._names |= dict.fromkeys(code.co_names)
            self._names |= {
                text: None for text in code.co_consts if isinstance(text, str) and text.isidentifier()
            }
            self._pending += [captures.variable(function.__globals__, name) for name in code.co_names]

    def _attribute(self, owner: object, name: str) -> None:
        found = inspect.getattr_static(owner, name, MISSING)
        if isinstance(found, FunctionType | property | classmethod | staticmethod):
            # Reading these may make a new object each time, or run code; what they read is watched instead.
            self._pending.append(found)
            if isinstance(found, FunctionType):
                self.captures.attribute(owner, name)
        elif isinstance(found, MemberDescriptorType) or (
            found is not MISSING and not hasattr(found, "__get__")
        ):
            self._pending.append(self.captures.attribute(owner, name))


def _package(function: Callable[..., Any]) -> str:
    return (function.__module__ or "").partition(".")[0]


def _contents(value: Any) -> tuple[object, ...]:
    try:
        array = np.asanyarray(value)
    except (TypeError, RuntimeError):  # such as a tensor on a GPU, which only its identity stands for
        return ()
    return array.shape, array.dtype.str, tuple(array.flat) if array.dtype.hasobject else array.tobytes()
