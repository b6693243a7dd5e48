"""Runs the user's own function for one thread. No part of the compiler is involved."""

from __future__ import annotations

import inspect
import linecache
import operator
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import FrameType
from typing import Any

import numpy as np

from glkernel._common import intrinsics
from glkernel._common.errors import KernelError, kernel_error
from glkernel._common.static import Static

from .arrays import CheckedArray, given_array
from .copies import COPIED, Copier
from .numbers import Number, argument, literal
from .rules import Interpretation, Precision, Rules, rules

_FAULT_KINDS: dict[type[Exception], str] = {
    IndexError: "index",
    ZeroDivisionError: "zero_division",
    OverflowError: "overflow",
    AssertionError: "assertion",
    ValueError: "value",
    ArithmeticError: "other",
    RuntimeError: "other",
    TypeError: "other",
    UnboundLocalError: "other",
}


def run_thread(
    function: Callable[..., Any],
    arguments: Sequence[Any],
    shape: tuple[int, ...],
    index: int | Sequence[int],
    *,
    checks: bool = True,
    full: bool = False,
) -> Any:
    """What `function` returns in the thread at `index`: a numpy scalar or array, or a tuple or list of them.

    `arguments` has one entry for each parameter. Raises KernelError if the thread fails.
    """
    return ThreadRunner(function, arguments, shape, checks=checks, full=full).run(_position(index, shape))


def _position(index: Any, shape: tuple[int, ...]) -> tuple[int, ...]:
    try:
        position = tuple(map(operator.index, index if np.ndim(index) else (index,)))
    except TypeError:
        raise TypeError(f"at must be an int or a tuple of ints, not {index!r}") from None
    if len(position) != len(shape) or not all(-n <= i < n for i, n in zip(position, shape, strict=True)):
        raise ValueError(f"at={index!r} is not a thread of a launch of shape {shape}")
    return tuple(i % n for i, n in zip(position, shape, strict=True))


class ThreadRunner:
    """One call, ready to run any of its threads. If `quiet`, print and breakpoint do nothing.

    `full` is the kernel's precision.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        arguments: Sequence[Any],
        shape: tuple[int, ...],
        *,
        checks: bool = True,
        quiet: bool = False,
        full: bool = False,
    ) -> None:
        self.precision = Precision(full, named=full, narrowest=8 if full else 4)
        self.shape = tuple(map(Number, shape))
        self.positional: list[Any] = []
        self.keywords: dict[str, Any] = {}
        with self._computing(Interpretation.USUAL):
            copier = Copier(quiet)
            self.function = copier.copy(function)
            self._bind(function, [_argument(given, checks, copier) for given in arguments])

    def _bind(self, function: Callable[..., Any], arguments: Sequence[Any]) -> None:
        # A decorator's wrapper that passes `*args` on has the parameters of what it wraps.
        signature = inspect.signature(
            function, follow_wrapped=bool(function.__code__.co_flags & inspect.CO_VARARGS)
        )
        for parameter, value in zip(signature.parameters.values(), arguments, strict=True):
            if parameter.kind is parameter.KEYWORD_ONLY:
                self.keywords[parameter.name] = value
            else:
                self.positional.extend(value if parameter.kind is parameter.VAR_POSITIONAL else [value])

    def run(self, position: tuple[int, ...], interpretation: Interpretation = Interpretation.USUAL) -> Any:
        outer_thread = intrinsics.current_thread.set((tuple(map(Number, position)), self.shape))
        with self._computing(interpretation, sys._getframe()):
            try:
                return _result(self.function(*self.positional, **self.keywords))
            except tuple(_FAULT_KINDS) as error:
                raise _as_kernel_error(error, position) from error
            finally:
                intrinsics.current_thread.reset(outer_thread)

    @contextmanager
    def _computing(self, interpretation: Interpretation, caller: FrameType | None = None) -> Iterator[None]:
        outer = rules.set(Rules(caller, interpretation, self.precision))
        try:
            with np.errstate(all="ignore"):
                yield
        finally:
            rules.reset(outer)


def _argument(value: Any, checks: bool, copier: Copier) -> Any:
    if isinstance(value, Static):
        return copier.copy(value.value)
    if isinstance(value, tuple):
        cls = tuple if type(value) is tuple else copier.copy(type(value))
        return tuple.__new__(cls, [_argument(item, checks, copier) for item in value])
    if isinstance(value, np.ndarray):
        return given_array(value, checks)
    return argument(value)


def _result(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_result, value))
    if isinstance(value, list):
        return list(map(_result, value))
    if isinstance(value, CheckedArray):
        return value.data.copy()
    if isinstance(value, bool):
        return np.bool_(value)
    value = literal(value)
    return value.numpy() if isinstance(value, Number) else value


def _as_kernel_error(error: Exception, position: tuple[int, ...]) -> KernelError:
    kind = next(kind for exception, kind in _FAULT_KINDS.items() if isinstance(error, exception))
    file, line = "", 0
    for frame, number in traceback.walk_tb(error.__traceback__):
        if COPIED in frame.f_globals and frame.f_globals.get("__name__") != intrinsics.__name__:
            file, line = frame.f_code.co_filename, number
    message = str(error) or type(error).__name__
    return kernel_error(kind, message, file, line, linecache.getline(file, line), position)
