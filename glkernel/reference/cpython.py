"""Runs the user's own function for one thread. No part of the compiler is involved.

The function's bytecode runs as it is. It gets private copies of its constants, globals and closure
in which numbers are `Number`s and library functions follow the kernel's rules, so nothing that other
code can see is changed.
"""

from __future__ import annotations

import builtins
import functools
import inspect
import linecache
import operator
import traceback
from collections.abc import Callable, Iterator, Sequence
from types import CellType, CodeType, FunctionType, MethodType
from typing import Any

import numpy as np

from .. import _intrinsics
from .._errors import KernelError, kernel_error
from .library import BUILTINS, plain, stand_in
from .numbers import CheckedArray, Number, Rules, literal, rules, variable

_FAULT_KINDS: dict[type[Exception], str] = {
    IndexError: "index",
    ZeroDivisionError: "zero_division",
    OverflowError: "overflow",
    AssertionError: "assertion",
    ValueError: "value",
    ArithmeticError: "other",
    RuntimeError: "other",
    UnboundLocalError: "other",
}


def run_thread(
    function: Callable[..., Any],
    arguments: Sequence[Any],
    shape: tuple[int, ...],
    index: int | Sequence[int],
    *,
    checks: bool = True,
) -> Any:
    """What `function` returns in the thread at `index`: a numpy scalar, or a tuple or list of them.

    `arguments` has one entry for each parameter. Raises KernelError if the thread fails.
    """
    return Runner(function, arguments, shape, checks=checks).run(_position(index, shape))


def _position(index: Any, shape: tuple[int, ...]) -> tuple[int, ...]:
    try:
        position = tuple(map(operator.index, index if np.ndim(index) else (index,)))
    except TypeError:
        raise TypeError(f"at must be an int or a tuple of ints, not {index!r}") from None
    if len(position) != len(shape) or not all(-n <= i < n for i, n in zip(position, shape, strict=True)):
        raise ValueError(f"at={index!r} is not a thread of a launch of shape {shape}")
    return tuple(i % n for i, n in zip(position, shape, strict=True))


class Runner:
    """One call, ready to run any of its threads. If `quiet`, print and breakpoint do nothing."""

    def __init__(
        self,
        function: Callable[..., Any],
        arguments: Sequence[Any],
        shape: tuple[int, ...],
        *,
        checks: bool = True,
        quiet: bool = False,
    ) -> None:
        self.function = _Copier(quiet).copy(function)
        self.shape = tuple(map(Number, shape))
        self.positional: list[Any] = []
        self.keywords: dict[str, Any] = {}
        for parameter, given in zip(inspect.signature(function).parameters.values(), arguments, strict=True):
            value = _argument(given, checks)
            if parameter.kind is parameter.KEYWORD_ONLY:
                self.keywords[parameter.name] = value
            else:
                self.positional.extend(value if parameter.kind is parameter.VAR_POSITIONAL else [value])

    def run(self, position: tuple[int, ...], wrap_ints: bool = True) -> Any:
        outer_thread = _intrinsics.current_thread.set((tuple(map(Number, position)), self.shape))
        outer_rules = rules.set(Rules(wrap_ints))
        try:
            with np.errstate(all="ignore"):
                return _result(self.function(*self.positional, **self.keywords))
        except tuple(_FAULT_KINDS) as error:
            raise _as_kernel_error(error, position) from error
        finally:
            rules.reset(outer_rules)
            _intrinsics.current_thread.reset(outer_thread)


def _argument(value: Any, checks: bool) -> Any:
    if isinstance(value, tuple):
        items = [_argument(item, checks) for item in value]
        return type(value)(*items) if hasattr(value, "_fields") else tuple(items)
    if isinstance(value, np.ndarray):
        return CheckedArray(value, checks)
    return variable(value)


def _result(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_result, value))
    if isinstance(value, list):
        return list(map(_result, value))
    if isinstance(value, bool):
        return np.bool_(value)
    value = literal(value)
    return value.numpy() if isinstance(value, Number) else value


def _as_kernel_error(error: Exception, position: tuple[int, ...]) -> KernelError:
    kind = next(kind for exception, kind in _FAULT_KINDS.items() if isinstance(error, exception))
    file, line = "", 0
    for frame, number in traceback.walk_tb(error.__traceback__):
        if _COPIED in frame.f_globals and frame.f_globals.get("__name__") != _intrinsics.__name__:
            file, line = frame.f_code.co_filename, number
    message = str(error) or type(error).__name__
    return kernel_error(kind, message, file, line, linecache.getline(file, line), position)


#: Marks the globals of a copied function.
_COPIED = "__glkernel_reference__"


def _with_literals(code: CodeType) -> CodeType:
    constants = (_with_literals(c) if isinstance(c, CodeType) else literal(c) for c in code.co_consts)
    return code.replace(co_consts=tuple(constants))


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


class _Copier:
    """Gives the kernel's view of whatever its function can reach."""

    def __init__(self, quiet: bool) -> None:
        self.copies: dict[int, tuple[Any, Any]] = {}  # the original is kept so that its id stays its own
        self.builtins = {**BUILTINS, "__import__": self.import_module}
        if quiet:
            self.builtins["print"] = self.builtins["breakpoint"] = lambda *args, **keywords: None

    def import_module(
        self, name: str, scope: Any = None, _: Any = None, names: Any = (), level: Any = 0
    ) -> Any:
        module = builtins.__import__(name, scope, None, names, int(level))
        # The interpreter's own imports, such as that of pdb for breakpoint(), pass a list.
        return module if isinstance(names, list) else self.copy(module)

    def copy(self, value: Any) -> Any:
        if isinstance(value, np.number | np.bool_):
            return Number(int(value), byte=True) if isinstance(value, np.uint8) else variable(value)
        if value is None or isinstance(value, bool | str | bytes) or value is _intrinsics.thread:
            return value
        if isinstance(value, int | float):
            return literal(int(value) if isinstance(value, int) else float(value))
        if id(value) not in self.copies:
            self.copies[id(value)] = value, _Captured(value, self)  # what a container sees of itself
            self.copies[id(value)] = value, self.copy_object(value)
        return self.copies[id(value)][1]

    def copy_object(self, value: Any) -> Any:
        if type(value) in (tuple, list):
            return type(value)(map(self.copy, value))
        if isinstance(value, np.ndarray):
            return CheckedArray(value, True)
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

    def copy_function(self, function: FunctionType) -> FunctionType:
        scope = {**function.__globals__, "__builtins__": self.builtins, _COPIED: True}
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

    def __init__(self, target: Any, copier: _Copier) -> None:
        self.__target, self.__copier = target, copier

    def __getattr__(self, name: str) -> Any:
        return self.__copier.copy(getattr(self.__target, name))

    def __getitem__(self, key: Any) -> Any:
        return self.__copier.copy(self.__target[key.__target if isinstance(key, _Captured) else plain(key)])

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
        if isinstance(target, type) and issubclass(target, tuple):
            return target(*args, **keywords)
        if isinstance(method := inspect.getattr_static(type(target), "__call__"), FunctionType):
            return copy(method)(self, *args, **keywords)
        return copy(target(*plain(args), **{name: plain(value) for name, value in keywords.items()}))

    def __repr__(self) -> str:
        return repr(self.__target)
