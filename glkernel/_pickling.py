"""Pickling a function together with its source, its helpers and the values that it captures.

The user's own functions travel by value, with those of their globals that they name, so that a worker
needs none of the user's files and sees each captured value as it was. Installed libraries travel by name,
and so does a class that can be imported.
"""

from __future__ import annotations

import dis
import enum
import importlib
import io
import marshal
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from types import CellType, FunctionType, MappingProxyType, MemberDescriptorType, ModuleType
from typing import Any

from ._errors import Error
from .frontend.source import TEXTS, is_installed, nested_code, source_of

_FORMAT = 1
_FUNCTION_ATTRIBUTES = ("__name__", "__qualname__", "__module__", "__doc__", "__defaults__", "__kwdefaults__")
_REMADE_BY_PYTHON = (
    "__dict__", "__weakref__", "__slots__", "__annotations__", "__annotate_func__", "__orig_bases__",
    "__dataclass_fields__", "__dataclass_params__",
)  # fmt: skip


@dataclass(frozen=True)
class Portable:
    """Wraps a function for any pickler. It comes back as the bare function."""

    function: Callable[..., Any]

    def __reduce__(self) -> tuple[Any, ...]:
        return loads, (dumps(self.function),)


def dumps(function: Callable[..., Any]) -> bytes:
    file = io.BytesIO()
    pickle.dump((_FORMAT, sys.implementation.cache_tag), file)
    try:
        _Pickler(file).dump(function)
    except (TypeError, AttributeError, pickle.PicklingError) as error:
        raise pickle.PicklingError(
            f"cannot pickle {function.__name__!r}, because of something that it or a helper names: {error}"
        ) from error
    return file.getvalue()


def loads(data: bytes) -> Any:
    file = io.BytesIO(data)
    version, python = pickle.load(file)
    if version != _FORMAT:
        raise pickle.UnpicklingError(
            f"this kernel was pickled in format {version}, and this glkernel reads format {_FORMAT}. "
            "Use the same version of glkernel on both sides."
        )
    if python != sys.implementation.cache_tag:
        raise pickle.UnpicklingError(
            f"this kernel was pickled by {python}, and this is {sys.implementation.cache_tag}. "
            "Use the same version of Python on both sides."
        )
    return pickle.load(file)


@dataclass(frozen=True, eq=False)
class _Scope:
    """Stands for a module's globals, which the copies of its functions share."""

    name: str

    def __reduce__(self) -> tuple[Any, ...]:
        return _new_module, (self.name,)


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.scopes: dict[int, _Scope] = {}

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, Portable):
            return _same, (obj.function,)
        if isinstance(obj, FunctionType) and not (is_installed(obj.__globals__) and _is_importable(obj)):
            return self._function(obj)
        if isinstance(obj, ModuleType):
            if is_installed(vars(obj)):
                return importlib.import_module, (obj.__name__,)
            return _same, (self._scope(vars(obj)),)
        if isinstance(obj, type) and obj.__module__ != "builtins" and not _is_importable(obj):
            return _class(obj)
        if isinstance(obj, property):
            return property, (obj.fget, obj.fset, obj.fdel)
        if isinstance(obj, staticmethod | classmethod):
            return type(obj), (obj.__func__,)
        if isinstance(obj, MappingProxyType):
            return _read_only, (dict(obj),)
        if hasattr(type(obj), "cache_info") and hasattr(obj, "__wrapped__"):
            return _same, (obj.__wrapped__,)
        return NotImplemented

    def _scope(self, namespace: dict[str, Any]) -> _Scope:
        return self.scopes.setdefault(id(namespace), _Scope(str(namespace.get("__name__"))))

    def _function(self, function: FunctionType) -> tuple[Any, ...]:
        code = function.__code__
        cells = {}
        for position, cell in enumerate(function.__closure__ or ()):
            with suppress(ValueError):
                cells[position] = cell.cell_contents
        attributes = {name: getattr(function, name) for name in _FUNCTION_ATTRIBUTES} | vars(function)
        text = None
        with suppress(Error):  # A pipeline's helpers only run, so they need no source.
            text = source_of(function).text
        variables = self._variables(function, list(cells.values()))
        state = variables, _submodules(function), cells, attributes, text
        # The state comes after the function itself, so that the two may refer to each other.
        made_from = self._scope(function.__globals__), marshal.dumps(code, 2)
        return _new_function, made_from, state, None, None, _fill_function

    def _variables(self, function: FunctionType, enclosed: list[Any]) -> list[tuple[_Scope, dict[str, Any]]]:
        """What the function names in its own module, and in those of the user's modules that it can reach."""
        codes = list(nested_code(function.__code__))
        names = sorted({name for code in codes for name in code.co_names})
        own = {
            name: function.__globals__[name] for name in _global_names(codes) if name in function.__globals__
        }
        variables = [(self._scope(function.__globals__), own)]
        pending, seen = [*own.values(), *enclosed], set()
        while pending:
            module = pending.pop()
            if isinstance(module, ModuleType) and module not in seen and not is_installed(vars(module)):
                seen.add(module)
                named = {name: vars(module)[name] for name in names if name in vars(module)}
                variables.append((self._scope(vars(module)), named))
                pending += named.values()
        return variables


