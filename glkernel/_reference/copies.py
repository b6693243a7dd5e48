"""Private copies of a function and of what it can reach, which follow a kernel's rules.

The bytecode is kept as it is. Its constants, globals and closure are replaced by copies in which
numbers are `Number`s and library functions are stand-ins, so nothing that other code sees is changed.
"""

from __future__ import annotations

import builtins
import collections
import functools
import inspect
from collections.abc import Iterator
from types import CellType, CodeType, FunctionType, MethodType
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from glkernel._common import intrinsics

from .arrays import given_array, narrowed
from .library import BUILTINS, plain, stand_in
from .numbers import literal
from .rules import rules

#: Marks the globals of a copied function.
COPIED = "__glkernel_reference__"
_IMPORTER = "__glkernel_import__"


def _with_literals(code: CodeType) -> CodeType:
    constants = (_with_literals(c) if isinstance(c, CodeType) else literal(c) for c in code.co_consts)
    return code.replace(co_consts=tuple(constants))


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


class Copier:
    """Gives the kernel's view of whatever its function can reach."""

    def __init__(self, quiet: bool) -> None:
        self.copies: dict[int, tuple[Any, Any]] = {}  # the original is kept so that its id stays its own
        self.builtins = {**BUILTINS, "__import__": self.import_module}
        if quiet:
            self.builtins["print"] = self.builtins["breakpoint"] = lambda *args, **keywords: None

    def import_module(
        self, name: str, scope: Any = None, _: Any = None, names: Any = (), level: Any = 0
    ) -> Any:
        # An unpickled function has an `__import__` of its own.
        importer = (scope or {}).get(_IMPORTER, builtins.__import__)
        module = importer(name, scope, None, names, int(level))
        # The interpreter's own imports, such as that of pdb for breakpoint(), pass a list.
        return module if isinstance(names, list) else self.copy(module)

    def copy(self, value: Any) -> Any:
        if isinstance(value, np.number | np.bool_):
            return literal(value)
        if value is None or isinstance(value, bool | str | bytes) or value is intrinsics.thread:
            return value
        for cls in (int, float, complex):
            if isinstance(value, cls):
                return literal(cls(cast(Any, value)))
        if id(value) not in self.copies:
            self.copies[id(value)] = value, _Captured(value, self)  # what a container sees of itself
            self.copies[id(value)] = value, self.copy_object(value)
        return self.copies[id(value)][1]

    def copy_object(self, value: Any) -> Any:
        if type(value) in (tuple, list):
            return type(value)(map(self.copy, value))
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return tuple.__new__(self.copy(type(value)), map(self.copy, value))
        if isinstance(value, type) and issubclass(value, tuple) and hasattr(value, "_fields"):
            return self.copy_record(value)
        if isinstance(value, np.ndarray):
            return self.copy_array(value)
        if isinstance(value, range):
            return BUILTINS["range"](value.start, value.stop, value.step)
        if isinstance(value, np.dtype) or isinstance(value, type) and issubclass(value, BaseException):
            return value
        if value is print or value is breakpoint:
            return self.builtins[value.__name__]
        if callable(value) and (replacement := stand_in(value)) is not None:
            return replacement
        if isinstance(value, FunctionType):
            return self.copy_function(value)
        if isinstance(value, MethodType):
            return MethodType(self.copy(value.__func__), self.copy(value.__self__))
        if isinstance(value, functools.partial):
            keywords = {name: self.copy(item) for name, item in value.keywords.items()}
            return functools.partial(self.copy(value.func), *self.copy(value.args), **keywords)
        return _Captured(value, self)

    def copy_array(self, array: NDArray[Any]) -> Any:
        if not array.ndim:
            return self.copy(array[()])
        is_narrowed = array.dtype.kind in "biufc" and not rules.get().precision.full
        return given_array(narrowed(array) if is_narrowed else array, True, array.dtype)

    def copy_record(self, record: type) -> type:
        """A subclass of a named tuple, with copies of the methods that the user gave it."""
        copy = type(record.__name__, (record,), {"__slots__": ()})
        self.copies[id(record)] = record, copy
        for name in set(dir(record)) - {"__new__"}:
            member: Any = inspect.getattr_static(record, name, None)
            function = member.fget if isinstance(member, property) else getattr(member, "__func__", member)
            if isinstance(function, FunctionType) and function.__globals__ is not vars(collections):
                copied = self.copy(function)
                setattr(copy, name, copied if member is function else type(member)(copied))
        return copy

    def copy_function(self, function: FunctionType) -> FunctionType:
        scope = {**function.__globals__, "__builtins__": self.builtins, COPIED: True}
        scope[_IMPORTER] = cast(Any, function).__builtins__["__import__"]
        originals = function.__closure__ or ()
        cells = tuple(CellType() for _ in originals)
        copy = FunctionType(_with_literals(function.__code__), scope, function.__name__, None, cells)
        self.copies[id(function)] = function, copy
        copy.__defaults__ = self.copy(function.__defaults__)
        copy.__kwdefaults__ = {name: self.copy(v) for name, v in (function.__kwdefaults__ or {}).items()}
        for name in _names(function.__code__):
            # pytest gives rewritten asserts their tools under names that are not identifiers.
            if name in function.__globals__ and name.isidentifier():
                scope[name] = self.copy(function.__globals__[name])
        for cell, original in zip(cells, originals, strict=True):
            if original != CellType():
                cell.cell_contents = self.copy(original.cell_contents)
        return copy


class _Captured:
    """A module, a settings object or the like. What is read from it is copied in turn."""

    def __init__(self, target: Any, copier: Copier) -> None:
        self.__target, self.__copier = target, copier

    def __getattr__(self, name: str) -> Any:
        return self.__copier.copy(getattr(self.__target, name))

    def __getitem__(self, key: Any) -> Any:
        key = key.__target if isinstance(key, _Captured) else plain(key)  # noqa: SLF001
        return self.__copier.copy(self.__target[key])

    def __iter__(self) -> Iterator[Any]:
        return map(self.__copier.copy, self.__target)

    def __len__(self) -> int:
        return len(self.__target)

    def __bool__(self) -> bool:
        return bool(self.__target)

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        target, copy = self.__target, self.__copier.copy
        if hasattr(target, "__wrapped__"):
            return copy(target.__wrapped__)(*args, **keywords)
        if isinstance(method := inspect.getattr_static(type(target), "__call__"), FunctionType):
            return copy(method)(self, *args, **keywords)
        return copy(target(*plain(args), **{name: plain(value) for name, value in keywords.items()}))

    def __eq__(self, other: object) -> bool:
        return bool(self.__target == (other.__target if isinstance(other, _Captured) else plain(other)))

    def __hash__(self) -> int:
        return hash(self.__target)

    def __repr__(self) -> str:
        return repr(self.__target)
