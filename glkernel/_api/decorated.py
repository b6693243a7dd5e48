"""What kernels and pipelines share: each wraps a function, which may be a method."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any, TypeVar

import numpy as np

from glkernel._common.caches import remember
from glkernel._compiler.frontend import signature

#: In an instance's `__dict__`: its bound kernels and pipelines, which live as long as it does.
METHODS = "__glkernel_methods__"
_MOST_INSTANCES = 16

Self = TypeVar("Self", bound="Decorated")


class Launchable:
    """What a pipeline can launch. It watches the values that it has compiled in, so the pipeline need not."""

    #: The user's function that a launch runs in Python, as opposed to compiling it.
    _host_code: Callable[..., Any] | None = None


class Decorated(Launchable):
    """`type(self)(self._source, **self._options())` makes another like it."""

    __name__: str

    def _wrap(self, function: Any, sort: str) -> Callable[..., Any]:
        """Take on a function or a bound method. Returns a plain function with the parameters of a call."""
        if not inspect.isfunction(function.__func__ if isinstance(function, MethodType) else function):
            raise TypeError(f"a {sort} is made from a Python function, not {function!r}")
        self._source: FunctionType | MethodType = function
        self._takes_self = inspect.isfunction(function) and [*signature(function).parameters][:1] == ["self"]
        home = function.__qualname__.rpartition(".")[0]
        #: Whether it is a method as its class has it, so that a call's first argument is the instance.
        self._is_unbound = self._takes_self and bool(home) and not home.endswith("<locals>")
        self._methods = _Methods()  # for instances that have no `__dict__`
        plain: Callable[..., Any] = _without_self(function) if isinstance(function, MethodType) else function
        functools.update_wrapper(self, function, updated=())  # type: ignore[arg-type]
        return plain

    def _options(self) -> dict[str, Any]:
        return {}

    def __get__(self: Self, instance: object, owner: type | None = None) -> Self:
        # A function with no `self` is only kept in the class.
        if instance is None or not self._takes_self:
            return self
        namespace = getattr(instance, "__dict__", None)
        methods = self._methods
        if isinstance(namespace, dict):
            found = namespace.get(METHODS)
            # A copy of the instance starts out with those of the original.
            if not (isinstance(found, _Methods) and found.owner is instance):
                found = namespace[METHODS] = _Methods(instance)
            methods = found
        key: tuple[Decorated, int] = self, id(instance)
        bound: Self | None = methods.get(key)
        if bound is None:
            make: Callable[..., Self] = type(self)
            bound = make(MethodType(self._source, instance), **self._options())
            if methods is self._methods:
                remember(methods, key, bound, _MOST_INSTANCES)
            else:
                methods[key] = bound
        return bound

    def _bind(self: Self, args: tuple[Any, ...]) -> tuple[Self, tuple[Any, ...]]:
        """For a call through the class: the method bound to the first argument, and the others."""
        if not args or args[0] is None or isinstance(args[0], np.ndarray):
            raise TypeError(f"{self.__name__} is a method: take it from an instance")
        return self.__get__(args[0]), args[1:]


class _Methods(dict[tuple[Decorated, int], Any]):
    """A cache that pickles and deep copies leave behind."""

    def __init__(self, owner: object = None) -> None:
        self.owner = owner

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, ()


def _without_self(method: MethodType) -> Any:
    def bound(*args: Any, **kwargs: Any) -> Any:
        return method(*args, **kwargs)

    parameters = list(signature(method.__func__).parameters.values())
    if not parameters or parameters[0].kind > inspect.Parameter.POSITIONAL_OR_KEYWORD:
        raise TypeError(f"the method {method.__name__!r} needs a first parameter for its instance, `self`")
    vars(bound)["__signature__"] = inspect.Signature(parameters[1:])
    bound.__name__, bound.__qualname__, bound.__doc__ = method.__name__, method.__qualname__, method.__doc__
    return bound
