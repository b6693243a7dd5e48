"""numpy's operators, indexing and methods, for every kind of `gk.Array`.

`glkernel.numpy` does the work. It is built on this folder, so it is loaded by name, when first needed.
"""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

#: The versions of the array API standard that `glkernel.numpy` satisfies, the newest last.
API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")

Method = Callable[..., Any]


class Stateless:
    """An object of the package that never changes, so that a pipeline need not watch it."""

    __slots__ = ()


@functools.cache
def namespace() -> ModuleType:
    return importlib.import_module("glkernel.numpy")


@functools.cache
def implementation(name: str) -> Method:
    """The function behind a method: its own, or else the namespace's of that name."""
    own = importlib.import_module("glkernel.numpy._methods")
    function: Method = getattr(own, name) if name in own.__all__ else getattr(namespace(), name)
    return function


def _method(name: str) -> Method:
    def method(self: Methods, /, *args: Any, **kwargs: Any) -> Any:
        return implementation(name)(self, *args, **kwargs)

    method.__name__, method.__doc__ = name, f"As numpy's `ndarray.{name}`, on the device."
    return method


def operators(name: str) -> tuple[Method, Method, Method]:
    """A binary operator, its reflection, and its form in place."""

    def forward(self: Methods, other: Any) -> Any:
        return implementation(name)(self, other) if self._takes(other, name) else NotImplemented

    def reflected(self: Methods, other: Any) -> Any:
        return implementation(name)(other, self) if self._takes(other, name) else NotImplemented

    def in_place(self: Methods, other: Any) -> Any:
        if not self._takes(other, name):
            return NotImplemented
        return implementation("in_place")(implementation(name), self, other)

    return forward, reflected, in_place


def _part(name: str) -> property:
    def assign(self: Methods, value: Any) -> None:
        implementation(name)(self)[...] = value

    return property(_method(name), assign)


class Methods:
    __slots__ = ()
    #: Whether arithmetic with numpy's own arrays and scalars stays on the device. If not, numpy does it.
    _takes_numpy = False

    def _takes(self, other: object, name: str) -> bool:
        if isinstance(other, Methods):
            return True
        if isinstance(other, _NUMPYS):
            return self._takes_numpy
        if isinstance(other, list | tuple):  # which an int repeats, as in `[0] * labels.max()`
            return name != "multiply" or not implementation("is_whole_scalar")(self)
        return isinstance(other, _PYTHONS)

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version is not None and api_version not in API_VERSIONS:
            raise ValueError(f"api_version must be one of {', '.join(API_VERSIONS)}, not {api_version!r}")
        return namespace()

    def to_device(self, device: Any, /, *, stream: None = None) -> Any:
        """The same elements on another `gk.Device`, where they get by way of the host."""
        if stream is not None:
            raise ValueError("a device has one queue, so stream must be None")
        return namespace().asarray(self, device=device)

    def __rmul__(self, other: Any) -> Any:
        if isinstance(other, np.matrix):  # which leaves its own product to whatever has this method
            return other * np.asarray(self) if not self._takes_numpy else NotImplemented
        return self._times(other)

    __add__, __radd__, __iadd__ = operators("add")
    __sub__, __rsub__, __isub__ = operators("subtract")
    __mul__, _times, __imul__ = operators("multiply")
    __truediv__, __rtruediv__, __itruediv__ = operators("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = operators("floor_divide")
    __mod__, __rmod__, __imod__ = operators("remainder")
    __pow__, __rpow__, __ipow__ = operators("power")
    __matmul__, __rmatmul__, __imatmul__ = operators("matmul")
    __and__, __rand__, __iand__ = operators("bitwise_and")
    __or__, __ror__, __ior__ = operators("bitwise_or")
    __xor__, __rxor__, __ixor__ = operators("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = operators("left_shift")
    __rshift__, __rrshift__, __irshift__ = operators("right_shift")
    __divmod__, __rdivmod__ = operators("divmod")[:2]
    __lt__, __le__ = operators("less")[0], operators("less_equal")[0]
    __gt__, __ge__ = operators("greater")[0], operators("greater_equal")[0]
    __neg__, __pos__, __abs__, __invert__ = map(_method, ("negative", "positive", "absolute", "invert"))
    __getitem__, __setitem__ = map(_method, ("getitem", "setitem"))

    sum, prod, mean, std, var = map(_method, ("sum", "prod", "mean", "std", "var"))
    min, max, argmin, argmax, any, all = map(_method, ("min", "max", "argmin", "argmax", "any", "all"))
    cumsum, cumprod, dot, trace = map(_method, ("cumsum", "cumprod", "dot", "trace"))
    sort, argsort, searchsorted, nonzero = map(_method, ("sort", "argsort", "searchsorted", "nonzero"))
    astype, copy, fill = map(_method, ("astype", "copy", "fill"))
    clip, round, conj, conjugate = map(_method, ("clip", "round", "conj", "conjugate"))
    flatten, ravel, squeeze, diagonal = map(_method, ("flatten", "ravel", "squeeze", "diagonal"))
    transpose, swapaxes = map(_method, ("transpose", "swapaxes"))
    take, repeat, compress = map(_method, ("take", "repeat", "compress"))
    T, mT = property(_method("transpose")), property(_method("matrix_transpose"))
    real, imag = _part("real"), _part("imag")


class Dispatch(Methods):
    """For an array on which numpy's functions, `==` and `!=` also stay on the device."""

    __slots__ = ()
    _takes_numpy = True

    __eq__: Method = operators("equal")[0]
    __ne__: Method = operators("not_equal")[0]
    __hash__ = object.__hash__
    __array_ufunc__, __array_function__ = map(_method, ("array_ufunc", "array_function"))


_NUMPYS, _PYTHONS = (np.ndarray, np.generic), (float, int, complex)