def _global_names(codes: list[Any]) -> list[str]:
    """The names that are read as globals, unlike the `shape` of `a.shape`."""
    instructions = (instruction for code in codes for instruction in dis.get_instructions(code))
    return sorted({step.argval for step in instructions if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")})


def _submodules(function: FunctionType) -> list[ModuleType]:
    """Those that the function may name, as in `xml.dom`, which importing `xml` alone does not load."""
    names = sorted({name for code in nested_code(function.__code__) for name in code.co_names})
    packages = [value for name in names if isinstance(value := function.__globals__.get(name), ModuleType)]
    found = (sys.modules.get(f"{package.__name__}.{name}") for package in packages for name in names)
    return [module for module in found if module and is_installed(vars(module))]


def _is_importable(obj: Any) -> bool:
    found: Any = None if obj.__module__ == "__main__" else sys.modules.get(obj.__module__)
    for name in obj.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is obj


def _class(cls: type) -> Any:
    if isinstance(cls, enum.EnumMeta):
        members: dict[str, Any] = dict(cls.__members__)
        return partial(_new_enum, cls.__name__, cls.__bases__), ({k: v.value for k, v in members.items()},)
    if type(cls) is not type:
        return NotImplemented
    skeleton = {name: vars(cls)[name] for name in ("__slots__", "__module__") if name in vars(cls)}
    attributes = {
        name: value
        for name, value in vars(cls).items()
        if name not in _REMADE_BY_PYTHON and not isinstance(value, MemberDescriptorType)
    }
    return type, (cls.__name__, cls.__bases__, skeleton), attributes, None, None, _set_attributes


def _same(obj: Any) -> Any:
    return obj


def _read_only(mapping: dict[Any, Any]) -> Any:
    return MappingProxyType(mapping)


def _new_enum(name: str, bases: tuple[Any, ...], members: dict[str, Any]) -> Any:
    return bases[-1](name, members, type=bases[0] if len(bases) > 1 else None)


def _new_module(name: str) -> ModuleType:
    module = ModuleType(name)
    vars(module)["__getattr__"] = partial(_from_real_module, name)
    return module


def _from_real_module(module: str, name: str) -> Any:
    """For a module that is handed to a helper, which may then name anything in it."""
    if not name.startswith("__") and module != "__main__":
        with suppress(ImportError):
            return getattr(importlib.import_module(module), name)
    raise AttributeError(f"module {module!r} was pickled without {name!r}")


def _new_function(module: ModuleType, marshalled: bytes) -> FunctionType:
    code = marshal.loads(marshalled)
    return FunctionType(code, vars(module), None, None, tuple(CellType() for _ in code.co_freevars))


def _fill_function(function: FunctionType, state: tuple[Any, ...]) -> None:
    variables, _, cells, attributes, text = state
    for module, values in variables:
        vars(module).update(values)
    for position, value in cells.items():
        (function.__closure__ or ())[position].cell_contents = value
    _set_attributes(function, attributes)
    if text is not None:
        texts, file = function.__globals__.setdefault(TEXTS, {}), function.__code__.co_filename
        texts[file] = tuple(dict.fromkeys([*texts.get(file, ()), text]))


def _set_attributes(target: Any, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        setattr(target, name, value)
